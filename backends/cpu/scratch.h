/* SPDX-License-Identifier: MIT */
/* The layout of a job's scratch memory. */
#ifndef TRIGA_CPU_SCRATCH_H
#define TRIGA_CPU_SCRATCH_H

#include "cpu.h"

/*
 * Give offsets to each step's working memory and to its operands in AREA_SCRATCH,
 * whose index is that of their root among the values of @graph.
 */
int scratch_plan(const struct triga_graph *graph, struct step *steps, size_t step_count,
		 size_t threads, uint64_t *bytes);

#endif
