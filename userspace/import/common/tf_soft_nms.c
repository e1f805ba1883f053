// SPDX-License-Identifier: MIT
/* Soft non-maximum suppression, as a loop that takes one box at a time. */
#include <math.h>

#include <triga/flow.h>

#include "common/tf.h"

/* low, high: the corners of the boxes, each [boxes, 2]. */
struct soft_nms {
	struct triga_graph *graph;
	const struct tf_soft_nms *given;
	const struct triga_value *low;
	const struct triga_value *high;
};

static const struct triga_value *area_between(struct triga_graph *graph,
					      const struct triga_value *low,
					      const struct triga_value *high)
{
	const struct triga_value *sides =
		emit_with(graph, TRIGA_MAX, emit_binary(graph, TRIGA_SUB, high, low), 0);

	return emit_reduce(graph, TRIGA_REDUCE_PRODUCT, sides, EMIT_INTS(graph, -1), false);
}

/* The intersection over the union of each box and box @index. */
static const struct triga_value *overlaps(const struct soft_nms *nms,
					  const struct triga_value *index)
{
	struct triga_graph *graph = nms->graph;
	const struct triga_value *low = emit_gather(graph, nms->low, 0, index);
	const struct triga_value *high = emit_gather(graph, nms->high, 0, index);
	const struct triga_value *both =
		area_between(graph, emit_binary(graph, TRIGA_MAX, nms->low, low),
			     emit_binary(graph, TRIGA_MIN, nms->high, high));
	const struct triga_value *either = area_between(graph, nms->low, nms->high);

	either = emit_binary(graph, TRIGA_ADD, either, area_between(graph, low, high));
	either = emit_binary(graph, TRIGA_SUB, either, both);
	return emit_select(graph, emit_with(graph, TRIGA_EQUAL, both, 0), both,
			   emit_binary(graph, TRIGA_DIV, both, either));
}

/* @scores, with -INFINITY for those that do not pass the threshold. */
static const struct triga_value *passing(const struct soft_nms *nms,
					 const struct triga_value *scores)
{
	struct triga_graph *graph = nms->graph;

	return emit_select(graph,
			   emit_binary(graph, TRIGA_LESS, nms->given->score_threshold, scores),
			   scores, emit_like(graph, scores, -INFINITY));
}

static const struct triga_value *any_left(struct triga_graph *graph,
					  const struct triga_value *scores)
{
	scores = emit_binary(graph, TRIGA_LESS, emit_like(graph, scores, -INFINITY), scores);
	return emit_reduce(graph, TRIGA_REDUCE_MAX, scores, NULL, false);
}

static void take_best(void *user, struct triga_iteration *iteration)
{
	const struct soft_nms *nms = user;
	struct triga_graph *graph = nms->graph;
	const struct triga_value *scores = iteration->carried[0];
	const struct triga_value *best =
		emit_reduce(graph, TRIGA_REDUCE_ARGMAX, scores, EMIT_INTS(graph, 0), false);
	const struct triga_value *overlap = overlaps(nms, best), *limit = nms->given->iou_threshold;
	const struct triga_value *decay = emit_unary(graph, TRIGA_SQUARE, overlap);
	const struct triga_value *gone = emit_binary(
		graph, TRIGA_EQUAL, emit_positions(graph, emit_dim(graph, scores, 0), 0), best);

	iteration->stacked[0] = best;
	iteration->stacked[1] = emit_gather(graph, scores, 0, best);
	decay = emit_binary(graph, TRIGA_DIV, emit_with(graph, TRIGA_MUL, decay, -0.5),
			    nms->given->sigma);
	scores = emit_binary(graph, TRIGA_MUL, scores, emit_unary(graph, TRIGA_EXP, decay));
	if (limit)
		gone = emit_binary(graph, TRIGA_OR, gone,
				   emit_binary(graph, TRIGA_LESS_EQUAL, limit, overlap));
	scores = emit_select(graph, gone, emit_like(graph, scores, -INFINITY), scores);
	iteration->next[0] = passing(nms, scores);
	iteration->condition = any_left(graph, iteration->next[0]);
}

void tf_soft_nms(struct triga_graph *graph, const struct tf_soft_nms *given,
		 const struct triga_value *outputs[3])
{
	struct soft_nms nms = { graph, given };
	const struct triga_value *scores = passing(&nms, tf_with_rank(graph, given->scores, 1));
	const struct triga_value *corners =
		emit_reshape(graph, TRIGA_RESHAPE_TO, given->boxes,
			     EMIT_JOIN(graph, emit_dim(graph, scores, 0), EMIT_INTS(graph, 2, 2)));
	struct triga_loop loop = {
		.size = sizeof(loop),
		.trips = tf_list(graph, given->most, "the number of boxes"),
		.condition = any_left(graph, scores),
		.initial = &scores,
		.carried_count = 1,
		.stacked_count = 2,
		.body = take_best,
		.user = &nms,
		.fixed_shapes = true,
	};
	const struct triga_value *found[3] = { 0 };

	nms.low = emit_reduce(graph, TRIGA_REDUCE_MIN, corners, EMIT_INTS(graph, 1), false);
	nms.high = emit_reduce(graph, TRIGA_REDUCE_MAX, corners, EMIT_INTS(graph, 1), false);
	triga_graph_add_loop(graph, &loop, found);
	outputs[0] = emit_cast(graph, found[1], TRIGA_INT32);
	outputs[1] = found[2];
	outputs[2] =
		emit_cast(graph, emit_scalar(graph, emit_dim(graph, found[1], 0)), TRIGA_INT32);
	for (int i = 0; i < 2 && given->padded; i++)
		outputs[i] = tf_fit(graph, outputs[i], 0, loop.trips);
}
