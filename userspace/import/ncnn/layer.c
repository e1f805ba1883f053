// SPDX-License-Identifier: MIT
/* A layer's inputs and parameters. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "ncnn/layer.h"

#define KEY_SHAPE_HINTS 30
#define KEY_FEATURE_MASK 31

void *layer_fail(struct ncnn_layer *layer, int code, const char *format, ...)
{
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	triga_graph_fail(layer->graph, code, "%s", text);
	return NULL;
}

void layer_start(struct ncnn_layer *layer, const struct ncnn_line *line)
{
	memset(layer->params, 0, sizeof(layer->params));
	for (size_t i = 0; i < line->param_count; i++) {
		const struct ncnn_param *param = &layer->net->params[line->first_param + i];

		layer->params[param->key] = param;
	}
	layer->params_read = 0;
	layer->inputs_read = 0;
	layer->input_count = line->input_count;
	layer->output_count = line->output_count;
	layer_skip(layer, KEY_SHAPE_HINTS, KEY_FEATURE_MASK);
}

static bool is_zero(const struct ncnn_layer *layer, const struct ncnn_param *param)
{
	if (param->form == NCNN_STRING)
		return !param->text.bytes;
	return param->is_array ? !param->count : !layer->net->numbers[param->first].integer;
}

void layer_refuse_unread(struct ncnn_layer *layer)
{
	for (int key = 0; key < NCNN_KEYS; key++) {
		const struct ncnn_param *param = layer->params[key];

		if (param && !(layer->params_read & 1u << key) && !is_zero(layer, param))
			layer_refuse(layer, "parameter %d is not supported", key);
	}
	if (layer->inputs_read < layer->input_count)
		layer_invalid(layer, "it has %zu inputs, but takes %zu", layer->input_count,
			      layer->inputs_read);
}

const struct triga_value *layer_input(struct ncnn_layer *layer, size_t index)
{
	if (index >= layer->input_count)
		return layer_invalid(layer, "input %zu is missing", index);
	if (layer->inputs_read <= index)
		layer->inputs_read = index + 1;
	return layer->inputs[index];
}

const struct triga_value *layer_input_of_dims(struct ncnn_layer *layer, size_t index, int dims)
{
	const struct triga_value *x = layer_input(layer, index);
	char text[TRIGA_SHAPE_TEXT];

	if (!dims_differ(rank_of(x), dims + 1))
		return tf_with_rank(layer->graph, x, dims + 1);
	return layer_refuse(layer, "input \"%s\" has shape %s, but needs rank %d",
			    triga_value_name(x), triga_shape_text(triga_value_shape(x), text),
			    dims + 1);
}

int layer_rank(struct ncnn_layer *layer, const struct triga_value *x)
{
	int rank = rank_of(x);

	if (rank >= 2 && rank <= NCNN_MAX_DIMS + 1)
		return rank;
	layer_refuse(
		layer,
		"it needs to know the rank of \"%s\"; give the Input layers a size, such as 0=W 1=H 2=C",
		triga_value_name(x));
	return 2;
}

int layer_axis(struct ncnn_layer *layer, const struct triga_value *x, int64_t axis)
{
	bool known = rank_of(x) != TRIGA_UNKNOWN;
	int dims = known ? rank_of(x) - 1 : NCNN_MAX_DIMS;

	if (axis < -dims || axis >= dims) {
		layer_invalid(layer, "axis %" PRId64 " is out of range for a blob of %d dimensions",
			      axis, dims);
		return 1;
	}
	if (axis >= 0)
		return (int)axis + 1;
	return known ? (int)axis + dims + 1 : (int)axis;
}

const struct triga_value *layer_per_channel(struct ncnn_layer *layer, const struct triga_value *x,
					    const struct triga_value *numbers)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *trailing;

	if (elements_of(numbers) == 1)
		return emit_scalar(graph, numbers);
	if (rank_of(x) != TRIGA_UNKNOWN)
		return emit_column(graph, numbers, rank_of(x) - 2);
	trailing = emit_shape(graph, emit_dims(graph, x, 2, TO_END));
	return emit_reshape(graph, TRIGA_RESHAPE_TO, numbers,
			    EMIT_JOIN(graph, EMIT_INTS(graph, -1),
				      emit_broadcast(graph, EMIT_INTS(graph, 1), trailing)));
}

void layer_skip(struct ncnn_layer *layer, int first, int last)
{
	for (int key = first; key <= last; key++)
		layer->params_read |= 1u << key;
}

static const union ncnn_number *find_number(struct ncnn_layer *layer, int key)
{
	const struct ncnn_param *param = layer->params[key];

	layer_skip(layer, key, key);
	if (param && (param->is_array || param->form == NCNN_STRING))
		return layer_invalid(layer, "parameter %d must be one number", key);
	return param ? &layer->net->numbers[param->first] : NULL;
}

int32_t layer_int(struct ncnn_layer *layer, int key, int32_t fallback)
{
	const union ncnn_number *number = find_number(layer, key);

	if (number && number->integer && layer->params[key]->form == NCNN_REALS)
		layer_invalid(layer, "parameter %d must be an integer", key);
	return number ? number->integer : fallback;
}

/*
 * ncnn takes the bits of an integer for a float, which no author can have meant. The mark for
 * "not given" occurs so in files that were edited by hand.
 */
float layer_float(struct ncnn_layer *layer, int key, float fallback)
{
	const union ncnn_number *number = find_number(layer, key);

	if (number && number->integer == NCNN_UNSET && fallback == NCNN_UNSET)
		return fallback;
	if (number && number->integer && layer->params[key]->form == NCNN_INTEGERS)
		layer_invalid(layer, "parameter %d is a float, and must be written as %d.0", key,
			      number->integer);
	return number ? number->real : fallback;
}

int32_t layer_range(struct ncnn_layer *layer, int key, int32_t fallback, int32_t least,
		    int32_t most)
{
	int32_t number = layer_int(layer, key, fallback);

	if (number >= least && number <= most)
		return number;
	if (most == INT32_MAX)
		layer_invalid(layer, "parameter %d is %d, but must be at least %d", key, number,
			      least);
	else
		layer_refuse(layer, "parameter %d is %d, but only %d to %d are supported", key,
			     number, least, most);
	return least;
}

int32_t layer_count(struct ncnn_layer *layer, int key)
{
	return layer_range(layer, key, 0, 1, INT32_MAX);
}

const union ncnn_number *layer_array(struct ncnn_layer *layer, int key, size_t *count)
{
	const struct ncnn_param *param = layer->params[key];

	layer_skip(layer, key, key);
	*count = 0;
	if (!param || is_zero(layer, param))
		return NULL;
	if (!param->is_array)
		return layer_invalid(layer, "parameter %d must be an array", key);
	*count = param->count;
	return &layer->net->numbers[param->first];
}

int layer_ints(struct ncnn_layer *layer, int key, int64_t *ints, int room)
{
	size_t count;
	const union ncnn_number *numbers = layer_array(layer, key, &count);

	if (count > (size_t)room) {
		layer_invalid(layer, "parameter %d has %zu numbers, but takes at most %d", key,
			      count, room);
		return 0;
	}
	for (size_t i = 0; i < count; i++)
		ints[i] = numbers[i].integer;
	return (int)count;
}

const struct triga_value *layer_axes(struct ncnn_layer *layer, int key, const struct triga_value *x)
{
	int64_t axes[NCNN_MAX_DIMS];
	int count = layer_ints(layer, key, axes, NCNN_MAX_DIMS);

	for (int i = 0; i < count; i++)
		axes[i] = layer_axis(layer, x, axes[i]);
	return count ? triga_graph_add_ints(layer->graph, axes, count) : NULL;
}
