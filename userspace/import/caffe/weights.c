// SPDX-License-Identifier: MIT
/* The caffemodel: a NetParameter in protobuf's binary form, of which only names and blobs count. */
#include <stdlib.h>
#include <string.h>

#include "caffe/net.h"

/* Layers have had three forms. The oldest lies inside the second. */
enum {
	NET_NAME = 1,
	NET_OLD_LAYER = 2,
	NET_INPUT = 3,
	NET_LAST_SETTING = 8,
	NET_LAYER = 100,
	LAYER_NAME = 1,
	LAYER_BLOB = 7,
	OLD_OLDEST_LAYER = 1,
	OLD_NAME = 4,
	OLD_BLOB = 6,
	OLDEST_NAME = 1,
	OLDEST_BLOB = 50,
	BLOB_FIRST_LEGACY_DIM = 1,
	BLOB_LAST_LEGACY_DIM = 4,
	BLOB_FLOATS = 5,
	BLOB_SHAPE = 7,
	BLOB_DOUBLES = 8,
	BLOB_RAW_TYPE = 10,
	BLOB_RAW = 12,
	SHAPE_DIM = 1,
};

static const struct wire_rule shape_schema[] = {
	{ SHAPE_DIM, WIRE_VARINT, "a blob's shape", WIRE_REPEATED },
	{ 0 },
};

static const struct wire_rule blob_schema[] = {
	{ BLOB_FLOATS, WIRE_FIXED32, "a blob's data", WIRE_REPEATED },
	{ BLOB_SHAPE, WIRE_BYTES, "a blob's shape", 0, shape_schema },
	{ BLOB_DOUBLES, WIRE_FIXED64, "a blob's data", WIRE_REPEATED },
	{ BLOB_RAW_TYPE, WIRE_VARINT, "a blob's type" },
	{ BLOB_RAW, WIRE_BYTES, "a blob's data" },
	{ 0 },
};

static const struct wire_rule oldest_schema[] = {
	{ OLDEST_NAME, WIRE_BYTES, "a layer's name" },
	{ OLDEST_BLOB, WIRE_BYTES, "a blob", WIRE_REPEATED, blob_schema },
	{ 0 },
};

static const struct wire_rule old_schema[] = {
	{ OLD_OLDEST_LAYER, WIRE_BYTES, "a layer", 0, oldest_schema },
	{ OLD_NAME, WIRE_BYTES, "a layer's name" },
	{ OLD_BLOB, WIRE_BYTES, "a blob", WIRE_REPEATED, blob_schema },
	{ 0 },
};

static const struct wire_rule layer_schema[] = {
	{ LAYER_NAME, WIRE_BYTES, "a layer's name" },
	{ LAYER_BLOB, WIRE_BYTES, "a blob", WIRE_REPEATED, blob_schema },
	{ 0 },
};

static const struct wire_rule net_schema[] = {
	{ NET_OLD_LAYER, WIRE_BYTES, "a layer", WIRE_REPEATED, old_schema },
	{ NET_LAYER, WIRE_BYTES, "a layer", WIRE_REPEATED, layer_schema },
	{ 0 },
};

static bool is_text(const struct wire_field *field)
{
	for (size_t i = 0; i < field->span.bytes; i++) {
		if (field->span.data[i] < ' ')
			return false;
	}
	return field->type == WIRE_BYTES;
}

/* An old layer begins with its bottoms, tops and name, or with the oldest form and its name. */
static bool starts_as_old_layer(struct wire_span layer)
{
	struct wire_field field;

	if (wire_read(&layer, &field) == WIRE_DAMAGED)
		return false;
	layer = field.span;
	if (field.number == OLD_OLDEST_LAYER &&
	    (wire_read(&layer, &field) || field.number != OLDEST_NAME))
		return false;
	return field.number <= OLD_NAME && field.span.bytes && is_text(&field);
}

/* Protobuf has no magic number, but here nothing but names and settings precedes a layer. */
bool caffe_is_weights(struct wire_span file)
{
	struct wire_field field;

	while (file.bytes && wire_read(&file, &field) != WIRE_DAMAGED) {
		if (field.number == NET_LAYER)
			return field.type == WIRE_BYTES;
		if (field.number == NET_OLD_LAYER)
			return starts_as_old_layer(field.span);
		if (field.number > NET_LAST_SETTING ||
		    ((field.number == NET_NAME || field.number == NET_INPUT) && !is_text(&field)))
			return false;
	}
	return false;
}

/* Of two layers with one name, the later counts. */
static void list_layers(struct caffe_net *net, struct wire_span file)
{
	struct wire_field field;

	while (wire_read(&file, &field) == WIRE_OK) {
		struct wire_span layer = field.span;
		uint32_t name = LAYER_NAME, blobs = LAYER_BLOB;
		struct catalogue_entry *entry;

		if (field.number == NET_OLD_LAYER) {
			struct wire_span oldest = wire_bytes(layer, OLD_OLDEST_LAYER);

			layer = oldest.data ? oldest : layer;
			name = oldest.data ? OLDEST_NAME : OLD_NAME;
			blobs = oldest.data ? OLDEST_BLOB : OLD_BLOB;
		} else if (field.number != NET_LAYER) {
			continue;
		}
		if (!wire_count(layer, blobs))
			continue;
		entry = catalogue_add(&net->stored, net->graph, wire_bytes(layer, name));
		if (!entry)
			return;
		entry->span = layer;
		entry->number = blobs;
	}
}

/* The name under which a blob is shared is a string in the older syntax; "" if it has none. */
static struct wire_span shared_name(struct triga_graph *graph, struct field *param)
{
	if (param->kind == FIELD_STRING)
		return param->value;
	return span_of(message_string(field_message(graph, param), "name"));
}

/* Caffe loads the file in order, so of the layers that share a blob the last one sets it. */
static void list_shared_blobs(struct caffe_net *net, struct message layer)
{
	const struct catalogue_entry *stored =
		catalogue_find(&net->stored, span_of(message_string(layer, "name")));
	struct wire_span rest = stored ? stored->span : span_of("");
	struct wire_field blob;

	message_for_each(param, layer, "param") {
		struct wire_span name = shared_name(net->graph, param);
		struct catalogue_entry *entry;

		if (!stored || !wire_next(&rest, stored->number, &blob))
			return;
		entry = name.bytes ? catalogue_add(&net->shared, net->graph, name) : NULL;
		if (entry && (!entry->span.data || entry->span.data < blob.span.data))
			entry->span = blob.span;
	}
}

static void open_weights(struct caffe_net *net)
{
	struct wire_span file;
	int err;

	if (net->weights.path[0] ||
	    companion_map(&net->weights, net->source, net->graph, ".caffemodel"))
		return;
	file = (struct wire_span){ net->weights.data, net->weights.bytes };
	if (caffe_is_weights(file))
		err = wire_check(file, net_schema);
	else
		err = triga_fail(-EINVAL, "this is not a caffemodel");
	if (err) {
		triga_fail_in(err, "weights file %s", net->weights.path);
		triga_graph_fail(net->graph, err, "%s", triga_error());
		return;
	}
	list_layers(net, file);
	caffe_for_each_layer(layer, net)
		list_shared_blobs(net, field_message(net->graph, layer));
}

static struct wire_span next_blob(struct caffe_layer *layer)
{
	struct caffe_net *net = layer->net;
	struct field *param = message_next(layer->fields, "param", NULL);
	size_t index = layer->blobs_read++;
	const struct catalogue_entry *entry;
	struct wire_field blob = { 0 };
	struct wire_span rest;

	open_weights(net);
	for (size_t i = 0; param && i < index; i++)
		param = message_next(layer->fields, "param", param);
	entry = param ? catalogue_find(&net->shared, shared_name(net->graph, param)) : NULL;
	if (entry)
		return entry->span;
	entry = catalogue_find(&net->stored, span_of(layer->name));
	if (!entry) {
		triga_graph_fail(net->graph, -EINVAL, "%s has no weights under this name",
				 net->weights.path);
		return blob.span;
	}
	rest = entry->span;
	for (size_t i = 0; i <= index; i++) {
		if (!wire_next(&rest, entry->number, &blob))
			triga_graph_fail(net->graph, -EINVAL,
					 "%s has %zu blobs for it, but it needs more",
					 net->weights.path, i);
	}
	return blob.span;
}

void layer_refuse_unread_weights(struct caffe_layer *layer)
{
	const struct catalogue_entry *entry =
		layer->blobs_read ? catalogue_find(&layer->net->stored, span_of(layer->name)) :
				    NULL;
	size_t count = entry ? wire_count(entry->span, entry->number) : 0;

	if (count > layer->blobs_read)
		triga_graph_fail(layer->graph, -EINVAL, "%s has %zu blobs for it, but it takes %zu",
				 layer->net->weights.path, count, layer->blobs_read);
}

/* For numbers that are not packed into one field. */
static const struct triga_value *copy_numbers(struct triga_graph *graph,
					      struct wire_numbers numbers, enum triga_type type)
{
	size_t count = wire_numbers_count(numbers), width = triga_type_bits(type) / 8;
	char *data = calloc(count + 1, width);
	const struct triga_value *vector;
	uint64_t bits;

	if (!data) {
		triga_graph_fail(graph, -ENOMEM, "out of memory");
		return NULL;
	}
	for (size_t i = 0; wire_numbers_next(&numbers, &bits); i++)
		memcpy(data + i * width, &bits, width);
	vector = triga_graph_add_constant(graph, type, TRIGA_SHAPE((int64_t)count), data, 0);
	free(data);
	return vector;
}

/* NVIDIA's fork stores plain bytes, and OpenCV writes its nets of float16 that way. */
static const struct triga_value *read_raw(struct triga_graph *graph, struct wire_span raw,
					  uint64_t number)
{
	static const enum triga_type types[] = { TRIGA_FLOAT64, TRIGA_FLOAT32, TRIGA_FLOAT16 };
	size_t width = number < ARRAY_SIZE(types) ? triga_type_bits(types[number]) / 8 : 0;

	if (width && raw.bytes % width == 0)
		return triga_graph_add_constant(graph, types[number],
						TRIGA_SHAPE((int64_t)(raw.bytes / width)), raw.data,
						TRIGA_CONSTANT_BORROW);
	triga_graph_fail(graph, -EINVAL, "%zu raw bytes of type %" PRIu64 " are no array of floats",
			 raw.bytes, number);
	return NULL;
}

static const struct triga_value *read_numbers(struct triga_graph *graph, struct wire_span blob)
{
	bool wide = wire_count(blob, BLOB_DOUBLES);
	enum triga_type type = wide ? TRIGA_FLOAT64 : TRIGA_FLOAT32;
	uint32_t number = wide ? BLOB_DOUBLES : BLOB_FLOATS;
	struct wire_span packed = wire_bytes(blob, number), raw = wire_bytes(blob, BLOB_RAW);
	int64_t count = (int64_t)packed.bytes / (wide ? 8 : 4);
	const struct triga_value *vector;

	if (raw.bytes)
		vector = read_raw(graph, raw, wire_int(blob, BLOB_RAW_TYPE, 0));
	else if (count && wire_count(blob, number) == 1)
		vector = triga_graph_add_constant(graph, type, TRIGA_SHAPE(count), packed.data,
						  TRIGA_CONSTANT_BORROW);
	else
		vector = copy_numbers(
			graph, wire_numbers(blob, number, wide ? WIRE_FIXED64 : WIRE_FIXED32),
			type);
	return emit_cast(graph, vector, TRIGA_FLOAT32);
}

static void add_unless_one(struct triga_shape *shape, int64_t length)
{
	if (length != 1 && shape->rank < TRIGA_MAX_RANK)
		shape->dims[shape->rank++] = length;
}

/* Without its axes of length 1, which the four of a legacy blob are filled up with. */
static struct triga_shape stored_shape(struct wire_span blob)
{
	struct wire_numbers dims =
		wire_numbers(wire_bytes(blob, BLOB_SHAPE), SHAPE_DIM, WIRE_VARINT);
	struct triga_shape shape = { 0 };
	uint64_t length;

	for (uint32_t dim = BLOB_FIRST_LEGACY_DIM; dim <= BLOB_LAST_LEGACY_DIM; dim++)
		add_unless_one(&shape, wire_int(blob, dim, 1));
	if (shape.rank)
		return shape;
	while (wire_numbers_next(&dims, &length))
		add_unless_one(&shape, (int64_t)length);
	return shape;
}

const struct triga_value *layer_weights(struct caffe_layer *layer, const struct triga_shape *shape)
{
	struct wire_span blob = next_blob(layer);
	const struct triga_value *vector = read_numbers(layer->graph, blob);
	struct triga_shape stored = stored_shape(blob), full = *shape, bare = { 0 };
	char texts[2][TRIGA_SHAPE_TEXT];
	int64_t count = elements_of(vector), rest = count;

	for (int axis = 0; axis < full.rank; axis++)
		rest /= full.dims[axis] > 0 ? full.dims[axis] : 1;
	for (int axis = 0; axis < full.rank; axis++) {
		full.dims[axis] = full.dims[axis] < 0 ? rest : full.dims[axis];
		add_unless_one(&bare, full.dims[axis]);
	}
	if (count > 0 && count == triga_shape_elements(&full) && triga_shape_equal(&stored, &bare))
		return triga_graph_add_reshape(layer->graph, vector, &full);
	return layer_invalid(layer, "blob %zu in %s is %s with %" PRId64 " numbers, but must be %s",
			     layer->blobs_read - 1, layer->net->weights.path,
			     triga_shape_text(&stored, texts[0]), count,
			     triga_shape_text(shape, texts[1]));
}

const struct triga_value *layer_vector(struct caffe_layer *layer)
{
	return read_numbers(layer->graph, next_blob(layer));
}
