// SPDX-License-Identifier: MIT
/* One instruction set's table. */
#include "simd.h"

const struct kernels KERNEL(kernels) = {
	.name = SET_NAME,
	.lanes = LANES,
	.panel = PANEL,
	.tile_rows = TILE_ROWS,
	.gemm = SHARED_KERNEL(gemm),
	.narrow_gemm = KERNEL(narrow_gemm),
	.widen = KERNEL(widen),
	.depthwise = SHARED_KERNEL(depthwise),
	.winograd_input = SHARED_KERNEL(winograd_input),
	.winograd_output = SHARED_KERNEL(winograd_output),
	.unary = KERNEL(unary),
	.binary = KERNEL(binary),
	.reduce_across = KERNEL(reduce_across),
	.reduce_within = KERNEL(reduce_within),
	.dots = KERNEL(dots),
	.blend = KERNEL(blend),
	.overlaps = SHARED_KERNEL(overlaps),
	.softmax = SHARED_KERNEL(softmax),
	.norm = SHARED_KERNEL(norm),
};
