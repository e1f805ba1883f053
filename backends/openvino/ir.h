/* SPDX-License-Identifier: MIT */
/*
 * A writer of OpenVINO's IR: layers and edges in XML, and a block of weights. Layers are
 * named by number, so no text of the user's gets into the XML.
 *
 * A layer is an int, and stands for its first output. Errors stick in @error.
 */
#ifndef OPENVINO_IR_H
#define OPENVINO_IR_H

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include <triga/device.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

/* Axis i of a layer's tensor is axis axes[i] of the value that it holds. */
struct order {
	int rank;
	int64_t axes[TRIGA_MAX_RANK];
};

/*
 * Triga has channels last and OpenVINO first. So a value stays in the order that its layer
 * gives, and is transposed only for a reader that needs another.
 */
struct held {
	int layer; /* 0 until it has one */
	struct order order;
};

struct ir {
	FILE *layers;
	FILE *edges;
	char *weights; /* NULL while they are only measured */
	size_t weight_bytes;
	struct held *values; /* by triga_value_index() */
	bool unguarded; /* see guards.h */
	int layer_count;
	int error;
};

struct ir_text {
	char text[TRIGA_SHAPE_TEXT];
};

struct ir_text ir_list(const int64_t *numbers, int count);

/* A finite number, with no decimal point for a locale to change. */
struct ir_text ir_decimal(float number);

/* A layer in pieces. Its inputs follow ir_open(), and ir_close() gives its number. */
void ir_open(struct ir *ir, const char *type, int opset, const char *attributes);
void ir_connect(struct ir *ir, int port, int from);
int ir_close(struct ir *ir, int outputs);

/* @inputs ends in 0. */
int ir_layer(struct ir *ir, const char *type, int opset, const char *attributes, const int *inputs);
#define IR_LAYER(ir, type, opset, attributes, ...) \
	ir_layer(ir, type, opset, attributes, (const int[]){ __VA_ARGS__, 0 })

/* Add a constant, for the caller to fill in at *@data unless that is NULL. */
int ir_constant(struct ir *ir, enum triga_type type, const struct triga_shape *shape, void **data);
int ir_ints(struct ir *ir, const int64_t *numbers, int count);
int ir_int(struct ir *ir, int64_t number);
int ir_float(struct ir *ir, float number);
int ir_binary(struct ir *ir, const char *type, int a, int b);
int ir_reshape(struct ir *ir, int x, const struct triga_shape *shape);

/* Whether a graph's input is passed to the SDK. One that is not has a stand-in of one element. */
bool ir_reads_data(const struct triga_value *value);

/* The shape of a graph's input or output in the SDK, whose C API has no scalars. */
const struct triga_shape *ir_port_shape(const struct triga_value *value);

void ir_parameter(struct ir *ir, const struct triga_value *value);
void ir_result(struct ir *ir, const struct triga_value *value);

struct order order_plain(int rank);
struct order order_channels_first(int rank);

/* Where the value's @axis lies in the layer's tensor. */
int order_find(const struct order *order, int axis);

/* The order in which @value costs nothing. */
struct order ir_order(const struct ir *ir, const struct triga_value *value);

/* A layer with @value in @order. If that has a higher rank, axes of length 1 go in front. */
int ir_get(struct ir *ir, const struct triga_value *value, const struct order *order);
int ir_get_plain(struct ir *ir, const struct triga_value *value);

/* Say that @layer has the output of @node, in @order. */
void ir_put(struct ir *ir, const struct triga_node *node, int layer, const struct order *order);

#endif
