// SPDX-License-Identifier: MIT
/*
 * From the last op to the first, each computes in every lane all that its readers want there,
 * if that is cheaper than the exchange that it spares.
 */
#include "sched/split_cost.h"

/* A product, a sum and an activation. */
#define MOST_FUSED 3

/* Ops that every lane repeats must be this near to a split one, and this cheap. */
#define MOST_REPEATED 10
#define MOST_REPEATED_COST (2 * EXCHANGE_COST)

/* What the readers of a node want. @reach counts down from a split node to later ones. */
struct demand {
	struct division wanted;
	bool whole;
	unsigned int reach;
};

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
	if (partials_of(plan, node))
		return true;
	if (!node_may_split(plan, node) || !pieces_exist(plan, node, &demand->wanted))
		return false;
	if (division_axis(plan, &demand->wanted) != NO_AXIS)
		return demand->reach || !is_product(node);
	return demand->reach && work_cost(node, WHOLE_SPAN) <= MOST_REPEATED_COST;
}

static void want_all(const struct split_plan *plan, struct demand *demand)
{
	for_each_lane(lane, plan) {
		if (span_length(demand->wanted.spans[lane]))
			demand->wanted.spans[lane] = WHOLE_SPAN;
	}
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
	if (mixed)
		want_all(plan, demand);
}

static void want_inputs(const struct split_plan *plan, const struct triga_node *node,
			struct demand *demands)
{
	for (size_t port = 0; port < node->input_count; port++) {
		const struct triga_node *producer = triga_value_producer(node->inputs[port]);

		if (!producer)
			continue;
		if (!division_of(plan, node->outputs[0]) && !partials_of(plan, node))
			demands[producer->index].whole = true;
		for_each_lane(lane, plan) {
			struct span span = lane_reads(plan, node, lane, port);

			if (span_length(span))
				want(plan, &demands[producer->index], lane, span);
		}
	}
}

static int serve_readers(struct split_plan *plan, const struct triga_node *node,
			 struct demand *demand)
{
	if (demand->whole)
		return 0;
	if (partials_of(plan, node))
		want_all(plan, demand);
	if (division_of(plan, node->outputs[0]))
		widen(plan, node, &demand->wanted);
	else if (joins_readers(plan, node, demand))
		return division_keep(plan, &demand->wanted,
				     &plan->divisions[node->outputs[0]->index]);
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

int split_plan_spare(struct split_plan *plan, const struct triga_graph *graph)
{
	struct demand *demands = arena_alloc(plan->arena, graph->node_count, sizeof(*demands));
	int err = 0;

	if (!demands)
		return -ENOMEM;
	for (size_t i = 0; i < graph->node_count; i++)
		demands[i].reach = reach_of(plan, graph->nodes[i], demands);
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
