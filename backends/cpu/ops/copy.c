// SPDX-License-Identifier: MIT
#include <string.h>

#include "copy.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* A run shorter than this is not worth a call to memcpy(). */
#define SHORT_RUN_BYTES 32

/* Every CPU that matters transposes 4 by 4 words in its registers. */
#define SQUARE 4
typedef uint32_t words __attribute__((vector_size(16), aligned(4), may_alias));

ALWAYS_INLINE void copy_singly(size_t bytes, char *to, const char *from, struct axis outer,
			       struct axis inner)
{
	for (int64_t i = 0; i < outer.length; i++) {
		const char *source = from + i * outer.strides[COPY_FROM] * (int64_t)bytes;
		char *target = to + i * outer.strides[COPY_TO] * (int64_t)bytes;

		for (int64_t j = 0; j < inner.length; j++)
			memcpy(target + j * inner.strides[COPY_TO] * (int64_t)bytes,
			       source + j * inner.strides[COPY_FROM] * (int64_t)bytes, bytes);
	}
}

static void copy_elements(size_t bytes, char *to, const char *from, const struct axis *rows,
			  const struct axis *along)
{
	bool swap = along->length < 8 && rows->length > along->length;
	const struct axis *outer = swap ? along : rows;
	const struct axis *inner = swap ? rows : along;

	if (bytes == 4)
		copy_singly(4, to, from, *outer, *inner);
	else if (bytes == 8)
		copy_singly(8, to, from, *outer, *inner);
	else if (bytes == 2)
		copy_singly(2, to, from, *outer, *inner);
	else
		copy_singly(1, to, from, *outer, *inner);
}

ALWAYS_INLINE void transpose_square(uint32_t *to, int64_t to_stride, const uint32_t *from,
				    int64_t from_stride)
{
	words a = *(const words *)from, b = *(const words *)(from + from_stride);
	words c = *(const words *)(from + 2 * from_stride);
	words d = *(const words *)(from + 3 * from_stride);
	words ab_low = { a[0], b[0], a[1], b[1] }, ab_high = { a[2], b[2], a[3], b[3] };
	words cd_low = { c[0], d[0], c[1], d[1] }, cd_high = { c[2], d[2], c[3], d[3] };

	*(words *)to = (words){ ab_low[0], ab_low[1], cd_low[0], cd_low[1] };
	*(words *)(to + to_stride) = (words){ ab_low[2], ab_low[3], cd_low[2], cd_low[3] };
	*(words *)(to + 2 * to_stride) = (words){ ab_high[0], ab_high[1], cd_high[0], cd_high[1] };
	*(words *)(to + 3 * to_stride) = (words){ ab_high[2], ab_high[3], cd_high[2], cd_high[3] };
}

/* The source runs down the rows, the target along them. Edge squares overlap the ones before. */
static void transpose_words(uint32_t *to, const uint32_t *from, const struct axis *rows,
			    const struct axis *along)
{
	int64_t to_stride = rows->strides[COPY_TO], from_stride = along->strides[COPY_FROM];
	int64_t height = rows->length, width = along->length;

	for (int64_t top = 0; top < height; top += SQUARE) {
		int64_t row = min64(top, height - SQUARE);

		for (int64_t left = 0; left < width; left += SQUARE) {
			int64_t at = min64(left, width - SQUARE);

			transpose_square(to + row * to_stride + at, to_stride,
					 from + at * from_stride + row, from_stride);
		}
	}
}

/* Two lanes of @a, and then two of @b, are one instruction. */
#define PICK(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)

/* Three planes into packed pixels: how most images arrive. */
static void interleave_planes(uint32_t *to, const uint32_t *from, int64_t pixels, int64_t plane)
{
	for (int64_t next = 0; next < pixels; next += SQUARE) {
		int64_t at = min64(next, pixels - SQUARE);
		words a = *(const words *)(from + at), b = *(const words *)(from + plane + at);
		words c = *(const words *)(from + 2 * plane + at);
		words ab = PICK(a, b, 0, 2, 4, 6), bc = PICK(b, c, 1, 3, 5, 7);
		words ca = PICK(c, a, 0, 2, 5, 7), *out = (words *)(to + 3 * at);

		out[0] = PICK(ab, ca, 0, 2, 4, 6);
		out[1] = PICK(bc, ab, 0, 2, 5, 7);
		out[2] = PICK(ca, bc, 1, 3, 5, 7);
	}
}

static bool is_zero(const char *element, size_t bytes)
{
	static const char zeros[sizeof(uint64_t)];

	return !memcmp(element, zeros, bytes);
}

void copy_block(size_t bytes_each, void *to, const void *from, const struct axis *rows,
		const struct axis *along)
{
	int64_t bytes = (int64_t)bytes_each, run = along->length * bytes;
	bool long_runs = along->strides[COPY_TO] == 1 && run >= SHORT_RUN_BYTES;
	bool transposes = bytes == 4 && along->strides[COPY_TO] == 1 &&
			  rows->strides[COPY_FROM] == 1 && rows->length >= SQUARE;

	if (long_runs && along->strides[COPY_FROM] == 1) {
		for (int64_t row = 0; row < rows->length; row++)
			memcpy((char *)to + row * rows->strides[COPY_TO] * bytes,
			       (const char *)from + row * rows->strides[COPY_FROM] * bytes, run);
	} else if (long_runs && !along->strides[COPY_FROM] && !rows->strides[COPY_FROM] &&
		   (bytes == 1 || is_zero(from, bytes))) {
		for (int64_t row = 0; row < rows->length; row++)
			memset((char *)to + row * rows->strides[COPY_TO] * bytes,
			       *(const char *)from, run);
	} else if (transposes && along->length >= SQUARE) {
		transpose_words(to, from, rows, along);
	} else if (transposes && along->length == 3 && rows->strides[COPY_TO] == 3) {
		interleave_planes(to, from, rows->length, along->strides[COPY_FROM]);
	} else {
		copy_elements(bytes, to, from, rows, along);
	}
}

/* Make the loop along which the source is contiguous the innermost, if there is one. */
static bool bring_source_run_inside(struct nest *nest)
{
	for (int level = 0; level < nest->depth; level++) {
		struct axis found = nest->axes[level];

		if (found.strides[COPY_FROM] != 1)
			continue;
		for (; level + 1 < nest->depth; level++)
			nest->axes[level] = nest->axes[level + 1];
		nest->axes[level] = found;
		return true;
	}
	return false;
}

/* Loops that write in the order of memory, also where the target is a transposed view. */
static void follow_target(struct nest *nest, const struct triga_shape *shape,
			  const struct triga_view *to, const struct triga_view *from)
{
	struct axis axes[TRIGA_MAX_RANK];

	for (int at = 0; at < shape->rank; at++) {
		int place = at;

		for (; place && axes[place - 1].strides[COPY_TO] < to->strides[at]; place--)
			axes[place] = axes[place - 1];
		axes[place] =
			(struct axis){ shape->dims[at], { to->strides[at], from->strides[at] } };
	}
	for (int at = 0; at < shape->rank; at++)
		nest_push(nest, &axes[at]);
}

void COLD copy_plan(struct copy *copy, const struct cpu_runtime *runtime, size_t bytes_each,
		    const struct triga_shape *shape, const struct triga_view *to,
		    const struct triga_view *from)
{
	struct sweep *sweep = &copy->sweep;
	bool transposes;

	*copy = (struct copy){
		.bytes_each = bytes_each,
		.to_offset = to->offset,
		.from_offset = from->offset,
	};
	if (triga_shape_elements(shape) == 0)
		return;
	follow_target(&sweep->outer, shape, to, from);
	sweep->along = nest_pop(&sweep->outer);
	transposes = sweep->along.strides[COPY_FROM] > 1 && bring_source_run_inside(&sweep->outer);
	sweep->rows = nest_pop(&sweep->outer);
	sweep_plan(sweep, runtime, transposes ? 3 : 1, transposes ? SWEEP_SQUARE_BLOCKS : 0);
}

struct copying {
	int64_t bytes_each;
	char *to;
	const char *from;
};

static void copy_one_block(const struct call *call, const void *user,
			   const struct sweep_block *block)
{
	struct axis rows = block->sweep->rows, along = block->sweep->along;
	const struct copying *copying = user;

	rows.length = (int64_t)block->rows;
	along.length = (int64_t)block->length;
	copy_block(copying->bytes_each, copying->to + block->offsets[COPY_TO] * copying->bytes_each,
		   copying->from + block->offsets[COPY_FROM] * copying->bytes_each, &rows, &along);
}

void copy_run(const struct copy *copy, const struct call *call, void *to, const void *from)
{
	struct copying copying = { (int64_t)copy->bytes_each };

	if (!copy->sweep.tasks)
		return;
	copying.to = (char *)to + copy->to_offset * copying.bytes_each;
	copying.from = (const char *)from + copy->from_offset * copying.bytes_each;
	sweep_run(&copy->sweep, call, copy_one_block, &copying);
}

/* The border of @slab's size at @start, counted from the @inside's start along @axis. */
static COLD void plan_border(struct padded_copy *copy, const struct cpu_runtime *runtime,
			     const struct operand *inside, int axis, const struct triga_shape *slab,
			     const struct triga_view *view, int64_t start)
{
	int64_t length = shape_of(inside)->dims[axis], stride = view->strides[axis];
	int64_t edge = start < 0 ? 0 : length - 1;
	struct triga_view to = *view, from = *view;

	to.offset += start * stride;
	if (copy->mode == TRIGA_PAD_CONSTANT) {
		from = (struct triga_view){ 0 };
	} else if (copy->mode == TRIGA_PAD_WRAP) {
		from.offset += (start < 0 ? length + start : 0) * stride;
	} else if (copy->mode == TRIGA_PAD_REFLECT) {
		from.offset += (2 * edge - start) * stride;
		from.strides[axis] = -stride;
	} else {
		from.offset += edge * stride;
		from.strides[axis] = 0;
	}
	copy_plan(&copy->borders[copy->border_count++], runtime, element_bytes(inside->value), slab,
		  &to, &from);
}

int COLD padded_copy_plan(struct padded_copy *copy, struct compiler *compiler,
			  const struct operand *from, const int64_t *before,
			  const struct triga_shape *padded, const struct triga_view *to)
{
	const struct triga_shape *shape = shape_of(from);
	struct triga_shape left = *padded;
	struct triga_view view = *to;
	size_t sides = 0;

	for (int axis = 0; axis < shape->rank; axis++)
		sides += padded->dims[axis] > shape->dims[axis] ? 2 : 0;
	copy->borders = compiler_alloc(compiler, sides, sizeof(*copy->borders));
	if (!copy->borders)
		return -ENOMEM;
	/* Peel the two slabs of each axis off what is left, until that is the inside. */
	for (int axis = 0; axis < shape->rank; axis++) {
		if (padded->dims[axis] == shape->dims[axis])
			continue;
		view.offset += before[axis] * view.strides[axis];
		left.dims[axis] = before[axis];
		plan_border(copy, compiler->runtime, from, axis, &left, &view, -before[axis]);
		left.dims[axis] = padded->dims[axis] - before[axis] - shape->dims[axis];
		plan_border(copy, compiler->runtime, from, axis, &left, &view, shape->dims[axis]);
		left.dims[axis] = shape->dims[axis];
	}
	copy_plan(&copy->inside, compiler->runtime, element_bytes(from->value), shape, &view,
		  &from->view);
	return 0;
}

/* From the inside out, since a border may be made of those within it. */
void padded_copy_run(const struct padded_copy *copy, const struct call *call, void *to,
		     const void *from, const void *value)
{
	static const uint64_t zero;

	if (copy->mode != TRIGA_PAD_CONSTANT)
		value = to;
	copy_run(&copy->inside, call, to, from);
	for (size_t i = copy->border_count; i--;)
		copy_run(&copy->borders[i], call, to, value ? value : &zero);
}
