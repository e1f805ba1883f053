// SPDX-License-Identifier: MIT
/* A job that fails harms its own queue, and nothing else. */
#include <glob.h>

#include "harness.h"

#define BYSTANDER_JOBS 4

/* Jobs that wait behind another client's, each with a result of its own. */
struct bystander {
	struct client client;
	struct buffer buffers[BYSTANDER_JOBS];
	int jobs[BYSTANDER_JOBS];
};

static struct bystander start_bystander(struct client client, int after)
{
	struct bystander bystander = { client };

	for (int i = 0; i < BYSTANDER_JOBS; i++) {
		bystander.buffers[i] = make_buffer(&client, PAGE);
		bystander.jobs[i] = start_after(&client, make_writer(&client, 1000, 100 + i),
						&bystander.buffers[i], after);
	}
	return bystander;
}

static bool is_unharmed(const struct bystander *bystander)
{
	for (uint32_t i = 0; i < BYSTANDER_JOBS; i++)
		if (finish(bystander->jobs[i]) || bystander->buffers[i].words[0] != 100 + i)
			return false;
	return !status_of(&bystander->client).failed && works(&bystander->client);
}

/* Reads and removes the devcoredump, if there is one. */
static bool take_dump(char *text, size_t size)
{
	glob_t dumps;

	if (glob("/sys/class/devcoredump/devcd*/data", 0, NULL, &dumps))
		return false;
	read_file(dumps.gl_pathv[0], text, size);
	write_file(dumps.gl_pathv[0], "1", 1);
	globfree(&dumps);
	return true;
}

struct fault {
	enum refnpu_injection injection;
	enum drm_triga_cause cause;
	int error;
	uint32_t detail;
	const char *dumped; /* NULL if there is no reset */
};

static void check_dump(struct __test_metadata *_metadata, const struct fault *fault)
{
	char dump[8192], job[128];

	snprintf(job, sizeof(job), "client: %lu\nqueue: %u\njob: 2\ntag: 0x%llx\n", npu.id,
		 npu.queue, REFNPU_INJECT_TAG(fault->injection));
	EVENTUALLY(take_dump(dump, sizeof(dump)) && strstr(dump, job));
	EXPECT_NE(NULL, strstr(dump, fault->dumped));
	EXPECT_NE(NULL, strstr(dump, "firmware started"));
}

static void check_fault(struct __test_metadata *_metadata, const struct fault *fault)
{
	struct buffer late = make_buffer(&npu, PAGE);
	uint64_t tag = REFNPU_INJECT_TAG(fault->injection), resets = engine_of(&npu).resets;
	uint32_t delay = make_delay(&npu, 0), writer = make_writer(&npu, 0, 1);
	struct client sibling = npu, other = open_client("refnpu", 0);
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
	before = start_after(&npu, delay, NULL, gate.sync_file);
	guilty = start(&npu, delay, NULL, tag);
	after = start(&npu, writer, &late, 0);
	rival = start_bystander(other, before);
	own = start_bystander(sibling, before);
	heir = start_bystander(open_client("refnpu", 0), guilty);
	open_gate(&gate);

	EXPECT_EQ(0, finish(before));
	EXPECT_EQ(fault->error, finish(guilty));
	EXPECT_EQ(ECANCELED, finish(after));
	EXPECT_EQ(0, late.words[0]);
	status = status_of(&npu);
	EXPECT_EQ(3, status.finished);
	EXPECT_EQ(2, status.failed);
	EXPECT_EQ(tag, status.tag);
	EXPECT_EQ(-fault->error, status.error);
	EXPECT_EQ(fault->cause, status.cause);
	EXPECT_EQ(fault->detail, REFNPU_DETAIL_FAULT(status.detail));
	EXPECT_EQ(-ECANCELED, start(&npu, delay, NULL, 0));

	EXPECT_TRUE(is_unharmed(&rival));
	EXPECT_TRUE(is_unharmed(&own));
	EXPECT_TRUE(is_unharmed(&heir));
	EXPECT_EQ(resets + !!fault->dumped, engine_of(&npu).resets);
	if (fault->dumped)
		check_dump(_metadata, fault);
	replace_queue(&npu);
	EXPECT_TRUE(works(&npu));
}

TRIGA_TEST(a_hang)
{
	check_fault(_metadata, &(struct fault){ REFNPU_INJECT_HANG, DRM_TRIGA_CAUSE_TIMEOUT,
						ETIMEDOUT, 0, "cause: timeout" });
}

TRIGA_TEST(a_lost_interrupt)
{
	check_fault(_metadata,
		    &(struct fault){ REFNPU_INJECT_LOST_INTERRUPT, DRM_TRIGA_CAUSE_TIMEOUT,
				     ETIMEDOUT, 0, "cause: timeout" });
}

TRIGA_TEST(a_dma_fault)
{
	check_fault(_metadata, &(struct fault){ REFNPU_INJECT_DMA_FAULT, DRM_TRIGA_CAUSE_MEMORY,
						EFAULT, REFNPU_FAULT_BUS });
}

TRIGA_TEST(a_firmware_crash)
{
	check_fault(_metadata,
		    &(struct fault){ REFNPU_INJECT_FIRMWARE_CRASH, DRM_TRIGA_CAUSE_DEVICE, EIO,
				     REFNPU_FAULT_FIRMWARE, "crash pc: 0xdead0000" });
}

TRIGA_TEST(a_command_that_the_engine_refuses)
{
	const struct refnpu_command commands[] = {
		npu_delay(0),
		npu_copy(npu_words(REFNPU_SRAM, 0, 2), npu_words(REFNPU_SRAM, 64, 3)),
	};

	write_text(NPU_FILE("power/control"), "on");
	EXPECT_EQ(EINVAL, finish(start(&npu, make_program(&npu, commands, 2), NULL, 0)));
	EXPECT_EQ(DRM_TRIGA_CAUSE_COMMAND, status_of(&npu).cause);
	EXPECT_EQ(REFNPU_DETAIL(REFNPU_FAULT_COMMAND, 1), status_of(&npu).detail);
	EXPECT_TRUE(file_has(NPU_DEBUG_FILE("log"), ": fault 1 at command 1\n"));
	write_text(NPU_FILE("power/control"), "auto");
}

TRIGA_TEST(a_job_that_outlasts_the_timeout_writes_no_more)
{
	struct buffer buffer = make_buffer(&npu, PAGE);

	write_number(PARAMETER("timeout_ms"), 50);
	EXPECT_EQ(ETIMEDOUT, finish(start(&npu, make_writer(&npu, 2000000, 1), &buffer, 0)));
	write_number(PARAMETER("timeout_ms"), 20000);
	replace_queue(&npu);
	EXPECT_EQ(0, finish(start(&npu, make_delay(&npu, 2000000), NULL, 0)));
	EXPECT_EQ(0, buffer.words[0]);
}

TRIGA_TEST(a_failed_reset_is_tried_again)
{
	struct client other = open_client("refnpu", 0);
	uint64_t resets = engine_of(&npu).resets;
	uint32_t delay = make_delay(&npu, 0);
	struct gate gate = make_gate();
	struct bystander bystander;
	int crash;

	ASSERT_LE(0, start_after(&npu, delay, NULL, gate.sync_file));
	ASSERT_LE(0, start(&npu, delay, NULL, REFNPU_INJECT_TAG(REFNPU_INJECT_BOOT_FAILURE)));
	crash = start(&npu, delay, NULL, REFNPU_INJECT_TAG(REFNPU_INJECT_FIRMWARE_CRASH));
	bystander = start_bystander(other, crash);
	open_gate(&gate);
	EXPECT_EQ(EIO, finish(crash));
	EXPECT_TRUE(is_unharmed(&bystander));
	EXPECT_EQ(resets + 2, engine_of(&npu).resets);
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
		struct client client = open_client("refnpu", 0);
		struct buffer buffer = make_buffer(&client, 1 << 20);
		uint32_t program = make_writer(&client, 2000000 * slowdown(), 1);

		for (int i = 0; i < 2; i++) {
			REQUIRE(!drmSyncobjFDToHandle(client.fd, shared[i], &client.syncobj));
			REQUIRE(start(&client, program, &buffer, 0) >= 0);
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
	struct buffer buffer = make_buffer(&npu, PAGE);
	uint32_t writer = make_writer(&npu, 0, 1);
	struct gate gate = make_gate();
	int first = start_after(&npu, writer, &buffer, gate.sync_file);
	int second = start(&npu, writer, &buffer, 0);

	replace_queue(&npu);
	EXPECT_TRUE(works(&npu));
	/* Whoever waits for a job may count on what that job waited for. */
	EXPECT_FALSE(is_readable(second, 0));
	open_gate(&gate);
	EXPECT_EQ(ECANCELED, finish(second));
	EXPECT_EQ(ECANCELED, finish(first));
	EXPECT_EQ(0, buffer.words[0]);
}

TEST_HARNESS_MAIN
