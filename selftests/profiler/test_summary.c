// SPDX-License-Identifier: MIT
/* The summary of traces in whole milliseconds, whose figures can be counted. */
#include <stdlib.h>

#include "summary.h"
#include "testing.h"

#define MS 1000000LL
#define APP 10 /* and its main thread */
#define FEEDER 11
#define RIVAL 20
#define TICKS 200

#define ADD(what, from, to, ...)                                                                   \
	trace_add(&trace, &(struct event){ EVENT_##what, .start_ns = (from)*MS, .end_ns = (to)*MS, \
					   __VA_ARGS__ })
#define OF_RUN(number) .pid = APP, .session = 1, .run = (number)
#define assert_number(object, key, number) \
	assert_float_equal(json_number_value(member(object, key)), number, 1e-4)
#define assert_text(object, key, text) \
	assert_string_equal(json_string_value(member(object, key)), text)

static const char *const parts[] = { "dependency_ms", "queue_ms",      "resume_ms", "device_ms",
				     "wake_up_ms",    "replanning_ms", "other_ms" };
static json_t *report;

static const json_t *member(const json_t *object, const char *key)
{
	assert_non_null(json_object_get(object, key));
	return json_object_get(object, key);
}

static const json_t *row(const json_t *object, const char *key, size_t index)
{
	return json_array_get(member(object, key), index);
}

static void summarise(void)
{
	json_decref(report);
	trace_name_process(&trace, RIVAL, "rival");
	trace_finish(&trace);
	report = summary_report(&trace);
	assert_non_null(report);
}

static void add_job(int run, int job, const char *device, int ready, int start, int end, int after)
{
	char name[] = { 'a' + job - 1, 0 };

	ADD(JOB, start, end, OF_RUN(run), .tid = APP, .job = job, .name = name, .device = device,
	    .order = { ready * MS, ready * MS, after });
}

static void add_claim(int run, int job, int submit, int ready, int start, int end)
{
	ADD(KERNEL_JOB, start, end, OF_RUN(run), .job = job, .device = "accel0",
	    .claim = { submit * MS, ready * MS });
}

static void assert_split(const json_t *slow, const int ms[7], const char *cause)
{
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		assert_number(slow, parts[i], ms[i]);
	assert_text(slow, "cause", cause);
}

static void an_empty_trace_tells_what_is_lost_and_missing(void **state)
{
	trace.lost.library = 1;
	trace.lost.kernel = 2;
	trace.lost.no_room = 3;
	trace.missing = "why";
	summarise();
	assert_number(report, "runs", 0);
	assert_number(report, "span_ms", 0);
	assert_text(report, "lost", "1 in the library, 2 in the kernel, 3 for want of room");
	assert_text(report, "kernel", "missing: why");
}

/* d waits for b and c, which wait for a. e is a later stage, and names no job before it. */
static void the_critical_path_follows_the_branch_that_ended_last(void **state)
{
	const json_t *path;

	ADD(RUN, 100, 140, OF_RUN(1), .tid = APP);
	add_job(1, 1, "cpu", 100, 100, 105, 0);
	add_job(1, 2, "npu", 105, 107, 125, 1);
	add_job(1, 3, "cpu", 105, 105, 115, 1);
	add_job(1, 4, "cpu", 125, 126, 130, 2);
	ADD(PLANNING, 130, 134, OF_RUN(1));
	add_job(1, 5, "cpu", 100, 135, 139, 0);
	summarise();
	path = member(report, "critical_path");
	assert_number(path, "job_count", 5);
	assert_number(path, "length", 4);
	for (size_t i = 0; i < 4; i++) {
		assert_int_equal(*json_string_value(member(row(path, "jobs", i), "name")),
				 "abde"[i]);
		assert_number(row(path, "jobs", i), "start_ms", ((int[]){ 0, 7, 26, 35 })[i]);
		assert_number(row(path, "jobs", i), "wait_ms", ((int[]){ 0, 2, 1, 1 })[i]);
	}
	assert_number(report, "overlap", 8. / 33);
}

static void a_device_is_not_busy_for_a_job_that_waits_in_the_kernel(void **state)
{
	ADD(RUN, 100, 200, OF_RUN(1));
	add_job(1, 1, "cpu", 100, 100, 160, 0);
	add_job(1, 2, "npu", 100, 101, 200, 0);
	ADD(KERNEL_JOB, 90, 150, .pid = RIVAL, .device = "accel0");
	add_claim(1, 2, 102, 102, 150, 170);
	add_claim(1, 2, 103, 103, 175, 195);
	summarise();
	assert_text(row(report, "devices", 1), "name", "npu");
	assert_number(row(report, "devices", 1), "jobs", 1);
	assert_number(row(report, "devices", 1), "busy", 0.4);
	assert_number(row(report, "devices", 1), "wait_max_ms", 50);
	assert_text(row(report, "devices", 2), "name", "accel0/0");
	assert_number(row(report, "devices", 2), "busy", 0.9);
	assert_number(row(report, "devices", 2), "wait_p50_ms", 48);
	assert_number(row(report, "devices", 2), "wait_p90_ms", 72);
	assert_number(report, "overlap", 10. / 90);
}

static void ops_are_added_up_by_name_and_device(void **state)
{
	for (int run = 1, at = 100; run <= 2; run++, at += 100) {
		add_job(run, 1, "cpu", at, at, at + 30, 0);
		ADD(STEP, at, at + 4 * run, OF_RUN(run), .job = 1, .name = "x",
		    .step.type = "conv");
		ADD(STEP, at + 10, at + 20, OF_RUN(run), .job = 1, .name = "y");
		add_job(run, 2, "plain", at, at, at + 7, 0);
	}
	summarise();
	assert_int_equal(json_array_size(member(report, "ops")), 3);
	assert_text(row(report, "ops", 0), "name", "y");
	assert_text(row(report, "ops", 1), "name", "b");
	assert_number(row(report, "ops", 1), "total_ms", 14);
	assert_text(row(report, "ops", 2), "type", "conv");
	assert_number(row(report, "ops", 2), "mean_ms", 6);
	assert_number(row(report, "ops", 2), "calls", 2);
}

static void a_run_on_a_kernels_device_splits_into_all_parts(void **state)
{
	trace.slow_ns = MS;
	ADD(RUN, 100, 200, OF_RUN(1), .tid = APP);
	ADD(PLANNING, 101, 108, OF_RUN(1));
	ADD(WAIT, 108, 117, OF_RUN(1), .gated = true);
	add_job(1, 1, "npu", 100, 118, 198, 0);
	ADD(RESUME, 119, 124, .device = "accel0");
	ADD(RESUME, 100, 130, .device = "accel1");
	add_claim(1, 1, 125, 127, 171, 180);
	add_claim(1, 1, 126, 126, 183, 190);
	ADD(KERNEL_JOB, 125, 135, .pid = 30, .device = "accel0");
	ADD(KERNEL_JOB, 135, 170, .pid = RIVAL, .device = "accel0");
	ADD(KERNEL_JOB, 100, 200, .pid = 30, .device = "accel0", .claim.engine = 1);
	ADD(RUNNABLE, 172, 179, .tid = APP);
	ADD(COPY, 194, 197, OF_RUN(1), .job = 1);
	summarise();
	assert_split(row(report, "slow_runs", 0),
		     (int[]){ 9 + 2, 8 + 35, 5, 9 + 7 + 3, 1 + 3 + 4 + 1, 7, 1 + 2 + 1 + 2 },
		     "queue");
	assert_text(row(report, "slow_runs", 0), "in_the_way", "rival (20)");
}

static void a_thread_without_a_core_costs_only_on_the_path(void **state)
{
	trace.slow_ns = MS;
	ADD(RUN, 100, 200, OF_RUN(1), .tid = APP);
	ADD(JOB, 104, 190, OF_RUN(1), .tid = FEEDER, .job = 1, .order.ready_ns = 100 * MS);
	ADD(RUNNABLE, 105, 115, .tid = APP, .name = "harmless", .runnable.other_pid = 30);
	ADD(RUNNABLE, 120, 180, .tid = FEEDER, .name = "cc", .runnable.other_pid = 40);
	summarise();
	assert_split(row(report, "slow_runs", 0), (int[]){ 0, 0, 0, 26, 4 + 60 + 10, 0, 0 },
		     "wake-up");
	assert_text(row(report, "slow_runs", 0), "in_the_way", "cc (40)");
}

static void the_cause_is_the_part_that_has_grown(void **state)
{
	static const int plannings[] = { 0, 0, 20, 0, 41, 40, 0 };

	for (int run = 1, at = 100; run <= 7; run++, at += 100) {
		int start = at + plannings[run - 1];

		ADD(RUN, at, start + 40, OF_RUN(run), .tid = APP);
		ADD(PLANNING, at, start, OF_RUN(run));
		add_job(run, 1, "cpu", at, start, start + 40, 0);
	}
	ADD(RUN, 0, 1000, .pid = APP, .session = 2, .run = 8);
	summarise();
	assert_number(report, "slow_count", 1);
	assert_number(row(report, "slow_runs", 0), "run", 5);

	trace.slow_ns = 50 * MS;
	summarise();
	assert_number(report, "slow_count", 4);
	assert_split(row(report, "slow_runs", 3), (int[]){ 0, 0, 0, 40, 0, 20, 0 }, "re-planning");
}

/* The least wait that at least @percent of them do not exceed. */
static int count_percentile(const int *waits, int count, int percent)
{
	for (int bound = 0;; bound++) {
		int within = 0;

		for (int i = 0; i < count; i++)
			within += waits[i] <= bound;
		if (100 * within >= percent * count)
			return bound;
	}
}

static void check_random_jobs(unsigned int seed)
{
	static const char *const devices[] = { "a", "b", "c" };
	int count = 1 + rand_r(&seed) % 20, waits[3][20], ticks[3] = { 0 }, any = 0, several = 0;
	bool busy[3][2 * TICKS] = { 0 };
	double sum = 0;

	ADD(RUN, 0, TICKS, OF_RUN(1));
	for (int job = 0; job < 3 * count; job++) {
		int wait = rand_r(&seed) % 30, start = wait + rand_r(&seed) % (TICKS - 30);
		int end = start + 1 + rand_r(&seed) % 40;

		add_job(1, job + 1, devices[job % 3], start - wait, start, end, rand_r(&seed) % 60);
		waits[job % 3][job / 3] = wait;
		memset(&busy[job % 3][start], true, end - start);
	}
	summarise();
	for (int tick = 0; tick < TICKS; tick++) {
		for (int device = 0; device < 3; device++)
			ticks[device] += busy[device][tick];
		any += busy[0][tick] || busy[1][tick] || busy[2][tick];
		several += busy[0][tick] + busy[1][tick] + busy[2][tick] > 1;
	}
	assert_number(report, "overlap", (double)several / any);
	for (int i = 0; i < 3; i++) {
		const json_t *device = row(report, "devices", i);

		assert_number(device, "busy", (double)ticks[i] / TICKS);
		assert_number(device, "wait_p50_ms", count_percentile(waits[i], count, 50));
		assert_number(device, "wait_p90_ms", count_percentile(waits[i], count, 90));
		assert_number(device, "wait_p99_ms", count_percentile(waits[i], count, 99));
	}
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		sum += report_number(row(report, "slow_runs", 0), parts[i]);
	assert_float_equal(sum, TICKS, 1e-4);
}

static void random_jobs_agree_with_a_count_of_ticks(void **state)
{
	for (unsigned int seed = 1; seed <= 300; seed++) {
		trace.slow_ns = MS;
		check_random_jobs(seed);
		empty_trace(state);
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		trace_test(an_empty_trace_tells_what_is_lost_and_missing),
		trace_test(the_critical_path_follows_the_branch_that_ended_last),
		trace_test(a_device_is_not_busy_for_a_job_that_waits_in_the_kernel),
		trace_test(ops_are_added_up_by_name_and_device),
		trace_test(a_run_on_a_kernels_device_splits_into_all_parts),
		trace_test(a_thread_without_a_core_costs_only_on_the_path),
		trace_test(the_cause_is_the_part_that_has_grown),
		trace_test(random_jobs_agree_with_a_count_of_ticks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
