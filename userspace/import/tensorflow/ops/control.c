// SPDX-License-Identifier: MIT
/* Ops that only hand values on, and those that call functions. A call is inlined. */
#include <stdlib.h>

#include <triga/flow.h>

#include "tensorflow/node.h"

static const struct triga_value *lower_identity(struct node *node)
{
	return node_give_item(node, node_item(node, 0));
}

/* It has a message to print or to fail with, and perhaps more inputs for that. */
static const struct triga_value *lower_remark(struct node *node)
{
	node_skip(node, "message first_n summarize");
	node->inputs_read = node->input_count;
	return lower_identity(node);
}

static const struct triga_value *lower_ensure_shape(struct node *node)
{
	const struct triga_value *x = node_input(node, 0);
	struct triga_shape shape;

	shape_read(node->graph, node_bytes(node, "shape", VALUE_SHAPE), &shape);
	if (shape.rank != TRIGA_UNKNOWN)
		x = tf_with_rank(node->graph, x, shape.rank);
	for (int axis = 0; axis < shape.rank; axis++) {
		if (shape.dims[axis] >= 0)
			x = tf_with_length(node->graph, x, axis,
					   EMIT_INTS(node->graph, shape.dims[axis]));
	}
	return x;
}

/* Copy the inputs from @first on. */
static void read_items(struct node *node, size_t first, struct item *items)
{
	for (size_t i = first; items && i < node->input_count; i++)
		items[i - first] = node_item(node, i);
}

static const struct triga_value *lower_identities(struct node *node)
{
	read_items(node, 0, result_items(node->import, node->result, node->input_count));
	return NULL;
}

/* A function of @arguments that is ready to be called; NULL on failure. */
static struct body *find_function(struct node *node, struct wire_span name, size_t arguments)
{
	struct body *function = library_find(node->import, name);

	if (!function)
		return node_invalid(node, "function \"%.*s\" is not in the file", NAME_ARGS(name));
	if (function->running)
		return node_refuse(node, "function \"%.*s\" calls itself", NAME_ARGS(name));
	if (!body_read(node->import, function))
		return NULL;
	if (function->argument_count != arguments)
		return node_invalid(node, "function \"%.*s\" takes %zu arguments, not %zu",
				    NAME_ARGS(name), function->argument_count, arguments);
	return function;
}

static struct body *node_function(struct node *node, const char *attribute, size_t arguments)
{
	struct wire_span callee = node_bytes(node, attribute, VALUE_FUNCTION);

	return find_function(node, wire_bytes(callee, CALLEE_NAME), arguments);
}

static bool returns(struct node *node, const struct body *function, size_t count)
{
	if (function && function->result_count != count)
		triga_graph_fail(node->graph, -EINVAL, "function \"%.*s\" has %zu results, not %zu",
				 NAME_ARGS(function->name), function->result_count, count);
	return function && function->result_count == count;
}

static void call(struct node *node, struct body *function, const struct item *arguments,
		 struct item *results)
{
	struct scope scope = scope_open(node->scope);

	function->running = true;
	for (size_t i = 0; i < function->argument_count; i++)
		scope_set(&scope, &function->vertices[i], arguments[i]);
	for (size_t i = 0; i < function->result_count; i++)
		results[i] = scope_require(&scope, function->results[i]);
	function->running = false;
	scope_close(&scope);
	set_origin(node->import, node->vertex);
}

/* The inputs from @first on, in memory to free(). */
static struct item *read_arguments(struct node *node, size_t first)
{
	struct item *arguments = import_alloc(node->import, node->input_count, sizeof(*arguments));

	read_items(node, first, arguments);
	return arguments;
}

static const struct triga_value *call_on_inputs(struct node *node, struct body *function)
{
	struct item *arguments = function ? read_arguments(node, 0) : NULL;

	if (arguments && result_items(node->import, node->result, function->result_count))
		call(node, function, arguments, node->result->items);
	free(arguments);
	return NULL;
}

static const struct triga_value *lower_call(struct node *node)
{
	node_skip(node, "config config_proto executor_type");
	return call_on_inputs(node, node_function(node, "f", node->input_count));
}

static const struct triga_value *lower_direct_call(struct node *node)
{
	struct wire_span name = wire_bytes(node->vertex->message, NODE_OP);

	return call_on_inputs(node, find_function(node, name, node->input_count));
}

const struct op direct_call_op = { "call", lower_direct_call, .outputs = "" };

/* A scalar is true unless it is 0, and any other tensor unless it is empty. */
static const struct triga_value *to_truth(struct triga_graph *graph, const struct triga_value *x)
{
	const struct triga_value *size, *rank, *any;

	if (!rank_of(x))
		return emit_cast(graph, x, TRIGA_BOOL);
	size = emit_cast(graph, emit_extent(graph, x, 0, TO_END), TRIGA_BOOL);
	if (rank_of(x) != TRIGA_UNKNOWN)
		return size;
	rank = emit_shape(graph, emit_shape(graph, x));
	any = emit_reduce(graph, TRIGA_REDUCE_MAX, emit_cast(graph, x, TRIGA_BOOL), NULL, false);
	return emit_select(graph, emit_with(graph, TRIGA_EQUAL, rank, 0), any, size);
}

/* rest: of a Case, the branches after the one that is tested, whose number is @index. */
struct branching {
	struct node *node;
	const struct item *arguments;
	struct body *functions[2];
	struct wire_span rest;
	int index;
};

static void build_if(void *user, bool truth, struct item *items)
{
	const struct branching *branching = user;

	call(branching->node, branching->functions[truth], branching->arguments, items);
}

static const struct triga_value *lower_if(struct node *node)
{
	const struct triga_value *condition = to_truth(node->graph, node_input(node, 0));
	struct item *arguments = read_arguments(node, 1);
	struct branching branching = { node, arguments };
	struct body *yes = node_function(node, "then_branch", node->input_count - 1);

	node_skip(node, "output_shapes");
	branching.functions[true] = yes;
	branching.functions[false] = node_function(node, "else_branch", node->input_count - 1);
	if (yes && returns(node, branching.functions[false], yes->result_count) &&
	    result_items(node->import, node->result, yes->result_count))
		add_choice(node->import, condition, build_if, &branching, node->result->items,
			   yes->result_count);
	free(arguments);
	return NULL;
}

static struct body *take_branch(struct node *node, struct wire_span *rest)
{
	struct wire_field callee;

	if (!wire_next(rest, LIST_FUNCTION, &callee))
		return node_invalid(node, "it has no branches");
	return find_function(node, wire_bytes(callee.span, CALLEE_NAME), node->input_count - 1);
}

/* Each branch is a choice between itself and the rest. The last takes any other index. */
static void build_case(void *user, bool truth, struct item *items)
{
	const struct branching *outer = user;
	struct branching inner = *outer;
	struct node *node = outer->node;
	size_t count = node->result->item_count;

	if (truth) {
		build_if(user, truth, items);
		return;
	}
	inner.index++;
	inner.functions[true] = take_branch(node, &inner.rest);
	if (inner.index >= TRIGA_MAX_NESTING)
		triga_graph_fail(node->graph, -E2BIG, "it has more branches than the limit of %d",
				 TRIGA_MAX_NESTING);
	if (!returns(node, inner.functions[true], count))
		return;
	if (!wire_count(inner.rest, LIST_FUNCTION))
		build_if(&inner, true, items);
	else
		add_choice(node->import,
			   emit_with(node->graph, TRIGA_EQUAL, node_input(node, 0), inner.index),
			   build_case, &inner, items, count);
}

static const struct triga_value *lower_case(struct node *node)
{
	struct wire_span branches = node_bytes(node, "branches", VALUE_LIST);
	struct branching branching = { node, .rest = branches, .index = -1 };
	struct body *first = node_input(node, 0) ? take_branch(node, &branches) : NULL;
	struct item *arguments = read_arguments(node, 1);

	node_skip(node, "output_shapes");
	branching.arguments = arguments;
	if (first && result_items(node->import, node->result, first->result_count))
		build_case(&branching, false, node->result->items);
	free(arguments);
	return NULL;
}

struct while_loop {
	struct node *node;
	struct body *condition;
	struct body *body;
};

static const struct triga_value *test_while(void *user, const struct item *items)
{
	const struct while_loop *loop = user;
	struct item truth = { 0 };

	call(loop->node, loop->condition, items, &truth);
	return to_truth(loop->node->graph, item_tensor(loop->node->graph, truth));
}

static void step_while(void *user, const struct item *items, struct item *next)
{
	const struct while_loop *loop = user;

	call(loop->node, loop->body, items, next);
}

static const struct triga_value *lower_while(struct node *node)
{
	size_t count = node->input_count;
	struct while_loop functions = { node, node_function(node, "cond", count),
					node_function(node, "body", count) };
	struct loop loop = { .test = test_while, .step = step_while, .user = &functions };

	node_skip(node, "output_shapes parallel_iterations");
	if (returns(node, functions.condition, 1) && returns(node, functions.body, count) &&
	    loop_init(&loop, node->import, count) &&
	    result_items(node->import, node->result, count)) {
		read_items(node, 0, loop.items);
		for (size_t i = 0; i < count; i++)
			loop.fixed[i] = edge_origin(functions.body->results[i]).from ==
					&functions.body->vertices[i];
		loop_add(&loop);
		for (size_t i = 0; i < count; i++)
			node->result->items[i] = loop.items[i];
	}
	loop_release(&loop);
	return NULL;
}

#define SWITCH_OUTPUTS "output_false output_true"

const struct op control_ops[] = {
	{ "Assert", .role = ROLE_EFFECT },
	{ "Case", lower_case },
	{ "CheckNumerics", lower_remark },
	{ "CheckNumericsV2", lower_remark },
	{ "ControlTrigger", .role = ROLE_EFFECT },
	{ "DeepCopy", lower_identity },
	{ "EnsureShape", lower_ensure_shape },
	{ "Enter", .role = ROLE_ENTER },
	{ "Exit", .role = ROLE_EXIT },
	{ "GuaranteeConst", lower_identity },
	{ "HistogramSummary", .role = ROLE_EFFECT },
	{ "Identity", lower_identity, .role = ROLE_FORWARD },
	{ "IdentityN", lower_identities, .role = ROLE_FORWARD },
	{ "If", lower_if },
	{ "ImageSummary", .role = ROLE_EFFECT },
	{ "LoopCond", .role = ROLE_LOOP_CONDITION },
	{ "Merge", .role = ROLE_MERGE, "output value_index" },
	{ "MergeSummary", .role = ROLE_EFFECT },
	{ "NextIteration", .role = ROLE_NEXT_ITERATION },
	{ "NoOp", .role = ROLE_EFFECT },
	{ "PartitionedCall", lower_call },
	{ "PreventGradient", lower_remark },
	{ "Print", lower_remark },
	{ "PrintV2", .role = ROLE_EFFECT },
	{ "RefIdentity", lower_identity, .role = ROLE_FORWARD },
	{ "RefSwitch", .role = ROLE_SWITCH, SWITCH_OUTPUTS },
	{ "ScalarSummary", .role = ROLE_EFFECT },
	{ "Snapshot", lower_identity },
	{ "StatefulPartitionedCall", lower_call },
	{ "StatelessCase", lower_case },
	{ "StatelessIf", lower_if },
	{ "StatelessWhile", lower_while },
	{ "StopGradient", lower_identity },
	{ "Switch", .role = ROLE_SWITCH, SWITCH_OUTPUTS },
	{ "While", lower_while },
	{ "_SwitchN", .role = ROLE_SWITCH },
	{ 0 },
};
