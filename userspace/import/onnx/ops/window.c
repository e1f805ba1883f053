// SPDX-License-Identifier: MIT
/* Convolutions and pools. The graph's are channels-last, so each sits between transposes. */
#include "onnx/node.h"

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

/* An optional list of @count numbers. Returns whether it is there. */
static bool read_list(struct onnx_node *node, const char *name, int32_t least, int32_t *ints,
		      int count)
{
	int found = node_ints(node, name, least, ints, count);

	if (found && found != count)
		node_invalid(node, "attribute \"%s\" has %d values, but needs %d", name, found,
			     count);
	return found;
}

static enum auto_pad read_window(struct onnx_node *node, int spatial, struct triga_window *window)
{
	enum auto_pad auto_pad = node_choice(node, "auto_pad", auto_pads);
	int32_t pads[2 * TRIGA_MAX_SPATIAL] = { 0 };

	read_list(node, "strides", 1, window->strides, spatial);
	read_list(node, "dilations", 1, window->dilations, spatial);
	read_list(node, "pads", 0, pads, 2 * spatial);
	for (int axis = 0; axis < spatial; axis++) {
		window->before[axis] = pads[axis];
		window->after[axis] = pads[spatial + axis];
		if (auto_pad != NOT_SET && (window->before[axis] || window->after[axis]))
			node_invalid(node, "it has both \"auto_pad\" and \"pads\"");
	}
	if (auto_pad == SAME_UPPER)
		window->padding = TRIGA_PADDING_SAME_UPPER;
	if (auto_pad == SAME_LOWER)
		window->padding = TRIGA_PADDING_SAME_LOWER;
	return auto_pad;
}

/* The number of spatial axes of a convolution, with its kernel checked against the weights. */
static int spatial_axes(struct onnx_node *node)
{
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *weights = node_input(node, 1);
	int spatial = node_rank(node, rank_of(weights) == TRIGA_UNKNOWN ? x : weights, 3) - 2;
	int32_t kernel[TRIGA_MAX_SPATIAL] = { 0 };

	if (spatial > TRIGA_MAX_SPATIAL) {
		node_refuse(node, "it has %d spatial axes, but the limit is %d", spatial,
			    TRIGA_MAX_SPATIAL);
		return TRIGA_MAX_SPATIAL;
	}
	if (!read_list(node, "kernel_shape", 1, kernel, spatial))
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

/* Input 0, which must have @spatial axes after its channels, as channels-last. */
static const struct triga_value *read_image(struct onnx_node *node, int spatial)
{
	return emit_layout(node->graph, TRIGA_NHWC, node_input_of_rank(node, 0, spatial + 2),
			   spatial + 2);
}

static const struct triga_value *convolve(struct onnx_node *node, enum triga_op op,
					  const void *attrs, size_t attrs_bytes, int spatial)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = read_image(node, spatial);
	const struct triga_value *weights =
		emit_layout(graph, TRIGA_NHWC, node_input(node, 1), spatial + 2);
	const struct triga_value *bias = node_optional(node, 2);

	x = triga_graph_add_node(graph, op, attrs, attrs_bytes, TRIGA_INPUTS(x, weights, bias),
				 NULL);
	return emit_layout(graph, TRIGA_NCHW, x, spatial + 2);
}

static int32_t optional_count(struct onnx_node *node, const char *name, int32_t fallback)
{
	return node_has(node, name) ? node_count(node, name) : fallback;
}

static const struct triga_value *lower_conv(struct onnx_node *node)
{
	struct triga_conv_attrs attrs = { .groups = optional_count(node, "group", 1) };
	int spatial = spatial_axes(node);

	read_window(node, spatial, &attrs.window);
	return convolve(node, TRIGA_OP_CONV, &attrs, sizeof(attrs), spatial);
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
	struct triga_deconv_attrs attrs = { .groups = optional_count(node, "group", 1) };
	int spatial = spatial_axes(node);

	read_window(node, spatial, &attrs.window);
	read_list(node, "output_padding", 0, attrs.extra, spatial);
	read_output_shape(node, spatial, &attrs);
	return convolve(node, TRIGA_OP_DECONV, &attrs, sizeof(attrs), spatial);
}

/* Returns the number of spatial axes. */
static int read_pool(struct onnx_node *node, struct triga_pool_attrs *attrs)
{
	int spatial = node_ints(node, "kernel_shape", 1, attrs->kernel, TRIGA_MAX_SPATIAL);
	bool ceil = node_flag(node, "ceil_mode", false);

	if (!spatial)
		node_invalid(node, "attribute \"kernel_shape\" is missing");
	/* With "auto_pad", ONNX's formulas give one size for both roundings. */
	attrs->ceil = read_window(node, spatial, &attrs->window) == NOT_SET && ceil;
	return spatial;
}

static const struct triga_value *lower_pool(struct onnx_node *node)
{
	struct triga_pool_attrs attrs = { .kind = node->op->kind };
	int spatial = read_pool(node, &attrs);
	const struct triga_value *x = read_image(node, spatial);

	if (attrs.kind == TRIGA_POOL_MAX)
		node_skip(node, "storage_order"); /* of the indices, which are refused */
	else if (node_flag(node, "count_include_pad", false))
		attrs.kind = TRIGA_POOL_MEAN_PADDED;
	x = TRIGA_ADD_NODE(node->graph, TRIGA_OP_POOL, &attrs, x);
	return emit_layout(node->graph, TRIGA_NCHW, x, spatial + 2);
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
	int p = optional_count(node, "p", 2);
	const struct triga_value *x = read_image(node, spatial);
	const struct triga_value *y = absolute_power(graph, x, p);
	double taps = 1;

	node_only(node, "ceil_mode", 0);
	for (int axis = 0; axis < spatial; axis++)
		taps *= attrs.kernel[axis];
	y = emit_with(graph, TRIGA_MUL, TRIGA_ADD_NODE(graph, TRIGA_OP_POOL, &attrs, y), taps);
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
	int p = optional_count(node, "p", 2);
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
