// SPDX-License-Identifier: MIT
/* Yann Collet's XXH64: four lanes take the 32-byte stripes, and their sum takes what is left. */
#include <string.h>

#include "base/checksum.h"

#define PRIME_1 UINT64_C(0x9e3779b185ebca87)
#define PRIME_2 UINT64_C(0xc2b2ae3d27d4eb4f)
#define PRIME_3 UINT64_C(0x165667b19e3779f9)
#define PRIME_4 UINT64_C(0x85ebca77c2b2ae63)
#define PRIME_5 UINT64_C(0x27d4eb2f165667c5)

#define LANES 4
#define STRIPE_BYTES (LANES * sizeof(uint64_t))

static uint64_t rotate(uint64_t word, unsigned int bits)
{
	return word << bits | word >> (64 - bits);
}

static uint64_t load(const unsigned char *at, size_t bytes)
{
	uint64_t word = 0;

	memcpy(&word, at, bytes);
	return word;
}

static uint64_t step(uint64_t lane, uint64_t word)
{
	return rotate(lane + word * PRIME_2, 31) * PRIME_1;
}

static uint64_t sum_stripes(const unsigned char *at, size_t count)
{
	uint64_t lanes[LANES] = { PRIME_1 + PRIME_2, PRIME_2, 0, -PRIME_1 };
	uint64_t sum;

	for (; count; count--, at += STRIPE_BYTES) {
#pragma GCC unroll 4
		for (size_t i = 0; i < LANES; i++)
			lanes[i] = step(lanes[i], load(at + i * sizeof(sum), sizeof(sum)));
	}
	sum = rotate(lanes[0], 1) + rotate(lanes[1], 7) + rotate(lanes[2], 12) +
	      rotate(lanes[3], 18);
	for (size_t i = 0; i < LANES; i++)
		sum = (sum ^ step(0, lanes[i])) * PRIME_1 + PRIME_4;
	return sum;
}

uint64_t checksum_of(const void *data, size_t bytes)
{
	const unsigned char *start = data;
	size_t done = bytes - bytes % STRIPE_BYTES;
	uint64_t sum = bytes + (done ? sum_stripes(start, done / STRIPE_BYTES) : PRIME_5);

	for (; bytes - done >= 8; done += 8)
		sum = rotate(sum ^ step(0, load(start + done, 8)), 27) * PRIME_1 + PRIME_4;
	for (; bytes - done >= 4; done += 4)
		sum = rotate(sum ^ load(start + done, 4) * PRIME_1, 23) * PRIME_2 + PRIME_3;
	for (; done < bytes; done++)
		sum = rotate(sum ^ start[done] * PRIME_5, 11) * PRIME_1;
	sum = (sum ^ sum >> 33) * PRIME_2;
	sum = (sum ^ sum >> 29) * PRIME_3;
	return sum ^ sum >> 32;
}
