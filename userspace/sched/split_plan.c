// SPDX-License-Identifier: MIT
/*
 * Forwards, each op takes the cheapest division of its output, given those of its inputs.
 * Then backwards, an op computes in each lane all that its readers want there, if that is
 * cheaper than the exchange that it spares.
 */
#include <math.h>

#include <triga/device.h>

#include "sched/split_cost.h"

/* These keep the time linear, whatever the graph. */
#define MOST_LEADERS 4
#define MOST_FUSED 3

/* Ops that every lane repeats must be this near to a split one, and this cheap. */
#define MOST_REPEATED 10
#define MOST_REPEATED_COST (4 * EXCHANGE_COST)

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

/* What the readers of a value want. @reach counts down from a split value to later ones. */
struct demand {
	struct division wanted;
	bool whole;
	unsigned int reach;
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

static bool may_split(const struct split_plan *plan, const struct triga_node *node)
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

static bool pieces_exist(const struct split_plan *plan, const struct triga_node *node,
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
		costs[lane] += work_cost(node, span) +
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
	if (node->op == TRIGA_OP_CONV && node->attrs.conv.groups > 1)
		share_out(choice, last, shape->dims[last] / node->attrs.conv.groups);
	else
		share_out(choice, last, 1);
}

static int set_division(struct split_plan *plan, const struct triga_node *node,
			const struct division *division)
{
	struct division *copy = arena_alloc(plan->arena, 1, sizeof(*copy));

	if (!copy)
		return -ENOMEM;
	*copy = *division;
	plan->divisions[node->outputs[0]->index] = copy;
	return 0;
}

static int choose(struct split_plan *plan, const struct triga_node *node)
{
	uint64_t flops = triga_node_flops(node);
	bool large = flops && flops >= plan->request->least_flops;
	struct choice choice = {
		.plan = plan,
		.node = node,
		.may_fetch = large || !is_product(node),
		.cost = INFINITY,
	};

	follow_inputs(&choice);
	if (large && (is_product(node) || isinf(choice.cost) || plan->request->seed))
		try_axes(&choice);
	return isinf(choice.cost) ? 0 : set_division(plan, node, &choice.best);
}

/* Each lane's cost of @count nodes, and of bringing it what is @wanted of the first's output. */
static double chain_cost(const struct split_plan *plan, const struct triga_node *const *chain,
			 size_t count, const struct division *wanted)
{
	double costs[MAX_LANES] = { 0 };

	for_each_lane(lane, plan) {
		struct span span = division_of(plan, chain[0]->outputs[0])->spans[lane];

		if (span_length(wanted->spans[lane]))
			costs[lane] =
				fetch_cost(plan, chain[0]->outputs[0], lane, wanted->spans[lane]);
		for (size_t i = 0; i < count && span_length(span); i++)
			costs[lane] +=
				work_cost(chain[i], span) + inputs_cost(plan, chain[i], lane, span);
	}
	return slowest_lane(plan, costs);
}

static bool same_division(const struct split_plan *plan, const struct division *a,
			  const struct division *b)
{
	for_each_lane(lane, plan) {
		if (!span_equal(a->spans[lane], b->spans[lane]))
			return false;
	}
	return true;
}

/* The node before @node that it may be fused with, and so must keep the same pieces as. */
static const struct triga_node *fused_before(const struct split_plan *plan,
					     const struct triga_node *node)
{
	const struct triga_value *output = node->outputs[0], *latest = NULL;

	if (node->op != TRIGA_OP_UNARY && node->op != TRIGA_OP_BINARY)
		return NULL;
	for (size_t port = 0; port < node->input_count; port++) {
		const struct triga_value *input = node->inputs[port];

		if (input->readers == 1 && division_of(plan, input) &&
		    triga_shape_equal(&input->shape, &output->shape) &&
		    same_division(plan, division_of(plan, input), division_of(plan, output)) &&
		    (!latest || input->index > latest->index))
			latest = input;
	}
	return triga_value_producer(latest);
}

static void divide_chain(struct split_plan *plan, const struct triga_node *const *chain,
			 size_t count, const struct division *division)
{
	for (size_t i = 0; i < count; i++)
		*division_of(plan, chain[i]->outputs[0]) = *division;
}

/* Let each lane compute its own halo. */
static void widen(struct split_plan *plan, const struct triga_node *node,
		  const struct division *wanted)
{
	struct division narrow = *division_of(plan, node->outputs[0]);
	const struct triga_node *chain[MOST_FUSED];
	size_t count = 0;
	double cost;

	if (division_axis(plan, wanted) != division_axis(plan, &narrow))
		return;
	for (; node && count < MOST_FUSED; node = fused_before(plan, node)) {
		if (!pieces_exist(plan, node, wanted))
			return;
		chain[count++] = node;
	}
	cost = chain_cost(plan, chain, count, wanted);
	divide_chain(plan, chain, count, wanted);
	if (chain_cost(plan, chain, count, wanted) >= cost)
		divide_chain(plan, chain, count, &narrow);
}

/* Whether an op that was to stay whole is better done in the lanes that read it. */
static bool joins_readers(const struct split_plan *plan, const struct triga_node *node,
			  const struct demand *demand)
{
	if (!may_split(plan, node) || !pieces_exist(plan, node, &demand->wanted))
		return false;
	if (division_axis(plan, &demand->wanted) != NO_AXIS)
		return demand->reach || !is_product(node);
	return demand->reach && work_cost(node, WHOLE_SPAN) <= MOST_REPEATED_COST;
}

static void want(const struct split_plan *plan, struct demand *demand, uint32_t lane,
		 struct span span)
{
	struct span *spans = demand->wanted.spans;
	bool mixed = false;

	for_each_lane(other, plan)
		mixed |= span_length(spans[other]) && spans[other].axis != span.axis;
	if (span_length(spans[lane])) {
		span.first = min64(span.first, spans[lane].first);
		span.end = max64(span.end, spans[lane].end);
	}
	spans[lane] = span;
	for_each_lane(other, plan) {
		if (mixed && span_length(spans[other]))
			spans[other] = WHOLE_SPAN;
	}
}

static void want_inputs(const struct split_plan *plan, const struct triga_node *node,
			struct demand *demands)
{
	const struct division *division = division_of(plan, node->outputs[0]);

	for (size_t port = 0; port < node->input_count; port++) {
		struct demand *demand;

		if (!triga_value_producer(node->inputs[port]))
			continue;
		demand = &demands[node->inputs[port]->producer->index];
		demand->whole |= !division;
		for_each_lane(lane, plan) {
			if (division && span_length(division->spans[lane]))
				want(plan, demand, lane,
				     piece_reads(node, division->spans[lane], port));
		}
	}
}

static int serve_readers(struct split_plan *plan, const struct triga_node *node,
			 const struct demand *demand)
{
	if (demand->whole)
		return 0;
	if (division_of(plan, node->outputs[0]))
		widen(plan, node, &demand->wanted);
	else if (joins_readers(plan, node, demand))
		return set_division(plan, node, &demand->wanted);
	return 0;
}

static unsigned int reach_of(const struct split_plan *plan, const struct triga_node *node,
			     const struct demand *demands)
{
	unsigned int reach = 1;

	if (division_of(plan, node->outputs[0]))
		return MOST_REPEATED + 1;
	for (size_t port = 0; port < node->input_count; port++) {
		const struct triga_node *producer = triga_value_producer(node->inputs[port]);

		if (producer)
			reach = max64(reach, demands[producer->index].reach);
	}
	return reach - 1;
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
	struct demand *demands = arena_alloc(plan->arena, graph->node_count, sizeof(*demands));
	int err;

	plan->divisions = arena_alloc(plan->arena, graph->value_count, sizeof(void *));
	plan->readings = arena_alloc(plan->arena, graph->value_count, sizeof(void *));
	if (!demands || !plan->divisions || !plan->readings)
		return -ENOMEM;
	err = list_readings(plan, graph);
	for (size_t i = 0; i < graph->node_count && !err; i++) {
		if (may_split(plan, graph->nodes[i]))
			err = choose(plan, graph->nodes[i]);
		demands[i].reach = reach_of(plan, graph->nodes[i], demands);
	}
	for (size_t i = 0; i < graph->output_count; i++) {
		if (graph->outputs[i]->producer)
			demands[graph->outputs[i]->producer->index].whole = true;
	}
	for (size_t i = graph->node_count; i-- && !err;) {
		err = serve_readers(plan, graph->nodes[i], &demands[i]);
		want_inputs(plan, graph->nodes[i], demands);
	}
	return err;
}
