/* SPDX-License-Identifier: MIT */
/* The piece of an op that computes a span of its output: if there is one, and what it reads. */
#ifndef TRIGA_SCHED_SPLIT_PIECE_H
#define TRIGA_SCHED_SPLIT_PIECE_H

#include "ir/graph.h"

#define NO_AXIS (-1)

/* What lies from @first to before @end along one axis of a value. All zeros is nothing. */
struct span {
	int axis;
	int64_t first;
	int64_t end;
};

#define WHOLE_SPAN ((struct span){ NO_AXIS, 0, 1 })

static inline int64_t span_length(struct span span)
{
	return span.end - span.first;
}

static inline bool span_equal(struct span a, struct span b)
{
	return a.axis == b.axis && a.first == b.first && a.end == b.end;
}

static inline struct span span_of_axis(const struct triga_value *value, int axis)
{
	return axis == NO_AXIS ? WHOLE_SPAN : (struct span){ axis, 0, value->shape.dims[axis] };
}

/* Which part of all of @value it is, from 0 to 1. */
static inline double span_fraction(const struct triga_value *value, struct span span)
{
	return (double)span_length(span) / (double)span_of_axis(value, span.axis).end;
}

/* @node has one output and no empty tensor, and @span is not empty. */
bool piece_exists(const struct triga_node *node, struct span span);
struct span piece_reads(const struct triga_node *node, struct span span, size_t port);

/* Add the piece to @graph, on @inputs that hold just what it reads. It may change @inputs. */
const struct triga_value *piece_add(struct triga_graph *graph, const struct triga_node *node,
				    struct span span, const struct triga_value **inputs);

/* What joins the results of @node on parts of its input, if it is such a reduction; else 0. */
enum triga_binary partials_combiner(const struct triga_node *node);

#endif
