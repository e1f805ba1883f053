/* SPDX-License-Identifier: MIT */
/*
 * What a lowering sees of an Operator. It computes on real numbers: quantised inputs reach it
 * dequantised, and a float that it gives for a quantised output is quantised. An input that
 * it never reads is refused, and so is an output that it does not give.
 */
#ifndef TRIGA_TFLITE_NODE_H
#define TRIGA_TFLITE_NODE_H

#include "common/formulas.h"
#include "common/tf.h"
#include "tflite/import.h"

/**
 * struct tflite_node - One use of an Operator.
 * @code: its OperatorCode.
 * @options: absent unless they are of the op's own type.
 * @outputs: a lowering returns the first value, and stores all else here.
 * @complex: an op that moves elements has been given complex ones.
 * @imaginary: it is given their imaginary parts. It is lowered again for the real ones.
 */
struct tflite_node {
	struct tflite_scope *scope;
	struct triga_graph *graph;
	const struct tflite_op *op;
	struct flat_table operation;
	struct flat_table code;
	struct flat_table options;
	struct flat_vector inputs;
	size_t inputs_read;
	struct flat_vector output_tensors;
	struct tflite_tensor *outputs;
	size_t output_count;
	bool complex;
	bool imaginary;
};

/**
 * struct tflite_op - One row of a family's table, which ends with an empty one.
 * @kind: for a lowering that several ops share.
 * @options: the type of its options in their union.
 * @fields: how many of their fields are known; a later one is refused.
 * @moves: it only moves elements, and is given quantised ones as they are stored.
 * @custom: it is no builtin op.
 */
struct tflite_op {
	const char *name;
	const struct triga_value *(*lower)(struct tflite_node *node);
	int kind;
	int options;
	unsigned int fields;
	bool moves;
	bool custom;
};

/* In a row, for an enum of the fields that ends with NAME_FIELDS and has the type NAME_OPTIONS. */
#define OPTIONS(name) .options = name##_OPTIONS, .fields = name##_FIELDS

extern const struct tflite_op tflite_audio_ops[];
extern const struct tflite_op tflite_control_ops[];
extern const struct tflite_op tflite_detection_ops[];
extern const struct tflite_op tflite_dilation_ops[];
extern const struct tflite_op tflite_elementwise_ops[];
extern const struct tflite_op tflite_generator_ops[];
extern const struct tflite_op tflite_index_ops[];
extern const struct tflite_op tflite_matrix_ops[];
extern const struct tflite_op tflite_mediapipe_ops[];
extern const struct tflite_op tflite_movement_ops[];
extern const struct tflite_op tflite_recurrent_ops[];
extern const struct tflite_op tflite_reduce_ops[];
extern const struct tflite_op tflite_window_ops[];

/* The one row of all ops that the application has registered. */
extern const struct tflite_op tflite_registered_op;

/* Fail because the node breaks TFLite's rules, or because Triga lacks something. Both give NULL. */
#define node_invalid(node, ...) (triga_graph_fail((node)->graph, -EINVAL, __VA_ARGS__), NULL)
#define node_refuse(node, ...) (triga_graph_fail((node)->graph, -EOPNOTSUPP, __VA_ARGS__), NULL)

bool node_has_input(struct tflite_node *node, size_t index);
struct flat_table node_input_declaration(struct tflite_node *node, size_t index);
struct flat_table node_output_declaration(struct tflite_node *node, size_t index);

/* Whatever input @index holds. */
struct tflite_tensor node_tensor(struct tflite_node *node, size_t index);

/* Its numbers as they are stored. */
const struct triga_value *node_stored(struct tflite_node *node, size_t index);
const struct triga_value *node_input(struct tflite_node *node, size_t index);
const struct triga_value *node_optional(struct tflite_node *node, size_t index);

/* An input that is one constant integer. */
int32_t node_constant(struct tflite_node *node, size_t index, const char *what);

/* The list of axes of @x at input @index, with each once. */
const struct triga_value *node_axes(struct tflite_node *node, size_t index,
				    const struct triga_value *x);

/* An optional input that multiplies @x or joins its products, in the type of @x. */
const struct triga_value *node_weights(struct tflite_node *node, size_t index,
				       const struct triga_value *x);

/* The optional bias of a product of inputs @input and @weights, as a vector in the type of @x. */
const struct triga_value *node_bias(struct tflite_node *node, size_t index, size_t input,
				    size_t weights, const struct triga_value *x);

/* @x after an enum tflite_activation. */
const struct triga_value *node_activate(struct tflite_node *node, int activation,
					const struct triga_value *x);

/* @x cast to the type that output @index declares. */
const struct triga_value *node_as_output(struct tflite_node *node, size_t index,
					 const struct triga_value *x);

/* Give output @index, if the node has it. */
void node_give(struct tflite_node *node, size_t index, const struct triga_value *x);

/* Write @x to the tensor @index of the node's subgraph, quantised if that is. */
void node_store(struct tflite_node *node, int64_t index, const struct triga_value *x);

/* Make the node the origin of what is added next. */
void node_set_origin(struct tflite_node *node);

/*
 * How the subgraph that @field of the options names joins two scalars: by a sum, a product, an
 * extreme, "and" or "or"; 0 if it gives the second. In control.c
 */
enum triga_binary node_body(struct tflite_node *node, unsigned int field);

/* @x, whose @axis becomes two: the windows that fit it, and their @size taps. In dilation.c */
const struct triga_value *tflite_frames(struct triga_graph *graph, const struct triga_value *x,
					int axis, int64_t size, int64_t stride, int64_t dilation);

/* The options of a custom op, in custom.c */
struct wire_span node_custom_bytes(struct tflite_node *node);

/* The map that they are, whose keys must be among the @known ones, which end with NULL. */
struct flex node_custom_map(struct tflite_node *node, const char *const *known);

/* A number of that map. With a @fallback of NAN it is required. */
double node_custom_number(struct tflite_node *node, struct flex map, const char *key,
			  double fallback);
int32_t node_custom_int(struct tflite_node *node, struct flex map, const char *key,
			double fallback);

#endif
