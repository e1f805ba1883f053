// SPDX-License-Identifier: MIT
/* Pooling. The mean of a window that holds no tap is 0. */
#include "ir/ops/elementwise.h"
#include "ir/ops/window.h"

static COLD int pool_infer(struct triga_node *node)
{
	struct triga_pool_attrs *attrs = &node->attrs.pool;
	struct triga_value *output = output_like_input(node);
	enum type_class types = attrs->kind == TRIGA_POOL_MAX ? NUMBERS : FLOATS;
	int64_t kernel[TRIGA_MAX_SPATIAL];
	int err = check_range(attrs->kind, 0, TRIGA_POOL_MEAN_PADDED, "the kind of pooling");

	if (!err)
		err = check_class(node->inputs[0], types, "the input");
	if (!err)
		err = window_check_rank(node->inputs[0], "the input");
	if (!err)
		err = window_check(&attrs->window);
	read_pool_kernel(node, kernel);
	for (int axis = 0; axis < output->shape.rank - 2 && !err; axis++)
		err = check_range(attrs->kernel[axis], 1, INT32_MAX, "the kernel's size");
	return err ?: window_infer(&attrs->window, kernel, attrs->ceil, &output->shape);
}

static const char *pool_type(const struct triga_node *node)
{
	return node->attrs.pool.kind == TRIGA_POOL_MAX ? "max_pool" : "mean_pool";
}

static uint64_t pool_flops(const struct triga_node *node)
{
	int64_t kernel[TRIGA_MAX_SPATIAL];

	read_pool_kernel(node, kernel);
	return flops_times(node->outputs[0], dims_product(kernel, node->inputs[0]->shape.rank - 2));
}

/* Combine @count channels from @channel on, over the @taps of one window. */
static void combine_taps(const struct triga_node *node, const void *data, struct walk *taps,
			 int64_t channel, int64_t count, union wide *totals)
{
	const struct triga_value *x = node->inputs[0];
	uint32_t kind = node->attrs.pool.kind == TRIGA_POOL_MAX ? TRIGA_MAX : TRIGA_ADD;
	union wide neutral = binary_neutral(kind, x->type), items[CHUNK];
	int64_t channels = x->shape.dims[x->shape.rank - 1];

	for (int64_t i = 0; i < count; i++)
		totals[i] = neutral;
	while (walk_next(taps)) {
		elements_load(x->type, data, taps->offsets[TAP_PIXEL] * channels + channel, 1,
			      count, items);
		binary_apply(kind, x->type, totals, items, count);
	}
}

static int pool_evaluate(const struct triga_node *node, const void *const *inputs,
			 void *const *outputs, void *scratch)
{
	const struct triga_pool_attrs *attrs = &node->attrs.pool;
	const struct triga_value *output = node->outputs[0];
	int64_t channels = output->shape.dims[output->shape.rank - 1];
	int64_t pixels = shape_pixels(&output->shape);
	int64_t kernel[TRIGA_MAX_SPATIAL];
	struct sweep sweep = { &attrs->window, kernel, &output->shape, &node->inputs[0]->shape };
	union wide totals[CHUNK];
	struct walk taps;

	read_pool_kernel(node, kernel);
	for (int64_t pixel = 0; pixel < pixels; pixel++) {
		double divisor =
			sweep_taps(&sweep, pixel, attrs->kind == TRIGA_POOL_MEAN_PADDED, &taps);

		for (int64_t channel = 0; channel < channels; channel += CHUNK) {
			int64_t count = min64(channels - channel, CHUNK);

			combine_taps(node, inputs[0], &taps, channel, count, totals);
			for (int64_t i = 0; attrs->kind != TRIGA_POOL_MAX && divisor && i < count;
			     i++)
				totals[i].real /= divisor;
			elements_store(output->type, outputs[0], pixel * channels + channel, 1,
				       count, totals);
		}
	}
	return 0;
}

const struct op_descriptor op_pool = {
	.name = "pool",
	.attrs_bytes = sizeof(struct triga_pool_attrs),
	.min_inputs = 1,
	.max_inputs = 1,
	.outputs = 1,
	.infer = pool_infer,
	.type = pool_type,
	.flops = pool_flops,
	.evaluate = pool_evaluate,
};

static COLD int indices_infer(struct triga_node *node)
{
	int err = check_range(node->attrs.pool.kind, TRIGA_POOL_MAX, TRIGA_POOL_MAX,
			      "the kind of pooling");

	err = err ?: pool_infer(node);
	node->outputs[0]->type = TRIGA_INT64;
	return err;
}

static int indices_evaluate(const struct triga_node *node, const void *const *inputs,
			    void *const *outputs, void *scratch)
{
	const struct triga_value *x = node->inputs[0], *output = node->outputs[0];
	int64_t channels = output->shape.dims[output->shape.rank - 1];
	int64_t image = dims_product(x->shape.dims + 1, x->shape.rank - 2);
	int64_t pixels = shape_pixels(&output->shape);
	int64_t kernel[TRIGA_MAX_SPATIAL], *index = outputs[0];
	struct sweep sweep = { &node->attrs.pool.window, kernel, &output->shape, &x->shape };
	struct walk taps;

	read_pool_kernel(node, kernel);
	for (int64_t pixel = 0; pixel < pixels; pixel++) {
		sweep_taps(&sweep, pixel, false, &taps);
		for (int64_t channel = 0; channel < channels; channel++, index++) {
			union wide best = { 0 }, item;

			*index = -1;
			while (walk_next(&taps)) {
				int64_t tap = taps.offsets[TAP_PIXEL];

				elements_load(x->type, inputs[0], tap * channels + channel, 1, 1,
					      &item);
				if (*index < 0 || wide_compare(x->type, item, best) > 0) {
					best = item;
					*index = tap % image;
				}
			}
		}
	}
	return 0;
}

const struct op_descriptor op_pool_indices = {
	.name = "pool_indices",
	.attrs_bytes = sizeof(struct triga_pool_attrs),
	.min_inputs = 1,
	.max_inputs = 1,
	.outputs = 1,
	.infer = indices_infer,
	.flops = pool_flops,
	.evaluate = indices_evaluate,
};
