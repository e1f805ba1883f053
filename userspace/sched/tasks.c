// SPDX-License-Identifier: MIT
#include "sched/split.h"
#include "sched/tasks.h"

struct maker {
	const struct candidates *candidates;
	struct arena *arena;
	struct problem *problem;
	uint32_t *task_of;
};

/* The listed devices that take @node, or else the one that it is pinned or falls back to. */
static int find_takers(const struct candidates *candidates, const struct triga_node *node,
		       uint32_t *allowed, double *seconds)
{
	bool pinned = pins_device(candidates->pins, node) != NOT_PINNED;
	int device;

	*allowed = 0;
	for (size_t i = 0; i < candidates->listed && !pinned; i++) {
		int err = candidate_time(&candidates->devices[i], node, &seconds[i]);

		if (err && err != -EOPNOTSUPP)
			return triga_node_fail(node, err);
		*allowed |= (uint32_t)!err << i;
	}
	if (*allowed)
		return 0;
	device = place_node(candidates, NULL, node);
	if (device < 0)
		return device;
	*allowed = 1u << device;
	return candidate_time(&candidates->devices[device], node, &seconds[device]);
}

/* The node with which @node should stay, or NULL. */
static const struct triga_node *partner_of(const struct triga_node *node)
{
	if (node->op == TRIGA_OP_RESHAPE || node->op == TRIGA_OP_TRANSPOSE)
		return node->inputs[0]->producer;
	return cost_fused_into(node);
}

/* A task may read only earlier ones. */
static bool can_join(const struct maker *maker, const struct triga_node *node, uint32_t task,
		     uint32_t allowed)
{
	for (size_t i = 0; i < node->input_count; i++) {
		const struct triga_node *producer = triga_value_producer(node->inputs[i]);

		if (producer && maker->task_of[producer->index] > task)
			return false;
	}
	return !(maker->problem->tasks[task].allowed & ~allowed);
}

static struct task *task_for(struct maker *maker, const struct triga_node *node, uint32_t allowed)
{
	const struct triga_node *partner = partner_of(node);
	struct problem *problem = maker->problem;
	uint32_t index = problem->task_count;
	struct task *task;

	if (partner && can_join(maker, node, maker->task_of[partner->index], allowed))
		index = maker->task_of[partner->index];
	maker->task_of[node->index] = index;
	task = &problem->tasks[index];
	if (index < problem->task_count)
		return task;
	problem->task_count++;
	task->allowed = allowed;
	task->seconds = arena_alloc(maker->arena, problem->device_count, sizeof(double));
	return task->seconds ? task : NULL;
}

static int add_read(struct maker *maker, struct task *task, const struct triga_value *value)
{
	struct edge *edges;

	if (!value || value->constant)
		return 0;
	if (!value->producer) {
		task->host_bytes += (double)triga_value_bytes(value);
		return 0;
	}
	if (&maker->problem->tasks[maker->task_of[value->producer->index]] == task)
		return 0;
	edges = arena_grow(maker->arena, task->edges, task->edge_count, sizeof(*edges));
	if (!edges)
		return -ENOMEM;
	edges[task->edge_count++] = (struct edge){ maker->task_of[value->producer->index],
						   (double)triga_value_bytes(value) };
	task->edges = edges;
	maker->problem->edge_count++;
	return 0;
}

static int add_node(struct maker *maker, const struct triga_node *node, uint32_t lane)
{
	double seconds[MAX_MIXED] = { 0 };
	struct task *task;
	uint32_t allowed;
	int err = find_takers(maker->candidates, node, &allowed, seconds);

	if (err)
		return err;
	if (lane != NO_LANE && (allowed >> lane & 1))
		allowed = 1u << lane;
	task = task_for(maker, node, allowed);
	if (!task)
		return -ENOMEM;
	for (size_t i = 0; i < maker->problem->device_count; i++)
		task->seconds[i] += seconds[i];
	for (size_t i = 0; i < node->input_count && !err; i++)
		err = add_read(maker, task, node->inputs[i]);
	return err;
}

int tasks_make(const struct candidates *candidates, const struct triga_graph *graph,
	       const uint32_t *lane_of, struct arena *arena, struct problem *problem,
	       uint32_t **task_of)
{
	struct maker maker = { candidates, arena, problem };
	int err = 0;

	*problem =
		(struct problem){ .device_count = candidates->count, .listed = candidates->listed };
	problem->tasks = arena_alloc(arena, graph->node_count, sizeof(*problem->tasks));
	maker.task_of = arena_alloc(arena, graph->node_count, sizeof(*maker.task_of));
	if (!problem->tasks || !maker.task_of)
		return -ENOMEM;
	*task_of = maker.task_of;
	for (size_t i = 0; i < candidates->count; i++) {
		const struct device_model *model = candidates->devices[i].model;

		problem->job_seconds[i] = cost_of_job(model, 0);
		problem->byte_seconds[i] = model->scale * model->speed.moved_byte;
	}
	for (size_t i = 0; i < graph->node_count && !err; i++)
		err = add_node(&maker, graph->nodes[i], lane_of ? lane_of[i] : NO_LANE);
	for (size_t i = 0; i < graph->output_count && !err; i++) {
		const struct triga_value *value = graph->outputs[i];

		if (value->producer)
			problem->tasks[maker.task_of[value->producer->index]].host_bytes +=
				(double)triga_value_bytes(value);
	}
	return err;
}
