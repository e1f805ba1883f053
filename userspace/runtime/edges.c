// SPDX-License-Identifier: MIT
/* Which step reads what from which, through transfers, stages and nodes that have no step. */
#include <triga/schedule.h>

#include "runtime/loops.h"
#include "runtime/session.h"

/* A step's output, or else the session's input. */
struct source {
	const struct triga_step *step;
	size_t index;
};

/* What a value holds. It has several if it is a concatenation that needs no step. */
struct sources {
	struct source *items;
	size_t count;
};

struct walk {
	const struct triga_session *session;
	triga_edge_fn visit;
	void *user;
	struct arena arena;
	struct sources *of_tensors; /* the workspace's */
	const struct plan *plan;
	struct sources *of_transfers; /* the plan's */
	struct sources *of_values; /* one execution's */
};

static struct sources *sources_of(const struct walk *walk, const struct triga_tensor *tensor)
{
	size_t transfer = ((uintptr_t)tensor - (uintptr_t)walk->plan->transfers) / sizeof(*tensor);

	if (transfer < walk->plan->transfer_count)
		return &walk->of_transfers[transfer];
	return &walk->of_tensors[tensor - walk->session->workspace.tensors];
}

static int set_source(struct walk *walk, struct sources *sources, const struct triga_step *step,
		      size_t index)
{
	*sources = (struct sources){ arena_alloc(&walk->arena, 1, sizeof(struct source)), 1 };
	if (!sources->items)
		return -ENOMEM;
	sources->items[0] = (struct source){ step, index };
	return 0;
}

static void add_source(struct sources *sources, struct source source)
{
	for (size_t i = 0; i < sources->count; i++) {
		if (sources->items[i].step == source.step &&
		    sources->items[i].index == source.index)
			return;
	}
	sources->items[sources->count++] = source;
}

static struct sources sources_of_input(const struct walk *walk, const struct triga_node *node,
				       size_t index)
{
	const struct triga_value *value = node->inputs[index];

	return value ? walk->of_values[value->index] : (struct sources){ 0 };
}

/* The outputs of a node without a step hold what its inputs do. */
static int pass_through(struct walk *walk, const struct triga_node *node)
{
	struct sources all = { 0 };
	size_t most = 0;

	for (size_t i = 0; i < node->input_count; i++)
		most += sources_of_input(walk, node, i).count;
	all.items = arena_alloc(&walk->arena, most, sizeof(*all.items));
	if (!all.items)
		return -ENOMEM;
	for (size_t i = 0; i < node->input_count; i++) {
		struct sources input = sources_of_input(walk, node, i);

		for (size_t n = 0; n < input.count; n++)
			add_source(&all, input.items[n]);
	}
	for (size_t i = 0; i < node->output_count; i++)
		walk->of_values[node->outputs[i]->index] = all;
	return 0;
}

static int find_sources(struct walk *walk, const struct execution *execution)
{
	const struct triga_graph *graph = execution->graph;
	const struct triga_node *node;
	int err = 0;

	walk->of_values = arena_alloc(&walk->arena, graph->value_count, sizeof(struct sources));
	if (!walk->of_values)
		return -ENOMEM;
	for (size_t i = 0; i < graph->input_count; i++)
		walk->of_values[graph->inputs[i]->index] = *sources_of(walk, execution->inputs[i]);
	for (size_t i = 0; i < execution->answer.step_count && !err; i++) {
		const struct triga_step *step = &execution->steps[i];

		for (size_t n = 0; n < step->node->output_count && !err; n++)
			err = set_source(walk, &walk->of_values[step->node->outputs[n]->index],
					 step, n);
	}
	for_each_node(node, graph) {
		if (!err && !walk->of_values[node->outputs[0]->index].count)
			err = pass_through(walk, node);
	}
	for (size_t i = 0; i < graph->output_count; i++)
		*sources_of(walk, execution->outputs[i]) =
			walk->of_values[graph->outputs[i]->index];
	return err;
}

static int visit_edges(const struct walk *walk, struct sources sources,
		       const struct triga_step *reader, size_t index)
{
	int result = 0;

	for (size_t i = 0; i < sources.count && !result; i++) {
		struct triga_schedule_edge edge = { sizeof(edge), sources.items[i].step,
						    sources.items[i].index, reader, index };

		result = walk->visit(walk->user, &edge);
	}
	return result;
}

static int visit_step(const struct walk *walk, const struct triga_step *step)
{
	int result = 0;

	for (size_t i = 0; i < step->node->input_count && !result; i++) {
		const struct triga_tensor *input = step->inputs.by_operand[i];

		if (input)
			result = visit_edges(walk, sources_of_input(walk, step->node, i), step,
					     input - step->inputs.tensors);
	}
	return result;
}

/* After a loop, its variables hold what the last iteration wrote. */
static void hand_over(struct walk *walk, const struct plan *plan)
{
	const struct workspace *workspace = plan->workspace;
	const struct junction *junction =
		&workspace->junctions[plan->stage - workspace->stages.parts];

	for (size_t i = 0; i < junction->handover_count; i++)
		walk->of_tensors[junction->handovers[i].to] =
			walk->of_tensors[junction->handovers[i].from];
}

static int visit_plan(struct walk *walk, const struct plan *plan)
{
	int result = 0;

	walk->plan = plan;
	walk->of_transfers =
		arena_alloc(&walk->arena, plan->transfer_count, sizeof(struct sources));
	if (!walk->of_transfers)
		return -ENOMEM;
	for (size_t i = 0; i < plan->execution_count && !result; i++) {
		const struct execution *execution = &plan->executions[i];

		result = find_sources(walk, execution);
		for (size_t n = 0; n < execution->answer.step_count && !result; n++)
			result = visit_step(walk, &execution->steps[n]);
	}
	for (size_t i = 0; i < plan->stage->output_count && !result; i++) {
		if (plan->outputs[i].source)
			walk->of_tensors[plan->stage->outputs[i].link] =
				*sources_of(walk, plan->outputs[i].source);
	}
	hand_over(walk, plan);
	return result;
}

static int visit_session(struct walk *walk)
{
	const struct triga_session *session = walk->session;
	int result = 0;

	walk->of_tensors = arena_alloc(&walk->arena, session->workspace.stages.link_count,
				       sizeof(struct sources));
	if (!walk->of_tensors)
		return -ENOMEM;
	for (size_t i = 0; i < session->input_count && !result; i++)
		result = set_source(walk, &walk->of_tensors[i], NULL, i);
	for (size_t i = 0; i < session->current_count && !result; i++)
		result = visit_plan(walk, session->current[i]);
	for (size_t i = 0; i < session->output_count && !result; i++)
		result = visit_edges(walk, walk->of_tensors[session->input_count + i], NULL, i);
	return result;
}

int triga_session_edges(const struct triga_session *session, triga_edge_fn visit, void *user)
{
	struct walk walk = { session, visit, user };
	int result = owner_check_collected(&session->workspace.owner);

	if (!result && !visit)
		result = triga_fail(-EINVAL, "the function for the edges is NULL");
	if (result)
		return model_result(session->workspace.model, result);
	result = visit_session(&walk);
	arena_free(&walk.arena);
	return result;
}
