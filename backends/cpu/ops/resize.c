// SPDX-License-Identifier: MIT
/*
 * Resizing along any axes. The last axis that changes is that of the pixels, and those after
 * it are their channels. Input rows are blended into one line, and then its pixels.
 */
#include <string.h>

#include "blend.h"

/* Fewer channels than this are not worth a call of a kernel for each pixel. */
#define FEW_CHANNELS 4

struct taps {
	unsigned int count;
	int64_t indices[TRIGA_MAX_RESIZE_TAPS];
	float weights[TRIGA_MAX_RESIZE_TAPS];
};

struct resizing {
	const struct taps *taps[TRIGA_MAX_RANK]; /* by axis and place */
	int pixel_axis;
	int64_t channels;
	int64_t rows;
	size_t tasks;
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

static int pixel_axis(const struct triga_node *node)
{
	int axis = output_shape(node)->rank - 1;

	while (axis > 0 && leaves_alone(node, axis))
		axis--;
	return axis;
}

static bool COLD takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	const struct triga_resize_attrs *attrs = triga_node_attrs(node);

	return output_shape(node)->rank &&
	       (is_float32(node, 1) || (attrs->mode == TRIGA_RESIZE_NEAREST &&
					element_bytes(triga_node_input(node, 0)) == 1));
}

static bool COLD fits(const struct triga_node *node, size_t port, const struct triga_shape *shape,
		      const struct triga_view *view)
{
	return port == OUTPUT_PORT && pixel_axis(node) >= shape->rank - 2 &&
	       fits_scattered_rows(node, port, shape, view);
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

static int COLD prepare(struct compiler *compiler, struct step *step)
{
	struct resizing *resizing = compiler_alloc(compiler, 1, sizeof(*resizing));
	const struct triga_shape *in = shape_of(step->inputs), *out = shape_of(step->outputs);
	int64_t elements = triga_shape_elements(out);
	int last = pixel_axis(step->node);

	if (!resizing)
		return -ENOMEM;
	resizing->pixel_axis = last;
	resizing->rows = 1;
	for (int axis = 0; axis <= last; axis++) {
		resizing->taps[axis] = list_taps(compiler, step->node, axis);
		if (!resizing->taps[axis])
			return -ENOMEM;
		resizing->rows *= axis < last ? out->dims[axis] : 1;
	}
	resizing->channels = elements / resizing->rows / out->dims[last];
	resizing->tasks =
		min64(tasks_for(compiler->runtime, 2.0 * (double)elements), resizing->rows);
	step->thread_bytes = in->dims[last] * resizing->channels * sizeof(float);
	step->state = resizing;
	return 0;
}

/* Add the input rows that output @row meets along the axes up to @axis. */
static void add_rows(const struct call *call, struct blend_args *line, int axis, int64_t row,
		     const float *in, float weight)
{
	const struct resizing *resizing = call->step->state;
	const struct taps *taps;
	int64_t length;

	if (axis < 0) {
		blend_add(call->kernels, line, in, weight);
		return;
	}
	length = shape_of(call->step->outputs)->dims[axis];
	taps = &resizing->taps[axis][row % length];
	for (unsigned int tap = 0; tap < taps->count; tap++)
		add_rows(call, line, axis - 1, row / length,
			 in + taps->indices[tap] * call->step->inputs->view.strides[axis],
			 weight * taps->weights[tap]);
}

static void blend_singly(const struct taps *taps, int64_t pixels, const float *line,
			 int64_t channels, float *out, int64_t out_stride)
{
	for (const struct taps *end = taps + pixels; taps < end; taps++, out += out_stride) {
		float sum = line[taps->indices[0] * channels] * taps->weights[0];

		for (unsigned int tap = 1; tap < taps->count; tap++)
			sum += line[taps->indices[tap] * channels] * taps->weights[tap];
		*out = sum;
	}
}

static void blend_pixels(const struct call *call, const float *line, float *out)
{
	const struct resizing *resizing = call->step->state;
	const struct taps *taps = resizing->taps[resizing->pixel_axis];
	int64_t pixels = shape_of(call->step->outputs)->dims[resizing->pixel_axis];
	int64_t out_stride = call->step->outputs->view.strides[resizing->pixel_axis];
	int64_t channels = resizing->channels;
	struct blend_args args = { .length = channels };

	if (channels < FEW_CHANNELS) {
		for (int64_t channel = 0; channel < channels; channel++)
			blend_singly(taps, pixels, line + channel, channels, out + channel,
				     out_stride);
		return;
	}
	for (int64_t x = 0; x < pixels; x++) {
		args.taps = 0;
		args.out = out + x * out_stride;
		for (unsigned int tap = 0; tap < taps[x].count; tap++)
			blend_add(call->kernels, &args, line + taps[x].indices[tap] * channels,
				  taps[x].weights[tap]);
		call->kernels->blend(&args);
	}
}

/* Bytes are only picked. */
static void pick_row(const struct call *call, int64_t row, char *out)
{
	const struct resizing *resizing = call->step->state;
	const struct triga_shape *shape = shape_of(call->step->outputs);
	const int64_t *strides = call->step->inputs->view.strides;
	const char *in = call->inputs[0];
	int last = resizing->pixel_axis;

	for (int axis = last - 1; axis >= 0; row /= shape->dims[axis--])
		in += resizing->taps[axis][row % shape->dims[axis]].indices[0] * strides[axis];
	for (int64_t x = 0; x < shape->dims[last]; x++)
		memcpy(out + x * call->step->outputs->view.strides[last],
		       in + resizing->taps[last][x].indices[0] * resizing->channels,
		       resizing->channels);
}

static void resize_band(void *user, size_t task, unsigned int thread)
{
	const struct call *call = user;
	const struct resizing *resizing = call->step->state;
	const struct operand *output = call->step->outputs;
	int64_t end = part_start(resizing->rows, resizing->tasks, task + 1);
	int last = resizing->pixel_axis;
	struct blend_args line = {
		.length = shape_of(call->step->inputs)->dims[last] * resizing->channels,
		.out = call_thread_memory(call, thread),
	};
	struct nest rows = { 0 };

	nest_push_axes(&rows, shape_of(output), 0, last, &output, 1);
	for (int64_t row = part_start(resizing->rows, resizing->tasks, task); row < end; row++) {
		int64_t at[NEST_OPERANDS];
		bool is_copy;

		nest_offsets(&rows, row, at);
		if (element_bytes(output->value) == 1) {
			pick_row(call, row, (char *)call->outputs[0] + at[0]);
			continue;
		}
		line.taps = 0;
		add_rows(call, &line, last - 1, row, call->inputs[0], 1);
		is_copy = line.taps == 1 && line.weights[0] == 1;
		if (!is_copy)
			call->kernels->blend(&line);
		blend_pixels(call, is_copy ? line.in[0] : line.out,
			     (float *)call->outputs[0] + at[0]);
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
