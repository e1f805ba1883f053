// SPDX-License-Identifier: MIT
/* Layers that move a window over an image: convolutions, pools and resizing. */
#include <float.h>
#include <stdio.h>
#include <string.h>

#include "caffe/net.h"
#include "common/patches.h"

#define MAX_PYRAMID_HEIGHT 12

enum pool_method {
	POOL_MAX,
	POOL_AVE,
	POOL_STOCHASTIC
};

enum convolution {
	PLAIN,
	TRANSPOSED,
	DEPTHWISE
};

static int spatial_axes(struct caffe_layer *layer)
{
	int count = checked_rank(layer->graph, layer_input(layer, 0), 3) - 2;

	if (count <= TRIGA_MAX_SPATIAL)
		return count;
	triga_graph_fail(layer->graph, -EOPNOTSUPP, "it has %d spatial axes, but the limit is %d",
			 count, TRIGA_MAX_SPATIAL);
	return TRIGA_MAX_SPATIAL;
}

/*
 * A length of at least @least for each spatial axis, from one field @name for all or one for
 * each, or from the fields STEM_h and STEM_w. Returns false, with @least for all, if there is none.
 */
static bool read_sides(struct caffe_layer *layer, const char *name, const char *stem, int32_t least,
		       int32_t sides[TRIGA_MAX_SPATIAL])
{
	int spatial = spatial_axes(layer), named = 0;
	int32_t given[TRIGA_MAX_SPATIAL] = { least };
	int count = message_ints(layer->param, name, least, given, spatial);
	char side[32];

	if (count > 1 && count != spatial)
		triga_graph_fail(layer->graph, -EINVAL, "\"%s\" has %d values, but needs 1 or %d",
				 name, count, spatial);
	for (int axis = 0; axis < spatial; axis++)
		sides[axis] = given[count == spatial ? axis : 0];
	for (int axis = 0; stem && spatial == 2 && axis < spatial; axis++) {
		const struct field *field;

		snprintf(side, sizeof(side), "%s_%c", stem, "hw"[axis]);
		field = message_field(layer->param, side);
		if (field)
			sides[axis] = field_int(layer->graph, field, least);
		named += !!field;
	}
	if (named && (count || (named == 1 && least)))
		triga_graph_fail(layer->graph, -EINVAL,
				 "it needs either \"%s\", or both \"%s_h\" and \"%s_w\"", name,
				 stem, stem);
	return count || named;
}

/* Returns whether it has a kernel. */
static bool read_window(struct caffe_layer *layer, int32_t kernel[TRIGA_MAX_SPATIAL],
			struct triga_window *window)
{
	read_sides(layer, "stride", "stride", 1, window->strides);
	read_sides(layer, "pad", "pad", 0, window->before);
	memcpy(window->after, window->before, sizeof(window->after));
	return read_sides(layer, "kernel_size", "kernel", 1, kernel);
}

/* Each bottom has its top, and all share the weights. The depthwise kinds are of forks. */
static const struct triga_value *lower_convolution(struct caffe_layer *layer)
{
	bool transposed = layer->op->kind == TRANSPOSED;
	int32_t outputs = message_size(layer->param, "num_output", 0);
	int32_t groups =
		message_size(layer->param, "group", layer->op->kind == DEPTHWISE ? outputs : 1);
	struct triga_shape shape = { .rank = 2 + spatial_axes(layer), .dims = { -1, -1 } };
	struct triga_conv_attrs attrs = { .groups = groups };
	struct triga_deconv_attrs transposed_attrs = { .groups = groups };
	const struct triga_value *weights, *bias = NULL;
	int32_t kernel[TRIGA_MAX_SPATIAL] = { 0 };

	message_skip(layer->param, "force_nd_im2col");
	if (layer_axis(layer, "axis", 1, layer_input(layer, 0)) != 1)
		return layer_refuse(layer, "an \"axis\" other than 1 is not supported");
	if (!read_window(layer, kernel, &attrs.window))
		return layer_invalid(layer, "\"kernel_size\" is missing");
	if (outputs % groups)
		return layer_invalid(layer, "%d outputs do not make %d equal groups", outputs,
				     groups);
	read_sides(layer, "dilation", NULL, 1, attrs.window.dilations);
	transposed_attrs.window = attrs.window;
	shape.dims[transposed] = transposed ? outputs / groups : outputs;
	for (int axis = 2; axis < shape.rank; axis++)
		shape.dims[axis] = kernel[axis - 2];
	weights = layer_weights(layer, &shape);
	if (message_flag(layer->param, "bias_term", true))
		bias = layer_weights(layer, TRIGA_SHAPE(outputs));
	for (size_t i = 0; i < layer->output_count; i++) {
		const struct triga_value *x = layer_input(layer, i);

		if (transposed)
			layer->outputs[i] =
				nchw_convolve(layer->graph, TRIGA_OP_DECONV, &transposed_attrs,
					      sizeof(transposed_attrs), x, weights, bias);
		else
			layer->outputs[i] = nchw_convolve(layer->graph, TRIGA_OP_CONV, &attrs,
							  sizeof(attrs), x, weights, bias);
	}
	return layer->outputs[0];
}

/* Each tap of a convolution's window becomes a channel. */
static const struct triga_value *lower_im2col(struct caffe_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0), *height;
	int32_t kernel[TRIGA_MAX_SPATIAL] = { 0 };
	struct triga_window window = { 0 };

	message_skip(layer->param, "force_nd_im2col num_output");
	if (rank_of(x) != 4 || layer_axis(layer, "axis", 1, x) != 1)
		return layer_refuse(layer,
				    "it is supported only for images, with an \"axis\" of 1");
	if (!read_window(layer, kernel, &window))
		return layer_invalid(layer, "\"kernel_size\" is missing");
	read_sides(layer, "dilation", NULL, 1, window.dilations);
	height = emit_with(graph, TRIGA_ADD, emit_dim(graph, x, 2),
			   2.0 * window.before[0] - (kernel[0] - 1.0) * window.dilations[0] - 1);
	height = emit_with(graph, TRIGA_DIV, height, window.strides[0]);
	height = emit_with(graph, TRIGA_ADD, height, 1);
	return emit_reshape(graph, TRIGA_RESHAPE_KEEP_ZEROS, emit_unfold(graph, x, kernel, &window),
			    EMIT_JOIN(graph, EMIT_INTS(graph, 0, 0), height, EMIT_INTS(graph, -1)));
}

static bool takes_mean(struct caffe_layer *layer)
{
	int method = message_enum(layer->param, "pool", "MAX AVE STOCHASTIC", POOL_MAX, POOL_MAX);

	if (method == POOL_STOCHASTIC)
		triga_graph_fail(layer->graph, -EOPNOTSUPP, "STOCHASTIC pooling is not supported");
	return method == POOL_AVE;
}

/*
 * The size rounds up, and a mean counts the padding but nothing beyond it. A window that starts
 * after the input is dropped only if there is padding. "ceil_mode" is of DenseNet's fork.
 */
static const struct triga_value *lower_pooling(struct caffe_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0);
	bool mean = takes_mean(layer), padded = false, strided = false;
	struct triga_pool_attrs attrs = { .kind = mean ? TRIGA_POOL_MEAN_PADDED : TRIGA_POOL_MAX };
	bool has_kernel = read_window(layer, attrs.kernel, &attrs.window);

	attrs.ceil = !message_enum(layer->param, "round_mode", "CEIL FLOOR", 0, 0);
	attrs.ceil &= message_flag(layer->param, "ceil_mode", true);
	for (int axis = 0; axis < spatial_axes(layer); axis++) {
		if (attrs.window.before[axis] >= attrs.kernel[axis])
			return layer_invalid(layer, "its padding must be smaller than its kernel");
		padded |= attrs.window.before[axis] > 0;
		strided |= attrs.window.strides[axis] > 1;
	}
	if (!message_flag(layer->param, "global_pooling", false))
		return has_kernel ? nchw_pool(graph, attrs, x, !padded) :
				    layer_invalid(layer, "\"kernel_size\" is missing");
	if (has_kernel || strided)
		return layer_invalid(layer, "global pooling takes no kernel and no stride");
	return emit_reduce(graph, mean ? TRIGA_REDUCE_MEAN : TRIGA_REDUCE_MAX, x,
			   emit_axes(graph, 2, rank_of(x)), true);
}

/* [N, C, @bins, @bins], from the image padded evenly to a multiple of that. */
static const struct triga_value *pool_bins(struct triga_graph *graph, const struct triga_value *x,
					   int bins, bool mean)
{
	struct triga_pad_attrs attrs = { .mode = TRIGA_PAD_CONSTANT };
	const struct triga_value *sides = emit_dims(graph, x, 2, 4);
	const struct triga_value *kernel = emit_with(graph, TRIGA_ADD, sides, bins - 1);
	const struct triga_value *fill = emit_like(graph, x, mean ? 0 : -FLT_MAX);
	const struct triga_value *axes = EMIT_INTS(graph, 2, 3);
	const struct triga_value *pads, *after, *form;

	kernel = emit_with(graph, TRIGA_DIV, kernel, bins);
	pads = emit_binary(graph, TRIGA_SUB, emit_with(graph, TRIGA_MUL, kernel, bins), sides);
	after = emit_with(graph, TRIGA_DIV, pads, 2);
	pads = EMIT_JOIN(graph, emit_binary(graph, TRIGA_SUB, pads, after), after);
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_PAD, &attrs, x, pads, fill, axes);
	form = EMIT_JOIN(graph, EMIT_INTS(graph, 0, bins), kernel);
	form = emit_gather(graph, form, 0, EMIT_INTS(graph, 0, 0, 1, 2, 1, 3));
	x = emit_reshape(graph, TRIGA_RESHAPE_KEEP_ZEROS, x, form);
	return emit_reduce(graph, mean ? TRIGA_REDUCE_MEAN : TRIGA_REDUCE_MAX, x,
			   EMIT_INTS(graph, 3, 5), false);
}

static const struct triga_value *lower_spp(struct caffe_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	struct triga_concat_attrs attrs = { .axis = 1 };
	const struct triga_value *x = layer_input(layer, 0), *levels[MAX_PYRAMID_HEIGHT];
	int32_t height = message_size(layer->param, "pyramid_height", 0);
	bool mean = takes_mean(layer);

	if (height > MAX_PYRAMID_HEIGHT)
		return layer_refuse(layer, "\"pyramid_height\" is past the limit of %d",
				    MAX_PYRAMID_HEIGHT);
	if (height == 1)
		return pool_bins(graph, x, 1, mean);
	for (int i = 0; i < height; i++) {
		levels[i] = pool_bins(graph, x, 1 << i, mean);
		levels[i] =
			emit_reshape(graph, TRIGA_RESHAPE_FLATTEN, levels[i], EMIT_INTS(graph, 1));
	}
	return triga_graph_add_node(graph, TRIGA_OP_CONCAT, &attrs, sizeof(attrs), levels, height,
				    NULL);
}

/* Within a channel Caffe adds 1, whatever "k" is. */
static const struct triga_value *lower_lrn(struct caffe_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0);
	struct lrn lrn = { .axis = 1, .size = message_size(layer->param, "local_size", 5) };

	lrn.alpha = message_float(layer->param, "alpha", 1);
	lrn.beta = message_float(layer->param, "beta", 0.75f);
	lrn.bias = message_float(layer->param, "k", 1);
	if (lrn.size % 2 == 0)
		return layer_invalid(layer, "\"local_size\" must be odd");
	if (!message_enum(layer->param, "norm_region", "ACROSS_CHANNELS WITHIN_CHANNEL", 0, 0))
		return emit_lrn(graph, x, &lrn);
	lrn.bias = 1;
	return emit_lrn_within(graph, x, &lrn);
}

/* Of the forks of DeepLab and PSPNet. The factors count the gaps between pixels. */
static const struct triga_value *lower_interp(struct caffe_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	struct triga_resize_attrs attrs = { TRIGA_RESIZE_LINEAR, TRIGA_GRID_ALIGN_CORNERS };
	const struct triga_value *x = layer_input(layer, 0), *sizes;

	if (message_int(layer->param, "pad_beg", 0) || message_int(layer->param, "pad_end", 0))
		return layer_refuse(layer, "\"pad_beg\" and \"pad_end\" are supported only as 0");
	if (layer->input_count > 1) {
		sizes = emit_dims(graph, layer_input(layer, 1), 2, TO_END);
	} else if (message_field(layer->param, "height")) {
		int32_t height = message_size(layer->param, "height", 0);

		sizes = EMIT_INTS(graph, height, message_size(layer->param, "width", 0));
	} else {
		sizes = emit_with(graph, TRIGA_SUB, emit_dims(graph, x, 2, TO_END), 1);
		sizes = emit_with(graph, TRIGA_DIV, sizes,
				  message_size(layer->param, "shrink_factor", 1));
		sizes = emit_with(graph, TRIGA_MUL, sizes,
				  message_size(layer->param, "zoom_factor", 1));
		sizes = emit_with(graph, TRIGA_ADD, sizes, 1);
	}
	return nchw_resize(graph, &attrs, x, sizes);
}

/* Of the forks that run YOLO. SegNet's layer of this name has a second bottom, and is refused. */
static const struct triga_value *lower_upsample(struct caffe_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	struct triga_resize_attrs attrs = { TRIGA_RESIZE_NEAREST, TRIGA_GRID_ASYMMETRIC,
					    TRIGA_ROUND_DOWN };
	const struct triga_value *x = layer_input(layer, 0);
	const struct triga_value *sizes = emit_dims(graph, x, 2, TO_END);

	sizes = emit_with(graph, TRIGA_MUL, sizes, message_size(layer->param, "scale", 0));
	return nchw_resize(graph, &attrs, x, sizes);
}

const struct caffe_op caffe_window_ops[] = {
	{ "Convolution", lower_convolution, "convolution_param", PLAIN },
	{ "ConvolutionDepthwise", lower_convolution, "convolution_param", DEPTHWISE },
	{ "Deconvolution", lower_convolution, "convolution_param", TRANSPOSED },
	{ "DepthwiseConvolution", lower_convolution, "convolution_param", DEPTHWISE },
	{ "Im2col", lower_im2col, "convolution_param" },
	{ "Interp", lower_interp, "interp_param" },
	{ "LRN", lower_lrn, "lrn_param" },
	{ "Pooling", lower_pooling, "pooling_param" },
	{ "SPP", lower_spp, "spp_param" },
	{ "Upsample", lower_upsample, "upsample_param" },
	{ 0 },
};
