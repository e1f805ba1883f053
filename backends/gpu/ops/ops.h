/* SPDX-License-Identifier: MIT */
/* The rows of table.c. */
#ifndef GPU_OPS_OPS_H
#define GPU_OPS_OPS_H

#include "planner.h"

extern const struct gpu_op gpu_op_reshape, gpu_op_transpose, gpu_op_view, gpu_op_concat;
extern const struct gpu_op gpu_op_matmul, gpu_op_conv, gpu_op_deconv;
extern const struct gpu_op gpu_op_pad, gpu_op_gather, gpu_op_pool, gpu_op_resize;
extern const struct gpu_op gpu_op_unary, gpu_op_binary, gpu_op_select, gpu_op_cast;
extern const struct gpu_op gpu_op_reduce, gpu_op_softmax, gpu_op_norm, gpu_op_attention;
extern const struct gpu_op gpu_op_quantise, gpu_op_dequantise, gpu_op_lookup;
extern const struct gpu_op gpu_op_integer_matmul, gpu_op_integer_conv;
extern const struct gpu_op gpu_op_integer_binary, gpu_op_integer_pool;

#endif
