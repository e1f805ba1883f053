// SPDX-License-Identifier: MIT
/* Shares of an engine's time, and priorities. */
#include "harness.h"
#include "shares.h"

static void *submit_jobs(void *context)
{
	struct load *load = context;
	uint32_t timeline = make_syncobj(&load->client);
	struct drm_triga_sync wait = { timeline }, signal = { timeline };
	struct drm_triga_submit job = {
		.queue = make_queue(&load->client, DRM_TRIGA_PRIORITY_NORMAL),
		.program = load->program,
		.bindings = SLOTS(&load->client.scratch, 0, 1),
		.signals = ARRAY(&signal, 1),
	};

	while (!load->stopping) {
		uint64_t oldest = ++signal.point + 1 - load->depth;

		wait.point = signal.point - 1;
		job.waits = ARRAY(&wait, load->chained && wait.point);
		REQUIRE(!CALL(&load->client, SUBMIT, &job));
		if ((int64_t)oldest < 1)
			continue;
		REQUIRE(!drmSyncobjTimelineWait(load->client.fd, &timeline, &oldest, 1, INT64_MAX,
						0, NULL));
		load->worked_us += load->length_ms * 1000;
	}
	return NULL;
}

static struct load jobs(int length_ms, int depth, int queues, bool chained)
{
	struct load load = { open_subject(0), length_ms * slowdown(), queues, depth, chained };

	load.program = make_copy(&load.client, load.length_ms * 1000);
	return load;
}

TRIGA_TEST(jobs_ten_times_as_long_get_no_more)
{
	EXPECT_TRUE(share_fairly(submit_jobs, jobs(200, 4, 1, false), jobs(20, 4, 1, false)));
}

TRIGA_TEST(a_queue_ten_times_as_deep_gets_no_more)
{
	EXPECT_TRUE(share_fairly(submit_jobs, jobs(40, 20, 1, false), jobs(40, 2, 1, false)));
}

TRIGA_TEST(ten_queues_get_no_more_than_one_of_chained_jobs)
{
	EXPECT_TRUE(share_fairly(submit_jobs, jobs(60, 2, 10, false), jobs(30, 4, 1, true)));
}

/* The crowd's jobs copy their numbers to slot 0, and so tell the probe how many went before it. */
static uint32_t jobs_that_pass(int crowd_priority, int probe_priority)
{
	const int count = 30, answer = count + 1;
	struct client crowd = open_subject(crowd_priority), probe = open_subject(probe_priority);
	struct buffer buffer = make_buffer(&crowd, (answer + 1) * slot_bytes()), view = buffer;
	uint32_t slow = make_copy(&crowd, 50000 * slowdown()), quick = make_copy(&probe, 0);
	struct gate gate = make_gate();
	struct drm_triga_sync wait = wait_for(&crowd, gate.sync_file);
	uint32_t finished, seen;
	int last = -1, job;

	view.handle = import_buffer(&probe, export_buffer(&crowd, buffer.handle));
	/* With fairness alone, all this service would put the probe behind the crowd. */
	REQUIRE(!finish(start_copy(&probe, make_copy(&probe, 500000), NULL, 0)));
	for (int i = 1; i <= count; i++) {
		write_slot(&crowd, &buffer, i, i);
		last = start_job(&crowd, (struct drm_triga_submit){ .program = slow,
								    SLOTS(&buffer, i, 0),
								    ARRAY(&wait, 1) });
	}
	open_gate(&gate);
	wait_until_busy(&crowd);
	job = start_job(&probe,
			(struct drm_triga_submit){ .program = quick, SLOTS(&view, 0, answer) });
	finished = status_of(&crowd).finished;
	REQUIRE(finished < 25 && !finish(job) && !finish(last));
	seen = read_slot(&probe, &view, answer);
	return seen > finished ? seen - finished : 0;
}

TRIGA_TEST(a_higher_priority_waits_only_for_the_job_on_the_device)
{
	EXPECT_GE(1, jobs_that_pass(DRM_TRIGA_PRIORITY_NORMAL, DRM_TRIGA_PRIORITY_HIGH));
	EXPECT_GE(1, jobs_that_pass(DRM_TRIGA_PRIORITY_LOW, DRM_TRIGA_PRIORITY_NORMAL));
	EXPECT_LT(5, jobs_that_pass(DRM_TRIGA_PRIORITY_NORMAL, DRM_TRIGA_PRIORITY_LOW));
}

TRIGA_TEST(new_clients_do_not_starve_an_old_one_with_many_queues)
{
	uint32_t program = make_copy(&npu, 30000 * slowdown());
	struct client newcomers[4];
	int pending[4];

	for (int i = 0; i < 20; i++) {
		npu.queue = make_queue(&npu, DRM_TRIGA_PRIORITY_NORMAL);
		for (int depth = 0; depth < 3; depth++)
			close(start_copy(&npu, program, NULL, 0));
	}
	for (int i = 0; i < 100; i++) {
		struct client *newcomer = &newcomers[i % 4];

		if (i >= 4) {
			ASSERT_EQ(0, finish(pending[i % 4]));
			close_subject(newcomer);
		}
		*newcomer = open_subject(0);
		pending[i % 4] =
			start_copy(newcomer, make_copy(newcomer, 30000 * slowdown()), NULL, 0);
	}
	/* As one of five, it would have had about 25 jobs in that time. */
	EXPECT_LT(15 * 30 * MS * slowdown(), busy_ns_of(&npu));
}

TEST_HARNESS_MAIN
