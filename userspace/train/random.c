// SPDX-License-Identifier: MIT
#include <math.h>

#include "random.h"

uint64_t random_key(uint64_t seed, const char *name)
{
	for (; *name; name++)
		seed = random_at(seed, (unsigned char)*name);
	return seed;
}

/* Above 0, and below 1. */
static double fraction_of(uint32_t bits)
{
	return (bits + 0.5) * 0x1p-32;
}

void random_uniform(uint64_t key, float *numbers, size_t count, float bound)
{
	for (size_t i = 0; i < count; i++)
		numbers[i] = (float)(2 * fraction_of(random_at(key, i) >> 32) - 1) * bound;
}

/* By Box and Muller's transform. */
void random_normal(uint64_t key, float *numbers, size_t count, float deviation)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t bits = random_at(key, i);
		double radius = sqrt(-2 * log(fraction_of(bits >> 32)));

		numbers[i] = (float)(radius * cos(2 * M_PI * fraction_of(bits))) * deviation;
	}
}

void random_mask(uint64_t key, float *numbers, size_t count, float rate)
{
	uint64_t threshold = (uint64_t)(rate * 0x1p32);
	const float factors[] = { 0, 1 / (1 - rate) };

	for (size_t i = 0; i < count; i++)
		numbers[i] = factors[random_at(key, i) >> 32 >= threshold];
}
