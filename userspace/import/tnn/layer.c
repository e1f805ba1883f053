// SPDX-License-Identifier: MIT
/* Finding a layer's lowering, and its inputs, parameters and outputs round the call of that. */
#include <math.h>
#include <stdlib.h>

#include "tnn/net.h"

static const struct tnn_op *const families[] = {
	tnn_activation_ops, tnn_arithmetic_ops, tnn_detection_ops, tnn_index_ops, tnn_matrix_ops,
	tnn_movement_ops,   tnn_norm_ops,	tnn_window_ops,	   NULL,
};

const struct tnn_op *tnn_op_at(size_t index)
{
	for (const struct tnn_op *const *family = families; *family; family++) {
		for (const struct tnn_op *op = *family; op->name; op++) {
			if (!index--)
				return op;
		}
	}
	return NULL;
}

const struct tnn_op *tnn_find_op(struct wire_span type)
{
	for (const struct tnn_op *const *family = families; type.bytes && *family; family++) {
		for (const struct tnn_op *op = *family; op->name; op++) {
			if ((uint8_t)op->name[0] == type.data[0] && wire_equals(type, op->name))
				return op;
		}
	}
	return NULL;
}

const struct triga_value *layer_input(struct tnn_layer *layer, size_t index)
{
	if (layer->inputs_read <= index)
		layer->inputs_read = index + 1;
	if (index < layer->input_count)
		return tnn_tensor(layer->net, layer->input_names[index]);
	return layer_invalid(layer, "it has %zu inputs, but needs %zu", layer->input_count,
			     index + 1);
}

const struct triga_value *layer_operand(struct tnn_layer *layer, size_t index)
{
	if (index >= layer->input_count)
		return NULL;
	return emit_cast(layer->graph, layer_input(layer, index), TRIGA_INT64);
}

/* Converters write the ends of slices with 64 bits, and now and then an integer as a float. */
int32_t param_int(struct tnn_layer *layer, int32_t fallback)
{
	struct wire_span word;
	int64_t number;
	float real;

	if (!text_next_word(&layer->params, &word))
		return fallback;
	if (text_int(word, &number))
		return number > INT32_MAX ? INT32_MAX :
		       number < INT32_MIN ? INT32_MIN :
					    (int32_t)number;
	if (text_float(word, &real) && fabsf(real) < 0x1p24f && real == truncf(real))
		return (int32_t)real;
	triga_graph_fail(layer->graph, -EINVAL, "the parameter \"%.*s\" must be an integer",
			 TEXT_ARGS(word, 100));
	return fallback;
}

float param_float(struct tnn_layer *layer, float fallback)
{
	struct wire_span word;
	float number;

	if (!text_next_word(&layer->params, &word))
		return fallback;
	if (!text_float(word, &number))
		triga_graph_fail(layer->graph, -EINVAL, "the parameter \"%.*s\" must be a number",
				 TEXT_ARGS(word, 100));
	return number;
}

int32_t param_within(struct tnn_layer *layer, const char *what, int32_t fallback, int32_t least,
		     int32_t most)
{
	int32_t number = param_int(layer, fallback);

	if (number >= least && number <= most)
		return number;
	triga_graph_fail(layer->graph, -EINVAL, "%s is %d, but must be from %d to %d", what, number,
			 least, most);
	return least;
}

int32_t param_size(struct tnn_layer *layer, const char *what, int32_t fallback)
{
	return param_within(layer, what, fallback, 1, INT32_MAX);
}

bool param_flag(struct tnn_layer *layer, const char *what, bool fallback)
{
	return param_within(layer, what, fallback, 0, 1);
}

void param_only(struct tnn_layer *layer, const char *what, int32_t only)
{
	int32_t number = param_int(layer, only);

	if (number != only)
		triga_graph_fail(layer->graph, -EOPNOTSUPP, "%s is %d, but only %d is supported",
				 what, number, only);
}

int param_axis(struct tnn_layer *layer, int32_t fallback, const struct triga_value *x)
{
	int rank = checked_rank(layer->graph, x, 1);

	return checked_axis(layer->graph, param_int(layer, fallback), rank);
}

static size_t check_count(struct tnn_layer *layer, size_t count, size_t most)
{
	size_t left = text_count_words(layer->params);

	if (count <= most && count <= left)
		return count;
	triga_graph_fail(layer->graph, -EINVAL,
			 "a list has %zu entries, but %zu parameters follow and the limit is %zu",
			 count, left, most);
	return 0;
}

size_t param_count(struct tnn_layer *layer, size_t most)
{
	return check_count(layer, param_within(layer, "a list's length", 0, 0, INT32_MAX), most);
}

const struct triga_value *param_vector(struct tnn_layer *layer, size_t count)
{
	int64_t numbers[2 * TRIGA_MAX_RANK];

	count = check_count(layer, count, ARRAY_SIZE(numbers));
	for (size_t i = 0; i < count; i++)
		numbers[i] = param_int(layer, 0);
	return triga_graph_add_ints(layer->graph, numbers, count);
}

/* Some converters end a layer with zeros for parameters that TNN never got. */
static void refuse_what_is_unread(struct tnn_layer *layer)
{
	struct wire_span word;
	float number;

	if (layer->inputs_read < layer->input_count)
		triga_graph_fail(layer->graph, -EOPNOTSUPP, "it has %zu inputs, but takes %zu",
				 layer->input_count, layer->inputs_read);
	while (text_next_word(&layer->params, &word)) {
		if (!text_float(word, &number) || number)
			triga_graph_fail(layer->graph, -EOPNOTSUPP,
					 "it has a parameter too many, \"%.*s\"",
					 TEXT_ARGS(word, 100));
	}
}

static void lower(struct tnn_layer *layer)
{
	struct wire_span names, word;
	char text[TNN_NAME_BYTES];

	for (size_t i = 0; i < layer->input_count; i++)
		text_next_word(&layer->params, &layer->input_names[i]);
	names = layer->params;
	for (size_t i = 0; i < layer->output_count; i++)
		text_next_word(&layer->params, &word);
	layer->outputs[0] = layer->op->lower(layer);
	refuse_what_is_unread(layer);
	for (size_t i = 0; i < layer->output_count; i++) {
		text_next_word(&names, &word);
		tnn_name(layer->graph, word, text);
		if (!layer->outputs[i])
			triga_graph_fail(layer->graph, -EOPNOTSUPP,
					 "output %zu, \"%s\", is not supported", i, text);
		triga_graph_name(layer->graph, layer->outputs[i], text);
	}
}

void tnn_add_layer(struct tnn_net *net, struct wire_span record)
{
	struct tnn_layer layer = { .net = net, .graph = net->graph, .params = record };
	char text[TNN_NAME_BYTES];
	struct wire_span type;

	text_next_word(&layer.params, &type);
	text_next_word(&layer.params, &layer.name);
	layer.op = tnn_find_op(type);
	triga_graph_set_origin(net->graph, tnn_name(net->graph, layer.name, text), layer.op->name);
	layer.input_count = param_within(&layer, "the number of inputs", -1, 0, INT32_MAX);
	layer.output_count = param_size(&layer, "the number of outputs", 0);
	if (layer.input_count + layer.output_count > text_count_words(layer.params))
		triga_graph_fail(net->graph, -EINVAL,
				 "it names fewer than its %zu inputs and %zu outputs",
				 layer.input_count, layer.output_count);
	if (triga_graph_status(net->graph))
		return;
	layer.input_names = calloc(layer.input_count + 1, sizeof(*layer.input_names));
	layer.outputs = calloc(layer.output_count, sizeof(void *));
	if (layer.input_names && layer.outputs)
		lower(&layer);
	else
		triga_graph_fail(net->graph, -ENOMEM, "out of memory");
	free(layer.input_names);
	free(layer.outputs);
}
