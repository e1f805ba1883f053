// SPDX-License-Identifier: MIT
/* Element types and shapes. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <triga/types.h>

#include "base/util.h"

static const struct type_facts {
	const char *name;
	unsigned int bits;
	bool is_float;
	bool is_signed;
	unsigned int spare_bits;
} types[] = {
	[TRIGA_TYPE_NONE] = { "unknown", 0, false, false },
	[TRIGA_FLOAT32] = { "float32", 32, true, true },
	[TRIGA_FLOAT16] = { "float16", 16, true, true },
	[TRIGA_BFLOAT16] = { "bfloat16", 16, true, true },
	[TRIGA_FLOAT64] = { "float64", 64, true, true },
	[TRIGA_INT8] = { "int8", 8, false, true },
	[TRIGA_UINT8] = { "uint8", 8, false, false },
	[TRIGA_INT16] = { "int16", 16, false, true },
	[TRIGA_UINT16] = { "uint16", 16, false, false },
	[TRIGA_INT32] = { "int32", 32, false, true },
	[TRIGA_UINT32] = { "uint32", 32, false, false },
	[TRIGA_INT64] = { "int64", 64, false, true },
	[TRIGA_UINT64] = { "uint64", 64, false, false },
	[TRIGA_BOOL] = { "bool", 8, false, false },
	[TRIGA_FLOAT8_E4M3FN] = { "float8_e4m3fn", 8, true, true },
	[TRIGA_FLOAT8_E4M3FNUZ] = { "float8_e4m3fnuz", 8, true, true },
	[TRIGA_FLOAT8_E5M2] = { "float8_e5m2", 8, true, true },
	[TRIGA_FLOAT8_E5M2FNUZ] = { "float8_e5m2fnuz", 8, true, true },
	[TRIGA_FLOAT8_E8M0] = { "float8_e8m0fnu", 8, true, true },
	[TRIGA_FLOAT4_E2M1] = { "float4_e2m1fn", 8, true, true, 4 },
	[TRIGA_INT4] = { "int4", 8, false, true, 4 },
	[TRIGA_UINT4] = { "uint4", 8, false, false, 4 },
	[TRIGA_INT2] = { "int2", 8, false, true, 6 },
	[TRIGA_UINT2] = { "uint2", 8, false, false, 6 },
	[TRIGA_FLOAT6_E2M3] = { "float6_e2m3fn", 8, true, true, 2 },
	[TRIGA_FLOAT6_E3M2] = { "float6_e3m2fn", 8, true, true, 2 },
};

static const struct type_facts *facts_of(enum triga_type type)
{
	return &types[(size_t)type < ARRAY_SIZE(types) ? type : TRIGA_TYPE_NONE];
}

const char *triga_type_name(enum triga_type type)
{
	return facts_of(type)->name;
}

unsigned int triga_type_bits(enum triga_type type)
{
	return facts_of(type)->bits;
}

unsigned int triga_type_packed_bits(enum triga_type type)
{
	return facts_of(type)->bits - facts_of(type)->spare_bits;
}

bool triga_type_is_float(enum triga_type type)
{
	return facts_of(type)->is_float;
}

bool triga_type_is_signed(enum triga_type type)
{
	return facts_of(type)->is_signed;
}

static bool has_rank(const struct triga_shape *shape)
{
	return shape->rank >= 0 && shape->rank <= TRIGA_MAX_RANK;
}

int64_t triga_shape_elements(const struct triga_shape *shape)
{
	int64_t elements = 1;

	if (!has_rank(shape))
		return TRIGA_UNKNOWN;
	for (int axis = 0; axis < shape->rank; axis++) {
		if (shape->dims[axis] < 0)
			return TRIGA_UNKNOWN;
		if (__builtin_mul_overflow(elements, shape->dims[axis], &elements))
			elements = INT64_MAX;
	}
	return elements;
}

bool triga_shape_equal(const struct triga_shape *a, const struct triga_shape *b)
{
	if (a->rank != b->rank)
		return false;
	return !has_rank(a) || !memcmp(a->dims, b->dims, a->rank * sizeof(a->dims[0]));
}

const char *triga_shape_text(const struct triga_shape *shape, char text[TRIGA_SHAPE_TEXT])
{
	char *end = stpcpy(text, has_rank(shape) ? "[" : "[...");

	for (int axis = 0; has_rank(shape) && axis < shape->rank; axis++) {
		if (axis)
			end = stpcpy(end, ", ");
		if (shape->dims[axis] < 0)
			end = stpcpy(end, "?");
		else
			end += snprintf(end, sizeof("9223372036854775807"), "%" PRId64,
					shape->dims[axis]);
	}
	stpcpy(end, "]");
	return text;
}
