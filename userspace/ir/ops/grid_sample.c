// SPDX-License-Identifier: MIT
/* Sampling an image at given places. The rule for the outside applies to each tap. */
#include <math.h>
#include <string.h>

#include "ir/ops/product.h"
#include "ir/ops/window.h"

#define CUBIC_A (-0.75)

/* Outside any image. NaN is taken to lie there too. */
#define FAR_AWAY 0x1p40

static int grid_sample_infer(struct triga_node *node)
{
	const struct triga_grid_sample_attrs *attrs = &node->attrs.grid_sample;
	const struct triga_value *x = node->inputs[0], *grid = node->inputs[1];
	struct triga_shape *shape = &output_like_input(node)->shape;
	int err = check_range(attrs->mode, 0, TRIGA_RESIZE_CUBIC, "the mode");

	if (!err)
		err = check_range(attrs->outside, 0, TRIGA_OUTSIDE_REFLECT,
				  "the rule for the outside");
	if (!err)
		err = check_range(attrs->coordinates, 0, TRIGA_COORDINATES_PIXELS,
				  "the kind of coordinates");
	if (!err)
		err = check_class(x, FLOATS, "the input") ?: window_check_rank(x, "the input");
	if (!err)
		err = check_class(grid, FLOATS, "the grid") ?:
			      check_rank(grid, 2, TRIGA_MAX_RANK, "the grid");
	*shape = grid->shape;
	if (err || shape->rank < 0)
		return err;
	shape->dims[shape->rank - 1] = TRIGA_UNKNOWN;
	if (x->shape.rank < 0)
		return 0;
	if (x->shape.dims[0] >= 0)
		shape->dims[0] = x->shape.dims[0];
	shape->dims[shape->rank - 1] = x->shape.rank - 2;
	err = check_shape(grid, shape, "the grid");
	shape->dims[shape->rank - 1] = x->shape.dims[x->shape.rank - 1];
	return err;
}

struct taps {
	int count;
	int64_t pixels[TRIGA_MAX_RESIZE_TAPS];
	double weights[TRIGA_MAX_RESIZE_TAPS];
};

static void add_tap(const struct triga_grid_sample_attrs *attrs, int64_t size, int64_t pixel,
		    double weight, struct taps *taps)
{
	bool repeats_edge = attrs->coordinates == TRIGA_COORDINATES_EDGES;
	int64_t period = max64(2 * (size - !repeats_edge), 1);

	if (pixel < 0 || pixel >= size) {
		if (attrs->outside == TRIGA_OUTSIDE_ZERO || !size)
			return;
		if (attrs->outside == TRIGA_OUTSIDE_EDGE)
			pixel = pixel < 0 ? 0 : size - 1;
		pixel = (pixel % period + period) % period;
		if (pixel >= size)
			pixel = period - repeats_edge - pixel;
	}
	taps->pixels[taps->count] = pixel;
	taps->weights[taps->count++] = weight;
}

static double tap_weight(uint32_t mode, double distance)
{
	if (mode == TRIGA_RESIZE_LINEAR)
		return 1 - distance;
	if (distance <= 1)
		return ((CUBIC_A + 2) * distance - (CUBIC_A + 3)) * distance * distance + 1;
	return CUBIC_A * (distance - 1) * (distance - 2) * (distance - 2);
}

static void find_taps(const struct triga_node *node, int64_t size, double at, struct taps *taps)
{
	const struct triga_grid_sample_attrs *attrs = &node->attrs.grid_sample;
	int reach = attrs->mode == TRIGA_RESIZE_CUBIC ? 2 : 1;
	int64_t below;

	if (attrs->coordinates == TRIGA_COORDINATES_EDGES)
		at = ((at + 1) * (double)size - 1) / 2;
	else if (attrs->coordinates == TRIGA_COORDINATES_CENTRES)
		at = (at + 1) / 2 * (double)(size - 1);
	at = fmin(fmax(at, -FAR_AWAY), FAR_AWAY);
	taps->count = 0;
	if (attrs->mode == TRIGA_RESIZE_NEAREST) {
		/* A place that float32 cannot tell from a tie is one. */
		if (node->inputs[1]->type != TRIGA_FLOAT64)
			at = (float)at;
		add_tap(attrs, size, (int64_t)nearbyint(at), 1, taps);
		return;
	}
	below = (int64_t)floor(at);
	for (int64_t pixel = below + 1 - reach; pixel <= below + reach; pixel++)
		add_tap(attrs, size, pixel, tap_weight(attrs->mode, fabs(at - (double)pixel)),
			taps);
}

struct sampler {
	const struct triga_value *x;
	const void *data;
	union wide *sums;
	struct taps taps[TRIGA_MAX_SPATIAL];
};

/* Add the taps from spatial @axis on, within the image, plane or row of number @part. */
static void accumulate(const struct sampler *sampler, int axis, int64_t part, double weight)
{
	int64_t size = sampler->x->shape.dims[axis + 1];

	if (axis == sampler->x->shape.rank - 2) {
		product_add(sampler->x->type, sampler->sums, (union wide){ weight }, sampler->data,
			    part * size, size);
		return;
	}
	for (int i = 0; i < sampler->taps[axis].count; i++)
		accumulate(sampler, axis + 1, part * size + sampler->taps[axis].pixels[i],
			   weight * sampler->taps[axis].weights[i]);
}

static uint64_t grid_sample_scratch_bytes(const struct triga_node *node)
{
	const struct triga_shape *shape = &node->outputs[0]->shape;

	return shape->dims[shape->rank - 1] * sizeof(union wide);
}

static uint64_t grid_sample_flops(const struct triga_node *node)
{
	int spatial = node->inputs[0]->shape.rank - 2;

	return flops_times(node->outputs[0], 2u << node->attrs.grid_sample.mode * spatial);
}

static int grid_sample_evaluate(const struct triga_node *node, const void *const *inputs,
				void *const *outputs, void *scratch)
{
	struct sampler sampler = { node->inputs[0], inputs[0], scratch };
	const struct triga_shape *shape = &sampler.x->shape;
	int64_t places = shape_pixels(&node->outputs[0]->shape);
	int64_t channels = shape->dims[shape->rank - 1];
	int spatial = shape->rank - 2;
	union wide at[TRIGA_MAX_SPATIAL];

	for (int64_t place = 0; place < places; place++) {
		elements_load(node->inputs[1]->type, inputs[1], place * spatial, 1, spatial, at);
		for (int axis = 0; axis < spatial; axis++)
			find_taps(node, shape->dims[axis + 1], at[spatial - 1 - axis].real,
				  &sampler.taps[axis]);
		memset(sampler.sums, 0, channels * sizeof(union wide));
		accumulate(&sampler, 0, place / (places / shape->dims[0]), 1);
		elements_store(sampler.x->type, outputs[0], place * channels, 1, channels,
			       sampler.sums);
	}
	return 0;
}

const struct op_descriptor op_grid_sample = {
	.name = "grid_sample",
	.attrs_bytes = sizeof(struct triga_grid_sample_attrs),
	.min_inputs = 2,
	.max_inputs = 2,
	.outputs = 1,
	.infer = grid_sample_infer,
	.flops = grid_sample_flops,
	.scratch_bytes = grid_sample_scratch_bytes,
	.evaluate = grid_sample_evaluate,
};
