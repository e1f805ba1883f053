// SPDX-License-Identifier: MIT
/* Loads, stores and conversions of elements. */
#include <math.h>
#include <string.h>

#include "ir/element.h"
#include "ir/minifloat.h"

#define DOUBLE_FRACTION_BITS 52
#define DOUBLE_BIAS 1023
#define FLOAT16_FRACTION_BITS 10
#define BFLOAT16_FRACTION_BITS 7

static double from_bfloat16(uint16_t half)
{
	uint32_t bits = (uint32_t)half << 16;
	float number;

	memcpy(&number, &bits, sizeof(number));
	return number;
}

static double from_float16(uint16_t half)
{
	int exponent = half >> FLOAT16_FRACTION_BITS & 0x1f;
	int fraction = half & 0x3ff;
	double magnitude;

	if (exponent == 0x1f)
		magnitude = fraction ? NAN : INFINITY;
	else if (exponent)
		magnitude = (fraction | 0x400) * 0x1p-25 * (1 << exponent);
	else
		magnitude = fraction * 0x1p-24;
	return half & 0x8000 ? -magnitude : magnitude;
}

/* Round once, to nearest even, to a 16-bit float with so many @fraction_bits. */
static uint16_t to_half(double number, int fraction_bits)
{
	uint64_t bits = (union wide){ .real = number }.integer;
	uint64_t hidden_bit = UINT64_C(1) << DOUBLE_FRACTION_BITS;
	uint64_t digits = (bits & (hidden_bit - 1)) | hidden_bit;
	uint16_t sign = bits >> 48 & 0x8000;
	uint16_t infinity = 0x7fff >> fraction_bits << fraction_bits;
	int bias = 0x3fff >> fraction_bits;
	int exponent = (int)(bits >> DOUBLE_FRACTION_BITS & 0x7ff) - DOUBLE_BIAS + bias;
	int shift = DOUBLE_FRACTION_BITS - fraction_bits;

	if (isnan(number))
		return sign | infinity | 1 << (fraction_bits - 1);
	if (exponent > 2 * bias)
		return sign | infinity;
	if (exponent < 1) {
		shift += 1 - exponent;
		exponent = 1;
	}
	if (shift > DOUBLE_FRACTION_BITS + 1)
		return sign;
	digits += (UINT64_C(1) << (shift - 1)) - 1 + (digits >> shift & 1);
	/* The hidden bit, and any carry from rounding, add themselves to the exponent. */
	return sign | (((exponent - 1) << fraction_bits) + (digits >> shift));
}

static uint16_t to_float16(double number)
{
	return to_half(number, FLOAT16_FRACTION_BITS);
}

static uint16_t to_bfloat16(double number)
{
	return to_half(number, BFLOAT16_FRACTION_BITS);
}

/* Each type with its storage, its wide member, and how it is widened and narrowed. */
#define ELEMENT_TYPES(X)                                              \
	X(TRIGA_FLOAT32, float, real, (double), (float))              \
	X(TRIGA_FLOAT16, uint16_t, real, from_float16, to_float16)    \
	X(TRIGA_BFLOAT16, uint16_t, real, from_bfloat16, to_bfloat16) \
	X(TRIGA_FLOAT64, double, real, (double), (double))            \
	X(TRIGA_INT8, int8_t, integer, (int64_t), (int8_t))           \
	X(TRIGA_UINT8, uint8_t, integer, (int64_t), (uint8_t))        \
	X(TRIGA_INT16, int16_t, integer, (int64_t), (int16_t))        \
	X(TRIGA_UINT16, uint16_t, integer, (int64_t), (uint16_t))     \
	X(TRIGA_INT32, int32_t, integer, (int64_t), (int32_t))        \
	X(TRIGA_UINT32, uint32_t, integer, (int64_t), (uint32_t))     \
	X(TRIGA_INT64, int64_t, integer, (int64_t), (int64_t))        \
	X(TRIGA_UINT64, uint64_t, integer, (int64_t), (uint64_t))     \
	X(TRIGA_BOOL, uint8_t, integer, (bool), (bool))

#define LOAD_CASE(name, storage, member, widen, narrow)                  \
	case name: {                                                     \
		const typeof(storage) *items = data;                     \
                                                                         \
		for (int64_t i = 0; i < count; i++)                      \
			wide[i].member = widen(items[first + i * step]); \
		break;                                                   \
	}

#define STORE_CASE(name, storage, member, widen, narrow)                  \
	case name: {                                                      \
		typeof(storage) *items = data;                            \
                                                                          \
		for (int64_t i = 0; i < count; i++)                       \
			items[first + i * step] = narrow(wide[i].member); \
		break;                                                    \
	}

/* The bits of an integer type of less than a byte. */
struct narrow {
	int64_t mask;
	int64_t sign;
};

static struct narrow narrow_of(enum triga_type type)
{
	int64_t top = INT64_C(1) << (triga_type_packed_bits(type) - 1);

	return (struct narrow){ 2 * top - 1, triga_type_is_signed(type) ? top : 0 };
}

static int64_t low_bits(struct narrow narrow, int64_t number)
{
	return ((number & narrow.mask) ^ narrow.sign) - narrow.sign;
}

static void load_bytes(enum triga_type type, const uint8_t *items, int64_t first, int64_t step,
		       int64_t count, union wide *wide)
{
	struct narrow narrow = narrow_of(type);

	for (int64_t i = 0; i < count; i++) {
		if (is_minifloat(type))
			wide[i].real = minifloat_decode(type, items[first + i * step]);
		else
			wide[i].integer = low_bits(narrow, items[first + i * step]);
	}
}

static void store_bytes(enum triga_type type, uint8_t *items, int64_t first, int64_t step,
			int64_t count, const union wide *wide)
{
	struct narrow narrow = narrow_of(type);

	for (int64_t i = 0; i < count; i++) {
		if (is_minifloat(type))
			items[first + i * step] = minifloat_encode(type, wide[i].real);
		else
			items[first + i * step] = low_bits(narrow, wide[i].integer);
	}
}

void elements_load(enum triga_type type, const void *data, int64_t first, int64_t step,
		   int64_t count, union wide *wide)
{
	switch (type) {
		ELEMENT_TYPES(LOAD_CASE)
	case TRIGA_FLOAT8_E4M3FN ... TRIGA_FLOAT6_E3M2:
		load_bytes(type, data, first, step, count, wide);
		break;
	default:
		memset(wide, 0, count * sizeof(*wide));
	}
}

void elements_store(enum triga_type type, void *data, int64_t first, int64_t step, int64_t count,
		    const union wide *wide)
{
	switch (type) {
		ELEMENT_TYPES(STORE_CASE)
	case TRIGA_FLOAT8_E4M3FN ... TRIGA_FLOAT6_E3M2:
		store_bytes(type, data, first, step, count, wide);
		break;
	default:
		break;
	}
}

static void saturate(enum triga_type type, union wide *wide, int64_t count)
{
	bool is_signed = triga_type_is_signed(type);
	uint64_t highest = UINT64_MAX >> (64 - triga_type_packed_bits(type) + is_signed);
	int64_t lowest = is_signed ? -(int64_t)highest - 1 : 0;

	for (int64_t i = 0; i < count; i++) {
		double number = wide[i].real;

		if (type == TRIGA_BOOL)
			wide[i].integer = number != 0;
		else if (isnan(number))
			wide[i].integer = 0;
		else if (number <= (double)lowest)
			wide[i].integer = lowest;
		else if (number >= (double)highest)
			wide[i].integer = (int64_t)highest;
		else
			wide[i].integer = is_signed ? (int64_t)number : (int64_t)(uint64_t)number;
	}
}

static double integer_to_real(enum triga_type from, enum triga_type to, int64_t number)
{
	bool negative = number < 0 && from != TRIGA_UINT64;
	uint64_t magnitude = negative ? -(uint64_t)number : (uint64_t)number;

	/* Fold the bits that a double would lose into one, so that only the store rounds. */
	if (to != TRIGA_FLOAT64 && magnitude >> 53 && magnitude & 0x7ff)
		magnitude = (magnitude & ~UINT64_C(0x7ff)) | 0x800;
	return negative ? -(double)magnitude : (double)magnitude;
}

void elements_convert(enum triga_type from, enum triga_type to, union wide *wide, int64_t count)
{
	bool from_float = triga_type_is_float(from);

	if (from_float == triga_type_is_float(to))
		return;
	if (from_float)
		saturate(to, wide, count);
	for (int64_t i = 0; !from_float && i < count; i++)
		wide[i].real = integer_to_real(from, to, wide[i].integer);
}

void elements_copy(size_t size, void *to, int64_t to_first, const void *from, int64_t from_first,
		   int64_t count)
{
	if (count)
		memcpy((char *)to + to_first * size, (const char *)from + from_first * size,
		       count * size);
}

int wide_compare(enum triga_type type, union wide a, union wide b)
{
	if (type == TRIGA_UINT64)
		return (uint64_t)a.integer < (uint64_t)b.integer ? -1 : a.integer != b.integer;
	if (!triga_type_is_float(type))
		return a.integer < b.integer ? -1 : a.integer != b.integer;
	if (isnan(a.real) || isnan(b.real))
		return !isnan(b.real) - !isnan(a.real);
	return a.real < b.real ? -1 : a.real != b.real;
}

static union wide load_as(enum triga_type as, enum triga_type type, const void *data, int64_t index)
{
	union wide wide;

	elements_load(type, data, index, 1, 1, &wide);
	elements_convert(type, as, &wide, 1);
	return wide;
}

double element_load_float(enum triga_type type, const void *data, int64_t index)
{
	return load_as(TRIGA_FLOAT64, type, data, index).real;
}

int64_t element_load_int(enum triga_type type, const void *data, int64_t index)
{
	return load_as(TRIGA_INT64, type, data, index).integer;
}

void element_store_float(enum triga_type type, void *data, int64_t index, double number)
{
	union wide wide = { .real = number };

	elements_convert(TRIGA_FLOAT64, type, &wide, 1);
	elements_store(type, data, index, 1, 1, &wide);
}

void element_store_int(enum triga_type type, void *data, int64_t index, int64_t number)
{
	union wide wide = { .integer = number };

	elements_convert(TRIGA_INT64, type, &wide, 1);
	elements_store(type, data, index, 1, 1, &wide);
}
