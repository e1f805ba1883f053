// SPDX-License-Identifier: MIT
/* Arrays. The library converts them: a node whose input is a constant folds into a constant. */
#include <math.h>
#include <stdlib.h>

#include <triga/builder.h>

#include "array.h"

int array_allocate(struct array *array, enum triga_type type, const struct triga_shape *shape)
{
	int64_t count = triga_shape_elements(shape);
	char text[TRIGA_SHAPE_TEXT];
	uint64_t bytes;

	if (count < 0 || __builtin_mul_overflow(count, triga_type_bits(type) / 8, &bytes) ||
	    bytes > TRIGA_MAX_TENSOR_BYTES)
		return triga_fail(-E2BIG, "an array of %s %s is past the limit of %d GiB",
				  triga_type_name(type), triga_shape_text(shape, text),
				  (int)(TRIGA_MAX_TENSOR_BYTES >> 30));
	if (!array->data || array->bytes != bytes) {
		free(array->data);
		array->data = bytes <= PTRDIFF_MAX ? malloc(bytes ? bytes : 1) : NULL;
	}
	array->type = type;
	array->shape = *shape;
	array->bytes = bytes;
	if (array->data)
		return 0;
	triga_fail(-ENOMEM, "out of memory for an array of %s %s", triga_type_name(type),
		   triga_shape_text(shape, text));
	return -ENOMEM;
}

void array_release(struct array *array)
{
	free(array->data);
	*array = (struct array){ 0 };
}

size_t array_count(const struct array *array)
{
	return triga_shape_elements(&array->shape);
}

int array_from_constant(struct array *array, const struct triga_value *constant)
{
	int err = array_allocate(array, triga_value_type(constant), triga_value_shape(constant));

	return err ? err : triga_value_read(constant, array->data);
}

int array_from_tensor(struct array *array, const struct triga_tensor *tensor)
{
	int err = array_allocate(array, triga_tensor_type(tensor), triga_tensor_shape(tensor));

	if (err)
		return err;
	return triga_tensor_read(tensor, array->data, array->bytes, TRIGA_LAYOUT_DECLARED);
}

int array_numbers_from_tensor(struct array *array, const struct triga_tensor *tensor)
{
	int err = array_from_tensor(array, tensor);

	return err || array->type == TRIGA_FLOAT32 ? err : array_cast(array, TRIGA_FLOAT64);
}

double array_distance(const struct array *a, const struct array *b, size_t index)
{
	double x = array_number(a, index), y = array_number(b, index);

	if (x == y || (isnan(x) && isnan(y)))
		return 0;
	return isnan(x - y) ? INFINITY : fabs(x - y);
}

static int apply(struct array *array, enum triga_op op, const void *attrs, size_t attrs_bytes)
{
	const struct triga_value *value;
	struct array result = { 0 };
	struct triga_graph *graph;
	int err = triga_graph_create(&graph);

	if (err)
		return err;
	value = triga_graph_add_constant(graph, array->type, &array->shape, array->data,
					 TRIGA_CONSTANT_BORROW);
	value = triga_graph_add_node(graph, op, attrs, attrs_bytes, &value, 1, NULL);
	err = value ? array_from_constant(&result, value) : triga_graph_status(graph);
	triga_graph_destroy(graph);
	array_release(array);
	*array = result;
	return err;
}

int array_cast(struct array *array, enum triga_type type)
{
	struct triga_cast_attrs attrs = { .type = type };

	return array->type == type ? 0 : apply(array, TRIGA_OP_CAST, &attrs, sizeof(attrs));
}

int array_reverse_axes(struct array *array)
{
	return array->shape.rank < 2 ? 0 : apply(array, TRIGA_OP_TRANSPOSE, NULL, 0);
}
