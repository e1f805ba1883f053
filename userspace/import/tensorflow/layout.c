// SPDX-License-Identifier: MIT
/*
 * A GraphDef declares no layouts, and most are channels-last. An input is not if its
 * channels move to the end on its way to a convolution, and likewise an output.
 */
#include "common/layout.h"
#include "tensorflow/import.h"

/* A converter from a channels-first format puts two transposes between all layers. */
#define MAX_MOVES 5

/* Go back from @value over moves that alternate, the last to @layout. True if they are odd. */
static bool crosses_layouts(const struct triga_value **value, enum triga_layout layout)
{
	int moves = 0;

	*value = layout_source(*value);
	for (; moves < MAX_MOVES && layout_before_move(*value, layout); moves++) {
		*value = layout_source(layout_before_move(*value, layout));
		layout = layout == TRIGA_NHWC ? TRIGA_NCHW : TRIGA_NHWC;
	}
	return moves % 2;
}

void mark_layouts(struct triga_graph *graph)
{
	for (size_t i = 0; i < triga_graph_node_count(graph); i++) {
		const struct triga_node *node = triga_graph_node(graph, i);
		const struct triga_value *x = triga_node_input(node, 0);

		if (layout_is_convolution(node) && crosses_layouts(&x, TRIGA_NHWC) &&
		    !triga_value_producer(x))
			triga_graph_set_value_layout(graph, x, TRIGA_NCHW);
	}
	for (size_t i = 0; i < triga_graph_output_count(graph); i++) {
		const struct triga_value *output = triga_graph_output(graph, i), *source = output;

		if (crosses_layouts(&source, TRIGA_NCHW) && rank_of(output) >= 4)
			triga_graph_set_value_layout(graph, output, TRIGA_NCHW);
	}
}
