// SPDX-License-Identifier: MIT
/* Recurrent layers and attention, on blobs of [steps, features]. */
#include <math.h>

#include "ncnn/layer.h"

enum direction {
	FORWARD,
	REVERSE,
	BOTH,
};

/* Each has a slice for each direction. */
struct cell {
	const struct triga_value *weights;
	const struct triga_value *bias;
	const struct triga_value *recurrence;
	const struct triga_value *projection;
	const struct triga_value *weight_scales;
	const struct triga_value *recurrence_scales;
	int64_t units;
};

static void read_cell(struct ncnn_layer *layer, int64_t directions, struct cell *cell)
{
	bool is_lstm = layer->op->kind == TRIGA_RNN_LSTM;
	bool is_plain = layer->op->kind == TRIGA_RNN_PLAIN;
	int32_t width = layer_count(layer, 0);
	int64_t units = is_lstm ? layer_range(layer, 3, width, 1, INT32_MAX) : width;
	int64_t rows = units * (is_lstm ? 4 : is_plain ? 1 : 3);
	int64_t depth = layer_count(layer, 1) / directions / rows;
	bool int8 = layer_int(layer, 8, 0);
	__auto_type take = int8 ? layer_weights_or_bytes : layer_weights;

	*cell = (struct cell){ .units = units };
	cell->weights = take(layer, TRIGA_SHAPE(directions, rows, depth));
	cell->bias = layer_weights(layer, TRIGA_SHAPE(directions, is_plain ? units : 4 * units));
	cell->recurrence = take(layer, TRIGA_SHAPE(directions, rows, width));
	if (units != width)
		cell->projection = layer_weights(layer, TRIGA_SHAPE(directions, width, units));
	if (!int8)
		return;
	cell->weight_scales = layer_floats(layer, TRIGA_SHAPE(directions, rows));
	cell->recurrence_scales = layer_floats(layer, TRIGA_SHAPE(directions, rows));
}

static const struct triga_value *pick(struct triga_graph *graph, const struct triga_value *x,
				      int axis, int index)
{
	return x ? emit_gather(graph, x, axis, triga_graph_add_scalar(graph, TRIGA_INT64, index)) :
		   NULL;
}

static const struct triga_value *pick_weights(struct ncnn_layer *layer,
					      const struct triga_value *weights,
					      const struct triga_value *scales, int side)
{
	weights = pick(layer->graph, weights, 0, side);
	return scales ? layer_scale_rows(layer, weights, pick(layer->graph, scales, 0, side)) :
			weights;
}

/* A state may lack the axis of its one direction. */
static const struct triga_value *read_state(struct ncnn_layer *layer, size_t index, int directions,
					    int side)
{
	struct triga_graph *graph = layer->graph;

	return emit_slice(graph,
			  emit_reshape(graph, TRIGA_RESHAPE_TO, layer_input(layer, index),
				       EMIT_INTS(graph, directions, -1)),
			  0, EMIT_INTS(graph, side), EMIT_INTS(graph, side + 1));
}

static void add_direction(struct ncnn_layer *layer, const struct cell *cell,
			  enum direction direction, int side, const struct triga_value *outputs[3])
{
	static const struct triga_rnn_attrs cells[] = {
		[TRIGA_RNN_PLAIN] = { TRIGA_RNN_PLAIN },
		[TRIGA_RNN_GRU_RESET_AFTER] = { TRIGA_RNN_GRU_RESET_AFTER, .blocks = { 1, 0, 2 } },
		[TRIGA_RNN_LSTM] = { TRIGA_RNN_LSTM, .blocks = { 0, 2, 1, 3 } },
	};
	struct triga_graph *graph = layer->graph;
	struct triga_rnn_attrs attrs = cells[layer->op->kind];
	const struct triga_value *inputs[TRIGA_RNN_INPUTS] = { 0 };
	const struct triga_value *x = emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE,
						   layer_input_of_dims(layer, 0, 2),
						   EMIT_INTS(graph, 0));
	const struct triga_value *bias = pick(graph, cell->bias, 0, side);
	int directions = direction == BOTH ? 2 : 1;

	attrs.reverse = direction == REVERSE || side;
	if (attrs.cell == TRIGA_RNN_GRU_RESET_AFTER) {
		inputs[TRIGA_RNN_RESET_BIAS] = emit_slice(graph, bias, 0,
							  EMIT_INTS(graph, 3 * cell->units),
							  EMIT_INTS(graph, TO_END));
		bias = emit_slice(graph, bias, 0, EMIT_INTS(graph, 0),
				  EMIT_INTS(graph, 3 * cell->units));
	}
	x = emit_dense(graph, x, pick_weights(layer, cell->weights, cell->weight_scales, side),
		       bias);
	inputs[TRIGA_RNN_TERMS] =
		emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x, EMIT_INTS(graph, 1));
	inputs[TRIGA_RNN_RECURRENCE] =
		pick_weights(layer, cell->recurrence, cell->recurrence_scales, side);
	inputs[TRIGA_RNN_PROJECTION] = pick(graph, cell->projection, 0, side);
	if (layer->input_count > 1)
		inputs[TRIGA_RNN_STATE] = read_state(layer, 1, directions, side);
	if (layer->input_count > 1 && attrs.cell == TRIGA_RNN_LSTM)
		inputs[TRIGA_RNN_MEMORY] = read_state(layer, 2, directions, side);
	triga_graph_add_node(graph, TRIGA_OP_RNN, &attrs, sizeof(attrs), inputs, TRIGA_RNN_INPUTS,
			     outputs);
}

static const struct triga_value *lower_recurrent(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	enum direction direction = layer_range(layer, 2, FORWARD, FORWARD, BOTH);
	size_t states = layer->op->kind == TRIGA_RNN_LSTM ? 2 : 1;
	const struct triga_value *outputs[3] = { 0 }, *back[3] = { 0 };
	struct cell cell;

	read_cell(layer, direction == BOTH ? 2 : 1, &cell);
	add_direction(layer, &cell, direction, 0, outputs);
	if (direction == BOTH) {
		struct triga_concat_attrs features = { .axis = 2 };

		add_direction(layer, &cell, direction, 1, back);
		outputs[0] = TRIGA_ADD_NODE(graph, TRIGA_OP_CONCAT, &features, outputs[0], back[0]);
	}
	for (size_t i = 1; i <= states && i < layer->output_count; i++)
		layer->outputs[i] =
			emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE,
				     back[i] ? EMIT_JOIN(graph, outputs[i], back[i]) : outputs[i],
				     EMIT_INTS(graph, 0));
	return emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE,
			    emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE, outputs[0],
					 EMIT_INTS(graph, 1)),
			    EMIT_INTS(graph, 0));
}

/* Attention has one each for the queries, keys and values, and one for its output. */
#define PROJECTIONS 4

struct projection {
	const struct triga_value *weights;
	const struct triga_value *bias;
	const struct triga_value *input_scales;
};

static void read_projections(struct ncnn_layer *layer, int32_t width, struct projection *list)
{
	struct ncnn_packing form = layer_packing(layer);
	int32_t depths[PROJECTIONS] = { layer_count(layer, 2) / width, layer_int(layer, 3, width),
					layer_int(layer, 4, width), width };

	for (int i = 0; i < PROJECTIONS; i++) {
		int32_t outputs = i < PROJECTIONS - 1 ? width : depths[0];

		list[i].weights = layer_matrix(layer, form, outputs, depths[i]);
		list[i].bias = layer_floats(layer, TRIGA_SHAPE(outputs));
	}
	for (int i = 0; i < PROJECTIONS && form.block; i++)
		list[i].weights = layer_scale_blocks(layer, list[i].weights, form.block);
	for (int i = 0; i < PROJECTIONS && form.bits && !form.block; i++)
		list[i].weights = layer_scale_rows(
			layer, list[i].weights,
			layer_floats(layer, TRIGA_SHAPE(i < PROJECTIONS - 1 ? width : 1)));
	for (int i = 0; i < PROJECTIONS && form.scales_inputs; i++)
		list[i].input_scales = layer_floats(layer, TRIGA_SHAPE(depths[i]));
}

static const struct triga_value *project(struct triga_graph *graph, const struct triga_value *x,
					 const struct projection *projection)
{
	if (projection->input_scales)
		x = emit_binary(graph, TRIGA_MUL, x, projection->input_scales);
	return emit_dense(graph, x, projection->weights, projection->bias);
}

static const struct triga_value *swap_heads(struct triga_graph *graph, const struct triga_value *x)
{
	return triga_graph_add_transpose(graph, x, (const int32_t[]){ 0, 2, 1, 3 }, 4);
}

/* The last input that is given also serves for those after it. */
static const struct triga_value *lower_multi_head_attention(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	int32_t width = layer_count(layer, 0), heads = layer_range(layer, 1, 1, 1, width);
	int32_t head_width = width / heads;
	struct projection projections[PROJECTIONS] = { 0 };
	struct triga_attention_attrs attrs = { layer_float(layer, 6, 1 / sqrtf(head_width)) };
	bool masked = layer_int(layer, 5, 0);
	const struct triga_value *parts[3], *mask = NULL, *x = NULL;

	if (layer_int(layer, 7, 0))
		return layer_refuse(layer, "a cache (parameter 7) is not supported");
	if (layer->input_count > 3u + masked || layer->input_count < 1u + masked)
		return layer_invalid(layer, "it cannot take %zu inputs", layer->input_count);
	read_projections(layer, width, projections);
	for (size_t i = 0; i < 3; i++) {
		if (i + masked < layer->input_count)
			x = layer_input_of_dims(layer, i, 2);
		parts[i] = project(graph, x, &projections[i]);
		parts[i] =
			swap_heads(graph, emit_reshape(graph, TRIGA_RESHAPE_KEEP_ZEROS, parts[i],
						       EMIT_INTS(graph, 0, 0, heads, head_width)));
	}
	if (masked)
		mask = layer_input(layer, layer->input_count - 1);
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_ATTENTION, &attrs, parts[0], parts[1], parts[2], mask);
	x = emit_reshape(graph, TRIGA_RESHAPE_KEEP_ZEROS, swap_heads(graph, x),
			 EMIT_INTS(graph, 0, 0, width));
	return project(graph, x, &projections[PROJECTIONS - 1]);
}

/* Keys or values after their past, with a copy for each head of the queries that shares them. */
static const struct triga_value *read_memory(struct ncnn_layer *layer, size_t index, size_t past)
{
	struct triga_graph *graph = layer->graph;
	struct triga_concat_attrs steps = { .axis = 2 };
	const struct triga_value *x = layer_input_of_dims(layer, index, 3);
	const struct triga_value *heads = emit_dim(graph, layer_input(layer, 0), 1);
	const struct triga_value *copies = emit_binary(graph, TRIGA_DIV, heads,
						       emit_dim(graph, x, 1)),
				 *y;

	if (past) {
		x = TRIGA_ADD_NODE(graph, TRIGA_OP_CONCAT, &steps, layer_input(layer, past), x);
		if (index < layer->output_count)
			layer->outputs[index] = x;
	}
	y = emit_broadcast(graph,
			   emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x, EMIT_INTS(graph, 2)),
			   EMIT_JOIN(graph, copies, EMIT_INTS(graph, 1, 1)));
	return emit_reshape(graph, TRIGA_RESHAPE_TO, y,
			    EMIT_JOIN(graph, EMIT_INTS(graph, 1), heads,
				      emit_dims(graph, x, 2, 4)));
}

static const struct triga_value *lower_sdpa(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	struct triga_attention_attrs attrs = { layer_float(layer, 6, 0) };
	bool masked = layer_int(layer, 5, 0), cached = layer_int(layer, 7, 0);
	const struct triga_value *queries = layer_input_of_dims(layer, 0, 3);
	const struct triga_value *keys = read_memory(layer, 1, cached ? 3 + masked : 0);
	const struct triga_value *values = read_memory(layer, 2, cached ? 4 + masked : 0);

	/* Its int8 form has no weights, and only rounds what it multiplies. */
	layer_range(layer, 18, 0, 0, 2);
	if (!attrs.scale && dim_of(queries, -1) > 0) {
		attrs.scale = 1 / sqrtf((float)dim_of(queries, -1));
	} else if (!attrs.scale) {
		queries = emit_binary(
			graph, TRIGA_DIV, queries,
			emit_unary(graph, TRIGA_SQRT,
				   emit_cast_like(graph, emit_dim(graph, queries, -1), queries)));
		attrs.scale = 1;
	}
	return TRIGA_ADD_NODE(graph, TRIGA_OP_ATTENTION, &attrs, queries, keys, values,
			      masked ? layer_input(layer, 3) : NULL);
}

/* A table may have more rows and columns than are used. */
static const struct triga_value *read_angles(struct ncnn_layer *layer, size_t index,
					     const struct triga_value *like)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *table = emit_reshape(
		graph, TRIGA_RESHAPE_FLATTEN, layer_input(layer, index), EMIT_INTS(graph, -1));

	table = emit_slice(graph, table, 0, EMIT_INTS(graph, 0), emit_dim(graph, like, -2));
	return emit_slice(graph, table, 1, EMIT_INTS(graph, 0), emit_dim(graph, like, -1));
}

static const struct triga_value *lower_rotary_embed(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	bool interleaved = layer_int(layer, 0, 0);
	struct triga_concat_attrs pair = { .axis = interleaved ? -1 : -2 };
	const struct triga_value *x = layer_input(layer, 0);
	const struct triga_value *pairs = emit_reshape(
		graph, TRIGA_RESHAPE_TO, x,
		EMIT_JOIN(graph, emit_dims(graph, x, 0, -1),
			  interleaved ? EMIT_INTS(graph, -1, 2) : EMIT_INTS(graph, 2, -1)));
	const struct triga_value *first = pick(graph, pairs, pair.axis, 0),
				 *second = pick(graph, pairs, pair.axis, 1);
	const struct triga_value *cosines = read_angles(layer, 1, first),
				 *sines = read_angles(layer, 2, first);
	const struct triga_value *left = emit_binary(graph, TRIGA_SUB,
						     emit_binary(graph, TRIGA_MUL, first, cosines),
						     emit_binary(graph, TRIGA_MUL, second, sines));
	const struct triga_value *right =
		emit_binary(graph, TRIGA_ADD, emit_binary(graph, TRIGA_MUL, first, sines),
			    emit_binary(graph, TRIGA_MUL, second, cosines));

	pairs = TRIGA_ADD_NODE(
		graph, TRIGA_OP_CONCAT, &pair,
		emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, left, EMIT_INTS(graph, pair.axis)),
		emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, right, EMIT_INTS(graph, pair.axis)));
	return emit_reshape(graph, TRIGA_RESHAPE_TO, pairs, emit_shape(graph, x));
}

const struct ncnn_op ncnn_sequence_ops[] = {
	{ "GRU", lower_recurrent, 2, TRIGA_RNN_GRU_RESET_AFTER },
	{ "LSTM", lower_recurrent, 2, TRIGA_RNN_LSTM },
	{ "MultiHeadAttention", lower_multi_head_attention, 2 },
	{ "RNN", lower_recurrent, 2, TRIGA_RNN_PLAIN },
	{ "RotaryEmbed", lower_rotary_embed, 3 },
	{ "SDPA", lower_sdpa, 3 },
	{ 0 },
};
