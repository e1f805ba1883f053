/* SPDX-License-Identifier: MIT */
/* From a piece of any graph to a static graph of its own. */
#ifndef TRIGA_PASSES_SPECIALISE_H
#define TRIGA_PASSES_SPECIALISE_H

#include "ir/graph.h"

/* A value on the border of a subgraph. */
struct port {
	const struct triga_value *value;
	size_t link; /* the owner's number for it */
	bool decides_shape; /* an input that a node of the subgraph takes as a shape operand */
};

/*
 * Nodes of @graph, in order. All that they read, and each output, is an input,
 * a constant or written by one of them. An input hides what a node writes to it.
 */
struct subgraph {
	const struct triga_graph *graph;
	const struct triga_node **nodes;
	struct port *inputs;
	struct port *outputs;
	size_t node_count;
	size_t input_count;
	size_t output_count;
};

/* What is known of an input. With @content or @constant it is no input of the new graph. */
struct input_facts {
	const struct triga_shape *shape;
	const void *content;
	const struct triga_value *constant; /* of any graph */
};

/*
 * Rebuild @part through the builder, which works out shapes and folds constants. No
 * control flow is left: the inputs must decide each branch, and a loop's nodes become copies.
 * @facts: one for each input; NULL if the inputs are static as they are.
 * @copies: a NULL for each value of the old graph, which is there again afterwards.
 *	The caller keeps it, so that the cost is that of the part and not of the whole.
 */
int specialise(const struct subgraph *part, const struct input_facts *facts,
	       const struct triga_value **copies, struct triga_graph **result);

#endif
