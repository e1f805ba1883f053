/* SPDX-License-Identifier: MIT */
/*
 * The state of one import. The graph and each function are read into a body of
 * vertices, and a walk then lowers those that the outputs need.
 *
 * Every failure goes into the graph, where it sticks, so a function here returns
 * NULL or a harmless value and its caller goes on.
 */
#ifndef TRIGA_TENSORFLOW_IMPORT_H
#define TRIGA_TENSORFLOW_IMPORT_H

#include <errno.h>
#include <inttypes.h>

#include "common/text.h"
#include "common/tf.h"
#include "tensorflow/schema.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define NAME_ARGS(span) TEXT_ARGS(span, 600)

/* Of one node. */
#define MAX_OUTPUTS 65536

struct node;

/* What an op means to the walk. */
enum role {
	ROLE_PLAIN,
	ROLE_FORWARD, /* its output is its input */
	ROLE_CONSTANT,
	ROLE_SOURCE, /* its outputs are inputs of the model; what it reads is left out */
	ROLE_EFFECT, /* it gives nothing that an output can depend on */
	ROLE_SWITCH,
	ROLE_MERGE,
	ROLE_ENTER,
	ROLE_EXIT,
	ROLE_NEXT_ITERATION,
	ROLE_LOOP_CONDITION,
};

/**
 * struct op - One row of a family's table, which ends with an empty one.
 * @lower: returns the only output, or gives several through the node and returns NULL.
 * @kind: for a lowering that several ops share.
 * @outputs: their names, with spaces between, if the op has several kinds of them.
 */
struct op {
	const char *name;
	const struct triga_value *(*lower)(struct node *node);
	int kind;
	enum role role;
	const char *outputs;
};

struct edge {
	struct vertex *from;
	uint32_t port;
};

/**
 * struct vertex - A NodeDef, or an argument of a function.
 * @op: NULL if it is not supported.
 * @edges: @input_count inputs, and then the control inputs up to @edge_count.
 * @readers: edges from it, of either kind.
 * @ports_read: bit i is set if output i is read.
 * @reached: an output depends on it.
 * @needed: and on its value, not only on its running.
 * @ways: of a Switch: its outputs.
 * @block: of a convolution: the constant that dilates it; see dilation.c.
 * @nameless: its value is not the one that the file gives it.
 * @joined: it makes, or hands on, a list whose elements are split or concatenated later.
 * @frame: of an Enter, an Exit or a loop's Merge.
 * @sibling: the next of the same kind in that frame.
 * @result: what the innermost scope that has met it has made of it.
 */
struct vertex {
	struct wire_span message;
	struct wire_span name;
	const struct op *op;
	struct edge *edges;
	size_t input_count;
	size_t edge_count;
	size_t readers;
	uint32_t ports_read;
	uint32_t ways;
	bool reached;
	bool needed;
	bool nameless;
	bool joined;
	const struct vertex *block;
	struct frame *frame;
	struct vertex *sibling;
	struct result *result;
};

/* A loop in the style of TensorFlow 1. */
struct frame {
	struct vertex *enters;
	struct vertex *merges;
	struct vertex *exits;
	struct vertex *condition;
};

/**
 * struct body - The graph, or a function.
 * @name: empty for the graph.
 * @vertices: the arguments come first.
 * @results: what a function returns.
 * @running: it is being lowered.
 * @next_surveyed: links the bodies that are searched for unsupported ops.
 */
struct body {
	struct wire_span message;
	struct wire_span name;
	struct vertex *vertices;
	size_t vertex_count;
	size_t argument_count;
	struct edge *edges;
	struct edge *results;
	size_t result_count;
	struct frame *frames;
	bool running;
	bool surveyed;
	struct body *next_surveyed;
};

/**
 * struct import - One GraphDef on its way into a graph.
 * @functions: sorted by name, and read when they are first called.
 * @origin: the vertex that was last given to set_origin().
 * @work: steps so far. Calls and loops could make any number of them of a small file.
 */
struct import {
	struct triga_graph *graph;
	int64_t producer;
	struct body main;
	struct body *functions;
	size_t function_count;
	const struct vertex *origin;
	size_t work;
	size_t most_work;
};

static inline enum role role_of(const struct vertex *vertex)
{
	return vertex->op ? vertex->op->role : ROLE_PLAIN;
}

/* recognise.c */
bool graphdef_is_binary(struct wire_span file);
bool graphdef_is_text(struct wire_span file);

/* body.c */

/* Zeroed memory to free(); NULL if the graph has failed, or does now. */
void *import_alloc(struct import *import, size_t count, size_t size);

/* Count @steps; false if the graph has failed, or does now because they are too many. */
bool import_spend(struct import *import, size_t steps);

void vertex_fail(struct import *import, const struct vertex *vertex, int code, const char *format,
		 ...) TRIGA_PRINTF(4, 5);

/* The AttrValue called @name; its data is NULL if there is none. */
struct wire_span vertex_attribute(const struct vertex *vertex, const char *name);

/* Where the value on @edge comes from, through any Identity. */
struct edge edge_origin(struct edge edge);

/* Make the vertices of @body, unless it has them. False on failure. */
bool body_read(struct import *import, struct body *body);
void body_release(struct body *body);

/* library.c */
void library_read(struct import *import, struct wire_span library);
struct body *library_find(const struct import *import, struct wire_span name);
void library_release(struct import *import);

/* prune.c */

/* Whether a vertex of the graph is an output, if it turns out to run. */
bool vertex_is_output(const struct vertex *vertex);

/* Set what is reached and needed. */
void body_prune(struct import *import, struct body *body);

/* dilation.c */
void body_fold_dilations(struct body *body);

/* frames.c */
void body_find_frames(struct import *import, struct body *body);

/* ops/list.c */
void body_find_joined_lists(struct import *import, struct body *body);

/* support.c */
const struct op *op_find(const struct import *import, const struct vertex *vertex);
const char *op_name(size_t index);

/* Fail because the graph is not frozen, or with all ops that it needs and that have no row. */
void report_unsupported(struct import *import);

/* tensor.c */

/* TRIGA_TYPE_NONE for a DataType that Triga lacks. */
enum triga_type data_type_find(int64_t number);
const char *data_type_name(int64_t number);

/* The same, but failing. */
enum triga_type data_type_read(struct triga_graph *graph, int64_t number);

/* Of a TensorShapeProto. An absent one has an unknown rank. */
void shape_read(struct triga_graph *graph, struct wire_span message, struct triga_shape *shape);

/* A constant of the first @count numbers of a list, in @shape. */
const struct triga_value *numbers_read(struct import *import, struct wire_numbers numbers,
				       size_t count, enum triga_type type,
				       const struct triga_shape *shape);

/* A constant of a TensorProto of complex64, with a last axis for the two parts. */
const struct triga_value *complex_read(struct import *import, struct wire_span tensor);

/* A constant of a TensorProto, which borrows its data where that lies dense in the file. */
const struct triga_value *tensor_read(struct import *import, struct wire_span tensor);

/* The integers of a Const of int32 or int64; returns their number, or -1. */
int constant_ints(const struct vertex *vertex, int64_t *ints, int room);

/* layout.c */

/* Mark the inputs and outputs that the graph shows to be channels-first. */
void mark_layouts(struct triga_graph *graph);

#endif
