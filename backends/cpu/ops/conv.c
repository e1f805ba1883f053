// SPDX-License-Identifier: MIT
/*
 * Direct convolution: a product whose rows are the windows, read in place.
 *
 * With channels last, a row of a window is one run of memory, and every window
 * has its runs at the same offsets. So no im2col matrix is made; an input that
 * needs padding is copied once, with its border.
 */
#include <stdio.h>

#include "copy.h"
#include "geometry.h"
#include "product.h"

/* Padding may multiply the input by this much, or fill this many elements. */
#define MAX_PADDED_FACTOR 64
#define FREE_PADDED_ELEMENTS (1 << 22)

struct conv {
	struct product product;
	bool pads;
	struct padded_copy padding;
};

/* The input as the windows read it. */
struct source {
	int64_t pixel;
	int64_t row;
	int64_t plane;
	int64_t image;
};

/* The input with as much padding as the windows reach. */
static int64_t padded_length(const struct extent *extent)
{
	return extent->before +
	       max64(extent->in, extent_at(extent, extent->out - 1, extent->window - 1) + 1);
}

static bool needs_padding(const struct geometry *geometry)
{
	return padded_length(&geometry->depth) > geometry->depth.in ||
	       padded_length(&geometry->height) > geometry->height.in ||
	       padded_length(&geometry->width) > geometry->width.in;
}

static bool takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	double plain = (double)triga_shape_elements(input_shape(node, PORT_DATA));
	struct geometry geometry;

	return geometry_read(node, &geometry) &&
	       (double)(geometry.images * geometry.in_channels) *
			       (double)padded_length(&geometry.depth) *
			       (double)padded_length(&geometry.height) *
			       (double)padded_length(&geometry.width) <=
		       plain * MAX_PADDED_FACTOR + FREE_PADDED_ELEMENTS;
}

/* The copy that pads can transpose as well, which serves a first layer in NCHW. */
static bool fits(const struct triga_node *node, size_t port, const struct triga_shape *shape,
		 const struct triga_view *view)
{
	struct geometry geometry;

	if (port == PORT_DATA && geometry_read(node, &geometry) && needs_padding(&geometry))
		return true;
	return port != PORT_WEIGHTS && fits_rows(node, port, shape, view);
}

static int prepare_source(struct compiler *compiler, struct step *step,
			  const struct geometry *geometry, struct source *source)
{
	const struct extent *extents[] = { &geometry->width, &geometry->height, &geometry->depth };
	struct triga_shape padded = *shape_of(step->inputs);
	int64_t before[TRIGA_MAX_RANK] = { 0 };
	struct conv *conv = step->state;
	struct triga_view dense;

	conv->pads = needs_padding(geometry);
	source->pixel = conv->pads ? geometry->in_channels : operand_row_stride(step, PORT_DATA);
	source->row = padded_length(&geometry->width) * source->pixel;
	source->plane = padded_length(&geometry->height) * source->row;
	source->image = padded_length(&geometry->depth) * source->plane;
	if (!conv->pads)
		return 0;
	for (int i = 0; i < TRIGA_MAX_SPATIAL && i < padded.rank - 2; i++) {
		padded.dims[padded.rank - 2 - i] = padded_length(extents[i]);
		before[padded.rank - 2 - i] = extents[i]->before;
	}
	triga_view_dense(&padded, &dense);
	step->shared_bytes = geometry->images * source->image * sizeof(float);
	return padded_copy_plan(&conv->padding, compiler, step->inputs, before, &padded, &dense);
}

static int list_segments(struct compiler *compiler, struct product *product,
			 const struct geometry *geometry, const struct source *source)
{
	int64_t tap_stride = geometry->width.dilation * source->pixel;
	bool joined = tap_stride == geometry->in_channels / geometry->groups;
	int64_t per_row = joined ? 1 : geometry->width.window;
	int64_t per_plane = geometry->height.window * per_row;
	ptrdiff_t *offsets;

	product->segments = geometry->depth.window * per_plane;
	offsets = compiler_alloc(compiler, product->segments, sizeof(*offsets));
	if (!offsets)
		return -ENOMEM;
	for (int64_t i = 0; i < (int64_t)product->segments; i++)
		offsets[i] = i / per_plane * geometry->depth.dilation * source->plane +
			     i % per_plane / per_row * geometry->height.dilation * source->row +
			     i % per_row * tap_stride;
	product->segment_offsets = offsets;
	return 0;
}

static void describe_product(struct product *product, const struct step *step,
			     const struct geometry *geometry, const struct source *source)
{
	int64_t in_group = geometry->in_channels / geometry->groups;
	int64_t out_group = geometry->out_channels / geometry->groups;
	int64_t depth = geometry_taps(geometry) * in_group;
	int64_t pixels = geometry->height.out * geometry->width.out;
	int64_t out = operand_row_stride(step, OUTPUT_PORT);
	int64_t residual = operand_row_stride(step, PORT_RESIDUAL);
	int64_t step_right = geometry->width.stride * source->pixel;
	int64_t step_down = geometry->height.stride * source->row;
	struct axis groups = { geometry->groups, { in_group, 1, out_group, out_group, out_group } };
	int64_t planes = geometry->depth.out;
	struct axis volume[] = {
		{ geometry->images,
		  { source->image, 0, planes * pixels * out, planes * pixels * residual } },
		{ planes,
		  { geometry->depth.stride * source->plane, 0, pixels * out, pixels * residual } },
	};
	struct axis last;

	product->weights.matrix = (struct matrix){ depth, out_group, 1, depth };
	nest_push(&product->matrices, &(struct axis){ geometry->groups, { out_group * depth } });
	product->rows = (struct axis){ pixels, { step_right, 0, out, residual } };
	product->line_rows = geometry->width.out;
	product->line_gap = step_down - geometry->width.out * step_right;
	if (!product->line_gap)
		product->line_rows = 0;
	nest_push(&product->batches, &volume[0]);
	nest_push(&product->batches, &volume[1]);
	last = nest_pop(&product->batches);
	/* Where the next plane starts as the next line would, they all are one product. */
	if (last.strides[PRODUCT_A] == geometry->height.out * step_down)
		product->rows.length *= last.length;
	else
		nest_push(&product->batches, &last);
	nest_push(&product->batches, &groups);
}

static int prepare(struct compiler *compiler, struct step *step)
{
	const struct triga_conv_attrs *attrs = triga_node_attrs(step->node);
	struct conv *conv = compiler_alloc(compiler, 1, sizeof(*conv));
	struct geometry geometry;
	struct source source;
	int err;

	if (!conv)
		return -ENOMEM;
	step->state = conv;
	geometry_read(step->node, &geometry);
	err = prepare_source(compiler, step, &geometry, &source);
	if (!err)
		err = list_segments(compiler, &conv->product, &geometry, &source);
	if (err)
		return err;
	if (geometry_taps(&geometry) == 1)
		snprintf(step->kernel, sizeof(step->kernel), "gemm");
	conv->product.activation = attrs->activation;
	describe_product(&conv->product, step, &geometry, &source);
	return product_prepare(&conv->product, compiler, step);
}

static int run(const struct call *call)
{
	const struct conv *conv = call->step->state;
	const void *source = call->inputs[PORT_DATA];

	if (conv->pads) {
		padded_copy_run(&conv->padding, call, call->shared, source, NULL);
		source = call->shared;
	}
	product_run(&conv->product, call, source);
	return 0;
}

const struct cpu_op conv_op = {
	.name = "direct",
	.takes = takes,
	.fits = fits,
	.overwrites = 1 << PORT_RESIDUAL,
	.prepare = prepare,
	.run = run,
};
