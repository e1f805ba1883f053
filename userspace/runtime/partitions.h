/* SPDX-License-Identifier: MIT */
/* Compiling a draft's partitions, whatever the devices refuse. */
#ifndef TRIGA_RUNTIME_PARTITIONS_H
#define TRIGA_RUNTIME_PARTITIONS_H

#include "runtime/draft.h"

/* The caller sets the first field, and zeroes the rest. */
struct partitions {
	struct draft *draft;
	struct cut cut;
	struct arena cut_arena;
	struct execution **executions; /* by the index of the partition's first node */
	const struct triga_value **copies; /* for specialise() */
};

int partitions_compile(struct partitions *partitions);

/* Move the execution of part @index of the cut, which has no tensors yet, to the caller. */
void partitions_take(struct partitions *partitions, size_t index, struct execution *execution);

/* Also after a failure. */
void partitions_destroy(struct partitions *partitions);

#endif
