// SPDX-License-Identifier: MIT
/* Experimental ops that ONNX has withdrawn, but that older models still have. */
#include "onnx/ops/shared.h"

static const struct triga_value *lower_affine(struct onnx_node *node)
{
	const struct triga_value *y = emit_with(node->graph, TRIGA_MUL, node_input(node, 0),
						node_float(node, "alpha", 1));

	return emit_with(node->graph, TRIGA_ADD, y, node_float(node, "beta", 0));
}

static const struct triga_value *lower_scale(struct onnx_node *node)
{
	return emit_with(node->graph, TRIGA_MUL, node_input(node, 0), node_float(node, "scale", 1));
}

static const struct triga_value *lower_dynamic_slice(struct onnx_node *node)
{
	return triga_graph_add_node(node->graph, TRIGA_OP_SLICE, NULL, 0,
				    TRIGA_INPUTS(node_input(node, 0), node_input(node, 1),
						 node_input(node, 2), node_optional(node, 3)),
				    NULL);
}

static const struct triga_value *lower_image_scaler(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input_of_rank(node, 0, 4);
	const struct triga_value *bias = node_float_vector(node, "bias");

	x = emit_with(graph, TRIGA_MUL, x, node_float(node, "scale", 1));
	return bias ? plus(graph, x, emit_column(graph, emit_cast_like(graph, bias, x), 2)) : x;
}

/* alpha * f(beta * x) */
static const struct triga_value *lower_scaled(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *y =
		emit_with(graph, TRIGA_MUL, node_input(node, 0), node_float(node, "beta", 1));

	node_require(node, "alpha");
	node_require(node, "beta");
	return emit_with(graph, TRIGA_MUL, emit_unary(graph, node->op->kind, y),
			 node_float(node, "alpha", 1));
}

/* The border is left, top, right and bottom. A "scale" is the height and width that remain. */
static const struct triga_value *lower_crop(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input_of_rank(node, 0, 4);
	int32_t border[4] = { 0 }, size[2] = { 0 };
	bool sized = onnx_read_list(node, "scale", 1, size, 2);

	onnx_read_list(node, "border", 0, border, 4);
	for (int i = 0; i < 2; i++) {
		const struct triga_value *start = EMIT_INTS(graph, border[1 - i]);
		const struct triga_value *length = minus(graph, emit_dim(graph, x, 2 + i), start);

		length = sized ? EMIT_INTS(graph, size[i]) :
				 emit_with(graph, TRIGA_SUB, length, border[3 - i]);
		x = emit_slice(graph, x, 2 + i, start, plus(graph, start, length));
		/* This fails if the image is too small. */
		x = emit_reshape(graph, TRIGA_RESHAPE_TO, x,
				 emit_shape_with(graph, x, 2 + i, length));
	}
	return x;
}

const struct onnx_op onnx_withdrawn_ops[] = {
	{ "Affine", lower_affine },
	{ "Crop", lower_crop },
	{ "DynamicSlice", lower_dynamic_slice },
	{ "ImageScaler", lower_image_scaler },
	{ "ParametricSoftplus", lower_scaled, TRIGA_SOFTPLUS },
	{ "Scale", lower_scale },
	{ "ScaledTanh", lower_scaled, TRIGA_TANH },
	{ 0 },
};
