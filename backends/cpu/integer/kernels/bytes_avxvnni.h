/* SPDX-License-Identifier: MIT */
/* AVX-VNNI: the dot product of AVX-512, on the registers of AVX2. */
#define BYTE_ROWS 6
#define GROUP 4
#define A_BYTES 1

#include "bytes_ymm.h"

SIMD_INLINE ivec ivec_dot(ivec sum, groups factor, groups weights)
{
	__asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(factor), "x"(weights));
	return sum;
}
