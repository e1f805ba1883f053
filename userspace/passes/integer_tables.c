// SPDX-License-Identifier: MIT
/* A byte has 256 values, so the reference kernels can run a function of one on all of them now. */
#include <string.h>

#include "passes/integers.h"

#define ENTRIES (UINT8_MAX + 1)
#define MAX_TABLE_NODES 32
#define MAX_ELEMENTWISE_INPUTS 3

struct search {
	const struct triga_value *result;
	const struct triga_value *source;
	int nodes;
};

/* Integer arithmetic could fail on an entry that no run needs. */
static bool is_elementwise(const struct triga_node *node)
{
	switch (node->op) {
	case TRIGA_OP_UNARY:
	case TRIGA_OP_BINARY:
		return triga_type_is_float(node->inputs[0]->type);
	case TRIGA_OP_SELECT:
	case TRIGA_OP_CAST:
	case TRIGA_OP_QUANTISE:
	case TRIGA_OP_DEQUANTISE:
		return true;
	default:
		return false;
	}
}

static const struct triga_value *known_table(const struct triga_value *value)
{
	const struct triga_node *lookup = made_by(value, TRIGA_OP_LOOKUP);

	return lookup && lookup->inputs[1]->constant ? lookup->inputs[1] : NULL;
}

static bool has_one_source(struct search *search, const struct triga_value *value)
{
	const struct triga_node *node = triga_value_producer(value);

	if (!value || value->constant)
		return !value || value_elements(value) == 1;
	if (is_byte(value->type) && value != search->result) {
		value = known_table(value) ? node->inputs[0] : value;
		search->source = search->source ?: value;
		return search->source == value;
	}
	if (!node || !is_elementwise(node) || ++search->nodes > MAX_TABLE_NODES)
		return false;
	for (size_t i = 0; i < node->input_count; i++) {
		if (!has_one_source(search, node->inputs[i]))
			return false;
	}
	return true;
}

static const struct triga_value *tabulate(struct triga_graph *graph,
					  const struct triga_value *value,
					  const struct triga_value *source,
					  const struct triga_value *every_byte)
{
	const struct triga_value *inputs[MAX_ELEMENTWISE_INPUTS];

	if (!value || value->constant)
		return as_scalar(graph, value);
	if (value == source)
		return every_byte;
	if (known_table(value))
		return known_table(value);
	for (size_t i = 0; i < value->producer->input_count; i++)
		inputs[i] = tabulate(graph, value->producer->inputs[i], source, every_byte);
	return graph_copy_node(graph, value->producer, inputs, NULL, false);
}

const struct triga_value *as_lookup(struct triga_graph *graph, const struct triga_value *value)
{
	struct search search = { value };
	struct origin origin = graph->origin;
	const struct triga_value *table;
	uint8_t bytes[ENTRIES];

	if (!has_one_source(&search, value) || !search.source ||
	    !triga_shape_equal(&search.source->shape, &value->shape))
		return NULL;
	for (int i = 0; i < ENTRIES; i++)
		bytes[i] = (uint8_t)i;
	table = triga_graph_add_constant(graph, search.source->type, TRIGA_SHAPE(ENTRIES), bytes,
					 0);
	table = tabulate(graph, value, search.source, table);
	graph->origin = origin;
	if (triga_value_bytes(table) != ENTRIES)
		return NULL;
	if (table->type == search.source->type && !memcmp(triga_value_peek(table), bytes, ENTRIES))
		return search.source;
	return triga_graph_add_node(graph, TRIGA_OP_LOOKUP, NULL, 0,
				    TRIGA_INPUTS(search.source, table), NULL);
}
