/* SPDX-License-Identifier: MIT */
/* The inner loops that depend on the host's instructions. All sets give the same bits. */
#ifndef REFNPU_LOOPS_H
#define REFNPU_LOOPS_H

#include <stddef.h>
#include <stdint.h>

#define TILE_ROWS 6
#define TILE_COLUMNS 16

/**
 * struct engine_loops - One set of them.
 * @widen: from fp16.
 * @narrow: to fp16, to nearest with ties to even.
 * @multiply: for each step of @depth in turn, adds to a tile of @sums the products of a column of
 *	@rows and a row of @panel. The products must be exact, so that fusing changes nothing.
 */
struct engine_loops {
	void (*widen)(float *out, const uint16_t *in, size_t count);
	void (*narrow)(uint16_t *out, const float *in, size_t count);
	void (*multiply)(float *sums, size_t sums_stride, const float *rows, size_t rows_stride,
			 const float *panel, size_t depth);
};

extern const struct engine_loops engine_loops_portable;

/* The portable ones, if the host has no better. */
const struct engine_loops *engine_loops_best(void);

#endif
