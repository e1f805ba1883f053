/* SPDX-License-Identifier: MIT */
/* A compiled graph. */
#ifndef TRIGA_CPU_EXECUTION_H
#define TRIGA_CPU_EXECUTION_H

#include "cpu.h"

struct execution {
	struct compiler compiler;
	struct step *steps;
	size_t step_count;

	/* If there are chains: the steps without, for callbacks, which see each tensor whole. */
	struct step *watched_steps;
	uint64_t watched_bytes;

	/* Of the job that runs; a backend runs one at a time. */
	const struct triga_job *job;
	const struct step *running;
	char *scratch;
	void **addresses; /* room for any step's operands */
};

#endif
