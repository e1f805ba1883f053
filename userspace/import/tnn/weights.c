// SPDX-License-Identifier: MIT
/*
 * The tnnmodel: a magic number, a count of resources, the resources, and perhaps a magic number,
 * a count and as many named constants. Nothing tells how long a resource is but its layer's type.
 * Integers have 32 bits, and a string or buffer begins with its length.
 */
#include <string.h>

#include "common/quantise.h"
#include "tnn/net.h"

#define RESOURCE_COUNT_MASK 0x1fffffffu
#define TYPE_INT8 2
#define DYNAMIC_RANGE "DynamicRange"

/* After a @fault, all that is read is empty. */
struct reader {
	struct wire_span rest;
	const char *fault;
};

/* dims: those that the file gives. */
struct buffer {
	struct wire_span data;
	struct wire_span dims;
	int32_t type;
};

/* scales: of a first buffer of int8. */
struct resource {
	struct buffer buffers[2];
	struct buffer scales;
};

static struct wire_span take(struct reader *reader, size_t bytes)
{
	struct wire_span taken = { reader->rest.data, bytes };

	if (bytes > reader->rest.bytes && !reader->fault)
		reader->fault = "truncated";
	if (reader->fault || !bytes)
		return (struct wire_span){ 0 };
	reader->rest.data += bytes;
	reader->rest.bytes -= bytes;
	return taken;
}

static uint32_t take_number(struct reader *reader, size_t bytes)
{
	struct wire_span taken = take(reader, bytes);
	uint32_t number = 0;

	if (taken.data)
		memcpy(&number, taken.data, bytes);
	return number;
}

static uint32_t take_int(struct reader *reader)
{
	return take_number(reader, sizeof(uint32_t));
}

static struct wire_span take_string(struct reader *reader)
{
	return take(reader, take_int(reader));
}

static bool is_magic(uint32_t number)
{
	return number == TNN_MAGIC_V1 || number == TNN_MAGIC_V2;
}

static struct buffer take_buffer(struct reader *reader)
{
	uint32_t magic = take_int(reader), bytes;
	struct buffer buffer = { .type = (int32_t)take_int(reader) };

	bytes = take_int(reader);
	if (!is_magic(magic) && !reader->fault)
		reader->fault = "damaged";
	if (bytes && magic == TNN_MAGIC_V2)
		buffer.dims = take(reader, take_int(reader) * sizeof(int32_t));
	buffer.data = take(reader, bytes);
	return buffer;
}

static struct resource take_resource(struct reader *reader, enum tnn_resource kind)
{
	bool flagged = kind == RESOURCE_GATHER || kind == RESOURCE_SCATTER;
	bool second = kind == RESOURCE_TWO || kind == RESOURCE_DENSE;
	size_t flag_bytes = kind == RESOURCE_SCATTER ? 1 : sizeof(uint32_t);
	struct resource resource = { 0 };

	if (kind == RESOURCE_NAMED || kind == RESOURCE_FILTER || kind == RESOURCE_DENSE)
		take_string(reader);
	if (kind == RESOURCE_FILTER)
		second = take_int(reader);
	if (kind != RESOURCE_NONE && (!flagged || take_number(reader, flag_bytes)))
		resource.buffers[0] = take_buffer(reader);
	if (flagged ? take_number(reader, flag_bytes) : second)
		resource.buffers[1] = take_buffer(reader);
	if (resource.buffers[0].type != TYPE_INT8 || kind < RESOURCE_FILTER ||
	    kind > RESOURCE_GATHER)
		return resource;
	/* Zero points may come first. Only layers that compute in integers use them. */
	resource.scales = take_buffer(reader);
	if (resource.scales.type == TYPE_INT8)
		resource.scales = take_buffer(reader);
	return resource;
}

bool tnn_is_weights(struct wire_span file)
{
	struct reader reader = { file };

	return is_magic(take_int(&reader));
}

/* A resource has a type's number, in newer files the type's name, and its layer's name. */
static void list_resource(struct tnn_net *net, struct reader *reader)
{
	const struct tnn_op *op;
	struct catalogue_entry *entry;
	struct wire_span name, start;

	take_int(reader);
	name = take_string(reader);
	op = tnn_find_op(name);
	if (op)
		name = take_string(reader);
	entry = catalogue_find(&net->layers, name);
	if (!op && entry)
		op = entry->item;
	if (!op && !entry && !reader->fault)
		triga_graph_fail(
			net->graph, -EINVAL,
			"weights file %s: it has weights for \"%.*s\", which the net lacks",
			net->weights.path, TEXT_ARGS(name, 100));
	start = reader->rest;
	take_resource(reader, op ? op->resource : RESOURCE_NONE);
	if (op && entry && entry->item &&
	    ((const struct tnn_op *)entry->item)->resource == op->resource)
		entry->span = start;
}

static void list_constant(struct tnn_net *net, struct reader *reader)
{
	struct catalogue_entry *entry =
		catalogue_add(&net->constants, net->graph, take_string(reader));

	if (entry)
		entry->span = reader->rest;
	take_buffer(reader);
}

static void list_items(struct tnn_net *net, struct reader *reader, uint32_t count,
		       void (*list)(struct tnn_net *net, struct reader *reader))
{
	for (; count && !reader->fault && !triga_graph_status(net->graph); count--)
		list(net, reader);
}

static void open_weights(struct tnn_net *net)
{
	struct companion *file = &net->weights;
	struct reader reader = { 0 };

	if (file->path[0] || companion_map(file, net->source, net->graph, ".tnnmodel"))
		return;
	reader.rest = (struct wire_span){ file->data, file->bytes };
	if (!is_magic(take_int(&reader))) {
		triga_graph_fail(net->graph, -EINVAL, "weights file %s: this is not a tnnmodel",
				 file->path);
		return;
	}
	list_items(net, &reader, take_int(&reader) & RESOURCE_COUNT_MASK, list_resource);
	if (reader.rest.bytes >= sizeof(uint32_t)) {
		take_int(&reader);
		list_items(net, &reader, take_int(&reader), list_constant);
	}
	if (reader.fault)
		triga_graph_fail(net->graph, -EINVAL, "weights file %s: it is %s, at byte %zu",
				 file->path, reader.fault, file->bytes - reader.rest.bytes);
}

enum triga_type tnn_type(struct triga_graph *graph, int64_t number)
{
	static const enum triga_type types[] = {
		TRIGA_FLOAT32,	TRIGA_FLOAT16, TRIGA_INT8,   TRIGA_INT32,
		TRIGA_BFLOAT16, TRIGA_INT64,   TRIGA_UINT32,
	};

	if (number >= 0 && number < (int64_t)ARRAY_SIZE(types))
		return types[number];
	triga_graph_fail(graph, -EOPNOTSUPP, "data type %" PRId64 " is not supported", number);
	return TRIGA_FLOAT32;
}

/* Converters leave the dimensions of some buffers unset, or set them before a change of size. */
static bool read_shape(const struct buffer *buffer, int64_t count, struct triga_shape *shape)
{
	struct reader reader = { buffer->dims };

	*shape = (struct triga_shape){ 0 };
	while (reader.rest.bytes && shape->rank < TRIGA_MAX_RANK)
		shape->dims[shape->rank++] = take_int(&reader);
	if (!reader.rest.bytes && triga_shape_elements(shape) == count)
		return shape->rank;
	*shape = *TRIGA_SHAPE(count);
	return false;
}

static int64_t count_of(struct triga_graph *graph, const struct buffer *buffer)
{
	size_t width = triga_type_bits(tnn_type(graph, buffer->type)) / 8;

	if (buffer->data.bytes % width)
		triga_graph_fail(graph, -EINVAL, "%zu bytes of weights are no whole number of %s",
				 buffer->data.bytes,
				 triga_type_name(tnn_type(graph, buffer->type)));
	return (int64_t)(buffer->data.bytes / width);
}

static const struct triga_value *add_buffer(struct triga_graph *graph, const struct buffer *buffer)
{
	enum triga_type type = tnn_type(graph, buffer->type);
	const struct triga_value *value;
	struct triga_shape shape;

	read_shape(buffer, count_of(graph, buffer), &shape);
	value = triga_graph_add_constant(graph, type, &shape, buffer->data.data,
					 buffer->data.bytes ? TRIGA_CONSTANT_BORROW : 0);
	return triga_type_is_float(type) ? emit_cast(graph, value, TRIGA_FLOAT32) : value;
}

const struct triga_value *tnn_constant(struct tnn_net *net, struct wire_span name)
{
	const struct catalogue_entry *entry;
	struct reader reader = { 0 };
	struct buffer buffer;

	open_weights(net);
	entry = catalogue_find(&net->constants, name);
	if (!entry)
		return NULL;
	reader.rest = entry->span;
	buffer = take_buffer(&reader);
	return add_buffer(net->graph, &buffer);
}

static struct resource find_resource(struct tnn_layer *layer)
{
	const struct catalogue_entry *entry;
	struct reader reader = { 0 };

	open_weights(layer->net);
	entry = catalogue_find(&layer->net->layers, layer->name);
	if (entry && entry->item &&
	    ((const struct tnn_op *)entry->item)->resource == layer->op->resource)
		reader.rest = entry->span;
	return take_resource(&reader, layer->op->resource);
}

/* Each scale serves an equal run of the weights. */
static const struct triga_value *
dequantise(struct tnn_layer *layer, const struct triga_value *weights, const struct buffer *stored)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *scales = add_buffer(graph, stored);
	const struct triga_value *real;

	if (strncmp(layer->op->name, DYNAMIC_RANGE, strlen(DYNAMIC_RANGE)) != 0)
		return layer_refuse(layer, "weights of int8 are not supported here");
	scales = triga_graph_add_reshape(graph, scales, TRIGA_SHAPE(-1, 1));
	real = triga_graph_add_reshape(graph, weights, TRIGA_SHAPE(elements_of(scales), -1));
	real = emit_dequantise(graph, real, scales, NULL);
	return triga_graph_add_reshape(graph, real, triga_value_shape(weights));
}

const struct triga_value *layer_optional_weights(struct tnn_layer *layer, int index)
{
	struct resource resource = find_resource(layer);
	const struct triga_value *weights;

	if (!resource.buffers[index].data.bytes)
		return NULL;
	weights = add_buffer(layer->graph, &resource.buffers[index]);
	if (index || !resource.scales.data.bytes)
		return weights;
	return dequantise(layer, weights, &resource.scales);
}

const struct triga_value *layer_weights(struct tnn_layer *layer, int index)
{
	const struct triga_value *weights = layer_optional_weights(layer, index);

	if (weights)
		return weights;
	return layer_invalid(layer, "%s lacks its %s", layer->net->weights.path,
			     index ? "second buffer of weights" : "weights");
}

bool layer_weights_have_shape(struct tnn_layer *layer, int index)
{
	struct buffer buffer = find_resource(layer).buffers[index];
	struct triga_shape shape;

	return read_shape(&buffer, count_of(layer->graph, &buffer), &shape);
}
