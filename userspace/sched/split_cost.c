// SPDX-License-Identifier: MIT
#include <math.h>

#include "ir/op.h"
#include "sched/split_cost.h"

/* For each byte: weights come from memory, and a copy often from another core's cache. */
#define MEMORY_COST 7.0
#define COPY_COST 10.0
#define READ_COST 2.0

/* Winograd's tiles divide the multiplies and multiply the weights, and transform the input. */
#define WINOGRAD_GAIN 3.3
#define WINOGRAD_WEIGHTS 4.0
#define TRANSFORM_COST 10.0

bool is_product(const struct triga_node *node)
{
	enum triga_op op = plain_op(node);

	if (op == TRIGA_OP_CONV && node->attrs.conv.groups > 1)
		return node->inputs[1]->shape.dims[node->inputs[1]->shape.rank - 1] > 1;
	return op == TRIGA_OP_CONV || op == TRIGA_OP_DECONV || op == TRIGA_OP_MATMUL;
}

static bool suits_winograd(const struct triga_node *node)
{
	const struct triga_conv_attrs *conv = &node->attrs.conv;
	const struct triga_shape *weights;

	if (node->op != TRIGA_OP_CONV || conv->groups > 1)
		return false;
	weights = &node->inputs[1]->shape;
	for (int axis = 0; axis < 2; axis++) {
		if (weights->rank != 4 || weights->dims[1 + axis] != 3 ||
		    conv->window.strides[axis] > 1 || conv->window.dilations[axis] > 1)
			return false;
	}
	return weights->dims[3] >= CHANNEL_VECTOR;
}

/* The part of the op's arithmetic that @span takes, in whole vectors or tiles. */
static double work_fraction(const struct triga_node *node, struct span span)
{
	const struct triga_value *output = node->outputs[0];
	double length = (double)span_of_axis(output, span.axis).end;
	uint64_t unit = 1;

	if (span.axis > 0 && span.axis == output->shape.rank - 1)
		unit = CHANNEL_VECTOR;
	else if (span.axis > 0 && suits_winograd(node))
		unit = WINOGRAD_TILE;
	return (double)align_up(span_length(span), unit) / (double)align_up((uint64_t)length, unit);
}

static double span_bytes(const struct triga_value *value, struct span span)
{
	return (double)triga_value_bytes(value) * span_fraction(value, span);
}

double work_cost(const struct triga_node *node, struct span span)
{
	double fraction = work_fraction(node, span);
	double flops = (double)triga_node_flops(node) * fraction;
	double weights = 0, data = 0;

	for (size_t port = 0; port < node->input_count; port++) {
		const struct triga_value *input = triga_node_input(node, port);
		struct span read = piece_reads(node, span, port);

		if (triga_value_is_constant(input))
			weights += (double)triga_value_bytes(input) *
				   (read.axis == NO_AXIS ? 1 : fraction);
		else if (input)
			data += span_bytes(input, read);
	}
	if (suits_winograd(node))
		return hypot(flops / WINOGRAD_GAIN, weights * WINOGRAD_WEIGHTS * MEMORY_COST) +
		       data * TRANSFORM_COST;
	return hypot(flops, weights * MEMORY_COST) + data * READ_COST;
}

double rejoin_cost(const struct triga_node *node, struct span span)
{
	const struct triga_value *output = node->outputs[0];

	if (!is_product(node) || span.axis < output->shape.rank - 1)
		return 0;
	return EXCHANGE_COST + 2 * span_bytes(output, span) * COPY_COST;
}

double fetch_cost(const struct split_plan *plan, const struct triga_value *value, uint32_t lane,
		  struct span span)
{
	const struct division *division = division_of(plan, value);
	struct span own, wanted;

	if (!division)
		return 0;
	own = division->spans[lane];
	wanted = span.axis == own.axis ? span : span_of_axis(value, own.axis);
	if (own.first <= wanted.first && wanted.end <= own.end)
		return 0;
	return EXCHANGE_COST + span_bytes(value, span) * COPY_COST;
}

double inputs_cost(const struct split_plan *plan, const struct triga_node *node, uint32_t lane,
		   struct span span)
{
	double cost = 0;

	for (size_t port = 0; port < node->input_count; port++)
		cost += fetch_cost(plan, node->inputs[port], lane, piece_reads(node, span, port));
	return cost;
}

double slowest_lane(const struct split_plan *plan, const double costs[MAX_LANES])
{
	double slowest = 0;

	for_each_lane(lane, plan)
		slowest = fmax(slowest, costs[lane] / plan->request->shares[lane]);
	return slowest;
}
