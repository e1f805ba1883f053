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

int candidate_accepts(const struct candidate *device, const struct triga_node *node)
{
	return device->supports(device->user, node,
				&(struct triga_cost){ sizeof(struct triga_cost) });
}

int candidate_time(const struct candidate *device, const struct triga_node *node, double *seconds)
{
	struct triga_cost cost = { sizeof(cost) };
	int err = device->supports(device->user, node, &cost);

	*seconds = err ? 0 : cost_of_node(device->model, node, &cost);
	return err;
}

double candidate_time_job(const struct candidate *device, const struct triga_node *const *nodes,
			  size_t count, uint64_t moved_bytes)
{
	double sum = cost_of_job(device->model, moved_bytes), seconds;

	for (size_t i = 0; i < count; i++) {
		candidate_time(device, nodes[i], &seconds);
		sum += seconds;
	}
	return sum;
}

/* Returns the place of the device that @node is pinned to, or the count if it is not. */
static size_t find_pinned(const struct candidates *candidates, const struct triga_node *node)
{
	uint32_t number = pins_device(candidates->pins, node);
	size_t place = 0;

	while (place < candidates->count && candidates->devices[place].number != number)
		place++;
	return place;
}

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
	size_t first;
};

/* Returns the first of @count devices that takes @node, or @count; else a negative errno. */
static int first_taker(const struct candidates *candidates, size_t count,
		       const struct triga_node *node, const struct search *search)
{
	for (size_t i = search->first; i < count; i++) {
		const struct candidate *device = &candidates->devices[i];
		int err = candidate_accepts(device, node);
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

static int leader_accepts(void *user, const struct triga_node *node)
{
	const struct candidates *candidates = user;
	size_t pinned = find_pinned(candidates, node);
	int device;

	if (pinned < candidates->count)
		return candidate_accepts(&candidates->devices[pinned], node);
	device = first_taker(candidates, candidates->leaders, node, &(struct search){ 0 });
	if (device < 0)
		return device;
	return (size_t)device < candidates->leaders ? 0 : -EOPNOTSUPP;
}

int place_lower(const struct candidates *candidates, struct triga_graph **graph)
{
	return passes_lower(graph, leader_accepts, (void *)candidates);
}

int place_node(const struct candidates *candidates, const struct refusal *refusals,
	       const struct triga_node *node)
{
	size_t allowed = candidates->strict ? candidates->listed : candidates->count;
	size_t pinned = find_pinned(candidates, node);
	struct text reasons;
	struct search search = { refusals, false, &reasons };
	int device;

	reasons.length = 0;
	if (pinned < candidates->count) {
		search.first = pinned;
		allowed = pinned + 1;
	}
	device = first_taker(candidates, allowed, node, &search);
	if (device < 0 || (size_t)device < allowed)
		return device;
	if (pinned < candidates->count)
		text_add(&reasons, "; ", "it is pinned there");
	else if (allowed < candidates->count)
		text_add(&reasons, "; ", "strict forbids the fallback to %s",
			 candidates->devices[allowed].name);
	return triga_node_fail(node, triga_fail(-EOPNOTSUPP, "%s", reasons.chars));
}

void place_number(struct placement *placement)
{
	placement->partition_count = 0;
	for (size_t i = 0; i < placement->node_count; i++) {
		placement->partition_count += !i || placement->split_before[i] ||
					      placement->device_of[i] !=
						      placement->device_of[i - 1];
		placement->partition_of[i] = placement->partition_count - 1;
	}
}

int place_begin(const struct triga_graph *graph, struct arena *arena, struct placement *placement)
{
	*placement = (struct placement){ .node_count = graph->node_count };
	placement->device_of = arena_alloc(arena, graph->node_count, sizeof(uint32_t));
	placement->partition_of = arena_alloc(arena, graph->node_count, sizeof(uint32_t));
	placement->split_before = arena_alloc(arena, graph->node_count, sizeof(bool));
	return placement->device_of && placement->partition_of && placement->split_before ? 0 :
											    -ENOMEM;
}

int place_graph(const struct candidates *candidates, struct triga_graph *graph, struct arena *arena,
		struct placement *placement)
{
	const struct triga_node *node;
	int err = place_begin(graph, arena, placement);

	if (err)
		return err;
	for_each_node(node, graph) {
		int device = place_node(candidates, NULL, node);

		if (device < 0)
			return device;
		placement->device_of[node->index] = device;
	}
	err = order_nodes(graph, placement->device_of, candidates->count);
	place_number(placement);
	return err;
}

void place_split(struct placement *placement, size_t index)
{
	placement->split_before[index] = true;
	place_number(placement);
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
	device = place_node(candidates, placement->refusals, node);
	if (device < 0)
		return device;
	if (placement->scheduled) {
		*first = node->index;
		placement->device_of[node->index] = device;
		if (node->index + 1 < placement->node_count)
			placement->split_before[node->index + 1] = true;
		place_split(placement, node->index);
		return 0;
	}
	if ((uint32_t)device < old)
		return triga_node_fail(node, triga_fail(-EPROTO, "%s both takes and declines it",
							candidates->devices[device].name));
	for (*first = node->index; *first && placement->device_of[*first - 1] == old;)
		--*first;
	for (size_t i = *first; i < placement->node_count && placement->device_of[i] == old; i++)
		placement->split_before[i] = false;
	placement->device_of[node->index] = device;
	place_number(placement);
	return 0;
}

int place_explain(const struct candidates *candidates, const struct placement *placement,
		  const struct triga_node *node, size_t device, struct text *reason)
{
	int taker;

	reason->length = 0;
	if (find_pinned(candidates, node) == device) {
		text_add(reason, "", "pinned");
		return 0;
	}
	if (device >= candidates->listed)
		text_add(reason, "", "fallback");
	else if (!device || placement->scheduled)
		text_add(reason, "", "%s", candidates->reason);
	if (placement->scheduled && device < candidates->listed)
		return 0;
	taker = first_taker(candidates, device, node,
			    &(struct search){ placement->refusals, true, reason });
	if (taker >= 0 && (size_t)taker < device)
		text_add(reason, "; ", "fused from nodes that %s declines",
			 candidates->devices[taker].name);
	return taker < 0 ? taker : 0;
}
