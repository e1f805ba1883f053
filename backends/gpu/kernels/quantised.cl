// SPDX-License-Identifier: MIT
/* The elementwise ops that make or read quantised numbers. */
#define ARGS quantised_args
#define BUFFERS(X)                       \
	X(WRITE, 0, real, result)        \
	X(WRITE, 0, real4, result_quads) \
	X(READ, 1, real, left)           \
	X(READ, 1, real4, left_quads)    \
	X(READ, 1, float, floats)        \
	X(READ, 1, float4, float_quads)  \
	X(READ, 2, real, right)          \
	X(READ, 2, real4, right_quads)   \
	X(READ, 3, float, scales)        \
	X(READ, 3, float4, scale_quads)

#include "dialect.h"
#include "quantised.h"
#include "rounding.h"

CONSTANT(QUANTISED_OP, OP);
CONSTANT(QUANTISED_KIND, KIND);
CONSTANT(QUANTISED_QUADS, IN_QUADS);
CONSTANT(QUANTISED_FLOATS, FROM_FLOATS);
DECLARE_KERNEL;

#include "walk.h"

FUNCTION(float4, load_left, int at)
{
	bool wide = IN_QUADS != 0 && args.strides[0].y != 0;

	if (FROM_FLOATS != 0)
		return wide ? float_quads[at >> 2] : make_float4(floats[at]);
	return wide ? load4(left_quads, at >> 2) : make_float4(load(left, at));
}

FUNCTION(float4, load_right, int at)
{
	if (args.offsets.z < 0)
		return make_float4(args.numbers.x);
	if (IN_QUADS != 0 && args.strides[0].z != 0)
		return load4(right_quads, at >> 2);
	return make_float4(load(right, at));
}

FUNCTION(float4, load_scales, int at)
{
	if (args.offsets.w < 0)
		return make_float4(args.numbers.y);
	if (IN_QUADS != 0 && args.strides[0].w != 0)
		return scale_quads[at >> 2];
	return make_float4(scales[at]);
}

FUNCTION(float, quantise, float x, float scale, float zero)
{
	float steps = quotient(x, scale);

	return is_nan(steps) ? 0.0f : requantise(steps, zero, args.bounds);
}

FUNCTION(float4, quantise4, float4 x, float4 scale, float4 zero)
{
	return make_float4(CALL(quantise, x.x, scale.x, zero.x),
			   CALL(quantise, x.y, scale.y, zero.y),
			   CALL(quantise, x.z, scale.z, zero.z),
			   CALL(quantise, x.w, scale.w, zero.w));
}

FUNCTION(float4, dequantise, float4 x, float4 scale, float4 zero)
{
	return settled(settled(x - zero, args.nothing) * scale, args.nothing);
}

FUNCTION(float4, look_up, float4 x)
{
	int4 at = args.offsets.z + (to_int4(x) & 255);

	return make_float4(load(right, at.x), load(right, at.y), load(right, at.z),
			   load(right, at.w));
}

FUNCTION(float4, combine, float4 a, float4 b)
{
	a = CALL(dequantise, a, args.sides.zzzz, args.sides.xxxx);
	b = CALL(dequantise, b, args.sides.wwww, args.sides.yyyy);
	if (KIND == KIND_ADD)
		return a + b;
	if (KIND == KIND_SUB)
		return a - b;
	if (KIND == KIND_MUL)
		return a * b;
	return KIND == KIND_MIN ? min(a, b) : max(a, b);
}

KERNEL
{
	float4 x;
	int4 at;

	if (ITEM >= args.items)
		return;
	at = args.offsets + CALL(offsets_of, ITEM, 0, args.rank);
	x = CALL(load_left, at.y);
	if (OP == OP_QUANTISE)
		x = CALL(quantise4, x, CALL(load_scales, at.w), CALL(load_right, at.z));
	else if (OP == OP_DEQUANTISE)
		x = CALL(dequantise, x, CALL(load_scales, at.w), CALL(load_right, at.z));
	else if (OP == OP_LOOKUP)
		x = CALL(look_up, x);
	else
		x = requantise4(CALL(combine, x, CALL(load_right, at.z)), args.zero, args.bounds);
	if (IN_QUADS != 0)
		store4(result_quads, at.x >> 2, x);
	else
		store(result, at.x, x.x);
}
