// SPDX-License-Identifier: MIT
/* Element types, and constants from a TensorProto. */
#include <string.h>

#include "common/quantise.h"
#include "onnx/import.h"

#define LOCATION_EXTERNAL 1

/* By TensorProto.DataType. field: where the elements are when they are not raw. */
static const struct data_type {
	const char *name;
	enum triga_type type;
	uint32_t field;
	enum wire_type encoding;
} data_types[] = {
	{ "undefined" },
	{ "float", TRIGA_FLOAT32, TENSOR_FLOAT_DATA, WIRE_FIXED32 },
	{ "uint8", TRIGA_UINT8, TENSOR_INT32_DATA },
	{ "int8", TRIGA_INT8, TENSOR_INT32_DATA },
	{ "uint16", TRIGA_UINT16, TENSOR_INT32_DATA },
	{ "int16", TRIGA_INT16, TENSOR_INT32_DATA },
	{ "int32", TRIGA_INT32, TENSOR_INT32_DATA },
	{ "int64", TRIGA_INT64, TENSOR_INT64_DATA },
	{ "string" },
	{ "bool", TRIGA_BOOL, TENSOR_INT32_DATA },
	{ "float16", TRIGA_FLOAT16, TENSOR_INT32_DATA },
	{ "double", TRIGA_FLOAT64, TENSOR_DOUBLE_DATA, WIRE_FIXED64 },
	{ "uint32", TRIGA_UINT32, TENSOR_UINT64_DATA },
	{ "uint64", TRIGA_UINT64, TENSOR_UINT64_DATA },
	{ "complex64" },
	{ "complex128" },
	{ "bfloat16", TRIGA_BFLOAT16, TENSOR_INT32_DATA },
	{ "float8e4m3fn", TRIGA_FLOAT8_E4M3FN, TENSOR_INT32_DATA },
	{ "float8e4m3fnuz", TRIGA_FLOAT8_E4M3FNUZ, TENSOR_INT32_DATA },
	{ "float8e5m2", TRIGA_FLOAT8_E5M2, TENSOR_INT32_DATA },
	{ "float8e5m2fnuz", TRIGA_FLOAT8_E5M2FNUZ, TENSOR_INT32_DATA },
	{ "uint4", TRIGA_UINT4, TENSOR_INT32_DATA },
	{ "int4", TRIGA_INT4, TENSOR_INT32_DATA },
	{ "float4e2m1", TRIGA_FLOAT4_E2M1, TENSOR_INT32_DATA },
	{ "float8e8m0", TRIGA_FLOAT8_E8M0, TENSOR_INT32_DATA },
	{ "uint2", TRIGA_UINT2, TENSOR_INT32_DATA },
	{ "int2", TRIGA_INT2, TENSOR_INT32_DATA },
	{ "float6e2m3", TRIGA_FLOAT6_E2M3, TENSOR_INT32_DATA },
	{ "float6e3m2", TRIGA_FLOAT6_E3M2, TENSOR_INT32_DATA },
};

static const struct data_type *find_type(struct triga_graph *graph, int64_t number)
{
	if (number < 0 || number >= (int64_t)ARRAY_SIZE(data_types))
		triga_graph_fail(graph, -EOPNOTSUPP, "element type %" PRId64 " is unknown", number);
	else if (!data_types[number].type)
		triga_graph_fail(graph, -EOPNOTSUPP, "the element type %s is not supported",
				 data_types[number].name);
	else
		return &data_types[number];
	return NULL;
}

enum triga_type onnx_type(struct triga_graph *graph, int64_t data_type)
{
	const struct data_type *found = find_type(graph, data_type);

	return found ? found->type : TRIGA_TYPE_NONE;
}

static size_t element_bytes(enum triga_type type)
{
	return triga_type_bits(type) / 8;
}

static int read_dims(struct triga_graph *graph, struct wire_span tensor, uint32_t field,
		     struct triga_shape *shape)
{
	struct wire_numbers dims = wire_numbers(tensor, field, WIRE_VARINT);
	uint64_t length;

	*shape = (struct triga_shape){ 0 };
	while (wire_numbers_next(&dims, &length)) {
		if (shape->rank == TRIGA_MAX_RANK)
			return triga_graph_fail(graph, -E2BIG,
						"a tensor's rank is past the limit of %d",
						TRIGA_MAX_RANK);
		if (length > INT64_MAX)
			return triga_graph_fail(graph, -EINVAL, "a dimension is %" PRId64,
						(int64_t)length);
		shape->dims[shape->rank++] = (int64_t)length;
	}
	return 0;
}

static bool check_size(struct triga_graph *graph, enum triga_type type,
		       const struct triga_shape *shape, uint64_t bytes)
{
	uint64_t needed = triga_shape_elements(shape) * element_bytes(type);
	char text[TRIGA_SHAPE_TEXT];

	if (bytes != needed)
		triga_graph_fail(graph, -EINVAL,
				 "%s %s takes %" PRIu64 " bytes, but the tensor has %" PRIu64 "%s",
				 triga_type_name(type), triga_shape_text(shape, text), needed,
				 bytes, bytes ? "" : "; the file may be truncated");
	return bytes == needed;
}

/* The elements, if they lie in the message just as in memory. */
static struct wire_span dense_data(struct wire_span tensor, const struct data_type *type)
{
	struct wire_span raw = wire_bytes(tensor, TENSOR_RAW_DATA);

	if (raw.bytes || type->encoding == WIRE_VARINT || wire_count(tensor, type->field) != 1)
		return raw;
	return wire_bytes(tensor, type->field);
}

const struct triga_value *onnx_numbers(struct onnx_import *import, struct wire_numbers numbers,
				       enum triga_type type, const struct triga_shape *shape)
{
	size_t count = wire_numbers_count(numbers);
	struct triga_shape vector = { .rank = 1, .dims = { (int64_t)count } };
	size_t width = element_bytes(type);
	uint64_t bits;
	char *data;

	if (shape && !check_size(import->graph, type, shape, (uint64_t)count * width))
		return NULL;
	data = onnx_alloc(&import->scratch, count, width);
	if (!data)
		return NULL;
	for (size_t i = 0; wire_numbers_next(&numbers, &bits); i++) {
		if (type == TRIGA_BOOL)
			bits = bits != 0;
		memcpy(data + i * width, &bits, width);
	}
	return triga_graph_add_constant(import->graph, type, shape ? shape : &vector, data, 0);
}

static const struct triga_value *read_data(struct onnx_import *import, struct wire_span tensor,
					   const struct data_type *type,
					   const struct triga_shape *shape)
{
	int64_t count = triga_shape_elements(shape);
	struct wire_span dense;

	if (count && wire_int(tensor, TENSOR_DATA_LOCATION, 0) == LOCATION_EXTERNAL) {
		dense.data = onnx_external_data(import, tensor, count * element_bytes(type->type));
	} else {
		dense = dense_data(tensor, type);
		if (!dense.bytes)
			return onnx_numbers(import,
					    wire_numbers(tensor, type->field, type->encoding),
					    type->type, shape);
		check_size(import->graph, type->type, shape, dense.bytes);
	}
	return triga_graph_add_constant(import->graph, type->type, shape, dense.data,
					TRIGA_CONSTANT_BORROW);
}

/* Elements of 2 and 4 bits are packed into bytes even in a list of numbers; those of 6 are not. */
static bool is_packed(struct wire_span tensor, enum triga_type type)
{
	unsigned int bits = triga_type_packed_bits(type);

	return bits == 6 ? !wire_count(tensor, TENSOR_INT32_DATA) : bits < 8;
}

static const struct triga_value *read_packed(struct onnx_import *import, struct wire_span tensor,
					     enum triga_type type, const struct triga_shape *shape)
{
	static const struct data_type bytes = { "uint8", TRIGA_UINT8, TENSOR_INT32_DATA };
	struct triga_graph *graph = import->graph;
	int64_t count = triga_shape_elements(shape), bits = triga_type_packed_bits(type);
	const struct triga_value *x =
		read_data(import, tensor, &bytes, TRIGA_SHAPE((count * bits + 7) / 8));

	if (bits != 6)
		return emit_unpack(graph, x, type, shape);
	/* These straddle bytes, and so are put together from pairs of bits. */
	x = emit_unpack(graph, x, TRIGA_UINT2, TRIGA_SHAPE(count, 3));
	return triga_graph_add_reshape(graph, emit_bitcast(graph, x, type), shape);
}

const struct triga_value *onnx_tensor(struct onnx_import *import, struct wire_span tensor)
{
	struct triga_graph *graph = import->graph;
	const struct data_type *type = find_type(graph, wire_int(tensor, TENSOR_DATA_TYPE, 0));
	struct triga_shape shape;
	char text[TRIGA_SHAPE_TEXT];
	int64_t count;

	if (!type || read_dims(graph, tensor, TENSOR_DIMS, &shape))
		return NULL;
	count = triga_shape_elements(&shape);
	if (count > TRIGA_MAX_TENSOR_BYTES / (int64_t)element_bytes(type->type))
		triga_graph_fail(graph, -E2BIG,
				 "a tensor of %s is past the limit of %" PRId64 " MiB",
				 triga_shape_text(&shape, text), TRIGA_MAX_TENSOR_BYTES >> 20);
	if (wire_count(tensor, TENSOR_SEGMENT))
		triga_graph_fail(graph, -EOPNOTSUPP, "tensors in segments are not supported");
	if (triga_graph_status(graph))
		return NULL;
	if (is_packed(tensor, type->type))
		return read_packed(import, tensor, type->type, &shape);
	return read_data(import, tensor, type, &shape);
}

const struct triga_value *onnx_sparse_tensor(struct onnx_import *import, struct wire_span sparse)
{
	struct triga_scatter_attrs attrs = { .mode = TRIGA_INDEX_ND };
	struct triga_graph *graph = import->graph;
	const struct triga_value *values = onnx_tensor(import, wire_bytes(sparse, SPARSE_VALUES));
	const struct triga_value *indices, *dense;
	struct triga_shape shape;

	if (read_dims(graph, sparse, SPARSE_DIMS, &shape))
		return NULL;
	dense = emit_like(graph, values, 0);
	dense = emit_broadcast(graph, dense, triga_graph_add_ints(graph, shape.dims, shape.rank));
	if (!elements_of(values))
		return dense;
	indices = onnx_tensor(import, wire_bytes(sparse, SPARSE_INDICES));
	if (rank_of(indices) == 1) {
		dense = triga_graph_add_reshape(graph, dense, TRIGA_SHAPE(-1));
		indices = emit_column(graph, indices, 1);
	}
	dense = TRIGA_ADD_NODE(graph, TRIGA_OP_SCATTER, &attrs, dense, indices, values);
	return triga_graph_add_reshape(graph, dense, &shape);
}
