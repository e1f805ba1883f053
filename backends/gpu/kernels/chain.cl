// SPDX-License-Identifier: MIT
/*
 * Several elementwise ops in one pass. The steps are constants, so the driver's compiler keeps
 * only the functions that they name.
 */
#define ARGS chain_args
#define BUFFERS(X)                       \
	X(WRITE, 0, real, result)        \
	X(WRITE, 0, real4, result_quads) \
	X(READ, 1, real, input_0)        \
	X(READ, 1, real4, quads_0)       \
	X(READ, 2, real, input_1)        \
	X(READ, 2, real4, quads_1)       \
	X(READ, 3, real, input_2)        \
	X(READ, 3, real4, quads_2)       \
	X(READ, 4, real, input_3)        \
	X(READ, 4, real4, quads_3)       \
	X(READ, 5, real, input_4)        \
	X(READ, 5, real4, quads_4)

#include "dialect.h"
#include "binary.h"
#include "chain.h"
#include "unary.h"

CONSTANT(CHAIN_QUADS, IN_QUADS);
CONSTANT(CHAIN_ACCESSES, ACCESSES);
CONSTANT(CHAIN_FIRST_STEP, STEP_0);
CONSTANT(4, STEP_1);
CONSTANT(5, STEP_2);
CONSTANT(6, STEP_3);
CONSTANT(7, STEP_4);
CONSTANT(8, STEP_5);
CONSTANT(9, STEP_6);
CONSTANT(10, STEP_7);
DECLARE_KERNEL;

#define ACCESS(n) (ACCESSES >> 2 * (n)&3)

#define FETCH(n, at, stride)                                                           \
	(ACCESS(n) == INPUT_ABSENT ? ZERO4 :                                           \
	 ACCESS(n) == INPUT_SINGLE ? make_float4(load(input_##n, at)) :                \
	 ACCESS(n) == INPUT_QUAD   ? load4(quads_##n, (at) >> 2) :                     \
				     make_float4(load(input_##n, at),                  \
						 load(input_##n, (at) + (stride)),     \
						 load(input_##n, (at) + 2 * (stride)), \
						 load(input_##n, (at) + 3 * (stride))))

/* Past the last step, the value is handed on. */
#define RUN_STEP(n)                                                                       \
	(values[OPERAND_STEP + (n)] = STEP_##n == STEP_NONE ?                             \
					      values[OPERAND_STEP + (n)-1] :              \
					      apply(STEP_##n, values[STEP_##n >> 8 & 15], \
						    values[STEP_##n >> 12 & 15],          \
						    values[STEP_##n >> 16 & 15], args.numbers[n]))

INLINE float apply(int code, float a, float b, float c, float4 numbers)
{
	int function = code & 255;

	a = (code >> 8 & 15) == OPERAND_NUMBER ? numbers.x : a;
	b = (code >> 12 & 15) == OPERAND_NUMBER ? numbers.y : b;
	c = (code >> 16 & 15) == OPERAND_NUMBER ? numbers.z : c;
	/* Hidden behind a zero, or a GLSL compiler turns a - a into 0, and a + b - b into a. */
	a = as_float(as_uint(a) ^ as_uint(numbers.w));
	if (function >= STEP_BINARY)
		return binary(function - STEP_BINARY, a, b);
	if (function >= STEP_UNARY)
		return unary(function - STEP_UNARY, a, b, c);
	if (function == STEP_SELECT)
		return a != 0.0f ? b : c;
	if (function == STEP_TO_BOOL)
		return to_float(magnitude_bits(a) != 0u);
	if (function == STEP_SATURATE)
		return is_nan(a) ? 0.0f : to_float(to_int(clamp(a, b, c)));
	if (function == STEP_WRAP)
		return to_float(to_int(a - b) & to_int(c - b)) + b;
	return unpack_halves(half_bits(a)).x;
}

FUNCTION(float, evaluate, float x0, float x1, float x2, float x3, float x4)
{
	float values[OPERAND_STEP + CHAIN_STEPS];

	values[OPERAND_NUMBER] = 0.0f;
	values[OPERAND_INPUT] = x0;
	values[OPERAND_INPUT + 1] = x1;
	values[OPERAND_INPUT + 2] = x2;
	values[OPERAND_INPUT + 3] = x3;
	values[OPERAND_INPUT + 4] = x4;
	RUN_STEP(0);
	RUN_STEP(1);
	RUN_STEP(2);
	RUN_STEP(3);
	RUN_STEP(4);
	RUN_STEP(5);
	RUN_STEP(6);
	return RUN_STEP(7);
}

KERNEL
{
	int4 at = args.offsets;
	int4 further_at = args.further_offsets;
	int4 strides = args.strides[0] >> 2;
	int index = ITEM;
	float4 x0, x1, x2, x3, x4;
	float4 y = ZERO4;

	if (index >= args.items)
		return;
	for (int axis = 0; axis < args.rank - 1; axis++) {
		int outer = index / args.lengths[axis].x;
		int position = index - outer * args.lengths[axis].x;

		at += position * args.lengths[axis];
		further_at += position * args.strides[axis];
		index = outer;
	}
	at += index * args.lengths[args.rank - 1];
	further_at += index * args.strides[args.rank - 1];
	x0 = FETCH(0, at.w, args.lengths[0].w >> 2);
	x1 = FETCH(1, further_at.x, strides.x);
	x2 = FETCH(2, further_at.y, strides.y);
	x3 = FETCH(3, further_at.z, strides.z);
	x4 = FETCH(4, further_at.w, strides.w);
	/* A loop, so that the functions are inlined once before the constants prune them. */
	for (int i = 0; i < (IN_QUADS != 0 ? 4 : 1); i++) {
		y = make_float4(y.yzw, CALL(evaluate, x0.x, x1.x, x2.x, x3.x, x4.x));
		x0 = x0.yzwx;
		x1 = x1.yzwx;
		x2 = x2.yzwx;
		x3 = x3.yzwx;
		x4 = x4.yzwx;
	}
	if (IN_QUADS != 0)
		store4(result_quads, at.z >> 2, y);
	else
		store(result, at.z, y.w);
}
