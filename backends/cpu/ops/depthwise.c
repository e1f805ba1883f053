// SPDX-License-Identifier: MIT
/*
 * Depthwise convolution with constant weights. Threads take bands of rows. The kernel sees the
 * planes of a 3-D window as one tall window, of which each call takes some rows.
 */
#include <math.h>

#include "geometry.h"
#include "narrow.h"

/* Taps that take as long as copying an element. */
#define TAPS_PER_COPY 4
#define MAX_TAPS (1 << 20)

struct depthwise {
	struct geometry geometry;
	struct weights weights;
	struct depthwise_args args;
	struct triga_unary_attrs activation;
	size_t rows;
	size_t tasks;
};

static bool COLD takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	struct geometry geometry;

	return geometry_read(node, &geometry) && geometry.groups > 1 &&
	       geometry.groups == geometry.in_channels &&
	       geometry.groups == geometry.out_channels && geometry_taps(&geometry) <= MAX_TAPS &&
	       triga_value_is_constant(triga_node_input(node, PORT_WEIGHTS));
}

static int COLD prepare(struct compiler *compiler, struct step *step)
{
	const struct triga_conv_attrs *attrs = triga_node_attrs(step->node);
	struct depthwise *depthwise = compiler_alloc(compiler, 1, sizeof(*depthwise));
	int64_t in_stride = operand_row_stride(step, PORT_DATA);
	const struct geometry *geometry;
	int64_t taps;
	double work;
	int err;

	if (!depthwise)
		return -ENOMEM;
	step->state = depthwise;
	geometry_read(step->node, &depthwise->geometry);
	geometry = &depthwise->geometry;
	taps = geometry_taps(geometry);
	depthwise->activation = attrs->activation;
	depthwise->args = (struct depthwise_args){
		.channels = geometry->in_channels,
		.in_width = geometry->width.in,
		.out_width = geometry->width.out,
		.window_width = (int)geometry->width.window,
		.window_height = (int)(geometry->depth.window * geometry->height.window),
		.stride = geometry->width.stride,
		.dilation = geometry->width.dilation,
		.pad = geometry->width.before,
		.in_stride = in_stride,
		.in_row_stride = min64(geometry->height.dilation, geometry->height.in) *
				 geometry->width.in * in_stride,
		.out_stride = operand_row_stride(step, OUTPUT_PORT),
		.epilogue.residual_stride = operand_row_stride(step, PORT_RESIDUAL),
	};
	work = (double)triga_shape_elements(shape_of(step->outputs)) * (double)taps / TAPS_PER_COPY;
	depthwise->rows = geometry->images * geometry->depth.out * geometry->height.out;
	depthwise->tasks = min64(tasks_for(compiler->runtime, work), depthwise->rows);
	if (geometry->depth.window > 1)
		step->thread_bytes =
			2 * geometry->width.out * geometry->in_channels * sizeof(float);
	depthwise->weights.matrix = (struct matrix){ taps, geometry->in_channels, 1, taps };
	err = weights_prepare(&depthwise->weights, compiler, step, PORT_WEIGHTS, 1);
	if (depthwise->weights.narrow.bits)
		step->shared_bytes =
			matrix_packed_floats(&depthwise->weights.matrix) * sizeof(float);
	return err;
}

/* Each plane of the window but the last leaves its sums in one of two @lines, for the next. */
static void convolve_row(const struct call *call, struct depthwise_args args, int64_t row,
			 float *lines)
{
	const struct depthwise *depthwise = call->step->state;
	const struct extent *depth = &depthwise->geometry.depth;
	const struct extent *height = &depthwise->geometry.height;
	int64_t y = row % height->out, z = row / height->out % depth->out;
	int64_t image = row / height->out / depth->out;
	int64_t first_row, end_row, first_plane, end_plane;
	struct depthwise_args part = args;

	extent_taps(height, y, &first_row, &end_row);
	extent_taps(depth, z, &first_plane, &end_plane);
	if (first_row == end_row)
		end_plane = first_plane;
	for (int64_t plane = first_plane; plane < end_plane; plane++) {
		int64_t in_row = (image * depth->in + extent_at(depth, z, plane)) * height->in +
				 extent_at(height, y, first_row);

		part.first_row = (int)(plane * height->window + first_row);
		part.end_row = (int)(plane * height->window + end_row);
		part.in = args.in + in_row * args.in_width * args.in_stride;
		if (plane + 1 == end_plane)
			break;
		part.out = lines + plane % 2 * args.out_width * args.channels;
		part.out_stride = (ptrdiff_t)args.channels;
		part.epilogue.low = -INFINITY;
		part.epilogue.high = INFINITY;
		call->kernels->depthwise(&part);
		part.epilogue = args.epilogue;
		part.epilogue.bias = NULL;
		part.epilogue.residual = part.out;
		part.epilogue.residual_stride = part.out_stride;
	}
	part.out = args.out;
	part.out_stride = args.out_stride;
	call->kernels->depthwise(&part);
	activate(call->kernels, &depthwise->activation, args.out, args.out_width, args.channels,
		 args.out_stride);
}

static void convolve_rows(const struct call *call, int64_t first, int64_t end, float *lines)
{
	const struct depthwise *depthwise = call->step->state;
	struct depthwise_args args = depthwise->args;
	const float *residual;

	args.in = call->inputs[PORT_DATA];
	args.weights = depthwise->weights.packed ?: (const float *)call->shared;
	args.epilogue = epilogue_for(call, &depthwise->activation, args.epilogue.residual_stride);
	residual = args.epilogue.residual;
	for (int64_t row = first; row < end; row++) {
		int64_t pixel = row * args.out_width;

		args.out = (float *)call->outputs[0] + pixel * args.out_stride;
		args.epilogue.residual = floats_at(residual, pixel * args.epilogue.residual_stride);
		convolve_row(call, args, row, lines);
	}
}

static void convolve_task(void *user, size_t task, unsigned int thread)
{
	const struct call *call = user;
	const struct depthwise *depthwise = call->step->state;

	convolve_rows(call, part_start(depthwise->rows, depthwise->tasks, task),
		      part_start(depthwise->rows, depthwise->tasks, task + 1),
		      call_thread_memory(call, thread));
}

static int run(const struct call *call)
{
	const struct depthwise *depthwise = call->step->state;

	if (!depthwise->weights.packed)
		narrow_widen(&depthwise->weights, call->kernels, (float *)call->shared);
	triga_pool_run(call->pool, convolve_task, (void *)call, depthwise->tasks);
	return 0;
}

static bool COLD banding(const struct step *step, struct banding *banding)
{
	const struct depthwise *depthwise = step->state;

	geometry_banding(&depthwise->geometry, banding);
	return depthwise->weights.packed;
}

static void run_band(const struct call *call, int64_t image, int64_t first, int64_t end)
{
	const struct depthwise *depthwise = call->step->state;
	int64_t top = image * depthwise->geometry.height.out;

	convolve_rows(call, top + first, top + end, NULL);
}

const struct cpu_op depthwise_op = {
	.name = "depthwise",
	.takes = takes,
	.fits = fits_rows,
	.prepare = prepare,
	.run = run,
	.banding = banding,
	.run_band = run_band,
};
