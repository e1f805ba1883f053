// SPDX-License-Identifier: MIT
/* These rules compute again what the op had inside it, rather than keep that. */
#include "rules.h"

static const struct triga_value *softmax_gradient(struct triga_graph *graph,
						  const struct triga_value *y,
						  const struct triga_value *dy, uint32_t axes)
{
	const struct triga_value *mean =
		reduced(graph, TRIGA_REDUCE_SUM, multiply(graph, y, dy), axes);

	return multiply(graph, y, subtract(graph, dy, mean));
}

void softmax_rule(struct backward *back)
{
	const struct triga_softmax_attrs *attrs = back->attrs;
	uint32_t axes = AXIS_BIT(axis_of(back, attrs->axis));
	struct triga_graph *graph = back->graph;
	const struct triga_value *shares, *total;

	if (!attrs->log) {
		give(back, 0, softmax_gradient(graph, back->y, back->dy, axes));
		return;
	}
	shares = triga_graph_add_unary(graph, TRIGA_EXP, back->y);
	total = reduced(graph, TRIGA_REDUCE_SUM, back->dy, axes);
	give(back, 0, subtract(graph, back->dy, multiply(graph, shares, total)));
}

void norm_rule(struct backward *back)
{
	const struct triga_norm_attrs *attrs = back->attrs;
	const struct triga_value *x = back->x, *dy = back->dy, *deviation, *along;
	uint32_t axes = triga_node_axes(back->node);
	struct triga_graph *graph = back->graph;

	if (!attrs->rms)
		x = subtract(graph, x, reduced(graph, TRIGA_REDUCE_MEAN, x, axes));
	deviation = reduced(graph, TRIGA_REDUCE_MEAN, multiply(graph, x, x), axes);
	deviation = triga_graph_add_unary(graph, TRIGA_SQRT,
					  with_number(graph, TRIGA_ADD, deviation, attrs->epsilon));
	x = divide(graph, x, deviation);
	give(back, 1, multiply(graph, dy, x));
	give(back, 2, dy);
	if (input_of(back, 1))
		dy = multiply(graph, dy, input_of(back, 1));
	along = multiply(graph, x, reduced(graph, TRIGA_REDUCE_MEAN, multiply(graph, dy, x), axes));
	if (!attrs->rms)
		dy = subtract(graph, dy, reduced(graph, TRIGA_REDUCE_MEAN, dy, axes));
	give(back, 0, divide(graph, subtract(graph, dy, along), deviation));
}

void attention_rule(struct backward *back)
{
	float scale = ((const struct triga_attention_attrs *)back->attrs)->scale;
	const struct triga_value *queries = back->x, *keys = input_of(back, 1);
	const struct triga_value *values = input_of(back, 2), *mask = input_of(back, 3);
	struct triga_graph *graph = back->graph;
	const struct triga_value *scores = scaled(graph, matmul(graph, queries, keys, true), scale);
	const struct triga_value *shares =
		softmax(graph, mask ? add(graph, scores, mask) : scores, false);

	give(back, 2, matmul(graph, swapped(graph, shares, -1, -2), back->dy, false));
	scores = softmax_gradient(graph, shares, matmul(graph, back->dy, values, true),
				  AXIS_BIT(rank_of(queries) - 1));
	give(back, 3, scores);
	scores = scaled(graph, scores, scale);
	give(back, 0, matmul(graph, scores, keys, false));
	give(back, 1, matmul(graph, swapped(graph, scores, -1, -2), queries, false));
}
