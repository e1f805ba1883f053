// SPDX-License-Identifier: MIT
/* Order, syncobjs, fdinfo and tracepoints. */
#include "events.h"
#include "harness.h"

TRIGA_TEST(timelines_order_jobs_across_queues)
{
	struct buffer buffer = make_buffer(&npu, 3 * slot_bytes());
	uint32_t timeline = make_syncobj(&npu);
	struct drm_triga_sync points[] = { { timeline, 0, 1 }, { timeline, 0, 2 } };
	struct drm_triga_submit writer = { npu.queue, make_copy(&npu, 0), SLOTS(&buffer, 0, 1),
					   .signals = ARRAY(&points[0], 1) };
	struct drm_triga_submit reader = { make_queue(&npu, DRM_TRIGA_PRIORITY_HIGH),
					   writer.program, SLOTS(&buffer, 1, 2),
					   ARRAY(&points[0], 1), ARRAY(&points[1], 1) };
	struct client other = open_subject(0);
	struct gate gate = make_gate();
	uint64_t point = 2;

	write_slot(&npu, &buffer, 0, 42);
	ASSERT_LE(0, start_copy_after(&npu, make_copy(&npu, 0), NULL, gate.sync_file));
	ASSERT_EQ(0, CALL(&npu, SUBMIT, &writer));
	ASSERT_EQ(0, CALL(&npu, SUBMIT, &reader));
	EXPECT_EQ(2, writer.job);
	EXPECT_EQ(1, reader.job);
	/* Jobs that wait hold no one else up. */
	EXPECT_TRUE(copies(&other));
	EXPECT_EQ(0, status_of(&npu).finished);

	open_gate(&gate);
	ASSERT_EQ(0, drmSyncobjTimelineWait(npu.fd, &timeline, &point, 1, INT64_MAX, 0, NULL));
	EXPECT_EQ(42, read_slot(&npu, &buffer, 2));
	EXPECT_EQ(2, status_of(&npu).finished);
}

TRIGA_TEST(a_job_waits_for_all_its_fences)
{
	struct gate gates[] = { make_gate(), make_gate() };
	struct drm_triga_sync waits[] = { { make_syncobj(&npu) }, { make_syncobj(&npu) } };
	struct drm_triga_submit job = { .program = make_copy(&npu, 0),
					SLOTS(&npu.scratch, 0, 1),
					ARRAY(waits, 2) };
	int sync_file;

	for (int i = 0; i < 2; i++)
		ASSERT_EQ(0, drmSyncobjImportSyncFile(npu.fd, waits[i].handle, gates[i].sync_file));
	sync_file = start_job(&npu, job);
	open_gate(&gates[1]);
	EXPECT_FALSE(is_readable(sync_file, 200));
	open_gate(&gates[0]);
	EXPECT_EQ(0, finish(sync_file));
}

TRIGA_TEST(fdinfo_shows_a_known_duty_cycle)
{
	const int64_t job_ms = 200 * slowdown(), jobs = 5;
	struct client idle = open_subject(0);
	uint32_t program = make_copy(&npu, job_ms * 1000);
	uint64_t engine_ns = engine_of(&npu).busy_ns;
	double ratio, error = subject.time_error_percent / 100.0;

	for (int i = 0; i < jobs; i++) {
		ASSERT_EQ(0, finish(start_copy(&npu, program, NULL, 0)));
		sleep_ms(job_ms);
	}
	ratio = (double)busy_ns_of(&npu) / (double)(jobs * job_ms * MS);
	printf("# busy time over the true one: %.3f\n", ratio);
	EXPECT_TRUE(ratio > 1 - error && ratio < 1 + error);
	EXPECT_EQ(engine_of(&npu).busy_ns - engine_ns, busy_ns_of(&npu));
	EXPECT_EQ(0, busy_ns_of(&idle));
}

TRIGA_TEST(tracepoints_follow_jobs)
{
	uint32_t program = make_copy(&npu, 0), hang = make_faulty(&npu, HANG);
	const char *trace;

	EVENTUALLY(subject_is_suspended());
	start_trace();
	ASSERT_EQ(0, finish(start_copy(&npu, program, NULL, 0xabc)));
	write_number(PARAMETER("timeout_ms"), 50);
	ASSERT_EQ(ETIMEDOUT, finish(start_copy(&npu, hang, NULL, HANG->tag)));
	trace = stop_trace();

	EXPECT_TRUE(traced_in_order(
		subject.has_power ? next_event(trace, "triga_power_resume", "error=0") : trace,
		EVENTS("triga_job_submit", "triga_job_ready", "triga_job_start",
		       "triga_job_interrupt", "triga_job_done"),
		claim_text(&npu, 1, 0xabc)));
	EXPECT_TRUE(traced_in_order(trace,
				    EVENTS("triga_job_start", "triga_job_timeout",
					   "triga_job_reset", "triga_job_done"),
				    claim_text(&npu, 2, HANG->tag)));
	EXPECT_TRUE(traced_in_order(trace, EVENTS("triga_job_done"), "error=-110"));
}

TEST_HARNESS_MAIN
