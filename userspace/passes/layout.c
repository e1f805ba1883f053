// SPDX-License-Identifier: MIT
/*
 * Takes transposes out of a graph.
 *
 * Each old value is held as a stored tensor and the order in which to read its
 * axes. A transpose only changes that order. Ops that do not mind the order of
 * axes work on the stored tensor, so data moves only where an op insists. The
 * transposes round each convolution of a channels-first model thus cancel.
 */
#include <string.h>

#include "passes/rewrite.h"

/* Axis i of a value is axis of[i] of its stored tensor. */
struct order {
	int32_t of[TRIGA_MAX_RANK];
};

/* A stored tensor, followed by the transposes of it that have been made. */
struct stored {
	const struct triga_value *value;
	struct order perm;
	struct stored *next;
};

struct held {
	struct stored *stored;
	struct order order;
};

static const struct order plain = { { 0, 1, 2, 3, 4, 5, 6, 7 } };

static bool same_order(const struct order *a, const struct order *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static struct held *held_of(struct rewrite *rewrite, const struct triga_value *old)
{
	return (struct held *)rewrite->user + old->index;
}

static void label(const struct triga_value *value, const struct triga_value *old,
		  const struct order *order)
{
	struct label label = old->label;

	if (!label.name || !value || value->shape.rank != old->shape.rank)
		return;
	if (!same_order(order, &plain)) {
		label.order.rank = old->shape.rank;
		memcpy(label.order.perm, order->of, sizeof(order->of));
	}
	value_set_label(value, &label);
}

static void hold(struct rewrite *rewrite, const struct triga_value *old,
		 const struct triga_value *value, const struct order *order)
{
	struct stored *stored = rewrite_alloc(rewrite, 1, sizeof(*stored));

	if (!stored || !value)
		return;
	stored->value = value;
	stored->perm = plain;
	*held_of(rewrite, old) = (struct held){ stored, *order };
	label(value, old, order);
}

static const struct triga_value *permute(struct triga_graph *graph, const struct triga_value *value,
					 const struct order *perm, int rank)
{
	struct triga_shape padded = { .rank = rank }, result = { .rank = rank };
	int missing = rank - value->shape.rank;
	bool moves_data = false;
	int latest = -1;

	for (int axis = 0; axis < rank; axis++)
		padded.dims[axis] = axis < missing ? 1 : value->shape.dims[axis - missing];
	for (int axis = 0; axis < rank; axis++) {
		result.dims[axis] = padded.dims[perm->of[axis]];
		if (result.dims[axis] != 1) {
			moves_data |= perm->of[axis] < latest;
			latest = perm->of[axis];
		}
	}
	if (!moves_data)
		return triga_graph_add_reshape(graph, value, &result);
	if (missing)
		value = triga_graph_add_reshape(graph, value, &padded);
	return triga_graph_add_transpose(graph, value, perm->of, rank);
}

/* A tensor that stores @old, broadcast to @rank axes, in @order. */
static const struct triga_value *fetch(struct rewrite *rewrite, const struct triga_value *old,
				       const struct order *order, int rank)
{
	struct order perm = plain;
	struct stored *stored;
	struct held *held;
	int missing;

	if (!old)
		return NULL;
	held = held_of(rewrite, old);
	if (!held->stored)
		hold(rewrite, old, rewrite_value(rewrite, old), &plain);
	if (!held->stored)
		return NULL;
	missing = rank - old->shape.rank;
	for (int axis = 0; axis < rank; axis++)
		perm.of[order->of[axis]] =
			axis < missing ? axis : missing + held->order.of[axis - missing];
	if (same_order(&perm, &plain))
		return held->stored->value;
	for (stored = held->stored; stored; stored = stored->next) {
		if (same_order(&stored->perm, &perm) && stored->value->shape.rank == rank)
			return stored->value;
	}
	stored = rewrite_alloc(rewrite, 1, sizeof(*stored));
	if (!stored)
		return NULL;
	*stored = (struct stored){ permute(rewrite->graph, held->stored->value, &perm, rank), perm,
				   held->stored->next };
	if (stored->value)
		held->stored->next = stored;
	label(stored->value, old, order);
	return stored->value;
}

static const struct triga_value *fetch_plain(struct rewrite *rewrite, const struct triga_value *old)
{
	return old ? fetch(rewrite, old, &plain, old->shape.rank) : NULL;
}

/* Of the first @count inputs, the order in which the most bytes need not move. */
static struct order best_order(struct rewrite *rewrite, const struct triga_node *node, size_t count,
			       int rank)
{
	struct order best = plain;
	int64_t lead = 0;

	/* Boyer and Moore's majority vote; a tie goes to data that has moved already. */
	for (size_t i = 0; i < count; i++) {
		const struct triga_value *input = node->inputs[i];
		const struct held *held = held_of(rewrite, input);
		int64_t bytes = (int64_t)triga_value_bytes(input);

		if (input->constant || !held->stored || input->shape.rank != rank)
			continue;
		/* Left where it is, a product's result can also take this op as its epilogue. */
		if (made_by(held->stored->value, TRIGA_OP_CONV) ||
		    made_by(held->stored->value, TRIGA_OP_MATMUL))
			bytes += bytes / 2;
		lead += same_order(&held->order, &best) ? bytes : -bytes;
		if (lead < 0 || (lead == 0 && same_order(&best, &plain))) {
			best = held->order;
			lead = -lead;
		}
	}
	return best;
}

/* The order of the first input, but with @axes last, where kernels want them. */
static struct order order_with_last(struct rewrite *rewrite, const struct triga_node *node,
				    uint32_t axes)
{
	int rank = node->inputs[0]->shape.rank;
	struct order now = best_order(rewrite, node, 1, rank), order = plain;
	int next = 0;

	for (uint32_t last = 0; last < 2; last++) {
		for (int place = 0; place < rank; place++) {
			for (int axis = 0; axis < rank; axis++) {
				if (now.of[axis] == place && (axes >> axis & 1) == last)
					order.of[axis] = next++;
			}
		}
	}
	return order;
}

/* A node on its way to the stored order. */
struct moved {
	struct triga_node node;
	const struct triga_value **inputs;
	struct order order; /* of the inputs; then of the output */
	int rank;
};

/* The axes that an operand lists, or all where it is absent, in the stored order. */
static const struct triga_value *move_axes(struct rewrite *rewrite, const struct moved *moved,
					   const struct triga_value *listed, int64_t count)
{
	int64_t axes[TRIGA_MAX_RANK];

	for (int i = 0; i < TRIGA_MAX_RANK; i++)
		axes[i] = i;
	if (listed)
		count = triga_value_ints(listed, axes, TRIGA_MAX_RANK);
	for (int i = 0; i < count; i++)
		axes[i] = moved->order.of[axes[i] < 0 ? axes[i] + moved->rank : axes[i]];
	return triga_graph_add_ints(rewrite->graph, axes, count);
}

static void move_slice(struct rewrite *rewrite, const struct triga_node *node, struct moved *moved)
{
	moved->inputs[3] = move_axes(rewrite, moved, node_input(node, 3),
				     triga_shape_elements(&node->inputs[1]->shape));
}

static void move_pad(struct rewrite *rewrite, const struct triga_node *node, struct moved *moved)
{
	moved->inputs[3] = move_axes(rewrite, moved, node_input(node, 3), moved->rank);
}

static void move_reduce(struct rewrite *rewrite, const struct triga_node *node, struct moved *moved)
{
	uint32_t axes = triga_node_axes(node);
	struct order kept = plain;
	int count = 0;

	moved->inputs[1] = move_axes(rewrite, moved, node_input(node, 1), moved->rank);
	if (node->attrs.reduce.keep_axes)
		return;
	for (int axis = 0; axis < moved->rank; axis++) {
		if (axes >> axis & 1)
			continue;
		kept.of[count] = moved->order.of[axis];
		for (int gone = 0; gone < moved->rank; gone++)
			kept.of[count] -= (axes >> gone & 1) &&
					  moved->order.of[gone] < moved->order.of[axis];
		count++;
	}
	moved->order = kept;
}

static void move_resize(struct rewrite *rewrite, const struct triga_node *node, struct moved *moved)
{
	struct triga_gather_attrs attrs = { .mode = TRIGA_INDEX_AXIS };
	int operand = node_input(node, 1) ? 1 : 2;
	const struct triga_value *indices;
	int64_t source[TRIGA_MAX_RANK];

	for (int axis = 0; axis < moved->rank; axis++)
		source[moved->order.of[axis]] = axis;
	indices = triga_graph_add_ints(rewrite->graph, source, moved->rank);
	moved->inputs[operand] = TRIGA_ADD_NODE(rewrite->graph, TRIGA_OP_GATHER, &attrs,
						moved->inputs[operand], indices);
}

static void move_concat(struct rewrite *rewrite, const struct triga_node *node, struct moved *moved)
{
	moved->node.attrs.concat.axis = moved->order.of[node->attrs.concat.axis];
}

static void move_softmax(struct rewrite *rewrite, const struct triga_node *node,
			 struct moved *moved)
{
	moved->node.attrs.softmax.axis = moved->rank - 1;
}

static void move_norm(struct rewrite *rewrite, const struct triga_node *node, struct moved *moved)
{
	moved->node.attrs.norm.axes = (1u << __builtin_popcount(triga_node_axes(node))) - 1;
}

/**
 * struct rule - An op that can work in any order of axes.
 * @tensors: how many leading inputs are broadcast against each other; SIZE_MAX for all.
 * @inputs: how many inputs it has once moved, if that can be more than before.
 * @move: adapts the attributes and the other inputs.
 */
static const struct rule {
	size_t tensors;
	size_t inputs;
	void (*move)(struct rewrite *rewrite, const struct triga_node *node, struct moved *moved);
} rules[] = {
	[TRIGA_OP_SLICE] = { 1, 5, move_slice },
	[TRIGA_OP_CONCAT] = { SIZE_MAX, 0, move_concat },
	[TRIGA_OP_PAD] = { 1, 4, move_pad },
	[TRIGA_OP_UNARY] = { 1 },
	[TRIGA_OP_BINARY] = { 2 },
	[TRIGA_OP_SELECT] = { 3 },
	[TRIGA_OP_CAST] = { 1 },
	[TRIGA_OP_REDUCE] = { 1, 2, move_reduce },
	[TRIGA_OP_RESIZE] = { 1, 0, move_resize },
	[TRIGA_OP_SOFTMAX] = { 1, 0, move_softmax },
	[TRIGA_OP_NORM] = { 3, 0, move_norm },
	[TRIGA_OP_QUANTISE] = { 3 },
	[TRIGA_OP_DEQUANTISE] = { 3 },
};

static void add_node(struct rewrite *rewrite, const struct triga_node *node)
{
	static const struct rule fixed;
	const struct rule *rule = (size_t)node->op < ARRAY_SIZE(rules) ? &rules[node->op] : &fixed;
	size_t tensors = rule->tensors < node->input_count ? rule->tensors : node->input_count;
	const struct triga_value *outputs[MAX_NODE_OUTPUTS];
	struct moved moved = { .node = *node, .inputs = rewrite->inputs };

	for (size_t i = 0; i < tensors; i++)
		moved.rank = max64(moved.rank, triga_value_shape(node->inputs[i])->rank);
	if (node->op == TRIGA_OP_SOFTMAX)
		moved.order = order_with_last(rewrite, node, 1u << node->attrs.softmax.axis);
	else if (node->op == TRIGA_OP_NORM)
		moved.order = order_with_last(rewrite, node, triga_node_axes(node));
	else
		moved.order = best_order(rewrite, node, tensors, moved.rank);

	moved.node.input_count = max64(node->input_count, rule->inputs);
	for (size_t i = 0; i < moved.node.input_count; i++) {
		if (i < tensors)
			moved.inputs[i] = fetch(rewrite, node->inputs[i], &moved.order, moved.rank);
		else
			moved.inputs[i] = fetch_plain(rewrite, node_input(node, i));
	}
	if (rule->move && !same_order(&moved.order, &plain))
		rule->move(rewrite, node, &moved);
	graph_copy_node(rewrite->graph, &moved.node, moved.inputs, outputs, false);
	for (size_t i = 0; i < node->output_count; i++)
		hold(rewrite, node->outputs[i], outputs[i], &moved.order);
}

static void absorb_transpose(struct rewrite *rewrite, const struct triga_node *node)
{
	const struct held *input = held_of(rewrite, node->inputs[0]);
	struct held *output = held_of(rewrite, node->outputs[0]);

	*output = (struct held){ input->stored, plain };
	for (int axis = 0; axis < node->outputs[0]->shape.rank; axis++)
		output->order.of[axis] = input->order.of[node->attrs.transpose.perm[axis]];
	label(output->stored->value, node->outputs[0], &output->order);
}

/* A reshape that only splits and joins what is adjacent in storage can leave the data there. */
static bool reshape_in_place(struct rewrite *rewrite, const struct triga_node *node)
{
	const struct triga_shape *shape = &node->outputs[0]->shape;
	const struct held *held = held_of(rewrite, node->inputs[0]);
	struct triga_shape stored = { .rank = shape->rank };
	struct triga_view dense, input = { 0 }, output;
	struct order order = plain;

	if (same_order(&held->order, &plain) || triga_shape_elements(shape) == 0)
		return false;
	triga_view_dense(&held->stored->value->shape, &dense);
	for (int axis = 0; axis < node->inputs[0]->shape.rank; axis++)
		input.strides[axis] = dense.strides[held->order.of[axis]];
	if (!triga_node_view(node, &input, &output))
		return false;
	/* Axes of length 1 keep their places; the others fill the rest, by falling stride. */
	for (int axis = 0; axis < shape->rank; axis++) {
		int wider = 0;

		for (int other = 0; other < shape->rank; other++)
			wider += shape->dims[other] != 1 &&
				 output.strides[other] > output.strides[axis];
		for (int place = 0; place < shape->rank && shape->dims[axis] != 1; place++) {
			if (shape->dims[place] != 1 && wider-- == 0)
				order.of[axis] = place;
		}
		stored.dims[order.of[axis]] = shape->dims[axis];
	}
	hold(rewrite, node->outputs[0],
	     triga_graph_add_reshape(rewrite->graph, held->stored->value, &stored), &order);
	return true;
}

static const struct triga_value *visit(struct rewrite *rewrite, const struct triga_node *node)
{
	bool is_held = node->input_count && held_of(rewrite, node->inputs[0])->stored;

	if (is_held && node->op == TRIGA_OP_TRANSPOSE)
		absorb_transpose(rewrite, node);
	else if (!is_held || node->op != TRIGA_OP_RESHAPE || !reshape_in_place(rewrite, node))
		add_node(rewrite, node);
	return NULL;
}

static void start(struct rewrite *rewrite)
{
	const struct triga_graph *old = rewrite->old;

	rewrite->user = rewrite_alloc(rewrite, old->value_count, sizeof(struct held));
	for (size_t i = 0; i < old->input_count && rewrite->user; i++)
		hold(rewrite, old->inputs[i], rewrite_value(rewrite, old->inputs[i]), &plain);
}

static const struct triga_value *output(struct rewrite *rewrite, const struct triga_value *old)
{
	if (old->producer)
		rewrite->graph->origin = old->producer->origin;
	return fetch_plain(rewrite, old);
}

const struct pass layout_pass = { .visit = visit, .start = start, .output = output };
