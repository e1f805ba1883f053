// SPDX-License-Identifier: MIT
/* ROI pooling as in Fast R-CNN: corners round to pixels, and an empty bin gives 0. */
#include <math.h>

#include "ir/ops/elementwise.h"

#define REGION_NUMBERS 5
#define MAX_COORDINATE 0x1p30

enum {
	HEIGHT,
	WIDTH
};

static int roi_pool_infer(struct triga_node *node)
{
	const struct triga_value *x = node->inputs[0], *regions = node->inputs[1];
	const int32_t *ints = node->attrs.host.ints;
	int err = check_range(min64(ints[HEIGHT], ints[WIDTH]), 1, INT32_MAX, "the output's size");

	if (!err)
		err = check_class(x, FLOATS, "the input") ?: check_rank(x, 4, 4, "the input");
	if (!err)
		err = check_class(regions, FLOATS, "the region tensor");
	if (!err)
		err = check_shape(regions, TRIGA_SHAPE(TRIGA_UNKNOWN, REGION_NUMBERS),
				  "the region tensor");
	output_like_input(node)->shape = *TRIGA_SHAPE(shape_at_rank(regions, 2).dims[0],
						      ints[HEIGHT], ints[WIDTH],
						      shape_at_rank(x, 4).dims[3]);
	return err;
}

struct range {
	int64_t first;
	int64_t end;
};

static float corner(const struct triga_node *node, union wide coordinate)
{
	float pixel = roundf((float)coordinate.real * node->attrs.host.floats[0]);

	return fminf(fmaxf(pixel, -MAX_COORDINATE), MAX_COORDINATE);
}

/* The float32 rounding of a bin's size decides which pixels it has. */
static struct range bin_range(const struct triga_node *node, const union wide *region, int axis,
			      int64_t bin)
{
	int64_t size = node->inputs[0]->shape.dims[1 + axis];
	float start = corner(node, region[2 - axis]);
	float step = fmaxf(corner(node, region[4 - axis]) - start + 1, 1) /
		     (float)node->attrs.host.ints[axis];

	return (struct range){ max64((int64_t)(floorf((float)bin * step) + start), 0),
			       min64((int64_t)(ceilf((float)(bin + 1) * step) + start), size) };
}

static void pool_bin(const struct triga_value *x, const void *data, int64_t image,
		     const struct range ranges[2], union wide *maxima)
{
	bool empty = ranges[HEIGHT].first >= ranges[HEIGHT].end ||
		     ranges[WIDTH].first >= ranges[WIDTH].end;
	int64_t channels = x->shape.dims[3];
	union wide *items = maxima + channels;

	for (int64_t i = 0; i < channels; i++)
		maxima[i].real = empty ? 0 : -INFINITY;
	for (int64_t row = ranges[HEIGHT].first; row < ranges[HEIGHT].end; row++) {
		int64_t line = (image * x->shape.dims[1] + row) * x->shape.dims[2];

		for (int64_t column = ranges[WIDTH].first; column < ranges[WIDTH].end; column++) {
			elements_load(x->type, data, (line + column) * channels, 1, channels,
				      items);
			binary_apply(TRIGA_MAX, x->type, maxima, items, channels);
		}
	}
}

static uint64_t roi_pool_scratch_bytes(const struct triga_node *node)
{
	return 2 * node->outputs[0]->shape.dims[3] * sizeof(union wide);
}

static int roi_pool_evaluate(const struct triga_node *node, const void *const *inputs,
			     void *const *outputs, void *scratch)
{
	const int64_t *dims = node->outputs[0]->shape.dims;
	const struct triga_value *x = node->inputs[0];
	int64_t bins = dims[1] * dims[2];
	union wide region[REGION_NUMBERS];

	for (int64_t i = 0; i < dims[0]; i++) {
		elements_load(node->inputs[1]->type, inputs[1], i * REGION_NUMBERS, 1,
			      REGION_NUMBERS, region);
		elements_convert(TRIGA_FLOAT64, TRIGA_INT64, region, 1);
		if (check_range(region[0].integer, 0, x->shape.dims[0] - 1, "a batch index"))
			return -EINVAL;
		for (int64_t bin = 0; bin < bins; bin++) {
			struct range ranges[] = { bin_range(node, region, HEIGHT, bin / dims[2]),
						  bin_range(node, region, WIDTH, bin % dims[2]) };

			pool_bin(x, inputs[0], region[0].integer, ranges, scratch);
			elements_store(x->type, outputs[0], (i * bins + bin) * dims[3], 1, dims[3],
				       scratch);
		}
	}
	return 0;
}

const struct op_descriptor op_roi_pool = {
	.name = "roi_pool",
	.attrs_bytes = sizeof(struct triga_host_attrs),
	.min_inputs = 2,
	.max_inputs = 2,
	.outputs = 1,
	.infer = roi_pool_infer,
	.scratch_bytes = roi_pool_scratch_bytes,
	.evaluate = roi_pool_evaluate,
};
