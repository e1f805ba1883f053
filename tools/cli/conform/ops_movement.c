// SPDX-License-Identifier: MIT
/* Cases of the ops that move elements, whose results must be exact. */
#include "ops.h"

static const struct triga_value *exact_tensor(struct sample *sample, int least_rank)
{
	sample->roundings = 0;
	return sample_tensor(sample, TYPES_ANY, least_rank);
}

/* Deals the prime factors of the element count out to new axes. */
const struct triga_value *add_reshape(struct sample *sample, const struct triga_value *x)
{
	int64_t left = triga_shape_elements(triga_value_shape(x));
	struct triga_shape shape = { 4, 0, { 1, 1, 1, 1, 1, 1 } };

	if (dice_one_in(&sample->dice, 2))
		shape.rank = dice_roll(&sample->dice, 1, SAMPLE_MAX_RANK);
	if (!left)
		shape.dims[0] = 0;
	for (int64_t factor = 2; left > 1; factor++) {
		for (; left % factor == 0; left /= factor)
			shape.dims[dice_roll(&sample->dice, 0, shape.rank - 1)] *= factor;
	}
	return triga_graph_add_reshape(sample->graph, x, &shape);
}

const struct triga_value *draw_reshape(struct sample *sample)
{
	return add_reshape(sample, exact_tensor(sample, 0));
}

const struct triga_value *add_transpose(struct sample *sample, const struct triga_value *x)
{
	int32_t perm[TRIGA_MAX_RANK] = { 0 };
	int rank = triga_value_shape(x)->rank;
	int64_t noted[TRIGA_MAX_RANK];
	bool moves = false;

	do {
		for (int axis = 0; axis < rank; axis++) {
			int other = dice_roll(&sample->dice, 0, axis);

			perm[axis] = perm[other];
			perm[other] = axis;
			moves |= other != axis;
		}
	} while (!moves && rank > 1);
	for (int axis = 0; axis < rank; axis++)
		noted[axis] = perm[axis];
	sample_note_ints(sample, "perm", noted, rank);
	return triga_graph_add_transpose(sample->graph, x, perm, rank);
}

const struct triga_value *draw_transpose(struct sample *sample)
{
	return add_transpose(sample, exact_tensor(sample, 2));
}

const struct triga_value *add_slice(struct sample *sample, const struct triga_value *x)
{
	int64_t starts[TRIGA_MAX_RANK], ends[TRIGA_MAX_RANK], steps[TRIGA_MAX_RANK];
	const struct triga_shape *shape = triga_value_shape(x);
	const struct triga_value *inputs[5] = { x };
	bool reverses = dice_one_in(&sample->dice, 6);
	struct dice *dice = &sample->dice;

	for (int axis = 0; axis < shape->rank; axis++) {
		int length = (int)shape->dims[axis];
		int first = dice_roll(dice, 0, length / 2);
		int last = dice_roll(dice, length / 2, length - 1);
		bool backwards = reverses && dice_one_in(dice, 2);

		steps[axis] = dice_one_in(dice, 4) ? dice_roll(dice, 2, 3) : 1;
		steps[axis] *= backwards ? -1 : 1;
		starts[axis] = backwards ? last : first;
		ends[axis] = backwards ? first - 1 - length : last + 1;
	}
	sample_note_ints(sample, "starts", starts, shape->rank);
	sample_note_ints(sample, "ends", ends, shape->rank);
	sample_note_ints(sample, "steps", steps, shape->rank);
	inputs[1] = triga_graph_add_ints(sample->graph, starts, shape->rank);
	inputs[2] = triga_graph_add_ints(sample->graph, ends, shape->rank);
	inputs[4] = triga_graph_add_ints(sample->graph, steps, shape->rank);
	return triga_graph_add_node(sample->graph, TRIGA_OP_SLICE, NULL, 0, inputs, 5, NULL);
}

const struct triga_value *draw_slice(struct sample *sample)
{
	return add_slice(sample, exact_tensor(sample, 1));
}

const struct triga_value *draw_broadcast(struct sample *sample)
{
	enum triga_type type = sample_type(sample, TYPES_ANY);
	struct triga_shape shape = sample_shape(sample, 1);
	struct triga_shape part = sample_shape_within(sample, &shape);
	const struct triga_value *x = sample_input(sample, type, &part, RANGE_USUAL);
	const struct triga_value *dims =
		triga_graph_add_ints(sample->graph, shape.dims, shape.rank);

	sample->roundings = 0;
	sample_note_ints(sample, "shape", shape.dims, shape.rank);
	return triga_graph_add_node(sample->graph, TRIGA_OP_BROADCAST, NULL, 0,
				    TRIGA_INPUTS(x, dims), NULL);
}

const struct triga_value *draw_concat(struct sample *sample)
{
	const struct triga_value *inputs[4] = { exact_tensor(sample, 1) };
	struct triga_shape shape = *triga_value_shape(inputs[0]);
	struct triga_concat_attrs attrs = { dice_roll(&sample->dice, 0, shape.rank - 1) };
	int count = dice_roll(&sample->dice, 2, ARRAY_SIZE(inputs));

	for (int i = 1; i < count && inputs[0]; i++) {
		shape.dims[attrs.axis] = dice_roll(&sample->dice, sample->empty ? 0 : 1, 5);
		inputs[i] = i == 1 ? sample_input(sample, sample->type, &shape, RANGE_USUAL) :
				     sample_operand(sample, sample->type, &shape, RANGE_USUAL);
	}
	sample_note(sample, " axis=%d", attrs.axis);
	return triga_graph_add_node(sample->graph, TRIGA_OP_CONCAT, &attrs, sizeof(attrs), inputs,
				    count, NULL);
}

const struct triga_value *draw_pad(struct sample *sample)
{
	const struct triga_value *x = exact_tensor(sample, 1);
	const struct triga_shape *shape = triga_value_shape(x);
	struct triga_pad_attrs attrs = { sample->kind };
	bool crops = attrs.mode == TRIGA_PAD_CONSTANT && dice_one_in(&sample->dice, 5);
	const struct triga_value *value = NULL;
	int64_t pads[2 * TRIGA_MAX_RANK] = { 0 };

	for (int i = 0; i < 2 * shape->rank; i++) {
		int length = (int)shape->dims[i % shape->rank];
		int most = attrs.mode == TRIGA_PAD_CONSTANT || length > 3 ? 3 : length - 1;

		if (dice_one_in(&sample->dice, 2))
			pads[i] = dice_roll(&sample->dice, crops && length > 2 ? -1 : 0, most);
	}
	if (attrs.mode == TRIGA_PAD_CONSTANT && dice_one_in(&sample->dice, 2))
		value = sample_operand(sample, sample->type, &(struct triga_shape){ 0 },
				       RANGE_USUAL);
	sample_note_ints(sample, "pads", pads, 2 * shape->rank);
	return TRIGA_ADD_NODE(sample->graph, TRIGA_OP_PAD, &attrs, x,
			      triga_graph_add_ints(sample->graph, pads, 2 * shape->rank), value);
}

/* @length is that of the shortest axis that they index. */
static const struct triga_value *indices_into(struct sample *sample, int64_t length,
					      const struct triga_shape *shape)
{
	enum triga_type type = dice_one_in(&sample->dice, 3) ? TRIGA_INT32 : TRIGA_INT64;
	struct range range = { 0, (float)(length - 1), true };

	if (dice_one_in(&sample->dice, 2))
		range.low = (float)-length;
	return sample_operand(sample, type, shape, range);
}

const struct triga_value *draw_gather(struct sample *sample)
{
	const struct triga_value *x = exact_tensor(sample, 1);
	const struct triga_shape *shape = triga_value_shape(x);
	struct triga_gather_attrs attrs = { sample->kind };
	struct triga_shape picks = { 2, 0, { dice_roll(&sample->dice, 1, 6), 1 } };
	int64_t length;

	if (attrs.mode != TRIGA_INDEX_ND)
		attrs.axis = dice_roll(&sample->dice, 0, shape->rank - 1);
	length = shape->dims[attrs.axis];
	if (attrs.mode == TRIGA_INDEX_AXIS) {
		picks.rank = dice_roll(&sample->dice, 0, 2);
		picks.dims[1] = dice_roll(&sample->dice, 1, 3);
	} else if (attrs.mode == TRIGA_INDEX_ELEMENTS) {
		picks = *shape;
		picks.dims[attrs.axis] = dice_roll(&sample->dice, 1, 6);
	} else if (shape->rank > 1 && dice_one_in(&sample->dice, 2)) {
		picks.dims[1] = 2;
		length = shape->dims[1] < length ? shape->dims[1] : length;
	}
	sample_note(sample, " axis=%d", attrs.axis);
	return TRIGA_ADD_NODE(sample->graph, TRIGA_OP_GATHER, &attrs, x,
			      indices_into(sample, length, &picks));
}

/* No element is updated twice, since devices may do that in any order. */
const struct triga_value *draw_scatter(struct sample *sample)
{
	static const enum triga_binary combines[] = { TRIGA_BINARY_NONE, TRIGA_BINARY_NONE,
						      TRIGA_ADD, TRIGA_MUL, TRIGA_MAX };
	const struct triga_value *x = sample_tensor(sample, TYPES_NUMBER, 1);
	struct triga_shape shape = *triga_value_shape(x);
	struct triga_scatter_attrs attrs = { sample->kind };
	const struct triga_value *indices, *updates;
	int64_t length;

	attrs.combine = combines[dice_roll(&sample->dice, 0, ARRAY_SIZE(combines) - 1)];
	if (attrs.mode == TRIGA_INDEX_ELEMENTS)
		attrs.axis = dice_roll(&sample->dice, 0, shape.rank - 1);
	length = shape.dims[attrs.axis];
	shape.dims[attrs.axis] = 1;
	indices = indices_into(sample, length,
			       attrs.mode == TRIGA_INDEX_ND ? TRIGA_SHAPE(1, 1) : &shape);
	updates = sample_input(sample, sample->type, &shape, RANGE_USUAL);
	sample_note(sample, " axis=%d combine=%u", attrs.axis, attrs.combine);
	return TRIGA_ADD_NODE(sample->graph, TRIGA_OP_SCATTER, &attrs, x, indices, updates);
}

const struct triga_value *draw_bad_index(struct sample *sample)
{
	const struct triga_value *x = exact_tensor(sample, 1);
	float length = (float)triga_value_shape(x)->dims[0];
	struct triga_gather_attrs attrs = { TRIGA_INDEX_AXIS };
	struct range outside = { length, length + 100, true };

	sample->must_fail = true;
	return TRIGA_ADD_NODE(sample->graph, TRIGA_OP_GATHER, &attrs, x,
			      sample_input(sample, TRIGA_INT64, TRIGA_SHAPE(3), outside));
}

const struct triga_value *draw_nonzero(struct sample *sample)
{
	enum triga_type type = sample_type(sample, TYPES_ANY);
	struct triga_shape shape = sample_shape(sample, 1);
	const struct triga_value *x =
		sample_input(sample, type, &shape, (struct range){ 0, 1, true });
	const struct triga_value *results[2] = { NULL };

	triga_graph_add_node(sample->graph, TRIGA_OP_NONZERO, NULL, 0, &x, 1, results);
	return results[0];
}
