/* SPDX-License-Identifier: MIT */
/* Loops: a body is a range of a session's stages, which the host repeats. */
#ifndef TRIGA_RUNTIME_LOOPS_H
#define TRIGA_RUNTIME_LOOPS_H

#include "runtime/plan.h"

/* After each iteration, the tensor of link @from replaces or joins that of @to. */
struct handover {
	const struct triga_node *next;
	size_t from;
	size_t to;
};

/**
 * struct junction - What follows a stage.
 * @node: the loop node whose body comes next, or the end_loop of the body that is over.
 *	NULL if the next stage simply follows.
 * @condition: the link of its output.
 * @target: the stage after the body, or else the body's first.
 * @handovers: at the end of a body.
 * @handover_count: their number.
 */
struct junction {
	const struct triga_node *node;
	size_t condition;
	size_t target;
	struct handover *handovers;
	size_t handover_count;
};

/* Make the junctions of a workspace that has its stages and tensors. */
int loops_find(struct workspace *workspace, struct arena *arena);

/* Stage @done has run. Do what its junction asks, and say which is the @next. */
int loops_advance(struct workspace *workspace, size_t done, size_t *next);

#endif
