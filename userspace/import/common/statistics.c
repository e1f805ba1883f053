// SPDX-License-Identifier: MIT
/* Normalisations, and the statistics that they are made of. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include <triga/importer.h>

#include "common/formulas.h"

const struct triga_value *emit_variance(struct triga_graph *graph, const struct triga_value *x,
					const struct triga_value *mean,
					const struct triga_value *axes)
{
	x = emit_unary(graph, TRIGA_SQUARE, emit_binary(graph, TRIGA_SUB, x, mean));
	return emit_reduce(graph, TRIGA_REDUCE_MEAN, x, axes, true);
}

/* The maximum is taken out, if it is finite, so that the exponentials do not overflow. */
const struct triga_value *emit_log_sum_exp(struct triga_graph *graph, const struct triga_value *x,
					   const struct triga_value *axes, bool keep_axes)
{
	const struct triga_value *y = emit_real(graph, x);
	const struct triga_value *shift = emit_reduce(graph, TRIGA_REDUCE_MAX, y, axes, true);
	const struct triga_value *finite =
		emit_with(graph, TRIGA_LESS, emit_unary(graph, TRIGA_ABS, shift), INFINITY);

	shift = emit_select(graph, finite, shift, emit_like(graph, y, 0));
	y = emit_unary(graph, TRIGA_EXP, emit_binary(graph, TRIGA_SUB, y, shift));
	y = emit_unary(graph, TRIGA_LOG, emit_reduce(graph, TRIGA_REDUCE_SUM, y, axes, keep_axes));
	shift = emit_reduce(graph, TRIGA_REDUCE_SUM, shift, axes, keep_axes);
	return emit_cast_like(graph, emit_binary(graph, TRIGA_ADD, y, shift), x);
}

const struct triga_value *emit_lp_norm(struct triga_graph *graph, const struct triga_value *x,
				       const struct triga_value *axes, int p)
{
	if (p != 1 && p != 2)
		triga_graph_fail(graph, -EINVAL, "p is %d, but must be 1 or 2", p);
	x = emit_unary(graph, p == 1 ? TRIGA_ABS : TRIGA_SQUARE, emit_real(graph, x));
	x = emit_reduce(graph, TRIGA_REDUCE_SUM, x, axes, true);
	return p == 1 ? x : emit_unary(graph, TRIGA_SQRT, x);
}

const struct triga_value *emit_lp_normalise(struct triga_graph *graph, const struct triga_value *x,
					    const struct triga_value *axes, int p)
{
	const struct triga_value *real = emit_real(graph, x);
	const struct triga_value *norm = emit_lp_norm(graph, real, axes, p);
	const struct triga_value *is_zero = emit_with(graph, TRIGA_EQUAL, norm, 0);

	norm = emit_select(graph, is_zero, emit_like(graph, real, 1), norm);
	return emit_cast_like(graph, emit_binary(graph, TRIGA_DIV, real, norm), x);
}

/* To a pool, [before, axis, after] is a row of pixels, so its window runs along the axis. */
const struct triga_value *emit_lrn(struct triga_graph *graph, const struct triga_value *x,
				   const struct lrn *lrn)
{
	int axis = lrn->axis < 0 ? checked_axis(graph, lrn->axis, checked_rank(graph, x, 1)) :
				   lrn->axis;
	const struct triga_value *real = emit_real(graph, x);
	const struct triga_value *before = emit_extent(graph, x, 0, axis);
	const struct triga_value *length = emit_dim(graph, x, axis);
	const struct triga_value *after = emit_extent(graph, x, axis + INT64_C(1), TO_END);
	const struct triga_value *y = emit_unary(graph, TRIGA_SQUARE, real);
	struct triga_pool_attrs attrs = {
		.kind = TRIGA_POOL_MEAN_PADDED,
		.kernel = { lrn->size },
		.window = { .before = { (lrn->size - INT64_C(1)) / 2 },
			    .after = { lrn->size / 2 } },
	};

	y = emit_reshape(graph, TRIGA_RESHAPE_TO, y, EMIT_JOIN(graph, before, length, after));
	y = TRIGA_ADD_NODE(graph, TRIGA_OP_POOL, &attrs, y);
	y = emit_reshape(graph, TRIGA_RESHAPE_TO, y, emit_shape(graph, x));
	y = emit_with(graph, TRIGA_MUL, y, lrn->alpha);
	y = emit_with(graph, TRIGA_ADD, y, lrn->bias);
	y = emit_with(graph, TRIGA_POW, y, lrn->beta);
	return emit_cast_like(graph, emit_binary(graph, TRIGA_DIV, real, y), x);
}

/* Training needs the numbers that are folded into @product: see TRIGA_BATCH_NORM_NAME. */
static void name_statistics(struct triga_graph *graph, const struct triga_value *product,
			    const struct triga_value *const parts[TRIGA_BATCH_NORM_PARTS])
{
	char name[64];

	for (int part = 0; part < TRIGA_BATCH_NORM_PARTS; part++) {
		if (!triga_value_is_constant(parts[part]))
			return;
	}
	for (int part = 0; part < TRIGA_BATCH_NORM_PARTS; part++) {
		snprintf(name, sizeof(name), TRIGA_BATCH_NORM_NAME, triga_value_index(product),
			 part);
		if (!triga_graph_find(graph, name))
			triga_graph_name(graph, parts[part], name);
	}
}

const struct triga_value *emit_batch_norm(struct triga_graph *graph, const struct triga_value *x,
					  const struct batch_norm *norm)
{
	const struct triga_value *y = emit_real(graph, x);
	const struct triga_value *scale = norm->scale ? emit_cast_like(graph, norm->scale, y) :
							emit_like(graph, y, 1);
	const struct triga_value *bias = norm->bias ? emit_cast_like(graph, norm->bias, y) :
						      emit_like(graph, y, 0);
	const struct triga_value *factor = emit_cast_like(graph, norm->variance, y);
	const struct triga_value *shift = emit_cast_like(graph, norm->mean, y);
	const struct triga_value *parts[] = { scale, bias, shift, factor,
					      emit_like(graph, y, norm->epsilon) };

	factor = emit_unary(graph, TRIGA_SQRT, emit_with(graph, TRIGA_ADD, factor, norm->epsilon));
	factor = emit_binary(graph, TRIGA_DIV, scale, factor);
	shift = emit_binary(graph, TRIGA_SUB, bias, emit_binary(graph, TRIGA_MUL, shift, factor));
	y = emit_binary(graph, TRIGA_MUL, y, emit_column(graph, factor, norm->trailing));
	name_statistics(graph, y, parts);
	y = emit_binary(graph, TRIGA_ADD, y, emit_column(graph, shift, norm->trailing));
	return emit_cast_like(graph, y, x);
}

const struct triga_value *emit_group_norm(struct triga_graph *graph, const struct triga_value *x,
					  int64_t groups, const struct triga_value *scale,
					  const struct triga_value *bias, float epsilon)
{
	struct triga_norm_attrs last_two = { .axes = 3, .epsilon = epsilon };
	const struct triga_value *form = EMIT_INTS(graph, groups, -1, 1);
	const struct triga_value *outer = EMIT_INTS(graph, 0, groups);
	const struct triga_value *members, *y;
	int64_t channels = dim_of(x, 1);

	if (groups < 1 || (channels != TRIGA_UNKNOWN && channels % groups))
		triga_graph_fail(graph, -EINVAL,
				 "%" PRId64 " channels do not make %" PRId64 " equal groups",
				 channels, groups);
	if (scale)
		scale = emit_reshape(graph, TRIGA_RESHAPE_TO, scale, form);
	if (bias)
		bias = emit_reshape(graph, TRIGA_RESHAPE_TO, bias, form);
	members = emit_with(graph, TRIGA_DIV, emit_dim(graph, x, 1), (double)groups);
	y = emit_reshape(graph, TRIGA_RESHAPE_KEEP_ZEROS, x,
			 EMIT_JOIN(graph, outer, members, emit_extent(graph, x, 2, TO_END)));
	y = TRIGA_ADD_NODE(graph, TRIGA_OP_NORM, &last_two, y, scale, bias);
	return emit_reshape(graph, TRIGA_RESHAPE_TO, y, emit_shape(graph, x));
}
