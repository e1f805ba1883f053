/* SPDX-License-Identifier: MIT */
/* The weights of a conv that are packed less their zeros, after the sum of each channel's. */
#ifndef TRIGA_CPU_INTEGER_CENTRING_H
#define TRIGA_CPU_INTEGER_CENTRING_H

#include "integer.h"

/* A packer's recipe. Its operator fills in the first part: sums are padded to so many @lanes. */
struct centring {
	char name[16];
	size_t lanes;
	size_t mask;
	size_t pairs_taps;

	size_t channels;
	size_t depth;
	size_t is_signed;
	size_t zero_step;
	uint8_t zeros[];
};

static inline int32_t centring_zero(const struct centring *recipe, size_t channel)
{
	return byte_value(recipe->zeros[channel * recipe->zero_step], recipe->is_signed);
}

bool can_centre_weights(const struct triga_node *node);

/* Pack the weights of @step, in as many bytes as @measure says, and prepare its @ending. */
int centring_prepare(const struct centring *first_part, pack_fn pack,
		     uint64_t (*measure)(const struct centring *recipe), struct ending *ending,
		     struct compiler *compiler, struct step *step);

#endif
