// SPDX-License-Identifier: MIT
/* Ops that use other subgraphs, and resource variables. */
#include <stdlib.h>
#include <string.h>

#include <triga/flow.h>

#include "tflite/node.h"

enum {
	IF_THEN,
	IF_ELSE,
	IF_FIELDS,
	IF_OPTIONS = 92
};

enum {
	WHILE_CONDITION,
	WHILE_BODY,
	WHILE_FIELDS,
	WHILE_OPTIONS = 93
};

enum {
	CASE_BRANCHES,
	CASE_FIELDS,
	CASE_OPTIONS = MORE_OPTIONS + 23
};

enum {
	ONCE_SUBGRAPH,
	ONCE_FIELDS,
	ONCE_OPTIONS = 103
};

/* The name and attributes are for a kernel that does what the subgraph does. */
enum {
	COMPOSITE_SUBGRAPH = 1,
	COMPOSITE_FIELDS = 5,
	COMPOSITE_OPTIONS = MORE_OPTIONS + 21
};

enum {
	HANDLE_CONTAINER,
	HANDLE_NAME,
	HANDLE_FIELDS,
	HANDLE_OPTIONS = 111
};

#define MAX_CASES 32

/* The inputs from @first on, to free(); NULL on failure. */
static struct tflite_tensor *read_arguments(struct tflite_node *node, size_t first)
{
	struct tflite_tensor *arguments =
		tflite_alloc(node->scope->import, node->inputs.count, sizeof(*arguments));

	for (size_t i = first; arguments && i < node->inputs.count; i++)
		arguments[i - first] = node_tensor(node, i);
	return arguments;
}

static const struct triga_value *lower_composite(struct tflite_node *node)
{
	struct tflite_tensor *arguments = read_arguments(node, 0);

	if (arguments)
		tflite_call(node->scope->import, flat_int(node->options, COMPOSITE_SUBGRAPH, 0),
			    arguments, node->inputs.count, node->outputs, node->output_count);
	node_set_origin(node);
	free(arguments);
	return NULL;
}

static enum triga_binary join_of(const struct tflite_op *op)
{
	static const struct {
		const char *name;
		enum triga_binary join;
	} joins[] = {
		{ "ADD", TRIGA_ADD },	      { "STABLEHLO_ADD", TRIGA_ADD },
		{ "MUL", TRIGA_MUL },	      { "STABLEHLO_MULTIPLY", TRIGA_MUL },
		{ "MINIMUM", TRIGA_MIN },     { "STABLEHLO_MINIMUM", TRIGA_MIN },
		{ "MAXIMUM", TRIGA_MAX },     { "STABLEHLO_MAXIMUM", TRIGA_MAX },
		{ "LOGICAL_AND", TRIGA_AND }, { "STABLEHLO_AND", TRIGA_AND },
		{ "LOGICAL_OR", TRIGA_OR },
	};

	for (size_t i = 0; op && i < ARRAY_SIZE(joins); i++) {
		if (!strcmp(op->name, joins[i].name))
			return joins[i].join;
	}
	return TRIGA_BINARY_NONE;
}

enum triga_binary node_body(struct tflite_node *node, unsigned int field)
{
	struct tflite_import *import = node->scope->import;
	struct flat_table body =
		flat_table_at(import->subgraphs, flat_int(node->options, field, 0));
	struct flat_vector nodes = flat_vector(body, SUBGRAPH_OPERATORS, FLAT_OFFSET);
	struct flat_vector given = flat_vector(body, SUBGRAPH_INPUTS, FLAT_I32);
	struct flat_table only = flat_table_at(nodes, 0);
	struct flat_vector taken = flat_vector(only, OPERATOR_INPUTS, FLAT_I32);
	int64_t result = flat_int_at(flat_vector(body, SUBGRAPH_OUTPUTS, FLAT_I32), 0);
	uint64_t code = flat_number(only, OPERATOR_CODE, FLAT_U32, 0);
	enum triga_binary join = join_of(code < import->codes.count ? import->ops[code] : NULL);
	bool swapped = flat_int_at(taken, 0) != flat_int_at(given, 0);

	if (given.count == 2 && !nodes.count && result == flat_int_at(given, 1))
		return TRIGA_BINARY_NONE;
	if (given.count != 2 || nodes.count != 1 || !join || taken.count != 2 ||
	    flat_int_at(taken, swapped) != flat_int_at(given, 0) ||
	    flat_int_at(taken, !swapped) != flat_int_at(given, 1))
		triga_graph_fail(node->graph, -EOPNOTSUPP,
				 "its body must be one sum, product, extreme or logical op");
	return join;
}

static const struct triga_value *lower_call_once(struct tflite_node *node)
{
	struct tflite_import *import = node->scope->import;
	bool initialising = import->initialising;

	import->initialising = true;
	tflite_call(import, flat_int(node->options, ONCE_SUBGRAPH, 0), NULL, 0, NULL, 0);
	import->initialising = initialising;
	return NULL;
}

/* Use a subgraph inside a branch or loop. Its results go to the node's outputs. */
static void call_in_block(struct tflite_node *node, int64_t subgraph,
			  const struct tflite_tensor *arguments, size_t count)
{
	struct tflite_import *import = node->scope->import;

	import->blocks++;
	tflite_call(import, subgraph, arguments, count, node->outputs, node->output_count);
	import->blocks--;
	node_set_origin(node);
}

static const struct triga_value *plain_value(struct tflite_node *node, struct tflite_tensor tensor)
{
	if (tensor.imaginary || tensor.variable)
		return node_refuse(node, "it cannot choose or change complex numbers or handles");
	return tensor.value;
}

/* Subgraph @first if @selector is its number, and else one of the later ones. */
struct choice {
	struct tflite_node *node;
	const struct triga_value *selector;
	const struct tflite_tensor *arguments;
	const int64_t *subgraphs;
	size_t count;
	size_t first;
};

static void choose(const struct choice *choice, const struct triga_value **results);

static void build_branch(void *user, bool truth, const struct triga_value **results)
{
	struct choice rest = *(struct choice *)user;

	if (truth)
		rest.count = rest.first + 1;
	else
		rest.first++;
	choose(&rest, results);
}

static void choose(const struct choice *choice, const struct triga_value **results)
{
	struct tflite_node *node = choice->node;
	const struct triga_value *condition = choice->selector;

	if (choice->first + 1 == choice->count) {
		call_in_block(node, choice->subgraphs[choice->first], choice->arguments,
			      node->inputs.count - 1);
		for (size_t i = 0; i < node->output_count; i++)
			results[i] = plain_value(node, node->outputs[i]);
		return;
	}
	if (node->op->options == CASE_OPTIONS)
		condition = emit_with(node->graph, TRIGA_EQUAL, condition, (double)choice->first);
	triga_graph_add_if(node->graph, condition, build_branch, (void *)choice, results,
			   node->output_count);
}

static const struct triga_value *branch(struct tflite_node *node, const int64_t *subgraphs,
					size_t count)
{
	struct choice choice = { node, node_stored(node, 0), NULL, subgraphs, count };
	struct tflite_tensor *arguments = read_arguments(node, 1);
	const struct triga_value **results =
		tflite_alloc(node->scope->import, node->output_count, sizeof(void *));

	choice.arguments = arguments;
	if (results)
		choose(&choice, results);
	for (size_t i = 0; results && i < node->output_count; i++)
		node->outputs[i] = (struct tflite_tensor){ results[i] };
	free(results);
	free(arguments);
	return NULL;
}

static const struct triga_value *lower_if(struct tflite_node *node)
{
	int64_t subgraphs[] = { flat_int(node->options, IF_THEN, 0),
				flat_int(node->options, IF_ELSE, 0) };

	return branch(node, subgraphs, ARRAY_SIZE(subgraphs));
}

/* An index out of range takes the last branch. */
static const struct triga_value *lower_case(struct tflite_node *node)
{
	struct flat_vector list = flat_vector(node->options, CASE_BRANCHES, FLAT_I32);
	int64_t subgraphs[MAX_CASES];

	if (!list.count || list.count > MAX_CASES)
		return node_refuse(node, "it has %zu branches, but may have from 1 to %d",
				   list.count, MAX_CASES);
	for (size_t i = 0; i < list.count; i++)
		subgraphs[i] = flat_int_at(list, i);
	return branch(node, subgraphs, list.count);
}

/* initial: NULL for each of the @arguments that the body only passes on. */
struct loop {
	struct tflite_node *node;
	struct tflite_tensor *arguments;
	const struct triga_value **initial;
};

static const struct triga_value *goes_on(struct tflite_node *node,
					 const struct tflite_tensor *arguments)
{
	struct tflite_import *import = node->scope->import;
	struct tflite_tensor answer = { 0 };

	import->blocks++;
	tflite_call(import, flat_int(node->options, WHILE_CONDITION, 0), arguments,
		    node->inputs.count, &answer, 1);
	import->blocks--;
	node_set_origin(node);
	return plain_value(node, answer);
}

static void build_body(void *user, struct triga_iteration *iteration)
{
	struct loop *loop = user;
	struct tflite_node *node = loop->node;

	for (size_t i = 0; i < node->inputs.count; i++) {
		if (loop->initial[i])
			loop->arguments[i].value = iteration->carried[i];
	}
	call_in_block(node, flat_int(node->options, WHILE_BODY, 0), loop->arguments,
		      node->inputs.count);
	for (size_t i = 0; i < node->inputs.count; i++) {
		if (loop->initial[i])
			iteration->next[i] = plain_value(node, node->outputs[i]);
	}
	iteration->condition = goes_on(node, node->outputs);
}

static void add_loop(struct loop *loop, const struct triga_value **results)
{
	struct tflite_node *node = loop->node;
	struct flat_table body = flat_table_at(node->scope->import->subgraphs,
					       flat_int(node->options, WHILE_BODY, 0));
	struct flat_vector inputs = flat_vector(body, SUBGRAPH_INPUTS, FLAT_I32);
	struct flat_vector outputs = flat_vector(body, SUBGRAPH_OUTPUTS, FLAT_I32);
	struct triga_loop form = {
		.size = sizeof(form),
		.condition = goes_on(node, loop->arguments),
		.initial = loop->initial,
		.carried_count = node->inputs.count,
		.body = build_body,
		.user = loop,
	};

	for (size_t i = 0; i < node->inputs.count; i++) {
		if (flat_int_at(inputs, i) != flat_int_at(outputs, i))
			loop->initial[i] = plain_value(node, loop->arguments[i]);
	}
	triga_graph_add_loop(node->graph, &form, results);
	for (size_t i = 0; i < node->inputs.count; i++) {
		node->outputs[i] = loop->arguments[i];
		if (loop->initial[i])
			node->outputs[i].value = results[i];
	}
}

static const struct triga_value *lower_while(struct tflite_node *node)
{
	struct tflite_import *import = node->scope->import;
	const struct triga_value **results;
	struct loop loop = { node };

	if (node->inputs.count != node->output_count)
		return node_invalid(node, "it has %zu inputs, but %zu outputs", node->inputs.count,
				    node->output_count);
	loop.arguments = read_arguments(node, 0);
	loop.initial = tflite_alloc(import, node->inputs.count, sizeof(void *));
	results = tflite_alloc(import, node->inputs.count, sizeof(void *));
	if (loop.arguments && loop.initial && results)
		add_loop(&loop, results);
	free(results);
	free(loop.initial);
	free(loop.arguments);
	return NULL;
}

static const struct triga_value *lower_handle(struct tflite_node *node)
{
	struct tflite_import *import = node->scope->import;
	const char *container = flat_string(node->options, HANDLE_CONTAINER);
	const char *name = flat_string(node->options, HANDLE_NAME);
	struct tflite_variable *variable = import->variables;
	size_t steps = 1 + (strlen(name) + strlen(container)) / 64;

	while (variable && flat_spend(&import->file, steps) &&
	       (strcmp(variable->name, name) != 0 || strcmp(variable->container, container) != 0))
		variable = variable->next;
	if (!variable) {
		variable = tflite_alloc(import, 1, sizeof(*variable));
		if (!variable)
			return NULL;
		*variable = (struct tflite_variable){ import->variables, container, name };
		import->variables = variable;
	}
	if (node->output_count)
		node->outputs[0].variable = variable;
	return NULL;
}

static struct tflite_variable *read_handle(struct tflite_node *node)
{
	struct tflite_variable *variable = node_tensor(node, 0).variable;

	return variable ?: node_invalid(node, "input 0 is no variable's handle");
}

static const struct triga_value *lower_read(struct tflite_node *node)
{
	struct tflite_variable *variable = read_handle(node);

	if (variable && !variable->value)
		return node_invalid(node, "variable \"%.600s\" has no value yet", variable->name);
	return variable ? variable->value : NULL;
}

static const struct triga_value *lower_assign(struct tflite_node *node)
{
	struct tflite_import *import = node->scope->import;
	struct tflite_variable *variable = read_handle(node);

	if (import->blocks)
		return node_refuse(node, "a variable cannot be written in a branch or a loop");
	if (variable)
		variable->value = node_stored(node, 1);
	import->stateful |= !import->initialising;
	return NULL;
}

const struct tflite_op tflite_control_ops[] = {
	{ "ASSIGN_VARIABLE", lower_assign },
	{ "CALL_ONCE", lower_call_once, OPTIONS(ONCE) },
	{ "IF", lower_if, OPTIONS(IF) },
	{ "READ_VARIABLE", lower_read },
	{ "STABLEHLO_CASE", lower_case, OPTIONS(CASE) },
	{ "STABLEHLO_COMPOSITE", lower_composite, OPTIONS(COMPOSITE) },
	{ "VAR_HANDLE", lower_handle, OPTIONS(HANDLE) },
	{ "WHILE", lower_while, OPTIONS(WHILE) },
	{ 0 },
};
