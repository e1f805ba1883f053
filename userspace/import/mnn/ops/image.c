// SPDX-License-Identifier: MIT
/* Pools, resizing, and moves between pixels, channels and the batch. */
#include "mnn/node.h"

/* Each field for X has that for Y after it. */
enum pool_field {
	POOL_PAD_X,
	POOL_IS_GLOBAL = 2,
	POOL_KERNEL_X,
	POOL_STRIDE_X = 5,
	POOL_TYPE = 7,
	POOL_PAD_MODE,
	POOL_CEIL = 10,
	POOL_PADS,
	POOL_COUNT,
};

enum volume_field {
	VOLUME_STRIDES,
	VOLUME_KERNEL,
	VOLUME_PADS,
	VOLUME_TYPE,
	VOLUME_PAD_MODE,
	VOLUME_IS_GLOBAL,
};

enum pad_mode {
	PAD_STATED,
	PAD_VALID,
	PAD_SAME,
};

enum count {
	COUNT_DEFAULT,
	COUNT_PADDING,
	COUNT_INPUT_ONLY,
};

static const struct triga_value *pool_globally(struct mnn_node *node, bool mean)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	int rank = checked_rank(graph, x, 2), first = node->format == MNN_NHWC ? 1 : 2;

	return emit_reduce(graph, mean ? TRIGA_REDUCE_MEAN : TRIGA_REDUCE_MAX, x,
			   emit_axes(graph, first, first + rank - 2), true);
}

/* With two pads, both are of the height, and only their sum counts. */
static void read_pool_axis(struct mnn_node *node, int axis, int64_t length,
			   struct triga_pool_attrs *attrs)
{
	struct flat_vector pads = flat_vector(node->params, POOL_PADS, FLAT_I32);
	int64_t before = flat_int(node->params, POOL_PAD_X + !axis, 0), after = before;
	int64_t kernel = flat_int(node->params, POOL_KERNEL_X + !axis, 0);

	if (pads.count == 4) {
		before = flat_int_at(pads, axis);
		after = flat_int_at(pads, axis + 2);
	} else if (pads.count == 2) {
		after = axis ? -before : flat_int_at(pads, 0) + flat_int_at(pads, 1) - before;
	} else if (pads.count) {
		node_invalid(node, "it has %zu pads", pads.count);
	}
	attrs->window.strides[axis] = flat_int(node->params, POOL_STRIDE_X + !axis, 0);
	if (before < 0 || after < 0 || before + after > INT16_MAX ||
	    attrs->window.strides[axis] < 1 || attrs->window.strides[axis] > INT16_MAX) {
		node_invalid(node, "a pad or a stride is out of range");
		attrs->window.strides[axis] = 1;
		return;
	}
	if (attrs->window.padding == TRIGA_PADDING_EXPLICIT && length > 0 &&
	    kernel > length + before + after) {
		kernel = length + before + after;
		node->import->needs_lengths = true;
	}
	attrs->kernel[axis] = (int32_t)kernel;
	attrs->window.before[axis] = (int32_t)before;
	attrs->window.after[axis] = (int32_t)after;
}

/* MNN keeps a last window that starts after the input. */
static bool may_overrun(const struct triga_pool_attrs *attrs, int axis, int64_t length)
{
	int64_t stride = attrs->window.strides[axis], kernel = attrs->kernel[axis];
	int64_t slack = attrs->window.after[axis] + (attrs->ceil ? stride - 1 : 0);
	int64_t end = length + attrs->window.before[axis];

	if (length == TRIGA_UNKNOWN)
		return slack >= kernel;
	return (end + slack - kernel) / stride * stride >= end;
}

/* For a maximum, MNN pads with the edge, which shows only in such a window. */
static const struct triga_value *pad_with_edges(struct triga_graph *graph,
						const struct triga_value *x,
						struct triga_pool_attrs *attrs)
{
	struct triga_pad_attrs edge = { TRIGA_PAD_EDGE };
	int64_t pads[8] = { 0 };

	for (int axis = 0; axis < 2; axis++) {
		pads[axis + 6] = attrs->window.after[axis] +
				 (attrs->ceil ? attrs->window.strides[axis] - 1 : 0);
		attrs->window.after[axis] = 0;
	}
	attrs->ceil = false;
	return TRIGA_ADD_NODE(graph, TRIGA_OP_PAD, &edge, x, triga_graph_add_ints(graph, pads, 8));
}

/* The mean of such a window is 0. @y is the pool of @x without it. */
static const struct triga_value *add_empty_means(struct triga_graph *graph,
						 const struct triga_value *x,
						 const struct triga_value *y,
						 const struct triga_pool_attrs *attrs)
{
	const struct triga_window *window = &attrs->window;
	const struct triga_value *lacking[2];

	for (int axis = 0; axis < 2; axis++) {
		double stride = window->strides[axis];
		double more = window->before[axis] + window->after[axis] + 2 * stride - 1 -
			      attrs->kernel[axis];

		lacking[axis] = emit_binary(
			graph, TRIGA_SUB,
			emit_with(graph, TRIGA_DIV,
				  emit_with(graph, TRIGA_ADD, emit_dim(graph, x, axis + 2), more),
				  stride),
			emit_dim(graph, y, axis + 2));
	}
	return triga_graph_add_node(graph, TRIGA_OP_PAD, NULL, 0,
				    TRIGA_INPUTS(y, EMIT_JOIN(graph,
							      EMIT_INTS(graph, 0, 0, 0, 0, 0, 0),
							      lacking[0], lacking[1])),
				    NULL);
}

static const struct triga_value *lower_pooling(struct mnn_node *node)
{
	struct flat_table params = node->params;
	bool mean = node_choice(node, params, POOL_TYPE, FLAT_I8, 1, "pool type"), overruns = false;
	enum pad_mode mode =
		node_choice(node, params, POOL_PAD_MODE, FLAT_I8, PAD_SAME, "pad mode");
	enum count count =
		node_choice(node, params, POOL_COUNT, FLAT_I8, COUNT_INPUT_ONLY, "count type");
	struct triga_pool_attrs attrs = {
		.kind = mean ? TRIGA_POOL_MEAN : TRIGA_POOL_MAX,
		.ceil = mode == PAD_STATED && flat_bool(params, POOL_CEIL, true),
		.window.padding = mode == PAD_SAME ? TRIGA_PADDING_SAME_UPPER :
						     TRIGA_PADDING_EXPLICIT,
	};
	const struct triga_value *x, *y;

	if (flat_bool(params, POOL_IS_GLOBAL, false))
		return pool_globally(node, mean);
	if (mean && (count == COUNT_PADDING ||
		     (!count && mode == PAD_STATED && !flat_has(params, POOL_PADS))))
		attrs.kind = TRIGA_POOL_MEAN_PADDED;
	x = node_image(node, TRIGA_NCHW, 4);
	for (int axis = 0; axis < 2; axis++) {
		read_pool_axis(node, axis, dim_of(x, axis + 2), &attrs);
		if (mode != PAD_STATED && (attrs.window.before[axis] || attrs.window.after[axis]))
			return node_refuse(node, "it has both pads and SAME or VALID padding");
		if (mean && (attrs.window.before[axis] >= attrs.kernel[axis] ||
			     attrs.window.after[axis] >= attrs.kernel[axis]))
			return node_refuse(
				node,
				"a mean whose pads are as long as its kernel is not supported");
		overruns |= mode != PAD_SAME && may_overrun(&attrs, axis, dim_of(x, axis + 2));
		if (attrs.kind == TRIGA_POOL_MEAN_PADDED &&
		    (mode == PAD_SAME || attrs.window.before[axis] != attrs.window.after[axis]))
			return node_refuse(node,
					   "a mean that counts uneven padding is not supported");
	}
	if (overruns && !mean)
		x = pad_with_edges(node->graph, x, &attrs);
	y = nchw_pool(node->graph, attrs, x, false);
	return node_image_result(node, TRIGA_NCHW,
				 overruns && mean ? add_empty_means(node->graph, x, y, &attrs) : y,
				 4);
}

static const struct triga_value *lower_pooling_3d(struct mnn_node *node)
{
	struct flat_table params = node->params;
	bool mean = node_choice(node, params, VOLUME_TYPE, FLAT_I8, 1, "pool type");
	enum pad_mode mode =
		node_choice(node, params, VOLUME_PAD_MODE, FLAT_I8, PAD_SAME, "pad mode");
	struct triga_pool_attrs attrs = {
		.kind = mean ? TRIGA_POOL_MEAN : TRIGA_POOL_MAX,
		.window.padding = mode == PAD_SAME ? TRIGA_PADDING_SAME_UPPER :
						     TRIGA_PADDING_EXPLICIT,
	};
	struct flat_vector kernel = flat_vector(params, VOLUME_KERNEL, FLAT_I32);
	int spatial = kernel.count == 2 ? 2 : 3;

	if (flat_bool(params, VOLUME_IS_GLOBAL, false))
		return pool_globally(node, mean);
	for (int axis = 0; axis < spatial; axis++) {
		int32_t pad = mode == PAD_STATED ?
				      (int32_t)flat_int_at(
					      flat_vector(params, VOLUME_PADS, FLAT_I32), axis) :
				      0;

		if (mean && pad)
			return node_refuse(node, "a mean with pads is not supported");
		attrs.kernel[axis] = (int32_t)flat_int_at(kernel, axis);
		attrs.window.strides[axis] =
			(int32_t)flat_int_at(flat_vector(params, VOLUME_STRIDES, FLAT_I32), axis);
		attrs.window.before[axis] = pad;
		attrs.window.after[axis] = pad;
	}
	return node_image_result(node, TRIGA_NCHW,
				 nchw_pool(node->graph, attrs,
					   node_image(node, TRIGA_NCHW, spatial + 2), false),
				 spatial + 2);
}

enum interp_field {
	INTERP_WIDTH_SCALE,
	INTERP_HEIGHT_SCALE,
	INTERP_WIDTH,
	INTERP_HEIGHT,
	INTERP_TYPE,
	INTERP_ALIGN_CORNERS,
	INTERP_HALF_PIXEL,
	INTERP_GRID = 10,
	INTERP_DEPTH_SCALE,
	INTERP_DEPTH,
};

enum interp_type {
	NEAREST_BELOW = 1,
	LINEAR,
	CUBIC,
	NEAREST,
};

static struct triga_resize_attrs read_resize(struct mnn_node *node)
{
	static const enum triga_resize_grid grids[] = {
		TRIGA_GRID_ASYMMETRIC,	       TRIGA_GRID_ALIGN_CORNERS, TRIGA_GRID_HALF_PIXEL,
		TRIGA_GRID_PYTORCH_HALF_PIXEL, TRIGA_GRID_ASYMMETRIC,	 TRIGA_GRID_TF_HALF_PIXEL
	};
	enum interp_type type =
		node_choice(node, node->params, INTERP_TYPE, FLAT_I32, NEAREST, "resize type");
	int grid = node_choice(node, node->params, INTERP_GRID, FLAT_I8, 5, "coordinate mode");
	struct triga_resize_attrs attrs = {
		.mode = type == LINEAR ? TRIGA_RESIZE_LINEAR :
			type == CUBIC  ? TRIGA_RESIZE_CUBIC :
					 TRIGA_RESIZE_NEAREST,
		.grid = grids[grid],
		.rounding = type == NEAREST ? TRIGA_ROUND_HALF_DOWN : TRIGA_ROUND_DOWN,
		.cubic_a = -0.75f,
		.arithmetic = TRIGA_ARITHMETIC_OFFSET,
	};

	if (!type)
		node_invalid(node, "it has no resize type");
	if (!grid && flat_bool(node->params, INTERP_HALF_PIXEL, false) && type != NEAREST_BELOW)
		attrs.grid = TRIGA_GRID_HALF_PIXEL;
	else if (!grid && flat_bool(node->params, INTERP_ALIGN_CORNERS, false))
		attrs.grid = TRIGA_GRID_ALIGN_CORNERS;
	return attrs;
}

static const struct triga_value *scale_lengths(struct triga_graph *graph,
					       const struct triga_value *lengths,
					       const struct triga_value *scales)
{
	return emit_cast(graph,
			 emit_binary(graph, TRIGA_MUL, emit_cast(graph, lengths, TRIGA_FLOAT32),
				     scales),
			 TRIGA_INT64);
}

/* The last @spatial of the @scales, times the spatial lengths of the first input. */
static const struct triga_value *scaled_size(struct mnn_node *node,
					     const float scales[TRIGA_MAX_SPATIAL], int spatial)
{
	struct triga_graph *graph = node->graph;
	int first = node->format == MNN_NHWC ? 1 : 2;

	return scale_lengths(graph, emit_dims(graph, node_input(node, 0), first, first + spatial),
			     triga_graph_add_constant(graph, TRIGA_FLOAT32, TRIGA_SHAPE(spatial),
						      scales + TRIGA_MAX_SPATIAL - spatial, 0));
}

static const struct triga_value *resize_to(struct mnn_node *node,
					   const struct triga_resize_attrs *attrs,
					   const struct triga_value *size)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);

	if (node->format == MNN_NHWC)
		size = EMIT_JOIN(graph, emit_dim(graph, x, 0), size, emit_dim(graph, x, -1));
	else
		size = EMIT_JOIN(graph, emit_dims(graph, x, 0, 2), size);
	return TRIGA_ADD_NODE(graph, TRIGA_OP_RESIZE, attrs, x, size);
}

static const struct triga_value *stated_size(struct mnn_node *node, int spatial)
{
	struct flat_table params = node->params;
	int64_t size[] = { flat_int(params, INTERP_DEPTH, 0), flat_int(params, INTERP_HEIGHT, 0),
			   flat_int(params, INTERP_WIDTH, 0) };
	float scales[] = { flat_float(params, INTERP_DEPTH_SCALE, 0),
			   flat_float(params, INTERP_HEIGHT_SCALE, 0),
			   flat_float(params, INTERP_WIDTH_SCALE, 0) };

	if (!size[1] || !size[2] || (spatial == TRIGA_MAX_SPATIAL && !size[0]))
		return scaled_size(node, scales, spatial);
	return triga_graph_add_ints(node->graph, size + TRIGA_MAX_SPATIAL - spatial, spatial);
}

/* A second input is a height and a width, or a size or a scale for every axis. */
static const struct triga_value *lower_interp(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	struct triga_resize_attrs attrs = read_resize(node);
	const struct triga_value *x = node_input(node, 0), *given = node_optional(node, 1);
	int rank = rank_of(x);

	if (!given)
		return resize_to(node, &attrs, stated_size(node, rank == 5 ? 3 : 2));
	if (tf_length(graph, given, TRIGA_MAX_RANK, "the size") == 2 && rank != 2)
		return resize_to(node, &attrs, emit_cast(graph, given, TRIGA_INT64));
	if (triga_value_type(given) != TRIGA_FLOAT32)
		return TRIGA_ADD_NODE(graph, TRIGA_OP_RESIZE, &attrs, x, node_list(node, 1));
	return TRIGA_ADD_NODE(graph, TRIGA_OP_RESIZE, &attrs, x, NULL, given);
}

static const struct triga_value *lower_resize(struct mnn_node *node)
{
	struct triga_resize_attrs attrs = { TRIGA_RESIZE_LINEAR, TRIGA_GRID_ASYMMETRIC };
	float scales[] = { 1, flat_float(node->params, 1, 0), flat_float(node->params, 0, 0) };

	return resize_to(node, &attrs, scaled_size(node, scales, 2));
}

static const struct triga_value *lower_grid_sample(struct mnn_node *node)
{
	enum {
		MODE,
		OUTSIDE,
		ALIGN_CORNERS,
		BACKWARD
	};
	struct triga_grid_sample_attrs attrs = {
		.mode = node_choice(node, node->params, MODE, FLAT_I8, 1, "sample mode") ?
				TRIGA_RESIZE_NEAREST :
				TRIGA_RESIZE_LINEAR,
		.outside = node_choice(node, node->params, OUTSIDE, FLAT_I8, TRIGA_OUTSIDE_EDGE,
				       "border mode"),
		.coordinates = flat_bool(node->params, ALIGN_CORNERS, false) ?
				       TRIGA_COORDINATES_CENTRES :
				       TRIGA_COORDINATES_EDGES,
	};
	int rank = checked_rank(node->graph, node_input(node, 0), 4);
	const struct triga_value *x = node_image(node, TRIGA_NHWC, rank);

	if (flat_bool(node->params, BACKWARD, false))
		return node_refuse(node, "its gradient is not supported");
	return node_image_result(node, TRIGA_NHWC,
				 TRIGA_ADD_NODE(node->graph, TRIGA_OP_GRID_SAMPLE, &attrs, x,
						node_input(node, 1)),
				 rank);
}

enum direction {
	TO_SPACE,
	FROM_SPACE,
};

static const struct triga_value *lower_depth_space(struct mnn_node *node)
{
	enum {
		SIDE,
		ORDER
	};
	enum block_order order = node_choice(node, node->params, ORDER, FLAT_I8, 1, "mode") ?
					 BLOCKS_DEPTH_FIRST :
					 BLOCKS_DEPTH_LAST;
	int32_t side = flat_int(node->params, SIDE, 0);
	const struct triga_value *x = node_image(node, TRIGA_NCHW, 4);

	if (node->op->kind == TO_SPACE)
		x = emit_depth_to_space(node->graph, x, side, order);
	else
		x = emit_space_to_depth(node->graph, x, side, order);
	return node_image_result(node, TRIGA_NCHW, x, 4);
}

static const struct triga_value *lower_batch_space(struct mnn_node *node)
{
	enum {
		BLOCK,
		PADS
	};
	struct triga_graph *graph = node->graph;
	int rank = checked_rank(graph, node_input(node, 0), 3);
	const struct triga_value *x = node_image(node, TRIGA_NHWC, rank);
	const struct triga_value *block = node_optional(node, 1) ?:
						  node_blob(node, flat_table(node->params, BLOCK));
	const struct triga_value *pads = node_optional(node, 2) ?:
						 node_blob(node, flat_table(node->params, PADS));

	pads = emit_reshape(graph, TRIGA_RESHAPE_TO, pads, EMIT_INTS(graph, -1, 2));
	if (node->op->kind == TO_SPACE)
		x = tf_batch_to_space(graph, x, block, pads);
	else
		x = tf_space_to_batch(graph, x, block, pads);
	return node_image_result(node, TRIGA_NHWC, x, rank);
}

const struct mnn_op mnn_image_ops[] = {
	{ "BatchToSpaceND", lower_batch_space, PARAMS_SPACE_BATCH, TO_SPACE },
	{ "DepthToSpace", lower_depth_space, PARAMS_DEPTH_SPACE, TO_SPACE },
	{ "GridSample", lower_grid_sample, PARAMS_GRID_SAMPLE },
	{ "Interp", lower_interp, PARAMS_INTERP },
	{ "Interp3D", lower_interp, PARAMS_INTERP },
	{ "Pooling", lower_pooling, PARAMS_POOL },
	{ "Pooling3D", lower_pooling_3d, PARAMS_POOL_3D },
	{ "Resize", lower_resize, PARAMS_RESIZE },
	{ "SpaceToBatchND", lower_batch_space, PARAMS_SPACE_BATCH, FROM_SPACE },
	{ "SpaceToDepth", lower_depth_space, PARAMS_DEPTH_SPACE, FROM_SPACE },
	{ 0 },
};
