// SPDX-License-Identifier: MIT
/* Many processes, many jobs, and faults at random: each job's fate is checked. */
#include <sys/mman.h>

#include "harness.h"

#define PROCESSES 8
#define BATCH 16
#define NO_FAULT MAX_FAULTS

/* TRIGA_TEST_FULL asks for the long run. The short one has its faults more often. */
#define IS_LONG getenv("TRIGA_TEST_FULL")
#define JOBS (IS_LONG ? 100000 : 20000)
#define DRAWS (IS_LONG ? 1000000 : 200000)

struct tally {
	uint64_t ran[MAX_FAULTS + 1], cancelled;
	int64_t longest_ns[2]; /* that a batch took, before and after the client's first timeout */
};

struct worker {
	struct client client;
	struct buffer buffer; /* a job copies slot 2i to slot 2i + 1 */
	uint32_t programs[MAX_FAULTS + 1];
	uint64_t seed, submitted;
	struct tally *tally;
	bool has_hung;
};

/* Among DRAWS. The longer a fault holds the engine, the rarer it is. */
static uint32_t weight_of(const struct fault *fault)
{
	return fault->cause == DRM_TRIGA_CAUSE_TIMEOUT ? 60 : needs_reset(fault) ? 400 : 3000;
}

static int draw_fault(struct worker *worker)
{
	uint32_t drawn = draw(&worker->seed, DRAWS);

	for (int fault = 0; fault < count_faults(); fault++) {
		if (drawn < weight_of(&subject.faults[fault]))
			return fault;
		drawn -= weight_of(&subject.faults[fault]);
	}
	return NO_FAULT;
}

static uint64_t tag_of(int fault)
{
	return fault == NO_FAULT ? 0 : subject.faults[fault].tag;
}

/* Returns how many jobs of the batch ran. */
static int run_batch(struct worker *worker)
{
	const struct buffer *buffer = &worker->buffer;
	int faults[BATCH], jobs[BATCH], guilty = BATCH, count;
	struct drm_triga_queue_query status;
	int64_t waited_ns;

	for (int i = 0; i < BATCH; i++) {
		faults[i] = draw_fault(worker);
		*slot_word(buffer, 2 * i) = 1 + draw(&worker->seed, INT32_MAX);
		*slot_word(buffer, 2 * i + 1) = 0;
		if (faults[i] != NO_FAULT && guilty == BATCH)
			guilty = i;
	}
	sync_buffer(&worker->client, buffer->handle, buffer->size, DRM_TRIGA_SYNC_TO_DEVICE);
	for (count = 0; count < BATCH; count++) {
		struct drm_triga_submit job = { .program = worker->programs[faults[count]],
						SLOTS(buffer, 2 * count, 2 * count + 1),
						.tag = tag_of(faults[count]) };

		jobs[count] = start_job(&worker->client, job);
		if (jobs[count] == -ECANCELED && count > guilty)
			break;
		REQUIRE(jobs[count] >= 0);
	}

	/* A client whose job hung has had the whole timeout, and waits until the rest catch up. */
	waited_ns = now_ns();
	REQUIRE(is_readable(jobs[count - 1], 10 * PATIENCE_MS * slowdown()));
	waited_ns = now_ns() - waited_ns;
	if (waited_ns > worker->tally->longest_ns[worker->has_hung])
		worker->tally->longest_ns[worker->has_hung] = waited_ns;

	sync_buffer(&worker->client, buffer->handle, buffer->size, DRM_TRIGA_SYNC_TO_CPU);
	for (int i = count - 1; i >= 0; i--) {
		int err = finish(jobs[i]);

		if (i > guilty) {
			REQUIRE(err == ECANCELED && !*slot_word(buffer, 2 * i + 1));
			worker->tally->cancelled++;
			continue;
		}
		REQUIRE(err == (faults[i] == NO_FAULT ? 0 : error_of(&subject.faults[faults[i]])));
		REQUIRE(err || *slot_word(buffer, 2 * i + 1) == *slot_word(buffer, 2 * i));
		worker->tally->ran[faults[i]]++;
	}
	status = status_of(&worker->client);
	REQUIRE(status.submitted == worker->submitted + count &&
		status.finished == status.submitted);
	REQUIRE(status.failed == (guilty < BATCH ? worker->submitted + guilty + 1 : 0));
	worker->submitted += count;
	if (guilty == BATCH)
		return BATCH;
	REQUIRE(status.tag == tag_of(faults[guilty]));
	worker->has_hung |= status.cause == DRM_TRIGA_CAUSE_TIMEOUT;
	replace_queue(&worker->client);
	worker->submitted = 0;
	return guilty + 1;
}

static void work(uint64_t seed, struct tally *tally)
{
	struct worker worker = { open_subject(0), .seed = seed, .tally = tally };

	worker.buffer = make_buffer(&worker.client, 2 * BATCH * slot_bytes());
	worker.programs[NO_FAULT] = make_copy(&worker.client, 0);
	for (int fault = 0; fault < count_faults(); fault++)
		worker.programs[fault] = make_faulty(&worker.client, &subject.faults[fault]);
	for (int ran = 0; ran < JOBS / PROCESSES;)
		ran += run_batch(&worker);
	_exit(0);
}

TRIGA_TEST(no_job_is_lost_or_misreported)
{
	struct tally *tallies = mmap(NULL, PROCESSES * sizeof(*tallies), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct drm_triga_engine_info before = engine_of(&npu);
	struct tally sum = { 0 };
	pid_t children[PROCESSES];
	uint64_t ran, resets = 0;

	write_number(PARAMETER("timeout_ms"), 2000 * slowdown());
	for (int i = 0; i < PROCESSES; i++) {
		children[i] = start_child();
		if (!children[i])
			work(i + 1, &tallies[i]);
	}
	for (int i = 0; i < PROCESSES; i++) {
		EXPECT_TRUE(child_succeeds(children[i]));
		printf("# longest batch: %lld ms, and after a timeout %lld ms\n",
		       tallies[i].longest_ns[0] / MS, tallies[i].longest_ns[1] / MS);
		sum.cancelled += tallies[i].cancelled;
		for (int fault = 0; fault <= NO_FAULT; fault++)
			sum.ran[fault] += tallies[i].ran[fault];
	}
	ran = sum.ran[NO_FAULT];
	EXPECT_LT(0, ran);
	for (int fault = 0; fault < count_faults(); fault++) {
		printf("# fault %d: %" PRIu64 " times\n", fault, sum.ran[fault]);
		EXPECT_LT(0, sum.ran[fault]);
		ran += sum.ran[fault];
		resets += needs_reset(&subject.faults[fault]) ? sum.ran[fault] : 0;
	}
	printf("# %" PRIu64 " jobs ran, and %" PRIu64 " more were cancelled\n", ran, sum.cancelled);
	EXPECT_LE(JOBS, ran);
	EXPECT_EQ(ran, engine_of(&npu).jobs - before.jobs);
	EXPECT_EQ(resets, engine_of(&npu).resets - before.resets);
}

TEST_HARNESS_MAIN
