// SPDX-License-Identifier: MIT
/* Floats to bytes and to floats of 16 bits, with ties to even. None is a NaN. */
#include "simd.h"

/* Adding it leaves a small float's nearest integer in the low bits. */
#define ROUNDER 0x1.8p23f

#define LEAST_NORMAL_HALF 0x1p-14f
#define HALF_DROPS_BITS 13
#define HALF_REBIAS ((127 - 15) << 23)

typedef VECTOR_OF(uint16_t) half_vec;

SIMD_INLINE ivec shift_rounded(ivec bits, int count)
{
	return (bits + (1 << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

SIMD_INLINE ivec half_bits(vec magnitude)
{
	/* 65,536 becomes infinity. The last bit of 0.5 is worth that of a subnormal half. */
	vec bounded = vec_min(magnitude, vec_splat(0x1p16f));
	ivec normal = shift_rounded((ivec)bounded - HALF_REBIAS, HALF_DROPS_BITS);
	ivec subnormal = (ivec)(bounded + 0.5f) - (ivec)vec_splat(0.5f);

	return ivec_select(bounded < LEAST_NORMAL_HALF, subnormal, normal);
}

SIMD_INLINE void narrow_vector(vec x, enum triga_type type, uint8_t *out)
{
	ivec magnitude = (ivec)x & INT32_MAX, bits;
	half_vec halves;

	if (type == TRIGA_UINT8 || type == TRIGA_INT8) {
		float low = type == TRIGA_INT8 ? INT8_MIN : 0;

		ivec_store_bytes(out, (ivec)(vec_clamp(x, low, low + UINT8_MAX) + ROUNDER));
		return;
	}
	bits = type == TRIGA_FLOAT16 ? half_bits((vec)magnitude) : shift_rounded(magnitude, 16);
	halves = __builtin_convertvector(bits | ((ivec)x >> 16 & 0x8000), half_vec);
	memcpy(out, &halves, sizeof(halves));
}

SIMD_INLINE void narrow_to(const float *in, size_t count, enum triga_type type, size_t bytes,
			   uint8_t *out)
{
	uint8_t last[LANES * sizeof(uint16_t)];
	size_t x = 0;

	for (; x + LANES <= count; x += LANES)
		narrow_vector(vec_load(in + x), type, out + x * bytes);
	if (x == count)
		return;
	narrow_vector(vec_load(in + x), type, last);
	memcpy(out + x * bytes, last, (count - x) * bytes);
}

void KERNEL(image_narrow)(const float *in, size_t count, enum triga_type type, void *out)
{
	if (type == TRIGA_UINT8)
		narrow_to(in, count, TRIGA_UINT8, 1, out);
	else if (type == TRIGA_INT8)
		narrow_to(in, count, TRIGA_INT8, 1, out);
	else if (type == TRIGA_FLOAT16)
		narrow_to(in, count, TRIGA_FLOAT16, 2, out);
	else
		narrow_to(in, count, TRIGA_BFLOAT16, 2, out);
}

/* One clamp, after the scale, serves both for the levels' range and for the type's. */
struct byte_channel {
	float mean, scale, low, high;
};

SIMD_INLINE void pack_vector(const float *line, size_t pitch, unsigned int count,
			     const struct byte_channel *channels, uint8_t *out)
{
	uvec words = { 0 };

	for_unrolled(unsigned int i = 0; i < count; i++) {
		vec x = (vec_load(line + i * pitch) - channels[i].mean) * channels[i].scale;

		words |= ((uvec)(vec_clamp(x, channels[i].low, channels[i].high) + ROUNDER) & 0xff)
			 << 8 * i;
	}
	if (count == COLOURS)
		ivec_store_triples(out, (ivec)words);
	else
		memcpy(out, &words, sizeof(words));
}

SIMD_INLINE void pack_line(const float *line, size_t pitch, unsigned int depth, size_t count,
			   const struct byte_channel *channels, uint8_t *out)
{
	uint8_t last[sizeof(uvec)];
	size_t x = 0;

	for (; x + LANES <= count; x += LANES)
		pack_vector(line + x, pitch, depth, channels, out + x * depth);
	if (x == count)
		return;
	pack_vector(line + x, pitch, depth, channels, last);
	memcpy(out + x * depth, last, (count - x) * depth);
}

void KERNEL(image_pack)(const float *line, size_t pitch, unsigned int depth, size_t count,
			const struct triga_preprocess *how, bool is_signed, uint8_t *out)
{
	struct byte_channel channels[TRIGA_MAX_CHANNELS];
	float least = is_signed ? INT8_MIN : 0;

	for (int i = 0; i < TRIGA_MAX_CHANNELS; i++) {
		vec ends = ((vec){ 0, WHITE } - how->mean[i]) * how->scale[i];

		ends = vec_clamp(ends, least, least + UINT8_MAX);
		channels[i] = (struct byte_channel){ how->mean[i], how->scale[i],
						     ends[how->scale[i] < 0],
						     ends[how->scale[i] > 0] };
	}
	if (depth == COLOURS)
		pack_line(line, pitch, COLOURS, count, channels, out);
	else
		pack_line(line, pitch, TRIGA_MAX_CHANNELS, count, channels, out);
}
