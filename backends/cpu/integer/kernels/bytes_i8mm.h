/* SPDX-License-Identifier: MIT */
/*
 * NEON with i8mm, which multiplies two rows by two columns. So while they are summed, the two
 * vectors of a pair of rows hold a 2 by 2 square each.
 */
#include "bytes_arm.h"

#define BYTE_ROWS 4
#define GROUP 8
#define MULTIPLIES_SQUARES

SIMD_INLINE void multiply_groups(ivec sums[BYTE_ROWS][PANEL_VECTORS], const uint8_t *a,
				 ptrdiff_t a_stride, const int8_t *b, int rows, int vectors)
{
	int8x16_t pairs[BYTE_ROWS / 2];

	for_unrolled(int row = 0; row < rows; row += 2)
		pairs[row / 2] = vreinterpretq_s8_u8(vcombine_u8(
			vld1_u8(a + row * a_stride), vld1_u8(a + (row + 1) * a_stride)));
	for_unrolled(int half = 0; half < 2 * vectors; half++, b += 2 * GROUP) {
		int8x16_t weights = vld1q_s8(b);

		for_unrolled(int row = 0; row < rows; row += 2) {
			ivec *square = &sums[row + half % 2][half / 2];

			*square = (ivec)vmmlaq_s32((int32x4_t)*square, pairs[row / 2], weights);
		}
	}
}

/* From rows to squares, or back. */
SIMD_INLINE void order_sums(ivec sums[BYTE_ROWS][PANEL_VECTORS], int rows, int vectors)
{
	for_unrolled(int row = 0; row < rows; row += 2) {
		for_unrolled(int v = 0; v < vectors; v++) {
			int64x2_t left = (int64x2_t)sums[row][v],
				  right = (int64x2_t)sums[row + 1][v];

			sums[row][v] = (ivec)vzip1q_s64(left, right);
			sums[row + 1][v] = (ivec)vzip2q_s64(left, right);
		}
	}
}
