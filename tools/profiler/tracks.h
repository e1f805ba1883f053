/* SPDX-License-Identifier: MIT */
/* The rows of a timeline. A viewer needs the spans of each to nest. */
#ifndef PROFILER_TRACKS_H
#define PROFILER_TRACKS_H

#include "events.h"

#define TRACK_NAME_BYTES 128
#define TRACK_DEPTH 8

/* Above any id of the kernel's. */
#define FIRST_TRACK_ID (1 << 23)

struct track {
	int32_t pid;
	char name[TRACK_NAME_BYTES];
	int32_t id;
	int lane; /* spans that do not nest go to further tracks of the same name */
	int depth;
	int64_t ends[TRACK_DEPTH]; /* of the open spans */
	struct track *next_lane;
	struct track *older;
};

/* All zeros at first. */
struct tracks {
	void *tree;
	struct track *newest;
	int32_t count;
};

/* The first lane of that name, which is made if need be. NULL without memory. */
struct track *tracks_find(struct tracks *tracks, int32_t pid, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* The lane of @first, which may be NULL, for @span. Spans come in a finished trace's order. */
struct track *tracks_place(struct tracks *tracks, struct track *first, const struct event *span);

void tracks_release(struct tracks *tracks);

#endif
