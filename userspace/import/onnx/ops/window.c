// SPDX-License-Identifier: MIT
/* Convolutions and pools. The graph's are channels-last, so each sits between transposes. */
#include "onnx/ops/shared.h"

enum auto_pad {
	NOT_SET,
	VALID,
	SAME_UPPER,
	SAME_LOWER
};

static const struct onnx_choice auto_pads[] = {
	{ "NOTSET", NOT_SET },
	{ "VALID", VALID },
	{ "SAME_UPPER", SAME_UPPER },
	{ "SAME_LOWER", SAME_LOWER },
	{ 0 },
};

bool onnx_read_list(struct onnx_node *node, const char *name, int32_t least, int32_t *ints,
		    int count)
{
	int found = node_ints(node, name, least, ints, count);

	if (found && found != count)
		node_invalid(node, "attribute \"%s\" has %d values, but needs %d", name, found,
			     count);
	return found;
}

/* With both "auto_pad" and "pads", ONNX Runtime ignores a pool's pads and refuses a convolution. */
static enum auto_pad read_window(struct onnx_node *node, int spatial, bool is_pool,
				 struct triga_window *window)
{
	enum auto_pad auto_pad = node_choice(node, "auto_pad", auto_pads);
	int32_t pads[2 * TRIGA_MAX_SPATIAL] = { 0 };

	onnx_read_list(node, "strides", 1, window->strides, spatial);
	onnx_read_list(node, "dilations", 1, window->dilations, spatial);
	onnx_read_list(node, "pads", 0, pads, 2 * spatial);
	for (int axis = 0; axis < spatial; axis++) {
		if (auto_pad == NOT_SET) {
			window->before[axis] = pads[axis];
			window->after[axis] = pads[spatial + axis];
		} else if (!is_pool && (pads[axis] || pads[spatial + axis])) {
			node_invalid(node, "it has both \"auto_pad\" and \"pads\"");
		}
	}
	if (auto_pad == SAME_UPPER)
		window->padding = TRIGA_PADDING_SAME_UPPER;
	if (auto_pad == SAME_LOWER)
		window->padding = TRIGA_PADDING_SAME_LOWER;
	return auto_pad;
}

int onnx_spatial_axes(struct onnx_node *node, const struct triga_value *x,
		      const struct triga_value *weights)
{
	int spatial = node_rank(node, rank_of(weights) == TRIGA_UNKNOWN ? x : weights, 3) - 2;
	int32_t kernel[TRIGA_MAX_SPATIAL] = { 0 };

	if (spatial > TRIGA_MAX_SPATIAL) {
		node_refuse(node, "it has %d spatial axes, but the limit is %d", spatial,
			    TRIGA_MAX_SPATIAL);
		return TRIGA_MAX_SPATIAL;
	}
	if (!onnx_read_list(node, "kernel_shape", 1, kernel, spatial))
		return spatial;
	for (int axis = 0; axis < spatial; axis++) {
		int64_t length = dim_of(weights, axis + 2);

		if (dims_differ(length, kernel[axis]))
			node_invalid(node,
				     "\"kernel_shape\" has %d where the weights have %" PRId64,
				     kernel[axis], length);
	}
	return spatial;
}

/* @x, which must have @spatial axes after its channels, as channels-last. */
static const struct triga_value *image_of(struct onnx_node *node, const struct triga_value *x,
					  int spatial)
{
	node_input_of_rank(node, 0, spatial + 2);
	return emit_layout(node->graph, TRIGA_NHWC, x, spatial + 2);
}

const struct triga_value *onnx_conv(struct onnx_node *node, const struct triga_value *x,
				    const struct triga_value *weights,
				    const struct triga_value *bias)
{
	struct triga_conv_attrs attrs = { .groups = node_optional_count(node, "group", 1) };
	struct triga_graph *graph = node->graph;
	int spatial = onnx_spatial_axes(node, x, weights);

	read_window(node, spatial, false, &attrs.window);
	x = image_of(node, x, spatial);
	weights = emit_layout(graph, TRIGA_NHWC, weights, spatial + 2);
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_CONV, &attrs, x, weights, bias);
	return emit_layout(graph, TRIGA_NCHW, x, spatial + 2);
}

static const struct triga_value *lower_conv(struct onnx_node *node)
{
	const struct triga_value *x = node_input(node, 0);

	return onnx_conv(node, x, node_input(node, 1), node_optional(node, 2));
}

/* It overrides "pads". Some exporters put the batch and the channels in front. */
static void read_output_shape(struct onnx_node *node, int spatial, struct triga_deconv_attrs *attrs)
{
	int32_t shape[TRIGA_MAX_SPATIAL + 2];
	int count = node_ints(node, "output_shape", 1, shape, spatial + 2);

	if (!count)
		return;
	if (count != spatial && count != spatial + 2) {
		node_invalid(node, "attribute \"output_shape\" has %d values, but needs %d", count,
			     spatial);
		return;
	}
	for (int axis = 0; axis < spatial; axis++) {
		attrs->size[axis] = shape[count - spatial + axis];
		attrs->window.before[axis] = 0;
		attrs->window.after[axis] = 0;
	}
	if (attrs->window.padding == TRIGA_PADDING_EXPLICIT)
		attrs->window.padding = TRIGA_PADDING_SAME_LOWER;
}

static const struct triga_value *lower_conv_transpose(struct onnx_node *node)
{
	struct triga_deconv_attrs attrs = { .groups = node_optional_count(node, "group", 1) };
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *weights = node_input(node, 1);
	int spatial = onnx_spatial_axes(node, x, weights);

	read_window(node, spatial, false, &attrs.window);
	onnx_read_list(node, "output_padding", 0, attrs.extra, spatial);
	read_output_shape(node, spatial, &attrs);
	x = image_of(node, x, spatial);
	weights = emit_layout(graph, TRIGA_NHWC, weights, spatial + 2);
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_DECONV, &attrs, x, weights, node_optional(node, 2));
	return emit_layout(graph, TRIGA_NCHW, x, spatial + 2);
}

/* Returns the number of spatial axes. */
static int read_pool(struct onnx_node *node, struct triga_pool_attrs *attrs)
{
	int spatial = node_ints(node, "kernel_shape", 1, attrs->kernel, TRIGA_MAX_SPATIAL);
	bool ceil = node_flag(node, "ceil_mode", false);

	if (!spatial)
		node_invalid(node, "attribute \"kernel_shape\" is missing");
	/* With "auto_pad", ONNX's formulas give one size for both roundings. */
	attrs->ceil = read_window(node, spatial, true, &attrs->window) == NOT_SET && ceil;
	return spatial;
}

/* For each pixel of an image of @x, its number when the first spatial axis counts fastest. */
static const struct triga_value *column_major(struct triga_graph *graph,
					      const struct triga_value *x, int spatial)
{
	const struct triga_value *numbers =
		emit_positions(graph, emit_extent(graph, x, 2, TO_END), 0);
	const struct triga_value *axes =
		emit_with(graph, TRIGA_MUL, emit_axes(graph, 1, spatial + 1), -1);

	numbers = RESHAPED(graph, numbers, emit_gather(graph, emit_shape(graph, x), 0, axes));
	return flat(graph, triga_graph_add_transpose(graph, numbers, NULL, 0));
}

/* ONNX counts the places of maxima through the whole of @x. */
static const struct triga_value *max_indices(struct onnx_node *node, const struct triga_value *x,
					     const struct triga_pool_attrs *attrs, int spatial)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *planes = emit_positions(graph, emit_extent(graph, x, 0, 2), 0);
	const struct triga_value *pixels = image_of(node, x, spatial);

	pixels = TRIGA_ADD_NODE(graph, TRIGA_OP_POOL_INDICES, attrs, pixels);
	pixels = emit_layout(graph, TRIGA_NCHW, pixels, spatial + 2);
	if (node_flag(node, "storage_order", false))
		pixels = emit_gather(graph, column_major(graph, x, spatial), 0, pixels);
	planes = times(graph, planes, emit_extent(graph, x, 2, TO_END));
	planes = RESHAPED(graph, planes, emit_dims(graph, x, 0, 2));
	planes = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, planes,
			      emit_axes(graph, 2, spatial + 2));
	return plus(graph, pixels, planes);
}

const struct triga_value *onnx_window_pool(struct onnx_node *node, const struct triga_value *x,
					   enum triga_pool_kind kind)
{
	struct triga_pool_attrs attrs = { .kind = kind };
	int spatial = read_pool(node, &attrs);

	if (kind == TRIGA_POOL_MAX && node_wants(node, 1))
		node_give(node, 1, max_indices(node, x, &attrs, spatial));
	else if (kind == TRIGA_POOL_MAX)
		node_skip(node, "storage_order");
	else if (node_flag(node, "count_include_pad", false))
		attrs.kind = TRIGA_POOL_MEAN_PADDED;
	x = TRIGA_ADD_NODE(node->graph, TRIGA_OP_POOL, &attrs, image_of(node, x, spatial));
	return emit_layout(node->graph, TRIGA_NCHW, x, spatial + 2);
}

static const struct triga_value *lower_pool(struct onnx_node *node)
{
	return onnx_window_pool(node, node_input(node, 0), node->op->kind);
}

/* The same pool, but with padding under all of each window, so that all have as many taps. */
static const struct triga_value *pool_whole_windows(struct triga_graph *graph,
						    const struct triga_value *x,
						    struct triga_pool_attrs attrs, int spatial)
{
	const struct triga_value *y = TRIGA_ADD_NODE(graph, TRIGA_OP_POOL, &attrs, x);
	const struct triga_value *ends, *starts;

	if (!attrs.ceil)
		return y;
	ends = emit_shape(graph, y);
	starts = emit_with(graph, TRIGA_MUL, ends, 0);
	attrs.ceil = false;
	for (int axis = 0; axis < spatial; axis++) {
		int64_t after = (int64_t)attrs.window.after[axis] + attrs.window.strides[axis];

		attrs.window.after[axis] = after < INT32_MAX ? (int32_t)after : INT32_MAX;
	}
	y = TRIGA_ADD_NODE(graph, TRIGA_OP_POOL, &attrs, x);
	return triga_graph_add_node(graph, TRIGA_OP_SLICE, NULL, 0, TRIGA_INPUTS(y, starts, ends),
				    NULL);
}

static const struct triga_value *absolute_power(struct triga_graph *graph,
						const struct triga_value *x, int p)
{
	return emit_with(graph, TRIGA_POW, emit_unary(graph, TRIGA_ABS, emit_real(graph, x)), p);
}

/* The mean over a padded window, times its taps, is the sum. */
static const struct triga_value *lower_lp_pool(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	struct triga_pool_attrs attrs = { .kind = TRIGA_POOL_MEAN_PADDED };
	int spatial = read_pool(node, &attrs);
	int p = node_optional_count(node, "p", 2);
	const struct triga_value *x = image_of(node, node_input(node, 0), spatial);
	const struct triga_value *y = absolute_power(graph, x, p);
	double taps = 1;

	for (int axis = 0; axis < spatial; axis++)
		taps *= attrs.kernel[axis];
	y = emit_with(graph, TRIGA_MUL, pool_whole_windows(graph, y, attrs, spatial), taps);
	y = emit_cast_like(graph, emit_with(graph, TRIGA_POW, y, 1.0 / p), x);
	return emit_layout(graph, TRIGA_NCHW, y, spatial + 2);
}

static const struct triga_value *reduce_image(struct onnx_node *node, const struct triga_value *x)
{
	int rank = node_rank(node, node_input(node, 0), 2);

	return emit_reduce(node->graph, node->op->kind, x, emit_axes(node->graph, 2, rank), true);
}

static const struct triga_value *lower_global_pool(struct onnx_node *node)
{
	return reduce_image(node, node_input(node, 0));
}

static const struct triga_value *lower_global_lp_pool(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	int p = node_optional_count(node, "p", 2);
	const struct triga_value *sum = reduce_image(node, absolute_power(graph, x, p));

	return emit_cast_like(graph, emit_with(graph, TRIGA_POW, sum, 1.0 / p), x);
}

const struct onnx_op onnx_window_ops[] = {
	{ "AveragePool", lower_pool, TRIGA_POOL_MEAN },
	{ "Conv", lower_conv },
	{ "ConvTranspose", lower_conv_transpose },
	{ "GlobalAveragePool", lower_global_pool, TRIGA_REDUCE_MEAN },
	{ "GlobalLpPool", lower_global_lp_pool, TRIGA_REDUCE_SUM },
	{ "GlobalMaxPool", lower_global_pool, TRIGA_REDUCE_MAX },
	{ "LpPool", lower_lp_pool },
	{ "MaxPool", lower_pool, TRIGA_POOL_MAX },
	{ 0 },
};
