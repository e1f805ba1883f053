// SPDX-License-Identifier: MIT
/* Which operator computes a node. */
#include <string.h>

#include "ops.h"

#define MAX_CANDIDATES 3

/* The first that takes a node gets it. */
static const struct cpu_op *const candidates[][MAX_CANDIDATES] = {
	[TRIGA_OP_RESHAPE] = { &view_op },
	[TRIGA_OP_TRANSPOSE] = { &view_op },
	[TRIGA_OP_SLICE] = { &view_op },
	[TRIGA_OP_BROADCAST] = { &view_op },
	[TRIGA_OP_CONCAT] = { &concat_op },
	[TRIGA_OP_PAD] = { &pad_op },
	[TRIGA_OP_GATHER] = { &narrow_table_op, &index_op },
	[TRIGA_OP_SCATTER] = { &index_op },
	[TRIGA_OP_UNARY] = { &unary_op, &scalar_op },
	[TRIGA_OP_BINARY] = { &binary_op, &scalar_op },
	[TRIGA_OP_SELECT] = { &scalar_op },
	[TRIGA_OP_CAST] = { &scalar_op },
	[TRIGA_OP_REDUCE] = { &reduce_op, &ranking_op },
	[TRIGA_OP_CUMULATE] = { &cumulate_op },
	[TRIGA_OP_TOPK] = { &ranking_op },
	[TRIGA_OP_POOL] = { &pool_op, &byte_pool_op },
	[TRIGA_OP_MATMUL] = { &matmul_op },
	[TRIGA_OP_CONV] = { &depthwise_op, &winograd_op, &conv_op },
	[TRIGA_OP_DECONV] = { &deconv_op },
	[TRIGA_OP_RESIZE] = { &resize_op },
	[TRIGA_OP_NONZERO] = { &nonzero_op },
	[TRIGA_OP_HOST] = { &nms_op, &roi_align_op },
	[TRIGA_OP_SOFTMAX] = { &softmax_op },
	[TRIGA_OP_NORM] = { &norm_op },
	[TRIGA_OP_ATTENTION] = { &attention_op },
	[TRIGA_OP_QUANTISE] = { &conversion_op },
	[TRIGA_OP_DEQUANTISE] = { &conversion_op },
	[TRIGA_OP_INTEGER_MATMUL] = { &integer_product_op },
	[TRIGA_OP_INTEGER_CONV] = { &integer_depthwise_op, &integer_winograd_op,
				    &integer_product_op },
	[TRIGA_OP_INTEGER_BINARY] = { &byte_elementwise_op },
	[TRIGA_OP_INTEGER_POOL] = { &byte_pool_op },
	[TRIGA_OP_LOOKUP] = { &byte_elementwise_op },
	[TRIGA_OP_SCALED_MATMUL] = { &matmul_op },
	[TRIGA_OP_SCALED_CONV] = { &depthwise_op, &winograd_op, &conv_op },
	[TRIGA_OP_RNN] = { &rnn_op },
	[TRIGA_OP_GRID_SAMPLE] = { &grid_sample_op },
};

/* A concat may have empty parts, such as a cache that starts with nothing. */
static bool has_empty_tensor(const struct triga_node *node)
{
	size_t inputs = triga_node_op(node) == TRIGA_OP_CONCAT ? 0 : triga_node_input_count(node);

	for (size_t i = 0; i < inputs; i++) {
		if (triga_shape_elements(input_shape(node, i)) == 0)
			return true;
	}
	return triga_shape_elements(output_shape(node)) == 0;
}

const struct cpu_op *op_choose(const struct cpu_backend *backend, const struct triga_node *node)
{
	size_t op = triga_node_op(node);

	if (op >= ARRAY_SIZE(candidates) || has_empty_tensor(node))
		return &reference_op;
	for (int i = 0; i < MAX_CANDIDATES && candidates[op][i]; i++) {
		if (!candidates[op][i]->takes || candidates[op][i]->takes(backend, node))
			return candidates[op][i];
	}
	return &reference_op;
}

bool is_host_function(const struct triga_node *node, const char *name)
{
	const struct triga_host_attrs *attrs = triga_node_attrs(node);

	return !strncmp(attrs->function, name, sizeof(attrs->function));
}

bool is_float32(const struct triga_node *node, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct triga_value *input = triga_node_input(node, i);

		if (input && triga_value_type(input) != TRIGA_FLOAT32)
			return false;
	}
	return triga_value_type(triga_node_output(node, 0)) == TRIGA_FLOAT32;
}
