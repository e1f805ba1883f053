// SPDX-License-Identifier: MIT
/* A job that fails harms its own queue, and nothing else. */
#include "bystander.h"
#include "harness.h"

/* Reads and removes the device's devcoredump, if there is one. */
static bool take_dump(char *text, size_t size)
{
	if (read_file(subject_file("devcoredump/data"), text, size) < 0)
		return false;
	write_file(subject_file("devcoredump/data"), "1", 1);
	return true;
}

static void check_dump(struct __test_metadata *_metadata, const struct fault *fault)
{
	char dump[8192], job[128];

	snprintf(job, sizeof(job),
		 "client: %" PRIu64 "\nqueue: %u\njob: 2\ntag: 0x%" PRIx64 "\ncause: %s\n", npu.id,
		 npu.queue, fault->tag,
		 fault->cause == DRM_TRIGA_CAUSE_TIMEOUT ? "timeout" : "device fault");
	EVENTUALLY(take_dump(dump, sizeof(dump)) && strstr(dump, job));
	for (size_t i = 0; i < COUNT(fault->dumped) && fault->dumped[i]; i++)
		EXPECT_NE(NULL, strstr(dump, fault->dumped[i]));
}

static void check_fault(struct __test_metadata *_metadata, const struct fault *fault)
{
	struct buffer late = make_pair(&npu, 1);
	uint64_t tag = fault->tag, resets = engine_of(&npu).resets;
	uint32_t delay = make_copy(&npu, 0), faulty = make_faulty(&npu, fault);
	struct client sibling = npu, other = open_subject(0);
	struct bystander rival, own, heir;
	struct drm_triga_queue_query status;
	int before, guilty, after;
	struct gate gate;
	char dump[8192];

	EVENTUALLY(!take_dump(dump, sizeof(dump)));
	write_number(PARAMETER("timeout_ms"),
		     fault->cause == DRM_TRIGA_CAUSE_TIMEOUT ? 1000 : 20000);
	sibling.queue = make_queue(&npu, DRM_TRIGA_PRIORITY_LOW);
	gate = make_gate();
	before = start_copy_after(&npu, delay, NULL, gate.sync_file);
	guilty = start_copy(&npu, faulty, NULL, tag);
	after = start_copy(&npu, delay, &late, 0);
	rival = start_bystander(other, before);
	own = start_bystander(sibling, before);
	heir = start_bystander(open_subject(0), guilty);
	open_gate(&gate);

	EXPECT_EQ(0, finish(before));
	EXPECT_EQ(error_of(fault), finish(guilty));
	EXPECT_EQ(ECANCELED, finish(after));
	EXPECT_EQ(0, read_slot(&npu, &late, 1));
	status = status_of(&npu);
	EXPECT_EQ(3, status.finished);
	EXPECT_EQ(2, status.failed);
	EXPECT_EQ(tag, status.tag);
	EXPECT_EQ(-error_of(fault), status.error);
	EXPECT_EQ(fault->cause, status.cause);
	EXPECT_EQ(fault->detail, status.detail & fault->detail_mask);
	EXPECT_EQ(-ECANCELED, start_copy(&npu, delay, NULL, 0));

	EXPECT_TRUE(is_unharmed(&rival));
	EXPECT_TRUE(is_unharmed(&own));
	EXPECT_TRUE(is_unharmed(&heir));
	EXPECT_EQ(resets + needs_reset(fault), engine_of(&npu).resets);
	if (needs_reset(fault))
		check_dump(_metadata, fault);
	replace_queue(&npu);
	EXPECT_TRUE(copies(&npu));
}

TRIGA_TEST(each_fault_that_the_device_can_have)
{
	for (int i = 0; i < count_faults(); i++) {
		printf("# fault %d\n", i);
		npu = open_subject(DRM_TRIGA_PRIORITY_NORMAL);
		check_fault(_metadata, &subject.faults[i]);
	}
}

TRIGA_TEST(a_job_that_outlasts_the_timeout_writes_no_more)
{
	struct buffer buffer = make_pair(&npu, 1);

	write_number(PARAMETER("timeout_ms"), 50);
	EXPECT_EQ(ETIMEDOUT, finish(start_copy(&npu, make_copy(&npu, 2000000), &buffer, 0)));
	write_number(PARAMETER("timeout_ms"), 20000);
	replace_queue(&npu);
	EXPECT_EQ(0, finish(start_copy(&npu, make_copy(&npu, 2000000), NULL, 0)));
	EXPECT_EQ(0, read_slot(&npu, &buffer, 1));
}

TRIGA_TEST(a_client_is_killed_mid_job)
{
	uint32_t running = make_syncobj(&npu), queued = make_syncobj(&npu);
	int shared[2], sync_files[2];
	struct bystander bystander;
	uint64_t busy_ns;
	pid_t victim;

	ASSERT_EQ(0, drmSyncobjHandleToFD(npu.fd, running, &shared[0]));
	ASSERT_EQ(0, drmSyncobjHandleToFD(npu.fd, queued, &shared[1]));
	busy_ns = engine_of(&npu).busy_ns;
	victim = start_child();
	if (!victim) {
		struct client client = open_subject(0);
		struct buffer buffer = make_buffer(&client, 1 << 20);
		uint32_t program = make_copy(&client, 2000000 * slowdown());

		for (int i = 0; i < 2; i++) {
			REQUIRE(!drmSyncobjFDToHandle(client.fd, shared[i], &client.syncobj));
			REQUIRE(start_copy(&client, program, &buffer, 0) >= 0);
		}
		pause();
	}
	EVENTUALLY(!drmSyncobjExportSyncFile(npu.fd, queued, &sync_files[1]));
	ASSERT_EQ(0, drmSyncobjExportSyncFile(npu.fd, running, &sync_files[0]));
	EVENTUALLY(engine_of(&npu).busy_ns > busy_ns);
	kill_child(victim);

	/* Its memory is not free for others until the device is done with it. */
	EXPECT_FALSE(is_readable(sync_files[0], 0));
	bystander = start_bystander(npu, sync_files[1]);
	EXPECT_EQ(ECANCELED, finish(sync_files[0]));
	EXPECT_EQ(ECANCELED, finish(sync_files[1]));
	EXPECT_TRUE(is_unharmed(&bystander));
}

TRIGA_TEST(a_destroyed_queue_cancels_its_jobs_in_order)
{
	struct buffer buffer = make_pair(&npu, 1);
	uint32_t writer = make_copy(&npu, 0);
	struct gate gate = make_gate();
	int first = start_copy_after(&npu, writer, &buffer, gate.sync_file);
	int second = start_copy(&npu, writer, &buffer, 0);

	replace_queue(&npu);
	EXPECT_TRUE(copies(&npu));
	/* Whoever waits for a job may count on what that job waited for. */
	EXPECT_FALSE(is_readable(second, 0));
	open_gate(&gate);
	EXPECT_EQ(ECANCELED, finish(second));
	EXPECT_EQ(ECANCELED, finish(first));
	EXPECT_EQ(0, read_slot(&npu, &buffer, 1));
}

TEST_HARNESS_MAIN
