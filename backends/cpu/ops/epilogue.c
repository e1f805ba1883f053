// SPDX-License-Identifier: MIT
/* The end of a conv or matmul. */
#include <math.h>

#include "ops.h"

struct epilogue epilogue_for(const struct call *call, const struct triga_unary_attrs *activation,
			     ptrdiff_t residual_stride)
{
	bool clamps = activation->kind == TRIGA_CLIP;

	return (struct epilogue){
		.bias = call_input(call, PORT_BIAS),
		.residual = call_input(call, PORT_RESIDUAL),
		.residual_stride = residual_stride,
		.clamps = clamps,
		.low = clamps ? activation->alpha : -INFINITY,
		.high = clamps ? activation->beta : INFINITY,
	};
}

void activate(const struct kernels *kernels, const struct triga_unary_attrs *activation, float *out,
	      size_t rows, size_t length, ptrdiff_t stride)
{
	struct rows_args args = { rows, length, out, stride, out, stride };

	if (activation->kind != TRIGA_IDENTITY && activation->kind != TRIGA_CLIP)
		kernels->unary(&args, activation);
}
