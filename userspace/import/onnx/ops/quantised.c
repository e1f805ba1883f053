// SPDX-License-Identifier: MIT
/* Quantisation, and the products of quantised tensors, whose sums are exact in int32. */
#include "common/quantise.h"
#include "onnx/ops/shared.h"

const struct triga_value *onnx_parameter(struct triga_graph *graph,
					 const struct triga_value *parameter, int trailing)
{
	if (elements_of(parameter) == 1)
		return emit_scalar(graph, parameter);
	return rank_of(parameter) == 1 ? emit_column(graph, parameter, trailing) : parameter;
}

/* Quantise with @attrs, or dequantise without, per tensor, axis or block as the node has it. */
static const struct triga_value *convert(struct onnx_node *node,
					 const struct triga_quantise_attrs *attrs,
					 const struct triga_value *x,
					 const struct triga_value *scale)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *zero = node_optional(node, 2);
	int64_t block = node_int64(node, "block_size", 0);
	int axis = node_int(node, "axis", 1);
	int trailing = 0;

	if (elements_of(scale) != 1 || (elements_of(zero) != 1 && zero)) {
		int rank = node_rank(node, x, 1);

		axis = node_axis(node, axis, rank);
		trailing = rank - 1 - axis;
		if (block)
			return emit_in_blocks(graph, attrs, x, scale, zero, axis, block);
		if (node_rank(node, scale, 0) > 1 || rank_of(zero) > 1)
			return node_invalid(
				node,
				"a scale or zero point of rank 2 or more needs \"block_size\"");
	}
	scale = onnx_parameter(graph, scale, trailing);
	zero = onnx_parameter(graph, zero, trailing);
	if (!attrs)
		return emit_dequantise(graph, x, scale, zero);
	return TRIGA_ADD_NODE(graph, TRIGA_OP_QUANTISE, attrs, x, scale, zero);
}

/* The type of a @scale, if arithmetic is done in that. */
static enum triga_type working_type(const struct triga_value *scale)
{
	enum triga_type type = triga_value_type(scale);

	return triga_type_is_float(type) && triga_type_bits(type) > 8 ? type : TRIGA_FLOAT32;
}

static const struct triga_value *lower_quantize(struct onnx_node *node)
{
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *scale = node_input(node, 1);
	const struct triga_value *zero = node_optional(node, 2);
	enum triga_type precision = node_type(
		node, "precision", node->opset < 23 ? TRIGA_FLOAT32 : working_type(scale));
	struct triga_quantise_attrs attrs = {
		.type = node_type(node, "output_dtype",
				  zero ? triga_value_type(zero) : TRIGA_UINT8),
		.overflow = !node_flag(node, "saturate", true),
	};

	x = emit_cast(node->graph, x, precision);
	return convert(node, &attrs, x, emit_cast(node->graph, scale, precision));
}

static const struct triga_value *lower_dequantize(struct onnx_node *node)
{
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *scale = node_input(node, 1);
	enum triga_type type = node_type(node, "output_dtype", working_type(scale));

	if (type != triga_value_type(scale))
		scale = emit_cast(node->graph, scale, TRIGA_FLOAT32);
	return emit_cast(node->graph, convert(node, NULL, x, scale), type);
}

static const struct triga_value *lower_dynamic_quantize(struct onnx_node *node)
{
	const struct triga_value *scale, *zero;
	const struct triga_value *y =
		emit_quantise_by_range(node->graph, node_input(node, 0), &scale, &zero);

	node_give(node, 1, scale);
	node_give(node, 2, zero);
	return y;
}

static const struct triga_value *integer_matmul(struct triga_graph *graph,
						const struct triga_value *a,
						const struct triga_value *a_zero,
						const struct triga_value *b,
						const struct triga_value *b_zero)
{
	a = emit_centred(graph, a, onnx_parameter(graph, a_zero, 1));
	b = emit_centred(graph, b, onnx_parameter(graph, b_zero, 0));
	return emit_matmul(graph, a, b);
}

static const struct triga_value *lower_matmul_integer(struct onnx_node *node)
{
	const struct triga_value *a = node_input(node, 0);

	return integer_matmul(node->graph, a, node_optional(node, 2), node_input(node, 1),
			      node_optional(node, 3));
}

/* The inputs of the QLinear products. */
enum {
	X,
	X_SCALE,
	X_ZERO,
	W,
	W_SCALE,
	W_ZERO,
	Y_SCALE,
	Y_ZERO,
	BIAS
};

static const struct triga_value *scale_at(struct onnx_node *node, size_t index, int trailing)
{
	const struct triga_value *scale =
		emit_cast(node->graph, node_input(node, index), TRIGA_FLOAT32);

	return onnx_parameter(node->graph, scale, trailing);
}

/* The scale of the weights is for an axis of the @sum that has @trailing axes after it. */
static const struct triga_value *requantise(struct onnx_node *node, const struct triga_value *sum,
					    int trailing)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *zero = onnx_parameter(graph, node_input(node, Y_ZERO), 1);
	const struct triga_value *factor = scale_at(node, X_SCALE, 1);

	factor = times(graph, factor, scale_at(node, W_SCALE, trailing));
	factor = over(graph, factor, scale_at(node, Y_SCALE, 1));
	return emit_requantise(graph, sum, factor, zero, triga_value_type(zero));
}

static const struct triga_value *lower_qlinear_matmul(struct onnx_node *node)
{
	const struct triga_value *a = node_input(node, X);
	const struct triga_value *sum = integer_matmul(node->graph, a, node_optional(node, X_ZERO),
						       node_input(node, W),
						       node_optional(node, W_ZERO));

	return requantise(node, sum, 0);
}

static const struct triga_value *integer_conv(struct onnx_node *node,
					      const struct triga_value *weights, size_t x_zero,
					      size_t w_zero, const struct triga_value *bias)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = emit_scalar(graph, node_optional(node, x_zero));
	const struct triga_value *zero =
		onnx_parameter(graph, node_optional(node, w_zero), node_rank(node, weights, 3) - 1);

	x = emit_centred(graph, node_input(node, X), x);
	return onnx_conv(node, x, emit_centred(graph, weights, zero), bias);
}

static const struct triga_value *lower_conv_integer(struct onnx_node *node)
{
	return integer_conv(node, node_input(node, 1), 2, 3, NULL);
}

static const struct triga_value *lower_qlinear_conv(struct onnx_node *node)
{
	const struct triga_value *sum =
		integer_conv(node, node_input(node, W), X_ZERO, W_ZERO, node_optional(node, BIAS));

	/* Unlike a matmul's, these have no form per row. */
	emit_scalar(node->graph, node_input(node, X_SCALE));
	emit_scalar(node->graph, node_input(node, Y_SCALE));
	return requantise(node, sum, rank_of(sum) - 2);
}

const struct onnx_op onnx_quantised_ops[] = {
	{ "ConvInteger", lower_conv_integer },
	{ "DequantizeLinear", lower_dequantize },
	{ "DynamicQuantizeLinear", lower_dynamic_quantize },
	{ "MatMulInteger", lower_matmul_integer },
	{ "QLinearConv", lower_qlinear_conv },
	{ "QLinearMatMul", lower_qlinear_matmul },
	{ "QuantizeLinear", lower_quantize },
	{ MICROSOFT "DequantizeLinear", lower_dequantize },
	{ MICROSOFT "QuantizeLinear", lower_quantize },
	{ 0 },
};
