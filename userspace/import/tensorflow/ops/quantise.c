// SPDX-License-Identifier: MIT
/* What training for quantisation, and storing weights in a byte, leave in a float graph. */
#include <math.h>

#include "tensorflow/node.h"

/* The kind says whether the range is given by inputs, or by attributes. */
static const struct triga_value *lower_fake_quant(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *low =
		node->kind ? node_input(node, 1) : emit_like(graph, x, node_float(node, "min", -6));
	const struct triga_value *high =
		node->kind ? node_input(node, 2) : emit_like(graph, x, node_float(node, "max", 6));

	return tf_fake_quant(graph, x, low, high, node_int(node, "num_bits", 8),
			     node_flag(node, "narrow_range", false));
}

/* One end of a range, the integer that stands for it, and the scale that makes one the other. */
struct bound {
	const struct triga_value *real;
	const struct triga_value *integer;
	const struct triga_value *scale;
};

/* An end that is not on its integer's side of 0 puts no limit on the scale. */
static struct bound bound_at(struct triga_graph *graph, const struct triga_value *real,
			     double integer)
{
	struct bound bound = { real, emit_like(graph, real, integer) };
	const struct triga_value *limits =
		emit_binary(graph, TRIGA_LESS, emit_like(graph, real, 0),
			    emit_binary(graph, TRIGA_MUL, bound.integer, real));

	bound.scale = emit_select(graph, limits, emit_binary(graph, TRIGA_DIV, bound.integer, real),
				  emit_like(graph, real, INFINITY));
	return bound;
}

/* Input @index, or the @extreme of @x; either for all of it, or for each place on "axis". */
static const struct triga_value *range_end(struct node *node, const struct triga_value *x,
					   bool given, size_t index, enum triga_reduce extreme)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *end = node_input(node, index);
	int32_t axis = node_int(node, "axis", -1);
	int rank;

	if (axis == -1)
		return given ? emit_scalar(graph, end) :
			       emit_reduce(graph, extreme, x, NULL, false);
	rank = tf_rank(graph, x, 1);
	axis = tf_axis(graph, axis, rank);
	if (given)
		return emit_column(graph, end, rank - 1 - axis);
	return emit_reduce(graph, extreme, x,
			   EMIT_JOIN(graph, emit_axes(graph, 0, axis),
				     emit_axes(graph, axis + 1, rank)),
			   true);
}

static const struct triga_value *round_by_mode(struct node *node, const struct triga_value *x)
{
	static const struct choice_row modes[] = { { "HALF_TO_EVEN", false },
						   { "HALF_UP", true },
						   { 0 } };

	if (node_choice(node, "round_mode", modes))
		return emit_unary(node->graph, TRIGA_FLOOR,
				  emit_with(node->graph, TRIGA_ADD, x, 0.5));
	return emit_unary(node->graph, TRIGA_ROUND, x);
}

/*
 * The end with the smaller scale stays, and the other moves out to its integer. The kind says
 * whether the number of bits is an input.
 */
static const struct triga_value *lower_round_trip(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0), *by_low, *scale, *step;
	int32_t bits = node->kind ? node_constant(node, 3, "the number of bits") :
				    node_int(node, "num_bits", 8);
	bool is_signed = node_flag(node, "signed_input", true);
	bool narrow = node_flag(node, "narrow_range", false);
	bool given = node_flag(node, "range_given", node->kind);
	struct bound low, high;
	double top;

	if (bits < 1 || bits > 62 - is_signed)
		return node_invalid(node, "it has %d bits", bits);
	if (x && !triga_type_is_float(triga_value_type(x)))
		return node_invalid(node, "its input must be of floats");
	top = ldexp(1, bits - is_signed);
	low = bound_at(graph, range_end(node, x, given, 1, TRIGA_REDUCE_MIN),
		       is_signed ? narrow - top : 0);
	high = bound_at(graph, range_end(node, x, given, 2, TRIGA_REDUCE_MAX), top - 1);
	by_low = emit_binary(graph, TRIGA_LESS, low.scale, high.scale);
	scale = emit_select(graph, by_low, low.scale, high.scale);
	scale = emit_select(graph, emit_with(graph, TRIGA_EQUAL, scale, INFINITY),
			    emit_like(graph, x, 0), scale);
	step = emit_binary(graph, TRIGA_DIV, emit_select(graph, by_low, low.real, high.real),
			   emit_select(graph, by_low, low.integer, high.integer));
	if (given) {
		high.real = emit_select(graph, by_low,
					emit_binary(graph, TRIGA_MUL, high.integer, step),
					high.real);
		low.real = emit_select(graph, by_low, low.real,
				       emit_binary(graph, TRIGA_MUL, low.integer, step));
		x = emit_binary(graph, TRIGA_MAX, emit_binary(graph, TRIGA_MIN, x, high.real),
				low.real);
	}
	x = round_by_mode(node, emit_binary(graph, TRIGA_MUL, x, scale));
	return emit_binary(graph, TRIGA_MUL, x, step);
}

enum mode {
	MIN_COMBINED,
	MIN_FIRST,
	SCALED
};

/* The multiple of @step that is nearest to @x; ties go away from 0. */
static const struct triga_value *snap(struct triga_graph *graph, const struct triga_value *x,
				      const struct triga_value *step)
{
	const struct triga_value *y = emit_binary(graph, TRIGA_DIV, x, step);
	const struct triga_value *size =
		emit_with(graph, TRIGA_ADD, emit_unary(graph, TRIGA_ABS, y), 0.5);

	y = emit_binary(graph, TRIGA_MUL, emit_unary(graph, TRIGA_FLOOR, size),
			emit_unary(graph, TRIGA_SIGN, y));
	return emit_select(graph, emit_with(graph, TRIGA_EQUAL, step, 0), x,
			   emit_binary(graph, TRIGA_MUL, y, step));
}

static const struct triga_value *lower_dequantise(struct node *node)
{
	static const struct choice_row modes[] = { { "MIN_COMBINED", MIN_COMBINED },
						   { "MIN_FIRST", MIN_FIRST },
						   { "SCALED", SCALED },
						   { 0 } };
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0), *step;
	const struct triga_value *low = node_input(node, 1), *high = node_input(node, 2);
	enum triga_type type = triga_value_type(x);
	enum mode mode = node_choice(node, "mode", modes);
	double count = ldexp(1, (int)triga_type_bits(type));
	double lowest = triga_type_is_signed(type) ? -count / 2 : 0;
	bool narrow = node_flag(node, "narrow_range", false);
	int32_t axis = node_int(node, "axis", -1);

	if (node_data_type(node, "dtype", DT_FLOAT) != DT_FLOAT)
		return node_refuse(node, "only a result of float is supported");
	if (axis != -1) {
		int rank = tf_rank(graph, x, 1);
		int trailing = rank - 1 - tf_axis(graph, axis, rank);

		low = emit_column(graph, low, trailing);
		high = emit_column(graph, high, trailing);
	}
	x = emit_cast(graph, x, TRIGA_FLOAT32);
	if (mode == SCALED) {
		step = emit_with(graph, TRIGA_DIV, high, lowest + count - 1);
		if (lowest)
			step = emit_binary(graph, TRIGA_MAX, step,
					   emit_with(graph, TRIGA_DIV, low, lowest + narrow));
		return emit_binary(graph, TRIGA_MUL, x, step);
	}
	step = emit_with(graph, TRIGA_DIV, emit_binary(graph, TRIGA_SUB, high, low), count - 1);
	x = emit_binary(graph, TRIGA_MUL, emit_with(graph, TRIGA_SUB, x, lowest), step);
	return emit_binary(graph, TRIGA_ADD, x, mode == MIN_FIRST ? snap(graph, low, step) : low);
}

const struct op quantise_ops[] = {
	{ "Dequantize", lower_dequantise },
	{ "FakeQuantWithMinMaxArgs", lower_fake_quant, false },
	{ "FakeQuantWithMinMaxVars", lower_fake_quant, true },
	{ "FakeQuantWithMinMaxVarsPerChannel", lower_fake_quant, true },
	{ "QuantizeAndDequantizeV2", lower_round_trip, false },
	{ "QuantizeAndDequantizeV3", lower_round_trip, true },
	{ "QuantizeAndDequantizeV4", lower_round_trip, false },
	{ 0 },
};
