// SPDX-License-Identifier: MIT
/* Matrix products. */
#include <math.h>

#include "onnx/node.h"

static const struct triga_value *lower_matmul(struct onnx_node *node)
{
	const struct triga_value *a = node_input(node, 0);

	return emit_matmul(node->graph, a, node_input(node, 1));
}

static const struct triga_value *lower_einsum(struct onnx_node *node)
{
	struct wire_span equation = node_string(node, "equation");

	node_require(node, "equation");
	for (size_t i = 0; i < node->input_count; i++)
		node_input(node, i);
	return emit_einsum(node->graph, (const char *)equation.data, equation.bytes, node->inputs,
			   node->input_count);
}

static const struct triga_value *scaled(struct onnx_node *node, const struct triga_value *x,
					float factor)
{
	struct triga_graph *graph = node->graph;

	if (!x || factor == 1)
		return x;
	if (!triga_type_is_float(triga_value_type(x)) && (factor != truncf(factor) || factor < 0))
		return node_refuse(node, "a factor of %g on integers is not supported", factor);
	return emit_with(graph, TRIGA_MUL, x, factor);
}

/* Whether @c is a constant with one number for each of the product's @columns. */
static bool is_bias(const struct triga_value *c, int64_t columns)
{
	return triga_value_is_constant(c) && rank_of(c) >= 1 && dim_of(c, -1) == columns &&
	       elements_of(c) == columns;
}

static const struct triga_value *lower_gemm(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	struct triga_matmul_attrs attrs = { .transpose_b = node_flag(node, "transB", false) };
	const struct triga_value *a = node_input_of_rank(node, 0, 2);
	const struct triga_value *b = node_input_of_rank(node, 1, 2);
	const struct triga_value *c = node_optional(node, 2);
	const struct triga_value *y;
	int64_t columns = dim_of(b, attrs.transpose_b ? 0 : 1);
	float alpha = node_float(node, "alpha", 1);
	float beta = node_float(node, "beta", 1);

	if (rank_of(c) > 2)
		return node_invalid(node, "its addend has rank %d, but the most is 2", rank_of(c));
	if (node_flag(node, "transA", false))
		a = triga_graph_add_transpose(graph, a, (const int32_t[]){ 1, 0 }, 2);
	c = beta ? scaled(node, c, beta) : NULL;
	if (alpha == 1 && is_bias(c, columns)) {
		if (rank_of(c) != 1)
			c = triga_graph_add_reshape(graph, c, TRIGA_SHAPE(columns));
		return TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &attrs, a, b, c);
	}
	y = scaled(node, TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &attrs, a, b), alpha);
	return c ? emit_binary(graph, TRIGA_ADD, y, c) : y;
}

const struct onnx_op onnx_matrix_ops[] = {
	{ "Einsum", lower_einsum },
	{ "Gemm", lower_gemm },
	{ "MatMul", lower_matmul },
	{ 0 },
};
