// SPDX-License-Identifier: MIT
/* Scan: a loop over the slices of tensors. In opset 8, that in a loop over a batch. */
#include <triga/flow.h>

#include "onnx/sequence.h"

/**
 * struct scan - One pass over the slices.
 * @states: how many of the inputs and outputs are states, which come first.
 * @slices: how many inputs are scanned.
 * @stacks: how many outputs are stacked.
 * @inputs: the states' first values, and the tensors to scan.
 * @axes: for each of those tensors.
 * @backwards: likewise.
 * @length: an int64 scalar.
 * @arguments: room for the body's inputs, and then for its outputs.
 */
struct scan {
	struct onnx_node *node;
	const struct onnx_attribute *body;
	size_t states;
	size_t slices;
	size_t stacks;
	const struct triga_value **inputs;
	const int32_t *axes;
	const int32_t *backwards;
	const struct triga_value *length;
	struct onnx_object *arguments;
};

/* An attribute with @count numbers from @least to @most, which by default are zeros. */
static const int32_t *read_list(struct onnx_node *node, const char *name, size_t count,
				int32_t least, int32_t most)
{
	int32_t *list = onnx_alloc(&node->import->scratch, count, sizeof(*list));

	if (!list || !node_has(node, name))
		return list;
	if ((size_t)node_ints(node, name, least, list, (int)count) != count)
		return node_invalid(node, "attribute \"%s\" needs %zu values", name, count);
	for (size_t i = 0; i < count; i++) {
		if (list[i] > most)
			return node_invalid(node, "attribute \"%s\" has %d, but the most is %d",
					    name, list[i], most);
	}
	return list;
}

static const int32_t *read_axes(struct onnx_node *node, const char *name, size_t count)
{
	return read_list(node, name, count, -TRIGA_MAX_RANK, TRIGA_MAX_RANK - 1);
}

/* The length that @count tensors have along their @axes, or without those along @axis. */
static const struct triga_value *common_length(struct onnx_node *node,
					       const struct triga_value *const *tensors,
					       size_t count, const int32_t *axes, int axis)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *length = NULL;

	for (size_t i = 0; i < count; i++) {
		int along = axes ? axes[i] : axis;
		const struct triga_value *own;

		if (rank_of(tensors[i]) != TRIGA_UNKNOWN)
			along = node_axis(node, along, rank_of(tensors[i]));
		own = emit_scalar(graph, emit_dim(graph, tensors[i], along));
		length = !i ? own :
			      node_check(node, emit_binary(graph, TRIGA_EQUAL, length, own), length,
					 "its inputs differ in length");
	}
	return length;
}

static void build_step(void *user, struct triga_iteration *iteration)
{
	const struct scan *scan = user;
	size_t inputs = scan->states + scan->slices;
	struct onnx_object *outputs = scan->arguments + inputs;
	struct triga_graph *graph = scan->node->graph;

	for (size_t i = 0; i < scan->states; i++)
		scan->arguments[i] = (struct onnx_object){ iteration->carried[i] };
	for (size_t i = 0; i < scan->slices; i++) {
		const struct triga_value *place = iteration->number;

		if (scan->backwards[i])
			place = emit_binary(graph, TRIGA_SUB,
					    emit_with(graph, TRIGA_SUB, scan->length, 1), place);
		scan->arguments[scan->states + i] = (struct onnx_object){ emit_gather(
			graph, scan->inputs[scan->states + i], scan->axes[i], place) };
	}
	onnx_add_subgraph(scan->node->import, scan->body, scan->arguments, inputs, outputs,
			  scan->states + scan->stacks);
	for (size_t i = 0; i < scan->states + scan->stacks; i++) {
		if (!object_is_tensor(outputs[i]))
			node_invalid(scan->node, "output %zu of its body must be a tensor", i);
		if (i < scan->states)
			iteration->next[i] = outputs[i].tensor;
		else
			iteration->stacked[i - scan->states] = outputs[i].tensor;
	}
}

static void add_scan(struct scan *scan, const struct triga_value **results)
{
	triga_graph_add_loop(scan->node->graph,
			     TRIGA_OPTIONS(triga_loop, .trips = scan->length,
					   .initial = scan->inputs, .carried_count = scan->states,
					   .stacked_count = scan->stacks, .body = build_step,
					   .user = scan, .fixed_shapes = 1),
			     results);
}

/* Tell the graph the first dimension of @stack, where that is known before a run. */
static const struct triga_value *with_length(struct triga_graph *graph,
					     const struct triga_value *stack,
					     const struct triga_value *length)
{
	int64_t count;

	if (triga_value_ints(length, &count, 1) != 1)
		return stack;
	return emit_reshape(graph, TRIGA_RESHAPE_TO, stack,
			    EMIT_JOIN(graph, EMIT_INTS(graph, count),
				      emit_dims(graph, stack, 1, TO_END)));
}

static const struct triga_value *reversed(struct triga_graph *graph, const struct triga_value *x)
{
	const struct triga_value *back = EMIT_INTS(graph, -1);

	return triga_graph_add_node(
		graph, TRIGA_OP_SLICE, NULL, 0,
		TRIGA_INPUTS(x, back, EMIT_INTS(graph, -TO_END), EMIT_INTS(graph, 0), back), NULL);
}

static void scan_once(struct scan *scan)
{
	struct onnx_node *node = scan->node;
	const int32_t *axes = read_axes(node, "scan_output_axes", scan->stacks);
	const int32_t *backwards = read_list(node, "scan_output_directions", scan->stacks, 0, 1);
	const struct triga_value **stacks = node->outputs + scan->states;

	scan->axes = read_axes(node, "scan_input_axes", scan->slices);
	scan->backwards = read_list(node, "scan_input_directions", scan->slices, 0, 1);
	if (!axes || !backwards || !scan->axes || !scan->backwards)
		return;
	scan->length =
		common_length(node, scan->inputs + scan->states, scan->slices, scan->axes, 0);
	add_scan(scan, node->outputs);
	for (size_t i = 0; i < scan->stacks; i++) {
		stacks[i] = with_length(node->graph, stacks[i], scan->length);
		if (backwards[i])
			stacks[i] = reversed(node->graph, stacks[i]);
		stacks[i] = node_move_first_axis(node, stacks[i], axes[i]);
	}
}

/* @scan is for one item. lengths: of each item, or NULL. */
struct batch {
	struct scan *scan;
	const struct triga_value *const *inputs;
	const struct triga_value *lengths;
	const struct triga_value *longest;
};

static void build_item(void *user, struct triga_iteration *iteration)
{
	const struct batch *batch = user;
	struct scan *scan = batch->scan;
	struct triga_graph *graph = scan->node->graph;
	const struct triga_value *missing, *pads, *fits;

	for (size_t i = 0; i < scan->states + scan->slices; i++)
		scan->inputs[i] = emit_gather(graph, batch->inputs[i], 0, iteration->number);
	scan->length = batch->longest;
	if (batch->lengths) {
		scan->length = emit_gather(graph, batch->lengths, 0, iteration->number);
		fits = emit_binary(graph, TRIGA_AND,
				   emit_binary(graph, TRIGA_LESS, emit_like(graph, scan->length, 0),
					       scan->length),
				   emit_binary(graph, TRIGA_LESS_EQUAL, scan->length,
					       batch->longest));
		scan->length = node_check(scan->node, fits, scan->length,
					  "a sequence's length is out of range");
	}
	add_scan(scan, iteration->stacked);
	missing = emit_binary(graph, TRIGA_SUB, batch->longest, scan->length);
	pads = emit_binary(graph, TRIGA_MUL, EMIT_INTS(graph, 0, 1), missing);
	for (size_t i = scan->states; i < scan->states + scan->stacks; i++) {
		const struct triga_value **stack = &iteration->stacked[i];

		if (batch->lengths)
			*stack = triga_graph_add_node(
				graph, TRIGA_OP_PAD, NULL, 0,
				TRIGA_INPUTS(*stack, pads, NULL, EMIT_INTS(graph, 0)), NULL);
		*stack = with_length(graph, *stack, batch->longest);
	}
}

static void scan_batch(struct scan *scan)
{
	struct onnx_node *node = scan->node;
	struct batch batch = { scan, node->inputs + 1, node_optional(node, 0) };
	const struct triga_value *size =
		common_length(node, batch.inputs, scan->states + scan->slices, NULL, 0);

	scan->axes = onnx_alloc(&node->import->scratch, scan->slices, sizeof(*scan->axes));
	scan->backwards = read_list(node, "directions", scan->slices, 0, 1);
	if (!scan->axes || !scan->backwards)
		return;
	batch.longest = common_length(node, batch.inputs + scan->states, scan->slices, NULL, 1);
	triga_graph_add_loop(node->graph,
			     TRIGA_OPTIONS(triga_loop, .trips = size,
					   .stacked_count = node->output_count, .body = build_item,
					   .user = &batch),
			     node->outputs);
	for (size_t i = 0; i < node->output_count; i++)
		node->outputs[i] = with_length(node->graph, node->outputs[i], size);
}

static const struct triga_value *lower_scan(struct onnx_node *node)
{
	struct scan scan = { node, node_graph(node, "body") };
	struct onnx_pool *scratch = &node->import->scratch;
	size_t first = node->opset < 9, count;

	scan.slices = node_count(node, "num_scan_inputs");
	if (node->input_count < first + scan.slices ||
	    node->input_count - first - scan.slices > node->output_count)
		return node_invalid(node, "it has too few inputs or outputs to scan %zu tensors",
				    scan.slices);
	count = node->input_count - first;
	scan.states = count - scan.slices;
	scan.stacks = node->output_count - scan.states;
	scan.inputs = onnx_alloc(scratch, count, sizeof(void *));
	scan.arguments = onnx_alloc(scratch, count + node->output_count, sizeof(*scan.arguments));
	if (!scan.inputs || !scan.arguments)
		return NULL;
	for (size_t i = 0; i < count; i++)
		scan.inputs[i] = node_input(node, first + i);
	if (first)
		scan_batch(&scan);
	else
		scan_once(&scan);
	return node->outputs[0];
}

const struct onnx_op onnx_scan_ops[] = {
	{ "Scan", lower_scan },
	{ 0 },
};
