// SPDX-License-Identifier: MIT
/* Non-maximum suppression. */
#include <math.h>

#include "tensorflow/node.h"

/* The scores of the first @count of @kept, and zeros for the rest. */
static const struct triga_value *kept_scores(struct node *node, const struct triga_value *kept,
					     const struct triga_value *count)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *real =
		emit_slice(graph, kept, 0, EMIT_INTS(graph, 0), tf_list(graph, count, "the count"));

	return tf_fit(graph, emit_gather(graph, node_input(node, 1), 0, real), 0,
		      emit_dim(graph, kept, 0));
}

/* The bound on overlap plays no part. */
static const struct triga_value *lower_soft_nms(struct node *node)
{
	struct tf_soft_nms nms = {
		.boxes = node_input(node, 0),
		.scores = node_input(node, 1),
		.most = node_input(node, 2),
		.score_threshold = node_input(node, 4),
		.sigma = node_input(node, 5),
		.padded = node_flag(node, "pad_to_max_output_size", false),
	};
	const struct triga_value *outputs[3];

	tf_soft_nms(node->graph, &nms, outputs);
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
		y[i] = tf_fit(graph, y[i], 1, room);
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
