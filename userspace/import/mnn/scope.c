// SPDX-License-Identifier: MIT
/* The ops of a graph or subgraph, and the tensors between them. */
#include <stdio.h>
#include <stdlib.h>

#include "mnn/node.h"

bool mnn_scope_open(struct mnn_scope *scope, struct mnn_import *import, struct flat_vector ops,
		    struct flat_vector names)
{
	*scope = (struct mnn_scope){ import, ops, names, .stepper.graph = import->graph };
	if (triga_graph_status(import->graph) || !flat_spend(&import->file, names.count))
		return false;
	scope->tensors = calloc(names.count + 1, sizeof(*scope->tensors));
	if (!scope->tensors)
		triga_graph_fail(import->graph, -ENOMEM, "out of memory");
	return scope->tensors;
}

void mnn_scope_close(struct mnn_scope *scope)
{
	stepper_release(&scope->stepper);
	free(scope->ranges);
	free(scope->tensors);
}

struct mnn_tensor *mnn_scope_tensor(struct mnn_scope *scope, int64_t index)
{
	if (index >= 0 && (uint64_t)index < scope->names.count)
		return &scope->tensors[index];
	triga_graph_fail(scope->import->graph, -EINVAL,
			 "there is no tensor %" PRId64 "; the graph has %zu", index,
			 scope->names.count);
	return NULL;
}

void mnn_scope_name(struct mnn_scope *scope, size_t index, bool required)
{
	struct triga_graph *graph = scope->import->graph;
	struct mnn_tensor *tensor = &scope->tensors[index];
	const char *name = flat_string_at(scope->names, index);
	char number[32];

	if (!name[0] || triga_graph_find(graph, name)) {
		if (!required)
			return;
		snprintf(number, sizeof(number), "tensor %zu", index);
		name = number;
	}
	tensor->value = triga_graph_name(graph, tensor->value, name);
	if (tensor->format == MNN_NHWC)
		triga_graph_set_value_layout(graph, tensor->value, TRIGA_NHWC);
}

static bool is_source(const struct mnn_op *op)
{
	return op->params == PARAMS_INPUT || op->params == PARAMS_BLOB;
}

static void read_inputs(struct mnn_scope *scope, struct mnn_node *node, struct flat_vector inputs)
{
	for (size_t i = 0; i < inputs.count; i++) {
		int64_t index = flat_int_at(inputs, i);
		struct mnn_tensor *tensor;

		/* An optional input that is left out */
		if (index == -1)
			continue;
		tensor = mnn_scope_tensor(scope, index);
		if (!tensor)
			return;
		if (!tensor->value)
			node_invalid(node, "no earlier op computes its input \"%.600s\"",
				     flat_string_at(scope->names, index));
		tensor->is_read = true;
		node->inputs[i] = tensor->value;
		node->input_formats[i] = tensor->format;
	}
	node->format = node->input_formats[0];
}

static void write_outputs(struct mnn_scope *scope, struct mnn_node *node,
			  struct flat_vector outputs, size_t op_index)
{
	for (size_t i = 0; i < outputs.count && !triga_graph_status(node->graph); i++) {
		int64_t index = flat_int_at(outputs, i);
		struct mnn_tensor *tensor = mnn_scope_tensor(scope, index);

		if (!node->outputs[i])
			node_refuse(node, "output %zu is not supported", i);
		if (!tensor)
			return;
		tensor->value = node->outputs[i];
		tensor->format = node->own_formats ? node->output_formats[i] : node->format;
		tensor->is_read = false;
		tensor->is_computed = !is_source(node->op);
		if (!scope->import->depth && tensor->last_writer == op_index + 1)
			mnn_scope_name(scope, index, node->op->params == PARAMS_INPUT);
	}
}

static void lower(struct mnn_scope *scope, struct mnn_node *node, size_t index)
{
	struct flat_vector inputs = flat_vector(node->table, OP_INPUTS, FLAT_I32);
	struct flat_vector outputs = flat_vector(node->table, OP_OUTPUTS, FLAT_I32);
	size_t room = inputs.count + outputs.count + 1;

	if (!flat_spend(&scope->import->file, room))
		return;
	node->input_count = inputs.count;
	node->output_count = outputs.count;
	node->inputs = calloc(room, sizeof(void *));
	node->input_formats = calloc(room, sizeof(*node->input_formats));
	if (node->inputs && node->input_formats) {
		node->outputs = node->inputs + inputs.count;
		node->output_formats = node->input_formats + inputs.count;
		read_inputs(scope, node, inputs);
		node_round_inputs(node);
		if (!triga_graph_status(node->graph))
			node->outputs[0] = node->op->lower(node);
		node_round_outputs(node);
		if (node->inputs_read < inputs.count)
			node_refuse(node, "input %zu is not supported", node->inputs_read);
		write_outputs(scope, node, outputs, index);
	} else {
		node_fail(node, -ENOMEM, "out of memory");
	}
	free(node->input_formats);
	free(node->inputs);
}

static void add_op(struct mnn_scope *scope, size_t index, bool sources)
{
	struct flat_table table = flat_table_at(scope->ops, index);
	struct mnn_node node = {
		.import = scope->import,
		.scope = scope,
		.graph = scope->import->graph,
		.op = mnn_find_op(table),
		.table = table,
		.params_type = flat_number(table, OP_PARAMS_TYPE, FLAT_U8, PARAMS_NONE),
	};

	if (!node.op || is_source(node.op) != sources ||
	    (node.op->params == PARAMS_INPUT && scope->import->depth))
		return;
	triga_graph_set_origin(node.graph, flat_string(table, OP_NAME), node.op->name);
	if (node.params_type)
		node.params = flat_table(table, OP_PARAMS);
	if (node.op->params && node.params_type && node.params_type != node.op->params)
		node_refuse(&node, "parameters of type %d are not supported", node.params_type);
	lower(scope, &node, index);
}

/* Old converters let an op write over its input. The name is the last writer's. */
static void find_last_writers(struct mnn_scope *scope, size_t index)
{
	struct flat_table op = flat_table_at(scope->ops, index);
	struct flat_vector outputs = flat_vector(op, OP_OUTPUTS, FLAT_I32);

	if (!flat_spend(&scope->import->file, outputs.count))
		return;
	for (size_t i = 0; i < outputs.count; i++) {
		uint64_t tensor = flat_int_at(outputs, i);
		bool is_input = flat_number(op, OP_PARAMS_TYPE, FLAT_U8, 0) == PARAMS_INPUT;

		if (tensor >= scope->names.count || scope->tensors[tensor].is_input)
			continue;
		scope->tensors[tensor].last_writer = index + 1;
		scope->tensors[tensor].is_input = is_input;
	}
}

/* Inputs and constants may stand after their readers. */
void mnn_scope_add(struct mnn_scope *scope)
{
	struct triga_graph *graph = scope->import->graph;

	for (size_t i = 0; i < scope->ops.count && !triga_graph_status(graph); i++)
		find_last_writers(scope, i);
	for (size_t i = 0; i < scope->ops.count && !triga_graph_status(graph); i++)
		add_op(scope, i, true);
	for (size_t i = 0; i < scope->ops.count && !triga_graph_status(graph); i++)
		add_op(scope, i, false);
}
