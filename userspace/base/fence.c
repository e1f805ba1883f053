// SPDX-License-Identifier: MIT
/* Fences: signalling, waiting, and the sticky error. */
#include <stdio.h>

#include "base/clock.h"
#include "base/fence.h"

void timeline_init(struct triga_timeline *timeline)
{
	pthread_mutex_init(&timeline->lock, NULL);
	clock_init_condition(&timeline->advanced);
	timeline->listener = NULL;
	timeline->watches = NULL;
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

/* The link that holds @watch, or the last one. */
static struct fence_watch **find_watch(struct triga_timeline *timeline,
				       const struct fence_watch *watch)
{
	struct fence_watch **link = &timeline->watches;

	while (*link && *link != watch)
		link = &(*link)->next;
	return link;
}

static void end_watch(struct fence_watch **link, int error)
{
	struct fence_watch *watch = *link;

	*link = watch->next;
	watch->reached(watch, error);
}

void timeline_watch(struct triga_timeline *timeline, struct fence_watch *watch)
{
	watch->next = NULL;
	pthread_mutex_lock(&timeline->lock);
	*find_watch(timeline, NULL) = watch;
	pthread_mutex_unlock(&timeline->lock);
}

void timeline_end_watch(struct triga_timeline *timeline, struct fence_watch *watch, int error)
{
	struct fence_watch **link;

	pthread_mutex_lock(&timeline->lock);
	link = find_watch(timeline, watch);
	if (*link)
		end_watch(link, error);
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
	while (timeline->watches && timeline->watches->point <= fence.point)
		end_watch(&timeline->watches, timeline->error);
	/* Under the lock, since a waiter may destroy the timeline as soon as it wakes. */
	pthread_cond_broadcast(&timeline->advanced);
	pthread_mutex_unlock(&timeline->lock);
}

int triga_fence_wait(struct triga_fence fence, int64_t timeout_ns)
{
	struct triga_timeline *timeline = fence.timeline;
	int64_t deadline = clock_deadline(timeout_ns);
	int err = 0;

	pthread_mutex_lock(&timeline->lock);
	while (timeline->reached < fence.point &&
	       clock_wait(&timeline->advanced, &timeline->lock, deadline))
		;
	if (timeline->reached < fence.point)
		err = triga_fail(-ETIME, "the fence was not reached in time");
	else if (timeline->error && fence.point >= timeline->first_failed)
		err = triga_fail(timeline->error, "%s", timeline->message);
	pthread_mutex_unlock(&timeline->lock);
	return err;
}

void timeline_listen(struct triga_timeline *timeline, uint64_t point,
		     struct fence_listener *listener)
{
	pthread_mutex_lock(&timeline->lock);
	timeline->listener = listener;
	timeline->listened = point;
	pthread_mutex_unlock(&timeline->lock);
}

void triga_fence_attach(struct triga_fence fence, int sync_file)
{
	struct triga_timeline *timeline = fence.timeline;

	pthread_mutex_lock(&timeline->lock);
	if (timeline->listener && fence.point == timeline->listened)
		timeline->listener->attached(timeline->listener, sync_file);
	pthread_mutex_unlock(&timeline->lock);
}
