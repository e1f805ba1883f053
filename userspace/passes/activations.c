// SPDX-License-Identifier: MIT
/* Recognises activations of the form scale * x * gate(x) that arrive as several nodes. */
#include <math.h>

#include "passes/pattern.h"

#define GELU_TANH_SLOPE 0.7978845608028654 /* sqrt(2 / pi) */
#define GELU_TANH_CUBIC 0.044715

struct gated {
	const struct triga_value *x;
	const struct triga_value *gate;
	double scale;
};

/* Whether @value is @scale times the @power of @x. */
static bool is_power(const struct triga_value *value, const struct triga_value *x, size_t power,
		     double scale)
{
	struct product product;

	read_product(value, &product);
	for (size_t i = 0; i < product.count; i++) {
		if (product.factors[i] != x)
			return false;
	}
	return product.count == power && is_about(product.scale, scale);
}

/* The argument of f in a gate of 0.5 * (1 + f(argument)). */
static const struct triga_value *inside_half_step(const struct gated *gated, enum triga_unary f)
{
	double offset = 0;
	const struct triga_value *step = without_offset(gated->gate, &offset);

	return offset == 1 && gated->scale == 0.5 ? argument_of(step, f) : NULL;
}

static bool is_gelu(const struct gated *gated, struct triga_unary_attrs *attrs)
{
	attrs->kind = TRIGA_GELU;
	return is_power(inside_half_step(gated, TRIGA_ERF), gated->x, 1, M_SQRT1_2);
}

/* 0.5 * x * erfc(-x / sqrt(2)), as TensorFlow writes it. */
static bool is_gelu_erfc(const struct gated *gated, struct triga_unary_attrs *attrs)
{
	struct product product;

	attrs->kind = TRIGA_GELU;
	read_product(argument_of(gated->gate, TRIGA_ERFC), &product);
	if (gated->scale != 0.5 || product.count != 1)
		return false;
	if (argument_of(product.factors[0], TRIGA_NEG) == gated->x)
		return is_about(product.scale, M_SQRT1_2);
	return product.factors[0] == gated->x && is_about(product.scale, -M_SQRT1_2);
}

static bool is_gelu_tanh(const struct gated *gated, struct triga_unary_attrs *attrs)
{
	double slope = 1;
	const struct triga_node *sum = made_by_binary(
		without_scale(inside_half_step(gated, TRIGA_TANH), &slope), TRIGA_ADD);

	attrs->kind = TRIGA_GELU_TANH;
	for (int side = 0; sum && side < 2; side++) {
		if (sum->inputs[side] == gated->x && is_about(slope, GELU_TANH_SLOPE) &&
		    is_power(sum->inputs[1 - side], gated->x, 3, GELU_TANH_CUBIC))
			return true;
	}
	return false;
}

/* TensorFlow multiplies the sigmoid's argument by a slope, even if that is 1. */
static bool is_silu(const struct gated *gated, struct triga_unary_attrs *attrs)
{
	double slope = 1;
	const struct triga_value *x =
		without_scale(argument_of(gated->gate, TRIGA_SIGMOID), &slope);

	attrs->kind = TRIGA_SILU;
	if (gated->scale != 1)
		return false;
	return argument_of(gated->gate, TRIGA_SIGMOID) == gated->x || (x == gated->x && slope == 1);
}

static bool is_mish(const struct gated *gated, struct triga_unary_attrs *attrs)
{
	attrs->kind = TRIGA_MISH;
	return gated->scale == 1 &&
	       argument_of(argument_of(gated->gate, TRIGA_TANH), TRIGA_SOFTPLUS) == gated->x;
}

/* x * hard_sigmoid(x), or x * clip(x + offset, 0, top) / top. */
static bool is_hard_swish(const struct gated *gated, struct triga_unary_attrs *attrs)
{
	const struct triga_node *sigmoid = made_by_unary(gated->gate, TRIGA_HARD_SIGMOID);
	const struct triga_node *clip = made_by_unary(gated->gate, TRIGA_CLIP);
	double offset, top;

	if (sigmoid) {
		*attrs = sigmoid->attrs.unary;
		attrs->kind = TRIGA_HARD_SWISH;
		return gated->scale == 1 && sigmoid->inputs[0] == gated->x;
	}
	if (!clip || without_offset(clip->inputs[0], &offset) != gated->x)
		return false;
	top = clip->attrs.unary.beta;
	*attrs = (struct triga_unary_attrs){ TRIGA_HARD_SWISH, (float)gated->scale,
					     (float)(offset * gated->scale) };
	return clip->attrs.unary.alpha == 0 && top > 0 && is_about(gated->scale * top, 1);
}

static bool (*const matchers[])(const struct gated *gated, struct triga_unary_attrs *attrs) = {
	is_gelu, is_gelu_erfc, is_gelu_tanh, is_silu, is_mish, is_hard_swish,
};

static const struct triga_value *recognise(struct rewrite *rewrite, const struct triga_node *node)
{
	struct product product;

	if (node->op != TRIGA_OP_BINARY || !triga_type_is_float(node->outputs[0]->type))
		return NULL;
	read_product(node->outputs[0], &product);
	for (int side = 0; side < 2 && product.count == 2; side++) {
		struct gated gated = { product.factors[side], product.factors[1 - side],
				       product.scale };

		for (size_t i = 0; i < ARRAY_SIZE(matchers); i++) {
			struct triga_unary_attrs attrs = { 0 };

			if (matchers[i](&gated, &attrs))
				return TRIGA_ADD_NODE(rewrite->graph, TRIGA_OP_UNARY, &attrs,
						      rewrite_value(rewrite, gated.x));
		}
	}
	return NULL;
}

const struct pass activations_pass = { .visit = recognise };
