/* SPDX-License-Identifier: MIT */
/* Random numbers that depend on a key and their place alone. Resumed runs rely on that. */
#ifndef TRAIN_RANDOM_H
#define TRAIN_RANDOM_H

#include <stddef.h>
#include <stdint.h>

/* Number @place of the stream @key, by SplitMix64. It serves as the key of another stream. */
static inline uint64_t random_at(uint64_t key, uint64_t place)
{
	uint64_t bits = key + (place + 1) * UINT64_C(0x9e3779b97f4a7c15);

	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return bits ^ bits >> 31;
}

uint64_t random_key(uint64_t seed, const char *name);

/* From -@bound to @bound. */
void random_uniform(uint64_t key, float *numbers, size_t count, float bound);
void random_normal(uint64_t key, float *numbers, size_t count, float deviation);

/* Zero with the chance @rate, and else 1 / (1 - @rate). */
void random_mask(uint64_t key, float *numbers, size_t count, float rate);

#endif
