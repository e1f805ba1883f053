// SPDX-License-Identifier: MIT
/* The times of steps, and steps that run as one, on a driver with only the required entries. */
#include <stdio.h>

#include <triga/device.h>

#include "sessions.h"

#define STEPS 3

static struct {
	uint64_t answer;
	bool has_clock;
	size_t reported_steps;
	uint64_t observer_flags; /* of the last job; all ones if it had no observer */
} slate;

static int probe(unsigned int index, struct triga_device_info *info)
{
	return index ? -ENODEV : 0;
}

static int supports(void *backend, const struct triga_node *node, struct triga_cost *cost)
{
	return backend ? triga_fail(-EPROTO, "it has made no backend") : 0;
}

static int compile(void *backend, struct triga_compile *request, void **execution)
{
	request->step_count = triga_graph_node_count(request->graph);
	request->flags = slate.answer;
	*execution = (void *)request->graph;
	return 0;
}

static void destroy_execution(void *execution)
{
}

static void describe(void *execution, size_t index, struct triga_step_info *info)
{
	info->node = triga_graph_node(execution, index);
}

/* Its clock gives step 1 its time before the reports, and the others theirs after them. */
static int submit(void *backend, void *execution, const struct triga_job *job)
{
	struct triga_observer *observer = job->observer;
	const void *input = triga_tensor_data(job->inputs[0]);
	void *output = triga_tensor_data(job->outputs[0]);
	int err = triga_graph_evaluate(execution, &input, &output);

	slate.observer_flags = observer ? observer->flags : UINT64_MAX;
	if (observer && slate.has_clock)
		observer->time(observer, 1, 7);
	for (size_t i = 0; observer && i < 2 * slate.reported_steps && !err; i++)
		err = observer->report(observer, i / 2, i % 2);
	for (size_t step = 0; observer && slate.has_clock && step <= STEPS + 1; step += 2)
		observer->time(observer, step, 6 + step);
	triga_fence_signal(job->done, err);
	return 0;
}

static int register_slate(void **state)
{
	return triga_device_register(TRIGA_OPTIONS(
		triga_device_ops, .abi = TRIGA_DEVICE_ABI, .name = "slate", .probe = probe,
		.supports = supports, .compile = compile, .execution_destroy = destroy_execution,
		.describe = describe, .submit = submit));
}

static struct triga_session *timed_chain(uint64_t answer, bool has_clock, size_t reported_steps)
{
	struct triga_session *session = session_of(chain_model(), ON("slate", .strict = 1));

	slate.answer = answer;
	slate.has_clock = has_clock;
	slate.reported_steps = reported_steps;
	feed_floats(session, "x", TRIGA_SHAPE(1), FLOATS(3));
	triga_session_set_timing(session, true);
	return session;
}

static int64_t time_of(const struct triga_session *session, size_t step)
{
	return triga_step_nanoseconds(triga_session_step(session, step));
}

static void note_tensor(char *notes, const struct triga_tensor *tensor)
{
	size_t length = strlen(notes);
	float number;

	if (triga_tensor_read(tensor, &number, sizeof(number), TRIGA_LAYOUT_DECLARED))
		snprintf(notes + length, 16, "%s=? ", triga_tensor_name(tensor));
	else
		snprintf(notes + length, 16, "%s=%g ", triga_tensor_name(tensor), number);
}

static int note_input(void *notes, const struct triga_step *step)
{
	note_tensor(notes, triga_step_input(step, 0));
	return 0;
}

static int note_output(void *notes, const struct triga_step *step)
{
	note_tensor(notes, triga_step_output(step, 0));
	return 0;
}

static int stop_at_second(void *user, const struct triga_step *step)
{
	return triga_step_index(step) == 1;
}

static void the_host_times_reported_steps_only_on_request(void **state)
{
	struct triga_session *session = timed_chain(0, false, STEPS);

	triga_session_set_timing(session, false);
	expect_success(triga_session_run(session));
	assert_int_equal(slate.observer_flags, UINT64_MAX);
	assert_int_equal(time_of(session, 0), -1);
	triga_session_set_timing(session, true);
	expect_success(triga_session_run(session));
	for (size_t i = 0; i < STEPS; i++) {
		assert_true(time_of(session, i) >= 0);
		assert_int_equal(triga_step_span(triga_session_step(session, i)), 1);
	}
	slate.reported_steps = 1;
	expect_success(triga_session_run(session));
	assert_int_equal(time_of(session, 1), -1);
	triga_session_destroy(session);
}

static void the_clock_of_the_device_wins_and_needs_no_reports(void **state)
{
	for (int callbacks = 0; callbacks < 2; callbacks++) {
		struct triga_session *session = timed_chain(0, true, callbacks ? STEPS : 0);
		char notes[128] = "";

		triga_session_set_callbacks(session, NULL, callbacks ? note_output : NULL, notes);
		expect_success(triga_session_run(session));
		assert_int_equal(slate.observer_flags, callbacks ? TRIGA_OBSERVE_TENSORS : 0);
		for (size_t i = 0; i < STEPS; i++)
			assert_int_equal(time_of(session, i), 6 + i);
		triga_session_destroy(session);
	}
}

static void steps_that_run_as_one_have_one_time_and_all_their_callbacks(void **state)
{
	struct triga_session *session = timed_chain(TRIGA_COMPILE_AS_ONE, true, 1);
	char notes[128] = "";

	triga_session_set_callbacks(session, note_input, note_output, notes);
	expect_success(triga_session_run(session));
	assert_string_equal(notes, "x=3 negated=? negated=? sum=? sum=? y=-6 ");
	for (size_t i = 0; i < STEPS; i++) {
		assert_int_equal(triga_step_span(triga_session_step(session, i)), i ? 0 : STEPS);
		assert_int_equal(time_of(session, i), i ? -1 : 6);
	}
	triga_session_set_callbacks(session, stop_at_second, NULL, NULL);
	expect_failure(triga_session_run(session), -ECANCELED, "a callback stopped the run");
	triga_session_destroy(session);
}

static void a_driver_is_held_to_its_answer(void **state)
{
	struct triga_session *session = timed_chain(TRIGA_COMPILE_AS_ONE, false, STEPS);

	expect_failure(triga_session_run(session), -EPROTO, "slate: it has no step 1 to report");
	triga_session_destroy(session);
	session = timed_chain(TRIGA_COMPILE_AS_ONE << 1, false, STEPS);
	expect_failure(triga_session_run(session), -EPROTO, "a flag that this library lacks");
	triga_session_destroy(session);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_host_times_reported_steps_only_on_request),
		cmocka_unit_test(the_clock_of_the_device_wins_and_needs_no_reports),
		cmocka_unit_test(steps_that_run_as_one_have_one_time_and_all_their_callbacks),
		cmocka_unit_test(a_driver_is_held_to_its_answer),
	};

	return cmocka_run_group_tests(tests, register_slate, NULL);
}
