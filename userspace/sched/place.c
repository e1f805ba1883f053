// SPDX-License-Identifier: MIT
/* Placement by order of preference. */
#include "sched/order.h"
#include "sched/place.h"

struct refusal {
	struct refusal *next;
	const struct triga_node *node;
	size_t device;
	const char *message;
};

/* In another graph, a node is known only by the model's node that it comes from. */
static const char *find_refusal(const struct refusal *refusal, const struct triga_node *node,
				size_t device, bool by_origin)
{
	for (; refusal; refusal = refusal->next) {
		if (refusal->device == device &&
		    (by_origin ? refusal->node->origin.index == node->origin.index :
				 refusal->node == node))
			return refusal->message;
	}
	return NULL;
}

/* What first_taker() is to heed and to tell. */
struct search {
	const struct refusal *refusals;
	bool by_origin;
	struct text *reasons;
};

/* Returns the first of @count devices that takes @node, or @count; else a negative errno. */
static int first_taker(const struct candidates *candidates, size_t count,
		       const struct triga_node *node, const struct search *search)
{
	for (size_t i = 0; i < count; i++) {
		const struct candidate *device = &candidates->devices[i];
		int err = device->accepts(device->user, node);
		const char *cause;

		if (err && err != -EOPNOTSUPP)
			return triga_node_fail(node, err);
		cause = err ? triga_error() :
			      find_refusal(search->refusals, node, i, search->by_origin);
		if (!cause)
			return (int)i;
		if (search->reasons)
			text_add(search->reasons, "; ", "%s %s it: %s", device->name,
				 err ? "declines" : "cannot compile", cause);
	}
	return (int)count;
}

static int listed_device_accepts(void *user, const struct triga_node *node)
{
	const struct candidates *candidates = user;
	int device = first_taker(candidates, candidates->listed, node, &(struct search){ 0 });

	if (device < 0)
		return device;
	return (size_t)device < candidates->listed ? 0 : -EOPNOTSUPP;
}

int place_lower(const struct candidates *candidates, struct triga_graph **graph)
{
	return passes_lower(graph, listed_device_accepts, (void *)candidates);
}

static int place_node(const struct candidates *candidates, const struct placement *placement,
		      const struct triga_node *node)
{
	size_t allowed = candidates->strict ? candidates->listed : candidates->count;
	struct text refusals;
	int device;

	refusals.length = 0;
	device = first_taker(candidates, allowed, node,
			     &(struct search){ placement->refusals, false, &refusals });
	if (device < 0 || (size_t)device < allowed)
		return device;
	if (allowed < candidates->count)
		text_add(&refusals, "; ", "strict forbids the fallback to %s",
			 candidates->devices[allowed].name);
	return triga_node_fail(node, triga_fail(-EOPNOTSUPP, "%s", refusals.chars));
}

static void number_partitions(struct placement *placement)
{
	placement->partition_count = 0;
	for (size_t i = 0; i < placement->node_count; i++) {
		placement->partition_count += !i || placement->split_before[i] ||
					      placement->device_of[i] !=
						      placement->device_of[i - 1];
		placement->partition_of[i] = placement->partition_count - 1;
	}
}

int place_graph(const struct candidates *candidates, struct triga_graph *graph, struct arena *arena,
		struct placement *placement)
{
	const struct triga_node *node;
	int err;

	*placement = (struct placement){ .node_count = graph->node_count };
	placement->device_of = arena_alloc(arena, graph->node_count, sizeof(uint32_t));
	placement->partition_of = arena_alloc(arena, graph->node_count, sizeof(uint32_t));
	placement->split_before = arena_alloc(arena, graph->node_count, sizeof(bool));
	if (!placement->device_of || !placement->partition_of || !placement->split_before)
		return -ENOMEM;
	for_each_node(node, graph) {
		int device = place_node(candidates, placement, node);

		if (device < 0)
			return device;
		placement->device_of[node->index] = device;
	}
	err = order_nodes(graph, placement->device_of, candidates->count);
	number_partitions(placement);
	return err;
}

void place_split(struct placement *placement, size_t index)
{
	placement->split_before[index] = true;
	number_partitions(placement);
}

int place_move(const struct candidates *candidates, const struct triga_node *node,
	       struct arena *arena, struct placement *placement, size_t *first)
{
	const char *message = arena_strdup(arena, triga_error());
	struct refusal *refusal = arena_alloc(arena, 1, sizeof(*refusal));
	uint32_t old = placement->device_of[node->index];
	int device;

	if (!message || !refusal)
		return -ENOMEM;
	*refusal = (struct refusal){ placement->refusals, node, old, message };
	placement->refusals = refusal;
	device = place_node(candidates, placement, node);
	if (device < 0)
		return device;
	if ((uint32_t)device < old)
		return triga_node_fail(node, triga_fail(-EPROTO, "%s both takes and declines it",
							candidates->devices[device].name));
	for (*first = node->index; *first && placement->device_of[*first - 1] == old;)
		--*first;
	for (size_t i = *first; i < placement->node_count && placement->device_of[i] == old; i++)
		placement->split_before[i] = false;
	placement->device_of[node->index] = device;
	number_partitions(placement);
	return 0;
}

int place_explain(const struct candidates *candidates, const struct placement *placement,
		  const struct triga_node *node, size_t device, struct text *reason)
{
	int taker;

	reason->length = 0;
	if (!device)
		text_add(reason, "", "preferred device");
	if (device >= candidates->listed)
		text_add(reason, "", "fallback");
	taker = first_taker(candidates, device, node,
			    &(struct search){ placement->refusals, true, reason });
	if (taker >= 0 && (size_t)taker < device)
		text_add(reason, "; ", "fused from nodes that %s declines",
			 candidates->devices[taker].name);
	return taker < 0 ? taker : 0;
}
