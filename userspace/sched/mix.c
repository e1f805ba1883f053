// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "sched/mix.h"
#include "sched/order.h"
#include "sched/split.h"
#include "sched/tasks.h"

/* A device that would do less of each op is not worth the waits. */
#define LEAST_SHARE 0.08
/* An op is split if it takes so many times as long as a job's launch and handover. */
#define LEAST_LAUNCHES 4

struct lanes {
	const struct candidates *candidates;
	size_t count;
	uint32_t devices[MAX_LANES];
	double shares[MAX_LANES];
};

struct sort_key {
	uint32_t job;
	uint32_t position; /* of its task in the solution's order */
	struct triga_node *node;
};

static bool all_lanes_take(void *user, const struct triga_node *node)
{
	const struct lanes *lanes = user;

	for (size_t i = 0; i < lanes->count; i++) {
		if (candidate_accepts(&lanes->candidates->devices[lanes->devices[i]], node))
			return false;
	}
	return pins_device(lanes->candidates->pins, node) == NOT_PINNED;
}

/* In FLOPs a second, over the nodes that it takes. */
static double rate_of(const struct candidate *device, const struct triga_graph *graph)
{
	const struct triga_node *node;
	double flops = 0, total = 0, seconds;

	for_each_node(node, graph) {
		if (candidate_time(device, node, &seconds))
			continue;
		flops += (double)triga_node_flops(node);
		total += seconds;
	}
	return total > 0 ? flops / total : 0;
}

static double forced_rate(uint32_t seed, size_t device)
{
	return seed ? 1 + (double)(triga_hash(seed, &device, sizeof(device)) % 3) : 1;
}

/* Returns the least FLOPs that are worth splitting. */
static double choose_lanes(struct lanes *lanes, const struct triga_graph *graph, bool forced,
			   uint32_t seed)
{
	const struct candidates *candidates = lanes->candidates;
	double rates[MAX_MIXED], all = 0, chosen = 0, launch = 0;

	for (size_t i = 0; i < candidates->listed; i++) {
		rates[i] = forced ? forced_rate(seed, i) : rate_of(&candidates->devices[i], graph);
		all += rates[i];
	}
	for (size_t i = 0; i < candidates->listed && lanes->count < MAX_LANES; i++) {
		if (!forced && rates[i] <= LEAST_SHARE * all)
			continue;
		lanes->devices[lanes->count++] = i;
		chosen += rates[i];
		launch = fmax(launch, cost_of_job(candidates->devices[i].model, 0));
	}
	for (size_t i = 0; i < lanes->count; i++)
		lanes->shares[i] = rates[lanes->devices[i]] / chosen;
	return forced ? 0 : LEAST_LAUNCHES * (launch + HANDOVER_SECONDS) * chosen;
}

int mix_split(const struct candidates *candidates, enum method method, uint32_t seed,
	      struct triga_graph **graph, struct arena *arena, uint32_t **lane_of)
{
	struct lanes lanes = { candidates };
	struct split_request request = {
		.shares = lanes.shares, .seed = seed, .may_split = all_lanes_take, .user = &lanes
	};
	bool forced = method == METHOD_FORCED;
	int err;

	*lane_of = NULL;
	/* A third of the seeds leave ops whole. */
	if (method != METHOD_SPLIT && (!forced || seed % 3 == 1))
		return 0;
	request.least_flops = (uint64_t)fmin(choose_lanes(&lanes, *graph, forced, seed), 1e18);
	request.lane_count = lanes.count;
	if (lanes.count < 2)
		return 0;
	err = split_graph(graph, &request, arena, lane_of);
	for (size_t i = 0; !err && i < (*graph)->node_count; i++) {
		if ((*lane_of)[i] != NO_LANE)
			(*lane_of)[i] = lanes.devices[(*lane_of)[i]];
	}
	return err;
}

static int by_job(const void *left, const void *right)
{
	const struct sort_key *a = left, *b = right;

	if (a->job != b->job)
		return a->job < b->job ? -1 : 1;
	if (a->position != b->position)
		return a->position < b->position ? -1 : 1;
	return a->node->index < b->node->index ? -1 : 1;
}

/* Make each job a run of the graph's nodes, and put the jobs in the order of their first tasks. */
static int arrange_jobs(const struct problem *problem, struct solution *solution,
			const uint32_t *task_of, struct triga_graph *graph, struct arena *arena,
			struct placement *placement)
{
	struct sort_key *by_task = arena_alloc(arena, problem->task_count, sizeof(*by_task));
	struct sort_key *keys = arena_alloc(arena, graph->node_count, sizeof(*keys));
	uint32_t open_job[MAX_MIXED] = { 0 };

	if (!by_task || !keys)
		return -ENOMEM;
	solution_time(solution, problem);
	for (uint32_t i = 0; i < problem->task_count; i++) {
		uint32_t task = solution->order[i], *job = &open_job[solution->device_of[task]];

		if (solution->starts_job[task])
			*job = i;
		by_task[task] = (struct sort_key){ *job, i };
	}
	for (size_t i = 0; i < graph->node_count; i++) {
		keys[i] = by_task[task_of[i]];
		keys[i].node = graph->nodes[i];
	}
	qsort(keys, graph->node_count, sizeof(*keys), by_job);
	for (size_t i = 0; i < graph->node_count; i++) {
		graph->nodes[i] = keys[i].node;
		graph->nodes[i]->index = i;
		placement->device_of[i] = solution->device_of[solution->order[keys[i].job]];
		placement->split_before[i] = i && keys[i].job != keys[i - 1].job;
	}
	return 0;
}

static int schedule(const struct candidates *candidates, enum method method, uint32_t seed,
		    const uint32_t *lane_of, struct triga_graph *graph, struct arena *scratch,
		    struct placement *placement)
{
	struct solution solution;
	struct problem problem;
	uint32_t *task_of;
	int err = tasks_make(candidates, graph, lane_of, scratch, &problem, &task_of);

	if (!err)
		err = solution_init(&solution, problem.task_count, scratch);
	if (err)
		return err;
	if (method == METHOD_FORCED)
		solve_blindly(&problem, seed, &solution);
	else if (method == METHOD_RELAY)
		err = solve_for_throughput(&problem, scratch, &solution);
	else
		err = solve_for_latency(&problem, scratch, &solution);
	if (err)
		return err;
	if (method_overlaps(method))
		return arrange_jobs(&problem, &solution, task_of, graph, scratch, placement);
	for (size_t i = 0; i < graph->node_count; i++)
		placement->device_of[i] = solution.device_of[task_of[i]];
	return order_nodes(graph, placement->device_of, candidates->count);
}

int mix_place(const struct candidates *candidates, enum method method, uint32_t seed,
	      const uint32_t *lane_of, struct triga_graph *graph, struct arena *arena,
	      struct placement *placement)
{
	struct arena scratch = { 0 };
	int err;

	if (method == METHOD_ORDER || !graph->node_count)
		return place_graph(candidates, graph, arena, placement);
	err = place_begin(graph, arena, placement);
	if (!err)
		err = schedule(candidates, method, seed, lane_of, graph, &scratch, placement);
	arena_free(&scratch);
	if (err)
		return err;
	placement->scheduled = true;
	place_number(placement);
	return 0;
}
