// SPDX-License-Identifier: MIT
/* If and Loop. */
#include <triga/flow.h>

#include "onnx/sequence.h"

/* The tensors as which an object leaves a block. Those that it lacks are NULL. */
enum slot {
	SLOT_DATA,
	SLOT_SHAPES,
	SLOT_PRESENT,
	SLOTS
};

static void to_slots(struct onnx_node *node, struct onnx_object object,
		     const struct triga_value **slots)
{
	const struct onnx_sequence *packed = sequence_pack(node, object.sequence);

	slots[SLOT_DATA] = packed ? packed->elements : object.tensor;
	slots[SLOT_SHAPES] = packed ? packed->shapes : NULL;
	slots[SLOT_PRESENT] = object.present;
}

/* @rank: of a sequence's items. */
static struct onnx_object from_slots(struct onnx_node *node, const struct triga_value *const *slots,
				     int rank)
{
	struct onnx_sequence packed = { triga_value_type(slots[SLOT_DATA]), rank, slots[SLOT_DATA],
					slots[SLOT_SHAPES] };

	if (!packed.shapes)
		return (struct onnx_object){ slots[SLOT_DATA], NULL, slots[SLOT_PRESENT] };
	return (struct onnx_object){ NULL, sequence_make(node, packed), slots[SLOT_PRESENT] };
}

static int item_rank(struct onnx_object object)
{
	return object.sequence ? object.sequence->rank : NO_RANK;
}

struct check {
	struct onnx_node *node;
	const struct triga_value *x;
	const char *cause;
};

static void build_check(void *user, bool holds, const struct triga_value **results)
{
	const struct check *check = user;

	results[0] = holds ? check->x : node_invalid(check->node, "%s", check->cause);
}

const struct triga_value *node_check(struct onnx_node *node, const struct triga_value *condition,
				     const struct triga_value *x, const char *cause)
{
	triga_graph_add_if(node->graph, condition, build_check, &(struct check){ node, x, cause },
			   &x, 1);
	return x;
}

const struct triga_value *node_move_first_axis(struct onnx_node *node, const struct triga_value *x,
					       int64_t axis)
{
	int32_t perm[TRIGA_MAX_RANK];
	int rank, place;

	if (!axis)
		return x;
	rank = node_rank(node, x, 1);
	place = node_axis(node, axis, rank);
	for (int i = 0; i < rank; i++)
		perm[i] = i < place ? i + 1 : i;
	perm[place] = 0;
	return triga_graph_add_transpose(node->graph, x, perm, rank);
}

/* branches: by the condition. decided: that is a constant, so the objects leave as they are. */
struct choice {
	struct onnx_node *node;
	const struct onnx_attribute *branches[2];
	bool decided;
	int *ranks;
};

static void build_branch(void *user, bool truth, const struct triga_value **slots)
{
	const struct choice *choice = user;
	struct onnx_node *node = choice->node;

	onnx_add_subgraph(node->import, choice->branches[truth], NULL, 0, node->results,
			  node->output_count);
	for (size_t i = 0; i < node->output_count && !choice->decided; i++) {
		to_slots(node, node->results[i], slots + i * SLOTS);
		choice->ranks[i] = ranks_join(choice->ranks[i], item_rank(node->results[i]));
	}
}

static const struct triga_value *lower_if(struct onnx_node *node)
{
	const struct triga_value *condition = node_input(node, 0);
	struct onnx_pool *scratch = &node->import->scratch;
	size_t count = node->output_count;
	struct choice choice = {
		node,
		{ node_graph(node, "else_branch"), node_graph(node, "then_branch") },
		triga_value_is_constant(condition),
		onnx_alloc(scratch, count, sizeof(int)),
	};
	const struct triga_value **slots = onnx_alloc(scratch, count * SLOTS, sizeof(void *));

	if (!slots || !choice.ranks)
		return NULL;
	for (size_t i = 0; i < count; i++)
		choice.ranks[i] = NO_RANK;
	triga_graph_add_if(node->graph, condition, build_branch, &choice, slots, count * SLOTS);
	for (size_t i = 0; i < count && !choice.decided; i++)
		node->results[i] = from_slots(node, slots + i * SLOTS, choice.ranks[i]);
	return NULL;
}

/* Before the variables, a Loop has two inputs, as has its body; that has one output there. */
#define LEADING_INPUTS 2
#define LEADING_OUTPUTS 1

/* inputs, outputs: the body's. ranks: of each variable's items after the loop. */
struct repetition {
	struct onnx_node *node;
	const struct onnx_attribute *body;
	struct wire_span graph;
	size_t variables;
	size_t stacks;
	struct onnx_object *inputs;
	struct onnx_object *outputs;
	int *ranks;
};

/* A body may declare the number and the condition as vectors. @rest holds its inputs. */
static struct onnx_object as_declared(struct triga_graph *graph, struct wire_span *rest,
				      const struct triga_value *scalar)
{
	struct triga_shape shape = { 0 };
	struct wire_field info;

	if (wire_next(rest, GRAPH_INPUT, &info))
		onnx_declared_shape(graph, wire_bytes(info.span, INFO_TYPE), &shape);
	if (shape.rank == 1)
		scalar = triga_graph_add_reshape(graph, scalar, TRIGA_SHAPE(1));
	return (struct onnx_object){ scalar };
}

static const struct triga_value *body_tensor(const struct repetition *loop, size_t index)
{
	if (!object_is_tensor(loop->outputs[index]))
		return node_invalid(loop->node, "output %zu of its body must be a tensor", index);
	return loop->outputs[index].tensor;
}

/* A sequence that has only grown at its end is appended to, not copied. */
static void pass_on(struct repetition *loop, size_t index, struct triga_iteration *iteration)
{
	struct onnx_object before = loop->inputs[LEADING_INPUTS + index];
	struct onnx_object after = loop->outputs[LEADING_OUTPUTS + index];
	const struct triga_value **next = iteration->next + index * SLOTS;
	struct onnx_node *node = loop->node;
	struct onnx_sequence added;

	if (!before.sequence != !after.sequence)
		node_invalid(node, "its body changes the kind of variable %zu", index);
	if (!before.present)
		after = node_unwrap(node, after);
	else if (!after.present)
		after.present = triga_graph_add_scalar(node->graph, TRIGA_BOOL, 1);
	if (!before.sequence || !after.sequence ||
	    after.sequence->shapes != before.sequence->shapes) {
		to_slots(node, after, next);
		return;
	}
	next[SLOT_PRESENT] = after.present;
	added = *after.sequence;
	added.elements = NULL;
	added.shapes = NULL;
	if (added.count)
		to_slots(node, (struct onnx_object){ .sequence = &added },
			 iteration->appended + index * SLOTS);
}

static void build_iteration(void *user, struct triga_iteration *iteration)
{
	struct repetition *loop = user;
	struct onnx_node *node = loop->node;
	struct wire_span declared = loop->graph;

	loop->inputs[0] = as_declared(node->graph, &declared, iteration->number);
	loop->inputs[1] = as_declared(node->graph, &declared,
				      triga_graph_add_scalar(node->graph, TRIGA_BOOL, 1));
	for (size_t i = 0; i < loop->variables; i++)
		loop->inputs[LEADING_INPUTS + i] =
			from_slots(node, iteration->carried + i * SLOTS,
				   item_rank(node_object(node, LEADING_INPUTS + i)));
	onnx_add_subgraph(node->import, loop->body, loop->inputs, LEADING_INPUTS + loop->variables,
			  loop->outputs, LEADING_OUTPUTS + loop->variables + loop->stacks);
	iteration->condition = body_tensor(loop, 0);
	for (size_t i = 0; i < loop->variables; i++) {
		loop->ranks[i] = ranks_join(item_rank(loop->inputs[LEADING_INPUTS + i]),
					    item_rank(loop->outputs[LEADING_OUTPUTS + i]));
		pass_on(loop, i, iteration);
	}
	for (size_t i = 0; i < loop->stacks; i++)
		iteration->stacked[i] = body_tensor(loop, LEADING_OUTPUTS + loop->variables + i);
}

static void build_alternative(void *user, bool truth, const struct triga_value **results)
{
	results[0] = ((const struct triga_value **)user)[truth];
}

/* After no iteration, only the body's declaration @info can tell the other dimensions. */
static const struct triga_value *
shape_if_empty(struct triga_graph *graph, const struct triga_value *stack, struct wire_span info)
{
	const struct triga_value *alternatives[2] = { stack };
	struct triga_shape item, empty;
	bool tells_more = false;

	onnx_declared_shape(graph, wire_bytes(info, INFO_TYPE), &item);
	empty = (struct triga_shape){ .rank = item.rank + 1 };
	if (item.rank < 0 || empty.rank > TRIGA_MAX_RANK || dims_differ(rank_of(stack), empty.rank))
		return stack;
	for (int axis = 1; axis < empty.rank; axis++) {
		int64_t dim = dim_of(stack, axis);

		tells_more |= dim == TRIGA_UNKNOWN && item.dims[axis - 1] > 0;
		dim = dim == TRIGA_UNKNOWN ? item.dims[axis - 1] : dim;
		empty.dims[axis] = dim > 0 ? dim : 0;
	}
	if (!tells_more)
		return stack;
	alternatives[1] = triga_graph_add_constant(graph, triga_value_type(stack), &empty, NULL, 0);
	triga_graph_add_if(graph, emit_with(graph, TRIGA_EQUAL, emit_dim(graph, stack, 0), 0),
			   build_alternative, alternatives, &stack, 1);
	return stack;
}

static void give_results(const struct repetition *loop, const struct triga_value *const *slots)
{
	struct onnx_node *node = loop->node;
	struct wire_span declared = loop->graph;
	struct wire_field info;

	wire_next(&declared, GRAPH_OUTPUT, &info);
	for (size_t i = 0; i < node->output_count && wire_next(&declared, GRAPH_OUTPUT, &info);
	     i++) {
		if (i >= loop->variables) {
			node->results[i].tensor = shape_if_empty(
				node->graph, slots[loop->variables * (SLOTS - 1) + i], info.span);
			continue;
		}
		node->results[i] = from_slots(node, slots + i * SLOTS, loop->ranks[i]);
		/* The output has the type that the body gives it. */
		if (!loop->outputs[LEADING_OUTPUTS + i].present)
			node->results[i] = node_unwrap(node, node->results[i]);
	}
}

/* The body's condition counts even if the node has none, as in ONNX's own evaluator. */
static const struct triga_value *lower_loop(struct onnx_node *node)
{
	struct repetition loop = { node, node_graph(node, "body") };
	struct onnx_pool *scratch = &node->import->scratch;
	const struct triga_value **initial, **results;
	size_t outputs;

	if (!loop.body)
		return NULL;
	loop.graph = wire_bytes(loop.body->message, ATTRIBUTE_GRAPH);
	outputs = wire_count(loop.graph, GRAPH_OUTPUT);
	if (node->input_count > LEADING_INPUTS)
		loop.variables = node->input_count - LEADING_INPUTS;
	if (outputs < LEADING_OUTPUTS + loop.variables ||
	    outputs < LEADING_OUTPUTS + node->output_count)
		return node_invalid(node, "its body has only %zu outputs", outputs);
	loop.stacks = outputs - LEADING_OUTPUTS - loop.variables;
	loop.inputs = onnx_alloc(scratch, LEADING_INPUTS + loop.variables, sizeof(*loop.inputs));
	loop.outputs = onnx_alloc(scratch, outputs, sizeof(*loop.outputs));
	loop.ranks = onnx_alloc(scratch, loop.variables, sizeof(*loop.ranks));
	initial = onnx_alloc(scratch, loop.variables * SLOTS, sizeof(void *));
	results = onnx_alloc(scratch, loop.variables * SLOTS + loop.stacks, sizeof(void *));
	if (!loop.inputs || !loop.outputs || !loop.ranks || !initial || !results)
		return NULL;
	for (size_t i = 0; i < loop.variables; i++)
		to_slots(node, node_object(node, LEADING_INPUTS + i), initial + i * SLOTS);
	triga_graph_add_loop(node->graph,
			     TRIGA_OPTIONS(triga_loop, .trips = node_optional(node, 0),
					   .condition = node_optional(node, 1), .initial = initial,
					   .carried_count = loop.variables * SLOTS,
					   .stacked_count = loop.stacks, .body = build_iteration,
					   .user = &loop),
			     results);
	if (!triga_graph_status(node->graph))
		give_results(&loop, results);
	return NULL;
}

const struct onnx_op onnx_flow_ops[] = {
	{ "If", lower_if },
	{ "Loop", lower_loop, .takes_objects = true },
	{ 0 },
};
