/* SPDX-License-Identifier: MIT */
/* The inner loops that depend on the host's instructions. All sets give the same bits. */
#ifndef REFNPU_LOOPS_H
#define REFNPU_LOOPS_H

#include <stddef.h>
#include <stdint.h>

#define ROW_GROUP 6
#define TILE_ROWS (2 * ROW_GROUP)
#define TILE_COLUMNS 16

/**
 * struct engine_loops - One set of them.
 * @widen: from fp16.
 * @narrow: to fp16, to nearest with ties to even.
 * @multiply: for each step of @depth in turn, adds to @count rows of @sums the products of the
 *	@rows' values and a row of @panel. @count is ROW_GROUP or TILE_ROWS. The products must
 *	be exact, so that fusing changes nothing.
 * @multiply_pair: the same for ROW_GROUP rows and two panels that lie end to end. It may be NULL.
 */
struct engine_loops {
	void (*widen)(float *out, const uint16_t *in, size_t count);
	void (*narrow)(uint16_t *out, const float *in, size_t count);
	void (*multiply)(float *sums, size_t sums_stride, const float *const *rows, size_t count,
			 const float *panel, size_t depth);
	void (*multiply_pair)(float *sums, size_t sums_stride, const float *const *rows,
			      const float *panels, size_t depth);
};

extern const struct engine_loops engine_loops_portable;

/* The host's sets, the fastest first and the portable one last; NULL after that. */
const struct engine_loops *engine_loops_at(unsigned int index);

#endif
