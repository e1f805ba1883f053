// SPDX-License-Identifier: MIT
/* The ops that a GPU has. */
#include "ops.h"

static const struct gpu_op *const ops[] = {
	[TRIGA_OP_RESHAPE] = &gpu_op_reshape,
	[TRIGA_OP_TRANSPOSE] = &gpu_op_transpose,
	[TRIGA_OP_SLICE] = &gpu_op_view,
	[TRIGA_OP_BROADCAST] = &gpu_op_view,
	[TRIGA_OP_CONCAT] = &gpu_op_concat,
	[TRIGA_OP_MATMUL] = &gpu_op_matmul,
	[TRIGA_OP_CONV] = &gpu_op_conv,
	[TRIGA_OP_DECONV] = &gpu_op_deconv,
	[TRIGA_OP_PAD] = &gpu_op_pad,
	[TRIGA_OP_GATHER] = &gpu_op_gather,
	[TRIGA_OP_UNARY] = &gpu_op_unary,
	[TRIGA_OP_BINARY] = &gpu_op_binary,
	[TRIGA_OP_SELECT] = &gpu_op_select,
	[TRIGA_OP_CAST] = &gpu_op_cast,
	[TRIGA_OP_REDUCE] = &gpu_op_reduce,
	[TRIGA_OP_POOL] = &gpu_op_pool,
	[TRIGA_OP_RESIZE] = &gpu_op_resize,
	[TRIGA_OP_SOFTMAX] = &gpu_op_softmax,
	[TRIGA_OP_NORM] = &gpu_op_norm,
	[TRIGA_OP_ATTENTION] = &gpu_op_attention,
	[TRIGA_OP_QUANTISE] = &gpu_op_quantise,
	[TRIGA_OP_DEQUANTISE] = &gpu_op_dequantise,
	[TRIGA_OP_INTEGER_MATMUL] = &gpu_op_integer_matmul,
	[TRIGA_OP_INTEGER_CONV] = &gpu_op_integer_conv,
	[TRIGA_OP_INTEGER_BINARY] = &gpu_op_integer_binary,
	[TRIGA_OP_INTEGER_POOL] = &gpu_op_integer_pool,
	[TRIGA_OP_LOOKUP] = &gpu_op_lookup,
	[TRIGA_OP_SCALED_MATMUL] = &gpu_op_matmul,
	[TRIGA_OP_SCALED_CONV] = &gpu_op_conv,
};

const struct gpu_op *gpu_op_find(enum triga_op op)
{
	return op < ARRAY_SIZE(ops) ? ops[op] : NULL;
}

int gpu_decline_type(enum triga_type type)
{
	return triga_fail(-EOPNOTSUPP, "it does not compute in %s", triga_type_name(type));
}

static bool is_among(enum triga_type type, enum gpu_types types)
{
	if (types == GPU_TYPES_REAL)
		return gpu_is_real(type);
	return gpu_is_held(type) || (types == GPU_TYPES_ANY && type <= TRIGA_BOOL);
}

static int check_value(const struct gpu_traits *traits, const struct triga_value *value,
		       enum gpu_types types)
{
	enum triga_type type = triga_value_type(value);

	if (!value)
		return 0;
	if (!is_among(type, types))
		return gpu_decline_type(type);
	return gpu_check_size(traits, triga_value_shape(value), type);
}

int gpu_supports(const struct gpu_traits *traits, const struct triga_node *node)
{
	const struct gpu_op *op = gpu_op_find(triga_node_op(node));
	int err;

	if (!op || !triga_node_attrs_fit(node, op->attrs_bytes))
		return triga_fail(-EOPNOTSUPP, "it has no kernel for this %s",
				  triga_node_type(node));
	err = check_value(traits, triga_node_output(node, 0), op->types);
	for (size_t i = 0; i < triga_node_input_count(node) && !err; i++)
		err = check_value(traits, triga_node_input(node, i), i ? GPU_TYPES_ANY : op->types);
	return err || !op->check ? err : op->check(traits, node);
}
