/* SPDX-License-Identifier: MIT */
/* The operators, and what several of them share. */
#ifndef TRIGA_CPU_OPS_OPS_H
#define TRIGA_CPU_OPS_OPS_H

#include "strides.h"

extern const struct cpu_op attention_op;
extern const struct cpu_op binary_op;
extern const struct cpu_op byte_elementwise_op;
extern const struct cpu_op byte_pool_op;
extern const struct cpu_op concat_op;
extern const struct cpu_op conv_op;
extern const struct cpu_op conversion_op;
extern const struct cpu_op cumulate_op;
extern const struct cpu_op deconv_op;
extern const struct cpu_op depthwise_op;
extern const struct cpu_op grid_sample_op;
extern const struct cpu_op index_op;
extern const struct cpu_op integer_depthwise_op;
extern const struct cpu_op integer_product_op;
extern const struct cpu_op integer_winograd_op;
extern const struct cpu_op matmul_op;
extern const struct cpu_op narrow_table_op;
extern const struct cpu_op nms_op;
extern const struct cpu_op nonzero_op;
extern const struct cpu_op norm_op;
extern const struct cpu_op pad_op;
extern const struct cpu_op pool_op;
extern const struct cpu_op ranking_op;
extern const struct cpu_op reduce_op;
extern const struct cpu_op resize_op;
extern const struct cpu_op rnn_op;
extern const struct cpu_op roi_align_op;
extern const struct cpu_op scalar_op;
extern const struct cpu_op softmax_op;
extern const struct cpu_op unary_op;
extern const struct cpu_op view_op;
extern const struct cpu_op winograd_op;

/* The inputs of a conv or matmul. */
enum {
	PORT_DATA,
	PORT_WEIGHTS,
	PORT_BIAS,
	PORT_RESIDUAL
};

/* Whether all inputs up to @count, where present, and the output are float32. */
bool is_float32(const struct triga_node *node, size_t count);

static inline bool is_scaled(const struct triga_node *node)
{
	return triga_node_op(node) == TRIGA_OP_SCALED_MATMUL ||
	       triga_node_op(node) == TRIGA_OP_SCALED_CONV;
}

/* Whether @node is all float32, or a scaled product with constant weights. */
bool computes_floats(const struct triga_node *node);

/* As compiler_pack() for input @port, but a scaled conv's weights reach @pack dequantised. */
int pack_as_floats(struct compiler *compiler, struct step *step, size_t port, pack_fn pack,
		   const void *recipe, size_t recipe_bytes, uint64_t bytes, const void **packed);

bool is_host_function(const struct triga_node *node, const char *name);

/* For an operator that leaves bad input, and its message, to the reference kernel. */
int reference_prepare(struct compiler *compiler, struct step *step);
int reference_run(const struct call *call);

/* Whether index_at() can read @value. */
static inline bool is_index(const struct triga_value *value)
{
	return triga_value_type(value) == TRIGA_INT64 || triga_value_type(value) == TRIGA_INT32;
}

static inline int64_t index_at(const void *indices, size_t bytes_each, int64_t at)
{
	return bytes_each == sizeof(int64_t) ? ((const int64_t *)indices)[at] :
					       ((const int32_t *)indices)[at];
}

/* Input @port of @step; NULL if it is absent. */
static inline const struct operand *step_input(const struct step *step, size_t port)
{
	return port < step->input_count && step->inputs[port].value ? &step->inputs[port] : NULL;
}

/* NULL stays NULL. */
static inline const float *floats_at(const float *data, int64_t offset)
{
	return data ? data + offset : NULL;
}

/* The epilogue of a conv or matmul. A clip is part of it; other activations follow it. */
struct epilogue epilogue_for(const struct call *call, const struct triga_unary_attrs *activation,
			     ptrdiff_t residual_stride);

/* Apply to finished rows the @activation that an epilogue has left. */
void activate(const struct kernels *kernels, const struct triga_unary_attrs *activation, float *out,
	      size_t rows, size_t length, ptrdiff_t stride);

#endif
