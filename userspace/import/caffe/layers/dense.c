// SPDX-License-Identifier: MIT
/* Layers that are made of matrices: fully connected, embedding and recurrent. */
#include "caffe/net.h"
#include "common/tf.h"

static const struct triga_value *optional_bias(struct caffe_layer *layer, int64_t length)
{
	if (!message_flag(layer->param, "bias_term", true))
		return NULL;
	return layer_weights(layer, TRIGA_SHAPE(length));
}

static const struct triga_value *lower_inner_product(struct caffe_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);
	int64_t outputs = message_size(layer->param, "num_output", 0);
	bool transposed = message_flag(layer->param, "transpose", false);
	int axis = layer_axis(layer, "axis", 1, x);
	const struct triga_value *weights = layer_weights(
		layer, transposed ? TRIGA_SHAPE(-1, outputs) : TRIGA_SHAPE(outputs, -1));

	return nchw_dense(layer->graph, x, axis, weights, transposed,
			  optional_bias(layer, outputs));
}

static const struct triga_value *lower_embed(struct caffe_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	int64_t outputs = message_size(layer->param, "num_output", 0);
	int64_t words = message_size(layer->param, "input_dim", 0);
	const struct triga_value *table = layer_weights(layer, TRIGA_SHAPE(words, outputs));
	const struct triga_value *bias = optional_bias(layer, outputs);
	const struct triga_value *x = emit_cast(graph, layer_input(layer, 0), TRIGA_INT64);

	x = tf_gather(graph, table, x, 0, 0);
	return bias ? emit_binary(graph, TRIGA_ADD, x, bias) : x;
}

/* The next two blobs are the weights and the bias of a product with each step of @x. */
static const struct triga_value *each_step(struct caffe_layer *layer, const struct triga_value *x,
					   int64_t outputs)
{
	const struct triga_value *weights = layer_weights(layer, TRIGA_SHAPE(outputs, -1));

	checked_rank(layer->graph, x, 2);
	return nchw_dense(layer->graph, x, 2, weights, false,
			  layer_weights(layer, TRIGA_SHAPE(outputs)));
}

/*
 * The bottoms are the steps [T, N, ...], whether each continues its sequence [T, N], perhaps an
 * input that all steps share [N, ...], and with "expose_hidden" the first states [1, N, units].
 * An LSTM's gates are stored as input, forget, output and new.
 */
static const struct triga_value *lower_recurrent(struct caffe_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	bool lstm = layer->op->kind == TRIGA_RNN_LSTM;
	struct triga_rnn_attrs attrs = { .cell = layer->op->kind };
	int64_t units = message_size(layer->param, "num_output", 0),
		rows = lstm ? 4 * units : units;
	size_t states = message_flag(layer->param, "expose_hidden", false) ? 1 + lstm : 0, next = 2;
	const struct triga_value *inputs[TRIGA_RNN_INPUTS] = { 0 }, *outputs[3];
	const struct triga_value *terms = each_step(layer, layer_input(layer, 0), rows);
	const struct triga_value *first = EMIT_INTS(graph, 0);

	if (lstm)
		attrs = (struct triga_rnn_attrs){ TRIGA_RNN_LSTM, .blocks = { 0, 2, 1, 3 } };
	if (layer->input_count > next + states) {
		const struct triga_value *weights = layer_weights(layer, TRIGA_SHAPE(rows, -1));
		const struct triga_value *x = layer_input(layer, next++);

		terms = emit_binary(graph, TRIGA_ADD, terms,
				    nchw_dense(graph, x, 1, weights, false, NULL));
	}
	inputs[TRIGA_RNN_TERMS] = terms;
	inputs[TRIGA_RNN_RECURRENCE] = layer_weights(layer, TRIGA_SHAPE(rows, units));
	inputs[TRIGA_RNN_CARRY] = layer_input(layer, 1);
	for (size_t i = 0; i < states; i++)
		inputs[TRIGA_RNN_STATE + i] = emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE,
							   layer_input(layer, next++), first);
	triga_graph_add_node(graph, TRIGA_OP_RNN, &attrs, sizeof(attrs), inputs, TRIGA_RNN_INPUTS,
			     outputs);
	if (triga_graph_status(graph))
		return NULL;
	for (size_t i = 1; i <= states && i < layer->output_count; i++)
		layer->outputs[i] = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, outputs[i], first);
	return lstm ? outputs[0] :
		      emit_unary(graph, TRIGA_TANH, each_step(layer, outputs[0], units));
}

const struct caffe_op caffe_dense_ops[] = {
	{ "Embed", lower_embed, "embed_param" },
	{ "InnerProduct", lower_inner_product, "inner_product_param" },
	{ "LSTM", lower_recurrent, "recurrent_param", TRIGA_RNN_LSTM },
	{ "RNN", lower_recurrent, "recurrent_param", TRIGA_RNN_PLAIN },
	{ 0 },
};
