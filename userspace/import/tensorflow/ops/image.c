// SPDX-License-Identifier: MIT
/* Resizing and cropping images. */
#include <math.h>

#include "tensorflow/node.h"

/* TensorFlow takes its cubic weights from a table with so many steps between two pixels. */
#define CUBIC_STEPS 1024

static const struct triga_value *lower_resize(struct node *node)
{
	const struct triga_value *x = node_input(node, 0);

	if (node->kind != TRIGA_RESIZE_NEAREST)
		x = emit_cast(node->graph, x, TRIGA_FLOAT32);
	return tf_resize(node->graph, x, node_input(node, 1), node->kind,
			 node_flag(node, "align_corners", false),
			 node_flag(node, "half_pixel_centers", false));
}

/**
 * struct taps - One axis of a resize that is a weighted sum of gathered pixels, in float32.
 * @last: the input's last position.
 * @scale: the input's pixels for each of the output's.
 * @places: the output's positions, as a column.
 * @pixels: [places, taps]; they may lie outside.
 */
struct taps {
	const struct triga_value *last;
	const struct triga_value *scale;
	const struct triga_value *places;
	const struct triga_value *pixels;
	const struct triga_value *weights;
};

static const struct triga_value *clamp(struct triga_graph *graph, const struct taps *taps)
{
	return emit_binary(graph, TRIGA_MIN, emit_with(graph, TRIGA_MAX, taps->pixels, 0),
			   taps->last);
}

/* The cubic convolution kernel with the coefficient @a, at a distance @d up to 2. */
static const struct triga_value *cubic(struct triga_graph *graph, const struct triga_value *d,
				       double a)
{
	const struct triga_value *near = emit_with(graph, TRIGA_MUL, d, a + 2);
	const struct triga_value *far =
		emit_unary(graph, TRIGA_SQUARE, emit_with(graph, TRIGA_SUB, d, 2));

	near = emit_binary(graph, TRIGA_MUL, emit_with(graph, TRIGA_SUB, near, a + 3),
			   emit_unary(graph, TRIGA_SQUARE, d));
	near = emit_with(graph, TRIGA_ADD, near, 1);
	far = emit_binary(graph, TRIGA_MUL, far, emit_with(graph, TRIGA_SUB, d, 1));
	far = emit_with(graph, TRIGA_MUL, far, a);
	return emit_select(graph, emit_with(graph, TRIGA_LESS_EQUAL, d, 1), near, far);
}

static void weigh_cubic(struct node *node, struct taps *taps)
{
	struct triga_graph *graph = node->graph;
	bool centres = node_flag(node, "half_pixel_centers", false);
	const struct triga_value *at = emit_with(graph, TRIGA_ADD, taps->places, centres ? 0.5 : 0);
	const struct triga_value *offsets =
		emit_cast_like(graph, EMIT_INTS(graph, -1, 0, 1, 2), at);
	const struct triga_value *below, *inside;

	at = emit_with(graph, TRIGA_SUB, emit_binary(graph, TRIGA_MUL, at, taps->scale),
		       centres ? 0.5 : 0);
	below = emit_unary(graph, TRIGA_FLOOR, at);
	at = emit_with(graph, TRIGA_MUL, emit_binary(graph, TRIGA_SUB, at, below), CUBIC_STEPS);
	at = emit_with(graph, TRIGA_DIV, emit_unary(graph, TRIGA_ROUND, at), CUBIC_STEPS);
	at = emit_unary(graph, TRIGA_ABS, emit_binary(graph, TRIGA_SUB, at, offsets));
	taps->pixels = emit_binary(graph, TRIGA_ADD, below, offsets);
	taps->weights = cubic(graph, at, centres ? -0.5 : -0.75);
	if (!centres)
		return;
	inside = emit_binary(graph, TRIGA_EQUAL, taps->pixels, clamp(graph, taps));
	at = emit_binary(graph, TRIGA_MUL, taps->weights, emit_cast_like(graph, inside, at));
	taps->weights =
		emit_binary(graph, TRIGA_DIV, at,
			    emit_reduce(graph, TRIGA_REDUCE_SUM, at, EMIT_INTS(graph, 1), true));
}

/* A pixel counts by how much of it the output's covers. */
static void weigh_area(struct node *node, struct taps *taps)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *start = emit_binary(graph, TRIGA_MUL, taps->places, taps->scale);
	const struct triga_value *end = emit_binary(
		graph, TRIGA_MUL, emit_with(graph, TRIGA_ADD, taps->places, 1), taps->scale);
	const struct triga_value *count =
		emit_with(graph, TRIGA_ADD, emit_unary(graph, TRIGA_CEIL, taps->scale), 1);
	const struct triga_value *covered;

	taps->pixels = emit_binary(graph, TRIGA_ADD, emit_unary(graph, TRIGA_FLOOR, start),
				   emit_positions(graph, count, 0));
	end = emit_binary(graph, TRIGA_MIN, end, emit_with(graph, TRIGA_ADD, taps->pixels, 1));
	start = emit_binary(graph, TRIGA_MAX, start, taps->pixels);
	covered = emit_with(graph, TRIGA_MAX, emit_binary(graph, TRIGA_SUB, end, start), 0);
	taps->weights = emit_binary(graph, TRIGA_DIV, covered, taps->scale);
}

static const struct triga_value *resize_axis(struct node *node, const struct triga_value *x,
					     int axis, const struct triga_value *size)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *from = emit_cast_like(graph, emit_dim(graph, x, axis), x);
	const struct triga_value *to =
		emit_cast_like(graph, emit_element(graph, size, axis - 1), x);
	struct taps taps = {
		.last = emit_with(graph, TRIGA_SUB, from, 1),
		.scale = emit_binary(graph, TRIGA_DIV, from, to),
		.places = emit_positions(graph, to, 1),
	};

	if (node_flag(node, "align_corners", false)) {
		const struct triga_value *gaps = emit_with(graph, TRIGA_SUB, to, 1);

		taps.scale = tf_choose(graph, emit_with(graph, TRIGA_EQUAL, gaps, 0), taps.scale,
				       emit_binary(graph, TRIGA_DIV, taps.last, gaps));
	}
	(node->kind ? weigh_cubic : weigh_area)(node, &taps);
	x = emit_gather(graph, x, axis, emit_cast(graph, clamp(graph, &taps), TRIGA_INT64));
	x = emit_binary(graph, TRIGA_MUL, x,
			emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, taps.weights,
				     emit_axes(graph, 2, 5 - axis)));
	return emit_reduce(graph, TRIGA_REDUCE_SUM, x, EMIT_INTS(graph, axis + 1), false);
}

/* The kind says whether it is cubic, or by area. */
static const struct triga_value *lower_weighted_resize(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = tf_with_rank(graph, node_input(node, 0), 4);
	const struct triga_value *size =
		tf_with_length(graph, node_list(node, 1), 0, EMIT_INTS(graph, 2));

	x = emit_cast(graph, x, TRIGA_FLOAT32);
	return resize_axis(node, resize_axis(node, x, 1, size), 2, size);
}

/* A Lanczos filter has the number of its radius. */
enum filter {
	FILTER_BOX = -4,
	FILTER_TRIANGLE,
	FILTER_KEYS,
	FILTER_MITCHELL,
	FILTER_GAUSSIAN,
};

/* At a distance @d of 0 or more, and zero from @radius on. */
static const struct triga_value *up_to(struct triga_graph *graph, const struct triga_value *d,
				       double radius, const struct triga_value *weights)
{
	return emit_select(graph, emit_with(graph, TRIGA_LESS, d, radius), weights,
			   emit_like(graph, d, 0));
}

static const struct triga_value *sinc(struct triga_graph *graph, const struct triga_value *d,
				      double period)
{
	const struct triga_value *angle =
		emit_with(graph, TRIGA_MUL, emit_with(graph, TRIGA_MAX, d, 1e-6), M_PI / period);

	return emit_binary(graph, TRIGA_DIV, emit_unary(graph, TRIGA_SIN, angle), angle);
}

/* Mitchell and Netravali's filter is a third of a B-spline and two of Keys's. */
static const struct triga_value *mitchell(struct triga_graph *graph, const struct triga_value *d)
{
	const struct triga_value *y = emit_with(graph, TRIGA_MUL, cubic(graph, d, -0.5), 2.0 / 3);

	for (int reach = 1; reach <= 2; reach++) {
		const struct triga_value *past =
			emit_with(graph, TRIGA_MIN, emit_with(graph, TRIGA_SUB, d, reach), 0);

		past = emit_binary(graph, TRIGA_MUL, past, emit_unary(graph, TRIGA_SQUARE, past));
		y = emit_binary(graph, TRIGA_ADD, y,
				emit_with(graph, TRIGA_MUL, past,
					  reach == 1 ? 4.0 / 18 : -1.0 / 18));
	}
	return y;
}

static const struct triga_value *filter_at(struct triga_graph *graph, int filter,
					   const struct triga_value *d)
{
	const struct triga_value *y;

	switch (filter) {
	case FILTER_BOX:
		y = emit_unary(graph, TRIGA_SIGN, emit_with(graph, TRIGA_SUB, d, 0.5));
		return emit_binary(graph, TRIGA_SUB, emit_like(graph, d, 1), y);
	case FILTER_TRIANGLE:
		return up_to(graph, d, 1, emit_binary(graph, TRIGA_SUB, emit_like(graph, d, 1), d));
	case FILTER_KEYS:
		return up_to(graph, d, 2, cubic(graph, d, -0.5));
	case FILTER_MITCHELL:
		return up_to(graph, d, 2, mitchell(graph, d));
	case FILTER_GAUSSIAN:
		y = emit_with(graph, TRIGA_MUL, emit_unary(graph, TRIGA_SQUARE, d), -2);
		return up_to(graph, d, 1.5, emit_unary(graph, TRIGA_EXP, y));
	default:
		return up_to(graph, d, filter,
			     emit_binary(graph, TRIGA_MUL, sinc(graph, d, 1),
					 sinc(graph, d, filter)));
	}
}

/* The weights [output, input] along one @side of the image @x. */
static const struct triga_value *sampling_matrix(struct node *node, const struct triga_value *x,
						 int side)
{
	static const struct choice_row filters[] = {
		{ "lanczos3", 3 },
		{ "lanczos1", 1 },
		{ "lanczos5", 5 },
		{ "box", FILTER_BOX },
		{ "triangle", FILTER_TRIANGLE },
		{ "keyscubic", FILTER_KEYS },
		{ "mitchellcubic", FILTER_MITCHELL },
		{ "gaussian", FILTER_GAUSSIAN },
		{ 0 },
	};
	struct triga_graph *graph = node->graph;
	const struct triga_value *from = emit_cast_like(graph, emit_dim(graph, x, 1 + side), x);
	const struct triga_value *to =
		emit_cast_like(graph, emit_element(graph, node_list(node, 1), side), x);
	const struct triga_value *step =
		emit_unary(graph, TRIGA_RECIPROCAL, emit_element(graph, node_input(node, 2), side));
	const struct triga_value *shift =
		emit_binary(graph, TRIGA_MUL, step, emit_element(graph, node_input(node, 3), side));
	const struct triga_value *at =
		emit_with(graph, TRIGA_ADD, emit_positions(graph, to, 1), 0.5);
	const struct triga_value *d =
		emit_with(graph, TRIGA_ADD, emit_positions(graph, from, 0), 0.5);
	const struct triga_value *weights, *sums, *inside;

	at = emit_binary(graph, TRIGA_SUB, emit_binary(graph, TRIGA_MUL, at, step), shift);
	d = emit_unary(graph, TRIGA_ABS, emit_binary(graph, TRIGA_SUB, d, at));
	if (node_flag(node, "antialias", true))
		d = emit_binary(graph, TRIGA_MUL, d,
				emit_unary(graph, TRIGA_RECIPROCAL,
					   emit_with(graph, TRIGA_MAX, step, 1)));
	weights = filter_at(graph, node_choice(node, "kernel_type", filters), d);
	sums = emit_reduce(graph, TRIGA_REDUCE_SUM, weights, EMIT_INTS(graph, 1), true);
	sums = emit_select(graph, emit_with(graph, TRIGA_EQUAL, sums, 0), emit_like(graph, x, 1),
			   sums);
	inside = emit_binary(graph, TRIGA_MIN, emit_with(graph, TRIGA_MAX, at, 0), from);
	return emit_select(graph, emit_binary(graph, TRIGA_EQUAL, at, inside),
			   emit_binary(graph, TRIGA_DIV, weights, sums), emit_like(graph, x, 0));
}

/* Each side in turn becomes the last axis, and is multiplied by its matrix. */
static const struct triga_value *lower_scale_and_translate(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x =
		emit_cast(graph, tf_with_rank(graph, node_input(node, 0), 4), TRIGA_FLOAT32);

	for (int side = 0; side < 2; side++) {
		const struct triga_value *weights = sampling_matrix(node, x, side);

		x = tf_matmul(graph, emit_move_axis(graph, x, 1 + side, 3), weights, false, true);
		x = emit_move_axis(graph, x, 3, 1 + side);
	}
	return x;
}

static const struct triga_value *lower_crop_and_resize(struct node *node)
{
	static const struct choice_row methods[] = {
		{ "bilinear", TRIGA_RESIZE_LINEAR },
		{ "nearest", TRIGA_RESIZE_NEAREST },
		{ 0 },
	};

	return tf_crop_and_resize(node->graph, node_input(node, 0), node_input(node, 1),
				  node_input(node, 2), node_input(node, 3),
				  node_choice(node, "method", methods),
				  node_float(node, "extrapolation_value", 0));
}

const struct op image_ops[] = {
	{ "CropAndResize", lower_crop_and_resize },
	{ "ResizeArea", lower_weighted_resize, false },
	{ "ResizeBicubic", lower_weighted_resize, true },
	{ "ResizeBilinear", lower_resize, TRIGA_RESIZE_LINEAR },
	{ "ResizeNearestNeighbor", lower_resize, TRIGA_RESIZE_NEAREST },
	{ "ScaleAndTranslate", lower_scale_and_translate },
	{ 0 },
};
