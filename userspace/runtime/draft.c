// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "ir/footprint.h"
#include "runtime/draft.h"
#include "runtime/model.h"
#include "sched/split.h"

static int copy_content(struct triga_tensor *tensor, void *content)
{
	int err = tensor_check_room(tensor);

	if (!err)
		err = tensor_begin_access(tensor, TRIGA_MAP_READ);
	if (!err) {
		memcpy(content, triga_tensor_data(tensor), tensor_bytes(tensor));
		err = tensor_end_access(tensor, false);
	}
	return err ? tensor_fail(tensor, err) : 0;
}

static int note_input(struct draft *draft, size_t index, struct input_facts *facts)
{
	struct workspace *workspace = draft->plan->workspace;
	const struct port *port = &draft->plan->stage->inputs[index];
	struct triga_tensor *tensor = &workspace->tensors[port->link];
	struct plan_input *input = &draft->plan->inputs[index];
	int err = 0;

	input->shape = tensor->stored.shape;
	facts->shape = &input->shape;
	if (workspace->stages.links[port->link].folded) {
		facts->constant = workspace->folded[port->link];
		input->id = triga_value_id(facts->constant);
	} else if (port_is_keyed(workspace, port)) {
		input->content = arena_alloc(&draft->plan->arena, tensor_bytes(tensor), 1);
		if (!input->content)
			return -ENOMEM;
		facts->content = input->content;
		err = copy_content(tensor, input->content);
	} else {
		draft->plan->ends[draft->plan->source_count++] = tensor;
	}
	return err;
}

static bool is_cpu(const struct workspace *workspace, size_t device)
{
	return !strcmp(workspace->backends[device].device->ops->name, "cpu");
}

static int optimise(const struct workspace *workspace, struct triga_graph **graph)
{
	int err = passes_widen(graph, !is_cpu(workspace, 0));

	if (!err)
		err = passes_optimise(graph);
	for (size_t device = 0; device < workspace->candidates.count; device++) {
		if (!is_cpu(workspace, device))
			return err;
	}
	return err ? err : passes_tailor(graph);
}

static int make_graph(struct draft *draft)
{
	struct plan *plan = draft->plan;
	const struct subgraph *stage = plan->stage;
	struct input_facts *facts = arena_alloc(&draft->arena, stage->input_count, sizeof(*facts));
	int err = 0;

	plan->inputs = arena_alloc(&plan->arena, stage->input_count, sizeof(*plan->inputs));
	plan->ends =
		arena_alloc(&plan->arena, stage->input_count + stage->output_count, sizeof(void *));
	if (!facts || !plan->inputs || !plan->ends)
		return -ENOMEM;
	for (size_t i = 0; i < stage->input_count && !err; i++)
		err = note_input(draft, i, &facts[i]);
	if (!err)
		err = specialise(stage, facts, draft->plan->workspace->copies, &draft->graph);
	return err ? err : optimise(plan->workspace, &draft->graph);
}

/* Read now, so that no run touches the model's file. */
static int keep_constant(struct plan *plan, size_t index, const struct triga_value *value)
{
	struct plan_output *output = &plan->outputs[index];
	int err;

	output->constant = graph_share_constant(plan->constants, value);
	if (!output->constant)
		return -ENOMEM;
	if (port_is_virtual(plan->workspace, &plan->stage->outputs[index]))
		return 0;
	err = pages_reserve(&output->data, triga_value_bytes(value));
	return err ? err : triga_value_read(value, output->data.data);
}

/* No device sees a constant output. It lies in the plan, and again in its tensor. */
static int check_constant_outputs(const struct draft *draft)
{
	const struct plan *plan = draft->plan;
	uint64_t bytes = 0;

	for (size_t i = 0; i < draft->graph->output_count; i++) {
		const struct triga_value *value = draft->graph->outputs[i];

		if (value->constant && !port_is_virtual(plan->workspace, &plan->stage->outputs[i]))
			bytes += 2 * (uint64_t)triga_value_bytes(value);
	}
	return bytes ? footprint_check_machine(NULL, bytes) : 0;
}

/* A device writes each value once. An input, a constant or a duplicate is the plan's to copy. */
static int sort_outputs(struct draft *draft)
{
	const struct triga_graph *graph = draft->graph;
	struct triga_tensor **homes =
		arena_alloc(&draft->arena, graph->value_count, sizeof(void *));
	struct ends *ends = &draft->ends;
	struct plan *plan = draft->plan;
	int err = 0;

	ends->graph = graph;
	ends->sources = graph->inputs;
	ends->source_count = plan->source_count;
	plan->end_count = plan->source_count + graph->output_count;
	ends->result_count = graph->output_count;
	ends->results = arena_alloc(&draft->arena, graph->output_count, sizeof(void *));
	plan->outputs = arena_alloc(&plan->arena, graph->output_count, sizeof(*plan->outputs));
	if (!homes || !ends->results || !plan->outputs)
		return -ENOMEM;
	for (size_t i = 0; i < graph->input_count; i++)
		homes[graph->inputs[i]->index] = plan->ends[i];
	for (size_t i = 0; i < graph->output_count && !err; i++) {
		struct triga_tensor *tensor =
			&plan->workspace->tensors[plan->stage->outputs[i].link];
		const struct triga_value *value = graph->outputs[i];

		plan->outputs[i].shape = value->shape;
		if (value->constant) {
			err = keep_constant(plan, i, value);
		} else if (homes[value->index]) {
			plan->outputs[i].source = homes[value->index];
		} else {
			homes[value->index] = tensor;
			ends->results[i] = value;
			plan->ends[graph->input_count + i] = tensor;
		}
	}
	return err;
}

int draft_begin(struct draft *draft, struct workspace *workspace, const struct subgraph *stage)
{
	struct plan *plan = calloc(1, sizeof(*plan));

	*draft = (struct draft){ plan };
	if (!plan)
		return out_of_memory();
	plan->workspace = workspace;
	plan->stage = stage;
	return graph_check_files(workspace->model->graph)   ?:
		       triga_graph_create(&plan->constants) ?:
							      make_graph(draft);
}

static const char *reason_for(const struct workspace *workspace, enum method method)
{
	if (workspace->wishes.mix == TRIGA_MIX_ORDER)
		return "preferred device";
	if (method == METHOD_FORCED)
		return "forced mix";
	return method == METHOD_ORDER ? "fastest device" : "its share of the work";
}

static int order_candidates(struct draft *draft, const struct strategy *strategy)
{
	struct candidates *candidates = &draft->candidates;
	struct plan *plan = draft->plan;
	const struct workspace *workspace = plan->workspace;

	*candidates = workspace->candidates;
	candidates->devices =
		arena_alloc(&draft->arena, candidates->count, sizeof(struct candidate));
	plan->strategy = arena_alloc(&plan->arena, 1, sizeof(*strategy));
	if (!candidates->devices || !plan->strategy)
		return -ENOMEM;
	*plan->strategy = *strategy;
	for (size_t i = 0; i < candidates->count; i++) {
		size_t number = strategy_device_at(strategy, i);

		candidates->devices[i] = workspace->candidates.devices[number];
		candidates->devices[i].model = number < MAX_MIXED ? &strategy->models[number] :
								    NULL;
	}
	/* The device that is to do it all gets the primitives of the composites that it lacks. */
	if (workspace->wishes.mix == TRIGA_MIX_AUTO && strategy->method == METHOD_ORDER)
		candidates->leaders = 1;
	candidates->reason = reason_for(workspace, strategy->method);
	return 0;
}

int draft_place(struct draft *draft, const struct strategy *strategy)
{
	const struct candidates *candidates = &draft->candidates;
	uint32_t *lane_of = NULL;
	int err = order_candidates(draft, strategy);

	if (!err)
		err = place_lower(candidates, &draft->graph);
	if (!err)
		err = mix_split(candidates, strategy->method, strategy->seed, &draft->graph,
				&draft->arena, &lane_of);
	if (!err)
		err = check_constant_outputs(draft) ?: sort_outputs(draft);
	if (err)
		return err;
	for (size_t i = 0; lane_of && i < draft->graph->node_count; i++)
		draft->has_pieces |= lane_of[i] != NO_LANE;
	/* Such a draft is no mix, and not worth a search. */
	if (strategy->method == METHOD_SPLIT && !draft->has_pieces)
		return place_graph(candidates, draft->graph, &draft->arena, &draft->placement);
	return mix_place(candidates, strategy->method, strategy->seed, lane_of, draft->graph,
			 &draft->arena, &draft->placement);
}

int draft_make_jobs(struct draft *draft, const struct cut *cut)
{
	struct plan *plan = draft->plan;

	return jobs_make(cut, plan->end_count, draft->placement.device_of, draft->candidates.count,
			 method_overlaps(plan->strategy->method), &plan->arena, &plan->jobs);
}

void draft_end(struct draft *draft)
{
	plan_destroy(draft->plan);
	triga_graph_destroy(draft->graph);
	arena_free(&draft->arena);
}

static int forecast_jobs(struct draft *draft, struct forecast *forecast)
{
	const struct placement *placement = &draft->placement;
	struct jobs *jobs = &draft->plan->jobs;
	struct cut cut;
	int err = cut_graph(&draft->ends, placement->partition_of, placement->partition_count,
			    &draft->arena, &cut);

	if (!err)
		err = draft_make_jobs(draft, &cut);
	if (err)
		return err;
	for (size_t i = 0; i < jobs->count; i++) {
		struct job *job = &jobs->jobs[i];

		job->seconds = candidate_time_job(&draft->candidates.devices[job->device],
						  cut.parts[i].nodes, cut.parts[i].node_count,
						  job->moved_bytes);
	}
	jobs_forecast(jobs, forecast);
	forecast->mixed &= draft->has_pieces || draft->plan->strategy->method != METHOD_SPLIT;
	return 0;
}

int draft_forecast(struct workspace *workspace, const struct subgraph *stage,
		   const struct strategy *strategy, struct forecast *forecast)
{
	struct draft draft;
	int err = draft_begin(&draft, workspace, stage);

	if (!err)
		err = draft_place(&draft, strategy) ?: forecast_jobs(&draft, forecast);
	draft_end(&draft);
	return err;
}
