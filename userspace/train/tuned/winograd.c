// SPDX-License-Identifier: MIT
/*
 * A 3x3 convolution of stride 1, and its weights' gradient, with a quarter of the multiplies. At
 * each of 36 points, the input, the output and the weights are matrices, and each is a product of
 * the other two. The tiles go through in rounds that fit the last cache.
 */
#include "host.h"

#define ALL_POINTS ((size_t)POINTS * POINTS)
#define LEAST_CHANNELS 64
#define MOST_WEIGHTS (1 << 20)
#define LEAST_TILES 48
#define ROUND_FLOATS (1 << 20)
#define LEAST_ROUND_TILES 128
#define TASK_PATCHES 8

/* A matrix for each point. Their strides are no powers of two, which would crowd a cache's sets. */
struct matrices {
	float *data;
	size_t rows, columns, stride, point_step;
};

struct job {
	const struct host_call *call;
	size_t tiles, rounds;
	struct matrices input, output, weights;
	struct slice round;
};

static size_t tiles_along(const struct extent *extent)
{
	return divide_up(extent->out, TILE_SIDE);
}

static size_t tiles_of(const struct window *window)
{
	return window->images * tiles_along(&window->height) * tiles_along(&window->width);
}

static bool suits_extent(const struct extent *extent)
{
	return extent->kernel == KERNEL_SIDE && extent->stride == 1 && extent->dilation == 1 &&
	       extent->before < KERNEL_SIDE && extent->out >= KERNEL_SIDE &&
	       extent->in >= KERNEL_SIDE;
}

static bool suits_channels(int64_t channels)
{
	return channels >= LEAST_CHANNELS && !(channels % MOST_LANES);
}

bool suits_winograd(const struct window *window)
{
	return window->groups == 1 && suits_extent(&window->height) &&
	       suits_extent(&window->width) && suits_channels(window->in_channels) &&
	       suits_channels(window->out_channels) &&
	       window->in_channels * window->out_channels <= MOST_WEIGHTS;
}

bool winograd_pays(const struct window *window)
{
	return suits_winograd(window) && tiles_of(window) >= LEAST_TILES;
}

static struct matrices matrices_of(size_t rows, size_t columns)
{
	size_t stride = columns | MOST_LANES;

	return (struct matrices){ NULL, rows, columns, stride, rows * stride | MOST_LANES };
}

/* The weights have a row for each input channel, or with @by_output for each output channel. */
static struct job plan(const struct window *window, bool by_output)
{
	size_t in = window->in_channels, out = window->out_channels;
	size_t room = most(ROUND_FLOATS / ALL_POINTS / (in + out), LEAST_ROUND_TILES);
	struct job job = { .tiles = tiles_of(window) };

	job.rounds = (job.tiles + room - 1) / room;
	job.input = matrices_of(least(job.tiles, room), in);
	job.output = matrices_of(job.input.rows, out);
	job.weights = by_output ? matrices_of(out, in) : matrices_of(in, out);
	return job;
}

size_t winograd_floats(const struct window *window)
{
	struct job job = plan(window, false);

	return ALL_POINTS * (job.input.point_step + job.output.point_step +
			     most(job.weights.point_step, plan(window, true).weights.point_step));
}

static struct job start(const struct host_call *call, bool by_output)
{
	struct job job = plan(&call->window, by_output);

	job.call = call;
	job.input.data = call->outputs[1];
	job.output.data = job.input.data + ALL_POINTS * job.input.point_step;
	job.weights.data = job.output.data + ALL_POINTS * job.output.point_step;
	return job;
}

/* The bits of those of a patch's positions from @start on that are inside of @length. */
static uint64_t inside_bits(int64_t start, int64_t length, int spacing)
{
	uint64_t bits = 0;

	for (int at = 0; at < POINTS; at++)
		bits |= (uint64_t)(start + at >= 0 && start + at < length) << at * spacing;
	return bits;
}

static struct patch tile_patch(const struct job *job, size_t tile, bool of_input)
{
	const struct extent *height = &job->call->window.height, *width = &job->call->window.width;
	const struct matrices *matrices = of_input ? &job->input : &job->output;
	int64_t rows = of_input ? height->in : height->out,
		columns = of_input ? width->in : width->out;
	int64_t line = tile / tiles_along(width), image = line / tiles_along(height);
	int64_t top = line % tiles_along(height) * TILE_SIDE - (of_input ? height->before : 0);
	int64_t left = tile % tiles_along(width) * TILE_SIDE - (of_input ? width->before : 0);
	int64_t channels = matrices->columns;

	return (struct patch){
		.channels = channels,
		.point_step = matrices->point_step,
		.first_pixel = ((image * rows + top) * columns + left) * channels,
		.row_step = columns * channels,
		.column_step = channels,
		.inside = inside_bits(top, rows, POINTS) * inside_bits(left, columns, 1),
	};
}

static size_t round_tiles(const struct job *job)
{
	return job->round.end - job->round.first;
}

static void transform_tiles(const struct job *job, enum transform kind, size_t task)
{
	const struct matrices *matrices = kind == FROM_INPUT ? &job->input : &job->output;
	const struct host_call *call = job->call;
	size_t end = least((task + 1) * TASK_PATCHES, round_tiles(job));

	for (size_t row = task * TASK_PATCHES; row < end; row++) {
		struct patch patch = tile_patch(job, job->round.first + row, kind == FROM_INPUT);
		float *points = matrices->data + row * matrices->stride;

		if (kind == TO_OUTPUT)
			call->kernels->transform(kind, &patch, points, call->outputs[0]);
		else
			call->kernels->transform(kind, &patch,
						 call->inputs[kind == FROM_INPUT ? 1 : 2], points);
	}
}

static void transform_weights(const struct job *job, enum transform kind, size_t task)
{
	const struct matrices *weights = &job->weights;
	const struct host_call *call = job->call;
	struct patch patch = {
		.channels = weights->columns,
		.point_step = weights->point_step,
		.row_step = KERNEL_SIDE * weights->columns,
		.column_step = weights->columns,
		.inside = UINT64_MAX,
	};

	for (size_t row = task * TASK_PATCHES; row < (task + 1) * TASK_PATCHES; row++) {
		float *points = weights->data + row * weights->stride;

		patch.first_pixel = row * KERNEL_SIDE * patch.row_step;
		if (kind == TO_WEIGHTS)
			call->kernels->transform(kind, &patch, points, call->outputs[0]);
		else
			call->kernels->transform(kind, &patch, call->inputs[2], points);
	}
}

static void read_weights(void *job, size_t task, unsigned int thread)
{
	transform_weights(job, FROM_WEIGHTS, task);
}

static void write_weights(void *job, size_t task, unsigned int thread)
{
	transform_weights(job, TO_WEIGHTS, task);
}

static void read_input(void *job, size_t task, unsigned int thread)
{
	transform_tiles(job, FROM_INPUT, task);
}

static void read_both(void *job, size_t task, unsigned int thread)
{
	transform_tiles(job, FROM_INPUT, task);
	transform_tiles(job, FROM_OUTPUT, task);
}

static void write_output(void *job, size_t task, unsigned int thread)
{
	transform_tiles(job, TO_OUTPUT, task);
}

static float *matrix_at(const struct matrices *matrices, size_t point)
{
	return matrices->data + point * matrices->point_step;
}

static void find_output(void *user, size_t point, unsigned int thread)
{
	const struct job *job = user;
	struct product product = {
		.rows = round_tiles(job),
		.columns = job->output.columns,
		.depth = job->input.columns,
		.a = matrix_at(&job->input, point),
		.a_row_step = job->input.stride,
		.a_depth_step = 1,
		.b = matrix_at(&job->weights, point),
		.b_stride = job->weights.stride,
		.out = matrix_at(&job->output, point),
		.out_stride = job->output.stride,
	};

	job->call->kernels->multiply(&product);
}

static void add_to_weights(void *user, size_t point, unsigned int thread)
{
	const struct job *job = user;
	struct product product = {
		.rows = job->output.columns,
		.columns = job->input.columns,
		.depth = round_tiles(job),
		.a = matrix_at(&job->output, point),
		.a_row_step = 1,
		.a_depth_step = job->output.stride,
		.b = matrix_at(&job->input, point),
		.b_stride = job->input.stride,
		.out = matrix_at(&job->weights, point),
		.out_stride = job->weights.stride,
		.adds = job->round.first > 0,
	};

	job->call->kernels->multiply(&product);
}

int run_winograd(const struct host_call *call)
{
	struct job job = start(call, false);

	run_tasks(read_weights, &job, job.weights.rows / TASK_PATCHES);
	for (size_t round = 0; round < job.rounds; round++) {
		job.round = slice_at(job.tiles, job.rounds, round);
		run_tasks(read_input, &job, divide_up(round_tiles(&job), TASK_PATCHES));
		run_tasks(find_output, &job, ALL_POINTS);
		run_tasks(write_output, &job, divide_up(round_tiles(&job), TASK_PATCHES));
	}
	return 0;
}

int run_winograd_weights_gradient(const struct host_call *call)
{
	struct job job = start(call, true);

	for (size_t round = 0; round < job.rounds; round++) {
		job.round = slice_at(job.tiles, job.rounds, round);
		run_tasks(read_both, &job, divide_up(round_tiles(&job), TASK_PATCHES));
		run_tasks(add_to_weights, &job, ALL_POINTS);
	}
	run_tasks(write_weights, &job, job.weights.rows / TASK_PATCHES);
	return 0;
}
