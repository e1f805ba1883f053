// SPDX-License-Identifier: MIT
#include "ir/fingerprint.h"
#include "ir/op.h"

void fingerprint_op(struct digester *digester, const struct triga_node *node)
{
	digest_number(digester, node->op);
	digest_add(digester, &node->attrs, op_find(node->op)->attrs_bytes);
	digest_number(digester, node->input_count);
}

void fingerprint_value(struct digester *digester, const struct triga_value *value,
		       enum identity identity)
{
	digest_number(digester, triga_value_type(value));
	if (!value)
		return;
	digest_number(digester, value->shape.rank);
	for (int axis = 0; axis < value->shape.rank; axis++)
		digest_number(digester, value->shape.dims[axis]);
	digest_number(digester, triga_value_is_constant(value));
	if (value->constant) {
		struct digest content = constant_digest(value->constant, identity);

		digest_add(digester, &content, sizeof(content));
	}
}

static void add_indices(struct digester *digester, const struct triga_value *const *values,
			size_t count)
{
	digest_number(digester, count);
	for (size_t i = 0; i < count; i++)
		digest_number(digester, values[i] ? values[i]->index + 1 : 0);
}

void fingerprint_graph(struct digester *digester, const struct triga_graph *graph,
		       enum identity identity)
{
	const struct triga_node *node;

	digest_number(digester, graph->value_count);
	for (size_t i = 0; i < graph->value_count; i++) {
		fingerprint_value(digester, graph->values[i], identity);
		digest_text(digester, triga_value_name(graph->values[i]));
		digest_number(digester, triga_value_layout(graph->values[i]));
	}
	digest_number(digester, graph->node_count);
	for_each_node(node, graph) {
		fingerprint_op(digester, node);
		digest_text(digester, triga_node_name(node));
		add_indices(digester, node->inputs, node->input_count);
		add_indices(digester, (const struct triga_value *const *)node->outputs,
			    node->output_count);
	}
	add_indices(digester, graph->inputs, graph->input_count);
	add_indices(digester, graph->outputs, graph->output_count);
}
