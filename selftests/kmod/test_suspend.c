// SPDX-License-Identifier: MIT
/* System suspend. It ends the guest's shared folders, so it has a boot of its own. */
#include "harness.h"

#define JOBS 12

static bool suspend(const char *depth)
{
	bool slept;

	write_number("/sys/module/suspend/parameters/pm_test_delay", 1);
	write_text("/sys/power/pm_test", depth);
	write_text("/sys/power/mem_sleep", "deep");
	write_text("/sys/class/rtc/rtc0/wakealarm", "0");
	write_text("/sys/class/rtc/rtc0/wakealarm", slowdown() > 1 ? "+40" : "+15");
	slept = write_file("/sys/power/state", "mem", 3) > 0;
	write_text("/sys/class/rtc/rtc0/wakealarm", "0");
	return slept;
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
	ASSERT_TRUE(suspend(depth));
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
	ASSERT_TRUE(suspend("devices"));
	EXPECT_EQ(0, end_turn(&gpu, turn));
	EXPECT_TRUE(works(&npu));
}

TRIGA_TEST(a_device_that_does_not_resume_is_reset_for_its_next_job)
{
	uint64_t resets = engine_of(&npu).resets;

	write_text(NPU_FILE("power/control"), "on");
	ASSERT_EQ(0, finish(start(&npu, make_delay(&npu, 0), NULL,
				  REFNPU_INJECT_TAG(REFNPU_INJECT_BOOT_FAILURE))));
	start_trace();
	ASSERT_TRUE(suspend("devices"));
	EXPECT_NE(NULL, strstr(strstr(stop_trace(), "triga_power_resume") ?: "", "error=-5"));
	EXPECT_TRUE(works(&npu));
	EXPECT_EQ(resets + 1, engine_of(&npu).resets);
	write_text(NPU_FILE("power/control"), "auto");
	EVENTUALLY(file_has(NPU_FILE("power/runtime_status"), "suspended"));
	EXPECT_TRUE(works(&npu));
}

TRIGA_TEST(a_device_that_does_not_suspend_goes_on_working)
{
	struct client mock;

	ASSERT_EQ(0, load_module("/stack/triga_mock.ko", "flaw=suspend"));
	mock = open_client("mock", 0);
	EXPECT_FALSE(suspend("devices"));
	EXPECT_TRUE(file_has("/sys/power/suspend_stats/last_failed_dev", "triga_mock"));
	EXPECT_EQ(0, finish(start(&mock, make_delay(&mock, 0), NULL, 0)));
	EXPECT_TRUE(works(&npu));
	EXPECT_EQ(0, unload_module("triga_mock"));
}

TEST_HARNESS_MAIN
