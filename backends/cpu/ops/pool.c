// SPDX-License-Identifier: MIT
/*
 * Pooling, one axis after the other: the window's rows are combined into one
 * line, and then its columns. Overlapping windows share the first part.
 */
#include "geometry.h"

struct pooling {
	struct geometry geometry;
	enum triga_pool_kind kind;
	int64_t in_stride;
	int64_t out_stride;
	int64_t first_whole; /* the pixels of a row whose windows meet no padding */
	int64_t end_whole;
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

static bool takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	struct geometry geometry;

	return geometry_read(node, &geometry) && !has_empty_window(&geometry.height) &&
	       !has_empty_window(&geometry.width);
}

static int prepare(struct compiler *compiler, struct step *step)
{
	const struct triga_pool_attrs *attrs = triga_node_attrs(step->node);
	struct pooling *pooling = compiler_alloc(compiler, 1, sizeof(*pooling));
	const struct geometry *geometry;
	const struct extent *width;
	int64_t rows, line;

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
	rows = geometry->images * geometry->height.out;
	line = width->in * geometry->in_channels;
	pooling->tasks =
		min64(tasks_for(compiler->runtime,
				(double)rows * (double)line * (double)geometry->height.window),
		      rows);
	step->thread_bytes = line * sizeof(float);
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

/* Combine, for @args->rows windows like the one at @position, the taps along @extent. */
static void combine(const struct call *call, struct rows_args *args, const struct extent *extent,
		    int64_t position, int64_t stride)
{
	const struct pooling *pooling = call->step->state;
	int64_t first, end;

	extent_taps(extent, position, &first, &end);
	args->in += extent_at(extent, position, first) * stride;
	call->kernels->reduce_across(
		args, pooling->kind == TRIGA_POOL_MAX ? TRIGA_REDUCE_MAX : TRIGA_REDUCE_SUM,
		end - first, min64(extent->dilation, extent->in) * stride,
		1 / divisor(pooling, extent, position, end - first));
}

static void pool_row(const struct call *call, int64_t row, float *line)
{
	const struct pooling *pooling = call->step->state;
	const struct extent *height = &pooling->geometry.height, *width = &pooling->geometry.width;
	int64_t channels = pooling->geometry.in_channels,
		row_stride = width->in * pooling->in_stride;
	bool is_dense = pooling->in_stride == channels;
	struct rows_args args = {
		.rows = is_dense ? 1 : width->in,
		.length = is_dense ? width->in * channels : channels,
		.in = (const float *)call->inputs[0] + row / height->out * height->in * row_stride,
		.in_stride = pooling->in_stride,
		.out = line,
		.out_stride = channels,
	};

	combine(call, &args, height, row % height->out, row_stride);
	for (int64_t x = 0; x < width->out; x += (int64_t)args.rows) {
		args = (struct rows_args){
			.rows = x == pooling->first_whole ? max64(pooling->end_whole - x, 1) : 1,
			.length = channels,
			.in = line,
			.in_stride = min64(width->stride, width->in) * channels,
			.out = (float *)call->outputs[0] +
			       (row * width->out + x) * pooling->out_stride,
			.out_stride = pooling->out_stride,
		};
		combine(call, &args, width, x, channels);
	}
}

static void pool_band(void *user, size_t task, unsigned int thread)
{
	const struct call *call = user;
	const struct pooling *pooling = call->step->state;
	size_t rows = pooling->geometry.images * pooling->geometry.height.out;
	size_t end = part_start(rows, pooling->tasks, task + 1);

	for (size_t row = part_start(rows, pooling->tasks, task); row < end; row++)
		pool_row(call, (int64_t)row, call_thread_memory(call, thread));
}

static int run(const struct call *call)
{
	const struct pooling *pooling = call->step->state;

	triga_pool_run(call->pool, pool_band, (void *)call, pooling->tasks);
	return 0;
}

const struct cpu_op pool_op = {
	.name = "vector",
	.takes = takes,
	.fits = fits_rows,
	.prepare = prepare,
	.run = run,
};
