/* SPDX-License-Identifier: MIT */
/*
 * Where each value lies: in which root's memory, and by which strides. A
 * reshape, transpose, slice or concat costs nothing if its result and its
 * inputs can be views of the same memory.
 */
#ifndef TRIGA_CPU_PLACES_H
#define TRIGA_CPU_PLACES_H

#include "cpu.h"

/**
 * struct place - One value's.
 * @root: the value in whose memory it lies; itself unless it is a view.
 * @area, @index: a root's memory; @index counts the graph's inputs or outputs.
 * @has_guests: other values are written into its memory.
 * @first_reader: the start of its list in &struct places.readers, from 1.
 */
struct place {
	size_t root;
	struct triga_view view;
	enum area area;
	size_t index;
	bool has_guests;
	size_t first_reader;
};

struct places {
	const struct triga_graph *graph;
	const struct cpu_op **ops; /* by node; NULL where there is nothing to do */
	struct place *of; /* by value */
	struct reader *readers;
};

int places_plan(struct places *places, const struct cpu_backend *backend,
		const struct triga_graph *graph);
void places_free(struct places *places);

#endif
