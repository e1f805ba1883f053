// SPDX-License-Identifier: MIT
/* Layers on channels-first tensors. */
#include <errno.h>
#include <float.h>
#include <inttypes.h>

#include "common/nchw.h"

const struct triga_value *nchw_input(struct triga_graph *graph, const char *name,
				     enum triga_type type, const struct triga_shape *stated)
{
	bool has_channels = stated->rank > 2 || triga_type_is_float(type);
	struct triga_shape shape = { .rank = stated->rank };
	const struct triga_value *input;
	bool complete = stated->rank > 0;

	for (int axis = 0; axis < stated->rank; axis++) {
		bool fixed = axis == 1 && has_channels && stated->dims[axis] > 0;

		shape.dims[axis] = fixed ? stated->dims[axis] : TRIGA_UNKNOWN;
		complete &= stated->dims[axis] > 0;
	}
	input = triga_graph_add_input(graph, name, type, &shape);
	if (complete)
		triga_graph_set_usual_shape(graph, input, stated);
	return input;
}

const struct triga_value *nchw_convolve(struct triga_graph *graph, enum triga_op op,
					const void *attrs, size_t attrs_bytes,
					const struct triga_value *x,
					const struct triga_value *weights,
					const struct triga_value *bias)
{
	int rank = checked_rank(graph, x, 3);

	x = emit_layout(graph, TRIGA_NHWC, x, rank);
	weights = emit_layout(graph, TRIGA_NHWC, weights, checked_rank(graph, weights, 3));
	x = triga_graph_add_node(graph, op, attrs, attrs_bytes, TRIGA_INPUTS(x, weights, bias),
				 NULL);
	return emit_layout(graph, TRIGA_NCHW, x, rank);
}

const struct triga_value *nchw_pool(struct triga_graph *graph, struct triga_pool_attrs attrs,
				    const struct triga_value *x, bool keep_last)
{
	struct triga_window *window = &attrs.window;
	int rank = checked_rank(graph, x, 3);
	int spatial = rank - 2 < TRIGA_MAX_SPATIAL ? rank - 2 : TRIGA_MAX_SPATIAL;
	bool can_be_empty = false;

	for (int axis = 0; keep_last && attrs.ceil && axis < spatial; axis++)
		can_be_empty |= (int64_t)window->after[axis] + window->strides[axis] >
				attrs.kernel[axis];
	/* To round up is to round down after nearly a stride more. */
	for (int axis = 0; can_be_empty && axis < spatial; axis++) {
		if (__builtin_add_overflow(window->after[axis], window->strides[axis] - 1,
					   &window->after[axis]))
			triga_graph_fail(graph, -E2BIG, "its stride and padding are too large");
		attrs.ceil = false;
	}
	if (can_be_empty && attrs.kind == TRIGA_POOL_MEAN_PADDED)
		attrs.kind = TRIGA_POOL_MEAN;
	x = emit_layout(graph, TRIGA_NHWC, x, rank);
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_POOL, &attrs, x);
	if (can_be_empty && attrs.kind == TRIGA_POOL_MAX)
		x = emit_with(graph, TRIGA_MAX, x, -FLT_MAX);
	return emit_layout(graph, TRIGA_NCHW, x, rank);
}

const struct triga_value *nchw_dense(struct triga_graph *graph, const struct triga_value *x,
				     int axis, const struct triga_value *weights, bool transposed,
				     const struct triga_value *bias)
{
	struct triga_matmul_attrs attrs = { .transpose_b = !transposed };
	const struct triga_value *outer, *y = x;

	if (axis != 1 || rank_of(x) != 2)
		y = emit_reshape(graph, TRIGA_RESHAPE_FLATTEN, x, EMIT_INTS(graph, axis));
	y = TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &attrs, y, weights, bias);
	if (axis == 1)
		return y;
	outer = emit_dims(graph, x, 0, axis);
	return emit_reshape(graph, TRIGA_RESHAPE_TO, y,
			    EMIT_JOIN(graph, outer, emit_dim(graph, y, 1)));
}

const struct triga_value *nchw_channels(struct triga_graph *graph, const struct triga_value *x,
					const struct triga_value *numbers)
{
	int rank;

	if (elements_of(numbers) == 1)
		return emit_scalar(graph, numbers);
	rank = checked_rank(graph, x, 2);
	if (dims_differ(elements_of(numbers), dim_of(x, 1)))
		triga_graph_fail(graph, -EINVAL,
				 "it has weights for %" PRId64
				 " channels, but its input has %" PRId64,
				 elements_of(numbers), dim_of(x, 1));
	numbers = emit_reshape(graph, TRIGA_RESHAPE_TO, numbers, EMIT_INTS(graph, -1));
	return emit_column(graph, numbers, rank - 2);
}

const struct triga_value *nchw_apply(struct triga_graph *graph, enum triga_binary kind,
				     const struct triga_value *x, const struct triga_value *numbers)
{
	return numbers ? emit_binary(graph, kind, x, nchw_channels(graph, x, numbers)) : x;
}

const struct triga_value *nchw_power(struct triga_graph *graph, const struct triga_value *x,
				     float scale, float shift, float power)
{
	if (scale != 1)
		x = emit_with(graph, TRIGA_MUL, x, scale);
	if (shift)
		x = emit_with(graph, TRIGA_ADD, x, shift);
	return power == 1 ? x : emit_with(graph, TRIGA_POW, x, power);
}

const struct triga_value *nchw_shuffle(struct triga_graph *graph, const struct triga_value *x,
				       int32_t groups)
{
	const struct triga_value *form = EMIT_INTS(graph, 0, groups, -1);
	const struct triga_value *y;

	checked_rank(graph, x, 2);
	form = EMIT_JOIN(graph, form, emit_dims(graph, x, 2, TO_END));
	y = emit_reshape(graph, TRIGA_RESHAPE_KEEP_ZEROS, x, form);
	y = nchw_permute(graph, y, (const int32_t[]){ 0, 2, 1 }, 3);
	return emit_reshape(graph, TRIGA_RESHAPE_TO, y, emit_shape(graph, x));
}

const struct triga_value *nchw_resize(struct triga_graph *graph,
				      const struct triga_resize_attrs *attrs,
				      const struct triga_value *x, const struct triga_value *sizes)
{
	sizes = EMIT_JOIN(graph, emit_dims(graph, x, 0, 2), sizes);
	return TRIGA_ADD_NODE(graph, TRIGA_OP_RESIZE, attrs, x, sizes);
}

void nchw_split(struct triga_graph *graph, const struct triga_value *x, int axis, size_t count,
		const struct triga_value **parts)
{
	int64_t length = dim_of(x, axis);
	const struct triga_value *each, *start = EMIT_INTS(graph, 0);

	if (!count || (length != TRIGA_UNKNOWN && length % (int64_t)count)) {
		triga_graph_fail(graph, -EINVAL, "axis %d cannot be cut into %zu equal parts", axis,
				 count);
		return;
	}
	if (length != TRIGA_UNKNOWN) {
		each = EMIT_INTS(graph, length / (int64_t)count);
	} else {
		/* Unlike a division, this fails if something is left over. */
		each = emit_positions(graph, emit_dim(graph, x, axis), 0);
		each = emit_reshape(graph, TRIGA_RESHAPE_TO, each, EMIT_INTS(graph, count, -1));
		each = emit_dim(graph, each, 1);
	}
	for (size_t i = 0; i < count; i++) {
		const struct triga_value *end = emit_with(graph, TRIGA_MUL, each, (double)i + 1);

		parts[i] = emit_slice(graph, x, axis, start, end);
		start = end;
	}
}

const struct triga_value *nchw_permute(struct triga_graph *graph, const struct triga_value *x,
				       const int32_t *order, int count)
{
	int rank = checked_rank(graph, x, count), placed = 0;
	int32_t perm[2 * TRIGA_MAX_RANK] = { 0 };
	uint32_t taken = 0;

	for (; placed < count; placed++) {
		perm[placed] = checked_axis(graph, order[placed], rank);
		taken |= 1u << perm[placed];
	}
	for (int axis = 0; axis < rank; axis++) {
		if (!(taken >> axis & 1))
			perm[placed++] = axis;
	}
	return triga_graph_add_transpose(graph, x, perm, rank);
}
