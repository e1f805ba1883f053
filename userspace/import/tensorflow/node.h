/* SPDX-License-Identifier: MIT */
/*
 * What a lowering sees of a NodeDef. The node remembers what was asked of it, and an
 * input or attribute that its lowering never reads is refused. The exceptions are
 * TensorFlow's own notes, which begin with '_', and the attributes that only repeat
 * the types and the number of the inputs, which begin with a capital.
 */
#ifndef TRIGA_TENSORFLOW_NODE_H
#define TRIGA_TENSORFLOW_NODE_H

#include "common/formulas.h"
#include "tensorflow/walk.h"

#define MAX_ATTRIBUTES 64

enum part {
	PART_NONE,
	PART_REAL,
	PART_IMAGINARY,
};

/* part: which part of a complex input node_input() gives. */
struct node {
	struct import *import;
	struct triga_graph *graph;
	struct scope *scope;
	const struct vertex *vertex;
	struct result *result;
	int kind;
	enum part part;
	size_t input_count;
	size_t inputs_read;
	struct attribute {
		struct wire_span name;
		struct wire_span value;
	} attributes[MAX_ATTRIBUTES];
	size_t attribute_count;
	uint64_t attributes_read;
};

extern const struct op arithmetic_ops[];
extern const struct op cell_ops[];
extern const struct op complex_ops[];
extern const struct op control_ops[];
extern const struct op detection_ops[];
extern const struct op generator_ops[];
extern const struct op image_ops[];
extern const struct op index_ops[];
extern const struct op layer_ops[];
extern const struct op list_ops[];
extern const struct op loss_ops[];
extern const struct op movement_ops[];
extern const struct op quantise_ops[];
extern const struct op reduce_ops[];
extern const struct op signal_ops[];
extern const struct op source_ops[];
extern const struct op window_ops[];

/* Rows that no name in a file selects. */
extern const struct op direct_call_op;
extern const struct op fed_default_op;
extern const struct op dilated_padding_op;
extern const struct op dilated_end_op;

/* Fail because the node breaks TensorFlow's rules, or Triga lacks something. Both give NULL. */
#define node_invalid(node, ...) (triga_graph_fail((node)->graph, -EINVAL, __VA_ARGS__), NULL)
#define node_refuse(node, ...) (triga_graph_fail((node)->graph, -EOPNOTSUPP, __VA_ARGS__), NULL)

/* Inputs and outputs, in node.c */
struct item node_item(struct node *node, size_t index);
const struct triga_value *node_input(struct node *node, size_t index);

/* Input @index as an int64 vector, or as the one integer of a constant. */
const struct triga_value *node_list(struct node *node, size_t index);
int32_t node_constant(struct node *node, size_t index, const char *what);

/* @count inputs from @first on, in memory to free(); NULL on failure. */
const struct triga_value **node_inputs(struct node *node, size_t first, size_t count);

/* Whether another node reads an output. */
bool node_wants(const struct node *node, unsigned int port);

/* These return NULL, for the lowering to return. A NULL value is not supported. */
const struct triga_value *node_give(struct node *node, const struct triga_value *const *values,
				    size_t count);
const struct triga_value *node_give_item(struct node *node, struct item item);

/* Attributes, in attribute.c */
void node_read_attributes(struct node *node);
void node_refuse_unread_attributes(struct node *node);

/* Accept the attributes, with spaces between them, that cannot change the result. */
void node_skip(struct node *node, const char *names);

/* The content of an attribute that has @field of an AttrValue; no data if it is absent. */
struct wire_span node_bytes(struct node *node, const char *name, uint32_t field);

int64_t node_int64(struct node *node, const char *name, int64_t fallback);
int32_t node_int(struct node *node, const char *name, int32_t fallback);
float node_float(struct node *node, const char *name, float fallback);
bool node_flag(struct node *node, const char *name, bool fallback);

/* A required integer of at least 1; 1 on failure. */
int32_t node_count(struct node *node, const char *name);

/* A DataType as it stands, and as Triga's. With a @fallback of 0 it is required. */
int64_t node_data_type(struct node *node, const char *name, int64_t fallback);
enum triga_type node_type(struct node *node, const char *name, int64_t fallback);

/* Up to @room integers. Returns their number: 0 if there are none. */
int node_ints(struct node *node, const char *name, int32_t *ints, int room);

/* A list of floats, as a constant vector. */
const struct triga_value *node_floats(struct node *node, const char *name);

/* The words that a string attribute may be, the default first, up to an empty row. */
struct choice_row {
	const char *word;
	int value;
};

int node_choice(struct node *node, const char *name, const struct choice_row *rows);

/* Whether "data_format" has the channels before the spatial axes. */
bool node_channels_first(struct node *node);

/* Complex tensors, in ops/complex.c */

/* A NULL @imaginary part is zero. */
const struct triga_value *node_give_complex(struct node *node, const struct triga_value *real,
					    const struct triga_value *imaginary);

/* Input @index, which must be complex. */
struct item node_complex(struct node *node, size_t index);

/* Call the node's lowering, or one for complex inputs if it has such. */
const struct triga_value *node_lower_any(struct node *node);

/* @x, padded by input @paddings as "mode" says. In ops/movement.c. */
const struct triga_value *node_mirror_pad(struct node *node, const struct triga_value *x,
					  size_t paddings);

/*
 * @x after the "fused_ops", whose operands are the inputs from 2 on. @trailing axes follow its
 * channels. In ops/fused.c.
 */
const struct triga_value *node_apply_fused(struct node *node, const struct triga_value *x,
					   int trailing);

#endif
