// SPDX-License-Identifier: MIT
/*
 * The data transforms of Winograd's convolution (Lavin and Gray, "Fast
 * Algorithms for Convolutional Neural Networks", 2015).
 *
 * A tile of size 4, 6 or 8 takes that many of the points 0, 1, -1, 2, -2, 1/2,
 * -1/2, with infinity as the last. Row j of the input transform holds the
 * coefficients of the product of (x - p) over the other finite points. The rows
 * of p and -p are the sum and the difference of the same even and odd parts.
 *
 * A tile touches more places than the processor follows, so each access asks for its next vector.
 */
#include "simd.h"

SIMD_INLINE vec scaled_plus(float scale, vec x, vec addend)
{
	return vec_fma(vec_splat(scale), x, addend);
}

SIMD_INLINE void pair_rows(vec *rows, vec even, float point, vec odd)
{
	rows[0] = point == 1 ? even + odd : scaled_plus(point, odd, even);
	rows[1] = point == 1 ? even - odd : scaled_plus(-point, odd, even);
}

/* low * d[0] + middle * d[2] + d[4] */
SIMD_INLINE vec quadratic(const vec *d, float low, float middle)
{
	return scaled_plus(middle, d[2], low == 1 ? d[0] + d[4] : scaled_plus(low, d[0], d[4]));
}

SIMD_INLINE void spread_line(const vec *d, vec *rows, int size)
{
	if (size == 4) {
		rows[0] = d[2] - d[0];
		pair_rows(&rows[1], d[2], 1, d[1]);
		rows[3] = d[3] - d[1];
	} else if (size == 6) {
		rows[0] = quadratic(&d[0], 4, -5);
		pair_rows(&rows[1], scaled_plus(-4, d[2], d[4]), 1, scaled_plus(-4, d[1], d[3]));
		pair_rows(&rows[3], d[4] - d[2], 2, d[3] - d[1]);
		rows[5] = quadratic(&d[1], 4, -5);
	} else {
		rows[0] = scaled_plus(5.25f, d[2] - d[4], d[6] - d[0]);
		pair_rows(&rows[1], quadratic(&d[2], 1, -4.25f), 1, quadratic(&d[1], 1, -4.25f));
		pair_rows(&rows[3], quadratic(&d[2], 0.25f, -1.25f), 2,
			  quadratic(&d[1], 0.25f, -1.25f));
		pair_rows(&rows[5], quadratic(&d[2], 4, -5), 0.5f, quadratic(&d[1], 4, -5));
		rows[7] = scaled_plus(5.25f, d[3] - d[5], d[7] - d[1]);
	}
}

SIMD_INLINE void spread_vector(const struct winograd_input_args *args, size_t channel, size_t count,
			       int size)
{
	bool preloads = !HAS_MASKS && count < LANES;
	vec columns[MAX_WINOGRAD_SIZE][MAX_WINOGRAD_SIZE];
	vec line[MAX_WINOGRAD_SIZE], spread[MAX_WINOGRAD_SIZE];
	ptrdiff_t point_stride = args->point_stride;
	float *out = args->out + channel;

	/* A part of a vector is loaded beforehand: the transform has no register for its mask. */
	for (int y = 0; y < size && preloads; y++) {
		for (int x = 0; x < size; x++)
			columns[y][x] = vec_load_some(args->pixels[y * size + x] + channel, count);
	}
	for (int x = 0; x < size; x++) {
		for_unrolled(int y = 0; y < size; y++)
			line[y] = preloads ? columns[y][x] :
					     vec_load_last(args->pixels[y * size + x] + channel,
							   HAS_MASKS ? count : LANES);
		for_unrolled(int y = 0; y < size; y++)
			__builtin_prefetch(args->pixels[y * size + x] + channel + LANES);
		spread_line(line, spread, size);
		for_unrolled(int y = 0; y < size; y++)
			columns[y][x] = spread[y];
	}
	for (int y = 0; y < size; y++) {
		spread_line(columns[y], spread, size);
		for_unrolled(int x = 0; x < size; x++, out += point_stride) {
			__builtin_prefetch(out + LANES, 1);
			vec_store(out, spread[x]);
		}
	}
}

SIMD_INLINE void spread_tile(const struct winograd_input_args *args, int size)
{
	size_t channel = 0;

	if (!HAS_WHOLE_VARIANTS) {
		for (; channel < args->channels; channel += LANES)
			spread_vector(args, channel, lanes_of(args->channels - channel), size);
		return;
	}
	for (; channel + LANES <= args->channels; channel += LANES)
		spread_vector(args, channel, LANES, size);
	if (channel < args->channels)
		spread_vector(args, channel, (args->channels - channel) % LANES, size);
}

void KERNEL(winograd_input)(const struct winograd_input_args *args)
{
	if (args->size == 4)
		spread_tile(args, 4);
	else if (args->size == 6)
		spread_tile(args, 6);
	else
		spread_tile(args, 8);
}

/* Output i is the sum of p^i times the product at p; infinity counts for the last alone. */
SIMD_INLINE void gather_line(const vec *products, vec *outputs, int size, int tile)
{
	for_unrolled(int i = 0; i < tile; i++) {
		vec sum = i % 2 ? products[1] - products[2] : products[1] + products[2];

		for_unrolled(int at = 3; at < size - 1; at += 2) {
			vec pair = i % 2 ? products[at] - products[at + 1] :
					   products[at] + products[at + 1];
			float power = at == 3 ? (float)(1 << i) : 1 / (float)(1 << i);

			sum = i ? scaled_plus(power, pair, sum) : sum + pair;
		}
		if (i == 0)
			sum += products[0];
		outputs[i] = i == tile - 1 ? sum + products[size - 1] : sum;
	}
}

SIMD_INLINE void finish_pixel(const struct winograd_output_args *args, vec sum, ptrdiff_t pixel,
			      size_t channel, size_t count)
{
	__builtin_prefetch(args->out + pixel * args->out_stride + channel + LANES, 1);
	vec_store_last(args->out + pixel * args->out_stride + channel,
		       vec_finish(&args->epilogue, sum, pixel, channel, count), count);
}

SIMD_INLINE void gather_vector(const struct winograd_output_args *args, size_t channel,
			       size_t count, int size, int tile)
{
	vec columns[MAX_WINOGRAD_SIZE][MAX_WINOGRAD_SIZE];
	vec line[MAX_WINOGRAD_SIZE], gathered[MAX_WINOGRAD_SIZE];
	vec bias = vec_load_bias(&args->epilogue, channel, count);
	const float *in = args->in + channel;

	for (int y = 0; y < size; y++) {
		for_unrolled(int x = 0; x < size; x++, in += args->point_stride) {
			__builtin_prefetch(in + LANES);
			line[x] = vec_load(in);
		}
		gather_line(line, columns[y], size, tile);
	}
	for (int x = 0; x < args->width; x++) {
		ptrdiff_t pixel = x;

		for_unrolled(int y = 0; y < size; y++)
			line[y] = columns[y][x];
		gather_line(line, gathered, size, tile);
		if (FEW_VARIANTS || (!HAS_MASKS && count < LANES)) {
			for (int y = 0; y < args->height; y++, pixel += args->image_width)
				finish_pixel(args, gathered[y] + bias, pixel, channel, count);
			continue;
		}
		for_unrolled(int y = 0; y < tile; y++, pixel += args->image_width) {
			if (y >= args->height)
				break;
			finish_pixel(args, gathered[y] + bias, pixel, channel,
				     HAS_MASKS ? count : LANES);
		}
	}
}

SIMD_INLINE void gather_tile(const struct winograd_output_args *shared, int size, int tile)
{
	const struct winograd_output_args args = *shared; /* a copy cannot alias the output */
	size_t channel = 0;

	if (!HAS_WHOLE_VARIANTS) {
		for (; channel < args.channels; channel += LANES)
			gather_vector(&args, channel, lanes_of(args.channels - channel), size,
				      tile);
		return;
	}
	for (; channel + LANES <= args.channels; channel += LANES)
		gather_vector(&args, channel, LANES, size, tile);
	if (channel < args.channels)
		gather_vector(&args, channel, (args.channels - channel) % LANES, size, tile);
}

void KERNEL(winograd_output)(const struct winograd_output_args *args)
{
	if (args->size == 4)
		gather_tile(args, 4, 2);
	else if (args->size == 6 && args->tile == 2)
		gather_tile(args, 6, 2);
	else if (args->size == 6)
		gather_tile(args, 6, 4);
	else if (args->tile == 2)
		gather_tile(args, 8, 2);
	else if (args->tile == 4)
		gather_tile(args, 8, 4);
	else
		gather_tile(args, 8, 6);
}
