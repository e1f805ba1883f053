// SPDX-License-Identifier: MIT
/*
 * What can be optimised before shapes are known. A batch norm arrives as arithmetic with constants
 * after a convolution, and in a channels-first model with a transpose between the two.
 */
#include "passes/rewrite.h"

/* For each old value: whether it comes from a convolution by nodes that nothing else reads. */
static void start(struct rewrite *rewrite)
{
	rewrite->graph->fold_allowance = rewrite->old->fold_allowance;
	rewrite->user = rewrite_alloc(rewrite, rewrite->old->value_count, sizeof(bool));
}

static bool is_absorbable(const struct rewrite *rewrite, const struct triga_node *reader,
			  const struct triga_value *old)
{
	return ((const bool *)rewrite->user)[old->index] && old->readers == 1 &&
	       old->producer->block == reader->block;
}

/* Whether @constant varies along @channels alone, when it is broadcast to @rank axes. */
static bool lies_along(const struct triga_value *constant, int rank, int channels)
{
	const struct triga_shape *shape = &constant->shape;

	for (int axis = 0; axis < shape->rank; axis++) {
		if (shape->dims[axis] != 1 && axis + rank - shape->rank != channels)
			return false;
	}
	return shape->rank <= rank;
}

static const struct triga_value *absorb(struct rewrite *rewrite, const struct triga_node *node)
{
	enum triga_binary kind = node->attrs.binary.kind;
	bool commutes = kind == TRIGA_ADD || kind == TRIGA_MUL;
	int side = commutes && node->inputs[0]->constant ? 1 : 0;
	const struct triga_value *constant = node->inputs[1 - side], *x;
	const struct triga_node *transpose, *conv;
	struct draft draft;
	int rank, channels;

	if ((!commutes && kind != TRIGA_SUB && kind != TRIGA_DIV) || !constant->constant ||
	    !is_absorbable(rewrite, node, node->inputs[side]))
		return NULL;
	x = rewrite_value(rewrite, node->inputs[side]);
	transpose = made_by(x, TRIGA_OP_TRANSPOSE);
	conv = triga_value_producer(transpose ? transpose->inputs[0] : x);
	rank = triga_value_shape(x)->rank;
	channels = rank - 1;
	for (int axis = 0; transpose && axis < rank; axis++) {
		if (transpose->attrs.transpose.perm[axis] == rank - 1)
			channels = axis;
	}
	if (!conv || rank < 0 || x->shape.dims[channels] < 0 || !conv->inputs[1]->constant ||
	    !lies_along(constant, rank, channels))
		return NULL;
	draft.node = *conv;
	for (size_t i = 0; i < DRAFT_INPUTS; i++)
		draft.inputs[i] = node_input(conv, i);
	constant = triga_graph_add_reshape(rewrite->graph, rewrite_value(rewrite, constant),
					   TRIGA_SHAPE(triga_shape_elements(&constant->shape)));
	if (!constant || !fold_into_draft(rewrite->graph, &draft, kind, constant))
		return NULL;
	x = draft_add(rewrite, &draft);
	return transpose ? graph_copy_node(rewrite->graph, transpose, &x, NULL, false) : x;
}

static bool is_convolution(const struct triga_node *node)
{
	return node && (node->op == TRIGA_OP_CONV || node->op == TRIGA_OP_DECONV);
}

static const struct triga_value *visit(struct rewrite *rewrite, const struct triga_node *node)
{
	bool *absorbable = (bool *)rewrite->user + node->outputs[0]->index;
	const struct triga_value *result = NULL;

	if (node->outputs[0]->type != TRIGA_FLOAT32)
		return NULL;
	if (node->op == TRIGA_OP_BINARY)
		result = absorb(rewrite, node);
	*absorbable = result || is_convolution(node);
	if (node->op == TRIGA_OP_TRANSPOSE && is_absorbable(rewrite, node, node->inputs[0]))
		*absorbable = is_convolution(
			triga_value_producer(rewrite_value(rewrite, node->inputs[0])));
	return result;
}

int passes_for_storage(const struct triga_graph *graph, struct triga_graph **result)
{
	static const struct pass pass = { .visit = visit, .start = start };

	return rewrite_copy(graph, &pass, result);
}
