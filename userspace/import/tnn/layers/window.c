// SPDX-License-Identifier: MIT
/* Layers that move a window over an image: convolutions, pools and resizing. */
#include <math.h>
#include <string.h>

#include "tnn/net.h"

/* The last two are for transposed convolutions only. */
enum pad_type {
	PAD_GIVEN = -1,
	PAD_SAME,
	PAD_VALID,
	PAD_FULL,
	PAD_SAME_LOWER
};

enum fused_activation {
	FUSED_NONE,
	FUSED_RELU,
	FUSED_RELU6,
	FUSED_SILU = 0x100
};

/* What convolutions and pools have in common. */
struct geometry {
	int spatial;
	enum pad_type pad_type;
	int32_t kernel[TRIGA_MAX_SPATIAL];
	struct triga_window window;
};

struct convolution {
	struct geometry geometry;
	int32_t groups;
	int32_t outputs;
	const struct triga_value *bias;
};

static void read_sides(struct tnn_layer *layer, const char *what, int32_t least, int count,
		       int32_t *sides)
{
	for (int i = 0; i < count; i++)
		sides[i] = param_within(layer, what, least, least, INT32_MAX);
}

/* The kernel, strides and pads. Only a pool's kernel may be 0, which is all of an axis. */
static struct geometry read_geometry(struct tnn_layer *layer, int32_t least_kernel)
{
	struct geometry geometry = { .spatial = layer->op->kind };
	struct triga_window *window = &geometry.window;

	read_sides(layer, "the kernel's size", least_kernel, geometry.spatial, geometry.kernel);
	read_sides(layer, "a stride", 1, geometry.spatial, window->strides);
	read_sides(layer, "a pad", 0, geometry.spatial, window->before);
	memcpy(window->after, window->before, sizeof(window->after));
	return geometry;
}

static int64_t span_of(const struct geometry *geometry, int axis)
{
	int64_t dilation = geometry->window.dilations[axis];

	return (geometry->kernel[axis] - 1) * (dilation ? dilation : 1) + 1;
}

/*
 * Apply SAME or VALID, and return what the windows see of @x. Where they leave two or more
 * pixels over, which takes a stride of 3, TNN drops half of those at the start.
 */
static const struct triga_value *
settle_padding(struct triga_graph *graph, struct geometry *geometry, const struct triga_value *x)
{
	bool same = geometry->pad_type == PAD_SAME;

	if (geometry->pad_type == PAD_GIVEN)
		return x;
	geometry->window.padding = same ? TRIGA_PADDING_SAME_UPPER : TRIGA_PADDING_EXPLICIT;
	for (int axis = 0; axis < geometry->spatial; axis++) {
		int64_t stride = geometry->window.strides[axis], span = span_of(geometry, axis);
		const struct triga_value *over;

		geometry->window.before[axis] = 0;
		geometry->window.after[axis] = 0;
		if (stride < (same ? span : 1) + 2)
			continue;
		over = emit_dim(graph, x, 2 + axis);
		over = emit_with(graph, TRIGA_SUB, over, same ? 1 : (double)span);
		over = emit_with(graph, TRIGA_FMOD, over, (double)stride);
		over = emit_with(graph, TRIGA_SUB, over, same ? (double)span - 1 : 0);
		over = emit_with(graph, TRIGA_DIV, emit_with(graph, TRIGA_MAX, over, 0), 2);
		x = emit_slice(graph, x, 2 + axis, over, EMIT_INTS(graph, TO_END));
	}
	return x;
}

/* Converters disagree on the number of input channels, and TNN does not use it. */
static struct convolution read_convolution(struct tnn_layer *layer, enum pad_type last_type)
{
	struct convolution conv = { .groups = param_size(layer, "the number of groups", 0) };
	struct geometry *geometry = &conv.geometry;

	param_int(layer, 0);
	conv.outputs = param_size(layer, "the number of output channels", 0);
	if (conv.outputs % conv.groups)
		triga_graph_fail(layer->graph, -EINVAL, "%d outputs do not make %d equal groups",
				 conv.outputs, conv.groups);
	*geometry = read_geometry(layer, 1);
	/* With one axis, the pad that was read is the one after it. */
	if (geometry->spatial == 1)
		read_sides(layer, "a pad", 0, 1, geometry->window.before);
	if (param_flag(layer, "bias", false))
		conv.bias = triga_graph_add_reshape(layer->graph, layer_weights(layer, 1),
						    TRIGA_SHAPE(conv.outputs));
	geometry->pad_type = param_within(layer, "pad_type", PAD_SAME, PAD_GIVEN, last_type);
	read_sides(layer, "a dilation", 1, geometry->spatial, geometry->window.dilations);
	return conv;
}

static const struct triga_value *filter(struct tnn_layer *layer, const struct geometry *geometry,
					int64_t rows, int64_t columns)
{
	struct triga_shape shape = { .rank = 2 + geometry->spatial, .dims = { rows, columns } };

	for (int axis = 0; axis < geometry->spatial; axis++)
		shape.dims[2 + axis] = geometry->kernel[axis];
	return triga_graph_add_reshape(layer->graph, layer_weights(layer, 0), &shape);
}

static const struct triga_value *activate(struct tnn_layer *layer, const struct triga_value *x)
{
	int32_t kind = param_int(layer, FUSED_NONE);

	if (kind == FUSED_RELU || kind == FUSED_RELU6)
		return emit_activation(layer->graph, TRIGA_CLIP, x, 0,
				       kind == FUSED_RELU ? INFINITY : 6);
	if (kind == FUSED_SILU)
		return emit_unary(layer->graph, TRIGA_SILU, x);
	return kind == FUSED_NONE ? x : layer_refuse(layer, "activation %d is not supported", kind);
}

static const struct triga_value *lower_convolution(struct tnn_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);
	struct convolution conv = read_convolution(layer, PAD_VALID);
	const struct triga_value *weights = filter(layer, &conv.geometry, conv.outputs, -1);
	struct triga_conv_attrs attrs = { .groups = conv.groups };

	if (conv.geometry.spatial == 1 && conv.geometry.pad_type != PAD_GIVEN &&
	    conv.geometry.window.dilations[0] > 1)
		return layer_refuse(layer, "a dilation needs a pad_type of -1");
	x = settle_padding(layer->graph, &conv.geometry, x);
	attrs.window = conv.geometry.window;
	return activate(layer, nchw_convolve(layer->graph, TRIGA_OP_CONV, &attrs, sizeof(attrs), x,
					     weights, conv.bias));
}

/* Each pad_type fixes the total that is cut off the output, whatever the input's size is. */
static void split_padding(struct triga_graph *graph, const struct geometry *geometry, int axis,
			  struct triga_deconv_attrs *attrs)
{
	int64_t span = span_of(geometry, axis), before;
	int64_t total = span - geometry->window.strides[axis];

	if (geometry->pad_type == PAD_VALID && total > 0)
		total = 0;
	if (geometry->pad_type == PAD_FULL)
		total = 2 * span - 2;
	before = total / 2;
	if (geometry->pad_type == PAD_SAME_LOWER)
		before = total > 0 ? total - before : 0;
	if (before < 0 || total > INT32_MAX)
		triga_graph_fail(graph, -EOPNOTSUPP,
				 "a pad_type of %d is not supported with this kernel and stride",
				 geometry->pad_type);
	attrs->window.before[axis] = (int32_t)before;
	attrs->window.after[axis] = total > 0 ? (int32_t)(total - before) : 0;
	attrs->extra[axis] = total < 0 ? (int32_t)-total : 0;
}

static const struct triga_value *lower_deconvolution(struct tnn_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);
	struct convolution conv = read_convolution(layer, PAD_SAME_LOWER);
	const struct triga_value *weights =
		filter(layer, &conv.geometry, -1, conv.outputs / conv.groups);
	struct triga_deconv_attrs attrs = { .groups = conv.groups, .window = conv.geometry.window };

	for (int axis = 0; conv.geometry.pad_type != PAD_GIVEN && axis < conv.geometry.spatial;
	     axis++)
		split_padding(layer->graph, &conv.geometry, axis, &attrs);
	return activate(layer, nchw_convolve(layer->graph, TRIGA_OP_DECONV, &attrs, sizeof(attrs),
					     x, weights, conv.bias));
}

/* [length, bins]: bin o averages from floor(o * length / bins) up to ceil((o + 1) * that). */
static const struct triga_value *bin_shares(struct triga_graph *graph,
					    const struct triga_value *length, int32_t bins)
{
	const struct triga_value *pixel = emit_positions(graph, length, 1);
	const struct triga_value *bin = emit_positions(graph, EMIT_INTS(graph, bins), 0);
	const struct triga_value *gap, *inside;

	pixel = emit_with(graph, TRIGA_MUL, pixel, bins);
	gap = emit_binary(graph, TRIGA_SUB, pixel, emit_binary(graph, TRIGA_MUL, bin, length));
	inside = emit_binary(graph, TRIGA_LESS, emit_like(graph, gap, -bins), gap);
	inside = emit_binary(graph, TRIGA_AND, inside, emit_binary(graph, TRIGA_LESS, gap, length));
	inside = emit_cast(graph, inside, TRIGA_FLOAT32);
	return emit_binary(graph, TRIGA_DIV, inside,
			   emit_reduce(graph, TRIGA_REDUCE_SUM, inside, EMIT_INTS(graph, 0), true));
}

static const struct triga_value *pool_adaptively(struct tnn_layer *layer,
						 const struct triga_value *x, bool mean)
{
	struct triga_graph *graph = layer->graph;
	int32_t height = param_size(layer, "the output's height", 0);
	int32_t width = param_size(layer, "the output's width", 0);
	const struct triga_value *rows = bin_shares(graph, emit_dim(graph, x, 2), height);

	if (!mean)
		return layer_refuse(layer, "adaptive pooling is supported only for the mean");
	x = emit_matmul(graph, x, bin_shares(graph, emit_dim(graph, x, 3), width));
	return emit_matmul(graph, nchw_permute(graph, rows, (const int32_t[]){ 1, 0 }, 2), x);
}

/* Reduce the axes on which the kernel is 0. It is 1 there afterwards. */
static const struct triga_value *pool_whole_axes(struct tnn_layer *layer, struct geometry *geometry,
						 const struct triga_value *x, bool mean)
{
	int64_t axes[TRIGA_MAX_SPATIAL];
	size_t count = 0;

	for (int axis = 0; axis < geometry->spatial; axis++) {
		if (geometry->kernel[axis])
			continue;
		if (geometry->pad_type == PAD_SAME || geometry->window.before[axis])
			return layer_refuse(layer, "global pooling with padding is not supported");
		geometry->kernel[axis] = 1;
		geometry->window.strides[axis] = 1;
		axes[count++] = 2 + axis;
	}
	if (!count)
		return x;
	return emit_reduce(layer->graph, mean ? TRIGA_REDUCE_MEAN : TRIGA_REDUCE_MAX, x,
			   triga_graph_add_ints(layer->graph, axes, count), true);
}

/* A mean never counts the padding, and rounding up never drops a window. */
static const struct triga_value *lower_pooling(struct tnn_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);
	bool mean = param_flag(layer, "pool_type", false), global = true;
	struct geometry geometry = read_geometry(layer, 0);
	struct triga_pool_attrs attrs = { .kind = mean ? TRIGA_POOL_MEAN : TRIGA_POOL_MAX };

	if (rank_of(x) != 2 + geometry.spatial)
		return layer_invalid(layer, "its input must have rank %d", 2 + geometry.spatial);
	for (int axis = 0; axis < 2 || axis < geometry.spatial; axis++)
		param_only(layer, "the axis that sizes the kernel", -1);
	geometry.pad_type = param_within(layer, "pad_type", PAD_SAME, PAD_GIVEN, PAD_VALID);
	attrs.ceil = param_within(layer, "ceil_mode", 0, -1, 1) == 1 &&
		     geometry.pad_type == PAD_GIVEN;
	if (geometry.spatial != 2 && geometry.pad_type != PAD_GIVEN)
		return layer_refuse(layer, "only a pad_type of -1 is supported");
	if (geometry.spatial == 2 && param_flag(layer, "is_adaptive_pool", false))
		return pool_adaptively(layer, x, mean);
	for (int axis = 0; axis < geometry.spatial; axis++) {
		global &= !geometry.kernel[axis];
		if (geometry.spatial == 2)
			param_int(layer, 0); /* the size that only adaptive pooling has */
	}
	x = pool_whole_axes(layer, &geometry, x, mean);
	if (global)
		return x;
	x = settle_padding(layer->graph, &geometry, x);
	memcpy(attrs.kernel, geometry.kernel, sizeof(attrs.kernel));
	attrs.window = geometry.window;
	return nchw_pool(layer->graph, attrs, x, true);
}

static const struct triga_value *last_two(struct triga_graph *graph, const struct triga_value *list)
{
	const struct triga_value *start = EMIT_INTS(graph, -2);

	return emit_slice(graph, list, 0, start, EMIT_INTS(graph, TO_END));
}

/* A fourth input, or else two more parameters, are the size. Else the last input has the scales. */
static const struct triga_value *target_size(struct tnn_layer *layer, const struct triga_value *x,
					     const float scales[2])
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *sizes = NULL, *factors;

	if (text_count_words(layer->params) >= 2)
		sizes = param_vector(layer, 2);
	if (layer->input_count > 3)
		return last_two(graph, layer_operand(layer, 3));
	if (layer->input_count > 1)
		factors = last_two(graph, layer_input(layer, layer->input_count - 1));
	else
		factors = triga_graph_add_constant(graph, TRIGA_FLOAT32, TRIGA_SHAPE(2), scales, 0);
	if (sizes)
		return sizes;
	sizes = emit_cast(graph, emit_dims(graph, x, 2, 4), TRIGA_FLOAT32);
	sizes = emit_with(graph, TRIGA_ADD, emit_binary(graph, TRIGA_MUL, sizes, factors), 0.5);
	return emit_cast(graph, sizes, TRIGA_INT64);
}

/* The grid follows from the two sizes alone. A negative align_corners means: unless it grows. */
static const struct triga_value *lower_upsample(struct tnn_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);
	struct triga_resize_attrs attrs = { .rounding = TRIGA_ROUND_DOWN,
					    .cubic_a = -0.75f,
					    .arithmetic = TRIGA_ARITHMETIC_MULTIPLY };
	float scales[2];
	int align;

	attrs.mode = TRIGA_RESIZE_NEAREST + param_within(layer, "the mode", 0, 1, 3) - 1;
	for (int axis = 0; axis < 2; axis++)
		scales[axis] = param_float(layer, 0);
	align = param_within(layer, "align_corners", 0, -1, 1);
	if (align < 0 && layer->input_count > 1)
		return layer_refuse(layer, "an align_corners of -1 needs its size as parameters");
	if (align < 0 && text_count_words(layer->params) < 2)
		align = scales[0] < 1 || scales[1] < 1;
	attrs.grid = align ? TRIGA_GRID_ALIGN_CORNERS : TRIGA_GRID_PYTORCH_HALF_PIXEL;
	if (attrs.mode == TRIGA_RESIZE_NEAREST)
		attrs.grid = TRIGA_GRID_ASYMMETRIC;
	return nchw_resize(layer->graph, &attrs, x, target_size(layer, x, scales));
}

static const struct triga_value *lower_grid_sample(struct tnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	struct triga_grid_sample_attrs attrs = { .mode = TRIGA_RESIZE_LINEAR };
	const struct triga_value *x = emit_layout(graph, TRIGA_NHWC, layer_input(layer, 0), 4);

	param_only(layer, "the mode", 2);
	param_only(layer, "pad_type", 0);
	param_only(layer, "align_corners", 0);
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_GRID_SAMPLE, &attrs, x, layer_input(layer, 1));
	return emit_layout(graph, TRIGA_NCHW, x, 4);
}

/* The kind is the number of spatial axes. */
const struct tnn_op tnn_window_ops[] = {
	{ "Convolution", lower_convolution, 2, RESOURCE_FILTER },
	{ "Convolution1D", lower_convolution, 1, RESOURCE_FILTER },
	{ "Convolution3D", lower_convolution, 3, RESOURCE_FILTER },
	{ "Deconvolution", lower_deconvolution, 2, RESOURCE_FILTER },
	{ "DynamicRangeQuantizedConvolution", lower_convolution, 2, RESOURCE_FILTER },
	{ "GridSample", lower_grid_sample },
	{ "Pooling", lower_pooling, 2 },
	{ "Pooling1D", lower_pooling, 1 },
	{ "Pooling3D", lower_pooling, 3 },
	{ "Upsample", lower_upsample },
	{ 0 },
};
