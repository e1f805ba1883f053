// SPDX-License-Identifier: MIT
/* ONNX Runtime's fusions of float ops. They are taken apart, and fused again for each device. */
#include <math.h>

#include "common/quantise.h"
#include "onnx/ops/shared.h"

#define BERT_EPSILON 1e-12f

static const struct triga_value *lower_gelu(struct onnx_node *node)
{
	const struct triga_value *x =
		plus_optional(node->graph, node_input(node, 0), node_optional(node, 1));

	return emit_unary(node->graph, node->op->kind, x);
}

static const struct triga_value *lower_quick_gelu(struct onnx_node *node)
{
	return emit_swish(node->graph, node_input(node, 0), node_float(node, "alpha", 1.702f));
}

/* The activations that a product may end in, by the names of their ops. */
enum activation {
	NO_ACTIVATION,
	CLIP,
	ELU,
	HARD_SIGMOID,
	HARD_SWISH,
	LEAKY_RELU,
	RELU,
	SELU,
	SIGMOID,
	SOFTPLUS,
	SOFTSIGN,
	TANH,
	THRESHOLDED_RELU
};

static const struct onnx_choice activations[] = {
	{ "", NO_ACTIVATION },
	{ "Clip", CLIP },
	{ "Elu", ELU },
	{ "HardSigmoid", HARD_SIGMOID },
	{ "HardSwish", HARD_SWISH },
	{ "LeakyRelu", LEAKY_RELU },
	{ "Relu", RELU },
	{ "Selu", SELU },
	{ "Sigmoid", SIGMOID },
	{ "Softplus", SOFTPLUS },
	{ "Softsign", SOFTSIGN },
	{ "Tanh", TANH },
	{ "ThresholdedRelu", THRESHOLDED_RELU },
	{ 0 },
};

/* The node gives the first @parameters of alpha and beta. */
static const struct meaning {
	struct triga_unary_attrs attrs;
	int parameters;
} meanings[] = {
	[NO_ACTIVATION] = { { TRIGA_IDENTITY } },
	[CLIP] = { { TRIGA_CLIP }, 2 },
	[ELU] = { { TRIGA_ELU, .beta = 1 }, 1 },
	[HARD_SIGMOID] = { { TRIGA_HARD_SIGMOID }, 2 },
	[HARD_SWISH] = { { TRIGA_HARD_SWISH, 1.0f / 6, 0.5f } },
	[LEAKY_RELU] = { { TRIGA_LEAKY_RELU }, 1 },
	[RELU] = { { TRIGA_CLIP, 0, INFINITY } },
	[SELU] = { { TRIGA_ELU }, 2 },
	[SIGMOID] = { { TRIGA_SIGMOID } },
	[SOFTPLUS] = { { TRIGA_SOFTPLUS } },
	[SOFTSIGN] = { { TRIGA_IDENTITY } },
	[TANH] = { { TRIGA_TANH } },
	[THRESHOLDED_RELU] = { { TRIGA_IDENTITY }, 1 },
};

/* A parameter that the node does not give is NaN. */
static const struct triga_value *activate(struct onnx_node *node, const struct triga_value *x,
					  const float given[2])
{
	enum activation activation = node_choice(node, "activation", activations);
	const struct meaning *meaning = &meanings[activation];
	float parameters[] = { meaning->attrs.alpha, meaning->attrs.beta };

	for (int i = 0; i < meaning->parameters && i < 2; i++) {
		if (isnan(given[i]))
			return node_invalid(node, "its activation lacks a parameter");
		parameters[i] = given[i];
	}
	if (activation == SOFTSIGN)
		return emit_softsign(node->graph, x);
	if (activation == THRESHOLDED_RELU)
		return emit_thresholded_relu(node->graph, x, parameters[0]);
	return emit_activation(node->graph, meaning->attrs.kind, x, parameters[0], parameters[1]);
}

static const struct triga_value *lower_conv(struct onnx_node *node)
{
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *list = node_float_vector(node, "activation_params");
	const float *listed = triga_value_peek(list);
	float given[] = { NAN, NAN };

	for (int i = 0; listed && i < elements_of(list) && i < 2; i++)
		given[i] = listed[i];
	x = onnx_conv(node, x, node_input(node, 1), node_optional(node, 2));
	return activate(node, plus_optional(node->graph, x, node_optional(node, 3)), given);
}

static const struct triga_value *lower_gemm(struct onnx_node *node)
{
	float gamma = node_float(node, "activation_gamma", NAN);
	float given[] = { node_float(node, "activation_alpha", NAN),
			  node_float(node, "activation_beta", gamma) };

	return activate(node, onnx_lower_gemm(node), given);
}

/* With @batch, the rows are the first axis. A vector is never transposed. */
static const struct triga_value *read_matrix(struct onnx_node *node, size_t index,
					     const char *transposed, const char *batch)
{
	const struct triga_value *x = node_input(node, index);

	if (node_flag(node, batch, false))
		x = emit_move_axis(node->graph, x, 0, -2);
	if (node_flag(node, transposed, false) && rank_of(x) != 1)
		x = emit_move_axis(node->graph, x, -1, -2);
	return x;
}

static const struct triga_value *lower_matmul(struct onnx_node *node)
{
	const struct triga_value *a = read_matrix(node, 0, "transA", "transBatchA");
	const struct triga_value *y =
		emit_matmul(node->graph, a, read_matrix(node, 1, "transB", "transBatchB"));
	float alpha = node_float(node, "alpha", 1);

	return alpha == 1 ? y : emit_with(node->graph, TRIGA_MUL, y, alpha);
}

enum centring {
	CENTRED,
	ROOT_MEAN_SQUARE
};

static const struct triga_value *normalise(struct onnx_node *node, const struct triga_value *x,
					   const struct triga_value *scale,
					   const struct triga_value *bias)
{
	struct triga_norm_attrs attrs = {
		.axes = 1,
		.rms = node->op->kind == ROOT_MEAN_SQUARE,
		.epsilon = node_float(node, "epsilon", BERT_EPSILON),
	};

	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_NORM, &attrs, x, scale, bias);
}

static const struct triga_value *lower_skip_norm(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	bool centred = node->op->kind == CENTRED;
	const struct triga_value *x =
		plus_optional(graph, node_input(node, 0), node_optional(node, centred ? 4 : 3));

	x = plus(graph, x, node_input(node, 1));
	node_give(node, 3, x);
	return normalise(node, x, node_input(node, 2), centred ? node_optional(node, 3) : NULL);
}

enum embed_input {
	WORDS,
	SEGMENTS,
	WORD_TABLE,
	POSITION_TABLE,
	SEGMENT_TABLE,
	SCALE,
	BIAS,
	MASK,
	POSITIONS
};

/* How many ones each row of the mask has; 0 without a mask. */
static const struct triga_value *mask_lengths(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *mask =
		node_optional(node, MASK) ?:
					    emit_with(graph, TRIGA_MUL, node_input(node, WORDS), 0);

	mask = emit_cast(graph, emit_with(graph, TRIGA_EQUAL, mask, 1), TRIGA_INT32);
	return emit_reduce(graph, TRIGA_REDUCE_SUM, mask, EMIT_INTS(graph, 1), false);
}

/* In the place of the positions, the quantised op has a scale for each table, then zero points. */
#define EMBED_TABLES (BIAS + 1 - WORD_TABLE)

/* The given @rows of a table, or all of it, as real numbers. */
static const struct triga_value *look_up(struct onnx_node *node, enum embed_input table,
					 const struct triga_value *rows, bool quantised)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, table);
	size_t scale = POSITIONS + table - WORD_TABLE;

	if (rows)
		x = emit_gather(graph, x, 0, rows);
	if (!quantised)
		return x;
	return emit_dequantise(graph, x, emit_scalar(graph, node_input(node, scale)),
			       emit_scalar(graph, node_input(node, scale + EMBED_TABLES)));
}

static const struct triga_value *embed(struct onnx_node *node, const struct triga_value *positions,
				       bool quantised)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *words = node_input_of_rank(node, WORDS, 2);
	const struct triga_value *segments = node_optional(node, SEGMENTS);
	const struct triga_value *x = look_up(node, WORD_TABLE, words, quantised);

	if (!positions)
		positions = emit_positions(graph, emit_dim(graph, words, 1), 0);
	x = plus(graph, x, look_up(node, POSITION_TABLE, positions, quantised));
	if (segments)
		x = plus(graph, x, look_up(node, SEGMENT_TABLE, segments, quantised));
	if (node_wants(node, 1))
		node_give(node, 1, mask_lengths(node));
	node_give(node, 2, x);
	return normalise(node, x, look_up(node, SCALE, NULL, quantised),
			 look_up(node, BIAS, NULL, quantised));
}

static const struct triga_value *lower_embed_norm(struct onnx_node *node)
{
	node_skip(node, "mask_index_type"); /* is for shape inference */
	return embed(node, node_optional(node, POSITIONS), false);
}

static const struct triga_value *lower_quantised_embed_norm(struct onnx_node *node)
{
	return embed(node, NULL, true);
}

const struct onnx_op onnx_fused_ops[] = {
	{ MICROSOFT "BiasGelu", lower_gelu, TRIGA_GELU },
	{ MICROSOFT "EmbedLayerNormalization", lower_embed_norm, CENTRED },
	{ MICROSOFT "FastGelu", lower_gelu, TRIGA_GELU_TANH },
	{ MICROSOFT "FusedConv", lower_conv },
	{ MICROSOFT "FusedGemm", lower_gemm },
	{ MICROSOFT "FusedMatMul", lower_matmul },
	{ MICROSOFT "Gelu", lower_gelu, TRIGA_GELU },
	{ MICROSOFT "QEmbedLayerNormalization", lower_quantised_embed_norm, CENTRED },
	{ MICROSOFT "QuickGelu", lower_quick_gelu },
	{ MICROSOFT "SkipLayerNormalization", lower_skip_norm, CENTRED },
	{ MICROSOFT "SkipSimplifiedLayerNormalization", lower_skip_norm, ROOT_MEAN_SQUARE },
	{ MICROSOFT "TransposeMatMul", lower_matmul },
	{ 0 },
};
