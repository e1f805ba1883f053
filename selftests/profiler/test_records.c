// SPDX-License-Identifier: MIT
/* From the kernel's records to events. */
#include "records.h"
#include "testing.h"

#define CLAIM(time, what, job, ...) \
	((struct record){ time, .client = 7, .number = (job), .kind = RECORD_##what, __VA_ARGS__ })

static void take(const struct record *list, size_t count, int64_t end_ns)
{
	struct records records = { &trace };

	for (size_t i = 0; i < count; i++)
		records_add(&records, &list[i]);
	records_finish(&records, end_ns);
	trace_finish(&trace);
}

static void assert_span(size_t index, enum event_kind kind, int64_t start_ns, int64_t end_ns,
			int error)
{
	assert_true(index < trace.count);
	assert_int_equal(trace.events[index].kind, kind);
	assert_int_equal(trace.events[index].start_ns, start_ns);
	assert_int_equal(trace.events[index].end_ns, end_ns);
	assert_int_equal(trace.events[index].error, error);
}

static void jobs_are_joined_by_queue_and_number(void **state)
{
	const struct record list[] = {
		CLAIM(10, SUBMIT, 1, .device = 3, .pid = 40, .tid = 41, .name = "app"),
		CLAIM(11, SUBMIT, 1, .queue = 2),
		CLAIM(12, SUBMIT, 2),
		CLAIM(13, READY, 1),
		CLAIM(14, START, 1),
		CLAIM(15, INTERRUPT, 1),
		CLAIM(16, DONE, 1, .tag = 99),
		CLAIM(17, START, 1, .queue = 2),
		CLAIM(18, TIMEOUT, 1, .queue = 2),
		CLAIM(19, RESET, 1, .queue = 2),
		CLAIM(20, DONE, 1, .queue = 2, .error = -ETIMEDOUT),
		CLAIM(21, DONE, 2, .error = -ECANCELED),
	};
	const struct event *job;

	take(list, ARRAY_SIZE(list), 30);
	assert_int_equal(trace.count, 3);
	assert_span(0, EVENT_KERNEL_JOB, 14, 16, 0);
	assert_span(1, EVENT_KERNEL_JOB, 17, 20, -ETIMEDOUT);
	assert_span(2, EVENT_KERNEL_JOB, 21, 21, -ECANCELED);
	job = trace.events;
	assert_true(job->claim.submit_ns == 10 && job->claim.ready_ns == 13 &&
		    job->claim.interrupt_ns == 15 && !job->claim.timeout_ns);
	assert_true(job->pid == 40 && job->tid == 41 && job->tag == 99);
	assert_string_equal(job->device, "accel3");
	assert_string_equal(trace_process_name(&trace, 40), "app");
	assert_true(job[1].claim.timeout_ns == 18 && job[1].claim.reset_ns == 19);
}

static void a_turn_counts_from_its_last_request_and_may_outlast_the_trace(void **state)
{
	const struct record list[] = {
		CLAIM(10, SUBMIT, 1, .is_turn = 1),
		CLAIM(15, SUBMIT, 1, .is_turn = 1),
		CLAIM(20, START, 1, .is_turn = 1),
	};

	take(list, ARRAY_SIZE(list), 30);
	assert_int_equal(trace.count, 1);
	assert_span(0, EVENT_TURN, 20, 30, -EINPROGRESS);
	assert_int_equal(trace.events->claim.ready_ns, 15);
}

static void spans_end_at_their_record(void **state)
{
	const struct record list[] = {
		{ 10, .kind = RECORD_RESUME, .amount = 4 },
		{ 20, .kind = RECORD_PREEMPTED, .amount = 5, .tid = 8, .other_pid = 9,
		  .name = "cc" },
		{ 25, .kind = RECORD_FREE, .amount = 4096 },
	};

	take(list, ARRAY_SIZE(list), 30);
	assert_span(0, EVENT_RESUME, 6, 10, 0);
	assert_span(1, EVENT_RUNNABLE, 15, 20, 0);
	assert_true(trace.events[1].runnable.preempted && trace.events[1].runnable.other_pid == 9);
	assert_string_equal(trace.events[1].name, "cc");
	assert_span(2, EVENT_BUFFER, 25, 25, 0);
	assert_string_equal(trace.events[2].name, "free");
	assert_int_equal(trace.events[2].buffer.bytes, 4096);
}

static void jobs_that_never_end_take_bounded_room(void **state)
{
	struct records records = { &trace };

	for (int job = 1; job <= 70000; job++)
		records_add(&records, &CLAIM(job, SUBMIT, job));
	records_finish(&records, 80000);
	assert_true(trace.lost.no_room > 0);
	assert_int_equal(trace.count + trace.lost.no_room, 70000);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		trace_test(jobs_are_joined_by_queue_and_number),
		trace_test(a_turn_counts_from_its_last_request_and_may_outlast_the_trace),
		trace_test(spans_end_at_their_record),
		trace_test(jobs_that_never_end_take_bounded_room),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
