// SPDX-License-Identifier: MIT
/*
 * Winograd's convolution for square windows of 3, 5 or 7 at stride 1.
 *
 * A block of tiles is transformed, multiplied point by point with a strip of
 * the weights, and transformed back, while it is in the cache. With many tiles
 * each thread takes blocks of its own. With few, the weights outweigh the data,
 * so threads transform one block together and each takes strips of the weights.
 */
#include <stdio.h>

#include "cost.h"
#include "product.h"
#include "winograd.h"

/* A strip is this many output channels, or one panel if that is wider. */
#define STRIP_CHANNELS 32

/* Fewer tiles than this do not pay for fetching the weights once more. */
#define MIN_BLOCK_TILES 16
#define MAX_BLOCK_TILES 72

/* Weights that cannot stay in the cache want so many for each lane, even if those overflow it. */
#define STREAMING_TILES_PER_LANE 2.5

/* Up to so many outputs, all the weights cost a thread less than the tiles of other cores. */
#define OWN_CHANNELS_PER_TILE 4

/* Points lie a cache line more than their size apart, and so in different sets of the cache. */
#define SKEW 16

/* A multiply-add takes half a cycle, and the transforms about half as much again. */
#define BAND_CYCLES_PER_PRODUCT 0.75

struct winograd {
	struct geometry geometry;
	struct triga_unary_attrs activation;
	const struct paired_kernels *paired; /* may be NULL */
	const float *factors;
	const float *weights;
	size_t panel_rows;
	const float *zeros;
	int size;
	int tile;
	size_t across; /* tiles in a row of the image */
	size_t down;
	size_t tiles;
	size_t blocks;
	size_t block_tiles; /* the most */
	size_t strip;
	size_t strips;
	size_t parts; /* tasks that share a block; 0 if each thread has its own */
	size_t spread_stride; /* from tile to tile in the transformed input */
	size_t spread_point;
	size_t product_point;
	int64_t in_stride;
	int64_t out_stride;
	int64_t residual_stride;
};

struct block {
	const struct call *call;
	size_t first;
	size_t count;
	float *spread;
};

struct position {
	int64_t image;
	int64_t y;
	int64_t x;
};

static bool is_plain(const struct extent *extent)
{
	return extent->stride == 1 && extent->dilation == 1;
}

static bool COLD takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	struct geometry geometry;

	return backend->precision != TRIGA_PRECISION_HIGH && backend->memory != TRIGA_MEMORY_LOW &&
	       output_shape(node)->rank == 4 && geometry_read(node, &geometry) &&
	       geometry.groups == 1 && is_plain(&geometry.height) && is_plain(&geometry.width) &&
	       geometry.height.window == geometry.width.window && geometry.width.window % 2 &&
	       geometry.width.window > 1 && geometry.width.window < MAX_WINOGRAD_SIZE &&
	       triga_value_is_constant(triga_node_input(node, PORT_WEIGHTS)) &&
	       triga_type_packed_bits(triga_value_type(triga_node_input(node, PORT_WEIGHTS))) >=
		       8 &&
	       winograd_choose(backend->runtime, &geometry);
}

static size_t weight_count(const struct winograd *winograd)
{
	return (size_t)winograd->size * winograd->size * winograd->geometry.in_channels *
	       winograd->geometry.out_channels;
}

static void plan_blocks(struct winograd *winograd, const struct cpu_runtime *runtime,
			struct step *step)
{
	const struct geometry *geometry = &winograd->geometry;
	size_t points = (size_t)winograd->size * winograd->size, threads = runtime->threads;
	uint64_t tile_bytes =
		(uint64_t)points * (winograd->spread_stride + winograd->strip) * sizeof(float);
	size_t fitting = runtime->cache_bytes * 3 / 5 / tile_bytes;
	size_t block_tiles = min64(max64(fitting, MIN_BLOCK_TILES), MAX_BLOCK_TILES);
	bool has_odd_strips = winograd->strips % threads && winograd->strips < 2 * threads;
	bool has_few_weights = (size_t)geometry->out_channels <=
			       OWN_CHANNELS_PER_TILE * winograd->tiles;
	uint64_t spread_bytes;

	if (weight_count(winograd) * sizeof(float) > runtime->cache_bytes * 5 / 4)
		block_tiles = max64(block_tiles, (int64_t)(STREAMING_TILES_PER_LANE *
							   (double)runtime->kernels->lanes));
	winograd->blocks = max64(winograd->tiles / block_tiles, 1);
	if (threads > 1 && winograd->blocks < threads &&
	    winograd->tiles < (size_t)geometry->out_channels && winograd->strips > 1 &&
	    !((has_odd_strips || has_few_weights) &&
	      winograd->tiles >= threads * MIN_BLOCK_TILES * 3 / 2))
		winograd->parts = threads;
	else
		winograd->blocks = min64(round_up(winograd->blocks, threads), winograd->tiles);
	block_tiles = divide_up(winograd->tiles, winograd->blocks);
	winograd->block_tiles = block_tiles;
	winograd->spread_point = round_up(block_tiles * winograd->spread_stride, 2 * SKEW) + SKEW;
	winograd->product_point = round_up(block_tiles * winograd->strip, 2 * SKEW) + SKEW;
	spread_bytes = (uint64_t)points * winograd->spread_point * sizeof(float);
	step->thread_bytes = (uint64_t)points * winograd->product_point * sizeof(float);
	if (winograd->parts)
		step->shared_bytes = spread_bytes;
	else
		step->thread_bytes += spread_bytes;
}

static int COLD prepare(struct compiler *compiler, struct step *step)
{
	const struct triga_conv_attrs *attrs = triga_node_attrs(step->node);
	struct winograd *winograd = compiler_alloc(compiler, 1, sizeof(*winograd));
	struct winograd_recipe recipe = { "points", .panel = compiler->kernels->panel };
	const struct geometry *geometry;
	uint64_t floats;
	int err;

	if (!winograd)
		return -ENOMEM;
	step->state = winograd;
	geometry_read(step->node, &winograd->geometry);
	geometry = &winograd->geometry;
	winograd->zeros = compiler_alloc(compiler, geometry->in_channels, sizeof(float));
	if (!winograd->zeros)
		return -ENOMEM;
	winograd->activation = attrs->activation;
	winograd->size = winograd_choose(compiler->runtime, geometry);
	winograd->tile = winograd->size - (int)geometry->width.window + 1;
	winograd->across = divide_up(geometry->width.out, winograd->tile);
	winograd->down = divide_up(geometry->height.out, winograd->tile);
	winograd->tiles = geometry->images * winograd->down * winograd->across;
	winograd->strip = round_up(STRIP_CHANNELS, recipe.panel);
	winograd->strips = divide_up(geometry->out_channels, winograd->strip);
	winograd->spread_stride = round_up(geometry->in_channels, compiler->kernels->lanes);
	winograd->panel_rows = geometry->in_channels;
	if (compiler->runtime->paired && pairs_pay(geometry->in_channels, geometry->out_channels)) {
		winograd->paired = compiler->runtime->paired;
		winograd->spread_stride = paired_pitch(geometry->in_channels);
		winograd->panel_rows = paired_panel_rows(geometry->in_channels);
	}
	winograd->in_stride = operand_row_stride(step, PORT_DATA);
	winograd->out_stride = operand_row_stride(step, OUTPUT_PORT);
	winograd->residual_stride = operand_row_stride(step, PORT_RESIDUAL);
	plan_blocks(winograd, compiler->runtime, step);
	snprintf(step->kernel, sizeof(step->kernel), "winograd F(%d,%d)%s", winograd->tile,
		 (int)geometry->width.window, winograd->paired ? " paired" : "");

	recipe.size = winograd->size;
	recipe.window = geometry->width.window;
	recipe.in_channels = geometry->in_channels;
	recipe.out_channels = geometry->out_channels;
	recipe.strip = winograd->strip;
	recipe.panel_rows = winograd->panel_rows;
	recipe.paired = winograd->paired;
	floats = winograd_factor_floats(&recipe) +
		 recipe.size * recipe.size * recipe.panel_rows *
			 round_up(recipe.out_channels, recipe.panel);
	err = pack_as_floats(compiler, step, PORT_WEIGHTS, winograd_pack, &recipe,
			     offsetof(struct winograd_recipe, paired), floats * sizeof(float),
			     (const void **)&winograd->factors);
	winograd->weights = floats_at(winograd->factors, (int64_t)winograd_factor_floats(&recipe));
	return err;
}

static struct position position_of(const struct winograd *winograd, size_t tile)
{
	return (struct position){
		.image = (int64_t)(tile / winograd->across / winograd->down),
		.y = (int64_t)(tile / winograd->across % winograd->down) * winograd->tile,
		.x = (int64_t)(tile % winograd->across) * winograd->tile,
	};
}

static void advance(const struct winograd *winograd, struct position *at)
{
	at->x += winograd->tile;
	if (at->x < winograd->geometry.width.out)
		return;
	at->x = 0;
	at->y += winograd->tile;
	if (at->y < winograd->geometry.height.out)
		return;
	at->y = 0;
	at->image++;
}

static void balance_tiles(const struct block *block, size_t first, size_t end)
{
	const struct winograd *winograd = block->call->step->state;
	struct gemm_args args = {
		.rows = end - first,
		.depth = winograd->geometry.in_channels,
		.segments = 1,
		.segment_offsets = one_segment,
		.a_stride = (ptrdiff_t)winograd->spread_stride,
		.line_rows = end - first,
	};

	for (size_t point = 0; point < (size_t)winograd->size * winograd->size; point++) {
		float *rows = block->spread + point * winograd->spread_point +
			      first * winograd->spread_stride;

		args.a = rows;
		winograd->paired->balance_rows(
			&args, winograd->factors + point * winograd->spread_stride, rows);
	}
}

/* Transform the block's tiles from @first to @end. */
static void spread_tiles(const struct block *block, size_t first, size_t end)
{
	const struct winograd *winograd = block->call->step->state;
	const struct extent *height = &winograd->geometry.height,
			    *width = &winograd->geometry.width;
	struct position at = position_of(winograd, block->first + first);
	const float *in = block->call->inputs[PORT_DATA];
	struct winograd_input_args args;

	args.size = winograd->size;
	args.channels = winograd->geometry.in_channels;
	args.point_stride = (ptrdiff_t)winograd->spread_point;
	for (size_t tile = first; tile < end; tile++, advance(winograd, &at)) {
		int64_t top = at.y - height->before, left = at.x - width->before;
		const float **pixel = args.pixels;

		for (int64_t y = top; y < top + args.size; y++) {
			int64_t row = (at.image * height->in + y) * width->in;
			uint64_t limit = y >= 0 && y < height->in ? width->in : 0;

			for (int64_t x = left; x < left + args.size; x++)
				*pixel++ = (uint64_t)x < limit ?
						   in + (row + x) * winograd->in_stride :
						   winograd->zeros;
		}
		args.out = block->spread + tile * winograd->spread_stride;
		block->call->kernels->winograd_input(&args);
	}
	if (winograd->paired)
		balance_tiles(block, first, end);
}

static void multiply_points(const struct block *block, size_t column, size_t columns,
			    float *products)
{
	const struct winograd *winograd = block->call->step->state;
	const struct kernels *kernels = block->call->kernels;
	size_t rows = winograd->panel_rows, points = (size_t)winograd->size * winograd->size;
	struct gemm_args args = {
		.rows = block->count,
		.columns = round_up(columns, kernels->lanes),
		.depth = winograd->geometry.in_channels,
		.segments = 1,
		.segment_offsets = one_segment,
		.a_stride = (ptrdiff_t)winograd->spread_stride,
		.line_rows = block->count,
		.b_next = winograd->weights + column * points * rows,
		.panel_stride = rows * kernels->panel,
		.out_stride = (ptrdiff_t)winograd->strip,
	};
	size_t point_floats = round_up(columns, kernels->panel) * rows;

	for (size_t point = 0; point < points; point++) {
		args.a = block->spread + point * winograd->spread_point;
		args.b = args.b_next;
		args.b_next = args.b + point_floats;
		args.out = products + point * winograd->product_point;
		(winograd->paired ? winograd->paired->gemm : kernels->gemm)(&args);
	}
}

static void gather_tiles(const struct block *block, size_t column, size_t columns,
			 const float *products)
{
	const struct call *call = block->call;
	const struct winograd *winograd = call->step->state;
	int64_t height = winograd->geometry.height.out, width = winograd->geometry.width.out;
	struct position at = position_of(winograd, block->first);
	struct winograd_output_args args = {
		.size = winograd->size,
		.tile = winograd->tile,
		.channels = columns,
		.point_stride = (ptrdiff_t)winograd->product_point,
		.out_stride = winograd->out_stride,
		.image_width = width,
		.epilogue = epilogue_for(call, &winograd->activation, winograd->residual_stride),
	};
	const float *residual = floats_at(args.epilogue.residual, (int64_t)column);

	args.epilogue.bias = floats_at(args.epilogue.bias, (int64_t)column);
	for (size_t tile = 0; tile < block->count; tile++, advance(winograd, &at)) {
		int64_t pixel = (at.image * height + at.y) * width + at.x;

		args.height = (int)min64(args.tile, height - at.y);
		args.width = (int)min64(args.tile, width - at.x);
		args.in = products + tile * winograd->strip;
		args.out = (float *)call->outputs[0] + pixel * args.out_stride + column;
		args.epilogue.residual = floats_at(residual, pixel * winograd->residual_stride);
		call->kernels->winograd_output(&args);
		for (int64_t y = 0; y < args.height && !args.epilogue.clamps; y++)
			activate(call->kernels, &winograd->activation,
				 args.out + y * width * args.out_stride, args.width, columns,
				 args.out_stride);
	}
}

static void convolve_strip(const struct block *block, size_t strip, float *products)
{
	const struct winograd *winograd = block->call->step->state;
	size_t column = strip * winograd->strip;
	size_t columns = min64(winograd->strip, winograd->geometry.out_channels - column);

	multiply_points(block, column, columns, products);
	gather_tiles(block, column, columns, products);
}

/* Block @index of so many @blocks that the @tiles from @origin on are cut into. */
static struct block block_at(const struct call *call, size_t origin, size_t tiles, size_t blocks,
			     size_t index)
{
	size_t first = part_start(tiles, blocks, index);

	return (struct block){ call, origin + first, part_start(tiles, blocks, index + 1) - first,
			       (float *)call->shared };
}

static void convolve_alone(struct block block, float *memory)
{
	const struct winograd *winograd = block.call->step->state;

	block.spread = memory + winograd->product_point * winograd->size * winograd->size;
	spread_tiles(&block, 0, block.count);
	for (size_t strip = 0; strip < winograd->strips; strip++)
		convolve_strip(&block, strip, memory);
}

static void block_task(void *user, size_t index, unsigned int thread)
{
	const struct call *call = user;
	const struct winograd *winograd = call->step->state;

	convolve_alone(block_at(call, 0, winograd->tiles, winograd->blocks, index),
		       call_thread_memory(call, thread));
}

static void strip_task(void *user, size_t strip, unsigned int thread)
{
	const struct block *block = user;

	convolve_strip(block, strip, call_thread_memory(block->call, thread));
}

static void spread_task(void *user, size_t part, unsigned int thread)
{
	const struct block *block = user;
	const struct winograd *winograd = block->call->step->state;

	spread_tiles(block, part_start(block->count, winograd->parts, part),
		     part_start(block->count, winograd->parts, part + 1));
}

static int run(const struct call *call)
{
	const struct winograd *winograd = call->step->state;

	if (!winograd->parts) {
		triga_pool_run(call->pool, block_task, (void *)call, winograd->blocks);
		return 0;
	}
	for (size_t index = 0; index < winograd->blocks; index++) {
		struct block block = block_at(call, 0, winograd->tiles, winograd->blocks, index);

		triga_pool_run(call->pool, spread_task, &block, winograd->parts);
		triga_pool_run(call->pool, strip_task, &block, winograd->strips);
	}
	return 0;
}

static bool COLD banding(const struct step *step, struct banding *banding)
{
	const struct winograd *winograd = step->state;
	const struct geometry *geometry = &winograd->geometry;
	size_t weights = weight_count(winograd);

	geometry_banding(geometry, banding);
	banding->granule = winograd->tile;
	banding->cycles = (double)weights * (double)winograd->tiles * BAND_CYCLES_PER_PRODUCT;
	banding->weight_bytes = weights * sizeof(float);
	banding->work_bytes = step->shared_bytes + step->thread_bytes;
	return true;
}

static void run_band(const struct call *call, int64_t image, int64_t first, int64_t end)
{
	const struct winograd *winograd = call->step->state;
	size_t origin = (image * winograd->down + first / winograd->tile) * winograd->across;
	size_t tiles = divide_up(end - first, winograd->tile) * winograd->across;
	size_t blocks = divide_up(tiles, winograd->block_tiles);

	for (size_t index = 0; index < blocks; index++)
		convolve_alone(block_at(call, origin, tiles, blocks, index), (float *)call->shared);
}

const struct cpu_op winograd_op = {
	.name = "winograd",
	.takes = takes,
	.fits = fits_rows,
	.overwrites = 1 << PORT_RESIDUAL,
	.prepare = prepare,
	.run = run,
	.banding = banding,
	.run_band = run_band,
};
