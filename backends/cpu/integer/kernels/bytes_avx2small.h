/* SPDX-License-Identifier: MIT */
/* AVX2's multiply-add of bytes, for weights so small that it cannot saturate. */
#define BYTE_ROWS 4
#define GROUP 4
#define A_BYTES 1

#include "bytes_ymm.h"

/* In one piece, as in bytes_avx2.h. */
SIMD_INLINE ivec ivec_dot(ivec sum, groups factor, groups weights)
{
	groups pairs;

	__asm__("vpmaddubsw %3, %2, %1\n\tvpmaddwd %4, %1, %1\n\tvpaddd %1, %0, %0"
		: "+x"(sum), "=&x"(pairs)
		: "x"(factor), "x"(weights), "x"(_mm256_set1_epi16(1)));
	return sum;
}
