/* SPDX-License-Identifier: MIT */
/* Random numbers without a state. Checkpoints depend on them, so they must never change. */
#ifndef LOADER_CHANCE_H
#define LOADER_CHANCE_H

#include <stdint.h>

#define SHUFFLE_ROUNDS 64

/* What a seed is used for, so that the uses are independent. */
enum chance_use {
	CHANCE_ORDER,
	CHANCE_PICTURE,
	CHANCE_USER,
	CHANCE_SPLIT,
};

/* A new seed of @seed and @number, by SplitMix64's finaliser. */
static inline uint64_t chance_mix(uint64_t seed, uint64_t number)
{
	uint64_t bits = seed + (number + 1) * 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

static inline uint64_t chance_key(uint64_t seed, enum chance_use use, uint64_t epoch)
{
	return chance_mix(chance_mix(chance_mix(0, seed), use), epoch);
}

/*
 * Item @place of a random order of @count, which takes no memory: each round pairs all numbers,
 * and swaps each pair or not (Hoang, Morris and Rogaway, 2012).
 */
static inline uint64_t chance_shuffle(uint64_t key, uint64_t place, uint64_t count)
{
	for (int round = 0; round < SHUFFLE_ROUNDS; round++) {
		uint64_t bits = chance_mix(key, round), sum = bits % count;
		uint64_t partner = sum >= place ? sum - place : sum + count - place;

		if (chance_mix(bits, place > partner ? place : partner) & 1)
			place = partner;
	}
	return place;
}

#endif
