// SPDX-License-Identifier: MIT
/*
 * The ops that open and close blocks. None has a kernel: specialise() leaves only the
 * branches that are taken, and the session repeats the stages of a loop.
 */
#include "ir/flow.h"
#include "ir/ops/ops.h"

static bool is_made_by(const struct triga_value *value, enum triga_op op)
{
	return value && value->producer && value->producer->op == op;
}

static bool is_mark(const struct triga_value *value)
{
	return value->producer && node_is_flow(value->producer) &&
	       !is_made_by(value, TRIGA_OP_CARRY) && !is_made_by(value, TRIGA_OP_RESULT);
}

static const struct triga_node *block_of(const struct triga_value *value)
{
	const struct triga_node *node = value->producer;

	if (!node)
		return NULL;
	return node->op == TRIGA_OP_END_LOOP ? node->block->block : node->block;
}

bool value_is_outermost(const struct triga_value *value)
{
	return !block_of(value) && !is_mark(value);
}

static bool takes_mark(const struct triga_node *node, size_t index)
{
	if (node->op == TRIGA_OP_END_LOOP)
		return index != 1;
	return !index && (node->op == TRIGA_OP_ELSE || node->op == TRIGA_OP_END_IF ||
			  node->op == TRIGA_OP_RESULT);
}

/* The blocks that are still open are those round the new node. */
static bool is_in_reach(const struct triga_value *value)
{
	return !block_of(value) || !block_of(value)->partner;
}

int flow_check_inputs(const struct triga_node *node)
{
	for (size_t i = 0; i < node->input_count; i++) {
		const struct triga_value *input = node->inputs[i];

		if (!input)
			continue;
		if (is_mark(input) != takes_mark(node, i))
			return triga_fail(-EINVAL, "input %zu must%s be a mark of control flow", i,
					  is_mark(input) ? " not" : "");
		if (!is_in_reach(input) && (node->op != TRIGA_OP_RESULT || !i))
			return triga_fail(-EINVAL, "input %zu is in a block that has ended", i);
	}
	return 0;
}

bool node_reads_input(const struct triga_node *node, size_t index)
{
	if (node->op == TRIGA_OP_END_LOOP)
		return index == 1;
	if (node->op == TRIGA_OP_RESULT)
		return index || is_made_by(node->inputs[0], TRIGA_OP_END_IF);
	return index || node->op != TRIGA_OP_NEXT;
}

const struct triga_value *node_guard(const struct triga_node *node)
{
	const struct triga_node *block = node->block;

	while (block && block->op == TRIGA_OP_LOOP)
		block = block->block;
	return block ? block->outputs[0] : NULL;
}

void flow_note(struct triga_graph *graph, struct triga_node *node)
{
	enum triga_op op = node->op;

	if (op == TRIGA_OP_CARRY || op == TRIGA_OP_RESULT)
		return;
	if (op != TRIGA_OP_IF && op != TRIGA_OP_LOOP)
		graph->nodes[node->inputs[0]->producer->index]->partner = node;
	if (op == TRIGA_OP_END_IF)
		graph->block = node->block;
	else if (op == TRIGA_OP_END_LOOP)
		graph->block = node->block->block;
	else if (op != TRIGA_OP_NEXT)
		graph->block = node;
}

const struct triga_node *triga_node_block(const struct triga_node *node)
{
	return node->block;
}

const struct triga_node *triga_node_block_end(const struct triga_node *node)
{
	return node->op == TRIGA_OP_CARRY ? NULL : node->partner;
}

static int make_mark(struct triga_node *node, const struct triga_value *condition)
{
	node->outputs[0]->type = TRIGA_BOOL;
	node->outputs[0]->shape.rank = 0;
	return check_type(condition, TRIGA_BOOL, "the condition") ?:
		       check_single(condition, "the condition");
}

static int open_infer(struct triga_node *node)
{
	int depth = 0;

	for (const struct triga_node *block = node->block; block; block = block->block)
		depth++;
	if (depth == TRIGA_MAX_NESTING)
		return triga_fail(-E2BIG, "branches and loops nest past the limit of %d",
				  TRIGA_MAX_NESTING);
	return make_mark(node, node->inputs[0]);
}

static int check_closes(const struct triga_node *node, enum triga_op op)
{
	if (is_made_by(node->inputs[0], op) && node->inputs[0]->producer == node->block)
		return 0;
	return triga_fail(-EINVAL, "it must close the innermost block, which must be that of %s",
			  triga_op_name(op));
}

static int close_branch_infer(struct triga_node *node)
{
	const struct triga_value *failure = node_input(node, 1);
	int err = check_closes(node, node->op == TRIGA_OP_ELSE ? TRIGA_OP_IF : TRIGA_OP_ELSE);

	if (err)
		return err;
	if (failure && (!triga_value_peek(failure) || failure->type != TRIGA_UINT8))
		return triga_fail(-EINVAL, "the failure must be a small constant of uint8");
	node->block = node->block->block;
	return make_mark(node, NULL);
}

static int end_loop_infer(struct triga_node *node)
{
	return check_closes(node, TRIGA_OP_LOOP) ?: make_mark(node, node->inputs[1]);
}

static int carry_infer(struct triga_node *node)
{
	const struct triga_carry_attrs *attrs = &node->attrs.carry;
	struct triga_shape *shape = &output_like_input(node)->shape;

	if (!node->block || node->block->op != TRIGA_OP_LOOP ||
	    block_of(node->inputs[0]) == node->block)
		return triga_fail(-EINVAL, "it must be in a loop, and start from a value outside");
	if (attrs->any_rank)
		shape_unknown(shape, TRIGA_UNKNOWN);
	for (int axis = 0; axis < shape->rank; axis++) {
		if (!(attrs->fixed_axes & BIT(axis)))
			shape->dims[axis] = TRIGA_UNKNOWN;
	}
	return 0;
}

static int next_infer(struct triga_node *node)
{
	const struct triga_value *variable = node->inputs[0], *value = node->inputs[1];

	if (!is_made_by(variable, TRIGA_OP_CARRY) || block_of(variable) != node->block ||
	    variable->producer->partner)
		return triga_fail(-EINVAL, "it must be the only next of a variable of its loop");
	node->outputs[0]->type = value->type;
	node->outputs[0]->shape = value->shape;
	return check_type(value, variable->type, "the next value") ?:
		       check_rank(value, node->attrs.next.append ? 1 : 0, TRIGA_MAX_RANK,
				  "the next value");
}

/* Keep of @shape what is also true of @other. */
static void shape_widen(struct triga_shape *shape, const struct triga_shape *other)
{
	if (shape->rank != other->rank)
		shape_unknown(shape, TRIGA_UNKNOWN);
	for (int axis = 0; axis < shape->rank; axis++) {
		if (shape->dims[axis] != other->dims[axis])
			shape->dims[axis] = TRIGA_UNKNOWN;
	}
}

static int loop_result_infer(struct triga_node *node, const struct triga_node *loop)
{
	const struct triga_value *variable = node_input(node, 1);
	struct triga_value *output = node->outputs[0];
	const struct triga_node *next;

	if (!is_made_by(variable, TRIGA_OP_CARRY) || block_of(variable) != loop ||
	    node_input(node, 2))
		return triga_fail(-EINVAL, "a loop's result must be one of its variables");
	next = variable->producer->partner;
	output->type = variable->type;
	output->shape = variable->shape;
	/* It is the first value, or else one that an iteration gave. */
	if (next && !next->attrs.next.append && next->outputs[0]->shape.rank >= 0) {
		output->shape = variable->producer->inputs[0]->shape;
		shape_widen(&output->shape, &next->outputs[0]->shape);
	}
	return 0;
}

/* Only a branch that fails may lack its value. */
static int check_branch_value(const struct triga_value *value, const struct triga_node *branch)
{
	if (value && (is_in_reach(value) || block_of(value) == branch))
		return 0;
	if (!value && node_input(branch->partner, 1))
		return 0;
	return triga_fail(-EINVAL, "a branch lacks a result, or gives one of another block");
}

static int result_infer(struct triga_node *node)
{
	const struct triga_value *yes = node_input(node, 1), *no = node_input(node, 2);
	const struct triga_node *end = node->inputs[0]->producer, *second;
	int err;

	if (end->op == TRIGA_OP_END_LOOP)
		return loop_result_infer(node, end->block);
	if (end->op != TRIGA_OP_END_IF || (!yes && !no))
		return triga_fail(-EINVAL, "it needs the end of a block, and a value");
	second = end->inputs[0]->producer;
	err = check_branch_value(yes, second->inputs[0]->producer) ?:
								     check_branch_value(no, second);
	node->outputs[0]->type = (yes ?: no)->type;
	node->outputs[0]->shape = (yes ?: no)->shape;
	shape_widen(&node->outputs[0]->shape, &(no ?: yes)->shape);
	return err ?: check_type(no, node->outputs[0]->type, "the result of the second branch");
}

#define FLOW_OP(word, least, most, rule, ...)                                              \
	{                                                                                  \
		.name = (word), .min_inputs = (least), .max_inputs = (most), .outputs = 1, \
		.infer = (rule), __VA_ARGS__                                               \
	}

const struct op_descriptor op_if = FLOW_OP("if", 1, 1, open_infer, .shape_operands = BIT(0));
const struct op_descriptor op_else = FLOW_OP("else", 1, 2, close_branch_infer);
const struct op_descriptor op_end_if = FLOW_OP("end_if", 1, 2, close_branch_infer);
const struct op_descriptor op_loop = FLOW_OP("loop", 1, 1, open_infer);
const struct op_descriptor op_carry =
	FLOW_OP("carry", 1, 1, carry_infer, .attrs_bytes = sizeof(struct triga_carry_attrs));
const struct op_descriptor op_next =
	FLOW_OP("next", 2, 2, next_infer, .attrs_bytes = sizeof(struct triga_next_attrs));
const struct op_descriptor op_end_loop = FLOW_OP("end_loop", 2, ANY_INPUT_COUNT, end_loop_infer);
const struct op_descriptor op_result = FLOW_OP("result", 1, 3, result_infer);
