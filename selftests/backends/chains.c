// SPDX-License-Identifier: MIT
/* Properties of chains. Images this small run in bands only because the CPU is told so. */
#include <math.h>

#include "trial.h"

static int64_t dim_of(trial_value x, int axis)
{
	return triga_value_shape(x)->dims[axis];
}

/* One that keeps the image's size if @keeps, and else one that the image holds. */
static struct triga_window pick_image_window(struct trial *trial, trial_value x, int32_t *taps,
					     bool keeps)
{
	struct triga_window window = { .strides = { 1, 1 }, .dilations = { 1, 1 } };

	for (int axis = 0; axis < 2; axis++) {
		int32_t reach;

		if (one_in(trial, 8))
			window.dilations[axis] = 2;
		reach = (taps[axis] - 1) * window.dilations[axis];
		window.before[axis] = reach / 2;
		window.after[axis] = reach - reach / 2;
		if (keeps || dim_of(x, 1 + axis) <= 2L * reach + 4)
			continue;
		window.strides[axis] = one_in(trial, 3) ? (int32_t)pick(trial, 2, 3) : 1;
		window.before[axis] = (int32_t)pick(trial, 0, reach + one_in(trial, 6));
		window.after[axis] = (int32_t)pick(trial, 0, reach + one_in(trial, 6));
	}
	return window;
}

static trial_value add_conv(struct trial *trial, trial_value x, int64_t channels, int32_t side,
			    bool is_depthwise, bool keeps)
{
	int32_t taps[] = { one_in(trial, 6) ? (int32_t)pick(trial, 1, 4) : side, side };
	struct triga_conv_attrs attrs = {
		.window = pick_image_window(trial, x, taps, keeps),
		.groups = is_depthwise ? (int32_t)channels : 1,
		.activation = pick_activation(trial),
	};
	int64_t depth = is_depthwise ? 1 : dim_of(x, 3);
	trial_value weights = add_constant(trial, TRIGA_SHAPE(channels, taps[0], side, depth),
					   1.5f / sqrtf((float)(depth * taps[0] * side)));

	return TRIGA_ADD_NODE(trial->graph, TRIGA_OP_CONV, &attrs, x, weights,
			      add_constant(trial, TRIGA_SHAPE(channels), 0.5f));
}

static trial_value add_pool(struct trial *trial, trial_value x, bool keeps)
{
	struct triga_pool_attrs attrs = {
		.kind = pick(trial, 0, TRIGA_POOL_MEAN_PADDED),
		.kernel = { 3, (int32_t)pick(trial, 1, 3) },
	};

	attrs.window = pick_image_window(trial, x, attrs.kernel, keeps);
	for (int axis = 0; axis < 2; axis++) {
		attrs.window.before[axis] = attrs.window.before[axis] && attrs.kernel[axis] > 2;
		attrs.window.after[axis] = attrs.kernel[axis] / 2;
		attrs.window.dilations[axis] = 1;
	}
	return TRIGA_ADD_NODE(trial->graph, TRIGA_OP_POOL, &attrs, x);
}

/* With a tensor from outside, which is broadcast along some axes. */
static trial_value add_factor(struct trial *trial, trial_value x)
{
	struct triga_shape shape = *triga_value_shape(x);

	for (int axis = 0; axis < shape.rank; axis++)
		shape.dims[axis] = one_in(trial, 2) ? 1 : shape.dims[axis];
	return triga_graph_add_binary(trial->graph, one_in(trial, 2) ? TRIGA_MUL : TRIGA_PRELU, x,
				      add_source(trial, &shape));
}

static trial_value add_image_layer(struct trial *trial, trial_value x, bool keeps)
{
	int64_t channels = keeps ? dim_of(x, 3) : pick(trial, 2, 36);

	switch (pick(trial, 0, 7)) {
	case 0:
		return add_conv(trial, x, dim_of(x, 3), one_in(trial, 3) ? 5 : 3, true, keeps);
	case 1:
	case 5:
		return add_conv(trial, x, channels, 3, false, keeps);
	case 2:
		return add_pool(trial, x, keeps);
	case 3:
		return add_factor(trial, x);
	case 4:
		return triga_graph_add_unary(trial->graph, TRIGA_TANH, x);
	default:
		return add_conv(trial, x, channels, 1, false, keeps);
	}
}

/* Two ways from @x that meet again, and so want rows of it at different moments. */
static trial_value add_block(struct trial *trial, trial_value x)
{
	trial_value y = add_image_layer(trial, add_image_layer(trial, x, true), true);

	if (one_in(trial, 3))
		x = add_image_layer(trial, x, true);
	if (one_in(trial, 5))
		return add_concat(trial, 3, x, y);
	return triga_graph_add_binary(trial->graph, one_in(trial, 3) ? TRIGA_MAX : TRIGA_ADD, x, y);
}

static void image_layers(struct trial *trial)
{
	int64_t images = one_in(trial, 3) ? pick(trial, 2, 3) : 1;
	int64_t height = pick(trial, 3, 60) / images, width = pick(trial, 6, 24);
	trial_value x = add_source(trial, TRIGA_SHAPE(images, height, width, pick(trial, 1, 20)));

	trial->band_rows = (int)pick(trial, 1, 9);
	trial->is_watched = one_in(trial, 8);
	trial->tolerance *= 4;
	for (int64_t left = pick(trial, 1, 5); left; left--) {
		x = one_in(trial, 3) ? add_block(trial, x) : add_image_layer(trial, x, false);
		if (left > 1 && one_in(trial, 10))
			add_sink(trial, x);
	}
	add_sink(trial, x);
}

/* Layers wide enough for the paired product. */
static void wide_layers(struct trial *trial)
{
	int64_t height = pick(trial, 10, 40), width = pick(trial, 3, 8);
	trial_value x = add_source(trial, TRIGA_SHAPE(pick(trial, 1, 2), height, width, 64));

	trial->band_rows = (int)pick(trial, 1, 30);
	x = add_conv(trial, x, pick(trial, 190, 260), 1, false, false);
	x = add_conv(trial, x, dim_of(x, 3), 3, true, false);
	add_sink(trial, add_conv(trial, x, pick(trial, 8, 130), 1, false, false));
}

const struct property chain_properties[] = {
	{ "chained layers",
	  image_layers,
	  120,
	  { "conv gemm banded", "conv direct banded", "conv depthwise banded",
	    "max_pool vector banded", "mul vector banded", "tanh vector banded",
	    "conv winograd F(4,3) banded" } },
	{ "chained wide layers",
	  wide_layers,
	  4,
	  { "conv gemm paired banded" },
	  .applies = has_pairs },
	{ NULL },
};
