/* SPDX-License-Identifier: MIT */
/* Windows that slide over the spatial axes of channels-last tensors. */
#ifndef TRIGA_IR_OPS_WINDOW_H
#define TRIGA_IR_OPS_WINDOW_H

#include "ir/ops/ops.h"

/* Check that @value is a batch, one to three spatial axes, and channels. */
int window_check_rank(const struct triga_value *value, const char *what);

/* Check what holds for any input, and make strides and dilations of 0 into 1. */
int window_check(struct triga_window *window);

/* How far a @kernel reaches along spatial @axis; unknown if the kernel is. */
int window_span(const struct triga_window *window, int axis, int64_t kernel, int64_t *span);

/* Share out @total padding, as the window's kind of SAME says. */
void window_split_padding(struct triga_window *window, int axis, int64_t total);

/*
 * Turn the spatial sizes in @shape from the input's into the output's, and make
 * the padding explicit if all sizes are known.
 */
int window_infer(struct triga_window *window, const int64_t *kernel, bool round_up,
		 struct triga_shape *shape);

/**
 * struct sweep - A static window at work.
 * @places: the tensor with a pixel for each place of the window; a convolution's output.
 * @field: the tensor that its taps fall on; a convolution's input.
 * @numbered: taps get their numbers. A pool's kernel may have too many for that.
 */
struct sweep {
	const struct triga_window *window;
	const int64_t *kernel;
	const struct triga_shape *places;
	const struct triga_shape *field;
	bool numbered;
};

enum {
	TAP_PIXEL,
	TAP_NUMBER
};

/*
 * Walk, one by one, the taps that fall inside the field at pixel @place. The offsets
 * are the pixel in the field, counted across the batch, and the tap's number in the kernel.
 *
 * Return: how many taps fall inside the field or, if @padded, inside it and its padding.
 */
double sweep_taps(const struct sweep *sweep, int64_t place, bool padded, struct walk *walk);

static inline void read_pool_kernel(const struct triga_node *node,
				    int64_t kernel[TRIGA_MAX_SPATIAL])
{
	for (int axis = 0; axis < TRIGA_MAX_SPATIAL; axis++)
		kernel[axis] = node->attrs.pool.kernel[axis];
}

/* All but the channels. */
static inline int64_t shape_pixels(const struct triga_shape *shape)
{
	return dims_product(shape->dims, shape->rank - 1);
}

#endif
