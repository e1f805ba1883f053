/* SPDX-License-Identifier: MIT */
/* The inner loops and the epilogue of matmul and the convolutions. Sums are wide. */
#ifndef TRIGA_IR_OPS_PRODUCT_H
#define TRIGA_IR_OPS_PRODUCT_H

#include "ir/ops/ops.h"

enum {
	INPUT_BIAS = 2,
	INPUT_RESIDUAL
};

/* *@sum += a[@a_first + i] * b[@b_first + i], for all i below @count. */
void product_dot(enum triga_type type, union wide *sum, const void *a, int64_t a_first,
		 const void *b, int64_t b_first, int64_t count);

/* @sums[i] += @factor * b[@b_first + i], for all i below @count. */
void product_add(enum triga_type type, union wide *sums, union wide factor, const void *b,
		 int64_t b_first, int64_t count);

/* Check the types of all inputs, and the epilogue against the output's shape. */
int product_check(struct triga_node *node, const struct triga_unary_attrs *activation);

/* Finish @count sums, at most CHUNK, from @column of the output's @row on, and store them. */
void product_finish(const struct triga_node *node, const struct triga_unary_attrs *activation,
		    const void *const *inputs, void *output, int64_t row, int64_t column,
		    int64_t count, union wide *sums);

#endif
