// SPDX-License-Identifier: MIT
#include <math.h>

#include "onnx/ops/heads.h"

enum {
	BATCH,
	HEADS,
	STEPS,
	DEPTH
};

const struct triga_value *heads_split(struct triga_graph *graph, const struct triga_value *x,
				      int64_t count)
{
	const struct triga_value *heads = EMIT_INTS(graph, count);
	const struct triga_value *depth = over(graph, emit_dim(graph, x, -1), heads);

	return TRANSPOSED(graph, RESHAPED(graph, x, emit_dims(graph, x, 0, -1), heads, depth), 0, 2,
			  1, 3);
}

const struct triga_value *heads_merge(struct triga_graph *graph, const struct triga_value *x)
{
	x = TRANSPOSED(graph, x, 0, 2, 1, 3);
	return RESHAPED(graph, x, emit_dims(graph, x, 0, 2), emit_extent(graph, x, 2, TO_END));
}

const struct triga_value *heads_append(struct triga_graph *graph, const struct triga_value *past,
				       const struct triga_value *x)
{
	return past ? JOINED(graph, STEPS, past, x) : x;
}

static const struct triga_value *angles(struct triga_graph *graph, const struct triga_value *table,
					const struct triga_value *pairs,
					const struct triga_value *positions)
{
	if (positions)
		table = emit_gather(graph, table, 0, positions);
	table = emit_slice(graph, table, -1, EMIT_INTS(graph, 0), pairs);
	return with_axis(graph, RESHAPED(graph, table, emit_dims(graph, table, 0, 2), pairs),
			 HEADS);
}

const struct triga_value *heads_rotate(struct triga_graph *graph, const struct triga_value *x,
				       const struct rotation *rotation,
				       const struct triga_value *positions)
{
	const struct triga_value *cosines =
		angles(graph, rotation->cosines, rotation->pairs, positions);
	const struct triga_value *sines =
		angles(graph, rotation->sines, rotation->pairs, positions);
	const struct triga_value *two = EMIT_INTS(graph, 2);
	const struct triga_value *width = times(graph, rotation->pairs, two);
	const struct triga_value *outer = emit_dims(graph, x, 0, DEPTH);
	const struct triga_value *y = emit_slice(graph, x, DEPTH, EMIT_INTS(graph, 0), width);
	const struct triga_value *rest =
		emit_slice(graph, x, DEPTH, width, EMIT_INTS(graph, TO_END));
	const struct triga_value *first, *second, *real, *imaginary;
	int axis = rotation->interleaved ? DEPTH + 1 : DEPTH;

	y = rotation->interleaved ? RESHAPED(graph, y, outer, rotation->pairs, two) :
				    RESHAPED(graph, y, outer, two, rotation->pairs);
	first = part_of(graph, y, axis, 0, 1);
	second = part_of(graph, y, axis, 1, 2);
	cosines = with_axis(graph, cosines, axis);
	sines = with_axis(graph, sines, axis);
	real = minus(graph, times(graph, first, cosines), times(graph, second, sines));
	imaginary = plus(graph, times(graph, first, sines), times(graph, second, cosines));
	y = RESHAPED(graph, JOINED(graph, axis, real, imaginary), outer, width);
	return dim_of(rest, DEPTH) ? JOINED(graph, DEPTH, y, rest) : y;
}

void attention_add_bias(struct triga_graph *graph, struct attention *attention,
			const struct triga_value *bias)
{
	if (bias)
		attention->mask = plus_optional(
			graph, emit_cast_like(graph, bias, attention->queries), attention->mask);
}

void attention_allow(struct triga_graph *graph, struct attention *attention,
		     const struct triga_value *allowed, double penalty)
{
	const struct triga_value *zero = emit_like(graph, attention->queries, 0);

	attention_add_bias(graph, attention,
			   emit_select(graph, allowed, zero, emit_like(graph, zero, penalty)));
}

const struct triga_value *attention_keys(struct triga_graph *graph,
					 const struct attention *attention)
{
	return emit_positions(graph, emit_dim(graph, attention->keys, STEPS), 0);
}

const struct triga_value *attention_queries(struct triga_graph *graph,
					    const struct attention *attention,
					    const struct triga_value *past)
{
	return plus_optional(
		graph, emit_positions(graph, emit_dim(graph, attention->queries, STEPS), 1), past);
}

void attention_make_causal(struct triga_graph *graph, struct attention *attention,
			   const struct triga_value *past)
{
	const struct triga_value *keys = attention_keys(graph, attention);
	const struct triga_value *own = attention_queries(graph, attention, past);

	attention_allow(graph, attention, emit_binary(graph, TRIGA_LESS_EQUAL, keys, own),
			-INFINITY);
}

const struct triga_value *attention_clear_blind(struct triga_graph *graph,
						const struct attention *attention,
						const struct triga_value *x)
{
	const struct triga_value *mask = attention->mask, *best;

	if (rank_of(mask) < 1)
		mask = emit_broadcast(graph, mask, EMIT_INTS(graph, 1));
	best = emit_reduce(graph, TRIGA_REDUCE_MAX, mask, EMIT_INTS(graph, -1), true);
	return emit_select(graph, emit_with(graph, TRIGA_EQUAL, best, -INFINITY),
			   emit_like(graph, x, 0), x);
}

/* The head of @x for each head of the @queries. Unequal groups run out of range. */
static const struct triga_value *shared_heads(struct triga_graph *graph,
					      const struct triga_value *x,
					      const struct triga_value *queries)
{
	const struct triga_value *count, *group;

	if (dim_of(x, HEADS) != TRIGA_UNKNOWN && dim_of(x, HEADS) == dim_of(queries, HEADS))
		return x;
	count = emit_dim(graph, queries, HEADS);
	group = over(graph, count, emit_dim(graph, x, HEADS));
	return emit_gather(graph, x, HEADS, over(graph, emit_positions(graph, count, 0), group));
}

static const struct triga_value *apply_in_stages(struct triga_graph *graph,
						 struct attention *attention)
{
	struct triga_matmul_attrs transposed = { .transpose_b = true };
	struct triga_softmax_attrs softmax = { .axis = -1 };
	const struct triga_value *queries = emit_real(graph, attention->queries);
	const struct triga_value *y = TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &transposed, queries,
						     emit_real(graph, attention->keys));
	const struct triga_value **scores = attention->scores;

	y = emit_with(graph, TRIGA_MUL, y, attention->scale);
	scores[SCORES_SCALED] = y;
	if (attention->cap > 0) {
		y = emit_unary(graph, TRIGA_TANH, emit_with(graph, TRIGA_DIV, y, attention->cap));
		y = emit_with(graph, TRIGA_MUL, y, attention->cap);
	}
	scores[SCORES_CAPPED] = y;
	if (attention->mask)
		y = plus(graph, y, emit_real(graph, attention->mask));
	scores[SCORES_MASKED] = y;
	if (attention->precision)
		y = emit_cast(graph, y, attention->precision);
	y = emit_cast_like(graph, TRIGA_ADD_NODE(graph, TRIGA_OP_SOFTMAX, &softmax, y), queries);
	scores[SCORES_WEIGHTS] = y;
	for (int stage = 0; attention->shows_scores && stage < SCORES_STAGES; stage++)
		scores[stage] = emit_cast_like(graph, scores[stage], attention->queries);
	y = emit_matmul(graph, y, emit_real(graph, attention->values));
	return emit_cast_like(graph, y, attention->queries);
}

const struct triga_value *attention_apply(struct triga_graph *graph, struct attention *attention)
{
	const struct triga_value *queries = attention->queries;
	int64_t depth = dim_of(queries, DEPTH);
	struct triga_attention_attrs attrs;

	attention->keys = shared_heads(graph, attention->keys, queries);
	attention->values = shared_heads(graph, attention->values, queries);
	if (!attention->scale && depth == TRIGA_UNKNOWN) {
		const struct triga_value *root = emit_unary(
			graph, TRIGA_SQRT, emit_real(graph, emit_dim(graph, queries, DEPTH)));

		attention->queries = over(graph, queries, emit_cast_like(graph, root, queries));
	}
	if (!attention->scale)
		attention->scale = depth > 0 ? 1 / sqrtf((float)depth) : 1;
	if (attention->cap > 0 || attention->shows_scores || attention->precision == TRIGA_FLOAT64)
		return apply_in_stages(graph, attention);
	attrs = (struct triga_attention_attrs){ attention->scale };
	return TRIGA_ADD_NODE(graph, TRIGA_OP_ATTENTION, &attrs, attention->queries,
			      attention->keys, emit_cast_like(graph, attention->values, queries),
			      attention->mask);
}
