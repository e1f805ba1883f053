// SPDX-License-Identifier: MIT
/* A GraphProto: its initializers, inputs, nodes and outputs. */
#include "onnx/frame.h"

static struct wire_span tensor_type(struct wire_span info)
{
	return wire_bytes(wire_bytes(info, INFO_TYPE), TYPE_TENSOR);
}

static struct wire_span declared_dims(struct wire_span info)
{
	return wire_bytes(tensor_type(info), TYPE_SHAPE);
}

static void read_shape(struct triga_graph *graph, struct wire_span dims, struct triga_shape *shape)
{
	size_t rank = wire_count(dims, SHAPE_DIM);
	struct wire_field dim;

	*shape = (struct triga_shape){ .rank = dims.data ? 0 : TRIGA_UNKNOWN };
	if (rank > TRIGA_MAX_RANK) {
		triga_graph_fail(graph, -E2BIG, "its rank is %zu, but the limit is %d", rank,
				 TRIGA_MAX_RANK);
		return;
	}
	while (wire_next(&dims, SHAPE_DIM, &dim)) {
		int64_t length = wire_int(dim.span, DIM_VALUE, TRIGA_UNKNOWN);

		/* Paddle writes a dynamic dimension as -1. */
		shape->dims[shape->rank++] = length < 0 ? TRIGA_UNKNOWN : length;
	}
}

void onnx_declared_shape(struct triga_graph *graph, struct wire_span type,
			 struct triga_shape *shape)
{
	read_shape(graph, wire_bytes(wire_bytes(type, TYPE_TENSOR), TYPE_SHAPE), shape);
}

static void name_dims(struct onnx_import *import, const struct triga_value *value,
		      struct wire_span dims)
{
	int rank = triga_value_shape(value)->rank;
	struct wire_field dim;

	if (rank != TRIGA_UNKNOWN && wire_count(dims, SHAPE_DIM) != (size_t)rank)
		return;
	for (int axis = 0; axis < TRIGA_MAX_RANK && wire_next(&dims, SHAPE_DIM, &dim); axis++) {
		const char *name = onnx_text(&import->scratch, wire_bytes(dim.span, DIM_PARAM));

		if (name[0] && !triga_value_dim_name(value, axis))
			triga_graph_name_dim(import->graph, value, axis, name);
	}
}

static void add_initializer(struct onnx_import *import, struct wire_span tensor, const char *name)
{
	if (onnx_initializer_counts(import->frame, tensor))
		onnx_bind(import, wire_bytes(tensor, TENSOR_NAME),
			  (struct onnx_object){ onnx_tensor(import, tensor) });
}

static void add_sparse_initializer(struct onnx_import *import, struct wire_span sparse,
				   const char *name)
{
	onnx_bind(import, onnx_sparse_name(sparse),
		  (struct onnx_object){ onnx_sparse_tensor(import, sparse) });
}

/* Before the nodes, the graph has only those and its inputs. */
static bool is_initializer(const struct triga_value *value)
{
	return triga_value_is_constant(value) || triga_value_producer(value);
}

static void add_input(struct onnx_import *import, struct wire_span info, const char *name)
{
	struct triga_graph *graph = import->graph;
	struct triga_shape shape;
	enum triga_type type;

	if (is_initializer(triga_graph_find(graph, name)) ||
	    onnx_has_initializer(import->frame, wire_bytes(info, INFO_NAME)))
		return;
	if (!tensor_type(info).data)
		triga_graph_fail(
			graph, -EOPNOTSUPP,
			"it is not declared as a dense tensor; sequences, maps and optional values are not supported as inputs");
	type = onnx_type(graph, wire_int(tensor_type(info), TYPE_ELEMENT, 0));
	read_shape(graph, declared_dims(info), &shape);
	name_dims(import, triga_graph_add_input(graph, name, type, &shape), declared_dims(info));
}

/* The type and shape are those that the nodes give, whatever is declared. */
static void add_output(struct onnx_import *import, struct wire_span info, const char *name)
{
	const struct triga_value *value = triga_graph_find(import->graph, name);

	if (!value && onnx_is_bound_here(import, wire_bytes(info, INFO_NAME)))
		triga_graph_fail(import->graph, -EOPNOTSUPP,
				 "sequences and optional values are not supported as outputs");
	if (!value)
		triga_graph_fail(import->graph, -EINVAL, "no node computes it");
	triga_graph_add_output(import->graph, value);
	name_dims(import, value, declared_dims(info));
}

static struct wire_span tensor_name(struct wire_span tensor)
{
	return wire_bytes(tensor, TENSOR_NAME);
}

static struct wire_span info_name(struct wire_span info)
{
	return wire_bytes(info, INFO_NAME);
}

struct named_list {
	const char *word;
	uint32_t number;
	struct wire_span (*name_of)(struct wire_span message);
	void (*add)(struct onnx_import *import, struct wire_span message, const char *name);
};

static const struct named_list initializers = { "initializer", GRAPH_INITIALIZER, tensor_name,
						add_initializer };
static const struct named_list sparse_initializers = { "initializer", GRAPH_SPARSE_INITIALIZER,
						       onnx_sparse_name, add_sparse_initializer };
static const struct named_list inputs = { "input", GRAPH_INPUT, info_name, add_input };
static const struct named_list outputs = { "output", GRAPH_OUTPUT, info_name, add_output };

static void add_list(struct onnx_import *import, struct wire_span graph,
		     const struct named_list *list)
{
	int err = triga_graph_status(import->graph);
	struct wire_field field;

	while (!err && wire_next(&graph, list->number, &field)) {
		struct wire_span name = list->name_of(field.span);

		list->add(import, field.span, onnx_text(&import->scratch, name));
		onnx_pool_empty(&import->scratch);
		err = triga_graph_status(import->graph);
		if (err)
			triga_fail_in(err, "%s \"%.*s\"", list->word, NAME_ARGS(name));
	}
}

void onnx_add_nodes(struct onnx_import *import)
{
	size_t count;
	const struct wire_span *nodes = onnx_sort_nodes(import->frame, &count);

	for (size_t i = 0; nodes && i < count && !triga_graph_status(import->graph); i++) {
		onnx_add_node(import, nodes[i]);
		onnx_pool_empty(&import->scratch);
	}
}

/* Enter the frame of a GraphProto, and define its constants. */
static void begin_graph(struct onnx_import *import, struct onnx_frame *frame)
{
	struct wire_span graph = frame->body;

	onnx_enter(import, frame);
	if (!wire_count(graph, GRAPH_OUTPUT))
		triga_graph_fail(import->graph, -EINVAL, "the graph has no outputs");
	onnx_list_initializers(frame);
	add_list(import, graph, &initializers);
	add_list(import, graph, &sparse_initializers);
}

/* Old files list the initializers among the inputs. */
static void bind_inputs(struct onnx_import *import, struct wire_span graph,
			const struct onnx_object *objects, size_t count)
{
	struct wire_field info;
	size_t taken = 0;

	while (wire_next(&graph, GRAPH_INPUT, &info)) {
		struct wire_span name = wire_bytes(info.span, INFO_NAME);

		if (onnx_is_bound_here(import, name) || onnx_has_initializer(import->frame, name))
			continue;
		if (taken++ < count)
			onnx_bind(import, name, objects[taken - 1]);
	}
	if (taken != count)
		triga_graph_fail(import->graph, -EINVAL, "its subgraph has %zu inputs, not %zu",
				 taken, count);
}

static void find_outputs(struct onnx_import *import, struct wire_span graph,
			 struct onnx_object *objects, size_t count)
{
	struct wire_field info;

	for (size_t i = 0; i < count && wire_next(&graph, GRAPH_OUTPUT, &info); i++) {
		struct wire_span name = wire_bytes(info.span, INFO_NAME);

		onnx_look_up(import, name, &objects[i]);
		if (object_is_absent(objects[i]))
			triga_graph_fail(import->graph, -EINVAL,
					 "no node computes the subgraph's output \"%.*s\"",
					 NAME_ARGS(name));
	}
}

void onnx_add_subgraph(struct onnx_import *import, const struct onnx_attribute *body,
		       const struct onnx_object *arguments, size_t argument_count,
		       struct onnx_object *results, size_t result_count)
{
	struct wire_span graph = wire_bytes(body->message, ATTRIBUTE_GRAPH);
	struct onnx_frame frame = { graph, false, body->frame, body->frame->call,
				    body->frame->opset };

	if (wire_count(graph, GRAPH_OUTPUT) != result_count)
		triga_graph_fail(import->graph, -EINVAL, "its subgraph has %zu outputs, not %zu",
				 wire_count(graph, GRAPH_OUTPUT), result_count);
	begin_graph(import, &frame);
	bind_inputs(import, graph, arguments, argument_count);
	onnx_add_nodes(import);
	find_outputs(import, graph, results, result_count);
	onnx_leave(import);
	for (size_t i = 0; i < result_count && triga_graph_status(import->graph); i++)
		results[i] = (struct onnx_object){ 0 };
}

void onnx_add_graph(struct onnx_import *import, struct wire_span graph)
{
	struct onnx_frame frame = { graph, .opset = import->opset };

	begin_graph(import, &frame);
	add_list(import, graph, &inputs);
	onnx_add_nodes(import);
	triga_graph_set_origin(import->graph, NULL, NULL);
	add_list(import, graph, &outputs);
	onnx_leave(import);
	if (!triga_graph_status(import->graph))
		onnx_mark_layouts(import->graph);
}
