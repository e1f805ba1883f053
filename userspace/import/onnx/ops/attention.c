// SPDX-License-Identifier: MIT
/* Attention, and the other ops of language models that ONNX has. */
#include <math.h>

#include "onnx/ops/heads.h"

/* Input @index as heads. If it has rank 3, the attribute @count tells how many. */
static const struct triga_value *read_heads(struct onnx_node *node, size_t index, const char *count)
{
	const struct triga_value *x = node_input(node, index);

	if (node_rank(node, x, 3) == 3)
		return heads_split(node->graph, x, node_count(node, count));
	node_skip(node, count);
	return node_input_of_rank(node, index, 4);
}

/* From opset 24 a mask may leave out the last keys, which hides them. */
static void add_mask(struct onnx_node *node, struct attention *attention,
		     const struct triga_value *mask)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *missing;

	if (triga_value_type(mask) == TRIGA_BOOL)
		attention_allow(graph, attention, mask, -INFINITY);
	else
		attention_add_bias(graph, attention, mask);
	if (node->opset < 24 || !rank_of(mask))
		return;
	missing = minus(graph, emit_dim(graph, attention->keys, 2), emit_dim(graph, mask, -1));
	attention->mask = extended(graph, attention->mask, -1,
				   emit_with(graph, TRIGA_MAX, missing, 0),
				   emit_like(graph, attention->mask, -INFINITY));
}

static const struct triga_value *lower_attention(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *mask = node_optional(node, 3);
	const struct triga_value *past = node_optional(node, 4);
	const struct triga_value *lengths = node->opset < 24 ? NULL : node_optional(node, 6);
	int stage = node_int(node, "qk_matmul_output_mode", SCORES_SCALED);
	struct attention attention = {
		.scale = node_float(node, "scale", 0),
		.cap = node_float(node, "softcap", 0),
		.precision = node_type(node, "softmax_precision", TRIGA_TYPE_NONE),
		.shows_scores = node_wants(node, 3),
	};
	const struct triga_value *y;

	if (stage < 0 || stage >= SCORES_STAGES)
		return node_refuse(node, "qk_matmul_output_mode = %d is not supported", stage);
	attention.queries = read_heads(node, 0, "q_num_heads");
	attention.keys = heads_append(graph, past, read_heads(node, 1, "kv_num_heads"));
	attention.values =
		heads_append(graph, node_optional(node, 5), read_heads(node, 2, "kv_num_heads"));
	node_give(node, 1, attention.keys);
	node_give(node, 2, attention.values);
	if (mask)
		add_mask(node, &attention, mask);
	if (node_flag(node, "is_causal", false))
		attention_make_causal(graph, &attention, past ? emit_dim(graph, past, 2) : NULL);
	if (lengths)
		attention_allow(graph, &attention,
				below(graph, attention_keys(graph, &attention),
				      emit_column(graph, lengths, 3)),
				-INFINITY);
	y = attention_apply(graph, &attention);
	node_give(node, 3, attention.scores[stage]);
	return rank_of(node_input(node, 0)) == 3 ? heads_merge(graph, y) : y;
}

static const struct triga_value *lower_rotary(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = read_heads(node, 0, "num_heads");
	const struct triga_value *positions = node_optional(node, 3);
	int64_t width = node_int(node, "rotary_embedding_dim", 0);
	struct rotation rotation = {
		.cosines = node_input_of_rank(node, 1, positions ? 2 : 3),
		.sines = node_input_of_rank(node, 2, positions ? 2 : 3),
		.pairs = emit_with(graph, TRIGA_DIV,
				   width ? EMIT_INTS(graph, width) : emit_dim(graph, x, -1), 2),
		.interleaved = node_flag(node, "interleaved", false),
	};

	x = heads_rotate(graph, x, &rotation, positions);
	return rank_of(node_input(node, 0)) == 3 ? heads_merge(graph, x) : x;
}

static const struct triga_value *lower_causal_conv(struct onnx_node *node)
{
	static const struct onnx_choice activations[] = {
		{ "none", TRIGA_IDENTITY },
		{ "silu", TRIGA_SILU },
		{ "swish", TRIGA_SILU },
		{ 0 },
	};
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input_of_rank(node, 0, 3);
	const struct triga_value *weights = node_input_of_rank(node, 1, 3);
	const struct triga_value *past = node_optional(node, 3);
	const struct triga_value *reach =
		emit_with(graph, TRIGA_SUB, emit_dim(graph, weights, 2), 1);
	const struct triga_value *state = EMIT_JOIN(graph, emit_dims(graph, x, 0, 2), reach);
	const struct triga_value *steps = emit_dim(graph, x, 2);
	struct triga_conv_attrs attrs = { .groups = (int32_t)dim_of(weights, 0) };

	if (dim_of(weights, 0) == TRIGA_UNKNOWN)
		return node_refuse(
			node,
			"the number of channels must follow from the model's declared inputs");
	attrs.activation.kind = node_choice(node, "activation", activations);
	past = past ? RESHAPED(graph, past, state) :
		      emit_broadcast(graph, emit_like(graph, x, 0), state);
	x = JOINED(graph, 2, past, x);
	node_give(node, 1, emit_slice(graph, x, 2, steps, EMIT_INTS(graph, TO_END)));
	x = emit_layout(graph, TRIGA_NHWC, x, 3);
	weights = emit_layout(graph, TRIGA_NHWC, weights, 3);
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_CONV, &attrs, x, weights, node_optional(node, 2));
	return emit_layout(graph, TRIGA_NCHW, x, 3);
}

/* Input @index in float32, with its last axis cut into the given @heads and their depth. */
static const struct triga_value *by_step(struct onnx_node *node, size_t index,
					 const struct triga_value *heads)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x =
		emit_cast(graph, node_input_of_rank(node, index, 3), TRIGA_FLOAT32);
	const struct triga_value *depth =
		over(graph, emit_dim(graph, x, 2), product_of(graph, heads));

	return RESHAPED(graph, x, emit_dims(graph, x, 0, 2), heads, depth);
}

enum update_rule {
	DECAYS = 1,
	CORRECTS = 2
};

/* The inputs of the host function, from its queries to its state. */
static void read_recurrence(struct onnx_node *node, const struct triga_value *heads, int group,
			    const struct triga_value *inputs[4])
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *state = node_optional(node, 3);

	inputs[0] = by_step(node, 0, EMIT_JOIN(graph, heads, EMIT_INTS(graph, group)));
	inputs[1] = by_step(node, 1, heads);
	inputs[2] = by_step(node, 2, heads);
	if (!state)
		state = emit_broadcast(graph, emit_like(graph, inputs[1], 0),
				       EMIT_JOIN(graph, emit_dim(graph, inputs[1], 0),
						 emit_dims(graph, inputs[1], 2, TO_END),
						 emit_dim(graph, inputs[2], 3)));
	inputs[3] = emit_cast(graph, state, TRIGA_FLOAT32);
}

static const struct triga_value *lower_linear_attention(struct onnx_node *node)
{
	static const struct onnx_choice rules[] = {
		{ "gated_delta", DECAYS | CORRECTS },
		{ "gated", DECAYS },
		{ "delta", CORRECTS },
		{ "linear", 0 },
		{ 0 },
	};
	struct triga_host_attrs attrs = { .function = "delta_rule" };
	struct triga_graph *graph = node->graph;
	int queries = node_count(node, "q_num_heads"), keys = node_count(node, "kv_num_heads");
	int rule = node_choice(node, "update_rule", rules);
	const struct triga_value *heads = EMIT_INTS(graph, keys);
	const struct triga_value *inputs[6] = { 0 }, *outputs[2], *scale, *y;
	float factor = node_float(node, "scale", 0);

	node_skip(node, "chunk_size");
	if (queries % keys)
		return node_invalid(node, "%d heads do not make %d equal groups", queries, keys);
	read_recurrence(node, heads, queries / keys, inputs);
	if (rule & DECAYS)
		inputs[4] = emit_broadcast(graph,
					   emit_unary(graph, TRIGA_EXP, by_step(node, 4, heads)),
					   emit_shape(graph, inputs[1]));
	else if (node_optional(node, 4))
		return node_invalid(node, "its rule has no decay");
	if (rule & CORRECTS)
		inputs[5] = emit_broadcast(graph,
					   emit_cast(graph, node_input(node, 5), TRIGA_FLOAT32),
					   emit_dims(graph, inputs[1], 0, 3));
	y = triga_graph_add_node(graph, TRIGA_OP_HOST, &attrs, sizeof(attrs), inputs,
				 ARRAY_SIZE(inputs), outputs);
	node_give(node, 1,
		  emit_cast_like(graph, outputs[1], node_optional(node, 3) ?: node_input(node, 0)));
	scale = emit_with(graph, TRIGA_POW, emit_cast_like(graph, emit_dim(graph, inputs[1], 3), y),
			  -0.5);
	y = times(graph, y, factor ? emit_like(graph, y, factor) : scale);
	y = RESHAPED(graph, y, emit_dims(graph, y, 0, 2), emit_extent(graph, y, 2, TO_END));
	return emit_cast_like(graph, y, node_input(node, 0));
}

const struct onnx_op onnx_attention_ops[] = {
	{ "Attention", lower_attention },
	{ "CausalConvWithState", lower_causal_conv },
	{ "LinearAttention", lower_linear_attention },
	{ "RotaryEmbedding", lower_rotary },
	{ 0 },
};
