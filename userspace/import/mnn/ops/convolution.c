// SPDX-License-Identifier: MIT
/* Convolutions over two and three axes. */
#include <math.h>

#include "mnn/node.h"

#define LEAST_DEPTHWISE_SCALE 1e-6

enum common_field {
	COMMON_PAD_X,
	COMMON_KERNEL_X = 2,
	COMMON_STRIDE_X = 4,
	COMMON_DILATION_X = 6,
	COMMON_PAD_MODE = 8,
	COMMON_GROUPS,
	COMMON_OUTPUTS,
	COMMON_RELU = 12,
	COMMON_RELU6,
	COMMON_PADS,
	COMMON_OUTPUT_PADS,
	COMMON_HAS_OUTPUT_SHAPE,
};

enum volume_field {
	VOLUME_DILATIONS,
	VOLUME_STRIDES,
	VOLUME_KERNEL,
	VOLUME_PADS,
	VOLUME_PAD_MODE,
	VOLUME_OUTPUTS = 6,
	VOLUME_RELU,
	VOLUME_RELU6,
	VOLUME_GROUPS,
	VOLUME_OUTPUT_PADS,
	VOLUME_HAS_OUTPUT_SHAPE,
};

enum volume_weights_field {
	VOLUME_WEIGHTS = 1,
	VOLUME_BIAS,
	VOLUME_EXTERNAL,
};

enum pad_mode {
	PAD_STATED,
	PAD_VALID,
	PAD_SAME,
};

/* An op's kind. */
enum {
	DEPTHWISE = 1,
	TRANSPOSED = 2,
};

struct convolution {
	int spatial;
	int32_t kernel[TRIGA_MAX_SPATIAL];
	int32_t extra[TRIGA_MAX_SPATIAL];
	struct triga_window window;
	enum pad_mode pad_mode;
	int32_t groups;
	int32_t outputs;
	bool relu;
	bool relu6;
	bool has_output_shape;
	const struct triga_value *weights;
	const struct triga_value *bias;
	struct mnn_filters stored;
};

/* The pads before each axis, and then perhaps those after. */
static void read_pads(struct mnn_node *node, struct flat_vector pads, struct convolution *conv)
{
	size_t spatial = conv->spatial;

	if (pads.count && pads.count != spatial && pads.count != 2 * spatial)
		node_invalid(node, "it has %zu pads", pads.count);
	for (size_t axis = 0; axis < spatial && pads.count; axis++) {
		conv->window.before[axis] = (int32_t)flat_int_at(pads, axis);
		conv->window.after[axis] = (int32_t)flat_int_at(pads, pads.count - spatial + axis);
	}
	for (size_t axis = 0; axis < spatial; axis++) {
		if (conv->pad_mode == PAD_VALID &&
		    (conv->window.before[axis] || conv->window.after[axis]) &&
		    !(node->op->kind & TRANSPOSED))
			node_refuse(node, "it has both pads and VALID padding");
		if (conv->window.strides[axis] < 1 || conv->window.dilations[axis] < 1)
			node_invalid(node, "a stride or a dilation is not positive");
		if (conv->pad_mode != PAD_SAME)
			continue;
		conv->window.padding = TRIGA_PADDING_SAME_UPPER;
		conv->window.before[axis] = 0;
		conv->window.after[axis] = 0;
	}
}

/* Each field for X has that for Y after it. */
static void read_plane(struct mnn_node *node, struct convolution *conv)
{
	struct flat_table common = flat_table(node->params, CONV_COMMON);

	*conv = (struct convolution){
		.spatial = 2,
		.pad_mode =
			node_choice(node, common, COMMON_PAD_MODE, FLAT_I8, PAD_SAME, "pad mode"),
		.groups = flat_int(common, COMMON_GROUPS, 1),
		.outputs = flat_int(common, COMMON_OUTPUTS, 0),
		.relu = flat_bool(common, COMMON_RELU, false),
		.relu6 = flat_bool(common, COMMON_RELU6, false),
		.has_output_shape = flat_bool(common, COMMON_HAS_OUTPUT_SHAPE, false),
	};
	for (int axis = 0; axis < 2; axis++) {
		conv->kernel[axis] = flat_int(common, COMMON_KERNEL_X + !axis, 1);
		conv->extra[axis] = (int32_t)flat_int_at(
			flat_vector(common, COMMON_OUTPUT_PADS, FLAT_I32), axis);
		conv->window.strides[axis] = flat_int(common, COMMON_STRIDE_X + !axis, 1);
		conv->window.dilations[axis] = flat_int(common, COMMON_DILATION_X + !axis, 1);
		conv->window.before[axis] = flat_int(common, COMMON_PAD_X + !axis, 0);
		conv->window.after[axis] = conv->window.before[axis];
	}
	read_pads(node, flat_vector(common, COMMON_PADS, FLAT_I32), conv);
}

static void read_volume(struct mnn_node *node, struct convolution *conv)
{
	struct flat_table common = flat_table(node->params, CONV_COMMON);

	*conv = (struct convolution){
		.spatial = 3,
		.pad_mode =
			node_choice(node, common, VOLUME_PAD_MODE, FLAT_I8, PAD_SAME, "pad mode"),
		.groups = flat_int(common, VOLUME_GROUPS, 1),
		.outputs = flat_int(common, VOLUME_OUTPUTS, 0),
		.relu = flat_bool(common, VOLUME_RELU, false),
		.relu6 = flat_bool(common, VOLUME_RELU6, false),
		.has_output_shape = flat_bool(common, VOLUME_HAS_OUTPUT_SHAPE, false),
	};
	for (int axis = 0; axis < 3; axis++) {
		conv->kernel[axis] =
			(int32_t)flat_int_at(flat_vector(common, VOLUME_KERNEL, FLAT_I32), axis);
		conv->extra[axis] = (int32_t)flat_int_at(
			flat_vector(common, VOLUME_OUTPUT_PADS, FLAT_I32), axis);
		conv->window.strides[axis] =
			(int32_t)flat_int_at(flat_vector(common, VOLUME_STRIDES, FLAT_I32), axis);
		conv->window.dilations[axis] =
			(int32_t)flat_int_at(flat_vector(common, VOLUME_DILATIONS, FLAT_I32), axis);
	}
	read_pads(node, flat_vector(common, VOLUME_PADS, FLAT_I32), conv);
}

static void read_stored_weights(struct mnn_node *node, struct convolution *conv)
{
	struct flat_vector external;

	if (conv->spatial == 2) {
		conv->stored = node_filters(node);
		conv->weights = conv->stored.weights;
		conv->bias = conv->stored.bias;
		return;
	}
	external = flat_vector(node->params, VOLUME_EXTERNAL, FLAT_I64);
	conv->weights = node_floats(node, node->params, VOLUME_WEIGHTS) ?:
				node_vector(node, TRIGA_FLOAT32, node_external(node, external, 0));
	conv->bias = node_floats(node, node->params, VOLUME_BIAS) ?:
			     node_vector(node, TRIGA_FLOAT32, node_external(node, external, 1));
}

/* A filter for each channel. From TensorFlow they come as [1, C, kernel...]. */
static void sort_depthwise(struct triga_graph *graph, struct convolution *conv)
{
	if (dim_of(conv->weights, 0) == 1)
		conv->weights = triga_graph_add_transpose(graph, conv->weights,
							  (const int32_t[]){ 1, 0, 2, 3 }, 4);
	conv->groups = dim_of(conv->weights, 0) > 0 ? (int32_t)dim_of(conv->weights, 0) :
						      conv->outputs;
}

/* Weights are [O, C / groups, kernel...], or [C, O / groups, kernel...] if transposed. */
static void read_weights(struct mnn_node *node, struct convolution *conv)
{
	struct triga_graph *graph = node->graph;
	size_t count = node->input_count - (conv->has_output_shape && node->input_count);
	struct triga_shape shape = { .rank = conv->spatial + 2 };

	if (count > 1) {
		conv->weights = tf_with_rank(graph, node_input(node, 1), shape.rank);
		if (count > 2)
			conv->bias = emit_reshape(graph, TRIGA_RESHAPE_TO, node_input(node, 2),
						  EMIT_INTS(graph, -1));
		if (node->op->kind & DEPTHWISE)
			sort_depthwise(graph, conv);
		return;
	}
	if (node->op->kind & DEPTHWISE)
		conv->groups = conv->outputs;
	if (conv->outputs < 1 || conv->groups < 1 || conv->outputs % conv->groups) {
		node_invalid(node, "it has %d outputs in %d groups", conv->outputs, conv->groups);
		return;
	}
	read_stored_weights(node, conv);
	shape.dims[0] = node->op->kind & TRANSPOSED ? -1 : conv->outputs;
	shape.dims[1] = node->op->kind & TRANSPOSED ? conv->outputs / conv->groups : -1;
	for (int axis = 0; axis < conv->spatial; axis++)
		shape.dims[axis + 2] = conv->kernel[axis];
	conv->weights = triga_graph_add_reshape(graph, conv->weights, &shape);
	/* Some converters fill the bias up to a multiple of four. */
	if (elements_of(conv->bias) > conv->outputs)
		conv->bias = emit_slice(graph, conv->bias, 0, EMIT_INTS(graph, 0),
					EMIT_INTS(graph, conv->outputs));
}

static const struct triga_value *transpose_convolve(struct mnn_node *node,
						    const struct convolution *conv,
						    const struct triga_value *x)
{
	struct triga_graph *graph = node->graph;
	struct triga_deconv_attrs attrs = { .groups = conv->groups, .window = conv->window };
	int rank = conv->spatial + 2;

	if (conv->has_output_shape) {
		const struct triga_value *shape = node_list(node, node->input_count - 1);

		if (conv->groups != 1)
			return node_refuse(node, "groups are not supported with an output's shape");
		/* Of that channels-last shape, only the spatial lengths count. */
		shape = emit_slice(graph, shape, 0, EMIT_INTS(graph, 1),
				   EMIT_INTS(graph, rank - 1));
		shape = EMIT_JOIN(graph, emit_dim(graph, x, 0), shape,
				  emit_dim(graph, conv->weights, 1));
		x = tf_conv_transpose(graph, emit_layout(graph, TRIGA_NHWC, x, rank),
				      emit_layout(graph, TRIGA_NHWC, conv->weights, rank),
				      conv->bias, shape, &conv->window);
		return emit_layout(graph, TRIGA_NCHW, x, rank);
	}
	for (int axis = 0; axis < conv->spatial && conv->pad_mode != PAD_SAME; axis++)
		attrs.extra[axis] = conv->extra[axis];
	return nchw_convolve(graph, TRIGA_OP_DECONV, &attrs, sizeof(attrs), x, conv->weights,
			     conv->bias);
}

/* In int8, MNN cuts the bias of a depthwise convolution to whole steps of its sums. */
static void cut_bias(struct mnn_node *node, struct convolution *conv)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *steps = conv->stored.scales;

	if (!conv->bias || dim_of(steps, 0) != conv->outputs)
		return;
	steps = emit_with(graph, TRIGA_MAX, steps, LEAST_DEPTHWISE_SCALE);
	steps = triga_graph_add_reshape(
		graph, emit_with(graph, TRIGA_MUL, steps, node->input_scale), TRIGA_SHAPE(-1));
	conv->bias = emit_binary(graph, TRIGA_SUB, conv->bias,
				 emit_binary(graph, TRIGA_FMOD, conv->bias, steps));
}

static const struct triga_value *activate(struct triga_graph *graph, const struct convolution *conv,
					  const struct triga_value *y)
{
	if (!conv->relu && !conv->relu6)
		return y;
	return emit_activation(graph, TRIGA_CLIP, y, 0, conv->relu6 ? 6 : INFINITY);
}

static const struct triga_value *lower_convolution(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	struct convolution conv;
	struct triga_conv_attrs attrs;
	int rank;
	const struct triga_value *x;

	if (node->op->params == PARAMS_CONVOLUTION)
		read_plane(node, &conv);
	else
		read_volume(node, &conv);
	read_weights(node, &conv);
	if (node->input_scale && node->op->kind == DEPTHWISE)
		cut_bias(node, &conv);
	attrs = (struct triga_conv_attrs){ conv.groups, conv.window };
	rank = conv.spatial + 2;
	x = node_image(node, TRIGA_NCHW, rank);
	if (node->op->kind & TRANSPOSED)
		x = transpose_convolve(node, &conv, x);
	else
		x = nchw_convolve(graph, TRIGA_OP_CONV, &attrs, sizeof(attrs), x, conv.weights,
				  conv.bias);
	return node_image_result(node, TRIGA_NCHW, activate(graph, &conv, x), rank);
}

static const struct triga_value *lower_convolution_int8(struct mnn_node *node)
{
	struct flat_table table = flat_table(node->params, CONV_QUANTISATION);
	struct convolution conv;

	if (!flat_has(table, QUANT_BIAS) || !flat_has(table, QUANT_SCALES))
		return node->is_int8 ? lower_convolution(node) :
				       node_between_own_scales(node, lower_convolution);
	read_plane(node, &conv);
	if (node->op->kind & DEPTHWISE)
		conv.groups = conv.outputs;
	return node_convolve_int8(node, table,
				  TRIGA_SHAPE(conv.outputs, -1, conv.kernel[0], conv.kernel[1]),
				  &(struct triga_conv_attrs){ conv.groups, conv.window },
				  conv.relu || conv.relu6);
}

/* [C * taps, N * places] */
static const struct triga_value *lower_im2col(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	struct convolution conv;
	const struct triga_value *x;

	read_plane(node, &conv);
	x = emit_unfold(graph, node_image(node, TRIGA_NCHW, 4), conv.kernel, &conv.window);
	x = triga_graph_add_transpose(graph, x, (const int32_t[]){ 1, 0, 2 }, 3);
	return emit_reshape(graph, TRIGA_RESHAPE_FLATTEN, x, EMIT_INTS(graph, 1));
}

static const struct triga_value *lower_col2im(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0), *given = node_list(node, 1);
	struct convolution conv;
	int64_t size[2];

	read_plane(node, &conv);
	if (elements_of(given) != 2 || conv.pad_mode == PAD_SAME)
		return node_invalid(node, "it needs a height and a width, and stated pads");
	for (int axis = 0; axis < 2; axis++)
		size[axis] = tf_constant_int(graph, emit_element(graph, given, axis), "the size");
	if (rank_of(x) == 2)
		x = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x, EMIT_INTS(graph, 0));
	return emit_fold(graph, x, conv.kernel, &conv.window, size);
}

const struct mnn_op mnn_convolution_ops[] = {
	{ "Col2Im", lower_col2im, PARAMS_CONVOLUTION },
	{ "ConvInt8", lower_convolution_int8, PARAMS_CONVOLUTION },
	{ "ConvTranspose3D", lower_convolution, PARAMS_CONVOLUTION_3D, TRANSPOSED },
	{ "Convolution", lower_convolution, PARAMS_CONVOLUTION },
	{ "Convolution3D", lower_convolution, PARAMS_CONVOLUTION_3D },
	{ "ConvolutionDepthwise", lower_convolution, PARAMS_CONVOLUTION, DEPTHWISE },
	{ "Deconvolution", lower_convolution, PARAMS_CONVOLUTION, TRANSPOSED },
	{ "DeconvolutionDepthwise", lower_convolution, PARAMS_CONVOLUTION, TRANSPOSED | DEPTHWISE },
	{ "DepthwiseConvInt8", lower_convolution_int8, PARAMS_CONVOLUTION, DEPTHWISE },
	{ "Im2Col", lower_im2col, PARAMS_CONVOLUTION },
	{ 0 },
};
