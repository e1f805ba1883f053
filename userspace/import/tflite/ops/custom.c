// SPDX-License-Identifier: MIT
/* The options of custom ops, and the ops that the application has registered. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <triga/custom.h>

#include "tflite/node.h"

#define MAX_OUTPUTS 2

struct wire_span node_custom_bytes(struct tflite_node *node)
{
	struct flat_table operation = node->operation;
	int64_t offset = flat_number(operation, OPERATOR_LARGE_CUSTOM_OFFSET, FLAT_I64, 0);

	if ((uint64_t)offset <= 1)
		return flat_bytes(operation, OPERATOR_CUSTOM);
	return tflite_range(node->scope->import, offset,
			    flat_number(operation, OPERATOR_LARGE_CUSTOM_SIZE, FLAT_I64, 0));
}

/* Converters copy all attributes of TensorFlow's node: also its type, and private ones. */
static bool is_known(struct wire_span key, const char *const *known)
{
	for (; *known; known++) {
		if (wire_equals(key, *known))
			return true;
	}
	return wire_equals(key, "T") || (key.bytes && key.data[0] == '_');
}

struct flex node_custom_map(struct tflite_node *node, const char *const *known)
{
	struct wire_span bytes = node_custom_bytes(node);
	struct flex map = flex_root(bytes);

	if (bytes.bytes && (map.kind != FLEX_MAP || map.count > FLEX_MAX_KEYS)) {
		triga_graph_fail(node->graph, -EINVAL, "its options are no FlexBuffers map");
		return (struct flex){ 0 };
	}
	for (size_t i = 0; i < map.count; i++) {
		struct wire_span key = flex_key_at(map, i);

		if (!key.data)
			triga_graph_fail(node->graph, -EINVAL, "its options are damaged");
		else if (!is_known(key, known))
			triga_graph_fail(node->graph, -EOPNOTSUPP,
					 "option \"%.100s\" is not supported",
					 (const char *)key.data);
	}
	return map;
}

double node_custom_number(struct tflite_node *node, struct flex map, const char *key,
			  double fallback)
{
	struct flex value = flex_find(map, key);

	if (value.kind == FLEX_NUMBER)
		return value.number;
	if (value.kind == FLEX_NOTHING && !isnan(fallback))
		return fallback;
	triga_graph_fail(node->graph, -EINVAL, "option \"%s\" is missing, or no number", key);
	return 0;
}

int32_t node_custom_int(struct tflite_node *node, struct flex map, const char *key, double fallback)
{
	double number = node_custom_number(node, map, key, fallback);

	if (number >= INT32_MIN && number <= INT32_MAX)
		return (int32_t)number;
	triga_graph_fail(node->graph, -EINVAL, "option \"%s\" is out of range", key);
	return 0;
}

static void read_attrs(struct tflite_node *node, const struct triga_custom_op *op,
		       struct triga_host_attrs *attrs)
{
	const char *known[2 * TRIGA_MAX_CUSTOM_ATTRS + 1] = { NULL };
	size_t count = 0;
	struct flex map;

	for (size_t i = 0; i < TRIGA_MAX_CUSTOM_ATTRS; i++) {
		if (op->int_names[i])
			known[count++] = op->int_names[i];
		if (op->float_names[i])
			known[count++] = op->float_names[i];
	}
	map = node_custom_map(node, known);
	snprintf(attrs->function, sizeof(attrs->function), "%s", op->name);
	for (size_t i = 0; i < TRIGA_MAX_CUSTOM_ATTRS; i++) {
		if (op->int_names[i])
			attrs->ints[i] =
				node_custom_int(node, map, op->int_names[i], op->int_defaults[i]);
		if (op->float_names[i])
			attrs->floats[i] = (float)node_custom_number(node, map, op->float_names[i],
								     op->float_defaults[i]);
	}
}

static const struct triga_value *lower_registered(struct tflite_node *node)
{
	const struct triga_custom_op *op =
		triga_custom_op_find(flat_string(node->code, CODE_CUSTOM_NAME));
	const struct triga_value *outputs[MAX_OUTPUTS] = { NULL };
	const struct triga_value **inputs =
		tflite_alloc(node->scope->import, node->inputs.count, sizeof(void *));
	struct triga_host_attrs attrs = { 0 };

	if (op && inputs) {
		read_attrs(node, op, &attrs);
		for (size_t i = 0; i < node->inputs.count; i++)
			inputs[i] = node_optional(node, i);
		triga_graph_add_node(node->graph, TRIGA_OP_HOST, &attrs, sizeof(attrs), inputs,
				     node->inputs.count, outputs);
	}
	free(inputs);
	node_give(node, 1, outputs[1]);
	return outputs[0];
}

const struct tflite_op tflite_registered_op = { "CUSTOM", lower_registered, .custom = true };
