// SPDX-License-Identifier: MIT
/* Windows in which each channel is on its own: depthwise convolution, and pools. */
#include "bytes.h"

/* A window of 3 by 3 has a loop of its own where that gains much. */
#define USUAL_TAPS 9

#if PAIRS_TAPS
#include "paired_taps.h"

/* Summing and rounding one pixel is too long a chain for the processor to look past. */
#define BAND_PIXELS 32
#define USUAL_VECTORS PANEL_VECTORS
#else
#define BAND_PIXELS 1

/* So many vectors of channels go through that loop at once; 0 for a set without it. */
#ifndef USUAL_VECTORS
#define USUAL_VECTORS 0
#endif

SIMD_INLINE void add_tap(const struct byte_window_args *args, ivec *sums, const int32_t *weights,
			 size_t tap, ptrdiff_t at, size_t count, int vectors, bool is_signed)
{
	for_unrolled(int v = 0; v < vectors; v++)
		sums[v] = ivec_multiply_add(
			sums[v],
			ivec_load_bytes(args->taps[tap] + at + (size_t)v * LANES, count, is_signed),
			ivec_load(weights + (v * args->tap_count + tap) * LANES));
}

/* The sums for @count channels from @channel on, whose taps lie @at past the first window's. */
SIMD_INLINE void weigh_taps(const struct byte_window_args *args, ivec *sums, size_t channel,
			    ptrdiff_t at, size_t count, int vectors, bool is_signed)
{
	const int32_t *weights = args->weights + channel * args->tap_count;

	for_unrolled(int v = 0; v < vectors; v++)
		sums[v] = ivec_load(args->terms.offsets + channel + (size_t)v * LANES);
	if (__builtin_constant_p(args->tap_count)) {
		for_unrolled(size_t tap = 0; tap < args->tap_count; tap++)
			add_tap(args, sums, weights, tap, at, count, vectors, is_signed);
	} else {
		for (size_t tap = 0; tap < args->tap_count; tap++)
			add_tap(args, sums, weights, tap, at, count, vectors, is_signed);
	}
}
#endif

/* @count channels from @channel on: whole @vectors, or a part of one. */
SIMD_INLINE void convolve(struct byte_window_args args, size_t channel, size_t count, int vectors,
			  bool is_signed)
{
	ivec sums[BAND_PIXELS][PANEL_VECTORS];

	for (ptrdiff_t first = 0, pixels; first < (ptrdiff_t)args.pixels; first += pixels) {
		pixels = (ptrdiff_t)args.pixels - first;
		pixels = pixels < BAND_PIXELS ? pixels : BAND_PIXELS;
		for (ptrdiff_t i = 0; i < pixels; i++)
			weigh_taps(&args, sums[i], channel,
				   (first + i) * args.step + (ptrdiff_t)channel, count, vectors,
				   is_signed);
		store_rows((uint8_t *)args.out + first * args.out_stride + channel, args.out_stride,
			   sums, pixels, args.terms.scales + channel, count, vectors,
			   args.rounding);
	}
}

static void convolve_rest(const struct byte_window_args *args, size_t channel)
{
	size_t count = args->channels - channel < LANES ? args->channels - channel : LANES;
	vec scales = vec_load(args->terms.scales + channel);
	vec biases = vec_load(args->terms.biases + channel);

	for (ptrdiff_t pixel = 0; pixel < (ptrdiff_t)args->pixels; pixel++) {
		ptrdiff_t at = pixel * args->out_stride + (ptrdiff_t)channel;
		ivec sum;
		vec steps;

		weigh_taps(args, &sum, channel, pixel * args->step + (ptrdiff_t)channel, count, 1,
			   args->is_signed);
		steps = vec_of(sum) * scales;
		if (args->result == RESULT_BYTES) {
			store_steps((uint8_t *)args->out + at, &steps, 1, count, args->rounding);
			continue;
		}
		steps = args->result == RESULT_FLOATS ? steps + biases : (vec)sum;
		if (args->residual)
			steps += vec_load_some(
				args->residual + pixel * args->residual_stride + channel, count);
		vec_store_some((float *)args->out + at, steps, count);
	}
}

SIMD_INLINE size_t convolve_usual(struct byte_window_args args, bool is_signed)
{
	size_t channel = 0, count = (size_t)USUAL_VECTORS * LANES;
	const uint8_t *taps[USUAL_TAPS];

	args.tap_count = USUAL_TAPS;
	for_unrolled(int tap = 0; tap < USUAL_TAPS; tap++)
		taps[tap] = args.taps[tap];
	args.taps = taps;
	for (; channel + count <= args.channels; channel += count)
		convolve(args, channel, count, USUAL_VECTORS, is_signed);
	for (; !PAIRS_TAPS && channel + LANES <= args.channels; channel += LANES)
		convolve(args, channel, LANES, 1, is_signed);
	return channel;
}

SIMD_INLINE size_t convolve_vectors(const struct byte_window_args *args, bool is_signed)
{
	size_t channel = 0;

	if (USUAL_VECTORS && args->tap_count == USUAL_TAPS)
		channel = convolve_usual(*args, is_signed);
	for_unrolled(int vectors = PANEL_VECTORS; vectors; vectors /= 2) {
		size_t count = (size_t)vectors * LANES;

		for (; channel + count <= args->channels; channel += count)
			convolve(*args, channel, count, vectors, is_signed);
	}
	return channel;
}

void KERNEL(byte_depthwise)(const struct byte_window_args *args)
{
	size_t channel = 0;

	if (args->result == RESULT_BYTES)
		channel = args->is_signed ? convolve_vectors(args, true) :
					    convolve_vectors(args, false);
	for (; channel < args->channels; channel += LANES)
		convolve_rest(args, channel);
}

void KERNEL(byte_mean)(const struct byte_window_args *args)
{
	for (ptrdiff_t pixel = 0; pixel < (ptrdiff_t)args->pixels; pixel++) {
		for (size_t channel = 0; channel < args->channels; channel += LANES) {
			size_t left = args->channels - channel, count = left < LANES ? left : LANES;
			ptrdiff_t at = pixel * args->step + (ptrdiff_t)channel;
			ivec sum = ivec_splat(args->offset);
			vec steps;

			for (size_t tap = 0; tap < args->tap_count; tap++)
				sum += ivec_load_bytes(args->taps[tap] + at, count,
						       args->is_signed);
			steps = vec_of(sum) / args->divisors[0] / args->divisors[1];
			steps = vec_without_nan(steps, 0);
			store_steps((uint8_t *)args->out + pixel * args->out_stride + channel,
				    &steps, 1, count, args->rounding);
		}
	}
}

typedef uint8_t sixteen_bytes __attribute__((vector_size(16)));

SIMD_INLINE sixteen_bytes largest_tap(const struct byte_window_args *args, ptrdiff_t at,
				      size_t count)
{
	uint8_t flip = args->is_signed ? SIGN_BIT : 0;
	sixteen_bytes largest = { 0 }, bytes = { 0 };

	for (size_t tap = 0; tap < args->tap_count; tap++) {
		sixteen_bytes wins;

		memcpy(&bytes, args->taps[tap] + at, count);
		bytes ^= flip;
		wins = (sixteen_bytes)(bytes > largest);
		largest = (bytes & wins) | (largest & ~wins);
	}
	return largest ^ flip;
}

void KERNEL(byte_maximum)(const struct byte_window_args *shared)
{
	struct byte_window_args args = *shared;

	for (ptrdiff_t pixel = 0; pixel < (ptrdiff_t)args.pixels; pixel++) {
		uint8_t *out = (uint8_t *)args.out + pixel * args.out_stride;
		ptrdiff_t at = pixel * args.step;
		size_t channel = 0;
		sixteen_bytes largest;

		for (; channel + sizeof(largest) <= args.channels; channel += sizeof(largest)) {
			largest = largest_tap(&args, at + (ptrdiff_t)channel, sizeof(largest));
			memcpy(out + channel, &largest, sizeof(largest));
		}
		for (; channel < args.channels; channel++)
			out[channel] = largest_tap(&args, at + (ptrdiff_t)channel, 1)[0];
	}
}
