// SPDX-License-Identifier: MIT
/*
 * A partition that its device refuses is halved until the pieces compile or one node is to
 * blame. That node moves on, and the pieces round it are joined and tried again.
 *
 * Devices are served in order of preference, so a node only ever joins partitions that are
 * not compiled yet; in a scheduled placement, it joins none. Each change cuts the graph anew;
 * since partitions are ranges of one order of nodes, the ports of the others stay as they were.
 */
#include "runtime/model.h"
#include "runtime/partitions.h"
#include "runtime/program.h"

#define ANY_DEVICE SIZE_MAX

static struct backend *backend_of(const struct partitions *partitions, size_t device)
{
	return partitions->draft->candidates.devices[device].user;
}

static size_t first_node(const struct partitions *partitions, size_t index)
{
	return partitions->cut.parts[index].nodes[0]->index;
}

static int cut(struct partitions *partitions)
{
	arena_free(&partitions->cut_arena);
	return cut_graph(&partitions->draft->ends, partitions->draft->placement.partition_of,
			 partitions->draft->placement.partition_count, &partitions->cut_arena,
			 &partitions->cut);
}

static void discard(struct partitions *partitions, size_t node)
{
	struct execution *execution = partitions->executions[node];

	if (!execution)
		return;
	execution_destroy(execution);
	*execution = (struct execution){ 0 };
}

static int compile(struct partitions *partitions, size_t index, size_t device)
{
	struct execution **slot = &partitions->executions[first_node(partitions, index)];
	struct workspace *workspace = partitions->draft->plan->workspace;
	int err;

	if (!*slot)
		*slot = arena_alloc(&partitions->draft->arena, 1, sizeof(**slot));
	if (!*slot)
		return -ENOMEM;
	(*slot)->backend = backend_of(partitions, device);
	err = specialise(&partitions->cut.parts[index], NULL, partitions->copies, &(*slot)->graph);
	return err ? err : execution_compile(*slot, workspace->model, &workspace->saved);
}

/* Sets @resume to the first node that is to be compiled again. */
static int give_way(struct partitions *partitions, size_t index, size_t *resume)
{
	const struct subgraph *part = &partitions->cut.parts[index];
	struct placement *placement = &partitions->draft->placement;
	size_t first = first_node(partitions, index);
	int err = 0;

	*resume = first;
	if (part->node_count > 1) {
		triga_log(TRIGA_LOG_DEBUG, "%s: splitting %zu nodes, which %s refuses: %s",
			  partitions->draft->plan->workspace->owner.name, part->node_count,
			  partitions->executions[first]->backend->device->name, triga_error());
		place_split(placement, first + part->node_count / 2);
	} else {
		err = place_move(&partitions->draft->candidates, part->nodes[0],
				 &partitions->draft->arena, placement, resume);
	}
	for (size_t node = *resume; node <= first; node++)
		discard(partitions, node);
	return err ? err : cut(partitions);
}

static int serve(struct partitions *partitions, size_t device)
{
	const struct placement *placement = &partitions->draft->placement;
	size_t node = 0;
	int err = 0;

	while (node < placement->node_count && !err) {
		size_t index = placement->partition_of[node];
		size_t own = placement->device_of[node];

		if (device == own || device == ANY_DEVICE)
			err = compile(partitions, index, own);
		if (err == -EOPNOTSUPP)
			err = give_way(partitions, index, &node);
		else if (err)
			backend_fail(backend_of(partitions, own), err);
		else
			node = first_node(partitions, index) +
			       partitions->cut.parts[index].node_count;
	}
	return err;
}

int partitions_compile(struct partitions *partitions)
{
	const struct candidates *candidates = &partitions->draft->candidates;
	struct triga_graph *graph = partitions->draft->graph;
	int err;

	partitions->executions =
		arena_alloc(&partitions->draft->arena, graph->node_count, sizeof(void *));
	partitions->copies =
		arena_alloc(&partitions->draft->arena, graph->value_count, sizeof(void *));
	if (!partitions->executions || !partitions->copies)
		return -ENOMEM;
	for (size_t i = 1; i < graph->node_count; i++)
		partitions->draft->placement.split_before[i] |=
			!program_goes_with(graph->nodes[i - 1], graph->nodes[i]);
	place_number(&partitions->draft->placement);
	err = cut(partitions);
	if (!err && partitions->draft->placement.scheduled)
		return serve(partitions, ANY_DEVICE);
	for (size_t device = 0; device < candidates->count && !err; device++)
		err = serve(partitions, device);
	return err;
}

void partitions_take(struct partitions *partitions, size_t index, struct execution *execution)
{
	struct execution **slot = &partitions->executions[first_node(partitions, index)];

	*execution = **slot;
	*slot = NULL;
}

void partitions_destroy(struct partitions *partitions)
{
	for (size_t i = 0; partitions->executions && i < partitions->draft->graph->node_count; i++)
		discard(partitions, i);
	arena_free(&partitions->cut_arena);
}
