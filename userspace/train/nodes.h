/* SPDX-License-Identifier: MIT */
/* What the copies of a net's or a model's graph have in common. */
#ifndef TRAIN_NODES_H
#define TRAIN_NODES_H

#include "common/copy.h"

/* A flag for each value of @graph, for the caller to free; NULL, with a message, on failure. */
bool *needs_create(const struct triga_graph *graph);

void needs_add_outputs(bool *needs, const struct triga_graph *graph);

/* Flag all that the flagged values depend on. */
void needs_spread(bool *needs, const struct triga_graph *graph);

bool needs_node(const bool *needs, const struct triga_node *node);

static inline bool has_epilogue(const struct triga_node *node)
{
	return triga_node_op(node) == TRIGA_OP_CONV || triga_node_op(node) == TRIGA_OP_MATMUL;
}

static inline struct triga_unary_attrs activation_of(const struct triga_node *node)
{
	const void *attrs = triga_node_attrs(node);

	if (triga_node_op(node) == TRIGA_OP_CONV)
		return ((const struct triga_conv_attrs *)attrs)->activation;
	if (triga_node_op(node) == TRIGA_OP_MATMUL)
		return ((const struct triga_matmul_attrs *)attrs)->activation;
	return (struct triga_unary_attrs){ TRIGA_IDENTITY };
}

static inline bool is_product(const struct triga_node *node)
{
	return has_epilogue(node) || triga_node_op(node) == TRIGA_OP_DECONV;
}

static inline bool is_flow(const struct triga_node *node)
{
	return triga_node_op(node) >= TRIGA_OP_IF && triga_node_op(node) <= TRIGA_OP_RESULT;
}

/* Whether @node lies in a branch that the copy's constant condition rules out. */
bool branch_is_dead(const struct copy *copy, const struct triga_node *node);

/* Whether @node is part of such an if, and needs no copy. A result is then one of copy->inputs. */
bool branch_resolve(struct copy *copy, const struct triga_node *node,
		    const struct triga_value **result);

/* The start and step along @axis of a static slice that is not empty. One element has step 1. */
void slice_along(const struct triga_node *node, int axis, int64_t *start, int64_t *step);

/* A conv or matmul like @node on other inputs, but without its activation. */
const struct triga_value *product_before_activation(struct triga_graph *graph,
						    const struct triga_node *node,
						    const struct triga_value *const *inputs,
						    size_t count);

/* copy_node() on copy->inputs, but a product's residual and activation get nodes of their own. */
void copy_unfused(struct copy *copy, const struct triga_node *node,
		  const struct triga_value *outputs[MAX_NODE_OUTPUTS]);

#endif
