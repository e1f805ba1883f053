// SPDX-License-Identifier: MIT
/* From an op's number, or a host function's name, to its descriptor. */
#include <string.h>

#include "ir/ops/ops.h"

static const struct op_descriptor *const host_functions[] = {
	&op_nms,	 &op_roi_align, &op_roi_pool,	&op_dft,
	&op_determinant, &op_sort_rows, &op_delta_rule,
};

static int refuse_host_function(struct triga_node *node)
{
	const struct triga_host_attrs *attrs = &node->attrs.host;

	return triga_fail(-EOPNOTSUPP, "Triga %s has no host function \"%.*s\"", triga_version(),
			  (int)sizeof(attrs->function), attrs->function);
}

/* Stands for a function that is not in the table. */
static const struct op_descriptor op_host = {
	.name = "host",
	.attrs_bytes = sizeof(struct triga_host_attrs),
	.max_inputs = ANY_INPUT_COUNT - 1,
	.outputs = 1,
	.infer = refuse_host_function,
};

static const struct op_descriptor *const ops[] = {
	[TRIGA_OP_RESHAPE] = &op_reshape,
	[TRIGA_OP_TRANSPOSE] = &op_transpose,
	[TRIGA_OP_SLICE] = &op_slice,
	[TRIGA_OP_BROADCAST] = &op_broadcast,
	[TRIGA_OP_CONCAT] = &op_concat,
	[TRIGA_OP_PAD] = &op_pad,
	[TRIGA_OP_GATHER] = &op_gather,
	[TRIGA_OP_SCATTER] = &op_scatter,
	[TRIGA_OP_UNARY] = &op_unary,
	[TRIGA_OP_BINARY] = &op_binary,
	[TRIGA_OP_SELECT] = &op_select,
	[TRIGA_OP_CAST] = &op_cast,
	[TRIGA_OP_SHAPE] = &op_shape,
	[TRIGA_OP_IOTA] = &op_iota,
	[TRIGA_OP_REDUCE] = &op_reduce,
	[TRIGA_OP_CUMULATE] = &op_cumulate,
	[TRIGA_OP_TOPK] = &op_topk,
	[TRIGA_OP_POOL] = &op_pool,
	[TRIGA_OP_MATMUL] = &op_matmul,
	[TRIGA_OP_CONV] = &op_conv,
	[TRIGA_OP_DECONV] = &op_deconv,
	[TRIGA_OP_RESIZE] = &op_resize,
	[TRIGA_OP_NONZERO] = &op_nonzero,
	[TRIGA_OP_HOST] = &op_host,
	[TRIGA_OP_SOFTMAX] = &op_softmax,
	[TRIGA_OP_NORM] = &op_norm,
	[TRIGA_OP_ATTENTION] = &op_attention,
	[TRIGA_OP_IF] = &op_if,
	[TRIGA_OP_ELSE] = &op_else,
	[TRIGA_OP_END_IF] = &op_end_if,
	[TRIGA_OP_LOOP] = &op_loop,
	[TRIGA_OP_CARRY] = &op_carry,
	[TRIGA_OP_NEXT] = &op_next,
	[TRIGA_OP_END_LOOP] = &op_end_loop,
	[TRIGA_OP_RESULT] = &op_result,
	[TRIGA_OP_QUANTISE] = &op_quantise,
	[TRIGA_OP_DEQUANTISE] = &op_dequantise,
	[TRIGA_OP_BITCAST] = &op_bitcast,
	[TRIGA_OP_RANDOM] = &op_random,
	[TRIGA_OP_GRID_SAMPLE] = &op_grid_sample,
	[TRIGA_OP_POOL_INDICES] = &op_pool_indices,
	[TRIGA_OP_RNN] = &op_rnn,
	[TRIGA_OP_INTEGER_MATMUL] = &op_integer_matmul,
	[TRIGA_OP_INTEGER_CONV] = &op_integer_conv,
	[TRIGA_OP_INTEGER_BINARY] = &op_integer_binary,
	[TRIGA_OP_INTEGER_POOL] = &op_integer_pool,
	[TRIGA_OP_LOOKUP] = &op_lookup,
	[TRIGA_OP_SCALED_MATMUL] = &op_scaled_matmul,
	[TRIGA_OP_SCALED_CONV] = &op_scaled_conv,
	[TRIGA_OP_PROGRAM] = &op_program,
};

const struct op_descriptor *op_find(enum triga_op op)
{
	return (size_t)op < ARRAY_SIZE(ops) ? ops[op] : NULL;
}

const struct op_descriptor *op_host_function(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(host_functions); i++) {
		if (!strncmp(name, host_functions[i]->name, HOST_NAME_BYTES))
			return host_functions[i];
	}
	return op_custom(name);
}

const struct op_descriptor *op_of(const struct triga_node *node)
{
	const struct op_descriptor *function =
		node->op == TRIGA_OP_HOST ? op_host_function(node->attrs.host.function) : NULL;

	return function ? function : ops[node->op];
}

struct triga_unary_attrs *node_activation(struct triga_node *node)
{
	if (plain_op(node) == TRIGA_OP_CONV)
		return &node->attrs.conv.activation;
	return plain_op(node) == TRIGA_OP_MATMUL ? &node->attrs.matmul.activation : NULL;
}

const char *triga_op_name(enum triga_op op)
{
	return op_find(op) ? op_find(op)->name : "unknown";
}
