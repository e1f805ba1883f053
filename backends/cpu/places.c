// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "places.h"
#include "strides.h"

struct reader {
	const struct triga_node *node;
	size_t port;
	size_t next;
};

static struct place *place_of(const struct places *places, const struct triga_value *value)
{
	return &places->of[triga_value_index(value)];
}

static bool is_view_op(const struct triga_node *node)
{
	enum triga_op op = triga_node_op(node);

	return op == TRIGA_OP_RESHAPE || op == TRIGA_OP_TRANSPOSE || op == TRIGA_OP_SLICE ||
	       op == TRIGA_OP_BROADCAST;
}

/* Whether @value still has scratch memory of its own, and so is free to move. */
static bool is_free(const struct places *places, const struct triga_value *value)
{
	const struct place *place = place_of(places, value);

	return place->area == AREA_SCRATCH && place->root == triga_value_index(value) &&
	       triga_value_bytes(value);
}

static bool node_takes(const struct places *places, const struct triga_node *node, size_t port,
		       const struct triga_shape *shape, const struct triga_view *view)
{
	const struct cpu_op *op = places->ops[triga_node_index(node)];

	return !op || is_dense(shape, view) || (op->fits && op->fits(node, port, shape, view));
}

static bool readers_take(const struct places *places, const struct triga_value *value,
			 const struct triga_view *view)
{
	for (size_t at = place_of(places, value)->first_reader; at; at = places->readers[at].next) {
		const struct reader *reader = &places->readers[at];

		if (!node_takes(places, reader->node, reader->port, triga_value_shape(value), view))
			return false;
	}
	return true;
}

/* Have the producer of @guest write it straight into the memory of @host, as @view. */
static bool lodge(struct places *places, const struct triga_value *guest,
		  const struct triga_value *host, const struct triga_view *view)
{
	struct place *place = place_of(places, guest);

	if (!is_free(places, guest) || !readers_take(places, guest, view) ||
	    !node_takes(places, triga_value_producer(guest), OUTPUT_PORT, triga_value_shape(guest),
			view))
		return false;
	place->root = place_of(places, host)->root;
	place->view = *view;
	places->of[place->root].has_guests = true;
	return true;
}

static bool lodge_parts(struct places *places, const struct triga_node *concat)
{
	const struct triga_concat_attrs *attrs = triga_node_attrs(concat);
	const struct triga_value *whole = triga_node_output(concat, 0);
	struct triga_view view = place_of(places, whole)->view;
	bool all = true;

	for (size_t i = 0; i < triga_node_input_count(concat); i++) {
		all &= lodge(places, triga_node_input(concat, i), whole, &view);
		view.offset +=
			input_shape(concat, i)->dims[attrs->axis] * view.strides[attrs->axis];
	}
	return all;
}

/* Where the input of a reshape or transpose must lie for its output to be in place. */
static bool view_backwards(const struct triga_node *node, const struct triga_view *output,
			   struct triga_view *input)
{
	const struct triga_transpose_attrs *transpose = triga_node_attrs(node);

	triga_view_dense(input_shape(node, 0), input);
	input->offset = output->offset;
	if (triga_node_op(node) != TRIGA_OP_TRANSPOSE)
		return triga_node_op(node) == TRIGA_OP_RESHAPE &&
		       is_dense(output_shape(node), output);
	for (int axis = 0; axis < transpose->rank; axis++)
		input->strides[transpose->perm[axis]] = output->strides[axis];
	return true;
}

static bool lodge_inputs(struct places *places, const struct triga_node *node)
{
	const struct triga_value *output = triga_node_output(node, 0);
	const struct triga_value *input = triga_node_input(node, 0);
	const struct triga_node *producer = triga_value_producer(input);
	struct triga_view view;

	if (triga_node_op(node) == TRIGA_OP_CONCAT)
		return lodge_parts(places, node);
	/* A chain of views is better read forwards, unless its end is bound to a place. */
	if (!is_view_op(node) || !producer || (is_view_op(producer) && is_free(places, output)))
		return false;
	return view_backwards(node, &place_of(places, output)->view, &view) &&
	       lodge(places, input, output, &view);
}

/* Let the readers of a view op's output read its input's memory. */
static bool look_through(struct places *places, const struct triga_node *node)
{
	const struct triga_value *output = triga_node_output(node, 0);
	struct place *place = place_of(places, output);
	const struct place *source;
	struct triga_view view;

	if (!is_view_op(node) || !is_free(places, output) || place->has_guests)
		return false;
	source = place_of(places, triga_node_input(node, 0));
	if (source->area == AREA_CONSTANT || !triga_node_view(node, &source->view, &view) ||
	    !readers_take(places, output, &view))
		return false;
	place->root = source->root;
	place->view = view;
	return true;
}

static bool has_work(const struct triga_node *node)
{
	for (size_t i = 0; i < triga_node_output_count(node); i++) {
		if (triga_value_bytes(triga_node_output(node, i)))
			return true;
	}
	/* Indices are checked even if they move nothing. */
	return (triga_node_op(node) == TRIGA_OP_GATHER ||
		triga_node_op(node) == TRIGA_OP_SCATTER) &&
	       triga_value_bytes(triga_node_input(node, 1));
}

static void start_apart(struct places *places)
{
	const struct triga_graph *graph = places->graph;

	for (size_t i = 0; i < triga_graph_value_count(graph); i++) {
		const struct triga_value *value = triga_graph_value(graph, i);

		places->of[i].root = i;
		places->of[i].area = triga_value_is_constant(value) ? AREA_CONSTANT : AREA_SCRATCH;
		triga_view_dense(triga_value_shape(value), &places->of[i].view);
	}
	for (size_t i = 0; i < triga_graph_input_count(graph); i++) {
		place_of(places, triga_graph_input(graph, i))->area = AREA_INPUT;
		place_of(places, triga_graph_input(graph, i))->index = i;
	}
	for (size_t i = 0; i < triga_graph_output_count(graph); i++) {
		place_of(places, triga_graph_output(graph, i))->area = AREA_OUTPUT;
		place_of(places, triga_graph_output(graph, i))->index = i;
	}
}

static void choose_ops(struct places *places, const struct cpu_backend *backend)
{
	const struct triga_node *node;
	size_t count = 0;

	for (size_t i = 0; (node = triga_graph_node(places->graph, i)); i++) {
		places->ops[i] = has_work(node) ? op_choose(backend, node) : NULL;
		for (size_t port = 0; port < triga_node_input_count(node); port++) {
			const struct triga_value *input = triga_node_input(node, port);

			if (!input)
				continue;
			places->readers[++count] =
				(struct reader){ node, port,
						 place_of(places, input)->first_reader };
			place_of(places, input)->first_reader = count;
		}
	}
}

int places_plan(struct places *places, const struct cpu_backend *backend,
		const struct triga_graph *graph)
{
	size_t nodes = triga_graph_node_count(graph), reads = 0;
	bool *idle = calloc(nodes + 1, sizeof(*idle));

	for (size_t i = 0; i < nodes; i++)
		reads += triga_node_input_count(triga_graph_node(graph, i));
	places->graph = graph;
	places->ops = calloc(nodes + 1, sizeof(void *));
	places->of = calloc(triga_graph_value_count(graph) + 1, sizeof(*places->of));
	places->readers = calloc(reads + 1, sizeof(*places->readers));
	if (!idle || !places->ops || !places->of || !places->readers) {
		free(idle);
		return out_of_memory();
	}
	start_apart(places);
	choose_ops(places, backend);
	/* Backwards, so that a host has its own place before it takes guests. */
	for (size_t i = nodes; i--;)
		idle[i] = !places->ops[i] || lodge_inputs(places, triga_graph_node(graph, i));
	for (size_t i = 0; i < nodes; i++)
		idle[i] = idle[i] || look_through(places, triga_graph_node(graph, i));
	for (size_t i = 0; i < nodes; i++)
		places->ops[i] = idle[i] ? NULL : places->ops[i];
	free(idle);
	return 0;
}

void places_free(struct places *places)
{
	free(places->ops);
	free(places->of);
	free(places->readers);
}
