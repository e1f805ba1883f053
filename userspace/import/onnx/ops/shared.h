/* SPDX-License-Identifier: MIT */
/* Lowerings that the fused and quantised forms of an op share with the plain one. */
#ifndef TRIGA_ONNX_OPS_SHARED_H
#define TRIGA_ONNX_OPS_SHARED_H

#include "onnx/ops/terms.h"

/* These read the node's attributes, and take and give channels-first tensors. */
const struct triga_value *onnx_conv(struct onnx_node *node, const struct triga_value *x,
				    const struct triga_value *weights,
				    const struct triga_value *bias);
const struct triga_value *onnx_window_pool(struct onnx_node *node, const struct triga_value *x,
					   enum triga_pool_kind kind);

/* The optional list of @count numbers called @name. Returns whether it is there. */
bool onnx_read_list(struct onnx_node *node, const char *name, int32_t least, int32_t *ints,
		    int count);

/* The number of spatial axes of a convolution, with its kernel checked against the weights. */
int onnx_spatial_axes(struct onnx_node *node, const struct triga_value *x,
		      const struct triga_value *weights);

const struct triga_value *onnx_lower_gemm(struct onnx_node *node);

/* The product of two matrices less their zero points, times a float @scale, in the type of that. */
const struct triga_value *onnx_scaled_matmul(struct triga_graph *graph, const struct triga_value *a,
					     const struct triga_value *a_zero,
					     const struct triga_value *b,
					     const struct triga_value *b_zero,
					     const struct triga_value *scale);

/* An optional scale or zero point: a scalar, or else a vector before @trailing axes. */
const struct triga_value *onnx_parameter(struct triga_graph *graph,
					 const struct triga_value *parameter, int trailing);

/* Softmax or its like along @axis, with the meaning that it has in @opset. */
const struct triga_value *onnx_softmax(struct onnx_node *node, const struct triga_value *x,
				       int axis, int opset);

#endif
