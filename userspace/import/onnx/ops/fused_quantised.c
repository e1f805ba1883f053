// SPDX-License-Identifier: MIT
/* ONNX Runtime's quantised ops. Most are a float op between a dequantise and a quantise. */
#include "common/quantise.h"
#include "onnx/ops/shared.h"

/* The real numbers of input @index, whose scale and zero point follow it. */
static const struct triga_value *real_input(struct onnx_node *node, size_t index)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, index);
	const struct triga_value *scale = emit_scalar(graph, node_input(node, index + 1));

	return emit_dequantise(graph, x, scale, emit_scalar(graph, node_optional(node, index + 2)));
}

/* Quantise @y by the inputs from @index on. Without a zero point it gets the first input's type. */
static const struct triga_value *stored(struct onnx_node *node, const struct triga_value *y,
					size_t index)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *scale = emit_scalar(graph, node_input(node, index));
	const struct triga_value *zero = emit_scalar(graph, node_optional(node, index + 1));

	return emit_quantise(graph, y, scale, zero, triga_value_type(zero ?: node_input(node, 0)));
}

static const struct triga_value *lower_binary(struct onnx_node *node)
{
	const struct triga_value *a = real_input(node, 0);

	return stored(node, emit_binary(node->graph, node->op->kind, a, real_input(node, 3)), 6);
}

static const struct triga_value *lower_sigmoid(struct onnx_node *node)
{
	return stored(node, emit_unary(node->graph, TRIGA_SIGMOID, real_input(node, 0)), 3);
}

static const struct triga_value *lower_leaky_relu(struct onnx_node *node)
{
	float alpha = node_float(node, "alpha", 0.01f);

	return stored(node,
		      emit_activation(node->graph, TRIGA_LEAKY_RELU, real_input(node, 0), alpha, 0),
		      3);
}

static const struct triga_value *lower_softmax(struct onnx_node *node)
{
	int opset = node_count(node, "opset");

	return stored(node,
		      onnx_softmax(node, real_input(node, 0), node_int(node, "axis", -1), opset),
		      3);
}

static const struct triga_value *lower_where(struct onnx_node *node)
{
	const struct triga_value *yes = real_input(node, 1);
	const struct triga_value *no = real_input(node, 4);

	node_input(node, 8);
	return stored(node, emit_select(node->graph, node_input(node, 0), yes, no), 7);
}

static const struct triga_value *lower_concat(struct onnx_node *node)
{
	struct triga_concat_attrs attrs = { .axis = node_int(node, "axis", 0) };
	size_t count = node->input_count / 3;
	const struct triga_value **parts =
		onnx_alloc(&node->import->scratch, count, sizeof(void *));

	node_require(node, "axis");
	node_input(node, 1);
	if (!parts)
		return NULL;
	for (size_t i = 0; i < count; i++)
		parts[i] = real_input(node, 2 + 3 * i);
	return stored(node,
		      triga_graph_add_node(node->graph, TRIGA_OP_CONCAT, &attrs, sizeof(attrs),
					   parts, count, NULL),
		      0);
}

enum extent {
	WINDOW,
	WHOLE_IMAGE
};

static const struct triga_value *lower_average_pool(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = real_input(node, 0);
	bool channels_last = node_flag(node, "channels_last", false);
	int rank = node_rank(node, x, 3);

	if (channels_last)
		x = emit_layout(graph, TRIGA_NCHW, x, rank);
	if (node->op->kind == WINDOW)
		x = onnx_window_pool(node, x, TRIGA_POOL_MEAN);
	else
		x = emit_reduce(graph, TRIGA_REDUCE_MEAN, x, emit_axes(graph, 2, rank), true);
	return stored(node, channels_last ? emit_layout(graph, TRIGA_NHWC, x, rank) : x, 3);
}

/* The result is a float in any case, so the sums need not be exact. */
const struct triga_value *onnx_scaled_matmul(struct triga_graph *graph, const struct triga_value *a,
					     const struct triga_value *a_zero,
					     const struct triga_value *b,
					     const struct triga_value *b_zero,
					     const struct triga_value *scale)
{
	const struct triga_value *one = triga_graph_add_scalar(graph, TRIGA_FLOAT32, 1);
	const struct triga_value *y;

	a = emit_dequantise(graph, a, one, onnx_parameter(graph, a_zero, 1));
	b = emit_dequantise(graph, b, one, onnx_parameter(graph, b_zero, 0));
	y = emit_matmul(graph, a, b);
	return emit_cast_like(
		graph, times(graph, y, emit_real(graph, onnx_parameter(graph, scale, 0))), scale);
}

static const struct triga_value *lower_integer_to_float(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *a = node_input(node, 0);
	const struct triga_value *scale = onnx_parameter(graph, node_input(node, 2), 0);
	const struct triga_value *y = onnx_scaled_matmul(graph, a, node_optional(node, 4),
							 node_input(node, 1),
							 node_optional(node, 5),
							 times(graph, scale, node_input(node, 3)));

	return plus_optional(graph, y, node_optional(node, 6));
}

static const struct triga_value *lower_dynamic_matmul(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *scale, *zero;
	const struct triga_value *a =
		emit_quantise_by_range(graph, node_input(node, 0), &scale, &zero);
	const struct triga_value *y = onnx_scaled_matmul(graph, a, zero, node_input(node, 1),
							 node_optional(node, 3),
							 times(graph, scale, node_input(node, 2)));

	return plus_optional(graph, y, node_optional(node, 4));
}

static const struct triga_value *lower_gemm(struct onnx_node *node)
{
	struct triga_matmul_attrs attrs = { .transpose_b = node_flag(node, "transB", false) };
	struct triga_graph *graph = node->graph;
	const struct triga_value *a = node_input_of_rank(node, 0, 2);
	const struct triga_value *b = node_input_of_rank(node, 3, 2);
	const struct triga_value *factor = emit_scalar(graph, node_input(node, 1));
	const struct triga_value *scale = emit_scalar(graph, node_optional(node, 7));
	const struct triga_value *zero = emit_scalar(graph, node_optional(node, 8));
	const struct triga_value *sum;

	a = emit_centred(graph, a, emit_scalar(graph, node_optional(node, 2)));
	b = emit_centred(graph, b,
			 onnx_parameter(graph, node_optional(node, 5), (int)attrs.transpose_b));
	if (node_flag(node, "transA", false))
		a = TRANSPOSED(graph, a, 1, 0);
	sum = plus_optional(graph, TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &attrs, a, b),
			    node_optional(node, 6));
	factor = emit_with(graph, TRIGA_MUL, factor, node_float(node, "alpha", 1));
	factor = times(graph, factor, onnx_parameter(graph, node_input(node, 4), 0));
	if (!scale)
		return emit_dequantise(graph, sum, factor, NULL);
	node_input(node, 8);
	return emit_requantise(graph, sum, over(graph, factor, scale), zero,
			       triga_value_type(zero));
}

/* The unsigned type that has the node's "bits". */
static enum triga_type packed_type(struct onnx_node *node)
{
	int bits = node_int(node, "bits", 4);

	if (bits != 2 && bits != 4 && bits != 8)
		node_refuse(node, "bits = %d is not supported", bits);
	if (bits == 8)
		return TRIGA_UINT8;
	return bits == 4 ? TRIGA_UINT4 : TRIGA_UINT2;
}

/* The first @length numbers of @type that the bytes along the last axis of @x hold. */
static const struct triga_value *unpack_rows(struct triga_graph *graph, const struct triga_value *x,
					     enum triga_type type, const struct triga_value *length)
{
	const struct triga_value *outer = emit_dims(graph, x, 0, -1);
	const struct triga_value *all = emit_with(graph, TRIGA_MUL, emit_dim(graph, x, -1),
						  8.0 / triga_type_packed_bits(type));

	if (triga_value_type(x) != TRIGA_UINT8)
		triga_graph_fail(graph, -EINVAL, "\"%.600s\" must be uint8", triga_value_name(x));
	x = RESHAPED(graph, emit_bitcast(graph, x, type), outer, all);
	return length ? emit_slice(graph, x, -1, EMIT_INTS(graph, 0), length) : x;
}

/* The zero point of packed numbers that come without one. */
static const struct triga_value *middle_of(struct triga_graph *graph, enum triga_type type,
					   const struct triga_value *scales)
{
	const struct triga_value *middle =
		triga_graph_add_scalar(graph, type, 1u << (triga_type_packed_bits(type) - 1));

	return emit_broadcast(graph, middle, emit_shape(graph, scales));
}

/* The weights [N, K] of a MatMulNBits. Its blocks run along K, unless it lists each column's. */
static const struct triga_value *block_weights(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	enum triga_type type = packed_type(node);
	int64_t depth = node_count(node, "K"), block = node_count(node, "block_size");
	const struct triga_shape *rows = TRIGA_SHAPE(node_count(node, "N"), -1);
	const struct triga_value *weights =
		triga_graph_add_reshape(graph, node_input(node, 1), rows);
	const struct triga_value *scales =
		triga_graph_add_reshape(graph, node_input(node, 2), rows);
	const struct triga_value *zeros = node_optional(node, 3);
	const struct triga_value *owners = node_optional(node, 4);

	weights = unpack_rows(graph, weights, type, EMIT_INTS(graph, depth));
	zeros = zeros ? triga_graph_add_reshape(graph, zeros, rows) :
			middle_of(graph, type, scales);
	if (triga_type_is_float(triga_value_type(zeros)))
		weights = emit_cast_like(graph, weights, zeros);
	else if (node_optional(node, 3))
		zeros = unpack_rows(graph, zeros, type, emit_dim(graph, scales, 1));
	if (!owners)
		return emit_in_blocks(graph, NULL, weights, scales, zeros, 1, block);
	owners = part_of(graph, owners, 0, 0, depth);
	scales = emit_gather(graph, scales, 1, owners);
	return emit_dequantise(graph, weights, scales, emit_gather(graph, zeros, 1, owners));
}

/* @a, which may be a vector, times the transpose of the @weights. */
static const struct triga_value *project(struct triga_graph *graph, const struct triga_value *a,
					 const struct triga_value *weights,
					 const struct triga_value *bias)
{
	if (rank_of(a) != 1)
		return emit_dense(graph, a, weights, bias);
	return without_axis(graph, emit_dense(graph, with_axis(graph, a, 0), weights, bias), 0);
}

static const struct triga_value *lower_matmul_bits(struct onnx_node *node)
{
	const struct triga_value *a = node_input(node, 0);

	node_skip(node, "accuracy_level"); /* is the least that the model asks for */
	node_only(node, "weight_prepacked", 0);
	return project(node->graph, a, block_weights(node), node_optional(node, 5));
}

/* What the 16 codes of bitsandbytes stand for: a float of 4 bits, or a quantile of the normal. */
static const struct triga_value *code_book(struct onnx_node *node)
{
	static const float books[2][16] = {
		{ 0, 1.f / 192, 2.f / 3, 1, 1.f / 3, 0.5f, 1.f / 6, 0.25f, 0, -1.f / 192, -2.f / 3,
		  -1, -1.f / 3, -0.5f, -1.f / 6, -0.25f },
		{ -1, -0.6961928f, -0.52507305f, -0.3949175f, -0.28444138f, -0.18477343f,
		  -0.091050036f, 0, 0.0795803f, 0.1609302f, 0.2461123f, 0.33791524f, 0.44070983f,
		  0.562617f, 0.72295684f, 1 },
	};

	node_require(node, "quant_type");
	return triga_graph_add_constant(node->graph, TRIGA_FLOAT32, TRIGA_SHAPE(16),
					books[node_flag(node, "quant_type", false)], 0);
}

/* The weights [N, K] are one run of blocks, and each byte has its first code in its high bits. */
static const struct triga_value *lower_matmul_codes(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *a = node_input(node, 0);
	const struct triga_shape *shape = TRIGA_SHAPE(node_count(node, "N"), node_count(node, "K"));
	int64_t count = shape->dims[0] * shape->dims[1], block = node_count(node, "block_size");
	int64_t blocks = (count + block - 1) / block;
	const struct triga_value *bytes = emit_positions(graph, EMIT_INTS(graph, 256), 1);
	const struct triga_value *pairs =
		emit_with(graph, TRIGA_MOD, over(graph, bytes, EMIT_INTS(graph, 16, 1)), 16);
	const struct triga_value *y =
		triga_graph_add_reshape(graph, node_input(node, 1), TRIGA_SHAPE((count + 1) / 2));

	node_only(node, "transB", 1);
	node_skip(node, "training_mode"); /* is about gradients */
	pairs = emit_cast_like(graph, emit_gather(graph, code_book(node), 0, pairs), a);
	y = emit_gather(graph, pairs, 0, emit_cast(graph, y, TRIGA_INT32));
	y = flat(graph, y);
	y = fitted(graph, y, 0, EMIT_INTS(graph, blocks * block));
	y = times(graph, triga_graph_add_reshape(graph, y, TRIGA_SHAPE(blocks, block)),
		  triga_graph_add_reshape(graph, node_input(node, 2), TRIGA_SHAPE(blocks, 1)));
	y = flat(graph, y);
	y = part_of(graph, y, 0, 0, count);
	return project(graph, a, triga_graph_add_reshape(graph, y, shape), NULL);
}

/* Only what is gathered is unpacked and dequantised. */
static const struct triga_value *lower_gather_blocks(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *indices = node_input(node, 1);
	const struct triga_value *zeros = node_optional(node, 3), *scales;
	enum triga_type type = packed_type(node);
	int rank = node_rank(node, x, 2);
	int gathered = node_axis(node, node_int(node, "gather_axis", 0), rank);
	int axis = node_axis(node, node_int(node, "quantize_axis", 1), rank);
	bool packed = triga_value_type(x) == TRIGA_UINT8;

	if (axis == gathered || (packed && axis != rank - 1))
		return node_refuse(node,
				   "quantize_axis = %d is not supported with gather_axis = %d",
				   axis, gathered);
	if (axis > gathered)
		axis += node_rank(node, indices, 0) - 1;
	x = emit_gather(graph, x, gathered, indices);
	scales = emit_gather(graph, node_input(node, 2), gathered, indices);
	if (zeros)
		zeros = emit_gather(graph, zeros, gathered, indices);
	if (packed) {
		x = unpack_rows(graph, x, type, NULL);
		zeros = zeros ? unpack_rows(graph, zeros, type, emit_dim(graph, scales, -1)) :
				middle_of(graph, type, scales);
	}
	return emit_in_blocks(graph, NULL, x, scales, zeros, axis,
			      node_optional_count(node, "block_size", 128));
}

const struct onnx_op onnx_fused_quantised_ops[] = {
	{ MICROSOFT "DynamicQuantizeMatMul", lower_dynamic_matmul },
	{ MICROSOFT "GatherBlockQuantized", lower_gather_blocks },
	{ MICROSOFT "MatMulBnb4", lower_matmul_codes },
	{ MICROSOFT "MatMulIntegerToFloat", lower_integer_to_float },
	{ MICROSOFT "MatMulNBits", lower_matmul_bits },
	{ MICROSOFT "QGemm", lower_gemm },
	{ MICROSOFT "QLinearAdd", lower_binary, TRIGA_ADD },
	{ MICROSOFT "QLinearAveragePool", lower_average_pool, WINDOW },
	{ MICROSOFT "QLinearConcat", lower_concat },
	{ MICROSOFT "QLinearGlobalAveragePool", lower_average_pool, WHOLE_IMAGE },
	{ MICROSOFT "QLinearLeakyRelu", lower_leaky_relu },
	{ MICROSOFT "QLinearMul", lower_binary, TRIGA_MUL },
	{ MICROSOFT "QLinearSigmoid", lower_sigmoid },
	{ MICROSOFT "QLinearSoftmax", lower_softmax },
	{ MICROSOFT "QLinearWhere", lower_where },
	{ 0 },
};
