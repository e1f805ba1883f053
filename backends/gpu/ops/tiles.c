// SPDX-License-Identifier: MIT
/* The tiles that the products can have, in the order of a cost model; tuning has the last word. */
#include <math.h>
#include <stdio.h>

#include "kernels/depthwise.h"
#include "kernels/gemm.h"
#include "product.h"

/* A tile that should take this many times the best is not tried, lest the GPU be reset. */
#define HOPELESS 8
/* In quads. With more, a thread of an integer product is taken to run out of registers. */
#define MOST_INTEGER_SUMS 16

/* See kernels/gemm.cl. All are powers of two. */
struct tile {
	int rows;
	int quads;
	int down;
	int across;
	int slices;
	int depth;
	int staged;
};

static const struct tile tiles[] = {
	{ 8, 2, 16, 16, 1, 4, 1 }, { 8, 2, 16, 16, 1, 2, 1 }, { 8, 4, 16, 8, 1, 2, 1 },
	{ 8, 2, 16, 8, 1, 4, 1 },  { 8, 1, 8, 16, 1, 4, 1 },  { 4, 1, 16, 16, 1, 8, 1 },
	{ 4, 1, 16, 8, 1, 4, 1 },  { 4, 1, 16, 8, 2, 4, 1 },  { 4, 1, 8, 8, 4, 2, 1 },
	{ 4, 1, 8, 4, 8, 2, 1 },   { 4, 1, 4, 4, 16, 2, 1 },  { 2, 1, 16, 8, 1, 8, 1 },
	{ 4, 1, 8, 8, 1, 1, 0 },   { 4, 2, 16, 4, 1, 1, 0 },  { 4, 1, 8, 8, 4, 2, 0 },
	{ 4, 1, 8, 4, 16, 2, 0 },  { 4, 1, 4, 4, 32, 2, 0 },  { 1, 1, 1, 4, 64, 4, 0 },
	{ 1, 1, 1, 8, 8, 1, 0 },   { 1, 1, 1, 32, 1, 1, 0 },  { 8, 2, 8, 2, 1, 1, 0 },
	{ 8, 4, 8, 1, 1, 1, 0 },   { 8, 4, 4, 2, 1, 1, 0 },   { 4, 4, 16, 1, 1, 1, 0 },
	{ 8, 2, 8, 16, 1, 4, 1 },  { 8, 4, 16, 8, 1, 4, 1 },  { 8, 1, 8, 8, 2, 4, 1 },
	{ 8, 1, 8, 16, 2, 4, 1 },  { 8, 1, 4, 8, 8, 1, 1 },   { 4, 1, 8, 8, 8, 2, 1 },
	{ 4, 1, 8, 16, 2, 4, 1 },  { 4, 1, 8, 4, 16, 1, 1 },  { 8, 4, 2, 4, 1, 1, 0 },
};

static int threads_of(const struct tile *tile)
{
	return tile->down * tile->across * tile->slices;
}

static int64_t groups_of(const struct tile *tile, const struct window_args *args)
{
	return (int64_t)args->batches * DIV_ROUND_UP(args->rows, tile->rows * tile->down) *
	       DIV_ROUND_UP(args->columns, 4 * tile->quads * tile->across);
}

static int64_t stages_of(const struct tile *tile, const struct window_args *args)
{
	return DIV_ROUND_UP((int64_t)args->taps_y * args->taps_x * args->quads,
			    tile->slices * tile->depth) +
	       tile->staged;
}

/* Its operands are float32 in every variant, and each sum takes a second register. */
static bool is_integer(const struct gpu_task *task)
{
	return task->recipe.kernel == &gpu_kernel_integer_gemm;
}

/* In quads. */
static int stage_size(const struct tile *tile)
{
	int depth = tile->slices * tile->depth;

	return tile->rows * tile->down * (depth | 1) + 4 * depth * tile->quads * tile->across;
}

static bool fits(const struct tile *tile, const struct gpu_traits *traits,
		 const struct gpu_task *task)
{
	const struct window_args *args = (const void *)task->uniforms.args;
	uint32_t quad_bytes = task->recipe.variant & GPU_HALF_MATH && !is_integer(task) ? 8 : 16;
	uint32_t sums = tile->slices > 1 ? threads_of(tile) * tile->rows * tile->quads : 0;
	uint32_t stages = tile->staged * 2 * stage_size(tile);
	/* Of a stage in which nothing is unrolled. The start and the end take no more. */
	int64_t sweep_trips = (int64_t)(tile->quads + 2) * (tile->rows + 2);
	int64_t stage_trips = tile->depth * (4 * sweep_trips + 32) + is_integer(task) * sweep_trips;
	int64_t trips =
		stages_of(tile, args) * (traits->features & GPU_KEEPS_LOOPS ? stage_trips : 1);

	return (uint32_t)threads_of(tile) <= traits->group_threads &&
	       (sums > stages ? sums : stages) * quad_bytes <= traits->shared_bytes &&
	       gpu_allows_trips(traits, trips + 2 * stage_trips);
}

/* In cycles of one unit, which is taken to issue for 128 threads at once. */
static double cost_of(const struct tile *tile, const struct gpu_traits *traits,
		      const struct gpu_task *task)
{
	const struct window_args *args = (const void *)task->uniforms.args;
	bool software = traits->features & GPU_SOFTWARE;
	double loads = tile->rows + 4 * tile->quads, threads = threads_of(tile);
	double stage = tile->depth * 16.0 * tile->rows * tile->quads;
	double rounds = ceil((double)groups_of(tile, args) / (double)gpu_units(traits));
	double stages = (double)stages_of(tile, args), ending = 40.0 * tile->rows * tile->quads;

	if (software)
		return rounds * threads * (stages * (stage + 40 * tile->depth * loads) + ending) *
		       (tile->staged || tile->slices > 1 ? 100 : 1);
	if (is_integer(task) && tile->rows * tile->quads > MOST_INTEGER_SUMS)
		stage *= 2;
	if (tile->staged && traits->features & GPU_FAST_SHARED)
		stage += 4 * tile->depth * loads + 12 * stage_size(tile) / threads + 20;
	else
		stage += (tile->staged ? 20 : 12) * tile->depth * loads;
	return rounds * threads / 128 * (stages * stage + ending + 100) + 400 * stages;
}

static const struct tile *ranked_tile(const struct gpu_traits *traits, const struct gpu_task *task,
				      unsigned int rank)
{
	double costs[ARRAY_SIZE(tiles)], bound = INFINITY;
	size_t best = 0;
	int forced = -1;

	/* gpu_plan_tune() refuses a bad value. */
	gpu_setting(GPU_TILE_VARIABLE, &forced);
	if (forced >= 0 && fits(&tiles[forced % ARRAY_SIZE(tiles)], traits, task))
		return rank ? NULL : &tiles[forced % ARRAY_SIZE(tiles)];
	for (size_t i = 0; i < ARRAY_SIZE(tiles); i++)
		costs[i] = fits(&tiles[i], traits, task) ? cost_of(&tiles[i], traits, task) :
							   INFINITY;
	for (unsigned int passed = 0; passed <= rank; passed++) {
		for (size_t i = 0; i < ARRAY_SIZE(tiles); i++)
			best = costs[i] < costs[best] ? i : best;
		if (costs[best] >= bound)
			return NULL;
		bound = fmin(bound, HOPELESS * costs[best] + 1);
		costs[best] = INFINITY;
	}
	return &tiles[best];
}

bool tune_gemm(const struct gpu_traits *traits, struct gpu_task *task, unsigned int rank)
{
	const struct tile *tile = ranked_tile(traits, task, rank);
	int32_t *constants = task->recipe.constants;

	if (!tile)
		return false;
	constants[GROUP_THREADS] = threads_of(tile);
	constants[GEMM_ROWS] = tile->rows;
	constants[GEMM_QUADS] = tile->quads;
	constants[GEMM_DOWN] = tile->down;
	constants[GEMM_ACROSS] = tile->across;
	constants[GEMM_DEPTH] = tile->depth;
	constants[GEMM_STAGED] = tile->staged;
	task->uniforms.groups = (int32_t)groups_of(tile, (const void *)task->uniforms.args);
	snprintf(task->name, sizeof(task->name), "%s %s %dx%dx%d/%d",
		 tile->staged ? "shared" : "direct", task->recipe.kernel->name,
		 tile->rows * tile->down, 4 * tile->quads * tile->across,
		 4 * tile->slices * tile->depth, threads_of(tile));
	return true;
}

bool tune_depthwise(const struct gpu_traits *traits, struct gpu_task *task, unsigned int rank)
{
	static const int orders[2][3] = { { 1, 2, 4 }, { 4, 2, 1 } };
	const struct window_args *args = (const void *)task->uniforms.args;
	bool shares = args->dilation_x == 1 && args->stride_x <= 2 && args->taps_x >= 2 &&
		      args->taps_x <= 7;
	/* Neighbours share a thread where there are threads to spare. */
	bool plenty = traits->features & GPU_SOFTWARE ||
		      (int64_t)args->rows * args->quads >= 2048 * gpu_units(traits);
	int32_t *constants = task->recipe.constants;
	int threads = gpu_plain_threads(traits), pixels;
	int64_t items;

	if (rank >= (shares ? ARRAY_SIZE(orders[0]) : 1))
		return false;
	pixels = shares ? orders[plenty][rank] : 1;
	items = (int64_t)args->rows / args->width * DIV_ROUND_UP(args->width, pixels) * args->quads;
	constants[GROUP_THREADS] = threads;
	constants[DEPTHWISE_PIXELS] = pixels;
	constants[DEPTHWISE_TAPS] = shares ? args->taps_x : 0;
	constants[DEPTHWISE_STEP] = shares ? args->stride_x : 0;
	task->uniforms.groups = (int32_t)DIV_ROUND_UP(items, threads);
	snprintf(task->name, sizeof(task->name), "%s %d", task->recipe.kernel->name, pixels);
	return true;
}
