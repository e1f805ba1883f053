/* SPDX-License-Identifier: MIT */
/* AVX2, whose multiply-add of bytes saturates. That of 16-bit numbers is exact. */
#define BYTE_ROWS 6
#define GROUP 2
#define A_BYTES 2
#define HAS_WINOGRAD
#define FOR_SMALL_WEIGHTS (&byte_kernels_avx2small)

#include "bytes_ymm.h"

SIMD_INLINE groups load_weights(const int8_t *from)
{
	return _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)from));
}

/* In one piece, or GCC would start all of a tile's products first, and run out of registers. */
SIMD_INLINE ivec ivec_dot(ivec sum, groups factor, groups weights)
{
	groups pairs;

	__asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
		: "+x"(sum), "=&x"(pairs)
		: "x"(factor), "x"(weights));
	return sum;
}
