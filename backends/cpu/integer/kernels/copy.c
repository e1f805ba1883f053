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
typedef uint16_t some_words __attribute__((vector_size(2 * sizeof(some_bytes))));

typedef uint8_t few_bytes __attribute__((vector_size(8)));
typedef uint16_t few_words __attribute__((vector_size(2 * sizeof(few_bytes))));

SIMD_INLINE void copy_few(uint8_t *to, const uint8_t *from, size_t at, uint8_t flip)
{
	few_bytes bytes;
	few_words words;

	memcpy(&bytes, from + at, sizeof(bytes));
	bytes ^= flip;
	words = __builtin_convertvector(bytes, few_words);
	memcpy(to + at * A_BYTES, A_BYTES == 1 ? (void *)&bytes : (void *)&words,
	       sizeof(bytes) * A_BYTES);
}

SIMD_INLINE void copy_run(uint8_t *to, const uint8_t *from, size_t length, uint8_t flip)
{
	if (length >= sizeof(few_bytes) && length < sizeof(some_bytes)) {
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
	for (size_t next = 0; next < length; next += sizeof(some_bytes)) {
		size_t at = next + sizeof(some_bytes) < length ? next : length - sizeof(some_bytes);
		some_bytes bytes;
		some_words words;

		memcpy(&bytes, from + at, sizeof(bytes));
		bytes ^= flip;
		words = __builtin_convertvector(bytes, some_words);
		memcpy(to + at * A_BYTES, A_BYTES == 1 ? (void *)&bytes : (void *)&words,
		       sizeof(vec));
	}
}
#endif

void KERNEL(byte_copy)(const struct byte_copy_args *shared)
{
	struct byte_copy_args args = *shared;

	for (ptrdiff_t row = 0; row < (ptrdiff_t)args.rows; row++)
		copy_run(args.to + row * args.to_stride, args.from + row * args.from_stride,
			 args.length, args.flip);
}
