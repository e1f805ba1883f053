// SPDX-License-Identifier: MIT
/* What ONNX Runtime's optimiser makes of diffusion models. Their images are channels-last. */
#include "onnx/ops/shared.h"

#define IMAGE_RANK 4

static const struct triga_value *channels_first(struct onnx_node *node, size_t index)
{
	return emit_layout(node->graph, TRIGA_NCHW, node_input_of_rank(node, index, IMAGE_RANK),
			   IMAGE_RANK);
}

/* The weights are channels-last too, whatever the op's schema says. */
static const struct triga_value *lower_conv(struct onnx_node *node)
{
	const struct triga_value *x = channels_first(node, 0);

	x = onnx_conv(node, x, channels_first(node, 1), node_optional(node, 2));
	return emit_layout(node->graph, TRIGA_NHWC, x, IMAGE_RANK);
}

/* The scale and the bias may be float32 while the image @x is float16. */
static const struct triga_value *normalise(struct onnx_node *node, const struct triga_value *x,
					   bool channels_last)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *y = emit_real(graph, x);
	const struct triga_value *scale = emit_cast_like(graph, node_input(node, 1), y);
	const struct triga_value *bias = emit_cast_like(graph, node_input(node, 2), y);

	if (channels_last)
		y = emit_layout(graph, TRIGA_NCHW, y, IMAGE_RANK);
	y = emit_group_norm(graph, y, node_count(node, "groups"), scale, bias,
			    node_float(node, "epsilon", 1e-5f));
	if (channels_last)
		y = emit_layout(graph, TRIGA_NHWC, y, IMAGE_RANK);
	node_require(node, "activation");
	if (node_flag(node, "activation", false))
		y = emit_unary(graph, TRIGA_SILU, y);
	return emit_cast_like(graph, y, x);
}

static const struct triga_value *lower_group_norm(struct onnx_node *node)
{
	return normalise(node, node_input_of_rank(node, 0, IMAGE_RANK),
			 node_flag(node, "channels_last", true));
}

static const struct triga_value *lower_skip_group_norm(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input_of_rank(node, 0, IMAGE_RANK);
	const struct triga_value *skip = node_input(node, 3);

	node_only(node, "channels_last", 1);
	if (node_rank(node, skip, 2) == 2)
		skip = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, skip, EMIT_INTS(graph, 1, 2));
	x = plus_optional(graph, plus(graph, x, skip), node_optional(node, 4));
	node_give(node, 1, x);
	return normalise(node, x, true);
}

static const struct triga_value *biased(struct onnx_node *node)
{
	const struct triga_value *x = node_input(node, 0);

	return plus(node->graph, x, node_input(node, 1));
}

static const struct triga_value *lower_bias_add(struct onnx_node *node)
{
	return plus(node->graph, biased(node), node_input(node, 2));
}

static const struct triga_value *lower_split_gelu(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = biased(node);
	const struct triga_value *half = emit_with(graph, TRIGA_DIV, emit_dim(graph, x, -1), 2);

	x = RESHAPED(graph, x, emit_dims(graph, x, 0, -1), EMIT_INTS(graph, 2), half);
	x = times(graph, part_of(graph, x, -2, 0, 1),
		  emit_unary(graph, TRIGA_GELU, part_of(graph, x, -2, 1, 2)));
	return without_axis(graph, x, -2);
}

const struct onnx_op onnx_fused_diffusion_ops[] = {
	{ MICROSOFT "BiasAdd", lower_bias_add },
	{ MICROSOFT "BiasSplitGelu", lower_split_gelu },
	{ MICROSOFT "GroupNorm", lower_group_norm },
	{ MICROSOFT "NhwcConv", lower_conv },
	{ MICROSOFT "SkipGroupNorm", lower_skip_group_norm },
	{ 0 },
};
