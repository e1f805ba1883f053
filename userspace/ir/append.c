// SPDX-License-Identifier: MIT
/* Joining two graphs, with all that users know the second one by. */
#include <stdlib.h>
#include <string.h>

#include "ir/graph.h"

struct joint {
	struct triga_graph *graph;
	const struct triga_value **map; /* by the old value's index */
};

static void bind(struct joint *joint, const struct triga_value *old,
		 const struct triga_value *value)
{
	struct triga_graph *graph = joint->graph;

	if (old->label.name)
		value = triga_graph_name(graph, value, old->label.name);
	triga_graph_set_value_layout(graph, value, triga_value_layout(old));
	for (int axis = 0; old->dim_names && axis < TRIGA_MAX_RANK; axis++) {
		if (old->dim_names[axis])
			triga_graph_name_dim(graph, value, axis, old->dim_names[axis]);
	}
	if (old->usual)
		triga_graph_set_usual_shape(graph, value, old->usual);
	joint->map[old->index] = value;
}

static void add_constants(struct joint *joint, const struct triga_graph *back)
{
	for (size_t i = 0; i < back->value_count && !joint->graph->status; i++) {
		struct triga_value unnamed = *back->values[i];

		unnamed.label = (struct label){ 0 };
		if (unnamed.constant && !unnamed.producer)
			bind(joint, back->values[i], graph_share_constant(joint->graph, &unnamed));
	}
}

static void add_inputs(struct joint *joint, const struct triga_graph *back)
{
	struct triga_graph *graph = joint->graph;
	char given[TRIGA_SHAPE_TEXT], declared[TRIGA_SHAPE_TEXT];

	for (size_t i = 0; i < graph->output_count; i++) {
		const struct triga_value *value = graph->outputs[i];
		const struct triga_value *old = triga_graph_find(back, value->label.name);

		if (!old || old->producer || old->constant)
			triga_graph_fail(graph, -ENOENT, "it has no input \"%s\"",
					 triga_value_name(value));
		else if (old->type != value->type || !shape_agrees(&old->shape, &value->shape))
			triga_graph_fail(graph, -EINVAL,
					 "input \"%s\" is %s %s, but would get %s %s",
					 old->label.name, triga_type_name(old->type),
					 triga_shape_text(&old->shape, declared),
					 triga_type_name(value->type),
					 triga_shape_text(&value->shape, given));
		else
			joint->map[old->index] = value;
	}
	for (size_t i = 0; i < graph->output_count; i++)
		graph->values[graph->outputs[i]->index]->readers--;
	graph->output_count = 0;
	for (size_t i = 0; i < back->input_count; i++) {
		const struct triga_value *old = back->inputs[i];

		if (!joint->map[old->index])
			bind(joint, old,
			     triga_graph_add_input(graph, NULL, old->type, &old->shape));
	}
}

static void add_node(struct joint *joint, const struct triga_node *node, size_t first_origin)
{
	const struct triga_value **inputs = calloc(node->input_count + 1, sizeof(void *));
	const struct triga_value *outputs[MAX_NODE_OUTPUTS] = { NULL };
	struct triga_node like = *node;

	if (!inputs) {
		graph_abandon(joint->graph, out_of_memory());
		return;
	}
	for (size_t i = 0; i < node->input_count; i++)
		inputs[i] = node->inputs[i] ? joint->map[node->inputs[i]->index] : NULL;
	like.origin.index += first_origin;
	graph_copy_node(joint->graph, &like, inputs, outputs, false);
	for (size_t i = 0; i < node->output_count; i++)
		bind(joint, node->outputs[i], outputs[i]);
	free(inputs);
}

int graph_append(struct triga_graph *graph, const struct triga_graph *back)
{
	struct joint joint = { graph, calloc(back->value_count + 1, sizeof(void *)) };
	size_t first_origin = graph->origin_count, own_pairs = graph->metadata_count;
	const char **own_metadata = graph->metadata, *key, *text;
	const struct triga_node *node;

	if (!joint.map)
		return out_of_memory();
	graph_borrow_files(graph, back);
	graph->origin = (struct origin){ 0 };
	graph->origin_count += back->origin_count;
	add_inputs(&joint, back);
	add_constants(&joint, back);
	for_each_node(node, back) {
		if (!graph->status)
			add_node(&joint, node, first_origin);
	}
	for (size_t i = 0; i < back->output_count; i++)
		triga_graph_add_output(graph, joint.map[back->outputs[i]->index]);
	free(joint.map);

	graph->metadata = NULL;
	graph->metadata_count = 0;
	for (size_t i = 0; triga_graph_metadata(back, i, &key, &text); i++)
		triga_graph_add_metadata(graph, key, text);
	for (size_t i = 0; i < own_pairs; i++)
		triga_graph_add_metadata(graph, own_metadata[2 * i], own_metadata[2 * i + 1]);
	return graph->status;
}
