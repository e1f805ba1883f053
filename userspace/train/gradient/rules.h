/* SPDX-License-Identifier: MIT */
/* The rule of each op: from the gradient of a node's result to those of its inputs. */
#ifndef TRAIN_RULES_H
#define TRAIN_RULES_H

#include <triga/gradient.h>

#include "train/formula.h"
#include "train/nodes.h"

/* All shapes of @node are known. @x is its first input, and @dy the gradient of its result @y. */
struct backward {
	struct triga_graph *graph;
	const struct triga_node *node;
	const void *attrs;
	const struct triga_value *x;
	const struct triga_value *y;
	const struct triga_value *dy;
	struct pass *pass;
	uint32_t given; /* a bit for each input that a tuned kernel has served */
};

static inline const struct triga_value *input_of(const struct backward *back, size_t input)
{
	return triga_node_input(back->node, input);
}

/* A negative @axis of x, counted from the start. */
static inline int axis_of(const struct backward *back, int64_t axis)
{
	return (int)(axis < 0 ? axis + rank_of(back->x) : axis);
}

bool wants(const struct backward *back, size_t input);

/* Add to the gradient of an input, if that is wanted. @gradient may still be broadcast. */
void give(struct backward *back, size_t input, const struct triga_value *gradient);

/* Fail, since the node has no gradient. */
void refuse(struct backward *back);

/* triga_graph_add_gradients(), but a gradient that is none is NULL. @tuned adds host ops. */
int gradients_add(struct triga_graph *graph, const struct triga_value *loss,
		  const struct triga_value *const *values, size_t count,
		  const struct triga_gradient_options *options, bool tuned,
		  const struct triga_value **gradients);

/* @dy, back through @y = function(@x). A clip does not read @x. */
const struct triga_value *unary_gradient(struct triga_graph *graph,
					 const struct triga_unary_attrs *function,
					 const struct triga_value *x, const struct triga_value *y,
					 const struct triga_value *dy);

/* Sum each row i of @rows [outer, n, inner] into row @indices[i] of [outer, @length, inner]. */
const struct triga_value *summed_by_index(struct triga_graph *graph, const struct triga_value *rows,
					  const struct triga_value *indices, int64_t length);

/* Sum each element of @dy into zeros like @like, at its index along @axis. */
const struct triga_value *summed_by_element(struct triga_graph *graph, const struct triga_value *dy,
					    const struct triga_value *indices, int axis,
					    const struct triga_value *like);

/* The gradient of the input @x of a convolution with @weights, which gave something like @dy. */
const struct triga_value *conv_data_gradient(struct triga_graph *graph,
					     const struct triga_conv_attrs *conv,
					     const struct triga_value *x,
					     const struct triga_value *weights,
					     const struct triga_value *dy);

void reshape_rule(struct backward *back);
void transpose_rule(struct backward *back);
void slice_rule(struct backward *back);
void broadcast_rule(struct backward *back);
void concat_rule(struct backward *back);
void pad_rule(struct backward *back);
void gather_rule(struct backward *back);
void scatter_rule(struct backward *back);
void resize_rule(struct backward *back);

void unary_rule(struct backward *back);
void binary_rule(struct backward *back);
void select_rule(struct backward *back);
void cast_rule(struct backward *back);

void reduce_rule(struct backward *back);
void cumulate_rule(struct backward *back);
void topk_rule(struct backward *back);
void pool_rule(struct backward *back);

/* Take back->dy to before the epilogue, if the node has one. */
void undo_epilogue(struct backward *back);
void matmul_rule(struct backward *back);
void conv_rule(struct backward *back);
void deconv_rule(struct backward *back);

void softmax_rule(struct backward *back);
void norm_rule(struct backward *back);
void attention_rule(struct backward *back);

#endif
