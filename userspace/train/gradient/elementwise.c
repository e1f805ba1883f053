// SPDX-License-Identifier: MIT
/* At a kink the gradient is the one that PyTorch takes. */
#include "rules.h"

#define GELU_CUBIC 0.044715

static const struct triga_value *is_less(struct triga_graph *graph, const struct triga_value *a,
					 const struct triga_value *b)
{
	return triga_graph_add_binary(graph, TRIGA_LESS, a, b);
}

static const struct triga_value *
where(struct triga_graph *graph, const struct triga_value *condition, const struct triga_value *x)
{
	return choose(graph, condition, x, number_like(graph, x, 0));
}

static const struct triga_value *
unless(struct triga_graph *graph, const struct triga_value *condition, const struct triga_value *x)
{
	return choose(graph, condition, number_like(graph, x, 0), x);
}

/* @dy where @y lies between the bounds. NaN is no bound. */
static const struct triga_value *inside(struct triga_graph *graph, const struct triga_value *y,
					float low, float high, const struct triga_value *dy)
{
	if (low > -INFINITY)
		dy = where(graph, is_less(graph, number_like(graph, y, low), y), dy);
	if (high < INFINITY)
		dy = where(graph, with_number(graph, TRIGA_LESS, y, high), dy);
	return dy;
}

static const struct triga_value *is_positive(struct triga_graph *graph, const struct triga_value *x)
{
	return is_less(graph, number_like(graph, x, 0), x);
}

static const struct triga_value *one_plus(struct triga_graph *graph, const struct triga_value *x)
{
	return with_number(graph, TRIGA_ADD, x, 1);
}

static const struct triga_value *one_minus(struct triga_graph *graph, const struct triga_value *x)
{
	return subtract(graph, number_like(graph, x, 1), x);
}

static const struct triga_value *square(struct triga_graph *graph, const struct triga_value *x)
{
	return triga_graph_add_unary(graph, TRIGA_SQUARE, x);
}

/* @factor * exp(@exponent * x^2) */
static const struct triga_value *bell(struct triga_graph *graph, const struct triga_value *x,
				      double factor, double exponent)
{
	const struct triga_value *power = scaled(graph, square(graph, x), exponent);

	return scaled(graph, triga_graph_add_unary(graph, TRIGA_EXP, power), factor);
}

/* The slope of x * gate(x). */
static const struct triga_value *gated(struct triga_graph *graph, const struct triga_value *x,
				       const struct triga_value *gate,
				       const struct triga_value *gate_slope)
{
	return add(graph, gate, multiply(graph, x, gate_slope));
}

static const struct triga_value *sigmoid_slope(struct triga_graph *graph,
					       const struct triga_value *sigmoid)
{
	return multiply(graph, sigmoid, one_minus(graph, sigmoid));
}

static const struct triga_value *silu_slope(struct triga_graph *graph, const struct triga_value *x)
{
	const struct triga_value *gate = triga_graph_add_unary(graph, TRIGA_SIGMOID, x);

	return gated(graph, x, gate, sigmoid_slope(graph, gate));
}

static const struct triga_value *hard_swish_slope(struct triga_graph *graph,
						  const struct triga_unary_attrs *function,
						  const struct triga_value *x)
{
	struct triga_unary_attrs attrs = { TRIGA_HARD_SIGMOID, function->alpha, function->beta };
	const struct triga_value *gate = TRIGA_ADD_NODE(graph, TRIGA_OP_UNARY, &attrs, x);

	return gated(graph, x, gate, inside(graph, gate, 0, 1, number_like(graph, x, attrs.alpha)));
}

static const struct triga_value *gelu_slope(struct triga_graph *graph, const struct triga_value *x)
{
	const struct triga_value *erf =
		triga_graph_add_unary(graph, TRIGA_ERF, scaled(graph, x, M_SQRT1_2));

	return gated(graph, x, scaled(graph, one_plus(graph, erf), 0.5),
		     bell(graph, x, 1 / sqrt(2 * M_PI), -0.5));
}

/* Its gate, (1 + tanh(u)) / 2, is sigmoid(2 u). */
static const struct triga_value *gelu_tanh_slope(struct triga_graph *graph,
						 const struct triga_value *x)
{
	double factor = 2 * sqrt(2 / M_PI);
	const struct triga_value *term = scaled(graph, square(graph, x), GELU_CUBIC);
	const struct triga_value *inner = multiply(graph, x, one_plus(graph, term));
	const struct triga_value *inner_slope = one_plus(graph, scaled(graph, term, 3));
	const struct triga_value *gate =
		triga_graph_add_unary(graph, TRIGA_SIGMOID, scaled(graph, inner, factor));

	return gated(graph, x, gate,
		     multiply(graph, sigmoid_slope(graph, gate),
			      scaled(graph, inner_slope, factor)));
}

static const struct triga_value *mish_slope(struct triga_graph *graph, const struct triga_value *x)
{
	const struct triga_value *gate = triga_graph_add_unary(
		graph, TRIGA_TANH, triga_graph_add_unary(graph, TRIGA_SOFTPLUS, x));
	const struct triga_value *sigmoid = triga_graph_add_unary(graph, TRIGA_SIGMOID, x);

	return gated(graph, x, gate,
		     multiply(graph, one_minus(graph, square(graph, gate)), sigmoid));
}

static const struct triga_value *elu_slope(struct triga_graph *graph,
					   const struct triga_unary_attrs *function,
					   const struct triga_value *x)
{
	const struct triga_value *below = scaled(graph, triga_graph_add_unary(graph, TRIGA_EXP, x),
						 (double)function->alpha * function->beta);

	return choose(graph, is_positive(graph, x), number_like(graph, x, function->beta), below);
}

static const struct triga_value *slope_of(struct triga_graph *graph,
					  const struct triga_unary_attrs *function,
					  const struct triga_value *x, const struct triga_value *y)
{
	switch (function->kind) {
	case TRIGA_LEAKY_RELU:
		return choose(graph, is_positive(graph, x), number_like(graph, x, 1),
			      number_like(graph, x, function->alpha));
	case TRIGA_ELU:
		return elu_slope(graph, function, x);
	case TRIGA_SIGMOID:
		return sigmoid_slope(graph, y);
	case TRIGA_HARD_SIGMOID:
		return inside(graph, y, 0, 1, number_like(graph, y, function->alpha));
	case TRIGA_SILU:
		return silu_slope(graph, x);
	case TRIGA_HARD_SWISH:
		return hard_swish_slope(graph, function, x);
	case TRIGA_GELU:
		return gelu_slope(graph, x);
	case TRIGA_GELU_TANH:
		return gelu_tanh_slope(graph, x);
	case TRIGA_SOFTPLUS:
		return triga_graph_add_unary(graph, TRIGA_SIGMOID, x);
	case TRIGA_MISH:
		return mish_slope(graph, x);
	case TRIGA_TANH:
		return one_minus(graph, square(graph, y));
	case TRIGA_ERF:
		return bell(graph, x, M_2_SQRTPI, -1);
	case TRIGA_ERFC:
		return bell(graph, x, -M_2_SQRTPI, -1);
	case TRIGA_ERFINV:
		return bell(graph, y, 1 / M_2_SQRTPI, 1);
	case TRIGA_EXP:
		return y;
	case TRIGA_EXPM1:
		return one_plus(graph, y);
	case TRIGA_LOG:
		return triga_graph_add_unary(graph, TRIGA_RECIPROCAL, x);
	case TRIGA_LOG1P:
		return triga_graph_add_unary(graph, TRIGA_RECIPROCAL, one_plus(graph, x));
	case TRIGA_SQRT:
		return divide(graph, number_like(graph, y, 0.5), y);
	case TRIGA_RECIPROCAL:
		return scaled(graph, square(graph, y), -1);
	case TRIGA_SQUARE:
		return scaled(graph, x, 2);
	case TRIGA_ABS:
		return triga_graph_add_unary(graph, TRIGA_SIGN, x);
	case TRIGA_NEG:
		return number_like(graph, y, -1);
	case TRIGA_SIN:
		return triga_graph_add_unary(graph, TRIGA_COS, x);
	case TRIGA_COS:
		return scaled(graph, triga_graph_add_unary(graph, TRIGA_SIN, x), -1);
	case TRIGA_TAN:
		return one_plus(graph, square(graph, y));
	case TRIGA_ATAN:
		return triga_graph_add_unary(graph, TRIGA_RECIPROCAL,
					     one_plus(graph, square(graph, x)));
	default:
		triga_graph_fail(graph, -EOPNOTSUPP, "function %u has no gradient", function->kind);
		return NULL;
	}
}

const struct triga_value *unary_gradient(struct triga_graph *graph,
					 const struct triga_unary_attrs *function,
					 const struct triga_value *x, const struct triga_value *y,
					 const struct triga_value *dy)
{
	switch (function->kind) {
	case TRIGA_IDENTITY:
		return dy;
	case TRIGA_CLIP:
		return inside(graph, y, function->alpha, function->beta, dy);
	case TRIGA_SIGN:
	case TRIGA_FLOOR:
	case TRIGA_CEIL:
	case TRIGA_ROUND:
		return zeros_like(graph, dy);
	default:
		return multiply(graph, dy, slope_of(graph, function, x, y));
	}
}

void unary_rule(struct backward *back)
{
	give(back, 0, unary_gradient(back->graph, back->attrs, back->x, back->y, back->dy));
}

/* Equal inputs get half each. */
static void give_to_winner(struct backward *back, const struct triga_value *b)
{
	struct triga_graph *graph = back->graph;
	const struct triga_value *tie = triga_graph_add_binary(graph, TRIGA_EQUAL, back->x, b);
	const struct triga_value *share =
		choose(graph, tie, scaled(graph, back->dy, 0.5), back->dy);

	for (size_t i = 0; i < 2; i++) {
		const struct triga_value *wins =
			triga_graph_add_binary(graph, TRIGA_EQUAL, input_of(back, i), back->y);

		give(back, i, where(graph, wins, share));
	}
}

static void prelu_rule(struct backward *back, const struct triga_value *slope)
{
	struct triga_graph *graph = back->graph;
	const struct triga_value *positive = is_positive(graph, back->x);

	give(back, 0, choose(graph, positive, back->dy, multiply(graph, back->dy, slope)));
	give(back, 1, unless(graph, positive, multiply(graph, back->dy, back->x)));
}

static void power_rule(struct backward *back, const struct triga_value *given)
{
	struct triga_graph *graph = back->graph;
	const struct triga_value *exponent =
		triga_graph_add_cast(graph, given, triga_value_type(back->x));
	const struct triga_value *slope;

	slope = triga_graph_add_binary(graph, TRIGA_POW, back->x,
				       with_number(graph, TRIGA_SUB, exponent, 1));
	slope = unless(graph, with_number(graph, TRIGA_EQUAL, exponent, 0),
		       multiply(graph, exponent, slope));
	give(back, 0, multiply(graph, back->dy, slope));
	if (!wants(back, 1))
		return;
	slope = multiply(graph, back->y, triga_graph_add_unary(graph, TRIGA_LOG, back->x));
	slope = unless(graph, with_number(graph, TRIGA_EQUAL, back->x, 0), slope);
	give(back, 1,
	     triga_graph_add_cast(graph, multiply(graph, back->dy, slope),
				  triga_value_type(given)));
}

void binary_rule(struct backward *back)
{
	const struct triga_value *a = back->x, *b = input_of(back, 1), *dy = back->dy;
	struct triga_graph *graph = back->graph;

	switch (binary_kind(back->node)) {
	case TRIGA_ADD:
		give(back, 0, dy);
		give(back, 1, dy);
		break;
	case TRIGA_SUB:
		give(back, 0, dy);
		give(back, 1, scaled(graph, summed_like(graph, dy, b), -1));
		break;
	case TRIGA_MUL:
		give(back, 0, multiply(graph, dy, b));
		give(back, 1, multiply(graph, dy, a));
		break;
	case TRIGA_DIV:
		dy = divide(graph, dy, b);
		give(back, 0, dy);
		give(back, 1, scaled(graph, multiply(graph, dy, back->y), -1));
		break;
	case TRIGA_MIN:
	case TRIGA_MAX:
		give_to_winner(back, b);
		break;
	case TRIGA_PRELU:
		prelu_rule(back, b);
		break;
	case TRIGA_POW:
		power_rule(back, b);
		break;
	case TRIGA_MOD:
	case TRIGA_FMOD:
		give(back, 0, dy);
		give(back, 1, multiply(graph, dy, divide(graph, subtract(graph, back->y, a), b)));
		break;
	default:
		refuse(back);
	}
}

void select_rule(struct backward *back)
{
	if (wants(back, 0))
		refuse(back);
	give(back, 1, where(back->graph, back->x, back->dy));
	give(back, 2, unless(back->graph, back->x, back->dy));
}

void cast_rule(struct backward *back)
{
	if (triga_type_is_float(triga_value_type(back->x)))
		give(back, 0,
		     triga_graph_add_cast(back->graph, back->dy, triga_value_type(back->x)));
	else
		refuse(back);
}
