// SPDX-License-Identifier: MIT
/* Branches and loops, whose subgraphs are found by name. */
#include <stdlib.h>
#include <string.h>

#include <triga/flow.h>

#include "mnn/node.h"

#define MAX_DEPTH 32
#define STRING_LIST_ITEMS 0

enum if_field {
	IF_THEN,
	IF_ELSE,
	IF_INPUT_NAMES,
	IF_OUTPUT_NAMES,
};

enum while_field {
	WHILE_CONDITION,
	WHILE_BODY,
};

struct call {
	struct mnn_scope scope;
	struct flat_vector inputs;
	struct flat_vector outputs;
};

static struct wire_span name_in(struct flat_table table, unsigned int field)
{
	const char *name = flat_string(table, field);

	return (struct wire_span){ (const uint8_t *)name, strlen(name) };
}

static struct flat_table find_subgraph(struct mnn_node *node, struct wire_span name)
{
	struct mnn_import *import = node->import;
	struct flat_vector list = flat_vector(import->net, NET_SUBGRAPHS, FLAT_OFFSET);
	struct catalogue_entry *entry;

	/* The first call lists them. Of two with one name, the earlier counts. */
	for (size_t i = import->subgraphs.count ? 0 : list.count; i--;) {
		entry = catalogue_add(&import->subgraphs, node->graph,
				      name_in(flat_table_at(list, i), SUBGRAPH_NAME));
		if (!entry)
			break;
		entry->number = i;
	}
	entry = catalogue_find(&import->subgraphs, name);
	if (!entry)
		node_invalid(node, "there is no subgraph \"%.600s\"", (const char *)name.data);
	return flat_table_at(list, entry ? entry->number : list.count);
}

static bool open_call(struct mnn_node *node, unsigned int name_field, struct call *call)
{
	struct flat_table subgraph = find_subgraph(node, name_in(node->params, name_field));

	if (node->import->depth == MAX_DEPTH)
		node_fail(node, -E2BIG, "subgraphs are nested over %d deep, or call themselves",
			  MAX_DEPTH);
	call->inputs = flat_vector(subgraph, SUBGRAPH_INPUTS, FLAT_I32);
	call->outputs = flat_vector(subgraph, SUBGRAPH_OUTPUTS, FLAT_I32);
	if (!mnn_scope_open(&call->scope, node->import,
			    flat_vector(subgraph, SUBGRAPH_OPS, FLAT_OFFSET),
			    flat_vector(subgraph, SUBGRAPH_TENSOR_NAMES, FLAT_OFFSET)))
		return false;
	mnn_read_ranges(&call->scope, flat_vector(subgraph, SUBGRAPH_TENSOR_NOTES, FLAT_OFFSET));
	return true;
}

static void bind(struct call *call, size_t place, const struct triga_value *value,
		 enum mnn_format format)
{
	struct mnn_tensor *tensor =
		mnn_scope_tensor(&call->scope, flat_int_at(call->inputs, place));

	if (tensor)
		*tensor = (struct mnn_tensor){ value, format };
}

static void make_call(struct mnn_node *node, struct call *call)
{
	node->import->depth++;
	mnn_scope_add(&call->scope);
	node->import->depth--;
	triga_graph_set_origin(node->graph, flat_string(node->table, OP_NAME), node->op->name);
}

static struct mnn_tensor result(struct mnn_node *node, struct call *call, size_t place)
{
	struct mnn_tensor *tensor = NULL;

	if (place < call->outputs.count)
		tensor = mnn_scope_tensor(&call->scope, flat_int_at(call->outputs, place));
	if (tensor && tensor->value)
		return *tensor;
	node_invalid(node, "its subgraph lacks an output");
	return (struct mnn_tensor){ 0 };
}

/* Where in @list the tensor called @name is; the list's length if it is not there. */
static size_t place_of(struct call *call, struct flat_vector list, const char *name)
{
	size_t place = 0;

	while (place < list.count && flat_spend(list.file, 1) &&
	       strcmp(flat_string_at(call->scope.names, flat_int_at(list, place)), name) != 0)
		place++;
	return place;
}

static struct flat_vector names_at(struct flat_vector lists, size_t index)
{
	return flat_vector(flat_table_at(lists, index), STRING_LIST_ITEMS, FLAT_OFFSET);
}

static void build_branch(void *user, bool truth, const struct triga_value **results)
{
	struct mnn_node *node = user;
	struct flat_vector input_names = flat_vector(node->params, IF_INPUT_NAMES, FLAT_OFFSET);
	struct flat_vector output_names = flat_vector(node->params, IF_OUTPUT_NAMES, FLAT_OFFSET);
	struct call call;

	if (!open_call(node, truth ? IF_THEN : IF_ELSE, &call))
		return;
	for (size_t i = 0; i < node->input_count; i++) {
		struct flat_vector names = names_at(input_names, i);

		for (size_t j = 0; j < names.count && !triga_graph_status(node->graph); j++) {
			size_t place = place_of(&call, call.inputs, flat_string_at(names, j));

			if (place < call.inputs.count)
				bind(&call, place, node->inputs[i], node->input_formats[i]);
		}
	}
	make_call(node, &call);
	for (size_t i = 0; i < node->output_count && !triga_graph_status(node->graph); i++) {
		const char *name = flat_string_at(names_at(output_names, i), !truth);
		struct mnn_tensor tensor = result(
			node, &call, output_names.count ? place_of(&call, call.outputs, name) : i);

		results[i] = tensor.value;
		node->output_formats[i] = tensor.format;
	}
	mnn_scope_close(&call.scope);
}

static const struct triga_value *is_positive(struct triga_graph *graph, const struct triga_value *x)
{
	return x ? emit_scalar(graph, emit_binary(graph, TRIGA_LESS, emit_like(graph, x, 0), x)) :
		   NULL;
}

static const struct triga_value *lower_if(struct mnn_node *node)
{
	const struct triga_value *condition = is_positive(node->graph, node_input(node, 0));

	node->inputs_read = node->input_count;
	node->own_formats = true;
	triga_graph_add_if(node->graph, condition, build_branch, node, node->outputs,
			   node->output_count);
	return node->outputs[0];
}

/*
 * As in ONNX, a body takes the iteration, the condition and the variables. It gives the last two,
 * and what is stacked.
 */
static void build_body(void *user, struct triga_iteration *iteration)
{
	struct mnn_node *node = user;
	struct triga_graph *graph = node->graph;
	size_t carried = node->input_count - 2;
	struct call call;

	if (!open_call(node, WHILE_BODY, &call))
		return;
	if (call.inputs.count != node->input_count)
		node_invalid(node, "it has %zu inputs, but its body has %zu", node->input_count,
			     call.inputs.count);
	bind(&call, 0, emit_cast(graph, iteration->number, TRIGA_INT32), MNN_NCHW);
	bind(&call, 1, node->inputs[1], node->input_formats[1]);
	for (size_t i = 0; i < carried && !triga_graph_status(graph); i++)
		bind(&call, i + 2, iteration->carried[i], node->input_formats[i + 2]);
	make_call(node, &call);
	iteration->condition = is_positive(graph, result(node, &call, 0).value);
	for (size_t i = 0; i < node->output_count && !triga_graph_status(graph); i++) {
		struct mnn_tensor tensor = result(node, &call, i + 1);

		if (i < carried)
			iteration->next[i] = tensor.value;
		else
			iteration->stacked[i - carried] = tensor.value;
		node->output_formats[i] = tensor.format;
	}
	mnn_scope_close(&call.scope);
}

static const struct triga_value *lower_while(struct mnn_node *node)
{
	struct triga_loop loop = { .size = sizeof(loop), .body = build_body, .user = node };

	if (flat_has(node->params, WHILE_CONDITION))
		return node_refuse(
			node,
			"TensorFlow's form, with a subgraph for the condition, is not supported");
	if (node->input_count < 2 || node->output_count + 2 < node->input_count)
		return node_invalid(node, "it has %zu inputs and %zu outputs", node->input_count,
				    node->output_count);
	loop.trips = node_input(node, 0);
	loop.condition = is_positive(node->graph, node_input(node, 1));
	loop.initial = node->inputs + 2;
	loop.carried_count = node->input_count - 2;
	loop.stacked_count = node->output_count - loop.carried_count;
	node->inputs_read = node->input_count;
	node->own_formats = true;
	triga_graph_add_loop(node->graph, &loop, node->outputs);
	return node->outputs[0];
}

const struct mnn_op mnn_flow_ops[] = {
	{ "If", lower_if, PARAMS_IF },
	{ "While", lower_while, PARAMS_WHILE },
	{ 0 },
};
