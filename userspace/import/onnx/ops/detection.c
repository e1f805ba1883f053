// SPDX-License-Identifier: MIT
/* The ops of detectors that are functions on the host. */
#include "onnx/node.h"

static const struct triga_value *lower_nms(struct onnx_node *node)
{
	struct triga_host_attrs attrs = {
		.function = "nms",
		.ints = { node_flag(node, "center_point_box", false) },
	};
	const struct triga_value *inputs[5], *found[2];

	inputs[0] = node_input(node, 0);
	inputs[1] = node_input(node, 1);
	for (size_t i = 2; i < ARRAY_SIZE(inputs); i++)
		inputs[i] = emit_scalar(node->graph, node_optional(node, i));
	triga_graph_add_node(node->graph, TRIGA_OP_HOST, &attrs, sizeof(attrs), inputs,
			     ARRAY_SIZE(inputs), found);
	return emit_slice(node->graph, found[0], 0, EMIT_INTS(node->graph, 0), found[1]);
}

static const struct triga_value *lower_roi_align(struct onnx_node *node)
{
	static const struct onnx_choice takes_maximum[] = {
		{ "avg", false },
		{ "max", true },
		{ 0 },
	};
	static const struct onnx_choice shifts[] = {
		{ "half_pixel", true },
		{ "output_half_pixel", false },
		{ 0 },
	};
	struct triga_host_attrs attrs = { .function = "roi_align" };
	const struct triga_value *x =
		emit_layout(node->graph, TRIGA_NHWC, node_input_of_rank(node, 0, 4), 4);
	const struct triga_value *regions = node_input(node, 1);
	const struct triga_value *batches = node_input(node, 2);

	attrs.ints[0] = node_int(node, "output_height", 1);
	attrs.ints[1] = node_int(node, "output_width", 1);
	attrs.ints[2] = node_int(node, "sampling_ratio", 0);
	attrs.ints[3] = node_choice(node, "mode", takes_maximum);
	if (node->opset >= 16)
		attrs.ints[4] = node_choice(node, "coordinate_transformation_mode", shifts);
	attrs.floats[0] = node_float(node, "spatial_scale", 1);
	x = TRIGA_ADD_NODE(node->graph, TRIGA_OP_HOST, &attrs, x, regions, batches);
	return emit_layout(node->graph, TRIGA_NCHW, x, 4);
}

static const struct triga_value *lower_max_roi_pool(struct onnx_node *node)
{
	struct triga_host_attrs attrs = { .function = "roi_pool",
					  .floats = { node_float(node, "spatial_scale", 1) } };
	const struct triga_value *x =
		emit_layout(node->graph, TRIGA_NHWC, node_input_of_rank(node, 0, 4), 4);

	if (node_ints(node, "pooled_shape", 1, attrs.ints, 2) != 2)
		return node_invalid(node, "attribute \"pooled_shape\" needs 2 values");
	x = TRIGA_ADD_NODE(node->graph, TRIGA_OP_HOST, &attrs, x, node_input(node, 1));
	return emit_layout(node->graph, TRIGA_NCHW, x, 4);
}

const struct onnx_op onnx_detection_ops[] = {
	{ "MaxRoiPool", lower_max_roi_pool },
	{ "NonMaxSuppression", lower_nms },
	{ "RoiAlign", lower_roi_align },
	{ 0 },
};
