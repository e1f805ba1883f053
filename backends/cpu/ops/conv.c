// SPDX-License-Identifier: MIT
/*
 * Direct convolution: a product whose rows are the windows, read in place.
 *
 * With channels last, a row of a window is one run of memory, and every window
 * has its runs at the same offsets. So no im2col matrix is made; an input that
 * needs padding is copied once, with its border.
 */
#include <stdio.h>
#include <string.h>

#include "copy.h"
#include "geometry.h"
#include "product.h"

/* Padding may multiply the input by this much, or fill this many elements. */
#define MAX_PADDED_FACTOR 64
#define FREE_PADDED_ELEMENTS (1 << 22)

/* The input as the windows read it. */
struct source {
	int64_t pixel;
	int64_t row;
	int64_t plane;
	int64_t image;
};

struct conv {
	struct product product;
	struct geometry geometry;
	struct source source;
	bool pads;
	struct padded_copy padding;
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

static bool COLD takes(const struct cpu_backend *backend, const struct triga_node *node)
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
static bool COLD fits(const struct triga_node *node, size_t port, const struct triga_shape *shape,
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

static int COLD prepare(struct compiler *compiler, struct step *step)
{
	const struct triga_conv_attrs *attrs = triga_node_attrs(step->node);
	struct conv *conv = compiler_alloc(compiler, 1, sizeof(*conv));
	int err;

	if (!conv)
		return -ENOMEM;
	step->state = conv;
	geometry_read(step->node, &conv->geometry);
	err = prepare_source(compiler, step, &conv->geometry, &conv->source);
	if (!err)
		err = list_segments(compiler, &conv->product, &conv->geometry, &conv->source);
	if (err)
		return err;
	if (geometry_taps(&conv->geometry) == 1)
		snprintf(step->kernel, sizeof(step->kernel), "gemm");
	conv->product.activation = attrs->activation;
	describe_product(&conv->product, step, &conv->geometry, &conv->source);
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

static bool COLD banding(const struct step *step, struct banding *banding)
{
	const struct conv *conv = step->state;
	const struct matrix *matrix = &conv->product.weights.matrix;
	size_t row_bytes = conv->pads ? conv->source.row * sizeof(float) : 0;

	geometry_banding(&conv->geometry, banding);
	banding->weight_bytes = matrix->depth * matrix->columns * sizeof(float);
	banding->copied_bytes = row_bytes * conv->geometry.images * conv->geometry.height.in;
	banding->work_bytes = conv->product.block_bytes + banding->span * row_bytes;
	banding->work_row_bytes = banding->stride * row_bytes;
	return conv->geometry.groups == 1 && conv->product.weights.packed;
}

/* Write row @y of an @image of the input, with its border; it may lie in the border itself. */
static void pad_row(const struct call *call, int64_t image, int64_t y, float *row)
{
	const struct conv *conv = call->step->state;
	const struct extent *width = &conv->geometry.width;
	const int64_t *strides = call->step->inputs[PORT_DATA].view.strides;
	int64_t channels = conv->geometry.in_channels, start = width->before * channels;
	int64_t end = start + width->in * channels;
	struct axis pixels = { width->in, { channels, strides[2] } };
	struct axis along = { channels, { 1, strides[3] } };

	if (y < 0 || y >= conv->geometry.height.in) {
		memset(row, 0, conv->source.row * sizeof(float));
		return;
	}
	if (strides[2] == channels && (strides[3] == 1 || channels == 1)) {
		along = (struct axis){ end - start, { 1, 1 } };
		pixels.length = 1;
	}
	memset(row, 0, start * sizeof(float));
	copy_block(sizeof(float), row + start,
		   floats_at(call->inputs[PORT_DATA], image * strides[0] + y * strides[1]), &pixels,
		   &along);
	memset(row + end, 0, (conv->source.row - end) * sizeof(float));
}

static void run_band(const struct call *call, int64_t image, int64_t first, int64_t end)
{
	const struct conv *conv = call->step->state;
	const struct extent *height = &conv->geometry.height;
	int64_t width = conv->geometry.width.out, top = image * height->out;
	const float *source = call->inputs[PORT_DATA];

	if (conv->pads) {
		float *row = (float *)(call->shared + conv->product.block_bytes);
		size_t skipped =
			image * conv->source.image + first * height->stride * conv->source.row;

		source = (const float *)((uintptr_t)row - skipped * sizeof(float));
		for (int64_t y = extent_at(height, first, 0);
		     y <= extent_at(height, end - 1, height->window - 1);
		     y++, row += conv->source.row)
			pad_row(call, image, y, row);
	}
	product_run_rows(&conv->product, call, source, (top + first) * width,
			 (end - first) * width);
}

const struct cpu_op conv_op = {
	.name = "direct",
	.takes = takes,
	.fits = fits,
	.overwrites = 1 << PORT_RESIDUAL,
	.prepare = prepare,
	.run = run,
	.banding = banding,
	.run_band = run_band,
};
