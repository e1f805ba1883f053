// SPDX-License-Identifier: MIT
/* A 3x3 convolution as two transforms round 36 matrix products, with a quarter of the work. */
#include "kernels/gemm.h"
#include "kernels/winograd.h"
#include "product.h"

#define TAPS 3
#define PANEL (4 * GEMM_PANEL_QUADS)
/* With fewer, the larger weights or the transforms cost more than the products save. */
#define LEAST_TILES 16
#define LEAST_CHANNELS 32
/* What a unit of a GPU multiplies in the time of the two further dispatches. */
#define LEAST_PRODUCTS_PER_UNIT 500000

/* A polynomial's value at each point, over the product of that point's distances to the others. */
static const double tap_factors[WINOGRAD_PATCH][TAPS] = {
	{ 1 / 4.0, 0, 0 },
	{ -1 / 6.0, -1 / 6.0, -1 / 6.0 },
	{ -1 / 6.0, 1 / 6.0, -1 / 6.0 },
	{ 1 / 24.0, 2 / 24.0, 4 / 24.0 },
	{ 1 / 24.0, -2 / 24.0, 4 / 24.0 },
	{ 0, 0, 1 },
};

static void transform_window(const float *taps, const int64_t *strides, float *points,
			     int64_t plane)
{
	for (int y = 0; y < WINOGRAD_PATCH; y++) {
		double row[TAPS] = { 0 };

		for (int tap = 0; tap < TAPS * TAPS; tap++)
			row[tap % TAPS] += tap_factors[y][tap / TAPS] *
					   taps[tap / TAPS * strides[1] + tap % TAPS * strides[2]];
		for (int x = 0; x < WINOGRAD_PATCH; x++, points += plane)
			*points = (float)(tap_factors[x][0] * row[0] + tap_factors[x][1] * row[1] +
					  tap_factors[x][2] * row[2]);
	}
}

static struct triga_shape weights_shape(const struct filter *filter)
{
	const int64_t *dims = filter->tensor.shape.dims;

	return *TRIGA_SHAPE(WINOGRAD_POINTS, DIV_ROUND_UP(dims[4], PANEL), ROUND_UP(dims[3], 4),
			    PANEL);
}

static int fill_weights(void *user, void *data)
{
	const struct filter *filter = user;
	const int64_t *dims = filter->tensor.shape.dims, *strides = filter->tensor.view.strides;
	struct triga_shape shape = weights_shape(filter);
	int64_t panel_size = shape.dims[2] * PANEL;
	float *taps = malloc(triga_value_bytes(filter->value));
	int err = taps ? triga_value_read(filter->value, taps) : gpu_out_of_memory();

	for (int64_t first = 0; first < dims[4] && !err; first += PANEL) {
		float *points = (float *)data + first / PANEL * panel_size;

		for (int64_t i = 0; i < dims[3] * PANEL; i++) {
			int64_t term = i / PANEL, column = first + i % PANEL;

			if (column < dims[4])
				transform_window(taps + term * strides[3] + column * strides[4],
						 strides, points + i, shape.dims[1] * panel_size);
		}
	}
	free(taps);
	return err;
}

static int tiles_of(const struct window_args *args)
{
	return args->rows / args->height / args->width * DIV_ROUND_UP(args->height, WINOGRAD_TILE) *
	       DIV_ROUND_UP(args->width, WINOGRAD_TILE);
}

static bool fits_device(const struct gpu_traits *traits, int64_t rows, int64_t columns)
{
	int64_t elements = WINOGRAD_POINTS * rows * ROUND_UP(columns, PANEL);

	return elements <= GPU_MAX_ELEMENTS &&
	       (uint64_t)elements * sizeof(float) <= traits->binding_bytes;
}

bool winograd_suits(const struct gpu_planner *planner, const struct product *product,
		    const struct filter *filter)
{
	const struct window_args *args = &product->args;
	int64_t terms = 4 * (int64_t)args->quads, tiles = tiles_of(args);
	int64_t saved = (int64_t)args->rows * TAPS * TAPS - tiles * WINOGRAD_POINTS;
	const struct gpu_traits *traits = planner->traits;

	/* In 16 bits the transforms would lose too much. */
	if (!planner->allows_winograd || planner->plan->real != TRIGA_FLOAT32 ||
	    !triga_value_is_constant(filter->value) ||
	    triga_value_type(filter->value) != TRIGA_FLOAT32)
		return false;
	if (args->batches != 1 || args->taps_y != TAPS || args->taps_x != TAPS ||
	    args->stride_y != 1 || args->stride_x != 1 || args->dilation_y != 1 ||
	    args->dilation_x != 1)
		return false;
	return tiles >= LEAST_TILES && terms >= LEAST_CHANNELS && args->columns >= LEAST_CHANNELS &&
	       fits_device(traits, tiles, terms) && fits_device(traits, tiles, args->columns) &&
	       fits_device(traits, terms, args->columns) &&
	       saved * terms * args->columns >= LEAST_PRODUCTS_PER_UNIT * gpu_units(traits);
}

static void emit_transform(struct gpu_planner *planner, struct product *product, bool outward)
{
	const int64_t *dims = (outward ? product->input : product->output).shape.dims;
	struct gpu_launch launch = { &gpu_kernel_winograd };
	int threads = gpu_plain_threads(planner->traits);

	product->args.rows = (int)dims[1];
	product->args.quads = (int)(dims[2] / 4);
	launch.constants[GROUP_THREADS] = threads;
	launch.constants[WINOGRAD_OUTWARD] = outward;
	launch.groups = DIV_ROUND_UP(dims[1] * dims[2] / 4, threads);
	product_emit(planner, product, &launch);
}

static struct gpu_tensor emit_products(struct gpu_planner *planner, const struct gpu_tensor *points,
				       const struct filter *filter)
{
	int rows = (int)points->shape.dims[1], quads = (int)(points->shape.dims[2] / 4);
	int columns = (int)ROUND_UP(filter->tensor.shape.dims[4], 4);
	struct triga_shape shape = weights_shape(filter);
	int panel_quads = (int)shape.dims[2] * GEMM_PANEL_QUADS;
	struct product product = {
		.args = product_matrix_args(rows, columns, quads),
		.input = *points,
		.weights = gpu_derive(planner, filter->value, &shape, fill_weights, (void *)filter),
		.output = gpu_temporary(planner, TRIGA_SHAPE(WINOGRAD_POINTS, rows, columns)),
	};
	struct window_args *args = &product.args;

	args->batches = WINOGRAD_POINTS;
	args->inner_batches = WINOGRAD_POINTS;
	args->input_place[3] = quads;
	args->output_place[3] = columns;
	args->weights_row = GEMM_PANEL_QUADS;
	args->weights_panel = panel_quads;
	SET4(args->inner_strides, rows * quads, (int)shape.dims[1] * panel_quads, rows * columns);
	product_emit_gemm(planner, &product);
	return product.output;
}

void winograd_emit(struct gpu_planner *planner, struct product *product,
		   const struct filter *filter)
{
	const struct window_args *args = &product->args;
	struct product inward = { *args, product->input };

	inward.output = gpu_temporary(planner, TRIGA_SHAPE(WINOGRAD_POINTS, tiles_of(args),
							   4 * (int64_t)args->quads));
	emit_transform(planner, &inward, false);
	product->input = emit_products(planner, &inward.output, filter);
	emit_transform(planner, product, true);
}
