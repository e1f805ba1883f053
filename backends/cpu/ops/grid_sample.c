// SPDX-License-Identifier: MIT
/* Linear sampling of images at given places: each is a weighted sum of four pixels at most. */
#include "blend.h"

enum {
	IMAGES,
	GRID
};

/* The work of finding a place's pixels, where copying an element is 1. */
#define PLACE_COST 64

struct taps {
	int count;
	int64_t pixels[2];
	float weights[2];
};

static bool COLD takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	const struct triga_grid_sample_attrs *attrs = triga_node_attrs(node);

	return is_float32(node, 2) && input_shape(node, IMAGES)->rank == 4 &&
	       attrs->mode == TRIGA_RESIZE_LINEAR && attrs->outside != TRIGA_OUTSIDE_REFLECT;
}

static int COLD prepare(struct compiler *compiler, struct step *step)
{
	const int64_t *dims = shape_of(step->inputs)->dims;
	int64_t places = triga_shape_elements(shape_of(&step->inputs[GRID])) / 2 / dims[0];
	struct sweep *sweep = compiler_alloc(compiler, 1, sizeof(*sweep));

	if (!sweep)
		return -ENOMEM;
	/* The offsets are those of the image, and the number of the place. */
	nest_push(&sweep->outer,
		  &(struct axis){ dims[0], { step->inputs->view.strides[0], places } });
	sweep->rows.length = 1;
	sweep->along = (struct axis){ places, { 0, 1 } };
	sweep_plan(sweep, compiler->runtime, 2 * dims[3] + PLACE_COST, 0);
	step->state = sweep;
	return 0;
}

static struct taps find_taps(const struct triga_grid_sample_attrs *attrs, int64_t size, double at)
{
	struct taps taps = { 0 };
	int64_t below;

	if (attrs->coordinates == TRIGA_COORDINATES_EDGES)
		at = ((at + 1) * (double)size - 1) / 2;
	else if (attrs->coordinates == TRIGA_COORDINATES_CENTRES)
		at = (at + 1) / 2 * (double)(size - 1);
	/* All places far outside are alike, and NaN is one of those before the image. */
	at = at > -2 ? at : -2;
	at = at < (double)size ? at : (double)size;
	below = (int64_t)(at + 2) - 2;
	for (int64_t pixel = below; pixel <= below + 1; pixel++) {
		double beyond = at - (double)below;

		if (attrs->outside == TRIGA_OUTSIDE_ZERO && (pixel < 0 || pixel >= size))
			continue;
		taps.pixels[taps.count] = min64(max64(pixel, 0), size - 1);
		taps.weights[taps.count++] = (float)(pixel == below ? 1 - beyond : beyond);
	}
	return taps;
}

static void sample_block(const struct call *call, const void *attrs,
			 const struct sweep_block *block)
{
	const float *image = (const float *)call->inputs[IMAGES] + block->offsets[0];
	const int64_t *dims = shape_of(call->step->inputs)->dims;
	struct blend_args sum = { .length = dims[3] };

	for (int64_t place = block->offsets[1]; place < block->offsets[1] + (int64_t)block->length;
	     place++) {
		const float *at = (const float *)call->inputs[GRID] + 2 * place;
		struct taps rows = find_taps(attrs, dims[1], at[1]);
		struct taps columns = find_taps(attrs, dims[2], at[0]);

		sum.taps = 0;
		sum.out = (float *)call->outputs[0] + place * dims[3];
		for (int y = 0; y < rows.count; y++) {
			for (int x = 0; x < columns.count; x++)
				blend_add(call->kernels, &sum,
					  image + (rows.pixels[y] * dims[2] + columns.pixels[x]) *
							  dims[3],
					  rows.weights[y] * columns.weights[x]);
		}
		blend_finish(call->kernels, &sum);
	}
}

static int run(const struct call *call)
{
	sweep_run(call->step->state, call, sample_block, triga_node_attrs(call->step->node));
	return 0;
}

const struct cpu_op grid_sample_op = {
	.name = "vector",
	.takes = takes,
	.prepare = prepare,
	.run = run,
};
