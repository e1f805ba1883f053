// SPDX-License-Identifier: MIT
/* Finding tracks by name, and room on them. */
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "tracks.h"

#define MAX_LANES 64

static int by_name(const void *left, const void *right)
{
	const struct track *a = left, *b = right;

	return COMPARE(a->pid, b->pid) ?: strcmp(a->name, b->name);
}

static struct track *add_track(struct tracks *tracks, const struct track *like, int lane)
{
	struct track *track = malloc(sizeof(*track));

	if (!track)
		return NULL;
	*track = (struct track){ like->pid, "", FIRST_TRACK_ID + tracks->count++, lane,
				 .older = tracks->newest };
	memcpy(track->name, like->name, sizeof(track->name));
	tracks->newest = track;
	return track;
}

struct track *tracks_find(struct tracks *tracks, int32_t pid, const char *format, ...)
{
	struct track key = { pid }, *track, **found;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(key.name, sizeof(key.name), format, arguments);
	va_end(arguments);
	found = tfind(&key, &tracks->tree, by_name);
	if (found)
		return *found;
	track = add_track(tracks, &key, 0);
	return track && tsearch(track, &tracks->tree, by_name) ? track : NULL;
}

static bool take_span(struct track *track, const struct event *span)
{
	while (track->depth && track->ends[track->depth - 1] <= span->start_ns)
		track->depth--;
	if (track->depth == TRACK_DEPTH ||
	    (track->depth && track->ends[track->depth - 1] < span->end_ns))
		return false;
	track->ends[track->depth++] = span->end_ns;
	return true;
}

struct track *tracks_place(struct tracks *tracks, struct track *first, const struct event *span)
{
	struct track *track = first;

	while (track && !take_span(track, span) && track->lane + 1 < MAX_LANES) {
		if (!track->next_lane)
			track->next_lane = add_track(tracks, track, track->lane + 1);
		track = track->next_lane;
	}
	return track;
}

static void leave(void *track)
{
}

void tracks_release(struct tracks *tracks)
{
	tdestroy(tracks->tree, leave);
	while (tracks->newest) {
		struct track *older = tracks->newest->older;

		free(tracks->newest);
		tracks->newest = older;
	}
}
