// SPDX-License-Identifier: MIT
/* What an application does to a session, and chains with other devices. */
#include <pthread.h>
#include <stdio.h>

#include "conduct.h"
#include "graphs.h"
#include "relay.h"
#include "trial.h"

#define REPEATS 6

static int run_repeatedly(struct suite *suite, struct trial *trial)
{
	int err = 0;

	for (int run = 0; !err && run < REPEATS; run++)
		err = trial_run(trial);
	return err;
}

/* Larger and smaller, and back to plans that are kept. */
static int run_resized(struct suite *suite, struct trial *trial)
{
	static const int batches[] = { 5, 2, 1, 5 };
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(batches); i++) {
		trial->batch = batches[i];
		err = trial_run(trial);
	}
	return err < 0 ? triga_fail_in(err, "at a batch of %d", (int)trial->batch) : err;
}

static int run_trimmed(struct suite *suite, struct trial *trial)
{
	int err = 0;

	for (unsigned int level = 50; !err && level <= 100; level += 50) {
		err = triga_session_trim(trial->session, level);
		if (!err)
			err = trial_run(trial);
		if (err < 0)
			triga_fail_in(err, "after a trim to level %u", level);
	}
	return err;
}

struct twin {
	struct trial trial;
	int verdict;
	char message[SAMPLE_TEXT_BYTES];
};

static void *run_twin(void *user)
{
	struct twin *twin = user;

	twin->verdict = run_repeatedly(NULL, &twin->trial);
	snprintf(twin->message, sizeof(twin->message), "%s", triga_error());
	return NULL;
}

static int run_side_by_side(struct trial *trial, struct twin *twin)
{
	pthread_t thread;
	int err = pthread_create(&thread, NULL, run_twin, twin);

	if (err)
		return triga_fail(-err, "cannot start a thread: %s", strerror(err));
	err = run_repeatedly(NULL, trial);
	pthread_join(thread, NULL);
	if (err || !twin->verdict)
		return err;
	triga_fail(-EIO, "%s", twin->message);
	return twin->verdict;
}

/* Two sessions of one model and runtime: by turns, at once, and one after the other's end. */
static int run_shared(struct suite *suite, struct trial *trial)
{
	struct twin twin;
	int err = trial_open_twin(&twin.trial, suite, trial);

	twin.trial.batch = 1 + trial->sample->index % 2;
	if (!err)
		err = trial_run(&twin.trial);
	if (!err)
		err = trial_run(trial);
	if (!err)
		err = run_side_by_side(trial, &twin);
	trial_close(&twin.trial);
	if (!err)
		err = trial_run(trial);
	return err < 0 ? triga_fail_in(err, "with a second session") : err;
}

struct watch {
	size_t calls;
	size_t stop_at; /* counted from 1; 0 for never */
};

static int count_call(void *user, const struct triga_step *step)
{
	struct watch *watch = user;

	return ++watch->calls == watch->stop_at;
}

static int run_timed(struct trial *trial)
{
	int err;

	triga_session_set_timing(trial->session, true);
	err = trial_run(trial);
	triga_session_set_timing(trial->session, false);
	for (size_t i = 0; !err && i < triga_session_step_count(trial->session); i++) {
		const struct triga_step *step = triga_session_step(trial->session, i);

		if (triga_step_span(step) && triga_step_nanoseconds(step) < 0)
			err = triga_fail(-EPROTO, "step %zu got neither reports nor a time", i);
	}
	return err;
}

static int run_watched(struct suite *suite, struct trial *trial)
{
	size_t steps = triga_session_step_count(trial->session);
	struct watch watch = { 0 };
	int err;

	triga_session_set_callbacks(trial->session, count_call, count_call, &watch);
	err = trial_run(trial);
	triga_session_set_callbacks(trial->session, NULL, NULL, NULL);
	if (!err && watch.calls != 2 * steps)
		return triga_fail(-EPROTO, "the observer got %zu reports for %zu steps, not %zu",
				  watch.calls, steps, 2 * steps);
	return err ? err : run_timed(trial);
}

static int run_stopped(struct suite *suite, struct trial *trial)
{
	size_t reports = 2 * triga_session_step_count(trial->session);
	int err = 0;

	for (size_t stop_at = 1; !err && stop_at <= reports; stop_at++) {
		struct watch watch = { .stop_at = stop_at };

		err = trial_load(trial);
		if (err)
			return err;
		triga_session_set_callbacks(trial->session, count_call, count_call, &watch);
		err = triga_session_run(trial->session);
		triga_session_set_callbacks(trial->session, NULL, NULL, NULL);
		if (err != -ECANCELED)
			return triga_fail(-EPROTO, "report %zu failed, but the run gave: %s",
					  stop_at, err ? triga_error() : "success");
		if (watch.calls != stop_at)
			return triga_fail(-EPROTO, "report %zu failed, but the job went on",
					  stop_at);
		err = trial_run(trial);
	}
	return err < 0 ? triga_fail_in(err, "after a stopped run") : err;
}

int check_session(struct suite *suite, const struct check *check, struct sample *sample)
{
	static int (*const uses[])(struct suite * suite, struct trial * trial) = {
		[SESSION_REPEAT] = run_repeatedly, [SESSION_RESIZE] = run_resized,
		[SESSION_TRIM] = run_trimmed,	   [SESSION_SHARE] = run_shared,
		[SESSION_CALLBACKS] = run_watched, [SESSION_STOP] = run_stopped,
	};
	const struct triga_value *x = chain_start(sample);
	int err = chain_extend(suite, sample, &x);
	struct trial trial;

	if (err)
		return err;
	err = trial_open(&trial, suite, sample, suite->runtime, true);
	if (!err)
		err = trial_run(&trial);
	if (!err)
		err = uses[check->kind](suite, &trial);
	trial_close(&trial);
	return err;
}

/* Work in float64, which devices other than CPUs decline. */
static const struct triga_value *add_cpu_nodes(struct sample *sample, const struct triga_value *x)
{
	x = triga_graph_add_cast(sample->graph, x, TRIGA_FLOAT64);
	x = triga_graph_add_unary(sample->graph, TRIGA_NEG, x);
	return triga_graph_add_cast(sample->graph, x, TRIGA_FLOAT32);
}

static int run_after_failure(struct trial *trial)
{
	int err = trial_load(trial);
	unsigned int started;

	if (err)
		return err;
	relay_arm(-EREMOTEIO);
	err = triga_session_run(trial->session);
	started = relay_started_jobs();
	relay_arm(0);
	if (err != -EREMOTEIO)
		return triga_fail(-EPROTO, "the job before it failed, but the run gave: %s",
				  err ? triga_error() : "success");
	if (started > 1)
		return triga_fail(-EPROTO, "a wait failed, but it did not pass the error on");
	err = trial_run(trial);
	return err < 0 ? triga_fail_in(err, "after a failed run") : err;
}

/* The device's work lies between that of another, twice. */
int check_fences(struct suite *suite, const struct check *check, struct sample *sample)
{
	bool relays = check->kind != FENCE_CPU;
	const struct triga_value *x = chain_start(sample);
	struct triga_runtime *runtime = NULL;
	struct trial trial = { 0 };
	int err = 0;

	for (int part = 0; !err && part < 3; part++) {
		x = relays ? relay_add_node(sample, x) : add_cpu_nodes(sample, x);
		if (part < 2)
			err = chain_extend(suite, sample, &x);
	}
	if (!err && relays)
		err = suite_add_runtime(suite, RELAY_NAME, &runtime);
	if (!err)
		err = trial_open(&trial, suite, sample, relays ? runtime : suite->runtime, relays);
	for (int run = 0; !err && run < 2; run++) {
		err = check->kind == FENCE_FAILING ? run_after_failure(&trial) : trial_run(&trial);
		if (err < 0 && check->kind == FENCE_SLOW)
			triga_fail_in(err, "between jobs that end late");
	}
	if (!err && !trial_steps_on(&trial, suite->memory->device.name))
		err = CASE_IDLE;
	trial_close(&trial);
	triga_runtime_destroy(runtime);
	return err;
}
