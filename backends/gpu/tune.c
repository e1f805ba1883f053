// SPDX-License-Identifier: MIT
/*
 * Tuning runs the whole plan on zeros, so that each task meets the caches as it will later. In
 * round n every task tries its n-th alternative, straight after a run of the best so far, since
 * a GPU's clock drifts.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "plan.h"
#include "turns.h"

#define DEFAULT_MS 3000
/* Below this work, a task's time is that of its launch. */
#define LEAST_WORK 4000000
#define RUNS 3

struct bench {
	struct gpu_plan *plan;
	struct gpu_device *device;
	struct gpu_queue *queue;
	double piece_work;
	uint64_t deadline_ns;
	struct gpu_buffer *arena;
	struct gpu_binding *places; /* by storage */
	/* By task: */
	struct gpu_dispatch *dispatches;
	struct gpu_task *best;
	uint64_t *best_ns;
	uint64_t *tried_ns;
	uint64_t *run_ns;
};

int gpu_setting(const char *name, int *number)
{
	const char *text = getenv(name);
	char *end;
	long value;

	if (!text || !*text)
		return 0;
	value = strtol(text, &end, 10);
	if (*end || value < 0 || value > INT32_MAX)
		return triga_fail(-EINVAL, "%s is \"%s\", but must be a whole number from 0", name,
				  text);
	*number = (int)value;
	return 0;
}

bool gpu_task_set_rank(const struct gpu_traits *traits, struct gpu_task *task, uint32_t rank)
{
	task->rank = rank;
	return task->tuner ? task->tuner(traits, task, rank) : !rank;
}

/* Return: -ENOENT, without a message, past the last alternative. */
static int choose(struct gpu_runtime *runtime, struct gpu_task *task, uint32_t rank)
{
	struct gpu_task chosen = *task;
	int err;

	if (!gpu_task_set_rank(&runtime->device->traits, &chosen, rank))
		return -ENOENT;
	err = gpu_program_get(runtime, &chosen.recipe, NULL, &chosen.program);
	if (!err)
		*task = chosen;
	return err;
}

/* Only the driver knows whether a tile needs more registers than a group can have. */
static int choose_first(struct gpu_runtime *runtime, struct gpu_task *task)
{
	int err = -EOPNOTSUPP;

	for (uint32_t rank = 0; err == -EOPNOTSUPP; rank++)
		err = choose(runtime, task, rank);
	return err == -ENOENT ? -EOPNOTSUPP : err;
}

static bool worth_tuning(const struct gpu_task *task)
{
	return task->tuner && task->work >= LEAST_WORK;
}

static bool is_port(const struct gpu_storage *storage)
{
	return storage->home != GPU_HOME_ARENA && storage->home != GPU_HOME_WEIGHTS;
}

static int bind_storage(struct bench *bench, const struct gpu_storage *storage,
			struct gpu_binding *place)
{
	void *zeros;
	int err;

	place->bytes = storage->bytes;
	place->offset = storage->offset;
	if (!is_port(storage)) {
		place->buffer = storage->weights ? storage->weights->buffer : bench->arena;
		return 0;
	}
	err = gpu_api.allocate(bench->device, storage->bytes, GPU_MEMORY_DEVICE, &place->buffer);
	if (err || storage->home != GPU_HOME_INPUT)
		return err;
	zeros = calloc(1, storage->bytes);
	err = zeros ? gpu_api.write(bench->device, place->buffer, 0, zeros, storage->bytes) :
		      gpu_out_of_memory();
	free(zeros);
	return err;
}

static int open_bench(struct bench *bench)
{
	const struct gpu_plan *plan = bench->plan;
	int err = 0;

	bench->places = calloc(plan->storage_count, sizeof(*bench->places));
	bench->dispatches = calloc(plan->task_count, sizeof(*bench->dispatches));
	bench->best = calloc(plan->task_count, sizeof(*bench->best));
	bench->best_ns = calloc(3 * plan->task_count, sizeof(*bench->best_ns));
	if (!bench->places || !bench->dispatches || !bench->best || !bench->best_ns)
		return gpu_out_of_memory();
	bench->tried_ns = bench->best_ns + plan->task_count;
	bench->run_ns = bench->tried_ns + plan->task_count;
	if (plan->arena_bytes)
		err = gpu_api.allocate(bench->device, plan->arena_bytes, GPU_MEMORY_DEVICE,
				       &bench->arena);
	for (size_t i = 1; i < plan->storage_count && !err; i++)
		err = bind_storage(bench, &plan->storages[i], &bench->places[i]);
	return err;
}

static void close_bench(struct bench *bench)
{
	for (size_t i = 1; bench->places && i < bench->plan->storage_count; i++) {
		if (is_port(&bench->plan->storages[i]) && bench->places[i].buffer)
			gpu_api.release(bench->device, bench->places[i].buffer);
	}
	if (bench->arena)
		gpu_api.release(bench->device, bench->arena);
	free(bench->places);
	free(bench->dispatches);
	free(bench->best);
	free(bench->best_ns);
}

static bool has_time(const struct bench *bench)
{
	return gpu_now_ns() < bench->deadline_ns;
}

/* The least time of each dispatch, in as many runs as the deadline leaves, and at least one. */
static int measure_piece(struct bench *bench, size_t count, uint64_t *least_ns)
{
	struct gpu_recording *recording;
	int err = gpu_api.record(bench->device, bench->dispatches, count, true, &recording);

	if (err)
		return err;
	for (int run = 0; run < RUNS && !err && (!run || has_time(bench)); run++) {
		err = gpu_turn_begin(bench->queue, 0);
		if (!err)
			err = gpu_api.submit(bench->device, recording, -1, NULL);
		if (!err)
			err = gpu_api.wait(bench->device, recording);
		if (!err)
			err = gpu_api.times(bench->device, recording, bench->run_ns);
		gpu_turn_end(bench->queue, -1);
		for (size_t i = 0; i < count; i++) {
			if (!run || bench->run_ns[i] < least_ns[i])
				least_ns[i] = bench->run_ns[i];
		}
	}
	gpu_api.destroy_recording(bench->device, recording);
	return err;
}

static int measure(struct bench *bench, struct gpu_task *tasks, uint64_t *least_ns)
{
	struct gpu_plan plan = *bench->plan;
	size_t count;
	int err = 0;

	plan.tasks = tasks;
	for (size_t first = 0; first < plan.task_count && !err; first += count) {
		count = gpu_plan_piece(&plan, first, bench->piece_work);
		gpu_plan_dispatches(&plan, bench->places, first, count, bench->dispatches);
		err = measure_piece(bench, count, least_ns + first);
	}
	return err;
}

static void keep_winners(struct bench *bench)
{
	for (size_t i = 0; i < bench->plan->task_count; i++) {
		struct gpu_task *tried = &bench->plan->tasks[i];

		if (tried->rank == bench->best[i].rank)
			continue;
		triga_log(TRIGA_LOG_DEBUG, "task %zu: %s takes %" PRIu64 " ns, %s %" PRIu64, i,
			  tried->name, bench->tried_ns[i], bench->best[i].name, bench->best_ns[i]);
		if (bench->tried_ns[i] < bench->best_ns[i])
			bench->best[i] = *tried;
	}
}

/* Return: -ENOENT if no task has an alternative of @rank. */
static int play_round(struct bench *bench, uint32_t rank)
{
	struct gpu_plan *plan = bench->plan;
	size_t bytes = plan->task_count * sizeof(*plan->tasks), entrants = 0;
	int err = 0;

	memcpy(bench->best, plan->tasks, bytes);
	for (size_t i = 0; i < plan->task_count && !err && has_time(bench); i++) {
		if (!worth_tuning(&plan->tasks[i]))
			continue;
		err = choose(plan->runtime, &plan->tasks[i], rank);
		entrants += err != -ENOENT;
		if (err == -ENOENT || err == -EOPNOTSUPP)
			err = 0;
	}
	if (!err)
		err = entrants ? measure(bench, bench->best, bench->best_ns) : -ENOENT;
	if (!err)
		err = measure(bench, plan->tasks, bench->tried_ns);
	if (!err)
		keep_winners(bench);
	memcpy(plan->tasks, bench->best, bytes);
	return err;
}

int gpu_plan_tune(struct gpu_plan *plan, struct gpu_queue *queue, double piece_work)
{
	struct bench bench = { plan, plan->runtime->device, queue, piece_work };
	/* One run on a software GPU can take longer than the bound. */
	int budget_ms = bench.device->traits.features & GPU_SOFTWARE ? 0 : DEFAULT_MS;
	int tile, err = gpu_setting("TRIGA_GPU_TUNE_MS", &budget_ms) ?:
				gpu_setting(GPU_TILE_VARIABLE, &tile);
	bool wanted = false;

	for (size_t i = 0; i < plan->task_count && !err; i++) {
		err = choose_first(plan->runtime, &plan->tasks[i]);
		wanted |= worth_tuning(&plan->tasks[i]);
	}
	if (err || !wanted || !budget_ms)
		return err;
	bench.deadline_ns = gpu_now_ns() + budget_ms * UINT64_C(1000000);
	err = open_bench(&bench);
	for (uint32_t rank = 1; !err; rank++)
		err = play_round(&bench, rank);
	close_bench(&bench);
	/* A device that cannot time its work keeps the first choices. */
	return err == -ENOENT || err == -EOPNOTSUPP ? 0 : err;
}
