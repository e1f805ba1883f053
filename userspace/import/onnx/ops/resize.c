// SPDX-License-Identifier: MIT
/* Resize, and Upsample, its earlier form. */
#include "onnx/node.h"

static const struct onnx_choice modes[] = {
	{ "nearest", TRIGA_RESIZE_NEAREST },
	{ "linear", TRIGA_RESIZE_LINEAR },
	{ "cubic", TRIGA_RESIZE_CUBIC },
	{ 0 },
};

static const struct onnx_choice grids[] = {
	{ "half_pixel", TRIGA_GRID_HALF_PIXEL },
	{ "half_pixel_symmetric", TRIGA_GRID_HALF_PIXEL_SYMMETRIC },
	{ "pytorch_half_pixel", TRIGA_GRID_PYTORCH_HALF_PIXEL },
	{ "align_corners", TRIGA_GRID_ALIGN_CORNERS },
	{ "asymmetric", TRIGA_GRID_ASYMMETRIC },
	{ "tf_half_pixel_for_nn", TRIGA_GRID_TF_HALF_PIXEL },
	{ 0 },
};

static const struct onnx_choice roundings[] = {
	{ "round_prefer_floor", TRIGA_ROUND_HALF_DOWN },
	{ "round_prefer_ceil", TRIGA_ROUND_HALF_UP },
	{ "floor", TRIGA_ROUND_DOWN },
	{ "ceil", TRIGA_ROUND_UP },
	{ 0 },
};

static const struct onnx_choice aspect_policies[] = {
	{ "stretch" },
	{ 0 },
};

/* Upsample, and Resize in opset 10: the grid starts at the corner, and nearest rounds down. */
static const struct triga_value *scale_up(struct onnx_node *node, const struct triga_value *x,
					  const struct triga_value *scales,
					  struct triga_resize_attrs *attrs)
{
	attrs->mode = node_choice(node, "mode", modes);
	attrs->grid = TRIGA_GRID_ASYMMETRIC;
	attrs->rounding = TRIGA_ROUND_DOWN;
	if (attrs->mode == TRIGA_RESIZE_CUBIC)
		return node_invalid(node, "mode \"cubic\" needs Resize in opset 11 or later");
	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_RESIZE, attrs, x, NULL, scales);
}

static const struct triga_value *lower_upsample(struct onnx_node *node)
{
	struct triga_resize_attrs attrs = { 0 };
	const struct triga_value *x = node_input(node, 0);

	if (node->opset >= 9)
		return scale_up(node, x, node_input(node, 1), &attrs);
	node_require(node, "scales");
	return scale_up(node, x, node_float_vector(node, "scales"), &attrs);
}

/* On an axis that shrinks, nearest rounds up, as ONNX's tests of opset 10 and ONNX Runtime do. */
static const struct triga_value *lower_resize_10(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	struct triga_resize_attrs attrs = { 0 };
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *scales = node_input(node, 1);
	const struct triga_value *least = emit_reduce(graph, TRIGA_REDUCE_MIN, scales, NULL, false);
	double number;

	if (node_choice(node, "mode", modes) != TRIGA_RESIZE_NEAREST ||
	    (triga_value_scalar(least, &number) && number >= 1))
		return scale_up(node, x, scales, &attrs);
	x = scale_up(node, x, emit_with(graph, TRIGA_MAX, scales, 1), &attrs);
	attrs.rounding = TRIGA_ROUND_UP;
	scales = emit_with(graph, TRIGA_MIN, scales, 1);
	return TRIGA_ADD_NODE(graph, TRIGA_OP_RESIZE, &attrs, x, NULL, scales);
}

/* Opset 11 has no absent "scales", so exporters write an empty one, and still do. */
static const struct triga_value *unless_empty(const struct triga_value *input)
{
	return elements_of(input) ? input : NULL;
}

/* @all, with @some in the places that @axes gives. */
static const struct triga_value *spread(struct triga_graph *graph, const struct triga_value *all,
					const struct triga_value *axes,
					const struct triga_value *some)
{
	struct triga_scatter_attrs attrs = { .mode = TRIGA_INDEX_ELEMENTS };

	return TRIGA_ADD_NODE(graph, TRIGA_OP_SCATTER, &attrs, all, axes, some);
}

static const struct triga_value *lower_resize_11(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	struct triga_resize_attrs attrs = {
		.mode = node_choice(node, "mode", modes),
		.grid = node_choice(node, "coordinate_transformation_mode", grids),
		.rounding = node_choice(node, "nearest_mode", roundings),
		.exclude_outside = node_flag(node, "exclude_outside", false),
		.cubic_a = node_float(node, "cubic_coeff_a", -0.75f),
	};
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *scales = unless_empty(node_optional(node, 2));
	const struct triga_value *sizes = unless_empty(node_optional(node, 3));
	const struct triga_value *axes = unless_empty(node_int_vector(node, "axes"));

	/* Like the input "roi", this serves only the grid "tf_crop_and_resize". */
	node_skip(node, "extrapolation_value");
	node_only(node, "antialias", 0);
	if (!scales == !sizes)
		return node_invalid(node, "it needs either \"scales\" or \"sizes\"");
	if (sizes)
		node_choice(node, "keep_aspect_ratio_policy", aspect_policies);
	else
		node_skip(node, "keep_aspect_ratio_policy");
	if (axes && sizes)
		sizes = spread(graph, emit_shape(graph, x), axes, sizes);
	if (axes && scales) {
		const struct triga_value *rank = emit_shape(graph, emit_shape(graph, x));

		scales = spread(graph, emit_broadcast(graph, emit_like(graph, scales, 1), rank),
				axes, scales);
	}
	return TRIGA_ADD_NODE(graph, TRIGA_OP_RESIZE, &attrs, x, sizes, scales);
}

static const struct triga_value *lower_resize(struct onnx_node *node)
{
	return node->opset < 11 ? lower_resize_10(node) : lower_resize_11(node);
}

const struct onnx_op onnx_resize_ops[] = {
	{ "Resize", lower_resize },
	{ "Upsample", lower_upsample, .since = 7 },
	{ 0 },
};
