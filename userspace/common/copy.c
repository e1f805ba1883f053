// SPDX-License-Identifier: MIT
#include <triga/device.h>

#include "constants.h"
#include "copy.h"

/* Those who change a node's inputs may add some. */
#define LEAST_INPUT_ROOM 4

struct large_constant {
	struct large_constant *next;
	const struct triga_value *value;
	uint64_t hash;
};

int copy_check(struct copy *copy, int err)
{
	if (err)
		triga_graph_fail(copy->graph, err, "%s", triga_error());
	return err;
}

static bool holds(struct copy *copy, const struct triga_value *constant, const void *data)
{
	void *own;
	bool same = !copy_check(copy, constant_read(constant, &own)) &&
		    !memcmp(own, data, triga_value_bytes(constant));

	free(own);
	return same;
}

const struct triga_value *copy_data(struct copy *copy, enum triga_type type,
				    const struct triga_shape *shape, const void *data)
{
	size_t bytes = triga_shape_elements(shape) * (triga_type_bits(type) / 8);
	struct large_constant *known;
	uint64_t hash;

	if (bytes <= TRIGA_SMALL_CONSTANT_BYTES || triga_graph_status(copy->graph))
		return triga_graph_add_constant(copy->graph, type, shape, data, 0);
	hash = triga_hash(type, data, bytes);
	for (known = copy->large; known; known = known->next) {
		if (known->hash == hash && triga_value_type(known->value) == type &&
		    triga_shape_equal(triga_value_shape(known->value), shape) &&
		    holds(copy, known->value, data))
			return known->value;
	}
	known = malloc(sizeof(*known));
	if (!known) {
		copy_check(copy, fail_no_memory());
		return NULL;
	}
	known->next = copy->large;
	known->value = type == TRIGA_FLOAT32 && copy->compress ?
			       copy->compress(copy->graph, shape, data) :
			       NULL;
	if (!known->value)
		known->value = triga_graph_add_constant(copy->graph, type, shape, data, 0);
	known->hash = hash;
	copy->large = known;
	return known->value;
}

const struct triga_value *copy_value(struct copy *copy, const struct triga_value *old)
{
	const struct triga_value **value = &copy->map[triga_value_index(old)];
	void *data;

	if (!old)
		return NULL;
	if (*value || !triga_value_is_constant(old) || triga_graph_status(copy->graph))
		return *value;
	if (!copy_check(copy, constant_read(old, &data)))
		*value = copy_data(copy, triga_value_type(old), triga_value_shape(old), data);
	free(data);
	return *value;
}

void copy_origin(struct copy *copy, const struct triga_node *node)
{
	if (copy->origin != triga_node_source_index(node))
		triga_graph_set_origin(copy->graph, triga_node_name(node),
				       triga_node_source_type(node));
	copy->origin = triga_node_source_index(node);
}

const struct triga_value **copy_inputs(struct copy *copy, const struct triga_node *node)
{
	copy_origin(copy, node);
	for (size_t i = 0; i < triga_node_input_count(node); i++)
		copy->inputs[i] = copy_value(copy, triga_node_input(node, i));
	return copy->inputs;
}

const struct triga_value *copy_node(struct copy *copy, const struct triga_node *node,
				    const struct triga_value *const *inputs, size_t count,
				    const struct triga_value **outputs)
{
	size_t bytes = 0;

	while (!triga_node_attrs_fit(node, bytes))
		bytes += sizeof(uint32_t);
	return triga_graph_add_node(copy->graph, triga_node_op(node), triga_node_attrs(node), bytes,
				    inputs, count, outputs);
}

static const struct triga_value *with_name(struct copy *copy, const struct triga_value *old,
					   const struct triga_value *value)
{
	const char *name = triga_value_name(old);

	if (!name[0] || !strcmp(name, triga_value_name(value)))
		return value;
	value = triga_graph_name(copy->graph, value, name);
	if (triga_value_layout(value) != triga_value_layout(old))
		triga_graph_set_value_layout(copy->graph, value, triga_value_layout(old));
	return value;
}

void copy_bind(struct copy *copy, const struct triga_value *old, const struct triga_value *value)
{
	copy->map[triga_value_index(old)] = with_name(copy, old, value);
}

static void name_dims(struct copy *copy, const struct triga_value *old,
		      const struct triga_value *value)
{
	for (int axis = 0; axis < TRIGA_MAX_RANK; axis++) {
		const char *name = triga_value_dim_name(old, axis);

		if (name)
			triga_graph_name_dim(copy->graph, value, axis, name);
	}
}

void copy_output(struct copy *copy, const struct triga_value *old, const struct triga_value *value)
{
	value = triga_graph_find(copy->graph, triga_value_name(old)) ?: with_name(copy, old, value);
	name_dims(copy, old, value);
	triga_graph_add_output(copy->graph, value);
}

const struct triga_value *copy_input(struct copy *copy, const struct triga_value *old,
				     const struct triga_shape *shape)
{
	const struct triga_value *input =
		triga_graph_add_input(copy->graph, NULL, triga_value_type(old), shape);

	copy_bind(copy, old, input);
	name_dims(copy, old, input);
	if (triga_value_usual_shape(old) && triga_shape_elements(shape) == TRIGA_UNKNOWN)
		triga_graph_set_usual_shape(copy->graph, input, triga_value_usual_shape(old));
	return input;
}

static bool is_among(const char *key, const char *const *keys)
{
	while (keys && *keys && strcmp(key, *keys) != 0)
		keys++;
	return keys && *keys;
}

void copy_notes(struct copy *copy, const char *const *but)
{
	const char *key, *text;

	triga_graph_set_layout(copy->graph, triga_value_layout(triga_graph_input(copy->old, 0)));
	for (size_t i = 0; triga_graph_metadata(copy->old, i, &key, &text); i++) {
		if (!is_among(key, but))
			triga_graph_add_metadata(copy->graph, key, text);
	}
}

int copy_into(struct copy *copy, const struct triga_graph *old, struct triga_graph *graph)
{
	size_t widest = LEAST_INPUT_ROOM;
	const struct triga_node *node;

	for_each_node(node, old) {
		if (triga_node_input_count(node) > widest)
			widest = triga_node_input_count(node);
	}
	*copy = (struct copy){ .old = old, .graph = graph, .origin = SIZE_MAX };
	copy->map = calloc(triga_graph_value_count(old) + 1, sizeof(void *));
	copy->inputs = calloc(widest, sizeof(void *));
	if (copy->map && copy->inputs)
		return 0;
	copy_end(copy);
	return fail_no_memory();
}

void copy_end(struct copy *copy)
{
	while (copy->large) {
		struct large_constant *next = copy->large->next;

		free(copy->large);
		copy->large = next;
	}
	free(copy->inputs);
	free(copy->map);
}

int copy_begin(struct copy *copy, const struct triga_graph *old)
{
	const struct triga_value *input;
	struct triga_graph *graph;

	if (triga_graph_create(&graph))
		return fail_no_memory();
	if (copy_into(copy, old, graph)) {
		triga_graph_destroy(graph);
		return -ENOMEM;
	}
	copy_notes(copy, NULL);
	for (size_t i = 0; (input = triga_graph_input(old, i)); i++)
		copy_input(copy, input, triga_value_shape(input));
	return 0;
}

int copy_finish(struct copy *copy, const char *name, struct triga_model **model)
{
	int err = triga_graph_status(copy->graph);

	copy_end(copy);
	if (model && !err)
		return triga_model_from_graph(
			copy->graph, TRIGA_OPTIONS(triga_model_options, .name = name), model);
	triga_graph_destroy(copy->graph);
	return err;
}
