// SPDX-License-Identifier: MIT
/* Layers that move elements and compute nothing. */
#include <stdlib.h>

#include "tnn/net.h"

/* A length and as many integers, which input @index overrules if there is one. */
static const struct triga_value *list_or_input(struct tnn_layer *layer, size_t index)
{
	const struct triga_value *list = param_vector(layer, param_count(layer, TRIGA_MAX_RANK));

	return layer_operand(layer, index) ?: list;
}

/* @x reshaped to the shape of @like in TensorFlow's order, with the channels last. */
static const struct triga_value *reshape_channels_last(struct triga_graph *graph,
						       const struct triga_value *x,
						       const struct triga_value *like)
{
	int rank = checked_rank(graph, like, 1);
	const struct triga_value *shape =
		emit_shape(graph, emit_layout(graph, TRIGA_NHWC, like, rank));

	x = emit_layout(graph, TRIGA_NHWC, x, checked_rank(graph, x, 1));
	return emit_layout(graph, TRIGA_NCHW, emit_reshape(graph, TRIGA_RESHAPE_TO, x, shape),
			   rank);
}

/* The axes before the first parameter stay. The second repeats the length of the list. */
static const struct triga_value *lower_reshape(struct tnn_layer *layer)
{
	static const int64_t kept[TRIGA_MAX_RANK];
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0), *y;
	int first = param_within(layer, "the axis", 0, 0, TRIGA_MAX_RANK);
	int count = param_int(layer, -1);
	const struct triga_value *shape = list_or_input(layer, 1);

	if (layer->input_count < 2 && count != -1 && count != elements_of(shape))
		return layer_invalid(layer, "it has %d axes, but %" PRId64 " lengths", count,
				     elements_of(shape));
	if (first)
		shape = EMIT_JOIN(graph, triga_graph_add_ints(graph, kept, first), shape);
	y = emit_reshape(graph, TRIGA_RESHAPE_KEEP_ZEROS, x, shape);
	return param_flag(layer, "reshape_type", false) ? reshape_channels_last(graph, x, y) : y;
}

static const struct triga_value *lower_flatten(struct tnn_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);

	return emit_reshape(layer->graph, TRIGA_RESHAPE_FLATTEN, x,
			    EMIT_INTS(layer->graph, param_int(layer, 1)));
}

/* TNN takes the axes one at a time: to squeeze, from the last to the first. */
static const struct triga_value *lower_squeeze(struct tnn_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0), *axes[TRIGA_MAX_RANK];
	size_t count = param_count(layer, TRIGA_MAX_RANK);

	for (size_t i = 0; i < count; i++)
		axes[layer->op->kind == TRIGA_RESHAPE_SQUEEZE ? count - 1 - i : i] =
			param_vector(layer, 1);
	for (size_t i = 0; i < count; i++)
		x = emit_reshape(layer->graph, layer->op->kind, x, axes[i]);
	return x;
}

static const struct triga_value *lower_permute(struct tnn_layer *layer)
{
	int count = (int)param_count(layer, TRIGA_MAX_RANK);
	int32_t order[TRIGA_MAX_RANK];

	for (int i = 0; i < count; i++)
		order[i] = param_int(layer, 0);
	return nchw_permute(layer->graph, layer_input(layer, 0), order, count);
}

static const struct triga_value *lower_concat(struct tnn_layer *layer)
{
	struct triga_concat_attrs attrs = { .axis = param_int(layer, 1) };
	const struct triga_value **inputs = calloc(layer->input_count + 1, sizeof(void *));
	const struct triga_value *joined;

	if (!inputs)
		triga_graph_fail(layer->graph, -ENOMEM, "out of memory");
	for (size_t i = 0; inputs && i < layer->input_count; i++)
		inputs[i] = layer_input(layer, i);
	joined = triga_graph_add_node(layer->graph, TRIGA_OP_CONCAT, &attrs, sizeof(attrs), inputs,
				      inputs ? layer->input_count : 0, NULL);
	free(inputs);
	return joined;
}

/* Without lengths the parts are equal. The last part's reshape fails if the sum is wrong. */
static const struct triga_value *lower_split(struct tnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0), *shape;
	int axis = param_axis(layer, 0, x);
	size_t count = param_count(layer, layer->output_count);
	int64_t start = 0, length = 0;

	if (!count) {
		nchw_split(graph, x, axis, layer->output_count, layer->outputs);
		return layer->outputs[0];
	}
	for (size_t i = 0; i < count; i++, start += length) {
		const struct triga_value *from = EMIT_INTS(graph, start);

		length = param_size(layer, "a part's length", 0);
		layer->outputs[i] =
			emit_slice(graph, x, axis, from,
				   EMIT_INTS(graph, i + 1 < count ? start + length : TO_END));
	}
	if (dims_differ(dim_of(x, axis), start))
		return layer_invalid(layer, "its parts add up to %" PRId64 ", not to %" PRId64,
				     start, dim_of(x, axis));
	if (dim_of(x, axis) == TRIGA_UNKNOWN) {
		shape = emit_shape_with(graph, x, axis, EMIT_INTS(graph, length));
		layer->outputs[count - 1] =
			emit_reshape(graph, TRIGA_RESHAPE_TO, layer->outputs[count - 1], shape);
	}
	return layer->outputs[0];
}

/* Starts, ends and steps for every axis. An end of 0 is the axis's own. */
static const struct triga_value *lower_strided_slice(struct tnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0), *lists[3];
	int64_t ends[TRIGA_MAX_RANK] = { 0 };
	int count;

	for (size_t i = 0; i < 3; i++)
		lists[i] = param_vector(layer, param_count(layer, TRIGA_MAX_RANK));
	count = triga_value_ints(lists[1], ends, TRIGA_MAX_RANK);
	if (count != checked_rank(graph, x, 1))
		return layer_invalid(layer, "it has %d ends for %d axes", count, rank_of(x));
	for (int axis = 0; axis < count; axis++)
		ends[axis] = ends[axis] ? ends[axis] : TO_END;
	lists[1] = triga_graph_add_ints(graph, ends, count);
	return triga_graph_add_node(graph, TRIGA_OP_SLICE, NULL, 0,
				    TRIGA_INPUTS(x, lists[0], lists[1], NULL, lists[2]), NULL);
}

/* ONNX's Slice: starts, ends, axes and steps. Inputs may give the first two. */
static const struct triga_value *lower_slice(struct tnn_layer *layer)
{
	const struct triga_value *inputs[5] = { layer_input(layer, 0) };

	for (size_t i = 1; i < 5; i++)
		inputs[i] = list_or_input(layer, i < 3 ? i : SIZE_MAX);
	return triga_graph_add_node(layer->graph, TRIGA_OP_SLICE, NULL, 0, inputs, 5, NULL);
}

/* Takes the last two parameters, the mode and the value. */
static const struct triga_value *pad(struct tnn_layer *layer, const struct triga_value *x,
				     const struct triga_value *pads, const struct triga_value *axes)
{
	struct triga_pad_attrs attrs = { param_within(layer, "the mode", TRIGA_PAD_CONSTANT,
						      TRIGA_PAD_CONSTANT, TRIGA_PAD_EDGE) };
	const struct triga_value *value = emit_like(layer->graph, x, param_float(layer, 0));

	return TRIGA_ADD_NODE(layer->graph, TRIGA_OP_PAD, &attrs, x, pads, value, axes);
}

/* A pair of pads each for the batch, the height, the width and the channels. */
static const struct triga_value *lower_pad(struct tnn_layer *layer)
{
	static const int order[] = { 2, 3, 1 };
	const struct triga_value *x = layer_input(layer, 0);
	int rank = checked_rank(layer->graph, x, 2);
	int64_t pads[2 * TRIGA_MAX_RANK] = { 0 };

	param_only(layer, "the pad before the batch", 0);
	param_only(layer, "the pad after the batch", 0);
	for (size_t i = 0; i < 6; i++) {
		int32_t length = param_int(layer, 0);

		if (length && (order[i / 2] >= rank || rank > 4))
			return layer_refuse(layer, "these pads are not supported at rank %d", rank);
		if (length)
			pads[order[i / 2] + i % 2 * rank] = length;
	}
	return pad(layer, x, triga_graph_add_ints(layer->graph, pads, 2 * (size_t)rank), NULL);
}

static const struct triga_value *lower_pad_v2(struct tnn_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);
	int count = param_within(layer, "the rank", 0, 0, TRIGA_MAX_RANK);
	const struct triga_value *pads = param_vector(layer, 2 * (size_t)count);

	if (layer->input_count > 1)
		return pad(layer, x, layer_operand(layer, 1), NULL);
	return pad(layer, x, pads, emit_axes(layer->graph, 0, count));
}

static const struct triga_value *lower_expand(struct tnn_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);

	return emit_broadcast(layer->graph, x, list_or_input(layer, 1));
}

/* As in NumPy, the shorter of the shape and the counts gets ones in front. */
static const struct triga_value *lower_tile(struct tnn_layer *layer)
{
	static const int64_t ones[TRIGA_MAX_RANK] = { 1, 1, 1, 1, 1, 1, 1, 1 };
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0);
	const struct triga_value *counts = param_vector(layer, text_count_words(layer->params));
	int64_t lacking;

	counts = layer_operand(layer, 1) ?: counts;
	lacking = checked_rank(graph, x, 0) - elements_of(counts);
	if (elements_of(counts) < 0 || elements_of(counts) > TRIGA_MAX_RANK)
		return layer_refuse(layer, "it needs a known number of counts, up to %d",
				    TRIGA_MAX_RANK);
	if (lacking > 0)
		counts = EMIT_JOIN(graph, triga_graph_add_ints(graph, ones, lacking), counts);
	if (lacking < 0)
		x = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x,
				 emit_axes(graph, 0, (int)-lacking));
	return emit_tile(graph, x, counts);
}

static const struct triga_value *lower_shuffle(struct tnn_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);

	return nchw_shuffle(layer->graph, x, param_size(layer, "the number of groups", 1));
}

static const struct triga_value *lower_pixel_shuffle(struct tnn_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);

	return emit_depth_to_space(layer->graph, x, param_size(layer, "the factor", 0),
				   BLOCKS_DEPTH_FIRST);
}

/* TNN has no use for the third parameter. */
static const struct triga_value *lower_reorg(struct tnn_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);
	int32_t side = param_size(layer, "the stride", 0);
	bool to_space = param_flag(layer, "forward", false);
	enum block_order order;

	param_int(layer, 0);
	order = param_flag(layer, "the mode", false) ? BLOCKS_DEPTH_FIRST : BLOCKS_DEPTH_LAST;
	if (to_space)
		return emit_depth_to_space(layer->graph, x, side, order);
	return emit_space_to_depth(layer->graph, x, side, order);
}

const struct tnn_op tnn_movement_ops[] = {
	{ "Concat", lower_concat },
	{ "Expand", lower_expand },
	{ "Flatten", lower_flatten },
	{ "Pad", lower_pad },
	{ "PadV2", lower_pad_v2 },
	{ "Permute", lower_permute },
	{ "PixelShuffle", lower_pixel_shuffle },
	{ "Reorg", lower_reorg },
	{ "Repeat", lower_tile },
	{ "Reshape", lower_reshape },
	{ "ShuffleChannel", lower_shuffle },
	{ "SplitV", lower_split },
	{ "Squeeze", lower_squeeze, TRIGA_RESHAPE_SQUEEZE },
	{ "StridedSlice", lower_strided_slice },
	{ "StridedSliceV2", lower_slice },
	{ "Tile", lower_tile },
	{ "Unsqueeze", lower_squeeze, TRIGA_RESHAPE_UNSQUEEZE },
	{ 0 },
};
