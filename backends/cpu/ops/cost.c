// SPDX-License-Identifier: MIT
/*
 * Costs are in cycles of a core that starts two vector multiply-adds in each.
 * The thread count has no say, so that all sessions share one set of weights.
 *
 * A larger Winograd tile multiplies less, but wastes more at the image's edge,
 * costs more to transform, and has larger weights, which decide the late layers:
 * there few tiles share them and they come from memory.
 */
#include <math.h>

#include "cost.h"
#include "paired_kernels.h"

#define MEMORY_BYTES_PER_CYCLE 5.0

/* Starting and ending a tile of the GEMM, in steps of its sum. */
#define TILE_OVERHEAD 8

/* For one vector of channels, per point of a tile. */
#define INPUT_CYCLES 4.0
#define OUTPUT_CYCLES 4.0

/* The share of a plain step's time that a paired one takes, and its steps more for each tile. */
#define PAIRED_SHARE 0.79
#define PAIRED_OVERHEAD 2

/* Balancing a row for the paired product: for each vector of it, and at its end. */
#define BALANCE_CYCLES 7.0
#define BALANCE_OVERHEAD 20.0

static double plain_row_cycles(double depth, double vectors)
{
	return (depth + TILE_OVERHEAD) * vectors / 2;
}

static double paired_row_cycles(size_t depth, size_t vectors)
{
	/* By the vectors of the last panel: the narrowest tile has two, and waits for its loads. */
	static const double wasted[] = { 0, 1.5, 0.5, 0 };

	return plain_row_cycles(PAIRED_SHARE * (double)paired_depth(depth) + PAIRED_OVERHEAD,
				(double)vectors + wasted[vectors % ARRAY_SIZE(wasted)]) +
	       BALANCE_CYCLES * (double)divide_up(depth, PAIRED_LANES) + BALANCE_OVERHEAD;
}

bool pairs_pay(size_t depth, size_t columns)
{
	size_t vectors = divide_up(columns, PAIRED_LANES);

	return paired_row_cycles(depth, vectors) < plain_row_cycles((double)depth, (double)vectors);
}

/* Fetching overlaps with arithmetic, though not fully. */
static double product_cycles(const struct cpu_runtime *runtime, double rows, size_t depth,
			     size_t vectors)
{
	double row = plain_row_cycles((double)depth, (double)vectors);
	double bytes = (double)depth * (double)(vectors * runtime->kernels->lanes * sizeof(float));

	if (runtime->paired)
		row = fmin(row, paired_row_cycles(depth, vectors));
	return hypot(fmax(rows, 4) * row, bytes / MEMORY_BYTES_PER_CYCLE);
}

int winograd_choose(const struct cpu_runtime *runtime, const struct geometry *geometry)
{
	size_t depth = geometry->in_channels, lanes = runtime->kernels->lanes;
	size_t vectors = divide_up(geometry->out_channels, lanes);
	double transforms =
		(double)divide_up(depth, lanes) * INPUT_CYCLES + (double)vectors * OUTPUT_CYCLES;
	int64_t window = geometry->width.window;
	double best = product_cycles(
		runtime, (double)(geometry->images * geometry->height.out * geometry->width.out),
		depth * window * window, vectors);
	int best_size = 0;

	for (int size = (int)window + 1; size <= MAX_WINOGRAD_SIZE; size += 2) {
		int64_t tile = size - window + 1;
		double tiles = (double)(geometry->images * divide_up(geometry->height.out, tile) *
					divide_up(geometry->width.out, tile));
		double cycles = product_cycles(runtime, tiles, depth, vectors) + tiles * transforms;

		if (cycles * size * size < best) {
			best = cycles * size * size;
			best_size = size;
		}
	}
	return best_size;
}
