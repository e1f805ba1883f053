/* SPDX-License-Identifier: MIT */
/* What the ops on quantised tensors share. */
#ifndef TRIGA_IR_OPS_QUANTISED_H
#define TRIGA_IR_OPS_QUANTISED_H

#include "ir/ops/ops.h"

static inline bool is_byte(enum triga_type type)
{
	return type == TRIGA_INT8 || type == TRIGA_UINT8;
}

static inline bool is_narrow_integer(enum triga_type type)
{
	return type_class_of(type) == INTEGERS && triga_type_bits(type) == 8;
}

int check_bytes(const struct triga_value *value, const char *what);
int check_scalar(const struct triga_value *value, enum triga_type type, const char *what);
int check_clip(const struct triga_unary_attrs *activation);

/* Element @index of input @port, or its only one; 0 if it is absent. */
double parameter_at(const struct triga_node *node, const void *const *inputs, size_t port,
		    int64_t index);

/* Store round(activation(@steps)) + @zero, saturated, as element @index of the output. */
void store_steps(const struct triga_node *node, const struct triga_unary_attrs *activation,
		 void *output, int64_t index, float steps, double zero);

/* Of a matmul or conv of any kind: its output's channels, and how many terms each is a sum of. */
int64_t product_width(const struct triga_node *node);
int64_t product_depth(const struct triga_node *node);

/* The op on real numbers that a node is like, outside any graph, with all inputs of one type. */
struct shadow {
	struct triga_node node;
	const struct triga_value *input_list[TRIGA_PRODUCT_SCALE];
	struct triga_value inputs[TRIGA_PRODUCT_SCALE];
	struct triga_value output;
};

void shadow_make(struct shadow *shadow, const struct triga_node *node, size_t input_count,
		 enum triga_type type);

/* Check the first inputs and the attributes as that op does, and take its shape. */
int shadow_infer(struct triga_node *node, size_t input_count);
uint64_t shadow_flops(const struct triga_node *node);

#endif
