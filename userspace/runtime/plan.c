// SPDX-License-Identifier: MIT
/* Using a plan. Nothing here allocates once the session's buffers have grown. */
#include <stdlib.h>
#include <string.h>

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

static bool input_fits(const struct workspace *workspace, size_t link,
		       const struct plan_input *input)
{
	const struct triga_tensor *tensor = &workspace->tensors[link];

	if (!triga_shape_equal(&input->shape, &tensor->stored.shape))
		return false;
	if (workspace->stages.links[link].folded)
		return input->id == triga_value_id(workspace->folded[link]);
	return !input->content ||
	       !memcmp(input->content, tensor->stored.data, tensor_bytes(tensor));
}

bool plan_fits(const struct plan *plan)
{
	for (size_t i = 0; i < plan->stage->input_count; i++) {
		if (!input_fits(plan->workspace, plan->stage->inputs[i].link, &plan->inputs[i]))
			return false;
	}
	return true;
}

int plan_reserve(struct plan *plan)
{
	struct workspace *workspace = plan->workspace;
	int err = 0;

	for (size_t i = 0; i < workspace->candidates.count && !err; i++)
		err = pipeline_reserve(&plan->pipelines[i]);
	for (size_t i = 0; i < plan->stage->output_count && !err; i++) {
		const struct port *port = &plan->stage->outputs[i];
		struct triga_tensor *tensor = &workspace->tensors[port->link];

		if (tensor->role == TENSOR_INNER && !port_is_virtual(workspace, port))
			err = tensor_reserve(tensor);
	}
	if (!err && plan->transfer_count)
		err = pages_reserve(&workspace->transfers, plan->transfer_bytes);
	for (size_t i = 0; i < plan->transfer_count && !err; i++)
		plan->transfers[i].stored.data =
			(char *)workspace->transfers.data + plan->transfer_blocks[i].offset;
	return err;
}

int plan_run(struct plan *plan)
{
	struct workspace *workspace = plan->workspace;
	int err = pipelines_run(plan->pipelines, workspace->candidates.count, plan->executions,
				plan->execution_count, &workspace->callbacks);

	for (size_t i = 0; i < plan->stage->output_count && !err; i++) {
		struct triga_tensor *tensor = &workspace->tensors[plan->stage->outputs[i].link];
		const struct plan_output *output = &plan->outputs[i];
		const void *data = output->source ? output->source->stored.data : output->data.data;

		if (data)
			memcpy(tensor->stored.data, data, tensor_bytes(tensor));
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
