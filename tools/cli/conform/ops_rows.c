// SPDX-License-Identifier: MIT
/* Cases of the elementwise ops, and of those that work along axes. */
#include <math.h>

#include "ops.h"

struct triga_unary_attrs unary_attrs(struct sample *sample, enum triga_unary kind)
{
	static const float clips[][2] = {
		{ 0, INFINITY }, { 0, 6 }, { -0.75f, 1.25f }, { -INFINITY, 0.5f }
	};
	int choice = dice_roll(&sample->dice, 0, 3);
	struct triga_unary_attrs attrs = { kind };

	if (kind == TRIGA_CLIP) {
		attrs.alpha = clips[choice][0];
		attrs.beta = clips[choice][1];
	} else if (kind == TRIGA_LEAKY_RELU) {
		attrs.alpha = choice ? 0.1f * (float)choice : 1.5f;
	} else if (kind == TRIGA_ELU) {
		attrs.alpha = choice ? 1 : 1.67f;
		attrs.beta = choice ? 1 : 1.05f;
	} else if (kind == TRIGA_HARD_SIGMOID || kind == TRIGA_HARD_SWISH) {
		attrs.alpha = choice ? 1.f / 6 : 0.2f;
		attrs.beta = choice ? 0.5f : 0.4f;
	} else {
		return attrs;
	}
	sample_note(sample, " alpha=%g beta=%g", attrs.alpha, attrs.beta);
	return attrs;
}

static struct range unary_domain(enum triga_unary kind)
{
	if (kind == TRIGA_LOG || kind == TRIGA_SQRT || kind == TRIGA_RECIPROCAL)
		return RANGE(0.125f, 8);
	if (kind == TRIGA_TAN)
		return RANGE(-1.25f, 1.25f);
	return kind == TRIGA_EXP ? RANGE(-4, 3) : RANGE(-7, 7);
}

const struct triga_value *draw_unary(struct sample *sample)
{
	struct triga_unary_attrs attrs = unary_attrs(sample, sample->kind);
	bool takes_integers = attrs.kind == TRIGA_ABS || attrs.kind == TRIGA_NEG ||
			      attrs.kind == TRIGA_SIGN;
	struct triga_shape shape = sample_shape(sample, 0);
	struct range domain = unary_domain(attrs.kind);

	sample_type(sample, takes_integers ? TYPES_SIGNED : TYPES_FLOAT);
	if (attrs.kind == TRIGA_NOT)
		sample->type = TRIGA_BOOL;
	if (!triga_type_is_float(sample->type))
		domain = RANGE_USUAL;
	return TRIGA_ADD_NODE(sample->graph, TRIGA_OP_UNARY, &attrs,
			      sample_input(sample, sample->type, &shape, domain));
}

static void binary_domains(enum triga_binary kind, struct range domains[2])
{
	domains[0] = RANGE_USUAL;
	domains[1] = RANGE_USUAL;
	if (kind == TRIGA_DIV) {
		domains[1] = RANGE(0.25f, 2);
	} else if (kind == TRIGA_POW) {
		domains[0] = RANGE(0.5f, 2);
	} else if (kind == TRIGA_MOD || kind == TRIGA_FMOD) {
		domains[0] = (struct range){ -40, 40, true };
		domains[1] = (struct range){ 2, 9, true };
	} else if (kind >= TRIGA_EQUAL && kind <= TRIGA_LESS_EQUAL) {
		/* So few values that some are equal. */
		domains[0] = (struct range){ -2, 3, true };
		domains[1] = domains[0];
	}
}

const struct triga_value *draw_binary(struct sample *sample)
{
	enum triga_binary kind = sample->kind;
	struct triga_shape full = sample_shape(sample, 0);
	struct triga_shape shapes[2] = { full, full };
	int input = sample->index ? dice_roll(&sample->dice, 0, 1) : 0;
	const struct triga_value *operands[2];
	struct range domains[2];

	sample_type(sample, kind == TRIGA_POW || kind == TRIGA_PRELU ? TYPES_FLOAT : TYPES_NUMBER);
	if (kind >= TRIGA_AND && triga_type_is_float(sample->type))
		sample->type = TRIGA_BOOL;
	if (sample->index && !dice_one_in(&sample->dice, 4))
		shapes[!input] = sample_shape_within(sample, &full);
	if (sample->index && dice_one_in(&sample->dice, 4))
		shapes[input] = sample_shape_within(sample, &full);
	binary_domains(kind, domains);
	operands[input] = sample_input(sample, sample->type, &shapes[input], domains[input]);
	if (sample->index % 2)
		operands[!input] =
			sample_constant(sample, sample->type, &shapes[!input], domains[!input]);
	else
		operands[!input] =
			sample_input(sample, sample->type, &shapes[!input], domains[!input]);
	if (kind == TRIGA_POW)
		sample->roundings = 4;
	return triga_graph_add_binary(sample->graph, kind, operands[0], operands[1]);
}

const struct triga_value *draw_select(struct sample *sample)
{
	const struct triga_value *inputs[3] = { NULL, sample_tensor(sample, TYPES_ANY, 0) };
	struct triga_shape shape = sample_shape_within(sample, triga_value_shape(inputs[1]));

	inputs[0] = sample_operand(sample, TRIGA_BOOL, &shape, RANGE_USUAL);
	shape = sample_shape_within(sample, triga_value_shape(inputs[1]));
	inputs[2] = sample_operand(sample, sample->type, &shape, RANGE_USUAL);
	sample->roundings = 0;
	return triga_graph_add_node(sample->graph, TRIGA_OP_SELECT, NULL, 0, inputs, 3, NULL);
}

/* Its values fit every type. */
const struct triga_value *draw_cast(struct sample *sample)
{
	enum triga_type from = sample_type(sample, TYPES_ANY);
	struct triga_shape shape = sample_shape(sample, 0);
	struct range range = { 0, 100, !triga_type_is_float(from) };
	enum triga_type to;

	do {
		to = dice_one_in(&sample->dice, 2) ?
			     TRIGA_FLOAT32 :
			     dice_roll(&sample->dice, TRIGA_FLOAT32, TRIGA_BOOL);
	} while (to == from);
	if (triga_type_is_signed(to))
		range.low = -100;
	sample_note(sample, " to=%s", triga_type_name(to));
	return triga_graph_add_cast(sample->graph, sample_input(sample, from, &shape, range), to);
}

const struct triga_value *draw_reduce(struct sample *sample)
{
	struct triga_reduce_attrs attrs = { sample->kind, dice_one_in(&sample->dice, 2) };
	bool finds_index = attrs.kind >= TRIGA_REDUCE_ARGMAX;
	bool multiplies = attrs.kind == TRIGA_REDUCE_PRODUCT;
	enum triga_type type = sample_type(sample, multiplies ? TYPES_FLOAT : TYPES_NUMBER);
	struct triga_shape shape = sample_shape(sample, 1);
	int sure_axis = dice_roll(&sample->dice, 0, shape.rank - 1);
	struct range range = RANGE_USUAL;
	int64_t axes[TRIGA_MAX_RANK];
	const struct triga_value *x;
	double terms = 1;
	int count = 0;

	for (int axis = 0; axis < shape.rank; axis++) {
		if (axis != sure_axis &&
		    (finds_index || multiplies || !dice_one_in(&sample->dice, 3)))
			continue;
		axes[count++] = axis;
		terms *= (double)shape.dims[axis];
	}
	if (attrs.kind == TRIGA_REDUCE_SUM) {
		sample->magnitude = sqrt(terms);
	} else if (attrs.kind == TRIGA_REDUCE_MEAN) {
		/* Off centre, so that a wrong divisor shows. */
		range = RANGE(-1, 3);
	} else if (multiplies) {
		range = RANGE(0.75f, 1.25f);
		sample->roundings += sqrt(terms);
	} else if (finds_index) {
		range = (struct range){ 0, 20, true };
		attrs.last_index = dice_one_in(&sample->dice, 3);
	}
	sample_note_ints(sample, "axes", axes, count);
	sample_note(sample, " keep_axes=%u last_index=%u", attrs.keep_axes, attrs.last_index);
	x = sample_input(sample, type, &shape, range);
	return TRIGA_ADD_NODE(sample->graph, TRIGA_OP_REDUCE, &attrs, x,
			      triga_graph_add_ints(sample->graph, axes, count));
}

const struct triga_value *draw_cumulate(struct sample *sample)
{
	const struct triga_value *x = sample_tensor(sample, TYPES_NUMBER, 1);
	int axis = dice_roll(&sample->dice, 0, triga_value_shape(x)->rank - 1);
	struct triga_cumulate_attrs attrs = { dice_one_in(&sample->dice, 2) };

	attrs.reverse = dice_one_in(&sample->dice, 2);
	sample_note(sample, " axis=%d exclusive=%u reverse=%u", axis, attrs.exclusive,
		    attrs.reverse);
	return TRIGA_ADD_NODE(sample->graph, TRIGA_OP_CUMULATE, &attrs, x,
			      triga_graph_add_scalar(sample->graph, TRIGA_INT64, axis));
}

const struct triga_value *draw_topk(struct sample *sample)
{
	const struct triga_value *x = sample_tensor(sample, TYPES_NUMBER, 1);
	const struct triga_shape *shape = triga_value_shape(x);
	struct triga_topk_attrs attrs = { dice_roll(&sample->dice, 0, shape->rank - 1) };
	int64_t count = dice_roll(&sample->dice, 1, (int)shape->dims[attrs.axis]);
	const struct triga_value *results[2] = { NULL };

	attrs.smallest = dice_one_in(&sample->dice, 2);
	sample->roundings = 0;
	sample_note(sample, " axis=%d k=%d smallest=%u", attrs.axis, (int)count, attrs.smallest);
	triga_graph_add_node(sample->graph, TRIGA_OP_TOPK, &attrs, sizeof(attrs),
			     TRIGA_INPUTS(x, triga_graph_add_ints(sample->graph, &count, 1)),
			     results);
	return results[0];
}

const struct triga_value *draw_softmax(struct sample *sample)
{
	enum triga_type type = sample_type(sample, TYPES_FLOAT);
	struct triga_shape shape = sample_shape(sample, 1);
	struct triga_softmax_attrs attrs = { shape.rank - 1, sample->kind };
	/* These overflow unless the maximum is taken off first. */
	struct range range = sample->index % 3 == 2 ? RANGE(96, 100) : RANGE_USUAL;

	if (sample->index && dice_one_in(&sample->dice, 2))
		attrs.axis = dice_roll(&sample->dice, 0, shape.rank - 1);
	sample->roundings = 4;
	sample->magnitude = attrs.log;
	sample_note(sample, " axis=%d", attrs.axis);
	return TRIGA_ADD_NODE(sample->graph, TRIGA_OP_SOFTMAX, &attrs,
			      sample_input(sample, type, &shape, range));
}

const struct triga_value *draw_norm(struct sample *sample)
{
	/* An epsilon so large that it counts, and that a small variance magnifies no error. */
	struct triga_norm_attrs attrs = { 1, sample->kind, 0.125f };
	const struct triga_value *inputs[3] = { sample_tensor(sample, TYPES_FLOAT, 1) };
	const struct triga_shape *shape = triga_value_shape(inputs[0]);

	if (sample->index && inputs[0] && dice_one_in(&sample->dice, 2))
		attrs.axes = dice_roll(&sample->dice, 1, (1 << shape->rank) - 1);
	for (int i = 1; i < 3 && inputs[0]; i++) {
		struct triga_shape part = *TRIGA_SHAPE(shape->dims[shape->rank - 1]);

		if (attrs.axes != 1)
			part = sample_shape_within(sample, shape);
		if (!dice_one_in(&sample->dice, 4))
			inputs[i] = sample_operand(sample, sample->type, &part, RANGE_USUAL);
	}
	sample->roundings = 8;
	sample_note(sample, " axes=%#x", attrs.axes);
	return triga_graph_add_node(sample->graph, TRIGA_OP_NORM, &attrs, sizeof(attrs), inputs, 3,
				    NULL);
}
