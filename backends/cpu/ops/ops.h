/* SPDX-License-Identifier: MIT */
/* The operators, and what several of them share. */
#ifndef TRIGA_CPU_OPS_OPS_H
#define TRIGA_CPU_OPS_OPS_H

#include "strides.h"

extern const struct cpu_op attention_op;
extern const struct cpu_op binary_op;
extern const struct cpu_op concat_op;
extern const struct cpu_op conv_op;
extern const struct cpu_op deconv_op;
extern const struct cpu_op depthwise_op;
extern const struct cpu_op matmul_op;
extern const struct cpu_op norm_op;
extern const struct cpu_op pad_op;
extern const struct cpu_op pool_op;
extern const struct cpu_op reduce_op;
extern const struct cpu_op resize_op;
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
