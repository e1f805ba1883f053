// SPDX-License-Identifier: MIT
/* One instruction set's table. */
#include "simd.h"

const struct tuned_kernels KERNEL(kernels) = {
	.panel = PANEL,
	.moments = KERNEL(moments),
	.normalise = KERNEL(normalise),
	.norm_sums = KERNEL(norm_sums),
	.norm_gradient = KERNEL(norm_gradient),
	.clip_gradient = KERNEL(clip_gradient),
	.add_up = KERNEL(add_up),
	.depthwise = KERNEL(depthwise),
	.depthwise_sums = KERNEL(depthwise_sums),
	.max_pool = KERNEL(max_pool),
	.unpool = KERNEL(unpool),
	.weights_gradient = KERNEL(weights_gradient),
	.multiply = KERNEL(multiply),
	.transform = KERNEL(transform),
};
