// SPDX-License-Identifier: MIT
#include <string.h>

#include "loops.h"

#define HALF_INFINITY 0x7c00U
#define HALF_QUIET 0x200U
#define FLOAT_INFINITY 0x7f800000U
#define EXTRA_BITS 13 /* of a float's fraction */
#define EXTRA_BIAS (112U << 23) /* of its exponent */

union word {
	uint32_t bits;
	float value;
};

static void widen(float *out, const uint16_t *in, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint32_t magnitude = in[i] & 0x7fffU;
		union word word = { .bits = (magnitude << EXTRA_BITS) + EXTRA_BIAS };

		if (magnitude < 0x400)
			word.value = (float)magnitude * 0x1p-24F;
		if (magnitude >= HALF_INFINITY)
			word.bits |= FLOAT_INFINITY;
		if (magnitude > HALF_INFINITY)
			word.bits |= HALF_QUIET << EXTRA_BITS;
		word.bits |= (in[i] & 0x8000U) << 16;
		out[i] = word.value;
	}
}

static uint32_t narrow_magnitude(union word word)
{
	const union word half = { .value = 0.5F };
	uint32_t odd = word.bits >> EXTRA_BITS & 1;

	if (word.bits > FLOAT_INFINITY)
		return HALF_INFINITY | HALF_QUIET | (word.bits >> EXTRA_BITS & 0x3ff);
	if (word.value >= 0x1p16F)
		return HALF_INFINITY;
	if (word.value >= 0x1p-14F)
		return (word.bits - EXTRA_BIAS + 0xfff + odd) >> EXTRA_BITS;
	/* Floats near a half are as far apart as fp16's subnormals, so the sum rounds for us. */
	word.value += half.value;
	return word.bits - half.bits;
}

static void narrow(uint16_t *out, const float *in, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		union word word = { .value = in[i] };
		uint32_t sign = word.bits >> 16 & 0x8000;

		word.bits &= 0x7fffffff;
		out[i] = sign | narrow_magnitude(word);
	}
}

static void multiply(float *sums, size_t sums_stride, const float *const *rows, size_t count,
		     const float *panel, size_t depth)
{
	for (size_t row = 0; row < count; row += 2) {
		const float *first = rows[row], *second = rows[row + 1];
		float upper[TILE_COLUMNS], lower[TILE_COLUMNS];

		memcpy(upper, sums + row * sums_stride, sizeof(upper));
		memcpy(lower, sums + (row + 1) * sums_stride, sizeof(lower));
		for (size_t step = 0; step < depth; step++) {
			for (size_t column = 0; column < TILE_COLUMNS; column++) {
				upper[column] += first[step] * panel[step * TILE_COLUMNS + column];
				lower[column] += second[step] * panel[step * TILE_COLUMNS + column];
			}
		}
		memcpy(sums + row * sums_stride, upper, sizeof(upper));
		memcpy(sums + (row + 1) * sums_stride, lower, sizeof(lower));
	}
}

const struct engine_loops engine_loops_portable = { widen, narrow, multiply };
