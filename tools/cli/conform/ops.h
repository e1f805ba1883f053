/* SPDX-License-Identifier: MIT */
/* Each draw_*() adds one op of @sample->kind to the sample's graph, and returns its result. */
#ifndef CLI_CONFORM_OPS_H
#define CLI_CONFORM_OPS_H

#include "sample.h"

const struct triga_value *draw_reshape(struct sample *sample);
const struct triga_value *draw_transpose(struct sample *sample);
const struct triga_value *draw_slice(struct sample *sample);
const struct triga_value *draw_broadcast(struct sample *sample);
const struct triga_value *draw_concat(struct sample *sample);
const struct triga_value *draw_pad(struct sample *sample);
const struct triga_value *draw_gather(struct sample *sample);
const struct triga_value *draw_scatter(struct sample *sample);
const struct triga_value *draw_bad_index(struct sample *sample);
const struct triga_value *draw_nonzero(struct sample *sample);

const struct triga_value *draw_unary(struct sample *sample);
const struct triga_value *draw_binary(struct sample *sample);
const struct triga_value *draw_select(struct sample *sample);
const struct triga_value *draw_cast(struct sample *sample);
const struct triga_value *draw_reduce(struct sample *sample);
const struct triga_value *draw_cumulate(struct sample *sample);
const struct triga_value *draw_topk(struct sample *sample);
const struct triga_value *draw_softmax(struct sample *sample);
const struct triga_value *draw_norm(struct sample *sample);

enum conv_kind {
	CONV_PLAIN,
	CONV_POINTWISE,
	CONV_3X3,
	CONV_DEPTHWISE,
	CONV_MULTIPLIER, /* depthwise, with several outputs for each input */
	CONV_GROUPED,
	CONV_DEEP, /* long sums, and with @large, weights of over 1 MiB */
};

enum matmul_kind {
	MATMUL_PLAIN,
	MATMUL_BATCHED,
	MATMUL_DEEP,
};

const struct triga_value *draw_conv(struct sample *sample);
const struct triga_value *draw_deconv(struct sample *sample);
const struct triga_value *draw_pool(struct sample *sample);
const struct triga_value *draw_resize(struct sample *sample);
const struct triga_value *draw_matmul(struct sample *sample);
const struct triga_value *draw_attention(struct sample *sample);

const struct triga_value *draw_quantise(struct sample *sample);
const struct triga_value *draw_dequantise(struct sample *sample);
const struct triga_value *draw_lookup(struct sample *sample);
const struct triga_value *draw_integer_binary(struct sample *sample);
const struct triga_value *draw_integer_pool(struct sample *sample);
const struct triga_value *draw_integer_conv(struct sample *sample);
const struct triga_value *draw_integer_matmul(struct sample *sample);
const struct triga_value *draw_scaled_conv(struct sample *sample);
const struct triga_value *draw_scaled_matmul(struct sample *sample);

/* The shapes of a conv or matmul, each of whose @channels sums so many @terms. */
struct product {
	struct triga_shape x, weights;
	int terms, channels;
};

/* What the float ops share with their integer forms. The window's notes go to @sample. */
struct product conv_shapes(struct sample *sample, struct triga_conv_attrs *attrs);
struct product matmul_shapes(struct sample *sample, struct triga_matmul_attrs *attrs);
struct triga_shape pool_shape(struct sample *sample, struct triga_pool_attrs *attrs);

/* These two are of @sample->type. The bias may be NULL, and the epilogue nothing. */
const struct triga_value *draw_bias(struct sample *sample, int64_t length);
const struct triga_value *add_epilogue(struct sample *sample, const struct triga_value *y);

/* The same ops on a given tensor, for graphs. */
const struct triga_value *add_reshape(struct sample *sample, const struct triga_value *x);
const struct triga_value *add_transpose(struct sample *sample, const struct triga_value *x);
const struct triga_value *add_slice(struct sample *sample, const struct triga_value *x);

/* Weights that keep a sum of @terms products as large as its inputs. */
struct range weight_range(int64_t terms);

/* @kind, with parameters if it takes any. */
struct triga_unary_attrs unary_attrs(struct sample *sample, enum triga_unary kind);

#endif
