// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The only file that is compiled for floating point. */
#include "softnpu.h"

void softnpu_compute(enum template_npu_op op, void *a, const void *b, u32 count)
{
	const float *right = b;
	float *left = a;

	for (u32 i = 0; i < count; i++) {
		if (op == TEMPLATE_NPU_ADD)
			left[i] += right[i];
		else if (op == TEMPLATE_NPU_MULTIPLY)
			left[i] *= right[i];
		else if (left[i] < 0)
			left[i] = 0;
	}
}
