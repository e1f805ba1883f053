// SPDX-License-Identifier: MIT
/* Subgraphs, each of which is added anew wherever it is used. */
#include <stdlib.h>

#include "tflite/import.h"

#define MAX_DEPTH 32

/* What a node costs of the reader's budget, so that calls cannot multiply them without bound. */
#define NODE_STEPS 32

void *tflite_alloc(struct tflite_import *import, size_t count, size_t size)
{
	void *memory;

	if (triga_graph_status(import->graph) || !flat_spend(&import->file, count))
		return NULL;
	memory = calloc(count + 1, size);
	if (!memory)
		triga_graph_fail(import->graph, -ENOMEM, "out of memory");
	return memory;
}

static void check_nesting(const struct tflite_scope *scope)
{
	int depth = 0;

	for (const struct tflite_scope *outer = scope->outer; outer; outer = outer->outer) {
		if (outer->index == scope->index)
			triga_graph_fail(scope->graph, -ELOOP, "subgraph %" PRId64 " uses itself",
					 scope->index);
		depth++;
	}
	if (depth > MAX_DEPTH)
		triga_graph_fail(scope->graph, -E2BIG, "subgraphs are nested past the limit of %d",
				 MAX_DEPTH);
}

bool scope_enter(struct tflite_scope *scope, struct tflite_import *import, int64_t index)
{
	struct flat_table subgraph = flat_table_at(import->subgraphs, index);

	*scope = (struct tflite_scope){
		.import = import,
		.graph = import->graph,
		.outer = import->scope,
		.index = index,
		.subgraph = subgraph,
		.declared = flat_vector(subgraph, SUBGRAPH_TENSORS, FLAT_OFFSET),
		.inputs = flat_vector(subgraph, SUBGRAPH_INPUTS, FLAT_I32),
		.outputs = flat_vector(subgraph, SUBGRAPH_OUTPUTS, FLAT_I32),
	};
	import->scope = scope;
	if (!flat_present(subgraph))
		triga_graph_fail(import->graph, -EINVAL, "there is no subgraph %" PRId64, index);
	check_nesting(scope);
	scope->tensors = tflite_alloc(import, scope->declared.count, sizeof(*scope->tensors));
	return scope->tensors;
}

void scope_leave(struct tflite_scope *scope)
{
	scope->import->scope = scope->outer;
	free(scope->tensors);
}

void scope_add_nodes(struct tflite_scope *scope)
{
	struct flat_vector list = flat_vector(scope->subgraph, SUBGRAPH_OPERATORS, FLAT_OFFSET);

	for (size_t i = 0; i < list.count && !triga_graph_status(scope->graph); i++) {
		if (flat_spend(list.file, NODE_STEPS))
			tflite_add_node(scope, flat_table_at(list, i));
	}
}

static void run_scope(struct tflite_scope *scope, const struct tflite_tensor *arguments,
		      size_t argument_count, struct tflite_tensor *results, size_t result_count)
{
	if (scope->inputs.count != argument_count || scope->outputs.count != result_count) {
		triga_graph_fail(scope->graph, -EINVAL,
				 "subgraph %" PRId64
				 " has %zu inputs and %zu outputs, but needs %zu and %zu",
				 scope->index, scope->inputs.count, scope->outputs.count,
				 argument_count, result_count);
		return;
	}
	for (size_t i = 0; i < argument_count; i++)
		tensor_write(scope, flat_int_at(scope->inputs, i), arguments[i]);
	scope_add_nodes(scope);
	for (size_t i = 0; i < result_count; i++)
		results[i] = tensor_read(scope, flat_int_at(scope->outputs, i));
}

void tflite_call(struct tflite_import *import, int64_t index, const struct tflite_tensor *arguments,
		 size_t argument_count, struct tflite_tensor *results, size_t result_count)
{
	struct tflite_scope scope;

	if (scope_enter(&scope, import, index))
		run_scope(&scope, arguments, argument_count, results, result_count);
	scope_leave(&scope);
}
