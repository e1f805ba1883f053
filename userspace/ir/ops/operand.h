/* SPDX-License-Identifier: MIT */
/* What is known of the small inputs whose content decides a shape. */
#ifndef TRIGA_IR_OPS_OPERAND_H
#define TRIGA_IR_OPS_OPERAND_H

#include "ir/ops/ops.h"

#define MAX_OPERAND_LENGTH (2 * TRIGA_MAX_RANK)

/**
 * struct entry - One element of an operand.
 * @number: if @known, in the wide form of the operand's type.
 * @dim_of: else, if not NULL, the element is dimension @axis of this value.
 */
struct entry {
	bool known;
	int axis;
	union wide number;
	const struct triga_value *dim_of;
};

/* Element @index of @value, as far as constants, shapes and a few nodes between them tell. */
struct entry operand_entry(const struct triga_value *value, int64_t index);

/**
 * struct operand - An integer vector, or a scalar as a vector of one.
 * @length: may be unknown; 0 for an absent input.
 * @known: bit i is set if @ints[i] is.
 * @complete: the length and all elements are known.
 */
struct operand {
	int length;
	uint32_t known;
	bool complete;
	int64_t ints[MAX_OPERAND_LENGTH];
};

static inline bool operand_knows(const struct operand *operand, int index)
{
	return operand->known >> index & 1;
}

/* Check and read an input of at most @longest elements. */
int operand_read(const struct triga_value *value, int longest, const char *what,
		 struct operand *operand);

/* Check an input of one integer; *@known tells whether *@number could be read. */
int operand_read_single(const struct triga_value *value, const char *what, int64_t *number,
			bool *known);

/*
 * Check that the known elements are distinct axes at @rank, make them count from the
 * start, and give them as a mask. With an unknown rank, nothing is known afterwards.
 */
int operand_resolve_axes(struct operand *axes, int rank, uint32_t *mask);

/* Both of the above, for an optional list of axes. */
int operand_read_axes(const struct triga_value *value, int rank, struct operand *axes,
		      uint32_t *mask);

/* Make @operand @length times @first + i * @step; the length may be unknown. */
void operand_fill(struct operand *operand, int length, int64_t first, int64_t step);

/* The shape that the known elements spell; they must not be negative. */
int operand_to_shape(const struct operand *operand, struct triga_shape *shape);

#endif
