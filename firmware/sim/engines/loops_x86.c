// SPDX-License-Identifier: MIT
#include "loops.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,fma,f16c")))
#define LANES 8

AVX2 static void widen(float *out, const uint16_t *in, size_t count)
{
	size_t i = 0;

	for (; i + LANES <= count; i += LANES)
		_mm256_storeu_ps(out + i, _mm256_cvtph_ps(_mm_loadu_si128((const void *)(in + i))));
	engine_loops_portable.widen(out + i, in + i, count - i);
}

AVX2 static void narrow(uint16_t *out, const float *in, size_t count)
{
	size_t i = 0;

	for (; i + LANES <= count; i += LANES)
		_mm_storeu_si128((void *)(out + i), _mm256_cvtps_ph(_mm256_loadu_ps(in + i),
								    _MM_FROUND_TO_NEAREST_INT));
	engine_loops_portable.narrow(out + i, in + i, count - i);
}

AVX2 static void multiply_group(float *sums, size_t sums_stride, const float *const *rows,
				const float *panel, size_t depth)
{
	__m256 left[ROW_GROUP], right[ROW_GROUP];

#pragma GCC unroll 6
	for (size_t row = 0; row < ROW_GROUP; row++) {
		left[row] = _mm256_loadu_ps(sums + row * sums_stride);
		right[row] = _mm256_loadu_ps(sums + row * sums_stride + LANES);
	}
	for (size_t step = 0; step < depth; step++) {
		__m256 left_weights = _mm256_loadu_ps(panel + step * TILE_COLUMNS);
		__m256 right_weights = _mm256_loadu_ps(panel + step * TILE_COLUMNS + LANES);

#pragma GCC unroll 6
		for (size_t row = 0; row < ROW_GROUP; row++) {
			__m256 input = _mm256_set1_ps(rows[row][step]);

			left[row] = _mm256_fmadd_ps(input, left_weights, left[row]);
			right[row] = _mm256_fmadd_ps(input, right_weights, right[row]);
		}
	}
#pragma GCC unroll 6
	for (size_t row = 0; row < ROW_GROUP; row++) {
		_mm256_storeu_ps(sums + row * sums_stride, left[row]);
		_mm256_storeu_ps(sums + row * sums_stride + LANES, right[row]);
	}
}

static void multiply(float *sums, size_t sums_stride, const float *const *rows, size_t count,
		     const float *panel, size_t depth)
{
	for (size_t row = 0; row < count; row += ROW_GROUP)
		multiply_group(sums + row * sums_stride, sums_stride, rows + row, panel, depth);
}

__attribute__((target("avx512f"))) static void multiply_wide(float *sums, size_t sums_stride,
							     const float *const *rows, size_t count,
							     const float *panel, size_t depth)
{
	__m512 tile[TILE_ROWS];

	if (count < TILE_ROWS) {
		multiply_group(sums, sums_stride, rows, panel, depth);
		return;
	}
#pragma GCC unroll 12
	for (size_t row = 0; row < TILE_ROWS; row++)
		tile[row] = _mm512_loadu_ps(sums + row * sums_stride);
	for (size_t step = 0; step < depth; step++) {
		__m512 weights = _mm512_loadu_ps(panel + step * TILE_COLUMNS);

#pragma GCC unroll 12
		for (size_t row = 0; row < TILE_ROWS; row++)
			tile[row] = _mm512_fmadd_ps(_mm512_set1_ps(rows[row][step]), weights,
						    tile[row]);
	}
#pragma GCC unroll 12
	for (size_t row = 0; row < TILE_ROWS; row++)
		_mm512_storeu_ps(sums + row * sums_stride, tile[row]);
}

/* Each input that is loaded serves two products, so that loads do not set the pace. */
__attribute__((target("avx512f"))) static void multiply_pair(float *sums, size_t sums_stride,
							     const float *const *rows,
							     const float *panels, size_t depth)
{
	__m512 left[ROW_GROUP], right[ROW_GROUP];

#pragma GCC unroll 6
	for (size_t row = 0; row < ROW_GROUP; row++) {
		left[row] = _mm512_loadu_ps(sums + row * sums_stride);
		right[row] = _mm512_loadu_ps(sums + row * sums_stride + TILE_COLUMNS);
	}
	for (size_t step = 0; step < depth; step++) {
		__m512 left_weights = _mm512_loadu_ps(panels + step * TILE_COLUMNS);
		__m512 right_weights = _mm512_loadu_ps(panels + (depth + step) * TILE_COLUMNS);

#pragma GCC unroll 6
		for (size_t row = 0; row < ROW_GROUP; row++) {
			__m512 input = _mm512_set1_ps(rows[row][step]);

			left[row] = _mm512_fmadd_ps(input, left_weights, left[row]);
			right[row] = _mm512_fmadd_ps(input, right_weights, right[row]);
		}
	}
#pragma GCC unroll 6
	for (size_t row = 0; row < ROW_GROUP; row++) {
		_mm512_storeu_ps(sums + row * sums_stride, left[row]);
		_mm512_storeu_ps(sums + row * sums_stride + TILE_COLUMNS, right[row]);
	}
}
#endif

const struct engine_loops *engine_loops_at(unsigned int index)
{
#ifdef __x86_64__
	static const struct engine_loops avx512 = { widen, narrow, multiply_wide, multiply_pair };
	static const struct engine_loops avx2 = { widen, narrow, multiply };
	unsigned int unused, features = 0;

	__get_cpuid(1, &unused, &unused, &features, &unused);
	if (__builtin_cpu_supports("avx2") && features & bit_FMA && features & bit_F16C) {
		if (__builtin_cpu_supports("avx512f") && !index--)
			return &avx512;
		if (!index--)
			return &avx2;
	}
#endif
	return index ? NULL : &engine_loops_portable;
}
