// SPDX-License-Identifier: MIT
/*
 * bench_pair MODEL DEVICES DEVICES: one model on two lists of devices, in turns so short that both
 * meet the same state of the machine. Each line that is read asks for a round, and is answered
 * with the two times in ms.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <triga/triga.h>

#define LONG_MS 100

static void check(int err)
{
	if (err) {
		fprintf(stderr, "%s\n", triga_error());
		exit(EXIT_FAILURE);
	}
}

static double now_ms(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return 1e3 * (double)time.tv_sec + 1e-6 * (double)time.tv_nsec;
}

static double time_run(struct triga_session *session)
{
	double start = now_ms();

	check(triga_session_run(session));
	return now_ms() - start;
}

/* A short run only refills the caches, which the other session has used. The next one counts. */
static double take_turn(struct triga_session *session)
{
	double ms = time_run(session);

	return ms < LONG_MS ? time_run(session) : ms;
}

/* The model has one input of floats. */
static struct triga_session *open_session(struct triga_model *model, const char *devices)
{
	struct triga_runtime_options runtime = { .size = sizeof(runtime), .devices = devices };
	struct triga_session_options options = {
		.size = sizeof(options),
		.runtime_options = &runtime,
	};
	struct triga_session *session;
	struct triga_tensor *input;
	float *data;

	check(triga_session_create(model, &options, &session));
	input = triga_session_input(session, NULL);
	check(triga_tensor_map(input, TRIGA_MAP_WRITE, (void **)&data));
	for (int64_t i = 0; i < triga_shape_elements(triga_tensor_shape(input)); i++)
		data[i] = (float)(i * 37 % 101 - 50) / 32;
	triga_tensor_unmap(input);
	check(triga_session_run(session));
	return session;
}

int main(int argc, char **argv)
{
	struct triga_session *sessions[2];
	struct triga_model *model;
	char line[8];

	if (argc != 4) {
		fputs("usage: bench_pair MODEL DEVICES DEVICES\n", stderr);
		return EXIT_FAILURE;
	}
	check(triga_model_open(argv[1], NULL, &model));
	for (int i = 0; i < 2; i++)
		sessions[i] = open_session(model, argv[2 + i]);
	for (int first = 0; fgets(line, sizeof(line), stdin); first = !first) {
		double ms[2];

		ms[first] = take_turn(sessions[first]);
		ms[!first] = take_turn(sessions[!first]);
		printf("%.4f %.4f\n", ms[0], ms[1]);
		fflush(stdout);
	}
	for (int i = 0; i < 2; i++)
		triga_session_destroy(sessions[i]);
	triga_model_destroy(model);
	return EXIT_SUCCESS;
}
