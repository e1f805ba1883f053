// SPDX-License-Identifier: MIT
/* Tensors: their declarations, their buffers, and what they hold. */
#include "common/quantise.h"
#include "tflite/import.h"

#define TYPE_COMPLEX64 8

/* Those without a type of Triga's are refused by name. */
static const struct {
	enum triga_type type;
	const char *name;
} types[] = {
	{ TRIGA_FLOAT32 },	 { TRIGA_FLOAT16 },	 { TRIGA_INT32 },
	{ TRIGA_UINT8 },	 { TRIGA_INT64 },	 { .name = "string" },
	{ TRIGA_BOOL },		 { TRIGA_INT16 },	 [TYPE_COMPLEX64] = { TRIGA_FLOAT32 },
	{ TRIGA_INT8 },		 { TRIGA_FLOAT64 },	 { .name = "complex128" },
	{ TRIGA_UINT64 },	 { .name = "resource" }, { .name = "variant" },
	{ TRIGA_UINT32 },	 { TRIGA_UINT16 },	 { TRIGA_INT4 },
	{ TRIGA_BFLOAT16 },	 { TRIGA_INT2 },	 { TRIGA_UINT4 },
	{ TRIGA_FLOAT8_E4M3FN }, { TRIGA_FLOAT8_E5M2 },
};

enum triga_type tflite_type(struct triga_graph *graph, int type)
{
	if (type < 0 || (size_t)type >= ARRAY_SIZE(types)) {
		triga_graph_fail(graph, -EOPNOTSUPP, "tensors of type %d are not supported", type);
		return TRIGA_FLOAT32;
	}
	if (types[type].name)
		triga_graph_fail(graph, -EOPNOTSUPP, "%s tensors are not supported",
				 types[type].name);
	return types[type].type ?: TRIGA_FLOAT32;
}

struct wire_span tflite_range(struct tflite_import *import, int64_t offset, int64_t bytes)
{
	struct wire_span file = import->file.span;

	if ((uint64_t)offset <= file.bytes && (uint64_t)bytes <= file.bytes - (size_t)offset)
		return (struct wire_span){ file.data + offset, bytes };
	triga_graph_fail(import->graph, -EINVAL,
			 "the file is truncated or damaged: %" PRIu64 " bytes at byte %" PRIu64
			 " go past the end",
			 (uint64_t)bytes, (uint64_t)offset);
	return (struct wire_span){ 0 };
}

struct wire_span tflite_buffer(struct tflite_import *import, int64_t index)
{
	struct flat_vector buffers = flat_vector(import->model, MODEL_BUFFERS, FLAT_OFFSET);
	struct flat_table buffer = flat_table_at(buffers, index);
	int64_t offset = flat_number(buffer, BUFFER_OFFSET, FLAT_I64, 0);

	if (index && !flat_present(buffer))
		triga_graph_fail(import->graph, -EINVAL, "there is no buffer %" PRId64, index);
	/* An offset of 1 is a writer's placeholder. */
	if ((uint64_t)offset > 1)
		return tflite_range(import, offset, flat_number(buffer, BUFFER_SIZE, FLAT_I64, 0));
	return flat_bytes(buffer, BUFFER_DATA);
}

struct flat_table tensor_declaration(struct tflite_scope *scope, int64_t index)
{
	struct flat_table declaration = flat_table_at(scope->declared, index);

	if (!flat_present(declaration))
		triga_graph_fail(scope->graph, -EINVAL, "there is no tensor %" PRId64, index);
	return declaration;
}

enum triga_type tensor_type(struct tflite_scope *scope, struct flat_table declaration)
{
	return tflite_type(scope->graph, flat_byte(declaration, TENSOR_TYPE, 0));
}

struct triga_shape tensor_shape(struct tflite_scope *scope, struct flat_table declaration,
				bool dynamic)
{
	struct flat_vector dims = flat_vector(declaration, TENSOR_SHAPE, FLAT_I32);
	struct flat_vector signature = flat_vector(declaration, TENSOR_SHAPE_SIGNATURE, FLAT_I32);
	struct triga_shape shape = { 0 };

	if (dims.count > TRIGA_MAX_RANK) {
		triga_graph_fail(scope->graph, -E2BIG, "its rank is %zu, but the limit is %d",
				 dims.count, TRIGA_MAX_RANK);
		return shape;
	}
	for (; (size_t)shape.rank < dims.count; shape.rank++) {
		int64_t length = flat_int_at(dims, shape.rank);

		if (length < 0 || (dynamic && flat_int_at(signature, shape.rank) < 0))
			length = TRIGA_UNKNOWN;
		shape.dims[shape.rank] = length;
	}
	return shape;
}

const struct triga_value *tflite_dense(struct triga_graph *graph, enum triga_type type,
				       const struct triga_shape *shape, struct wire_span data)
{
	int64_t elements = triga_shape_elements(shape), bits = triga_type_packed_bits(type);
	char text[TRIGA_SHAPE_TEXT];

	if (elements < 0 || (uint64_t)elements > (uint64_t)data.bytes * 8 / bits) {
		triga_graph_fail(graph, -EINVAL, "its %zu bytes of data do not fill %s %s",
				 data.bytes, triga_type_name(type), triga_shape_text(shape, text));
		return NULL;
	}
	if (bits >= 8)
		return triga_graph_add_constant(graph, type, shape, data.data,
						TRIGA_CONSTANT_BORROW);
	return emit_cast(graph, emit_packed(graph, type, shape, data.data, TRIGA_CONSTANT_BORROW),
			 TRIGA_INT8);
}

static const struct triga_value *first_state(struct tflite_scope *scope,
					     struct flat_table declaration, enum triga_type type,
					     const struct triga_shape *shape)
{
	struct triga_graph *graph = scope->graph;
	const struct triga_value *zero = NULL;

	if (tensor_is_quantised(scope, declaration))
		zero = tensor_quantisation(scope, declaration).zero;
	zero = zero ?: triga_graph_add_scalar(graph, type, 0);
	return emit_broadcast(graph, zero, triga_graph_add_ints(graph, shape->dims, shape->rank));
}

static const struct triga_value *load(struct tflite_scope *scope, struct flat_table declaration)
{
	struct triga_graph *graph = scope->graph;
	struct triga_shape shape = tensor_shape(scope, declaration, false);
	struct flat_table sparsity = flat_table(declaration, TENSOR_SPARSITY);
	enum triga_type type = tensor_type(scope, declaration);
	struct wire_span data =
		tflite_buffer(scope->import, flat_number(declaration, TENSOR_BUFFER, FLAT_U32, 0));

	if (flat_byte(declaration, TENSOR_TYPE, 0) == TYPE_COMPLEX64)
		triga_graph_fail(graph, -EOPNOTSUPP, "complex constants are not supported");
	if (flat_number(declaration, TENSOR_EXTERNAL_BUFFER, FLAT_U32, 0))
		triga_graph_fail(graph, -EOPNOTSUPP, "data in another file is not supported");
	if (flat_present(sparsity))
		return tflite_sparse(scope->import, sparsity, type, &shape, data);
	if (data.bytes || !triga_shape_elements(&shape))
		return tflite_dense(graph, type, &shape, data);
	if (flat_bool(declaration, TENSOR_IS_VARIABLE, false))
		return first_state(scope, declaration, type, &shape);
	triga_graph_fail(graph, -EINVAL, "it has no data, and no earlier node computes it");
	return NULL;
}

struct tflite_tensor tensor_read(struct tflite_scope *scope, int64_t index)
{
	struct flat_table declaration = tensor_declaration(scope, index);
	struct tflite_tensor *tensor;
	int err = triga_graph_status(scope->graph);

	if (err)
		return (struct tflite_tensor){ 0 };
	tensor = &scope->tensors[index];
	if (tensor->value || tensor->variable)
		return *tensor;
	tensor->value = load(scope, declaration);
	err = triga_graph_status(scope->graph);
	if (err)
		triga_fail_in(err, "tensor %" PRId64 " \"%.600s\"", index,
			      flat_string(declaration, TENSOR_NAME));
	return *tensor;
}

void tensor_write(struct tflite_scope *scope, int64_t index, struct tflite_tensor tensor)
{
	struct flat_table declaration = tensor_declaration(scope, index);
	bool complex = flat_byte(declaration, TENSOR_TYPE, 0) == TYPE_COMPLEX64;
	enum triga_type type = triga_value_type(tensor.value);

	if (tensor.value && complex != !!tensor.imaginary)
		triga_graph_fail(scope->graph, -EOPNOTSUPP,
				 "complex numbers in \"%.600s\" are not supported",
				 flat_string(declaration, TENSOR_NAME));
	if (tensor.value && type != tensor_type(scope, declaration))
		triga_graph_fail(scope->graph, -EOPNOTSUPP,
				 "\"%.600s\" is declared as %s, but comes out as %s",
				 flat_string(declaration, TENSOR_NAME),
				 triga_type_name(tensor_type(scope, declaration)),
				 triga_type_name(type));
	if (!triga_graph_status(scope->graph))
		scope->tensors[index] = tensor;
}
