// SPDX-License-Identifier: MIT
/* Reading the sizes of a convolution or a pool. */
#include "../formula.h"
#include "host.h"

/* A float holds the number of any tap exactly. */
#define MOST_TAPS (1 << 24)

/* With a place in a row, so many channels stay far from the end of an int64_t. */
#define MOST_CHANNELS (1 << 24)

static bool is_count(int64_t number)
{
	return number > 0 && number <= INT32_MAX;
}

static bool extent_is_valid(const struct extent *extent)
{
	return is_count(extent->in) && is_count(extent->out) && is_count(extent->kernel) &&
	       is_count(extent->stride) && is_count(extent->dilation) && extent->before >= 0 &&
	       extent->before <= INT32_MAX &&
	       extent_at(extent, extent->out - 1, extent->kernel - 1) <= INT32_MAX;
}

bool window_is_valid(const struct window *window)
{
	return is_count(window->images) && is_count(window->groups) &&
	       is_count(window->in_channels) && window->in_channels <= MOST_CHANNELS &&
	       is_count(window->out_channels) && !(window->in_channels % window->groups) &&
	       !(window->out_channels % window->groups) && extent_is_valid(&window->height) &&
	       extent_is_valid(&window->width) && taps_of(window) <= MOST_TAPS;
}

static struct extent extent_along(const struct triga_node *node, const struct triga_window *window,
				  const int32_t *pool_kernel, int axis)
{
	if (axis < 0)
		return ONE_POSITION;
	return (struct extent){
		.in = dim_of(triga_node_input(node, 0), 1 + axis),
		.out = dim_of(result_of(node), 1 + axis),
		.kernel = pool_kernel ? pool_kernel[axis] :
					dim_of(triga_node_input(node, 1), 1 + axis),
		.stride = window->strides[axis] ?: 1,
		.dilation = window->dilations[axis] ?: 1,
		.before = window->before[axis],
	};
}

bool window_read(const struct triga_node *node, struct window *window)
{
	const struct triga_conv_attrs *conv = triga_node_attrs(node);
	const struct triga_pool_attrs *pool = triga_node_attrs(node);
	const struct triga_value *x = triga_node_input(node, 0);
	bool pools = triga_node_op(node) == TRIGA_OP_POOL && pool->kind == TRIGA_POOL_MAX;
	const struct triga_window *given = pools ? &pool->window : &conv->window;
	int last = rank_of(x) - 3;

	if ((!pools && triga_node_op(node) != TRIGA_OP_CONV) || last < 0 || last > 1 ||
	    triga_value_type(x) != TRIGA_FLOAT32 || given->padding != TRIGA_PADDING_EXPLICIT)
		return false;
	*window = (struct window){
		.images = dim_of(x, 0),
		.in_channels = dim_of(x, -1),
		.out_channels = dim_of(result_of(node), -1),
		.groups = pools	       ? dim_of(x, -1) :
			  conv->groups ?:
					 1,
		.height = extent_along(node, given, pools ? pool->kernel : NULL, last - 1),
		.width = extent_along(node, given, pools ? pool->kernel : NULL, last),
	};
	return window_is_valid(window);
}

const struct triga_value *weights_by_tap(struct triga_graph *graph, const struct window *window,
					 const struct triga_value *weights)
{
	const struct triga_shape *matrix = TRIGA_SHAPE(window->out_channels, taps_of(window));

	return PERMUTE(graph, triga_graph_add_reshape(graph, weights, matrix), 1, 0);
}
