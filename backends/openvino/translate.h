/* SPDX-License-Identifier: MIT */
/* From Triga's nodes to OpenVINO's layers. */
#ifndef OPENVINO_TRANSLATE_H
#define OPENVINO_TRANSLATE_H

#include "guards.h"

/* Returns -EOPNOTSUPP, with the reason, for a node that cannot be translated. */
int translate_check(const struct triga_node *node);

/* The room that translate_graph() needs for the weights. */
int translate_measure(const struct triga_graph *graph, bool unguarded, size_t *weight_bytes);

/* The caller frees *@xml, also after a failure. */
int translate_graph(const struct triga_graph *graph, bool unguarded, void *weights, char **xml);

/*
 * How one op is translated.
 * @data_inputs: bit i is set if input i is data, which must be float32 and not empty.
 * @check: optional; declines what the op's attributes or shapes rule out.
 */
struct translator {
	size_t attrs_bytes;
	uint32_t data_inputs;
	int (*check)(const struct triga_node *node);
	void (*emit)(struct ir *ir, const struct triga_node *node);
};

#define ALL_INPUTS UINT32_MAX

extern const struct translator translate_unary, translate_binary;
extern const struct translator translate_reshape, translate_transpose, translate_slice;
extern const struct translator translate_broadcast, translate_concat, translate_pad;
extern const struct translator translate_gather, translate_resize;
extern const struct translator translate_reduce, translate_softmax, translate_norm;
extern const struct translator translate_pool, translate_conv, translate_deconv, translate_matmul;

#define decline(...) triga_fail(-EOPNOTSUPP, __VA_ARGS__)

static inline const struct triga_shape *input_shape(const struct triga_node *node, size_t index)
{
	return triga_value_shape(triga_node_input(node, index));
}

static inline const struct triga_shape *output_shape(const struct triga_node *node)
{
	return triga_value_shape(triga_node_output(node, 0));
}

static inline int64_t max64(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

int unary_check(const struct triga_unary_attrs *attrs);
int unary_emit(struct ir *ir, const struct triga_unary_attrs *attrs, int x);

/* A slice, by axis of the layer. */
struct cut {
	int64_t starts[TRIGA_MAX_RANK];
	int64_t ends[TRIGA_MAX_RANK];
	int64_t steps[TRIGA_MAX_RANK];
};

int cut_emit(struct ir *ir, int x, int rank, const struct cut *cut);

/* The pads are by axis of the layer @x, and not negative. */
int pad_emit(struct ir *ir, int x, int rank, const int64_t *before, const int64_t *after,
	     float value);

/* The SDK reads zeros for an index out of range. This returns @code for one. */
int gather_check_indices(const struct triga_node *node, const void *indices, int code);
int gather_emit(struct ir *ir, int x, int indices, int axis);

#endif
