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

/* Hide the keys that are further from a query's own than @name allows. @side: -1 or 1. */
static bool add_window(struct onnx_node *node, struct attention *attention,
		       const struct triga_value *offset, const char *name, int side)
{
	struct triga_graph *graph = node->graph;
	int64_t reach = node->opset < 25 ? -1 : node_int64(node, name, -1);
	const struct triga_value *distance;

	if (reach < -1)
		node_invalid(node, "attribute \"%s\" is below -1", name);
	if (reach < 0)
		return false;
	distance = minus(graph, attention_keys(graph, attention),
			 attention_queries(graph, attention, offset));
	distance = emit_with(graph, TRIGA_MUL, distance, side);
	attention_allow(graph, attention,
			emit_binary(graph, TRIGA_LESS_EQUAL, distance, EMIT_INTS(graph, reach)),
			-INFINITY);
	return true;
}

/* The queries are the last steps of the cache. Returns whether one may be left without keys. */
static bool hide_keys(struct onnx_node *node, struct attention *attention)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *mask = node_optional(node, 3);
	const struct triga_value *past = node_optional(node, 4);
	const struct triga_value *lengths = node->opset < 24 ? NULL : node_optional(node, 6);
	const struct triga_value *offset = past ? emit_dim(graph, past, 2) : NULL;

	if (mask)
		add_mask(node, attention, mask);
	if (lengths) {
		lengths = emit_column(graph, lengths, 3);
		attention_allow(graph, attention,
				below(graph, attention_keys(graph, attention), lengths), -INFINITY);
		offset = offset ?: minus(graph, lengths, emit_dim(graph, attention->queries, 2));
	}
	if (node_flag(node, "is_causal", false))
		attention_make_causal(graph, attention, offset);
	add_window(node, attention, offset, "right_window_size", 1);
	return add_window(node, attention, offset, "left_window_size", -1) || mask || lengths;
}

static const struct triga_value *lower_attention(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *past = node_optional(node, 4);
	int stage = node_int(node, "qk_matmul_output_mode", SCORES_SCALED);
	struct attention attention = {
		.scale = node_float(node, "scale", 0),
		.cap = node_float(node, "softcap", 0),
		.precision = node_type(node, "softmax_precision", TRIGA_TYPE_NONE),
		.shows_scores = node_wants(node, 3),
	};
	const struct triga_value *y;
	bool may_be_blind;

	if (stage < 0 || stage >= SCORES_STAGES)
		return node_refuse(node, "qk_matmul_output_mode = %d is not supported", stage);
	attention.queries = read_heads(node, 0, "q_num_heads");
	attention.keys = heads_append(graph, past, read_heads(node, 1, "kv_num_heads"));
	attention.values =
		heads_append(graph, node_optional(node, 5), read_heads(node, 2, "kv_num_heads"));
	node_give(node, 1, attention.keys);
	node_give(node, 2, attention.values);
	may_be_blind = hide_keys(node, &attention);
	y = attention_apply(graph, &attention);
	if (may_be_blind)
		y = attention_clear_blind(graph, &attention, y);
	if (may_be_blind && attention.shows_scores && stage == SCORES_WEIGHTS)
		attention.scores[stage] =
			attention_clear_blind(graph, &attention, attention.scores[stage]);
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

/* ONNX took two ops from ONNX Runtime, where they have more attributes. */
enum origin {
	STANDARD,
	RUNTIME
};

static int32_t read_causal_dilation(struct onnx_node *node)
{
	static const char *const unused[] = { "channels_last",	       "input_channel_offset",
					      "input_channels",	       "state_length",
					      "state_update_capacity", "state_window" };

	if (node->op->kind == RUNTIME) {
		for (size_t i = 0; i < ARRAY_SIZE(unused); i++)
			node_only(node, unused[i], 0);
		node_only(node, "ndim", 1);
		node_only(node, "state_channels_last", -1);
	} else if (node->opset < 29) {
		return 1;
	}
	return node_optional_count(node, "dilation", 1);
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
	int32_t dilation = read_causal_dilation(node);
	const struct triga_value *reach =
		emit_with(graph, TRIGA_MUL,
			  emit_with(graph, TRIGA_SUB, emit_dim(graph, weights, 2), 1), dilation);
	const struct triga_value *state = EMIT_JOIN(graph, emit_dims(graph, x, 0, 2), reach);
	const struct triga_value *steps = emit_dim(graph, x, 2);
	/* A convolution must have a step, so where there may be none it gets a spare one. */
	bool spare = dim_of(x, 2) < 1;
	struct triga_conv_attrs attrs = { .groups = (int32_t)dim_of(weights, 0),
					  .window.dilations = { dilation },
					  .window.after = { spare } };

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
	if (spare)
		x = part_of(graph, x, 1, 0, -1);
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

/* Several heads of queries may share a state, or several states a head of queries and keys. */
struct head_counts {
	int queries;
	int keys;
	int states;
};

static struct head_counts read_head_counts(struct onnx_node *node)
{
	struct head_counts heads = { node_count(node, "q_num_heads"),
				     node_count(node, "kv_num_heads") };

	heads.states = heads.keys;
	if (node->op->kind == RUNTIME) {
		node_only(node, "state_window", 0);
		heads.keys = heads.queries < heads.keys ? heads.queries : heads.keys;
	} else if (node->opset >= 29) {
		heads.states = node_int(node, "v_num_heads", 0) ?: heads.keys;
	}
	if (heads.states < 1 || heads.queries % heads.keys || heads.states % heads.keys ||
	    (heads.queries != heads.keys && heads.states != heads.keys))
		node_invalid(
			node,
			"%d heads of queries, %d of keys and %d of values do not make equal groups",
			heads.queries, heads.keys, heads.states);
	return heads;
}

/* The inputs of the host function, from its queries to its state. */
static void read_recurrence(struct onnx_node *node, struct head_counts heads,
			    const struct triga_value *inputs[4])
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *state = node_optional(node, 3);
	const struct triga_value *states = EMIT_INTS(graph, heads.states);

	inputs[0] = by_step(node, 0, EMIT_INTS(graph, heads.keys, heads.queries / heads.keys));
	inputs[1] = by_step(node, 1, EMIT_INTS(graph, heads.keys));
	inputs[2] = by_step(node, 2, states);
	for (int i = 0; i < 2 && heads.states != heads.keys; i++) {
		const struct triga_value *owners =
			over(graph, emit_positions(graph, states, 0),
			     EMIT_INTS(graph, heads.states / heads.keys));

		inputs[i] = emit_gather(graph, inputs[i], 2, owners);
	}
	if (!state)
		state = emit_broadcast(graph, emit_like(graph, inputs[1], 0),
				       EMIT_JOIN(graph, emit_dim(graph, inputs[1], 0),
						 emit_dims(graph, inputs[1], 2, TO_END),
						 emit_dim(graph, inputs[2], 3)));
	inputs[3] = emit_cast(graph, state, TRIGA_FLOAT32);
}

/* Give the last of the @states, which may be all from the first one on. */
static void give_states(struct onnx_node *node, const struct triga_value *states, bool all)
{
	struct triga_graph *graph = node->graph;

	states = emit_cast_like(graph, states, node_optional(node, 3) ?: node_input(node, 0));
	if (all) {
		node_give(node, 2, part_of(graph, states, 1, 1, TO_END));
		states = without_axis(graph, part_of(graph, states, 1, -1, TO_END), 1);
	}
	node_give(node, 1, states);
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
	bool all_states = node->op->kind != RUNTIME && node_wants(node, 2);
	struct triga_host_attrs attrs = { .function = "delta_rule", .ints = { all_states } };
	struct triga_graph *graph = node->graph;
	struct head_counts counts = read_head_counts(node);
	int rule = node_choice(node, "update_rule", rules);
	const struct triga_value *heads = EMIT_INTS(graph, counts.states);
	const struct triga_value *inputs[6] = { 0 }, *outputs[2], *scale, *y;
	float factor = node_float(node, "scale", 0);

	node_skip(node, "chunk_size");
	read_recurrence(node, counts, inputs);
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
	give_states(node, outputs[1], all_states);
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
	{ MICROSOFT "CausalConvWithState", lower_causal_conv, RUNTIME },
	{ MICROSOFT "LinearAttention", lower_linear_attention, RUNTIME },
	{ 0 },
};
