/* SPDX-License-Identifier: MIT */
/* Timelines, on which the fences of <triga/device.h> are points. */
#ifndef TRIGA_BASE_FENCE_H
#define TRIGA_BASE_FENCE_H

#include <pthread.h>

#include <triga/device.h>

#include "base/util.h"

/* @attached is called under the timeline's lock, and only borrows the file. */
struct fence_listener {
	void (*attached)(struct fence_listener *listener, int sync_file);
};

/* @reached is called once, under the timeline's lock, so before any waiter goes on. */
struct fence_watch {
	uint64_t point;
	void (*reached)(struct fence_watch *watch, int error);
	struct fence_watch *next;
};

/* Points count from 1. @lock guards every field after it. */
struct triga_timeline {
	pthread_mutex_t lock;
	pthread_cond_t advanced;
	uint64_t reached;
	struct fence_listener *listener;
	uint64_t listened;
	struct fence_watch *watches; /* by rising point */
	uint64_t first_failed; /* valid if @error is set */
	int error;
	char message[ERROR_TEXT_BYTES];
};

void timeline_init(struct triga_timeline *timeline);
void timeline_destroy(struct triga_timeline *timeline);

/* Wait for @point whatever its outcome, leaving the thread's message alone. */
void timeline_settle(struct triga_timeline *timeline, uint64_t point);

/* Forget a failure. Nobody may still wait for a point, or be about to signal one. */
void timeline_recover(struct triga_timeline *timeline);

/* Hear of triga_fence_attach() on @point. A timeline has one listener; NULL removes it. */
void timeline_listen(struct triga_timeline *timeline, uint64_t point,
		     struct fence_listener *listener);

/* Its point is later than that of any other watch. */
void timeline_watch(struct triga_timeline *timeline, struct fence_watch *watch);

/* Call and remove @watch now, unless its point has been reached. */
void timeline_end_watch(struct triga_timeline *timeline, struct fence_watch *watch, int error);

#endif
