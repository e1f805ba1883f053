/* SPDX-License-Identifier: MIT */
/* Walks and plain copies over several views of one shape. */
#ifndef TRIGA_IR_STRIDED_H
#define TRIGA_IR_STRIDED_H

#include <triga/graph.h>

#define WALK_VIEWS 3

/**
 * struct walk - Visits a shape in row-major order, a run of evenly spaced elements at a time.
 * @length: of the current run.
 * @done: how many elements came before it.
 * @offsets: where it starts in each view.
 * @steps: the distance of its elements in each view.
 */
struct walk {
	int64_t length;
	int64_t done;
	int64_t offsets[WALK_VIEWS];
	int64_t steps[WALK_VIEWS];

	/* Private. The axes are merged where all views allow it, and axis 0 is the innermost. */
	int rank;
	int view_count;
	int64_t longest;
	int64_t dims[TRIGA_MAX_RANK];
	int64_t at[TRIGA_MAX_RANK];
	int64_t strides[TRIGA_MAX_RANK][WALK_VIEWS];
};

/* No run will have more than @longest elements. */
void walk_start(struct walk *walk, const struct triga_shape *shape, const struct triga_view *views,
		int view_count, int64_t longest);

/* Like walk_start(), but only along the axes in the mask @axes. */
void walk_start_axes(struct walk *walk, const struct triga_shape *shape, uint32_t axes,
		     const struct triga_view *views, int view_count, int64_t longest);

/* Move to the next run. After the last it gives false, and the walk is ready to start over. */
bool walk_next(struct walk *walk);

/* The data may have any alignment. No element is both read and written. */
void strided_copy(const struct triga_shape *shape, size_t element_bytes, void *to,
		  const struct triga_view *to_view, const void *from,
		  const struct triga_view *from_view);

#endif
