// SPDX-License-Identifier: MIT
/* Activations, and the other functions of one element. */
#include <math.h>

#include "onnx/node.h"

static const struct triga_value *lower_unary(struct onnx_node *node)
{
	return emit_unary(node->graph, node->op->kind, node_input(node, 0));
}

static const struct triga_value *lower_formula(struct onnx_node *node)
{
	return emit_formula(node->graph, node->op->kind, node_input(node, 0));
}

static const struct triga_value *lower_relu(struct onnx_node *node)
{
	const struct triga_value *x = node_input(node, 0);

	if (!triga_type_is_float(triga_value_type(x)))
		return emit_with(node->graph, TRIGA_MAX, x, 0);
	return emit_activation(node->graph, TRIGA_CLIP, x, 0, INFINITY);
}

/* Whether @bound is absent, or a constant that an attribute can hold. */
static bool fits_attribute(const struct triga_value *bound, float *attribute)
{
	double number;

	if (!bound)
		return true;
	if (!triga_value_scalar(bound, &number))
		return false;
	*attribute = (float)number;
	return *attribute == number;
}

static const struct triga_value *lower_clip(struct onnx_node *node)
{
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *low, *high;
	float alpha = -INFINITY, beta = INFINITY;

	if (node->opset < 11)
		return emit_activation(node->graph, TRIGA_CLIP, x, node_float(node, "min", alpha),
				       node_float(node, "max", beta));
	low = emit_scalar(node->graph, node_optional(node, 1));
	high = emit_scalar(node->graph, node_optional(node, 2));
	if (triga_type_is_float(triga_value_type(x)) && fits_attribute(low, &alpha) &&
	    fits_attribute(high, &beta))
		return emit_activation(node->graph, TRIGA_CLIP, x, alpha, beta);
	if (low)
		x = emit_binary(node->graph, TRIGA_MAX, x, low);
	return high ? emit_binary(node->graph, TRIGA_MIN, x, high) : x;
}

static const struct triga_value *lower_leaky_relu(struct onnx_node *node)
{
	return emit_activation(node->graph, TRIGA_LEAKY_RELU, node_input(node, 0),
			       node_float(node, "alpha", 0.01f), 0);
}

static const struct triga_value *lower_elu(struct onnx_node *node)
{
	return emit_activation(node->graph, TRIGA_ELU, node_input(node, 0),
			       node_float(node, "alpha", 1), 1);
}

static const struct triga_value *lower_selu(struct onnx_node *node)
{
	return emit_activation(node->graph, TRIGA_ELU, node_input(node, 0),
			       node_float(node, "alpha", 1.67326319f),
			       node_float(node, "gamma", 1.05070102f));
}

static const struct triga_value *lower_celu(struct onnx_node *node)
{
	const struct triga_value *x = node_input(node, 0);
	float alpha = node_float(node, "alpha", 1);

	if (alpha == 0)
		return node_invalid(node, "alpha is 0");
	return emit_celu(node->graph, x, alpha);
}

static const struct triga_value *lower_hard_sigmoid(struct onnx_node *node)
{
	return emit_activation(node->graph, TRIGA_HARD_SIGMOID, node_input(node, 0),
			       node_float(node, "alpha", 0.2f), node_float(node, "beta", 0.5f));
}

static const struct triga_value *lower_hard_swish(struct onnx_node *node)
{
	return emit_activation(node->graph, TRIGA_HARD_SWISH, node_input(node, 0), 1.0f / 6, 0.5f);
}

static const struct triga_value *lower_swish(struct onnx_node *node)
{
	return emit_swish(node->graph, node_input(node, 0), node_float(node, "alpha", 1));
}

static const struct triga_value *gelu(struct onnx_node *node, const struct triga_value *x)
{
	static const struct onnx_choice forms[] = {
		{ "none", TRIGA_GELU },
		{ "tanh", TRIGA_GELU_TANH },
		{ 0 },
	};

	return emit_unary(node->graph, node_choice(node, "approximate", forms), x);
}

static const struct triga_value *lower_gelu(struct onnx_node *node)
{
	return gelu(node, node_input(node, 0));
}

static const struct triga_value *lower_gated(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *y = emit_real(graph, node_input(node, 0));

	y = node->op->kind == TRIGA_GELU ? gelu(node, y) :
					   emit_swish(graph, y, node_float(node, "alpha", 1));
	y = emit_binary(graph, TRIGA_MUL, y, emit_real(graph, node_input(node, 1)));
	return emit_cast_like(graph, y, node_input(node, 0));
}

static const struct triga_value *lower_softsign(struct onnx_node *node)
{
	return emit_softsign(node->graph, node_input(node, 0));
}

static const struct triga_value *lower_thresholded_relu(struct onnx_node *node)
{
	return emit_thresholded_relu(node->graph, node_input(node, 0),
				     node_float(node, "alpha", 1));
}

static const struct triga_value *lower_shrink(struct onnx_node *node)
{
	return emit_shrink(node->graph, node_input(node, 0), node_float(node, "lambd", 0.5f),
			   node_float(node, "bias", 0));
}

static const struct triga_value *lower_is_inf(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = emit_real(graph, node_input(node, 0));
	bool negative = node_flag(node, "detect_negative", true);
	bool positive = node_flag(node, "detect_positive", true);

	if (negative && positive)
		return emit_with(graph, TRIGA_EQUAL, emit_unary(graph, TRIGA_ABS, x), INFINITY);
	if (negative || positive)
		return emit_with(graph, TRIGA_EQUAL, x, positive ? INFINITY : -INFINITY);
	return emit_with(graph, TRIGA_LESS, x, -INFINITY);
}

const struct onnx_op onnx_activation_ops[] = {
	{ "Abs", lower_unary, TRIGA_ABS },
	{ "Acos", lower_formula, FORMULA_ACOS },
	{ "Acosh", lower_formula, FORMULA_ACOSH },
	{ "Asin", lower_formula, FORMULA_ASIN },
	{ "Asinh", lower_formula, FORMULA_ASINH },
	{ "Atan", lower_unary, TRIGA_ATAN },
	{ "Atanh", lower_formula, FORMULA_ATANH },
	{ "Ceil", lower_unary, TRIGA_CEIL },
	{ "Celu", lower_celu },
	{ "Clip", lower_clip },
	{ "Cos", lower_unary, TRIGA_COS },
	{ "Cosh", lower_formula, FORMULA_COSH },
	{ "Elu", lower_elu },
	{ "Erf", lower_unary, TRIGA_ERF },
	{ "Exp", lower_unary, TRIGA_EXP },
	{ "Expm1", lower_unary, TRIGA_EXPM1 },
	{ "Floor", lower_unary, TRIGA_FLOOR },
	{ "GeGLU", lower_gated, TRIGA_GELU },
	{ "Gelu", lower_gelu },
	{ "HardSigmoid", lower_hard_sigmoid },
	{ "HardSwish", lower_hard_swish },
	{ "Identity", lower_unary, TRIGA_IDENTITY },
	{ "IsInf", lower_is_inf },
	{ "IsNaN", lower_unary, TRIGA_IS_NAN },
	{ "LeakyRelu", lower_leaky_relu },
	{ "Log", lower_unary, TRIGA_LOG },
	{ "Log1p", lower_unary, TRIGA_LOG1P },
	{ "Mish", lower_unary, TRIGA_MISH },
	{ "Neg", lower_unary, TRIGA_NEG },
	{ "Not", lower_unary, TRIGA_NOT },
	{ "Reciprocal", lower_unary, TRIGA_RECIPROCAL },
	{ "Relu", lower_relu },
	{ "Round", lower_unary, TRIGA_ROUND },
	{ "Selu", lower_selu, .since = 6 },
	{ "Shrink", lower_shrink },
	{ "Sigmoid", lower_unary, TRIGA_SIGMOID },
	{ "Sign", lower_unary, TRIGA_SIGN },
	{ "Sin", lower_unary, TRIGA_SIN },
	{ "Sinh", lower_formula, FORMULA_SINH },
	{ "Softplus", lower_unary, TRIGA_SOFTPLUS },
	{ "Softsign", lower_softsign },
	{ "Sqrt", lower_unary, TRIGA_SQRT },
	{ "SwiGLU", lower_gated, TRIGA_SILU },
	{ "Swish", lower_swish },
	{ "Tan", lower_unary, TRIGA_TAN },
	{ "Tanh", lower_unary, TRIGA_TANH },
	{ "ThresholdedRelu", lower_thresholded_relu },
	{ 0 },
};
