// SPDX-License-Identifier: MIT
/* The loops along a line, and the table of a set. */
#include "../taps.h"
#include "simd.h"

static void add_two(float *sum, const float *const in[2], const float weights[2], size_t count,
		    bool adds)
{
	vec first_weight = vec_splat(weights[0]), second_weight = vec_splat(weights[1]);
	const float *first = in[0], *second = in[1];

	for (size_t x = 0; x < count; x += LANES) {
		vec both = vec_fma(vec_load(first + x), first_weight,
				   vec_load(second + x) * second_weight);

		vec_store(sum + x, adds ? both + vec_load(sum + x) : both);
	}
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
	for (size_t x = 0; x < count; x += LANES) {
		vec result = (vec_clamp_level(vec_load(in + x)) - mean) * scale;

		if (x + LANES <= count)
			vec_store(out + x, result);
		else
			memcpy(out + x, (vec[]){ result }, (count - x) * sizeof(*out));
	}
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
	.add_two = add_two,
	.blend = blend,
	.warp = KERNEL(image_warp),
	.normalise = normalise,
	.interleave = interleave,
	.pack = KERNEL(image_pack),
	.narrow = KERNEL(image_narrow),
};
