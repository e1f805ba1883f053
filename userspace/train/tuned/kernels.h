/* SPDX-License-Identifier: MIT */
/* The inner loops, which kernels/ has once for all instruction sets. Channels are last. */
#ifndef TUNED_KERNELS_H
#define TUNED_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct extent {
	int64_t in, out, kernel, stride, dilation, before;
};

#define ONE_POSITION ((struct extent){ 1, 1, 1, 1, 1, 0 })

/* The sizes of a convolution or a pool, which has a group for each channel. */
struct window {
	int64_t images, in_channels, out_channels, groups;
	struct extent height, width;
};

/*
 * A batch norm of rows of @channels: y = (x - mean) * factor + bias + residual, within the bounds.
 * With g = @dy where y was inside of them, dx = (g - drift - (x - mean) * slope) * factor.
 */
struct norm {
	size_t channels;
	const float *x, *residual, *dy;
	const float *mean, *factor, *bias, *drift, *slope;
	float *out;
	bool clips;
	float low, high;
};

/* The rows from @first to before @end. */
struct slice {
	size_t first, end;
};

/* @weights are [taps, channels]. @choices say which tap each pooled number came from. */
struct sweep_data {
	const float *source, *weights, *bias, *dy, *choices;
	float *target, *new_choices, *sums;
};

/* A step from a pixel's tap to the next, down or right. */
struct tap_axis {
	int64_t count, tap_step, source_step;
};

/* Pixels of one row that use the same taps. Places and steps count floats, or else taps. */
struct sweep {
	struct sweep_data data;
	size_t channels, pixels;
	int64_t source, source_step, target, target_step, tap;
	struct tap_axis down, right;
};

/* A block of the weights' gradient of one group, summed over some of the output's pixels. */
struct weights_block {
	const struct window *window;
	const float *x, *dy; /* from the group's first channel */
	float *out; /* the group's matrix: a row for each output channel */
	struct slice pixels, rows, columns;
};

/* @out is @a times @b, or @adds that to what it has. The rows of @b hold whole vectors. */
struct product {
	size_t rows, columns, depth;
	const float *a, *b;
	float *out;
	size_t a_row_step, a_depth_step, b_stride, out_stride;
	bool adds;
};

#define MOST_LANES 16

/* Winograd's sizes, along each of two axes. */
#define KERNEL_SIDE 3
#define TILE_SIDE 4
#define POINTS (TILE_SIDE + KERNEL_SIDE - 1)

/* From the pixels of a patch to its points, or back. */
enum transform {
	FROM_INPUT,
	FROM_OUTPUT,
	FROM_WEIGHTS,
	TO_OUTPUT,
	TO_WEIGHTS,
};

/* @channels are whole vectors. Bit (row * POINTS + column) of @inside is clear in the padding. */
struct patch {
	size_t channels, point_step;
	int64_t first_pixel, row_step, column_step;
	uint64_t inside;
};

/**
 * struct tuned_kernels - One instruction set's.
 * @panel: how many columns @weights_gradient takes at a time.
 * @moments: @sums is two rows of zeros. They get the means less the first row of x, and the sums of
 *	squares round the means.
 * @normalise: y to @norm->out.
 * @norm_sums: add the sums of g, and of g * (x - mean), to the two rows of @sums.
 * @norm_gradient: dx to @norm->out.
 * @clip_gradient: @dy where @y is between the bounds, and else 0.
 * @add_up: the sums of @columns over @count rows that lie @stride apart.
 * @depthwise: from the source, the weights and any bias to the target.
 * @depthwise_sums: add products of the source and dy, which is like a target, to the taps' sums.
 * @max_pool: from the source to the target and the new choices.
 * @unpool: the target gets those of the source's numbers whose choices name the tap.
 * @weights_gradient: see &struct weights_block.
 * @multiply: see &struct product.
 * @transform: one patch.
 */
struct tuned_kernels {
	size_t panel;
	void (*moments)(const struct norm *norm, struct slice rows, float *sums);
	void (*normalise)(const struct norm *norm, struct slice rows, float *unused);
	void (*norm_sums)(const struct norm *norm, struct slice rows, float *sums);
	void (*norm_gradient)(const struct norm *norm, struct slice rows, float *unused);
	void (*clip_gradient)(const float *dy, const float *y, float low, float high,
			      struct slice elements, float *dx);
	void (*add_up)(const float *rows, size_t count, size_t stride, struct slice columns,
		       float *sums);
	void (*depthwise)(const struct sweep *sweep);
	void (*depthwise_sums)(const struct sweep *sweep);
	void (*max_pool)(const struct sweep *sweep);
	void (*unpool)(const struct sweep *sweep);
	void (*weights_gradient)(const struct weights_block *block);
	void (*multiply)(const struct product *product);
	void (*transform)(enum transform kind, const struct patch *patch, const float *from,
			  float *to);
};

extern const struct tuned_kernels tuned_kernels_avx512, tuned_kernels_avx2;
extern const struct tuned_kernels tuned_kernels_neon, tuned_kernels_portable;

static inline int64_t least(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static inline int64_t most(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

static inline int64_t divide_up(int64_t a, int64_t b)
{
	return (a + b - 1) / b;
}

static inline int64_t taps_of(const struct window *window)
{
	return window->height.kernel * window->width.kernel;
}

/* Where @tap of output @position reads; it may be in the padding. */
static inline int64_t extent_at(const struct extent *extent, int64_t position, int64_t tap)
{
	return position * extent->stride + tap * extent->dilation - extent->before;
}

#endif
