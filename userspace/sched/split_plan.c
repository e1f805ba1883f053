// SPDX-License-Identifier: MIT
/* In order, each op takes the cheapest division of its output, given those of its inputs. */
#include <math.h>

#include <triga/device.h>

#include "ir/op.h"
#include "sched/split_cost.h"

/* The inputs whose divisions an op tries to follow; it keeps the time linear. */
#define MOST_LEADERS 4

/* A division must beat those that were tried before it by this factor. */
#define MARGIN 0.995

struct choice {
	const struct split_plan *plan;
	const struct triga_node *node;
	bool may_fetch;
	uint64_t tries;
	double cost;
	struct division best;
};

int division_axis(const struct split_plan *plan, const struct division *division)
{
	for_each_lane(lane, plan) {
		if (span_length(division->spans[lane]))
			return division->spans[lane].axis;
	}
	return NO_AXIS;
}

const struct triga_value *residual_of(const struct split_plan *plan, const struct triga_node *node)
{
	const struct triga_value *output = node->outputs[0], *other;
	const struct reading *reading = plan->readings[output->index];

	if (!is_product(node) || output->readers != 1 || !reading ||
	    reading->node->op != TRIGA_OP_BINARY)
		return NULL;
	other = reading->node->inputs[1 - reading->port];
	if (other->producer && other->producer->index > node->index)
		return NULL;
	return triga_shape_equal(&other->shape, &output->shape) ? other : NULL;
}

struct span lane_reads(const struct split_plan *plan, const struct triga_node *node, uint32_t lane,
		       size_t port)
{
	const struct division *division = division_of(plan, node->outputs[0]);

	if (partials_of(plan, node) && !port)
		return partials_of(plan, node)->spans[lane];
	if (!division || !span_length(division->spans[lane]))
		return (struct span){ 0 };
	return piece_reads(node, division->spans[lane], port);
}

bool node_may_split(const struct split_plan *plan, const struct triga_node *node)
{
	const struct split_request *request = plan->request;

	if (node->output_count != 1 || node->op == TRIGA_OP_HOST ||
	    !triga_value_bytes(node->outputs[0]))
		return false;
	for (size_t port = 0; port < node->input_count; port++) {
		if (node->inputs[port] && !triga_value_bytes(node->inputs[port]))
			return false;
	}
	return !request->may_split || request->may_split(request->user, node);
}

bool pieces_exist(const struct split_plan *plan, const struct triga_node *node,
		  const struct division *division)
{
	for_each_lane(lane, plan) {
		if (span_length(division->spans[lane]) &&
		    !piece_exists(node, division->spans[lane]))
			return false;
	}
	return true;
}

static void consider(struct choice *choice, const struct division *division)
{
	const struct split_plan *plan = choice->plan;
	const struct triga_node *node = choice->node;
	double costs[MAX_LANES] = { 0 }, fetching = 0, cost;
	uint64_t numbers[] = { node->index, choice->tries++ };
	size_t pieces = 0;

	if (!pieces_exist(plan, node, division))
		return;
	for_each_lane(lane, plan) {
		struct span span = division->spans[lane];

		if (!span_length(span))
			continue;
		costs[lane] = inputs_cost(plan, node, lane, span);
		fetching += costs[lane];
		costs[lane] += work_cost(node, span) + rejoin_cost(node, span) +
			       fetch_cost(plan, residual_of(plan, node), lane, span);
		pieces++;
	}
	cost = slowest_lane(plan, costs);
	if (plan->request->seed)
		cost = (double)triga_hash(plan->request->seed, numbers, sizeof(numbers));
	if (pieces > 1 && (choice->may_fetch || !fetching) && cost < choice->cost * MARGIN) {
		choice->cost = cost;
		choice->best = *division;
	}
}

/* Rounding up gives a strided window to the lane in which it starts. */
static int64_t rescale(int64_t position, int64_t from, int64_t to)
{
	return (int64_t)ceil((double)position * (double)to / (double)from);
}

/* Try each axis of the output whose pieces read along the axis that divides input @port. */
static void follow(struct choice *choice, size_t port)
{
	const struct triga_node *node = choice->node;
	const struct division *leader = division_of(choice->plan, node->inputs[port]);
	const struct triga_shape *shape = &node->outputs[0]->shape;
	int led = division_axis(choice->plan, leader);
	int64_t length = node->inputs[port]->shape.dims[led];

	for (int axis = 0; axis < shape->rank; axis++) {
		struct division division = { 0 };
		bool follows = true;

		for_each_lane(lane, choice->plan) {
			struct span span = {
				axis,
				rescale(leader->spans[lane].first, length, shape->dims[axis]),
				rescale(leader->spans[lane].end, length, shape->dims[axis]),
			};

			division.spans[lane] = span;
			if (span_length(span) && piece_reads(node, span, port).axis != led)
				follows = false;
		}
		if (follows)
			consider(choice, &division);
	}
}

/* The latest input first: it may be a product that the op can be fused into. */
static void follow_inputs(struct choice *choice)
{
	const struct triga_node *node = choice->node;
	const struct division *residual =
		division_of(choice->plan, residual_of(choice->plan, node));
	bool backwards = node->input_count == 2 && node->inputs[1] &&
			 node->inputs[1]->index > node->inputs[0]->index;
	size_t leaders = 0;

	if (residual)
		consider(choice, residual);
	for (size_t i = 0; i < node->input_count && leaders < MOST_LEADERS; i++) {
		size_t port = backwards ? 1 - i : i;

		if (division_of(choice->plan, node->inputs[port])) {
			follow(choice, port);
			leaders++;
		}
	}
}

static void share_out(struct choice *choice, int axis, int64_t unit)
{
	const struct split_request *request = choice->plan->request;
	int64_t length = choice->node->outputs[0]->shape.dims[axis], first = 0;
	struct division division = { 0 };
	double share = 0;

	for_each_lane(lane, choice->plan) {
		int64_t end;

		share += request->shares[lane];
		end = min64(llround(share * (double)length / (double)unit) * unit, length);
		if (lane + 1 == request->lane_count)
			end = length;
		division.spans[lane] = (struct span){ axis, first, end };
		first = end;
	}
	consider(choice, &division);
}

/* Outer axes and round numbers first, so that they win ties. */
static void try_axes(struct choice *choice)
{
	const struct triga_node *node = choice->node;
	const struct triga_shape *shape = &node->outputs[0]->shape;
	int last = shape->rank - 1;

	for (int axis = 0; axis < last; axis++) {
		if (axis && node->op == TRIGA_OP_CONV)
			share_out(choice, axis, WINOGRAD_TILE);
		share_out(choice, axis, 1);
	}
	if (last < 0)
		return;
	share_out(choice, last, 2 * CHANNEL_VECTOR);
	share_out(choice, last, CHANNEL_VECTOR);
	if (plain_op(node) == TRIGA_OP_CONV && node->attrs.conv.groups > 1)
		share_out(choice, last, shape->dims[last] / node->attrs.conv.groups);
	else
		share_out(choice, last, 1);
}

int division_keep(struct split_plan *plan, const struct division *division, struct division **copy)
{
	*copy = arena_alloc(plan->arena, 1, sizeof(**copy));
	if (!*copy)
		return -ENOMEM;
	**copy = *division;
	return 0;
}

static bool reduces_across_lanes(const struct split_plan *plan, const struct triga_node *node)
{
	const struct division *division = division_of(plan, node_input(node, 0));

	return division && partials_combiner(node) &&
	       triga_node_axes(node) >> division_axis(plan, division) & 1;
}

/* Fetching weights counts too: it is all the time of a classifier's last layer. */
static bool is_large(const struct split_plan *plan, const struct triga_node *node)
{
	double flops = (double)triga_node_flops(node);

	if (is_product(node))
		flops = fmax(flops, work_cost(node, WHOLE_SPAN));
	return flops > 0 && flops >= (double)plan->request->least_flops;
}

static int choose(struct split_plan *plan, const struct triga_node *node)
{
	size_t output = node->outputs[0]->index;
	bool large = is_large(plan, node);
	struct choice choice = {
		.plan = plan,
		.node = node,
		.may_fetch = large || !is_product(node),
		.cost = INFINITY,
	};

	if (reduces_across_lanes(plan, node))
		return division_keep(plan, division_of(plan, node->inputs[0]),
				     &plan->partials[output]);
	follow_inputs(&choice);
	if (large && (is_product(node) || isinf(choice.cost) || plan->request->seed))
		try_axes(&choice);
	return isinf(choice.cost) ? 0 : division_keep(plan, &choice.best, &plan->divisions[output]);
}

static int list_readings(struct split_plan *plan, const struct triga_graph *graph)
{
	const struct triga_node *node;

	for_each_node_reverse(node, graph) {
		struct reading *readings =
			arena_alloc(plan->arena, node->input_count, sizeof(*readings));

		if (!readings)
			return -ENOMEM;
		for (size_t port = 0; port < node->input_count; port++) {
			const struct triga_value *input = node->inputs[port];

			if (!input)
				continue;
			readings[port] =
				(struct reading){ node, port, plan->readings[input->index] };
			plan->readings[input->index] = &readings[port];
		}
	}
	return 0;
}

int split_plan_make(struct split_plan *plan, const struct triga_graph *graph)
{
	int err;

	plan->divisions = arena_alloc(plan->arena, graph->value_count, sizeof(void *));
	plan->partials = arena_alloc(plan->arena, graph->value_count, sizeof(void *));
	plan->readings = arena_alloc(plan->arena, graph->value_count, sizeof(void *));
	if (!plan->divisions || !plan->partials || !plan->readings)
		return -ENOMEM;
	err = list_readings(plan, graph);
	for (size_t i = 0; i < graph->node_count && !err; i++) {
		if (node_may_split(plan, graph->nodes[i]))
			err = choose(plan, graph->nodes[i]);
	}
	return err;
}
