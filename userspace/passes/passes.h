/* SPDX-License-Identifier: MIT */
/*
 * Passes over static graphs. Each replaces *graph by a new graph with the same
 * inputs and outputs, in the same order, and no dead nodes; on failure *graph
 * is still valid. Afterwards an output may be an input, a constant or another output.
 *
 * The new graph borrows names from the model's graph, never from the old one.
 */
#ifndef TRIGA_PASSES_PASSES_H
#define TRIGA_PASSES_PASSES_H

#include "ir/graph.h"

/*
 * Take the 16-bit floats out of arithmetic: for a device that computes only in float32, and on any
 * for a quantised graph, since the integer and scaled ops have no other form.
 */
int passes_widen(struct triga_graph **graph, bool only_if_quantised);

/*
 * What holds for every device: simplify, recognise composites, choose layouts, fold scales,
 * and find the ops on quantised tensors.
 */
int passes_optimise(struct triga_graph **graph);

/*
 * For a model's graph of any shapes, which stays as it is: a copy without dead nodes, and with
 * batch norms folded just as planning would. What is left keeps its names and their meaning.
 */
int passes_for_storage(const struct triga_graph *graph, struct triga_graph **result);

/* After that, for the CPU: spell some nodes as others, which it has faster kernels for. */
int passes_tailor(struct triga_graph **graph);

/* Returns 0 if the device in question takes the node, else a negative errno. */
typedef int (*accepts_fn)(void *user, const struct triga_node *node);

/* Expand each composite that is not accepted into primitives. */
int passes_lower(struct triga_graph **graph, accepts_fn accepts, void *user);

/* For the part of a graph on one device: fuse epilogues, where the result is accepted. */
int passes_fuse(struct triga_graph **graph, accepts_fn accepts, void *user);

#endif
