/* SPDX-License-Identifier: MIT */
/* The rows of table.c. */
#ifndef GPU_OPS_OPS_H
#define GPU_OPS_OPS_H

#include "planner.h"

extern const struct gpu_op gpu_op_reshape, gpu_op_transpose, gpu_op_view, gpu_op_concat;
extern const struct gpu_op gpu_op_matmul, gpu_op_conv, gpu_op_deconv;

/* For the nodes that triga_node_view() knows. */
void gpu_lower_view(struct gpu_planner *planner, const struct triga_node *node);

#endif
