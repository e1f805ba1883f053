/* SPDX-License-Identifier: MIT */
/*
 * A fit's checkpoint. Weights that diverge stay finite for a few steps, and may be saved meanwhile.
 * So an older file is held open, to go back to, until a newer one has lasted that long.
 */
#ifndef TRAIN_KEEPER_H
#define TRAIN_KEEPER_H

#include "trainer.h"

struct keeper {
	struct triga_trainer *trainer;
	struct triga_loader *loader;
	const char *path; /* without one, nothing is done */
	int proven_fd;
	int trial_fd; /* of a later file, or -1 */
	uint64_t trial_steps;
	uint64_t saved_steps; /* 0 until a step is saved */
};

/* Load the checkpoint, or write a first one. Whatever it returns, keeper_end() follows. */
int keeper_begin(struct keeper *keeper, struct triga_trainer *trainer, struct triga_loader *loader,
		 const char *path);
void keeper_end(struct keeper *keeper);

/* Call it after each step. It saves that one if it @is_due, and has not been saved. */
int keeper_note(struct keeper *keeper, bool is_due);

/* The newest file is good: a batch is at fault, and not the weights. */
static inline void keeper_trust(struct keeper *keeper)
{
	keeper->saved_steps = 0;
}

/* The weights have diverged: put the older file back, if the newest is too recent. */
int keeper_fall_back(struct keeper *keeper);

#endif
