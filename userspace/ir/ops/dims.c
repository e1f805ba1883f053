// SPDX-License-Identifier: MIT
/* Arithmetic on axes and on shapes that may be partly unknown. */
#include "ir/ops/ops.h"

int axis_resolve(int32_t *axis, int rank)
{
	int limit = rank < 0 ? TRIGA_MAX_RANK : rank;

	if (*axis < -limit || *axis >= limit)
		return triga_fail(-EINVAL, "a tensor of rank %s%d has no axis %d",
				  rank < 0 ? "up to " : "", limit, *axis);
	if (*axis < 0 && rank >= 0)
		*axis += rank;
	return 0;
}

bool dim_merge(int64_t *dim, int64_t other)
{
	if (*dim < 0)
		*dim = other;
	return other < 0 || *dim == other;
}

int64_t dims_product(const int64_t *dims, int count)
{
	int64_t product = 1;

	for (int i = 0; i < count; i++) {
		if (!dims[i])
			return 0;
		if (dims[i] < 0 || product < 0)
			product = TRIGA_UNKNOWN;
		else if (__builtin_mul_overflow(product, dims[i], &product))
			product = INT64_MAX;
	}
	return product;
}

void shape_unknown(struct triga_shape *shape, int rank)
{
	*shape = (struct triga_shape){ .rank = rank };
	for (int axis = 0; axis < rank; axis++)
		shape->dims[axis] = TRIGA_UNKNOWN;
}

struct triga_shape shape_at_rank(const struct triga_value *value, int rank)
{
	struct triga_shape shape = value->shape;

	if (shape.rank < 0)
		shape_unknown(&shape, rank);
	return shape;
}

static int64_t dim_from_end(const struct triga_shape *shape, int back)
{
	return back <= shape->rank ? shape->dims[shape->rank - back] : 1;
}

int shape_broadcast(struct triga_shape *shape, const struct triga_shape *other)
{
	struct triga_shape both = { .rank = max64(shape->rank, other->rank) };

	if (shape->rank < 0 || other->rank < 0)
		both.rank = TRIGA_UNKNOWN;
	for (int back = 1; back <= both.rank; back++) {
		int64_t dim = dim_from_end(shape, back);
		int64_t other_dim = dim_from_end(other, back);

		if (dim == 1)
			dim = other_dim;
		else if (other_dim != 1 && !dim_merge(&dim, other_dim))
			return triga_fail(-EINVAL, "the shapes %s and %s do not broadcast",
					  shape_phrase(shape).text, shape_phrase(other).text);
		both.dims[both.rank - back] = dim;
	}
	*shape = both;
	return 0;
}

struct lanes lanes_along(const struct triga_shape *shape, int axis)
{
	int64_t step = dims_product(shape->dims + axis + 1, shape->rank - axis - 1);

	return (struct lanes){ dims_product(shape->dims, axis) * step, shape->dims[axis], step };
}

struct triga_value *output_like_input(struct triga_node *node)
{
	node->outputs[0]->type = node->inputs[0]->type;
	node->outputs[0]->shape = node->inputs[0]->shape;
	return node->outputs[0];
}

void outputs_with_count(struct triga_node *node, int64_t rows, int64_t columns)
{
	node->outputs[0]->type = TRIGA_INT64;
	node->outputs[0]->shape = *TRIGA_SHAPE(rows, columns);
	node->outputs[1]->type = TRIGA_INT64;
	node->outputs[1]->shape = *TRIGA_SHAPE(1);
}

uint64_t flops_times(const struct triga_value *value, uint64_t each)
{
	uint64_t flops;

	return __builtin_mul_overflow(value_elements(value), each, &flops) ? UINT64_MAX : flops;
}

uint64_t flops_per_output(const struct triga_node *node)
{
	return value_elements(node->outputs[0]);
}

uint64_t flops_per_input(const struct triga_node *node)
{
	return value_elements(node->inputs[0]);
}
