// SPDX-License-Identifier: MIT
/* Layers that are made of matrix products. */
#include <stdio.h>
#include <string.h>

#include "common/quantise.h"
#include "tnn/net.h"

#define SCALE_SUFFIX "_dynamic_range_quant_scale"

enum direction {
	FORWARD,
	BACKWARD,
	BOTH
};

static const struct triga_value *lower_inner_product(struct tnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0), *weights, *bias = NULL;
	int64_t outputs = param_size(layer, "the number of outputs", 0);

	weights = triga_graph_add_reshape(graph, layer_weights(layer, 0), TRIGA_SHAPE(outputs, -1));
	if (param_flag(layer, "has_bias", false))
		bias = triga_graph_add_reshape(graph, layer_weights(layer, 1),
					       TRIGA_SHAPE(outputs));
	param_only(layer, "transpose", 0);
	return nchw_dense(graph, x, param_axis(layer, 1, x), weights, false, bias);
}

static const struct triga_value *lower_matmul(struct tnn_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0), *other;
	int side = param_within(layer, "the weights' side", -1, layer->input_count > 1 ? -1 : 0, 1);

	if (layer->input_count > 1)
		return emit_matmul(layer->graph, x, layer_input(layer, 1));
	other = layer_weights(layer, 0);
	if (!layer_weights_have_shape(layer, 0))
		return layer_invalid(layer, "its weights have no shape");
	return emit_matmul(layer->graph, side ? x : other, side ? other : x);
}

/* A comma would end the record, so the equation has semicolons. */
static const struct triga_value *lower_einsum(struct tnn_layer *layer)
{
	const struct triga_value *operands[EINSUM_MAX_OPERANDS];
	char equation[TNN_NAME_BYTES];
	struct wire_span word;
	size_t count = 0;

	text_next_word(&layer->params, &word);
	tnn_name(layer->graph, word, equation);
	for (char *mark = strchr(equation, ';'); mark; mark = strchr(mark, ';'))
		*mark = ',';
	for (; !count || (count < layer->input_count && count < EINSUM_MAX_OPERANDS); count++)
		operands[count] = layer_input(layer, count);
	return emit_einsum(layer->graph, equation, strlen(equation), operands, count);
}

/* @x is part of input @index. An int8 input has a scale, whose name begins with its own. */
static const struct triga_value *as_real(struct tnn_layer *layer, size_t index,
					 const struct triga_value *x)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *scale;
	char name[TNN_NAME_BYTES + sizeof(SCALE_SUFFIX)];

	if (!x || triga_value_type(x) != TRIGA_INT8)
		return x;
	snprintf(name, sizeof(name), "%.*s" SCALE_SUFFIX,
		 TEXT_ARGS(layer->input_names[index], TNN_NAME_BYTES));
	scale = tnn_tensor(layer->net, (struct wire_span){ (const uint8_t *)name, strlen(name) });
	return emit_dequantise(graph, x, emit_scalar(graph, scale), NULL);
}

/* The part of input @index that serves one @direction of @count, as a matrix of @rows. */
static const struct triga_value *for_direction(struct tnn_layer *layer, size_t index, int direction,
					       int count, const struct triga_value *rows)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *all = layer_input(layer, index);
	const struct triga_value *shape = EMIT_JOIN(graph, EMIT_INTS(graph, count), rows);

	shape = EMIT_JOIN(graph, shape, EMIT_INTS(graph, -1));
	all = emit_reshape(graph, TRIGA_RESHAPE_TO, all, shape);
	return as_real(layer, index,
		       emit_gather(graph, all, 0,
				   triga_graph_add_scalar(graph, TRIGA_INT64, direction)));
}

/* Gives the states of all steps, the last state and the last memory. */
static void run_direction(struct tnn_layer *layer, int64_t units, int direction, int count,
			  bool reverse, const struct triga_value *results[3])
{
	struct triga_graph *graph = layer->graph;
	struct triga_rnn_attrs attrs = { .cell = TRIGA_RNN_LSTM, .reverse = reverse };
	const struct triga_value *inputs[TRIGA_RNN_INPUTS] = { 0 };
	const struct triga_value *x = layer_input(layer, 0), *rows = EMIT_INTS(graph, 4 * units);
	const struct triga_value *weights = for_direction(layer, 1, direction, count, rows);
	const struct triga_value *bias =
		for_direction(layer, 3, direction, count, EMIT_INTS(graph, 2));

	checked_rank(graph, x, 3);
	bias = emit_reduce(graph, TRIGA_REDUCE_SUM, bias, EMIT_INTS(graph, 0), false);
	inputs[TRIGA_RNN_TERMS] = nchw_dense(graph, x, 2, weights, false, bias);
	inputs[TRIGA_RNN_RECURRENCE] = for_direction(layer, 2, direction, count, rows);
	for (size_t i = 0; i < 2 && layer->input_count > 4; i++)
		inputs[TRIGA_RNN_STATE + i] =
			for_direction(layer, 4 + i, direction, count, emit_dim(graph, x, 1));
	triga_graph_add_node(graph, TRIGA_OP_RNN, &attrs, sizeof(attrs), inputs, TRIGA_RNN_INPUTS,
			     results);
	for (size_t i = 1; i < 3; i++)
		results[i] = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, results[i],
					  EMIT_INTS(graph, 0));
}

/* ONNX's LSTM without lengths, but the first output is [T, N, directions * units]. */
static const struct triga_value *lower_lstm(struct tnn_layer *layer)
{
	const struct triga_value *results[2][3] = { 0 };
	bool clipped = param_float(layer, 0);
	int64_t units = param_size(layer, "the number of units", 0);
	enum direction direction = param_within(layer, "the direction", FORWARD, FORWARD, BOTH);
	int count = direction == BOTH ? 2 : 1;

	if (clipped)
		return layer_refuse(layer, "clipping is not supported");
	for (int i = 0; i < count; i++)
		run_direction(layer, units, i, count, i || direction == BACKWARD, results[i]);
	for (size_t i = 0; i < 3 && i < layer->output_count; i++) {
		struct triga_concat_attrs attrs = { .axis = i ? 0 : 2 };

		layer->outputs[i] = results[0][i];
		if (direction == BOTH)
			layer->outputs[i] = TRIGA_ADD_NODE(layer->graph, TRIGA_OP_CONCAT, &attrs,
							   results[0][i], results[1][i]);
	}
	return layer->outputs[0];
}

const struct tnn_op tnn_matrix_ops[] = {
	{ "DynamicRangeQuantizedInnerProduct", lower_inner_product, 0, RESOURCE_DENSE },
	{ "DynamicRangeQuantizedLSTMONNX", lower_lstm },
	{ "DynamicRangeQuantizedMatMul", lower_matmul, 0, RESOURCE_MATRIX },
	{ "Einsum", lower_einsum },
	{ "InnerProduct", lower_inner_product, 0, RESOURCE_DENSE },
	{ "LSTMONNX", lower_lstm },
	{ "MatMul", lower_matmul, 0, RESOURCE_MATRIX },
	{ 0 },
};
