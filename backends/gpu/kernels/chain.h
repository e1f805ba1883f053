/* SPDX-License-Identifier: MIT */
#ifndef GPU_KERNELS_CHAIN_H
#define GPU_KERNELS_CHAIN_H

#include "kinds.h"
#include "shared.h"

#define CHAIN_INPUTS 5
#define CHAIN_STEPS 8

/* A thread makes four elements along axis 0. */
#define CHAIN_QUADS 1

/* Two bits for each input, from the lowest. */
#define CHAIN_ACCESSES 2
#define INPUT_ABSENT 0
#define INPUT_SINGLE 1 /* one element serves the whole thread */
#define INPUT_QUAD 2
#define INPUT_STRIDED 3

/* The first of a constant for each step: the function in 8 bits, and three operands in 4 each. */
#define CHAIN_FIRST_STEP 3
#define STEP_NONE 0
#define STEP_SELECT 1
#define STEP_TO_BOOL 2
#define STEP_TO_HALF 3
#define STEP_SATURATE 4 /* this and the next: to an integer from alpha to beta */
#define STEP_WRAP 5
#define STEP_UNARY 64 /* plus the kind */
#define STEP_BINARY 128 /* plus the kind */

#define OPERAND_NUMBER 0 /* the step's number in the operand's place */
#define OPERAND_INPUT 1 /* plus the input */
#define OPERAND_STEP 6 /* plus an earlier step */

/* The result and the first input are z and w of @lengths and @offsets; the rest have their own. */
struct chain_args {
	int4 lengths[8]; /* from the innermost axis; the length is x, and z and w are strides */
	int4 strides[8];
	int4 offsets;
	int4 further_offsets;
	float4 numbers[CHAIN_STEPS]; /* a unary function has alpha and beta in y and z; w is 0 */
	int rank;
	int items;
};

#endif
