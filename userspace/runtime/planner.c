// SPDX-License-Identifier: MIT
/* From a draft to a plan: compile the partitions, and give them tensors and steps. */
#include "runtime/partitions.h"
#include "runtime/program.h"

/* A transfer lives until no job that may run beside one of its readers is still to start. */
static void find_lifetimes(struct plan *plan, const struct cut *cut)
{
	for (size_t i = 0; i < cut->part_count; i++) {
		for (size_t n = 0; n < cut->parts[i].input_count; n++) {
			size_t link = cut->parts[i].inputs[n].link;
			struct triga_block *block;

			if (link < plan->end_count)
				continue;
			block = &plan->transfer_blocks[link - plan->end_count];
			block->last = max64(block->last, plan->jobs.jobs[i].last_beside);
		}
	}
}

static int plan_transfers(struct plan *plan, const struct cut *cut)
{
	size_t count = cut->link_count - plan->end_count;

	plan->transfers = arena_alloc(&plan->arena, count, sizeof(*plan->transfers));
	plan->transfer_blocks = arena_alloc(&plan->arena, count, sizeof(*plan->transfer_blocks));
	if (!plan->transfers || !plan->transfer_blocks)
		return -ENOMEM;
	plan->transfer_count = count;
	/* See hold_dmabufs(). */
	plan->in_dmabufs = plan->workspace->in_dmabufs && !plan->jobs.overlap;
	for (size_t i = 0; i < count; i++) {
		const struct link *link = &cut->links[plan->end_count + i];

		tensor_init(&plan->transfers[i], &plan->workspace->owner, TENSOR_INNER,
			    link->value);
		plan->transfer_blocks[i].bytes = triga_value_bytes(link->value);
		plan->transfer_blocks[i].first = link->writer;
	}
	find_lifetimes(plan, cut);
	return triga_blocks_place(plan->transfer_blocks, count, TRIGA_ALIGNMENT,
				  &plan->transfer_bytes);
}

static struct triga_tensor **tensors_of(struct plan *plan, const struct port *ports, size_t count)
{
	struct triga_tensor **tensors = arena_alloc(&plan->arena, count, sizeof(void *));

	for (size_t i = 0; tensors && i < count; i++) {
		size_t link = ports[i].link;

		tensors[i] = link < plan->end_count ? plan->ends[link] :
						      &plan->transfers[link - plan->end_count];
	}
	return tensors;
}

static int add_execution(struct plan *plan, struct partitions *partitions, size_t index)
{
	const struct subgraph *part = &partitions->cut.parts[index];
	struct execution *execution = &plan->executions[index];

	partitions_take(partitions, index, execution);
	pipeline_add(&plan->pipelines[execution->backend - plan->workspace->backends], execution);
	execution->inputs = tensors_of(plan, part->inputs, part->input_count);
	execution->outputs = tensors_of(plan, part->outputs, part->output_count);
	if (!execution->inputs || !execution->outputs)
		return -ENOMEM;
	return execution->part ? program_bind(execution) : 0;
}

/* A lone accelerator has a queue of its own, and turns would leave it idle between frames. */
static bool needs_turns(const struct plan *plan)
{
	for (size_t i = 0; i < plan->execution_count; i++) {
		if (plan->executions[i].backend->device->info.kind != TRIGA_DEVICE_CPU)
			return plan->strategy->method != METHOD_ORDER;
	}
	return true;
}

/*
 * An app's op may run another session, which must not wait for the turn that its caller holds.
 * A turn lasts a whole job, and so would defeat priorities and bounds on time.
 */
static bool should_take_turns(const struct plan *plan)
{
	const struct workspace *workspace = plan->workspace;
	const struct triga_backend_options *options = &workspace->backends[0].options;

	return workspace->wishes.goal == TRIGA_GOAL_THROUGHPUT && !workspace->calls_app &&
	       options->priority == TRIGA_PRIORITY_NORMAL && !options->job_us && needs_turns(plan);
}

static int make_executions(struct plan *plan, struct partitions *partitions)
{
	struct workspace *workspace = plan->workspace;
	size_t count = partitions->cut.part_count;
	int err;

	plan->executions = arena_alloc(&plan->arena, count, sizeof(*plan->executions));
	plan->pipelines =
		arena_alloc(&plan->arena, workspace->candidates.count, sizeof(*plan->pipelines));
	if (!plan->executions || !plan->pipelines)
		return -ENOMEM;
	plan->execution_count = count;
	for (size_t i = 0; i < workspace->candidates.count; i++)
		plan->pipelines[i].backend = &workspace->backends[i];
	err = plan_transfers(plan, &partitions->cut);
	for (size_t i = 0; i < count && !err; i++)
		err = add_execution(plan, partitions, i);
	plan->takes_turns = !err && should_take_turns(plan);
	return err;
}

/* Complete the plan's next step, which its execution has described. */
static int add_step(const struct draft *draft, size_t device)
{
	struct plan *plan = draft->plan;
	struct triga_step *step = &plan->steps[plan->step_count];
	struct text reason;
	int err = place_explain(&draft->candidates, &draft->placement, step->node, device, &reason);

	if (err)
		return err;
	step->first = &plan->first_step;
	step->index = plan->step_count++;
	step->reason = arena_strdup(&plan->arena, reason.chars);
	if (!step->reason)
		return -ENOMEM;
	return step_init_tensors(step, &plan->workspace->owner, &plan->arena);
}

static int make_steps(const struct draft *draft)
{
	struct plan *plan = draft->plan;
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
			err = add_step(draft, plan->jobs.jobs[i].device);
	}
	return err;
}

int plan_create(struct workspace *workspace, const struct subgraph *stage,
		const struct strategy *strategy, struct plan **result)
{
	struct draft draft;
	struct partitions partitions = { &draft };
	int err = draft_begin(&draft, workspace, stage);

	if (!err)
		err = draft_place(&draft, strategy);
	if (!err)
		err = partitions_compile(&partitions);
	if (!err)
		err = draft_make_jobs(&draft, &partitions.cut);
	if (!err)
		err = make_executions(draft.plan, &partitions);
	if (!err)
		err = make_steps(&draft);
	partitions_destroy(&partitions);
	if (!err) {
		*result = draft.plan;
		draft.plan = NULL;
	}
	draft_end(&draft);
	return err;
}
