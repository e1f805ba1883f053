// SPDX-License-Identifier: MIT
/* A graph's life, its sticky failure, and the accessors of graphs and nodes. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "ir/constant.h"
#include "ir/op.h"

int triga_graph_create(struct triga_graph **graph)
{
	*graph = calloc(1, sizeof(**graph));
	if (!*graph)
		return out_of_memory();
	(*graph)->layout = TRIGA_NCHW;
	return 0;
}

int triga_graph_create_trial(const struct triga_graph *real, struct triga_graph **graph)
{
	int err = triga_graph_create(graph);

	if (err)
		return err;
	(*graph)->fold_allowance = real->fold_allowance;
	(*graph)->importing = real->importing;
	return 0;
}

void triga_graph_destroy(struct triga_graph *graph)
{
	if (!graph)
		return;
	for (size_t i = 0; i < graph->value_count; i++)
		constant_put(graph->values[i]->constant);
	graph_unmap_files(graph);
	arena_free(&graph->arena);
	free(graph);
}

int triga_graph_status(const struct triga_graph *graph)
{
	return graph->status;
}

void *graph_abandon(struct triga_graph *graph, int code)
{
	if (!graph->status)
		graph->status = code;
	return NULL;
}

static int origin_fail(const struct origin *origin, int code)
{
	if (!origin->name[0])
		return triga_fail_in(code, "node %zu (%.100s)", origin->index, origin->type);
	return triga_fail_in(code, "node \"%.600s\" (%.100s)", origin->name, origin->type);
}

int triga_graph_fail(struct triga_graph *graph, int code, const char *format, ...)
{
	char text[ERROR_TEXT_BYTES];
	va_list arguments;

	if (graph->status)
		return graph->status;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	graph->status = triga_fail(code, "%s", text);
	return graph->origin.name ? origin_fail(&graph->origin, code) : code;
}

int triga_node_fail(const struct triga_node *node, int code)
{
	return origin_fail(&node->origin, code);
}

size_t triga_graph_node_count(const struct triga_graph *graph)
{
	return graph->node_count;
}

size_t triga_graph_value_count(const struct triga_graph *graph)
{
	return graph->value_count;
}

size_t triga_graph_input_count(const struct triga_graph *graph)
{
	return graph->input_count;
}

size_t triga_graph_output_count(const struct triga_graph *graph)
{
	return graph->output_count;
}

const struct triga_node *triga_graph_node(const struct triga_graph *graph, size_t index)
{
	return index < graph->node_count ? graph->nodes[index] : NULL;
}

const struct triga_value *triga_graph_value(const struct triga_graph *graph, size_t index)
{
	return index < graph->value_count ? graph->values[index] : NULL;
}

const struct triga_value *triga_graph_input(const struct triga_graph *graph, size_t index)
{
	return index < graph->input_count ? graph->inputs[index] : NULL;
}

const struct triga_value *triga_graph_output(const struct triga_graph *graph, size_t index)
{
	return index < graph->output_count ? graph->outputs[index] : NULL;
}

bool triga_graph_metadata(const struct triga_graph *graph, size_t index, const char **key,
			  const char **text)
{
	if (index >= graph->metadata_count)
		return false;
	*key = graph->metadata[2 * index];
	*text = graph->metadata[2 * index + 1];
	return true;
}

size_t triga_node_index(const struct triga_node *node)
{
	return node->index;
}

enum triga_op triga_node_op(const struct triga_node *node)
{
	return node->op;
}

const char *triga_node_type(const struct triga_node *node)
{
	const struct op_descriptor *op = op_of(node);

	return op->type ? op->type(node) : op->name;
}

const char *triga_node_name(const struct triga_node *node)
{
	return node->origin.name;
}

const char *triga_node_source_type(const struct triga_node *node)
{
	return node->origin.type;
}

size_t triga_node_source_index(const struct triga_node *node)
{
	return node->origin.index;
}

const void *triga_node_attrs(const struct triga_node *node)
{
	return &node->attrs;
}

bool triga_node_attrs_fit(const struct triga_node *node, size_t bytes)
{
	size_t ours = op_find(node->op)->attrs_bytes;

	return bytes >= ours || bytes_are_zero((const char *)&node->attrs + bytes, ours - bytes);
}

size_t triga_node_input_count(const struct triga_node *node)
{
	return node->input_count;
}

size_t triga_node_output_count(const struct triga_node *node)
{
	return node->output_count;
}

const struct triga_value *triga_node_input(const struct triga_node *node, size_t index)
{
	return node_input(node, index);
}

const struct triga_value *triga_node_output(const struct triga_node *node, size_t index)
{
	return index < node->output_count ? node->outputs[index] : NULL;
}

bool node_is_static(const struct triga_node *node)
{
	for (size_t i = 0; i < node->input_count; i++) {
		if (node->inputs[i] && !value_is_static(node->inputs[i]))
			return false;
	}
	for (size_t i = 0; i < node->output_count; i++) {
		if (!value_is_static(node->outputs[i]))
			return false;
	}
	return true;
}

uint64_t triga_node_flops(const struct triga_node *node)
{
	const struct op_descriptor *op = op_of(node);

	return op->flops && node_is_static(node) ? op->flops(node) : 0;
}
