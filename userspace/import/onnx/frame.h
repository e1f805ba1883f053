/* SPDX-License-Identifier: MIT */
/*
 * Names, and what they stand for. Subgraphs and functions are lowered in place into
 * the one graph, each time in a frame of their own. Only the tensors of the model's own
 * graph keep their names there.
 */
#ifndef TRIGA_ONNX_FRAME_H
#define TRIGA_ONNX_FRAME_H

#include "onnx/import.h"

/*
 * A tensor or a sequence; with neither it is absent. present: a bool scalar if it is
 * an optional. One that holds nothing still has an empty tensor or sequence, for its type.
 */
struct onnx_object {
	const struct triga_value *tensor;
	const struct onnx_sequence *sequence;
	const struct triga_value *present;
};

static inline bool object_is_absent(struct onnx_object object)
{
	return !object.tensor && !object.sequence;
}

static inline bool object_is_tensor(struct onnx_object object)
{
	return object.tensor && !object.present;
}

/* frame: where it is written, which for a reference is in a function's caller. */
struct onnx_attribute {
	struct wire_span name;
	struct wire_span message;
	const struct onnx_frame *frame;
	bool read;
};

/**
 * struct onnx_frame - A GraphProto or FunctionProto that is being lowered.
 * @outer: the frame whose names it sees too; NULL for the model's graph and for a function.
 * @call: of the function that it is, or is in; else NULL.
 * @opset: of the default domain.
 * @bindings: a place for each name that it defines, in order; made on first use.
 * @initializers: those of a graph, in the order of their names.
 * @pool: lives as long as the frame.
 * @suspended: the frame of the node that has entered it, and that node's @scratch.
 */
struct onnx_frame {
	struct wire_span body;
	bool is_function;
	const struct onnx_frame *outer;
	const struct onnx_call *call;
	int opset;
	struct onnx_binding *bindings;
	size_t binding_count;
	struct onnx_initializer *initializers;
	size_t initializer_count;
	struct onnx_pool pool;
	struct onnx_frame *suspended;
	struct onnx_pool scratch;
};

static inline uint32_t frame_node_field(const struct onnx_frame *frame)
{
	return frame->is_function ? FUNCTION_NODE : GRAPH_NODE;
}

/* Make @frame, which is filled in up to its opset, the current one. Leave it even on failure. */
void onnx_enter(struct onnx_import *import, struct onnx_frame *frame);
void onnx_leave(struct onnx_import *import);

/* Count work that a small file can ask for many times, about as @bytes of it would cost. */
void onnx_spend(struct onnx_import *import, uint64_t bytes);

/* Define @name in the current frame. An absent @object is a function's absent input. */
void onnx_bind(struct onnx_import *import, struct wire_span name, struct onnx_object object);
bool onnx_is_bound_here(struct onnx_import *import, struct wire_span name);

/* False if no frame in sight defines @name. */
bool onnx_look_up(struct onnx_import *import, struct wire_span name, struct onnx_object *object);

/*
 * Write to @names, unless that is NULL, all that the body of a frame defines, each at
 * the start of an item of @stride bytes, and sort those. Returns their number.
 */
size_t onnx_list_names(struct wire_span body, bool is_function, void *names, size_t stride);

/* For qsort() and bsearch(), on items that start with their name. */
int onnx_compare_names(const void *a, const void *b);

/* In initializer.c. A TensorProto that does not count is left unread. */
void onnx_list_initializers(struct onnx_frame *frame);
bool onnx_has_initializer(const struct onnx_frame *frame, struct wire_span name);
bool onnx_initializer_counts(const struct onnx_frame *frame, struct wire_span tensor);

/* In graph.c: the nodes of the current frame. */
void onnx_add_nodes(struct onnx_import *import);

/* In graph.c: lower the graph that is the attribute @body. On failure @outputs are absent. */
void onnx_add_subgraph(struct onnx_import *import, const struct onnx_attribute *body,
		       const struct onnx_object *inputs, size_t input_count,
		       struct onnx_object *outputs, size_t output_count);

/* In graph.c: the shape in a TypeProto, which is unknown unless that is a tensor's. */
void onnx_declared_shape(struct triga_graph *graph, struct wire_span type,
			 struct triga_shape *shape);

#endif
