// SPDX-License-Identifier: MIT
/* Convolutions, pools and resizing. */
#include "tflite/node.h"

enum {
	PADDING_SAME,
	PADDING_VALID
};

/* The fields that name a bias's type say only how wide an integer kernel sums. */
enum {
	CONV_PADDING,
	CONV_STRIDE_W,
	CONV_STRIDE_H,
	CONV_ACTIVATION,
	CONV_DILATION_W,
	CONV_DILATION_H,
	CONV_BIAS_TYPE,
	CONV_FIELDS,
	CONV_OPTIONS = 1
};

enum {
	DEPTHWISE_ACTIVATION = 4,
	DEPTHWISE_DILATION_W,
	DEPTHWISE_FIELDS = 7,
	DEPTHWISE_OPTIONS = 2
};

enum {
	DECONV_FIELDS = 5,
	DECONV_OPTIONS = 49
};

enum {
	VOLUME_STRIDE_D = 1,
	VOLUME_ACTIVATION = 4,
	VOLUME_DILATION_D,
	VOLUME_FIELDS = 8,
	VOLUME_OPTIONS = 106
};

enum {
	POOL_WIDTH = 3,
	POOL_HEIGHT,
	POOL_ACTIVATION,
	POOL_FIELDS,
	POOL_OPTIONS = 5
};

/* Both end with align_corners and half_pixel_centers. */
enum {
	LINEAR_FIELDS = 4,
	LINEAR_OPTIONS = 15,
	NEAREST_FIELDS = 2,
	NEAREST_OPTIONS = 74
};

/* The options have the depth if there is one, then the width, then the height. */
static void read_sizes(struct tflite_node *node, unsigned int field, int spatial, int32_t fallback,
		       int32_t *sizes)
{
	if (spatial == 3)
		sizes[0] = flat_int(node->options, field++, fallback);
	sizes[spatial - 1] = flat_int(node->options, field, fallback);
	sizes[spatial - 2] = flat_int(node->options, field + 1, fallback);
	for (int axis = 0; axis < spatial; axis++) {
		if (sizes[axis] < 1)
			triga_graph_fail(node->graph, -EINVAL,
					 "a stride, dilation or size is %d, but must be at least 1",
					 sizes[axis]);
	}
}

/* All options start with the padding and the strides. A @dilations of 0 means none. */
static struct triga_window read_window(struct tflite_node *node, int spatial,
				       unsigned int dilations)
{
	int padding = flat_byte(node->options, CONV_PADDING, PADDING_SAME);
	struct triga_window window = { 0 };

	if (padding == PADDING_SAME)
		window.padding = TRIGA_PADDING_SAME_UPPER;
	else if (padding != PADDING_VALID)
		triga_graph_fail(node->graph, -EINVAL, "the kind of padding is %d", padding);
	read_sizes(node, CONV_STRIDE_W, spatial, 0, window.strides);
	if (dilations)
		read_sizes(node, dilations, spatial, 1, window.dilations);
	return window;
}

static const struct triga_value *activate(struct tflite_node *node, unsigned int field,
					  const struct triga_value *x)
{
	return node_activate(node, flat_byte(node->options, field, 0), x);
}

static const struct triga_value *read_image(struct tflite_node *node, size_t index, int spatial)
{
	return tf_with_rank(node->graph, node_input(node, index), spatial + 2);
}

/* Input 1, with its axes in the order of @perm, if there is one. */
static const struct triga_value *read_weights(struct tflite_node *node, const struct triga_value *x,
					      const int32_t *perm, int rank)
{
	const struct triga_value *weights = node_weights(node, 1, x);

	if (!weights)
		return node_invalid(node, "it has no weights");
	weights = tf_with_rank(node->graph, weights, rank);
	return perm ? triga_graph_add_transpose(node->graph, weights, perm, rank) : weights;
}

/* The input has as many groups as the weights' channels fit into its own. */
static const struct triga_value *convolve(struct tflite_node *node, struct triga_window window,
					  const struct triga_value *x,
					  const struct triga_value *weights)
{
	struct triga_shape declared = tensor_shape(node->scope, node_input_declaration(node, 0), 0);
	struct triga_conv_attrs attrs = { .window = window };
	int64_t channels = dim_of(x, -1), each = dim_of(weights, -1);

	if (channels == TRIGA_UNKNOWN && declared.rank)
		channels = declared.dims[declared.rank - 1];
	if (each > 0 && channels > each && channels <= INT32_MAX && channels % each == 0)
		attrs.groups = (int32_t)(channels / each);
	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_CONV, &attrs, x, weights,
			      node_bias(node, 2, 0, 1, x));
}

static const struct triga_value *lower_conv(struct tflite_node *node)
{
	const struct triga_value *x = read_image(node, 0, 2);
	const struct triga_value *weights = read_weights(node, x, NULL, 4);

	x = convolve(node, read_window(node, 2, CONV_DILATION_W), x, weights);
	return activate(node, CONV_ACTIVATION, x);
}

/* As in LiteRT, the depth multiplier follows from the shapes. */
static const struct triga_value *lower_depthwise(struct tflite_node *node)
{
	const struct triga_value *x = read_image(node, 0, 2);
	const struct triga_value *weights =
		read_weights(node, x, (const int32_t[]){ 3, 1, 2, 0 }, 4);

	if (dims_differ(dim_of(weights, -1), 1))
		return node_invalid(node, "the first dimension of its weights must be 1");
	x = convolve(node, read_window(node, 2, DEPTHWISE_DILATION_W), x, weights);
	return activate(node, DEPTHWISE_ACTIVATION, x);
}

/* The weights are [D, H, W, C, O]; when transposed, [D, H, W, O, C]. */
static const int32_t last_axis_first[] = { 4, 0, 1, 2, 3 };

static const struct triga_value *lower_volume_conv(struct tflite_node *node)
{
	const struct triga_value *x = read_image(node, 0, 3);
	const struct triga_value *weights = read_weights(node, x, last_axis_first, 5);

	x = convolve(node, read_window(node, 3, VOLUME_DILATION_D), x, weights);
	return activate(node, VOLUME_ACTIVATION, x);
}

/* The kind is the number of spatial axes. */
static const struct triga_value *lower_deconv(struct tflite_node *node)
{
	static const int32_t ends_swapped[] = { 3, 1, 2, 0 };
	int spatial = node->op->kind;
	struct triga_window window =
		read_window(node, spatial, spatial == 3 ? VOLUME_DILATION_D : 0);
	const struct triga_value *shape = node_input(node, 0);
	const struct triga_value *x = read_image(node, 2, spatial);
	const struct triga_value *weights =
		read_weights(node, x, spatial == 3 ? last_axis_first : ends_swapped, spatial + 2);

	x = tf_conv_transpose(node->graph, x, weights, node_bias(node, 3, 2, 1, x), shape, &window);
	return activate(node, spatial == 3 ? VOLUME_ACTIVATION : CONV_ACTIVATION, x);
}

static const struct triga_value *pool(struct tflite_node *node, const struct triga_value *x)
{
	struct triga_pool_attrs attrs = { .kind = node->op->kind,
					  .window = read_window(node, 2, 0) };

	read_sizes(node, POOL_WIDTH, 2, 0, attrs.kernel);
	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_POOL, &attrs, x);
}

static const struct triga_value *lower_pool(struct tflite_node *node)
{
	return activate(node, POOL_ACTIVATION, pool(node, read_image(node, 0, 2)));
}

static const struct triga_value *lower_l2_pool(struct tflite_node *node)
{
	const struct triga_value *x = emit_unary(node->graph, TRIGA_SQUARE, read_image(node, 0, 2));

	return activate(node, POOL_ACTIVATION, emit_unary(node->graph, TRIGA_SQRT, pool(node, x)));
}

static const struct triga_value *lower_resize(struct tflite_node *node)
{
	const struct triga_value *x = node_input(node, 0);
	bool corners = flat_bool(node->options, node->op->fields - 2, false);
	bool centres = flat_bool(node->options, node->op->fields - 1, false);

	if (node->op->kind == TRIGA_RESIZE_NEAREST && !corners && !centres &&
	    triga_type_bits(triga_value_type(x)) == 8)
		return tf_resize_bytes(node->graph, x, node_input(node, 1));
	return tf_resize(node->graph, x, node_input(node, 1), node->op->kind, corners, centres);
}

const struct tflite_op tflite_window_ops[] = {
	{ "AVERAGE_POOL_2D", lower_pool, TRIGA_POOL_MEAN, OPTIONS(POOL) },
	{ "CONV_2D", lower_conv, OPTIONS(CONV) },
	{ "CONV_3D", lower_volume_conv, OPTIONS(VOLUME) },
	{ "CONV_3D_TRANSPOSE", lower_deconv, 3, OPTIONS(VOLUME) },
	{ "DEPTHWISE_CONV_2D", lower_depthwise, OPTIONS(DEPTHWISE) },
	{ "L2_POOL_2D", lower_l2_pool, TRIGA_POOL_MEAN, OPTIONS(POOL) },
	{ "MAX_POOL_2D", lower_pool, TRIGA_POOL_MAX, OPTIONS(POOL) },
	{ "RESIZE_BILINEAR", lower_resize, TRIGA_RESIZE_LINEAR, OPTIONS(LINEAR) },
	{ "RESIZE_NEAREST_NEIGHBOR", lower_resize, TRIGA_RESIZE_NEAREST, OPTIONS(NEAREST),
	  .moves = true },
	{ "TRANSPOSE_CONV", lower_deconv, 2, OPTIONS(DECONV) },
	{ 0 },
};
