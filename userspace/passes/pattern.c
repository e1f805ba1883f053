// SPDX-License-Identifier: MIT
#include <math.h>

#include "passes/pattern.h"

#define MAX_PRODUCT_DEPTH 4

/* The operand of @node beside a number, if the number does not broadcast it. */
static const struct triga_value *beside_number(const struct triga_node *node, bool commutes,
					       double *number)
{
	for (int side = 0; node && side <= (commutes ? 1 : 0); side++) {
		if (triga_value_scalar(node->inputs[1 - side], number) && isfinite(*number) &&
		    triga_shape_equal(&node->inputs[side]->shape, &node->outputs[0]->shape))
			return node->inputs[side];
	}
	return NULL;
}

const struct triga_value *without_scale(const struct triga_value *value, double *scale)
{
	const struct triga_value *rest;
	double number;

	rest = beside_number(made_by_binary(value, TRIGA_MUL), true, &number);
	if (rest) {
		*scale *= number;
		return rest;
	}
	rest = beside_number(made_by_binary(value, TRIGA_DIV), false, &number);
	if (rest && number != 0) {
		*scale /= number;
		return rest;
	}
	return value;
}

const struct triga_value *without_offset(const struct triga_value *value, double *offset)
{
	return beside_number(made_by_binary(value, TRIGA_ADD), true, offset);
}

const struct triga_value *argument_of(const struct triga_value *value, enum triga_unary kind)
{
	const struct triga_node *node = made_by_unary(value, kind);

	return node ? node->inputs[0] : NULL;
}

bool suits_rows(const struct triga_node *norm, const struct triga_value *operand)
{
	const struct triga_shape *whole = &norm->outputs[0]->shape;
	bool varies = false, repeats = false;

	for (int back = 1; operand && back <= whole->rank; back++) {
		int axis = operand->shape.rank - back;

		if (!(norm->attrs.norm.axes >> (back - 1) & 1) ||
		    whole->dims[whole->rank - back] == 1)
			continue;
		if (axis >= 0 && operand->shape.dims[axis] != 1)
			varies = true;
		else
			repeats = true;
	}
	return !varies || !repeats;
}

bool is_about(double number, double exact)
{
	return fabs(number - exact) <= 2e-5 * fabs(exact);
}

static void add_factor(struct product *product, const struct triga_value *value, int times)
{
	for (; times; times--, product->count++) {
		if (product->count < MAX_FACTORS)
			product->factors[product->count] = value;
	}
}

static void collect(const struct triga_value *value, struct product *product, int depth)
{
	const struct triga_node *multiply = made_by_binary(value, TRIGA_MUL);
	const struct triga_value *rest;
	double exponent;

	/* A value that others read too is a factor, however it was made. */
	if (depth > MAX_PRODUCT_DEPTH || (depth && value->readers != 1)) {
		add_factor(product, value, 1);
		return;
	}
	rest = without_scale(value, &product->scale);
	if (rest != value) {
		collect(rest, product, depth + 1);
		return;
	}
	if (multiply &&
	    triga_shape_equal(&multiply->inputs[0]->shape, &multiply->inputs[1]->shape)) {
		collect(multiply->inputs[0], product, depth + 1);
		collect(multiply->inputs[1], product, depth + 1);
		return;
	}
	rest = beside_number(made_by_binary(value, TRIGA_POW), false, &exponent);
	if (rest && exponent == 3)
		add_factor(product, rest, 3);
	else if (argument_of(value, TRIGA_SQUARE))
		add_factor(product, argument_of(value, TRIGA_SQUARE), 2);
	else
		add_factor(product, value, 1);
}

void read_product(const struct triga_value *value, struct product *product)
{
	*product = (struct product){ .scale = 1 };
	if (value)
		collect(value, product, 0);
	if (product->count > MAX_FACTORS)
		product->count = 0;
}
