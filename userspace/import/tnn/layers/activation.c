// SPDX-License-Identifier: MIT
/* Layers that work on each element alone, and gates made of such. */
#include <math.h>

#include "tnn/net.h"

static const struct triga_value *lower_unary(struct tnn_layer *layer)
{
	return emit_unary(layer->graph, layer->op->kind, layer_input(layer, 0));
}

static const struct triga_value *lower_formula(struct tnn_layer *layer)
{
	return emit_formula(layer->graph, layer->op->kind, layer_input(layer, 0));
}

static const struct triga_value *activate(struct tnn_layer *layer, enum triga_unary kind,
					  float alpha, float beta)
{
	return emit_activation(layer->graph, kind, layer_input(layer, 0), alpha, beta);
}

/* The kind is the upper bound, or 0 for none. */
static const struct triga_value *lower_relu(struct tnn_layer *layer)
{
	return activate(layer, TRIGA_CLIP, 0, layer->op->kind ? (float)layer->op->kind : INFINITY);
}

static const struct triga_value *lower_clip(struct tnn_layer *layer)
{
	float low = param_float(layer, 0);

	return activate(layer, TRIGA_CLIP, low, param_float(layer, 0));
}

static const struct triga_value *lower_elu(struct tnn_layer *layer)
{
	return activate(layer, TRIGA_ELU, param_float(layer, 1), 1);
}

static const struct triga_value *lower_selu(struct tnn_layer *layer)
{
	float alpha = param_float(layer, NAN);
	float gamma = param_float(layer, NAN);

	if (isnan(gamma))
		return layer_invalid(layer, "it needs an alpha and a gamma");
	return activate(layer, TRIGA_ELU, alpha, gamma);
}

/* With a second input, HardSwish is the first times the hard sigmoid of that. */
static const struct triga_value *lower_hard(struct tnn_layer *layer)
{
	float alpha = param_float(layer, 1);
	float beta = param_float(layer, 0);
	const struct triga_value *x, *gate;

	if (layer->op->kind == TRIGA_HARD_SIGMOID || layer->input_count < 2)
		return activate(layer, layer->op->kind, alpha, beta);
	x = layer_input(layer, 0);
	gate = layer_input(layer, 1);
	if (rank_of(x) != rank_of(gate))
		return layer_refuse(layer, "inputs of different ranks are not supported");
	gate = emit_activation(layer->graph, TRIGA_HARD_SIGMOID, gate, alpha, beta);
	return emit_binary(layer->graph, TRIGA_MUL, x, gate);
}

/* The second parameter tells how training began. */
static const struct triga_value *lower_prelu(struct tnn_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);
	const struct triga_value *slopes = layer_weights(layer, 0);
	double slope;

	if (param_flag(layer, "channel_shared", false)) {
		slopes = triga_graph_add_reshape(layer->graph, slopes, TRIGA_SHAPE(-1));
		slopes = emit_element(layer->graph, slopes, 0);
	}
	param_int(layer, 0);
	if (triga_value_scalar(slopes, &slope))
		return activate(layer, TRIGA_LEAKY_RELU, (float)slope, 0);
	return nchw_apply(layer->graph, TRIGA_PRELU, x, slopes);
}

static const struct triga_value *lower_power(struct tnn_layer *layer)
{
	float power = param_float(layer, 1);
	float scale = param_float(layer, 1);
	float shift = param_float(layer, 0);

	return nchw_power(layer->graph, layer_input(layer, 0), scale, shift, power);
}

static const struct triga_value *lower_rsqrt(struct tnn_layer *layer)
{
	return emit_unary(layer->graph, TRIGA_RECIPROCAL, activate(layer, TRIGA_SQRT, 0, 0));
}

static const struct triga_value *lower_log_sigmoid(struct tnn_layer *layer)
{
	const struct triga_value *x = activate(layer, TRIGA_NEG, 0, 0);

	return emit_unary(layer->graph, TRIGA_NEG, emit_unary(layer->graph, TRIGA_SOFTPLUS, x));
}

static const struct triga_value *lower_softsign(struct tnn_layer *layer)
{
	return emit_softsign(layer->graph, layer_input(layer, 0));
}

/* TNN holds truth values as int8. */
static const struct triga_value *lower_not(struct tnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;

	return emit_cast(graph, emit_with(graph, TRIGA_EQUAL, layer_input(layer, 0), 0),
			 TRIGA_INT8);
}

static const struct triga_value *lower_cast(struct tnn_layer *layer)
{
	enum triga_type type = tnn_type(layer->graph, param_int(layer, 0));

	return emit_cast(layer->graph, layer_input(layer, 0),
			 triga_type_is_float(type) ? TRIGA_FLOAT32 : type);
}

static const struct triga_value *lower_glu(struct tnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0), *halves[2] = { 0 };

	nchw_split(graph, x, param_axis(layer, -1, x), 2, halves);
	return emit_binary(graph, TRIGA_MUL, halves[0],
			   emit_unary(graph, TRIGA_SIGMOID, halves[1]));
}

/* (sign(x - alpha) + beta) / gamma, times its own first channel. */
static const struct triga_value *lower_signed_mul(struct tnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0), *start = EMIT_INTS(graph, 0);

	x = emit_unary(graph, TRIGA_SIGN, emit_with(graph, TRIGA_SUB, x, param_float(layer, 1)));
	x = emit_with(graph, TRIGA_ADD, x, param_float(layer, 1));
	x = emit_with(graph, TRIGA_DIV, x, param_float(layer, 2));
	return emit_binary(graph, TRIGA_MUL, x,
			   emit_slice(graph, x, 1, start, EMIT_INTS(graph, 1)));
}

const struct tnn_op tnn_activation_ops[] = {
	{ "Abs", lower_unary, TRIGA_ABS },
	{ "Acos", lower_formula, FORMULA_ACOS },
	{ "Asin", lower_formula, FORMULA_ASIN },
	{ "Atan", lower_unary, TRIGA_ATAN },
	{ "Cast", lower_cast },
	{ "Ceil", lower_unary, TRIGA_CEIL },
	{ "Clip", lower_clip },
	{ "Cos", lower_unary, TRIGA_COS },
	{ "Elu", lower_elu },
	{ "Erf", lower_unary, TRIGA_ERF },
	{ "Exp", lower_unary, TRIGA_EXP },
	{ "Floor", lower_unary, TRIGA_FLOOR },
	{ "GELU", lower_unary, TRIGA_GELU },
	{ "GLU", lower_glu },
	{ "HardSigmoid", lower_hard, TRIGA_HARD_SIGMOID },
	{ "HardSwish", lower_hard, TRIGA_HARD_SWISH },
	{ "Log", lower_unary, TRIGA_LOG },
	{ "LogSigmoid", lower_log_sigmoid },
	{ "Neg", lower_unary, TRIGA_NEG },
	{ "Not", lower_not },
	{ "PReLU", lower_prelu, 0, RESOURCE_NAMED },
	{ "Power", lower_power },
	{ "ReLU", lower_relu },
	{ "ReLU6", lower_relu, 6 },
	{ "Reciprocal", lower_unary, TRIGA_RECIPROCAL },
	{ "Relu", lower_relu },
	{ "Relu6", lower_relu, 6 },
	{ "Rsqrt", lower_rsqrt },
	{ "Selu", lower_selu },
	{ "Sigmoid", lower_unary, TRIGA_SIGMOID },
	{ "Sign", lower_unary, TRIGA_SIGN },
	{ "SignedMul", lower_signed_mul },
	{ "Sin", lower_unary, TRIGA_SIN },
	{ "Softplus", lower_unary, TRIGA_SOFTPLUS },
	{ "Softsign", lower_softsign },
	{ "Sqrt", lower_unary, TRIGA_SQRT },
	{ "Swish", lower_unary, TRIGA_SILU },
	{ "Tan", lower_unary, TRIGA_TAN },
	{ "Tanh", lower_unary, TRIGA_TANH },
	{ 0 },
};
