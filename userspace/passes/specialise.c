// SPDX-License-Identifier: MIT
/* Copying a subgraph, with concrete shapes for its inputs. */
#include <stdlib.h>

#include "ir/flow.h"
#include "ir/ops/ops.h"
#include "passes/specialise.h"

static const struct triga_value *add_input(struct triga_graph *graph, const struct triga_value *old,
					   const struct input_facts *facts)
{
	if (!facts)
		return triga_graph_add_input(graph, NULL, old->type, &old->shape);
	if (facts->constant)
		return graph_share_constant(graph, facts->constant);
	if (facts->content)
		return triga_graph_add_constant(graph, old->type, facts->shape, facts->content, 0);
	return triga_graph_add_input(graph, NULL, old->type, facts->shape);
}

static const struct triga_value *copy_of(struct triga_graph *graph, const struct triga_value *old,
					 const struct triga_value **copies)
{
	if (!old)
		return NULL;
	if (!copies[old->index] && old->constant)
		copies[old->index] = graph_share_constant(graph, old);
	return copies[old->index];
}

static void add_node(struct triga_graph *graph, const struct triga_node *node,
		     const struct triga_value **copies, const struct triga_value **inputs)
{
	const struct triga_value *outputs[MAX_NODE_OUTPUTS];

	for (size_t i = 0; i < node->input_count; i++)
		inputs[i] = copy_of(graph, node->inputs[i], copies);
	if (!graph_copy_node(graph, node, inputs, outputs, false))
		return;
	for (size_t i = 0; i < node->output_count; i++) {
		const struct triga_value *old = node->outputs[i];

		if (!value_is_static(outputs[i]))
			triga_graph_fail(graph, -EINVAL,
					 "an operand that decides the shape has over %d bytes",
					 TRIGA_SMALL_CONSTANT_BYTES);
		if (copies[old->index])
			continue;
		value_set_label(outputs[i], &old->label);
		copies[old->index] = outputs[i];
	}
}

/* A mark in a branch that is not taken has no copy, or an empty one. */
static bool holds(const struct triga_value *copy)
{
	double truth;

	return triga_value_scalar(copy, &truth) && truth != 0;
}

static const struct triga_value *condition_of(struct triga_graph *graph,
					      const struct triga_value *copy)
{
	if (check_single(copy, "the condition"))
		triga_graph_fail(graph, -EINVAL, "%s", triga_error());
	return copy;
}

static const struct triga_value *close_branch(struct triga_graph *graph,
					      const struct triga_node *node, bool taken)
{
	const struct triga_value *failure = node_input(node, 1);

	if (taken && failure && !graph->status)
		graph_abandon(graph, triga_fail(-EINVAL, "%.*s", (int)triga_value_bytes(failure),
						(const char *)triga_value_peek(failure)));
	return triga_graph_add_scalar(graph, TRIGA_BOOL, taken != (node->op == TRIGA_OP_ELSE));
}

/* The mark of a branch becomes whether it is taken, and every other output one of the inputs. */
static const struct triga_value *resolve(struct triga_graph *graph, const struct triga_node *node,
					 const struct triga_value **copies)
{
	const struct triga_value *first = copy_of(graph, node->inputs[0], copies);
	bool second_branch;

	switch (node->op) {
	case TRIGA_OP_IF:
		return triga_graph_add_scalar(graph, TRIGA_BOOL, holds(condition_of(graph, first)));
	case TRIGA_OP_ELSE:
	case TRIGA_OP_END_IF:
		return close_branch(graph, node, holds(first));
	case TRIGA_OP_LOOP:
		return condition_of(graph, first);
	case TRIGA_OP_END_LOOP:
		return condition_of(graph, copy_of(graph, node->inputs[1], copies));
	case TRIGA_OP_CARRY:
		return first;
	default:
		second_branch = node_reads_input(node, 0) && holds(first);
		return copy_of(graph, node_input(node, second_branch ? 2 : 1), copies);
	}
}

static void add_flow(struct triga_graph *graph, const struct triga_node *node,
		     const struct triga_value **copies)
{
	const struct triga_value *old = node->outputs[0];

	graph->origin = node->origin;
	copies[old->index] = resolve(graph, node, copies);
	if (old->label.name)
		value_set_label(copies[old->index], &old->label);
}

static void add_nodes(struct triga_graph *graph, const struct subgraph *part,
		      const struct triga_value **copies)
{
	const struct triga_value **inputs;
	size_t most = 1;

	for (size_t i = 0; i < part->node_count; i++)
		most = max64(most, part->nodes[i]->input_count);
	inputs = calloc(most, sizeof(void *));
	if (!inputs)
		graph_abandon(graph, out_of_memory());
	for (size_t i = 0; inputs && i < part->node_count && !graph->status; i++) {
		const struct triga_node *node = part->nodes[i];
		const struct triga_value *guard = node_guard(node);

		if (guard && !holds(copies[guard->index]))
			continue;
		if (node_is_flow(node))
			add_flow(graph, node, copies);
		else
			add_node(graph, node, copies, inputs);
	}
	free(inputs);
}

/* What a branch that is not taken would have written is empty. */
static void add_output(struct triga_graph *graph, const struct triga_value *old,
		       const struct triga_value **copies)
{
	const struct triga_value *copy = copy_of(graph, old, copies);

	if (!copy)
		copy = triga_graph_add_constant(graph, old->type, TRIGA_SHAPE(0), NULL, 0);
	triga_graph_add_output(graph, copy);
}

static void forget_copies(const struct subgraph *part, const struct triga_value **copies)
{
	for (size_t i = 0; i < part->input_count; i++)
		copies[part->inputs[i].value->index] = NULL;
	for (size_t i = 0; i < part->output_count; i++)
		copies[part->outputs[i].value->index] = NULL;
	for (size_t n = 0; n < part->node_count; n++) {
		const struct triga_node *node = part->nodes[n];

		for (size_t i = 0; i < node->input_count; i++)
			copies[triga_value_index(node->inputs[i])] = NULL;
		for (size_t i = 0; i < node->output_count; i++)
			copies[node->outputs[i]->index] = NULL;
	}
}

int specialise(const struct subgraph *part, const struct input_facts *facts,
	       const struct triga_value **copies, struct triga_graph **result)
{
	struct triga_graph *graph;
	int err = triga_graph_create(&graph);

	if (err)
		return err;
	graph->layout = part->graph->layout;
	graph->origin_count = part->graph->origin_count;
	for (size_t i = 0; i < part->input_count; i++) {
		const struct triga_value *old = part->inputs[i].value;

		copies[old->index] = add_input(graph, old, facts ? &facts[i] : NULL);
		value_set_label(copies[old->index], &old->label);
	}
	add_nodes(graph, part, copies);
	for (size_t i = 0; i < part->output_count; i++)
		add_output(graph, part->outputs[i].value, copies);
	forget_copies(part, copies);

	err = graph->status;
	if (err)
		triga_graph_destroy(graph);
	else
		*result = graph;
	return err;
}
