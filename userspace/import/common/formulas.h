/* SPDX-License-Identifier: MIT */
/*
 * Lowerings that belong to no one format. They fail the graph on bad arguments, and take
 * the NULL of a failed one. Dimensions may be unknown, and a negative axis counts from the
 * end. Lists of axes are int64 vectors, NULL for all. Results have the input's type.
 */
#ifndef TRIGA_IMPORT_FORMULAS_H
#define TRIGA_IMPORT_FORMULAS_H

#include "common/emit.h"

#define EINSUM_MAX_OPERANDS 8

/* Checks, in arrange.c */

/* The rank of @x, which must be known and at least @least; @least on failure. */
int checked_rank(struct triga_graph *graph, const struct triga_value *x, int least);

/* @axis counted from the start; 0 on failure. */
int checked_axis(struct triga_graph *graph, int64_t axis, int rank);

/* Functions of one element, in functions.c */

const struct triga_value *emit_activation(struct triga_graph *graph, enum triga_unary kind,
					  const struct triga_value *x, float alpha, float beta);

enum formula {
	FORMULA_ACOS,
	FORMULA_ACOSH,
	FORMULA_ASIN,
	FORMULA_ASINH,
	FORMULA_ATANH,
	FORMULA_COSH,
	FORMULA_SINH,
};

const struct triga_value *emit_formula(struct triga_graph *graph, enum formula formula,
				       const struct triga_value *x);

/* The angle of the point (@x, @y), as C's atan2(). */
const struct triga_value *emit_atan2(struct triga_graph *graph, const struct triga_value *y,
				     const struct triga_value *x);

/* To the nearest whole number, with ties away from zero. */
const struct triga_value *emit_round_away(struct triga_graph *graph, const struct triga_value *x);

/* x * sigmoid(alpha * x) */
const struct triga_value *emit_swish(struct triga_graph *graph, const struct triga_value *x,
				     float alpha);

/* x / (1 + |x|) */
const struct triga_value *emit_softsign(struct triga_graph *graph, const struct triga_value *x);

/* max(x, 0) + min(alpha * expm1(x / alpha), 0) */
const struct triga_value *emit_celu(struct triga_graph *graph, const struct triga_value *x,
				    float alpha);

/* x > bound ? x : 0 */
const struct triga_value *emit_thresholded_relu(struct triga_graph *graph,
						const struct triga_value *x, float bound);

/* x > bound ? x - bias : x < -bound ? x + bias : 0 */
const struct triga_value *emit_shrink(struct triga_graph *graph, const struct triga_value *x,
				      float bound, float bias);

/* Statistics, in statistics.c */

/* The mean of the squares of @x less its @mean. The axes stay. */
const struct triga_value *emit_variance(struct triga_graph *graph, const struct triga_value *x,
					const struct triga_value *mean,
					const struct triga_value *axes);

const struct triga_value *emit_log_sum_exp(struct triga_graph *graph, const struct triga_value *x,
					   const struct triga_value *axes, bool keep_axes);

/* The @p-norm over @axes, which stay, for a @p of 1 or 2. It has the type of emit_real(). */
const struct triga_value *emit_lp_norm(struct triga_graph *graph, const struct triga_value *x,
				       const struct triga_value *axes, int p);

/* @x divided by that norm; 0 where the norm is. */
const struct triga_value *emit_lp_normalise(struct triga_graph *graph, const struct triga_value *x,
					    const struct triga_value *axes, int p);

/*
 * x / (bias + alpha * mean of the squares in a window of @size along @axis) ^ beta.
 * The mean counts the zeros outside, and an even window reaches further up than down.
 */
struct lrn {
	int axis;
	int32_t size;
	float alpha;
	float beta;
	float bias;
};

const struct triga_value *emit_lrn(struct triga_graph *graph, const struct triga_value *x,
				   const struct lrn *lrn);

/* The scale and the bias may be NULL. @trailing: how many axes of x follow its channels. */
struct batch_norm {
	const struct triga_value *scale;
	const struct triga_value *bias;
	const struct triga_value *mean;
	const struct triga_value *variance;
	float epsilon;
	int trailing;
};

const struct triga_value *emit_batch_norm(struct triga_graph *graph, const struct triga_value *x,
					  const struct batch_norm *norm);

/* @x is channels-first. @scale and @bias are NULL, or have a number per channel or per group. */
const struct triga_value *emit_group_norm(struct triga_graph *graph, const struct triga_value *x,
					  int64_t groups, const struct triga_value *scale,
					  const struct triga_value *bias, float epsilon);

/* Movement and indexing, in arrange.c */

/* The shape of @x with the vector @lengths in the place of @axis, which is not negative. */
const struct triga_value *emit_shape_with(struct triga_graph *graph, const struct triga_value *x,
					  int axis, const struct triga_value *lengths);

/* @x, whose rank must be known, with one axis taken out and put in elsewhere. */
const struct triga_value *emit_move_axis(struct triga_graph *graph, const struct triga_value *x,
					 int from, int to);

/* @repeats: an integer vector with a count for each axis. */
const struct triga_value *emit_tile(struct triga_graph *graph, const struct triga_value *x,
				    const struct triga_value *repeats);

/* How the channels of an image of blocks count a block's rows, columns and depth. */
enum block_order {
	BLOCKS_DEPTH_LAST, /* TensorFlow; ONNX's DCR and SpaceToDepth */
	BLOCKS_DEPTH_FIRST, /* PyTorch's pixel shuffle; ONNX's CRD */
};

/* Both take and give a channels-first image of rank 4. */
const struct triga_value *emit_depth_to_space(struct triga_graph *graph,
					      const struct triga_value *x, int32_t side,
					      enum block_order order);
const struct triga_value *emit_space_to_depth(struct triga_graph *graph,
					      const struct triga_value *x, int32_t side,
					      enum block_order order);

/*
 * A new @axis of length @depth, with @on at each index and @off elsewhere. The last
 * three have one element each. A negative index matches nothing.
 */
const struct triga_value *emit_one_hot(struct triga_graph *graph, const struct triga_value *indices,
				       int axis, const struct triga_value *depth,
				       const struct triga_value *on, const struct triga_value *off);

/* For each element of the last two axes of @x, how far it is above the main diagonal. */
const struct triga_value *emit_diagonals(struct triga_graph *graph, const struct triga_value *x);

/* The int64 coordinates [rank, count] of the elements that are not zero. */
const struct triga_value *emit_nonzero(struct triga_graph *graph, const struct triga_value *x);

/* Reverse the first lengths[i] steps of each batch i. A length past the end fails the run. */
const struct triga_value *emit_reverse_sequences(struct triga_graph *graph,
						 const struct triga_value *x,
						 const struct triga_value *lengths, int batch_axis,
						 int time_axis);

/* The distinct slices along an axis. All but @values are int64 vectors. */
struct unique {
	const struct triga_value *values;
	const struct triga_value *first_places;
	const struct triga_value
		*inverse; /* for each slice of the input, which of the values it is */
	const struct triga_value *counts;
};

/* Unless @sorted, they are in the order of their first places. */
struct unique emit_unique(struct triga_graph *graph, const struct triga_value *x, int axis,
			  bool sorted);

/* Products, in einsum.c */

/* @x times the transpose of @weights. @bias may be NULL. */
const struct triga_value *emit_dense(struct triga_graph *graph, const struct triga_value *x,
				     const struct triga_value *weights,
				     const struct triga_value *bias);

/* As NumPy's matmul(), which also takes vectors. */
const struct triga_value *emit_matmul(struct triga_graph *graph, const struct triga_value *a,
				      const struct triga_value *b);

/* @equation: the @bytes of NumPy's notation, which need not end in a NUL. */
const struct triga_value *emit_einsum(struct triga_graph *graph, const char *equation, size_t bytes,
				      const struct triga_value *const *operands, size_t count);

#endif
