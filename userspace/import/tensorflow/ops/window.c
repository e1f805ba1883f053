// SPDX-License-Identifier: MIT
/* Convolution and pooling. The kind of most is their number of spatial axes. */
#include <math.h>

#include "tensorflow/node.h"

#define MAX_IMAGE_RANK (TRIGA_MAX_SPATIAL + 2)

enum padding {
	VALID,
	SAME,
	EXPLICIT
};

struct geometry {
	int spatial;
	bool channels_first;
	struct triga_window window;
};

/* Take the spatial entries of a list that has @width of them for each axis; the rest are @idle. */
static void take_spatial(struct node *node, const struct geometry *geometry, const char *name,
			 const int32_t *all, int count, int width, int32_t idle, int32_t *spatial)
{
	int first = geometry->channels_first ? 2 : 1;

	if (count != width * (geometry->spatial + 2))
		triga_graph_fail(node->graph, -EINVAL, "\"%s\" has %d values, but needs %d", name,
				 count, width * (geometry->spatial + 2));
	for (int i = 0; i < count && !triga_graph_status(node->graph); i++) {
		int axis = i / width - first;

		if (all[i] < idle)
			triga_graph_fail(node->graph, -EINVAL, "\"%s\" holds %d", name, all[i]);
		else if (axis >= 0 && axis < geometry->spatial)
			spatial[i - first * width] = all[i];
		else if (all[i] != idle)
			triga_graph_fail(node->graph, -EOPNOTSUPP,
					 "\"%s\" along the batch or the channels is not supported",
					 name);
	}
}

static void read_lengths(struct node *node, const struct geometry *geometry, const char *name,
			 bool required, int32_t *spatial)
{
	int32_t all[MAX_IMAGE_RANK];
	int count = node_ints(node, name, all, MAX_IMAGE_RANK);

	if (count || required)
		take_spatial(node, geometry, name, all, count, 1, 1, spatial);
}

static struct geometry read_padding(struct node *node, int spatial)
{
	static const struct choice_row paddings[] = {
		{ "VALID", VALID }, { "SAME", SAME }, { "EXPLICIT", EXPLICIT }, { 0 }
	};
	struct geometry geometry = { spatial, node_channels_first(node) };
	int32_t all[2 * MAX_IMAGE_RANK], pads[2 * TRIGA_MAX_SPATIAL] = { 0 };
	int count = node_ints(node, "explicit_paddings", all, ARRAY_SIZE(all));
	enum padding padding = node_choice(node, "padding", paddings);

	if (padding == SAME)
		geometry.window.padding = TRIGA_PADDING_SAME_UPPER;
	if (padding == EXPLICIT)
		take_spatial(node, &geometry, "explicit_paddings", all, count, 2, 0, pads);
	else if (count)
		triga_graph_fail(node->graph, -EINVAL,
				 "it has paddings, but they are not EXPLICIT");
	for (size_t axis = 0; axis < TRIGA_MAX_SPATIAL; axis++) {
		geometry.window.before[axis] = pads[2 * axis];
		geometry.window.after[axis] = pads[2 * axis + 1];
	}
	return geometry;
}

static struct geometry read_convolution(struct node *node, int spatial)
{
	struct geometry geometry = read_padding(node, spatial);
	int64_t block[TRIGA_MAX_SPATIAL];
	int count = node->vertex->block ? constant_ints(node->vertex->block, block, spatial) : 0;

	node_skip(node, "use_cudnn_on_gpu");
	read_lengths(node, &geometry, "strides", true, geometry.window.strides);
	read_lengths(node, &geometry, "dilations", false, geometry.window.dilations);
	for (int i = 0; i < count; i++)
		geometry.window.dilations[spatial - count + i] = (int32_t)block[i];
	return geometry;
}

static const struct triga_value *enter(struct node *node, const struct geometry *geometry,
				       const struct triga_value *x)
{
	int rank = geometry->spatial + 2;

	x = tf_with_rank(node->graph, x, rank);
	return geometry->channels_first ? emit_layout(node->graph, TRIGA_NHWC, x, rank) : x;
}

static const struct triga_value *leave(struct node *node, const struct geometry *geometry,
				       const struct triga_value *y)
{
	if (!geometry->channels_first)
		return y;
	return emit_layout(node->graph, TRIGA_NCHW, y, geometry->spatial + 2);
}

/* From [kernel..., in, out] to [out, kernel..., in]. */
static const struct triga_value *outputs_first(struct triga_graph *graph,
					       const struct triga_value *filter, int spatial)
{
	int32_t perm[MAX_IMAGE_RANK] = { spatial + 1, 0, 1, 2, 3 };

	return triga_graph_add_transpose(graph, filter, perm, spatial + 2);
}

static const struct triga_value *convolve(struct node *node, const struct triga_value *x,
					  size_t filter, int spatial)
{
	struct geometry geometry = read_convolution(node, spatial);
	struct triga_conv_attrs attrs = { .window = geometry.window };
	const struct triga_value *weights =
		outputs_first(node->graph, node_input(node, filter), spatial);
	int64_t depth = dim_of(weights, -1), channels;

	x = enter(node, &geometry, x);
	channels = dim_of(x, -1);
	if (depth > 0 && channels > depth && channels <= INT32_MAX && channels % depth == 0)
		attrs.groups = (int32_t)(channels / depth);
	return leave(node, &geometry,
		     TRIGA_ADD_NODE(node->graph, TRIGA_OP_CONV, &attrs, x, weights));
}

static const struct triga_value *lower_conv(struct node *node)
{
	return convolve(node, node_input(node, 0), 1, node->kind);
}

static const struct triga_value *lower_padded_conv(struct node *node)
{
	return convolve(node, node_mirror_pad(node, node_input(node, 0), 1), 2, 2);
}

static const struct triga_value *lower_resized_conv(struct node *node)
{
	const struct triga_value *x = tf_resize(node->graph, node_input(node, 0),
						node_input(node, 1), TRIGA_RESIZE_LINEAR,
						node_flag(node, "resize_align_corners", false),
						false);

	return convolve(node, node_mirror_pad(node, x, 2), 3, 2);
}

static const struct triga_value *lower_depthwise(struct node *node)
{
	struct triga_graph *graph = node->graph;
	struct geometry geometry = read_convolution(node, 2);
	struct triga_conv_attrs attrs = { .window = geometry.window };
	const struct triga_value *x = enter(node, &geometry, node_input(node, 0));
	const struct triga_value *filter = tf_with_rank(graph, node_input(node, 1), 4);
	int64_t channels = dim_of(filter, 2) == TRIGA_UNKNOWN ? dim_of(x, 3) : dim_of(filter, 2);
	const struct triga_value *kernel = emit_dims(graph, filter, 0, 2);

	if (channels < 1 || channels > INT32_MAX)
		return node_refuse(node,
				   "its channels must follow from the model's declared inputs");
	attrs.groups = (int32_t)channels;
	filter = emit_reshape(graph, TRIGA_RESHAPE_TO, filter,
			      EMIT_JOIN(graph, kernel, EMIT_INTS(graph, 1, -1)));
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_CONV, &attrs, x, outputs_first(graph, filter, 2));
	return leave(node, &geometry, x);
}

/* The kind says whether it is depthwise. */
static const struct triga_value *lower_fused_conv(struct node *node)
{
	static const struct choice_row filter_formats[] = { { "HWIO" }, { 0 } };
	const struct triga_value *y = node->kind ? lower_depthwise(node) :
						   convolve(node, node_input(node, 0), 1, 2);

	node_choice(node, "filter_format", filter_formats);
	return node_apply_fused(node, y, node_channels_first(node) ? 2 : 0);
}

static const struct triga_value *lower_conv_transpose(struct node *node)
{
	struct triga_graph *graph = node->graph;
	struct geometry geometry = read_convolution(node, node->kind);
	const struct triga_value *shape = node_list(node, 0);
	const struct triga_value *weights = outputs_first(graph, node_input(node, 1), node->kind);
	const struct triga_value *x = enter(node, &geometry, node_input(node, 2));
	int64_t order[MAX_IMAGE_RANK];
	int rank = node->kind + 2;

	for (int axis = 0; axis < rank; axis++)
		order[axis] = channel_perm(TRIGA_NHWC, rank, axis);
	if (elements_of(shape) == node->kind)
		shape = EMIT_JOIN(graph, emit_dim(graph, x, 0), shape,
				  emit_dim(graph, weights, -1));
	else if (geometry.channels_first)
		shape = emit_gather(graph, shape, 0, triga_graph_add_ints(graph, order, rank));
	return leave(node, &geometry,
		     tf_conv_transpose(graph, x, weights, NULL, shape, &geometry.window));
}

static struct geometry read_pool(struct node *node, int spatial, struct triga_pool_attrs *attrs)
{
	struct geometry geometry = read_padding(node, spatial);

	read_lengths(node, &geometry, "ksize", true, attrs->kernel);
	read_lengths(node, &geometry, "strides", true, geometry.window.strides);
	attrs->window = geometry.window;
	return geometry;
}

static const struct triga_value *add_pool(struct node *node, const struct geometry *geometry,
					  const struct triga_pool_attrs *attrs)
{
	const struct triga_value *x = enter(node, geometry, node_input(node, 0));

	return leave(node, geometry, TRIGA_ADD_NODE(node->graph, TRIGA_OP_POOL, attrs, x));
}

static const struct triga_value *pool(struct node *node, enum triga_pool_kind kind)
{
	struct triga_pool_attrs attrs = { .kind = kind };
	struct geometry geometry = read_pool(node, node->kind, &attrs);

	return add_pool(node, &geometry, &attrs);
}

static const struct triga_value *lower_max_pool(struct node *node)
{
	return pool(node, TRIGA_POOL_MAX);
}

static const struct triga_value *lower_mean_pool(struct node *node)
{
	return pool(node, TRIGA_POOL_MEAN);
}

static void read_operand(struct node *node, const struct geometry *geometry, size_t index,
			 const char *name, int32_t *spatial)
{
	const struct triga_value *list = node_list(node, index);
	int count = tf_length(node->graph, list, MAX_IMAGE_RANK, name);
	int32_t all[MAX_IMAGE_RANK];

	for (int i = 0; i < count; i++)
		all[i] = tf_constant_int(node->graph, emit_element(node->graph, list, i), name);
	take_spatial(node, geometry, name, all, count, 1, 1, spatial);
}

static const struct triga_value *lower_max_pool_of_operands(struct node *node)
{
	struct geometry geometry = read_padding(node, 2);
	struct triga_pool_attrs attrs = { .kind = TRIGA_POOL_MAX, .window = geometry.window };

	read_operand(node, &geometry, 1, "ksize", attrs.kernel);
	read_operand(node, &geometry, 2, "strides", attrs.window.strides);
	return add_pool(node, &geometry, &attrs);
}

static const struct triga_value *lower_max_pool_with_indices(struct node *node)
{
	struct triga_graph *graph = node->graph;
	struct triga_pool_attrs attrs = { .kind = TRIGA_POOL_MAX };
	struct geometry geometry = read_pool(node, 2, &attrs);
	const struct triga_value *x = tf_with_rank(graph, node_input(node, 0), 4);
	const struct triga_value *channels = emit_dim(graph, x, 3);
	const struct triga_value *outputs[2], *places;

	outputs[0] = add_pool(node, &geometry, &attrs);
	places = TRIGA_ADD_NODE(graph, TRIGA_OP_POOL_INDICES, &attrs, x);
	if (node_flag(node, "include_batch_in_index", false)) {
		const struct triga_value *images = emit_positions(graph, emit_dim(graph, x, 0), 3);

		images = emit_binary(graph, TRIGA_MUL, images, emit_extent(graph, x, 1, 3));
		places = emit_binary(graph, TRIGA_ADD, places, images);
	}
	places = emit_binary(graph, TRIGA_MUL, places, channels);
	places = emit_binary(graph, TRIGA_ADD, places, emit_positions(graph, channels, 0));
	outputs[1] = emit_cast(graph, places, node_type(node, "Targmax", DT_INT64));
	return node_give(node, outputs, ARRAY_SIZE(outputs));
}

/* Turn spatial @axis into two: the places of the window, and its taps. A NULL @fill is 0. */
static const struct triga_value *unfold(struct triga_graph *graph, const struct triga_value *x,
					int axis, int32_t kernel, const struct triga_window *window,
					const struct triga_value *fill)
{
	const struct triga_value *length = emit_dim(graph, x, 1 + axis);
	double stride = window->strides[axis];
	double reach = (kernel - 1.0) * window->dilations[axis];
	bool same = window->padding == TRIGA_PADDING_SAME_UPPER;
	const struct triga_value *count =
		emit_with(graph, TRIGA_ADD, length, stride - 1 - (same ? 0 : reach));
	const struct triga_value *places, *taps;

	count = emit_with(graph, TRIGA_DIV, count, stride);
	if (same) {
		const struct triga_value *before,
			*total = emit_with(graph, TRIGA_MUL, count, stride);

		total = emit_with(graph, TRIGA_ADD, total, reach + 1 - stride);
		total = emit_with(graph, TRIGA_MAX, emit_binary(graph, TRIGA_SUB, total, length),
				  0);
		before = emit_with(graph, TRIGA_DIV, total, 2);
		total = EMIT_JOIN(graph, before, emit_binary(graph, TRIGA_SUB, total, before));
		x = triga_graph_add_node(graph, TRIGA_OP_PAD, NULL, 0,
					 TRIGA_INPUTS(x, total, fill, EMIT_INTS(graph, 1 + axis)),
					 NULL);
	}
	places = emit_with(graph, TRIGA_MUL, emit_positions(graph, count, 1), stride);
	taps = emit_positions(graph, EMIT_INTS(graph, kernel), 0);
	taps = emit_with(graph, TRIGA_MUL, taps, window->dilations[axis]);
	return emit_gather(graph, x, 1 + axis, emit_binary(graph, TRIGA_ADD, places, taps));
}

/* The taps of each window, as [batch, rows, columns, kernel..., channels]. */
static const struct triga_value *patches(struct node *node, const int32_t *kernel,
					 const struct triga_value *fill)
{
	struct geometry geometry = read_padding(node, 2);
	const struct triga_value *x = tf_with_rank(node->graph, node_input(node, 0), 4);

	if (geometry.channels_first || node_bytes(node, "explicit_paddings", VALUE_LIST).bytes)
		return node_invalid(node, "it must be NHWC, and SAME or VALID");
	read_lengths(node, &geometry, "strides", true, geometry.window.strides);
	read_lengths(node, &geometry, "rates", true, geometry.window.dilations);
	for (int axis = 1; axis >= 0; axis--)
		x = unfold(node->graph, x, axis, kernel[axis], &geometry.window, fill);
	return triga_graph_add_transpose(node->graph, x, (const int32_t[]){ 0, 1, 3, 2, 4, 5 }, 6);
}

static const struct triga_value *lower_patches(struct node *node)
{
	struct triga_graph *graph = node->graph;
	int32_t kernel[TRIGA_MAX_SPATIAL] = { 0 };
	const struct triga_value *x, *places;

	read_lengths(node, &(struct geometry){ .spatial = 2 }, "ksizes", true, kernel);
	x = patches(node, kernel, NULL);
	places = emit_dims(graph, x, 0, 3);
	return emit_reshape(graph, TRIGA_RESHAPE_TO, x,
			    EMIT_JOIN(graph, places, emit_extent(graph, x, 3, TO_END)));
}

static const struct triga_value *lower_morphology(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *filter = tf_with_rank(graph, node_input(node, 1), 3), *x;
	int32_t kernel[2];

	for (int axis = 0; axis < 2; axis++)
		kernel[axis] =
			tf_constant_int(graph, emit_dim(graph, filter, axis), "the filter's size");
	if (!triga_type_is_float(triga_value_type(filter)))
		return node_refuse(node, "only floats are supported");
	x = emit_binary(graph, TRIGA_ADD,
			patches(node, kernel, emit_like(graph, filter, -INFINITY)), filter);
	return emit_reduce(graph, TRIGA_REDUCE_MAX, x, EMIT_INTS(graph, 3, 4), false);
}

const struct op window_ops[] = {
	{ "AvgPool", lower_mean_pool, 2 },
	{ "AvgPool3D", lower_mean_pool, 3 },
	{ "Conv2D", lower_conv, 2 },
	{ "Conv2DBackpropInput", lower_conv_transpose, 2 },
	{ "Conv3D", lower_conv, 3 },
	{ "Conv3DBackpropInputV2", lower_conv_transpose, 3 },
	{ "DepthwiseConv2dNative", lower_depthwise },
	{ "Dilation2D", lower_morphology },
	{ "ExtractImagePatches", lower_patches },
	{ "FusedPadConv2D", lower_padded_conv },
	{ "FusedResizeAndPadConv2D", lower_resized_conv },
	{ "MaxPool", lower_max_pool, 2 },
	{ "MaxPool3D", lower_max_pool, 3 },
	{ "MaxPoolV2", lower_max_pool_of_operands },
	{ "MaxPoolWithArgmax", lower_max_pool_with_indices, .outputs = "output argmax" },
	{ "_FusedConv2D", lower_fused_conv, false },
	{ "_FusedDepthwiseConv2dNative", lower_fused_conv, true },
	{ 0 },
};
