/* SPDX-License-Identifier: MIT */
/* A program is a net's session for one purpose and one shape of batch. */
#ifndef TRAIN_PROGRAM_H
#define TRAIN_PROGRAM_H

#include "expand.h"
#include "trainer.h"

struct program {
	struct program *next; /* one that was used less lately */
	struct triga_session *session;
	struct ports inputs;
	struct ports outputs;
	struct purpose purpose;
	uint64_t version; /* of the net */
	bool has_results;
	size_t field_count;
	struct triga_field fields[];
};

/* Run the program for @batch, which is made if need be, and becomes the trainer's first. */
int programs_run(struct triga_trainer *trainer, const struct triga_batch *batch,
		 struct purpose purpose);

void programs_destroy(struct program *first);

/* The data of output @port, which is valid until the next run. */
int program_result(struct program *program, const struct port *port, const void **data);

#endif
