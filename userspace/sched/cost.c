// SPDX-License-Identifier: MIT
/* A node takes the longer of its arithmetic and its way through memory. */
#include <math.h>

#include "ir/op.h"
#include "sched/cost.h"

static bool is_product(const struct triga_node *node)
{
	return plain_op(node) == TRIGA_OP_CONV || plain_op(node) == TRIGA_OP_MATMUL;
}

static const struct triga_node *private_producer(const struct triga_value *value)
{
	return value->readers == 1 ? value->producer : NULL;
}

/* Of a sum, the later operand that is a product. */
static const struct triga_node *summed_product(const struct triga_node *node)
{
	const struct triga_node *product = NULL;

	if (node->op != TRIGA_OP_BINARY || node->attrs.binary.kind != TRIGA_ADD)
		return NULL;
	for (size_t i = 0; i < node->input_count; i++) {
		const struct triga_node *producer = private_producer(node->inputs[i]);

		if (producer && is_product(producer) &&
		    (!product || producer->index > product->index))
			product = producer;
	}
	return product;
}

const struct triga_node *cost_fused_into(const struct triga_node *node)
{
	const struct triga_node *producer;

	if (node->op != TRIGA_OP_UNARY)
		return summed_product(node);
	producer = private_producer(node->inputs[0]);
	return producer && (is_product(producer) || summed_product(producer)) ? producer : NULL;
}

enum work_kind cost_work_kind(const struct triga_node *node)
{
	const struct triga_shape *weights;
	int64_t taps = 1;

	if (plain_op(node) != TRIGA_OP_CONV)
		return WORK_MATRICES;
	weights = &node->inputs[1]->shape;
	for (int axis = 1; axis < weights->rank - 1; axis++)
		taps *= weights->dims[axis];
	if (node->attrs.conv.groups > 1 && weights->dims[weights->rank - 1] == 1)
		return WORK_DEPTHWISE;
	return taps > 1 ? WORK_WINDOWS : WORK_MATRICES;
}

static double touched_bytes(const struct triga_node *node)
{
	double written = 0, read = 0;

	for (size_t i = 0; i < node->output_count; i++)
		written += (double)triga_value_bytes(node->outputs[i]);
	if (node->op == TRIGA_OP_SLICE || node->op == TRIGA_OP_GATHER)
		return 2 * written;
	for (size_t i = 0; i < node->input_count; i++)
		read += node->inputs[i] ? (double)triga_value_bytes(node->inputs[i]) : 0;
	return read + written;
}

double cost_of_node(const struct device_model *model, const struct triga_node *node,
		    const struct triga_cost *stated)
{
	const struct speed *speed = &model->speed;

	if (model->stated)
		return model->scale * stated->seconds;
	if (node->op == TRIGA_OP_RESHAPE || cost_fused_into(node))
		return 0;
	return model->scale *
	       fmax((double)triga_node_flops(node) * speed->flop[cost_work_kind(node)],
		    touched_bytes(node) * speed->touched_byte);
}
