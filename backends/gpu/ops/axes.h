/* SPDX-License-Identifier: MIT */
/* The axes along which a kernel walks several strided tensors at once. */
#ifndef GPU_OPS_AXES_H
#define GPU_OPS_AXES_H

#include "kernels/shared.h"
#include "planner.h"

#define ALL_AXES UINT32_MAX

struct gpu_axis {
	int number; /* in the shape; of merged axes, the innermost */
	int64_t length;
	int64_t strides[GPU_SLOTS];
};

/* From the innermost. There is always one. */
struct gpu_axes {
	int rank;
	struct gpu_axis axis[TRIGA_MAX_RANK];
};

/*
 * The axes of @shape that have their bit in @chosen. Unless they have it in @apart too, those of
 * length 1 are dropped, and neighbours are merged if all @views allow it.
 */
struct gpu_axes gpu_axes_of(const struct triga_shape *shape, uint32_t chosen, uint32_t apart,
			    const struct triga_view *views, int view_count);

int64_t gpu_axes_elements(const struct gpu_axes *axes);

/* Whether the strides of @view along the axes from @first on are multiples of 4. */
bool gpu_axes_aligned(const struct gpu_axes *axes, int first, int view);

/* Whether @view, which starts at @offset, can be reached four at a time along axis 0. */
bool gpu_axes_have_quads(const struct gpu_axes *axes, int view, int64_t offset);

/* Make one step along axis 0 cover four elements. */
void gpu_axes_widen(struct gpu_axes *axes);

/* Fill in the arguments that kernels/walk.h reads, for the first four views. Returns the rank. */
int gpu_axes_write(const struct gpu_axes *axes, int4 *lengths, int4 *strides);

/* Emit @launch with a thread for each of @items, in groups that do not work together. */
void gpu_emit_items(struct gpu_planner *planner, struct gpu_launch *launch, int64_t items);

/* A temporary of @bytes, which kernels may use in any type. */
struct gpu_tensor gpu_scratch(struct gpu_planner *planner, int64_t bytes);

static inline int64_t min64(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

#endif
