/* SPDX-License-Identifier: MIT */
/*
 * From the sums of a quad of columns to their results. It follows DECLARE_KERNEL.
 *
 * An integer product multiplies in float32 as well, at which GPUs are fastest. Up to EXACT_TERMS
 * terms, each sum is a whole number below 2^24, and so is exact in any order. Beyond that the sums
 * are carried over into words, which wrap round.
 */
#include "epilogue.h"

#ifdef INTEGER
#include "rounding.h"

CONSTANT(INTEGER_RESULT, RESULT);

#define sum4 uint4
#define to_sum4(x) to_uint4(to_int4(x))

STRUCT(ending) {
	uint4 sum_bias;
	float4 scale;
	float4 bias;
	float zero;
};

/* Columns past the end repeat the last. */
FUNCTION(uint4, load_sum_bias, int group, int quad)
{
	int4 at = min(4 * quad + make_int4(0, 1, 2, 3), args.columns - 1);

	if (args.has_sum_bias == 0)
		return make_uint4(0u);
	at += args.bias_stride != 0 ? group * args.columns : 0;
	return make_uint4(sum_bias[at.x], sum_bias[at.y], sum_bias[at.z], sum_bias[at.w]);
}

FUNCTION(ending, ending_of, int group, int quad)
{
	int index = group * args.bias_stride + quad;
	ending end;

	end.sum_bias = CALL(load_sum_bias, group, quad);
	end.scale = parameters[SCALES_OFFSET + index];
	end.bias = CALL(load_bias, index);
	end.zero = parameters[0].y;
	return end;
}

FUNCTION(void, conclude, ending end, uint4 sums, int column, int output_at, int residual_at)
{
	float4 x;

	sums += end.sum_bias;
	if (RESULT == RESULT_SUMS) {
		for (int i = 0; i < min(4, args.columns - column); i++) {
			result_sums[output_at + column + i] = sums.x;
			sums = sums.yzwx;
		}
		return;
	}
	x = to_float4(to_int4(sums)) * end.scale;
	if (RESULT == RESULT_BYTES)
		x = requantise4(x, end.zero, args.bounds);
	else
		x += end.bias;
	CALL(finish, x, column, output_at, residual_at);
}
#else
#define sum4 float4
#define to_sum4(x) (x)
#define ending float4

FUNCTION(ending, ending_of, int group, int quad)
{
	return CALL(load_bias, group * args.bias_stride + quad);
}

FUNCTION(void, conclude, ending end, float4 sums, int column, int output_at, int residual_at)
{
	CALL(finish, sums + end, column, output_at, residual_at);
}
#endif
