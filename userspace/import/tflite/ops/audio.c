// SPDX-License-Identifier: MIT
/* Fourier transforms, complex numbers, and the features that speech models start from. */
#include <math.h>

#include "tflite/node.h"

#define MAX_WINDOW (1 << 20)

/* The mel scale is MEL_FACTOR * log(1 + hertz / MEL_BREAK). */
#define MEL_FACTOR 1127.0
#define MEL_BREAK 700.0
#define SMALLEST_BAND 1e-12

static const struct triga_value *transform(struct triga_graph *graph, const struct triga_value *x)
{
	struct triga_host_attrs attrs = { .function = "dft" };

	return TRIGA_ADD_NODE(graph, TRIGA_OP_HOST, &attrs, x);
}

/* [..., length / 2 + 1, 2], from the last axis of the real @x, cut or padded to @length. */
static const struct triga_value *spectrum(struct triga_graph *graph, const struct triga_value *x,
					  const struct triga_value *length)
{
	const struct triga_value *bins =
		emit_with(graph, TRIGA_ADD, emit_with(graph, TRIGA_DIV, length, 2), 1);

	x = tf_fit(graph, x, -1, length);
	x = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x, EMIT_INTS(graph, -1));
	x = transform(graph, tf_fit(graph, x, -1, EMIT_INTS(graph, 2)));
	return emit_slice(graph, x, -2, EMIT_INTS(graph, 0), bins);
}

static const struct triga_value *part(struct triga_graph *graph, const struct triga_value *x,
				      int which)
{
	return emit_gather(graph, x, -1, triga_graph_add_scalar(graph, TRIGA_INT64, which));
}

/* Swap the two axes before the last. */
static const struct triga_value *turn(struct triga_graph *graph, const struct triga_value *x)
{
	int32_t perm[TRIGA_MAX_RANK] = { 0, 1, 2, 3, 4, 5, 6, 7 };
	int rank = tf_rank(graph, x, 3);

	perm[rank - 3] = rank - 2;
	perm[rank - 2] = rank - 3;
	return triga_graph_add_transpose(graph, x, perm, rank);
}

static const struct triga_value *lower_rfft2d(struct tflite_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *lengths = tf_list(graph, node_input(node, 1), "the lengths");

	lengths = tf_with_length(graph, lengths, 0, EMIT_INTS(graph, 2));
	x = tf_fit(graph, x, -2, emit_element(graph, lengths, 0));
	x = spectrum(graph, x, emit_element(graph, lengths, 1));
	if (dim_of(x, -3) != 1)
		x = turn(graph, transform(graph, turn(graph, x)));
	if (node->output_count)
		node->outputs[0].imaginary = part(graph, x, 1);
	return part(graph, x, 0);
}

static const struct triga_value *power(struct triga_graph *graph, const struct triga_value *real,
				       const struct triga_value *imaginary)
{
	real = emit_unary(graph, TRIGA_SQUARE, real);
	return emit_binary(graph, TRIGA_ADD, real, emit_unary(graph, TRIGA_SQUARE, imaginary));
}

enum complex_part {
	PART_REAL,
	PART_IMAGINARY,
	PART_SIZE,
};

static const struct triga_value *lower_complex_part(struct tflite_node *node)
{
	struct tflite_tensor z = node_tensor(node, 0);

	if (!z.imaginary)
		return node_invalid(node, "its input is not complex");
	if (node->op->kind == PART_SIZE)
		return emit_unary(node->graph, TRIGA_SQRT,
				  power(node->graph, z.value, z.imaginary));
	return node->op->kind == PART_REAL ? z.value : z.imaginary;
}

/* (i + @shift) * @step in float64, for i below @count, as a column before @trailing axes. */
static const struct triga_value *ramp(struct triga_graph *graph, const struct triga_value *count,
				      int trailing, double shift, double step)
{
	const struct triga_value *x =
		emit_cast(graph, emit_positions(graph, count, trailing), TRIGA_FLOAT64);

	return emit_with(graph, TRIGA_MUL, emit_with(graph, TRIGA_ADD, x, shift), step);
}

/* Frames under a periodic Hann window, padded to a power of two. */
static const struct triga_value *lower_spectrogram(struct tflite_node *node)
{
	static const char *const keys[] = { "window_size", "stride", "magnitude_squared", NULL };
	struct triga_graph *graph = node->graph;
	struct flex map = node_custom_map(node, keys);
	int32_t size = node_custom_int(node, map, "window_size", NAN);
	int32_t stride = node_custom_int(node, map, "stride", NAN);
	const struct triga_value *x, *window, *real;
	int64_t length = 2;

	if (size < 2 || size > MAX_WINDOW || stride < 1)
		return node_invalid(node, "its window is %d, and its stride %d", size, stride);
	while (length < size)
		length *= 2;
	/* From [samples, channels] to [channels, frames, size]. */
	x = triga_graph_add_transpose(graph, node_input(node, 0), (const int32_t[]){ 1, 0 }, 2);
	x = tflite_frames(graph, x, 1, size, stride, 1);
	window = ramp(graph, EMIT_INTS(graph, size), 0, 0, M_PI / size);
	window = emit_unary(graph, TRIGA_SQUARE, emit_unary(graph, TRIGA_SIN, window));
	x = emit_binary(graph, TRIGA_MUL, x, emit_cast_like(graph, window, x));
	x = spectrum(graph, x, EMIT_INTS(graph, length));
	real = part(graph, x, 0);
	x = power(graph, real, part(graph, x, 1));
	if (node_custom_int(node, map, "magnitude_squared", false))
		return x;
	return emit_unary(graph, TRIGA_SQRT, x);
}

/* [bins, bands]: triangles from @low to @high hertz, evenly spaced on the mel scale. */
static const struct triga_value *mel_weights(struct triga_graph *graph,
					     const struct triga_value *bins,
					     const struct triga_value *rate, int32_t bands,
					     double low, double high)
{
	double first = MEL_FACTOR * log1p(low / MEL_BREAK);
	double spacing = (MEL_FACTOR * log1p(high / MEL_BREAK) - first) / (bands + 1.0);
	const struct triga_value *places = ramp(graph, bins, 1, 0, 1);
	const struct triga_value *gaps = emit_cast(graph, bins, TRIGA_FLOAT64), *width, *x, *start;

	gaps = emit_with(graph, TRIGA_MUL, emit_with(graph, TRIGA_SUB, gaps, 1), 2);
	width = emit_binary(graph, TRIGA_DIV, emit_cast(graph, rate, TRIGA_FLOAT64), gaps);
	x = emit_with(graph, TRIGA_DIV, emit_binary(graph, TRIGA_MUL, places, width), MEL_BREAK);
	x = emit_with(graph, TRIGA_MUL, emit_unary(graph, TRIGA_LOG1P, x), MEL_FACTOR / spacing);
	x = emit_binary(graph, TRIGA_SUB, x,
			ramp(graph, EMIT_INTS(graph, bands), 0, first / spacing + 1, 1));
	x = emit_with(graph, TRIGA_MIN, emit_unary(graph, TRIGA_ABS, x), 1);
	x = emit_binary(graph, TRIGA_SUB, emit_like(graph, x, 1), x);
	/* A bin that is less than half its width above the lowest frequency does not count. */
	start = emit_binary(graph, TRIGA_DIV, emit_like(graph, width, low), width);
	start = emit_unary(graph, TRIGA_FLOOR, emit_with(graph, TRIGA_ADD, start, 1.5));
	start = emit_binary(graph, TRIGA_LESS_EQUAL, start, places);
	return emit_binary(graph, TRIGA_MUL, x, emit_cast_like(graph, start, x));
}

/* The cosine transform of the logarithms of the mel bands of a squared spectrogram. */
static const struct triga_value *lower_mfcc(struct tflite_node *node)
{
	static const char *const keys[] = {
		"lower_frequency_limit",
		"upper_frequency_limit",
		"filterbank_channel_count",
		"dct_coefficient_count",
		NULL,
	};
	struct triga_graph *graph = node->graph;
	struct flex map = node_custom_map(node, keys);
	/* LiteRT reads the limits as integers. */
	int32_t low = node_custom_int(node, map, keys[0], NAN);
	int32_t high = node_custom_int(node, map, keys[1], NAN);
	int32_t bands = node_custom_int(node, map, keys[2], NAN);
	int32_t kept = node_custom_int(node, map, keys[3], NAN);
	const struct triga_value *x = tf_with_rank(graph, node_input(node, 0), 3);
	const struct triga_value *rate = emit_scalar(graph, node_stored(node, 1)), *table;

	if (low < 0 || high <= low || kept < 1 || bands < kept)
		return node_invalid(node, "its frequencies or counts are out of order");
	table = mel_weights(graph, emit_dim(graph, x, 2), rate, bands, low, high);
	x = emit_unary(graph, TRIGA_SQRT, x);
	x = emit_matmul(graph, x, emit_cast_like(graph, table, x));
	x = emit_unary(graph, TRIGA_LOG, emit_with(graph, TRIGA_MAX, x, SMALLEST_BAND));
	table = ramp(graph, EMIT_INTS(graph, bands), 1, 0.5, M_PI / bands);
	table = emit_binary(graph, TRIGA_MUL, table, ramp(graph, EMIT_INTS(graph, kept), 0, 0, 1));
	table = emit_with(graph, TRIGA_MUL, emit_unary(graph, TRIGA_COS, table), sqrt(2.0 / bands));
	return emit_matmul(graph, x, emit_cast_like(graph, table, x));
}

const struct tflite_op tflite_audio_ops[] = {
	{ "AudioSpectrogram", lower_spectrogram, .custom = true },
	{ "COMPLEX_ABS", lower_complex_part, PART_SIZE },
	{ "IMAG", lower_complex_part, PART_IMAGINARY },
	{ "Mfcc", lower_mfcc, .custom = true },
	{ "REAL", lower_complex_part, PART_REAL },
	{ "RFFT2D", lower_rfft2d },
	{ 0 },
};
