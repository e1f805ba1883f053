// SPDX-License-Identifier: MIT
/* Running a trial, and judging it. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <triga/device.h>

#include "trial.h"

#define USUAL_TOLERANCE 5e-6
#define WINOGRAD_TOLERANCE 1e-4
#define FP16_ARITHMETIC_TOLERANCE 1e-2

/* Each is allocated at its exact size, so the sanitizer sees a byte too many. */
struct tensors {
	size_t count;
	size_t bytes[MAX_TRIAL_TENSORS];
	bool is_real[MAX_TRIAL_TENSORS];
	float *data[MAX_TRIAL_TENSORS];
};

static void allocate(struct tensors *tensors, const struct triga_graph *graph,
		     trial_value (*get)(const struct triga_graph *, size_t))
{
	for (tensors->count = 0; get(graph, tensors->count); tensors->count++) {
		size_t bytes = triga_value_bytes(get(graph, tensors->count));

		tensors->bytes[tensors->count] = bytes;
		tensors->is_real[tensors->count] = triga_value_type(get(graph, tensors->count)) ==
						   TRIGA_FLOAT32;
		tensors->data[tensors->count] = malloc(bytes ? bytes : 1);
	}
}

static void release(struct tensors *tensors)
{
	for (size_t i = 0; i < tensors->count; i++)
		free(tensors->data[i]);
}

static float pick_special(struct trial *trial)
{
	static const float specials[] = { NAN, INFINITY, -INFINITY, 0,	   -0.0f,  88.5f,
					  89,  -87,	 -100,	    1e30f, -1e30f, 1e-30f };

	if (one_in(trial, 100))
		return PICK_OF(trial, specials);
	return ldexpf(pick_float(trial), (int)pick(trial, one_in(trial, 4) ? -20 : -1, 5));
}

static void fill(struct trial *trial, struct tensors *tensors, bool with_nan)
{
	for (size_t i = 0; i < tensors->count; i++) {
		if (!tensors->is_real[i]) {
			pick_bytes(trial, (uint8_t *)tensors->data[i], tensors->bytes[i]);
			continue;
		}
		for (size_t at = 0; at < tensors->bytes[i] / sizeof(float); at++) {
			if (with_nan)
				tensors->data[i][at] = NAN;
			else if (trial->special)
				tensors->data[i][at] = pick_special(trial);
			else
				tensors->data[i][at] = trial->centre + 2 * pick_float(trial);
		}
	}
}

static bool agree(const struct trial *trial, const float *got, const float *expected, size_t count)
{
	double largest = 1;

	for (size_t at = 0; at < count && !trial->special; at++)
		largest = isfinite(expected[at]) ? fmax(largest, fabsf(expected[at])) : largest;
	for (size_t at = 0; at < count; at++) {
		double allowed = trial->tolerance * largest + trial->relative * fabsf(expected[at]);

		if (got[at] == expected[at] || (isnan(got[at]) && isnan(expected[at])))
			continue;
		if (!isfinite(expected[at]) || !(fabs((double)got[at] - expected[at]) <= allowed)) {
			printf("# element %zu of %zu is %.9g, expected %.9g\n", at, count, got[at],
			       expected[at]);
			return false;
		}
	}
	return true;
}

static bool are_equal(const void *got, const void *expected, size_t count)
{
	const uint8_t *ours = got, *theirs = expected;

	for (size_t at = 0; at < count; at++) {
		if (ours[at] != theirs[at]) {
			printf("# byte %zu of %zu is %d, expected %d\n", at, count, ours[at],
			       theirs[at]);
			return false;
		}
	}
	return true;
}

static bool note_steps(struct trial *trial, const struct property *property,
		       const struct triga_session *session, bool *seen)
{
	for (size_t at = 0; at < triga_session_step_count(session); at++) {
		const struct triga_step *step = triga_session_step(session, at);
		char text[128];

		snprintf(text, sizeof(text), "%s %s", triga_step_type(step),
			 triga_step_kernel(step));
		if (strstr(text, "winograd"))
			trial->tolerance = WINOGRAD_TOLERANCE;
		if (strstr(text, "fp16"))
			trial->tolerance = fmax(trial->tolerance, FP16_ARITHMETIC_TOLERANCE);
		for (int i = 0; i < MAX_EXPECTED_STEPS; i++) {
			seen[i] |= property->steps[i] && !strcmp(property->steps[i], text);
			if (property->absent[i] &&
			    !strcmp(property->absent[i], triga_step_type(step))) {
				printf("# a step \"%s\" is left\n", text);
				return false;
			}
		}
	}
	return true;
}

static void print_steps(const struct triga_session *session)
{
	char text[TRIGA_SHAPE_TEXT];

	for (size_t at = 0; session && at < triga_session_step_count(session); at++) {
		const struct triga_step *step = triga_session_step(session, at);

		printf("#   %s %s:", triga_step_type(step), triga_step_kernel(step));
		for (size_t i = 0; i < triga_step_input_count(step); i++)
			printf(" %s", triga_shape_text(
					      triga_tensor_shape(triga_step_input(step, i)), text));
		printf(" -> %s\n",
		       triga_shape_text(triga_tensor_shape(triga_step_output(step, 0)), text));
	}
}

static int go_on(void *user, const struct triga_step *step)
{
	return 0;
}

static int open_session(struct trial *trial, struct triga_model *model,
			const struct tensors *inputs, const struct tensors *outputs,
			struct triga_session **session)
{
	struct triga_runtime_options runtime = {
		.size = sizeof(runtime),
		.devices = "cpu",
		.threads = pick(trial, 1, 5),
		.wait = TRIGA_WAIT_SLEEP,
	};
	struct triga_session_options options = {
		.size = sizeof(options),
		.runtime_options = &runtime,
		.precision = trial->plain ? TRIGA_PRECISION_HIGH : TRIGA_PRECISION_NORMAL,
		.memory = trial->low_memory ? TRIGA_MEMORY_LOW : TRIGA_MEMORY_NORMAL,
		.strict = true,
	};
	char band_rows[16] = "";
	int err;

	if (trial->band_rows)
		snprintf(band_rows, sizeof(band_rows), "%d", trial->band_rows);
	setenv("TRIGA_CPU_BAND_ROWS", band_rows, 1);
	setenv("TRIGA_CPU_PAIRING", trial->may_pair ? "on" : "off", 1);
	if (trial->low_precision)
		options.precision = TRIGA_PRECISION_LOW;
	err = triga_session_create(model, &options, session);
	if (!err && trial->is_watched)
		triga_session_set_callbacks(*session, NULL, go_on, NULL);
	for (size_t i = 0; i < inputs->count && !err; i++)
		err = triga_tensor_bind(triga_session_input_at(*session, i), inputs->data[i],
					inputs->bytes[i]);
	for (size_t i = 0; i < outputs->count && !err; i++)
		err = triga_tensor_bind(triga_session_output_at(*session, i), outputs->data[i],
					outputs->bytes[i]);
	return err;
}

static bool judge(struct trial *trial, const struct property *property, struct triga_model *model,
		  bool *seen)
{
	const struct triga_graph *graph = triga_model_graph(model);
	struct tensors inputs, got, expected;
	struct triga_session *session = NULL;
	bool holds;
	int err;

	allocate(&inputs, graph, triga_graph_input);
	allocate(&got, graph, triga_graph_output);
	allocate(&expected, graph, triga_graph_output);
	err = open_session(trial, model, &inputs, &got, &session);
	/* A first run leaves NaN in all scratch memory, which shows any read of what is stale. */
	fill(trial, &inputs, true);
	if (!err)
		err = triga_session_run(session);
	fill(trial, &inputs, false);
	if (!err)
		err = triga_session_run(session);
	/* After the run, so that one which writes to its inputs is caught. */
	if (!err)
		err = triga_graph_evaluate(graph, (const void **)inputs.data,
					   (void **)expected.data);
	if (err)
		printf("# %s\n", triga_error());
	holds = !err && note_steps(trial, property, session, seen);
	for (size_t i = 0; i < got.count && holds; i++)
		holds = got.is_real[i] ? agree(trial, got.data[i], expected.data[i],
					       got.bytes[i] / sizeof(float)) :
					 are_equal(got.data[i], expected.data[i], got.bytes[i]);
	if (!holds)
		print_steps(session);
	triga_session_destroy(session);
	release(&inputs);
	release(&got);
	release(&expected);
	return holds;
}

static bool run_trial(const struct property *property, uint64_t seed, bool *seen)
{
	struct trial trial = {
		.state = triga_hash(seed, property->name, strlen(property->name)),
		.tolerance = USUAL_TOLERANCE,
		.may_pair = property->applies == has_pairs || seed % 2,
	};
	struct triga_model *model;
	bool holds;

	if (triga_graph_create(&trial.graph))
		return false;
	property->build(&trial);
	if (triga_model_from_graph(trial.graph, NULL, &model)) {
		printf("# %s\n", triga_error());
		return false;
	}
	holds = judge(&trial, property, model, seen);
	triga_model_destroy(model);
	return holds;
}

bool property_holds(const struct property *property)
{
	bool seen[MAX_EXPECTED_STEPS] = { false };

	for (int seed = 0; seed < property->trials; seed++) {
		if (!run_trial(property, seed, seen)) {
			printf("# with seed %d\n", seed);
			return false;
		}
	}
	for (int i = 0; i < MAX_EXPECTED_STEPS && property->steps[i]; i++) {
		if (!seen[i]) {
			printf("# no trial ran \"%s\"\n", property->steps[i]);
			return false;
		}
	}
	return true;
}
