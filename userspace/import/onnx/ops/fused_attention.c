// SPDX-License-Identifier: MIT
/* ONNX Runtime's forms of attention. */
#include <math.h>

#include "onnx/ops/heads.h"
#include "onnx/ops/shared.h"

#define DEFAULT_PENALTY (-10000)

/* A number for each sample, in the shape of the scores. */
static const struct triga_value *per_sample(struct triga_graph *graph,
					    const struct attention *attention,
					    const struct triga_value *numbers)
{
	numbers = emit_cast(graph, numbers, TRIGA_INT64);
	return RESHAPED(graph, numbers, emit_dim(graph, attention->queries, 0),
			EMIT_INTS(graph, 1, 1, 1));
}

/* The keys between each sample's end and, if the vector @bounds goes on, its start. */
static const struct triga_value *keys_within(struct triga_graph *graph,
					     const struct attention *attention,
					     const struct triga_value *bounds)
{
	const struct triga_value *keys = attention_keys(graph, attention);
	const struct triga_value *batch = emit_dim(graph, attention->queries, 0);
	const struct triga_value *length = emit_binary(graph, TRIGA_MAX, emit_dim(graph, bounds, 0),
						       plus(graph, batch, batch));
	const struct triga_value *ends = emit_slice(graph, bounds, 0, EMIT_INTS(graph, 0), batch);
	const struct triga_value *starts =
		emit_slice(graph, fitted(graph, bounds, 0, length), 0, batch, length);

	starts = emit_binary(graph, TRIGA_LESS_EQUAL, per_sample(graph, attention, starts), keys);
	return emit_binary(graph, TRIGA_AND, starts,
			   below(graph, keys, per_sample(graph, attention, ends)));
}

/* An optional mask of integers: bounds, or 0 and 1 for each key, or for each query and key. */
static void add_padding_mask(struct onnx_node *node, struct attention *attention, size_t index)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *mask = node_optional(node, index);
	float penalty = node_float(node, "mask_filter_value", DEFAULT_PENALTY);
	int rank = mask ? node_rank(node, mask, 1) : 0;

	if (rank > 3) {
		node_refuse(node, "a mask of rank %d is not supported", rank);
	} else if (rank > 1) {
		mask = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, mask,
				    emit_axes(graph, 1, 5 - rank));
		attention_allow(graph, attention, below(graph, emit_like(graph, mask, 0), mask),
				penalty);
	} else if (rank) {
		attention_allow(graph, attention, keys_within(graph, attention, mask), penalty);
	}
}

/* The last query sees all keys, also where there are more of those than steps. */
static void add_direction(struct onnx_node *node, struct attention *attention,
			  const struct triga_value *past)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *is_last, *seen;

	if (!node_flag(node, "unidirectional", false))
		return;
	is_last = emit_binary(graph, TRIGA_EQUAL,
			      attention_queries(graph, attention, EMIT_INTS(graph, 1)),
			      emit_dim(graph, attention->queries, 2));
	seen = past ? emit_dim(graph, past, -2) : EMIT_INTS(graph, 0);
	attention_make_causal(graph, attention,
			      emit_select(graph, is_last, emit_dim(graph, attention->keys, 2),
					  seen));
}

/* Cut [batch, steps, queries + keys + values] into its parts. */
static void split_projection(struct onnx_node *node, struct attention *attention,
			     const struct triga_value *x)
{
	const struct triga_value **parts[] = { &attention->queries, &attention->keys,
					       &attention->values };
	struct triga_graph *graph = node->graph;
	const struct triga_value *start = EMIT_INTS(graph, 0);
	const struct triga_value *third = emit_with(graph, TRIGA_DIV, emit_dim(graph, x, -1), 3);
	int32_t widths[3] = { 0 };
	bool listed = onnx_read_list(node, "qkv_hidden_sizes", 1, widths, 3);
	int heads = node_count(node, "num_heads");

	for (int i = 0; i < 3; i++) {
		const struct triga_value *end =
			plus(graph, start, listed ? EMIT_INTS(graph, widths[i]) : third);

		*parts[i] = heads_split(graph, emit_slice(graph, x, -1, start, end), heads);
		start = end;
	}
}

/* The @past has the keys and the values along its first axis. */
static const struct triga_value *attend_to_self(struct onnx_node *node,
						const struct triga_value *projected,
						size_t mask_index, const struct triga_value *past,
						const struct triga_value *bias)
{
	struct triga_graph *graph = node->graph;
	struct attention attention = { .scale = node_float(node, "scale", 0) };

	node_only(node, "do_rotary", 0);
	node_only(node, "past_present_share_buffer", 0);
	split_projection(node, &attention, projected);
	if (past) {
		attention.keys = heads_append(graph,
					      without_axis(graph, emit_element(graph, past, 0), 0),
					      attention.keys);
		attention.values =
			heads_append(graph, without_axis(graph, emit_element(graph, past, 1), 0),
				     attention.values);
	}
	if (node_wants(node, 1))
		node_give(node, 1,
			  JOINED(graph, 0, with_axis(graph, attention.keys, 0),
				 with_axis(graph, attention.values, 0)));
	add_padding_mask(node, &attention, mask_index);
	add_direction(node, &attention, past);
	attention_add_bias(graph, &attention, bias);
	return heads_merge(graph, attention_apply(graph, &attention));
}

static const struct triga_value *lower_attention(struct onnx_node *node)
{
	const struct triga_value *x = node_input_of_rank(node, 0, 3);

	x = triga_graph_add_node(node->graph, TRIGA_OP_MATMUL, NULL, 0,
				 TRIGA_INPUTS(x, node_input(node, 1), node_optional(node, 2)),
				 NULL);
	return attend_to_self(node, x, 3, node_optional(node, 4), node_optional(node, 5));
}

static const struct triga_value *lower_quantised_attention(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input_of_rank(node, 0, 3);
	const struct triga_value *scale = emit_scalar(graph, node_input(node, 3));

	x = onnx_scaled_matmul(graph, x, node_optional(node, 6), node_input(node, 1),
			       node_optional(node, 7), times(graph, scale, node_input(node, 4)));
	return attend_to_self(node, plus(graph, x, node_input(node, 2)), 5, node_optional(node, 8),
			      NULL);
}

/* Input @index as heads, with the bias from *@start on. One of rank 4 has its bias already. */
static const struct triga_value *biased_heads(struct onnx_node *node, size_t index,
					      const struct triga_value **start)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, index);
	const struct triga_value *bias = node_optional(node, 3);
	int rank = node_rank(node, x, 3);

	if (rank > (index ? 4 : 3))
		return node_refuse(node, "packed queries, keys and values are not supported");
	if (rank == 4)
		return x;
	if (bias) {
		const struct triga_value *end = plus(graph, *start, emit_dim(graph, x, -1));

		x = plus(graph, x, emit_slice(graph, bias, 0, *start, end));
		*start = end;
	}
	return heads_split(graph, x, node_count(node, "num_heads"));
}

static const struct triga_value *lower_multi_head(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *start = EMIT_INTS(graph, 0);
	const struct triga_value *past = node_optional(node, 6);
	struct attention attention = { .scale = node_float(node, "scale", 0),
				       .shows_scores = node_wants(node, 3) };
	const struct triga_value *y;

	attention.queries = biased_heads(node, 0, &start);
	attention.keys = heads_append(graph, past, biased_heads(node, 1, &start));
	attention.values =
		heads_append(graph, node_optional(node, 7), biased_heads(node, 2, &start));
	node_give(node, 1, attention.keys);
	node_give(node, 2, attention.values);
	add_padding_mask(node, &attention, 4);
	add_direction(node, &attention, past);
	attention_add_bias(graph, &attention, node_optional(node, 5));
	y = attention_apply(graph, &attention);
	node_give(node, 3, attention.scores[SCORES_MASKED]);
	return heads_merge(graph, y);
}

/* A row of positions for each sample, from such rows or from one number, which is the first. */
static const struct triga_value *positions_from(struct onnx_node *node,
						const struct triga_value *given,
						const struct triga_value *heads)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *steps;

	given = emit_cast(graph, given, TRIGA_INT64);
	if (node_rank(node, given, 0) == 2)
		return given;
	steps = with_axis(graph, emit_positions(graph, emit_dim(graph, heads, 2), 0), 0);
	return plus(graph, steps, emit_scalar(graph, given));
}

static const struct triga_value *lower_rotary(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *input = node_input(node, 0), *x = input;
	int width = node_int(node, "rotary_embedding_dim", 0);
	struct rotation rotation = {
		.cosines = node_input_of_rank(node, 2, 2),
		.sines = node_input_of_rank(node, 3, 2),
		.interleaved = node_flag(node, "interleaved", false),
	};

	node_only(node, "is_packed_batching", 0);
	node_skip(node, "num_heads");
	if (node_float(node, "scale", 1) != 1)
		return node_refuse(node, "a scale other than 1 is not supported");
	rotation.pairs = width ? EMIT_INTS(graph, width / 2) : emit_dim(graph, rotation.cosines, 1);
	if (node_rank(node, input, 3) == 3) {
		const struct triga_value *hidden = emit_dim(graph, x, 2);
		const struct triga_value *heads =
			width ? EMIT_INTS(graph, node_count(node, "num_heads")) :
				over(graph, hidden, plus(graph, rotation.pairs, rotation.pairs));

		x = RESHAPED(graph, x, emit_dims(graph, x, 0, 2), heads,
			     over(graph, hidden, heads));
		x = TRANSPOSED(graph, x, 0, 2, 1, 3);
	}
	x = heads_rotate(graph, x, &rotation, positions_from(node, node_input(node, 1), x));
	return rank_of(input) == 3 ? heads_merge(graph, x) : x;
}

enum group_input {
	QUERY,
	KEY,
	VALUE,
	PAST_KEY,
	PAST_VALUE,
	LAST_KEYS,
	TOTAL_LENGTH,
	COSINES,
	SINES,
	POSITIONS,
	BIAS,
	SINKS
};

static void read_groups(struct onnx_node *node, struct attention *attention)
{
	struct triga_graph *graph = node->graph;
	int64_t queries = node_count(node, "num_heads"), keys = node_count(node, "kv_num_heads");
	const struct triga_value *x = node_input_of_rank(node, QUERY, 3);

	if (node_optional(node, KEY)) {
		attention->queries = heads_split(graph, x, queries);
		attention->keys = heads_split(graph, node_input(node, KEY), keys);
		attention->values = heads_split(graph, node_input(node, VALUE), keys);
		return;
	}
	x = heads_split(graph, x, queries + 2 * keys);
	attention->queries = part_of(graph, x, 1, 0, queries);
	attention->keys = part_of(graph, x, 1, queries, queries + keys);
	attention->values = part_of(graph, x, 1, queries + keys, TO_END);
}

/* Of the positions of the first prompt, only the very first counts. */
static void rotate_groups(struct onnx_node *node, struct attention *attention,
			  const struct triga_value *past, const struct triga_value *is_first)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *positions = node_optional(node, POSITIONS);
	struct rotation rotation = { .interleaved = node_flag(node, "rotary_interleaved", false) };

	if (!node_flag(node, "do_rotary", false))
		return;
	rotation.cosines = node_input_of_rank(node, COSINES, 2);
	rotation.sines = node_input_of_rank(node, SINES, 2);
	rotation.pairs = emit_dim(graph, rotation.cosines, 1);
	if (positions) {
		const struct triga_value *start = emit_element(graph, flat(graph, positions), 0);

		positions = emit_select(graph, is_first,
					positions_from(node, start, attention->queries), positions);
	} else {
		positions = emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE,
					 attention_queries(graph, attention, past),
					 EMIT_INTS(graph, 1, 3));
	}
	attention->queries = heads_rotate(graph, attention->queries, &rotation, positions);
	attention->keys = heads_rotate(graph, attention->keys, &rotation, positions);
}

/* The cache of input @index with the steps of @x after each sample's @past ones, and then zeros. */
static const struct triga_value *update_cache(struct onnx_node *node, size_t index,
					      const struct triga_value *x,
					      const struct triga_value *past)
{
	struct triga_gather_attrs attrs = { .mode = TRIGA_INDEX_ND, .batch_axes = 2 };
	struct triga_graph *graph = node->graph;
	const struct triga_value *cache = node_optional(node, index);
	const struct triga_value *held = cache ? emit_dim(graph, cache, 2) : EMIT_INTS(graph, 0);
	const struct triga_value *length =
		emit_binary(graph, TRIGA_MAX, held, node_length(node, TOTAL_LENGTH));
	const struct triga_value *rows = emit_positions(graph, length, 1);
	const struct triga_value *fresh =
		emit_binary(graph, TRIGA_MIN, minus(graph, rows, past), emit_dim(graph, x, 2));

	rows = emit_select(graph, below(graph, rows, past), rows, plus(graph, held, fresh));
	rows = emit_broadcast(graph, rows,
			      EMIT_JOIN(graph, emit_dims(graph, x, 0, 2), EMIT_INTS(graph, 1, 1)));
	x = heads_append(graph, cache, extended(graph, x, 2, EMIT_INTS(graph, 1), NULL));
	return TRIGA_ADD_NODE(graph, TRIGA_OP_GATHER, &attrs, x, rows);
}

/* A sink takes a share of the softmax: it is one more key, of zeros, with a bias for each head. */
static void add_sinks(struct onnx_node *node, struct attention *attention)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *sinks = node_optional(node, SINKS);
	const struct triga_value *one = EMIT_INTS(graph, 1), *rows;

	if (node_int(node, "smooth_softmax", 0) != 1 && !sinks)
		return;
	rows = EMIT_JOIN(graph, emit_dims(graph, attention->queries, 0, 3), one);
	sinks = sinks ? emit_column(graph, sinks, 2) : emit_like(graph, attention->queries, 0);
	sinks = emit_broadcast(graph, sinks, rows);
	attention->mask = JOINED(graph, -1, emit_broadcast(graph, attention->mask, rows), sinks);
	attention->keys = extended(graph, attention->keys, 2, one, NULL);
	attention->values = extended(graph, attention->values, 2, one, NULL);
}

/* Returns whether a query may be left without keys, as one of the padding is by a window. */
static bool mask_groups(struct onnx_node *node, struct attention *attention,
			const struct triga_value *past, const struct triga_value *lengths)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *bias = node_optional(node, BIAS);
	int window = node_int(node, "local_window_size", -1);

	attention_allow(graph, attention, below(graph, attention_keys(graph, attention), lengths),
			-INFINITY);
	if (node_flag(node, "causal", true))
		attention_make_causal(graph, attention, past);
	else if (window >= 0)
		node_invalid(node, "a window needs causal attention");
	if (window >= 0) {
		const struct triga_value *forgotten = emit_with(
			graph, TRIGA_SUB, attention_queries(graph, attention, past), window);

		attention_allow(graph, attention,
				below(graph, forgotten, attention_keys(graph, attention)),
				-INFINITY);
	}
	if (bias)
		attention_add_bias(graph, attention,
				   fitted(graph, bias, -1, emit_dim(graph, attention->keys, 2)));
	add_sinks(node, attention);
	return window >= 0;
}

/* ONNX Runtime writes out the defaults of attributes when it saves a model. */
static void refuse_rare_groups(struct onnx_node *node)
{
	static const struct onnx_choice plain[] = { { "NONE" }, { 0 } };

	node_only(node, "qk_output", 0);
	node_only(node, "sliding_window_cache", 0);
	node_choice(node, "k_quant_type", plain);
	node_choice(node, "v_quant_type", plain);
	node_skip(node, "qk_norm_epsilon"); /* is for inputs that are refused */
}

/* The first prompt is known by having the total length, and has no past, whatever its padding. */
static const struct triga_value *lower_group_query(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	struct attention attention = { .scale = node_float(node, "scale", 0),
				       .cap = node_float(node, "softcap", 0) };
	const struct triga_value *steps, *lengths, *past, *is_first, *y;
	bool may_be_blind;

	refuse_rare_groups(node);
	node_input(node, TOTAL_LENGTH);
	read_groups(node, &attention);
	steps = emit_dim(graph, attention.queries, 2);
	is_first = emit_binary(graph, TRIGA_EQUAL, steps, node_length(node, TOTAL_LENGTH));
	lengths = emit_with(graph, TRIGA_ADD,
			    per_sample(graph, &attention, node_input(node, LAST_KEYS)), 1);
	past = emit_select(graph, is_first, emit_like(graph, lengths, 0),
			   minus(graph, lengths, steps));
	rotate_groups(node, &attention, past, is_first);
	attention.keys = update_cache(node, PAST_KEY, attention.keys, past);
	attention.values = update_cache(node, PAST_VALUE, attention.values, past);
	node_give(node, 1, attention.keys);
	node_give(node, 2, attention.values);
	may_be_blind = mask_groups(node, &attention, past, lengths);
	y = attention_apply(graph, &attention);
	return heads_merge(graph, may_be_blind ? attention_clear_blind(graph, &attention, y) : y);
}

const struct onnx_op onnx_fused_attention_ops[] = {
	{ MICROSOFT "Attention", lower_attention },
	{ MICROSOFT "GroupQueryAttention", lower_group_query },
	{ MICROSOFT "MultiHeadAttention", lower_multi_head },
	{ MICROSOFT "QAttention", lower_quantised_attention },
	{ MICROSOFT "RotaryEmbedding", lower_rotary },
	{ 0 },
};
