// SPDX-License-Identifier: MIT
/* Functions of one element, and of one from each input. */
#include <math.h>

#include "mnn/node.h"

enum {
	UNARY_RSQRT = 6,
	UNARY_ROUND = 23,
	UNARY_HARD_SWISH = 31,
	UNARY_LAST = 34,
};

static const struct triga_value *lower_unary_op(struct mnn_node *node)
{
	static const enum triga_unary kinds[UNARY_LAST + 1] = {
		[0] = TRIGA_ABS,	 [1] = TRIGA_NEG,	 [2] = TRIGA_FLOOR,
		[3] = TRIGA_CEIL,	 [4] = TRIGA_SQUARE,	 [5] = TRIGA_SQRT,
		[7] = TRIGA_EXP,	 [8] = TRIGA_LOG,	 [9] = TRIGA_SIN,
		[10] = TRIGA_COS,	 [11] = TRIGA_TAN,	 [14] = TRIGA_ATAN,
		[15] = TRIGA_RECIPROCAL, [16] = TRIGA_LOG1P,	 [17] = TRIGA_SOFTPLUS,
		[22] = TRIGA_SIGN,	 [25] = TRIGA_ERF,	 [26] = TRIGA_ERFC,
		[27] = TRIGA_ERFINV,	 [28] = TRIGA_EXPM1,	 [29] = TRIGA_SIGMOID,
		[30] = TRIGA_TANH,	 [32] = TRIGA_GELU_TANH, [33] = TRIGA_GELU,
		[34] = TRIGA_SILU,
	};
	static const enum formula formulas[UNARY_LAST + 1] = {
		[12] = FORMULA_ASIN, [13] = FORMULA_ACOS,  [18] = FORMULA_ACOSH,
		[19] = FORMULA_SINH, [20] = FORMULA_ASINH, [21] = FORMULA_ATANH,
		[24] = FORMULA_COSH,
	};
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	int operation = node_choice(node, node->params, 0, FLAT_I32, UNARY_LAST, "operation");
	bool rounds = operation == UNARY_ROUND || kinds[operation] == TRIGA_FLOOR ||
		      kinds[operation] == TRIGA_CEIL;

	if (rounds && !triga_type_is_float(triga_value_type(x)))
		return x;
	if (kinds[operation])
		return emit_unary(graph, kinds[operation], x);
	if (operation == UNARY_RSQRT)
		return emit_unary(graph, TRIGA_RECIPROCAL, emit_unary(graph, TRIGA_SQRT, x));
	if (operation == UNARY_ROUND)
		return emit_round_away(graph, x);
	if (operation == UNARY_HARD_SWISH)
		return emit_activation(graph, TRIGA_HARD_SWISH, x, 1.0f / 6, 0.5f);
	return emit_formula(graph, formulas[operation], x);
}

static const struct triga_value *lower_plain(struct mnn_node *node)
{
	return emit_unary(node->graph, node->op->kind, node_input(node, 0));
}

static const struct triga_value *clip(struct triga_graph *graph, const struct triga_value *x,
				      float least, float most)
{
	if (triga_type_is_float(triga_value_type(x)))
		return emit_activation(graph, TRIGA_CLIP, x, least, most);
	return emit_with(graph, TRIGA_MIN, emit_with(graph, TRIGA_MAX, x, least), most);
}

static const struct triga_value *lower_relu(struct mnn_node *node)
{
	float slope = flat_float(node->params, 0, 0);

	if (slope)
		return emit_activation(node->graph, TRIGA_LEAKY_RELU, node_input(node, 0), slope,
				       0);
	return clip(node->graph, node_input(node, 0), 0, INFINITY);
}

static const struct triga_value *lower_relu6(struct mnn_node *node)
{
	return clip(node->graph, node_input(node, 0), flat_float(node->params, 0, 0),
		    flat_float(node->params, 1, 6));
}

static const struct triga_value *lower_prelu(struct mnn_node *node)
{
	const struct triga_value *slopes =
		node_per_channel(node, node_floats(node, node->params, 1));

	return emit_binary(node->graph, TRIGA_PRELU, node_input(node, 0), slopes);
}

static const struct triga_value *lower_elu(struct mnn_node *node)
{
	return emit_activation(node->graph, TRIGA_ELU, node_input(node, 0),
			       flat_float(node->params, 0, 0), 1);
}

static const struct triga_value *lower_selu(struct mnn_node *node)
{
	return emit_activation(node->graph, TRIGA_ELU, node_input(node, 0),
			       flat_float(node->params, 1, 0), flat_float(node->params, 0, 0));
}

static const struct triga_value *lower_threshold(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);

	return emit_cast_like(graph,
			      emit_binary(graph, TRIGA_LESS,
					  emit_like(graph, x, flat_float(node->params, 0, 0)), x),
			      x);
}

static const struct triga_value *lower_cast(struct mnn_node *node)
{
	int32_t type = flat_int(node->params, 1, 0);
	const struct triga_value *x = node_input(node, 0);

	return emit_cast(node->graph, type == MNN_TYPE_BOOL ? node_truth(node, x) : x,
			 node_type(node, type));
}

static const struct triga_value *lower_cast_like(struct mnn_node *node)
{
	return emit_cast_like(node->graph, node_input(node, 0), node_input(node, 1));
}

enum form {
	UNSUPPORTED,
	PLAIN,
	SWAPPED,
	NEGATED,
	FLOOR_DIVIDE,
	SQUARED_DIFFERENCE,
	FLOOR_REMAINDER,
	REMAINDER,
	ATAN2,
	LOGICAL,
	SHIFT,
	GATED,
};

/* In the order of MNN's operations. */
static const struct operation {
	enum form form;
	enum triga_binary kind;
} operations[] = {
	{ PLAIN, TRIGA_ADD },
	{ PLAIN, TRIGA_SUB },
	{ PLAIN, TRIGA_MUL },
	{ PLAIN, TRIGA_DIV },
	{ PLAIN, TRIGA_MAX },
	{ PLAIN, TRIGA_MIN },
	{ PLAIN, TRIGA_POW },
	{ PLAIN, TRIGA_DIV },
	{ PLAIN, TRIGA_MIN },
	{ PLAIN, TRIGA_MAX },
	{ SWAPPED, TRIGA_LESS },
	{ SWAPPED, TRIGA_LESS_EQUAL },
	{ PLAIN, TRIGA_LESS },
	{ FLOOR_DIVIDE },
	{ SQUARED_DIFFERENCE },
	{ PLAIN, TRIGA_EQUAL },
	{ PLAIN, TRIGA_LESS_EQUAL },
	{ FLOOR_REMAINDER },
	{ UNSUPPORTED },
	{ REMAINDER },
	{ ATAN2 },
	{ LOGICAL, TRIGA_OR },
	{ NEGATED, TRIGA_EQUAL },
	{ PLAIN, TRIGA_AND },
	{ PLAIN, TRIGA_OR },
	{ PLAIN, TRIGA_XOR },
	{ LOGICAL, TRIGA_XOR },
	{ SHIFT, TRIGA_MUL },
	{ SHIFT, TRIGA_DIV },
	{ GATED },
};

static const struct triga_value *shift(struct triga_graph *graph, enum triga_binary kind,
				       const struct triga_value *a, const struct triga_value *b)
{
	const struct triga_value *wide = emit_cast(graph, a, TRIGA_INT64);
	const struct triga_value *factor =
		emit_binary(graph, TRIGA_POW, emit_like(graph, wide, 2), b);

	return emit_cast_like(graph,
			      kind == TRIGA_MUL ? emit_binary(graph, TRIGA_MUL, wide, factor) :
						  tf_floor_div(graph, wide, factor),
			      a);
}

static const struct triga_value *apply(struct mnn_node *node, const struct operation *operation,
				       const struct triga_value *a, const struct triga_value *b)
{
	struct triga_graph *graph = node->graph;
	bool is_real = triga_type_is_float(triga_value_type(a));

	switch (operation->form) {
	case PLAIN:
		return emit_binary(graph, operation->kind, a, b);
	case SWAPPED:
		return emit_binary(graph, operation->kind, b, a);
	case NEGATED:
		return emit_unary(graph, TRIGA_NOT, emit_binary(graph, operation->kind, a, b));
	case FLOOR_DIVIDE:
		return tf_floor_div(graph, a, b);
	case SQUARED_DIFFERENCE:
		return emit_unary(graph, TRIGA_SQUARE, emit_binary(graph, TRIGA_SUB, a, b));
	/* On integers, MNN's two remainders have each other's meaning. */
	case FLOOR_REMAINDER:
		return emit_binary(graph, is_real ? TRIGA_MOD : TRIGA_FMOD, a, b);
	case REMAINDER:
		return emit_binary(graph, is_real ? TRIGA_FMOD : TRIGA_MOD, a, b);
	case ATAN2:
		return emit_atan2(graph, a, b);
	case LOGICAL:
		return emit_cast_like(graph,
				      node_truth(node, operation->kind == TRIGA_OR ?
							       emit_binary(graph, TRIGA_OR,
									   node_truth(node, a),
									   node_truth(node, b)) :
							       emit_binary(graph, TRIGA_XOR, a, b)),
				      a);
	case SHIFT:
		return shift(graph, operation->kind, a, b);
	case GATED:
		return emit_binary(graph, TRIGA_MUL, a, emit_unary(graph, TRIGA_SILU, b));
	default:
		return node_refuse(node, "operation %d is not supported",
				   (int)(operation - operations));
	}
}

static const struct triga_value *lower_binary_op(struct mnn_node *node)
{
	enum {
		OPERATION,
		TYPE,
		RELU
	};
	int last = ARRAY_SIZE(operations) - 1;
	const struct triga_value *a = node_input(node, 0), *b = node_input(node, 1);
	const struct triga_value *y = apply(node,
					    &operations[node_choice(node, node->params, OPERATION,
								    FLAT_I32, last, "operation")],
					    a, b);

	if (b && rank_of(a) < rank_of(b))
		node->format = node->input_formats[1];
	if (triga_value_type(y) == TRIGA_BOOL)
		return emit_cast(node->graph, y, TRIGA_INT32);
	return node_choice(node, node->params, RELU, FLAT_I32, 1, "activation") ?
		       clip(node->graph, y, 0, INFINITY) :
		       y;
}

static const struct triga_value *lower_eltwise(struct mnn_node *node)
{
	static const enum triga_binary kinds[] = { TRIGA_MUL, TRIGA_ADD, TRIGA_MAX, TRIGA_SUB };
	struct triga_graph *graph = node->graph;
	enum triga_binary kind = kinds[node_choice(node, node->params, 0, FLAT_I8, 3, "operation")];
	struct flat_vector factors = flat_vector(node->params, 1, FLAT_F32);
	const struct triga_value *y = node_input(node, 1);

	if (factors.count && (kind != TRIGA_ADD || factors.count != node->input_count))
		return node_invalid(node, "coefficients need a sum, and one for each input");
	for (size_t i = 0; i < node->input_count; i++) {
		const struct triga_value *x = node_input(node, i);

		if (factors.count && flat_float_at(factors, i) != 1)
			x = emit_with(graph, TRIGA_MUL, x, flat_float_at(factors, i));
		y = i ? emit_binary(graph, kind, y, x) : x;
	}
	return y;
}

static const struct triga_value *lower_spatial_product(struct mnn_node *node)
{
	return emit_binary(node->graph, TRIGA_MUL, node_input(node, 0), node_input(node, 1));
}

/* The converter may put an integer 0 beside floats. */
static const struct triga_value *lower_select(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *yes = node_input(node, 1), *no = node_input(node, 2);

	if (yes)
		node->format = node->input_formats[1];
	if (triga_value_type(yes) != triga_value_type(no)) {
		yes = emit_cast(graph, yes, TRIGA_FLOAT32);
		no = emit_cast(graph, no, TRIGA_FLOAT32);
	}
	return emit_select(graph, node_truth(node, node_input(node, 0)), yes, no);
}

const struct mnn_op mnn_elementwise_ops[] = {
	{ "BinaryOp", lower_binary_op, PARAMS_BINARY },
	{ "Cast", lower_cast, PARAMS_CAST },
	{ "CastLike", lower_cast_like },
	{ "ELU", lower_elu, PARAMS_ELU },
	{ "Eltwise", lower_eltwise, PARAMS_ELTWISE },
	{ "PReLU", lower_prelu, PARAMS_PRELU },
	{ "ReLU", lower_relu, PARAMS_RELU },
	{ "ReLU6", lower_relu6, PARAMS_RELU6 },
	{ "Select", lower_select },
	{ "Selu", lower_selu, PARAMS_SELU },
	{ "Sigmoid", lower_plain, PARAMS_NONE, TRIGA_SIGMOID },
	{ "SpatialProduct", lower_spatial_product },
	{ "TanH", lower_plain, PARAMS_NONE, TRIGA_TANH },
	{ "Threshold", lower_threshold, PARAMS_ELU },
	{ "UnaryOp", lower_unary_op, PARAMS_UNARY },
	{ 0 },
};
