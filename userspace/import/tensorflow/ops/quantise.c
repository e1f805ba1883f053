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
	{ 0 },
};
