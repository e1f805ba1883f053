// SPDX-License-Identifier: MIT
/* Finding the inputs and outputs of each part, in linear time. */
#include <stdlib.h>

#include "ir/flow.h"
#include "ir/op.h"
#include "sched/cut.h"

struct cutter {
	const struct ends *ends;
	const uint32_t *part_of;
	struct arena *arena;
	struct cut *cut;
	size_t *link_of; /* for each value, its first link plus one; else 0 */
};

static bool is_source(const struct cutter *cutter, const struct triga_value *value)
{
	size_t link = cutter->link_of[value->index];

	return link && link <= cutter->ends->source_count;
}

static uint32_t writer_of(const struct cutter *cutter, const struct triga_value *value)
{
	if (!value->producer || is_source(cutter, value))
		return NO_PART;
	return cutter->part_of[value->producer->index];
}

static int add_port(struct arena *arena, struct port **ports, size_t *count, struct port port)
{
	struct port *grown = arena_grow(arena, *ports, *count, sizeof(port));

	if (!grown)
		return -ENOMEM;
	grown[(*count)++] = port;
	*ports = grown;
	return 0;
}

static int add_link(struct cutter *cutter, const struct triga_value *value, uint32_t writer)
{
	struct cut *cut = cutter->cut;
	struct link *links = arena_grow(cutter->arena, cut->links, cut->link_count, sizeof(*links));
	struct port port = { .value = value, .link = cut->link_count };

	if (!links)
		return -ENOMEM;
	cut->links = links;
	links[cut->link_count++] = (struct link){ value, writer, NO_PART };
	if (value && !cutter->link_of[value->index])
		cutter->link_of[value->index] = cut->link_count;
	if (writer == NO_PART)
		return 0;
	return add_port(cutter->arena, &cut->parts[writer].outputs,
			&cut->parts[writer].output_count, port);
}

/* Call this for one part after the other. */
static int read_value(struct cutter *cutter, uint32_t reader, const struct triga_value *value,
		      bool decides_shape)
{
	struct subgraph *part = &cutter->cut->parts[reader];
	struct port port = { .value = value };
	struct link *link;
	int err = 0;

	if (!value || value->constant || writer_of(cutter, value) == reader)
		return 0;
	if (!cutter->link_of[value->index])
		err = add_link(cutter, value, writer_of(cutter, value));
	if (err)
		return err;
	port.link = cutter->link_of[value->index] - 1;
	link = &cutter->cut->links[port.link];
	if (link->last_reader != reader) {
		link->last_reader = reader;
		link->port = part->input_count;
		err = add_port(cutter->arena, &part->inputs, &part->input_count, port);
	}
	if (!err && decides_shape)
		part->inputs[link->port].decides_shape = true;
	return err;
}

static int add_result(struct cutter *cutter, const struct triga_value *value)
{
	int err;

	if (!value)
		return add_link(cutter, NULL, NO_PART);
	if (writer_of(cutter, value) != NO_PART)
		return add_link(cutter, value, writer_of(cutter, value));
	err = read_value(cutter, 0, value, false);
	return err ? err : add_link(cutter, value, 0);
}

static int sort_nodes(struct cutter *cutter)
{
	const struct triga_node *node;

	for_each_node(node, cutter->ends->graph) {
		struct subgraph *part;

		if (cutter->part_of[node->index] == NO_PART)
			continue;
		part = &cutter->cut->parts[cutter->part_of[node->index]];
		part->nodes =
			arena_grow(cutter->arena, part->nodes, part->node_count, sizeof(void *));
		if (!part->nodes)
			return -ENOMEM;
		part->nodes[part->node_count++] = node;
	}
	return 0;
}

static int find_inputs(struct cutter *cutter, uint32_t index)
{
	struct subgraph *part = &cutter->cut->parts[index];
	int err = 0;

	part->graph = cutter->ends->graph;
	for (size_t n = 0; n < part->node_count; n++) {
		const struct triga_node *node = part->nodes[n];

		err = err ?: read_value(cutter, index, node_guard(node), true);
		for (size_t i = 0; i < node->input_count && !err; i++) {
			if (node_reads_input(node, i))
				err = read_value(cutter, index, node->inputs[i],
						 node_input_decides_shape(node, i));
		}
		if (!err && value_steers_loop(node->outputs[0]))
			err = add_link(cutter, node->outputs[0], index);
	}
	return err;
}

int cut_graph(const struct ends *ends, const uint32_t *part_of, size_t part_count,
	      struct arena *arena, struct cut *cut)
{
	struct cutter cutter = { ends, part_of, arena, cut };
	int err;

	*cut = (struct cut){ .part_count = part_count };
	cut->parts = arena_alloc(arena, part_count, sizeof(*cut->parts));
	if (!cut->parts)
		return -ENOMEM;
	cutter.link_of = calloc(ends->graph->value_count + 1, sizeof(size_t));
	if (!cutter.link_of)
		return out_of_memory();
	err = sort_nodes(&cutter);
	for (size_t i = 0; i < ends->source_count && !err; i++)
		err = add_link(&cutter, ends->sources[i], NO_PART);
	for (size_t i = 0; i < ends->result_count && !err; i++)
		err = add_result(&cutter, ends->results[i]);
	for (size_t i = 0; i < part_count && !err; i++)
		err = find_inputs(&cutter, i);
	free(cutter.link_of);
	return err;
}
