// SPDX-License-Identifier: MIT
/* Non-maximum suppression. */
#include <math.h>

#include <triga/flow.h>

#include "tensorflow/node.h"

/* @x, with zeros after its elements along @axis up to @length. */
static const struct triga_value *pad_to(struct triga_graph *graph, const struct triga_value *x,
					int axis, const struct triga_value *length)
{
	const struct triga_value *missing =
		emit_binary(graph, TRIGA_SUB, length, emit_dim(graph, x, axis));
	const struct triga_value *pads = EMIT_JOIN(graph, EMIT_INTS(graph, 0), missing);

	return triga_graph_add_node(graph, TRIGA_OP_PAD, NULL, 0,
				    TRIGA_INPUTS(x, pads, NULL, EMIT_INTS(graph, axis)), NULL);
}

/* The scores of the first @count of @kept, and zeros for the rest. */
static const struct triga_value *kept_scores(struct node *node, const struct triga_value *kept,
					     const struct triga_value *count)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *real =
		emit_slice(graph, kept, 0, EMIT_INTS(graph, 0), tf_list(graph, count, "the count"));

	return pad_to(graph, emit_gather(graph, node_input(node, 1), 0, real), 0,
		      emit_dim(graph, kept, 0));
}

/* low, high: the corners of the boxes, each [boxes, 2]. */
struct soft_nms {
	struct node *node;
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
	struct triga_graph *graph = nms->node->graph;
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
static const struct triga_value *passing(struct node *node, const struct triga_value *scores)
{
	struct triga_graph *graph = node->graph;

	return emit_select(graph, emit_binary(graph, TRIGA_LESS, node_input(node, 4), scores),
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
	struct triga_graph *graph = nms->node->graph;
	const struct triga_value *scores = iteration->carried[0];
	const struct triga_value *best =
		emit_reduce(graph, TRIGA_REDUCE_ARGMAX, scores, EMIT_INTS(graph, 0), false);
	const struct triga_value *decay = emit_unary(graph, TRIGA_SQUARE, overlaps(nms, best));
	const struct triga_value *taken = emit_binary(
		graph, TRIGA_EQUAL, emit_positions(graph, emit_dim(graph, scores, 0), 0), best);

	iteration->stacked[0] = best;
	iteration->stacked[1] = emit_gather(graph, scores, 0, best);
	decay = emit_binary(graph, TRIGA_DIV, emit_with(graph, TRIGA_MUL, decay, -0.5),
			    node_input(nms->node, 5));
	scores = emit_binary(graph, TRIGA_MUL, scores, emit_unary(graph, TRIGA_EXP, decay));
	scores = emit_select(graph, taken, emit_like(graph, scores, -INFINITY), scores);
	iteration->next[0] = passing(nms->node, scores);
	iteration->condition = any_left(graph, iteration->next[0]);
}

/* Each box that is taken lowers the scores of the rest. The bound on overlap plays no part. */
static const struct triga_value *lower_soft_nms(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *scores =
		passing(node, tf_with_rank(graph, node_input(node, 1), 1));
	const struct triga_value *corners =
		emit_reshape(graph, TRIGA_RESHAPE_TO, node_input(node, 0),
			     EMIT_JOIN(graph, emit_dim(graph, scores, 0), EMIT_INTS(graph, 2, 2)));
	struct soft_nms nms = {
		node,
		emit_reduce(graph, TRIGA_REDUCE_MIN, corners, EMIT_INTS(graph, 1), false),
		emit_reduce(graph, TRIGA_REDUCE_MAX, corners, EMIT_INTS(graph, 1), false),
	};
	struct triga_loop loop = {
		.size = sizeof(loop),
		.trips = node_list(node, 2),
		.condition = any_left(graph, scores),
		.initial = &scores,
		.carried_count = 1,
		.stacked_count = 2,
		.body = take_best,
		.user = &nms,
		.fixed_shapes = true,
	};
	const struct triga_value *found[3] = { 0 }, *outputs[3];

	triga_graph_add_loop(graph, &loop, found);
	outputs[0] = emit_cast(graph, found[1], TRIGA_INT32);
	outputs[1] = found[2];
	outputs[2] =
		emit_cast(graph, emit_scalar(graph, emit_dim(graph, found[1], 0)), TRIGA_INT32);
	for (int i = 0; i < 2 && node_flag(node, "pad_to_max_output_size", false); i++)
		outputs[i] = pad_to(graph, outputs[i], 0, loop.trips);
	return node_give(node, outputs, ARRAY_SIZE(outputs));
}

/* The kind is the op's version. */
static const struct triga_value *lower_nms(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *iou, *kept, *count = NULL, *outputs[3];
	size_t used = 0;
	double sigma = 0;

	if (node->kind >= 5 && !triga_value_scalar(node_input(node, 5), &sigma))
		return node_refuse(node, "its sigma must be a constant");
	if (!(sigma >= 0))
		return node_invalid(node, "its sigma is %g", sigma);
	if (sigma > 0)
		return lower_soft_nms(node);
	if (node->kind == 1)
		iou = triga_graph_add_scalar(graph, TRIGA_FLOAT32,
					     node_float(node, "iou_threshold", 0.5f));
	else
		iou = node_input(node, 3);
	kept = tf_nms(graph, node_input(node, 0), node_input(node, 1), node_input(node, 2), iou,
		      node->kind >= 3 ? node_input(node, 4) : NULL,
		      node->kind >= 4 && node_flag(node, "pad_to_max_output_size", false), &count);
	outputs[used++] = emit_cast(graph, kept, TRIGA_INT32);
	if (node->kind >= 5)
		outputs[used++] = kept_scores(node, kept, count);
	if (node->kind >= 4)
		outputs[used++] = emit_cast(graph, count, TRIGA_INT32);
	return node_give(node, outputs, used);
}

static const struct triga_value *join_rows(struct triga_graph *graph, const struct triga_value *x,
					   const struct triga_value *rest)
{
	return emit_reshape(graph, TRIGA_RESHAPE_TO, x,
			    EMIT_JOIN(graph, emit_extent(graph, x, 0, 2), rest));
}

/* @scores [images, classes, boxes], with -INFINITY for what is suppressed. */
static const struct triga_value *survivors(struct node *node, const struct triga_value *boxes,
					   const struct triga_value *scores)
{
	struct triga_graph *graph = node->graph;
	struct triga_host_attrs attrs = { .function = "nms" };
	const struct triga_value *shape = emit_shape(graph, scores);
	const struct triga_value *inputs[5], *found[2] = { 0 }, *rows, *none;

	/* Each class of each image counts as an image. */
	boxes = emit_broadcast(graph, boxes, EMIT_JOIN(graph, shape, EMIT_INTS(graph, 4)));
	inputs[0] = join_rows(graph, boxes, emit_dims(graph, boxes, 2, TO_END));
	inputs[1] = join_rows(graph, scores,
			      EMIT_JOIN(graph, EMIT_INTS(graph, 1), emit_dim(graph, scores, 2)));
	inputs[2] = emit_scalar(graph, node_list(node, 2));
	inputs[3] = node_input(node, 4);
	inputs[4] = node_input(node, 5);
	triga_graph_add_node(graph, TRIGA_OP_HOST, &attrs, sizeof(attrs), inputs,
			     ARRAY_SIZE(inputs), found);
	rows = emit_slice(graph, found[0], 0, EMIT_INTS(graph, 0), found[1]);
	none = emit_broadcast(graph, emit_like(graph, scores, -INFINITY),
			      emit_shape(graph, inputs[1]));
	scores = tf_scatter_into(graph, none, rows, tf_gather_nd(graph, inputs[1], rows),
				 TRIGA_BINARY_NONE);
	return emit_reshape(graph, TRIGA_RESHAPE_TO, scores, shape);
}

/* The number of detections that each image is padded to. */
static const struct triga_value *room_of(struct node *node, const struct triga_value *scores)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *most = node_list(node, 3);

	if (!node_flag(node, "pad_per_class", false))
		return most;
	return emit_binary(graph, TRIGA_MIN, most,
			   emit_binary(graph, TRIGA_MUL, node_list(node, 2),
				       emit_dim(graph, scores, 1)));
}

static const struct triga_value *lower_combined_nms(struct node *node)
{
	enum {
		BOXES,
		SCORES,
		CLASSES,
		COUNTS,
		OUTPUTS
	};
	struct triga_graph *graph = node->graph;
	const struct triga_value *boxes = triga_graph_add_transpose(
		graph, node_input(node, 0), (const int32_t[]){ 0, 2, 1, 3 }, 4);
	const struct triga_value *scores = triga_graph_add_transpose(
		graph, node_input(node, 1), (const int32_t[]){ 0, 2, 1 }, 3);
	const struct triga_value *room = room_of(node, scores), *each = emit_dim(graph, scores, 2);
	const struct triga_value *best[2] = { 0 }, *y[OUTPUTS], *real, *zero, *places;
	struct triga_topk_attrs attrs = { .axis = 1 };

	scores = emit_reshape(graph, TRIGA_RESHAPE_FLATTEN, survivors(node, boxes, scores),
			      EMIT_INTS(graph, 1));
	places = emit_binary(graph, TRIGA_MIN, room, emit_dim(graph, scores, 1));
	triga_graph_add_node(graph, TRIGA_OP_TOPK, &attrs, sizeof(attrs),
			     TRIGA_INPUTS(scores, places), best);
	zero = emit_like(graph, scores, 0);
	real = emit_binary(graph, TRIGA_LESS, emit_like(graph, scores, -INFINITY), best[0]);
	y[SCORES] = emit_select(graph, real, best[0], zero);
	y[CLASSES] = emit_cast_like(graph, emit_binary(graph, TRIGA_DIV, best[1], each), scores);
	y[CLASSES] = emit_select(graph, real, y[CLASSES], zero);
	y[COUNTS] = emit_reduce(graph, TRIGA_REDUCE_SUM, emit_cast(graph, real, TRIGA_INT32),
				EMIT_INTS(graph, 1), false);
	/* The classes may share their boxes. */
	each = emit_extent(graph, boxes, 1, 3);
	boxes = emit_reshape(graph, TRIGA_RESHAPE_TO, boxes,
			     EMIT_JOIN(graph, emit_dim(graph, boxes, 0), each,
				       EMIT_INTS(graph, 4)));
	boxes = tf_gather(graph, boxes, emit_binary(graph, TRIGA_MOD, best[1], each), 1, 1);
	if (node_flag(node, "clip_boxes", true))
		boxes = emit_activation(graph, TRIGA_CLIP, boxes, 0, 1);
	real = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, real, EMIT_INTS(graph, 2));
	y[BOXES] = emit_select(graph, real, boxes, zero);
	for (int i = BOXES; i < COUNTS; i++)
		y[i] = pad_to(graph, y[i], 1, room);
	return node_give(node, y, OUTPUTS);
}

const struct op detection_ops[] = {
	{ "CombinedNonMaxSuppression", lower_combined_nms,
	  .outputs = "nmsed_boxes nmsed_scores nmsed_classes valid_detections" },
	{ "NonMaxSuppression", lower_nms, 1 },
	{ "NonMaxSuppressionV2", lower_nms, 2 },
	{ "NonMaxSuppressionV3", lower_nms, 3 },
	{ "NonMaxSuppressionV4", lower_nms, 4, .outputs = "selected_indices valid_outputs" },
	{ "NonMaxSuppressionV5", lower_nms, 5,
	  .outputs = "selected_indices selected_scores valid_outputs" },
	{ 0 },
};
