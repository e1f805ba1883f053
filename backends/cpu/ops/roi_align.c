// SPDX-License-Identifier: MIT
/* The mean form of RoI align: a bin is a weighted sum of pixels, and threads take regions. */
#include <math.h>

#include "blend.h"

/* Regions that reach further are left to the reference kernel, which can also refuse them. */
#define MAX_COORDINATE 8192

enum {
	IMAGES,
	REGIONS,
	BATCH_INDICES
};

/* The attributes. */
enum {
	HEIGHT,
	WIDTH,
	SAMPLES,
	TAKE_MAXIMUM,
	HALF_PIXEL
};

/* A region along one axis of @size pixels: bins of @samples each. */
struct side {
	int64_t size;
	int64_t samples;
	double start;
	double bin;
};

/* The two pixels round a sample. */
struct pair {
	int64_t pixels[2];
	float weights[2];
};

static bool COLD takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	const struct triga_host_attrs *attrs = triga_node_attrs(node);

	return is_host_function(node, "roi_align") && is_float32(node, BATCH_INDICES) &&
	       is_index(triga_node_input(node, BATCH_INDICES)) && !attrs->ints[TAKE_MAXIMUM];
}

static int64_t image_of(const struct call *call, int64_t region)
{
	return index_at(call->inputs[BATCH_INDICES],
			element_bytes(call->step->inputs[BATCH_INDICES].value), region);
}

static bool read_side(const struct call *call, int64_t region, int axis, struct side *side)
{
	const struct triga_host_attrs *attrs = triga_node_attrs(call->step->node);
	const float *corners = (const float *)call->inputs[REGIONS] + 4 * region + (axis == HEIGHT);
	float shift = attrs->ints[HALF_PIXEL] ? 0.5f : 0;
	float start = corners[0] * attrs->floats[0] - shift;
	float end = corners[2] * attrs->floats[0] - shift;
	float length = attrs->ints[HALF_PIXEL] ? end - start : fmaxf(end - start, 1);

	*side = (struct side){ shape_of(call->step->inputs)->dims[1 + axis], 0, start,
			       length / (float)attrs->ints[axis] };
	if (!(fabsf(start) <= MAX_COORDINATE && fabsf(end) <= MAX_COORDINATE))
		return false;
	side->samples = attrs->ints[SAMPLES] ?: max64((int64_t)ceil(side->bin), 0);
	return true;
}

/* False if the sample is outside the image. */
static bool locate(const struct side *side, int64_t bin, int64_t sample, struct pair *pair)
{
	double within = ((double)sample + 0.5) / (double)side->samples;
	double at = side->start + ((double)bin + within) * side->bin;

	if (at < -1 || at > (double)side->size)
		return false;
	at = at < 0 ? 0 : at;
	pair->pixels[0] = min64((int64_t)at, side->size - 1);
	pair->pixels[1] = min64(pair->pixels[0] + 1, side->size - 1);
	at = pair->pixels[0] < pair->pixels[1] ? at - (double)pair->pixels[0] : 0;
	pair->weights[0] = (float)((1 - at) / (double)side->samples);
	pair->weights[1] = (float)(at / (double)side->samples);
	return true;
}

static void pool_bin(const struct kernels *kernels, const float *image, const struct side *sides,
		     int64_t bin_y, int64_t bin_x, struct blend_args *sum)
{
	struct pair rows, columns;

	sum->taps = 0;
	for (int64_t y = 0; y < sides[HEIGHT].samples; y++) {
		if (!locate(&sides[HEIGHT], bin_y, y, &rows))
			continue;
		for (int64_t x = 0; x < sides[WIDTH].samples; x++) {
			if (!locate(&sides[WIDTH], bin_x, x, &columns))
				continue;
			for (int corner = 0; corner < 4; corner++) {
				int64_t pixel = rows.pixels[corner / 2] * sides[WIDTH].size +
						columns.pixels[corner % 2];

				blend_add(kernels, sum, image + pixel * sum->length,
					  rows.weights[corner / 2] * columns.weights[corner % 2]);
			}
		}
	}
	blend_finish(kernels, sum);
}

static void pool_region(void *user, size_t task, unsigned int thread)
{
	const struct call *call = user;
	const int64_t *dims = shape_of(call->step->outputs)->dims;
	int64_t region = (int64_t)task, bins = dims[1] * dims[2];
	const float *image = (const float *)call->inputs[IMAGES] +
			     image_of(call, region) * call->step->inputs->view.strides[0];
	struct blend_args sum = { .length = dims[3] };
	struct side sides[2];

	read_side(call, region, HEIGHT, &sides[HEIGHT]);
	read_side(call, region, WIDTH, &sides[WIDTH]);
	for (int64_t bin = 0; bin < bins; bin++) {
		sum.out = (float *)call->outputs[0] + (region * bins + bin) * dims[3];
		pool_bin(call->kernels, image, sides, bin / dims[2], bin % dims[2], &sum);
	}
}

static int run(const struct call *call)
{
	int64_t regions = shape_of(call->step->outputs)->dims[0];
	struct side side;

	for (int64_t region = 0; region < regions; region++) {
		int64_t image = image_of(call, region);

		if (image < 0 || image >= shape_of(call->step->inputs)->dims[0] ||
		    !read_side(call, region, HEIGHT, &side) ||
		    !read_side(call, region, WIDTH, &side))
			return reference_run(call);
	}
	triga_pool_run(call->pool, pool_region, (void *)call, regions);
	return 0;
}

const struct cpu_op roi_align_op = {
	.name = "vector",
	.takes = takes,
	.prepare = reference_prepare,
	.run = run,
};
