// SPDX-License-Identifier: MIT
/*
 * Packing floats in 16 bits. A panel is of float16, with a power of two for each column, unless
 * that would keep some weight less well than bfloat16 does, which has the range of a float,
 * or a few weights dwarf the rest of their column.
 */
#include <math.h>
#include <string.h>

#include "narrow.h"

#define TILE_ROWS 32
#define LEAST_EXPONENT (-126)

#define SIGN_BIT 0x80000000U
#define INFINITE_BITS 0x7f800000U
#define BFLOAT16_NAN 0x7fc0

#define FLOAT16_LEAST_NORMAL 0x1p-14f
#define FLOAT16_DROPPED_BITS 13
#define FLOAT16_BIAS_CHANGE ((127U - 15) << 23)

/* Below this a float16 has fewer bits than a bfloat16. */
#define FAINT 0x1p-17f

/*
 * Times a small input, a weight below this would vanish in fp16 arithmetic. A column may have one
 * such among so many.
 */
#define SMALL 0x1p-4f
#define WEIGHTS_PER_SMALL 4

/* Its lowest bit is worth as much as that of a subnormal float16. */
#define SUBNORMAL_BASE 0.5f

/* One panel on its way: its rows pass through @tile. */
struct packer {
	struct matrix matrix;
	const float *from;
	float *scales;
	uint16_t *codes;
	float tile[TILE_ROWS * MAX_PANEL];
};

static uint32_t bits_of(float number)
{
	uint32_t bits;

	memcpy(&bits, &number, sizeof(bits));
	return bits;
}

/* To nearest, with ties to even. */
static uint32_t drop_bits(uint32_t bits, int count)
{
	return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

/* The largest numbers round towards zero, and so stay finite. */
static uint16_t to_bfloat16(float number)
{
	uint32_t bits = bits_of(number), rounded = drop_bits(bits, 16);

	if (isnan(number))
		return BFLOAT16_NAN;
	return (rounded << 16 & INFINITE_BITS) == INFINITE_BITS ? bits >> 16 : rounded;
}

/* Of @weight times @factor, which is within range. Clears *@holds if it loses too much. */
static uint16_t to_float16(float weight, float factor, bool *holds)
{
	uint32_t sign = (bits_of(weight) & SIGN_BIT) >> 16;
	float size = fabsf(weight) * factor, based = size + SUBNORMAL_BASE;

	if (size >= FLOAT16_LEAST_NORMAL)
		return sign | drop_bits(bits_of(size) - FLOAT16_BIAS_CHANGE, FLOAT16_DROPPED_BITS);
	if (!(size >= FAINT) && (based - SUBNORMAL_BASE) / factor != fabsf(weight))
		*holds = false;
	return sign | (bits_of(based) - bits_of(SUBNORMAL_BASE));
}

/* Fill the tile with the rows from @first on, and return how many those are. */
static int64_t load_tile(struct packer *packer, int64_t first)
{
	struct matrix part = packer->matrix;

	part.depth = min64(TILE_ROWS, part.depth - first);
	matrix_pack(&part, packer->from + first * part.depth_stride, packer->tile);
	return part.depth;
}

/* False if a weight may round to infinity. A NaN shows later. */
static bool find_scales(struct packer *packer)
{
	int64_t panel = packer->matrix.panel;
	float largest[MAX_PANEL] = { 0 };

	for (int64_t first = 0; first < packer->matrix.depth; first += TILE_ROWS) {
		for (int64_t row = load_tile(packer, first); row--;) {
			for (int64_t column = 0; column < panel; column++) {
				float size = fabsf(packer->tile[row * panel + column]);

				largest[column] = size > largest[column] ? size : largest[column];
			}
		}
	}
	for (int64_t column = 0; column < panel; column++) {
		int exponent;

		if (largest[column] >= 0x1p127f)
			return false;
		frexpf(largest[column], &exponent);
		packer->scales[column] =
			ldexpf(1, (int)max64(exponent - HALF_WEIGHT_EXPONENT, LEAST_EXPONENT));
	}
	return true;
}

static bool pack_float16(struct packer *packer)
{
	int64_t panel = packer->matrix.panel;
	bool holds = find_scales(packer);
	uint16_t *codes = packer->codes;
	float factors[MAX_PANEL];
	int64_t allowance[MAX_PANEL] = { 0 };

	for (int64_t column = 0; column < panel && holds; column++)
		factors[column] = 1 / packer->scales[column];
	for (int64_t first = 0; first < packer->matrix.depth && holds; first += TILE_ROWS) {
		const float *weights = packer->tile;

		for (int64_t rows = load_tile(packer, first); rows; rows--) {
			for (int64_t column = 0; column < panel; column++) {
				float size = fabsf(*weights) * factors[column];

				if (size > 0)
					allowance[column] += size < SMALL ? 1 - WEIGHTS_PER_SMALL :
									    1;
				*codes++ = to_float16(*weights++, factors[column], &holds);
			}
		}
	}
	for (int64_t column = 0; column < panel; column++)
		holds &= allowance[column] >= 0;
	return holds;
}

static void pack_bfloat16(struct packer *packer)
{
	int64_t panel = packer->matrix.panel;

	memset(packer->scales, 0, panel * sizeof(float));
	for (int64_t first = 0; first < packer->matrix.depth; first += TILE_ROWS) {
		for (int64_t at = load_tile(packer, first) * panel; at--;)
			packer->codes[first * panel + at] = to_bfloat16(packer->tile[at]);
	}
}

void halves_pack(const void *user, const void *data, void *packed)
{
	const struct matrix_recipe *recipe = user;
	const struct matrix *matrix = &recipe->matrix;
	int64_t panels = (int64_t)matrix_panels(matrix);
	struct packer packer = { *matrix, .scales = packed };

	packer.codes = (uint16_t *)(packer.scales + recipe->count * panels * matrix->panel);
	for (int64_t i = 0; i < recipe->count * panels; i++) {
		int64_t column = i % panels * matrix->panel;

		packer.matrix.columns = min64(matrix->panel, matrix->columns - column);
		packer.from = (const float *)data + column * matrix->column_stride +
			      i / panels * matrix->depth * matrix->columns;
		if (!pack_float16(&packer))
			pack_bfloat16(&packer);
		memset(packer.codes + matrix->depth * matrix->panel, 0,
		       HALF_STEPS * matrix->panel * sizeof(uint16_t));
		packer.scales += matrix->panel;
		packer.codes += halves_per_panel(matrix);
	}
}
