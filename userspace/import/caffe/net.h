/* SPDX-License-Identifier: MIT */
/*
 * The state of one import, and what a lowering sees of a layer. An input, field or blob of weights
 * that a lowering never reads is refused, and so is an output that it does not give.
 */
#ifndef TRIGA_CAFFE_NET_H
#define TRIGA_CAFFE_NET_H

#include "caffe/prototxt.h"
#include "common/catalogue.h"
#include "common/companion.h"
#include "common/nchw.h"

/**
 * struct caffe_net - One net on its way into a graph.
 * @list: what the file calls its layers, "layer" or the older "layers".
 * @stages: those that the net is in.
 * @tensors: for each name, the latest value as the item, and as the number the place among the
 *	fields of the last "top" to write it. It is marked if a layer has read that value.
 * @stored: for each layer of the weights file, its message as the span, and as the number the
 *	field that holds its blobs.
 * @shared: for each name of a "param", its blob as the span.
 */
struct caffe_net {
	struct triga_graph *graph;
	const struct triga_source *source;
	struct message root;
	const char *list;
	struct catalogue stages;
	struct catalogue tensors;
	struct catalogue stored;
	struct catalogue shared;
	struct companion weights;
};

/* param: the message of the op's own fields. outputs: a lowering returns the first. */
struct caffe_layer {
	struct caffe_net *net;
	struct triga_graph *graph;
	const struct caffe_op *op;
	struct message fields;
	struct message param;
	const char *name;
	bool training;
	const struct triga_value **inputs;
	size_t input_count;
	size_t inputs_read;
	const struct triga_value **outputs;
	size_t output_count;
	size_t blobs_read;
};

/**
 * struct caffe_op - One row of a family's table, which ends with an empty one.
 * @param: the name of the message with its own fields, if it has any.
 * @kind: for a lowering that several ops share.
 */
struct caffe_op {
	const char *name;
	const struct triga_value *(*lower)(struct caffe_layer *layer);
	const char *param;
	int kind;
};

extern const struct caffe_op caffe_activation_ops[];
extern const struct caffe_op caffe_arithmetic_ops[];
extern const struct caffe_op caffe_dense_ops[];
extern const struct caffe_op caffe_detection_ops[];
extern const struct caffe_op caffe_movement_ops[];
extern const struct caffe_op caffe_source_ops[];
extern const struct caffe_op caffe_window_ops[];

/* The net, in net.c */
void caffe_add_net(struct caffe_net *net);

/* The layer of the test phase that follows @after, or with NULL the first; NULL after a failure. */
struct field *caffe_next_layer(struct caffe_net *net, struct field *after);

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is declared. */
#define caffe_for_each_layer(item, net)                            \
	for (__auto_type item = caffe_next_layer(net, NULL); item; \
	     item = caffe_next_layer(net, item))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Layers, in layer.c */
const struct caffe_op *caffe_op_at(size_t index);

/* The op of a "type", be it a string or the older enum; NULL if there is none. */
const struct caffe_op *caffe_find_op(const struct field *type);
void caffe_add_layer(struct caffe_net *net, struct field *fields);

const struct triga_value *layer_input(struct caffe_layer *layer, size_t index);

/* The field @name of the layer's own, as an axis of @x that counts from the start. */
int layer_axis(struct caffe_layer *layer, const char *name, int fallback,
	       const struct triga_value *x);

/* Fail because the layer breaks Caffe's rules, or because Triga lacks something. Both give NULL. */
#define layer_invalid(layer, ...) (triga_graph_fail((layer)->graph, -EINVAL, __VA_ARGS__), NULL)
#define layer_refuse(layer, ...) (triga_graph_fail((layer)->graph, -EOPNOTSUPP, __VA_ARGS__), NULL)

/* Weights, in weights.c */
bool caffe_is_weights(struct wire_span file);

/* The layer's next blob, which must have @shape but for axes of length 1. One length may be -1. */
const struct triga_value *layer_weights(struct caffe_layer *layer, const struct triga_shape *shape);

/* The next blob as a vector, whatever its shape is. */
const struct triga_value *layer_vector(struct caffe_layer *layer);
void layer_refuse_unread_weights(struct caffe_layer *layer);

#endif
