// SPDX-License-Identifier: MIT
/*
 * A job is submitted only when all that it waits for has ended. The jobs are in one order that
 * each device and each wait follows, so the earliest that has not ended can always run. Threads
 * sleep while they wait, and each is woken only when it can go on.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/thread.h"
#include "runtime/crew.h"
#include "runtime/plan.h"

struct lane {
	struct crew *crew;
	bool started;
	pthread_t thread;
	pthread_cond_t woken;
	size_t next; /* its next job; past the last if it has none or is in one */
	size_t ended; /* one more than its last job that has */
};

struct crew {
	pthread_mutex_t lock; /* guards all, and the lanes */
	pthread_cond_t idle;
	bool stopping;
	struct plan *plan; /* NULL between runs */
	const struct step_callbacks *callbacks;
	size_t working; /* lanes that have not finished the run */
	int error;
	char message[ERROR_TEXT_BYTES];
	struct lane lanes[MAX_MIXED];
};

/* Frames in flight queue up for a device, so that each has all of it and is soon handed on. */
static int run_job(struct plan *plan, size_t index, const struct step_callbacks *callbacks)
{
	struct execution *execution = &plan->executions[index];
	struct backend *backend = execution->backend;
	pthread_mutex_t *turn = &backend->runtime->devices[backend->index].turn;
	int64_t began;
	int err;

	if (plan->takes_turns)
		pthread_mutex_lock(turn);
	began = clock_now();
	execution->gate = NULL;
	err = execution_submit(execution, NULL, callbacks);
	if (!err)
		err = triga_fence_wait(execution->job.done, -1);
	execution->nanoseconds = clock_now() - began;
	if (plan->takes_turns)
		pthread_mutex_unlock(turn);
	if (err)
		timeline_recover(&backend->timeline);
	return err;
}

static size_t next_job(const struct lane *lane, size_t from)
{
	const struct jobs *jobs = &lane->crew->plan->jobs;

	while (from < jobs->count && &lane->crew->lanes[jobs->jobs[from].device] != lane)
		from++;
	return from < jobs->count ? from : SIZE_MAX;
}

static bool can_go_on(const struct lane *lane)
{
	const struct crew *crew = lane->crew;

	if (!lane->started || lane->next == SIZE_MAX)
		return false;
	for (size_t i = 0; i < crew->plan->jobs.device_count && !crew->error; i++) {
		if (crew->lanes[i].ended < crew->plan->jobs.jobs[lane->next].after[i])
			return false;
	}
	return true;
}

static void wake_lanes(struct crew *crew)
{
	for (size_t i = 0; i < crew->plan->jobs.device_count; i++) {
		if (can_go_on(&crew->lanes[i]))
			pthread_cond_signal(&crew->lanes[i].woken);
	}
}

static void take_next(struct lane *lane)
{
	struct crew *crew = lane->crew;
	size_t index = lane->next;
	int err = 0;

	lane->next = SIZE_MAX;
	if (!crew->error) {
		pthread_mutex_unlock(&crew->lock);
		err = run_job(crew->plan, index, crew->callbacks);
		pthread_mutex_lock(&crew->lock);
	}
	if (err && !crew->error) {
		crew->error = err;
		snprintf(crew->message, sizeof(crew->message), "%s", triga_error());
	}
	lane->ended = index + 1;
	if (!crew->error)
		lane->next = next_job(lane, index + 1);
	wake_lanes(crew);
	if (lane->next == SIZE_MAX && !--crew->working)
		pthread_cond_signal(&crew->idle);
}

static void *work(void *user)
{
	struct lane *lane = user;
	struct crew *crew = lane->crew;

	pthread_mutex_lock(&crew->lock);
	while (!crew->stopping) {
		if (can_go_on(lane))
			take_next(lane);
		else
			pthread_cond_wait(&lane->woken, &crew->lock);
	}
	pthread_mutex_unlock(&crew->lock);
	return NULL;
}

static struct crew *create(void)
{
	struct crew *crew = calloc(1, sizeof(*crew));

	if (!crew)
		return NULL;
	pthread_mutex_init(&crew->lock, NULL);
	pthread_cond_init(&crew->idle, NULL);
	for (size_t i = 0; i < MAX_MIXED; i++) {
		crew->lanes[i] = (struct lane){ crew, .next = SIZE_MAX };
		pthread_cond_init(&crew->lanes[i].woken, NULL);
	}
	return crew;
}

int crew_reserve(struct crew **crew, const struct plan *plan)
{
	int err = 0;

	if (!plan->jobs.overlap)
		return 0;
	if (!*crew)
		*crew = create();
	if (!*crew)
		return out_of_memory();
	pthread_mutex_lock(&(*crew)->lock);
	for (size_t i = 0; i < plan->jobs.count && !err; i++) {
		struct lane *lane = &(*crew)->lanes[plan->jobs.jobs[i].device];

		if (!lane->started)
			err = thread_start(&lane->thread, work, lane);
		lane->started = !err;
	}
	pthread_mutex_unlock(&(*crew)->lock);
	return err;
}

void crew_destroy(struct crew *crew)
{
	if (!crew)
		return;
	pthread_mutex_lock(&crew->lock);
	crew->stopping = true;
	pthread_mutex_unlock(&crew->lock);
	for (size_t i = 0; i < MAX_MIXED; i++) {
		pthread_cond_signal(&crew->lanes[i].woken);
		if (crew->lanes[i].started)
			pthread_join(crew->lanes[i].thread, NULL);
		pthread_cond_destroy(&crew->lanes[i].woken);
	}
	pthread_cond_destroy(&crew->idle);
	pthread_mutex_destroy(&crew->lock);
	free(crew);
}

static int run_lanes(struct crew *crew, struct plan *plan, const struct step_callbacks *callbacks)
{
	int err;

	pthread_mutex_lock(&crew->lock);
	crew->plan = plan;
	crew->callbacks = callbacks;
	crew->error = 0;
	for (size_t i = 0; i < plan->jobs.device_count; i++) {
		struct lane *lane = &crew->lanes[i];

		lane->ended = 0;
		lane->next = next_job(lane, 0);
		crew->working += lane->next != SIZE_MAX;
	}
	wake_lanes(crew);
	while (crew->working)
		pthread_cond_wait(&crew->idle, &crew->lock);
	crew->plan = NULL;
	err = crew->error ? triga_fail(crew->error, "%s", crew->message) : 0;
	pthread_mutex_unlock(&crew->lock);
	return err;
}

/*
 * Cache maintenance covers a whole dma-buf, and so would undo what a device writes to it meanwhile.
 * While jobs overlap, the session's dma-bufs therefore belong to the CPU, and count as host memory.
 */
static int hold_dmabufs(struct plan *plan)
{
	for (size_t i = 0; i < plan->end_count; i++) {
		struct triga_tensor *tensor = plan->ends[i];
		int err;

		if (!tensor || !tensor->home)
			continue;
		err = tensor_begin_access(tensor, i < plan->source_count ? TRIGA_MAP_READ :
									   TRIGA_MAP_WRITE);
		if (err)
			return tensor_fail(tensor, err);
		tensor->held = true;
	}
	return 0;
}

static int release_dmabufs(struct plan *plan, int err)
{
	for (size_t i = 0; i < plan->end_count; i++) {
		struct triga_tensor *tensor = plan->ends[i];
		int ended;

		if (!tensor || !tensor->held)
			continue;
		tensor->held = false;
		ended = tensor_end_access(tensor, !err && i >= plan->source_count);
		if (ended)
			err = tensor_fail(tensor, ended);
	}
	return err;
}

int crew_run(struct crew *crew, struct plan *plan, const struct step_callbacks *callbacks)
{
	int err = 0;

	if (plan->jobs.overlap)
		return release_dmabufs(plan,
				       hold_dmabufs(plan) ?: run_lanes(crew, plan, callbacks));
	for (size_t i = 0; i < plan->execution_count && !err; i++)
		err = run_job(plan, i, callbacks);
	return err;
}
