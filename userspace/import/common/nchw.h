/* SPDX-License-Identifier: MIT */
/*
 * Layers on channels-first tensors, [N, C, space...], as Caffe and its descendants have them.
 * Ranks must be known, but dimensions need not be. Failures go into the graph.
 */
#ifndef TRIGA_IMPORT_NCHW_H
#define TRIGA_IMPORT_NCHW_H

#include "common/formulas.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/*
 * An input that has the @stated shape until it is resized, which all axes but the channels
 * allow; a matrix of integers, such as tokens, has no channels. A stated length below 1 is dynamic.
 */
const struct triga_value *nchw_input(struct triga_graph *graph, const char *name,
				     enum triga_type type, const struct triga_shape *stated);

/* @op is a convolution or its transpose. The @weights are channels-first too. */
const struct triga_value *nchw_convolve(struct triga_graph *graph, enum triga_op op,
					const void *attrs, size_t attrs_bytes,
					const struct triga_value *x,
					const struct triga_value *weights,
					const struct triga_value *bias);

/* @keep_last: rounding up may add a window that starts after the input; its maximum is -FLT_MAX. */
const struct triga_value *nchw_pool(struct triga_graph *graph, struct triga_pool_attrs attrs,
				    const struct triga_value *x, bool keep_last);

/* The axes of @x from @axis on, times @weights [outputs, inputs] or, if @transposed, reversed. */
const struct triga_value *nchw_dense(struct triga_graph *graph, const struct triga_value *x,
				     int axis, const struct triga_value *weights, bool transposed,
				     const struct triga_value *bias);

/* @numbers, in any shape one for each channel of @x or one for all, made to broadcast to it. */
const struct triga_value *nchw_channels(struct triga_graph *graph, const struct triga_value *x,
					const struct triga_value *numbers);

/* A binary op on @x and such @numbers; @x itself if they are NULL. */
const struct triga_value *nchw_apply(struct triga_graph *graph, enum triga_binary kind,
				     const struct triga_value *x,
				     const struct triga_value *numbers);

/* (scale * x + shift) ^ power */
const struct triga_value *nchw_power(struct triga_graph *graph, const struct triga_value *x,
				     float scale, float shift, float power);

/* ShuffleNet's transposition of the channels, taken as a matrix of @groups rows. */
const struct triga_value *nchw_shuffle(struct triga_graph *graph, const struct triga_value *x,
				       int32_t groups);

/* @sizes: an int64 vector with a length for each axis after the channels. */
const struct triga_value *nchw_resize(struct triga_graph *graph,
				      const struct triga_resize_attrs *attrs,
				      const struct triga_value *x, const struct triga_value *sizes);

/* Cut @x along @axis into @count equal @parts. */
void nchw_split(struct triga_graph *graph, const struct triga_value *x, int axis, size_t count,
		const struct triga_value **parts);

/* The first @count axes are @order; the others follow as they are. */
const struct triga_value *nchw_permute(struct triga_graph *graph, const struct triga_value *x,
				       const int32_t *order, int count);

#endif
