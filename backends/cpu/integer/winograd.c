// SPDX-License-Identifier: MIT
/*
 * A 3x3 convolution of bytes with 16 multiplies for 4 outputs, in place of 36. The transforms of
 * F(2x2, 3x3) only add, once the weights' is doubled, so the sums are exactly 4 times too large.
 */
#include <string.h>

#include "centring.h"

#define WINDOW 3
#define TAPS ((size_t)WINDOW * WINDOW)
#define MOST_CHANNELS (INT32_MAX / 4 / WINDOW / WINDOW / UINT8_MAX / UINT8_MAX)
#define LEAST_CHANNELS 16

/* With fewer, the weights, which grow 3.6 times, take as long to read as is saved. */
#define LEAST_TILES 24
#define MOST_BLOCK_TILES 48

/* Keeps the points of a tile out of one set of the cache. */
#define POINT_GAP 32

/* Multiply-adds that take as long as copying a float. */
#define PRODUCTS_PER_COPY 10

struct winograd {
	const struct byte_kernels *kernels;
	struct geometry geometry;
	struct ending ending;
	const int16_t *weights;
	int64_t in_stride;
	int64_t out_stride;
	size_t tiles;
	size_t tile_blocks;
	size_t column_blocks;
	size_t block_tiles; /* at most */
	size_t point_stride;
	size_t padding_at;
};

static int64_t tiles_along(const struct extent *extent)
{
	return (extent->out + 1) / 2;
}

static int64_t count_tiles(const struct geometry *geometry)
{
	return geometry->images * tiles_along(&geometry->height) * tiles_along(&geometry->width);
}

static bool is_plain(const struct extent *extent)
{
	return extent->window == WINDOW && extent->stride == 1 && extent->dilation == 1 &&
	       extent->out > 2;
}

static bool COLD takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	struct geometry geometry;

	return backend->runtime->byte_kernels->winograd && backend->memory != TRIGA_MEMORY_LOW &&
	       is_bytes(triga_node_output(node, 0)) && output_shape(node)->rank == 4 &&
	       can_centre_weights(node) && ending_takes(node) &&
	       geometry_measure(node, &geometry) && geometry.groups == 1 &&
	       is_plain(&geometry.height) && is_plain(&geometry.width) &&
	       min64(geometry.in_channels, geometry.out_channels) >= LEAST_CHANNELS &&
	       geometry.in_channels <= MOST_CHANNELS && geometry.in_channels % 2 == 0 &&
	       count_tiles(&geometry) >= LEAST_TILES;
}

static void spread_taps(const int *taps, size_t step, int *points)
{
	points[0] = 2 * taps[0];
	points[step] = taps[0] + taps[step] + taps[2 * step];
	points[2 * step] = taps[0] - taps[step] + taps[2 * step];
	points[3 * step] = 2 * taps[2 * step];
}

/* One output channel's weights for one input channel. Returns their sum. */
static int pack_window(const struct centring *recipe, const uint8_t *from, int zero, int16_t *to)
{
	size_t channels = recipe->depth / TAPS;
	int taps[TAPS], lines[BYTE_TILE_SIDE * WINDOW], points[BYTE_TILE_POINTS], sum = 0;

	for (size_t tap = 0; tap < TAPS; tap++) {
		taps[tap] = byte_value(from[tap * channels], recipe->is_signed) - zero;
		sum += taps[tap];
	}
	for (size_t x = 0; x < WINDOW; x++)
		spread_taps(taps + x, WINDOW, lines + x);
	for (size_t y = 0; y < BYTE_TILE_SIDE; y++)
		spread_taps(lines + y * WINDOW, 1, points + y * BYTE_TILE_SIDE);
	for (size_t point = 0; point < BYTE_TILE_POINTS; point++)
		to[point * (channels * recipe->lanes)] = (int16_t)points[point];
	return sum;
}

static uint64_t packed_bytes(const struct centring *recipe)
{
	return round_up(recipe->channels, recipe->lanes) *
	       (sizeof(int32_t) + recipe->depth / TAPS * BYTE_TILE_POINTS * sizeof(int16_t));
}

static void pack(const void *user, const void *data, void *packed)
{
	const struct centring *recipe = user;
	size_t inputs = recipe->depth / TAPS, panel = recipe->lanes;
	int32_t *sums = packed;
	int16_t *weights = (int16_t *)(sums + round_up(recipe->channels, panel));

	memset(packed, 0, packed_bytes(recipe));
	for (size_t first = 0; first < recipe->channels; first += panel) {
		size_t end = min64(first + panel, recipe->channels);

		for (size_t k = 0; k < inputs; k++) {
			int16_t *to = weights + k / 2 * 2 * panel + k % 2;

			for (size_t column = first; column < end; column++, to += 2)
				sums[column] += pack_window(
					recipe, (const uint8_t *)data + column * recipe->depth + k,
					centring_zero(recipe, column), to);
		}
		weights += panel * inputs * BYTE_TILE_POINTS;
	}
}

static size_t sums_bytes(const struct winograd *winograd)
{
	return winograd->block_tiles * BYTE_TILE_POINTS * winograd->kernels->panel *
	       sizeof(int32_t);
}

static size_t spread_bytes(const struct winograd *winograd)
{
	return BYTE_TILE_POINTS * winograd->point_stride * sizeof(int16_t);
}

static void plan_blocks(struct winograd *winograd, const struct cpu_runtime *runtime)
{
	const struct geometry *geometry = &winograd->geometry;
	size_t rows = winograd->kernels->tile_rows, runs = winograd->tiles / rows;
	size_t tile_terms = BYTE_TILE_POINTS * geometry->in_channels;
	size_t fitting = runtime->cache_bytes / 2 / (tile_terms * sizeof(int16_t));
	size_t block_runs = min64(max64(fitting, LEAST_TILES), MOST_BLOCK_TILES) / rows;
	size_t tasks =
		tasks_for(runtime, (double)winograd->tiles * (double)tile_terms *
					   (double)geometry->out_channels / PRODUCTS_PER_COPY);
	size_t threads = min64(tasks, runtime->threads);

	winograd->tile_blocks = divide_up(runs, block_runs);
	winograd->column_blocks = 1;
	if (winograd->tile_blocks >= threads)
		winograd->tile_blocks = min64(round_up(winograd->tile_blocks, threads), runs);
	else
		winograd->column_blocks =
			min64(divide_up(threads, winograd->tile_blocks),
			      divide_up(geometry->out_channels, winograd->kernels->panel));
	winograd->block_tiles = (divide_up(runs, winograd->tile_blocks) + 1) * rows;
	winograd->point_stride = winograd->block_tiles * geometry->in_channels + POINT_GAP;
}

static int COLD prepare(struct compiler *compiler, struct step *step)
{
	struct winograd *winograd = compiler_alloc(compiler, 1, sizeof(*winograd));
	struct centring recipe = { "byte winograd", compiler->runtime->byte_kernels->panel };
	int err;

	if (!winograd)
		return -ENOMEM;
	step->state = winograd;
	winograd->kernels = compiler->runtime->byte_kernels;
	geometry_measure(step->node, &winograd->geometry);
	winograd->in_stride = operand_row_stride(step, PORT_DATA);
	winograd->out_stride = operand_row_stride(step, OUTPUT_PORT);
	winograd->tiles = count_tiles(&winograd->geometry);
	plan_blocks(winograd, compiler->runtime);
	step->thread_bytes = sums_bytes(winograd) + spread_bytes(winograd) +
			     winograd->block_tiles * BYTE_TILE_OUTPUTS * sizeof(void *);
	err = centring_prepare(&recipe, pack, packed_bytes, &winograd->ending, compiler, step);
	if (err)
		return err;
	winograd->weights =
		(const int16_t *)(winograd->ending.weight_sums + winograd->ending.padded);
	winograd->padding_at = step->shared_bytes;
	step->shared_bytes += winograd->geometry.in_channels;
	return 0;
}

struct job {
	const struct call *call;
	struct byte_winograd_args args;
};

/* The index of pixel (@y, @x) of an @image, in a tensor of @height by @width; -1 outside it. */
static int64_t pixel_at(int64_t image, int64_t y, int64_t x, int64_t height, int64_t width)
{
	return y < 0 || y >= height || x < 0 || x >= width ? -1 : (image * height + y) * width + x;
}

static void start_tile(const struct call *call, int64_t tile, int16_t *spread, uint8_t **outputs)
{
	const struct winograd *winograd = call->step->state;
	const struct extent *height = &winograd->geometry.height,
			    *width = &winograd->geometry.width;
	int64_t line = tile / tiles_along(width), image = line / tiles_along(height);
	int64_t x = tile % tiles_along(width) * 2, y = line % tiles_along(height) * 2;
	const uint8_t *in = call->inputs[PORT_DATA], *pixels[BYTE_TILE_POINTS];

	for (int i = 0; i < BYTE_TILE_POINTS; i++) {
		int64_t at = pixel_at(image, y - height->before + i / BYTE_TILE_SIDE,
				      x - width->before + i % BYTE_TILE_SIDE, height->in,
				      width->in);

		pixels[i] = at < 0 ? (uint8_t *)call->shared + winograd->padding_at :
				     in + at * winograd->in_stride;
	}
	for (int i = 0; i < BYTE_TILE_OUTPUTS; i++) {
		int64_t at = pixel_at(image, y + i / 2, x + i % 2, height->out, width->out);

		outputs[i] = at < 0 ? NULL :
				      (uint8_t *)call->outputs[0] + at * winograd->out_stride;
	}
	winograd->kernels->spread(pixels, winograd->geometry.in_channels,
				  is_signed(call->step->inputs), spread, winograd->point_stride);
}

/* Blocks are whole runs of the kernel's rows, and the last takes what is left. */
static size_t block_start(const struct winograd *winograd, size_t block)
{
	size_t rows = winograd->kernels->tile_rows;

	if (block == winograd->tile_blocks)
		return winograd->tiles;
	return part_start(winograd->tiles / rows, winograd->tile_blocks, block) * rows;
}

static void convolve_block(void *user, size_t task, unsigned int thread)
{
	const struct job *job = user;
	const struct winograd *winograd = job->call->step->state;
	size_t block = task / winograd->column_blocks, strip = task % winograd->column_blocks;
	size_t panel = winograd->kernels->panel, columns = winograd->geometry.out_channels;
	size_t panels = divide_up(columns, panel), first = block_start(winograd, block);
	char *memory = call_thread_memory(job->call, thread);
	int16_t *spread = (int16_t *)(memory + sums_bytes(winograd));
	uint8_t **outputs = (uint8_t **)((char *)spread + spread_bytes(winograd));
	struct byte_winograd_args args = job->args;

	args.tiles = block_start(winograd, block + 1) - first;
	args.sums = (int32_t *)memory;
	args.spread = spread;
	args.outputs = outputs;
	for (size_t i = 0; i < args.tiles; i++)
		start_tile(job->call, (int64_t)(first + i), spread + i * args.channels,
			   outputs + i * BYTE_TILE_OUTPUTS);
	for (size_t i = part_start(panels, winograd->column_blocks, strip);
	     i < part_start(panels, winograd->column_blocks, strip + 1); i++) {
		args.column = i * panel;
		args.columns = min64(panel, columns - args.column);
		args.weights = winograd->weights + args.column * args.channels * BYTE_TILE_POINTS;
		winograd->kernels->winograd(&args);
	}
}

static int run(const struct call *call)
{
	const struct winograd *winograd = call->step->state;
	struct job job = { call };

	job.args = (struct byte_winograd_args){
		.channels = winograd->geometry.in_channels,
		.point_stride = winograd->point_stride,
		.terms = ending_terms(&winograd->ending, call, winograd->ending.weight_sums),
		.rounding = ending_rounding(&winograd->ending, call),
	};
	memset(call->shared + winograd->padding_at, byte_input(call, TRIGA_PRODUCT_X_ZERO, 0),
	       job.args.channels);
	triga_pool_run(call->pool, convolve_block, &job,
		       winograd->tile_blocks * winograd->column_blocks);
	return 0;
}

const struct cpu_op integer_winograd_op = {
	.name = "int8 winograd",
	.takes = takes,
	.fits = fits_byte_rows,
	.prepare = prepare,
	.run = run,
};
