// SPDX-License-Identifier: MIT
/* Resizing images with channels last: rows are blended into one line, and then its pixels. */
#include "ops.h"

struct taps {
	unsigned int count;
	int64_t indices[TRIGA_MAX_RESIZE_TAPS];
	float weights[TRIGA_MAX_RESIZE_TAPS];
};

struct resizing {
	const struct taps *of_row;
	const struct taps *of_column;
	size_t tasks;
};

enum {
	IMAGES,
	HEIGHT,
	WIDTH,
	CHANNELS,
	RANK
};

static bool leaves_alone(const struct triga_node *node, int axis)
{
	int64_t length = output_shape(node)->dims[axis];
	int64_t indices[TRIGA_MAX_RESIZE_TAPS];
	double weights[TRIGA_MAX_RESIZE_TAPS];

	if (length != input_shape(node, 0)->dims[axis])
		return false;
	for (int64_t at = 0; at < length; at++) {
		if (triga_node_resize_taps(node, axis, at, indices, weights) != 1 ||
		    indices[0] != at)
			return false;
	}
	return true;
}

static bool takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	return is_float32(node, 1) && output_shape(node)->rank == RANK &&
	       leaves_alone(node, IMAGES) && leaves_alone(node, CHANNELS);
}

static bool fits(const struct triga_node *node, size_t port, const struct triga_shape *shape,
		 const struct triga_view *view)
{
	return port == OUTPUT_PORT && fits_scattered_rows(node, port, shape, view);
}

static struct taps *list_taps(struct compiler *compiler, const struct triga_node *node, int axis)
{
	int64_t length = output_shape(node)->dims[axis];
	struct taps *list = compiler_alloc(compiler, length, sizeof(*list));
	double weights[TRIGA_MAX_RESIZE_TAPS];

	for (int64_t at = 0; list && at < length; at++) {
		list[at].count = triga_node_resize_taps(node, axis, at, list[at].indices, weights);
		for (unsigned int tap = 0; tap < list[at].count; tap++)
			list[at].weights[tap] = (float)weights[tap];
	}
	return list;
}

static int prepare(struct compiler *compiler, struct step *step)
{
	struct resizing *resizing = compiler_alloc(compiler, 1, sizeof(*resizing));
	const struct triga_shape *in = shape_of(step->inputs), *out = shape_of(step->outputs);

	if (!resizing)
		return -ENOMEM;
	resizing->of_row = list_taps(compiler, step->node, HEIGHT);
	resizing->of_column = list_taps(compiler, step->node, WIDTH);
	resizing->tasks =
		min64(tasks_for(compiler->runtime, 2.0 * (double)triga_shape_elements(out)),
		      out->dims[IMAGES] * out->dims[HEIGHT]);
	step->thread_bytes = in->dims[WIDTH] * in->dims[CHANNELS] * sizeof(float);
	step->state = resizing;
	return resizing->of_row && resizing->of_column ? 0 : -ENOMEM;
}

/* Blend the runs of @length elements at @in that @taps name. */
static void blend(const struct kernels *kernels, const struct taps *taps, const float *in,
		  int64_t length, float *out)
{
	struct blend_args args = { .length = length, .taps = taps->count, .out = out };

	for (unsigned int tap = 0; tap < taps->count; tap++) {
		args.in[tap] = in + taps->indices[tap] * length;
		args.weights[tap] = taps->weights[tap];
	}
	kernels->blend(&args);
}

static void resize_band(void *user, size_t task, unsigned int thread)
{
	const struct call *call = user;
	const struct resizing *resizing = call->step->state;
	const int64_t *in = shape_of(call->step->inputs)->dims;
	const int64_t *out = shape_of(call->step->outputs)->dims;
	const int64_t *strides = call->step->outputs->view.strides;
	int64_t rows = out[IMAGES] * out[HEIGHT], line_length = in[WIDTH] * in[CHANNELS];
	int64_t end = part_start(rows, resizing->tasks, task + 1);
	float *line = call_thread_memory(call, thread);

	for (int64_t row = part_start(rows, resizing->tasks, task); row < end; row++) {
		int64_t image = row / out[HEIGHT], y = row % out[HEIGHT];
		float *to =
			(float *)call->outputs[0] + image * strides[IMAGES] + y * strides[HEIGHT];

		blend(call->kernels, &resizing->of_row[y],
		      (const float *)call->inputs[0] + image * in[HEIGHT] * line_length,
		      line_length, line);
		for (int64_t x = 0; x < out[WIDTH]; x++)
			blend(call->kernels, &resizing->of_column[x], line, in[CHANNELS],
			      to + x * strides[WIDTH]);
	}
}

static int run(const struct call *call)
{
	const struct resizing *resizing = call->step->state;

	triga_pool_run(call->pool, resize_band, (void *)call, resizing->tasks);
	return 0;
}

const struct cpu_op resize_op = {
	.name = "vector",
	.takes = takes,
	.fits = fits,
	.prepare = prepare,
	.run = run,
};
