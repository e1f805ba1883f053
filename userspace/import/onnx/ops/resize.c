// SPDX-License-Identifier: MIT
/* Resize, and Upsample, its earlier form. */
#include <math.h>

#include "onnx/ops/filter.h"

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
	{ "tf_crop_and_resize", GRID_CROP },
	{ 0 },
};

static const struct onnx_choice roundings[] = {
	{ "round_prefer_floor", TRIGA_ROUND_HALF_DOWN },
	{ "round_prefer_ceil", TRIGA_ROUND_HALF_UP },
	{ "floor", TRIGA_ROUND_DOWN },
	{ "ceil", TRIGA_ROUND_UP },
	{ 0 },
};

#define STRETCH (-1)

/* Which of the axes' scales serves all. */
static const struct onnx_choice aspect_policies[] = {
	{ "stretch", STRETCH },
	{ "not_larger", TRIGA_REDUCE_MIN },
	{ "not_smaller", TRIGA_REDUCE_MAX },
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
	attrs->arithmetic = TRIGA_ARITHMETIC_DIVIDE;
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

/* The axes that the node resizes. Returns their number. */
static int read_axes(struct onnx_node *node, int rank, int64_t axes[TRIGA_MAX_RANK])
{
	int32_t given[TRIGA_MAX_RANK];
	int count = node_ints(node, "axes", -TRIGA_MAX_RANK, given, rank);

	for (int i = 0; i < rank; i++)
		axes[i] = i < count ? node_axis(node, given[i], rank) : i;
	return count ?: rank;
}

/* The lengths of the listed axes, before and after, and their scales, all in float64. */
struct stretches {
	const struct triga_value *inputs;
	const struct triga_value *outputs;
	const struct triga_value *scales;
};

static struct stretches stretch(struct triga_graph *graph, const struct triga_value *dims,
				const struct triga_value *sizes, const struct triga_value *scales,
				int policy)
{
	const struct triga_value *shape = emit_shape(graph, dims);
	struct stretches all = { emit_cast(graph, dims, TRIGA_FLOAT64) };
	const struct triga_value *given =
		RESHAPED(graph, emit_cast(graph, sizes ?: scales, TRIGA_FLOAT64), shape);

	if (!sizes) {
		all.scales = given;
		all.outputs = emit_cast(graph, times(graph, all.inputs, given), TRIGA_FLOAT32);
		all.outputs =
			emit_cast_like(graph, emit_unary(graph, TRIGA_FLOOR, all.outputs), given);
		return all;
	}
	all.outputs = given;
	all.scales = over(graph, given, all.inputs);
	if (policy == STRETCH)
		return all;
	all.scales =
		emit_broadcast(graph, emit_reduce(graph, policy, all.scales, NULL, true), shape);
	all.outputs = emit_with(graph, TRIGA_ADD, times(graph, all.inputs, all.scales), 0.5);
	all.outputs = emit_unary(graph, TRIGA_FLOOR, all.outputs);
	return all;
}

static const struct triga_value *filter_axes(struct onnx_node *node, struct filter *filter,
					     const struct triga_value *sizes,
					     const struct triga_value *scales, int policy)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *y =
		filter->attrs.mode == TRIGA_RESIZE_NEAREST ? x : emit_real(graph, x);
	const struct triga_value *crop = NULL;
	int64_t axes[TRIGA_MAX_RANK] = { 0 };
	int count = read_axes(node, node_rank(node, x, 1), axes);
	const struct triga_value *dims = emit_gather(graph, emit_shape(graph, x), 0,
						     triga_graph_add_ints(graph, axes, count));
	struct stretches all = stretch(graph, dims, sizes, scales, policy);

	if (filter->attrs.grid == GRID_CROP)
		crop = RESHAPED(graph, emit_cast(graph, node_input(node, 1), TRIGA_FLOAT64),
				EMIT_INTS(graph, 2 * (int64_t)count));
	for (int i = 0; i < count; i++) {
		filter->axis = (int)axes[i];
		filter->input = emit_element(graph, all.inputs, i);
		filter->output = emit_element(graph, all.outputs, i);
		filter->scale = emit_element(graph, all.scales, i);
		filter->start = crop ? emit_element(graph, crop, i) : NULL;
		filter->end = crop ? emit_element(graph, crop, count + i) : NULL;
		y = filter_apply(filter, y);
	}
	if (triga_value_type(y) != triga_value_type(x) && !triga_type_is_float(triga_value_type(x)))
		y = emit_unary(graph, TRIGA_ROUND, y);
	return emit_cast_like(graph, y, x);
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
		.arithmetic = TRIGA_ARITHMETIC_DIVIDE,
	};
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *scales = unless_empty(node_optional(node, 2));
	const struct triga_value *sizes = unless_empty(node_optional(node, 3));
	const struct triga_value *axes = unless_empty(node_int_vector(node, "axes"));
	struct filter filter = { graph, attrs, node_flag(node, "antialias", false),
				 node_float(node, "extrapolation_value", 0) };
	int policy = node_choice(node, "keep_aspect_ratio_policy", aspect_policies);

	if (!scales == !sizes)
		return node_invalid(node, "it needs either \"scales\" or \"sizes\"");
	if (attrs.grid == GRID_CROP || (sizes && policy != STRETCH) ||
	    (filter.antialias && attrs.mode != TRIGA_RESIZE_NEAREST))
		return filter_axes(node, &filter, sizes, scales, policy);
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
