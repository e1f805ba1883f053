// SPDX-License-Identifier: MIT
/*
 * Finding what the outputs depend on. A node that they reach only through a control
 * input, such as an assertion, is not computed; but it may tell which branch they are in.
 */
#include <stdlib.h>

#include "tensorflow/node.h"

/* A vertex goes on the stack once when it is reached, and once when it is needed. */
struct pruner {
	struct vertex **stack;
	size_t depth;
};

bool vertex_is_output(const struct vertex *vertex)
{
	enum role role = role_of(vertex);
	struct wire_span op = wire_bytes(vertex->message, NODE_OP);

	if (vertex->readers || role == ROLE_CONSTANT || role == ROLE_SOURCE || role == ROLE_EFFECT)
		return false;
	/* These have no row if Triga lacks their type. */
	return !wire_equals(op, "Const") && !wire_equals(op, "Placeholder");
}

static void reach(struct pruner *pruner, struct vertex *vertex, bool needed)
{
	if (vertex->reached && (vertex->needed || !needed))
		return;
	vertex->reached = true;
	vertex->needed |= needed;
	pruner->stack[pruner->depth++] = vertex;
}

static void follow(struct pruner *pruner)
{
	while (pruner->depth) {
		struct vertex *vertex = pruner->stack[--pruner->depth];

		if (role_of(vertex) == ROLE_SOURCE) {
			vertex->input_count = 0;
			vertex->edge_count = 0;
		}
		for (size_t i = 0; i < vertex->edge_count; i++) {
			bool predicate = role_of(vertex) == ROLE_SWITCH && i == 1;

			reach(pruner, vertex->edges[i].from,
			      predicate || (vertex->needed && i < vertex->input_count));
		}
	}
}

/* In a graph without inputs, a tensor that has a constant default is meant to be fed. */
static void promote_defaults(struct body *body)
{
	for (size_t i = 0; i < body->vertex_count; i++) {
		if (role_of(&body->vertices[i]) == ROLE_SOURCE)
			return;
	}
	for (size_t i = 0; i < body->vertex_count; i++) {
		struct vertex *vertex = &body->vertices[i];
		struct wire_span shape = wire_bytes(vertex_attribute(vertex, "shape"), VALUE_SHAPE);

		if (wire_equals(wire_bytes(vertex->message, NODE_OP), "PlaceholderWithDefault") &&
		    vertex->input_count == 1 && role_of(vertex->edges[0].from) == ROLE_CONSTANT &&
		    wire_count(shape, SHAPE_DIM))
			vertex->op = &fed_default_op;
	}
}

void body_prune(struct import *import, struct body *body)
{
	struct pruner pruner = { import_alloc(import, 2 * body->vertex_count, sizeof(void *)) };

	if (!pruner.stack)
		return;
	if (body == &import->main)
		promote_defaults(body);
	for (size_t i = 0; body == &import->main && i < body->vertex_count; i++) {
		if (vertex_is_output(&body->vertices[i]))
			reach(&pruner, &body->vertices[i], true);
	}
	for (size_t i = 0; i < body->result_count; i++)
		reach(&pruner, body->results[i].from, true);
	follow(&pruner);
	free(pruner.stack);
}
