// SPDX-License-Identifier: MIT
/* The plug-in's entry, and the walk over the layers. */
#include <stdio.h>
#include <stdlib.h>

#include "common/unsupported.h"
#include "ncnn/layer.h"

/* Input is lowered here, as it needs its blob's name and its readers' demands. */
static const struct ncnn_op input_ops[] = { { "Input" }, { 0 } };

static const struct ncnn_op *const families[] = {
	input_ops,	     ncnn_activation_ops,
	ncnn_arithmetic_ops, ncnn_convolution_ops,
	ncnn_detection_ops,  ncnn_image_ops,
	ncnn_matrix_ops,     ncnn_movement_ops,
	ncnn_norm_ops,	     ncnn_region_ops,
	ncnn_sequence_ops,   ncnn_signal_ops,
	ncnn_slice_ops,	     NULL,
};

/* values, demands: one for each of the net's blobs. */
struct import {
	struct ncnn_net net;
	struct ncnn_weights weights;
	struct ncnn_layer layer;
	const struct triga_value **values;
	struct ncnn_demand *demands;
};

static const struct ncnn_op *find_op(struct wire_span type)
{
	for (size_t i = 0; families[i]; i++) {
		for (const struct ncnn_op *op = families[i]; op->name; op++) {
			if ((uint8_t)op->name[0] == type.data[0] && wire_equals(type, op->name))
				return op;
		}
	}
	return NULL;
}

static const char *op_name(size_t index)
{
	for (size_t i = 0; families[i]; i++) {
		for (const struct ncnn_op *op = families[i]; op->name; op++) {
			if (!index--)
				return op->name;
		}
	}
	return NULL;
}

static const char *text_of(struct wire_span name, char text[NCNN_NAME_BYTES])
{
	snprintf(text, NCNN_NAME_BYTES, "%.*s", (int)name.bytes, (const char *)name.data);
	return text;
}

static int check_ops(const struct ncnn_net *net, struct triga_graph *graph)
{
	struct unsupported list = { 0 };
	char type[NCNN_NAME_BYTES];

	for (size_t i = 0; i < net->line_count; i++) {
		const struct ncnn_line *line = &net->lines[i];

		if (!find_op(line->type))
			unsupported_add(&list, line->name, i, "%s", text_of(line->type, type));
	}
	return unsupported_report(&list, graph);
}

static void enter(struct import *import, const struct ncnn_line *line)
{
	struct ncnn_layer *layer = &import->layer;
	char name[NCNN_NAME_BYTES];

	layer->op = find_op(line->type);
	layer->inputs = import->values + line->first_blob;
	layer->outputs = layer->inputs + line->input_count;
	layer_start(layer, line);
	triga_graph_set_origin(layer->graph, text_of(line->name, name), layer->op->name);
}

static void merge(struct ncnn_demand *demand, struct ncnn_demand more)
{
	demand->dims = more.dims ?: demand->dims;
	demand->channels = more.channels ?: demand->channels;
	demand->integers |= more.integers;
}

static void pass_demands_back(struct import *import, const struct ncnn_line *line)
{
	struct ncnn_layer *layer = &import->layer;
	const struct ncnn_blob *inputs = &import->net.blobs[line->first_blob];
	const struct ncnn_demand *outputs = &import->demands[line->first_blob + line->input_count];
	struct ncnn_demand demand = { 0 };
	size_t count = line->input_count;

	enter(import, line);
	if (layer->op->takes == TAKES_LIKE_OUTPUT || layer->op->takes == TAKES_SAME_BLOB) {
		for (size_t i = 0; i < line->output_count; i++)
			merge(&demand, outputs[i]);
		if (layer->op->takes == TAKES_LIKE_OUTPUT)
			demand.channels = 0;
	} else {
		demand.integers = layer->op->takes == TAKES_INDICES;
		demand.dims = demand.integers ? 1 : layer->op->takes;
		demand.channels = layer->op->channels ? layer->op->channels(layer) : 0;
		count = count ? 1 : 0;
	}
	for (size_t i = 0; i < count; i++)
		merge(&import->demands[inputs[i].made_at], demand);
}

/* ncnn runs a net at any size, whatever its Input says. */
static const struct triga_value *add_input(struct ncnn_layer *layer, const char *name,
					   struct ncnn_demand demand)
{
	static const int keys[NCNN_MAX_DIMS] = { 2, 11, 1, 0 };
	struct triga_shape usual = { .rank = 1, .dims = { 1 } }, shape = usual;
	const struct triga_value *input;

	for (int i = 0; i < NCNN_MAX_DIMS; i++) {
		int32_t length = layer_int(layer, keys[i], 0);

		if (length && length != NCNN_UNSET)
			usual.dims[usual.rank++] = length > 0 ? length : TRIGA_UNKNOWN;
	}
	shape.rank = demand.dims && (usual.rank == 1 || demand.integers) ? demand.dims + 1 :
									   usual.rank;
	for (int axis = 1; axis < shape.rank; axis++)
		shape.dims[axis] = TRIGA_UNKNOWN;
	if (demand.channels && shape.rank == demand.dims + 1)
		shape.dims[1] = demand.channels;
	if (shape.rank == 1)
		shape = (struct triga_shape){ .rank = TRIGA_UNKNOWN };
	input = triga_graph_add_input(layer->graph, name,
				      demand.integers ? TRIGA_INT32 : TRIGA_FLOAT32, &shape);
	if (usual.rank == shape.rank && triga_shape_elements(&usual) > 0 &&
	    !dims_differ(usual.dims[1], shape.dims[1]))
		triga_graph_set_usual_shape(layer->graph, input, &usual);
	return input;
}

static void add_layer(struct import *import, const struct ncnn_line *line)
{
	struct ncnn_layer *layer = &import->layer;
	size_t first_output = line->first_blob + line->input_count;
	const struct ncnn_blob *blobs = import->net.blobs;
	char name[NCNN_NAME_BYTES];

	if (!line->output_count)
		return;
	enter(import, line);
	for (size_t i = 0; i < line->input_count; i++)
		layer->inputs[i] = import->values[blobs[line->first_blob + i].made_at];
	if (layer->op->lower)
		layer->outputs[0] = layer->op->lower(layer);
	for (size_t i = 0; !layer->op->lower && i < line->output_count; i++)
		layer->outputs[i] = add_input(layer, text_of(blobs[first_output + i].name, name),
					      import->demands[first_output + i]);
	layer_refuse_unread(layer);
	for (size_t i = 0; i < line->output_count; i++) {
		const struct ncnn_blob *blob = &blobs[first_output + i];

		text_of(blob->name, name);
		if (!layer->outputs[i])
			layer_refuse(layer, "output %zu, \"%s\", is not supported", i, name);
		if (!layer->op->lower)
			continue;
		layer->outputs[i] = triga_graph_name(layer->graph, layer->outputs[i], name);
		if (!blob->is_read)
			triga_graph_add_output(layer->graph, layer->outputs[i]);
	}
}

static void add_layers(struct import *import, struct triga_graph *graph)
{
	const struct ncnn_net *net = &import->net;

	for (size_t i = net->line_count; i-- && !triga_graph_status(graph);)
		pass_demands_back(import, &net->lines[i]);
	triga_graph_set_origin(graph, NULL, NULL);
	for (size_t i = 0; i < net->line_count && !triga_graph_status(graph); i++)
		add_layer(import, &net->lines[i]);
	triga_graph_set_origin(graph, NULL, NULL);
	if (!triga_graph_output_count(graph))
		triga_graph_fail(graph, -EINVAL, "the net has no outputs");
	if (import->weights.offset != import->weights.file.bytes)
		triga_graph_fail(
			graph, -EINVAL,
			"%s has %zu bytes, but the layers take only %zu, so it belongs to another net",
			import->weights.file.path, import->weights.file.bytes,
			import->weights.offset);
}

static int import_source(const struct triga_source *source, struct triga_graph *graph)
{
	struct import import = {
		.weights.source = source,
		.layer = { .graph = graph, .net = &import.net, .weights = &import.weights },
	};

	import.layer.stepper = (struct stepper){ .graph = graph, .rereads = true };
	if (!ncnn_parse(&import.net, source, graph) && !check_ops(&import.net, graph)) {
		import.values = calloc(import.net.blob_count, sizeof(void *));
		import.demands = calloc(import.net.blob_count, sizeof(*import.demands));
		if (import.values && import.demands)
			add_layers(&import, graph);
		else
			triga_graph_fail(graph, -ENOMEM, "out of memory");
	}
	stepper_release(&import.layer.stepper);
	free(import.demands);
	free(import.values);
	ncnn_release(&import.net);
	return triga_graph_status(graph);
}

const struct triga_importer *triga_importer_entry(void)
{
	static const struct triga_importer importer = {
		.size = sizeof(importer),
		.abi = TRIGA_IMPORTER_ABI,
		.name = "ncnn",
		.recognise = ncnn_is_param,
		.import = import_source,
		.op_name = op_name,
		.weights_suffix = ".bin",
	};

	return &importer;
}
