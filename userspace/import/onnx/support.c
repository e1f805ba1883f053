// SPDX-License-Identifier: MIT
/* Finding an op's lowering, and listing the ops that have none. */
#include <stdio.h>
#include <string.h>

#include "onnx/node.h"

/* So that the list fits in a message, with the file's name before it. */
#define MAX_KINDS 96
#define LIST_BYTES 3400
#define ENTRY_BYTES 256

static const struct onnx_op *const families[] = {
	onnx_activation_ops, onnx_arithmetic_ops, onnx_detection_ops, onnx_einsum_ops,
	onnx_generator_ops,  onnx_index_ops,	  onnx_matrix_ops,    onnx_movement_ops,
	onnx_norm_ops,	     onnx_reduce_ops,	  onnx_resize_ops,    onnx_trigonometry_ops,
	onnx_window_ops,
};

static const struct onnx_op *find_standard_op(struct wire_span node)
{
	struct wire_span type = wire_bytes(node, NODE_OP_TYPE);

	if (!type.bytes || !onnx_is_default_domain(wire_bytes(node, NODE_DOMAIN)))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		for (const struct onnx_op *op = families[i]; op->name; op++) {
			if ((uint8_t)op->name[0] == type.data[0] && wire_equals(type, op->name))
				return op;
		}
	}
	return NULL;
}

const struct onnx_op *onnx_find_op(struct wire_span node)
{
	const struct onnx_op *op = find_standard_op(node);

	return !op && onnx_find_custom_op(node) ? &onnx_custom_op : op;
}

/* One unsupported op. known: its row, if only the model's opset is too old for it. */
struct kind {
	struct wire_span domain;
	struct wire_span type;
	struct wire_span first_name;
	size_t first_index;
	size_t count;
	const struct onnx_op *known;
};

/* unlisted: nodes of kinds that found no room. */
struct survey {
	int opset;
	struct kind kinds[MAX_KINDS];
	size_t kind_count;
	size_t unlisted;
};

static void count_node(struct survey *survey, struct wire_span node, size_t index)
{
	struct kind kind = {
		.domain = wire_bytes(node, NODE_DOMAIN),
		.type = wire_bytes(node, NODE_OP_TYPE),
		.first_name = wire_bytes(node, NODE_NAME),
		.first_index = index,
		.count = 1,
		.known = onnx_find_op(node),
	};

	if (onnx_is_default_domain(kind.domain))
		kind.domain.bytes = 0;
	for (size_t i = 0; i < survey->kind_count; i++) {
		if (!wire_compare(survey->kinds[i].type, kind.type) &&
		    !wire_compare(survey->kinds[i].domain, kind.domain)) {
			survey->kinds[i].count++;
			return;
		}
	}
	if (survey->kind_count < MAX_KINDS)
		survey->kinds[survey->kind_count++] = kind;
	else
		survey->unlisted++;
}

/* wire_check() has bounded the depth. */
static void survey_graph(struct survey *survey, struct wire_span graph)
{
	struct wire_field node, attribute;

	for (size_t index = 0; wire_next(&graph, GRAPH_NODE, &node); index++) {
		const struct onnx_op *op = onnx_find_op(node.span);

		if (!op || (survey->opset && survey->opset < op->since))
			count_node(survey, node.span, index);
		while (wire_next(&node.span, NODE_ATTRIBUTE, &attribute))
			survey_graph(survey, wire_bytes(attribute.span, ATTRIBUTE_GRAPH));
	}
}

static size_t describe(const struct kind *kind, char text[ENTRY_BYTES])
{
	char first[80], version[32] = "";

	if (kind->first_name.bytes)
		snprintf(first, sizeof(first), "\"%.*s\"", SPAN_ARGS(kind->first_name, 64));
	else
		snprintf(first, sizeof(first), "%zu", kind->first_index);
	if (kind->known)
		snprintf(version, sizeof(version), " before opset %d", kind->known->since);
	snprintf(text, ENTRY_BYTES, "%.*s%s%.*s%s (", SPAN_ARGS(kind->domain, 40),
		 kind->domain.bytes ? "." : "", SPAN_ARGS(kind->type, 60), version);
	if (kind->count == 1)
		sprintf(text + strlen(text), "node %s)", first);
	else
		sprintf(text + strlen(text), "%zu nodes, first %s)", kind->count, first);
	return strlen(text);
}

void onnx_check_ops(struct onnx_import *import, struct wire_span graph)
{
	struct survey survey = { .opset = import->opset };
	char list[LIST_BYTES + ENTRY_BYTES], entry[ENTRY_BYTES];
	size_t used = 0;

	survey_graph(&survey, graph);
	if (!survey.kind_count)
		return;
	for (size_t i = 0; i < survey.kind_count; i++) {
		if (used + describe(&survey.kinds[i], entry) < LIST_BYTES)
			used += sprintf(list + used, "%s%s", used ? ", " : "", entry);
		else
			survey.unlisted += survey.kinds[i].count;
	}
	if (survey.unlisted)
		sprintf(list + used, ", and %zu more nodes", survey.unlisted);
	triga_graph_fail(import->graph, -EOPNOTSUPP, "unsupported op%s: %s",
			 survey.kind_count > 1 ? "s" : "", list);
}
