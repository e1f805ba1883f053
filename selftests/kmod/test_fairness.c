// SPDX-License-Identifier: MIT
/* Shares of an engine's time, and priorities, for jobs and for turns. */
#include <pthread.h>
#include <stdatomic.h>

#include "harness.h"

#define MAX_DEPTH 20

/* A client that always has so many jobs, or requests for turns, of one length. */
struct load {
	int length_ms, depth, queues;
	bool chained; /* each job waits for the timeline point of the one before */
	struct client client;
	atomic_long worked_ns; /* by its own count */
};

static atomic_bool stopping;

static void *submit_jobs(void *context)
{
	struct load *load = context;
	uint32_t timeline = make_syncobj(&load->client);
	struct drm_triga_sync wait = { timeline }, signal = { timeline };
	struct drm_triga_submit job = {
		.queue = make_queue(&load->client, DRM_TRIGA_PRIORITY_NORMAL),
		.program = make_delay(&load->client, load->length_ms * 1000),
		.signals = ARRAY(&signal, 1),
	};

	while (!stopping) {
		uint64_t oldest = ++signal.point + 1 - load->depth;

		wait.point = signal.point - 1;
		job.waits = ARRAY(&wait, load->chained && wait.point);
		REQUIRE(!CALL(&load->client, SUBMIT, &job));
		if ((int64_t)oldest < 1)
			continue;
		REQUIRE(!drmSyncobjTimelineWait(load->client.fd, &timeline, &oldest, 1, INT64_MAX,
						0, NULL));
		load->worked_ns += load->length_ms * MS;
	}
	return NULL;
}

static void *take_turns(void *context)
{
	struct load *load = context;
	uint32_t flags = 0;
	uint64_t turn = 0;

	while (!stopping) {
		int64_t start_ns;

		REQUIRE(!begin_turn(&load->client, flags, 0, &turn));
		start_ns = now_ns();
		sleep_ms(load->length_ms);
		load->worked_ns += now_ns() - start_ns;
		flags = DRM_TRIGA_TURN_RENEW;
	}
	REQUIRE(!flags || !end_turn(&load->client, turn));
	return NULL;
}

/*
 * Runs two loads against each other. Their own counts, which leave out what each job costs beyond
 * its length, show that the time in fdinfo was spent on their work.
 */
static bool share_fairly(const char *node, struct load first, struct load second)
{
	bool turns = !strcmp(node, "gpuq"), fair = true;
	const char *key = turns ? "drm-engine-gpu0" : "drm-engine-npu";
	struct load *loads[] = { &first, &second };
	pthread_t threads[2 * MAX_DEPTH];
	double busy[2], worked[2];
	int count = 0;

	for (int i = 0; i < 2; i++) {
		loads[i]->client = open_client(node, DRM_TRIGA_PRIORITY_NORMAL);
		loads[i]->length_ms *= slowdown();
		for (int j = 0; j < (turns ? loads[i]->depth : loads[i]->queues); j++)
			REQUIRE(!pthread_create(&threads[count++], NULL,
						turns ? take_turns : submit_jobs, loads[i]));
	}
	EVENTUALLY(first.worked_ns && second.worked_ns);
	sleep_ms(500 * slowdown());
	for (int i = 0; i < 2; i++) {
		busy[i] = -(double)fdinfo(&loads[i]->client, key);
		worked[i] = -(double)loads[i]->worked_ns;
	}
	sleep_ms(8000 * slowdown());
	for (int i = 0; i < 2; i++) {
		busy[i] += (double)fdinfo(&loads[i]->client, key);
		worked[i] += (double)loads[i]->worked_ns;
	}
	stopping = true;
	while (count)
		pthread_join(threads[--count], NULL);
	for (int i = 0; i < 2; i++) {
		printf("# client %d: busy for %.0f ms, and %.0f ms by its own count\n", i,
		       busy[i] / MS, worked[i] / MS);
		fair &= busy[i] < 1.15 * busy[!i] && worked[i] > busy[i] / 2 &&
			worked[i] < 1.15 * busy[i];
	}
	return fair;
}

TRIGA_TEST(jobs_ten_times_as_long_get_no_more)
{
	EXPECT_TRUE(share_fairly("refnpu", (struct load){ 200, 4, 1 }, (struct load){ 20, 4, 1 }));
}

TRIGA_TEST(a_queue_ten_times_as_deep_gets_no_more)
{
	EXPECT_TRUE(share_fairly("refnpu", (struct load){ 40, 20, 1 }, (struct load){ 40, 2, 1 }));
}

TRIGA_TEST(ten_queues_get_no_more_than_one_of_chained_jobs)
{
	EXPECT_TRUE(share_fairly("refnpu", (struct load){ 60, 2, 10 },
				 (struct load){ 30, 4, 1, true }));
}

TRIGA_TEST(turns_ten_times_as_long_get_no_more)
{
	EXPECT_TRUE(share_fairly("gpuq", (struct load){ 200, 1 }, (struct load){ 20, 1 }));
}

TRIGA_TEST(ten_times_the_requests_get_no_more_turns)
{
	EXPECT_TRUE(share_fairly("gpuq", (struct load){ 40, 10 }, (struct load){ 40, 1 }));
}

/* The crowd's jobs write their numbers to a word, and so tell the probe how many went before it. */
static uint32_t jobs_that_pass(int crowd_priority, int probe_priority)
{
	struct refnpu_command copy =
		npu_copy(npu_words(REFNPU_BINDING(0), 4, 1), npu_words(REFNPU_BINDING(0), 0, 1));
	struct client crowd = open_client("refnpu", crowd_priority);
	struct client probe = open_client("refnpu", probe_priority);
	struct buffer buffer = make_buffer(&crowd, PAGE), view = buffer;
	uint32_t program = make_program(&probe, &copy, 1), finished;
	struct gate gate = make_gate();
	int last = -1, job;

	view.handle = import_buffer(&probe, export_buffer(&crowd, buffer.handle));
	/* With fairness alone, all this service would put the probe behind the crowd. */
	REQUIRE(!finish(start(&probe, make_delay(&probe, 500000), NULL, 0)));
	for (int i = 1; i <= 30; i++)
		last = start_after(&crowd, make_writer(&crowd, 50000 * slowdown(), i), &buffer,
				   gate.sync_file);
	open_gate(&gate);
	wait_until_busy(&crowd);
	job = start(&probe, program, &view, 0);
	finished = status_of(&crowd).finished;
	REQUIRE(finished < 25 && !finish(job) && !finish(last));
	return buffer.words[1] > finished ? buffer.words[1] - finished : 0;
}

TRIGA_TEST(a_higher_priority_waits_only_for_the_job_on_the_device)
{
	EXPECT_GE(1, jobs_that_pass(DRM_TRIGA_PRIORITY_NORMAL, DRM_TRIGA_PRIORITY_HIGH));
	EXPECT_GE(1, jobs_that_pass(DRM_TRIGA_PRIORITY_LOW, DRM_TRIGA_PRIORITY_NORMAL));
	EXPECT_LT(5, jobs_that_pass(DRM_TRIGA_PRIORITY_NORMAL, DRM_TRIGA_PRIORITY_LOW));
}

TRIGA_TEST(new_clients_do_not_starve_an_old_one_with_many_queues)
{
	uint32_t program = make_delay(&npu, 30000 * slowdown());
	struct client newcomers[4];
	int jobs[4];

	for (int i = 0; i < 20; i++) {
		npu.queue = make_queue(&npu, DRM_TRIGA_PRIORITY_NORMAL);
		for (int depth = 0; depth < 3; depth++)
			close(start(&npu, program, NULL, 0));
	}
	for (int i = 0; i < 100; i++) {
		struct client *newcomer = &newcomers[i % 4];

		if (i >= 4) {
			ASSERT_EQ(0, finish(jobs[i % 4]));
			close(newcomer->fd);
		}
		*newcomer = open_client("refnpu", 0);
		jobs[i % 4] = start(newcomer, make_delay(newcomer, 30000 * slowdown()), NULL, 0);
	}
	/* As one of five, it would have had about 25 jobs in that time. */
	EXPECT_LT(15 * 30 * MS * slowdown(), fdinfo(&npu, "drm-engine-npu"));
}

TEST_HARNESS_MAIN
