// SPDX-License-Identifier: MIT
/* Prints one core's float32 GFLOP/s on multiply-adds that wait for nothing. */
#include <stdio.h>
#include <time.h>

#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX__)
#define LANES 8
#else
#define LANES 4
#endif

#define CHAINS 12
#define STEPS 1000000
#define ROUNDS 50

typedef float vec __attribute__((vector_size(LANES * sizeof(float))));

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double time_round(float factor)
{
	double start = seconds();
	vec sums[CHAINS];

	for (int i = 0; i < CHAINS; i++)
		sums[i] = (vec){ 0 } + (float)i;
	for (int step = 0; step < STEPS; step++) {
#pragma GCC unroll 12
		for (int i = 0; i < CHAINS; i++)
			sums[i] = sums[i] * factor + 1;
	}
	__asm__ volatile("" : : "m"(sums));
	return seconds() - start;
}

int main(void)
{
	double best = time_round(0.5f);

	for (int round = 1; round < ROUNDS; round++) {
		double taken = time_round(0.5f);

		best = taken < best ? taken : best;
	}
	printf("%.1f\n", 2e-9 * LANES * CHAINS * STEPS / best);
	return 0;
}
