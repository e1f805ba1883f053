/* SPDX-License-Identifier: MIT */
/* The arithmetic of unary and binary, for the ops that build on it. */
#ifndef TRIGA_IR_OPS_ELEMENTWISE_H
#define TRIGA_IR_OPS_ELEMENTWISE_H

#include "ir/ops/ops.h"

/* Check that a kind takes @value's type and also gives that type. */
int unary_check_activation(const struct triga_unary_attrs *attrs, const struct triga_value *value);
int binary_check_combiner(uint32_t kind, const struct triga_value *value);

/* These work in place, on the wide form of @type. A truth is 0 or 1 in that form. */
void unary_apply(const struct triga_unary_attrs *attrs, enum triga_type type, union wide *x,
		 int64_t count);
int binary_apply(uint32_t kind, enum triga_type type, union wide *a, const union wide *b,
		 int64_t count);

/* Combine all of @items into *@total, in order. @kind is not a division. */
void binary_fold(uint32_t kind, enum triga_type type, union wide *total, const union wide *items,
		 int64_t count);

/* Walk the output a chunk at a time, with a view of each input broadcast to it. */
void walk_output(const struct triga_node *node, struct walk *walk);

/* What add, mul, min or max starts from. */
union wide binary_neutral(uint32_t kind, enum triga_type type);

#endif
