// SPDX-License-Identifier: MIT
/* Reading the graph or a function into vertices, and joining them by their names. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <triga/flow.h>

#include "tensorflow/import.h"

#define MAX_FORWARDS 64

static const struct op argument_op = { "argument", .role = ROLE_CONSTANT };

/* A name with what it stands for, in a sorted list. */
struct label {
	struct wire_span name;
	union {
		struct vertex *vertex;
		struct wire_span tensor;
	};
};

struct reader {
	struct import *import;
	struct body *body;
	bool in_function;
	struct label *labels;
};

void *import_alloc(struct import *import, size_t count, size_t size)
{
	void *memory = triga_graph_status(import->graph) ? NULL : calloc(count ?: 1, size);

	if (!memory)
		triga_graph_fail(import->graph, -ENOMEM, "out of memory");
	return memory;
}

bool import_spend(struct import *import, size_t steps)
{
	import->work += steps;
	if (import->work + triga_graph_value_count(import->graph) > import->most_work)
		triga_graph_fail(
			import->graph, -E2BIG,
			"the graph unfolds to over %zu tensors and steps, the limit for a file of its size",
			import->most_work);
	return !triga_graph_status(import->graph);
}

void vertex_fail(struct import *import, const struct vertex *vertex, int code, const char *format,
		 ...)
{
	struct wire_span op = wire_bytes(vertex->message, NODE_OP);
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	triga_graph_set_origin(import->graph, NULL, NULL);
	triga_graph_fail(import->graph, code, "node \"%.*s\" (%.*s): %s", NAME_ARGS(vertex->name),
			 TEXT_ARGS(op, 100), text);
}

struct wire_span vertex_attribute(const struct vertex *vertex, const char *name)
{
	struct wire_span rest = vertex->message, value = { 0 };
	struct wire_field pair;

	while (wire_next(&rest, NODE_ATTRIBUTE, &pair)) {
		if (wire_equals(wire_bytes(pair.span, PAIR_KEY), name))
			value = wire_bytes(pair.span, PAIR_VALUE);
	}
	return value;
}

struct edge edge_origin(struct edge edge)
{
	for (int step = 0; step < MAX_FORWARDS; step++) {
		if (role_of(edge.from) != ROLE_FORWARD || edge.port >= edge.from->input_count)
			break;
		edge = edge.from->edges[edge.port];
	}
	return edge;
}

static int compare_labels(const void *a, const void *b)
{
	return wire_compare(((const struct label *)a)->name, ((const struct label *)b)->name);
}

static const struct label *find_label(const struct label *labels, size_t count,
				      struct wire_span name)
{
	struct label key = { name };

	return bsearch(&key, labels, count, sizeof(key), compare_labels);
}

static void list_vertices(struct reader *reader, struct wire_span arguments, uint32_t node_field)
{
	struct body *body = reader->body;
	struct wire_span nodes = body->message;
	struct vertex *vertex = body->vertices;
	struct wire_field field;

	for (; wire_next(&arguments, SIGNATURE_INPUT, &field); vertex++) {
		vertex->name = wire_bytes(field.span, ARGUMENT_NAME);
		vertex->op = &argument_op;
		if (wire_bytes(field.span, ARGUMENT_COUNT_FROM).bytes ||
		    wire_bytes(field.span, ARGUMENT_TYPES_FROM).bytes)
			triga_graph_fail(reader->import->graph, -EOPNOTSUPP,
					 "function \"%.*s\" takes a list as one argument",
					 NAME_ARGS(body->name));
	}
	for (; wire_next(&nodes, node_field, &field); vertex++) {
		vertex->message = field.span;
		vertex->name = wire_bytes(field.span, NODE_NAME);
		vertex->op = op_find(reader->import, vertex);
		vertex->edge_count = wire_count(field.span, NODE_INPUT);
	}
}

static bool sort_names(struct reader *reader)
{
	struct body *body = reader->body;
	struct label *labels = import_alloc(reader->import, body->vertex_count, sizeof(*labels));

	if (!labels)
		return false;
	reader->labels = labels;
	for (size_t i = 0; i < body->vertex_count; i++)
		labels[i] = (struct label){ body->vertices[i].name, { &body->vertices[i] } };
	qsort(labels, body->vertex_count, sizeof(*labels), compare_labels);
	for (size_t i = 0; i < body->vertex_count; i++) {
		if (!labels[i].name.bytes)
			triga_graph_fail(reader->import->graph, -EINVAL, "a node has no name");
		else if (i && !compare_labels(&labels[i - 1], &labels[i]))
			triga_graph_fail(reader->import->graph, -EINVAL,
					 "two nodes are called \"%.*s\"",
					 NAME_ARGS(labels[i].name));
	}
	return !triga_graph_status(reader->import->graph);
}

/* Where the output that a function's nodes know as @name begins; -1 if there is none. */
static int64_t named_port(struct reader *reader, const struct vertex *vertex, struct wire_span name)
{
	const struct body *callee;
	struct wire_span rest, word;
	struct wire_field field;

	if (!vertex->op || !vertex->op->outputs)
		return 0;
	rest = (struct wire_span){ (const uint8_t *)vertex->op->outputs,
				   strlen(vertex->op->outputs) };
	for (int64_t port = 0; text_next_word(&rest, &word); port++) {
		if (!wire_compare(word, name))
			return port;
	}
	/* A function that is called as an op has the names of its signature. */
	callee = library_find(reader->import, wire_bytes(vertex->message, NODE_OP));
	if (!callee || !import_spend(reader->import, callee->message.bytes / 64))
		return -1;
	rest = wire_bytes(callee->message, FUNCTION_SIGNATURE);
	for (int64_t port = 0; wire_next(&rest, SIGNATURE_OUTPUT, &field); port++) {
		if (!wire_compare(wire_bytes(field.span, ARGUMENT_NAME), name))
			return port;
	}
	return -1;
}

/* The graph writes "node" or "node:1", and a function "argument" or "node:output:1". */
static bool resolve(struct reader *reader, struct wire_span text, struct edge *edge)
{
	struct wire_span name = { 0 }, output;
	const struct label *label;
	int64_t first = 0, index = 0;

	text_next_piece(&text, ':', &name);
	label = find_label(reader->labels, reader->body->vertex_count, name);
	if (!label)
		return false;
	if (reader->in_function && label->vertex->op != &argument_op &&
	    text_next_piece(&text, ':', &output))
		first = named_port(reader, label->vertex, output);
	if (first < 0 || (text.bytes && !text_int(text, &index)) || index < 0 ||
	    index >= MAX_OUTPUTS - first)
		return false;
	*edge = (struct edge){ label->vertex, (uint32_t)(first + index) };
	edge->from->readers++;
	return true;
}

static void note_read(struct edge edge)
{
	edge.from->ports_read |= edge.port < 32 ? 1u << edge.port : 0;
}

static void join_inputs(struct reader *reader, struct vertex *vertex)
{
	struct wire_span rest = vertex->message;
	struct wire_field input;

	for (size_t i = 0; wire_next(&rest, NODE_INPUT, &input); i++) {
		struct wire_span name = input.span;
		bool control = name.bytes && name.data[0] == '^';

		if (control)
			name = (struct wire_span){ name.data + 1, name.bytes - 1 };
		if (!resolve(reader, name, &vertex->edges[i])) {
			vertex_fail(reader->import, vertex, -EINVAL,
				    "its input \"%.*s\" is not in the graph", NAME_ARGS(name));
			return;
		}
		if (control)
			continue;
		note_read(vertex->edges[i]);
		if (vertex->input_count++ != i) {
			vertex_fail(reader->import, vertex, -EINVAL,
				    "its input \"%.*s\" follows a control input", NAME_ARGS(name));
			return;
		}
	}
}

/* The walk looks at the inputs of these without a lowering's checks. */
static void check_input_count(struct import *import, const struct vertex *vertex)
{
	enum role role = role_of(vertex);
	size_t wanted = role == ROLE_SWITCH ? 2 : 1;

	if (role < ROLE_SWITCH || vertex->input_count == wanted ||
	    (role == ROLE_MERGE && vertex->input_count))
		return;
	vertex_fail(import, vertex, -EINVAL, "it has %zu inputs, but needs %zu",
		    vertex->input_count, wanted);
}

/* A Case becomes a _SwitchN when its graph is frozen. */
static void count_ways(struct import *import, struct vertex *vertex)
{
	int64_t ways = wire_int(vertex_attribute(vertex, "num_outs"), VALUE_INT, 2);

	if (ways < 1 || ways > TRIGA_MAX_NESTING)
		vertex_fail(import, vertex, -E2BIG,
			    "it has %" PRId64 " branches, but needs from 1 to %d", ways,
			    TRIGA_MAX_NESTING);
	vertex->ways = (uint32_t)ways;
}

static void join_vertices(struct reader *reader)
{
	struct body *body = reader->body;
	struct edge *edges;
	size_t count = 0;

	/* Each has room for one more, which dilation.c may add. */
	for (size_t i = 0; i < body->vertex_count; i++)
		count += body->vertices[i].edge_count + 1;
	edges = import_alloc(reader->import, count, sizeof(*edges));
	body->edges = edges;
	for (size_t i = 0; edges && i < body->vertex_count; i++) {
		struct vertex *vertex = &body->vertices[i];

		vertex->edges = edges;
		edges += vertex->edge_count + 1;
		join_inputs(reader, vertex);
		check_input_count(reader->import, vertex);
		if (role_of(vertex) == ROLE_SWITCH)
			count_ways(reader->import, vertex);
		if (triga_graph_status(reader->import->graph))
			return;
	}
}

static void join_results(struct reader *reader, struct wire_span signature)
{
	struct body *body = reader->body;
	struct wire_span rest = body->message;
	size_t count = wire_count(rest, FUNCTION_RETURN);
	struct label *returns;
	struct wire_field field;

	body->results = import_alloc(reader->import, wire_count(signature, SIGNATURE_OUTPUT),
				     sizeof(*body->results));
	returns = body->results ? import_alloc(reader->import, count, sizeof(*returns)) : NULL;
	if (!returns)
		return;
	for (size_t i = 0; wire_next(&rest, FUNCTION_RETURN, &field); i++)
		returns[i] = (struct label){ wire_bytes(field.span, PAIR_KEY),
					     .tensor = wire_bytes(field.span, PAIR_VALUE) };
	qsort(returns, count, sizeof(*returns), compare_labels);
	while (wire_next(&signature, SIGNATURE_OUTPUT, &field)) {
		struct wire_span name = wire_bytes(field.span, ARGUMENT_NAME);
		const struct label *label = find_label(returns, count, name);

		if (!label || !resolve(reader, label->tensor, &body->results[body->result_count])) {
			triga_graph_fail(
				reader->import->graph, -EINVAL,
				"no node of function \"%.*s\" computes its result \"%.*s\"",
				NAME_ARGS(body->name), NAME_ARGS(name));
			break;
		}
		note_read(body->results[body->result_count++]);
	}
	free(returns);
}

static void read_vertices(struct reader *reader)
{
	struct body *body = reader->body;
	uint32_t node_field = reader->in_function ? FUNCTION_NODE : GRAPH_NODE;
	struct wire_span signature = { 0 };

	if (reader->in_function)
		signature = wire_bytes(body->message, FUNCTION_SIGNATURE);
	body->argument_count = wire_count(signature, SIGNATURE_INPUT);
	body->vertex_count = body->argument_count + wire_count(body->message, node_field);
	if (body->vertex_count > TRIGA_MAX_FILE_NODES)
		triga_graph_fail(reader->import->graph, -E2BIG,
				 "the graph is past the limit of %d nodes", TRIGA_MAX_FILE_NODES);
	body->vertices = import_alloc(reader->import, body->vertex_count, sizeof(*body->vertices));
	if (!body->vertices)
		return;
	list_vertices(reader, signature, node_field);
	if (!sort_names(reader))
		return;
	join_vertices(reader);
	if (reader->in_function)
		join_results(reader, signature);
}

bool body_read(struct import *import, struct body *body)
{
	struct reader reader = { import, body, body != &import->main };

	if (body->vertices)
		return true;
	read_vertices(&reader);
	free(reader.labels);
	if (!triga_graph_status(import->graph)) {
		body_fold_dilations(body);
		body_prune(import, body);
		body_find_frames(import, body);
		body_find_joined_lists(import, body);
	}
	if (!triga_graph_status(import->graph))
		return true;
	/* The graph may recover from a failure inside a branch, and then ask again. */
	import->work += body->message.bytes;
	body_release(body);
	return false;
}

void body_release(struct body *body)
{
	free(body->vertices);
	free(body->edges);
	free(body->results);
	free(body->frames);
	*body = (struct body){ .message = body->message, .name = body->name };
}
