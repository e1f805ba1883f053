/* SPDX-License-Identifier: MIT */
/*
 * Reading a graph: nodes in an order in which they can run, and the values
 * between them, each written once. The graph owns all that these functions
 * return, and any number of threads may read a finished one.
 */
#ifndef TRIGA_GRAPH_H
#define TRIGA_GRAPH_H

#include <triga/ops.h>

#define TRIGA_MAX_NODES (1 << 22)

/*
 * What an importer may make of a file: its nodes, each as often as it is called, and the tensors of
 * their primitives. Both are low enough to be reached, and so refused, within a second.
 */
#define TRIGA_MAX_FILE_NODES 250000
#define TRIGA_MAX_FILE_TENSORS 1000000

/* Of the constants that a model uses, its inputs and its outputs together. */
#define TRIGA_MAX_MODEL_BYTES (INT64_C(1) << 38)

/* Constants up to this size are always at hand; larger ones are computed on demand. */
#define TRIGA_SMALL_CONSTANT_BYTES 8192

struct triga_graph;
struct triga_node;
struct triga_value;

/* Getting an item by index gives NULL past the end. */
TRIGA_API size_t triga_graph_node_count(const struct triga_graph *graph);
TRIGA_API size_t triga_graph_value_count(const struct triga_graph *graph);
TRIGA_API size_t triga_graph_input_count(const struct triga_graph *graph);
TRIGA_API size_t triga_graph_output_count(const struct triga_graph *graph);
TRIGA_API const struct triga_node *triga_graph_node(const struct triga_graph *graph, size_t index);
TRIGA_API const struct triga_value *triga_graph_value(const struct triga_graph *graph,
						      size_t index);
TRIGA_API const struct triga_value *triga_graph_input(const struct triga_graph *graph,
						      size_t index);
TRIGA_API const struct triga_value *triga_graph_output(const struct triga_graph *graph,
						       size_t index);

/** triga_graph_find() - The value called @name, or NULL. It sets no message. */
TRIGA_API const struct triga_value *triga_graph_find(const struct triga_graph *graph,
						     const char *name);

/**
 * triga_graph_look_up() - The same, for a name that a user gives; sessions go by this.
 *
 * As in TensorFlow, "name:0" stands for "name", unless a value has that very name.
 */
TRIGA_API const struct triga_value *triga_graph_look_up(const struct triga_graph *graph,
							const char *name);

/** triga_graph_metadata() - Get pair @index of the model's notes; false past the end. */
TRIGA_API bool triga_graph_metadata(const struct triga_graph *graph, size_t index, const char **key,
				    const char **text);

TRIGA_API size_t triga_node_index(const struct triga_node *node);
TRIGA_API enum triga_op triga_node_op(const struct triga_node *node);

/** triga_node_type() - The op's name, or its kind's where it has kinds: "conv", "add". */
TRIGA_API const char *triga_node_type(const struct triga_node *node);

/** triga_node_name() - The name of the file's node that it comes from; may be "". */
TRIGA_API const char *triga_node_name(const struct triga_node *node);

/** triga_node_source_type() - The file's word for that node's op, such as "Gemm". */
TRIGA_API const char *triga_node_source_type(const struct triga_node *node);

/** triga_node_source_index() - Equal among the nodes that come from one node of the file. */
TRIGA_API size_t triga_node_source_index(const struct triga_node *node);

/** triga_node_attrs() - The op's struct from <triga/ops.h>. */
TRIGA_API const void *triga_node_attrs(const struct triga_node *node);

/**
 * triga_node_attrs_fit() - Whether all attributes past the first @bytes are zero.
 *
 * A device declines a node for which this is false with the size of the struct
 * that it was built with: the node uses a feature that is newer than the device.
 */
TRIGA_API bool triga_node_attrs_fit(const struct triga_node *node, size_t bytes);

TRIGA_API size_t triga_node_input_count(const struct triga_node *node);
TRIGA_API size_t triga_node_output_count(const struct triga_node *node);

/** triga_node_input() - Input @index; NULL if it is absent. */
TRIGA_API const struct triga_value *triga_node_input(const struct triga_node *node, size_t index);
TRIGA_API const struct triga_value *triga_node_output(const struct triga_node *node, size_t index);

/** triga_node_flops() - Operations by the plain algorithm; 0 while a shape is unknown. */
TRIGA_API uint64_t triga_node_flops(const struct triga_node *node);

/** triga_node_fail() - Put `node "NAME" (TYPE): ` in front of the message; returns @code. */
TRIGA_API int triga_node_fail(const struct triga_node *node, int code);

/** struct triga_view - Element (i, j, ...) is at offset + i * strides[0] + j * strides[1] ... */
struct triga_view {
	int64_t offset;
	int64_t strides[TRIGA_MAX_RANK];
};

/** triga_view_dense() - The view of a dense tensor of @shape. */
TRIGA_API void triga_view_dense(const struct triga_shape *shape, struct triga_view *view);

/**
 * triga_node_view() - Express a static reshape, transpose, slice, broadcast or
 *	identity as a strided view of its input.
 * @input: where the input's elements lie.
 *
 * Return: false for other ops, and for a reshape that strides cannot express.
 */
TRIGA_API bool triga_node_view(const struct triga_node *node, const struct triga_view *input,
			       struct triga_view *output);

/** triga_node_axes() - Bit i is set if a static reduce or norm spans axis i. */
TRIGA_API uint32_t triga_node_axes(const struct triga_node *node);

/** triga_node_pads() - The pads of a static pad node, for each axis of its input. */
TRIGA_API void triga_node_pads(const struct triga_node *node, int64_t before[TRIGA_MAX_RANK],
			       int64_t after[TRIGA_MAX_RANK]);

#define TRIGA_MAX_RESIZE_TAPS 4

/**
 * triga_node_resize_taps() - What a static resize reads for output @position along @axis.
 * @indices: receives positions inside the input.
 *
 * Return: the number of taps, at least 1.
 */
TRIGA_API unsigned int triga_node_resize_taps(const struct triga_node *node, int axis,
					      int64_t position,
					      int64_t indices[TRIGA_MAX_RESIZE_TAPS],
					      double weights[TRIGA_MAX_RESIZE_TAPS]);

/** triga_node_scratch_bytes() - The working memory that triga_node_evaluate() needs. */
TRIGA_API size_t triga_node_scratch_bytes(const struct triga_node *node);

/**
 * triga_node_evaluate() - Compute a static node by its reference kernel, which defines it.
 * @inputs: dense data for each input; NULL where it is absent.
 * @outputs: dense room for each output, overlapping no input.
 * @scratch: aligned to 8 bytes.
 *
 * It allocates nothing. A failure's message names the node.
 */
TRIGA_API int triga_node_evaluate(const struct triga_node *node, const void *const *inputs,
				  void *const *outputs, void *scratch);

/** triga_graph_evaluate() - Compute a static graph by reference kernels alone. */
TRIGA_API int triga_graph_evaluate(const struct triga_graph *graph, const void *const *inputs,
				   void *const *outputs);

/*
 * So that builders can check for failure once, these take NULL as a value with
 * no name, no type and an unknown rank.
 */

/** triga_value_index() - A number below triga_graph_value_count(), for side tables. */
TRIGA_API size_t triga_value_index(const struct triga_value *value);

/** triga_value_name() - May be "". */
TRIGA_API const char *triga_value_name(const struct triga_value *value);
TRIGA_API enum triga_type triga_value_type(const struct triga_value *value);
TRIGA_API const struct triga_shape *triga_value_shape(const struct triga_value *value);

/** triga_value_usual_shape() - The shape of a dynamic input until it is resized; NULL if none. */
TRIGA_API const struct triga_shape *triga_value_usual_shape(const struct triga_value *value);

/** triga_value_dim_name() - The file's name for a dimension, such as "batch"; else NULL. */
TRIGA_API const char *triga_value_dim_name(const struct triga_value *value, int axis);

/** triga_value_layout() - TRIGA_NCHW or TRIGA_NHWC. */
TRIGA_API enum triga_layout triga_value_layout(const struct triga_value *value);

/** triga_value_bytes() - Its dense size; 0 while the shape is unknown. */
TRIGA_API size_t triga_value_bytes(const struct triga_value *value);

/** triga_value_producer() - The node that writes it; NULL for an input or a constant. */
TRIGA_API const struct triga_node *triga_value_producer(const struct triga_value *value);

/** triga_value_readers() - How many node inputs and graph outputs it is. */
TRIGA_API size_t triga_value_readers(const struct triga_value *value);

TRIGA_API bool triga_value_is_constant(const struct triga_value *value);

/**
 * triga_value_id() - Identify a constant's content without reading it.
 *
 * Constants derived in the same way from the same weights have the same id, in
 * every plan of every session of a model.
 */
TRIGA_API uint64_t triga_value_id(const struct triga_value *value);

/** triga_value_peek() - The aligned data of a small constant; else NULL. */
TRIGA_API const void *triga_value_peek(const struct triga_value *value);

/** triga_value_read() - Copy or compute any constant into aligned @data. */
TRIGA_API int triga_value_read(const struct triga_value *value, void *data);

/**
 * triga_value_ints() - Get a small integer constant as int64.
 *
 * Return: the number of elements; -1 if it is no such constant or has over @room.
 */
TRIGA_API int triga_value_ints(const struct triga_value *value, int64_t *ints, int room);

/** triga_value_scalar() - Get a constant of one element; false if it is none. */
TRIGA_API bool triga_value_scalar(const struct triga_value *value, double *number);

#endif
