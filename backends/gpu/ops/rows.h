/* SPDX-License-Identifier: MIT */
/* The ops that take statistics of rows. */
#ifndef GPU_OPS_ROWS_H
#define GPU_OPS_ROWS_H

#include "axes.h"
#include "kernels/rows.h"

enum {
	ROWS_RESULT,
	ROWS_SOURCE,
	ROWS_SCALE,
	ROWS_BIAS,
	ROWS_TENSORS
};

/*
 * A row spans the source's @axes. All @tensors have strides for the source's shape, and absent
 * ones no storage. Of @args, only the last four are to be set.
 */
struct gpu_row_work {
	const char *name;
	int kind;
	uint32_t axes;
	struct gpu_tensor tensors[ROWS_TENSORS];
	struct rows_args args;
};

void gpu_emit_rows(struct gpu_planner *planner, struct gpu_row_work *work);

void gpu_reduce(struct gpu_planner *planner, const struct triga_reduce_attrs *attrs, uint32_t axes,
		const struct gpu_tensor *source, const struct gpu_tensor *result);

#endif
