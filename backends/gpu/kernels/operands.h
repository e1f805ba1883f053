/* SPDX-License-Identifier: MIT */
/* How each kind of product reads its input and its weights. It follows DECLARE_KERNEL. */

/* The weights of a quad of columns. */
STRUCT(strip) {
	int at;
#ifdef CODED
	int index; /* in a row of the parameters */
	float4 zero;
	float4 scale;
#endif
};

/* A division as a product and a shift (Granlund and Montgomery, 1994), which GPUs do faster. */
int divide(int number, int4 divisor)
{
	return to_int((mul_hi(to_uint(number), to_uint(divisor.x)) + to_uint(number)) >>
		      to_uint(divisor.y));
}

#ifdef CODED
CONSTANT(CODED_BITS, BITS);
CONSTANT(CODED_BLOCKS, BLOCKS);

#include "codes.h"

FUNCTION(strip, enter_block, strip columns, int number)
{
	columns.zero = parameters[args.zeros_offset + number * args.zeros_row + columns.index] +
		       args.zero_code;
	columns.scale = parameters[SCALES_OFFSET + number * args.scales_row + columns.index];
	return columns;
}

FUNCTION(strip, open_strip, int at, int matrix_at, int quad)
{
	strip columns;

	columns.at = at;
	columns.index = matrix_at / args.weights_matrix * args.scales_matrix + quad;
	columns.zero = ZERO4;
	columns.scale = ZERO4;
	if (BLOCKS == BLOCKS_ONE)
		columns = CALL(enter_block, columns, 0);
	return columns;
}

/* @term lies @distance quads from the first. */
FUNCTION(float4, load_weights, strip columns, int distance, int term)
{
	int at = columns.at + distance;
	float4 numbers = BITS == 0 ? load4(weights, at) : CALL(load_codes, at);

#ifdef SCALED
	/* So that a compiler can see that the terms of a quad share their loads. */
	if (BLOCKS == BLOCKS_OF_QUADS)
		term &= ~3;
	if (BLOCKS != BLOCKS_ONE)
		columns = CALL(enter_block, columns,
			       min(divide(term, args.by_block), args.blocks - 1));
	return (numbers - columns.zero) * columns.scale;
#else
	return numbers - columns.zero;
#endif
}
#else
FUNCTION(strip, open_strip, int at, int matrix_at, int quad)
{
	strip columns;

	columns.at = at;
	return columns;
}

FUNCTION(float4, load_weights, strip columns, int distance, int term)
{
	return load4(weights, columns.at + distance);
}
#endif

#ifdef INTEGER
#define INPUT_ZERO parameters[0].x
#define load_input(at, zero) (load4(source, at) - (zero))
#else
#define INPUT_ZERO 0.0f
#define load_input(at, zero) load4(source, at)
#endif
