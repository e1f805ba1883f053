/* SPDX-License-Identifier: MIT */
/*
 * Reading a constant of narrow integers. Each is a code of BITS bits, 8, 4 or 2: its distance from
 * the lowest number of its type. The codes fill the words of `codes` from the low end, so that no
 * device needs 8-bit storage. It follows DECLARE_KERNEL.
 */
#define CODE_MASK ((1u << to_uint(BITS)) - 1u)

/* The word that holds @quad, with that quad at its low end. */
FUNCTION(uint, load_word, int quad)
{
	int spread = BITS == 8 ? 0 : BITS == 4 ? 1 : 2;

	return codes[quad >> spread] >> to_uint((quad & ((1 << spread) - 1)) * 4 * BITS);
}

FUNCTION(float, load_code, int index)
{
	return to_float(CALL(load_word, index >> 2) >> to_uint((index & 3) * BITS) & CODE_MASK);
}

FUNCTION(float4, load_codes, int quad)
{
	uint4 shifts = make_uint4(0u, 1u, 2u, 3u) * to_uint(BITS);

	return to_float4(to_int4(make_uint4(CALL(load_word, quad)) >> shifts & CODE_MASK));
}
