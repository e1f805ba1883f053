// SPDX-License-Identifier: MIT
/*
 * Depthwise convolution and pools on bytes. A kernel gets the address of each tap for a run of
 * windows. Taps in the padding point into a line of what padding counts as, so the windows in
 * the middle of a line are one run, and each at its ends is a run of its own.
 */
#include <string.h>

#include "centring.h"
#include "ops/copy.h"

/* Taps that take as long as copying a float. */
#define TAPS_PER_COPY 5

/* From so many outputs for each channel on, the GEMM fills its vectors. */
#define LARGE_MULTIPLIER 16

/* @repeating: copies each channel once for each of its outputs, where it has several. */
struct windows {
	void (*kernel)(const struct byte_window_args *args);
	struct geometry geometry;
	struct ending ending;
	const int32_t *weights;
	int64_t in_stride;
	int64_t out_stride;
	int64_t first_inside;
	int64_t end_inside;
	int64_t residual_stride;
	struct copy repeating;
	size_t repeated_at;
	size_t padding_at;
	size_t padding_bytes;
	size_t lines;
	size_t tasks;
};

static bool COLD pool_takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	struct geometry geometry;

	return is_bytes(triga_node_input(node, 0)) && geometry_measure(node, &geometry) &&
	       (double)geometry.depth.window * (double)geometry.height.window *
			       (double)geometry.width.window <=
		       TRIGA_MAX_INTEGER_TAPS;
}

static bool COLD depthwise_takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	struct geometry geometry;

	return pool_takes(backend, node) && ending_takes(node) &&
	       geometry_measure(node, &geometry) && geometry.groups > 1 &&
	       geometry.groups == geometry.in_channels &&
	       geometry.out_channels < geometry.groups * LARGE_MULTIPLIER &&
	       can_centre_weights(node);
}

static uint64_t packed_bytes(const struct centring *recipe)
{
	size_t words = recipe->pairs_taps ? divide_up(recipe->depth, 2) : recipe->depth;

	return round_up(recipe->channels, recipe->lanes) * (1 + words) * sizeof(int32_t);
}

static void pack(const void *user, const void *data, void *packed)
{
	const struct centring *recipe = user;
	size_t lanes = recipe->lanes, taps = recipe->depth;
	size_t padded = round_up(recipe->channels, lanes);
	uint32_t *sums = packed, *weights = sums + padded;
	const uint8_t *from = data;

	memset(packed, 0, packed_bytes(recipe));
	for (size_t channel = 0; channel < recipe->channels; channel++) {
		int32_t zero = centring_zero(recipe, channel);
		uint32_t *to = weights + channel / lanes * lanes * taps + channel % lanes;

		for (size_t tap = 0; tap < taps; tap++) {
			uint32_t weight = byte_value(*from++, recipe->is_signed) - zero;

			if (recipe->pairs_taps)
				((uint16_t *)weights)[paired_weight_at(channel, tap, taps)] =
					(uint16_t)weight;
			else
				to[tap * lanes] = weight & recipe->mask;
			sums[channel] += weight;
		}
	}
}

static int prepare_weights(struct windows *windows, struct compiler *compiler, struct step *step)
{
	const struct byte_kernels *kernels = compiler->runtime->byte_kernels;
	struct centring recipe = {
		"byte depthwise",
		.lanes = kernels->pairs_taps ? PAIRED_CHANNELS : kernels->lanes,
		.mask = kernels->tap_mask,
		.pairs_taps = kernels->pairs_taps,
	};
	int err = centring_prepare(&recipe, pack, packed_bytes, &windows->ending, compiler, step);

	if (!err)
		windows->weights = windows->ending.weight_sums + windows->ending.padded;
	return err;
}

static void plan_repeating(struct windows *windows, struct compiler *compiler, struct step *step)
{
	struct geometry *geometry = &windows->geometry;
	int64_t pixels = triga_shape_elements(shape_of(step->inputs)) / geometry->in_channels;
	const struct triga_shape *shape = TRIGA_SHAPE(pixels, geometry->in_channels,
						      geometry->out_channels / geometry->groups);
	struct triga_view dense, repeated = { 0, { windows->in_stride, 1, 0 } };

	triga_view_dense(shape, &dense);
	copy_plan(&windows->repeating, compiler->runtime, 1, shape, &dense, &repeated);
	windows->repeated_at = step->shared_bytes;
	step->shared_bytes += pixels * geometry->out_channels;
	geometry->in_channels = geometry->out_channels;
	windows->in_stride = geometry->out_channels;
}

static bool meets_padding(const struct extent *extent)
{
	return extent->before ||
	       extent_at(extent, extent->out - 1, extent->window - 1) >= extent->in;
}

static int COLD prepare(struct compiler *compiler, struct step *step)
{
	const struct byte_kernels *kernels = compiler->runtime->byte_kernels;
	struct windows *windows = compiler_alloc(compiler, 1, sizeof(*windows));
	enum triga_op op = triga_node_op(step->node);
	const struct geometry *geometry;
	double work;
	int err = 0;

	if (!windows)
		return -ENOMEM;
	step->state = windows;
	geometry = &windows->geometry;
	geometry_measure(step->node, &windows->geometry);
	extent_inside(&geometry->width, &windows->first_inside, &windows->end_inside);
	windows->in_stride = operand_row_stride(step, PORT_DATA);
	windows->out_stride = operand_row_stride(step, OUTPUT_PORT);
	windows->lines = geometry->images * geometry->depth.out * geometry->height.out;
	work = (double)triga_shape_elements(shape_of(step->outputs)) *
	       (double)geometry_taps(geometry) / TAPS_PER_COPY;
	windows->tasks = min64(tasks_for(compiler->runtime, work), windows->lines);
	windows->kernel = op == TRIGA_OP_POOL ? kernels->maximum : kernels->mean;
	if (op == TRIGA_OP_INTEGER_CONV) {
		windows->kernel = kernels->depthwise;
		windows->residual_stride = operand_row_stride(step, PORT_RESIDUAL);
		err = prepare_weights(windows, compiler, step);
	}
	if (geometry->out_channels > geometry->in_channels)
		plan_repeating(windows, compiler, step);
	if (meets_padding(&geometry->depth) || meets_padding(&geometry->height) ||
	    meets_padding(&geometry->width))
		windows->padding_bytes = geometry->width.in * windows->in_stride;
	windows->padding_at = step->shared_bytes;
	step->shared_bytes += windows->padding_bytes;
	step->thread_bytes = 2 * geometry_taps(geometry) * sizeof(void *);
	return err;
}

struct job {
	const struct call *call;
	const uint8_t *padding;
	const uint8_t *in;
	struct byte_window_args args;
};

/* What a mean divides by along one axis. */
static int64_t counted_taps(const struct call *call, const struct extent *extent, int64_t position)
{
	const struct triga_pool_attrs *attrs = triga_node_attrs(call->step->node);
	struct extent counted = *extent;
	int64_t first, end;

	if (attrs->kind == TRIGA_POOL_MEAN_PADDED) {
		counted.in += extent->before + extent->after;
		counted.before = 0;
	}
	extent_taps(&counted, position, &first, &end);
	return end - first;
}

/* The outputs of @line from @x to @end. @sources: each row of their windows, or NULL. */
static void run_windows(const struct job *job, struct byte_window_args *args,
			const uint8_t **sources, int64_t line, int64_t x, int64_t end)
{
	const struct windows *windows = job->call->step->state;
	const struct geometry *geometry = &windows->geometry;
	const struct extent *width = &geometry->width, *height = &geometry->height;
	const uint8_t **taps = sources + args->tap_count;

	args->taps = taps;
	for (int64_t row = 0; row < geometry->depth.window * height->window; row++) {
		for (int64_t tap = 0; tap < width->window; tap++) {
			int64_t at = extent_at(width, x, tap);
			bool is_inside = sources[row] && at >= 0 && at < width->in;

			*taps++ = is_inside ? sources[row] + at * windows->in_stride : job->padding;
		}
	}
	if (triga_node_op(job->call->step->node) == TRIGA_OP_INTEGER_POOL)
		args->divisors[0] = (float)(counted_taps(job->call, width, x) *
					    counted_taps(job->call, height, line % height->out) *
					    counted_taps(job->call, &geometry->depth,
							 line / height->out % geometry->depth.out));
	args->pixels = end - x;
	args->out = (char *)job->call->outputs[0] + (line * width->out + x) * args->out_stride *
							    (args->result == RESULT_BYTES ? 1 : 4);
	args->residual =
		floats_at(job->args.residual, (line * width->out + x) * args->residual_stride);
	windows->kernel(args);
	ending_activate(&windows->ending, job->call, args->out, args->pixels, args->channels,
			args->out_stride);
}

static void run_band(void *user, size_t task, unsigned int thread)
{
	const struct job *job = user;
	const struct windows *windows = job->call->step->state;
	const struct geometry *geometry = &windows->geometry;
	const uint8_t **sources = call_thread_memory(job->call, thread);
	int64_t end_line = part_start(windows->lines, windows->tasks, task + 1);
	struct byte_window_args args = job->args;

	for (int64_t line = part_start(windows->lines, windows->tasks, task); line < end_line;
	     line++) {
		for (int64_t row = 0; row < geometry->depth.window * geometry->height.window;
		     row++) {
			int64_t source = input_line(geometry, line, row);

			sources[row] = source < 0 ? NULL :
						    job->in + source * geometry->width.in *
								      windows->in_stride;
		}
		for (int64_t x = 0, end; x < geometry->width.out; x = end) {
			end = x == windows->first_inside ? max64(windows->end_inside, x + 1) :
							   x + 1;
			run_windows(job, &args, sources, line, x, end);
		}
	}
}

/* Complete @args for the step's op, and return what padding counts as. */
static int32_t read_inputs(const struct call *call, struct byte_window_args *args)
{
	const struct windows *windows = call->step->state;
	int32_t zero;

	if (triga_node_op(call->step->node) == TRIGA_OP_POOL)
		return args->is_signed ? INT8_MIN : 0;
	if (triga_node_op(call->step->node) == TRIGA_OP_INTEGER_CONV) {
		args->weights = windows->weights;
		args->residual = call_input(call, PORT_RESIDUAL);
		args->residual_stride = windows->residual_stride;
		args->terms = ending_terms(&windows->ending, call, windows->ending.weight_sums);
		args->result = windows->ending.result;
		args->rounding = ending_rounding(&windows->ending, call);
		return byte_input(call, TRIGA_PRODUCT_X_ZERO, 0);
	}
	zero = byte_input(call, TRIGA_INTEGER_POOL_X_ZERO, 0);
	args->offset = -zero * (int32_t)args->tap_count;
	args->divisors[1] = *(const float *)call->inputs[TRIGA_INTEGER_POOL_DIVISOR];
	args->rounding = rounding_for(triga_value_type(call->step->outputs->value),
				      byte_input(call, TRIGA_INTEGER_POOL_RESULT_ZERO, 0), NULL);
	return zero;
}

static int run(const struct call *call)
{
	const struct windows *windows = call->step->state;
	uint8_t *padding = (uint8_t *)call->shared + windows->padding_at;
	struct job job = { call, padding, call->inputs[PORT_DATA] };

	if (windows->repeating.bytes_each) {
		copy_run(&windows->repeating, call, call->shared + windows->repeated_at, job.in);
		job.in = (uint8_t *)call->shared + windows->repeated_at;
	}
	job.args = (struct byte_window_args){
		.channels = windows->geometry.in_channels,
		.tap_count = geometry_taps(&windows->geometry),
		.step = windows->geometry.width.stride * windows->in_stride,
		.is_signed = is_signed(call->step->inputs),
		.out_stride = windows->out_stride,
	};
	memset(padding, read_inputs(call, &job.args), windows->padding_bytes);
	triga_pool_run(call->pool, run_band, &job, windows->tasks);
	return 0;
}

const struct cpu_op integer_depthwise_op = {
	.name = "int8 depthwise",
	.takes = depthwise_takes,
	.fits = fits_byte_rows,
	.prepare = prepare,
	.run = run,
};

const struct cpu_op byte_pool_op = {
	.name = "int8 vector",
	.takes = pool_takes,
	.fits = fits_byte_rows,
	.prepare = prepare,
	.run = run,
};
