// SPDX-License-Identifier: MIT
/* A device's speed comes from a few small models, each in a session that is pinned to it. */
#include <math.h>
#include <stdlib.h>

#include <triga/model.h>

#include "base/clock.h"
#include "runtime/calibrate.h"
#include "runtime/notes.h"
#include "runtime/tracing.h"

/* No further probe begins after this. */
#define BOUND_NS 1500000000
/* A probe runs so often, or for so long but at least twice. */
#define MOST_RUNS 12
#define RUNS_NS 30000000

#define CHANNELS 128
#define FIRST_SIDE 24
#define LAST_SIDE 192
/* A probe grows until it takes so many times as long as an empty job. */
#define LEAST_LAUNCHES 8
#define LAYERS 3

/* For what a device declines, or has no time for, where nothing like it is known. */
#define GUESSED_BYTE_SECONDS 1e-10
#define GUESSED_FLOP_SECONDS 1e-10

/* Layers on an image [1, side, side, CHANNELS]: convolutions, or pools if @groups is 0. */
struct probe {
	int side;
	int layers;
	int window;
	int groups;
};

struct calibration {
	struct backend *backend;
	int64_t deadline;
	struct speed speed;
};

static double image_bytes(const struct probe *probe)
{
	return (double)probe->side * probe->side * CHANNELS * sizeof(float);
}

static int make_model(const struct probe *probe, const float *zeros, struct triga_model **model)
{
	struct triga_window window = { .before = { probe->window / 2, probe->window / 2 },
				       .after = { probe->window / 2, probe->window / 2 } };
	struct triga_pool_attrs pool = {
		TRIGA_POOL_MAX, 0, { probe->window, probe->window }, window
	};
	struct triga_conv_attrs conv = { probe->groups, window };
	struct triga_model_options options = { sizeof(options), "calibration" };
	const struct triga_value *x, *weights = NULL;
	struct triga_graph *graph;
	int err = triga_graph_create(&graph);

	if (err)
		return err;
	x = triga_graph_add_input(graph, "x", TRIGA_FLOAT32,
				  TRIGA_SHAPE(1, probe->side, probe->side, CHANNELS));
	if (probe->groups)
		weights =
			triga_graph_add_constant(graph, TRIGA_FLOAT32,
						 TRIGA_SHAPE(CHANNELS, probe->window, probe->window,
							     CHANNELS / probe->groups),
						 zeros, TRIGA_CONSTANT_BORROW);
	for (int i = 0; i < probe->layers; i++)
		x = probe->groups ? TRIGA_ADD_NODE(graph, TRIGA_OP_CONV, &conv, x, weights) :
				    TRIGA_ADD_NODE(graph, TRIGA_OP_POOL, &pool, x);
	triga_graph_add_output(graph, x);
	return triga_model_from_graph(graph, &options, model);
}

static int time_runs(struct triga_session *session, double *seconds)
{
	int64_t least = INT64_MAX, spent = 0;
	int err = 0;

	for (int run = 0; !err && run < MOST_RUNS && (run < 2 || spent < RUNS_NS); run++) {
		int64_t began = clock_now();

		err = triga_session_run(session);
		least = min64(least, clock_now() - began);
		spent += run ? clock_now() - began : 0;
	}
	*seconds = 1e-9 * (double)least;
	return err;
}

/* Return: -EOPNOTSUPP if the device declines it, or time is up. */
static int time_probe(const struct calibration *calibration, const struct probe *probe,
		      double *seconds)
{
	const struct backend *backend = calibration->backend;
	struct triga_pin pin = { sizeof(pin), backend->device->name, .from = "x" };
	struct triga_session_options options = {
		sizeof(options),
		backend->runtime,
		.precision = backend->options.precision,
		.memory = backend->options.memory,
		.no_cache = true,
		.mix = TRIGA_MIX_ORDER,
		.pins = (const struct triga_pin *[]){ &pin, NULL },
	};
	size_t bytes = (size_t)image_bytes(probe);
	struct triga_session *session = NULL;
	struct triga_model *model = NULL;
	float *zeros;
	int err;

	if (clock_now() > calibration->deadline)
		return -EOPNOTSUPP;
	zeros = calloc(1,
		       bytes + sizeof(float) * CHANNELS * CHANNELS * probe->window * probe->window);
	err = zeros ? make_model(probe, zeros, &model) : out_of_memory();
	if (!err)
		err = triga_session_create(model, &options, &session);
	if (!err)
		err = triga_tensor_write(triga_session_input_at(session, 0), zeros, bytes,
					 TRIGA_LAYOUT_DECLARED);
	if (!err)
		err = time_runs(session, seconds);
	triga_session_destroy(session);
	triga_model_destroy(model);
	free(zeros);
	return err;
}

/* The time besides the launch, at a size where that does not drown it. */
static int time_work(const struct calibration *calibration, struct probe *probe, double *seconds)
{
	double launch = calibration->speed.job, larger;
	int err = time_probe(calibration, probe, seconds);

	while (!err && *seconds < LEAST_LAUNCHES * launch && probe->side < LAST_SIDE) {
		struct probe next = *probe;

		next.side *= 2;
		err = time_probe(calibration, &next, &larger);
		if (err)
			break;
		*probe = next;
		*seconds = larger;
	}
	if (err && (err != -EOPNOTSUPP || probe->side == FIRST_SIDE))
		return err;
	*seconds = fmax(*seconds - launch, *seconds / LEAST_LAUNCHES);
	return 0;
}

/* Further layers add trips through the device's memory, but no transfers. */
static int measure_memory(struct calibration *calibration)
{
	struct probe probe = { FIRST_SIDE, 1, 3 };
	struct speed *speed = &calibration->speed;
	double one, more, layer;
	int err = time_work(calibration, &probe, &one);

	probe.layers += LAYERS;
	if (!err)
		err = time_probe(calibration, &probe, &more);
	if (err)
		return err;
	layer = fmin(fmax((more - speed->job - one) / LAYERS, one / 100), one);
	speed->touched_byte = layer / (2 * image_bytes(&probe));
	/* A CPU reads and writes tensors where they lie. */
	if (calibration->backend->device->info.kind != TRIGA_DEVICE_CPU)
		speed->moved_byte = (one - layer) / (2 * image_bytes(&probe));
	return 0;
}

static int measure_work(struct calibration *calibration, enum work_kind kind)
{
	struct probe probe = { FIRST_SIDE, LAYERS, kind == WORK_MATRICES ? 1 : 3,
			       kind == WORK_DEPTHWISE ? CHANNELS : 1 };
	struct speed *speed = &calibration->speed;
	double seconds, terms = (double)probe.window * probe.window * CHANNELS / probe.groups;
	int err;

	speed->flop[kind] = kind ? speed->flop[kind - 1] : GUESSED_FLOP_SECONDS;
	err = time_work(calibration, &probe, &seconds);
	if (err)
		return err;
	seconds = fmax(seconds - 2 * image_bytes(&probe) * speed->moved_byte, seconds / 10);
	speed->flop[kind] = seconds / (LAYERS * 2 * terms * image_bytes(&probe) / sizeof(float));
	return 0;
}

static int unless_declined(int err)
{
	return err == -EOPNOTSUPP ? 0 : err;
}

static int measure(struct backend *backend, struct speed *speed)
{
	struct calibration calibration = { backend,
					   clock_now() + BOUND_NS,
					   { .touched_byte = GUESSED_BYTE_SECONDS } };
	int err = unless_declined(time_probe(&calibration, &(struct probe){ 1, 1, 1, CHANNELS },
					     &calibration.speed.job));

	if (!err)
		err = unless_declined(measure_memory(&calibration));
	for (int kind = 0; kind < WORK_KINDS && !err; kind++)
		err = unless_declined(measure_work(&calibration, kind));
	*speed = calibration.speed;
	return err;
}

static int find_speed(struct backend *backend, const struct saved *saved, struct speed *speed)
{
	struct digester digester = { 0 };
	int err;

	digest_text(&digester, "speed");
	notes_describe(&digester, backend);
	if (notes_get(backend, saved, digest_finish(&digester), speed, sizeof(*speed)))
		return 0;
	trace_hide_thread(true);
	err = measure(backend, speed);
	trace_hide_thread(false);
	if (err)
		return err;
	triga_log(
		TRIGA_LOG_INFO,
		"%s: %.0f us a job; GFLOP/s: %.3g with windows, %.3g of matrices, %.3g depthwise; %.3g GB/s",
		backend->device->name, 1e6 * speed->job, 1e-9 / speed->flop[WORK_WINDOWS],
		1e-9 / speed->flop[WORK_MATRICES], 1e-9 / speed->flop[WORK_DEPTHWISE],
		1e-9 / speed->touched_byte);
	notes_put(backend, saved, digest_finish(&digester), speed, sizeof(*speed));
	return 0;
}

int calibrate(struct backend *backend, const struct saved *saved, const struct triga_graph *graph,
	      struct device_model *model)
{
	const struct triga_node *node;
	int err;

	if (model->scale > 0)
		return 0;
	for_each_node(node, graph) {
		struct triga_cost cost = { sizeof(cost) };

		if (backend_supports(backend, node, &cost) || cost.seconds == 0)
			continue;
		*model = (struct device_model){ { cost.job_seconds, cost.byte_seconds }, 1, true };
		return 0;
	}
	err = find_speed(backend, saved, &model->speed);
	model->scale = !err;
	return err;
}
