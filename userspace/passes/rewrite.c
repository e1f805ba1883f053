// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "passes/rewrite.h"

void *rewrite_alloc(struct rewrite *rewrite, size_t count, size_t bytes_each)
{
	void *memory = arena_alloc(&rewrite->arena, count, bytes_each);

	return memory ? memory : graph_abandon(rewrite->graph, -ENOMEM);
}

const struct triga_value *rewrite_value(struct rewrite *rewrite, const struct triga_value *old)
{
	if (!old)
		return NULL;
	if (old->constant && !rewrite->map[old->index])
		rewrite->map[old->index] = graph_share_constant(rewrite->graph, old);
	return rewrite->map[old->index];
}

const struct triga_value **rewrite_inputs(struct rewrite *rewrite, const struct triga_node *node)
{
	for (size_t i = 0; i < node->input_count; i++)
		rewrite->inputs[i] = rewrite_value(rewrite, node->inputs[i]);
	return rewrite->inputs;
}

void rewrite_replace(struct rewrite *rewrite, const struct triga_value *old,
		     const struct triga_value *value)
{
	rewrite->map[old->index] = value;
	if (old->label.name)
		value_set_label(value, &old->label);
}

static void visit(struct rewrite *rewrite, const struct pass *pass, const struct triga_node *node)
{
	const struct triga_value *outputs[MAX_NODE_OUTPUTS] = { NULL };

	rewrite->graph->origin = node->origin;
	outputs[0] = pass->visit(rewrite, node);
	if (pass->output)
		return;
	if (!outputs[0])
		graph_copy_node(rewrite->graph, node, rewrite_inputs(rewrite, node), outputs,
				false);
	for (size_t i = 0; i < node->output_count; i++)
		rewrite_replace(rewrite, node->outputs[i], outputs[i]);
}

static void start(struct rewrite *rewrite)
{
	const struct triga_graph *old = rewrite->old;
	const struct triga_node *node;
	size_t widest = DRAFT_INPUTS;

	for_each_node(node, old)
		widest = max64(widest, node->input_count);
	rewrite->graph->layout = old->layout;
	rewrite->graph->origin_count = old->origin_count;
	rewrite->map = rewrite_alloc(rewrite, old->value_count, sizeof(void *));
	rewrite->inputs = rewrite_alloc(rewrite, widest, sizeof(void *));
	for (size_t i = 0; i < old->input_count && !rewrite->graph->status; i++) {
		const struct triga_value *input = old->inputs[i];

		rewrite_replace(rewrite, input,
				triga_graph_add_input(rewrite->graph, NULL, input->type,
						      &input->shape));
	}
}

/* With @live, which is by node, the others are left out. */
static int rebuild(struct triga_graph **graph, const struct pass *pass, void *user,
		   const bool *live)
{
	struct rewrite rewrite = { .old = *graph, .user = user };
	int err = triga_graph_create(&rewrite.graph);
	const struct triga_node *node;

	if (err)
		return err;
	start(&rewrite);
	if (pass->start && !rewrite.graph->status)
		pass->start(&rewrite);
	for_each_node(node, rewrite.old) {
		if (!rewrite.graph->status && (!live || live[node->index]))
			visit(&rewrite, pass, node);
	}
	for (size_t i = 0; i < rewrite.old->output_count && !rewrite.graph->status; i++) {
		const struct triga_value *old = rewrite.old->outputs[i];

		triga_graph_add_output(rewrite.graph, pass->output ? pass->output(&rewrite, old) :
								     rewrite_value(&rewrite, old));
	}
	arena_free(&rewrite.arena);
	err = rewrite.graph->status;
	if (err)
		triga_graph_destroy(rewrite.graph);
	else
		*graph = rewrite.graph;
	return err;
}

static const struct triga_value *keep(struct rewrite *rewrite, const struct triga_node *node)
{
	return NULL;
}

static void mark_producer(const struct triga_value *value, bool *live)
{
	if (value && value->producer)
		live[value->producer->index] = true;
}

static int prune(struct triga_graph **graph, const struct pass *pass, void *user)
{
	static const struct pass copy = { .visit = keep };
	struct triga_graph *old = *graph;
	bool *live = calloc(old->node_count + 1, sizeof(*live));
	const struct triga_node *node;
	bool any_dead = false;
	int err = 0;

	if (!live)
		return out_of_memory();
	for (size_t i = 0; i < old->output_count; i++)
		mark_producer(old->outputs[i], live);
	for_each_node_reverse(node, old) {
		any_dead |= !live[node->index];
		for (size_t i = 0; i < node->input_count && live[node->index]; i++)
			mark_producer(node->inputs[i], live);
	}
	if (any_dead)
		err = rebuild(graph, &copy, NULL, live);
	if (*graph != old)
		triga_graph_destroy(old);
	if (pass && pass->pruned)
		pass->pruned(user, live);
	free(live);
	return err;
}

int rewrite_prune(struct triga_graph **graph)
{
	return prune(graph, NULL, NULL);
}

int rewrite_run(struct triga_graph **graph, const struct pass *pass, void *user)
{
	struct triga_graph *result = *graph;
	int err = rebuild(&result, pass, user, NULL);

	if (err)
		return err;
	err = prune(&result, pass, user);
	triga_graph_destroy(err ? result : *graph);
	if (!err)
		*graph = result;
	return err;
}

int rewrite_copy(const struct triga_graph *graph, const struct pass *pass,
		 struct triga_graph **result)
{
	struct triga_graph *copy = (struct triga_graph *)graph;
	int err = rebuild(&copy, pass, NULL, NULL);

	if (err)
		return err;
	err = prune(&copy, pass, NULL);
	if (err)
		triga_graph_destroy(copy);
	else
		*result = copy;
	return err;
}

enum triga_op draft_producer(struct rewrite *rewrite, const struct triga_value *old,
			     struct draft *draft)
{
	const struct triga_node *node = triga_value_producer(rewrite_value(rewrite, old));

	if (!node || old->readers != 1 || node->input_count > DRAFT_INPUTS ||
	    node->output_count != 1)
		return TRIGA_OP_NONE;
	draft->node = *node;
	for (size_t i = 0; i < DRAFT_INPUTS; i++)
		draft->inputs[i] = node_input(node, i);
	return node->op;
}

const struct triga_value *draft_add(struct rewrite *rewrite, struct draft *draft)
{
	struct origin origin = rewrite->graph->origin;
	const struct triga_value *value;

	draft->node.input_count = DRAFT_INPUTS;
	value = graph_copy_node(rewrite->graph, &draft->node, draft->inputs, NULL, false);
	rewrite->graph->origin = origin;
	return value;
}

const struct triga_node *made_by(const struct triga_value *value, enum triga_op op)
{
	const struct triga_node *node = triga_value_producer(value);

	return node && node->op == op ? node : NULL;
}

const struct triga_node *made_by_unary(const struct triga_value *value, enum triga_unary kind)
{
	const struct triga_node *node = made_by(value, TRIGA_OP_UNARY);

	return node && node->attrs.unary.kind == kind ? node : NULL;
}

const struct triga_node *made_by_binary(const struct triga_value *value, enum triga_binary kind)
{
	const struct triga_node *node = made_by(value, TRIGA_OP_BINARY);

	return node && node->attrs.binary.kind == kind ? node : NULL;
}
