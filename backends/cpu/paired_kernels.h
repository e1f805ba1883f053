/* SPDX-License-Identifier: MIT */
/*
 * The paired product, for cores that add vectors beside their multiply-adds.
 *
 * a0 b0 + a1 b1 = (a0 + b1)(a1 + b0) - a0 a1 - b0 b1 (Winograd, 1968), and the last two terms
 * belong to a row of A or a column of B alone. Of every three terms of a sum two go that way, so
 * three take two adds and two multiply-adds.
 *
 * Its error goes by the sizes of the whole row and column, not of each term. So powers of two bring
 * each row and column of B to a size of 1, and each row of A, once it has the factors of B's rows.
 */
#ifndef TRIGA_CPU_PAIRED_KERNELS_H
#define TRIGA_CPU_PAIRED_KERNELS_H

#include "kernels.h"

#define PAIRED_TILE_ROWS 5
#define PAIRED_GROUP 3
#define PAIRED_LANES 16

/* What stands before the rows of a panel, and after the numbers of a row of A. */
enum {
	PAIRED_SCALE,
	PAIRED_OWN_TERMS,
	PAIRED_EXTRAS
};

/* Zeros fill up the last group. */
static inline size_t paired_depth(size_t depth)
{
	return (depth + PAIRED_GROUP - 1) / PAIRED_GROUP * PAIRED_GROUP;
}

/* The floats of a row of A, and of the factors. */
static inline size_t paired_pitch(size_t depth)
{
	return (paired_depth(depth) + PAIRED_EXTRAS + PAIRED_LANES - 1) / PAIRED_LANES *
	       PAIRED_LANES;
}

static inline size_t paired_panel_rows(size_t depth)
{
	return PAIRED_EXTRAS + paired_depth(depth);
}

/**
 * struct paired_kernels - They use the panels of the float kernels that they go with.
 * @balance_weights: finish so many @panels in place, whose @depth rows are filled in, and write
 *	their @factors. After those stands what a row of A needs to be paired with them.
 * @balance_rows: write the A of @args to @rows, which may be that A if its rows have that pitch.
 * @gemm: for an A of such rows, in one line and one segment. Where a tile has a row that
 *	cannot be paired accurately, it takes the terms one by one.
 */
struct paired_kernels {
	void (*balance_weights)(float *panels, size_t count, size_t panel_stride, size_t depth,
				float *factors);
	void (*balance_rows)(const struct gemm_args *args, const float *factors, float *rows);
	void (*gemm)(const struct gemm_args *args);
};

extern const struct paired_kernels paired_kernels_avx512;

void paired_balance_weights_avx512(float *panels, size_t count, size_t panel_stride, size_t depth,
				   float *factors);
void paired_balance_rows_avx512(const struct gemm_args *args, const float *factors, float *rows);

#endif
