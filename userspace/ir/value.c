// SPDX-License-Identifier: MIT
/* Values: their making, their limits and their accessors. */
#include <inttypes.h>
#include <string.h>

#include "ir/graph.h"

int tensor_check(enum triga_type type, const struct triga_shape *shape)
{
	int64_t limit = min64(TRIGA_MAX_TENSOR_BYTES, PTRDIFF_MAX / 2);
	int64_t bytes = triga_type_bits(type) / 8;
	char text[TRIGA_SHAPE_TEXT];

	if (!bytes)
		return triga_fail(-EINVAL, "%d is not an element type", (int)type);
	if (shape->rank < TRIGA_UNKNOWN || shape->rank > TRIGA_MAX_RANK)
		return triga_fail(-EINVAL, "a tensor has rank %d, but the limit is %d", shape->rank,
				  TRIGA_MAX_RANK);
	/* An empty tensor's other dimensions count too: strides are made of them. */
	for (int axis = 0; axis < shape->rank; axis++) {
		if (shape->dims[axis] < TRIGA_UNKNOWN)
			return triga_fail(-EINVAL, "dimension %d of a tensor is %" PRId64, axis,
					  shape->dims[axis]);
		if (__builtin_mul_overflow(bytes, max64(shape->dims[axis], 1), &bytes) ||
		    bytes > limit)
			return triga_fail(-E2BIG,
					  "a tensor of %s %s is past the limit of %" PRId64 " MiB",
					  triga_type_name(type), triga_shape_text(shape, text),
					  limit >> 20);
	}
	return 0;
}

bool shape_agrees(const struct triga_shape *declared, const struct triga_shape *shape)
{
	for (int axis = 0; axis < declared->rank && axis < shape->rank; axis++) {
		if (declared->dims[axis] >= 0 && declared->dims[axis] != shape->dims[axis])
			return false;
	}
	return declared->rank < 0 || declared->rank == shape->rank;
}

struct triga_value *graph_new_value(struct triga_graph *graph, enum triga_type type,
				    const struct triga_shape *shape)
{
	struct triga_value **values;
	struct triga_value *value;

	if (graph->importing && graph->value_count >= TRIGA_MAX_FILE_TENSORS)
		triga_graph_fail(graph, -E2BIG, "the graph expands past the limit of %d tensors",
				 TRIGA_MAX_FILE_TENSORS);
	if (graph->status)
		return NULL;
	values = arena_grow(&graph->arena, graph->values, graph->value_count, sizeof(void *));
	value = arena_alloc(&graph->arena, 1, sizeof(*value));
	if (!values || !value)
		return graph_abandon(graph, -ENOMEM);
	value->graph = graph;
	value->index = graph->value_count;
	value->type = type;
	value->shape.rank = shape->rank;
	for (int axis = 0; axis < shape->rank; axis++)
		value->shape.dims[axis] = shape->dims[axis];
	graph->values = values;
	graph->values[graph->value_count++] = value;
	return value;
}

void value_set_label(const struct triga_value *value, const struct label *label)
{
	if (value && !value->label.name)
		value->graph->values[value->index]->label = *label;
}

void value_declared_shape(const struct triga_value *value, struct triga_shape *shape)
{
	*shape = value->shape;
	for (int axis = 0; axis < value->label.order.rank; axis++)
		shape->dims[axis] = value->shape.dims[value->label.order.perm[axis]];
}

const char *value_describe(const struct triga_value *value)
{
	while (value && !value->label.name && value->producer && value->producer->input_count &&
	       (value->producer->op == TRIGA_OP_TRANSPOSE ||
		value->producer->op == TRIGA_OP_RESHAPE))
		value = value->producer->inputs[0];
	return triga_value_name(value);
}

size_t triga_value_index(const struct triga_value *value)
{
	return value ? value->index : 0;
}

const char *triga_value_name(const struct triga_value *value)
{
	return value && value->label.name ? value->label.name : "";
}

enum triga_type triga_value_type(const struct triga_value *value)
{
	return value ? value->type : TRIGA_TYPE_NONE;
}

const struct triga_shape *triga_value_shape(const struct triga_value *value)
{
	static const struct triga_shape unknown = { .rank = TRIGA_UNKNOWN };

	return value ? &value->shape : &unknown;
}

const struct triga_shape *triga_value_usual_shape(const struct triga_value *value)
{
	return value ? value->usual : NULL;
}

const char *triga_value_dim_name(const struct triga_value *value, int axis)
{
	if (!value || !value->dim_names || axis < 0 || axis >= TRIGA_MAX_RANK)
		return NULL;
	return value->dim_names[axis];
}

enum triga_layout triga_value_layout(const struct triga_value *value)
{
	if (!value)
		return TRIGA_NCHW;
	return value->label.layout ? value->label.layout : value->graph->layout;
}

size_t triga_value_bytes(const struct triga_value *value)
{
	if (!value || !value_is_static(value))
		return 0;
	return triga_shape_elements(&value->shape) * (triga_type_bits(value->type) / 8);
}

const struct triga_node *triga_value_producer(const struct triga_value *value)
{
	return value ? value->producer : NULL;
}

size_t triga_value_readers(const struct triga_value *value)
{
	return value ? value->readers : 0;
}
