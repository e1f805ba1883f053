// SPDX-License-Identifier: MIT
/* TensorFlow's arithmetic that is no single op of Triga's. */
#include <errno.h>

#include "common/tf.h"

const struct triga_value *tf_floor_div(struct triga_graph *graph, const struct triga_value *a,
				       const struct triga_value *b)
{
	const struct triga_value *quotient = emit_binary(graph, TRIGA_DIV, a, b);
	const struct triga_value *floored, *truncated, *same;

	if (triga_type_is_float(triga_value_type(a)))
		return emit_unary(graph, TRIGA_FLOOR, quotient);
	/* The two remainders differ just where rounding towards zero has rounded up. */
	floored = emit_binary(graph, TRIGA_MOD, a, b);
	truncated = emit_binary(graph, TRIGA_FMOD, a, b);
	same = emit_binary(graph, TRIGA_EQUAL, floored, truncated);
	return emit_select(graph, same, quotient, emit_with(graph, TRIGA_SUB, quotient, 1));
}

/* Floats are counted in their own type: in a wider one, 0.3f holds 0.1f more than three times. */
const struct triga_value *tf_range(struct triga_graph *graph, const struct triga_value *start,
				   const struct triga_value *limit, const struct triga_value *step)
{
	const struct triga_value *count, *steps;

	start = emit_scalar(graph, start);
	limit = emit_scalar(graph, limit);
	step = emit_scalar(graph, step);
	if (!triga_type_is_float(triga_value_type(start)))
		return triga_graph_add_node(graph, TRIGA_OP_IOTA, NULL, 0,
					    TRIGA_INPUTS(start, limit, step), NULL);
	count = emit_binary(graph, TRIGA_DIV, emit_binary(graph, TRIGA_SUB, limit, start), step);
	steps = emit_binary(graph, TRIGA_MUL, emit_positions(graph, count, 0), step);
	return emit_binary(graph, TRIGA_ADD, steps, start);
}

static const struct triga_value *transpose_matrices(struct triga_graph *graph,
						    const struct triga_value *x)
{
	int32_t perm[TRIGA_MAX_RANK];
	int rank = tf_rank(graph, x, 2);

	for (int axis = 0; axis < rank; axis++)
		perm[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
	return triga_graph_add_transpose(graph, x, perm, rank);
}

const struct triga_value *tf_matmul(struct triga_graph *graph, const struct triga_value *a,
				    const struct triga_value *b, bool transpose_a, bool transpose_b)
{
	struct triga_matmul_attrs attrs = { .transpose_b = transpose_b };

	return TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &attrs,
			      transpose_a ? transpose_matrices(graph, a) : a, b);
}

static const struct triga_value *round_half_up(struct triga_graph *graph,
					       const struct triga_value *x)
{
	return emit_unary(graph, TRIGA_FLOOR, emit_with(graph, TRIGA_ADD, x, 0.5));
}

/*
 * The range is first moved so that zero is one of its steps. A rounding error decides
 * which step an element takes, so the arithmetic is in TensorFlow's order.
 */
const struct triga_value *tf_fake_quant(struct triga_graph *graph, const struct triga_value *x,
					const struct triga_value *low,
					const struct triga_value *high, int bits, bool narrow_range)
{
	const struct triga_value *width, *steps, *scale, *inverse, *zero, *unused;
	double first = narrow_range, last;

	if (bits < 2 || bits > 16) {
		triga_graph_fail(graph, -EINVAL, "it has %d bits, but needs from 2 to 16", bits);
		return NULL;
	}
	last = (1 << bits) - 1;
	steps = emit_like(graph, x, last - first);
	width = emit_binary(graph, TRIGA_SUB, high, low);
	unused = emit_with(graph, TRIGA_EQUAL, width, 0);
	scale = emit_binary(graph, TRIGA_DIV, width, steps);
	width = emit_select(graph, unused, steps, width);
	inverse = emit_binary(graph, TRIGA_DIV, steps, width);
	zero = emit_binary(graph, TRIGA_DIV, low, emit_binary(graph, TRIGA_DIV, width, steps));
	zero = emit_binary(graph, TRIGA_SUB, emit_like(graph, x, first), zero);
	zero = emit_with(graph, TRIGA_MIN, emit_with(graph, TRIGA_MAX, zero, first), last);
	zero = round_half_up(graph, zero);
	low = emit_binary(graph, TRIGA_SUB, emit_like(graph, x, first), zero);
	high = emit_binary(graph, TRIGA_SUB, emit_like(graph, x, last), zero);
	zero = emit_unary(graph, TRIGA_NEG, low);
	low = emit_binary(graph, TRIGA_MUL, low, scale);
	x = emit_binary(graph, TRIGA_MIN, x, emit_binary(graph, TRIGA_MUL, high, scale));
	x = emit_binary(graph, TRIGA_SUB, emit_binary(graph, TRIGA_MAX, x, low), low);
	x = emit_binary(graph, TRIGA_SUB, emit_binary(graph, TRIGA_MUL, x, inverse), zero);
	return emit_binary(graph, TRIGA_MUL, round_half_up(graph, x), scale);
}

/* For each place in a matrix, its column less its row. */
static const struct triga_value *heights(struct triga_graph *graph, const struct triga_value *rows,
					 const struct triga_value *columns)
{
	rows = emit_positions(graph, rows, 1);
	return emit_binary(graph, TRIGA_SUB, emit_positions(graph, columns, 0), rows);
}

const struct triga_value *tf_set_diagonal(struct triga_graph *graph, const struct triga_value *x,
					  const struct triga_value *diagonal)
{
	const struct triga_value *length = emit_dim(graph, diagonal, -1);
	const struct triga_value *rows = x ? emit_dim(graph, x, -2) : length;
	const struct triga_value *columns = x ? emit_dim(graph, x, -1) : length;
	const struct triga_value *on =
		emit_with(graph, TRIGA_EQUAL, heights(graph, rows, columns), 0);

	if (x) {
		const struct triga_value *last = EMIT_INTS(graph, -1);
		const struct triga_value *pads = emit_binary(graph, TRIGA_SUB, columns, length);

		pads = EMIT_JOIN(graph, EMIT_INTS(graph, 0), pads);
		diagonal = tf_with_length(graph, diagonal, -1,
					  emit_binary(graph, TRIGA_MIN, rows, columns));
		diagonal = triga_graph_add_node(graph, TRIGA_OP_PAD, NULL, 0,
						TRIGA_INPUTS(diagonal, pads, NULL, last), NULL);
	}
	diagonal = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, diagonal, EMIT_INTS(graph, -2));
	return emit_select(graph, on, diagonal, x ?: emit_like(graph, diagonal, 0));
}

static const struct triga_value *within(struct triga_graph *graph, const struct triga_value *height,
					const struct triga_value *limit)
{
	limit = emit_scalar(graph, tf_integers(graph, limit, "the number of diagonals"));
	height = emit_binary(graph, TRIGA_LESS_EQUAL, height, limit);
	return emit_binary(graph, TRIGA_OR, height, emit_with(graph, TRIGA_LESS, limit, 0));
}

const struct triga_value *tf_band_part(struct triga_graph *graph, const struct triga_value *x,
				       const struct triga_value *lower,
				       const struct triga_value *upper)
{
	const struct triga_value *rows = emit_dim(graph, x, -2);
	const struct triga_value *height = heights(graph, rows, emit_dim(graph, x, -1));
	const struct triga_value *below =
		within(graph, emit_unary(graph, TRIGA_NEG, height), lower);

	return emit_select(graph,
			   emit_binary(graph, TRIGA_AND, below, within(graph, height, upper)), x,
			   emit_like(graph, x, 0));
}
