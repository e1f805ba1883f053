// SPDX-License-Identifier: MIT
/* Finding an op's lowering, and listing the ops that have none. */
#include <string.h>

#include "common/unsupported.h"
#include "tensorflow/node.h"

static const struct op *const families[] = {
	source_ops,    arithmetic_ops, movement_ops, window_ops, layer_ops,	control_ops,
	generator_ops, reduce_ops,     index_ops,    image_ops,	 detection_ops, list_ops,
	signal_ops,    quantise_ops,   complex_ops,  cell_ops,	 loss_ops,
};

static const struct op *find_row(struct wire_span name)
{
	for (size_t i = 0; name.bytes && i < ARRAY_SIZE(families); i++) {
		for (const struct op *op = families[i]; op->name; op++) {
			if ((uint8_t)op->name[0] == name.data[0] && wire_equals(name, op->name))
				return op;
		}
	}
	return NULL;
}

/* The type of a constant or a placeholder, if Triga lacks it; else 0. */
static int64_t foreign_type(const struct vertex *vertex)
{
	struct wire_span op = wire_bytes(vertex->message, NODE_OP);
	int64_t type;

	if (!wire_equals(op, "Const") && !wire_equals(op, "Placeholder"))
		return 0;
	type = wire_int(vertex_attribute(vertex, "dtype"), VALUE_TYPE, 0);
	if (type == DT_COMPLEX64 && wire_equals(op, "Const"))
		return 0;
	return data_type_find(type) ? 0 : type;
}

const struct op *op_find(const struct import *import, const struct vertex *vertex)
{
	struct wire_span name = wire_bytes(vertex->message, NODE_OP);

	if (library_find(import, name))
		return &direct_call_op;
	return foreign_type(vertex) ? NULL : find_row(name);
}

const char *op_name(size_t index)
{
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		for (const struct op *op = families[i]; op->name; op++) {
			if (!index--)
				return op->name;
		}
	}
	return NULL;
}

/* last: the end of the queue of bodies to look through. */
struct survey {
	struct import *import;
	struct unsupported list;
	struct body *last;
};

static void queue_function(struct survey *survey, struct wire_span name)
{
	struct body *function = library_find(survey->import, name);

	if (!function || function->surveyed || !body_read(survey->import, function))
		return;
	function->surveyed = true;
	survey->last->next_surveyed = function;
	survey->last = function;
}

static void queue_callees(struct survey *survey, const struct vertex *vertex)
{
	struct wire_span rest = vertex->message;
	struct wire_field pair, callee;

	queue_function(survey, wire_bytes(rest, NODE_OP));
	while (wire_next(&rest, NODE_ATTRIBUTE, &pair)) {
		struct wire_span value = wire_bytes(pair.span, PAIR_VALUE);
		struct wire_span list = wire_bytes(value, VALUE_LIST);

		queue_function(survey, wire_bytes(wire_bytes(value, VALUE_FUNCTION), CALLEE_NAME));
		while (wire_next(&list, LIST_FUNCTION, &callee))
			queue_function(survey, wire_bytes(callee.span, CALLEE_NAME));
	}
}

static bool is_variable(struct wire_span op)
{
	static const char *const names[] = { "Variable", "VariableV2", "VarHandleOp",
					     "ReadVariableOp", "ResourceGather" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (wire_equals(op, names[i]))
			return true;
	}
	return false;
}

static void count_vertex(struct survey *survey, const struct vertex *vertex)
{
	struct wire_span op = wire_bytes(vertex->message, NODE_OP);
	int64_t type = foreign_type(vertex);

	if (is_variable(op))
		vertex_fail(
			survey->import, vertex, -EOPNOTSUPP,
			"the graph is not frozen, so the file lacks its weights; freeze it with TensorFlow's convert_variables_to_constants_v2() or freeze_graph");
	unsupported_add(&survey->list, vertex->name, 0, "%.*s%s%s", TEXT_ARGS(op, 100),
			type ? " of type " : "", type ? data_type_name(type) : "");
}

void report_unsupported(struct import *import)
{
	struct survey survey = { import, .last = &import->main };

	triga_graph_set_origin(import->graph, NULL, NULL);
	for (const struct body *body = &import->main; body; body = body->next_surveyed) {
		for (size_t i = 0; i < body->vertex_count; i++) {
			const struct vertex *vertex = &body->vertices[i];

			if (!vertex->needed ||
			    (vertex->result && vertex->result->state == STATE_DEAD))
				continue;
			if (vertex->op)
				queue_callees(&survey, vertex);
			else
				count_vertex(&survey, vertex);
		}
	}
	unsupported_report(&survey.list, import->graph);
}
