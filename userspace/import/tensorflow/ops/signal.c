// SPDX-License-Identifier: MIT
/*
 * The front ends of audio models. A Fourier transform is a product with a constant
 * matrix, which for the lengths of speech frames runs on the tuned kernels.
 */
#include <math.h>

#include "tensorflow/node.h"

#define LONGEST_TRANSFORM 4096
#define MOST_FILTERS 1024

/* What a filter bank's output is raised to before its logarithm is taken. */
#define FILTER_FLOOR 1e-12

/* 0, 1, ... below @count, as float64 and before @axes more. */
static const struct triga_value *count_up(struct triga_graph *graph, int64_t count, int axes)
{
	return emit_positions(graph, triga_graph_add_scalar(graph, TRIGA_FLOAT64, (double)count),
			      axes);
}

/* The real and the imaginary weights [bins, @used] of a transform of @length, in float64. */
static void fourier_weights(struct node *node, int64_t length, int64_t used,
			    const struct triga_value *parts[2])
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *angles;

	if (length > LONGEST_TRANSFORM)
		triga_graph_fail(graph, -E2BIG,
				 "its transform has length %" PRId64 ", but the limit is %d",
				 length, LONGEST_TRANSFORM);
	angles = emit_with(graph, TRIGA_MUL, count_up(graph, length / 2 + 1, 1),
			   -2 * M_PI / (double)length);
	angles = emit_binary(graph, TRIGA_MUL, angles, count_up(graph, used, 0));
	parts[0] = emit_unary(graph, TRIGA_COS, angles);
	parts[1] = emit_unary(graph, TRIGA_SIN, angles);
}

/* Crop it, or pad it with zeros. */
static const struct triga_value *fit_last_axis(struct triga_graph *graph,
					       const struct triga_value *x, int64_t length)
{
	const struct triga_value *missing =
		emit_binary(graph, TRIGA_SUB, EMIT_INTS(graph, length), emit_dim(graph, x, -1));

	missing = EMIT_JOIN(graph, EMIT_INTS(graph, 0), missing);
	return triga_graph_add_node(graph, TRIGA_OP_PAD, NULL, 0,
				    TRIGA_INPUTS(x, missing, NULL, EMIT_INTS(graph, -1)), NULL);
}

static const struct triga_value *lower_rfft(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0), *parts[2];
	int32_t length = node_constant(node, 1, "the length");

	if (length < 1)
		return node_invalid(node, "its length is %d", length);
	x = fit_last_axis(graph, x, length);
	fourier_weights(node, length, length, parts);
	for (int i = 0; i < 2; i++) {
		parts[i] = triga_graph_add_transpose(graph, emit_cast_like(graph, parts[i], x),
						     (const int32_t[]){ 1, 0 }, 2);
		parts[i] = emit_matmul(graph, x, parts[i]);
	}
	return node_give_complex(node, parts[0], parts[1]);
}

/* All bins but the first, and the last of an even length, stand for their mirror image too. */
static const struct triga_value *lower_inverse_rfft(struct node *node)
{
	struct triga_graph *graph = node->graph;
	struct item z = node_complex(node, 0);
	int32_t length = node_constant(node, 1, "the length");
	const struct triga_value *parts[2] = { z.value, z.imaginary }, *weights[2], *shares;

	if (length < 1)
		return node_invalid(node, "its length is %d", length);
	fourier_weights(node, length, length, weights);
	shares = emit_with(graph, TRIGA_MUL, count_up(graph, length / 2 + 1, 1), 2);
	shares = emit_with(graph, TRIGA_EQUAL, emit_with(graph, TRIGA_MOD, shares, length), 0);
	shares = emit_select(graph, shares, emit_like(graph, weights[0], 1.0 / length),
			     emit_like(graph, weights[0], 2.0 / length));
	for (int i = 0; i < 2; i++) {
		weights[i] = emit_binary(graph, TRIGA_MUL, weights[i], shares);
		parts[i] = emit_matmul(graph, fit_last_axis(graph, parts[i], length / 2 + 1),
				       emit_cast_like(graph, weights[i], parts[i]));
	}
	return emit_binary(graph, TRIGA_ADD, parts[0], parts[1]);
}

/* From [samples, channels] to [channels, frames, bins], by a periodic Hann window. */
static const struct triga_value *lower_spectrogram(struct node *node)
{
	struct triga_graph *graph = node->graph;
	struct triga_conv_attrs attrs = { .window.strides = { node_count(node, "stride") } };
	const struct triga_value *x =
		triga_graph_add_transpose(graph, node_input(node, 0), (const int32_t[]){ 1, 0 }, 2);
	const struct triga_value *last = EMIT_INTS(graph, 2), *window, *parts[2];
	int64_t size = node_count(node, "window_size"), length = 1;

	while (length < size)
		length *= 2;
	fourier_weights(node, length, size, parts);
	window = emit_with(graph, TRIGA_MUL, count_up(graph, size, 0), M_PI / (double)size);
	window = emit_unary(graph, TRIGA_SQUARE, emit_unary(graph, TRIGA_SIN, window));
	x = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x, last);
	for (int i = 0; i < 2; i++) {
		parts[i] =
			emit_cast_like(graph, emit_binary(graph, TRIGA_MUL, parts[i], window), x);
		parts[i] = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, parts[i], last);
		parts[i] = TRIGA_ADD_NODE(graph, TRIGA_OP_CONV, &attrs, x, parts[i]);
		parts[i] = emit_unary(graph, TRIGA_SQUARE, parts[i]);
	}
	x = emit_binary(graph, TRIGA_ADD, parts[0], parts[1]);
	return node_flag(node, "magnitude_squared", false) ? x : emit_unary(graph, TRIGA_SQRT, x);
}

/* The mel scale, less its factor, which cancels. */
static double mel(double hertz)
{
	return log1p(hertz / 700);
}

/* Triangles [bins, @count] that are evenly spaced in mel, in float64. */
static const struct triga_value *filter_bank(struct node *node, const struct triga_value *x,
					     int32_t count)
{
	struct triga_graph *graph = node->graph;
	double low = node_float(node, "lower_frequency_limit", 20);
	double high = node_float(node, "upper_frequency_limit", 4000);
	const struct triga_value *bins = emit_cast(graph, emit_dim(graph, x, 2), TRIGA_FLOAT64);
	const struct triga_value *width = emit_cast(graph, node_input(node, 1), TRIGA_FLOAT64);
	const struct triga_value *first, *y;

	if (!(low >= 0 && high > low))
		return node_invalid(node, "its frequencies are from %g to %g", low, high);
	width = emit_binary(graph, TRIGA_DIV, emit_with(graph, TRIGA_MUL, width, 0.5),
			    emit_with(graph, TRIGA_SUB, bins, 1));
	bins = emit_positions(graph, bins, 1);
	first = emit_binary(graph, TRIGA_DIV, emit_like(graph, width, low), width);
	first = emit_unary(graph, TRIGA_FLOOR, emit_with(graph, TRIGA_ADD, first, 1.5));
	y = emit_with(graph, TRIGA_DIV, emit_binary(graph, TRIGA_MUL, bins, width), 700);
	y = emit_with(graph, TRIGA_SUB, emit_unary(graph, TRIGA_LOG1P, y), mel(low));
	y = emit_with(graph, TRIGA_MUL, y, (count + 1.0) / (mel(high) - mel(low)));
	y = emit_binary(graph, TRIGA_SUB, emit_with(graph, TRIGA_SUB, y, 1),
			count_up(graph, count, 0));
	y = emit_binary(graph, TRIGA_SUB, emit_like(graph, y, 1), emit_unary(graph, TRIGA_ABS, y));
	return emit_select(graph, emit_binary(graph, TRIGA_LESS, bins, first),
			   emit_like(graph, y, 0), emit_with(graph, TRIGA_MAX, y, 0));
}

static const struct triga_value *lower_mfcc(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = tf_with_rank(graph, node_input(node, 0), 3);
	int32_t filters = node_int(node, "filterbank_channel_count", 40);
	int32_t count = node_int(node, "dct_coefficient_count", 13);
	const struct triga_value *weights;

	if (count < 1 || count > filters || filters > MOST_FILTERS)
		return node_invalid(node, "it cannot make %d coefficients of %d filters", count,
				    filters);
	weights = emit_cast_like(graph, filter_bank(node, x, filters), x);
	x = tf_matmul(graph, emit_unary(graph, TRIGA_SQRT, x), weights, false, false);
	x = emit_unary(graph, TRIGA_LOG, emit_with(graph, TRIGA_MAX, x, FILTER_FLOOR));
	weights = emit_with(graph, TRIGA_ADD, count_up(graph, filters, 1), 0.5);
	weights = emit_binary(graph, TRIGA_MUL,
			      emit_with(graph, TRIGA_MUL, weights, M_PI / filters),
			      count_up(graph, count, 0));
	weights = emit_with(graph, TRIGA_MUL, emit_unary(graph, TRIGA_COS, weights),
			    sqrt(2.0 / filters));
	return tf_matmul(graph, x, emit_cast_like(graph, weights, x), false, false);
}

const struct op signal_ops[] = {
	{ "AudioSpectrogram", lower_spectrogram },
	{ "IRFFT", lower_inverse_rfft },
	{ "Mfcc", lower_mfcc },
	{ "RFFT", lower_rfft },
	{ 0 },
};
