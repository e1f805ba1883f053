// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdlib.h>
#include <sys/sysinfo.h>

#include "ir/footprint.h"

struct item {
	uint64_t id;
	uint64_t bytes;
};

static int by_id(const void *left, const void *right)
{
	const struct item *a = left, *b = right;

	return (a->id > b->id) - (a->id < b->id);
}

static uint64_t constant_bytes(const struct triga_value *value)
{
	return value->constant && value->readers ? triga_value_bytes(value) : 0;
}

/* The bytes of constants that repeat others, as weights do that many nodes share. */
static uint64_t repeated_bytes(const struct triga_graph *graph)
{
	struct item *items = calloc(graph->value_count + 1, sizeof(*items));
	uint64_t bytes = 0;
	size_t count = 0;

	if (!items)
		return 0;
	for (size_t i = 0; i < graph->value_count; i++) {
		const struct triga_value *value = graph->values[i];

		if (constant_bytes(value))
			items[count++] =
				(struct item){ triga_value_id(value), constant_bytes(value) };
	}
	qsort(items, count, sizeof(*items), by_id);
	for (size_t i = 1; i < count; i++)
		bytes += items[i].id == items[i - 1].id ? items[i].bytes : 0;
	free(items);
	return bytes;
}

/* A result within @enough may be too high, which spares nearly all graphs the sort. */
static uint64_t footprint(const struct triga_graph *graph, uint64_t enough)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < graph->input_count; i++)
		bytes += triga_value_bytes(graph->inputs[i]);
	for (size_t i = 0; i < graph->output_count; i++)
		bytes += graph->outputs[i]->producer ? triga_value_bytes(graph->outputs[i]) : 0;
	for (size_t i = 0; i < graph->value_count; i++)
		bytes += constant_bytes(graph->values[i]);
	return bytes <= enough ? bytes : bytes - repeated_bytes(graph);
}

int footprint_check_limit(const struct triga_graph *graph)
{
	uint64_t bytes = footprint(graph, TRIGA_MAX_MODEL_BYTES);

	if (bytes <= TRIGA_MAX_MODEL_BYTES)
		return 0;
	return triga_fail(-E2BIG,
			  "the weights, inputs and outputs take %" PRIu64
			  " MiB in all, which is past the limit of %" PRId64 " MiB",
			  bytes >> 20, TRIGA_MAX_MODEL_BYTES >> 20);
}

int footprint_check_machine(const struct triga_graph *graph, uint64_t scratch_bytes)
{
	struct sysinfo machine;
	uint64_t room, bytes = scratch_bytes;

	if (sysinfo(&machine))
		return 0;
	room = ((uint64_t)machine.totalram + machine.totalswap) * machine.mem_unit;
	if (graph)
		bytes += footprint(graph, room > bytes ? room - bytes : 0);
	if (bytes <= room)
		return 0;
	return triga_fail(-ENOMEM,
			  "out of memory: the plan needs %" PRIu64
			  " MiB, but the machine has %" PRIu64 " MiB",
			  bytes >> 20, room >> 20);
}
