// SPDX-License-Identifier: MIT
/* The loops along a line, and the table of a set. */
#include "../taps.h"
#include "simd.h"

SIMD_INLINE void spread_planes(const struct spreading *given, unsigned int plane_count,
			       size_t count, uint32_t *words)
{
	struct spreading planes[MAX_FORMAT_PLANES];

	memcpy(planes, given, plane_count * sizeof(*planes));
	for (size_t x = 0; x < count; x += LANES) {
		ivec pixels = { 0 };

		for_unrolled(unsigned int i = 0; i < plane_count; i++)
			pixels |= ivec_spread(planes[i].from + x / GROUP_PIXELS * planes[i].step,
					      planes[i].step, planes[i].order);
		memcpy(words + x, &pixels, sizeof(pixels));
	}
}

static void spread(const struct spreading *planes, unsigned int plane_count, size_t count,
		   uint32_t *words)
{
	if (plane_count == 1)
		spread_planes(planes, 1, count, words);
	else if (plane_count == 2)
		spread_planes(planes, 2, count, words);
	else
		spread_planes(planes, 3, count, words);
}

static void unpack(const struct colours *given, const uint32_t *words, size_t count, float *line,
		   size_t pitch)
{
	const struct colours colours = *given; /* which no store to the line can change */

	for (size_t x = 0; x < count; x += LANES) {
		vec channels[TRIGA_MAX_CHANNELS];
		ivec pixels;

		memcpy(&pixels, words + x, sizeof(pixels));
		unpack_words(&colours, pixels, channels);
		store_channels(line + x, pitch, colours.channels, channels);
	}
}

static void add_scaled(float *sum, const float *in, size_t count, float weight, bool adds)
{
	for (size_t x = 0; x < count && !adds; x += LANES)
		vec_store(sum + x, vec_load(in + x) * weight);
	for (size_t x = 0; x < count && adds; x += LANES)
		vec_store(sum + x, vec_fma(vec_load(in + x), vec_splat(weight), vec_load(sum + x)));
}

/* By lanes, since AVX2's gather is slower on many processors. */
SIMD_INLINE vec gather(const float *from, const int32_t *indices)
{
	vec x = { 0 };

	for_unrolled(int lane = 0; lane < LANES; lane++)
		x[lane] = from[indices[lane]];
	return x;
}

static void blend(const struct taps *given, bool indexed, const float *in, float *out)
{
	const struct taps taps = *given;

	for (size_t x = 0; x < taps.outputs; x += LANES) {
		vec sum = { 0 };

		for (size_t at = x; at < taps.count * taps.pitch; at += taps.pitch)
			sum = vec_fma(indexed ? gather(in, taps.indices + at) : vec_load(in + at),
				      vec_load(taps.weights + at), sum);
		vec_store(out + x, sum);
	}
}

static void normalise(const float *in, size_t count, float mean, float scale, float *out)
{
	for (size_t x = 0; x < count; x += LANES)
		vec_store(out + x, (vec_clamp(vec_load(in + x), 0, WHITE) - mean) * scale);
}

static void interleave(const float *line, size_t pitch, unsigned int channels, size_t count,
		       float *pixels)
{
	for (size_t x = 0; x < count; x += LANES) {
		const float *in = line + x;

		if (channels == COLOURS)
			vec_store_three(pixels + x * channels, vec_load(in), vec_load(in + pitch),
					vec_load(in + 2 * pitch));
		else
			vec_store_four(pixels + x * channels, vec_load(in), vec_load(in + pitch),
				       vec_load(in + 2 * pitch), vec_load(in + 3 * pitch));
	}
}

const struct image_kernels KERNEL(image_kernels) = {
	.spread = spread,
	.unpack = unpack,
	.add_scaled = add_scaled,
	.blend = blend,
	.warp = KERNEL(image_warp),
	.normalise = normalise,
	.interleave = interleave,
	.narrow = KERNEL(image_narrow),
};
