/* SPDX-License-Identifier: MIT */
/* A rough model to compare the ways of splitting an op. Costs are times, counted in FLOPs. */
#ifndef TRIGA_SCHED_SPLIT_COST_H
#define TRIGA_SCHED_SPLIT_COST_H

#include "sched/split_plan.h"

/* Ending a job, and waiting for another lane's. */
#define EXCHANGE_COST 3e6

#define CHANNEL_VECTOR 16
#define WINOGRAD_TILE 4

/* Whether it is a conv, deconv or matmul, but not one that works on each channel alone. */
bool is_product(const struct triga_node *node);

/* Of computing @span of the output, with all inputs at hand. */
double work_cost(const struct triga_node *node, struct span span);

/* Of the exchange that must follow a split by channels, as the next product reads them all. */
double rejoin_cost(const struct triga_node *node, struct span span);

/* Of putting together in @lane what it lacks of @span; 0 if it needs nothing of other lanes. */
double fetch_cost(const struct split_plan *plan, const struct triga_value *value, uint32_t lane,
		  struct span span);

/* The same for all that a piece of @node reads. */
double inputs_cost(const struct split_plan *plan, const struct triga_node *node, uint32_t lane,
		   struct span span);

/* The time of the slowest lane, from each lane's @costs. */
double slowest_lane(const struct split_plan *plan, const double costs[MAX_LANES]);

#endif
