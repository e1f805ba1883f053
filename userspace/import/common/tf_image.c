// SPDX-License-Identifier: MIT
/* TensorFlow's ops on images and boxes. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "common/tf.h"

/* The height and the width, each as a vector of one. */
static void read_size(struct triga_graph *graph, const struct triga_value *size,
		      const struct triga_value *lengths[2])
{
	size = tf_with_length(graph, tf_list(graph, size, "the size"), 0, EMIT_INTS(graph, 2));
	lengths[0] = emit_element(graph, size, 0);
	lengths[1] = emit_element(graph, size, 1);
}

static const struct triga_value *resize_image(struct triga_graph *graph,
					      const struct triga_resize_attrs *attrs,
					      const struct triga_value *x,
					      const struct triga_value *size)
{
	const struct triga_value *lengths[2], *batch, *channels;

	x = tf_with_rank(graph, x, 4);
	read_size(graph, size, lengths);
	batch = emit_dim(graph, x, 0);
	channels = emit_dim(graph, x, 3);
	return TRIGA_ADD_NODE(graph, TRIGA_OP_RESIZE, attrs, x,
			      EMIT_JOIN(graph, batch, lengths[0], lengths[1], channels));
}

const struct triga_value *tf_resize(struct triga_graph *graph, const struct triga_value *x,
				    const struct triga_value *size, enum triga_resize_mode mode,
				    bool align_corners, bool half_pixel_centers)
{
	struct triga_resize_attrs attrs = {
		.mode = mode,
		.grid = align_corners ? TRIGA_GRID_ALIGN_CORNERS : TRIGA_GRID_ASYMMETRIC,
		.rounding = align_corners ? TRIGA_ROUND_HALF_UP : TRIGA_ROUND_DOWN,
		.arithmetic = TRIGA_ARITHMETIC_MULTIPLY,
	};
	bool nearest = mode == TRIGA_RESIZE_NEAREST;

	if (!nearest && mode != TRIGA_RESIZE_LINEAR)
		triga_graph_fail(graph, -EOPNOTSUPP, "this mode of resizing is not supported");
	if (align_corners && half_pixel_centers)
		triga_graph_fail(graph, -EINVAL,
				 "it has both align_corners and half_pixel_centers");
	if (half_pixel_centers)
		attrs.grid = nearest ? TRIGA_GRID_TF_HALF_PIXEL : TRIGA_GRID_HALF_PIXEL;
	return resize_image(graph, &attrs, x, size);
}

const struct triga_value *tf_resize_bytes(struct triga_graph *graph, const struct triga_value *x,
					  const struct triga_value *size)
{
	struct triga_resize_attrs attrs = { TRIGA_RESIZE_NEAREST, TRIGA_GRID_ASYMMETRIC,
					    TRIGA_ROUND_DOWN,
					    .arithmetic = TRIGA_ARITHMETIC_FIXED };

	return resize_image(graph, &attrs, x, size);
}

/* Where the crops sample one axis. All are [boxes, rows, 1] or [boxes, 1, columns]. */
struct samples {
	const struct triga_value *below;
	const struct triga_value *above;
	const struct triga_value *fraction;
	const struct triga_value *inside;
};

static void place_samples(struct triga_graph *graph, const struct triga_value *x,
			  const struct triga_value *boxes, int side,
			  const struct triga_value *count, bool nearest, struct samples *samples)
{
	const struct triga_value *low = emit_gather(graph, boxes, 1, EMIT_INTS(graph, side));
	const struct triga_value *high = emit_gather(graph, boxes, 1, EMIT_INTS(graph, side + 2));
	const struct triga_value *last = emit_with(
		graph, TRIGA_SUB, emit_cast_like(graph, emit_dim(graph, x, 1 + side), boxes), 1);
	const struct triga_value *step, *middle, *places;

	count = emit_cast_like(graph, count, boxes);
	step = emit_binary(graph, TRIGA_MUL, emit_binary(graph, TRIGA_SUB, high, low), last);
	step = emit_binary(graph, TRIGA_DIV, step, emit_with(graph, TRIGA_SUB, count, 1));
	places = emit_binary(graph, TRIGA_MUL, emit_positions(graph, count, 0), step);
	places = emit_binary(graph, TRIGA_ADD, emit_binary(graph, TRIGA_MUL, low, last), places);
	middle = emit_with(graph, TRIGA_MUL, emit_binary(graph, TRIGA_ADD, low, high), 0.5);
	places = tf_choose(graph, emit_with(graph, TRIGA_EQUAL, count, 1),
			   emit_binary(graph, TRIGA_MUL, middle, last), places);
	places = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, places, EMIT_INTS(graph, 2 - side));
	samples->inside = emit_binary(graph, TRIGA_EQUAL, places,
				      emit_binary(graph, TRIGA_MIN,
						  emit_with(graph, TRIGA_MAX, places, 0), last));
	places = emit_select(graph, samples->inside, places, emit_like(graph, places, 0));
	if (nearest)
		places = emit_with(graph, TRIGA_ADD, places, 0.5);
	low = emit_unary(graph, TRIGA_FLOOR, places);
	samples->below = emit_cast(graph, low, TRIGA_INT64);
	if (nearest)
		return;
	samples->above = emit_cast(graph, emit_unary(graph, TRIGA_CEIL, places), TRIGA_INT64);
	samples->fraction = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE,
					 emit_binary(graph, TRIGA_SUB, places, low),
					 EMIT_INTS(graph, -1));
}

static const struct triga_value *blend(struct triga_graph *graph, const struct triga_value *a,
				       const struct triga_value *b,
				       const struct triga_value *fraction)
{
	b = emit_binary(graph, TRIGA_MUL, emit_binary(graph, TRIGA_SUB, b, a), fraction);
	return emit_binary(graph, TRIGA_ADD, a, b);
}

/* Sample one of @rows, counted through all images, for each row of each crop. */
static const struct triga_value *sample_rows(struct triga_graph *graph, const struct triga_value *x,
					     const struct triga_value *rows,
					     const struct samples *columns)
{
	const struct triga_value *pixels =
		emit_reshape(graph, TRIGA_RESHAPE_FLATTEN, x, EMIT_INTS(graph, 3));
	const struct triga_value *first =
		emit_binary(graph, TRIGA_MUL, rows, emit_dim(graph, x, 2));
	const struct triga_value *left = tf_gather(
		graph, pixels, emit_binary(graph, TRIGA_ADD, first, columns->below), 0, 0);
	const struct triga_value *right;

	if (!columns->above)
		return left;
	right = emit_gather(graph, pixels, 0, emit_binary(graph, TRIGA_ADD, first, columns->above));
	return blend(graph, left, right, columns->fraction);
}

const struct triga_value *tf_crop_and_resize(struct triga_graph *graph, const struct triga_value *x,
					     const struct triga_value *boxes,
					     const struct triga_value *images,
					     const struct triga_value *size,
					     enum triga_resize_mode mode, float outside)
{
	bool nearest = mode == TRIGA_RESIZE_NEAREST;
	const struct triga_value *lengths[2], *top, *crops, *inside;
	struct samples rows = { 0 }, columns = { 0 };

	x = emit_cast(graph, tf_with_rank(graph, x, 4), TRIGA_FLOAT32);
	boxes = tf_with_length(graph, tf_with_rank(graph, boxes, 2), 1, EMIT_INTS(graph, 4));
	read_size(graph, size, lengths);
	place_samples(graph, x, boxes, 0, lengths[0], nearest, &rows);
	place_samples(graph, x, boxes, 1, lengths[1], nearest, &columns);
	top = emit_column(graph, tf_list(graph, images, "the list of images"), 2);
	top = emit_binary(graph, TRIGA_MUL, top, emit_dim(graph, x, 1));
	crops = sample_rows(graph, x, emit_binary(graph, TRIGA_ADD, top, rows.below), &columns);
	if (!nearest)
		crops = blend(graph, crops,
			      sample_rows(graph, x, emit_binary(graph, TRIGA_ADD, top, rows.above),
					  &columns),
			      rows.fraction);
	inside = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE,
			      emit_binary(graph, TRIGA_AND, rows.inside, columns.inside),
			      EMIT_INTS(graph, -1));
	return emit_select(graph, inside, crops, emit_like(graph, crops, outside));
}

/* Entry @index of a list, if it follows from what is known of shapes. */
static int64_t known_entry(struct triga_graph *graph, const struct triga_value *list, int index)
{
	const struct triga_node *node = triga_value_producer(list);
	int64_t entry;

	if (node && triga_node_op(node) == TRIGA_OP_CAST)
		node = triga_value_producer(triga_node_input(node, 0));
	if (node && triga_node_op(node) == TRIGA_OP_CONCAT &&
	    (int64_t)triga_node_input_count(node) == elements_of(list)) {
		for (size_t i = 0; i < triga_node_input_count(node); i++) {
			if (elements_of(triga_node_input(node, i)) != 1)
				return TRIGA_UNKNOWN;
		}
		list = triga_node_input(node, index);
	} else if (triga_value_is_constant(list)) {
		list = emit_element(graph, list, index);
	}
	return triga_value_ints(list, &entry, 1) == 1 && entry >= 0 ? entry : TRIGA_UNKNOWN;
}

/* How far the taps reach along spatial @axis, beyond the last input's first. */
static int64_t span_of(const struct triga_value *weights, const struct triga_window *window,
		       int axis)
{
	int64_t kernel = dim_of(weights, 1 + axis);

	if (kernel < 1 || kernel > INT32_MAX)
		return TRIGA_UNKNOWN;
	return (kernel - 1) * (window->dilations[axis] ?: 1) + 1;
}

/* Let the op itself give the size in @shape; false if too little is known. */
static bool fit_window(struct triga_graph *graph, const struct triga_value *x,
		       const struct triga_value *weights, const struct triga_value *shape,
		       struct triga_deconv_attrs *attrs)
{
	const struct triga_window *window = &attrs->window;

	for (int axis = 0; axis < rank_of(x) - 2; axis++) {
		int64_t wanted = known_entry(graph, shape, 1 + axis);
		int64_t input = dim_of(x, 1 + axis), span = span_of(weights, window, axis);
		int64_t stride = window->strides[axis] ?: 1, extra;

		if (wanted < 1 || wanted > INT32_MAX || input < 1 || input > INT32_MAX ||
		    span < 1 || span > INT32_MAX)
			return false;
		if (window->padding == TRIGA_PADDING_EXPLICIT) {
			extra = wanted + window->before[axis] + window->after[axis] -
				((input - 1) * stride + span);
			attrs->extra[axis] = (int32_t)extra;
		} else {
			extra = input * stride - wanted;
			attrs->size[axis] = (int32_t)wanted;
		}
		if (extra < 0 || extra >= stride)
			triga_graph_fail(graph, -EINVAL,
					 "axis %d has length %" PRId64
					 ", which a convolution would not make of %" PRId64,
					 1 + axis, input, wanted);
	}
	return true;
}

/* Cut all that the taps reach down to @shape, or grow it at the end. */
static const struct triga_value *crop_reach(struct triga_graph *graph, const struct triga_value *y,
					    const struct triga_value *shape,
					    const struct triga_window *window)
{
	int spatial = rank_of(y) - 2;
	const struct triga_value *axes = emit_axes(graph, 1, spatial + 1);
	const struct triga_value *growth = emit_binary(graph, TRIGA_SUB,
						       emit_gather(graph, shape, 0, axes),
						       emit_dims(graph, y, 1, spatial + 1));
	const struct triga_value *before, *after;
	int64_t pads[TRIGA_MAX_SPATIAL];

	for (int axis = 0; axis < TRIGA_MAX_SPATIAL; axis++)
		pads[axis] = -(int64_t)window->before[axis];
	if (window->padding == TRIGA_PADDING_EXPLICIT)
		before = triga_graph_add_ints(graph, pads, spatial);
	else
		before = emit_with(graph, TRIGA_DIV, emit_with(graph, TRIGA_MIN, growth, 0), 2);
	after = emit_binary(graph, TRIGA_SUB, growth, before);
	return triga_graph_add_node(graph, TRIGA_OP_PAD, NULL, 0,
				    TRIGA_INPUTS(y, EMIT_JOIN(graph, before, after), NULL, axes),
				    NULL);
}

const struct triga_value *tf_conv_transpose(struct triga_graph *graph, const struct triga_value *x,
					    const struct triga_value *weights,
					    const struct triga_value *bias,
					    const struct triga_value *shape,
					    const struct triga_window *window)
{
	struct triga_deconv_attrs attrs = { .window = *window };
	int rank = tf_rank(graph, weights, 3);

	if (rank > TRIGA_MAX_SPATIAL + 2)
		triga_graph_fail(graph, -EINVAL, "the weights have rank %d", rank);
	x = tf_with_rank(graph, x, rank);
	shape = tf_with_length(graph, tf_list(graph, shape, "the output's shape"), 0,
			       EMIT_INTS(graph, rank));
	if (triga_graph_status(graph))
		return NULL;
	if (dims_differ(known_entry(graph, shape, rank - 1), dim_of(weights, -1)))
		triga_graph_fail(graph, -EOPNOTSUPP,
				 "the output's channels must be the %" PRId64 " of the weights",
				 dim_of(weights, -1));
	if (fit_window(graph, x, weights, shape, &attrs))
		return TRIGA_ADD_NODE(graph, TRIGA_OP_DECONV, &attrs, x, weights, bias);
	attrs = (struct triga_deconv_attrs){ 0 };
	for (int axis = 0; axis < TRIGA_MAX_SPATIAL; axis++) {
		attrs.window.strides[axis] = window->strides[axis];
		attrs.window.dilations[axis] = window->dilations[axis];
	}
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_DECONV, &attrs, x, weights);
	x = x ? crop_reach(graph, x, shape, window) : NULL;
	return bias ? emit_binary(graph, TRIGA_ADD, x, bias) : x;
}

const struct triga_value *tf_nms(struct triga_graph *graph, const struct triga_value *boxes,
				 const struct triga_value *scores, const struct triga_value *most,
				 const struct triga_value *iou_threshold,
				 const struct triga_value *score_threshold, bool padded,
				 const struct triga_value **count)
{
	struct triga_host_attrs attrs = { .function = "nms" };
	const struct triga_value *inputs[5], *found[2] = { 0 };
	const struct triga_value *zero = EMIT_INTS(graph, 0);
	const struct triga_value *kept, *missing;

	most = tf_not_negative(graph, tf_list(graph, most, "the limit"), "the limit");
	inputs[0] = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, boxes, zero);
	inputs[1] = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, scores, EMIT_INTS(graph, 0, 1));
	inputs[2] = emit_scalar(graph, most);
	inputs[3] = emit_scalar(graph, iou_threshold);
	inputs[4] = emit_scalar(graph, score_threshold) ?: emit_like(graph, scores, -INFINITY);
	triga_graph_add_node(graph, TRIGA_OP_HOST, &attrs, sizeof(attrs), inputs, 5, found);
	if (count)
		*count = emit_scalar(graph, found[1]);
	kept = emit_gather(graph, found[0], 1, triga_graph_add_scalar(graph, TRIGA_INT64, 2));
	if (!padded)
		return emit_slice(graph, kept, 0, zero, found[1]);
	missing = emit_binary(graph, TRIGA_SUB, most, emit_dim(graph, kept, 0));
	return triga_graph_add_node(graph, TRIGA_OP_PAD, NULL, 0,
				    TRIGA_INPUTS(kept, EMIT_JOIN(graph, zero, missing)), NULL);
}
