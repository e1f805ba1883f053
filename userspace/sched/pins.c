// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "sched/pins.h"

/* Marks of values. */
#define AFTER_FROM 1
#define BEFORE_TO 2

static int mark_end(const struct triga_graph *graph, const char *name, uint8_t mark, uint8_t *marks)
{
	const struct triga_value *value = name ? triga_graph_find(graph, name) : NULL;

	if (name && !value)
		return triga_fail(-ENOENT, "no tensor is called \"%s\"", name);
	for (size_t i = 0; i < graph->value_count; i++)
		marks[i] |= !value || i == value->index ? mark : 0;
	return 0;
}

static bool reads_marked(const struct triga_node *node, const uint8_t *marks, uint8_t mark)
{
	for (size_t i = 0; i < node->input_count; i++) {
		if (node->inputs[i] && (marks[node->inputs[i]->index] & mark))
			return true;
	}
	return false;
}

static bool writes_marked(const struct triga_node *node, const uint8_t *marks, uint8_t mark)
{
	for (size_t i = 0; i < node->output_count; i++) {
		if (marks[node->outputs[i]->index] & mark)
			return true;
	}
	return false;
}

static size_t pin_between(struct pins *pins, const struct triga_graph *graph, uint8_t *marks,
			  uint32_t device)
{
	const struct triga_node *node;
	size_t count = 0;

	for_each_node(node, graph) {
		uint8_t mark = reads_marked(node, marks, AFTER_FROM) ? AFTER_FROM : 0;

		for (size_t i = 0; i < node->output_count; i++)
			marks[node->outputs[i]->index] |= mark;
	}
	for_each_node_reverse(node, graph) {
		if (!writes_marked(node, marks, BEFORE_TO) ||
		    !reads_marked(node, marks, AFTER_FROM))
			continue;
		for (size_t i = 0; i < node->input_count; i++) {
			if (node->inputs[i])
				marks[node->inputs[i]->index] |= BEFORE_TO;
		}
		pins->devices[node->origin.index] = device;
		count++;
	}
	return count;
}

static int pin_path(struct pins *pins, const struct triga_graph *graph, const struct triga_pin *pin,
		    uint32_t device)
{
	uint8_t *marks = calloc(graph->value_count + 1, 1);
	int err;

	if (!marks)
		return out_of_memory();
	err = mark_end(graph, pin->from, AFTER_FROM, marks);
	if (!err)
		err = mark_end(graph, pin->to, BEFORE_TO, marks);
	if (!err && !pin_between(pins, graph, marks, device))
		err = triga_fail(-EINVAL, "no node lies between \"%s\" and \"%s\"",
				 pin->from ? pin->from : "the inputs",
				 pin->to ? pin->to : "the outputs");
	free(marks);
	return err;
}

/* A node without a name goes by its output's, as its step does. */
static int pin_node(struct pins *pins, const struct triga_graph *graph, const char *name,
		    uint32_t device)
{
	const struct triga_node *node;
	bool found = false;

	for_each_node(node, graph) {
		const char *own = triga_node_name(node);

		if (!name[0] ||
		    strcmp(own[0] ? own : triga_value_name(node->outputs[0]), name) != 0)
			continue;
		pins->devices[node->origin.index] = device;
		found = true;
	}
	return found ? 0 : triga_fail(-ENOENT, "no node that does work is called \"%s\"", name);
}

int pins_add(struct pins *pins, const struct triga_graph *graph, const struct triga_pin *pin,
	     uint32_t device, struct arena *arena)
{
	if (!pin->node == !(pin->from || pin->to))
		return triga_fail(-EINVAL, "give either a node, or tensors for the ends of a path");
	if (!pins->devices) {
		pins->devices = arena_alloc(arena, graph->origin_count, sizeof(*pins->devices));
		if (!pins->devices)
			return -ENOMEM;
		for (; pins->count < graph->origin_count; pins->count++)
			pins->devices[pins->count] = NOT_PINNED;
	}
	if (pin->node)
		return pin_node(pins, graph, pin->node, device);
	return pin_path(pins, graph, pin, device);
}
