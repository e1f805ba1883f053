// SPDX-License-Identifier: MIT
#include <math.h>

#include "ir/minifloat.h"

#define E8M0_BIAS 127
#define E8M0_NAN 0xff

/* Too large for any type with a fraction, and small enough for an int. */
#define BEYOND_ALL 0x1p20

/*
 * The codes are without their @sign. Above the @largest comes the one for an @overflow.
 * A type whose @nan is its sign has no negative zero.
 */
static const struct format {
	uint8_t fraction_bits;
	uint8_t bias;
	uint8_t sign;
	uint8_t largest;
	uint8_t overflow;
	uint8_t nan;
} formats[] = {
	[TRIGA_FLOAT8_E4M3FN] = { 3, 7, 0x80, 0x7e, 0x7f, 0x7f },
	[TRIGA_FLOAT8_E4M3FNUZ] = { 3, 8, 0x80, 0x7f, 0x80, 0x80 },
	[TRIGA_FLOAT8_E5M2] = { 2, 15, 0x80, 0x7b, 0x7c, 0x7e },
	[TRIGA_FLOAT8_E5M2FNUZ] = { 2, 16, 0x80, 0x7f, 0x80, 0x80 },
	[TRIGA_FLOAT8_E8M0] = { .largest = E8M0_NAN - 1 },
	[TRIGA_FLOAT4_E2M1] = { 1, 1, 0x08, 0x07, 0x07, 0x00 },
	[TRIGA_FLOAT6_E2M3] = { 3, 1, 0x20, 0x1f, 0x1f, 0x00 },
	[TRIGA_FLOAT6_E3M2] = { 2, 3, 0x20, 0x1f, 0x1f, 0x00 },
};

double minifloat_decode(enum triga_type type, uint8_t code)
{
	const struct format *format = &formats[type];
	unsigned int size = code & (format->sign - 1), one = 1u << format->fraction_bits;
	unsigned int exponent = size >> format->fraction_bits;
	double magnitude;

	if (type == TRIGA_FLOAT8_E8M0)
		return code == E8M0_NAN ? NAN : ldexp(1, code - E8M0_BIAS);
	if (format->nan == format->sign && code == format->nan)
		return NAN;
	if (size > format->largest)
		magnitude = size == format->overflow && size != format->nan ? INFINITY : NAN;
	else if (exponent)
		magnitude = (double)((uint64_t)(one + size % one) << (exponent - 1));
	else
		magnitude = size;
	magnitude /= one << (format->bias - 1);
	return code & format->sign ? -magnitude : magnitude;
}

static uint8_t encode_power(double number)
{
	int exponent;

	if (!(number > 0) || number >= 0x1.8p127)
		return E8M0_NAN;
	if (frexp(number, &exponent) < 0.75)
		exponent--;
	return exponent < -E8M0_BIAS ? 0 : exponent + E8M0_BIAS;
}

uint8_t minifloat_encode(enum triga_type type, double number)
{
	const struct format *format = &formats[type];
	double magnitude = fmin(fabs(number), BEYOND_ALL);
	int exponent = 1 - format->bias;
	int code;

	if (type == TRIGA_FLOAT8_E8M0)
		return encode_power(number);
	if (isnan(number))
		return format->nan;
	if (magnitude > 0 && ilogb(magnitude) > exponent)
		exponent = ilogb(magnitude);
	/* The leading digit, and any carry from rounding, add themselves to the exponent. */
	code = ((exponent + format->bias - 1) << format->fraction_bits) +
	       (int)nearbyint(ldexp(magnitude, format->fraction_bits - exponent));
	if (code > format->largest)
		code = format->overflow;
	return signbit(number) && (code || format->nan != format->sign) ? code | format->sign :
									  code;
}

double minifloat_largest(enum triga_type type)
{
	return minifloat_decode(type, formats[type].largest);
}
