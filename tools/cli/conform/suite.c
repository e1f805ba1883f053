// SPDX-License-Identifier: MIT
/* Opening the device, and setting up one case. */
#include <stdio.h>

#include <triga/device.h>

#include "relay.h"
#include "suite.h"
#include "trial.h"

int suite_add_runtime(const struct suite *suite, const char *first, struct triga_runtime **runtime)
{
	struct triga_runtime_options options = suite->args->runtime;
	char devices[256];

	snprintf(devices, sizeof(devices), "%s%s%s", first ? first : "", first ? "," : "",
		 suite->args->operand);
	options.devices = devices;
	return triga_runtime_create(&options, runtime);
}

static int find_device(const char *name, const struct triga_runtime *runtime,
		       struct triga_device_info *info)
{
	if (strchr(name, ',') || !strcmp(name, "auto"))
		return triga_fail(-ENODEV,
				  "\"%s\" is not the name of one device; see triga devices", name);
	info->size = sizeof(*info);
	return triga_runtime_device(runtime, 0, info);
}

int suite_open(struct suite *suite)
{
	int err = suite_add_runtime(suite, NULL, &suite->runtime);

	if (!err && !suite->memory->device.size)
		err = find_device(suite->args->operand, suite->runtime, &suite->memory->device);
	if (!err)
		err = triga_device_register(&relay_ops);
	if (!err)
		err = triga_runtime_create(TRIGA_OPTIONS(triga_runtime_options,
							 .devices = "reference", .threads = 1),
					   &suite->reference);
	return err;
}

void suite_close(struct suite *suite)
{
	triga_runtime_destroy(suite->reference);
	triga_runtime_destroy(suite->runtime);
}

int suite_start_sample(const struct suite *suite, uint64_t seed, struct sample *sample)
{
	*sample = (struct sample){
		.dice = { seed },
		.halves = (suite->memory->device.flags & TRIGA_DEVICE_LOW_PRECISION) ||
			  suite->args->session.precision == TRIGA_PRECISION_LOW,
		.type = TRIGA_FLOAT32,
		.roundings = 2,
		.magnitude = 1,
	};
	return triga_graph_create(&sample->graph);
}

static void add_outputs(struct triga_graph *graph)
{
	size_t count = triga_graph_value_count(graph);

	for (size_t i = 0; i < count; i++) {
		const struct triga_value *value = triga_graph_value(graph, i);

		if (triga_value_producer(value) && !triga_value_readers(value))
			triga_graph_add_output(graph, value);
	}
}

int suite_finish_sample(const struct suite *suite, struct sample *sample,
			struct triga_model **model)
{
	struct triga_graph *graph = sample->graph;
	int err;

	add_outputs(graph);
	sample_describe(sample, suite->memory->graph);
	suite->memory->type = sample->type;
	sample->graph = NULL;
	err = triga_model_from_graph(graph, TRIGA_OPTIONS(triga_model_options, .name = "the case"),
				     model);
	return err ? triga_fail_in(err, "cannot build it") : 0;
}

/* Twice, with new inputs: once between sentinels, and once before a protected page. */
static int check_op(struct suite *suite, const struct check *check, struct sample *sample)
{
	struct trial trial;
	int err;

	check->draw(sample);
	err = trial_open(&trial, suite, sample, suite->runtime, true);
	for (int run = 0; !err && run < (sample->large ? 1 : 2); run++)
		err = trial_run(&trial);
	if (!err && !trial_steps_on(&trial, suite->memory->device.name))
		err = CASE_IDLE;
	trial_close(&trial);
	return err;
}

int suite_run_case(struct suite *suite, const struct check *check, unsigned int index)
{
	uint64_t seed = triga_hash(suite->args->seed, check->name, strlen(check->name));
	struct sample sample;
	int err = suite_start_sample(suite, triga_hash(seed, &index, sizeof(index)), &sample);

	if (err)
		return err;
	sample.kind = check->kind;
	sample.index = index;
	sample.large = check->flags & CHECK_LARGE;
	sample.empty = check->flags & CHECK_EMPTY;
	sample.bytes = check->flags & CHECK_BYTES;
	err = (check->run ? check->run : check_op)(suite, check, &sample);
	triga_graph_destroy(sample.graph);
	return err;
}
