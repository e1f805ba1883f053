// SPDX-License-Identifier: MIT
/* RNN, GRU and LSTM: for each direction, one product for all steps and then the recurrence. */
#include <math.h>
#include <strings.h>

#include "common/quantise.h"
#include "onnx/ops/terms.h"

#define MAX_DIRECTIONS 2
#define MAX_FUNCTIONS (3 * MAX_DIRECTIONS)

enum {
	INPUT_X,
	INPUT_W,
	INPUT_R,
	INPUT_B,
	INPUT_LENGTHS,
	INPUT_STATE,
	INPUT_MEMORY,
	INPUT_PEEPHOLES,
	LAYER_INPUTS
};

enum {
	FORWARD,
	REVERSE,
	BIDIRECTIONAL
};

/* taken: how many of alpha and beta come from the node, if it has any left. NAN: it must. */
static const struct activation {
	const char *name;
	int taken;
	struct triga_rnn_function function;
} activations[] = {
	{ "Affine", 2, { TRIGA_RNN_AFFINE, NAN, NAN } },
	{ "Elu", 1, { TRIGA_RNN_ELU, 1, 1 } },
	{ "HardSigmoid", 2, { TRIGA_RNN_HARD_SIGMOID, 0.2f, 0.5f } },
	{ "LeakyRelu", 1, { TRIGA_RNN_LEAKY_RELU, 0.01f } },
	{ "Relu", 0, { TRIGA_RNN_CLIP, 0, INFINITY } },
	{ "ScaledTanh", 2, { TRIGA_RNN_SCALED_TANH, NAN, NAN } },
	{ "Sigmoid", 0, { TRIGA_RNN_SIGMOID } },
	{ "Softplus", 0, { TRIGA_RNN_SOFTPLUS } },
	{ "Softsign", 0, { TRIGA_RNN_SOFTSIGN } },
	{ "Tanh", 0, { TRIGA_RNN_TANH } },
	{ "ThresholdedRelu", 1, { TRIGA_RNN_THRESHOLD, 1 } },
};

/* The inputs have their steps, or their directions, first. */
struct layer {
	struct triga_rnn_attrs attrs;
	struct triga_rnn_function functions[MAX_FUNCTIONS];
	const struct triga_value *inputs[LAYER_INPUTS];
	int function_count; /* of one direction */
	int gates;
	int direction;
	int directions;
	int64_t units;
	bool batch_first;
	bool quantised;
};

struct parameters {
	const float *next;
	int64_t left;
};

static struct parameters read_parameters(struct onnx_node *node, const char *name)
{
	const struct triga_value *list = node_float_vector(node, name);
	const float *numbers = list ? triga_value_peek(list) : NULL;

	if (list && elements_of(list) > MAX_FUNCTIONS)
		node_invalid(node, "attribute \"%s\" has more than %d values", name, MAX_FUNCTIONS);
	return (struct parameters){ numbers, numbers ? elements_of(list) : 0 };
}

static void take_parameter(struct parameters *parameters, float *number)
{
	if (parameters->left-- > 0)
		*number = *parameters->next++;
}

static const struct activation *find_activation(struct onnx_node *node, struct wire_span word)
{
	const char *name = onnx_text(&node->import->scratch, word);

	for (size_t i = 0; i < ARRAY_SIZE(activations); i++) {
		if (!strcasecmp(name, activations[i].name))
			return &activations[i];
	}
	return node_refuse(node, "the activation \"%.*s\" is not supported", NAME_ARGS(word));
}

static void read_functions(struct onnx_node *node, struct layer *layer)
{
	struct parameters alphas = read_parameters(node, "activation_alpha");
	struct parameters betas = read_parameters(node, "activation_beta");
	struct wire_span names[MAX_FUNCTIONS];
	int count = node_strings(node, "activations", names, MAX_FUNCTIONS);
	int needed = layer->function_count * layer->directions;

	/* The default of a plain cell names two, whatever its direction. */
	if (count && count != needed && (needed != 1 || count != 2))
		node_invalid(node, "it has %d activations, but needs %d", count, needed);
	for (int i = 0; i < count; i++) {
		const struct activation *activation = find_activation(node, names[i]);
		struct triga_rnn_function *function = &layer->functions[i];

		if (!activation)
			return;
		*function = activation->function;
		if (activation->taken > 0)
			take_parameter(&alphas, &function->alpha);
		if (activation->taken > 1)
			take_parameter(&betas, &function->beta);
		if (isnan(function->alpha) || isnan(function->beta))
			node_invalid(node, "%s lacks its alpha or beta", activation->name);
	}
}

static void read_attributes(struct onnx_node *node, struct layer *layer)
{
	static const struct onnx_choice directions[] = {
		{ "forward", FORWARD },
		{ "reverse", REVERSE },
		{ "bidirectional", BIDIRECTIONAL },
		{ 0 },
	};
	struct triga_rnn_attrs *attrs = &layer->attrs;

	attrs->cell = node->op->kind;
	layer->gates = 1;
	layer->function_count = 1;
	if (attrs->cell == TRIGA_RNN_GRU) {
		layer->gates = 3;
		layer->function_count = 2;
		if (node_int64(node, "linear_before_reset", 0))
			attrs->cell = TRIGA_RNN_GRU_RESET_AFTER;
	} else if (attrs->cell == TRIGA_RNN_LSTM) {
		layer->gates = 4;
		layer->function_count = 3;
		if (node_flag(node, "input_forget", false))
			attrs->coupling = TRIGA_RNN_FORGET_FROM_INPUT;
	}
	layer->direction = node_choice(node, "direction", directions);
	layer->directions = layer->direction == BIDIRECTIONAL ? 2 : 1;
	layer->batch_first = node->opset >= 14 && node_flag(node, "layout", false);
	if (node->opset < 7)
		node_skip(node, "output_sequence");
	attrs->clip = node_float(node, "clip", 0);
	if (node_has(node, "clip") && !(attrs->clip > 0))
		node_invalid(node, "attribute \"clip\" is %g, but must be positive", attrs->clip);
	read_functions(node, layer);
}

static const struct triga_value *swap_first_axes(struct triga_graph *graph,
						 const struct triga_value *x)
{
	return triga_graph_add_transpose(graph, x, (const int32_t[]){ 1, 0, 2 }, 3);
}

/*
 * DynamicQuantizeLSTM holds its weights transposed. After LSTM's inputs come their scales and zero
 * points, each for a direction or for each of its columns.
 */
static const struct triga_value *real_weights(struct onnx_node *node, int input)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *weights = node_input_of_rank(node, input, 3);
	const struct triga_value *form =
		EMIT_JOIN(graph, emit_dim(graph, weights, 0), EMIT_INTS(graph, -1, 1));
	size_t first = LAYER_INPUTS + 2 * (size_t)(input - INPUT_W);
	const struct triga_value *scale =
		emit_reshape(graph, TRIGA_RESHAPE_TO, node_input(node, first), form);
	const struct triga_value *zero =
		emit_reshape(graph, TRIGA_RESHAPE_TO, node_input(node, first + 1), form);

	return emit_dequantise(graph, TRANSPOSED(graph, weights, 0, 2, 1), scale, zero);
}

static void read_inputs(struct onnx_node *node, struct layer *layer)
{
	static const int ranks[LAYER_INPUTS] = { 3, 3, 3, 2, 1, 3, 3, 2 };
	int count = layer->attrs.cell == TRIGA_RNN_LSTM ? LAYER_INPUTS : INPUT_MEMORY;

	for (int i = 0; i < count; i++) {
		const struct triga_value *input;

		if (i >= INPUT_B && !node_optional(node, i))
			continue;
		input = node_input_of_rank(node, i, ranks[i]);
		if (layer->quantised && (i == INPUT_W || i == INPUT_R))
			input = real_weights(node, i);
		if (layer->batch_first && (i == INPUT_X || i == INPUT_STATE || i == INPUT_MEMORY))
			input = swap_first_axes(node->graph, input);
		if (i != INPUT_X && i != INPUT_LENGTHS &&
		    dims_differ(dim_of(input, 0), layer->directions))
			node_invalid(node, "input %d has %" PRId64 " directions, but needs %d", i,
				     dim_of(input, 0), layer->directions);
		layer->inputs[i] = input;
	}
	layer->units = dim_of(layer->inputs[INPUT_R], 2);
	if (node_has(node, "hidden_size") || layer->units == TRIGA_UNKNOWN) {
		int64_t units = node_count(node, "hidden_size");

		if (dims_differ(layer->units, units))
			node_invalid(node,
				     "hidden_size is %" PRId64 ", but its weights have %" PRId64,
				     units, layer->units);
		layer->units = units;
	}
}

static const struct triga_value *part(struct triga_graph *graph, const struct triga_value *x,
				      int64_t start, int64_t end)
{
	return emit_slice(graph, x, 0, EMIT_INTS(graph, start), EMIT_INTS(graph, end));
}

/* The last direction takes all the rest, so that one too many is an error. */
static const struct triga_value *of_direction(struct triga_graph *graph, const struct layer *layer,
					      int input, int direction)
{
	const struct triga_value *x = layer->inputs[input];

	if (!x)
		return NULL;
	if (layer->directions > 1)
		x = part(graph, x, direction, direction ? TO_END : 1);
	return emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE, x, EMIT_INTS(graph, 0));
}

/* The sum of the two biases, but for the part that a GRU's reset gate scales. */
static const struct triga_value *join_biases(struct triga_graph *graph, const struct layer *layer,
					     const struct triga_value *both,
					     const struct triga_value **reset_bias)
{
	int64_t units = layer->units, half = layer->gates * units;
	const struct triga_value *first, *second;

	both = triga_graph_add_reshape(graph, both, TRIGA_SHAPE(2 * half));
	first = part(graph, both, 0, half);
	second = part(graph, both, half, TO_END);
	if (layer->attrs.cell != TRIGA_RNN_GRU_RESET_AFTER)
		return emit_binary(graph, TRIGA_ADD, first, second);
	*reset_bias = part(graph, second, 2 * units, TO_END);
	return EMIT_JOIN(graph,
			 emit_binary(graph, TRIGA_ADD, part(graph, first, 0, 2 * units),
				     part(graph, second, 0, 2 * units)),
			 part(graph, first, 2 * units, TO_END));
}

static void add_direction(struct triga_graph *graph, const struct layer *layer, int direction,
			  const struct triga_value *outputs[3])
{
	const struct triga_value *bias = of_direction(graph, layer, INPUT_B, direction);
	const struct triga_value *inputs[TRIGA_RNN_INPUTS] = { NULL };
	struct triga_matmul_attrs product = { .transpose_b = true };
	struct triga_rnn_attrs attrs = layer->attrs;
	int first_function = attrs.cell == TRIGA_RNN_PLAIN;

	attrs.reverse = direction || layer->direction == REVERSE;
	for (int i = 0; i < layer->function_count; i++)
		attrs.functions[first_function + i] =
			layer->functions[direction * layer->function_count + i];
	if (bias)
		bias = join_biases(graph, layer, bias, &inputs[TRIGA_RNN_RESET_BIAS]);
	inputs[TRIGA_RNN_TERMS] =
		TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &product, layer->inputs[INPUT_X],
			       of_direction(graph, layer, INPUT_W, direction), bias);
	inputs[TRIGA_RNN_RECURRENCE] = of_direction(graph, layer, INPUT_R, direction);
	inputs[TRIGA_RNN_STATE] = of_direction(graph, layer, INPUT_STATE, direction);
	inputs[TRIGA_RNN_MEMORY] = of_direction(graph, layer, INPUT_MEMORY, direction);
	inputs[TRIGA_RNN_LENGTHS] = layer->inputs[INPUT_LENGTHS];
	inputs[TRIGA_RNN_PEEPHOLES] = of_direction(graph, layer, INPUT_PEEPHOLES, direction);
	triga_graph_add_node(graph, TRIGA_OP_RNN, &attrs, sizeof(attrs), inputs, TRIGA_RNN_INPUTS,
			     outputs);
}

/* A sequence of no steps ends in zeros, and not in its first state. */
static const struct triga_value *clear_empty(struct triga_graph *graph, const struct layer *layer,
					     const struct triga_value *last)
{
	const struct triga_value *lengths = layer->inputs[INPUT_LENGTHS];

	if (!lengths || (!layer->inputs[INPUT_STATE] && !layer->inputs[INPUT_MEMORY]))
		return last;
	return emit_select(graph, emit_column(graph, emit_with(graph, TRIGA_EQUAL, lengths, 0), 1),
			   emit_like(graph, last, 0), last);
}

/* Join output @index of the directions along their new axis. */
static const struct triga_value *join_directions(struct triga_graph *graph,
						 const struct layer *layer,
						 const struct triga_value *outputs[][3], int index)
{
	struct triga_concat_attrs along = { (index == 0) + layer->batch_first };
	const struct triga_value *parts[MAX_DIRECTIONS];

	for (int direction = 0; direction < layer->directions; direction++) {
		const struct triga_value *x = outputs[direction][index];

		if (index)
			x = clear_empty(graph, layer, x);
		else if (layer->batch_first)
			x = swap_first_axes(graph, x);
		parts[direction] = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x,
						EMIT_INTS(graph, along.axis));
	}
	return triga_graph_add_node(graph, TRIGA_OP_CONCAT, &along, sizeof(along), parts,
				    layer->directions, NULL);
}

static const struct triga_value *add_layer(struct onnx_node *node, bool quantised)
{
	const struct triga_value *outputs[MAX_DIRECTIONS][3] = { { NULL } };
	int count = node->op->kind == TRIGA_RNN_LSTM ? 3 : 2;
	struct layer layer = { .quantised = quantised };

	read_attributes(node, &layer);
	read_inputs(node, &layer);
	for (int direction = 0; direction < layer.directions; direction++)
		add_direction(node->graph, &layer, direction, outputs[direction]);
	for (int index = 1; index < count; index++) {
		if (node_wants(node, index))
			node->outputs[index] = join_directions(node->graph, &layer, outputs, index);
	}
	return join_directions(node->graph, &layer, outputs, 0);
}

static const struct triga_value *lower_recurrent(struct onnx_node *node)
{
	return add_layer(node, false);
}

static const struct triga_value *lower_quantised_lstm(struct onnx_node *node)
{
	return add_layer(node, true);
}

const struct onnx_op onnx_recurrent_ops[] = {
	{ "GRU", lower_recurrent, TRIGA_RNN_GRU },
	{ "LSTM", lower_recurrent, TRIGA_RNN_LSTM },
	{ "RNN", lower_recurrent, TRIGA_RNN_PLAIN },
	{ MICROSOFT "DynamicQuantizeLSTM", lower_quantised_lstm, TRIGA_RNN_LSTM },
	{ 0 },
};
