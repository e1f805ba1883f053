/* SPDX-License-Identifier: MIT */
/* The end of a product: activation(sum + bias + residual). It follows DECLARE_KERNEL. */
#include "unary.h"

CONSTANT(EPILOGUE_ACTIVATION, ACTIVATION);
CONSTANT(EPILOGUE_BIAS, HAS_BIAS);
CONSTANT(EPILOGUE_RESIDUAL, HAS_RESIDUAL);
CONSTANT(EPILOGUE_QUADS, IN_QUADS);

int locate(int4 place, int image, int y, int x)
{
	return place.x + image * place.y + y * place.z + x * place.w;
}

FUNCTION(float4, load_bias, int index)
{
	if (HAS_BIAS == 0)
		return ZERO4;
	return load4(bias, args.bias_offset + index);
}

FUNCTION(float, activate, float x)
{
	return unary(ACTIVATION, x, args.alpha, args.beta);
}

FUNCTION(void, finish_one, float sum, int output_at, int residual_at)
{
	if (HAS_RESIDUAL != 0)
		sum += load(residual, residual_at);
	store(result, output_at, CALL(activate, sum));
}

/* Four channels from @column on, of the pixel that lies at @output_at and @residual_at. */
FUNCTION(void, finish, float4 sum, int column, int output_at, int residual_at)
{
	output_at += column;
	residual_at += column;
	if (IN_QUADS != 0) {
		if (HAS_RESIDUAL != 0)
			sum += load4(residual_quads, residual_at >> 2);
		sum = make_float4(CALL(activate, sum.x), CALL(activate, sum.y),
				  CALL(activate, sum.z), CALL(activate, sum.w));
		store4(result_quads, output_at >> 2, sum);
		return;
	}
	for (int i = 0; i < min(4, args.columns - column); i++) {
		CALL(finish_one, sum.x, output_at + i, residual_at + i);
		sum = sum.yzwx;
	}
}
