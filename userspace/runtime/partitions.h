/* SPDX-License-Identifier: MIT */
/* Placing a static graph and compiling its partitions, whatever the devices refuse. */
#ifndef TRIGA_RUNTIME_PARTITIONS_H
#define TRIGA_RUNTIME_PARTITIONS_H

#include "runtime/plan.h"

/* The caller sets the first four fields. */
struct partitions {
	struct workspace *workspace;
	struct triga_graph *graph; /* its nodes may be put in another order */
	const struct ends *ends;
	struct arena *arena;

	struct placement placement;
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
