// SPDX-License-Identifier: MIT
/*
 * The transforms of F(4x4, 3x3), as in Lavin and Gray, "Fast algorithms for convolutional neural
 * networks" (2015). The points are 0, infinity, and plus and minus two that round less than theirs.
 */
#include "simd.h"

#define NEAR 0.625F
#define FAR 1.5F
#define BOTH (NEAR * NEAR * FAR * FAR)
#define EITHER (NEAR * NEAR + FAR * FAR)

#define INPUT_ROW(p, q)                               \
	{                                             \
		0, -(p) * (q) * (q), -(q) * (q), p, 1 \
	}
#define OUTPUT_ROW(p)                            \
	{                                        \
		1, p, (p) * (p), (p) * (p) * (p) \
	}
#define SHARE(p, q) (0.5F / ((p) * (p) - (q) * (q)))
#define WEIGHTS_ROW(p, q)                                                 \
	{                                                                 \
		SHARE(p, q) / ((p) * (p)), SHARE(p, q) / (p), SHARE(p, q) \
	}

/* Each has a row for each point. */
static const float of_input[POINTS][POINTS] = {
	{ BOTH, 0, -EITHER, 0, 1 }, INPUT_ROW(NEAR, FAR),  INPUT_ROW(-NEAR, FAR),
	INPUT_ROW(FAR, NEAR),	    INPUT_ROW(-FAR, NEAR), { 0, BOTH, 0, -EITHER, 0, 1 },
};

static const float of_output[POINTS][POINTS] = {
	{ 1 },		 OUTPUT_ROW(NEAR), OUTPUT_ROW(-NEAR),
	OUTPUT_ROW(FAR), OUTPUT_ROW(-FAR), { 0, 0, 0, 1 },
};

static const float of_weights[POINTS][POINTS] = {
	{ 1 / BOTH },		WEIGHTS_ROW(NEAR, FAR),	 WEIGHTS_ROW(-NEAR, FAR),
	WEIGHTS_ROW(FAR, NEAR), WEIGHTS_ROW(-FAR, NEAR), { 0, 0, 1 },
};

/* Number @index of the product of @factors, or if @back of their transpose, and @count vectors. */
SIMD_INLINE vec combine(const float factors[POINTS][POINTS], bool back, int index,
			const vec *vectors, int count)
{
	bool is_first = true;
	vec sum = { 0 };

	for_unrolled(int i = 0; i < count; i++) {
		float factor = back ? factors[i][index] : factors[index][i];

		if (factor == 0)
			continue;
		sum = is_first ? vectors[i] * factor : vec_fma(vectors[i], vec_splat(factor), sum);
		is_first = false;
	}
	return sum;
}

SIMD_INLINE bool is_inside(const struct patch *patch, int row, int column)
{
	return patch->inside >> (row * POINTS + column) & 1;
}

SIMD_INLINE int64_t pixel_at(const struct patch *patch, int row, int column)
{
	return patch->first_pixel + row * patch->row_step + column * patch->column_step;
}

SIMD_INLINE void to_points(const float factors[POINTS][POINTS], int side, struct patch patch,
			   const float *pixels, float *points)
{
	for (size_t channel = 0; channel < patch.channels; channel += LANES) {
		vec line[POINTS], halfway[POINTS][POINTS];
		float *to = points + channel;

		for_unrolled(int column = 0; column < side; column++) {
			for_unrolled(int row = 0; row < side; row++)
				line[row] =
					!is_inside(&patch, row, column) ?
						vec_splat(0) :
						vec_load(pixels + pixel_at(&patch, row, column) +
								 channel,
							 LANES);
			for_unrolled(int row = 0; row < POINTS; row++)
				halfway[row][column] = combine(factors, false, row, line, side);
		}
		for (int row = 0; row < POINTS; row++) {
			for_unrolled(int column = 0; column < POINTS;
				     column++, to += patch.point_step)
				vec_store(to, combine(factors, false, column, halfway[row], side),
					  LANES);
		}
	}
}

SIMD_INLINE void to_pixels(const float factors[POINTS][POINTS], int side, struct patch patch,
			   const float *points, float *pixels)
{
	for (size_t channel = 0; channel < patch.channels; channel += LANES) {
		vec line[POINTS], halfway[POINTS][POINTS];
		const float *from = points + channel;

		for (int row = 0; row < POINTS; row++) {
			for_unrolled(int column = 0; column < POINTS;
				     column++, from += patch.point_step)
				line[column] = vec_load(from, LANES);
			for_unrolled(int column = 0; column < side; column++)
				halfway[column][row] = combine(factors, true, column, line, POINTS);
		}
		for_unrolled(int column = 0; column < side; column++) {
			for_unrolled(int row = 0; row < side; row++) {
				if (is_inside(&patch, row, column))
					vec_store(pixels + pixel_at(&patch, row, column) + channel,
						  combine(factors, true, row, halfway[column],
							  POINTS),
						  LANES);
			}
		}
	}
}

void KERNEL(transform)(enum transform kind, const struct patch *patch, const float *from, float *to)
{
	if (kind == FROM_INPUT)
		to_points(of_input, POINTS, *patch, from, to);
	else if (kind == FROM_OUTPUT)
		to_points(of_output, TILE_SIDE, *patch, from, to);
	else if (kind == FROM_WEIGHTS)
		to_points(of_weights, KERNEL_SIDE, *patch, from, to);
	else if (kind == TO_OUTPUT)
		to_pixels(of_output, TILE_SIDE, *patch, from, to);
	else
		to_pixels(of_weights, KERNEL_SIDE, *patch, from, to);
}
