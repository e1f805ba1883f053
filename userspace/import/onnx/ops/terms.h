/* SPDX-License-Identifier: MIT */
/* Words for the lowerings that are long formulas. */
#ifndef TRIGA_ONNX_OPS_TERMS_H
#define TRIGA_ONNX_OPS_TERMS_H

#include "onnx/node.h"

#define plus(graph, a, b) emit_binary(graph, TRIGA_ADD, a, b)
#define minus(graph, a, b) emit_binary(graph, TRIGA_SUB, a, b)
#define times(graph, a, b) emit_binary(graph, TRIGA_MUL, a, b)
#define over(graph, a, b) emit_binary(graph, TRIGA_DIV, a, b)
#define below(graph, a, b) emit_binary(graph, TRIGA_LESS, a, b)

/* @x in the shape that the other arguments, which are vectors, spell together. */
#define RESHAPED(graph, x, ...) \
	emit_reshape(graph, TRIGA_RESHAPE_TO, x, EMIT_JOIN(graph, __VA_ARGS__))

#define TRANSPOSED(graph, x, ...)                                             \
	triga_graph_add_transpose(graph, x, (const int32_t[]){ __VA_ARGS__ }, \
				  sizeof((const int32_t[]){ __VA_ARGS__ }) / sizeof(int32_t))

#define JOINED(graph, along, ...) \
	TRIGA_ADD_NODE(graph, TRIGA_OP_CONCAT, &(struct triga_concat_attrs){ along }, __VA_ARGS__)

static inline const struct triga_value *with_axis(struct triga_graph *graph,
						  const struct triga_value *x, int axis)
{
	return emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x, EMIT_INTS(graph, axis));
}

static inline const struct triga_value *without_axis(struct triga_graph *graph,
						     const struct triga_value *x, int axis)
{
	return emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE, x, EMIT_INTS(graph, axis));
}

static inline const struct triga_value *flat(struct triga_graph *graph, const struct triga_value *x)
{
	return triga_graph_add_reshape(graph, x, TRIGA_SHAPE(-1));
}

static inline const struct triga_value *part_of(struct triga_graph *graph,
						const struct triga_value *x, int axis,
						int64_t start, int64_t end)
{
	const struct triga_value *first = EMIT_INTS(graph, start);

	return emit_slice(graph, x, axis, first, EMIT_INTS(graph, end));
}

/* @x plus a @term that may be absent. */
static inline const struct triga_value *plus_optional(struct triga_graph *graph,
						      const struct triga_value *x,
						      const struct triga_value *term)
{
	return term ? plus(graph, x, term) : x;
}

/* The product of a @vector, as a vector. */
static inline const struct triga_value *product_of(struct triga_graph *graph,
						   const struct triga_value *vector)
{
	return emit_reduce(graph, TRIGA_REDUCE_PRODUCT, vector, NULL, true);
}

/* @x with @count elements of @fill, or of 0, after those of @axis. A negative count crops. */
static inline const struct triga_value *extended(struct triga_graph *graph,
						 const struct triga_value *x, int axis,
						 const struct triga_value *count,
						 const struct triga_value *fill)
{
	const struct triga_value *axes = EMIT_INTS(graph, axis);
	const struct triga_value *pads = EMIT_JOIN(graph, EMIT_INTS(graph, 0), count);

	return triga_graph_add_node(graph, TRIGA_OP_PAD, NULL, 0, TRIGA_INPUTS(x, pads, fill, axes),
				    NULL);
}

/* @x, cut or filled up with zeros to @length along @axis. */
static inline const struct triga_value *fitted(struct triga_graph *graph,
					       const struct triga_value *x, int axis,
					       const struct triga_value *length)
{
	return extended(graph, x, axis, minus(graph, length, emit_dim(graph, x, axis)), NULL);
}

/* Input @index, which has one integer, as an int64 vector; NULL if it is absent. */
static inline const struct triga_value *node_length(struct onnx_node *node, size_t index)
{
	const struct triga_value *input = node_optional(node, index);

	if (!input)
		return NULL;
	return triga_graph_add_reshape(node->graph, emit_cast(node->graph, input, TRIGA_INT64),
				       TRIGA_SHAPE(1));
}

#endif
