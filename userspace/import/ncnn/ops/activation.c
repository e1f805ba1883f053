// SPDX-License-Identifier: MIT
/* Functions of one element. */
#include <math.h>

#include "ncnn/layer.h"

/* Parameter 9 of a product. */
enum fused {
	FUSED_NONE,
	FUSED_RELU,
	FUSED_LEAKY_RELU,
	FUSED_CLIP,
	FUSED_SIGMOID,
	FUSED_MISH,
	FUSED_HARD_SWISH,
};

const struct triga_value *layer_activate(struct ncnn_layer *layer, const struct triga_value *x)
{
	static const struct {
		enum triga_unary kind;
		size_t numbers;
	} forms[] = {
		[FUSED_RELU] = { TRIGA_CLIP },	  [FUSED_LEAKY_RELU] = { TRIGA_LEAKY_RELU, 1 },
		[FUSED_CLIP] = { TRIGA_CLIP, 2 }, [FUSED_SIGMOID] = { TRIGA_SIGMOID },
		[FUSED_MISH] = { TRIGA_MISH },	  [FUSED_HARD_SWISH] = { TRIGA_HARD_SWISH, 2 },
	};
	int form = layer_range(layer, 9, FUSED_NONE, FUSED_NONE, FUSED_HARD_SWISH);
	size_t count;
	const union ncnn_number *numbers = layer_array(layer, 10, &count);
	float given[2] = { 0, form == FUSED_RELU ? INFINITY : 0 };

	if (count < forms[form].numbers)
		return layer_invalid(layer, "activation %d needs %zu numbers in parameter 10", form,
				     forms[form].numbers);
	for (size_t i = 0; i < count && i < forms[form].numbers; i++)
		given[i] = numbers[i].real;
	return form ? emit_activation(layer->graph, forms[form].kind, x, given[0], given[1]) : x;
}

static const struct triga_value *lower_plain(struct ncnn_layer *layer)
{
	return emit_unary(layer->graph, layer->op->kind, layer_input(layer, 0));
}

static const struct triga_value *activate(struct ncnn_layer *layer, enum triga_unary kind,
					  float alpha, float beta)
{
	return emit_activation(layer->graph, kind, layer_input(layer, 0), alpha, beta);
}

static const struct triga_value *lower_relu(struct ncnn_layer *layer)
{
	float slope = layer_float(layer, 0, 0);

	if (slope)
		return activate(layer, TRIGA_LEAKY_RELU, slope, 0);
	return activate(layer, TRIGA_CLIP, 0, INFINITY);
}

static const struct triga_value *lower_clip(struct ncnn_layer *layer)
{
	return activate(layer, TRIGA_CLIP, layer_float(layer, 0, -INFINITY),
			layer_float(layer, 1, INFINITY));
}

static const struct triga_value *lower_elu(struct ncnn_layer *layer)
{
	return activate(layer, TRIGA_ELU, layer_float(layer, 0, 0.1f), 1);
}

static const struct triga_value *lower_selu(struct ncnn_layer *layer)
{
	return activate(layer, TRIGA_ELU, layer_float(layer, 0, 1.67326324f),
			layer_float(layer, 1, 1.050700987f));
}

static const struct triga_value *lower_celu(struct ncnn_layer *layer)
{
	return emit_celu(layer->graph, layer_input(layer, 0), layer_float(layer, 0, 1));
}

static const struct triga_value *lower_hard(struct ncnn_layer *layer)
{
	float alpha = layer_float(layer, 0, 0.2f);

	if (!(alpha > 0))
		return layer_refuse(layer, "an alpha that is not positive is not supported");
	return activate(layer, layer->op->kind, alpha, layer_float(layer, 1, 0.5f));
}

static const struct triga_value *lower_gelu(struct ncnn_layer *layer)
{
	return activate(layer, layer_int(layer, 0, 0) ? TRIGA_GELU_TANH : TRIGA_GELU, 0, 0);
}

static const struct triga_value *lower_shrink(struct ncnn_layer *layer)
{
	return emit_shrink(layer->graph, layer_input(layer, 0), layer_float(layer, 1, 0.5f),
			   layer_float(layer, 0, 0));
}

static const struct triga_value *lower_threshold(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0);
	const struct triga_value *bound = emit_like(graph, x, layer_float(layer, 0, 0));

	return emit_cast_like(graph, emit_binary(graph, TRIGA_LESS, bound, x), x);
}

static const struct triga_value *lower_prelu(struct ncnn_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);
	const struct triga_value *slopes = layer_floats(layer, TRIGA_SHAPE(layer_count(layer, 0)));

	return emit_binary(layer->graph, TRIGA_PRELU, x, layer_per_channel(layer, x, slopes));
}

static const struct triga_value *lower_dropout(struct ncnn_layer *layer)
{
	return nchw_power(layer->graph, layer_input(layer, 0), layer_float(layer, 0, 1), 0, 1);
}

/* Exp, Log and Power have the same scale and shift. */
static const struct triga_value *scaled_power(struct ncnn_layer *layer, float power)
{
	return nchw_power(layer->graph, layer_input(layer, 0), layer_float(layer, 1, 1),
			  layer_float(layer, 2, 0), power);
}

static const struct triga_value *lower_exp(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = scaled_power(layer, 1);
	float base = layer_float(layer, 0, -1);

	return base == -1 ? emit_unary(graph, TRIGA_EXP, x) :
			    emit_binary(graph, TRIGA_POW, emit_like(graph, x, base), x);
}

static const struct triga_value *lower_log(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *y = emit_unary(graph, TRIGA_LOG, scaled_power(layer, 1));
	float base = layer_float(layer, 0, -1);

	return base == -1 ? y : emit_with(graph, TRIGA_DIV, y, logf(base));
}

static const struct triga_value *lower_power(struct ncnn_layer *layer)
{
	return scaled_power(layer, layer_float(layer, 0, 1));
}

enum {
	UNARY_RSQRT = 6,
	UNARY_ASIN = 12,
	UNARY_ACOS = 13,
	UNARY_LOG10 = 17,
	UNARY_TRUNC = 19,
	UNARY_SINH = 22,
	UNARY_ASINH,
	UNARY_COSH,
	UNARY_ACOSH,
	UNARY_ATANH,
	UNARY_LOG1P,
};

static const struct triga_value *lower_unary_op(struct ncnn_layer *layer)
{
	static const enum triga_unary kinds[UNARY_LOG1P + 1] = {
		[0] = TRIGA_ABS,	 [1] = TRIGA_NEG,    [2] = TRIGA_FLOOR,
		[3] = TRIGA_CEIL,	 [4] = TRIGA_SQUARE, [5] = TRIGA_SQRT,
		[7] = TRIGA_EXP,	 [8] = TRIGA_LOG,    [9] = TRIGA_SIN,
		[10] = TRIGA_COS,	 [11] = TRIGA_TAN,   [14] = TRIGA_ATAN,
		[15] = TRIGA_RECIPROCAL, [16] = TRIGA_TANH,  [18] = TRIGA_ROUND,
		[20] = TRIGA_SIGN,	 [21] = TRIGA_EXPM1, [UNARY_LOG1P] = TRIGA_LOG1P,
	};
	static const enum formula formulas[UNARY_LOG1P + 1] = {
		[UNARY_ASIN] = FORMULA_ASIN,   [UNARY_ACOS] = FORMULA_ACOS,
		[UNARY_SINH] = FORMULA_SINH,   [UNARY_ASINH] = FORMULA_ASINH,
		[UNARY_COSH] = FORMULA_COSH,   [UNARY_ACOSH] = FORMULA_ACOSH,
		[UNARY_ATANH] = FORMULA_ATANH,
	};
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0);
	int operation = layer_range(layer, 0, 0, 0, UNARY_LOG1P);

	if (kinds[operation])
		return emit_unary(graph, kinds[operation], x);
	if (operation == UNARY_RSQRT)
		return emit_unary(graph, TRIGA_RECIPROCAL, emit_unary(graph, TRIGA_SQRT, x));
	if (operation == UNARY_LOG10)
		return emit_with(graph, TRIGA_MUL, emit_unary(graph, TRIGA_LOG, x), M_LOG10E);
	if (operation == UNARY_TRUNC)
		return emit_binary(graph, TRIGA_MUL,
				   emit_unary(graph, TRIGA_FLOOR, emit_unary(graph, TRIGA_ABS, x)),
				   emit_unary(graph, TRIGA_SIGN, x));
	return emit_formula(graph, formulas[operation], x);
}

const struct ncnn_op ncnn_activation_ops[] = {
	{ "AbsVal", lower_plain, TAKES_SAME_BLOB, TRIGA_ABS },
	{ "BNLL", lower_plain, TAKES_SAME_BLOB, TRIGA_SOFTPLUS },
	{ "CELU", lower_celu, TAKES_SAME_BLOB },
	{ "Clip", lower_clip, TAKES_SAME_BLOB },
	{ "Dropout", lower_dropout, TAKES_SAME_BLOB },
	{ "ELU", lower_elu, TAKES_SAME_BLOB },
	{ "Erf", lower_plain, TAKES_SAME_BLOB, TRIGA_ERF },
	{ "Exp", lower_exp, TAKES_SAME_BLOB },
	{ "GELU", lower_gelu, TAKES_SAME_BLOB },
	{ "HardSigmoid", lower_hard, TAKES_SAME_BLOB, TRIGA_HARD_SIGMOID },
	{ "HardSwish", lower_hard, TAKES_SAME_BLOB, TRIGA_HARD_SWISH },
	{ "Log", lower_log, TAKES_SAME_BLOB },
	{ "Mish", lower_plain, TAKES_SAME_BLOB, TRIGA_MISH },
	{ "PReLU", lower_prelu, TAKES_SAME_BLOB },
	{ "Power", lower_power, TAKES_SAME_BLOB },
	{ "ReLU", lower_relu, TAKES_SAME_BLOB },
	{ "SELU", lower_selu, TAKES_SAME_BLOB },
	{ "Shrink", lower_shrink, TAKES_SAME_BLOB },
	{ "Sigmoid", lower_plain, TAKES_SAME_BLOB, TRIGA_SIGMOID },
	{ "Softplus", lower_plain, TAKES_SAME_BLOB, TRIGA_SOFTPLUS },
	{ "Swish", lower_plain, TAKES_SAME_BLOB, TRIGA_SILU },
	{ "TanH", lower_plain, TAKES_SAME_BLOB, TRIGA_TANH },
	{ "Threshold", lower_threshold, TAKES_SAME_BLOB },
	{ "UnaryOp", lower_unary_op, TAKES_SAME_BLOB },
	{ 0 },
};
