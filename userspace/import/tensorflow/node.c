// SPDX-License-Identifier: MIT
/* A node's inputs and outputs, round the call of its lowering. */
#include <stdlib.h>

#include "tensorflow/node.h"

struct item node_item(struct node *node, size_t index)
{
	if (node->inputs_read <= index)
		node->inputs_read = index + 1;
	if (index < node->input_count)
		return edge_item(node->import, node->vertex->edges[index]);
	triga_graph_fail(node->graph, -EINVAL, "input %zu is missing", index);
	return (struct item){ 0 };
}

const struct triga_value *node_input(struct node *node, size_t index)
{
	struct item item = node_item(node, index);

	if (item.kind == ITEM_COMPLEX && node->part)
		return node->part == PART_REAL ? item.value : item.imaginary;
	return item_tensor(node->graph, item);
}

const struct triga_value *node_list(struct node *node, size_t index)
{
	return tf_list(node->graph, node_input(node, index), "an operand");
}

int32_t node_constant(struct node *node, size_t index, const char *what)
{
	return tf_constant_int(node->graph, node_input(node, index), what);
}

const struct triga_value **node_inputs(struct node *node, size_t first, size_t count)
{
	const struct triga_value **values;

	if (!count || count > node->input_count)
		return node_invalid(node, "it has too few inputs");
	values = import_alloc(node->import, count, sizeof(void *));
	for (size_t i = 0; values && i < count; i++)
		values[i] = node_input(node, first + i);
	return values;
}

bool node_wants(const struct node *node, unsigned int port)
{
	return node->vertex->ports_read >> port & 1;
}

const struct triga_value *node_give(struct node *node, const struct triga_value *const *values,
				    size_t count)
{
	struct item *items = result_items(node->import, node->result, count);

	for (size_t i = 0; items && i < count; i++) {
		if (values[i])
			items[i] = (struct item){ ITEM_TENSOR, .value = values[i] };
	}
	return NULL;
}

const struct triga_value *node_give_item(struct node *node, struct item item)
{
	struct item *items = result_items(node->import, node->result, 1);

	if (items)
		items[0] = item;
	return NULL;
}

void node_lower(struct scope *scope, struct result *result)
{
	const struct vertex *vertex = result->vertex;
	struct node node = {
		.import = scope->import,
		.graph = scope->import->graph,
		.scope = scope,
		.vertex = vertex,
		.result = result,
		.kind = vertex->op->kind,
		.input_count = vertex->input_count,
	};
	const struct triga_value *value;

	set_origin(node.import, vertex);
	node_read_attributes(&node);
	/* A node of a function or a loop may be read many times. */
	if (!import_spend(node.import, scope->parent ? vertex->message.bytes / 256 : 0))
		return;
	value = node_lower_any(&node);
	if (value)
		node_give(&node, &value, 1);
	if (node.inputs_read < node.input_count)
		triga_graph_fail(node.graph, -EINVAL, "it has %zu inputs, but takes %zu",
				 node.input_count, node.inputs_read);
	node_refuse_unread_attributes(&node);
}
