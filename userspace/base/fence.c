// SPDX-License-Identifier: MIT
/* Fences: signalling, waiting, and the sticky error. */
#include <stdio.h>
#include <time.h>

#include "base/fence.h"

#define NS_PER_SECOND 1000000000

void timeline_init(struct triga_timeline *timeline)
{
	pthread_condattr_t attributes;

	pthread_mutex_init(&timeline->lock, NULL);
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&timeline->advanced, &attributes);
	pthread_condattr_destroy(&attributes);
	timeline->reached = 0;
	timeline->error = 0;
}

void timeline_destroy(struct triga_timeline *timeline)
{
	pthread_cond_destroy(&timeline->advanced);
	pthread_mutex_destroy(&timeline->lock);
}

void timeline_settle(struct triga_timeline *timeline, uint64_t point)
{
	pthread_mutex_lock(&timeline->lock);
	while (timeline->reached < point)
		pthread_cond_wait(&timeline->advanced, &timeline->lock);
	pthread_mutex_unlock(&timeline->lock);
}

void timeline_recover(struct triga_timeline *timeline)
{
	pthread_mutex_lock(&timeline->lock);
	timeline->error = 0;
	pthread_mutex_unlock(&timeline->lock);
}

void triga_fence_signal(struct triga_fence fence, int error)
{
	struct triga_timeline *timeline = fence.timeline;

	pthread_mutex_lock(&timeline->lock);
	if (error && (!timeline->error || fence.point < timeline->first_failed)) {
		timeline->error = error;
		timeline->first_failed = fence.point;
		snprintf(timeline->message, sizeof(timeline->message), "%s", triga_error());
	}
	if (fence.point > timeline->reached)
		timeline->reached = fence.point;
	/* Under the lock, since a waiter may destroy the timeline as soon as it wakes. */
	pthread_cond_broadcast(&timeline->advanced);
	pthread_mutex_unlock(&timeline->lock);
}

static struct timespec deadline_after(int64_t ns)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	time.tv_nsec += ns % NS_PER_SECOND;
	time.tv_sec += min64(ns / NS_PER_SECOND, INT32_MAX / 2) + time.tv_nsec / NS_PER_SECOND;
	time.tv_nsec %= NS_PER_SECOND;
	return time;
}

int triga_fence_wait(struct triga_fence fence, int64_t timeout_ns)
{
	struct triga_timeline *timeline = fence.timeline;
	struct timespec deadline = { 0 };
	int err = 0;

	if (timeout_ns >= 0)
		deadline = deadline_after(timeout_ns);
	pthread_mutex_lock(&timeline->lock);
	while (timeline->reached < fence.point) {
		if (timeout_ns < 0)
			pthread_cond_wait(&timeline->advanced, &timeline->lock);
		else if (pthread_cond_timedwait(&timeline->advanced, &timeline->lock, &deadline))
			break;
	}
	if (timeline->reached < fence.point)
		err = triga_fail(-ETIME, "the fence was not reached in time");
	else if (timeline->error && fence.point >= timeline->first_failed)
		err = triga_fail(timeline->error, "%s", timeline->message);
	pthread_mutex_unlock(&timeline->lock);
	return err;
}

void triga_fence_attach(struct triga_fence fence, int sync_file)
{
}
