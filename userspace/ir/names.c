// SPDX-License-Identifier: MIT
/* The words that a graph keeps: names of values, origins of nodes, and metadata. */
#include <stdlib.h>
#include <string.h>

#include <triga/device.h>

#include "ir/graph.h"

#define FIRST_SLOTS 64

static size_t find_slot(const struct triga_value **named, size_t slots, const char *name)
{
	size_t slot = triga_hash(0, name, strlen(name)) & (slots - 1);

	while (named[slot] && strcmp(named[slot]->label.name, name) != 0)
		slot = (slot + 1) & (slots - 1);
	return slot;
}

const struct triga_value *triga_graph_find(const struct triga_graph *graph, const char *name)
{
	if (!graph->named || !name)
		return NULL;
	return graph->named[find_slot(graph->named, graph->named_slots, name)];
}

const struct triga_value *triga_graph_look_up(const struct triga_graph *graph, const char *name)
{
	const struct triga_value *value = triga_graph_find(graph, name);
	const char *port = value || !name ? NULL : strrchr(name, ':');
	char *bare = port && !strcmp(port, ":0") ? strndup(name, port - name) : NULL;

	if (bare)
		value = triga_graph_find(graph, bare);
	free(bare);
	return value;
}

static bool make_room(struct triga_graph *graph)
{
	size_t slots = graph->named ? 2 * graph->named_slots : FIRST_SLOTS;
	const struct triga_value **named;

	if (2 * graph->named_count < graph->named_slots)
		return true;
	named = arena_alloc(&graph->arena, slots, sizeof(void *));
	if (!named)
		return false;
	for (size_t i = 0; graph->named && i < graph->named_slots; i++) {
		if (graph->named[i])
			named[find_slot(named, slots, graph->named[i]->label.name)] =
				graph->named[i];
	}
	graph->named = named;
	graph->named_slots = slots;
	return true;
}

static const char *keep_text(struct triga_graph *graph, const char *text)
{
	const char *copy = arena_strdup(&graph->arena, text ? text : "");

	return copy ? copy : graph_abandon(graph, -ENOMEM);
}

/* The writable form of a caller's @value; NULL if the graph has failed, or does now. */
static struct triga_value *own_value(struct triga_graph *graph, const struct triga_value *value)
{
	if (!value || value->graph != graph)
		triga_graph_fail(graph, -EINVAL,
				 "the value is missing, or belongs to another graph");
	return value && !graph->status ? graph->values[value->index] : NULL;
}

const struct triga_value *triga_graph_name(struct triga_graph *graph,
					   const struct triga_value *value, const char *name)
{
	struct triga_value *named;

	if (!name || !name[0])
		triga_graph_fail(graph, -EINVAL, "a tensor's name is empty");
	else if (triga_graph_find(graph, name))
		triga_graph_fail(graph, -EEXIST, "two tensors are called \"%s\"", name);
	if (value && value->label.name)
		value = triga_graph_add_unary(graph, TRIGA_IDENTITY, value);
	named = own_value(graph, value);
	if (!named)
		return NULL;
	if (!make_room(graph))
		return graph_abandon(graph, -ENOMEM);
	named->label.name = keep_text(graph, name);
	if (!named->label.name)
		return NULL;
	graph->named[find_slot(graph->named, graph->named_slots, named->label.name)] = named;
	graph->named_count++;
	return named;
}

void triga_graph_name_dim(struct triga_graph *graph, const struct triga_value *value, int axis,
			  const char *name)
{
	struct triga_value *named = own_value(graph, value);

	if (!named || axis < 0 || axis >= TRIGA_MAX_RANK)
		return;
	if (!named->dim_names)
		named->dim_names = arena_alloc(&graph->arena, TRIGA_MAX_RANK, sizeof(char *));
	if (named->dim_names)
		named->dim_names[axis] = keep_text(graph, name);
	else
		graph_abandon(graph, -ENOMEM);
}

void triga_graph_set_usual_shape(struct triga_graph *graph, const struct triga_value *input,
				 const struct triga_shape *shape)
{
	struct triga_value *own = own_value(graph, input);
	struct triga_shape *copy;
	bool fits = own && !tensor_check(own->type, shape) && triga_shape_elements(shape) >= 0 &&
		    shape->rank == own->shape.rank;

	for (int axis = 0; fits && axis < shape->rank; axis++)
		fits = own->shape.dims[axis] < 0 || own->shape.dims[axis] == shape->dims[axis];
	if (!fits) {
		triga_graph_fail(
			graph, -EINVAL,
			"the usual shape is too large, or not one that the input can have");
		return;
	}
	copy = arena_alloc(&graph->arena, 1, sizeof(*copy));
	if (copy)
		*copy = *shape;
	else
		graph_abandon(graph, -ENOMEM);
	own->usual = copy;
}

static bool check_layout(struct triga_graph *graph, enum triga_layout layout)
{
	if (layout != TRIGA_NCHW && layout != TRIGA_NHWC)
		triga_graph_fail(graph, -EINVAL, "a declared layout is NCHW or NHWC");
	return !graph->status;
}

void triga_graph_set_layout(struct triga_graph *graph, enum triga_layout layout)
{
	if (check_layout(graph, layout))
		graph->layout = layout;
}

void triga_graph_set_value_layout(struct triga_graph *graph, const struct triga_value *value,
				  enum triga_layout layout)
{
	struct triga_value *own = own_value(graph, value);

	if (own && check_layout(graph, layout))
		own->label.layout = layout;
}

void triga_graph_set_origin(struct triga_graph *graph, const char *name, const char *source_type)
{
	struct origin origin = { 0 };

	if (name && graph->importing && graph->origin_count >= TRIGA_MAX_FILE_NODES)
		triga_graph_fail(graph, -E2BIG, "the graph expands past the limit of %d nodes",
				 TRIGA_MAX_FILE_NODES);
	if (graph->status)
		return;
	if (name) {
		origin.name = keep_text(graph, name);
		origin.type = keep_text(graph, source_type);
		origin.index = graph->origin_count++;
	} else if (!graph->value_count) {
		/* A pass that only looked at the nodes has not used them up. */
		graph->origin_count = 0;
	}
	graph->origin = origin;
}

void triga_graph_add_metadata(struct triga_graph *graph, const char *key, const char *text)
{
	const char **pairs;

	if (graph->status)
		return;
	pairs = arena_grow(&graph->arena, graph->metadata, graph->metadata_count,
			   2 * sizeof(char *));
	if (!pairs) {
		graph_abandon(graph, -ENOMEM);
		return;
	}
	graph->metadata = pairs;
	pairs[2 * graph->metadata_count] = keep_text(graph, key);
	pairs[2 * graph->metadata_count + 1] = keep_text(graph, text);
	graph->metadata_count += !graph->status;
}
