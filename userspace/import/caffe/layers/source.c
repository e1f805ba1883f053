// SPDX-License-Identifier: MIT
/* Layers without bottoms: inputs and constants. */
#include <string.h>

#include "caffe/net.h"

#define MAX_TOPS 256

/* The next of a repeated field that has one item for each top, or one for all. */
static struct field *for_next_top(struct caffe_layer *layer, const char *name, struct field *last)
{
	size_t count = last ? 1 : message_count(layer->param, name);

	if (layer->output_count > MAX_TOPS)
		return layer_refuse(layer, "it is past the limit of %d tops", MAX_TOPS);
	if (count > 1 && count != layer->output_count)
		return layer_invalid(layer, "it has %zu tops, but %zu of \"%s\"",
				     layer->output_count, count, name);
	return message_next(layer->param, name, last) ?: last;
}

static const struct triga_value *add_input(struct caffe_layer *layer, const struct field *top,
					   const struct triga_shape *shape)
{
	return nchw_input(layer->graph, field_string(layer->graph, top), TRIGA_FLOAT32, shape);
}

/* An input without a shape is taken for images of any size. */
static const struct triga_value *lower_input(struct caffe_layer *layer)
{
	struct triga_shape stated = { .rank = 4 };
	struct field *shape = NULL;
	size_t index = 0;

	message_for_each(top, layer->fields, "top") {
		if (!index || shape)
			shape = for_next_top(layer, "shape", shape);
		if (triga_graph_status(layer->graph))
			return NULL;
		if (shape)
			stated = message_shape(field_message(layer->graph, shape));
		layer->outputs[index++] = add_input(layer, top, &stated);
	}
	return layer->outputs[0];
}

/* Its tops are images and their labels, which the application hands over as they are. */
static const struct triga_value *lower_memory_data(struct caffe_layer *layer)
{
	static const char *const dims[] = { "batch_size", "channels", "height", "width" };
	struct triga_shape shape = { .rank = 4 };
	size_t index = 0;

	for (int axis = 0; axis < shape.rank; axis++)
		shape.dims[axis] = message_size(layer->param, dims[axis], 0);
	message_for_each(top, layer->fields, "top") {
		if (index < 2)
			layer->outputs[index++] = add_input(layer, top, &shape);
		shape = *TRIGA_SHAPE(shape.dims[0]);
	}
	return layer->outputs[0];
}

static const struct triga_value *lower_dummy_data(struct caffe_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	struct field *shape = NULL, *filler = NULL;

	for (size_t i = 0; i < layer->output_count && !triga_graph_status(graph); i++) {
		struct triga_shape dims;
		struct message fill;
		const char *type;

		shape = for_next_top(layer, "shape", shape);
		if (!shape)
			return layer_refuse(layer, "it needs its size as a \"shape\"");
		if (!i || filler)
			filler = for_next_top(layer, "data_filler", filler);
		fill = field_message(graph, filler);
		type = message_string(fill, "type");
		if (type[0] && strcmp(type, "constant") != 0)
			return layer_refuse(layer, "the filler \"%.100s\" is not supported", type);
		dims = message_shape(field_message(graph, shape));
		layer->outputs[i] = triga_graph_add_scalar(graph, TRIGA_FLOAT32,
							   message_float(fill, "value", 0));
		layer->outputs[i] =
			emit_broadcast(graph, layer->outputs[i],
				       triga_graph_add_ints(graph, dims.dims, dims.rank));
	}
	return layer->outputs[0];
}

static const struct triga_value *lower_parameter(struct caffe_layer *layer)
{
	struct triga_shape shape = message_shape(message_child(layer->param, "shape"));

	return layer_weights(layer, &shape);
}

const struct caffe_op caffe_source_ops[] = {
	{ "DummyData", lower_dummy_data, "dummy_data_param" },
	{ "Input", lower_input, "input_param" },
	{ "MemoryData", lower_memory_data, "memory_data_param" },
	{ "Parameter", lower_parameter, "parameter_param" },
	{ 0 },
};
