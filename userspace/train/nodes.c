// SPDX-License-Identifier: MIT
#include "formula.h"
#include "nodes.h"

bool *needs_create(const struct triga_graph *graph)
{
	bool *needs = calloc(triga_graph_value_count(graph) + 1, sizeof(*needs));

	if (!needs)
		fail_no_memory();
	return needs;
}

void needs_add_outputs(bool *needs, const struct triga_graph *graph)
{
	for (size_t i = 0; i < triga_graph_output_count(graph); i++)
		needs[triga_value_index(triga_graph_output(graph, i))] = true;
}

bool needs_node(const bool *needs, const struct triga_node *node)
{
	for (size_t i = 0; i < triga_node_output_count(node); i++) {
		if (needs[triga_value_index(triga_node_output(node, i))])
			return true;
	}
	return false;
}

void needs_spread(bool *needs, const struct triga_graph *graph)
{
	const struct triga_node *node;

	for_each_node_reverse(node, graph) {
		size_t count = needs_node(needs, node) ? triga_node_input_count(node) : 0;

		for (size_t i = 0; i < count; i++) {
			if (triga_node_input(node, i))
				needs[triga_value_index(triga_node_input(node, i))] = true;
		}
	}
}

/* Where only one axis has a stride, the view's offset is the start along that. */
void slice_along(const struct triga_node *node, int axis, int64_t *start, int64_t *step)
{
	struct triga_view unit = { 0 }, view = { 0 };

	unit.strides[axis] = 1;
	triga_node_view(node, &unit, &view);
	*start = view.offset;
	*step = dim_of(result_of(node), axis) > 1 ? view.strides[axis] : 1;
}

const struct triga_value *product_before_activation(struct triga_graph *graph,
						    const struct triga_node *node,
						    const struct triga_value *const *inputs,
						    size_t count)
{
	enum triga_op op = triga_node_op(node);
	union {
		struct triga_matmul_attrs matmul;
		struct triga_conv_attrs conv;
	} attrs;
	size_t bytes = op == TRIGA_OP_CONV ? sizeof(attrs.conv) : sizeof(attrs.matmul);
	struct triga_unary_attrs *own = op == TRIGA_OP_CONV ? &attrs.conv.activation :
							      &attrs.matmul.activation;

	memcpy(&attrs, triga_node_attrs(node), bytes);
	*own = (struct triga_unary_attrs){ TRIGA_IDENTITY };
	return triga_graph_add_node(graph, op, &attrs, bytes, inputs, count, NULL);
}

void copy_unfused(struct copy *copy, const struct triga_node *node,
		  const struct triga_value *outputs[MAX_NODE_OUTPUTS])
{
	size_t count = triga_node_input_count(node);
	struct triga_unary_attrs activation = activation_of(node);

	if (!has_epilogue(node)) {
		copy_node(copy, node, copy->inputs, count, outputs);
		return;
	}
	outputs[0] = product_before_activation(
		copy->graph, node, copy->inputs,
		count < TRIGA_PRODUCT_RESIDUAL ? count : TRIGA_PRODUCT_RESIDUAL);
	if (triga_node_input(node, TRIGA_PRODUCT_RESIDUAL))
		outputs[0] = add(copy->graph, outputs[0], copy->inputs[TRIGA_PRODUCT_RESIDUAL]);
	if (activation.kind != TRIGA_IDENTITY)
		outputs[0] = TRIGA_ADD_NODE(copy->graph, TRIGA_OP_UNARY, &activation, outputs[0]);
}
