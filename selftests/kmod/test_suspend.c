// SPDX-License-Identifier: MIT
/* System suspend. It ends the guest's shared folders, so it has a boot of its own. */
#include "harness.h"

#define JOBS 12

static void suspend(const char *depth)
{
	write_text("/sys/power/pm_test", depth);
	write_text("/sys/power/mem_sleep", "deep");
	write_text("/sys/class/rtc/rtc0/wakealarm", "0");
	write_text("/sys/class/rtc/rtc0/wakealarm", slowdown() > 1 ? "+40" : "+15");
	write_text("/sys/power/state", "mem");
	write_text("/sys/class/rtc/rtc0/wakealarm", "0");
}

static void suspend_with_queued_jobs(struct __test_metadata *_metadata, const char *depth)
{
	struct buffer buffers[JOBS];
	uint32_t programs[JOBS];
	int jobs[JOBS];

	for (int i = 0; i < JOBS; i++) {
		buffers[i] = make_buffer(&npu, PAGE);
		programs[i] = make_writer(&npu, 400000 * slowdown(), 100 + i);
	}
	start_trace();
	for (int i = 0; i < JOBS; i++)
		jobs[i] = start(&npu, programs[i], &buffers[i], 0);
	suspend(depth);
	EXPECT_GT(JOBS, status_of(&npu).finished);
	for (int i = 0; i < JOBS; i++) {
		EXPECT_EQ(0, finish(jobs[i]));
		EXPECT_EQ(100 + i, buffers[i].words[0]);
	}
	/* The power came back between two of the jobs. */
	EXPECT_NE(
		NULL,
		strstr(strstr(strstr(stop_trace(), "triga_job_done") ?: "", "triga_power_resume") ?:
			       "",
		       "triga_job_start"));
	EXPECT_EQ(0, engine_of(&npu).resets);
}

TRIGA_TEST(queued_jobs_finish_after_devices_suspend)
{
	suspend_with_queued_jobs(_metadata, "devices");
}

TRIGA_TEST(queued_jobs_finish_after_suspend_to_ram)
{
	suspend_with_queued_jobs(_metadata, "none");
}

TRIGA_TEST(a_sleeping_device_and_a_turn_survive_suspend)
{
	uint64_t turn = 0;

	EVENTUALLY(file_has(NPU_FILE("power/runtime_status"), "suspended"));
	ASSERT_EQ(0, begin_turn(&gpu, 0, 0, &turn));
	suspend("devices");
	EXPECT_EQ(0, end_turn(&gpu, turn));
	EXPECT_TRUE(works(&npu));
}

TEST_HARNESS_MAIN
