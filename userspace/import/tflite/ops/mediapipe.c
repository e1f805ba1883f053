// SPDX-License-Identifier: MIT
/* MediaPipe's custom ops: those of its segmenters, and the warps of its landmark models. */
#include <math.h>
#include <string.h>

#include "tflite/node.h"

#define MAX_LANDMARKS 4096

/* So that an index survives as a float of few bits. */
#define INDEX_MARGIN 0.1

enum {
	PADDING_SAME = 1,
	PADDING_VALID
};

/* The options of the first three ops are structs of LiteRT's C interface, copied as they are. */
struct raw_deconv {
	int32_t padding;
	int32_t stride_width;
	int32_t stride_height;
};

struct raw_pool {
	struct raw_deconv window;
	int32_t width;
	int32_t height;
	int32_t activation;
};

static struct triga_window read_raw(struct tflite_node *node, struct raw_deconv *raw, size_t bytes)
{
	struct wire_span options = node_custom_bytes(node);

	if (options.bytes >= bytes)
		memcpy(raw, options.data, bytes);
	if ((raw->padding != PADDING_SAME && raw->padding != PADDING_VALID) ||
	    raw->stride_width < 1 || raw->stride_height < 1)
		triga_graph_fail(node->graph, -EINVAL, "its options lack a padding or a stride");
	return (struct triga_window){
		.padding = raw->padding == PADDING_SAME ? TRIGA_PADDING_SAME_UPPER : 0,
		.strides = { raw->stride_height, raw->stride_width },
	};
}

static const struct triga_value *read_image(struct tflite_node *node, size_t index)
{
	return tf_with_rank(node->graph, node_input(node, index), 4);
}

static const struct triga_value *lower_deconv(struct tflite_node *node)
{
	struct raw_deconv raw = { 0 };
	struct triga_deconv_attrs attrs = { .window = read_raw(node, &raw, sizeof(raw)) };
	struct triga_shape declared =
		tensor_shape(node->scope, node_output_declaration(node, 0), 1);
	const struct triga_value *x = read_image(node, 0);
	const struct triga_value *weights = triga_graph_add_transpose(
		node->graph, node_weights(node, 1, x), (const int32_t[]){ 3, 1, 2, 0 }, 4);

	for (int axis = 0; axis < 2 && raw.padding == PADDING_SAME && declared.rank == 4; axis++) {
		if (declared.dims[axis + 1] > 0 && dim_of(x, axis + 1) > 0)
			attrs.size[axis] = (int32_t)declared.dims[axis + 1];
	}
	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_DECONV, &attrs, x, weights,
			      node_bias(node, 2, 0, 1, x));
}

/* How far each of the @places along @axis of @x lies from the start of its window. */
static const struct triga_value *in_window(struct triga_graph *graph,
					   const struct triga_pool_attrs *attrs,
					   const struct triga_value *x, int axis,
					   const struct triga_value *places)
{
	const struct triga_value *count = emit_dim(graph, places, axis), *starts, *pad;
	int32_t stride = attrs->window.strides[axis - 1];

	starts = emit_with(graph, TRIGA_MUL, emit_positions(graph, count, 3 - axis), stride);
	pad = emit_with(graph, TRIGA_MUL, count, stride);
	pad = emit_with(graph, TRIGA_ADD, pad, (double)attrs->kernel[axis - 1] - stride);
	pad = emit_binary(graph, TRIGA_SUB, pad, emit_dim(graph, x, axis));
	pad = emit_with(graph, TRIGA_DIV, emit_with(graph, TRIGA_MAX, pad, 0), 2);
	return emit_binary(graph, TRIGA_SUB, places, emit_binary(graph, TRIGA_SUB, starts, pad));
}

/* An index is the tap's number in its window, as a float. */
static const struct triga_value *lower_pool(struct tflite_node *node)
{
	struct triga_graph *graph = node->graph;
	struct raw_pool raw = { 0 };
	struct triga_pool_attrs attrs = { .window = read_raw(node, &raw.window, sizeof(raw)) };
	const struct triga_value *x = read_image(node, 0);
	const struct triga_value *width = emit_dim(graph, x, 2), *pixels, *rows, *taps;

	attrs.kernel[0] = raw.height;
	attrs.kernel[1] = raw.width;
	pixels = TRIGA_ADD_NODE(graph, TRIGA_OP_POOL_INDICES, &attrs, x);
	rows = in_window(graph, &attrs, x, 1, emit_binary(graph, TRIGA_DIV, pixels, width));
	taps = in_window(graph, &attrs, x, 2, emit_binary(graph, TRIGA_MOD, pixels, width));
	taps = emit_binary(graph, TRIGA_ADD, taps, emit_with(graph, TRIGA_MUL, rows, raw.width));
	node_give(node, 1,
		  emit_with(graph, TRIGA_ADD, emit_cast_like(graph, taps, x), INDEX_MARGIN));
	return node_activate(node, raw.activation, TRIGA_ADD_NODE(graph, TRIGA_OP_POOL, &attrs, x));
}

/* Each element becomes a block, in which all taps but one are zero. */
static const struct triga_value *lower_unpool(struct tflite_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = read_image(node, 0), *indices = read_image(node, 1);
	const struct triga_value *blocks = EMIT_INTS(graph, 2, 4), *taps, *shape;
	struct raw_pool raw = { 0 };

	read_raw(node, &raw.window, sizeof(raw));
	if (raw.width != raw.window.stride_width || raw.height != raw.window.stride_height)
		return node_refuse(node, "its strides must be the sizes of its window");
	if (!triga_type_is_float(triga_value_type(indices)))
		return node_refuse(node, "its indices must be floats, as MediaPipe's pool gives");
	shape = emit_dims(graph, x, 0, 4);
	shape = emit_binary(graph, TRIGA_MUL, shape, EMIT_INTS(graph, 1, raw.height, raw.width, 1));
	taps = emit_positions(graph, EMIT_INTS(graph, (int64_t)raw.height * raw.width), 0);
	taps = triga_graph_add_reshape(graph, taps, TRIGA_SHAPE(raw.height, 1, raw.width, 1));
	indices = emit_unary(graph, TRIGA_FLOOR, indices);
	indices = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, indices, blocks);
	taps = emit_binary(graph, TRIGA_EQUAL, indices, emit_cast_like(graph, taps, indices));
	x = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x, blocks);
	x = emit_select(graph, taps, x, emit_like(graph, x, 0));
	return emit_reshape(graph, TRIGA_RESHAPE_TO, x, shape);
}

static const struct triga_value *sample(struct triga_graph *graph, const struct triga_value *x,
					const struct triga_value *grid)
{
	struct triga_grid_sample_attrs attrs = {
		.mode = TRIGA_RESIZE_LINEAR,
		.outside = TRIGA_OUTSIDE_ZERO,
		.coordinates = TRIGA_COORDINATES_PIXELS,
	};

	return TRIGA_ADD_NODE(graph, TRIGA_OP_GRID_SAMPLE, &attrs, x, grid);
}

static const struct triga_value *lower_resampler(struct tflite_node *node)
{
	const struct triga_value *x = read_image(node, 0);

	return sample(node->graph, x, read_image(node, 1));
}

/* The first version of each warp had other options and another meaning. */
static void check_version(struct tflite_node *node)
{
	int32_t version = flat_int(node->code, CODE_VERSION, 1);

	if (version != 2)
		triga_graph_fail(node->graph, -EOPNOTSUPP, "version %d of this op is not supported",
				 version);
}

static const struct triga_value *columns(struct triga_graph *graph, const struct triga_value *x,
					 int64_t start, int64_t end)
{
	return emit_slice(graph, x, -1, EMIT_INTS(graph, start), EMIT_INTS(graph, end));
}

/* The @points [..., 2], moved by the 4 x 4 matrix in input 1. */
static const struct triga_value *move_points(struct tflite_node *node,
					     const struct triga_value *points)
{
	struct triga_graph *graph = node->graph;
	struct triga_matmul_attrs attrs = { .transpose_b = true };
	const struct triga_value *rows =
		triga_graph_add_reshape(graph, node_input(node, 1), TRIGA_SHAPE(4, 4));
	const struct triga_value *shift;

	rows = emit_gather(graph, rows, 0, EMIT_INTS(graph, 0, 1));
	shift = triga_graph_add_reshape(graph, columns(graph, rows, 3, 4), TRIGA_SHAPE(2));
	points = TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &attrs, points, columns(graph, rows, 0, 2));
	return emit_binary(graph, TRIGA_ADD, points, shift);
}

static const struct triga_value *lower_move_landmarks(struct tflite_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = tf_with_rank(graph, node_input(node, 0), 3), *moved;
	struct triga_concat_attrs join = { .axis = 2 };

	check_version(node);
	if (dim_of(x, 2) != 2 && dim_of(x, 2) != 3)
		return node_invalid(node, "a landmark must have 2 or 3 coordinates");
	moved = move_points(node, columns(graph, x, 0, 2));
	return TRIGA_ADD_NODE(graph, TRIGA_OP_CONCAT, &join, moved, columns(graph, x, 2, 3));
}

/* The (x, y) of each pixel's centre, as [1, height, width, 2]. */
static const struct triga_value *centres(struct triga_graph *graph, int32_t height, int32_t width)
{
	const struct triga_value *shape = EMIT_INTS(graph, 1, height, width), *parts[2];

	parts[0] = emit_broadcast(graph, emit_positions(graph, EMIT_INTS(graph, width), 0), shape);
	parts[1] = emit_broadcast(graph, emit_positions(graph, EMIT_INTS(graph, height), 1), shape);
	return emit_with(graph, TRIGA_ADD,
			 emit_cast(graph, tf_pack(graph, parts, 2, 3), TRIGA_FLOAT32), 0.5);
}

/* A pixel whose place is outside the centres of the input's pixels is zero. */
static const struct triga_value *lower_warp(struct tflite_node *node)
{
	static const char *const keys[] = { "output_height", "output_width", NULL };
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = read_image(node, 0), *grid, *last, *inside;
	int32_t sizes[2];
	struct flex map;

	check_version(node);
	map = node_custom_map(node, keys);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		sizes[i] = node_custom_int(node, map, keys[i], NAN);
	grid = move_points(node, centres(graph, sizes[0], sizes[1]));
	grid = emit_with(graph, TRIGA_SUB, grid, 0.5);
	last = emit_gather(graph, emit_dims(graph, x, 1, 3), 0, EMIT_INTS(graph, 1, 0));
	last = emit_cast_like(graph, emit_with(graph, TRIGA_SUB, last, 1), grid);
	/* The distance from the nearest edge. */
	inside = emit_binary(graph, TRIGA_MIN, grid, emit_binary(graph, TRIGA_SUB, last, grid));
	inside = emit_reduce(graph, TRIGA_REDUCE_MIN, inside, EMIT_INTS(graph, 3), true);
	inside = emit_binary(graph, TRIGA_LESS_EQUAL, emit_like(graph, inside, 0), inside);
	x = sample(graph, x, grid);
	return emit_select(graph, inside, x, emit_like(graph, x, 0));
}

/* The (x, y) of the landmarks that @list numbers. */
static const struct triga_value *pick(struct tflite_node *node, const struct triga_value *points,
				      struct flex list)
{
	int64_t numbers[MAX_LANDMARKS];

	if (list.kind != FLEX_VECTOR || !list.count || list.count > MAX_LANDMARKS ||
	    !flat_spend(&node->scope->import->file, list.count))
		return node_invalid(node, "\"subset_idxs\" must list from 1 to %d landmarks",
				    MAX_LANDMARKS);
	for (size_t i = 0; i < list.count; i++) {
		struct flex entry = flex_at(list, i);

		if (entry.kind != FLEX_NUMBER || !(entry.number >= 0 && entry.number <= INT32_MAX))
			return node_invalid(node, "entry %zu of \"subset_idxs\" is no index", i);
		numbers[i] = (int64_t)entry.number;
	}
	return emit_gather(node->graph, points, 0,
			   triga_graph_add_ints(node->graph, numbers, list.count));
}

/* [[cos, sin], [-sin, cos]] of the angle that turns the line between two landmarks as wanted. */
static const struct triga_value *turning(struct tflite_node *node, struct flex map,
					 const struct triga_value *points)
{
	struct triga_graph *graph = node->graph;
	int32_t left = node_custom_int(node, map, "left_rotation_idx", NAN);
	int32_t right = node_custom_int(node, map, "right_rotation_idx", NAN);
	const struct triga_value *line = tf_gather(graph, points, EMIT_INTS(graph, right), 0, 0);
	const struct triga_value *angle, *sine, *cosine;

	line = emit_binary(graph, TRIGA_SUB, line,
			   tf_gather(graph, points, EMIT_INTS(graph, left), 0, 0));
	angle = columns(graph, line, 1, 2);
	angle = emit_atan2(graph, angle, columns(graph, line, 0, 1));
	angle = emit_with(graph, TRIGA_ADD, emit_unary(graph, TRIGA_NEG, angle),
			  node_custom_number(node, map, "target_rotation_radians", 0));
	sine = emit_unary(graph, TRIGA_SIN, angle);
	cosine = emit_unary(graph, TRIGA_COS, angle);
	angle = EMIT_JOIN(graph, cosine, sine, emit_unary(graph, TRIGA_NEG, sine), cosine);
	return triga_graph_add_reshape(graph, angle, TRIGA_SHAPE(2, 2));
}

static const struct triga_value *read_pair(struct tflite_node *node, struct flex map,
					   const char *const keys[2])
{
	float pair[2];

	for (size_t i = 0; i < ARRAY_SIZE(pair); i++) {
		pair[i] = (float)node_custom_number(node, map, keys[i], NAN);
		if (!(pair[i] > 0))
			return node_invalid(node, "option \"%s\" must be positive", keys[i]);
	}
	return triga_graph_add_constant(node->graph, TRIGA_FLOAT32, TRIGA_SHAPE(2), pair, 0);
}

/* The matrix from the pixels of a crop to the image: the crop is the turned box round a subset. */
static const struct triga_value *lower_crop_matrix(struct tflite_node *node)
{
	static const char *const keys[] = {
		"scale_x",     "scale_y",	    "output_width",	  "output_height",
		"subset_idxs", "left_rotation_idx", "right_rotation_idx", "target_rotation_radians",
		NULL,
	};
	static const float lower_rows[] = { 0, 0, 1, 0, 0, 0, 0, 1 };
	struct triga_graph *graph = node->graph;
	const struct triga_value *points, *turn, *low, *high, *size, *scale, *shift, *rows;
	const struct triga_value *down = EMIT_INTS(graph, 0);
	struct triga_concat_attrs join = { .axis = 1 };
	struct flex map;

	check_version(node);
	map = node_custom_map(node, keys);
	points = triga_graph_add_reshape(graph, node_input(node, 0), TRIGA_SHAPE(-1, 3));
	points = columns(graph, points, 0, 2);
	turn = turning(node, map, points);
	points = emit_matmul(graph, pick(node, points, flex_find(map, "subset_idxs")), turn);
	low = emit_reduce(graph, TRIGA_REDUCE_MIN, points, down, false);
	high = emit_reduce(graph, TRIGA_REDUCE_MAX, points, down, false);
	size = emit_binary(graph, TRIGA_SUB, high, low);
	size = emit_binary(graph, TRIGA_MUL, size, read_pair(node, map, keys));
	scale = emit_binary(graph, TRIGA_DIV, size, read_pair(node, map, keys + 2));
	/* The crop's first corner, turned back. */
	shift = emit_binary(graph, TRIGA_SUB, emit_binary(graph, TRIGA_ADD, low, high), size);
	shift = emit_matmul(graph, turn,
			    emit_column(graph, emit_with(graph, TRIGA_MUL, shift, 0.5), 1));
	rows = emit_binary(graph, TRIGA_MUL, turn, scale);
	rows = TRIGA_ADD_NODE(graph, TRIGA_OP_CONCAT, &join, rows,
			      triga_graph_add_constant(graph, TRIGA_FLOAT32, TRIGA_SHAPE(2, 1),
						       lower_rows, 0),
			      shift);
	rows = EMIT_JOIN(graph, rows,
			 triga_graph_add_constant(graph, TRIGA_FLOAT32, TRIGA_SHAPE(2, 4),
						  lower_rows, 0));
	return triga_graph_add_reshape(graph, rows, TRIGA_SHAPE(1, 4, 4));
}

const struct tflite_op tflite_mediapipe_ops[] = {
	{ "Convolution2DTransposeBias", lower_deconv, .custom = true },
	{ "Landmarks2TransformMatrix", lower_crop_matrix, .custom = true },
	{ "MaxPoolingWithArgmax2D", lower_pool, .custom = true },
	{ "MaxUnpooling2D", lower_unpool, .custom = true },
	{ "Resampler", lower_resampler, .custom = true },
	{ "TransformLandmarks", lower_move_landmarks, .custom = true },
	{ "TransformTensorBilinear", lower_warp, .custom = true },
	{ 0 },
};
