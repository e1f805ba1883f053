/* SPDX-License-Identifier: MIT */
/*
 * The state of one import, and what a lowering sees of a layer. Every failure goes into the graph,
 * where it sticks, so a function here returns a harmless value and its caller goes on. An input or
 * parameter that a lowering never reads is refused, and so is an output that it does not give.
 */
#ifndef TRIGA_TNN_NET_H
#define TRIGA_TNN_NET_H

#include <errno.h>
#include <inttypes.h>

#include "common/catalogue.h"
#include "common/companion.h"
#include "common/nchw.h"
#include "common/text.h"

/* Both files and each buffer of weights carry one of these. The second has ranks and types. */
#define TNN_MAGIC_V1 0xfabc0002u
#define TNN_MAGIC_V2 0xfabc0004u

#define TNN_NAME_BYTES 1024

/**
 * struct tnn_net - One net on its way into a graph.
 * @layers: for each layer's name, its op as the item, and its resource as the span.
 * @constants: for each name, its buffer as the span.
 */
struct tnn_net {
	struct triga_graph *graph;
	const struct triga_source *source;
	struct catalogue layers;
	struct catalogue constants;
	struct companion weights;
};

/**
 * struct tnn_layer - One record: type, name, two counts, inputs, outputs and parameters.
 * @params: those that are not read yet.
 * @outputs: a lowering returns the first and stores the others here.
 */
struct tnn_layer {
	struct tnn_net *net;
	struct triga_graph *graph;
	const struct tnn_op *op;
	struct wire_span name;
	struct wire_span params;
	struct wire_span *input_names;
	size_t input_count;
	size_t inputs_read;
	const struct triga_value **outputs;
	size_t output_count;
};

/* What follows a layer's name in the weights file. Flags tell whether a [buffer] is there. */
enum tnn_resource {
	RESOURCE_NONE,
	RESOURCE_ONE, /* buffer */
	RESOURCE_TWO, /* buffer, buffer */
	RESOURCE_NAMED, /* name, buffer */
	RESOURCE_FILTER, /* name, flag, buffer, [buffer] */
	RESOURCE_DENSE, /* name, buffer, buffer */
	RESOURCE_MATRIX, /* buffer */
	RESOURCE_GATHER, /* flag, [buffer], flag, [buffer] */
	RESOURCE_SCATTER, /* the same, with flags of one byte */
};

/* One row of a family's table, which ends with an empty one. kind: for a shared lowering. */
struct tnn_op {
	const char *name;
	const struct triga_value *(*lower)(struct tnn_layer *layer);
	int kind;
	enum tnn_resource resource;
};

extern const struct tnn_op tnn_activation_ops[];
extern const struct tnn_op tnn_arithmetic_ops[];
extern const struct tnn_op tnn_detection_ops[];
extern const struct tnn_op tnn_index_ops[];
extern const struct tnn_op tnn_matrix_ops[];
extern const struct tnn_op tnn_movement_ops[];
extern const struct tnn_op tnn_norm_ops[];
extern const struct tnn_op tnn_window_ops[];

/* The text file, in net.c */

/* The magic number of a text that begins as a net does; else 0. */
uint32_t tnn_version(struct wire_span file);
void tnn_add_net(struct tnn_net *net, struct wire_span file);

/* @name as a C string in @text. */
const char *tnn_name(struct triga_graph *graph, struct wire_span name, char text[TNN_NAME_BYTES]);

/* An input, the output of an earlier layer, or a constant of the weights file. */
const struct triga_value *tnn_tensor(struct tnn_net *net, struct wire_span name);

/* Layers, in layer.c */
const struct tnn_op *tnn_op_at(size_t index);
const struct tnn_op *tnn_find_op(struct wire_span type);
void tnn_add_layer(struct tnn_net *net, struct wire_span record);

const struct triga_value *layer_input(struct tnn_layer *layer, size_t index);

/* Input @index as int64; NULL if there is none. */
const struct triga_value *layer_operand(struct tnn_layer *layer, size_t index);

/* Take the next parameter. After the last, as in TNN, each has its @fallback. */
int32_t param_int(struct tnn_layer *layer, int32_t fallback);
float param_float(struct tnn_layer *layer, float fallback);

/* One that must lie from @least to @most; @least on failure. */
int32_t param_within(struct tnn_layer *layer, const char *what, int32_t fallback, int32_t least,
		     int32_t most);

/* One that must be at least 1. */
int32_t param_size(struct tnn_layer *layer, const char *what, int32_t fallback);
bool param_flag(struct tnn_layer *layer, const char *what, bool fallback);

/* One of which Triga supports no other value than @only, its default. */
void param_only(struct tnn_layer *layer, const char *what, int32_t only);

/* An axis of @x, counted from the start. */
int param_axis(struct tnn_layer *layer, int32_t fallback, const struct triga_value *x);

/* A list of @count integers, at most twice the largest rank, as an int64 vector. */
const struct triga_value *param_vector(struct tnn_layer *layer, size_t count);

/* A count of at most @most, which as many parameters follow. */
size_t param_count(struct tnn_layer *layer, size_t most);

/* Fail because the layer breaks TNN's rules, or because Triga lacks something. Both give NULL. */
#define layer_invalid(layer, ...) (triga_graph_fail((layer)->graph, -EINVAL, __VA_ARGS__), NULL)
#define layer_refuse(layer, ...) (triga_graph_fail((layer)->graph, -EOPNOTSUPP, __VA_ARGS__), NULL)

/* The weights file, in weights.c */
bool tnn_is_weights(struct wire_span file);

/* The type that is stored for one of TNN's numbers. Floats of any width are computed as float32. */
enum triga_type tnn_type(struct triga_graph *graph, int64_t number);

/* NULL, without a failure, if the weights file has none of that name. */
const struct triga_value *tnn_constant(struct tnn_net *net, struct wire_span name);

/* Buffer 0 or 1 of the layer's resource. Without dimensions it is a vector, or else a scalar. */
const struct triga_value *layer_weights(struct tnn_layer *layer, int index);

/* The same, but NULL if it is absent or empty. */
const struct triga_value *layer_optional_weights(struct tnn_layer *layer, int index);

/* Whether the file gives the dimensions of that buffer, as the first version never does. */
bool layer_weights_have_shape(struct tnn_layer *layer, int index);

#endif
