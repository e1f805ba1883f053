// SPDX-License-Identifier: MIT
/* Softmax. The maximum is subtracted first, so that no exponential overflows. */
#include <math.h>

#include "ir/ops/composite.h"

static int softmax_infer(struct triga_node *node)
{
	const struct triga_value *output = output_like_input(node);
	int err;

	err = check_class(node->inputs[0], FLOATS, "the input");
	return err ?: axis_resolve(&node->attrs.softmax.axis, output->shape.rank);
}

static const char *softmax_type(const struct triga_node *node)
{
	return node->attrs.softmax.log ? "log_softmax" : "softmax";
}

static uint64_t softmax_flops(const struct triga_node *node)
{
	return flops_times(node->outputs[0], SOFTMAX_FLOPS);
}

static uint64_t softmax_scratch_bytes(const struct triga_node *node)
{
	return node->outputs[0]->shape.dims[node->attrs.softmax.axis] * sizeof(union wide);
}

void softmax_in_place(union wide *row, int64_t count, bool logarithm)
{
	double highest = -INFINITY, sum = 0, log_sum;
	int64_t peaks = 0;

	for (int64_t i = 0; i < count; i++)
		highest = row[i].real > highest ? row[i].real : highest;
	for (int64_t i = 0; i < count; i++) {
		double shifted = row[i].real - highest;
		double power = exp(shifted);

		if (logarithm && shifted == 0)
			peaks++;
		else
			sum += power;
		row[i].real = logarithm ? shifted : power;
	}
	/* The largest term is 1, beside which small ones would be lost. */
	log_sum = logarithm ? log1p(sum + (double)(peaks - 1)) : 0;
	for (int64_t i = 0; i < count; i++)
		row[i].real = logarithm ? row[i].real - log_sum : row[i].real / sum;
}

static int softmax_evaluate(const struct triga_node *node, const void *const *inputs,
			    void *const *outputs, void *scratch)
{
	const struct triga_value *x = node->inputs[0];
	struct lanes lanes = lanes_along(&x->shape, node->attrs.softmax.axis);

	for (int64_t lane = 0; lane < lanes.count; lane++) {
		int64_t first = lane_start(&lanes, lane);

		elements_load(x->type, inputs[0], first, lanes.step, lanes.length, scratch);
		softmax_in_place(scratch, lanes.length, node->attrs.softmax.log);
		elements_store(x->type, outputs[0], first, lanes.step, lanes.length, scratch);
	}
	return 0;
}

const struct triga_value *expand_reduce(struct triga_graph *graph, enum triga_reduce kind,
					const struct triga_value *x, uint32_t axes)
{
	struct triga_reduce_attrs attrs = { .kind = kind, .keep_axes = 1 };
	int64_t list[TRIGA_MAX_RANK] = { 0 };
	const struct triga_value *operand;
	size_t count = 0;

	for (int axis = 0; axis < TRIGA_MAX_RANK; axis++) {
		if (axes & BIT(axis))
			list[count++] = axis;
	}
	operand = triga_graph_add_ints(graph, list, count);
	return TRIGA_ADD_NODE(graph, TRIGA_OP_REDUCE, &attrs, x, operand);
}

static const struct triga_value *softmax_expand(struct triga_graph *graph,
						const struct triga_node *node,
						const struct triga_value *const *inputs)
{
	const struct triga_value *x = expand_cast(graph, inputs[0], expansion_type(node));
	uint32_t axes = BIT(node->attrs.softmax.axis);
	const struct triga_value *powers, *sum;

	x = triga_graph_add_binary(graph, TRIGA_SUB, x,
				   expand_reduce(graph, TRIGA_REDUCE_MAX, x, axes));
	powers = triga_graph_add_unary(graph, TRIGA_EXP, x);
	sum = expand_reduce(graph, TRIGA_REDUCE_SUM, powers, axes);
	if (node->attrs.softmax.log)
		x = triga_graph_add_binary(graph, TRIGA_SUB, x,
					   triga_graph_add_unary(graph, TRIGA_LOG, sum));
	else
		x = triga_graph_add_binary(graph, TRIGA_DIV, powers, sum);
	return expand_cast(graph, x, node->outputs[0]->type);
}

const struct op_descriptor op_softmax = {
	.name = "softmax",
	.attrs_bytes = sizeof(struct triga_softmax_attrs),
	.min_inputs = 1,
	.max_inputs = 1,
	.outputs = 1,
	.infer = softmax_infer,
	.type = softmax_type,
	.flops = softmax_flops,
	.scratch_bytes = softmax_scratch_bytes,
	.evaluate = softmax_evaluate,
	.expand = softmax_expand,
};
