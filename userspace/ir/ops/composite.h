/* SPDX-License-Identifier: MIT */
/* What the composites share. */
#ifndef TRIGA_IR_OPS_COMPOSITE_H
#define TRIGA_IR_OPS_COMPOSITE_H

#include "ir/ops/ops.h"

/* Subtract, exponentiate, add and divide. */
#define SOFTMAX_FLOPS 4

void softmax_in_place(union wide *row, int64_t count, bool logarithm);

/* The type in which an expansion of @node works: the sums of 16-bit floats would overflow. */
static inline enum triga_type expansion_type(const struct triga_node *node)
{
	return node->outputs[0]->type == TRIGA_FLOAT64 ? TRIGA_FLOAT64 : TRIGA_FLOAT32;
}

static inline const struct triga_value *
expand_cast(struct triga_graph *graph, const struct triga_value *x, enum triga_type type)
{
	return triga_value_type(x) == type ? x : triga_graph_add_cast(graph, x, type);
}

/* Reduce the axes in the mask @axes to length 1. */
const struct triga_value *expand_reduce(struct triga_graph *graph, enum triga_reduce kind,
					const struct triga_value *x, uint32_t axes);

#endif
