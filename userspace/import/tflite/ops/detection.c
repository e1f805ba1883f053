// SPDX-License-Identifier: MIT
/* The ops that end a detector. */
#include <math.h>

#include "common/postprocess.h"
#include "tflite/node.h"

#define DEFAULT_PER_CLASS 100

static const struct triga_value *lower_postprocess(struct tflite_node *node)
{
	/* The scales come first, in the order of a box's numbers. */
	static const char *const keys[] = {
		"y_scale",
		"x_scale",
		"h_scale",
		"w_scale",
		"detections_per_class",
		"max_classes_per_detection",
		"max_detections",
		"nms_iou_threshold",
		"nms_score_threshold",
		"num_classes",
		"use_regular_nms",
		NULL,
	};
	struct flex map = node_custom_map(node, keys);
	struct postprocess options = {
		.max_detections = node_custom_int(node, map, "max_detections", NAN),
		.max_classes_per_detection =
			node_custom_int(node, map, "max_classes_per_detection", NAN),
		.detections_per_class =
			node_custom_int(node, map, "detections_per_class", DEFAULT_PER_CLASS),
		.num_classes = node_custom_int(node, map, "num_classes", NAN),
		.use_regular_nms = node_custom_int(node, map, "use_regular_nms", false),
		.nms_score_threshold =
			(float)node_custom_number(node, map, "nms_score_threshold", 0),
		.nms_iou_threshold = (float)node_custom_number(node, map, "nms_iou_threshold", NAN),
	};
	const struct triga_value *encodings = node_input(node, 0);
	const struct triga_value *scores = node_input(node, 1);
	const struct triga_value *outputs[4];

	for (size_t i = 0; i < ARRAY_SIZE(options.scales); i++)
		options.scales[i] = (float)node_custom_number(node, map, keys[i], NAN);
	postprocess_emit(node->graph, &options, encodings, scores, node_input(node, 2), outputs);
	for (size_t i = 0; i < ARRAY_SIZE(outputs); i++)
		node_give(node, i, outputs[i]);
	return NULL;
}

/* The kind says whether it gives the scores as well. */
static const struct triga_value *lower_nms(struct tflite_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *boxes = node_input(node, 0);
	const struct triga_value *scores = node_input(node, 1);
	const struct triga_value *most = node_input(node, 2);
	/* Here an overlap that equals the threshold suppresses, so take the float below it. */
	const struct triga_value *overlap =
		emit_with(graph, TRIGA_MUL, node_input(node, 3), nextafterf(1, 0));
	const struct triga_value *count = NULL, *valid;
	const struct triga_value *kept =
		tf_nms(graph, boxes, scores, most, overlap, node_input(node, 4), true, &count);
	size_t last = node->op->kind ? 2 : 1;

	if (node->op->kind) {
		valid = emit_positions(graph, emit_dim(graph, kept, 0), 0);
		valid = emit_binary(graph, TRIGA_LESS, valid, count);
		/* One more score, so that there is one to pick even without boxes. */
		scores = EMIT_JOIN(graph, scores,
				   emit_cast_like(graph, EMIT_INTS(graph, 0), scores));
		scores = emit_gather(graph, scores, 0, kept);
		node_give(node, 1, emit_select(graph, valid, scores, emit_like(graph, scores, 0)));
	}
	node_give(node, last, emit_cast(graph, count, TRIGA_INT32));
	return emit_cast(graph, kept, TRIGA_INT32);
}

static const struct triga_value *lower_soft_nms(struct tflite_node *node)
{
	struct tf_soft_nms nms = { .sigma = node_input(node, 5), .padded = true };
	const struct triga_value *outputs[3];
	double sigma;

	if (!triga_value_scalar(nms.sigma, &sigma))
		return node_refuse(node, "its sigma must be a constant");
	if (!(sigma >= 0))
		return node_invalid(node, "its sigma is %g", sigma);
	if (sigma == 0)
		return lower_nms(node);
	nms.boxes = node_input(node, 0);
	nms.scores = node_input(node, 1);
	nms.most = node_input(node, 2);
	nms.iou_threshold = node_input(node, 3);
	nms.score_threshold = node_input(node, 4);
	tf_soft_nms(node->graph, &nms, outputs);
	for (size_t i = 0; i < ARRAY_SIZE(outputs); i++)
		node_give(node, i, outputs[i]);
	return NULL;
}

const struct tflite_op tflite_detection_ops[] = {
	{ "NON_MAX_SUPPRESSION_V4", lower_nms, false },
	{ "NON_MAX_SUPPRESSION_V5", lower_soft_nms, true },
	{ "TFLite_Detection_PostProcess", lower_postprocess, .custom = true },
	{ 0 },
};
