// SPDX-License-Identifier: MIT
/*
 * The devices take turns in a circle, and each node runs in its device's first turn that has
 * its inputs. Each device is tried as the first. For two devices no order has fewer partitions.
 */
#include <string.h>

#include "sched/order.h"

struct orderer {
	struct triga_graph *graph;
	const uint32_t *device_of;
	size_t device_count;
	size_t *turn_of; /* for each node */
	size_t *starts; /* for each turn, the position of its next node */
	struct triga_node **order;
};

static size_t first_turn(const struct orderer *orderer, const struct triga_node *node, size_t first)
{
	size_t count = orderer->device_count, turn = 0;

	for (size_t i = 0; i < node->input_count; i++) {
		const struct triga_node *producer = triga_value_producer(node->inputs[i]);

		if (producer && orderer->turn_of[producer->index] > turn)
			turn = orderer->turn_of[producer->index];
	}
	return turn + (orderer->device_of[node->index] + count - (first + turn) % count) % count;
}

/* A counting sort, which keeps the order within a turn. */
static void sort_by_turn(struct orderer *orderer, size_t first)
{
	const struct triga_graph *graph = orderer->graph;
	size_t turns = graph->node_count * orderer->device_count;

	memset(orderer->starts, 0, (turns + 1) * sizeof(size_t));
	for (size_t i = 0; i < graph->node_count; i++) {
		orderer->turn_of[i] = first_turn(orderer, graph->nodes[i], first);
		orderer->starts[orderer->turn_of[i] + 1]++;
	}
	for (size_t turn = 0; turn < turns; turn++)
		orderer->starts[turn + 1] += orderer->starts[turn];
	for (size_t i = 0; i < graph->node_count; i++)
		orderer->order[orderer->starts[orderer->turn_of[i]]++] = graph->nodes[i];
}

/* The partitions; and to break ties, those that are not on the last device, the usual fallback. */
static uint64_t cost_of(const struct orderer *orderer, struct triga_node *const *order)
{
	uint32_t previous = UINT32_MAX;
	uint64_t cost = 0;

	for (size_t i = 0; i < orderer->graph->node_count; i++) {
		uint32_t device = orderer->device_of[order[i]->index];

		if (device != previous)
			cost += (UINT64_C(1) << 32) + (device + 1 < orderer->device_count);
		previous = device;
	}
	return cost;
}

static void adopt_order(struct orderer *orderer, uint32_t *device_of)
{
	struct triga_graph *graph = orderer->graph;

	for (size_t i = 0; i < graph->node_count; i++)
		orderer->turn_of[i] = device_of[orderer->order[i]->index];
	for (size_t i = 0; i < graph->node_count; i++) {
		graph->nodes[i] = orderer->order[i];
		graph->nodes[i]->index = i;
		device_of[i] = orderer->turn_of[i];
	}
}

int order_nodes(struct triga_graph *graph, uint32_t *device_of, size_t device_count)
{
	struct orderer orderer = { graph, device_of, device_count };
	uint64_t least = cost_of(&orderer, graph->nodes);
	size_t best = device_count;
	struct arena arena = { 0 };

	if (least >> 32 <= 1)
		return 0;
	orderer.turn_of = arena_alloc(&arena, graph->node_count, sizeof(size_t));
	orderer.starts = arena_alloc(&arena, graph->node_count * device_count + 1, sizeof(size_t));
	orderer.order = arena_alloc(&arena, graph->node_count, sizeof(void *));
	if (!orderer.turn_of || !orderer.starts || !orderer.order) {
		arena_free(&arena);
		return -ENOMEM;
	}
	for (size_t first = 0; first < device_count; first++) {
		sort_by_turn(&orderer, first);
		if (cost_of(&orderer, orderer.order) < least) {
			least = cost_of(&orderer, orderer.order);
			best = first;
		}
	}
	if (best < device_count) {
		sort_by_turn(&orderer, best);
		adopt_order(&orderer, device_of);
	}
	arena_free(&arena);
	return 0;
}
