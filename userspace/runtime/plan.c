// SPDX-License-Identifier: MIT
/* Using a plan. Nothing here allocates once the session's buffers have grown. */
#include <stdlib.h>
#include <string.h>

#include "runtime/crew.h"
#include "runtime/plan.h"

void plan_destroy(struct plan *plan)
{
	if (!plan)
		return;
	for (size_t i = 0; i < plan->execution_count; i++)
		execution_destroy(&plan->executions[i]);
	for (size_t i = 0; plan->outputs && i < plan->stage->output_count; i++)
		pages_release(&plan->outputs[i].data);
	triga_graph_destroy(plan->constants);
	arena_free(&plan->arena);
	free(plan);
}

/* What cannot be read fits no plan, and the planner then reports why. */
static bool has_content(struct triga_tensor *tensor, const void *content)
{
	bool equal;

	if (tensor_begin_access(tensor, TRIGA_MAP_READ))
		return false;
	equal = !memcmp(content, triga_tensor_data(tensor), tensor_bytes(tensor));
	return !tensor_end_access(tensor, false) && equal;
}

static bool input_fits(const struct workspace *workspace, size_t link,
		       const struct plan_input *input)
{
	struct triga_tensor *tensor = &workspace->tensors[link];

	if (!triga_shape_equal(&input->shape, &tensor->stored.shape))
		return false;
	if (workspace->stages.links[link].folded)
		return input->id == triga_value_id(workspace->folded[link]);
	return !input->content || has_content(tensor, input->content);
}

bool plan_fits(const struct plan *plan)
{
	for (size_t i = 0; i < plan->stage->input_count; i++) {
		if (!input_fits(plan->workspace, plan->stage->inputs[i].link, &plan->inputs[i]))
			return false;
	}
	return true;
}

static int reserve_transfers(struct plan *plan)
{
	struct workspace *workspace = plan->workspace;
	struct dmabuf *shared = &workspace->shared_transfers;
	int err = plan->in_dmabufs ?
			  owner_reserve_dmabuf(&workspace->owner, shared, plan->transfer_bytes) :
			  pages_reserve(&workspace->transfers, plan->transfer_bytes);

	for (size_t i = 0; i < plan->transfer_count && !err; i++) {
		uint64_t offset = plan->transfer_blocks[i].offset;

		if (plan->in_dmabufs)
			tensor_place(&plan->transfers[i], shared, offset);
		else
			plan->transfers[i].stored.data = (char *)workspace->transfers.data + offset;
	}
	return err;
}

int plan_reserve_scratch(struct plan *plan)
{
	struct workspace *workspace = plan->workspace;
	int err = crew_reserve(&workspace->crew, plan);

	for (size_t i = 0; i < workspace->candidates.count && !err; i++)
		err = pipeline_reserve(&plan->pipelines[i]);
	return !err && plan->transfer_count ? reserve_transfers(plan) : err;
}

void workspace_release_scratch(struct workspace *workspace)
{
	pages_release(&workspace->transfers);
	dmabuf_release(&workspace->shared_transfers);
	for (size_t i = 0; i < workspace->candidates.count; i++)
		tensor_release(&workspace->backends[i].scratch);
}

int plan_reserve(struct plan *plan)
{
	struct workspace *workspace = plan->workspace;
	int err = plan_reserve_scratch(plan);

	for (size_t i = 0; i < plan->stage->output_count && !err; i++) {
		const struct port *port = &plan->stage->outputs[i];
		struct triga_tensor *tensor = &workspace->tensors[port->link];

		if (tensor->role == TENSOR_INNER && !port_is_virtual(workspace, port))
			err = tensor_reserve(tensor);
	}
	return err;
}

static int fill(struct triga_tensor *tensor, const void *data)
{
	int err = tensor_begin_access(tensor, TRIGA_MAP_WRITE);

	if (err)
		return err;
	memcpy(triga_tensor_data(tensor), data, tensor_bytes(tensor));
	return tensor_end_access(tensor, true);
}

static int copy_output(struct triga_tensor *tensor, const struct plan_output *output)
{
	int err, ended;

	if (!output->source)
		return output->data.data ? fill(tensor, output->data.data) : 0;
	err = tensor_begin_access(output->source, TRIGA_MAP_READ);
	if (err)
		return err;
	err = fill(tensor, triga_tensor_data(output->source));
	ended = tensor_end_access(output->source, false);
	return ended ? ended : err;
}

static bool copies_outputs(const struct plan *plan)
{
	for (size_t i = 0; i < plan->stage->output_count; i++) {
		if (plan->outputs[i].source || plan->outputs[i].data.data)
			return true;
	}
	return false;
}

int workspace_pass_gate(struct workspace *workspace)
{
	struct triga_gate *gate = workspace->gate;

	workspace->gate = NULL;
	return gate ? gate->wait(gate) : 0;
}

/* All other jobs come after the first, so only that one need heed the gate. */
static int run_in_order(struct plan *plan, struct fence_listener *listener)
{
	struct workspace *workspace = plan->workspace;
	struct execution *first = plan->executions;
	bool hands_on = plan->execution_count && execution_takes_dmabufs(first) &&
			(first->backend->device->ops->flags & TRIGA_DRIVER_GATES) &&
			!steps_are_watched(&workspace->callbacks);
	int err = hands_on ? 0 : workspace_pass_gate(workspace);

	if (plan->execution_count)
		first->gate = workspace->gate;
	if (!err)
		err = pipelines_run(plan->pipelines, workspace->candidates.count, plan->executions,
				    plan->execution_count, &workspace->callbacks, listener);
	return err ? err : workspace_pass_gate(workspace);
}

/* Callbacks come one at a time, and in the order of the steps. */
static int run_jobs(struct plan *plan, struct fence_listener *listener)
{
	struct workspace *workspace = plan->workspace;
	const struct step_callbacks *callbacks = &workspace->callbacks;

	if (callbacks->before || callbacks->after || !(plan->jobs.overlap || plan->takes_turns))
		return run_in_order(plan, listener);
	return workspace_pass_gate(workspace) ?: crew_run(workspace->crew, plan, callbacks);
}

int plan_run(struct plan *plan, struct fence_listener *listener)
{
	struct workspace *workspace = plan->workspace;
	int err = run_jobs(plan, listener && !copies_outputs(plan) ? listener : NULL);

	for (size_t i = 0; i < plan->stage->output_count && !err; i++) {
		struct triga_tensor *tensor = &workspace->tensors[plan->stage->outputs[i].link];

		err = copy_output(tensor, &plan->outputs[i]);
		if (err)
			tensor_fail(tensor, err);
	}
	return err;
}

uint64_t plan_bytes(const struct plan *plan)
{
	uint64_t bytes = sizeof(*plan) + plan->arena.bytes + plan->constants->arena.bytes;

	for (size_t i = 0; i < plan->execution_count; i++)
		bytes += plan->executions[i].graph->arena.bytes +
			 plan->executions[i].answer.table_bytes;
	for (size_t i = 0; i < plan->stage->output_count; i++)
		bytes += plan->outputs[i].data.bytes;
	return bytes;
}
