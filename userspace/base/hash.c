// SPDX-License-Identifier: MIT
/* A 64-bit hash for cache keys and tables. */
#include <string.h>

#include <triga/device.h>

/* The finaliser of SplitMix64: a bijection in which each input bit flips half the output. */
static uint64_t mix(uint64_t state)
{
	state += UINT64_C(0x9e3779b97f4a7c15);
	state = (state ^ (state >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	state = (state ^ (state >> 27)) * UINT64_C(0x94d049bb133111eb);
	return state ^ (state >> 31);
}

uint64_t triga_hash(uint64_t seed, const void *data, size_t bytes)
{
	uint64_t state = mix(mix(seed) ^ bytes);

	for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
		uint64_t word = 0;

		if (bytes - at >= sizeof(word))
			memcpy(&word, (const char *)data + at, sizeof(word));
		else
			memcpy(&word, (const char *)data + at, bytes - at);
		state = mix(state ^ word);
	}
	return state;
}
