// SPDX-License-Identifier: MIT
/*
 * Some exporters quantise a tensor once for each of its readers. Only a sole quantise can join the
 * op before it, so those that are alike become one.
 */
#include <string.h>

#include "passes/integers.h"

static bool is_same_constant(const struct triga_value *a, const struct triga_value *b)
{
	if (a == b || !triga_value_peek(a) || !triga_value_peek(b))
		return a == b;
	return a->type == b->type && triga_shape_equal(&a->shape, &b->shape) &&
	       !memcmp(triga_value_peek(a), triga_value_peek(b), triga_value_bytes(a));
}

/* The user's data has the first quantise of each old value. */
static const struct triga_value *visit(struct rewrite *rewrite, const struct triga_node *node)
{
	const struct triga_node **firsts = rewrite->user, *first;

	if (node->op != TRIGA_OP_QUANTISE)
		return NULL;
	first = firsts[node->inputs[0]->index];
	if (!first)
		firsts[node->inputs[0]->index] = node;
	if (!first || memcmp(&first->attrs, &node->attrs, op_of(node)->attrs_bytes) != 0 ||
	    !is_same_constant(first->inputs[1], node->inputs[1]) ||
	    !is_same_constant(node_input(first, 2), node_input(node, 2)))
		return NULL;
	return rewrite_value(rewrite, first->outputs[0]);
}

static void start(struct rewrite *rewrite)
{
	rewrite->user = rewrite_alloc(rewrite, rewrite->old->value_count, sizeof(void *));
}

const struct pass twin_quantises_pass = { .visit = visit, .start = start };
