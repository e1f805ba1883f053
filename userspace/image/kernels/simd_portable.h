/* SPDX-License-Identifier: MIT */
/* Whatever the compiler makes of four lanes. See simd.h for what each function does. */
#define LANES 4

typedef VECTOR_OF(float) vec;
typedef VECTOR_OF(int32_t) ivec;

SIMD_INLINE vec vec_fma(vec a, vec b, vec addend)
{
	return a * b + addend;
}

SIMD_INLINE vec vec_min(vec a, vec b)
{
	return (vec)(((a < b) & (ivec)a) | (~(a < b) & (ivec)b));
}

SIMD_INLINE vec vec_max(vec a, vec b)
{
	return -vec_min(-a, -b);
}

SIMD_INLINE ivec ivec_min(ivec a, ivec b)
{
	return ((a < b) & a) | (~(a < b) & b);
}

SIMD_INLINE ivec ivec_max(ivec a, ivec b)
{
	return ((a > b) & a) | (~(a > b) & b);
}

SIMD_INLINE ivec ivec_spread(const uint8_t *row, const uint32_t *offsets, const uint8_t *orders)
{
	uint32_t words[LANES] = { 0 };
	ivec x;

	for_unrolled(int i = 0; i < GROUP_BYTES; i++)
		words[i / 4] |=
			orders[i] == NO_BYTE ? 0 : (uint32_t)row[*offsets + orders[i]] << i % 4 * 8;
	memcpy(&x, words, sizeof(x));
	return x;
}

SIMD_INLINE void ivec_unzip(ivec a, ivec b, ivec *evens, ivec *odds)
{
	*evens = (ivec){ a[0], a[2], b[0], b[2] };
	*odds = (ivec){ a[1], a[3], b[1], b[3] };
}

SIMD_INLINE void ivec_store_triples(uint8_t *to, ivec x)
{
	for_unrolled(int i = 0; i < 3 * LANES; i++)
		to[i] = (uint8_t)(x[i / 3] >> i % 3 * 8);
}

SIMD_INLINE void ivec_store_bytes(uint8_t *to, ivec x)
{
	for_unrolled(int lane = 0; lane < LANES; lane++)
		to[lane] = (uint8_t)x[lane];
}

SIMD_INLINE void vec_store_three(float *to, vec a, vec b, vec c)
{
	for_unrolled(int lane = 0; lane < LANES; lane++, to += 3)
		memcpy(to, (float[]){ a[lane], b[lane], c[lane] }, 3 * sizeof(float));
}

SIMD_INLINE void vec_store_four(float *to, vec a, vec b, vec c, vec d)
{
	for_unrolled(int lane = 0; lane < LANES; lane++, to += 4)
		memcpy(to, (float[]){ a[lane], b[lane], c[lane], d[lane] }, 4 * sizeof(float));
}
