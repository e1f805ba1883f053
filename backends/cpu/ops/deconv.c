// SPDX-License-Identifier: MIT
/*
 * Transposed convolution. One product gives each input pixel its terms for all
 * taps; each output row then adds up those that fall on it, so that no two
 * threads write the same place.
 */
#include "copy.h"
#include "geometry.h"
#include "product.h"

/* The terms may outnumber the outputs by this much, or fill this many elements. */
#define MAX_TERMS_FACTOR 128
#define FREE_TERMS (1 << 22)

/* The terms lie in shared memory, by input pixel, group, tap and channel. */
struct deconv {
	struct product product;
	struct geometry geometry;
	int64_t pixel_terms;
	int64_t out_stride;
	size_t tasks;
};

static int64_t count_pixels(const struct geometry *geometry)
{
	return geometry->images * geometry->depth.out * geometry->height.out * geometry->width.out;
}

static int64_t count_rows(const struct geometry *geometry)
{
	return geometry->images * geometry->depth.in * geometry->height.in;
}

static double count_terms(const struct geometry *geometry)
{
	return (double)count_pixels(geometry) *
	       (double)(geometry_taps(geometry) * geometry->out_channels);
}

static bool COLD takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	double outputs = (double)triga_shape_elements(output_shape(node));
	struct geometry geometry;

	return geometry_read(node, &geometry) &&
	       count_terms(&geometry) <= outputs * MAX_TERMS_FACTOR + FREE_TERMS;
}

static bool COLD fits(const struct triga_node *node, size_t port, const struct triga_shape *shape,
		      const struct triga_view *view)
{
	return port != PORT_WEIGHTS && fits_rows(node, port, shape, view);
}

static void describe_product(struct deconv *deconv, const struct step *step)
{
	const struct geometry *geometry = &deconv->geometry;
	struct product *product = &deconv->product;
	int64_t depth = geometry->in_channels / geometry->groups;
	int64_t columns = deconv->pixel_terms / geometry->groups;

	product->weights.matrix = (struct matrix){ depth, columns, columns, 1 };
	product->rows = (struct axis){
		count_pixels(geometry),
		{ operand_row_stride(step, PORT_DATA), 0, deconv->pixel_terms },
	};
	nest_push(&product->matrices, &(struct axis){ geometry->groups, { depth * columns } });
	nest_push(&product->batches, &(struct axis){ geometry->groups, { depth, 1, columns } });
}

static int COLD prepare(struct compiler *compiler, struct step *step)
{
	struct deconv *deconv = compiler_alloc(compiler, 1, sizeof(*deconv));
	const struct geometry *geometry;

	if (!deconv)
		return -ENOMEM;
	geometry_read(step->node, &deconv->geometry);
	geometry = &deconv->geometry;
	deconv->pixel_terms = geometry_taps(geometry) * geometry->out_channels;
	deconv->out_stride = operand_row_stride(step, OUTPUT_PORT);
	deconv->tasks =
		min64(tasks_for(compiler->runtime, count_terms(geometry)), count_rows(geometry));
	describe_product(deconv, step);
	step->shared_bytes = deconv->product.rows.length * deconv->pixel_terms * sizeof(float);
	step->state = deconv;
	return product_prepare(&deconv->product, compiler, step);
}

/* The product alone: it goes to shared memory, and the bias waits for the sums. */
static void make_terms(const struct call *call)
{
	const struct deconv *deconv = call->step->state;
	struct step unbiased = *call->step;
	struct call multiply = *call;
	void *terms = call->shared;

	unbiased.input_count = PORT_BIAS;
	multiply.step = &unbiased;
	multiply.outputs = &terms;
	product_run(&deconv->product, &multiply, call->inputs[PORT_DATA]);
}

/* Add to the row @out one input row's @terms for the taps of one kernel row. */
static void add_terms(const struct call *call, const float *terms, float *out)
{
	const struct deconv *deconv = call->step->state;
	const struct extent *width = &deconv->geometry.width;
	int64_t channels = deconv->geometry.out_channels / deconv->geometry.groups;
	struct rows_args args = { .length = channels,
				  .out_stride = width->stride * deconv->out_stride };
	struct extent by_tap = *width;

	/* Seen from a tap, the input's pixels are a window. */
	by_tap.window = width->out;
	by_tap.dilation = width->stride;
	by_tap.stride = width->dilation;
	for (int64_t tap = 0; tap < width->window; tap++) {
		int64_t first, end;

		extent_taps(&by_tap, tap, &first, &end);
		args.rows = end - first;
		for (int64_t group = 0; args.rows && group < deconv->geometry.groups; group++) {
			float *to = out + extent_at(width, first, tap) * deconv->out_stride +
				    group * channels;
			const float *from = terms + first * deconv->pixel_terms +
					    group * deconv->product.weights.matrix.columns +
					    tap * channels;
			struct row_operand sums = { to, args.out_stride, 1 };
			struct row_operand more = { from, deconv->pixel_terms, 1 };

			args.out = to;
			call->kernels->binary(&args, TRIGA_ADD, &sums, &more);
		}
	}
}

/* The input's place whose @tap falls on the output's @position; -1 if there is none. */
static int64_t place_under(const struct extent *extent, int64_t position, int64_t tap)
{
	int64_t distance = position - extent_at(extent, 0, tap);
	int64_t place = distance / extent->stride;

	return distance >= 0 && distance % extent->stride == 0 && place < extent->out ? place : -1;
}

static void sum_row(const struct call *call, int64_t row)
{
	static const float zero;
	const struct deconv *deconv = call->step->state;
	const struct geometry *geometry = &deconv->geometry;
	const struct extent *depth = &geometry->depth, *height = &geometry->height;
	const struct extent *width = &geometry->width;
	int64_t kernel_row = width->window * geometry->out_channels / geometry->groups;
	int64_t plane = row / height->in, image = plane / depth->in;
	float *out = (float *)call->outputs[0] + row * width->in * deconv->out_stride;
	const float *bias = call_input(call, PORT_BIAS);

	copy_block(sizeof(float), out, bias ? bias : &zero,
		   &(struct axis){ width->in, { deconv->out_stride } },
		   &(struct axis){ geometry->out_channels, { 1, bias ? 1 : 0 } });
	for (int64_t tap = 0; tap < depth->window * height->window; tap++) {
		int64_t z = place_under(depth, plane % depth->in, tap / height->window);
		int64_t y = place_under(height, row % height->in, tap % height->window);
		int64_t in_row = (image * depth->out + z) * height->out + y;

		if (z >= 0 && y >= 0)
			add_terms(call,
				  (const float *)call->shared +
					  in_row * width->out * deconv->pixel_terms +
					  tap * kernel_row,
				  out);
	}
}

static void sum_band(void *user, size_t task, unsigned int thread)
{
	const struct call *call = user;
	const struct deconv *deconv = call->step->state;
	size_t rows = count_rows(&deconv->geometry);
	size_t end = part_start(rows, deconv->tasks, task + 1);

	for (size_t row = part_start(rows, deconv->tasks, task); row < end; row++)
		sum_row(call, (int64_t)row);
}

static int run(const struct call *call)
{
	const struct deconv *deconv = call->step->state;

	make_terms(call);
	triga_pool_run(call->pool, sum_band, (void *)call, deconv->tasks);
	return 0;
}

const struct cpu_op deconv_op = {
	.name = "gemm",
	.takes = takes,
	.fits = fits,
	.prepare = prepare,
	.run = run,
};
