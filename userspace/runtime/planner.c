// SPDX-License-Identifier: MIT
/* Making a plan: specialise, optimise, lower, place, cut into partitions, compile. */
#include <stdlib.h>
#include <string.h>

#include "runtime/model.h"
#include "runtime/partitions.h"

struct planner {
	struct plan *plan;
	struct workspace *workspace;
	struct arena arena; /* for what the plan does not keep */
	struct triga_graph *graph;
	struct ends ends; /* of @graph; a result is NULL where no node writes it */
	struct triga_tensor **tensors; /* for the inputs of @graph, then its outputs */
	struct partitions partitions;
};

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

static int note_input(struct planner *planner, size_t index, struct input_facts *facts)
{
	struct workspace *workspace = planner->workspace;
	const struct port *port = &planner->plan->stage->inputs[index];
	struct triga_tensor *tensor = &workspace->tensors[port->link];
	struct plan_input *input = &planner->plan->inputs[index];
	int err = 0;

	input->shape = tensor->stored.shape;
	facts->shape = &input->shape;
	if (workspace->stages.links[port->link].folded) {
		facts->constant = workspace->folded[port->link];
		input->id = triga_value_id(facts->constant);
	} else if (port_is_keyed(workspace, port)) {
		input->content = arena_alloc(&planner->plan->arena, tensor_bytes(tensor), 1);
		if (!input->content)
			return -ENOMEM;
		facts->content = input->content;
		err = copy_content(tensor, input->content);
	} else {
		planner->tensors[planner->ends.source_count++] = tensor;
	}
	return err;
}

static int make_graph(struct planner *planner)
{
	struct plan *plan = planner->plan;
	const struct subgraph *stage = plan->stage;
	struct input_facts *facts =
		arena_alloc(&planner->arena, stage->input_count, sizeof(*facts));
	int err = 0;

	plan->inputs = arena_alloc(&plan->arena, stage->input_count, sizeof(*plan->inputs));
	planner->tensors =
		arena_alloc(&plan->arena, stage->input_count + stage->output_count, sizeof(void *));
	if (!facts || !plan->inputs || !planner->tensors)
		return -ENOMEM;
	for (size_t i = 0; i < stage->input_count && !err; i++)
		err = note_input(planner, i, &facts[i]);
	if (!err)
		err = specialise(stage, facts, planner->workspace->copies, &planner->graph);
	if (!err)
		err = passes_optimise(&planner->graph);
	return err ? err : place_lower(&planner->workspace->candidates, &planner->graph);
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

/* A device writes each value once. An input, a constant or a duplicate is the plan's to copy. */
static int sort_outputs(struct planner *planner)
{
	const struct triga_graph *graph = planner->graph;
	struct triga_tensor **homes =
		arena_alloc(&planner->arena, graph->value_count, sizeof(void *));
	struct ends *ends = &planner->ends;
	struct plan *plan = planner->plan;
	int err = 0;

	ends->graph = graph;
	ends->sources = graph->inputs;
	ends->result_count = graph->output_count;
	ends->results = arena_alloc(&planner->arena, graph->output_count, sizeof(void *));
	plan->outputs = arena_alloc(&plan->arena, graph->output_count, sizeof(*plan->outputs));
	if (!homes || !ends->results || !plan->outputs)
		return -ENOMEM;
	for (size_t i = 0; i < graph->input_count; i++)
		homes[graph->inputs[i]->index] = planner->tensors[i];
	for (size_t i = 0; i < graph->output_count && !err; i++) {
		struct triga_tensor *tensor =
			&plan->workspace->tensors[plan->stage->outputs[i].link];
		const struct triga_value *value = graph->outputs[i];

		planner->tensors[graph->input_count + i] = tensor;
		plan->outputs[i].shape = value->shape;
		if (value->constant) {
			err = keep_constant(plan, i, value);
		} else if (homes[value->index]) {
			plan->outputs[i].source = homes[value->index];
		} else {
			homes[value->index] = tensor;
			ends->results[i] = value;
		}
	}
	return err;
}

/* Partitions run strictly in order (see pipeline.c), so they are the steps of one queue. */
static int plan_transfers(struct planner *planner, const struct cut *cut)
{
	size_t first = planner->ends.source_count + planner->ends.result_count;
	size_t count = cut->link_count - first;
	struct plan *plan = planner->plan;

	plan->transfers = arena_alloc(&plan->arena, count, sizeof(*plan->transfers));
	plan->transfer_blocks = arena_alloc(&plan->arena, count, sizeof(*plan->transfer_blocks));
	if (!plan->transfers || !plan->transfer_blocks)
		return -ENOMEM;
	plan->transfer_count = count;
	for (size_t i = 0; i < count; i++) {
		const struct link *link = &cut->links[first + i];

		tensor_init(&plan->transfers[i], &plan->workspace->owner, TENSOR_INNER,
			    link->value);
		plan->transfer_blocks[i] = (struct triga_block){
			.bytes = triga_value_bytes(link->value),
			.first = link->writer,
			.last = link->last_reader,
		};
	}
	return triga_blocks_place(plan->transfer_blocks, count, TRIGA_ALIGNMENT,
				  &plan->transfer_bytes);
}

static struct triga_tensor **tensors_of(struct planner *planner, const struct port *ports,
					size_t count)
{
	size_t ends = planner->ends.source_count + planner->ends.result_count;
	struct triga_tensor **tensors = arena_alloc(&planner->plan->arena, count, sizeof(void *));

	for (size_t i = 0; tensors && i < count; i++) {
		size_t link = ports[i].link;

		tensors[i] = link < ends ? planner->tensors[link] :
					   &planner->plan->transfers[link - ends];
	}
	return tensors;
}

static int add_execution(struct planner *planner, size_t index)
{
	const struct subgraph *part = &planner->partitions.cut.parts[index];
	struct execution *execution = &planner->plan->executions[index];

	partitions_take(&planner->partitions, index, execution);
	pipeline_add(&planner->plan->pipelines[execution->backend->index], execution);
	execution->inputs = tensors_of(planner, part->inputs, part->input_count);
	execution->outputs = tensors_of(planner, part->outputs, part->output_count);
	return execution->inputs && execution->outputs ? 0 : -ENOMEM;
}

static int make_executions(struct planner *planner)
{
	struct partitions *partitions = &planner->partitions;
	struct workspace *workspace = planner->workspace;
	struct plan *plan = planner->plan;
	size_t count;
	int err;

	*partitions =
		(struct partitions){ workspace, planner->graph, &planner->ends, &planner->arena };
	err = partitions_compile(partitions);
	if (err)
		return err;
	count = partitions->cut.part_count;
	plan->executions = arena_alloc(&plan->arena, count, sizeof(*plan->executions));
	plan->pipelines =
		arena_alloc(&plan->arena, workspace->candidates.count, sizeof(*plan->pipelines));
	if (!plan->executions || !plan->pipelines)
		return -ENOMEM;
	plan->execution_count = count;
	for (size_t i = 0; i < workspace->candidates.count; i++)
		plan->pipelines[i].backend = &workspace->backends[i];
	err = plan_transfers(planner, &partitions->cut);
	for (size_t i = 0; i < count && !err; i++)
		err = add_execution(planner, i);
	return err;
}

/* Complete the plan's next step, which its execution has described. */
static int add_step(struct plan *plan, const struct placement *placement, size_t device)
{
	struct triga_step *step = &plan->steps[plan->step_count];
	struct text reason;
	int err =
		place_explain(&plan->workspace->candidates, placement, step->node, device, &reason);

	if (err)
		return err;
	step->first = &plan->first_step;
	step->index = plan->step_count++;
	step->reason = arena_strdup(&plan->arena, reason.chars);
	if (!step->reason)
		return -ENOMEM;
	return step_init_tensors(step, &plan->workspace->owner, &plan->arena);
}

static int make_steps(struct plan *plan, const struct placement *placement)
{
	size_t count = 0;
	int err = 0;

	for (size_t i = 0; i < plan->execution_count; i++)
		count += plan->executions[i].answer.step_count;
	plan->steps = arena_alloc(&plan->arena, count, sizeof(*plan->steps));
	if (!plan->steps)
		return -ENOMEM;
	for (size_t i = 0; i < plan->execution_count && !err; i++) {
		struct execution *execution = &plan->executions[i];

		err = execution_describe(execution, plan->steps + plan->step_count);
		for (size_t n = 0; n < execution->answer.step_count && !err; n++)
			err = add_step(plan, placement, execution->backend->index);
	}
	return err;
}

int plan_create(struct workspace *workspace, const struct subgraph *stage, struct plan **result)
{
	struct plan *plan = calloc(1, sizeof(*plan));
	struct planner planner = { plan, workspace };
	int err;

	if (!plan)
		return out_of_memory();
	plan->workspace = workspace;
	plan->stage = stage;
	err = graph_check_files(workspace->model->graph);
	if (!err)
		err = triga_graph_create(&plan->constants);
	if (!err)
		err = make_graph(&planner);
	if (!err)
		err = sort_outputs(&planner);
	if (!err)
		err = make_executions(&planner);
	if (!err)
		err = make_steps(plan, &planner.partitions.placement);
	partitions_destroy(&planner.partitions);
	triga_graph_destroy(planner.graph);
	arena_free(&planner.arena);
	if (err)
		plan_destroy(plan);
	else
		*result = plan;
	return err;
}
