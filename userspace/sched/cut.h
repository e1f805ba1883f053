/* SPDX-License-Identifier: MIT */
/* Cutting a graph into parts that run in order: a session's stages, or a plan's partitions. */
#ifndef TRIGA_SCHED_CUT_H
#define TRIGA_SCHED_CUT_H

#include "passes/specialise.h"

#define NO_PART UINT32_MAX

/* The values from which a computation starts, and those that it is to give. */
struct ends {
	const struct triga_graph *graph;
	const struct triga_value **sources;
	const struct triga_value **results; /* a NULL keeps its link's number, and is skipped */
	size_t source_count;
	size_t result_count;
};

/* A value that enters or leaves a part. */
struct link {
	const struct triga_value *value;
	uint32_t writer; /* NO_PART for a source */
	uint32_t last_reader; /* NO_PART if no part has it as an input */
	size_t port; /* its place among the inputs of @last_reader */
	bool folded; /* stages only: its writer knows the content once it is planned */
};

/* The links are the sources, the results, then what else passes between parts or steers a loop. */
struct cut {
	struct subgraph *parts;
	struct link *links;
	size_t part_count;
	size_t link_count;
};

/*
 * @part_of: for each node, a part not before those that it reads from, or NO_PART.
 * A result that no node writes is an output of part 0. All lives in @arena.
 */
int cut_graph(const struct ends *ends, const uint32_t *part_of, size_t part_count,
	      struct arena *arena, struct cut *cut);

#endif
