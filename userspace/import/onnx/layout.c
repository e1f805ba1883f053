// SPDX-License-Identifier: MIT
/*
 * ONNX declares no layouts, but its convolutions are channels-first. An input
 * that is transposed to that order on its way to one must be channels-last, and
 * likewise an output on its way from one.
 */
#include "common/layout.h"
#include "onnx/import.h"

/* What @value is made of by a move to channels-first and then one to channels-last. */
static const struct triga_value *before_round_trip(const struct triga_value *value)
{
	value = layout_before_move(layout_source(value), TRIGA_NHWC);
	return layout_source(layout_before_move(layout_source(value), TRIGA_NCHW));
}

void onnx_mark_layouts(struct triga_graph *graph)
{
	for (size_t i = 0; i < triga_graph_node_count(graph); i++) {
		const struct triga_node *node = triga_graph_node(graph, i);
		const struct triga_value *x = triga_node_input(node, 0);
		const struct triga_value *input =
			layout_is_convolution(node) ? before_round_trip(x) : NULL;

		if (input && !triga_value_producer(input) &&
		    triga_value_shape(input)->rank == triga_value_shape(x)->rank)
			triga_graph_set_value_layout(graph, input, TRIGA_NHWC);
	}
	for (size_t i = 0; i < triga_graph_output_count(graph); i++) {
		const struct triga_value *output = triga_graph_output(graph, i);

		if (layout_is_convolution(triga_value_producer(before_round_trip(output))))
			triga_graph_set_value_layout(graph, output, TRIGA_NHWC);
	}
}
