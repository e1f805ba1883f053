// SPDX-License-Identifier: MIT
/* Bringing bytes into the form in which the GEMM reads A. */
#include "bytes.h"

#ifdef HAS_BYTE_MASKS
SIMD_INLINE void copy_run(uint8_t *to, const uint8_t *from, size_t length, uint8_t flip)
{
	for (; length > sizeof(vec); length -= sizeof(vec), to += sizeof(vec), from += sizeof(vec))
		copy_few(to, from, sizeof(vec), flip);
	copy_few(to, from, length, flip);
}
#else
typedef uint8_t some_bytes __attribute__((vector_size(sizeof(vec) / A_BYTES)));
typedef uint8_t few_bytes __attribute__((vector_size(8)));
#if A_BYTES == 1
typedef some_bytes some_elements;
typedef few_bytes few_elements;
#else
typedef uint16_t some_elements __attribute__((vector_size(sizeof(vec))));
typedef uint16_t few_elements __attribute__((vector_size(2 * sizeof(few_bytes))));
#endif

SIMD_INLINE void copy_some(uint8_t *to, const uint8_t *from, size_t at, uint8_t flip)
{
#if defined(HAS_LOAD_WORDS) && A_BYTES == 2
	/* GCC would widen each half on its own. */
	groups copy = load_words(from + at, sizeof(some_bytes), false) ^ _mm256_set1_epi16(flip);
#else
	some_bytes bytes;
	some_elements copy;

	memcpy(&bytes, from + at, sizeof(bytes));
	copy = __builtin_convertvector(bytes ^ flip, some_elements);
#endif
	memcpy(to + at * A_BYTES, &copy, sizeof(copy));
}

SIMD_INLINE void copy_few(uint8_t *to, const uint8_t *from, size_t at, uint8_t flip)
{
	few_bytes bytes;
	few_elements copy;

	memcpy(&bytes, from + at, sizeof(bytes));
	copy = __builtin_convertvector(bytes ^ flip, few_elements);
	memcpy(to + at * A_BYTES, &copy, sizeof(copy));
}

SIMD_INLINE void copy_run(uint8_t *to, const uint8_t *from, size_t length, uint8_t flip)
{
	if (length < sizeof(some_bytes) && length / sizeof(few_bytes)) {
		for (size_t at = 0; at + sizeof(few_bytes) < length; at += sizeof(few_bytes))
			copy_few(to, from, at, flip);
		copy_few(to, from, length - sizeof(few_bytes), flip);
		return;
	}
	if (length < sizeof(some_bytes)) {
		for (size_t at = 0; at < length; at++) {
			uint16_t word = from[at] ^ flip;

			if (A_BYTES == 1)
				to[at] = (uint8_t)word;
			else
				memcpy(to + at * sizeof(word), &word, sizeof(word));
		}
		return;
	}
	/* The last vector overlaps the one before. */
#pragma GCC unroll 2
	for (size_t at = 0; at < length - sizeof(some_bytes); at += sizeof(some_bytes))
		copy_some(to, from, at, flip);
	copy_some(to, from, length - sizeof(some_bytes), flip);
}
#endif

void KERNEL(byte_copy)(const struct byte_copy_args *shared)
{
	struct byte_copy_args args = *shared;

	if (args.from_stride == (ptrdiff_t)args.length &&
	    args.to_stride == args.from_stride * A_BYTES) {
		args.length *= args.rows;
		args.rows = 1;
	}
	for (ptrdiff_t row = 0; row < (ptrdiff_t)args.rows; row++)
		copy_run(args.to + row * args.to_stride, args.from + row * args.from_stride,
			 args.length, args.flip);
}
