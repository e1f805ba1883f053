// SPDX-License-Identifier: MIT
/*
 * An app for test_trace.py. For each line "COUNT DELAY_MS" of its input it runs a model so many
 * times, each behind a fence that signals after the delay, and then prints "done".
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/timerfd.h>

#include <triga/triga.h>

static int run_late(struct triga_session *session, int timer, long ms)
{
	const struct itimerspec delay = { .it_value = { ms / 1000, ms % 1000 * 1000000 } };
	const struct triga_run_options *options =
		TRIGA_OPTIONS(triga_run_options, .sync_files = &timer, .sync_file_count = 1);

	timerfd_settime(timer, 0, &delay, NULL);
	return triga_session_start(session, options) ?: triga_session_wait(session, -1);
}

int main(int argc, char **argv)
{
	const struct triga_runtime_options *runtime =
		TRIGA_OPTIONS(triga_runtime_options, .devices = "cpu", .threads = 1);
	int timer = timerfd_create(CLOCK_MONOTONIC, 0);
	struct triga_session *session;
	struct triga_model *model;
	char line[64], *rest;
	void *input;
	int err = triga_model_open(argv[1], NULL, &model);

	if (!err)
		err = triga_session_create(
			model, TRIGA_OPTIONS(triga_session_options, .runtime_options = runtime),
			&session);
	if (!err)
		err = triga_tensor_map(triga_session_input(session, NULL), TRIGA_MAP_WRITE, &input);
	if (!err)
		triga_tensor_unmap(triga_session_input(session, NULL));
	while (!err && fgets(line, sizeof(line), stdin)) {
		long count = strtol(line, &rest, 10), ms = strtol(rest, NULL, 10);

		while (!err && count--)
			err = ms ? run_late(session, timer, ms) : triga_session_run(session);
		puts(err ? triga_error() : "done");
		fflush(stdout);
	}
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
