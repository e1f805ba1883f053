/* SPDX-License-Identifier: MIT */
/* The float types of a byte or less. */
#ifndef TRIGA_IR_MINIFLOAT_H
#define TRIGA_IR_MINIFLOAT_H

#include <triga/types.h>

static inline bool is_minifloat(enum triga_type type)
{
	return type >= TRIGA_FLOAT8_E4M3FN && triga_type_is_float(type);
}

double minifloat_decode(enum triga_type type, uint8_t code);

/* Rounds to the nearest, with ties to even; E8M0, which has no fraction, has them up. */
uint8_t minifloat_encode(enum triga_type type, double number);
double minifloat_largest(enum triga_type type);

#endif
