// SPDX-License-Identifier: MIT
/* One instruction set's table. */
#include "bytes.h"

const struct byte_kernels KERNEL(byte_kernels) = {
	.name = SET_NAME,
	.lanes = LANES,
	.panel = PANEL,
	.tile_rows = BYTE_ROWS,
	.group = GROUP,
	.a_bytes = A_BYTES,
	.a_is_signed = A_IS_SIGNED,
	.tap_mask = TAP_MASK,
	.pairs_taps = PAIRS_TAPS,
	.for_small_weights = FOR_SMALL_WEIGHTS,
	.gemm = KERNEL(byte_gemm),
	.copy = KERNEL(byte_copy),
#ifdef HAS_WINOGRAD
	.spread = KERNEL(byte_spread),
	.winograd = KERNEL(byte_winograd),
#endif
	.depthwise = BASE_KERNEL(byte_depthwise),
	.mean = BASE_KERNEL(byte_mean),
	.maximum = BASE_KERNEL(byte_maximum),
	.binary = BASE_KERNEL(byte_binary),
	.quantise = BASE_KERNEL(quantise),
	.dequantise = BASE_KERNEL(dequantise),
};
