// SPDX-License-Identifier: MIT
/* The loops along a line, and the table of a set. */
#include "../taps.h"
#include "simd.h"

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

static void blend(const struct taps *given, const float *in, float *out)
{
	const struct taps taps = *given;

	for (size_t x = 0; x < taps.outputs; x += LANES) {
		vec sum = { 0 };

		for (size_t at = x; at < taps.count * taps.pitch; at += taps.pitch)
			sum = vec_fma(gather(in, taps.indices + at), vec_load(taps.weights + at),
				      sum);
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
	.spread = KERNEL(image_spread),
	.unpack = KERNEL(image_unpack),
	.add_scaled = add_scaled,
	.blend = blend,
	.warp = KERNEL(image_warp),
	.normalise = normalise,
	.interleave = interleave,
	.pack = KERNEL(image_pack),
	.narrow = KERNEL(image_narrow),
};
