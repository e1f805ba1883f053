// SPDX-License-Identifier: MIT
/* Layers that only move or repeat elements. */
#include <string.h>

#include "ncnn/layer.h"

#define NO_BATCH_AXIS 233

/* Each input becomes an output; the first also serves for any further ones. */
static const struct triga_value *lower_copies(struct ncnn_layer *layer)
{
	for (size_t i = 1; i < layer->output_count; i++)
		layer->outputs[i] = layer_input(layer, i < layer->input_count ? i : 0);
	return layer_input(layer, 0);
}

/* Inputs that have no output are swallowed. */
static const struct triga_value *lower_noop(struct ncnn_layer *layer)
{
	layer->inputs_read = layer->input_count;
	return lower_copies(layer);
}

/* How ncnn stores a blob is no part of the result. */
static const struct triga_value *lower_packing(struct ncnn_layer *layer)
{
	layer_skip(layer, 0, 1);
	layer_skip(layer, 4, 5);
	return layer_input(layer, 0);
}

static const struct triga_value *lower_cast(struct ncnn_layer *layer)
{
	static const enum triga_type types[] = { TRIGA_FLOAT32, TRIGA_FLOAT32, TRIGA_FLOAT16,
						 TRIGA_INT8, TRIGA_BFLOAT16 };
	struct triga_graph *graph = layer->graph;
	enum triga_type from = types[layer_range(layer, 0, 0, 0, 4)];
	enum triga_type to = types[layer_range(layer, 1, 0, 0, 4)];

	if (from == TRIGA_INT8 || (to != TRIGA_FLOAT32 && to != TRIGA_FLOAT16))
		return layer_refuse(layer, "a cast from %s to %s is not supported",
				    triga_type_name(from), triga_type_name(to));
	return emit_cast(graph, emit_cast(graph, layer_input(layer, 0), to), TRIGA_FLOAT32);
}

static const struct triga_value *lower_memory_data(struct ncnn_layer *layer)
{
	static const int keys[NCNN_MAX_DIMS] = { 2, 11, 1, 0 };
	struct triga_shape shape = { .rank = 1, .dims = { 1 } };
	bool plain = layer_range(layer, 21, 1, 0, 1);

	for (int i = 0; i < NCNN_MAX_DIMS; i++) {
		if (layer_range(layer, keys[i], 0, 0, INT32_MAX))
			shape.dims[shape.rank++] = layer_count(layer, keys[i]);
	}
	if (shape.rank == 1)
		return layer_invalid(layer, "it has no size");
	return plain ? layer_floats(layer, &shape) : layer_weights(layer, &shape);
}

static const struct triga_value *lower_concat(struct ncnn_layer *layer)
{
	struct triga_concat_attrs attrs = { layer_axis(layer, layer_input(layer, 0),
						       layer_int(layer, 0, 0)) };

	layer->inputs_read = layer->input_count;
	return triga_graph_add_node(layer->graph, TRIGA_OP_CONCAT, &attrs, sizeof(attrs),
				    layer->inputs, layer->input_count, NULL);
}

static const struct triga_value *lower_flatten(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;

	return emit_reshape(graph, TRIGA_RESHAPE_FLATTEN, layer_input(layer, 0),
			    EMIT_INTS(graph, 1));
}

/* The lengths of a Reshape, from the width outwards. Returns their number. */
static int read_lengths(struct ncnn_layer *layer,
			const struct triga_value *lengths[NCNN_MAX_DIMS + 1])
{
	struct triga_graph *graph = layer->graph;
	int32_t depth = layer_int(layer, 11, NCNN_UNSET);
	int count = layer_expression(layer, 6, lengths, NCNN_MAX_DIMS + 1);

	layer_skip(layer, 0, 2);
	if (count)
		return count;
	for (; count < 3 && layer_int(layer, count, NCNN_UNSET) != NCNN_UNSET; count++)
		lengths[count] = EMIT_INTS(graph, layer_int(layer, count, 0));
	if (count == 3 && depth != NCNN_UNSET) {
		lengths[count++] = lengths[2];
		lengths[2] = EMIT_INTS(graph, depth);
	}
	return count;
}

/* What a length of 0 stands for: the input's length of the same name, or 1. */
static const struct triga_value *namesake(struct ncnn_layer *layer, const struct triga_value *x,
					  int place, int count)
{
	struct triga_graph *graph = layer->graph;
	int rank;

	if (place < 2)
		return emit_dim(graph, x, -1 - place);
	rank = layer_rank(layer, x);
	if (place == count - 1)
		return rank >= 4 ? emit_dim(graph, x, 1) : EMIT_INTS(graph, 1);
	return rank > 4 ? emit_dim(graph, x, 2) : EMIT_INTS(graph, 1);
}

static const struct triga_value *lower_reshape(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	int32_t batch_in = layer_int(layer, 12, NO_BATCH_AXIS);
	int32_t batch_out = layer_int(layer, 13, NO_BATCH_AXIS);
	bool batched = batch_in != NO_BATCH_AXIS || batch_out != NO_BATCH_AXIS;
	const struct triga_value *x = layer_input(layer, 0), *lengths[NCNN_MAX_DIMS + 1],
				 *shape = NULL;
	int count = read_lengths(layer, lengths);
	int dims = count - (batch_out != NO_BATCH_AXIS);
	double number;

	if (dims < 1 || dims > NCNN_MAX_DIMS)
		return layer_invalid(layer, "its new shape has %d dimensions", dims);
	for (int i = 0; i < count; i++) {
		if (!batched && triga_value_scalar(lengths[i], &number) && !number)
			lengths[i] = namesake(layer, x, i, count);
		shape = i ? EMIT_JOIN(graph, lengths[i], shape) : lengths[i];
	}
	if (!batched)
		return emit_reshape(graph, TRIGA_RESHAPE_TO, x,
				    EMIT_JOIN(graph, EMIT_INTS(graph, 1), shape));
	x = emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE, x, EMIT_INTS(graph, 0));
	if (batch_in != NO_BATCH_AXIS)
		x = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x, EMIT_INTS(graph, batch_in));
	x = emit_reshape(graph, TRIGA_RESHAPE_KEEP_ZEROS, x, shape);
	if (batch_out != NO_BATCH_AXIS && dims_differ(dim_of(x, batch_out), 1))
		return layer_refuse(layer,
				    "it makes a batch of %" PRId64 ", but only 1 is supported",
				    dim_of(x, batch_out));
	if (batch_out != NO_BATCH_AXIS)
		x = emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE, x, EMIT_INTS(graph, batch_out));
	return emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x, EMIT_INTS(graph, 0));
}

/* An axis that is longer than 1 stays. One whose length is unknown is taken to be 1. */
static const struct triga_value *lower_squeeze(struct ncnn_layer *layer)
{
	static const int flags[NCNN_MAX_DIMS][NCNN_MAX_DIMS] = {
		{ 0 }, { 1, 0 }, { 2, 1, 0 }, { 2, 11, 1, 0 }
	};
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0);
	int dims = layer_rank(layer, x) - 1, dropped = 0;
	int64_t axes[NCNN_MAX_DIMS];
	int count = layer_ints(layer, 3, axes, NCNN_MAX_DIMS);
	uint32_t named = 0;

	layer_skip(layer, 0, 2);
	layer_skip(layer, 11, 11);
	for (int i = 0; i < count; i++)
		named |= 1u << (layer_axis(layer, x, axes[i]) & 7);
	for (int axis = 1; axis <= dims; axis++) {
		bool chosen = count ? !!(named & 1u << axis) :
				      layer_int(layer, flags[dims - 1][axis - 1], 0);

		if (chosen && !dims_differ(dim_of(x, axis), 1))
			axes[dropped++] = axis;
	}
	if (dropped == dims)
		return emit_reshape(graph, TRIGA_RESHAPE_TO, x, EMIT_INTS(graph, 1, 1));
	return dropped ? emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE, x,
				      triga_graph_add_ints(graph, axes, dropped)) :
			 x;
}

static const struct triga_value *lower_expand_dims(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0);
	int64_t axes[NCNN_MAX_DIMS];
	int count = layer_ints(layer, 3, axes, NCNN_MAX_DIMS);

	for (int i = 0; i < count; i++)
		axes[i] += axes[i] >= 0;
	x = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x,
			 triga_graph_add_ints(graph, axes, count));
	if (rank_of(x) > NCNN_MAX_DIMS + 1 || dims_differ(dim_of(x, 0), 1))
		return layer_invalid(layer, "its axes are out of range");
	return x;
}

/* ncnn numbers the orders of the axes as a dictionary would. */
static const struct triga_value *lower_permute(struct ncnn_layer *layer)
{
	static const int orders[] = { 1, 1, 2, 6, 24 };
	const struct triga_value *x = layer_input(layer, 0);
	int dims = layer_rank(layer, x) - 1;
	int order = layer_range(layer, 0, 0, 0, dims > 1 ? orders[dims] - 1 : INT32_MAX);
	int32_t perm[NCNN_MAX_DIMS + 1] = { 0, 1, 2, 3, 4 };

	for (int axis = 1; axis < dims; axis++) {
		int place = order / orders[dims - axis];
		int32_t chosen = perm[axis + place];

		memmove(&perm[axis + 1], &perm[axis], place * sizeof(*perm));
		perm[axis] = chosen;
		order %= orders[dims - axis];
	}
	return triga_graph_add_transpose(layer->graph, x, perm, dims + 1);
}

static const struct triga_value *lower_tile(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0);
	int64_t given[NCNN_MAX_DIMS], repeats[NCNN_MAX_DIMS + 1] = { 1, 1, 1, 1, 1 };
	int count = layer_ints(layer, 2, given, NCNN_MAX_DIMS), rank = layer_rank(layer, x);

	layer_skip(layer, 0, 1);
	if (!count)
		repeats[layer_axis(layer, x, layer_range(layer, 0, 0, 0, rank - 2)) & 7] =
			layer_int(layer, 1, 1);
	/* An image gains its depth after its channels; anything else gains axes in front. */
	for (; rank <= count; rank++)
		x = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x,
				 EMIT_INTS(graph, rank == 4 ? 2 : 1));
	for (int i = 0; i < count; i++)
		repeats[rank - count + i] = given[i];
	return emit_tile(graph, x, triga_graph_add_ints(graph, repeats, rank));
}

static const struct triga_value *pad(struct triga_graph *graph, const struct triga_pad_attrs *attrs,
				     const struct triga_value *x, const struct triga_value *pads,
				     float value)
{
	return TRIGA_ADD_NODE(graph, TRIGA_OP_PAD, attrs, x, pads, emit_like(graph, x, value));
}

static const struct triga_value *lower_padding(struct ncnn_layer *layer)
{
	static const enum triga_pad_mode modes[] = { TRIGA_PAD_CONSTANT, TRIGA_PAD_EDGE,
						     TRIGA_PAD_REFLECT };
	static const int keys[3][2] = { { 2, 3 }, { 0, 1 }, { 7, 8 } };
	struct triga_graph *graph = layer->graph;
	struct triga_pad_attrs attrs = { modes[layer_range(layer, 4, 0, 0, 2)] };
	const struct triga_value *x = layer_input(layer, 0), *pads, *y, *values, *border;
	int64_t amounts[2 * (NCNN_MAX_DIMS + 1)] = { 0 };
	int rank = layer_rank(layer, x);

	for (int i = 0; i < 3; i++) {
		for (int side = 0; side < 2; side++) {
			int32_t amount = layer_range(layer, keys[i][side], 0, 0, INT32_MAX);

			if (i < rank - 1)
				amounts[(side + 1) * rank - 1 - i] = amount;
		}
	}
	pads = triga_graph_add_ints(graph, amounts, 2 * rank);
	y = pad(graph, &attrs, x, pads, layer_float(layer, 5, 0));
	if (!layer_int(layer, 6, 0))
		return y;
	values = layer_floats(layer, TRIGA_SHAPE(layer_count(layer, 6)));
	if (rank < 4 || attrs.mode != TRIGA_PAD_CONSTANT)
		return y;
	border = emit_broadcast(graph, triga_graph_add_scalar(graph, TRIGA_BOOL, 0),
				emit_shape(graph, x));
	return emit_select(graph, pad(graph, &attrs, border, pads, 1),
			   layer_per_channel(layer, y, values), y);
}

const struct ncnn_op ncnn_movement_ops[] = {
	{ "Cast", lower_cast, TAKES_SAME_BLOB },
	{ "Concat", lower_concat, TAKES_LIKE_OUTPUT },
	{ "DeepCopy", lower_copies, TAKES_SAME_BLOB },
	{ "ExpandDims", lower_expand_dims },
	{ "Flatten", lower_flatten },
	{ "MemoryData", lower_memory_data },
	{ "Noop", lower_noop, TAKES_SAME_BLOB },
	{ "Packing", lower_packing, TAKES_SAME_BLOB },
	{ "Padding", lower_padding, TAKES_LIKE_OUTPUT },
	{ "Permute", lower_permute, TAKES_LIKE_OUTPUT },
	{ "Reshape", lower_reshape },
	{ "Split", lower_copies, TAKES_SAME_BLOB },
	{ "Squeeze", lower_squeeze },
	{ "Tile", lower_tile },
	{ 0 },
};
