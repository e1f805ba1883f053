/* SPDX-License-Identifier: MIT */
/*
 * What a lowering sees of an op. As in MNN, booleans and all wider integers are int32,
 * and each tensor has a format, by which ops find its channels.
 */
#ifndef TRIGA_MNN_NODE_H
#define TRIGA_MNN_NODE_H

#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "common/catalogue.h"
#include "common/companion.h"
#include "common/flat.h"
#include "common/nchw.h"
#include "common/patches.h"
#include "common/steps.h"
#include "common/tf.h"
#include "mnn/schema.h"

/*
 * subgraphs: the place of each in its list.
 * weights: the .weight file, once @mapped. unpacked: how many quantised weights have been.
 * depth: of the subgraph that is being built. resizable: images and batches may have any size.
 * can_open: an input could. needs_lengths: an op has adapted itself to the stated ones.
 * is_trial: the graph will be thrown away, so its weights need not be right.
 */
struct mnn_import {
	const struct triga_source *source;
	struct triga_graph *graph;
	struct flat_file file;
	struct flat_table net;
	struct catalogue subgraphs;
	struct companion weights;
	bool mapped;
	uint64_t unpacked;
	int depth;
	bool resizable;
	bool can_open;
	bool needs_lengths;
	bool is_trial;
};

/* last_writer: 1 more than the index of its input op, or else of the last op that writes it. */
struct mnn_tensor {
	const struct triga_value *value;
	enum mnn_format format;
	bool is_input;
	bool is_computed;
	bool is_read;
	size_t last_writer;
};

/* The main graph or a subgraph, with a tensor for each of its @names, and perhaps a range. */
struct mnn_scope {
	struct mnn_import *import;
	struct flat_vector ops;
	struct flat_vector names;
	struct mnn_tensor *tensors;
	struct mnn_range *ranges;
	struct stepper stepper;
};

/**
 * struct mnn_node - One op.
 * @outputs: a lowering returns the first and stores the others here.
 * @format: of the outputs; it starts as that of the first input.
 * @output_formats: for a lowering whose outputs differ in format; it sets @own_formats.
 * @is_int8: its inputs have been rounded to their ranges, and its outputs will be.
 * @input_scale: that of its first input, if that has been rounded; else 0.
 */
struct mnn_node {
	struct mnn_import *import;
	struct mnn_scope *scope;
	struct triga_graph *graph;
	const struct mnn_op *op;
	struct flat_table table;
	struct flat_table params;
	enum mnn_params params_type;
	const struct triga_value **inputs;
	enum mnn_format *input_formats;
	size_t input_count;
	size_t inputs_read;
	const struct triga_value **outputs;
	enum mnn_format *output_formats;
	size_t output_count;
	enum mnn_format format;
	bool own_formats;
	bool is_int8;
	float input_scale;
};

/**
 * struct mnn_op - One row of a family's table, which ends with an empty one.
 * @params: what its parameters must be, if it has any. With PARAMS_NONE that is not checked.
 * @kind: for a lowering that several ops share.
 */
struct mnn_op {
	const char *name;
	const struct triga_value *(*lower)(struct mnn_node *node);
	enum mnn_params params;
	int kind;
};

extern const struct mnn_op mnn_convolution_ops[];
extern const struct mnn_op mnn_detection_ops[];
extern const struct mnn_op mnn_elementwise_ops[];
extern const struct mnn_op mnn_flow_ops[];
extern const struct mnn_op mnn_image_ops[];
extern const struct mnn_op mnn_index_ops[];
extern const struct mnn_op mnn_int8_ops[];
extern const struct mnn_op mnn_matrix_ops[];
extern const struct mnn_op mnn_movement_ops[];
extern const struct mnn_op mnn_norm_ops[];
extern const struct mnn_op mnn_reduce_ops[];
extern const struct mnn_op mnn_shape_ops[];

/* In support.c */
const struct mnn_op *mnn_find_op(struct flat_table op);
const char *mnn_op_name(size_t index);
void mnn_check_ops(struct mnn_import *import);

/* In scope.c. A scope that has opened must be closed. */
bool mnn_scope_open(struct mnn_scope *scope, struct mnn_import *import, struct flat_vector ops,
		    struct flat_vector names);
void mnn_scope_close(struct mnn_scope *scope);

/* NULL if there is no such tensor, which makes the graph fail. */
struct mnn_tensor *mnn_scope_tensor(struct mnn_scope *scope, int64_t index);

/* Add the ops. In a subgraph, the caller has given its inputs their values. */
void mnn_scope_add(struct mnn_scope *scope);

/* Give tensor @index its name in the graph, or else one made of its number. */
void mnn_scope_name(struct mnn_scope *scope, size_t index, bool required);

/* In ranges.c. The last two go before and after a lowering, and do nothing to an op in float. */
void mnn_read_ranges(struct mnn_scope *scope, struct flat_vector notes);
void node_round_inputs(struct mnn_node *node);
void node_round_outputs(struct mnn_node *node);

static inline bool mnn_is_step(float number)
{
	return number >= INT8_MIN && number <= INT8_MAX && number == floorf(number);
}

static inline bool mnn_is_scale(float scale)
{
	return scale > 0 && isnormal(scale) && isnormal(1 / scale);
}

/* In node.c. Fail because the op breaks MNN's rules, or because Triga lacks something. */
#define node_invalid(node, ...) node_fail(node, -EINVAL, __VA_ARGS__)
#define node_refuse(node, ...) node_fail(node, -EOPNOTSUPP, __VA_ARGS__)
void *node_fail(struct mnn_node *node, int code, const char *format, ...) TRIGA_PRINTF(3, 4);

const struct triga_value *node_input(struct mnn_node *node, size_t index);
const struct triga_value *node_optional(struct mnn_node *node, size_t index);

/* Input @index as an int64 vector; NULL if it is absent. */
const struct triga_value *node_list(struct mnn_node *node, size_t index);

/* The one integer of input @index, which is a constant; @fallback if it is absent. */
int32_t node_constant_int(struct mnn_node *node, size_t index, int32_t fallback);

/* An enum from 0 to @last, that @table keeps as @type; 0 on failure. */
int node_choice(struct mnn_node *node, struct flat_table table, unsigned int field,
		enum flat_type type, int last, const char *what);

/* A list of up to TRIGA_MAX_RANK integers in the parameters; NULL if it is absent or empty. */
const struct triga_value *node_ints(struct mnn_node *node, unsigned int field);

/* The first input as channels-first or channels-last, and a result back in its format. */
const struct triga_value *node_image(struct mnn_node *node, enum triga_layout layout, int rank);
const struct triga_value *node_image_result(struct mnn_node *node, enum triga_layout layout,
					    const struct triga_value *y, int rank);

/* The vector @numbers, shaped to go along the channels of the first input. */
const struct triga_value *node_per_channel(struct mnn_node *node,
					   const struct triga_value *numbers);

/* Whether @x is not 0, as bool. */
const struct triga_value *node_truth(struct mnn_node *node, const struct triga_value *x);

/* In data.c */
enum triga_type node_type(struct mnn_node *node, int32_t type);
const struct triga_value *node_blob(struct mnn_node *node, struct flat_table blob);

/* The same for one that is stored as NC4HW4. */
const struct triga_value *node_packed_blob(struct mnn_node *node, struct flat_table blob);

/* Part @part of the .weight file's stretch that the list @external describes, from 0. */
struct wire_span node_external(struct mnn_node *node, struct flat_vector external, size_t part);

/* A vector of @type in the @bytes; NULL if there are none. */
const struct triga_value *node_vector(struct mnn_node *node, enum triga_type type,
				      struct wire_span bytes);

/* A list of floats in @table; NULL if it is absent or empty. */
const struct triga_value *node_floats(struct mnn_node *node, struct flat_table table,
				      unsigned int field);

/**
 * struct mnn_filters - The weights of a 2-D convolution, as float32 in any shape.
 * @bias: may be NULL.
 * @scales: if they are quantised, a column with the scale of each block of them.
 */
struct mnn_filters {
	const struct triga_value *weights;
	const struct triga_value *bias;
	const struct triga_value *scales;
};

/* In weights.c */
struct mnn_filters node_filters(struct mnn_node *node);

/* In ops/int8.c: run @convolve, a lowering on floats, between the scales that the op states. */
const struct triga_value *
node_between_own_scales(struct mnn_node *node,
			const struct triga_value *(*convolve)(struct mnn_node *node));

/* A convolution of the first quantiser, whose weights, of @shape, and scales are in @table. */
const struct triga_value *node_convolve_int8(struct mnn_node *node, struct flat_table table,
					     const struct triga_shape *shape,
					     const struct triga_conv_attrs *attrs, bool relu);

/* In packing.c: the vector that a dense or a sparse stream holds, of int8 or if it can be int4. */
struct mnn_packing {
	struct wire_span stream;
	bool wide_shape;
	const struct triga_value *scales; /* as stored, by which a sparse stream finds its zeros */
};

const struct triga_value *node_unpack_dense(struct mnn_node *node,
					    const struct mnn_packing *packing);
const struct triga_value *node_unpack_sparse(struct mnn_node *node,
					     const struct mnn_packing *packing);

#endif
