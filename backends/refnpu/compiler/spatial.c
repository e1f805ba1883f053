// SPDX-License-Identifier: MIT
#include "spatial.h"

#define MAX_STEP 4096

int spatial_check(const struct triga_node *node, const struct triga_window *window,
		  const int64_t *kernel, int64_t depth)
{
	const struct triga_shape *shape = input_shape(node, 0);
	int64_t taps = 1, span = 1;

	if (shape->rank != 3 && shape->rank != 4)
		return DECLINE("its windows have one or two axes, not %d", shape->rank - 2);
	for (int axis = 0; axis < shape->rank - 2; axis++) {
		if (window->before[axis] < 0 || window->before[axis] > MAX_STEP ||
		    window->strides[axis] > MAX_STEP || window->dilations[axis] > MAX_STEP)
			return DECLINE("its strides, dilations and pads are from 0 to %d",
				       MAX_STEP);
		if (kernel[axis] > MAX_DIM)
			return DECLINE("its windows are at most %d long", MAX_DIM);
		taps *= kernel[axis];
		span *= smaller((kernel[axis] - 1) * larger(window->dilations[axis], 1) + 1,
				shape->dims[axis + 1]);
	}
	if (!window_fits(node, taps, span, depth))
		return DECLINE("the window does not fit its SRAM");
	return 0;
}

struct refnpu_window spatial_window(int axes, const struct triga_window *window,
				    const int64_t *kernel)
{
	struct refnpu_window device = { { 1, 1 }, { 1, 1 }, { 1, 1 } };

	for (int axis = 0; axis < axes; axis++) {
		int side = 2 - axes + axis;

		device.size[side] = kernel[axis];
		device.stride[side] = larger(window->strides[axis], 1);
		device.dilation[side] = larger(window->dilations[axis], 1);
		device.pad[side] = window->before[axis];
	}
	return device;
}

struct ref spatial_ref(struct ref ref)
{
	return ref.shape.rank == 3 ? ref_pick(ref, REFNPU_RANK, (int[]){ 0, -1, 1, 2 }) : ref;
}
