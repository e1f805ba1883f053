/* SPDX-License-Identifier: MIT */
/* Each of these draws one op of @sample->kind into the sample's graph, and returns its result. */
#ifndef CLI_CONFORM_OPS_H
#define CLI_CONFORM_OPS_H

#include "sample.h"

typedef const struct triga_value *draw_fn(struct sample *sample);

draw_fn draw_reshape, draw_transpose, draw_slice, draw_broadcast, draw_concat, draw_pad;
draw_fn draw_gather, draw_scatter, draw_bad_index, draw_nonzero;

draw_fn draw_unary, draw_binary, draw_select, draw_cast;
draw_fn draw_reduce, draw_cumulate, draw_topk, draw_softmax, draw_norm;

enum conv_kind {
	CONV_PLAIN,
	CONV_POINTWISE,
	CONV_3X3,
	CONV_DEPTHWISE,
	CONV_GROUPED,
	CONV_DEEP, /* long sums, and with @large, weights of over 1 MiB */
};

enum matmul_kind {
	MATMUL_PLAIN,
	MATMUL_BATCHED,
	MATMUL_DEEP,
};

draw_fn draw_conv, draw_deconv, draw_pool, draw_resize, draw_matmul, draw_attention;

/* The same ops on a given float32 or other tensor, for graphs. */
const struct triga_value *add_reshape(struct sample *sample, const struct triga_value *x);
const struct triga_value *add_transpose(struct sample *sample, const struct triga_value *x);
const struct triga_value *add_slice(struct sample *sample, const struct triga_value *x);

/* Weights that keep a sum of @terms products as large as its inputs. */
struct range weight_range(int64_t terms);

/* @kind, with parameters if it takes any. */
struct triga_unary_attrs unary_attrs(struct sample *sample, enum triga_unary kind);

#endif
