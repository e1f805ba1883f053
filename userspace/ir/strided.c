// SPDX-License-Identifier: MIT
/* Walks and plain copies over several views of one shape. */
#include <string.h>

#include "base/util.h"
#include "ir/strided.h"

/* A transposing copy goes by tiles, so that both sides use their cache lines fully. */
#define TILE 32

enum {
	TO,
	FROM
};

static bool continues_last_axis(const struct walk *walk, const struct triga_view *views, int axis)
{
	int last = walk->rank - 1;

	for (int i = 0; i < walk->view_count; i++) {
		if (views[i].strides[axis] != walk->strides[last][i] * walk->dims[last])
			return false;
	}
	return true;
}

void walk_start_axes(struct walk *walk, const struct triga_shape *shape, uint32_t axes,
		     const struct triga_view *views, int view_count, int64_t longest)
{
	*walk = (struct walk){ .view_count = view_count, .longest = longest, .dims = { 1 } };
	for (int axis = shape->rank - 1; axis >= 0; axis--) {
		if (shape->dims[axis] == 1 || !(axes >> axis & 1))
			continue;
		if (!shape->dims[axis]) {
			walk->rank = 1;
			walk->dims[0] = 0;
			return;
		}
		if (walk->rank && continues_last_axis(walk, views, axis)) {
			walk->dims[walk->rank - 1] *= shape->dims[axis];
			continue;
		}
		for (int i = 0; i < view_count; i++)
			walk->strides[walk->rank][i] = views[i].strides[axis];
		walk->dims[walk->rank++] = shape->dims[axis];
	}
	if (!walk->rank)
		walk->rank = 1;
	for (int i = 0; i < view_count; i++) {
		walk->offsets[i] = views[i].offset;
		walk->steps[i] = walk->strides[0][i];
	}
}

void walk_start(struct walk *walk, const struct triga_shape *shape, const struct triga_view *views,
		int view_count, int64_t longest)
{
	walk_start_axes(walk, shape, UINT32_MAX, views, view_count, longest);
}

static void advance(struct walk *walk, int axis, int64_t distance)
{
	walk->at[axis] += distance;
	for (int i = 0; i < WALK_VIEWS; i++)
		walk->offsets[i] += distance * walk->strides[axis][i];
}

bool walk_next(struct walk *walk)
{
	walk->done += walk->length;
	advance(walk, 0, walk->length);
	for (int axis = 0; walk->at[axis] == walk->dims[axis]; axis++) {
		advance(walk, axis, -walk->dims[axis]);
		if (axis + 1 == walk->rank) {
			walk->length = 0;
			walk->done = 0;
			return false;
		}
		advance(walk, axis + 1, 1);
	}
	walk->length = min64(walk->dims[0] - walk->at[0], walk->longest);
	return true;
}

/* Inlined with a constant @size, the copy of an element is one load and one store. */
static inline __attribute__((always_inline)) void copy_spaced(size_t size, char *to,
							      int64_t to_step, const char *from,
							      int64_t from_step, int64_t count)
{
	for (int64_t i = 0; i < count; i++)
		memcpy(to + i * to_step, from + i * from_step, size);
}

/* The steps are in bytes. */
static void copy_row(int64_t size, char *to, int64_t to_step, const char *from, int64_t from_step,
		     int64_t count)
{
	if (to_step == size && from_step == size)
		memcpy(to, from, count * size);
	else if (size == 1)
		copy_spaced(1, to, to_step, from, from_step, count);
	else if (size == 2)
		copy_spaced(2, to, to_step, from, from_step, count);
	else if (size == 4)
		copy_spaced(4, to, to_step, from, from_step, count);
	else if (size == 8)
		copy_spaced(8, to, to_step, from, from_step, count);
	else
		copy_spaced(size, to, to_step, from, from_step, count);
}

/* Take the innermost axis out of a fresh walk, whose runs then are runs of rows. */
static void drop_innermost_axis(struct walk *walk)
{
	if (walk->rank == 1) {
		walk->dims[0] = 1;
		return;
	}
	walk->rank--;
	memmove(walk->dims, walk->dims + 1, walk->rank * sizeof(walk->dims[0]));
	memmove(walk->strides, walk->strides + 1, walk->rank * sizeof(walk->strides[0]));
	memcpy(walk->steps, walk->strides[0], sizeof(walk->steps));
}

void strided_copy(const struct triga_shape *shape, size_t element_bytes, void *to,
		  const struct triga_view *to_view, const void *from,
		  const struct triga_view *from_view)
{
	struct triga_view views[] = { [TO] = *to_view, [FROM] = *from_view };
	int64_t size = element_bytes;
	int64_t columns, to_step, from_step, width;
	struct walk rows;

	walk_start(&rows, shape, views, ARRAY_SIZE(views), TILE);
	columns = rows.dims[0];
	to_step = rows.steps[TO];
	from_step = rows.steps[FROM];
	width = to_step > TILE || from_step > TILE ? TILE : columns;
	drop_innermost_axis(&rows);
	while (walk_next(&rows)) {
		for (int64_t column = 0; column < columns; column += width) {
			int64_t to_at = rows.offsets[TO] + column * to_step;
			int64_t from_at = rows.offsets[FROM] + column * from_step;

			for (int64_t row = 0; row < rows.length; row++) {
				copy_row(size, (char *)to + to_at * size, to_step * size,
					 (const char *)from + from_at * size, from_step * size,
					 min64(width, columns - column));
				to_at += rows.steps[TO];
				from_at += rows.steps[FROM];
			}
		}
	}
}
