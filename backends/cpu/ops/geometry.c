// SPDX-License-Identifier: MIT
#include "geometry.h"

static bool is_pool(const struct triga_node *node)
{
	return triga_node_op(node) == TRIGA_OP_POOL || triga_node_op(node) == TRIGA_OP_INTEGER_POOL;
}

static const struct triga_window *window_of(const struct triga_node *node)
{
	const struct triga_deconv_attrs *deconv = triga_node_attrs(node);
	const struct triga_conv_attrs *conv = triga_node_attrs(node);
	const struct triga_pool_attrs *pool = triga_node_attrs(node);

	if (is_pool(node))
		return &pool->window;
	return triga_node_op(node) == TRIGA_OP_DECONV ? &deconv->window : &conv->window;
}

static int64_t groups_of(const struct triga_node *node)
{
	const struct triga_deconv_attrs *deconv = triga_node_attrs(node);
	const struct triga_conv_attrs *conv = triga_node_attrs(node);

	if (is_pool(node))
		return 1;
	return triga_node_op(node) == TRIGA_OP_DECONV ? deconv->groups : conv->groups;
}

static bool read_extent(const struct triga_node *node, int axis, struct extent *extent)
{
	const struct triga_shape *in = input_shape(node, PORT_DATA), *out = output_shape(node);
	const struct triga_pool_attrs *pool = triga_node_attrs(node);
	const struct triga_window *window = window_of(node);
	bool is_deconv = triga_node_op(node) == TRIGA_OP_DECONV;

	*extent = (struct extent){ .in = 1, .out = 1, .window = 1, .stride = 1, .dilation = 1 };
	if (axis < 0)
		return true;
	extent->in = (is_deconv ? out : in)->dims[1 + axis];
	extent->out = (is_deconv ? in : out)->dims[1 + axis];
	extent->window = is_pool(node) ? pool->kernel[axis] :
					 input_shape(node, PORT_WEIGHTS)->dims[1 + axis];
	/* Where they have no effect, they must not overflow a stride either. */
	extent->stride = extent->out > 1 ? window->strides[axis] : 1;
	extent->dilation = extent->window > 1 ? window->dilations[axis] : 1;
	extent->before = window->before[axis];
	extent->after = window->after[axis];
	return is_deconv || (extent->before >= 0 && extent->after >= 0);
}

COLD bool geometry_measure(const struct triga_node *node, struct geometry *geometry)
{
	const struct triga_shape *in = input_shape(node, PORT_DATA);
	int spatial = in->rank - 2;

	geometry->images = in->dims[0];
	geometry->in_channels = in->dims[in->rank - 1];
	geometry->out_channels = output_shape(node)->dims[in->rank - 1];
	geometry->groups = groups_of(node);
	return read_extent(node, spatial - 3, &geometry->depth) &&
	       read_extent(node, spatial - 2, &geometry->height) &&
	       read_extent(node, spatial - 1, &geometry->width);
}

bool geometry_read(const struct triga_node *node, struct geometry *geometry)
{
	return computes_floats(node) && geometry_measure(node, geometry);
}

void extent_taps(const struct extent *extent, int64_t position, int64_t *first, int64_t *end)
{
	int64_t start = extent_at(extent, position, 0);
	int64_t low = max64(-start, 0), high = max64(extent->in - start, 0);

	if (extent->dilation > 1) {
		low = (low + extent->dilation - 1) / extent->dilation;
		high = (high + extent->dilation - 1) / extent->dilation;
	}
	*end = min64(high, extent->window);
	*first = min64(low, *end);
}

void COLD geometry_banding(const struct geometry *geometry, struct banding *banding)
{
	const struct extent *height = &geometry->height;

	banding->has_window = true;
	banding->span = (height->window - 1) * height->dilation + 1;
	banding->stride = height->stride;
	banding->before = height->before;
	banding->ports = 1 << PORT_DATA | 1 << PORT_RESIDUAL;
}
