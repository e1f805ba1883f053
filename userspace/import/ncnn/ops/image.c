// SPDX-License-Identifier: MIT
/* Pools, resizing, and moves between channels and pixels. */
#include <float.h>
#include <math.h>

#include "ncnn/layer.h"

enum pad_mode {
	PAD_FULL,
	PAD_VALID,
	PAD_SAME_UPPER,
	PAD_SAME_LOWER,
};

/*
 * Place i of @count takes the inputs from floor(i * n / count) to ceil((i + 1) * n / count).
 * All are gathered at the greatest width, with the last of a narrower one repeated.
 */
static const struct triga_value *adapt_axis(struct triga_graph *graph, const struct triga_value *x,
					    int axis, int32_t count, bool mean, int trailing)
{
	const struct triga_value *length = emit_dim(graph, x, axis);
	const struct triga_value *scaled = emit_binary(
		graph, TRIGA_MUL, emit_positions(graph, EMIT_INTS(graph, count), 1), length);
	const struct triga_value *starts = emit_with(graph, TRIGA_DIV, scaled, count);
	const struct triga_value *ends =
		emit_with(graph, TRIGA_DIV,
			  emit_with(graph, TRIGA_ADD, emit_binary(graph, TRIGA_ADD, scaled, length),
				    count - 1),
			  count);
	const struct triga_value *widths = emit_binary(graph, TRIGA_SUB, ends, starts);
	const struct triga_value *taps =
		emit_positions(graph, emit_reduce(graph, TRIGA_REDUCE_MAX, widths, NULL, false), 0);
	const struct triga_value *shares;

	x = emit_gather(graph, x, axis,
			emit_binary(graph, TRIGA_MIN, emit_binary(graph, TRIGA_ADD, starts, taps),
				    emit_with(graph, TRIGA_SUB, ends, 1)));
	if (!mean)
		return emit_reduce(graph, TRIGA_REDUCE_MAX, x, EMIT_INTS(graph, axis + 1), false);
	shares = emit_binary(graph, TRIGA_DIV,
			     emit_cast_like(graph, emit_binary(graph, TRIGA_LESS, taps, widths), x),
			     emit_cast_like(graph, widths, x));
	shares = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, shares,
			      emit_axes(graph, 2, 2 + trailing));
	return emit_reduce(graph, TRIGA_REDUCE_SUM, emit_binary(graph, TRIGA_MUL, x, shares),
			   EMIT_INTS(graph, axis + 1), false);
}

static const struct triga_value *
pool_adaptively(struct ncnn_layer *layer, const struct triga_value *x, int spatial, bool mean)
{
	struct triga_graph *graph = layer->graph;
	int32_t counts[TRIGA_MAX_SPATIAL];
	bool global = true;

	for (int i = 0; i < spatial; i++) {
		counts[i] = layer_int(layer, 8 + 10 * i, i ? counts[0] : 0);
		if (counts[i] < 1 && counts[i] != NCNN_UNSET)
			return layer_invalid(layer, "its output's size is %d", counts[i]);
		global &= counts[i] == 1;
	}
	if (global)
		return emit_reduce(graph, mean ? TRIGA_REDUCE_MEAN : TRIGA_REDUCE_MAX, x,
				   emit_axes(graph, 2, spatial + 2), true);
	for (int i = 0; i < spatial; i++) {
		if (counts[i] != NCNN_UNSET)
			x = adapt_axis(graph, x, spatial + 1 - i, counts[i], mean, i);
	}
	return x;
}

/* Returns whether a window may hold nothing but padding. */
static bool read_pool_window(struct ncnn_layer *layer, int spatial, struct triga_pool_attrs *attrs)
{
	enum pad_mode mode = layer_range(layer, 5, PAD_FULL, PAD_FULL, PAD_SAME_LOWER);
	struct triga_window *window = &attrs->window;
	int32_t kernel = layer_int(layer, 1, 0), stride = layer_int(layer, 2, 1);
	int32_t pad = layer_int(layer, 3, 0);
	bool may_be_empty = false;

	for (int i = 0; i < spatial; i++) {
		int axis = spatial - 1 - i;
		int32_t before = layer_range(layer, 3 + 10 * i, pad, 0, INT16_MAX);
		int32_t after = layer_range(layer, 14 + i, before, 0, INT16_MAX);

		attrs->kernel[axis] = layer_range(layer, 1 + 10 * i, kernel, 1, INT32_MAX);
		window->strides[axis] = layer_range(layer, 2 + 10 * i, stride, 1, INT16_MAX);
		if (mode >= PAD_SAME_UPPER) {
			if ((before || after) && attrs->kind == TRIGA_POOL_MEAN)
				layer_refuse(layer, "it has both pads and SAME padding");
			continue;
		}
		/* This rounds the size up, and keeps a window that starts past the input. */
		if (mode == PAD_FULL)
			after += window->strides[axis] - 1;
		window->before[axis] = before;
		window->after[axis] = after;
		may_be_empty |= before >= attrs->kernel[axis] || after >= attrs->kernel[axis];
	}
	if (mode >= PAD_SAME_UPPER) {
		window->padding = mode == PAD_SAME_UPPER ? TRIGA_PADDING_SAME_UPPER :
							   TRIGA_PADDING_SAME_LOWER;
		/* ncnn leaves only stated pads out of a mean. */
		if (attrs->kind == TRIGA_POOL_MEAN)
			attrs->kind = TRIGA_POOL_MEAN_PADDED;
	}
	return may_be_empty;
}

static const struct triga_value *lower_pooling(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	int spatial = layer->op->takes - 1;
	const struct triga_value *x = layer_input(layer, 0);
	bool mean = layer_range(layer, 0, 0, 0, 1), may_be_empty;
	struct triga_pool_attrs attrs = { 0 };

	layer_skip(layer, 1, 10 * spatial - 2);
	layer_skip(layer, 14, 14);
	if (spatial == 2 && rank_of(x) == 3)
		x = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x, EMIT_INTS(graph, 1));
	else
		x = layer_input_of_dims(layer, 0, spatial + 1);
	if (layer_int(layer, 4, 0))
		return emit_reduce(graph, mean ? TRIGA_REDUCE_MEAN : TRIGA_REDUCE_MAX, x,
				   emit_axes(graph, 2, spatial + 2), false);
	if (layer_int(layer, 7, 0))
		return pool_adaptively(layer, x, spatial, mean);
	if (mean)
		attrs.kind = layer_int(layer, 6, 0) ? TRIGA_POOL_MEAN_PADDED : TRIGA_POOL_MEAN;
	may_be_empty = read_pool_window(layer, spatial, &attrs);
	x = nchw_pool(graph, attrs, x, false);
	if (may_be_empty && !mean)
		x = emit_activation(graph, TRIGA_CLIP, x, -FLT_MAX, INFINITY);
	return x;
}

static const struct triga_value *scaled_dim(struct triga_graph *graph, const struct triga_value *x,
					    int axis, float scale)
{
	const struct triga_value *length =
		emit_cast(graph, emit_dim(graph, x, axis), TRIGA_FLOAT32);

	return emit_cast(graph, emit_with(graph, TRIGA_MUL, length, scale), TRIGA_INT64);
}

/* Gives the width and the height, if the layer states them and not scales. */
static bool read_size(struct ncnn_layer *layer, const struct triga_value *x,
		      const struct triga_value *size[2])
{
	struct triga_graph *graph = layer->graph;
	int32_t height = layer_int(layer, 3, 0), width = layer_int(layer, 4, 0);
	bool like_other = layer_range(layer, 5, 0, 0, 1);

	size[1] = emit_dim(graph, x, -2);
	if (layer_expression(layer, 9, size, 2))
		return true;
	if (like_other) {
		const struct triga_value *other = layer_input(layer, 1);

		size[0] = emit_dim(graph, other, -1);
		size[1] = emit_dim(graph, other, -2);
		return true;
	}
	size[0] = EMIT_INTS(graph, width);
	size[1] = EMIT_INTS(graph, height);
	return width && height;
}

static const struct triga_value *lower_interp(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	struct triga_resize_attrs attrs = {
		.mode = TRIGA_RESIZE_NEAREST + layer_range(layer, 0, 0, 1, 3) - 1,
		.grid = layer_int(layer, 6, 0) ? TRIGA_GRID_ALIGN_CORNERS : TRIGA_GRID_HALF_PIXEL,
		.rounding = TRIGA_ROUND_DOWN,
		.cubic_a = -0.75f,
		.arithmetic = TRIGA_ARITHMETIC_MULTIPLY,
	};
	float scales[4] = { 1, 1, layer_float(layer, 1, 1), layer_float(layer, 2, 1) };
	const struct triga_value *x = layer_input(layer, 0), *size[2], *sizes;
	int rank = layer_rank(layer, x);
	bool sized;

	if (rank > 4)
		return layer_refuse(layer, "blobs of four dimensions are not supported");
	if (rank == 2)
		x = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x, EMIT_INTS(graph, 2, 3));
	sized = read_size(layer, x, size);
	if (attrs.mode == TRIGA_RESIZE_NEAREST)
		attrs.grid = TRIGA_GRID_ASYMMETRIC;
	if (!sized && rank == 4)
		return TRIGA_ADD_NODE(graph, TRIGA_OP_RESIZE, &attrs, x, NULL,
				      triga_graph_add_constant(graph, TRIGA_FLOAT32, TRIGA_SHAPE(4),
							       scales, 0));
	if (!sized && rank == 3)
		return TRIGA_ADD_NODE(graph, TRIGA_OP_RESIZE, &attrs, x, NULL,
				      triga_graph_add_constant(graph, TRIGA_FLOAT32, TRIGA_SHAPE(3),
							       (const float[]){ 1, 1, scales[3] },
							       0));
	if (!sized) {
		size[0] = scaled_dim(graph, x, -1, scales[3]);
		size[1] = scaled_dim(graph, x, -2, scales[2]);
	}
	sizes = EMIT_JOIN(graph, emit_dims(graph, x, 0, 2),
			  rank == 3 ? size[0] : EMIT_JOIN(graph, size[1], size[0]));
	if (rank == 2)
		return emit_broadcast(graph, x, sizes);
	return TRIGA_ADD_NODE(graph, TRIGA_OP_RESIZE, &attrs, x, sizes);
}

static enum block_order read_order(struct ncnn_layer *layer)
{
	return layer_range(layer, 1, 0, 0, 1) ? BLOCKS_DEPTH_LAST : BLOCKS_DEPTH_FIRST;
}

static const struct triga_value *lower_pixel_shuffle(struct ncnn_layer *layer)
{
	return emit_depth_to_space(layer->graph, layer_input_of_dims(layer, 0, 3),
				   layer_range(layer, 0, 1, 1, INT16_MAX), read_order(layer));
}

/* Rows and columns that fill no block are dropped. */
static const struct triga_value *lower_reorg(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input_of_dims(layer, 0, 3);
	int32_t side = layer_range(layer, 0, 1, 1, INT16_MAX);

	for (int axis = 2; axis < 4; axis++)
		x = emit_slice(
			graph, x, axis, EMIT_INTS(graph, 0),
			emit_with(graph, TRIGA_MUL,
				  emit_with(graph, TRIGA_DIV, emit_dim(graph, x, axis), side),
				  side));
	return emit_space_to_depth(graph, x, side, read_order(layer));
}

static const struct triga_value *lower_shuffle_channel(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0), *y;
	int32_t groups = layer_range(layer, 0, 1, 1, INT32_MAX);
	int rank = layer_rank(layer, x);
	int32_t perm[TRIGA_MAX_RANK] = { 0, 2, 1, 3, 4, 5 };
	const struct triga_value *split = layer_int(layer, 1, 0) ? EMIT_INTS(graph, 1, -1, groups) :
								   EMIT_INTS(graph, 1, groups, -1);

	if (rank < 4)
		return layer_refuse(layer, "its input has no channels");
	y = emit_reshape(graph, TRIGA_RESHAPE_TO, x,
			 EMIT_JOIN(graph, split, emit_dims(graph, x, 2, TO_END)));
	y = triga_graph_add_transpose(graph, y, perm, rank + 1);
	return emit_reshape(graph, TRIGA_RESHAPE_TO, y, emit_shape(graph, x));
}

const struct ncnn_op ncnn_image_ops[] = {
	{ "Interp", lower_interp, 3 },
	{ "PixelShuffle", lower_pixel_shuffle, 3 },
	{ "Pooling", lower_pooling, 3 },
	{ "Pooling1D", lower_pooling, 2 },
	{ "Pooling3D", lower_pooling, 4 },
	{ "Reorg", lower_reorg, 3 },
	{ "ShuffleChannel", lower_shuffle_channel, 3 },
	{ 0 },
};
