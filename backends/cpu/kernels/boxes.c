// SPDX-License-Identifier: MIT
/* How much boxes overlap, for non-maximum suppression. */
#include "simd.h"

/* Looking whether a lane has found something is dearer than the search. */
#define BOXES_PER_LOOK ((size_t)16 * LANES)

/* The lanes beyond @count hold boxes without a size, which overlap nothing. */
SIMD_INLINE ivec overlap_lanes(const float *box, const float *others, size_t count, size_t stride,
			       float threshold)
{
	vec areas = vec_load_some(others + BOX_AREA * stride, count), sides[2], both;

	for_unrolled(size_t axis = 0; axis < 2; axis++) {
		vec low = vec_load_some(others + (BOX_LOW + axis) * stride, count);
		vec high = vec_load_some(others + (BOX_HIGH + axis) * stride, count);

		sides[axis] = vec_at_most(high, vec_splat(box[BOX_HIGH + axis])) -
			      vec_at_least(low, vec_splat(box[BOX_LOW + axis]));
	}
	both = sides[0] * sides[1];
	return (both / (box[BOX_AREA] + areas - both) > threshold) & (sides[0] > 0) &
	       (sides[1] > 0);
}

bool KERNEL(overlaps)(const float *box, const float *others, size_t count, size_t stride,
		      float threshold)
{
	for (size_t start = 0; start < count; start += BOXES_PER_LOOK) {
		ivec found = { 0 };

		for (size_t at = start; at < start + BOXES_PER_LOOK && at < count; at += LANES)
			found |= overlap_lanes(box, others + at, count - at, stride, threshold);
		if (vec_reduce(TRIGA_REDUCE_SUM, vec_select(found, vec_splat(1), vec_splat(0))) > 0)
			return true;
	}
	return false;
}
