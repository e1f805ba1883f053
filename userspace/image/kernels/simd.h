/* SPDX-License-Identifier: MIT */
/*
 * What the kernels are written over. The build names one instruction set, whose header gives LANES
 * and the types vec and ivec, with C's operators, and:
 *
 *   vec_fma, vec_min, vec_max	on numbers that are no NaN
 *   ivec_min, ivec_max
 *   ivec_spread		for each four lanes, the 16 bytes at their offset, in their order
 *   ivec_unzip		the even lanes of two vectors, and the odd ones
 *   ivec_store_bytes		the low byte of each lane
 *   ivec_store_triples	the three low bytes of each lane
 *   vec_store_three, vec_store_four	as many vectors, interleaved
 */
#ifndef IMAGE_SIMD_H
#define IMAGE_SIMD_H

#include "../kernels.h"

#define SIMD_INLINE static inline __attribute__((always_inline))
#define for_unrolled(...) _Pragma("GCC unroll 16") for (__VA_ARGS__)
#define VECTOR_OF(type) type __attribute__((vector_size(LANES * sizeof(type))))

#include SIMD_HEADER

typedef VECTOR_OF(uint32_t) uvec;

#define JOIN_NAMES(name, set) name##_##set
#define NAME_FOR(name, set) JOIN_NAMES(name, set)
#define KERNEL(name) NAME_FOR(name, SIMD_SET)

SIMD_INLINE vec vec_splat(float number)
{
	return number - (vec){ 0 };
}

SIMD_INLINE vec vec_load(const float *from)
{
	vec x;

	memcpy(&x, from, sizeof(x));
	return x;
}

SIMD_INLINE void vec_store(float *to, vec x)
{
	memcpy(to, &x, sizeof(x));
}

SIMD_INLINE vec vec_clamp(vec x, float low, float high)
{
	return vec_min(vec_max(x, vec_splat(low)), vec_splat(high));
}

SIMD_INLINE ivec ivec_select(ivec mask, ivec if_set, ivec if_clear)
{
	return (mask & if_set) | (~mask & if_clear);
}

/* Floats that are not negative are in the order of their bits, and more pipes compare integers. */
SIMD_INLINE vec vec_clamp_level(vec x)
{
	return (vec)ivec_min(ivec_max((ivec)x, (ivec){ 0 }), (ivec)vec_splat(WHITE));
}

SIMD_INLINE vec vec_of(ivec x)
{
	return __builtin_convertvector(x, vec);
}

/*
 * From the low bytes of a vector of pixels' @components to red or grey, green, blue and alpha. With
 * @plain, the target has three channels.
 */
SIMD_INLINE void to_channels(const struct colours *colours, bool has_chroma, bool plain,
			     const uvec components[4], vec channels[4])
{
	ivec first = (ivec)components[0] & 0xff, second = (ivec)components[1] & 0xff;
	ivec third = (ivec)components[2] & 0xff;
	vec red = vec_of(first), green = vec_of(second), blue = vec_of(third);

	if (has_chroma) {
		vec luma = vec_of(ivec_max(first - colours->black, (ivec){ 0 })) * colours->gain;
		vec blue_chroma = vec_of(second - NO_CHROMA),
		    red_chroma = vec_of(third - NO_CHROMA);

		red = vec_fma(red_chroma, vec_splat(colours->red_factors[0]), luma);
		green = vec_fma(red_chroma, vec_splat(colours->red_factors[1]), luma);
		green = vec_fma(blue_chroma, vec_splat(colours->blue_factors[1]), green);
		blue = vec_fma(blue_chroma, vec_splat(colours->blue_factors[2]), luma);
		red = vec_clamp_level(red);
		green = vec_clamp_level(green);
		blue = vec_clamp_level(blue);
	}
	channels[0] = red;
	channels[1] = green;
	channels[2] = blue;
	channels[3] = vec_splat(WHITE);
	if (plain)
		return;
	if (colours->has_alpha)
		channels[3] = vec_of((ivec)components[3] & 0xff);
	/* In this form, a pixel that is grey keeps its level exactly. */
	if (colours->channels == 1)
		channels[0] = vec_fma(red - green, vec_splat(GREY_RED),
				      vec_fma(blue - green, vec_splat(GREY_BLUE), green));
}

/* Where one of those four lies among the target's channels. */
SIMD_INLINE size_t channel_of(const struct colours *colours, unsigned int index)
{
	return colours->blue_first && index < COLOURS ? 2 - index : index;
}

SIMD_INLINE void store_channels(const struct colours *colours, bool plain, const vec channels[4],
				float *line, size_t pitch)
{
	for_unrolled(unsigned int i = 0; i < TRIGA_MAX_CHANNELS; i++) {
		if (i < (plain ? COLOURS : colours->channels))
			vec_store(line + channel_of(colours, i) * pitch, channels[i]);
	}
}

void KERNEL(image_spread)(const struct spreading *spreadings, size_t spreading_count, size_t count,
			  uint32_t *words);
void KERNEL(image_unpack)(const struct colours *colours, const uint32_t *words, size_t words_each,
			  const struct taps *taps, size_t count, float *line, size_t pitch);
void KERNEL(image_pack)(const float *line, size_t pitch, unsigned int depth, size_t count,
			const struct triga_preprocess *how, bool is_signed, uint8_t *out);
void KERNEL(image_warp)(const struct warp_source *source, const struct route *route,
			const struct colours *colours, uint32_t y, float *line, size_t pitch);
void KERNEL(image_narrow)(const float *in, size_t count, enum triga_type type, void *out);

#endif
