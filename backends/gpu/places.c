// SPDX-License-Identifier: MIT
/* Outputs and concats hand their memory to the nodes that fill them, from the last node back. */
#include "planner.h"

static struct gpu_tensor *place_of(struct gpu_planner *planner, const struct triga_value *value)
{
	return &planner->places[triga_value_index(value)];
}

static void offer(struct gpu_planner *planner, const struct triga_value *value,
		  const struct gpu_tensor *place)
{
	if (triga_value_producer(value) && triga_value_bytes(value) &&
	    !place_of(planner, value)->storage && gpu_row_stride(place) >= 0)
		*place_of(planner, value) = *place;
}

static void share_out(struct gpu_planner *planner, const struct triga_node *concat)
{
	const struct triga_concat_attrs *attrs = triga_node_attrs(concat);
	const struct triga_value *whole = triga_node_output(concat, 0), *input;
	struct gpu_tensor part;

	if (!place_of(planner, whole)->storage)
		*place_of(planner, whole) = gpu_temporary(planner, triga_value_shape(whole));
	part = *place_of(planner, whole);
	for (size_t i = 0; (input = triga_node_input(concat, i)); i++) {
		part.shape = *triga_value_shape(input);
		offer(planner, input, &part);
		part.view.offset += part.shape.dims[attrs->axis] * part.view.strides[attrs->axis];
	}
}

static void pass_back(struct gpu_planner *planner, const struct triga_node *reshape)
{
	struct gpu_tensor place = *place_of(planner, triga_node_output(reshape, 0));
	const struct triga_value *input = triga_node_input(reshape, 0);
	int64_t offset = place.view.offset;

	if (!place.storage || !gpu_is_dense(&place))
		return;
	place.shape = *triga_value_shape(input);
	triga_view_dense(&place.shape, &place.view);
	place.view.offset = offset;
	offer(planner, input, &place);
}

void gpu_choose_places(struct gpu_planner *planner)
{
	const struct triga_graph *graph = planner->plan->graph;
	const struct triga_value *output;

	for (size_t i = 0; (output = triga_graph_output(graph, i)); i++) {
		const struct gpu_tensor *port = &planner->ports[triga_value_index(output)];

		if (port->type == planner->plan->real)
			offer(planner, output, port);
	}
	for (size_t i = triga_graph_node_count(graph); i-- > 0;) {
		planner->node = triga_graph_node(graph, i);
		if (triga_node_op(planner->node) == TRIGA_OP_CONCAT)
			share_out(planner, planner->node);
		else if (triga_node_op(planner->node) == TRIGA_OP_RESHAPE)
			pass_back(planner, planner->node);
	}
}
