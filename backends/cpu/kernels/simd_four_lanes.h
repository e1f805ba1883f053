/* SPDX-License-Identifier: MIT */
/* Partial loads and stores for the sets that have four lanes and no masks. */

#ifdef FEW_VARIANTS
#define SIMD_PARTIAL static __attribute__((noinline, unused))
#else
#define SIMD_PARTIAL SIMD_INLINE
#endif

SIMD_PARTIAL vec vec_load_first(const float *from, size_t count)
{
	return (vec){ from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0 };
}

SIMD_PARTIAL void vec_store_first(float *to, vec x, size_t count)
{
	to[0] = x[0];
	if (count > 1)
		to[1] = x[1];
	if (count > 2)
		to[2] = x[2];
}
