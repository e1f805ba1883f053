// SPDX-License-Identifier: MIT
/* LSTM, RNN and SVDF layers. Their states are variable tensors among their inputs. */
#include <math.h>

#include "tflite/node.h"

#define NORM_EPSILON 1e-8f
#define GATES 4

/* The field after each op's last one here says how LiteRT quantises a float input. */
enum {
	LSTM_ACTIVATION,
	LSTM_CELL_CLIP,
	LSTM_PROJECTION_CLIP,
	STEP_KERNEL,
	STEP_FIELDS = 5,
	STEP_OPTIONS = 14,
	LSTM_TIME_MAJOR = 3,
	LSTM_DIAGONAL = 5,
	LSTM_FIELDS,
	LSTM_OPTIONS = 71,
	BILSTM_MERGE = 3,
	BILSTM_TIME_MAJOR,
	BILSTM_FIELDS = 6,
	BILSTM_OPTIONS = 69
};

enum {
	CELL_ACTIVATION,
	CELL_FIELDS = 2,
	CELL_OPTIONS = 7,
	RNN_TIME_MAJOR = 0,
	RNN_ACTIVATION,
	RNN_FIELDS = 3,
	RNN_OPTIONS = 31,
	BIRNN_MERGE = 2,
	BIRNN_FIELDS = 4,
	BIRNN_OPTIONS = 70
};

enum {
	SVDF_RANK,
	SVDF_ACTIVATION,
	SVDF_FIELDS = 3,
	SVDF_OPTIONS = 6
};

/* After an LSTM's first input of weights. Gates are in the order input, forget, new, output. */
enum {
	RECURRENCES = 4,
	PEEPHOLES = 8,
	BIASES = 11,
	PROJECTION = 15,
	PROJECTION_BIAS,
};

/**
 * struct layer - One direction, and where its inputs are among the node's.
 * @x: [T, B, inputs].
 * @aux: a second such input, which has the weights from @aux_weights; or NULL.
 * @weights: the first of its weights and biases.
 * @state: h; an LSTM's c follows it.
 * @norms: the first of the gates' norms; 0 if the op has none.
 */
struct layer {
	const struct triga_value *x;
	const struct triga_value *aux;
	size_t weights;
	size_t aux_weights;
	size_t state;
	size_t norms;
	int activation;
	bool reverse;
};

static struct triga_rnn_function function_of(struct tflite_node *node, int activation)
{
	static const struct triga_rnn_function functions[] = {
		[ACTIVATION_NONE] = { TRIGA_RNN_AFFINE, 1, 0 },
		[ACTIVATION_RELU] = { TRIGA_RNN_CLIP, 0, INFINITY },
		[ACTIVATION_RELU_N1_TO_1] = { TRIGA_RNN_CLIP, -1, 1 },
		[ACTIVATION_RELU6] = { TRIGA_RNN_CLIP, 0, 6 },
		[ACTIVATION_TANH] = { TRIGA_RNN_USUAL },
	};

	if (activation >= 0 && (size_t)activation < ARRAY_SIZE(functions))
		return functions[activation];
	triga_graph_fail(node->graph, -EOPNOTSUPP, "the activation %d is not supported",
			 activation);
	return functions[0];
}

static const struct triga_value *required(struct tflite_node *node, size_t index,
					  const struct triga_value *x)
{
	return node_weights(node, index, x) ?: node_invalid(node, "input %zu is missing", index);
}

/* @x times the transposed @weights, plus an optional @bias. */
static const struct triga_value *product(struct triga_graph *graph, const struct triga_value *x,
					 const struct triga_value *weights,
					 const struct triga_value *bias)
{
	struct triga_matmul_attrs attrs = { .transpose_b = true };

	return TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &attrs, x, weights, bias);
}

/* NULL for the zeros of a variable that nothing has written, which suit any batch. */
static const struct triga_value *read_state(struct tflite_node *node, size_t index,
					    const struct triga_value *x)
{
	struct flat_table declaration = node_input_declaration(node, index);
	const struct triga_value *batch = emit_dim(node->graph, x, 1);
	int64_t buffer = flat_number(declaration, TENSOR_BUFFER, FLAT_U32, 0);

	if (flat_bool(declaration, TENSOR_IS_VARIABLE, false) &&
	    !node->scope->tensors[flat_int_at(node->inputs, index)].value &&
	    !tflite_buffer(node->scope->import, buffer).bytes)
		return NULL;
	return emit_reshape(node->graph, TRIGA_RESHAPE_TO, node_input(node, index),
			    EMIT_JOIN(node->graph, batch, EMIT_INTS(node->graph, -1)));
}

static void write_state(struct tflite_node *node, size_t index, const struct triga_value *state)
{
	if (!flat_bool(node_input_declaration(node, index), TENSOR_IS_VARIABLE, false))
		return;
	if (node->scope->import->blocks)
		triga_graph_fail(node->graph, -EOPNOTSUPP,
				 "a layer with a state cannot be in a branch or a loop");
	node_store(node, flat_int_at(node->inputs, index), state);
}

static const struct triga_value *recur(struct tflite_node *node, const struct layer *layer,
				       struct triga_rnn_attrs *attrs,
				       const struct triga_value *inputs[TRIGA_RNN_INPUTS])
{
	const struct triga_value *outputs[3] = { NULL };
	bool lstm = attrs->cell == TRIGA_RNN_LSTM;

	attrs->reverse = layer->reverse;
	attrs->functions[1] = function_of(node, layer->activation);
	inputs[TRIGA_RNN_STATE] = read_state(node, layer->state, layer->x);
	if (lstm) {
		attrs->functions[2] = attrs->functions[1];
		inputs[TRIGA_RNN_MEMORY] = read_state(node, layer->state + 1, layer->x);
	}
	triga_graph_add_node(node->graph, TRIGA_OP_RNN, attrs, sizeof(*attrs), inputs,
			     TRIGA_RNN_INPUTS, outputs);
	write_state(node, layer->state, outputs[1]);
	if (lstm)
		write_state(node, layer->state + 1, outputs[2]);
	return outputs[0];
}

static const struct triga_value *add_rnn(struct tflite_node *node, const struct layer *layer)
{
	const struct triga_value *inputs[TRIGA_RNN_INPUTS] = { NULL };
	const struct triga_value *weights = required(node, layer->weights, layer->x), *terms;
	struct triga_rnn_attrs attrs = { .cell = TRIGA_RNN_PLAIN };
	struct triga_graph *graph = node->graph;

	terms = product(graph, layer->x, weights, required(node, layer->weights + 2, layer->x));
	if (layer->aux) {
		weights = required(node, layer->aux_weights, layer->x);
		terms = emit_binary(graph, TRIGA_ADD, terms,
				    product(graph, layer->aux, weights, NULL));
	}
	inputs[TRIGA_RNN_TERMS] = terms;
	inputs[TRIGA_RNN_RECURRENCE] = required(node, layer->weights + 1, layer->x);
	return recur(node, layer, &attrs, inputs);
}

static bool is_coupled(struct tflite_node *node, const struct layer *layer)
{
	return !node_has_input(node, layer->weights);
}

/* The inputs from @first on, joined. A coupled input gate borrows the forget gate's, unused. */
static const struct triga_value *join_gates(struct tflite_node *node, const struct layer *layer,
					    size_t first, bool diagonal)
{
	const struct triga_value *gates[GATES];

	for (size_t gate = 0; gate < GATES; gate++) {
		gates[gate] = required(node, first + (gate ?: is_coupled(node, layer)), layer->x);
		if (diagonal)
			gates[gate] = tf_set_diagonal(node->graph, NULL, gates[gate]);
	}
	return triga_graph_add_node(node->graph, TRIGA_OP_CONCAT, NULL, 0, gates, GATES, NULL);
}

/* The file has those of input, forget and output. */
static const struct triga_value *join_peepholes(struct tflite_node *node, const struct layer *layer)
{
	size_t first = layer->weights + PEEPHOLES;
	const struct triga_value *input, *forget;

	if (!node_has_input(node, first) && !node_has_input(node, first + 1) &&
	    !node_has_input(node, first + 2))
		return NULL;
	forget = required(node, first + 1, layer->x);
	input = is_coupled(node, layer) ? forget : required(node, first, layer->x);
	return EMIT_JOIN(node->graph, input, required(node, first + 2, layer->x), forget);
}

static const struct triga_value *add_lstm(struct tflite_node *node, const struct layer *layer)
{
	struct triga_rnn_attrs attrs = {
		.cell = TRIGA_RNN_LSTM,
		.blocks = { 0, 3, 1, 2 },
		.coupling = is_coupled(node, layer) ? TRIGA_RNN_INPUT_FROM_FORGET : 0,
		.memory_clip = fmaxf(flat_float(node->options, LSTM_CELL_CLIP, 0), 0),
	};
	bool diagonal = node->op->options == LSTM_OPTIONS &&
			flat_bool(node->options, LSTM_DIAGONAL, false);
	const struct triga_value *inputs[TRIGA_RNN_INPUTS] = { NULL };
	const struct triga_value *weights = join_gates(node, layer, layer->weights, false);
	const struct triga_value *bias = join_gates(node, layer, layer->weights + BIASES, false);
	const struct triga_value *terms;
	struct triga_graph *graph = node->graph;

	if (layer->norms && node_has_input(node, layer->norms + 1)) {
		inputs[TRIGA_RNN_NORM_SCALE] = join_gates(node, layer, layer->norms, false);
		inputs[TRIGA_RNN_NORM_BIAS] = bias;
		attrs.epsilon = NORM_EPSILON;
		bias = NULL;
	}
	terms = product(graph, layer->x, weights, bias);
	if (layer->aux) {
		weights = join_gates(node, layer, layer->aux_weights, false);
		terms = emit_binary(graph, TRIGA_ADD, terms,
				    product(graph, layer->aux, weights, NULL));
	}
	inputs[TRIGA_RNN_TERMS] = terms;
	inputs[TRIGA_RNN_RECURRENCE] =
		join_gates(node, layer, layer->weights + RECURRENCES, diagonal);
	inputs[TRIGA_RNN_PEEPHOLES] = join_peepholes(node, layer);
	inputs[TRIGA_RNN_PROJECTION] = node_weights(node, layer->weights + PROJECTION, layer->x);
	if (inputs[TRIGA_RNN_PROJECTION]) {
		inputs[TRIGA_RNN_PROJECTION_BIAS] =
			node_weights(node, layer->weights + PROJECTION_BIAS, layer->x);
		attrs.projection_clip =
			fmaxf(flat_float(node->options, LSTM_PROJECTION_CLIP, 0), 0);
	}
	return recur(node, layer, &attrs, inputs);
}

/* A sequence to or from the order of time, batch and features. */
static const struct triga_value *by_time(struct tflite_node *node, const struct triga_value *x,
					 bool time_major)
{
	if (time_major)
		return tf_with_rank(node->graph, x, 3);
	return triga_graph_add_transpose(node->graph, x, (const int32_t[]){ 1, 0, 2 }, 3);
}

static const struct triga_value *
one_step(struct tflite_node *node, struct layer *layer,
	 const struct triga_value *(*add)(struct tflite_node *node, const struct layer *layer))
{
	const struct triga_value *x = tf_with_rank(node->graph, node_input(node, 0), 2);
	const struct triga_value *first = EMIT_INTS(node->graph, 0);

	node->scope->import->stateful = true;
	layer->x = emit_reshape(node->graph, TRIGA_RESHAPE_UNSQUEEZE, x, first);
	return emit_reshape(node->graph, TRIGA_RESHAPE_SQUEEZE, add(node, layer), first);
}

static struct layer lone_lstm(struct tflite_node *node)
{
	return (struct layer){
		.weights = 1,
		.state = 18,
		.norms = 20,
		.activation = flat_byte(node->options, LSTM_ACTIVATION, 0),
	};
}

static const struct triga_value *lower_lstm_step(struct tflite_node *node)
{
	struct layer layer = lone_lstm(node);

	if (flat_byte(node->options, STEP_KERNEL, 0))
		return node_refuse(node, "the basic kernel is not supported");
	return one_step(node, &layer, add_lstm);
}

static const struct triga_value *lower_lstm(struct tflite_node *node)
{
	bool time_major = flat_bool(node->options, LSTM_TIME_MAJOR, false);
	struct layer layer = lone_lstm(node);

	layer.x = by_time(node, node_input(node, 0), time_major);
	return by_time(node, add_lstm(node, &layer), time_major);
}

static const struct triga_value *lower_rnn_step(struct tflite_node *node)
{
	struct layer layer = {
		.weights = 1,
		.state = 4,
		.activation = flat_byte(node->options, CELL_ACTIVATION, 0),
	};

	return one_step(node, &layer, add_rnn);
}

static const struct triga_value *lower_rnn(struct tflite_node *node)
{
	bool time_major = flat_bool(node->options, RNN_TIME_MAJOR, false);
	struct layer layer = {
		.x = by_time(node, node_input(node, 0), time_major),
		.weights = 1,
		.state = 4,
		.activation = flat_byte(node->options, RNN_ACTIVATION, 0),
	};

	return by_time(node, add_rnn(node, &layer), time_major);
}

/* An op of two directions: the inputs of each, and the fields of its options. */
struct two_way {
	const struct triga_value *(*add)(struct tflite_node *node, const struct layer *layer);
	struct layer layers[2];
	size_t aux;
	size_t aux_witness; /* weights that are there if the auxiliary input has any */
	unsigned int activation;
	unsigned int merge;
	unsigned int time_major;
	bool usually_time_major;
};

static const struct two_way two_ways[] = {
	{ add_rnn,
	  { { .weights = 1, .state = 4, .aux_weights = 10 },
	    { .weights = 5, .state = 8, .aux_weights = 11, .reverse = true } },
	  9,
	  10,
	  RNN_ACTIVATION,
	  BIRNN_MERGE,
	  RNN_TIME_MAJOR,
	  false },
	{ add_lstm,
	  { { .weights = 1, .state = 35, .aux_weights = 40 },
	    { .weights = 18, .state = 37, .aux_weights = 44, .reverse = true } },
	  39,
	  41,
	  LSTM_ACTIVATION,
	  BILSTM_MERGE,
	  BILSTM_TIME_MAJOR,
	  true },
};

/* An auxiliary input without weights is the backward direction's only one. */
static const struct triga_value *lower_two_way(struct tflite_node *node)
{
	const struct two_way *form = &two_ways[node->op->kind];
	bool time_major = flat_bool(node->options, form->time_major, form->usually_time_major);
	const struct triga_value *x = by_time(node, node_input(node, 0), time_major);
	const struct triga_value *aux = node_optional(node, form->aux), *y[2];
	bool weighted = aux && node_has_input(node, form->aux_witness);
	struct triga_concat_attrs join = { .axis = 2 };

	aux = aux ? by_time(node, aux, time_major) : NULL;
	for (size_t way = 0; way < 2; way++) {
		struct layer layer = form->layers[way];

		layer.x = way && aux && !weighted ? aux : x;
		layer.aux = weighted ? aux : NULL;
		layer.activation = flat_byte(node->options, form->activation, 0);
		y[way] = by_time(node, form->add(node, &layer), time_major);
	}
	/* Converters fill the places of unused auxiliary inputs with empty tensors. */
	node->inputs_read = node->inputs.count;
	if (flat_bool(node->options, form->merge, false))
		return TRIGA_ADD_NODE(node->graph, TRIGA_OP_CONCAT, &join, y[0], y[1]);
	node_give(node, 1, y[1]);
	return y[0];
}

/* Each filter remembers its last few features. A unit sums @rank filters of their weighted sums. */
static const struct triga_value *lower_svdf(struct tflite_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = tf_with_rank(graph, node_input(node, 0), 2);
	const struct triga_value *features = product(graph, x, required(node, 1, x), NULL);
	const struct triga_value *times = tf_with_rank(graph, required(node, 2, x), 2);
	const struct triga_value *bias = node_weights(node, 3, x);
	const struct triga_value *batch = emit_dim(graph, x, 0), *memory, *sums;
	const struct triga_value *last = EMIT_INTS(graph, 2);
	int64_t rank = flat_int(node->options, SVDF_RANK, 0), filters = dim_of(times, 0);
	struct triga_concat_attrs join = { .axis = 2 };

	if (rank < 1 || filters < 1 || filters % rank)
		return node_invalid(node, "its rank, %" PRId64 ", must divide its filters", rank);
	memory = emit_reshape(graph, TRIGA_RESHAPE_TO, node_input(node, 4),
			      EMIT_JOIN(graph, batch, emit_shape(graph, times)));
	memory = emit_slice(graph, memory, 2, EMIT_INTS(graph, 1), EMIT_INTS(graph, TO_END));
	features = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, features, last);
	memory = TRIGA_ADD_NODE(graph, TRIGA_OP_CONCAT, &join, memory, features);
	write_state(node, 4,
		    emit_reshape(graph, TRIGA_RESHAPE_FLATTEN, memory, EMIT_INTS(graph, 1)));
	node->scope->import->stateful = true;
	sums = emit_binary(graph, TRIGA_MUL, memory, times);
	sums = emit_reshape(graph, TRIGA_RESHAPE_KEEP_ZEROS, sums,
			    EMIT_INTS(graph, 0, filters / rank, -1));
	sums = emit_reduce(graph, TRIGA_REDUCE_SUM, sums, last, false);
	sums = bias ? emit_binary(graph, TRIGA_ADD, sums, bias) : sums;
	return node_activate(node, flat_byte(node->options, SVDF_ACTIVATION, 0), sums);
}

const struct tflite_op tflite_recurrent_ops[] = {
	{ "BIDIRECTIONAL_SEQUENCE_LSTM", lower_two_way, 1, OPTIONS(BILSTM) },
	{ "BIDIRECTIONAL_SEQUENCE_RNN", lower_two_way, 0, OPTIONS(BIRNN) },
	{ "LSTM", lower_lstm_step, OPTIONS(STEP) },
	{ "RNN", lower_rnn_step, OPTIONS(CELL) },
	{ "SVDF", lower_svdf, OPTIONS(SVDF) },
	{ "UNIDIRECTIONAL_SEQUENCE_LSTM", lower_lstm, OPTIONS(LSTM) },
	{ "UNIDIRECTIONAL_SEQUENCE_RNN", lower_rnn, OPTIONS(RNN) },
	{ 0 },
};
