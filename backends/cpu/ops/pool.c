// SPDX-License-Identifier: MIT
/*
 * Pooling, one axis after the other: the window's rows are combined into one
 * line for each plane, then those lines, and then the columns.
 * Overlapping windows share the first part.
 */
#include "geometry.h"

struct pooling {
	struct geometry geometry;
	enum triga_pool_kind kind;
	int64_t in_stride;
	int64_t out_stride;
	int64_t first_whole; /* the pixels of a row whose windows meet no padding */
	int64_t end_whole;
	size_t rows;
	size_t tasks;
};

static bool has_empty_window(const struct extent *extent)
{
	for (int64_t position = 0; position < extent->out; position++) {
		int64_t first, end;

		extent_taps(extent, position, &first, &end);
		if (first == end)
			return true;
	}
	return false;
}

static bool COLD takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	struct geometry geometry;

	return geometry_read(node, &geometry) && !has_empty_window(&geometry.depth) &&
	       !has_empty_window(&geometry.height) && !has_empty_window(&geometry.width);
}

static int COLD prepare(struct compiler *compiler, struct step *step)
{
	const struct triga_pool_attrs *attrs = triga_node_attrs(step->node);
	struct pooling *pooling = compiler_alloc(compiler, 1, sizeof(*pooling));
	const struct geometry *geometry;
	const struct extent *width;
	int64_t line, planes;

	if (!pooling)
		return -ENOMEM;
	geometry_read(step->node, &pooling->geometry);
	geometry = &pooling->geometry;
	width = &geometry->width;
	pooling->kind = attrs->kind;
	pooling->in_stride = operand_row_stride(step, PORT_DATA);
	pooling->out_stride = operand_row_stride(step, OUTPUT_PORT);
	pooling->first_whole = min64(divide_up(width->before, width->stride), width->out);
	pooling->end_whole = width->out;
	while (pooling->end_whole > pooling->first_whole &&
	       extent_at(width, pooling->end_whole - 1, width->window - 1) >= width->in)
		pooling->end_whole--;
	pooling->rows = geometry->images * geometry->depth.out * geometry->height.out;
	line = width->in * geometry->in_channels;
	planes = min64(geometry->depth.window, geometry->depth.in);
	pooling->tasks =
		min64(tasks_for(compiler->runtime, (double)pooling->rows * (double)(line * planes) *
							   (double)geometry->height.window),
		      pooling->rows);
	step->thread_bytes = planes * line * sizeof(float);
	step->state = pooling;
	return 0;
}

/* What a mean divides by along one axis, where @taps lie inside the input. */
static float divisor(const struct pooling *pooling, const struct extent *extent, int64_t position,
		     int64_t taps)
{
	int64_t room = extent->in + extent->after - extent_at(extent, position, 0);

	if (pooling->kind == TRIGA_POOL_MEAN_PADDED)
		taps = min64(extent->window, divide_up(room, extent->dilation));
	return (float)taps;
}

/* Combine @taps rows, @stride apart, of the window at @position along @extent. */
static void combine_taps(const struct call *call, const struct rows_args *args,
			 const struct extent *extent, int64_t position, int64_t taps,
			 int64_t stride)
{
	const struct pooling *pooling = call->step->state;

	call->kernels->reduce_across(
		args, pooling->kind == TRIGA_POOL_MAX ? TRIGA_REDUCE_MAX : TRIGA_REDUCE_SUM, taps,
		stride, 1 / divisor(pooling, extent, position, taps));
}

/* Combine, for @args->rows windows like the one at @position, the taps along @extent. */
static void combine(const struct call *call, struct rows_args *args, const struct extent *extent,
		    int64_t position, int64_t stride)
{
	int64_t first, end;

	extent_taps(extent, position, &first, &end);
	args->in += extent_at(extent, position, first) * stride;
	combine_taps(call, args, extent, position, end - first,
		     min64(extent->dilation, extent->in) * stride);
}

static void make_line(const struct call *call, int64_t row, float *lines)
{
	const struct pooling *pooling = call->step->state;
	const struct extent *depth = &pooling->geometry.depth, *height = &pooling->geometry.height;
	int64_t channels = pooling->geometry.in_channels, pixels = pooling->geometry.width.in;
	int64_t z = row / height->out % depth->out, image = row / height->out / depth->out;
	int64_t row_stride = pixels * pooling->in_stride, line = pixels * channels, first, end;
	bool is_dense = pooling->in_stride == channels;

	extent_taps(depth, z, &first, &end);
	for (int64_t tap = first; tap < end; tap++) {
		int64_t plane = image * depth->in + extent_at(depth, z, tap);
		struct rows_args args = {
			.rows = is_dense ? 1 : pixels,
			.length = is_dense ? line : channels,
			.in = (const float *)call->inputs[0] + plane * height->in * row_stride,
			.in_stride = pooling->in_stride,
			.out = lines + (tap - first) * line,
			.out_stride = channels,
		};

		combine(call, &args, height, row % height->out, row_stride);
	}
	if (depth->window > 1)
		combine_taps(call, &(struct rows_args){ 1, line, lines, 0, lines, 0 }, depth, z,
			     end - first, line);
}

static void pool_row(const struct call *call, int64_t row, float *line)
{
	const struct pooling *pooling = call->step->state;
	const struct extent *width = &pooling->geometry.width;
	int64_t channels = pooling->geometry.in_channels;
	bool is_one_run = width->stride == 1 && pooling->out_stride == channels;
	struct rows_args args;

	make_line(call, row, line);
	for (int64_t x = 0, pixels; x < width->out; x += pixels) {
		pixels = x == pooling->first_whole ? max64(pooling->end_whole - x, 1) : 1;
		args = (struct rows_args){
			.rows = is_one_run ? 1 : pixels,
			.length = is_one_run ? pixels * channels : channels,
			.in = line,
			.in_stride = min64(width->stride, width->in) * channels,
			.out = (float *)call->outputs[0] +
			       (row * width->out + x) * pooling->out_stride,
			.out_stride = pooling->out_stride,
		};
		combine(call, &args, width, x, channels);
	}
}

static void pool_task(void *user, size_t task, unsigned int thread)
{
	const struct call *call = user;
	const struct pooling *pooling = call->step->state;
	size_t rows = pooling->rows;
	size_t end = part_start(rows, pooling->tasks, task + 1);

	for (size_t row = part_start(rows, pooling->tasks, task); row < end; row++)
		pool_row(call, (int64_t)row, call_thread_memory(call, thread));
}

static int run(const struct call *call)
{
	const struct pooling *pooling = call->step->state;

	triga_pool_run(call->pool, pool_task, (void *)call, pooling->tasks);
	return 0;
}

static bool COLD banding(const struct step *step, struct banding *banding)
{
	geometry_banding(&((const struct pooling *)step->state)->geometry, banding);
	banding->work_bytes = step->thread_bytes;
	return true;
}

static void run_band(const struct call *call, int64_t image, int64_t first, int64_t end)
{
	const struct pooling *pooling = call->step->state;

	for (int64_t y = first; y < end; y++)
		pool_row(call, image * pooling->geometry.height.out + y, (float *)call->shared);
}

const struct cpu_op pool_op = {
	.name = "vector",
	.takes = takes,
	.fits = fits_rows,
	.prepare = prepare,
	.run = run,
	.banding = banding,
	.run_band = run_band,
};
