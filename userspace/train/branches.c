// SPDX-License-Identifier: MIT
/*
 * A batch's shapes decide many an exporter's branches. Then only the taken one is copied: it has a
 * gradient, and the other may not suit those shapes.
 */
#include "nodes.h"

/* The if or else that opens the taken branch of the if that @part belongs to; NULL if both stay. */
static const struct triga_node *taken_branch(const struct copy *copy, const struct triga_node *part)
{
	const struct triga_node *taken;
	double truth;

	while (triga_node_op(part) == TRIGA_OP_RESULT || triga_node_op(part) == TRIGA_OP_END_IF ||
	       triga_node_op(part) == TRIGA_OP_ELSE)
		part = triga_value_producer(triga_node_input(part, 0));
	if (triga_node_op(part) != TRIGA_OP_IF ||
	    !triga_value_scalar(copy->map[triga_value_index(triga_node_input(part, 0))], &truth))
		return NULL;
	taken = truth != 0 ? part : triga_node_block_end(part);
	/* One that has a failure stays, so that a run tells of it. */
	return triga_node_input(triga_node_block_end(taken), 1) ? NULL : taken;
}

bool branch_is_dead(const struct copy *copy, const struct triga_node *node)
{
	for (node = triga_node_block(node); node; node = triga_node_block(node)) {
		const struct triga_node *taken = taken_branch(copy, node);

		if (taken && taken != node)
			return true;
	}
	return false;
}

bool branch_resolve(struct copy *copy, const struct triga_node *node,
		    const struct triga_value **result)
{
	const struct triga_node *taken = taken_branch(copy, node);

	if (taken && triga_node_op(node) == TRIGA_OP_RESULT)
		*result = copy->inputs[triga_node_op(taken) == TRIGA_OP_IF ? 1 : 2];
	return taken;
}
