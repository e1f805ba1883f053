/* SPDX-License-Identifier: MIT */
/* Random numbers without a state. Checkpoints depend on them, so they must never change. */
#ifndef LOADER_CHANCE_H
#define LOADER_CHANCE_H

#include "../random.h"

#define SHUFFLE_ROUNDS 64

/* What a seed is used for, so that the uses are independent. */
enum chance_use {
	CHANCE_ORDER,
	CHANCE_PICTURE,
	CHANCE_USER,
	CHANCE_SPLIT,
};

static inline uint64_t chance_key(uint64_t seed, enum chance_use use, uint64_t epoch)
{
	return random_at(random_at(random_at(0, seed), use), epoch);
}

/*
 * Item @place of a random order of @count, which takes no memory: each round pairs all numbers,
 * and swaps each pair or not (Hoang, Morris and Rogaway, 2012).
 */
static inline uint64_t chance_shuffle(uint64_t key, uint64_t place, uint64_t count)
{
	for (int round = 0; round < SHUFFLE_ROUNDS; round++) {
		uint64_t bits = random_at(key, round), sum = bits % count;
		uint64_t partner = sum >= place ? sum - place : sum + count - place;

		if (random_at(bits, place > partner ? place : partner) & 1)
			place = partner;
	}
	return place;
}

#endif
