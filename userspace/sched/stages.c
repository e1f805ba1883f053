// SPDX-License-Identifier: MIT
/*
 * Which values the builder will fold does not depend on the shapes themselves:
 * they are the constants, the shapes of tensors, and all that follows from
 * these alone. So the stages are found once. A node goes into the first stage
 * that has its inputs, but after the stage that computes a shape operand.
 *
 * The condition of a branch is such an operand of all nodes in it, so a plan holds only
 * those that are taken. The body of a loop has stages of its own, which nothing else shares.
 */
#include "ir/flow.h"
#include "ir/op.h"
#include "sched/stages.h"

struct value_state {
	uint32_t stage;
	bool source;
	bool needed;
	bool folded;
};

static void mark_needed(const struct ends *ends, struct value_state *states, uint32_t *stage_of)
{
	const struct triga_node *node;

	for (size_t i = 0; i < ends->source_count; i++)
		states[ends->sources[i]->index].source = true;
	for (size_t i = 0; i < ends->result_count; i++)
		states[ends->results[i]->index].needed = true;
	for_each_node_reverse(node, ends->graph) {
		bool needed = false;

		for (size_t i = 0; i < node->output_count; i++) {
			const struct value_state *state = &states[node->outputs[i]->index];

			needed |= state->needed && !state->source;
		}
		stage_of[node->index] = needed ? 0 : NO_PART;
		for (size_t i = 0; needed && i < node->input_count; i++) {
			if (node->inputs[i])
				states[node->inputs[i]->index].needed = true;
		}
	}
}

/* @earliest: the first stage that it may go into. */
static uint32_t stage_node(const struct triga_node *node, struct value_state *states,
			   uint32_t earliest)
{
	const struct triga_value *guard = node_guard(node);
	uint32_t stage = guard ? max64(earliest, states[guard->index].stage) : earliest;
	bool folded = !value_steers_loop(node->outputs[0]) && !op_of(node)->varies;

	for (size_t i = 0; i < node->input_count; i++) {
		const struct value_state *state;
		bool waits;

		if (!node->inputs[i] || node->inputs[i]->constant)
			continue;
		state = &states[node->inputs[i]->index];
		waits = !state->folded && node_input_decides_shape(node, i);
		stage = max64(stage, state->stage + waits);
		folded &= state->folded;
	}
	for (size_t i = 0; i < node->output_count; i++) {
		struct value_state *state = &states[node->outputs[i]->index];

		if (state->source)
			continue;
		state->stage = stage;
		state->folded = folded || node->op == TRIGA_OP_SHAPE || node->op == TRIGA_OP_IF;
	}
	return stage;
}

/* Returns the number of stages. */
static size_t stage_nodes(const struct triga_graph *graph, struct value_state *states,
			  uint32_t *stage_of)
{
	uint32_t first = NO_PART, last = 0, open = 0;
	const struct triga_node *node;

	for_each_node(node, graph) {
		bool divides = node->op == TRIGA_OP_LOOP || node->op == TRIGA_OP_END_LOOP;
		uint32_t earliest = divides ? max64(open, last) : open;

		if (stage_of[node->index] == NO_PART)
			continue;
		if (node->op == TRIGA_OP_CARRY)
			earliest = stage_of[node->block->index];
		stage_of[node->index] = stage_node(node, states, earliest);
		if (divides)
			open = stage_of[node->index] + 1;
		first = min64(first, stage_of[node->index]);
		last = max64(last, stage_of[node->index]);
	}
	if (first == NO_PART)
		return 1;
	/* Stage 0 is empty if every node waits for the content of a source. */
	for_each_node(node, graph) {
		if (stage_of[node->index] != NO_PART)
			stage_of[node->index] -= first;
	}
	return last - first + 1;
}

int stages_cut(const struct ends *ends, struct arena *arena, struct cut *cut)
{
	const struct triga_graph *graph = ends->graph;
	struct arena work = { 0 };
	struct value_state *states = arena_alloc(&work, graph->value_count, sizeof(*states));
	uint32_t *stage_of = arena_alloc(&work, graph->node_count, sizeof(*stage_of));
	int err = -ENOMEM;

	if (states && stage_of) {
		mark_needed(ends, states, stage_of);
		err = cut_graph(ends, stage_of, stage_nodes(graph, states, stage_of), arena, cut);
		for (size_t i = 0; !err && i < cut->link_count; i++)
			cut->links[i].folded = states[cut->links[i].value->index].folded;
	}
	arena_free(&work);
	return err;
}
