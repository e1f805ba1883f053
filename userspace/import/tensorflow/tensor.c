// SPDX-License-Identifier: MIT
/* Element types, shapes, and constants from a TensorProto. */
#include <stdlib.h>
#include <string.h>

#include "tensorflow/import.h"

/* What a variable's type has more than its elements'. */
#define REFERENCE 100

/* By DataType. field: where the elements are when they are not in the content. */
static const struct data_type {
	const char *name;
	enum triga_type type;
	uint32_t field;
	enum wire_type encoding;
} data_types[] = {
	{ "invalid" },
	{ "float", TRIGA_FLOAT32, TENSOR_FLOATS, WIRE_FIXED32 },
	{ "double", TRIGA_FLOAT64, TENSOR_DOUBLES, WIRE_FIXED64 },
	{ "int32", TRIGA_INT32, TENSOR_INTS },
	{ "uint8", TRIGA_UINT8, TENSOR_INTS },
	{ "int16", TRIGA_INT16, TENSOR_INTS },
	{ "int8", TRIGA_INT8, TENSOR_INTS },
	{ "string" },
	{ "complex64" },
	{ "int64", TRIGA_INT64, TENSOR_INT64S },
	{ "bool", TRIGA_BOOL, TENSOR_BOOLS },
	{ "qint8", TRIGA_INT8, TENSOR_INTS },
	{ "quint8", TRIGA_UINT8, TENSOR_INTS },
	{ "qint32", TRIGA_INT32, TENSOR_INTS },
	{ "bfloat16", TRIGA_BFLOAT16, TENSOR_HALVES },
	{ "qint16", TRIGA_INT16, TENSOR_INTS },
	{ "quint16", TRIGA_UINT16, TENSOR_INTS },
	{ "uint16", TRIGA_UINT16, TENSOR_INTS },
	{ "complex128" },
	{ "half", TRIGA_FLOAT16, TENSOR_HALVES },
	{ "resource" },
	{ "variant" },
	{ "uint32", TRIGA_UINT32, TENSOR_UINT32S },
	{ "uint64", TRIGA_UINT64, TENSOR_UINT64S },
};

static const struct data_type *find_type(int64_t number)
{
	static const struct data_type unknown = { "unknown" };

	if (number > REFERENCE)
		number -= REFERENCE;
	return number >= 0 && number < (int64_t)ARRAY_SIZE(data_types) ? &data_types[number] :
									 &unknown;
}

enum triga_type data_type_find(int64_t number)
{
	return find_type(number)->type;
}

const char *data_type_name(int64_t number)
{
	return find_type(number)->name;
}

enum triga_type data_type_read(struct triga_graph *graph, int64_t number)
{
	if (!data_type_find(number))
		triga_graph_fail(graph, -EOPNOTSUPP,
				 "element type %" PRId64 " (%s) is not supported", number,
				 data_type_name(number));
	return data_type_find(number);
}

void shape_read(struct triga_graph *graph, struct wire_span message, struct triga_shape *shape)
{
	size_t rank = wire_count(message, SHAPE_DIM);
	struct wire_field dim;

	*shape = (struct triga_shape){ .rank = TRIGA_UNKNOWN };
	if (rank > TRIGA_MAX_RANK)
		triga_graph_fail(graph, -E2BIG, "a tensor's rank is %zu, but the limit is %d", rank,
				 TRIGA_MAX_RANK);
	if (rank > TRIGA_MAX_RANK || !message.data || wire_int(message, SHAPE_UNKNOWN_RANK, 0))
		return;
	shape->rank = 0;
	while (wire_next(&message, SHAPE_DIM, &dim))
		shape->dims[shape->rank++] = wire_int(dim.span, DIM_SIZE, 0);
}

/* The number of elements; -1 on failure. */
static int64_t read_dims(struct triga_graph *graph, struct wire_span tensor, size_t width,
			 struct triga_shape *shape)
{
	struct wire_span dims = wire_bytes(tensor, TENSOR_SHAPE);
	char text[TRIGA_SHAPE_TEXT];

	*shape = (struct triga_shape){ 0 };
	if (dims.data)
		shape_read(graph, dims, shape);
	for (int axis = 0; axis < shape->rank; axis++) {
		if (shape->dims[axis] < 0)
			triga_graph_fail(graph, -EINVAL, "a dimension is %" PRId64,
					 shape->dims[axis]);
	}
	if (shape->rank == TRIGA_UNKNOWN)
		triga_graph_fail(graph, -EINVAL, "its tensor has no rank");
	else if (triga_shape_elements(shape) > TRIGA_MAX_TENSOR_BYTES / (int64_t)width)
		triga_graph_fail(graph, -E2BIG,
				 "a tensor of %s is past the limit of %" PRId64 " MiB",
				 triga_shape_text(shape, text), TRIGA_MAX_TENSOR_BYTES >> 20);
	return triga_graph_status(graph) ? -1 : triga_shape_elements(shape);
}

const struct triga_value *numbers_read(struct import *import, struct wire_numbers numbers,
				       size_t count, enum triga_type type,
				       const struct triga_shape *shape)
{
	size_t width = triga_type_bits(type) / 8;
	char *data = import_alloc(import, count, width);
	const struct triga_value *value;
	uint64_t bits;

	if (!data)
		return NULL;
	for (size_t i = 0; i < count && wire_numbers_next(&numbers, &bits); i++) {
		if (type == TRIGA_BOOL)
			bits = bits != 0;
		memcpy(data + i * width, &bits, width);
	}
	value = triga_graph_add_constant(import->graph, type, shape, data, 0);
	free(data);
	return value;
}

/* The last number of a list that is too short fills the rest; without any, 0 does. */
static const struct triga_value *read_list(struct import *import, struct wire_span tensor,
					   const struct data_type *type,
					   const struct triga_shape *shape)
{
	struct triga_graph *graph = import->graph;
	struct wire_numbers numbers = wire_numbers(tensor, type->field, type->encoding);
	int64_t given = (int64_t)wire_numbers_count(numbers), count = triga_shape_elements(shape);
	struct triga_pad_attrs attrs = { .mode = TRIGA_PAD_EDGE };
	const struct triga_value *start;

	if (given >= count)
		return numbers_read(import, numbers, count, type->type, shape);
	if (given <= 1) {
		start = numbers_read(import, numbers, 1, type->type, &(struct triga_shape){ 0 });
		return emit_broadcast(graph, start,
				      triga_graph_add_ints(graph, shape->dims, shape->rank));
	}
	start = numbers_read(import, numbers, given, type->type, TRIGA_SHAPE(given));
	start = TRIGA_ADD_NODE(graph, TRIGA_OP_PAD, &attrs, start,
			       EMIT_INTS(graph, 0, count - given));
	return triga_graph_add_reshape(graph, start, shape);
}

const struct triga_value *tensor_read(struct import *import, struct wire_span tensor)
{
	struct triga_graph *graph = import->graph;
	int64_t number = wire_int(tensor, TENSOR_TYPE, 0);
	const struct data_type *type = find_type(number);
	struct wire_span dense = wire_bytes(tensor, TENSOR_CONTENT);
	size_t width = triga_type_bits(data_type_read(graph, number)) / 8;
	char text[TRIGA_SHAPE_TEXT];
	struct triga_shape shape;
	int64_t count = width ? read_dims(graph, tensor, width, &shape) : -1;
	uint64_t bytes = (uint64_t)count * width;

	if (count < 0)
		return NULL;
	if (!dense.bytes && type->encoding != WIRE_VARINT && wire_count(tensor, type->field) == 1 &&
	    wire_bytes(tensor, type->field).bytes == bytes)
		dense = wire_bytes(tensor, type->field);
	if (!dense.bytes)
		return read_list(import, tensor, type, &shape);
	if (dense.bytes != bytes)
		triga_graph_fail(graph, -EINVAL,
				 "%s %s takes %" PRIu64 " bytes, but the tensor has %zu",
				 triga_type_name(type->type), triga_shape_text(&shape, text), bytes,
				 dense.bytes);
	return triga_graph_add_constant(graph, type->type, &shape, dense.data,
					TRIGA_CONSTANT_BORROW);
}

const struct triga_value *complex_read(struct import *import, struct wire_span tensor)
{
	struct triga_graph *graph = import->graph;
	struct wire_span dense = wire_bytes(tensor, TENSOR_CONTENT);
	struct wire_numbers numbers = wire_numbers(tensor, TENSOR_COMPLEX, WIRE_FIXED32);
	struct triga_pad_attrs attrs = { .mode = TRIGA_PAD_EDGE };
	size_t width = 2 * sizeof(float);
	int64_t given =
		(int64_t)(dense.bytes ? dense.bytes / width : wire_numbers_count(numbers) / 2);
	struct triga_shape shape;
	int64_t count = read_dims(graph, tensor, width, &shape);
	const struct triga_value *pairs;

	if (dense.bytes && dense.bytes != (uint64_t)count * width)
		triga_graph_fail(graph, -EINVAL,
				 "its tensor has %zu bytes for %" PRId64 " complex numbers",
				 dense.bytes, count);
	if (triga_graph_status(graph))
		return NULL;
	given = given ?: 1;
	if (dense.bytes)
		pairs = triga_graph_add_constant(graph, TRIGA_FLOAT32, TRIGA_SHAPE(given, 2),
						 dense.data, TRIGA_CONSTANT_BORROW);
	else
		pairs = numbers_read(import, numbers, 2 * given, TRIGA_FLOAT32,
				     TRIGA_SHAPE(given, 2));
	pairs = TRIGA_ADD_NODE(graph, TRIGA_OP_PAD, &attrs, pairs,
			       EMIT_INTS(graph, 0, 0, count - given, 0));
	return emit_reshape(graph, TRIGA_RESHAPE_TO, pairs,
			    EMIT_JOIN(graph, triga_graph_add_ints(graph, shape.dims, shape.rank),
				      EMIT_INTS(graph, 2)));
}

int constant_ints(const struct vertex *vertex, int64_t *ints, int room)
{
	/* Larger nodes hold no short list, and many readers could make looking slow. */
	bool small = role_of(vertex) == ROLE_CONSTANT && vertex->message.bytes < 4096;
	struct wire_span value = small ? vertex_attribute(vertex, "value") :
					 (struct wire_span){ 0 };
	struct wire_span tensor = wire_bytes(value, VALUE_TENSOR);
	struct wire_span dims = wire_bytes(tensor, TENSOR_SHAPE);
	struct wire_span content = wire_bytes(tensor, TENSOR_CONTENT);
	int64_t type = wire_int(tensor, TENSOR_TYPE, 0);
	struct wire_numbers numbers = wire_numbers(tensor, find_type(type)->field, WIRE_VARINT);
	size_t width = type == DT_INT32 ? sizeof(int32_t) : sizeof(int64_t);
	size_t rank = wire_count(dims, SHAPE_DIM);
	int64_t count = rank ? wire_int(wire_bytes(dims, SHAPE_DIM), DIM_SIZE, 0) : 1;
	uint64_t bits = 0, next;

	if ((type != DT_INT32 && type != DT_INT64) || rank > 1 || count < 0 || count > room ||
	    (content.bytes && content.bytes != count * width))
		return -1;
	for (int i = 0; i < count; i++) {
		if (content.bytes)
			memcpy(&bits, content.data + i * width, width);
		else if (wire_numbers_next(&numbers, &next))
			bits = next;
		ints[i] = type == DT_INT32 ? (int32_t)bits : (int64_t)bits;
	}
	return (int)count;
}
