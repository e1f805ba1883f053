/* SPDX-License-Identifier: MIT */
/* The blocks of branches and loops, as the core sees them. */
#ifndef TRIGA_IR_FLOW_H
#define TRIGA_IR_FLOW_H

#include <triga/flow.h>

#include "ir/graph.h"

static inline bool node_is_flow(const struct triga_node *node)
{
	return node->op >= TRIGA_OP_IF && node->op <= TRIGA_OP_RESULT;
}

/* Whether the host looks at it, or passes it on, between iterations. */
static inline bool value_steers_loop(const struct triga_value *value)
{
	const struct triga_node *node = value->producer;

	return node && node->op >= TRIGA_OP_LOOP && node->op <= TRIGA_OP_END_LOOP;
}

/* Some inputs only tie a node to others, and their content is of no use to it. */
bool node_reads_input(const struct triga_node *node, size_t index);

/* The mark of the innermost branch round @node, which is true while it is taken; else NULL. */
const struct triga_value *node_guard(const struct triga_node *node);

/* Whether a value may be an input or output of a session: no mark, and in no block. */
bool value_is_outermost(const struct triga_value *value);

/* For the builder: refuse inputs that are out of a new node's reach. */
int flow_check_inputs(const struct triga_node *node);

/* For the builder: open or close the block of a node of control flow that it has just linked. */
void flow_note(struct triga_graph *graph, struct triga_node *node);

#endif
