/* SPDX-License-Identifier: MIT */
/*
 * What a lowering sees of a NodeProto. The node remembers what was asked of it:
 * an input or attribute that its lowering never reads is refused, and so is an
 * output that it does not give.
 */
#ifndef TRIGA_ONNX_NODE_H
#define TRIGA_ONNX_NODE_H

#include <triga/custom.h>

#include "common/formulas.h"
#include "onnx/frame.h"

/*
 * inputs: those of @objects that are plain tensors; NULL for others.
 * outputs: a lowering returns the first and stores the others here.
 * results: in place of @outputs, for what may be a sequence or an optional.
 */
struct onnx_node {
	struct onnx_import *import;
	struct triga_graph *graph;
	const struct onnx_op *op;
	const struct triga_custom_op *custom; /* if @op is onnx_custom_op */
	const struct onnx_function *function; /* if @op is onnx_call_op */
	const char *name;
	int opset;
	struct onnx_object *objects;
	const struct triga_value **inputs;
	size_t input_count;
	size_t inputs_read;
	const struct triga_value **outputs;
	struct onnx_object *results;
	struct wire_span *output_names;
	size_t output_count;
	struct onnx_attribute *attributes;
	size_t attribute_count;
};

/* Comes before the name of an op in ONNX Runtime's domain. */
#define MICROSOFT_DOMAIN "com.microsoft"
#define MICROSOFT MICROSOFT_DOMAIN "."

/**
 * struct onnx_op - One row of a family's table, which ends with an empty one.
 * @kind: for a lowering that several ops share.
 * @since: where older opsets mean something else by the same inputs and attributes.
 * @takes_objects: inputs may be sequences and optionals.
 */
struct onnx_op {
	const char *name;
	const struct triga_value *(*lower)(struct onnx_node *node);
	int kind;
	int since;
	bool takes_objects;
};

extern const struct onnx_op onnx_activation_ops[];
extern const struct onnx_op onnx_arithmetic_ops[];
extern const struct onnx_op onnx_attention_ops[];
extern const struct onnx_op onnx_block_ops[];
extern const struct onnx_op onnx_cast_ops[];
extern const struct onnx_op onnx_detection_ops[];
extern const struct onnx_op onnx_flow_ops[];
extern const struct onnx_op onnx_fused_attention_ops[];
extern const struct onnx_op onnx_fused_diffusion_ops[];
extern const struct onnx_op onnx_fused_expert_ops[];
extern const struct onnx_op onnx_fused_ops[];
extern const struct onnx_op onnx_fused_quantised_ops[];
extern const struct onnx_op onnx_generator_ops[];
extern const struct onnx_op onnx_index_ops[];
extern const struct onnx_op onnx_loss_ops[];
extern const struct onnx_op onnx_matrix_ops[];
extern const struct onnx_op onnx_movement_ops[];
extern const struct onnx_op onnx_ngram_ops[];
extern const struct onnx_op onnx_norm_ops[];
extern const struct onnx_op onnx_packing_ops[];
extern const struct onnx_op onnx_quantised_ops[];
extern const struct onnx_op onnx_random_ops[];
extern const struct onnx_op onnx_recurrent_ops[];
extern const struct onnx_op onnx_reduce_ops[];
extern const struct onnx_op onnx_resize_ops[];
extern const struct onnx_op onnx_sampling_ops[];
extern const struct onnx_op onnx_scan_ops[];
extern const struct onnx_op onnx_sequence_ops[];
extern const struct onnx_op onnx_signal_ops[];
extern const struct onnx_op onnx_window_ops[];
extern const struct onnx_op onnx_withdrawn_ops[];

/* The one row of all ops that the application has registered. */
extern const struct onnx_op onnx_custom_op;

/* Identity, on what is no tensor. */
extern const struct onnx_op onnx_object_identity_op;

const struct onnx_op *onnx_find_op(struct wire_span node);
const struct triga_custom_op *onnx_find_custom_op(struct wire_span node);

/* Fail because the node breaks ONNX's rules, or because Triga lacks something. Both give NULL. */
#define node_invalid(node, ...) node_fail(node, -EINVAL, __VA_ARGS__)
#define node_refuse(node, ...) node_fail(node, -EOPNOTSUPP, __VA_ARGS__)
void *node_fail(struct onnx_node *node, int code, const char *format, ...) TRIGA_PRINTF(3, 4);

const struct triga_value *node_input(struct onnx_node *node, size_t index);
const struct triga_value *node_optional(struct onnx_node *node, size_t index);
struct onnx_object node_object(struct onnx_node *node, size_t index);
struct onnx_object node_optional_object(struct onnx_node *node, size_t index);
bool node_wants(const struct onnx_node *node, size_t output);

/* Offer @value as an output after the first, whether or not the node has that. */
void node_give(struct onnx_node *node, size_t output, const struct triga_value *value);

/* In rank.c: call the lowering, for each rank that an input may have if it needs to know. */
void node_lower(struct onnx_node *node);

/* The rank of @x, which must be known (see rank.c) and at least @least; @least on failure. */
int node_rank(struct onnx_node *node, const struct triga_value *x, int least);

/* Input @index, which must not be known to have a rank other than @rank. */
const struct triga_value *node_input_of_rank(struct onnx_node *node, size_t index, int rank);

/* @axis counted from the start; 0 on failure. */
int node_axis(struct onnx_node *node, int64_t axis, int rank);

/* Attributes, in attribute.c */
void node_read_attributes(struct onnx_node *node, struct wire_span message);
void node_refuse_unread_attributes(struct onnx_node *node);

bool node_has(struct onnx_node *node, const char *name);
void node_require(struct onnx_node *node, const char *name);

/* Accept an attribute that cannot change the result. */
void node_skip(struct onnx_node *node, const char *name);

int64_t node_int64(struct onnx_node *node, const char *name, int64_t fallback);
int32_t node_int(struct onnx_node *node, const char *name, int32_t fallback);
float node_float(struct onnx_node *node, const char *name, float fallback);
struct wire_span node_string(struct onnx_node *node, const char *name);

/* 0 or 1. Runtimes disagree on what other numbers mean. */
bool node_flag(struct onnx_node *node, const char *name, bool fallback);

/* A required integer of at least 1; 1 on failure. */
int32_t node_count(struct onnx_node *node, const char *name);
int32_t node_optional_count(struct onnx_node *node, const char *name, int32_t fallback);

/* An element type; @fallback if the attribute is absent or 0. */
enum triga_type node_type(struct onnx_node *node, const char *name, enum triga_type fallback);

/* Refuse any value of an integer attribute but its default, @only. */
void node_only(struct onnx_node *node, const char *name, int64_t only);

/* Up to @room integers of at least @least. Returns their number: 0 if there are none. */
int node_ints(struct onnx_node *node, const char *name, int32_t least, int32_t *ints, int room);

/* Up to @room strings. Returns their number. */
int node_strings(struct onnx_node *node, const char *name, struct wire_span *strings, int room);

/* Attributes as constants; NULL if absent. */
const struct triga_value *node_int_vector(struct onnx_node *node, const char *name);
const struct triga_value *node_float_vector(struct onnx_node *node, const char *name);
const struct triga_value *node_tensor(struct onnx_node *node, const char *name);
const struct triga_value *node_sparse_tensor(struct onnx_node *node, const char *name);

/* A required attribute, for onnx_add_subgraph(); NULL on failure. */
const struct onnx_attribute *node_graph(struct onnx_node *node, const char *name);

/* A TypeProto; empty if absent. */
struct wire_span node_type_proto(struct onnx_node *node, const char *name);

/* An optional list of integers that is the attribute @name until opset @since, then an input. */
const struct triga_value *node_operand(struct onnx_node *node, const char *name, size_t index,
				       int since);

/* The words that a string attribute may be, the default first, up to an empty row. */
struct onnx_choice {
	const char *word;
	int value;
};

int node_choice(struct onnx_node *node, const char *name, const struct onnx_choice *choices);

#endif
