/* SPDX-License-Identifier: MIT */
/*
 * The state of one import. Every failure goes into the graph, where it sticks,
 * so a function here returns NULL or a harmless value and its caller goes on.
 */
#ifndef TRIGA_TFLITE_IMPORT_H
#define TRIGA_TFLITE_IMPORT_H

#include <errno.h>
#include <inttypes.h>

#include "common/emit.h"
#include "common/flat.h"
#include "tflite/schema.h"

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif

/* A resource variable. Its names are in the file. */
struct tflite_variable {
	struct tflite_variable *next;
	const char *container;
	const char *name;
	const struct triga_value *value;
};

/**
 * struct tflite_tensor - What a tensor holds so far.
 * @value: in its declared type, so integers if it is quantised; of a complex one, the real part.
 * @imaginary: NULL unless it is complex.
 * @variable: what it is a handle of, instead of a value.
 */
struct tflite_tensor {
	const struct triga_value *value;
	const struct triga_value *imaginary;
	struct tflite_variable *variable;
};

/**
 * struct tflite_import - One model on its way into a graph.
 * @ops: the row of each of the @codes; NULL if it has none.
 * @scope: the innermost subgraph that is being added.
 * @blocks: how many branches and loops are round it.
 * @initialising: it is part of a CALL_ONCE.
 * @stateful: an op has left something for the next run.
 */
struct tflite_import {
	struct triga_graph *graph;
	struct flat_file file;
	struct flat_table model;
	struct flat_vector codes;
	struct flat_vector subgraphs;
	const struct tflite_op **ops;
	struct tflite_variable *variables;
	struct tflite_scope *scope;
	int blocks;
	bool initialising;
	bool stateful;
};

/* One use of a subgraph. tensors: one for each of @declared. */
struct tflite_scope {
	struct tflite_import *import;
	struct triga_graph *graph;
	struct tflite_scope *outer;
	int64_t index;
	struct flat_table subgraph;
	struct flat_vector declared;
	struct flat_vector inputs;
	struct flat_vector outputs;
	struct tflite_tensor *tensors;
};

/* Scale and zero point broadcast to the tensor, or have an entry per @block of its last axis. */
struct quantisation {
	const struct triga_value *scale;
	const struct triga_value *zero;
	int64_t block;
};

/* Subgraphs, in subgraph.c */

/* Zeroed memory to free(); NULL if the graph has failed, or does now. */
void *tflite_alloc(struct tflite_import *import, size_t count, size_t size);

/* Leave also a scope that could not be entered. */
bool scope_enter(struct tflite_scope *scope, struct tflite_import *import, int64_t index);
void scope_leave(struct tflite_scope *scope);
void scope_add_nodes(struct tflite_scope *scope);

/* Add the nodes of subgraph @index as a function of @arguments. */
void tflite_call(struct tflite_import *import, int64_t index, const struct tflite_tensor *arguments,
		 size_t argument_count, struct tflite_tensor *results, size_t result_count);

/* Tensors, in tensor.c */

/* Triga's type for a TensorType. A complex one has that of its parts. */
enum triga_type tflite_type(struct triga_graph *graph, int type);

/* @bytes at @offset in the file, which may go on after the flatbuffer. */
struct wire_span tflite_range(struct tflite_import *import, int64_t offset, int64_t bytes);
struct wire_span tflite_buffer(struct tflite_import *import, int64_t index);

struct flat_table tensor_declaration(struct tflite_scope *scope, int64_t index);
enum triga_type tensor_type(struct tflite_scope *scope, struct flat_table declaration);

/* With @dynamic, the dimensions that may vary are unknown. */
struct triga_shape tensor_shape(struct tflite_scope *scope, struct flat_table declaration,
				bool dynamic);

/* A tensor that has not been written becomes the constant, or the first state, that it is. */
struct tflite_tensor tensor_read(struct tflite_scope *scope, int64_t index);
void tensor_write(struct tflite_scope *scope, int64_t index, struct tflite_tensor tensor);

/* A constant of @shape from the first bytes of @data, which it borrows. */
const struct triga_value *tflite_dense(struct triga_graph *graph, enum triga_type type,
				       const struct triga_shape *shape, struct wire_span data);

/* The same for a sparse tensor, in sparse.c */
const struct triga_value *tflite_sparse(struct tflite_import *import, struct flat_table sparsity,
					enum triga_type type, const struct triga_shape *shape,
					struct wire_span data);

/* Quantisation, in quantised.c */

/* Whether the tensor has a narrow integer type and scales. */
bool tensor_is_quantised(struct tflite_scope *scope, struct flat_table declaration);

/* The scale is NULL if there is none. */
struct quantisation tensor_quantisation(struct tflite_scope *scope, struct flat_table declaration);
const struct triga_value *tflite_dequantise(struct triga_graph *graph, const struct triga_value *x,
					    struct quantisation quantisation);

/* Ops, in support.c and node.c */

/* Fill in @import->ops, and fail with all ops that are used and have no lowering. */
void tflite_check_ops(struct tflite_import *import);
const char *tflite_op_name(size_t index);
void tflite_add_node(struct tflite_scope *scope, struct flat_table operation);

/* Metadata, in metadata.c. @scope is the model's main one. */
void tflite_add_metadata(struct tflite_scope *scope);

/* The scales of the input or output @name, if it is quantised. */
void tflite_add_scales(struct tflite_scope *scope, struct flat_table declaration, const char *name);

/* The file @name of the ZIP archive that ends @file, unless it is compressed. In archive.c */
struct wire_span tflite_packed_file(struct wire_span file, const char *name);

#endif
