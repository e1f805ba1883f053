// SPDX-License-Identifier: MIT
/*
 * Reading shape operands. A model with a dynamic batch builds them from the shapes of
 * its tensors, and following each element back shows the dimensions that are fixed.
 */
#include "ir/ops/operand.h"

/* These bound the work for one element. */
#define MAX_TRACED_NODES 12
#define MAX_TRACED_INPUTS 32

/* An element of a value. */
struct place {
	const struct triga_value *value;
	int64_t index;
};

static bool back_through_concat(const struct triga_node *node, struct place *place)
{
	if (node->attrs.concat.axis || node->input_count > MAX_TRACED_INPUTS)
		return false;
	for (size_t i = 0; i < node->input_count && value_is_static(node->inputs[i]); i++) {
		place->value = node->inputs[i];
		if (place->index < value_elements(place->value))
			return true;
		place->index -= value_elements(place->value);
	}
	return false;
}

static bool back_through_gather(const struct triga_node *node, struct place *place)
{
	const struct triga_value *indices = node->inputs[1];
	int64_t length = value_elements(node->inputs[0]);

	if (node->attrs.gather.mode != TRIGA_INDEX_AXIS || !triga_value_peek(indices) ||
	    !triga_type_is_signed(indices->type) || node->inputs[0]->shape.rank != 1 || length < 0)
		return false;
	place->value = node->inputs[0];
	place->index = element_load_int(indices->type, triga_value_peek(indices), place->index);
	if (place->index < 0 && !node->attrs.gather.no_negatives)
		place->index += length;
	return place->index >= 0 && place->index < length;
}

static bool back_through_view(const struct triga_node *node, struct place *place)
{
	const struct triga_shape *shape = &node->outputs[0]->shape;
	int64_t rest = place->index;
	struct triga_view view;

	triga_view_dense(&node->inputs[0]->shape, &view);
	if (!triga_node_view(node, &view, &view))
		return false;
	place->value = node->inputs[0];
	place->index = view.offset;
	for (int axis = shape->rank - 1; axis >= 0; axis--) {
		place->index += rest % shape->dims[axis] * view.strides[axis];
		rest /= shape->dims[axis];
	}
	return true;
}

static bool step_back(const struct triga_node *node, struct place *place)
{
	if (node->op == TRIGA_OP_CONCAT)
		return back_through_concat(node, place);
	if (node->op == TRIGA_OP_GATHER)
		return back_through_gather(node, place);
	return back_through_view(node, place);
}

static struct entry dim_entry(const struct triga_value *value, int axis)
{
	int64_t dim = value->shape.dims[axis];

	if (dim < 0)
		return (struct entry){ .dim_of = value, .axis = axis };
	return (struct entry){ .known = true, .number.integer = dim };
}

static struct entry cast_entry(struct entry entry, enum triga_type from, enum triga_type to)
{
	max_align_t element;

	if (to != TRIGA_INT64)
		entry.dim_of = NULL;
	elements_convert(from, to, &entry.number, 1);
	elements_store(to, &element, 0, 1, 1, &entry.number);
	elements_load(to, &element, 0, 1, 1, &entry.number);
	return entry;
}

/* It recurses at most @budget deep. */
static struct entry trace(struct place place, int budget)
{
	const struct triga_node *node = place.value->producer;
	const void *data = triga_value_peek(place.value);
	struct entry entry = { 0 };

	if (place.index >= value_elements(place.value))
		return entry;
	if (data) {
		entry.known = true;
		elements_load(place.value->type, data, place.index, 1, 1, &entry.number);
		return entry;
	}
	if (!node || !budget)
		return entry;
	if (node->op == TRIGA_OP_SHAPE)
		return dim_entry(node->inputs[0], place.index);
	if (node->op == TRIGA_OP_CAST) {
		entry = trace((struct place){ node->inputs[0], place.index }, budget - 1);
		return cast_entry(entry, node->inputs[0]->type, place.value->type);
	}
	return step_back(node, &place) ? trace(place, budget - 1) : entry;
}

struct entry operand_entry(const struct triga_value *value, int64_t index)
{
	return trace((struct place){ value, index }, MAX_TRACED_NODES);
}

static bool read_int(const struct triga_value *value, int64_t index, int64_t *number)
{
	struct entry entry = operand_entry(value, index);

	*number = entry.number.integer;
	if (value->type == TRIGA_UINT64 && *number < 0)
		*number = INT64_MAX;
	return entry.known;
}

int operand_read(const struct triga_value *value, int longest, const char *what,
		 struct operand *operand)
{
	int64_t length = value ? value_elements(value) : 0;
	int err = check_class(value, INTEGERS, what) ?: check_rank(value, 0, 1, what);

	*operand = (struct operand){ 0 };
	if (err)
		return err;
	if (length > longest)
		return triga_fail(-EINVAL, "%s has %" PRId64 " entries, but the limit is %d", what,
				  length, longest);
	operand->length = length;
	for (int i = 0; i < length; i++) {
		if (read_int(value, i, &operand->ints[i]))
			operand->known |= BIT(i);
	}
	operand->complete = length >= 0 && operand->known == BIT(length) - 1;
	return 0;
}

int operand_read_single(const struct triga_value *value, const char *what, int64_t *number,
			bool *known)
{
	*known = read_int(value, 0, number);
	return check_class(value, INTEGERS, what) ?: check_single(value, what);
}

int operand_resolve_axes(struct operand *axes, int rank, uint32_t *mask)
{
	*mask = 0;
	if (rank >= 0 && axes->length > rank)
		return triga_fail(-EINVAL, "%d axes are named, but the rank is %d", axes->length,
				  rank);
	for (int i = 0; i < axes->length; i++) {
		int32_t axis = (int32_t)axes->ints[i];
		int err;

		if (!operand_knows(axes, i))
			continue;
		if (axis != axes->ints[i])
			return triga_fail(-EINVAL, "no tensor has an axis %" PRId64, axes->ints[i]);
		err = axis_resolve(&axis, rank);
		if (err)
			return err;
		if (axis >= 0 && *mask & BIT(axis))
			return triga_fail(-EINVAL, "axis %d is named twice", axis);
		if (axis >= 0)
			*mask |= BIT(axis);
		axes->ints[i] = axis;
	}
	if (rank < 0) {
		axes->known = 0;
		axes->complete = false;
	}
	return 0;
}

int operand_read_axes(const struct triga_value *value, int rank, struct operand *axes,
		      uint32_t *mask)
{
	int err;

	*mask = 0;
	err = operand_read(value, TRIGA_MAX_RANK, "the list of axes", axes);
	return err ?: operand_resolve_axes(axes, rank, mask);
}

void operand_fill(struct operand *operand, int length, int64_t first, int64_t step)
{
	*operand = (struct operand){ .length = length, .complete = length >= 0 };
	for (int i = 0; i < length; i++) {
		operand->ints[i] = first + i * step;
		operand->known |= BIT(i);
	}
}

int operand_to_shape(const struct operand *operand, struct triga_shape *shape)
{
	shape_unknown(shape, operand->length);
	for (int axis = 0; axis < shape->rank; axis++) {
		if (!operand_knows(operand, axis))
			continue;
		if (operand->ints[axis] < 0)
			return triga_fail(-EINVAL, "dimension %d of the new shape is %" PRId64,
					  axis, operand->ints[axis]);
		shape->dims[axis] = operand->ints[axis];
	}
	return 0;
}
