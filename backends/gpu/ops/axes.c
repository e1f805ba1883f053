// SPDX-License-Identifier: MIT
#include "axes.h"

static bool continues(const struct gpu_axis *inner, const struct gpu_axis *outer)
{
	for (int view = 0; view < GPU_SLOTS; view++) {
		if (outer->strides[view] != inner->length * inner->strides[view])
			return false;
	}
	return true;
}

struct gpu_axes gpu_axes_of(const struct triga_shape *shape, uint32_t chosen, uint32_t apart,
			    const struct triga_view *views, int view_count)
{
	struct gpu_axes axes = { .axis[0].length = 1 };
	bool may_merge = false;

	for (int number = shape->rank - 1; number >= 0; number--) {
		struct gpu_axis axis = { number, shape->dims[number] };
		bool is_apart = apart >> number & 1;

		if (!(chosen >> number & 1) || (axis.length == 1 && !is_apart))
			continue;
		for (int view = 0; view < view_count; view++)
			axis.strides[view] = views[view].strides[number];
		if (may_merge && !is_apart && continues(&axes.axis[axes.rank - 1], &axis))
			axes.axis[axes.rank - 1].length *= axis.length;
		else
			axes.axis[axes.rank++] = axis;
		may_merge = !is_apart;
	}
	axes.rank = axes.rank ?: 1;
	return axes;
}

int64_t gpu_axes_elements(const struct gpu_axes *axes)
{
	int64_t elements = 1;

	for (int i = 0; i < axes->rank; i++)
		elements *= axes->axis[i].length;
	return elements;
}

bool gpu_axes_aligned(const struct gpu_axes *axes, int first, int view)
{
	for (int i = first; i < axes->rank; i++) {
		if (axes->axis[i].strides[view] % 4)
			return false;
	}
	return true;
}

bool gpu_axes_have_quads(const struct gpu_axes *axes, int view, int64_t offset)
{
	const struct gpu_axis *inner = &axes->axis[0];

	return inner->strides[view] == 1 && !(inner->length % 4) && !(offset % 4) &&
	       gpu_axes_aligned(axes, 1, view);
}

void gpu_axes_widen(struct gpu_axes *axes)
{
	axes->axis[0].length /= 4;
	for (int view = 0; view < GPU_SLOTS; view++)
		axes->axis[0].strides[view] *= 4;
}

int gpu_axes_write(const struct gpu_axes *axes, int4 *lengths, int4 *strides)
{
	for (int i = 0; i < axes->rank; i++) {
		lengths[i][0] = axes->axis[i].length;
		for (int view = 0; view < 4; view++)
			strides[i][view] = axes->axis[i].strides[view];
	}
	return axes->rank;
}

void gpu_emit_items(struct gpu_planner *planner, struct gpu_launch *launch, int64_t items)
{
	int32_t threads = gpu_plain_threads(planner->traits);

	launch->constants[GROUP_THREADS] = threads;
	launch->groups = DIV_ROUND_UP(items, threads);
	gpu_emit(planner, launch);
}

struct gpu_tensor gpu_scratch(struct gpu_planner *planner, int64_t bytes)
{
	return gpu_new_tensor(planner, GPU_HOME_ARENA, 0, TRIGA_UINT8, TRIGA_SHAPE(bytes));
}
