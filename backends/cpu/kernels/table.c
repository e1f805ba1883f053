// SPDX-License-Identifier: MIT
/* One instruction set's table. */
#include "simd.h"

const struct kernels KERNEL(kernels) = {
	.name = SET_NAME,
	.lanes = LANES,
	.panel = PANEL,
	.tile_rows = TILE_ROWS,
	.gemm = KERNEL(gemm),
	.narrow_gemm = KERNEL(narrow_gemm),
	.widen = KERNEL(widen),
	.depthwise = KERNEL(depthwise),
	.winograd_input = KERNEL(winograd_input),
	.winograd_output = KERNEL(winograd_output),
	.unary = KERNEL(unary),
	.binary = KERNEL(binary),
	.reduce_across = KERNEL(reduce_across),
	.reduce_within = KERNEL(reduce_within),
	.dots = KERNEL(dots),
	.blend = KERNEL(blend),
	.overlaps = KERNEL(overlaps),
	.softmax = KERNEL(softmax),
	.norm = KERNEL(norm),
};
