// SPDX-License-Identifier: MIT
/* What depends on a device: epilogues that it takes, and composites that it does not. */
#include "ir/op.h"
#include "passes/rewrite.h"

#define RESIDUAL 3

struct judge {
	accepts_fn accepts;
	void *user;
};

/* The free activation slot of the conv or matmul behind @old; else NULL. */
static struct triga_unary_attrs *open_epilogue(struct rewrite *rewrite,
					       const struct triga_value *old, struct draft *draft)
{
	struct triga_unary_attrs *activation =
		draft_producer(rewrite, old, draft) ? node_activation(&draft->node) : NULL;

	return activation && activation->kind == TRIGA_IDENTITY ? activation : NULL;
}

static const struct triga_value *add_if_accepted(struct rewrite *rewrite, struct draft *draft)
{
	const struct triga_value *value = draft_add(rewrite, draft);
	struct judge *judge = rewrite->user;

	if (!value || (value->producer && judge->accepts(judge->user, value->producer)))
		return NULL;
	return value;
}

static size_t position_of(const struct triga_value *value)
{
	return value->producer ? value->producer->index : 0;
}

static const struct triga_value *fuse_residual(struct rewrite *rewrite,
					       const struct triga_node *node)
{
	/* The later operand first: the sum then stays where it was. */
	int side = position_of(node->inputs[1]) > position_of(node->inputs[0]);
	struct draft draft;

	if (!triga_shape_equal(&node->inputs[0]->shape, &node->inputs[1]->shape))
		return NULL;
	for (int tries = 0; tries < 2; tries++, side = 1 - side) {
		if (open_epilogue(rewrite, node->inputs[side], &draft) && !draft.inputs[RESIDUAL]) {
			draft.inputs[RESIDUAL] = rewrite_value(rewrite, node->inputs[1 - side]);
			return add_if_accepted(rewrite, &draft);
		}
	}
	return NULL;
}

static const struct triga_value *fuse(struct rewrite *rewrite, const struct triga_node *node)
{
	struct triga_unary_attrs *activation;
	struct draft draft;

	if (!triga_type_is_float(node->outputs[0]->type))
		return NULL;
	if (made_by_binary(node->outputs[0], TRIGA_ADD))
		return fuse_residual(rewrite, node);
	if (node->op != TRIGA_OP_UNARY || node->attrs.unary.kind >= TRIGA_NOT)
		return NULL;
	activation = open_epilogue(rewrite, node->inputs[0], &draft);
	if (!activation)
		return NULL;
	*activation = node->attrs.unary;
	return add_if_accepted(rewrite, &draft);
}

int passes_fuse(struct triga_graph **graph, accepts_fn accepts, void *user)
{
	static const struct pass pass = { .visit = fuse };

	return rewrite_run(graph, &pass, &(struct judge){ accepts, user });
}

static bool must_expand(const struct judge *judge, const struct triga_node *node)
{
	return op_find(node->op)->expand && judge->accepts(judge->user, node);
}

static const struct triga_value *lower(struct rewrite *rewrite, const struct triga_node *node)
{
	const struct triga_value **inputs;

	if (!must_expand(rewrite->user, node))
		return NULL;
	inputs = rewrite_inputs(rewrite, node);
	return rewrite->graph->status ? NULL :
					op_find(node->op)->expand(rewrite->graph, node, inputs);
}

static bool any_to_expand(const struct triga_graph *graph, const struct judge *judge)
{
	const struct triga_node *node;

	for_each_node(node, graph) {
		if (must_expand(judge, node))
			return true;
	}
	return false;
}

int passes_lower(struct triga_graph **graph, accepts_fn accepts, void *user)
{
	static const struct pass pass = { .visit = lower };
	struct judge judge = { accepts, user };
	int err = 0;

	/* An expansion may hold a simpler composite. */
	while (!err && any_to_expand(*graph, &judge))
		err = rewrite_run(graph, &pass, &judge);
	return err;
}
