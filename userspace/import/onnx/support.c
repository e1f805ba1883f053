// SPDX-License-Identifier: MIT
/* Finding an op's lowering, and listing the ops that have none. */
#include <stdio.h>
#include <string.h>

#include "common/unsupported.h"
#include "onnx/function.h"

static const struct onnx_op *const families[] = {
	onnx_activation_ops,
	onnx_arithmetic_ops,
	onnx_attention_ops,
	onnx_block_ops,
	onnx_cast_ops,
	onnx_detection_ops,
	onnx_flow_ops,
	onnx_fused_attention_ops,
	onnx_fused_diffusion_ops,
	onnx_fused_expert_ops,
	onnx_fused_ops,
	onnx_fused_quantised_ops,
	onnx_generator_ops,
	onnx_index_ops,
	onnx_loss_ops,
	onnx_matrix_ops,
	onnx_movement_ops,
	onnx_ngram_ops,
	onnx_norm_ops,
	onnx_packing_ops,
	onnx_quantised_ops,
	onnx_random_ops,
	onnx_recurrent_ops,
	onnx_reduce_ops,
	onnx_resize_ops,
	onnx_sampling_ops,
	onnx_scan_ops,
	onnx_sequence_ops,
	onnx_signal_ops,
	onnx_window_ops,
	onnx_withdrawn_ops,
};

static const struct onnx_op *find_standard_op(struct wire_span node)
{
	struct wire_span type = wire_bytes(node, NODE_OP_TYPE);
	struct wire_span domain = wire_bytes(node, NODE_DOMAIN);
	bool microsoft = wire_equals(domain, MICROSOFT_DOMAIN);

	if (!type.bytes || !(microsoft || onnx_is_default_domain(domain)))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		for (const struct onnx_op *op = families[i]; op->name; op++) {
			const char *name = op->name;
			/* ONNX's own names start with a capital. */
			bool theirs = name[0] == MICROSOFT[0];

			if (theirs != microsoft)
				continue;
			name += microsoft ? strlen(MICROSOFT) : 0;
			if ((uint8_t)name[0] == type.data[0] && wire_equals(type, name))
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

const char *onnx_op_name(size_t index)
{
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		for (const struct onnx_op *op = families[i]; op->name; op++) {
			if (!index--)
				return op->name;
		}
	}
	return NULL;
}

/* @known: the op's row, if only the model's opset is too old for it. */
static void count_node(struct unsupported *list, struct wire_span node, size_t index,
		       const struct onnx_op *known)
{
	struct wire_span domain = wire_bytes(node, NODE_DOMAIN);
	struct wire_span type = wire_bytes(node, NODE_OP_TYPE);
	char version[32] = "";

	if (onnx_is_default_domain(domain))
		domain.bytes = 0;
	if (known)
		snprintf(version, sizeof(version), " before opset %d", known->since);
	unsupported_add(list, wire_bytes(node, NODE_NAME), index, "%.*s%s%.*s%s",
			SPAN_ARGS(domain, 40), domain.bytes ? "." : "", SPAN_ARGS(type, 60),
			version);
}

/* waiting: the functions that are called, and not yet looked at. */
struct survey {
	const struct onnx_import *import;
	struct unsupported list;
	struct onnx_function *waiting;
};

static void survey_nodes(struct survey *survey, int opset, struct wire_span body, uint32_t number);

/* wire_check() has bounded the depth. */
static void survey_attributes(struct survey *survey, int opset, struct wire_span message,
			      uint32_t number)
{
	struct wire_field attribute;

	while (wire_next(&message, number, &attribute))
		survey_nodes(survey, opset, wire_bytes(attribute.span, ATTRIBUTE_GRAPH),
			     GRAPH_NODE);
}

static void survey_nodes(struct survey *survey, int opset, struct wire_span body, uint32_t number)
{
	struct wire_field node;

	for (size_t index = 0; wire_next(&body, number, &node); index++) {
		const struct onnx_op *op = onnx_find_op(node.span);
		struct onnx_function *function = op ? NULL :
						      onnx_find_function(survey->import, node.span);

		if (function && !function->surveyed) {
			function->surveyed = true;
			function->next = survey->waiting;
			survey->waiting = function;
		}
		if (!function && (!op || (opset && opset < op->since)))
			count_node(&survey->list, node.span, index, op);
		survey_attributes(survey, opset, node.span, NODE_ATTRIBUTE);
	}
}

void onnx_check_ops(struct onnx_import *import, struct wire_span graph)
{
	struct survey survey = { import };

	survey_nodes(&survey, import->opset, graph, GRAPH_NODE);
	while (survey.waiting) {
		const struct onnx_function *function = survey.waiting;
		int opset = onnx_function_opset(import, function);

		survey.waiting = function->next;
		survey_nodes(&survey, opset, function->message, FUNCTION_NODE);
		survey_attributes(&survey, opset, function->message, FUNCTION_DEFAULT);
	}
	unsupported_report(&survey.list, import->graph);
}
