// SPDX-License-Identifier: MIT
/*
 * ROI align, as ONNX has it. A sample outside the image counts as 0, and the maximum
 * is over the weighted corners of the samples, not over their sums.
 */
#include <math.h>

#include "ir/ops/elementwise.h"

#define MAX_SAMPLES 256
#define MAX_COORDINATE 0x1p31

enum {
	IMAGES,
	REGIONS,
	BATCH_INDICES,
	ROI_INPUTS
};

enum {
	HEIGHT,
	WIDTH,
	SAMPLES,
	TAKE_MAXIMUM,
	HALF_PIXEL
};

static int check_attrs(const struct triga_host_attrs *attrs)
{
	int err;

	if (!isfinite(attrs->floats[0]))
		return triga_fail(-EINVAL, "the scale is %g", attrs->floats[0]);
	err = check_range(attrs->ints[HEIGHT], 1, INT32_MAX, "the output's height");
	if (!err)
		err = check_range(attrs->ints[WIDTH], 1, INT32_MAX, "the output's width");
	return err ?: check_range(attrs->ints[SAMPLES], 0, MAX_SAMPLES, "the number of samples");
}

static COLD int roi_align_infer(struct triga_node *node)
{
	const struct triga_value *regions = node->inputs[REGIONS];
	const struct triga_value *indices = node->inputs[BATCH_INDICES];
	const int32_t *ints = node->attrs.host.ints;
	int64_t count = shape_at_rank(regions, 2).dims[0];
	int err = check_attrs(&node->attrs.host);

	if (!err)
		err = check_class(node->inputs[IMAGES], FLOATS, "the input");
	if (!err)
		err = check_rank(node->inputs[IMAGES], 4, 4, "the input");
	if (!err)
		err = check_class(regions, FLOATS, "the region tensor");
	if (!err)
		err = check_shape(regions, TRIGA_SHAPE(TRIGA_UNKNOWN, 4), "the region tensor");
	if (!err)
		err = check_class(indices, INTEGERS, "the list of batch indices");
	if (!err)
		err = check_shape(indices, TRIGA_SHAPE(count), "the list of batch indices");
	dim_merge(&count, value_elements(indices));
	output_like_input(node)->shape = *TRIGA_SHAPE(
		count, ints[HEIGHT], ints[WIDTH], shape_at_rank(node->inputs[IMAGES], 4).dims[3]);
	return err;
}

/* A region along one axis of @size pixels: bins of @samples each. */
struct side {
	int64_t size;
	int64_t samples;
	double start;
	double bin;
};

static int read_side(const struct triga_node *node, const void *regions, int64_t region, int axis,
		     struct side *side)
{
	const struct triga_host_attrs *attrs = &node->attrs.host;
	enum triga_type type = node->inputs[REGIONS]->type;
	float shift = attrs->ints[HALF_PIXEL] ? 0.5f : 0;
	float ends[2], length;

	/* A region is (x1, y1, x2, y2). Its float32 rounding decides the number of samples. */
	for (int end = 0; end < 2; end++) {
		int64_t at = 4 * region + 2 * end + (axis == HEIGHT);

		ends[end] = (float)element_load_float(type, regions, at) * attrs->floats[0] - shift;
		if (isnan(ends[end]) || fabsf(ends[end]) > MAX_COORDINATE)
			return triga_fail(-EINVAL, "region %" PRId64 " has a corner at %g", region,
					  ends[end]);
	}
	length = attrs->ints[HALF_PIXEL] ? ends[1] - ends[0] : fmaxf(ends[1] - ends[0], 1);
	side->size = node->inputs[IMAGES]->shape.dims[1 + axis];
	side->start = ends[0];
	side->bin = length / (float)attrs->ints[axis];
	side->samples = attrs->ints[SAMPLES] ?: max64((int64_t)ceil(side->bin), 0);
	return 0;
}

/* The samples of a bin that may touch the image; a huge region has too many to try all. */
static void sample_range(const struct side *side, int64_t bin, int64_t *first, int64_t *end)
{
	double start = side->start + (double)bin * side->bin;
	double density = (double)side->samples / side->bin;

	*first = 0;
	*end = side->samples;
	if (side->samples <= MAX_SAMPLES)
		return;
	*first = max64((int64_t)((-2 - start) * density), 0);
	*end = min64((int64_t)(((double)side->size + 2 - start) * density), side->samples);
}

/* The two pixels round a sample, with their weights; false if it is outside. */
static bool locate(const struct side *side, int64_t bin, int64_t sample, int64_t pixels[2],
		   double weights[2])
{
	double within = ((double)sample + 0.5) / (double)side->samples;
	double at = side->start + ((double)bin + within) * side->bin;

	if (at < -1 || at > (double)side->size)
		return false;
	at = fmin(fmax(at, 0), (double)side->size - 1);
	pixels[0] = (int64_t)at;
	pixels[1] = min64(pixels[0] + 1, side->size - 1);
	weights[1] = at - (double)pixels[0];
	weights[0] = 1 - weights[1];
	return true;
}

/* One region, and the sums or maxima of the bin in hand for each channel. */
struct pooler {
	const struct triga_node *node;
	const void *data;
	int64_t image;
	int64_t channels;
	struct side sides[2];
	union wide *totals;
};

static void add_pixel(const struct pooler *pooler, int64_t row, int64_t column, double weight)
{
	const struct triga_value *x = pooler->node->inputs[IMAGES];
	int64_t pixel = (pooler->image * x->shape.dims[1] + row) * x->shape.dims[2] + column;
	bool maximum = pooler->node->attrs.host.ints[TAKE_MAXIMUM];
	union wide items[CHUNK];

	for (int64_t done = 0; done < pooler->channels; done += CHUNK) {
		int64_t count = min64(pooler->channels - done, CHUNK);

		elements_load(x->type, pooler->data, pixel * pooler->channels + done, 1, count,
			      items);
		for (int64_t i = 0; i < count; i++)
			items[i].real *= weight;
		binary_apply(maximum ? TRIGA_MAX : TRIGA_ADD, x->type, pooler->totals + done, items,
			     count);
	}
}

/* Returns how many samples are inside the image. */
static double add_samples(const struct pooler *pooler, int64_t bin_y, int64_t bin_x)
{
	int64_t first_y, end_y, first_x, end_x, rows[2], columns[2];
	double row_weights[2], column_weights[2], inside = 0;

	sample_range(&pooler->sides[HEIGHT], bin_y, &first_y, &end_y);
	sample_range(&pooler->sides[WIDTH], bin_x, &first_x, &end_x);
	for (int64_t y = first_y; y < end_y && value_elements(pooler->node->inputs[IMAGES]); y++) {
		if (!locate(&pooler->sides[HEIGHT], bin_y, y, rows, row_weights))
			continue;
		for (int64_t x = first_x; x < end_x; x++) {
			if (!locate(&pooler->sides[WIDTH], bin_x, x, columns, column_weights))
				continue;
			for (int corner = 0; corner < 4; corner++)
				add_pixel(pooler, rows[corner / 2], columns[corner % 2],
					  row_weights[corner / 2] * column_weights[corner % 2]);
			inside++;
		}
	}
	return inside;
}

static void pool_bin(const struct pooler *pooler, int64_t bin_y, int64_t bin_x)
{
	double samples =
		(double)pooler->sides[HEIGHT].samples * (double)pooler->sides[WIDTH].samples;
	bool maximum = pooler->node->attrs.host.ints[TAKE_MAXIMUM];
	union wide *totals = pooler->totals;
	double inside;

	for (int64_t i = 0; i < pooler->channels; i++)
		totals[i].real = maximum && samples ? -INFINITY : 0;
	inside = add_samples(pooler, bin_y, bin_x);
	for (int64_t i = 0; samples && i < pooler->channels; i++) {
		if (!maximum)
			totals[i].real /= samples;
		else if (inside < samples && totals[i].real < 0)
			totals[i].real = 0;
	}
}

static uint64_t roi_align_scratch_bytes(const struct triga_node *node)
{
	return node->outputs[0]->shape.dims[3] * sizeof(union wide);
}

static int roi_align_evaluate(const struct triga_node *node, const void *const *inputs,
			      void *const *outputs, void *scratch)
{
	const int64_t *dims = node->outputs[0]->shape.dims;
	struct pooler pooler = { node, inputs[IMAGES], .channels = dims[3], .totals = scratch };
	int64_t bins = dims[1] * dims[2];

	for (int64_t region = 0; region < dims[0]; region++) {
		int err;

		pooler.image = element_load_int(node->inputs[BATCH_INDICES]->type,
						inputs[BATCH_INDICES], region);
		err = check_range(pooler.image, 0, node->inputs[IMAGES]->shape.dims[0] - 1,
				  "a batch index");
		for (int axis = HEIGHT; axis <= WIDTH && !err; axis++)
			err = read_side(node, inputs[REGIONS], region, axis, &pooler.sides[axis]);
		if (err)
			return err;
		for (int64_t bin = 0; bin < bins; bin++) {
			pool_bin(&pooler, bin / dims[2], bin % dims[2]);
			elements_store(node->outputs[0]->type, outputs[0],
				       (region * bins + bin) * dims[3], 1, dims[3], pooler.totals);
		}
	}
	return 0;
}

const struct op_descriptor op_roi_align = {
	.name = "roi_align",
	.attrs_bytes = sizeof(struct triga_host_attrs),
	.min_inputs = ROI_INPUTS,
	.max_inputs = ROI_INPUTS,
	.outputs = 1,
	.infer = roi_align_infer,
	.scratch_bytes = roi_align_scratch_bytes,
	.evaluate = roi_align_evaluate,
};
