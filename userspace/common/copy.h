/* SPDX-License-Identifier: MIT */
/*
 * Building a new graph after the pattern of an old one, from which it borrows nothing.
 * As in <triga/builder.h>, failure is sticky, and copy_finish() tells of it.
 */
#ifndef COMMON_COPY_H
#define COMMON_COPY_H

#include "util.h"

#define MAX_NODE_OUTPUTS 3

struct copy {
	const struct triga_graph *old;
	struct triga_graph *graph;
	const struct triga_value **map; /* by the old value's index */
	const struct triga_value **inputs; /* room for those of any old node */
	struct large_constant *large;
	size_t origin; /* the old source index of the nodes to come */
	/* May give large floats a smaller form, or else NULL. */
	const struct triga_value *(*compress)(struct triga_graph *graph,
					      const struct triga_shape *shape, const void *data);
};

/* Start to copy into @graph, until copy_end(). On failure nothing is left. */
int copy_into(struct copy *copy, const struct triga_graph *old, struct triga_graph *graph);
void copy_end(struct copy *copy);

/* Take on the old graph's layout and metadata, but for the NULL-terminated keys in @but. */
void copy_notes(struct copy *copy, const char *const *but);

/* Add an input that is declared as the @old one is, but has @shape. */
const struct triga_value *copy_input(struct copy *copy, const struct triga_value *old,
				     const struct triga_shape *shape);

/* Start a new graph with the old one's inputs and metadata. On failure nothing is left. */
int copy_begin(struct copy *copy, const struct triga_graph *old);

/* Make a model of the new graph, and release the rest. With a NULL @model, release all. */
int copy_finish(struct copy *copy, const char *name, struct triga_model **model);

/* Unless @err is 0, let the new graph fail with the thread's message. Returns @err. */
int copy_check(struct copy *copy, int err);

/* Add a constant. Large ones that are equal become one, so that a file holds them once. */
const struct triga_value *copy_data(struct copy *copy, enum triga_type type,
				    const struct triga_shape *shape, const void *data);

/* The new value for @old; NULL for NULL. */
const struct triga_value *copy_value(struct copy *copy, const struct triga_value *old);

/* Fill copy->inputs with the new values for the inputs of @node, and take on its origin. */
const struct triga_value **copy_inputs(struct copy *copy, const struct triga_node *node);

void copy_origin(struct copy *copy, const struct triga_node *node);

/* Add a node like the old one on @count new @inputs. @outputs may be NULL. */
const struct triga_value *copy_node(struct copy *copy, const struct triga_node *node,
				    const struct triga_value *const *inputs, size_t count,
				    const struct triga_value **outputs);

/* Let @value stand for @old, and take its name. */
void copy_bind(struct copy *copy, const struct triga_value *old, const struct triga_value *value);

/* Make @value an output that is declared as the @old one is. */
void copy_output(struct copy *copy, const struct triga_value *old, const struct triga_value *value);

#endif
