// SPDX-License-Identifier: MIT
/*
 * Usage: c_calls MODEL RUNS
 * Prints the seconds of one run from C at its cheapest: on one thread, with the inputs in place
 * and the outputs left there. Each dynamic dimension is 1.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <triga/triga.h>

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec * 1e-9;
}

static int fill_with_zeros(struct triga_tensor *input)
{
	struct triga_shape shape = *triga_tensor_shape(input);
	void *data;
	int err;

	for (int axis = 0; axis < shape.rank; axis++) {
		if (shape.dims[axis] == TRIGA_UNKNOWN)
			shape.dims[axis] = 1;
	}
	err = triga_tensor_resize(input, &shape) ?: triga_tensor_map(input, TRIGA_MAP_WRITE, &data);
	triga_tensor_unmap(input);
	return err;
}

static int time_runs(struct triga_session *session, long runs)
{
	double start;
	int err = 0;

	for (size_t i = 0; i < triga_session_input_count(session) && !err; i++)
		err = fill_with_zeros(triga_session_input_at(session, i));
	err = err ?: triga_session_run(session);
	start = now();
	for (long run = 0; run < runs && !err; run++)
		err = triga_session_run(session);
	if (!err)
		printf("%g\n", (now() - start) / runs);
	return err;
}

int main(int argc, char **argv)
{
	struct triga_runtime_options one = { sizeof(one), .devices = "cpu", .threads = 1 };
	struct triga_session_options options = { sizeof(options), .runtime_options = &one };
	long runs = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
	struct triga_session *session = NULL;
	struct triga_model *model = NULL;
	int err;

	if (runs < 1) {
		fputs("Usage: c_calls MODEL RUNS\n", stderr);
		return 2;
	}
	err = triga_model_open(argv[1], NULL, &model) ||
	      triga_session_create(model, &options, &session) || time_runs(session, runs);
	if (err)
		fprintf(stderr, "%s\n", triga_error());
	triga_session_destroy(session);
	triga_model_destroy(model);
	return err;
}
