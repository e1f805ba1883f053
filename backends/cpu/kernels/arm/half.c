// SPDX-License-Identifier: MIT
/*
 * The product in ARMv8.2's float16 arithmetic, which has twice the lanes of float32.
 *
 * Each row of A and each column of B is scaled by a power of two, so far that no run of RUN_STEPS
 * products can overflow. The runs are added up in float32.
 */
#include <float.h>
#include <math.h>

#include "../simd.h"

#define HALF_LANES 8
#define HALF_VECTORS (PANEL_VECTORS / 2)
#define RUN_STEPS 32

/* A row is scaled to below 2 to this power. */
#define ROW_EXPONENT 1
#define LEAST_EXPONENT (-120)

/* Times a small weight, a number below this would vanish. A row may have one among so many. */
#define FAINT 0x1p-12f
#define NUMBERS_PER_FAINT 4

_Static_assert(RUN_STEPS << (ROW_EXPONENT + HALF_WEIGHT_EXPONENT) <= 1 << 15, "a run can overflow");
_Static_assert(HALF_STEPS == HALF_LANES, "a vector of A feeds a step from each lane");

/* NaN if the row has one. */
static float largest_of(const struct gemm_args *args, const float *row)
{
	vec largest = vec_splat(0);

	for (size_t segment = 0; segment < args->segments; segment++) {
		const float *in = row + args->segment_offsets[segment];

		for (size_t at = 0; at < args->depth; at += LANES)
			largest =
				vec_max(largest, vec_abs(vec_load_some(in + at, args->depth - at)));
	}
	return vmaxvq_f32(largest);
}

/* It may write a vector past the row's end, of zeros. False if too many numbers are faint. */
static bool narrow_row(const struct gemm_args *args, const float *row, float factor, float16_t *out)
{
	vec least = vec_splat(FAINT / factor);
	ivec numbers = { 0 }, clear = { 0 };

	for (size_t segment = 0; segment < args->segments; segment++, out += args->depth) {
		const float *in = row + args->segment_offsets[segment];

		for (size_t at = 0; at < args->depth; at += LANES) {
			vec x = vec_load_some(in + at, args->depth - at);

			numbers -= vec_abs(x) > 0;
			clear -= vec_abs(x) > least;
			vst1_f16(out + at, vcvt_f16_f32(x * factor));
		}
	}
	return vaddlvq_s32(numbers - clear) * NUMBERS_PER_FAINT <= vaddlvq_s32(numbers);
}

static bool narrow(const struct gemm_args *args, const struct half_rows *rows)
{
	for (size_t row = 0; row < args->rows; row++) {
		ptrdiff_t line = (ptrdiff_t)((args->line_start + row) / args->line_rows);
		const float *in = args->a + (ptrdiff_t)row * args->a_stride + line * args->line_gap;
		float16_t *out = (float16_t *)rows->data + row * rows->pitch;
		float largest = largest_of(args, in);
		int exponent;

		if (!isfinite(largest))
			return false;
		frexpf(largest, &exponent);
		exponent = (exponent < LEAST_EXPONENT ? LEAST_EXPONENT : exponent) - ROW_EXPONENT;
		rows->scales[row] = ldexpf(1, exponent);
		vst1q_f16(out + rows->pitch - HALF_LANES, vdupq_n_f16(0));
		if (!narrow_row(args, in, 1 / rows->scales[row], out))
			return false;
	}
	return true;
}

#define LANE_CASE(lane)                                      \
	case lane:                                           \
		__asm__("fmla %0.8h, %1.8h, %2.h[" #lane "]" \
			: "+w"(sum)                          \
			: "w"(weights), "x"(factors));       \
		break

/* With the intrinsic, GCC spreads each lane over a register of its own, and runs out of them. */
SIMD_INLINE float16x8_t add_by_lane(float16x8_t sum, float16x8_t weights, float16x8_t factors,
				    int lane)
{
	switch (lane) {
		LANE_CASE(0);
		LANE_CASE(1);
		LANE_CASE(2);
		LANE_CASE(3);
		LANE_CASE(4);
		LANE_CASE(5);
		LANE_CASE(6);
		LANE_CASE(7);
	}
	return sum;
}

/* HALF_STEPS steps from @k on. */
SIMD_INLINE void add_steps(float16x8_t sums[HALF_TILE_ROWS][HALF_VECTORS],
			   const float16_t *const *a, const float16_t *b, size_t k)
{
	float16x8_t factors[HALF_TILE_ROWS];

	for_unrolled(int row = 0; row < HALF_TILE_ROWS; row++)
		factors[row] = vld1q_f16(a[row] + k);
	for_unrolled(int step = 0; step < HALF_STEPS; step++) {
		for_unrolled(int v = 0; v < HALF_VECTORS; v++) {
			float16x8_t weights = vld1q_f16(b + (k + step) * PANEL + v * HALF_LANES);

			for_unrolled(int row = 0; row < HALF_TILE_ROWS; row++)
				sums[row][v] =
					add_by_lane(sums[row][v], weights, factors[row], step);
		}
	}
}

SIMD_INLINE void add_run(vec totals[HALF_TILE_ROWS][PANEL_VECTORS], const float16_t *const *a,
			 const float16_t *b, size_t first, size_t end)
{
	float16x8_t sums[HALF_TILE_ROWS][HALF_VECTORS];

	for_unrolled(int row = 0; row < HALF_TILE_ROWS; row++) {
		for_unrolled(int v = 0; v < HALF_VECTORS; v++)
			sums[row][v] = vdupq_n_f16(0);
	}
	for (size_t k = first; k < end; k += HALF_STEPS)
		add_steps(sums, a, b, k);
	for_unrolled(int row = 0; row < HALF_TILE_ROWS; row++) {
		for_unrolled(int v = 0; v < HALF_VECTORS; v++) {
			totals[row][2 * v] += vcvt_f32_f16(vget_low_f16(sums[row][v]));
			totals[row][2 * v + 1] += vcvt_high_f32_f16(sums[row][v]);
		}
	}
}

static void multiply_tile(const struct gemm_args *args, const struct half_rows *rows,
			  const struct narrow_panel *panel, size_t first, size_t count)
{
	vec totals[HALF_TILE_ROWS][PANEL_VECTORS] = { 0 };
	const float16_t *a[HALF_TILE_ROWS];
	size_t depth = panel->depth;

	/* A row that is lacking is the first once more. */
	for_unrolled(size_t row = 0; row < HALF_TILE_ROWS; row++)
		a[row] = (float16_t *)rows->data + (first + (row < count ? row : 0)) * rows->pitch;
	for (size_t k = 0; k < depth; k += RUN_STEPS)
		add_run(totals, a, panel->codes, k, depth - k < RUN_STEPS ? depth : k + RUN_STEPS);
	for (size_t row = 0; row < count; row++) {
		for_unrolled(int v = 0; v < PANEL_VECTORS; v++)
			totals[row][v] *= vec_at_most(vec_load(panel->scales + v * LANES) *
							      rows->scales[first + row],
						      vec_splat(FLT_MAX));
		finish_row(args, first + row, totals[row]);
	}
}

static void gemm(const struct gemm_args *args, const struct half_rows *rows,
		 const struct narrow_panel *panel)
{
	for (size_t first = 0; first < args->rows; first += HALF_TILE_ROWS) {
		size_t left = args->rows - first;

		multiply_tile(args, rows, panel, first,
			      left < HALF_TILE_ROWS ? left : HALF_TILE_ROWS);
	}
}

const struct half_kernels half_kernels_neon = { narrow, gemm };
