// SPDX-License-Identifier: MIT
/* Depthwise convolution with constant weights. Threads take bands of rows. */
#include "geometry.h"

/* Taps that take as long as copying an element. */
#define TAPS_PER_COPY 4
#define MAX_TAPS (1 << 20)

struct depthwise {
	struct geometry geometry;
	struct depthwise_args args;
	struct triga_unary_attrs activation;
	size_t tasks;
};

struct recipe {
	char name[16];
	size_t channels;
	size_t taps;
	size_t lanes;
};

static bool takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	struct geometry geometry;

	return geometry_read(node, &geometry) && geometry.groups > 1 &&
	       geometry.groups == geometry.in_channels &&
	       geometry.groups == geometry.out_channels &&
	       geometry.height.window * geometry.width.window <= MAX_TAPS &&
	       triga_value_is_constant(triga_node_input(node, PORT_WEIGHTS));
}

static void pack(const void *user, const void *data, void *packed)
{
	const struct recipe *recipe = user;
	const float *weights = data;
	float *to = packed;

	for (size_t first = 0; first < recipe->channels; first += recipe->lanes) {
		for (size_t tap = 0; tap < recipe->taps; tap++) {
			for (size_t channel = first; channel < first + recipe->lanes; channel++)
				*to++ = channel < recipe->channels ?
						weights[channel * recipe->taps + tap] :
						0;
		}
	}
}

static int prepare(struct compiler *compiler, struct step *step)
{
	const struct triga_conv_attrs *attrs = triga_node_attrs(step->node);
	struct depthwise *depthwise = compiler_alloc(compiler, 1, sizeof(*depthwise));
	struct recipe recipe = { "depthwise", .lanes = compiler->kernels->lanes };
	int64_t in_stride = operand_row_stride(step, PORT_DATA);
	const struct geometry *geometry;
	double work;

	if (!depthwise)
		return -ENOMEM;
	step->state = depthwise;
	geometry_read(step->node, &depthwise->geometry);
	geometry = &depthwise->geometry;
	recipe.channels = geometry->in_channels;
	recipe.taps = geometry->height.window * geometry->width.window;
	depthwise->activation = attrs->activation;
	depthwise->args = (struct depthwise_args){
		.channels = geometry->in_channels,
		.in_width = geometry->width.in,
		.out_width = geometry->width.out,
		.window_width = (int)geometry->width.window,
		.window_height = (int)geometry->height.window,
		.stride = geometry->width.stride,
		.dilation = geometry->width.dilation,
		.pad = geometry->width.before,
		.in_stride = in_stride,
		.in_row_stride = min64(geometry->height.dilation, geometry->height.in) *
				 geometry->width.in * in_stride,
		.out_stride = operand_row_stride(step, OUTPUT_PORT),
		.epilogue.residual_stride = operand_row_stride(step, PORT_RESIDUAL),
	};
	work = (double)triga_shape_elements(shape_of(step->outputs)) * (double)recipe.taps /
	       TAPS_PER_COPY;
	depthwise->tasks =
		min64(tasks_for(compiler->runtime, work), geometry->images * geometry->height.out);
	return compiler_pack(compiler, &step->inputs[PORT_WEIGHTS], pack, &recipe, sizeof(recipe),
			     round_up(recipe.channels, recipe.lanes) * recipe.taps * sizeof(float),
			     (const void **)&depthwise->args.weights);
}

static void convolve_band(void *user, size_t task, unsigned int thread)
{
	const struct call *call = user;
	const struct depthwise *depthwise = call->step->state;
	const struct extent *height = &depthwise->geometry.height;
	size_t rows = depthwise->geometry.images * height->out;
	int64_t end = part_start(rows, depthwise->tasks, task + 1);
	struct depthwise_args args = depthwise->args;
	const float *residual;

	args.epilogue = epilogue_for(call, &depthwise->activation, args.epilogue.residual_stride);
	residual = args.epilogue.residual;
	for (int64_t row = part_start(rows, depthwise->tasks, task); row < end; row++) {
		int64_t y = row % height->out, pixel = row * args.out_width;
		int64_t in_row = row / height->out * height->in;
		int64_t first_tap, end_tap;

		extent_taps(height, y, &first_tap, &end_tap);
		if (first_tap < end_tap)
			in_row += extent_at(height, y, first_tap);
		args.first_row = (int)first_tap;
		args.end_row = (int)end_tap;
		args.in = (const float *)call->inputs[PORT_DATA] +
			  in_row * args.in_width * args.in_stride;
		args.out = (float *)call->outputs[0] + pixel * args.out_stride;
		args.epilogue.residual = floats_at(residual, pixel * args.epilogue.residual_stride);
		call->kernels->depthwise(&args);
		activate(call->kernels, &depthwise->activation, args.out, args.out_width,
			 args.channels, args.out_stride);
	}
}

static int run(const struct call *call)
{
	const struct depthwise *depthwise = call->step->state;

	triga_pool_run(call->pool, convolve_band, (void *)call, depthwise->tasks);
	return 0;
}

const struct cpu_op depthwise_op = {
	.name = "depthwise",
	.takes = takes,
	.fits = fits_rows,
	.prepare = prepare,
	.run = run,
};
