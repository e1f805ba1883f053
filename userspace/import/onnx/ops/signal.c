// SPDX-License-Identifier: MIT
/* Fourier transforms, windows and the mel scale. A last axis of 2 makes numbers complex. */
#include <math.h>

#include "onnx/ops/terms.h"

#define MEL_CORNER_HERTZ 700

/* How many frequencies the one-sided transform of a @length has. */
static const struct triga_value *one_side(struct triga_graph *graph,
					  const struct triga_value *length)
{
	return emit_with(graph, TRIGA_ADD, emit_with(graph, TRIGA_DIV, length, 2), 1);
}

/* In the real part of an inverse, a frequency that counts twice stands in for its twin. */
static const struct triga_value *count_twins(struct triga_graph *graph, const struct triga_value *x,
					     const struct triga_value *length)
{
	const struct triga_value *twice =
		emit_with(graph, TRIGA_MUL, emit_positions(graph, length, 1), 2);
	const struct triga_value *counts =
		emit_unary(graph, TRIGA_SIGN, minus(graph, length, twice));

	counts = plus(graph, counts, emit_unary(graph, TRIGA_SIGN, twice));
	return times(graph, x, emit_cast_like(graph, counts, x));
}

/* Along the last axis but one, at the given @length. */
static const struct triga_value *transform(struct onnx_node *node, const struct triga_value *x,
					   const struct triga_value *length, bool inverse,
					   bool one_sided)
{
	struct triga_host_attrs attrs = { .function = "dft", .ints = { inverse } };
	struct triga_graph *graph = node->graph;

	/* The slice leaves one or two parts whole, and the reshape fails on more. */
	x = emit_reshape(graph, TRIGA_RESHAPE_TO, x,
			 emit_shape(graph, part_of(graph, x, -1, 0, 2)));
	x = fitted(graph, fitted(graph, x, -2, length), -1, EMIT_INTS(graph, 2));
	if (inverse && one_sided)
		x = count_twins(graph, x, length);
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_HOST, &attrs, x);
	if (!one_sided)
		return x;
	return inverse ? part_of(graph, x, -1, 0, 1) :
			 fitted(graph, x, -2, one_side(graph, length));
}

/* The product of the @dims for which @chosen is true. */
static const struct triga_value *extent_where(struct triga_graph *graph,
					      const struct triga_value *dims,
					      const struct triga_value *chosen)
{
	return product_of(graph, emit_select(graph, chosen, dims, emit_like(graph, dims, 1)));
}

/* The axis may come at run time, so the signal is seen as [before, axis, after, parts]. */
static const struct triga_value *lower_dft(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	int rank = node_rank(node, x, 2);
	const struct triga_value *dims = emit_dims(graph, x, 0, -1);
	const struct triga_value *axes = emit_axes(graph, 0, rank - 1);
	const struct triga_value *length = node_length(node, 1);
	const struct triga_value *axis = node->opset < 20 ?
						 EMIT_INTS(graph, node_int(node, "axis", 1)) :
						 node_length(node, 2);
	bool inverse = node_flag(node, "inverse", false),
	     one_sided = node_flag(node, "onesided", false);
	const struct triga_value *given, *before, *after, *y;

	axis = emit_gather(graph, emit_axes(graph, 0, rank), 0, axis ?: EMIT_INTS(graph, -2));
	given = emit_gather(graph, dims, 0, axis);
	if (!length && inverse && one_sided)
		length = emit_with(graph, TRIGA_MUL, emit_with(graph, TRIGA_SUB, given, 1), 2);
	before = extent_where(graph, dims, below(graph, axes, axis));
	after = extent_where(graph, dims, below(graph, axis, axes));
	y = RESHAPED(graph, x, before, given, after, emit_dim(graph, x, -1));
	y = transform(node, TRANSPOSED(graph, y, 0, 2, 1, 3), length ?: given, inverse, one_sided);
	y = TRANSPOSED(graph, y, 0, 2, 1, 3);
	dims = emit_select(graph, emit_binary(graph, TRIGA_EQUAL, axes, axis),
			   emit_dim(graph, y, 1), dims);
	return RESHAPED(graph, y, dims, emit_dim(graph, y, -1));
}

static const struct triga_value *lower_stft(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *step = node_input(node, 1) ? node_length(node, 1) : NULL;
	const struct triga_value *window = node_optional(node, 2);
	const struct triga_value *length = node_length(node, 3);
	const struct triga_value *frames, *places;

	/* PyTorch exports a real signal without its last axis. */
	x = rank_of(x) == 2 ? with_axis(graph, x, 2) : node_input_of_rank(node, 0, 3);
	if (!length)
		length = window ? emit_dim(graph, window, 0) : emit_dim(graph, x, 1);
	frames = over(graph, minus(graph, emit_dim(graph, x, 1), length), step);
	places = emit_positions(graph, emit_with(graph, TRIGA_ADD, frames, 1), 1);
	places = plus(graph, times(graph, places, step), emit_positions(graph, length, 0));
	x = emit_gather(graph, x, 1, places);
	if (window)
		x = times(graph, x, RESHAPED(graph, window, length, EMIT_INTS(graph, 1)));
	return transform(node, x, length, false, node_flag(node, "onesided", true));
}

static const struct triga_value *real_input(struct onnx_node *node, size_t index)
{
	return emit_cast(node->graph, emit_scalar(node->graph, node_input(node, index)),
			 TRIGA_FLOAT64);
}

enum window {
	BLACKMAN,
	HAMMING,
	HANN
};

static const struct triga_value *lower_window(struct onnx_node *node)
{
	/* The factors of the cosines of 0, 1 and 2 turns. */
	double factors[][3] = {
		[BLACKMAN] = { 0.42, -0.5, 0.08 },
		[HAMMING] = { 25.0 / 46, -21.0 / 46 },
		[HANN] = { 0.5, -0.5 },
	};
	struct triga_graph *graph = node->graph;
	const struct triga_value *size = real_input(node, 0);
	const struct triga_value *period =
		emit_with(graph, TRIGA_SUB, size, !node_flag(node, "periodic", true));
	const struct triga_value *phases = over(graph, emit_positions(graph, size, 0), period);
	const struct triga_value *y;

	if (node->op->kind == HAMMING && node->opset >= 29) {
		factors[HAMMING][0] = node_float(node, "alpha", 0.54f);
		factors[HAMMING][1] = -node_float(node, "beta", 0.46f);
	}
	y = emit_like(graph, size, factors[node->op->kind][0]);
	for (int turns = 1; turns <= 2; turns++) {
		const struct triga_value *wave =
			emit_with(graph, TRIGA_MUL, phases, 2 * M_PI * turns);

		wave = emit_unary(graph, TRIGA_COS, wave);
		y = plus(graph, y,
			 emit_with(graph, TRIGA_MUL, wave, factors[node->op->kind][turns]));
	}
	return emit_cast(graph, y, node_type(node, "output_datatype", TRIGA_FLOAT32));
}

/* The frequency of input @index on the mel scale, but for a constant factor. */
static const struct triga_value *mel_of(struct onnx_node *node, size_t index)
{
	return emit_unary(node->graph, TRIGA_LOG1P,
			  emit_with(node->graph, TRIGA_DIV, real_input(node, index),
				    MEL_CORNER_HERTZ));
}

/* The bins of the triangles' corners. ONNX stops one step short of the upper edge. */
static const struct triga_value *mel_corners(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *count = emit_with(graph, TRIGA_ADD, real_input(node, 0), 2);
	const struct triga_value *lowest = mel_of(node, 3);
	const struct triga_value *step = over(graph, minus(graph, mel_of(node, 4), lowest), count);
	const struct triga_value *y =
		plus(graph, times(graph, emit_positions(graph, count, 0), step), lowest);

	y = emit_with(graph, TRIGA_MUL, emit_unary(graph, TRIGA_EXPM1, y), MEL_CORNER_HERTZ);
	y = times(graph, y, emit_with(graph, TRIGA_ADD, real_input(node, 1), 1));
	return emit_unary(graph, TRIGA_FLOOR, over(graph, y, real_input(node, 2)));
}

static const struct triga_value *lower_mel_weights(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *corners = mel_corners(node);
	const struct triga_value *bins =
		emit_positions(graph, one_side(graph, node_length(node, 1)), 1);
	const struct triga_value *peaks = part_of(graph, corners, 0, 1, -1);
	const struct triga_value *feet = part_of(graph, corners, 0, 0, -2);
	const struct triga_value *y;

	bins = emit_cast_like(graph, bins, corners);
	feet = emit_select(graph, below(graph, bins, peaks), feet,
			   part_of(graph, corners, 0, 2, TO_END));
	y = emit_unary(graph, TRIGA_ABS, minus(graph, peaks, feet));
	y = over(graph, emit_unary(graph, TRIGA_ABS, minus(graph, bins, peaks)),
		 emit_with(graph, TRIGA_MAX, y, 1));
	y = emit_with(graph, TRIGA_MAX, minus(graph, emit_like(graph, y, 1), y), 0);
	return emit_cast(graph, y, node_type(node, "output_datatype", TRIGA_FLOAT32));
}

const struct onnx_op onnx_signal_ops[] = {
	{ "BlackmanWindow", lower_window, BLACKMAN },
	{ "DFT", lower_dft },
	{ "HammingWindow", lower_window, HAMMING },
	{ "HannWindow", lower_window, HANN },
	{ "MelWeightMatrix", lower_mel_weights },
	{ "STFT", lower_stft },
	{ 0 },
};
