// SPDX-License-Identifier: MIT
/* A node's inputs and outputs, round the call of its lowering. */
#include <math.h>
#include <stdlib.h>

#include "common/quantise.h"
#include "tflite/node.h"

#define MAX_AXES 64

bool node_has_input(struct tflite_node *node, size_t index)
{
	if (node->inputs_read <= index)
		node->inputs_read = index + 1;
	return index < node->inputs.count && flat_int_at(node->inputs, index) != -1;
}

struct flat_table node_input_declaration(struct tflite_node *node, size_t index)
{
	if (!node_has_input(node, index))
		return (struct flat_table){ 0 };
	return tensor_declaration(node->scope, flat_int_at(node->inputs, index));
}

struct flat_table node_output_declaration(struct tflite_node *node, size_t index)
{
	if (index >= node->output_count)
		return (struct flat_table){ 0 };
	return tensor_declaration(node->scope, flat_int_at(node->output_tensors, index));
}

struct tflite_tensor node_tensor(struct tflite_node *node, size_t index)
{
	if (node_has_input(node, index))
		return tensor_read(node->scope, flat_int_at(node->inputs, index));
	triga_graph_fail(node->graph, -EINVAL, "input %zu is missing", index);
	return (struct tflite_tensor){ 0 };
}

const struct triga_value *node_stored(struct tflite_node *node, size_t index)
{
	struct tflite_tensor tensor = node_tensor(node, index);

	if (tensor.variable)
		return node_invalid(node, "input %zu is the handle of a variable", index);
	if (!tensor.imaginary)
		return tensor.value;
	if (!node->op->moves)
		return node_refuse(node, "complex numbers in input %zu are not supported", index);
	node->complex = true;
	return node->imaginary ? tensor.imaginary : tensor.value;
}

const struct triga_value *node_input(struct tflite_node *node, size_t index)
{
	struct flat_table declaration = node_input_declaration(node, index);
	const struct triga_value *x = node_stored(node, index);

	if (node->op->moves || !tensor_is_quantised(node->scope, declaration))
		return x;
	return tflite_dequantise(node->graph, x, tensor_quantisation(node->scope, declaration));
}

const struct triga_value *node_optional(struct tflite_node *node, size_t index)
{
	return node_has_input(node, index) ? node_input(node, index) : NULL;
}

int32_t node_constant(struct tflite_node *node, size_t index, const char *what)
{
	return tf_constant_int(node->graph, node_stored(node, index), what);
}

/* The @list of axes of @x with each once, where that shows only later. */
static const struct triga_value *distinct_axes(struct triga_graph *graph,
					       const struct triga_value *list,
					       const struct triga_value *x)
{
	const struct triga_value *rank = emit_shape(graph, emit_shape(graph, x));
	const struct triga_value *from_end = emit_binary(graph, TRIGA_SUB, list, rank);
	const struct triga_value *inside =
		emit_binary(graph, TRIGA_AND, emit_with(graph, TRIGA_LESS, from_end, 0),
			    emit_binary(graph, TRIGA_LESS_EQUAL, EMIT_INTS(graph, 0), list));

	return emit_unique(graph, emit_select(graph, inside, from_end, list), 0, true).values;
}

/* Whether the output's rank shows that @count axes of @x go. Looking for repeats would hide it. */
static bool drops_axes(struct tflite_node *node, const struct triga_value *x, int64_t count)
{
	int rank = tensor_shape(node->scope, node_output_declaration(node, 0), false).rank;

	return rank && count > 0 && rank_of(x) == rank + count;
}

const struct triga_value *node_axes(struct tflite_node *node, size_t index,
				    const struct triga_value *x)
{
	const struct triga_value *list = tf_list(node->graph, node_stored(node, index), "the axes");
	int64_t axes[MAX_AXES];
	int count = triga_value_ints(list, axes, MAX_AXES), kept = 0;
	uint32_t seen = 0;

	if (!rank_of(x))
		return emit_axes(node->graph, 0, 0);
	if (count < 0 || rank_of(x) == TRIGA_UNKNOWN) {
		int64_t length = elements_of(list);

		if (!length || length == 1 || drops_axes(node, x, length))
			return list;
		return distinct_axes(node->graph, list, x);
	}
	for (int i = 0; i < count; i++) {
		int axis = tf_axis(node->graph, axes[i], rank_of(x));

		if (!(seen >> axis & 1))
			axes[kept++] = axis;
		seen |= 1u << axis;
	}
	return triga_graph_add_ints(node->graph, axes, kept);
}

/* Old converters declared the symmetric int8 weights of a float op as uint8. */
static bool holds_disguised_int8(struct tflite_node *node, const struct triga_value *weights)
{
	return triga_value_type(weights) == TRIGA_UINT8 &&
	       tensor_type(node->scope, node_output_declaration(node, 0)) == TRIGA_FLOAT32;
}

const struct triga_value *node_weights(struct tflite_node *node, size_t index,
				       const struct triga_value *x)
{
	struct quantisation quantisation = { 0 };
	const struct triga_value *weights;

	if (!node_has_input(node, index))
		return NULL;
	weights = node_stored(node, index);
	if (!triga_type_is_float(triga_value_type(x)))
		return weights;
	if (!triga_type_is_float(triga_value_type(weights)) ||
	    triga_type_bits(triga_value_type(weights)) == 8) {
		quantisation =
			tensor_quantisation(node->scope, node_input_declaration(node, index));
		if (!quantisation.scale)
			return node_invalid(node, "input %zu is %s, but has no scale", index,
					    triga_type_name(triga_value_type(weights)));
	}
	if (holds_disguised_int8(node, weights)) {
		weights = emit_cast(node->graph, weights, TRIGA_INT8);
		quantisation.zero = NULL;
	}
	return emit_cast_like(node->graph, tflite_dequantise(node->graph, weights, quantisation),
			      x);
}

static const struct triga_value *scales_of(struct tflite_node *node, size_t index)
{
	struct quantisation found =
		tensor_quantisation(node->scope, node_input_declaration(node, index));

	if (!found.scale || found.block)
		return node_invalid(node, "the bias has integers, but input %zu has no plain scale",
				    index);
	return triga_graph_add_reshape(node->graph, found.scale, TRIGA_SHAPE(-1));
}

/* Whatever scale an integer bias declares, it is added to the integer sum of the products. */
const struct triga_value *node_bias(struct tflite_node *node, size_t index, size_t input,
				    size_t weights, const struct triga_value *x)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *bias, *scales;

	if (!node_has_input(node, index))
		return NULL;
	bias = triga_graph_add_reshape(graph, node_stored(node, index), TRIGA_SHAPE(-1));
	if (!triga_type_is_float(triga_value_type(bias)) &&
	    triga_type_is_float(triga_value_type(x))) {
		scales = scales_of(node, input);
		scales = emit_binary(graph, TRIGA_MUL, scales, scales_of(node, weights));
		bias = emit_dequantise(graph, bias, scales, NULL);
	}
	return emit_cast_like(graph, bias, x);
}

const struct triga_value *node_activate(struct tflite_node *node, int activation,
					const struct triga_value *x)
{
	float low = activation == ACTIVATION_RELU_N1_TO_1 ? -1 : 0;
	float high = activation == ACTIVATION_RELU6 ? 6 : 1;

	if (activation == ACTIVATION_NONE)
		return x;
	if (activation == ACTIVATION_TANH)
		return emit_unary(node->graph, TRIGA_TANH, x);
	if (activation < 0 || activation > ACTIVATION_TANH)
		return node_refuse(node, "the fused activation %d is not supported", activation);
	if (triga_type_is_float(triga_value_type(x)))
		return emit_activation(node->graph, TRIGA_CLIP, x, low,
				       activation == ACTIVATION_RELU ? INFINITY : high);
	x = emit_with(node->graph, TRIGA_MAX, x, low);
	return activation == ACTIVATION_RELU ? x : emit_with(node->graph, TRIGA_MIN, x, high);
}

const struct triga_value *node_as_output(struct tflite_node *node, size_t index,
					 const struct triga_value *x)
{
	return emit_cast(node->graph, x,
			 tensor_type(node->scope, node_output_declaration(node, index)));
}

void node_give(struct tflite_node *node, size_t index, const struct triga_value *x)
{
	if (index < node->output_count)
		node->outputs[index].value = x;
}

static const struct triga_value *as_declared(struct tflite_node *node, int64_t index,
					     const struct triga_value *x)
{
	struct flat_table declaration = tensor_declaration(node->scope, index);
	int rank = tensor_shape(node->scope, declaration, false).rank;
	enum triga_type type = tensor_type(node->scope, declaration);
	struct quantisation quantisation;

	/* An empty shape may also stand for an unknown one. */
	if (rank_of(x) == TRIGA_UNKNOWN && rank)
		x = tf_with_rank(node->graph, x, rank);
	if (triga_value_type(x) == type || !triga_type_is_float(triga_value_type(x)) ||
	    !tensor_is_quantised(node->scope, declaration))
		return x;
	quantisation = tensor_quantisation(node->scope, declaration);
	if (quantisation.block || triga_type_packed_bits(type) < 8)
		return node_refuse(node, "only constants may be in blocks, or under a byte wide");
	return emit_quantise(node->graph, emit_cast(node->graph, x, TRIGA_FLOAT32),
			     quantisation.scale, quantisation.zero, type);
}

void node_store(struct tflite_node *node, int64_t index, const struct triga_value *x)
{
	tensor_write(node->scope, index, (struct tflite_tensor){ as_declared(node, index, x) });
}

/* An Operator has no name, so it goes by that of its first output. */
void node_set_origin(struct tflite_node *node)
{
	struct flat_table first = { 0 };

	if (node->output_count)
		first = flat_table_at(node->scope->declared, flat_int_at(node->output_tensors, 0));
	triga_graph_set_origin(node->graph, flat_string(first, TENSOR_NAME),
			       node->op->custom ? flat_string(node->code, CODE_CUSTOM_NAME) :
						  node->op->name);
}

static void read_options(struct tflite_node *node)
{
	struct flat_table operation = node->operation;
	int type = node->op->options;

	if (type && type == flat_number(operation, OPERATOR_OPTIONS_TYPE, FLAT_U8, 0))
		node->options = flat_table(operation, OPERATOR_OPTIONS);
	if (type == MORE_OPTIONS + flat_number(operation, OPERATOR_MORE_OPTIONS_TYPE, FLAT_U8, 0))
		node->options = flat_table(operation, OPERATOR_MORE_OPTIONS);
	flat_spend(&node->scope->import->file, node->options.slot_count);
	for (unsigned int field = node->op->fields; field < node->options.slot_count; field++) {
		if (flat_has(node->options, field))
			triga_graph_fail(node->graph, -EOPNOTSUPP,
					 "field %u of its options is not supported", field);
	}
}

static void lower(struct tflite_node *node)
{
	const struct triga_value *first = node->op->lower(node);

	if (first && !node->output_count)
		triga_graph_fail(node->graph, -EINVAL, "it has no outputs");
	if (first)
		node_give(node, 0, first);
}

static void lower_parts(struct tflite_node *node)
{
	lower(node);
	if (!node->complex)
		return;
	for (size_t i = 0; i < node->output_count; i++)
		node->outputs[i].imaginary = node->outputs[i].value;
	node->imaginary = false;
	lower(node);
}

static void write_outputs(struct tflite_node *node)
{
	for (size_t i = 0; i < node->output_count && !triga_graph_status(node->graph); i++) {
		int64_t index = flat_int_at(node->output_tensors, i);
		struct tflite_tensor output = node->outputs[i];

		if (output.variable || output.imaginary)
			tensor_write(node->scope, index, output);
		else if (output.value)
			node_store(node, index, output.value);
		else
			triga_graph_fail(node->graph, -EOPNOTSUPP, "output %zu is not supported",
					 i);
	}
}

void tflite_add_node(struct tflite_scope *scope, struct flat_table operation)
{
	struct tflite_import *import = scope->import;
	int64_t code = flat_number(operation, OPERATOR_CODE, FLAT_U32, 0);
	struct tflite_node node = {
		.scope = scope,
		.graph = scope->graph,
		.operation = operation,
		.code = flat_table_at(import->codes, code),
		.inputs = flat_vector(operation, OPERATOR_INPUTS, FLAT_I32),
		.output_tensors = flat_vector(operation, OPERATOR_OUTPUTS, FLAT_I32),
		.imaginary = true,
	};

	node.output_count = node.output_tensors.count;
	node.outputs = tflite_alloc(import, node.output_count, sizeof(*node.outputs));
	if (!node.outputs)
		return;
	node.op = import->ops[code];
	node_set_origin(&node);
	read_options(&node);
	lower_parts(&node);
	for (size_t i = node.inputs_read; i < node.inputs.count; i++) {
		if (node_has_input(&node, i))
			triga_graph_fail(node.graph, -EINVAL, "it can have no input %zu", i);
	}
	write_outputs(&node);
	free(node.outputs);
}
