// SPDX-License-Identifier: MIT
/* The short-time Fourier transform and its inverse, as convolutions with the windowed waves. */
#include <math.h>

#include "ncnn/layer.h"

#define MAX_POINTS 8192

enum scaling {
	UNSCALED,
	BY_POINTS,
	BY_WINDOW,
};

/* window: float64 [points]. norm: what the spectrum is divided by. */
struct transform {
	int32_t points;
	int32_t hop;
	bool centred;
	const struct triga_value *window;
	const struct triga_value *norm;
};

static const struct triga_value *real_positions(struct triga_graph *graph, int32_t count,
						int trailing)
{
	return emit_cast(graph, emit_positions(graph, EMIT_INTS(graph, count), trailing),
			 TRIGA_FLOAT64);
}

/* The windows are a box, Hann's and Hamming's. A shorter one lies in the middle. */
static struct transform read_transform(struct ncnn_layer *layer)
{
	static const double means[] = { 1, 0.5, 0.54 };
	struct triga_graph *graph = layer->graph;
	int32_t points = layer_range(layer, 0, 0, 1, MAX_POINTS);
	int32_t length = layer_range(layer, 3, points, 1, points), margin = (points - length) / 2;
	double mean = means[layer_range(layer, 4, 0, 0, 2)];
	enum scaling scaling = layer_range(layer, 7, UNSCALED, UNSCALED, BY_WINDOW);
	const struct triga_value *wave = emit_unary(
		graph, TRIGA_COS,
		emit_with(graph, TRIGA_MUL, real_positions(graph, length, 0), 2 * M_PI / length));
	struct transform transform = {
		.points = points,
		.hop = layer_range(layer, 2, points / 4, 1, INT32_MAX),
		.centred = layer_range(layer, 5, 1, 0, 1),
	};

	wave = emit_with(graph, TRIGA_ADD, emit_with(graph, TRIGA_MUL, wave, mean - 1), mean);
	transform.window = triga_graph_add_node(
		graph, TRIGA_OP_PAD, NULL, 0,
		TRIGA_INPUTS(wave, EMIT_INTS(graph, margin, points - length - margin)), NULL);
	if (scaling == BY_WINDOW)
		transform.norm = emit_lp_norm(graph, wave, NULL, 2);
	else
		transform.norm = emit_like(graph, wave, scaling == BY_POINTS ? sqrt(points) : 1);
	return transform;
}

/* [bins, 2, points]: for each bin the cosine and the negative sine, times @weights. */
static const struct triga_value *waves(struct triga_graph *graph, int32_t points, int32_t bins,
				       const struct triga_value *weights)
{
	const struct triga_value *turns = emit_binary(
		graph, TRIGA_MUL, real_positions(graph, bins, 2), real_positions(graph, points, 0));
	const struct triga_value *angles =
		emit_binary(graph, TRIGA_ADD, emit_with(graph, TRIGA_MUL, turns, 2 * M_PI / points),
			    emit_with(graph, TRIGA_MUL, real_positions(graph, 2, 1), M_PI / 2));

	return emit_cast(
		graph, emit_binary(graph, TRIGA_MUL, emit_unary(graph, TRIGA_COS, angles), weights),
		TRIGA_FLOAT32);
}

static const struct triga_value *lower_spectrogram(struct ncnn_layer *layer)
{
	static const enum triga_pad_mode modes[] = { TRIGA_PAD_CONSTANT, TRIGA_PAD_EDGE,
						     TRIGA_PAD_REFLECT };
	struct triga_graph *graph = layer->graph;
	struct transform transform = read_transform(layer);
	struct triga_conv_attrs attrs = { .window.strides = { transform.hop } };
	struct triga_pad_attrs pad = { modes[layer_range(layer, 6, 2, 0, 2)] };
	int32_t bins = layer_int(layer, 8, 1) ? transform.points / 2 + 1 : transform.points;
	int32_t margin = transform.centred ? transform.points / 2 : 0,
		power = layer_range(layer, 1, 0, 0, 2);
	const struct triga_value *weights =
		waves(graph, transform.points, bins,
		      emit_binary(graph, TRIGA_DIV, transform.window, transform.norm));
	const struct triga_value *x = emit_reshape(graph, TRIGA_RESHAPE_TO,
						   layer_input_of_dims(layer, 0, 1),
						   EMIT_INTS(graph, 1, 1, -1));

	x = TRIGA_ADD_NODE(graph, TRIGA_OP_PAD, &pad, x,
			   EMIT_INTS(graph, 0, 0, margin, 0, 0, margin));
	x = nchw_convolve(graph, TRIGA_OP_CONV, &attrs, sizeof(attrs), x,
			  emit_reshape(graph, TRIGA_RESHAPE_TO, weights,
				       EMIT_INTS(graph, -1, 1, transform.points)),
			  NULL);
	x = emit_reshape(graph, TRIGA_RESHAPE_TO, x, EMIT_INTS(graph, 1, bins, 2, -1));
	if (!power)
		return triga_graph_add_transpose(graph, x, (const int32_t[]){ 0, 1, 3, 2 }, 4);
	x = emit_reduce(graph, TRIGA_REDUCE_SUM, emit_unary(graph, TRIGA_SQUARE, x),
			EMIT_INTS(graph, 2), false);
	return power == 1 ? emit_unary(graph, TRIGA_SQRT, x) : x;
}

/* [1, points, frames, 2]. A spectrum of one side gains the conjugates of its bins. */
static const struct triga_value *both_sides(struct triga_graph *graph, const struct triga_value *x,
					    int32_t points)
{
	const struct triga_value *bins = emit_positions(graph, EMIT_INTS(graph, points), 0);
	const struct triga_value *is_given =
		emit_binary(graph, TRIGA_LESS, bins, emit_dim(graph, x, 1));
	const struct triga_value *is_kept =
		emit_binary(graph, TRIGA_OR, emit_column(graph, is_given, 2),
			    emit_with(graph, TRIGA_EQUAL, EMIT_INTS(graph, 0, 1), 0));

	x = emit_gather(graph, x, 1,
			emit_select(graph, is_given, bins,
				    emit_binary(graph, TRIGA_SUB, EMIT_INTS(graph, points), bins)));
	return emit_select(graph, is_kept, x, emit_unary(graph, TRIGA_NEG, x));
}

/* The frames are added up, and divided by the sum of their squared windows. */
static const struct triga_value *lower_inverse_spectrogram(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	struct transform transform = read_transform(layer);
	int32_t points = transform.points, margin = transform.centred ? points / 2 : 0;
	struct triga_deconv_attrs attrs = { .window = { .strides = { transform.hop },
							.before = { margin },
							.after = { margin } } };
	int wanted = layer_range(layer, 1, 0, 0, 2);
	const struct triga_value *weights = waves(
		graph, points, points,
		emit_with(graph, TRIGA_DIV,
			  emit_binary(graph, TRIGA_MUL, transform.window, transform.norm), points));
	const struct triga_value *x = both_sides(graph, layer_input_of_dims(layer, 0, 3), points),
				 *turned, *cover;

	/* The imaginary part of the signal is the real part of the spectrum times -i. */
	turned = emit_binary(graph, TRIGA_MUL, emit_gather(graph, x, 3, EMIT_INTS(graph, 1, 0)),
			     emit_cast_like(graph, EMIT_INTS(graph, 1, -1), x));
	x = wanted ? (wanted == 1 ? x : turned) : EMIT_JOIN(graph, x, turned);
	x = triga_graph_add_transpose(graph, x, (const int32_t[]){ 0, 1, 3, 2 }, 4);
	x = emit_reshape(graph, TRIGA_RESHAPE_KEEP_ZEROS, x, EMIT_INTS(graph, 0, 2 * points, -1));
	cover = emit_broadcast(graph, emit_like(graph, x, 1),
			       EMIT_JOIN(graph, EMIT_INTS(graph, 1, 1), emit_dim(graph, x, 2)));
	cover = nchw_convolve(
		graph, TRIGA_OP_DECONV, &attrs, sizeof(attrs), cover,
		emit_reshape(graph, TRIGA_RESHAPE_TO,
			     emit_cast_like(graph,
					    emit_unary(graph, TRIGA_SQUARE, transform.window), x),
			     EMIT_INTS(graph, 1, 1, -1)),
		NULL);
	x = nchw_convolve(graph, TRIGA_OP_DECONV, &attrs, sizeof(attrs), x,
			  emit_reshape(graph, TRIGA_RESHAPE_TO, weights,
				       EMIT_INTS(graph, -1, 1, points)),
			  NULL);
	x = emit_binary(graph, TRIGA_DIV, x,
			emit_select(graph, emit_with(graph, TRIGA_EQUAL, cover, 0),
				    emit_like(graph, x, 1), cover));
	return wanted ? emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE, x, EMIT_INTS(graph, 1)) :
			triga_graph_add_transpose(graph, x, (const int32_t[]){ 1, 2, 0 }, 3);
}

const struct ncnn_op ncnn_signal_ops[] = {
	{ "InverseSpectrogram", lower_inverse_spectrogram, 3 },
	{ "Spectrogram", lower_spectrogram, 1 },
	{ 0 },
};
