// SPDX-License-Identifier: MIT
/* ONNX Runtime's mixture of experts. All experts see each token, which then picks its own. */
#include <math.h>

#include "onnx/ops/terms.h"

enum {
	TOKENS,
	ROUTER,
	FIRST_LAYER,
	SECOND_LAYER = FIRST_LAYER + 2,
	THIRD_LAYER = SECOND_LAYER + 2
};

/* Beside those of enum triga_unary. */
#define SWIGLU (-1)

/* @x through each expert's layer, whose weights are input @index, before its bias. */
static const struct triga_value *layer(struct onnx_node *node, const struct triga_value *x,
				       size_t index)
{
	struct triga_matmul_attrs attrs = { .transpose_b = true };
	struct triga_graph *graph = node->graph;
	const struct triga_value *bias = node_optional(node, index + 1);

	x = TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &attrs, x, node_input_of_rank(node, index, 3));
	return bias ? plus(graph, x, with_axis(graph, bias, 1)) : x;
}

/* Gates and values take turns along the last axis. */
static const struct triga_value *swiglu(struct onnx_node *node, const struct triga_value *x)
{
	struct triga_graph *graph = node->graph;
	float limit = node_float(node, "swiglu_limit", INFINITY);
	const struct triga_value *half = emit_with(graph, TRIGA_DIV, emit_dim(graph, x, 2), 2);
	const struct triga_value *gate, *value;

	if (node_int(node, "swiglu_fusion", 0) != 1)
		return node_refuse(node, "swiglu is supported only with swiglu_fusion = 1");
	x = RESHAPED(graph, x, emit_dims(graph, x, 0, 2), half, EMIT_INTS(graph, 2));
	gate = emit_with(graph, TRIGA_MIN, part_of(graph, x, 3, 0, 1), limit);
	gate = emit_swish(graph, gate, node_float(node, "activation_alpha", 1));
	value = emit_activation(graph, TRIGA_CLIP, part_of(graph, x, 3, 1, 2), -limit, limit);
	value = emit_with(graph, TRIGA_ADD, value, node_float(node, "activation_beta", 0));
	return without_axis(graph, times(graph, gate, value), 3);
}

static const struct triga_value *activate(struct onnx_node *node, const struct triga_value *x)
{
	static const struct onnx_choice activations[] = {
		{ "relu", TRIGA_CLIP },		{ "gelu", TRIGA_GELU_TANH }, { "silu", TRIGA_SILU },
		{ "identity", TRIGA_IDENTITY }, { "swiglu", SWIGLU },	     { 0 },
	};
	int kind = node_choice(node, "activation_type", activations);

	node_only(node, "swiglu_limit_after_activation", 0);
	if (kind == SWIGLU)
		return swiglu(node, x);
	node_only(node, "swiglu_fusion", 0);
	node_skip(node, "swiglu_limit");
	node_skip(node, "activation_alpha");
	node_skip(node, "activation_beta");
	return emit_activation(node->graph, kind, x, 0, kind == TRIGA_CLIP ? INFINITY : 0);
}

/* For each token, the shares of its experts and then their numbers. */
static void route(struct onnx_node *node, const struct triga_value *chosen[2])
{
	struct triga_graph *graph = node->graph;
	struct triga_topk_attrs best = { .axis = 1 };
	const struct triga_value *shares = TRIGA_ADD_NODE(graph, TRIGA_OP_SOFTMAX,
							  &(struct triga_softmax_attrs){ 1 },
							  node_input_of_rank(node, ROUTER, 2));
	const struct triga_value *k = EMIT_INTS(graph, node_optional_count(node, "k", 1));

	node_only(node, "use_sparse_mixer", 0);
	triga_graph_add_node(graph, TRIGA_OP_TOPK, &best, sizeof(best), TRIGA_INPUTS(shares, k),
			     chosen);
	if (node_flag(node, "normalize_routing_weights", false))
		chosen[0] = over(graph, chosen[0],
				 emit_reduce(graph, TRIGA_REDUCE_SUM, chosen[0],
					     EMIT_INTS(graph, 1), true));
}

static const struct triga_value *lower_experts(struct onnx_node *node)
{
	struct triga_gather_attrs by_token = { .mode = TRIGA_INDEX_ND, .batch_axes = 1 };
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, TOKENS);
	const struct triga_value *y =
		emit_reshape(graph, TRIGA_RESHAPE_FLATTEN, x, EMIT_INTS(graph, -1));
	const struct triga_value *chosen[2] = { NULL };

	if (node_optional(node, THIRD_LAYER))
		return node_refuse(node, "fc3_experts_weights is not supported");
	route(node, chosen);
	y = layer(node, activate(node, layer(node, y, FIRST_LAYER)), SECOND_LAYER);
	y = TRIGA_ADD_NODE(graph, TRIGA_OP_GATHER, &by_token, TRANSPOSED(graph, y, 1, 0, 2),
			   with_axis(graph, chosen[1], 2));
	y = emit_reduce(graph, TRIGA_REDUCE_SUM, times(graph, y, with_axis(graph, chosen[0], 2)),
			EMIT_INTS(graph, 1), false);
	return RESHAPED(graph, y, emit_shape(graph, x));
}

const struct onnx_op onnx_fused_expert_ops[] = {
	{ MICROSOFT "MoE", lower_experts },
	{ 0 },
};
