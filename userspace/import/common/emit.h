/* SPDX-License-Identifier: MIT */
/*
 * Short forms of the nodes that lowerings are made of. Like the builder's own,
 * they take the NULL of a failed graph. Arithmetic on shapes is done on int64
 * vectors, so that it serves dimensions that are not known yet.
 */
#ifndef TRIGA_IMPORT_EMIT_H
#define TRIGA_IMPORT_EMIT_H

#include <triga/builder.h>

/* The end of a slice that takes all the rest. */
#define TO_END INT64_MAX

static inline int rank_of(const struct triga_value *x)
{
	return triga_value_shape(x)->rank;
}

static inline int64_t elements_of(const struct triga_value *x)
{
	return triga_shape_elements(triga_value_shape(x));
}

static inline bool dims_differ(int64_t a, int64_t b)
{
	return a != b && a != TRIGA_UNKNOWN && b != TRIGA_UNKNOWN;
}

/* TRIGA_UNKNOWN also if @x has no such axis. */
int64_t dim_of(const struct triga_value *x, int axis);

/* Which axis becomes @axis when the channels move to their place in @layout. */
int channel_perm(enum triga_layout layout, int rank, int axis);

#define emit_unary triga_graph_add_unary
#define emit_binary triga_graph_add_binary

/* An int64 vector of the arguments. */
#define EMIT_INTS(graph, ...)                                         \
	triga_graph_add_ints(graph, (const int64_t[]){ __VA_ARGS__ }, \
			     sizeof((const int64_t[]){ __VA_ARGS__ }) / sizeof(int64_t))

/* The vectors that are the arguments, joined. */
#define EMIT_JOIN(graph, ...) \
	triga_graph_add_node(graph, TRIGA_OP_CONCAT, NULL, 0, TRIGA_INPUTS(__VA_ARGS__), NULL)

/* The vector of the axes from @first up to @end. */
const struct triga_value *emit_axes(struct triga_graph *graph, int first, int end);

/* A scalar of the type of @x. */
const struct triga_value *emit_like(struct triga_graph *graph, const struct triga_value *x,
				    double number);

/* A binary op on @x and a number. */
const struct triga_value *emit_with(struct triga_graph *graph, enum triga_binary kind,
				    const struct triga_value *x, double number);
const struct triga_value *emit_select(struct triga_graph *graph,
				      const struct triga_value *condition,
				      const struct triga_value *yes, const struct triga_value *no);

/* These give @x itself if it has the type. */
const struct triga_value *emit_cast(struct triga_graph *graph, const struct triga_value *x,
				    enum triga_type type);
const struct triga_value *emit_cast_like(struct triga_graph *graph, const struct triga_value *x,
					 const struct triga_value *like);

/* @x in a type fit for the steps of a formula: small floats as float32, integers as float64. */
const struct triga_value *emit_real(struct triga_graph *graph, const struct triga_value *x);

const struct triga_value *emit_shape(struct triga_graph *graph, const struct triga_value *x);

/* A slice of the shape; a constant if those dimensions are known, whatever the others are. */
const struct triga_value *emit_dims(struct triga_graph *graph, const struct triga_value *x,
				    int64_t start, int64_t end);
const struct triga_value *emit_dim(struct triga_graph *graph, const struct triga_value *x,
				   int axis);

/* The product of a slice of the shape, as a vector. */
const struct triga_value *emit_extent(struct triga_graph *graph, const struct triga_value *x,
				      int64_t start, int64_t end);

const struct triga_value *emit_reshape(struct triga_graph *graph, enum triga_reshape_mode mode,
				       const struct triga_value *x,
				       const struct triga_value *operand);

/* The one element of @x, at rank 0. */
const struct triga_value *emit_scalar(struct triga_graph *graph, const struct triga_value *x);

/* The vector @x, with @count axes of length 1 after its own. */
const struct triga_value *emit_column(struct triga_graph *graph, const struct triga_value *x,
				      int count);
const struct triga_value *emit_layout(struct triga_graph *graph, enum triga_layout layout,
				      const struct triga_value *x, int rank);
const struct triga_value *emit_slice(struct triga_graph *graph, const struct triga_value *x,
				     int axis, const struct triga_value *start,
				     const struct triga_value *end);
const struct triga_value *emit_gather(struct triga_graph *graph, const struct triga_value *x,
				      int axis, const struct triga_value *indices);

/* Element @index of a vector, as a vector. */
const struct triga_value *emit_element(struct triga_graph *graph, const struct triga_value *vector,
				       int64_t index);
const struct triga_value *emit_broadcast(struct triga_graph *graph, const struct triga_value *x,
					 const struct triga_value *shape);

/* 0, 1, ... below @length, as a column before @count more axes. */
const struct triga_value *emit_positions(struct triga_graph *graph,
					 const struct triga_value *length, int count);
const struct triga_value *emit_reduce(struct triga_graph *graph, enum triga_reduce kind,
				      const struct triga_value *x, const struct triga_value *axes,
				      bool keep_axes);

#endif
