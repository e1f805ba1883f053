// SPDX-License-Identifier: MIT
/* Matrix products. */
#include <math.h>

#include "onnx/ops/shared.h"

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

static const struct triga_value *scaled(struct triga_graph *graph, const struct triga_value *x,
					float factor)
{
	return x && factor != 1 ? emit_with(graph, TRIGA_MUL, x, factor) : x;
}

static bool is_natural(float factor)
{
	return factor >= 0 && factor == truncf(factor);
}

/* Integers with other factors are scaled and summed as real numbers. */
static const struct triga_value *blend_integers(struct triga_graph *graph,
						const struct triga_value *product, float alpha,
						const struct triga_value *c, float beta)
{
	const struct triga_value *y = scaled(graph, emit_real(graph, product), alpha);

	if (c)
		y = plus(graph, y, scaled(graph, emit_real(graph, c), beta));
	return emit_cast_like(graph, y, product);
}

/* Whether @c is a constant with one number for each of the product's @columns. */
static bool is_bias(const struct triga_value *c, int64_t columns)
{
	return triga_value_is_constant(c) && rank_of(c) >= 1 && dim_of(c, -1) == columns &&
	       elements_of(c) == columns;
}

static const struct triga_value *gemm(struct onnx_node *node, const struct triga_value *a)
{
	struct triga_graph *graph = node->graph;
	struct triga_matmul_attrs attrs = { .transpose_b = node_flag(node, "transB", false) };
	const struct triga_value *b = node_input_of_rank(node, 1, 2);
	const struct triga_value *c = node_optional(node, 2);
	const struct triga_value *y;
	int64_t columns = dim_of(b, attrs.transpose_b ? 0 : 1);
	float alpha = node_float(node, "alpha", 1);
	float beta = node_float(node, "beta", 1);

	if (!triga_type_is_float(triga_value_type(a)) && !(is_natural(alpha) && is_natural(beta)))
		return blend_integers(graph, TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &attrs, a, b),
				      alpha, c, beta);
	c = beta ? scaled(graph, c, beta) : NULL;
	if (alpha == 1 && is_bias(c, columns)) {
		if (rank_of(c) != 1)
			c = triga_graph_add_reshape(graph, c, TRIGA_SHAPE(columns));
		return TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &attrs, a, b, c);
	}
	y = scaled(graph, TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &attrs, a, b), alpha);
	return c ? emit_binary(graph, TRIGA_ADD, y, c) : y;
}

/* From opset 29, the first factor may be a vector or a stack of matrices. */
const struct triga_value *onnx_lower_gemm(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *a = node->opset < 29 ? node_input_of_rank(node, 0, 2) :
							 node_input(node, 0);
	int rank = node->opset < 29 ? 2 : node_rank(node, a, 1);
	bool transposed = node_flag(node, "transA", false);

	if (rank_of(node_optional(node, 2)) > rank)
		return node_invalid(node, "its addend has rank %d, but the most is %d",
				    rank_of(node_optional(node, 2)), rank);
	if (rank == 1)
		return without_axis(graph, gemm(node, with_axis(graph, a, 0)), 0);
	if (transposed)
		a = rank == 2 ? TRANSPOSED(graph, a, 1, 0) : emit_move_axis(graph, a, -1, -2);
	return gemm(node, a);
}

/* Every row meets every group, which takes less memory than a copy of the weights for each. */
static const struct triga_value *lower_grouped_matmul(struct onnx_node *node)
{
	struct triga_matmul_attrs attrs = { .transpose_b = node_int64(node, "transB", 0) != 0 };
	struct triga_gather_attrs by_row = { .mode = TRIGA_INDEX_ND, .batch_axes = 1 };
	struct triga_graph *graph = node->graph;
	const struct triga_value *groups = node_input_of_rank(node, 2, 2);
	const struct triga_value *bias = node_optional(node, 3);
	const struct triga_value *y = TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &attrs,
						     node_input_of_rank(node, 0, 2),
						     node_input_of_rank(node, 1, 3));

	y = TRIGA_ADD_NODE(graph, TRIGA_OP_GATHER, &by_row, TRANSPOSED(graph, y, 1, 0, 2),
			   with_axis(graph, groups, 2));
	return bias ? plus(graph, y, emit_gather(graph, bias, 0, groups)) : y;
}

static const struct triga_value *lower_det(struct onnx_node *node)
{
	struct triga_host_attrs attrs = { .function = "determinant" };

	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_HOST, &attrs, node_input(node, 0));
}

const struct onnx_op onnx_matrix_ops[] = {
	{ "Det", lower_det },	     { "Einsum", lower_einsum },
	{ "Gemm", onnx_lower_gemm }, { "GroupedMatMul", lower_grouped_matmul },
	{ "MatMul", lower_matmul },  { 0 },
};
