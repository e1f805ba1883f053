// SPDX-License-Identifier: MIT
/* The ops that the application has registered. */
#include <stdio.h>
#include <string.h>

#include "onnx/node.h"

#define MAX_OUTPUTS 2

const struct triga_custom_op *onnx_find_custom_op(struct wire_span node)
{
	struct wire_span domain = wire_bytes(node, NODE_DOMAIN);
	struct wire_span type = wire_bytes(node, NODE_OP_TYPE);
	char name[128];

	if (onnx_is_default_domain(domain))
		domain.bytes = 0;
	snprintf(name, sizeof(name), "%.*s%s%.*s", SPAN_ARGS(domain, 60), domain.bytes ? "." : "",
		 SPAN_ARGS(type, 60));
	/* One that was cut, or that holds a NUL, could pass for another. */
	if (strlen(name) != domain.bytes + (domain.bytes ? 1 : 0) + type.bytes)
		return NULL;
	return triga_custom_op_find(name);
}

static const struct triga_value *lower_custom(struct onnx_node *node)
{
	const struct triga_value *outputs[MAX_OUTPUTS] = { NULL };
	const struct triga_custom_op *op = node->custom;
	struct triga_host_attrs attrs = { 0 };

	snprintf(attrs.function, sizeof(attrs.function), "%s", op->name);
	for (size_t i = 0; i < TRIGA_MAX_CUSTOM_ATTRS; i++) {
		if (op->int_names[i])
			attrs.ints[i] = node_int(node, op->int_names[i], op->int_defaults[i]);
		if (op->float_names[i])
			attrs.floats[i] =
				node_float(node, op->float_names[i], op->float_defaults[i]);
	}
	node->inputs_read = node->input_count;
	triga_graph_add_node(node->graph, TRIGA_OP_HOST, &attrs, sizeof(attrs), node->inputs,
			     node->input_count, outputs);
	if (node->output_count > 1)
		node->outputs[1] = outputs[1];
	return outputs[0];
}

const struct onnx_op onnx_custom_op = { "custom", lower_custom };
