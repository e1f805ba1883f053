/* SPDX-License-Identifier: MIT */
/* The descriptors, and what most ops need: checks, and arithmetic on partly known shapes. */
#ifndef TRIGA_IR_OPS_OPS_H
#define TRIGA_IR_OPS_OPS_H

#include <inttypes.h>

#include "ir/element.h"
#include "ir/op.h"
#include "ir/strided.h"

extern const struct op_descriptor op_reshape, op_transpose, op_slice, op_broadcast, op_concat;
extern const struct op_descriptor op_pad, op_gather, op_scatter;
extern const struct op_descriptor op_unary, op_binary, op_select, op_cast, op_shape, op_iota;
extern const struct op_descriptor op_reduce, op_cumulate, op_topk, op_pool;
extern const struct op_descriptor op_matmul, op_conv, op_deconv, op_resize;
extern const struct op_descriptor op_nonzero, op_nms, op_roi_align;
extern const struct op_descriptor op_softmax, op_norm, op_attention;
extern const struct op_descriptor op_if, op_else, op_end_if, op_result;
extern const struct op_descriptor op_loop, op_carry, op_next, op_end_loop;
extern const struct op_descriptor op_quantise, op_dequantise, op_bitcast, op_random;
extern const struct op_descriptor op_grid_sample, op_pool_indices;
extern const struct op_descriptor op_dft, op_determinant, op_sort_rows, op_roi_pool, op_delta_rule;
extern const struct op_descriptor op_rnn;
extern const struct op_descriptor op_integer_matmul, op_integer_conv, op_integer_binary;
extern const struct op_descriptor op_integer_pool, op_lookup, op_scaled_matmul, op_scaled_conv;

#define BIT(number) (1u << (number))

/* Words for a message. Returned by value, they last to the end of the statement. */
struct phrase {
	char text[TRIGA_SHAPE_TEXT];
};

struct phrase shape_phrase(const struct triga_shape *shape);

/* `input "x"`, or `the input` if it has no name. */
struct phrase input_phrase(const struct triga_value *value);

enum type_class {
	FLOATS = BIT(0),
	INTEGERS = BIT(1),
	BOOLS = BIT(2),
	NUMBERS = FLOATS | INTEGERS,
	ALL_TYPES = NUMBERS | BOOLS,
};

enum type_class type_class_of(enum triga_type type);

/*
 * Checks give 0, or -EINVAL with a message about @what, which is a singular noun with
 * its article. An absent value passes them, and so does what is not yet known.
 */
int check_range(int64_t number, int64_t lowest, int64_t highest, const char *what);
int check_class(const struct triga_value *value, enum type_class classes, const char *what);
int check_type(const struct triga_value *value, enum triga_type type, const char *what);
int check_rank(const struct triga_value *value, int lowest, int highest, const char *what);
int check_single(const struct triga_value *value, const char *what);
int check_shape(const struct triga_value *value, const struct triga_shape *shape, const char *what);

/* @value has @type, and broadcasts to @shape without making that any larger. */
int check_broadcasts(const struct triga_value *value, enum triga_type type,
		     const struct triga_shape *shape, const char *what);

/* Check *@axis, and make it count from the start if @rank is known. */
int axis_resolve(int32_t *axis, int rank);

/* Let *@dim learn from @other, which must be the same; false if it is not. */
bool dim_merge(int64_t *dim, int64_t other);

/* 0 if one is 0; else unknown if one is; else the product, at most INT64_MAX. */
int64_t dims_product(const int64_t *dims, int count);

/* Make @shape one of @rank, which may be unknown, with unknown dimensions. */
void shape_unknown(struct triga_shape *shape, int rank);

/* The shape of @value, with unknown dimensions if it has yet to turn out to be of @rank. */
struct triga_shape shape_at_rank(const struct triga_value *value, int rank);

/* Broadcast @shape with @other. */
int shape_broadcast(struct triga_shape *shape, const struct triga_shape *other);

/* The lines of elements along one axis of a dense tensor. */
struct lanes {
	int64_t count;
	int64_t length;
	int64_t step;
};

struct lanes lanes_along(const struct triga_shape *shape, int axis);

static inline int64_t lane_start(const struct lanes *lanes, int64_t lane)
{
	return lane / lanes->step * lanes->step * lanes->length + lane % lanes->step;
}

static inline int64_t value_elements(const struct triga_value *value)
{
	return triga_shape_elements(&value->shape);
}

/* Give the first output the type and shape of the first input, and return it. */
struct triga_value *output_like_input(struct triga_node *node);

/* Make the outputs an int64 matrix with room for all results, and their count. */
void outputs_with_count(struct triga_node *node, int64_t rows, int64_t columns);

/* @each times the elements of @value, at most UINT64_MAX. */
uint64_t flops_times(const struct triga_value *value, uint64_t each);
uint64_t flops_per_output(const struct triga_node *node);
uint64_t flops_per_input(const struct triga_node *node);

/* Whether a node is static, and its shape operands are constants. */
bool node_can_run(const struct triga_node *node);

/* Stretch the @input view of the shape @from to a shape of @rank. @output may be @input. */
void view_broadcast(const struct triga_shape *from, const struct triga_view *input, int rank,
		    struct triga_view *output);
void view_dense_broadcast(const struct triga_shape *from, int rank, struct triga_view *view);

/* The kernel of any op with a view. */
int view_evaluate(const struct triga_node *node, const void *const *inputs, void *const *outputs,
		  void *scratch);

#define HOST_NAME_BYTES sizeof(((struct triga_host_attrs *)NULL)->function)

/* The host function called @name, or NULL: any, or only a custom one. */
const struct op_descriptor *op_host_function(const char *name);
const struct op_descriptor *op_custom(const char *name);

extern const struct op_descriptor op_program;

/* What any other device says of a program's @node. Returns -EOPNOTSUPP. */
int program_decline(const struct triga_node *node);

#endif
