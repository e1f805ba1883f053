/* SPDX-License-Identifier: MIT */
#ifndef TRAIN_TRAINER_H
#define TRAIN_TRAINER_H

#include <triga/train.h>

#include "net.h"

/* What a trainer keeps for a parameter. Both arrays are NULL until it is trained. */
struct slot {
	float *gradient;
	float *state; /* in the same allocation */
	uint64_t updates;
	bool has_gradient; /* from the last step */
};

struct triga_trainer {
	struct triga_net *net;
	struct triga_trainer_options
		options; /* with the defaults, and any optimiser's state_count */
	struct triga_runtime *runtime;
	struct program *programs;
	struct slot *slots; /* by parameter */
	uint64_t steps;
	bool is_training;
	bool is_tuned;
	bool is_torn; /* an update rule has failed part way through a step */
};

static inline int metrics_give(struct triga_metrics *theirs, const struct triga_metrics *ours)
{
	return theirs ? triga_options_write(theirs, ours, sizeof(*ours), "the metrics") : 0;
}

/* Give parameter @index its gradient and state. */
int trainer_reserve(struct triga_trainer *trainer, size_t index);

/* Check the options of the optimiser and the schedule, and fill in their defaults. */
int optimiser_settle(struct triga_trainer_options *options);

/* The sum of the squares, which is finite just if all @numbers are. */
double squares_of(const float *numbers, size_t count);

/* Check and clip the gradients, and find the rate. Both figures go to @metrics. */
int optimiser_prepare(struct triga_trainer *trainer, struct triga_metrics *metrics);

int optimiser_update(struct triga_trainer *trainer, double rate);

#endif
