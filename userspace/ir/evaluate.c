// SPDX-License-Identifier: MIT
/* Running nodes and whole graphs on the reference kernels. */
#include <stdlib.h>

#include "ir/flow.h"
#include "ir/ops/ops.h"

bool node_can_run(const struct triga_node *node)
{
	uint32_t operands = op_of(node)->shape_operands;

	for (size_t i = 0; operands >> i; i++) {
		const struct triga_value *input = node_input(node, i);

		if (operands >> i & 1 && input && !input->constant)
			return false;
	}
	return node_is_static(node);
}

static bool has_work(const struct triga_node *node)
{
	for (size_t i = 0; i < node->output_count; i++) {
		if (value_elements(node->outputs[i]))
			return true;
	}
	/* Indices are checked even if they move nothing. */
	return (node->op == TRIGA_OP_GATHER || node->op == TRIGA_OP_SCATTER) &&
	       value_elements(node->inputs[1]);
}

static int check_static(const struct triga_node *node)
{
	if (node_is_flow(node))
		return triga_node_fail(node,
				       triga_fail(-EOPNOTSUPP, "only a session runs control flow"));
	if (node_can_run(node))
		return 0;
	triga_fail(-EINVAL, "it cannot be evaluated until its shapes are known and constant");
	return triga_node_fail(node, -EINVAL);
}

size_t triga_node_scratch_bytes(const struct triga_node *node)
{
	const struct op_descriptor *op = op_of(node);

	if (!op->scratch_bytes || !node_can_run(node) || !has_work(node))
		return 0;
	/* What a 32-bit size_t cannot hold must not wrap round to a size that can be had. */
	return min64(op->scratch_bytes(node), PTRDIFF_MAX);
}

int triga_node_evaluate(const struct triga_node *node, const void *const *inputs,
			void *const *outputs, void *scratch)
{
	int err = check_static(node);

	if (err || !has_work(node))
		return err;
	err = op_of(node)->evaluate(node, inputs, outputs, scratch);
	return err ? triga_node_fail(node, err) : 0;
}

/* A value's data, from its first use to its last. */
struct slot {
	const void *data;
	void *owned;
	size_t reads;
};

static int slot_allocate(struct slot *slot, const struct triga_value *value)
{
	slot->owned = malloc(triga_value_bytes(value) + 1);
	slot->data = slot->owned;
	return slot->owned ? 0 : out_of_memory();
}

/* Only constants are not there yet when they are first read. */
static int slot_fetch(struct slot *slot, const struct triga_value *value)
{
	if (slot->data || !value->constant)
		return 0;
	return slot_allocate(slot, value) ?: triga_value_read(value, slot->owned);
}

static void slot_release(struct slot *slot, const struct triga_value *value)
{
	if (++slot->reads < value->readers)
		return;
	free(slot->owned);
	slot->owned = NULL;
}

static int run_node(const struct triga_node *node, struct slot *slots)
{
	const void **inputs = calloc(node->input_count, sizeof(*inputs));
	void *scratch = malloc(triga_node_scratch_bytes(node) + 1);
	void *outputs[MAX_NODE_OUTPUTS];
	int err = inputs && scratch ? 0 : out_of_memory();

	for (size_t i = 0; i < node->input_count && !err; i++) {
		if (!node->inputs[i])
			continue;
		err = slot_fetch(&slots[node->inputs[i]->index], node->inputs[i]);
		inputs[i] = slots[node->inputs[i]->index].data;
	}
	for (size_t i = 0; i < node->output_count && !err; i++) {
		err = slot_allocate(&slots[node->outputs[i]->index], node->outputs[i]);
		outputs[i] = slots[node->outputs[i]->index].owned;
	}
	if (!err)
		err = triga_node_evaluate(node, inputs, outputs, scratch);
	for (size_t i = 0; i < node->input_count; i++) {
		if (node->inputs[i])
			slot_release(&slots[node->inputs[i]->index], node->inputs[i]);
	}
	free(scratch);
	free(inputs);
	return err;
}

static int run_graph(const struct triga_graph *graph, struct slot *slots, const void *const *inputs,
		     void *const *outputs)
{
	int err = 0;

	for (size_t i = 0; i < graph->input_count; i++) {
		const struct triga_value *input = graph->inputs[i];

		if (!value_is_static(input))
			return triga_fail(-EINVAL, "the shape of %s is not fully known",
					  input_phrase(input).text);
		if (!inputs[i] && value_elements(input))
			return triga_fail(-EINVAL, "%s has no data", input_phrase(input).text);
		slots[input->index].data = inputs[i];
	}
	for (size_t i = 0; i < graph->node_count && !err; i++)
		err = run_node(graph->nodes[i], slots);
	for (size_t i = 0; i < graph->output_count && !err; i++) {
		const struct triga_value *output = graph->outputs[i];

		err = slot_fetch(&slots[output->index], output);
		if (!err)
			elements_copy(1, outputs[i], 0, slots[output->index].data, 0,
				      triga_value_bytes(output));
	}
	return err;
}

int triga_graph_evaluate(const struct triga_graph *graph, const void *const *inputs,
			 void *const *outputs)
{
	struct slot *slots;
	int err;

	/* The thread's message may still be that of the graph's failure. */
	if (graph->status)
		return triga_fail_in(graph->status, "the graph has failed");
	slots = calloc(graph->value_count + 1, sizeof(*slots));
	if (!slots)
		return out_of_memory();
	err = run_graph(graph, slots, inputs, outputs);
	for (size_t i = 0; i < graph->value_count; i++)
		free(slots[i].owned);
	free(slots);
	return err;
}
