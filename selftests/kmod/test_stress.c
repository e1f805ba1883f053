// SPDX-License-Identifier: MIT
/* Many processes, many jobs, and faults at random: each job's fate is checked. */
#include <sys/mman.h>

#include "harness.h"

#define PROCESSES 8
#define BATCH 16
#define INJECTIONS (REFNPU_INJECT_FIRMWARE_CRASH + 1)

static const struct {
	uint32_t weight; /* among DRAWS */
	int error;
} faults[INJECTIONS] = {
	[REFNPU_INJECT_HANG] = { 60, ETIMEDOUT },
	[REFNPU_INJECT_DMA_FAULT] = { 3000, EFAULT },
	[REFNPU_INJECT_LOST_INTERRUPT] = { 60, ETIMEDOUT },
	[REFNPU_INJECT_FIRMWARE_CRASH] = { 400, EIO },
};

/* `make check-kernel` asks for the long run. The short one has its faults more often. */
#define IS_LONG getenv("TRIGA_TEST_FULL")
#define JOBS (IS_LONG ? 100000 : 20000)
#define DRAWS (IS_LONG ? 1000000 : 200000)

struct tally {
	uint64_t ran[INJECTIONS], cancelled;
	int64_t longest_ns[2]; /* that a batch took, before and after the client's first timeout */
};

struct worker {
	struct client client;
	struct buffer buffer; /* a job copies word 2i to word 2i + 1 */
	uint32_t program;
	uint64_t seed, submitted;
	struct tally *tally;
	bool has_hung;
};

static enum refnpu_injection draw_fault(struct worker *worker)
{
	uint32_t draw = npu_random(&worker->seed, DRAWS);

	for (int injection = 0; injection < INJECTIONS; injection++) {
		if (draw < faults[injection].weight)
			return injection;
		draw -= faults[injection].weight;
	}
	return REFNPU_INJECT_NOTHING;
}

/* Returns how many jobs of the batch ran. */
static int run_batch(struct worker *worker)
{
	enum refnpu_injection injections[BATCH];
	uint32_t *words = worker->buffer.words;
	int jobs[BATCH], guilty = BATCH, count;
	struct drm_triga_queue_query status;
	int64_t waited_ns;

	for (int i = 0; i < BATCH; i++) {
		injections[i] = draw_fault(worker);
		words[2 * i] = 1 + npu_random(&worker->seed, INT32_MAX);
		words[2 * i + 1] = 0;
		if (injections[i] && guilty == BATCH)
			guilty = i;
	}
	for (count = 0; count < BATCH; count++) {
		struct drm_triga_binding pair = { worker->buffer.handle, READ | WRITE, 8 * count,
						  8 };
		struct drm_triga_submit job = { .program = worker->program,
						ARRAY(&pair, 1),
						.tag = REFNPU_INJECT_TAG(injections[count]) };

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

	for (int i = count - 1; i >= 0; i--) {
		int err = finish(jobs[i]);

		if (i > guilty) {
			REQUIRE(err == ECANCELED && !words[2 * i + 1]);
			worker->tally->cancelled++;
			continue;
		}
		REQUIRE(err == faults[injections[i]].error);
		REQUIRE(err || words[2 * i + 1] == words[2 * i]);
		worker->tally->ran[injections[i]]++;
	}
	status = status_of(&worker->client);
	REQUIRE(status.submitted == worker->submitted + count &&
		status.finished == status.submitted);
	REQUIRE(status.failed == (guilty < BATCH ? worker->submitted + guilty + 1 : 0));
	worker->submitted += count;
	if (guilty == BATCH)
		return BATCH;
	REQUIRE(status.tag == REFNPU_INJECT_TAG(injections[guilty]));
	worker->has_hung |= status.cause == DRM_TRIGA_CAUSE_TIMEOUT;
	replace_queue(&worker->client);
	worker->submitted = 0;
	return guilty + 1;
}

static void work(uint64_t seed, struct tally *tally)
{
	struct refnpu_command copy =
		npu_copy(npu_words(REFNPU_BINDING(0), 4, 1), npu_words(REFNPU_BINDING(0), 0, 1));
	struct worker worker = { open_client("refnpu", 0), .seed = seed, .tally = tally };

	worker.buffer = make_buffer(&worker.client, PAGE);
	worker.program = make_program(&worker.client, &copy, 1);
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
	uint64_t ran = 0;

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
		for (int injection = 0; injection < INJECTIONS; injection++)
			sum.ran[injection] += tallies[i].ran[injection];
	}
	for (int injection = 0; injection < INJECTIONS; injection++) {
		EXPECT_LT(0, sum.ran[injection]);
		ran += sum.ran[injection];
	}
	printf("# %lu jobs ran: %lu hangs, %lu DMA faults, %lu lost interrupts, %lu crashes\n", ran,
	       sum.ran[1], sum.ran[2], sum.ran[3], sum.ran[4]);
	printf("# %lu more were cancelled\n", sum.cancelled);
	EXPECT_LE(JOBS, ran);
	EXPECT_EQ(ran, engine_of(&npu).jobs - before.jobs);
	EXPECT_EQ(ran - sum.ran[REFNPU_INJECT_NOTHING] - sum.ran[REFNPU_INJECT_DMA_FAULT],
		  engine_of(&npu).resets - before.resets);
}

TEST_HARNESS_MAIN
