// SPDX-License-Identifier: MIT
/* Placement by order of preference. */
#include "sched/place.h"

/* Returns the first of @count devices that takes @node, or @count; else a negative errno. */
static int first_taker(const struct candidates *candidates, size_t count,
		       const struct triga_node *node, struct text *refusals)
{
	for (size_t i = 0; i < count; i++) {
		const struct candidate *device = &candidates->devices[i];
		int err = device->accepts(device->user, node);

		if (!err)
			return (int)i;
		if (err != -EOPNOTSUPP)
			return triga_node_fail(node, err);
		if (refusals)
			text_add(refusals, "; ", "%s declines it: %s", device->name, triga_error());
	}
	return (int)count;
}

static int listed_device_accepts(void *user, const struct triga_node *node)
{
	const struct candidates *candidates = user;
	int device = first_taker(candidates, candidates->listed, node, NULL);

	if (device < 0)
		return device;
	return (size_t)device < candidates->listed ? 0 : -EOPNOTSUPP;
}

int place_lower(const struct candidates *candidates, struct triga_graph **graph)
{
	return passes_lower(graph, listed_device_accepts, (void *)candidates);
}

static int place_node(const struct candidates *candidates, const struct triga_node *node)
{
	size_t allowed = candidates->strict ? candidates->listed : candidates->count;
	struct text refusals;
	int device;

	refusals.length = 0;
	device = first_taker(candidates, allowed, node, &refusals);
	if (device < 0 || (size_t)device < allowed)
		return device;
	if (allowed < candidates->count)
		text_add(&refusals, "; ", "strict forbids the fallback to %s",
			 candidates->devices[allowed].name);
	return triga_node_fail(node, triga_fail(-EOPNOTSUPP, "%s", refusals.chars));
}

int place_graph(const struct candidates *candidates, const struct triga_graph *graph,
		struct arena *arena, struct placement *placement)
{
	const struct triga_node *node;
	int previous = -1;

	placement->partition_count = 0;
	placement->partition_of = arena_alloc(arena, graph->node_count, sizeof(uint32_t));
	placement->device_of = arena_alloc(arena, graph->node_count, sizeof(size_t));
	if (!placement->partition_of || !placement->device_of)
		return -ENOMEM;
	for_each_node(node, graph) {
		int device = place_node(candidates, node);

		if (device < 0)
			return device;
		if (device != previous)
			placement->device_of[placement->partition_count++] = device;
		placement->partition_of[node->index] = placement->partition_count - 1;
		previous = device;
	}
	return 0;
}

int place_explain(const struct candidates *candidates, const struct triga_node *node, size_t device,
		  struct text *reason)
{
	int taker;

	reason->length = 0;
	if (!device)
		text_add(reason, "", "preferred device");
	if (device >= candidates->listed)
		text_add(reason, "", "fallback");
	taker = first_taker(candidates, device, node, reason);
	if (taker >= 0 && (size_t)taker < device)
		text_add(reason, "; ", "fused from nodes that %s declines",
			 candidates->devices[taker].name);
	return taker < 0 ? taker : 0;
}
