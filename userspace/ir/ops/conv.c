// SPDX-License-Identifier: MIT
/* Convolution and its transpose. */
#include <string.h>

#include "ir/ops/product.h"
#include "ir/ops/window.h"

static const struct triga_unary_attrs no_activation;

static int64_t last_dim(const struct triga_shape *shape)
{
	return shape->dims[shape->rank - 1];
}

/* What both ops check. The output starts as the input, and both it and @weights get a rank. */
static COLD int start_infer(struct triga_node *node, struct triga_window *window, int32_t *groups,
			    struct triga_shape *weights)
{
	const struct triga_value *x = node->inputs[0], *w = node->inputs[1];
	int err;

	*groups = *groups ?: 1;
	*weights = shape_at_rank(w, x->shape.rank);
	node->outputs[0]->shape = shape_at_rank(x, weights->rank);
	err = window_check_rank(x, "the input") ?: window_check_rank(w, "the weight tensor");
	if (!err)
		err = check_rank(x, weights->rank, weights->rank, "the input");
	if (!err)
		err = check_range(*groups, 1, INT32_MAX, "the number of groups");
	return err ?: window_check(window);
}

static int check_groups(int64_t channels, int32_t groups, const char *which)
{
	if (channels < 0 || channels % groups == 0)
		return 0;
	return triga_fail(-EINVAL, "%" PRId64 " %s channels do not split into %d groups", channels,
			  which, groups);
}

/* The channels of all groups, from those of one. */
static int64_t all_groups(int64_t channels, int32_t groups)
{
	return dims_product((int64_t[]){ channels, groups }, 2);
}

static COLD int check_channels(const struct triga_node *node, int64_t wanted, int32_t groups)
{
	int64_t channels = last_dim(&node->outputs[0]->shape);

	if (!dim_merge(&wanted, channels))
		return triga_fail(-EINVAL,
				  "weights have %" PRId64 " input channels%s, but %s has %" PRId64,
				  wanted, groups > 1 ? " in all groups" : "",
				  input_phrase(node->inputs[0]).text, channels);
	return check_groups(wanted, groups, "input");
}

static COLD int conv_infer(struct triga_node *node)
{
	struct triga_conv_attrs *attrs = &node->attrs.conv;
	struct triga_shape *shape = &node->outputs[0]->shape;
	struct triga_shape weights;
	int err = start_infer(node, &attrs->window, &attrs->groups, &weights);

	if (!err && shape->rank >= 0) {
		err = check_channels(node, all_groups(last_dim(&weights), attrs->groups),
				     attrs->groups);
		if (!err)
			err = check_groups(weights.dims[0], attrs->groups, "output");
		shape->dims[shape->rank - 1] = weights.dims[0];
	}
	if (!err)
		err = window_infer(&attrs->window, weights.dims + 1, false, shape);
	return err ?: product_check(node, &attrs->activation);
}

/* Two for each weight in one slice of the first axis. */
static uint64_t flops_per_filter(const struct triga_node *node)
{
	const struct triga_shape *weights = &node->inputs[1]->shape;

	return 2 * dims_product(weights->dims + 1, weights->rank - 1);
}

static uint64_t conv_flops(const struct triga_node *node)
{
	return flops_times(node->outputs[0], flops_per_filter(node));
}

/* Sum @count output channels from @first on, over the @taps of one window. */
static void conv_sum(const struct triga_node *node, const void *const *inputs, struct walk *taps,
		     int64_t first, int64_t count, union wide *sums)
{
	const struct triga_shape *weights = &node->inputs[1]->shape;
	int64_t tap_count = dims_product(weights->dims + 1, weights->rank - 2);
	int64_t group_outputs = weights->dims[0] / node->attrs.conv.groups;
	int64_t channels = last_dim(&node->inputs[0]->shape);
	int64_t depth = last_dim(weights);

	while (depth && walk_next(taps)) {
		int64_t x_at = taps->offsets[TAP_PIXEL] * channels + first / group_outputs * depth;
		int64_t w_at = (first * tap_count + taps->offsets[TAP_NUMBER]) * depth;
		int64_t in_group = first % group_outputs;

		for (int64_t i = 0; i < count; i++, w_at += tap_count * depth) {
			product_dot(node->inputs[0]->type, &sums[i], inputs[0], x_at, inputs[1],
				    w_at, depth);
			if (++in_group == group_outputs) {
				in_group = 0;
				x_at += depth;
			}
		}
	}
}

static int conv_evaluate(const struct triga_node *node, const void *const *inputs,
			 void *const *outputs, void *scratch)
{
	const struct triga_conv_attrs *attrs = &node->attrs.conv;
	const struct triga_shape *shape = &node->outputs[0]->shape;
	struct sweep sweep = { &attrs->window, node->inputs[1]->shape.dims + 1, shape,
			       &node->inputs[0]->shape, true };
	int64_t pixels = shape_pixels(shape), channels = last_dim(shape);
	struct walk taps;

	for (int64_t pixel = 0; pixel < pixels; pixel++) {
		sweep_taps(&sweep, pixel, false, &taps);
		for (int64_t channel = 0; channel < channels; channel += CHUNK) {
			int64_t count = min64(channels - channel, CHUNK);
			union wide sums[CHUNK] = { 0 };

			conv_sum(node, inputs, &taps, channel, count, sums);
			product_finish(node, &attrs->activation, inputs, outputs[0], pixel, channel,
				       count, sums);
		}
	}
	return 0;
}

const struct op_descriptor op_conv = {
	.name = "conv",
	.attrs_bytes = sizeof(struct triga_conv_attrs),
	.min_inputs = 2,
	.max_inputs = 4,
	.outputs = 1,
	.infer = conv_infer,
	.flops = conv_flops,
	.evaluate = conv_evaluate,
};

/*
 * Turn *@size from the input's into the output's along spatial @axis, and set the
 * pads that give it, if the input and @span are known. An output larger than the
 * taps reach grows at its end.
 */
static int deconv_axis(struct triga_deconv_attrs *attrs, int axis, int64_t span, int64_t *size)
{
	struct triga_window *window = &attrs->window;
	int64_t input = *size, stride = window->strides[axis];
	int64_t wanted = attrs->size[axis] ?: TRIGA_UNKNOWN;
	int64_t reach;

	if (input > TRIGA_MAX_TENSOR_BYTES / stride + 1)
		return triga_fail(-E2BIG, "a stride of %" PRId64 " makes the output too large",
				  stride);
	if (wanted < 0 && input >= 0 && window->padding != TRIGA_PADDING_EXPLICIT)
		wanted = input * stride;
	*size = wanted;
	if (input < 0 || span < 0)
		return 0;
	reach = (input - 1) * stride + span + attrs->extra[axis];
	if (wanted >= 0) {
		window_split_padding(window, axis, reach - wanted);
		return check_range(reach - wanted, INT32_MIN, INT32_MAX, "the total padding");
	}
	*size = reach - window->before[axis] - window->after[axis];
	return check_range(*size, 0, TRIGA_MAX_TENSOR_BYTES, "the output's size after padding");
}

static int deconv_window(struct triga_deconv_attrs *attrs, const int64_t *kernel,
			 struct triga_shape *shape)
{
	struct triga_deconv_attrs explicit = *attrs;
	bool known = true;

	for (int axis = 0; axis < shape->rank - 2; axis++) {
		int64_t span;
		int err = check_range(attrs->extra[axis], 0, INT32_MAX, "the extra output");

		if (!err)
			err = check_range(attrs->size[axis], 0, INT32_MAX, "the output's size");
		if (!err)
			err = window_span(&attrs->window, axis, kernel[axis], &span);
		known &= shape->dims[1 + axis] >= 0 && kernel[axis] >= 0;
		if (!err)
			err = deconv_axis(&explicit, axis, span, &shape->dims[1 + axis]);
		if (err)
			return err;
	}
	explicit.window.padding = TRIGA_PADDING_EXPLICIT;
	memset(explicit.size, 0, sizeof(explicit.size));
	if (known)
		*attrs = explicit;
	return 0;
}

static COLD int deconv_infer(struct triga_node *node)
{
	struct triga_deconv_attrs *attrs = &node->attrs.deconv;
	struct triga_shape *shape = &node->outputs[0]->shape;
	struct triga_shape weights;
	int err = start_infer(node, &attrs->window, &attrs->groups, &weights);

	if (!err && shape->rank >= 0) {
		err = check_channels(node, weights.dims[0], attrs->groups);
		if (!err)
			err = deconv_window(attrs, weights.dims + 1, shape);
		shape->dims[shape->rank - 1] = all_groups(last_dim(&weights), attrs->groups);
	}
	return err ?: product_check(node, &no_activation);
}

static uint64_t deconv_flops(const struct triga_node *node)
{
	return flops_times(node->inputs[0], flops_per_filter(node));
}

static uint64_t deconv_scratch_bytes(const struct triga_node *node)
{
	return value_elements(node->outputs[0]) * sizeof(union wide);
}

/* Add one input @pixel to the @sums of all output pixels under its @taps. */
static void deconv_spread(const struct triga_node *node, const void *const *inputs, int64_t pixel,
			  struct walk *taps, union wide *sums)
{
	const struct triga_shape *weights = &node->inputs[1]->shape;
	int64_t tap_count = dims_product(weights->dims + 1, weights->rank - 2);
	int64_t channels = weights->dims[0], group_outputs = last_dim(weights);
	int64_t groups = node->attrs.deconv.groups;
	enum triga_type type = node->inputs[0]->type;

	for (int64_t channel = 0; channel < channels; channel++) {
		int64_t group = channel / (channels / groups);
		union wide factor;

		elements_load(type, inputs[0], pixel * channels + channel, 1, 1, &factor);
		while (walk_next(taps)) {
			int64_t sums_at = taps->offsets[TAP_PIXEL] * groups + group;
			int64_t w_at = channel * tap_count + taps->offsets[TAP_NUMBER];

			product_add(type, sums + sums_at * group_outputs, factor, inputs[1],
				    w_at * group_outputs, group_outputs);
		}
	}
}

static int deconv_evaluate(const struct triga_node *node, const void *const *inputs,
			   void *const *outputs, void *scratch)
{
	const struct triga_shape *input = &node->inputs[0]->shape;
	const struct triga_shape *shape = &node->outputs[0]->shape;
	struct sweep sweep = { &node->attrs.deconv.window, node->inputs[1]->shape.dims + 1, input,
			       shape, true };
	int64_t pixels = last_dim(input) ? shape_pixels(input) : 0;
	int64_t channels = last_dim(shape);
	union wide *sums = scratch;
	struct walk taps;

	memset(sums, 0, deconv_scratch_bytes(node));
	for (int64_t pixel = 0; pixel < pixels; pixel++) {
		sweep_taps(&sweep, pixel, false, &taps);
		deconv_spread(node, inputs, pixel, &taps, sums);
	}
	pixels = shape_pixels(shape);
	for (int64_t pixel = 0; pixel < pixels; pixel++, sums += channels) {
		for (int64_t channel = 0; channel < channels; channel += CHUNK)
			product_finish(node, &no_activation, inputs, outputs[0], pixel, channel,
				       min64(channels - channel, CHUNK), sums + channel);
	}
	return 0;
}

const struct op_descriptor op_deconv = {
	.name = "deconv",
	.attrs_bytes = sizeof(struct triga_deconv_attrs),
	.min_inputs = 2,
	.max_inputs = 3,
	.outputs = 1,
	.infer = deconv_infer,
	.flops = deconv_flops,
	.scratch_bytes = deconv_scratch_bytes,
	.evaluate = deconv_evaluate,
};
