/* SPDX-License-Identifier: MIT */
/*
 * Building a graph. Each new node is checked and gets its shapes at once, as
 * far as they are known. A node whose inputs are all constants becomes a
 * constant, and so does the shape of a value whose shape is known.
 *
 * Failure is sticky: after the first, every function here does nothing, returns
 * NULL and keeps the message. So build freely and ask triga_graph_status() once.
 */
#ifndef TRIGA_BUILDER_H
#define TRIGA_BUILDER_H

#include <triga/graph.h>

/** triga_graph_create() - Make an empty graph, for triga_model_from_graph() once it is built. */
TRIGA_API int triga_graph_create(struct triga_graph **graph);
TRIGA_API void triga_graph_destroy(struct triga_graph *graph);

/**
 * triga_graph_create_trial() - Make an empty graph with the limits of @real, for an importer to try
 * things in. The graph that an importer is given limits what a small file can make it compute.
 */
TRIGA_API int triga_graph_create_trial(const struct triga_graph *real, struct triga_graph **graph);

/** triga_graph_status() - 0, or the first failure. */
TRIGA_API int triga_graph_status(const struct triga_graph *graph);

/** triga_graph_fail() - Make the graph fail, with the current origin before the message. */
TRIGA_API int triga_graph_fail(struct triga_graph *graph, int code, const char *format, ...)
	TRIGA_PRINTF(3, 4);

/**
 * triga_graph_set_origin() - Name the file's node from which the next nodes come.
 * @name: NULL ends the origin.
 * @source_type: the file's word for its op.
 */
TRIGA_API void triga_graph_set_origin(struct triga_graph *graph, const char *name,
				      const char *source_type);

/** triga_graph_set_layout() - The layout of values without their own. Default: TRIGA_NCHW. */
TRIGA_API void triga_graph_set_layout(struct triga_graph *graph, enum triga_layout layout);

TRIGA_API void triga_graph_add_metadata(struct triga_graph *graph, const char *key,
					const char *text);

/** triga_graph_map_file() - Map a regular file for the graph's life, to borrow constants from. */
TRIGA_API int triga_graph_map_file(struct triga_graph *graph, const char *path, const void **data,
				   size_t *bytes);

/** triga_graph_add_input() - Add an input, whose rank or dimensions may be TRIGA_UNKNOWN. */
TRIGA_API const struct triga_value *triga_graph_add_input(struct triga_graph *graph,
							  const char *name, enum triga_type type,
							  const struct triga_shape *shape);

/** triga_graph_add_output() - Make @value the next output. */
TRIGA_API void triga_graph_add_output(struct triga_graph *graph, const struct triga_value *value);

/* The data outlives the graph and its model, so it need not be copied. */
#define TRIGA_CONSTANT_BORROW (1u << 0)

/** triga_graph_add_constant() - Add dense @data, at any alignment. */
TRIGA_API const struct triga_value *triga_graph_add_constant(struct triga_graph *graph,
							     enum triga_type type,
							     const struct triga_shape *shape,
							     const void *data, unsigned int flags);

/** triga_graph_add_ints() - Add an int64 vector. */
TRIGA_API const struct triga_value *triga_graph_add_ints(struct triga_graph *graph,
							 const int64_t *ints, size_t count);

/** triga_graph_add_scalar() - Add @number as a constant of rank 0 and any type. */
TRIGA_API const struct triga_value *triga_graph_add_scalar(struct triga_graph *graph,
							   enum triga_type type, double number);

/**
 * triga_graph_add_node() - Add any op of <triga/ops.h>.
 * @attrs: the op's struct, of @attrs_bytes; NULL for zeros.
 * @outputs: receives all outputs of an op with several; else it may be NULL.
 *
 * Return: the first output.
 */
TRIGA_API const struct triga_value *
triga_graph_add_node(struct triga_graph *graph, enum triga_op op, const void *attrs,
		     size_t attrs_bytes, const struct triga_value *const *inputs,
		     size_t input_count, const struct triga_value **outputs);

/** TRIGA_INPUTS() - The arguments @inputs and @input_count for the given values. */
#define TRIGA_INPUTS(...)                                   \
	(const struct triga_value *const[]){ __VA_ARGS__ }, \
		sizeof((const struct triga_value *const[]){ __VA_ARGS__ }) / sizeof(void *)

/** TRIGA_ADD_NODE() - Add a node with one output, from a pointer to its attributes. */
#define TRIGA_ADD_NODE(graph, op, attrs, ...) \
	triga_graph_add_node(graph, op, attrs, sizeof(*(attrs)), TRIGA_INPUTS(__VA_ARGS__), NULL)

/* Short forms of the commonest nodes. */
TRIGA_API const struct triga_value *triga_graph_add_unary(struct triga_graph *graph,
							  enum triga_unary kind,
							  const struct triga_value *x);
TRIGA_API const struct triga_value *triga_graph_add_binary(struct triga_graph *graph,
							   enum triga_binary kind,
							   const struct triga_value *a,
							   const struct triga_value *b);
TRIGA_API const struct triga_value *
triga_graph_add_cast(struct triga_graph *graph, const struct triga_value *x, enum triga_type type);
TRIGA_API const struct triga_value *triga_graph_add_reshape(struct triga_graph *graph,
							    const struct triga_value *x,
							    const struct triga_shape *shape);
TRIGA_API const struct triga_value *triga_graph_add_transpose(struct triga_graph *graph,
							      const struct triga_value *x,
							      const int32_t *perm, int rank);

/**
 * triga_graph_name() - Let triga_graph_find() and sessions find @value as @name.
 *
 * Return: the value that has the name. It is a copy of @value if that has a name
 * already. A name that is taken fails with -EEXIST.
 */
TRIGA_API const struct triga_value *
triga_graph_name(struct triga_graph *graph, const struct triga_value *value, const char *name);

TRIGA_API void triga_graph_name_dim(struct triga_graph *graph, const struct triga_value *value,
				    int axis, const char *name);

/** triga_graph_set_usual_shape() - The full shape that a dynamic @input has until resized. */
TRIGA_API void triga_graph_set_usual_shape(struct triga_graph *graph,
					   const struct triga_value *input,
					   const struct triga_shape *shape);

TRIGA_API void triga_graph_set_value_layout(struct triga_graph *graph,
					    const struct triga_value *value,
					    enum triga_layout layout);

#endif
