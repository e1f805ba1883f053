// SPDX-License-Identifier: MIT
/* The device's compiler: a command for each node, and a place of its own for each tensor. */
#include "nchw.h"

static uint64_t take(uint64_t *used, uint64_t bytes, uint64_t alignment)
{
	uint64_t start = (*used + alignment - 1) / alignment * alignment;

	*used = start + bytes;
	return start;
}

static void place_tensors(const struct triga_kit_graph *graph, struct operand *operands,
			  struct program *head)
{
	for (size_t i = 0; i < graph->input_count; i++)
		operands[graph->inputs[i]->index] = (struct operand){ HOME_INPUT, .at = i };
	for (size_t i = 0; i < graph->output_count; i++)
		operands[graph->outputs[i]->index] = (struct operand){ HOME_OUTPUT, .at = i };
	for (size_t i = 0; i < graph->tensor_count; i++) {
		const struct triga_kit_tensor *tensor = graph->tensors[i];
		struct operand *operand = &operands[i];

		if (tensor->constant) {
			operand->home = HOME_PROGRAM;
			operand->at = take(&head->bytes, tensor->bytes, sizeof(int64_t));
		} else if (operand->home == HOME_NONE) {
			operand->home = HOME_SCRATCH;
			operand->at = take(&head->scratch_bytes, tensor->bytes, ALIGNMENT);
		}
		operand->type = tensor->type;
		memcpy(operand->dims, tensor->shape.dims, sizeof(operand->dims));
		memcpy(operand->strides, tensor->strides, sizeof(operand->strides));
	}
}

static int write_command(struct command *command, const struct triga_kit_node *node,
			 const struct operand *operands)
{
	if (node_accept(node))
		return triga_fail_in(-EPROTO, "it was given a node that it declines");
	command->op = node->op;
	command->axes = node->axes;
	memcpy(&command->transpose, node->attrs, attrs_bytes(node->op));
	memcpy(command->starts, node->starts, sizeof(command->starts));
	memcpy(command->steps, node->steps, sizeof(command->steps));
	memcpy(command->before, node->before, sizeof(command->before));
	memcpy(command->scales, node->scales, sizeof(command->scales));
	for (size_t i = 0; i < MAX_OPERANDS; i++) {
		if (triga_kit_input(node, i))
			command->inputs[i] = operands[node->inputs[i]->index];
	}
	command->output = operands[node->output->index];
	return 0;
}

static int write_program(struct program *program, const struct triga_kit_graph *graph,
			 const struct operand *operands)
{
	int err = 0;

	for (size_t i = 0; i < graph->node_count && !err; i++)
		err = write_command(&program->commands[i], graph->nodes[i], operands);
	for (size_t i = 0; i < graph->tensor_count && !err; i++) {
		if (graph->tensors[i]->constant)
			err = triga_kit_read(graph->tensors[i], (char *)program + operands[i].at);
	}
	return err;
}

int program_compile(const struct triga_kit_graph *graph, struct program **result)
{
	struct program head = { sizeof(head) + graph->node_count * sizeof(struct command), 0,
				graph->node_count };
	struct operand *operands = calloc(graph->tensor_count, sizeof(*operands));
	int err;

	*result = NULL;
	if (operands) {
		place_tensors(graph, operands, &head);
		*result = calloc(1, head.bytes);
	}
	if (*result) {
		**result = head;
		err = write_program(*result, graph, operands);
	} else {
		err = triga_fail(-ENOMEM, "out of memory");
	}
	free(operands);
	return err;
}
