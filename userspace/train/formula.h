/* SPDX-License-Identifier: MIT */
/* Short ways to write nodes. As in <triga/builder.h>, failure is sticky and gives NULL. */
#ifndef TRAIN_FORMULA_H
#define TRAIN_FORMULA_H

#include "common/util.h"

#define AXIS_BIT(axis) (UINT32_C(1) << (axis))

#define INTS(graph, ...)                                              \
	triga_graph_add_ints(graph, (const int64_t[]){ __VA_ARGS__ }, \
			     ARRAY_SIZE(((const int64_t[]){ __VA_ARGS__ })))

#define PERMUTE(graph, x, ...)                                                \
	triga_graph_add_transpose(graph, x, (const int32_t[]){ __VA_ARGS__ }, \
				  ARRAY_SIZE(((const int32_t[]){ __VA_ARGS__ })))

/* A negative @axis counts from the end. TRIGA_UNKNOWN if there is no such axis. */
static inline int64_t dim_of(const struct triga_value *x, int axis)
{
	int rank = rank_of(x);

	axis += axis < 0 ? rank : 0;
	return axis >= 0 && axis < rank ? triga_value_shape(x)->dims[axis] : TRIGA_UNKNOWN;
}

/* Whether two shapes agree as far as both are known. */
static inline bool may_be(const struct triga_shape *a, const struct triga_shape *b)
{
	for (int axis = 0; axis < a->rank && axis < b->rank; axis++) {
		if (a->dims[axis] != b->dims[axis] && a->dims[axis] >= 0 && b->dims[axis] >= 0)
			return false;
	}
	return a->rank == b->rank || a->rank < 0 || b->rank < 0;
}

/* The product of a known shape's dimensions from @first to before @end. */
static inline int64_t extent_of(const struct triga_value *x, int first, int end)
{
	int64_t product = 1;

	for (int axis = first; axis < end; axis++)
		product *= dim_of(x, axis);
	return product;
}

static inline const struct triga_value *add(struct triga_graph *graph, const struct triga_value *a,
					    const struct triga_value *b)
{
	return triga_graph_add_binary(graph, TRIGA_ADD, a, b);
}

static inline const struct triga_value *
subtract(struct triga_graph *graph, const struct triga_value *a, const struct triga_value *b)
{
	return triga_graph_add_binary(graph, TRIGA_SUB, a, b);
}

static inline const struct triga_value *
multiply(struct triga_graph *graph, const struct triga_value *a, const struct triga_value *b)
{
	return triga_graph_add_binary(graph, TRIGA_MUL, a, b);
}

static inline const struct triga_value *
divide(struct triga_graph *graph, const struct triga_value *a, const struct triga_value *b)
{
	return triga_graph_add_binary(graph, TRIGA_DIV, a, b);
}

/* A scalar of the type of @x. */
static inline const struct triga_value *number_like(struct triga_graph *graph,
						    const struct triga_value *x, double number)
{
	return triga_graph_add_scalar(graph, triga_value_type(x), number);
}

static inline const struct triga_value *with_number(struct triga_graph *graph,
						    enum triga_binary kind,
						    const struct triga_value *x, double number)
{
	return triga_graph_add_binary(graph, kind, x, number_like(graph, x, number));
}

static inline const struct triga_value *scaled(struct triga_graph *graph,
					       const struct triga_value *x, double factor)
{
	return factor == 1 ? x : with_number(graph, TRIGA_MUL, x, factor);
}

const struct triga_value *clipped(struct triga_graph *graph, const struct triga_value *x, float low,
				  float high);

const struct triga_value *choose(struct triga_graph *graph, const struct triga_value *condition,
				 const struct triga_value *if_true,
				 const struct triga_value *if_false);

/* Over the axes whose bits are set in @axes, which stay with a length of 1. */
const struct triga_value *reduced(struct triga_graph *graph, enum triga_reduce kind,
				  const struct triga_value *x, uint32_t axes);

/* The same, but those axes go. */
const struct triga_value *collapsed(struct triga_graph *graph, enum triga_reduce kind,
				    const struct triga_value *x, uint32_t axes);

/* The bits of all axes of @x, whose rank is known. */
static inline uint32_t all_axes(const struct triga_value *x)
{
	return rank_of(x) > 0 ? AXIS_BIT(rank_of(x)) - 1 : 0;
}

const struct triga_value *reshaped_by(struct triga_graph *graph, enum triga_reshape_mode mode,
				      const struct triga_value *x,
				      const struct triga_value *operand);

/* These need the known shape of @like. */
const struct triga_value *shaped_like(struct triga_graph *graph, const struct triga_value *x,
				      const struct triga_value *like);
const struct triga_value *spread_like(struct triga_graph *graph, const struct triga_value *x,
				      const struct triga_value *like);
const struct triga_value *zeros_like(struct triga_graph *graph, const struct triga_value *like);

/* Undo a broadcast of @like to the shape of @x, by sums. */
const struct triga_value *summed_like(struct triga_graph *graph, const struct triga_value *x,
				      const struct triga_value *like);

const struct triga_value *stepped(struct triga_graph *graph, const struct triga_value *x, int axis,
				  int64_t start, int64_t end, int64_t step);
const struct triga_value *sliced(struct triga_graph *graph, const struct triga_value *x, int axis,
				 int64_t start, int64_t end);
const struct triga_value *reversed(struct triga_graph *graph, const struct triga_value *x,
				   int axis);

/* With zeros; negative amounts crop. There is one for each axis. */
const struct triga_value *padded(struct triga_graph *graph, const struct triga_value *x,
				 const int64_t *before, const int64_t *after);

const struct triga_value *swapped(struct triga_graph *graph, const struct triga_value *x, int one,
				  int other);

const struct triga_value *matmul(struct triga_graph *graph, const struct triga_value *a,
				 const struct triga_value *b, bool transpose_b);

const struct triga_value *softmax(struct triga_graph *graph, const struct triga_value *x, bool log);

/* The int64 numbers from 0 to below @count, a scalar. */
const struct triga_value *counting(struct triga_graph *graph, const struct triga_value *count);

#endif
