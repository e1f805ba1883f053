// SPDX-License-Identifier: MIT
/*
 * Which tile, if any. A larger tile multiplies less, but wastes more at the
 * image's edge, costs more to transform, and has larger weights, which decide
 * the late layers: there few tiles share them and they come from memory.
 *
 * Costs are in cycles of a core that starts two vector multiply-adds in each.
 * The thread count has no say, so that all sessions share one set of weights.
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

/* The share of a plain step's time that a paired one takes. */
#define PAIRED_SHARE 0.75

/* Balancing a row for the paired product: for each vector of it, and at its end. */
#define BALANCE_CYCLES 5.0
#define BALANCE_OVERHEAD 20.0

static double plain_row_cycles(double depth, double vectors)
{
	return (depth + TILE_OVERHEAD) * vectors / 2;
}

static double paired_row_cycles(size_t depth, size_t columns)
{
	double vectors = (double)round_up(divide_up(columns, PAIRED_LANES), columns > 32 ? 1 : 2);

	return plain_row_cycles(PAIRED_SHARE * (double)paired_depth(depth) + 2, vectors) +
	       BALANCE_CYCLES * (double)divide_up(depth, PAIRED_LANES) + BALANCE_OVERHEAD;
}

bool pairs_pay(size_t depth, size_t columns)
{
	return paired_row_cycles(depth, columns) <
	       plain_row_cycles((double)depth, (double)divide_up(columns, PAIRED_LANES));
}

/* Fetching overlaps with arithmetic, though not fully. */
static double product_cycles(const struct kernels *kernels, double rows, double depth,
			     double columns)
{
	double arithmetic =
		fmax(rows, 4) * (depth + TILE_OVERHEAD) * columns / (2.0 * (double)kernels->lanes);
	double fetching = depth * columns * sizeof(float) / MEMORY_BYTES_PER_CYCLE;

	return hypot(arithmetic, fetching);
}

int winograd_choose(const struct cpu_runtime *runtime, const struct geometry *geometry)
{
	const struct kernels *kernels = runtime->kernels;
	double in_vectors = (double)divide_up(geometry->in_channels, kernels->lanes);
	double out_vectors = (double)divide_up(geometry->out_channels, kernels->lanes);
	double columns = out_vectors * (double)kernels->lanes,
	       depth = (double)geometry->in_channels;
	int64_t window = geometry->width.window;
	double best = product_cycles(
		kernels, (double)(geometry->images * geometry->height.out * geometry->width.out),
		depth * (double)(window * window), columns);
	int best_size = 0;

	for (int size = (int)window + 1; size <= MAX_WINOGRAD_SIZE; size += 2) {
		int64_t tile = size - window + 1;
		double tiles = (double)(geometry->images * divide_up(geometry->height.out, tile) *
					divide_up(geometry->width.out, tile));
		double cycles = product_cycles(kernels, tiles, depth, columns) +
				tiles * (in_vectors * INPUT_CYCLES + out_vectors * OUTPUT_CYCLES);

		if (cycles * size * size < best) {
			best = cycles * size * size;
			best_size = size;
		}
	}
	return best_size;
}
