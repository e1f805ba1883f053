// SPDX-License-Identifier: MIT
/* Unary functions, which are also the activations of epilogues, and cast. */
#include <math.h>

#include "ir/ops/elementwise.h"

static double clip(double x, double lowest, double highest)
{
	x = x < lowest ? lowest : x;
	return x > highest ? highest : x;
}

static double leaky_relu(double x, double alpha, double beta)
{
	return x < 0 ? alpha * x : x;
}

static double elu(double x, double alpha, double beta)
{
	return beta * (x < 0 ? alpha * expm1(x) : x);
}

static double hard_sigmoid(double x, double alpha, double beta)
{
	return clip(alpha * x + beta, 0, 1);
}

static double hard_swish(double x, double alpha, double beta)
{
	return x * hard_sigmoid(x, alpha, beta);
}

static double sigmoid(double x)
{
	return 1 / (1 + exp(-x));
}

static double silu(double x)
{
	return x * sigmoid(x);
}

/* Both forms of GELU avoid 1 + f(x), which cancels for very negative x. */
static double gelu(double x)
{
	return 0.5 * x * erfc(-x * M_SQRT1_2);
}

static double gelu_tanh(double x)
{
	return x * sigmoid(2 * sqrt(M_2_PI) * (x + 0.044715 * x * x * x));
}

static double softplus(double x)
{
	return x > 0 ? x + log1p(exp(-x)) : log1p(exp(x));
}

static double mish(double x)
{
	return x * tanh(softplus(x));
}

static double reciprocal(double x)
{
	return 1 / x;
}

static double square(double x)
{
	return x * x;
}

static double negate(double x)
{
	return -x;
}

static double sign(double x)
{
	return isnan(x) ? x : (x > 0) - (x < 0);
}

static double is_nan(double x)
{
	return isnan(x) ? 1 : 0;
}

/*
 * Newton's method, from Winitzki's approximation, which is within 0.3%. Towards 1 it
 * solves for the logarithm of erfc(), which keeps the digits and is nearly a parabola.
 */
static double erfinv(double y)
{
	const double winitzki = 0.147;
	double size = fabs(y), rest = 1 - size;
	double logarithm = log1p(-size * size);
	double middle = M_2_PI / winitzki + logarithm / 2;
	double x = sqrt(sqrt(middle * middle - logarithm / winitzki) - middle);

	if (!(size < 1))
		return size == 1 ? y * INFINITY : NAN;
	if (size < 1e-3)
		x = size / M_2_SQRTPI;
	for (int step = 0; step < 4; step++) {
		double miss = size < 0.5 ? erf(x) - size : log(rest / erfc(x)) * erfc(x);

		x -= miss / (M_2_SQRTPI * exp(-x * x));
	}
	return copysign(x, y);
}

/* On floats a kind is @plain, or @tuned by alpha and beta. */
static const struct unary_kind {
	const char *name;
	enum type_class types;
	double (*plain)(double x);
	double (*tuned)(double x, double alpha, double beta);
} kinds[] = {
	[TRIGA_IDENTITY] = { "identity", ALL_TYPES },
	[TRIGA_CLIP] = { "clip", NUMBERS, .tuned = clip },
	[TRIGA_LEAKY_RELU] = { "leaky_relu", FLOATS, .tuned = leaky_relu },
	[TRIGA_ELU] = { "elu", FLOATS, .tuned = elu },
	[TRIGA_SIGMOID] = { "sigmoid", FLOATS, sigmoid },
	[TRIGA_HARD_SIGMOID] = { "hard_sigmoid", FLOATS, .tuned = hard_sigmoid },
	[TRIGA_SILU] = { "silu", FLOATS, silu },
	[TRIGA_HARD_SWISH] = { "hard_swish", FLOATS, .tuned = hard_swish },
	[TRIGA_GELU] = { "gelu", FLOATS, gelu },
	[TRIGA_GELU_TANH] = { "gelu_tanh", FLOATS, gelu_tanh },
	[TRIGA_SOFTPLUS] = { "softplus", FLOATS, softplus },
	[TRIGA_MISH] = { "mish", FLOATS, mish },
	[TRIGA_TANH] = { "tanh", FLOATS, tanh },
	[TRIGA_ERF] = { "erf", FLOATS, erf },
	[TRIGA_EXP] = { "exp", FLOATS, exp },
	[TRIGA_LOG] = { "log", FLOATS, log },
	[TRIGA_SQRT] = { "sqrt", FLOATS, sqrt },
	[TRIGA_RECIPROCAL] = { "reciprocal", FLOATS, reciprocal },
	[TRIGA_SQUARE] = { "square", NUMBERS, square },
	[TRIGA_ABS] = { "abs", NUMBERS, fabs },
	[TRIGA_NEG] = { "neg", NUMBERS, negate },
	[TRIGA_SIGN] = { "sign", NUMBERS, sign },
	[TRIGA_FLOOR] = { "floor", NUMBERS, floor },
	[TRIGA_CEIL] = { "ceil", NUMBERS, ceil },
	[TRIGA_ROUND] = { "round", NUMBERS, nearbyint },
	[TRIGA_SIN] = { "sin", FLOATS, sin },
	[TRIGA_COS] = { "cos", FLOATS, cos },
	[TRIGA_TAN] = { "tan", FLOATS, tan },
	[TRIGA_ATAN] = { "atan", FLOATS, atan },
	[TRIGA_NOT] = { "not", BOOLS },
	[TRIGA_IS_NAN] = { "is_nan", FLOATS, is_nan },
	[TRIGA_ERFC] = { "erfc", FLOATS, erfc },
	[TRIGA_ERFINV] = { "erfinv", FLOATS, erfinv },
	[TRIGA_EXPM1] = { "expm1", FLOATS, expm1 },
	[TRIGA_LOG1P] = { "log1p", FLOATS, log1p },
};

static void clip_integers(const struct triga_unary_attrs *attrs, enum triga_type type,
			  union wide *x, int64_t count)
{
	/* As with floats, a bound of NaN is no bound. */
	union wide bounds[] = { { isnan(attrs->alpha) ? -INFINITY : attrs->alpha },
				{ isnan(attrs->beta) ? INFINITY : attrs->beta } };

	elements_convert(TRIGA_FLOAT64, type, bounds, ARRAY_SIZE(bounds));
	for (int64_t i = 0; i < count; i++) {
		if (wide_compare(type, x[i], bounds[0]) < 0)
			x[i] = bounds[0];
		if (wide_compare(type, x[i], bounds[1]) > 0)
			x[i] = bounds[1];
	}
}

static uint64_t on_integer(uint32_t kind, uint64_t x, bool negative)
{
	switch (kind) {
	case TRIGA_SQUARE:
		return x * x;
	case TRIGA_ABS:
		return negative ? -x : x;
	case TRIGA_NEG:
		return -x;
	case TRIGA_SIGN:
		return negative ? UINT64_MAX : x != 0;
	case TRIGA_NOT:
		return !x;
	default:
		return x;
	}
}

void unary_apply(const struct triga_unary_attrs *attrs, enum triga_type type, union wide *x,
		 int64_t count)
{
	const struct unary_kind *kind = &kinds[attrs->kind];

	if (triga_type_is_float(type)) {
		for (int64_t i = 0; kind->plain && i < count; i++)
			x[i].real = kind->plain(x[i].real);
		for (int64_t i = 0; kind->tuned && i < count; i++)
			x[i].real = kind->tuned(x[i].real, attrs->alpha, attrs->beta);
	} else if (attrs->kind == TRIGA_CLIP) {
		clip_integers(attrs, type, x, count);
	} else {
		for (int64_t i = 0; i < count; i++)
			x[i].integer =
				(int64_t)on_integer(attrs->kind, x[i].integer,
						    x[i].integer < 0 && type != TRIGA_UINT64);
	}
}

static int check_kind(uint32_t kind, const struct triga_value *value)
{
	int err = check_range(kind, 0, ARRAY_SIZE(kinds) - 1, "the unary function's number");

	return err ?: check_class(value, kinds[kind].types, "the input");
}

int unary_check_activation(const struct triga_unary_attrs *attrs, const struct triga_value *value)
{
	if (attrs->kind >= TRIGA_NOT && attrs->kind < ARRAY_SIZE(kinds))
		return triga_fail(-EINVAL, "%s is not an activation", kinds[attrs->kind].name);
	return check_kind(attrs->kind, value);
}

static COLD int unary_infer(struct triga_node *node)
{
	struct triga_value *output = output_like_input(node);

	if (node->attrs.unary.kind == TRIGA_IS_NAN)
		output->type = TRIGA_BOOL;
	return check_kind(node->attrs.unary.kind, node->inputs[0]);
}

static const char *unary_type(const struct triga_node *node)
{
	return kinds[node->attrs.unary.kind].name;
}

static uint64_t unary_flops(const struct triga_node *node)
{
	return node->attrs.unary.kind == TRIGA_IDENTITY ? 0 : flops_per_output(node);
}

static bool unary_view(const struct triga_node *node, const struct triga_view *input,
		       struct triga_view *output)
{
	*output = *input;
	return node->attrs.unary.kind == TRIGA_IDENTITY;
}

static int unary_evaluate(const struct triga_node *node, const void *const *inputs,
			  void *const *outputs, void *scratch)
{
	enum triga_type from = node->inputs[0]->type, to = node->outputs[0]->type;
	int64_t count = value_elements(node->inputs[0]);
	union wide x[CHUNK];

	if (node->op == TRIGA_OP_UNARY && node->attrs.unary.kind == TRIGA_IDENTITY)
		return view_evaluate(node, inputs, outputs, scratch);
	for (int64_t done = 0; done < count; done += CHUNK) {
		int64_t length = min64(count - done, CHUNK);

		elements_load(from, inputs[0], done, 1, length, x);
		if (node->op == TRIGA_OP_UNARY)
			unary_apply(&node->attrs.unary, from, x, length);
		elements_convert(from, to, x, length);
		elements_store(to, outputs[0], done, 1, length, x);
	}
	return 0;
}

const struct op_descriptor op_unary = {
	.name = "unary",
	.attrs_bytes = sizeof(struct triga_unary_attrs),
	.min_inputs = 1,
	.max_inputs = 1,
	.outputs = 1,
	.infer = unary_infer,
	.type = unary_type,
	.flops = unary_flops,
	.evaluate = unary_evaluate,
	.view = unary_view,
};

static COLD int cast_infer(struct triga_node *node)
{
	/* The builder checks the output's type. */
	output_like_input(node)->type = node->attrs.cast.type;
	return 0;
}

const struct op_descriptor op_cast = {
	.name = "cast",
	.attrs_bytes = sizeof(struct triga_cast_attrs),
	.min_inputs = 1,
	.max_inputs = 1,
	.outputs = 1,
	.infer = cast_infer,
	.flops = flops_per_output,
	.evaluate = unary_evaluate,
};
