// SPDX-License-Identifier: MIT
/* Kernels that know no channels. */
#include "simd.h"

void KERNEL(clip_gradient)(const float *dy, const float *y, float low, float high,
			   struct slice elements, float *dx)
{
	for (size_t at = elements.first; at < elements.end; at += LANES) {
		size_t lanes = least(LANES, elements.end - at);
		vec passed = vec_pass_inside(vec_load(dy + at, lanes), vec_load(y + at, lanes), low,
					     high);

		vec_store(dx + at, passed, lanes);
	}
}

void KERNEL(add_up)(const float *rows, size_t count, size_t stride, struct slice columns,
		    float *sums)
{
	for (size_t at = columns.first; at < columns.end; at += LANES) {
		size_t lanes = least(LANES, columns.end - at);
		vec sum = { 0 };

		for (size_t row = 0; row < count; row++)
			sum += vec_load(rows + row * stride + at, lanes);
		vec_store(sums + at, sum, lanes);
	}
}
