/* SPDX-License-Identifier: MIT */
/* Deciding which span of each value each lane computes. */
#ifndef TRIGA_SCHED_SPLIT_PLAN_H
#define TRIGA_SCHED_SPLIT_PLAN_H

#include "sched/split.h"
#include "sched/split_piece.h"

/*
 * A span for each lane, all along one axis. They may overlap, where computing a halo twice
 * is cheaper than fetching it, and some may be empty.
 */
struct division {
	struct span spans[MAX_LANES];
};

struct reading {
	const struct triga_node *node;
	size_t port;
	const struct reading *next;
};

/*
 * The arrays are by value.
 * @divisions: NULL for a value that stays whole.
 * @partials: for the result of a reduction across lanes, the spans of its input that they reduce.
 */
struct split_plan {
	const struct split_request *request;
	struct arena *arena;
	struct division **divisions;
	struct division **partials;
	const struct reading **readings;
};

#define for_each_lane(lane, plan) \
	for (uint32_t lane = 0; (lane) < (plan)->request->lane_count; (lane)++)

static inline struct division *division_of(const struct split_plan *plan,
					   const struct triga_value *value)
{
	return value ? plan->divisions[value->index] : NULL;
}

static inline const struct division *partials_of(const struct split_plan *plan,
						 const struct triga_node *node)
{
	return plan->partials[node->outputs[0]->index];
}

int division_axis(const struct split_plan *plan, const struct division *division);
int division_keep(struct split_plan *plan, const struct division *division, struct division **copy);

bool node_may_split(const struct split_plan *plan, const struct triga_node *node);
bool pieces_exist(const struct split_plan *plan, const struct triga_node *node,
		  const struct division *division);

/* What @lane reads of input @port for its piece of @node; nothing if it has none. */
struct span lane_reads(const struct split_plan *plan, const struct triga_node *node, uint32_t lane,
		       size_t port);

/* The other operand, if @node is a product that its only reader could be fused into; else NULL. */
const struct triga_value *residual_of(const struct split_plan *plan, const struct triga_node *node);

/* Fill in @plan, which has its request and arena. */
int split_plan_make(struct split_plan *plan, const struct triga_graph *graph);

/* Then let lanes repeat a little of each other's work, where that spares an exchange. */
int split_plan_spare(struct split_plan *plan, const struct triga_graph *graph);

#endif
