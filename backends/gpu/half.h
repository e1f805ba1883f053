/* SPDX-License-Identifier: MIT */
/* IEEE binary16 on the host. */
#ifndef GPU_HALF_H
#define GPU_HALF_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#define GPU_HALF_MAX 65504.f

static inline float gpu_from_half(uint16_t half)
{
	int exponent = half >> 10 & 31, fraction = half & 1023;
	float size;

	if (exponent == 31)
		size = fraction ? NAN : INFINITY;
	else
		size = (float)(exponent ? fraction + 1024 : 2 * fraction) * 0x1p-25f *
		       (float)(1 << exponent);
	return half >> 15 ? -size : size;
}

/* To the nearest. As in the kernels, a finite number that is too large becomes the largest. */
static inline uint16_t gpu_to_half(float number)
{
	uint16_t sign = signbit(number) ? 0x8000 : 0;
	float size = fabsf(number);
	uint32_t bits;

	if (isnan(number))
		return 0x7e00;
	if (isinf(number))
		return sign | 0x7c00;
	if (size > GPU_HALF_MAX)
		size = GPU_HALF_MAX;
	if (size < 0x1p-14f)
		return sign | (uint16_t)lrintf(size * 0x1p24f);
	memcpy(&bits, &size, sizeof(bits));
	return sign | (uint16_t)((bits - (112u << 23) + 0xfff + (bits >> 13 & 1)) >> 13);
}

#endif
