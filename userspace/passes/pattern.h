/* SPDX-License-Identifier: MIT */
/* Reading arithmetic that exporters spell in many ways. All of it finds nothing in NULL. */
#ifndef TRIGA_PASSES_PATTERN_H
#define TRIGA_PASSES_PATTERN_H

#include "passes/rewrite.h"

#define MAX_FACTORS 3

/* scale * factors[0] * factors[1] ..., each factor of the product's own shape. */
struct product {
	double scale;
	size_t count;
	const struct triga_value *factors[MAX_FACTORS];
};

/* Read @value as a product, through multiplications, small powers and divisions by a number. */
void read_product(const struct triga_value *value, struct product *product);

/* If @value is x * number, return x and multiply *scale by the number; else return @value. */
const struct triga_value *without_scale(const struct triga_value *value, double *scale);

/* If @value is x + number, return x; else NULL. */
const struct triga_value *without_offset(const struct triga_value *value, double *offset);

/* The input of the unary op of @kind that makes @value; else NULL. */
const struct triga_value *argument_of(const struct triga_value *value, enum triga_unary kind);

/* Whether a scale or bias, which may be absent, is a whole row of @norm or one number for it. */
bool suits_rows(const struct triga_node *norm, const struct triga_value *operand);

/* Whether a file's constant is @exact, written to the usual five digits or more. */
bool is_about(double number, double exact);

#endif
