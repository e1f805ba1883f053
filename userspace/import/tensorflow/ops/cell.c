// SPDX-License-Identifier: MIT
/* Recurrent cells, and the LSTM over a whole sequence. */
#include <triga/flow.h>

#include "tensorflow/node.h"

/* The inputs of LSTMBlockCell. In BlockLSTM the number of steps comes before them. */
enum {
	IN_X,
	IN_MEMORY,
	IN_STATE,
	IN_WEIGHTS,
	IN_PEEP_INPUT,
	IN_PEEP_FORGET,
	IN_PEEP_OUTPUT,
	IN_BIAS
};

enum {
	OUT_INPUT,
	OUT_MEMORY,
	OUT_FORGET,
	OUT_OUTPUT,
	OUT_NEW,
	OUT_SQUASHED,
	OUT_STATE,
	LSTM_OUTPUTS
};

enum lstm_form {
	ONE_STEP,
	SEQUENCE,
	SEQUENCE_V2, /* the forget gate's weights are second, not third; it has no forget bias */
};

/* @x and @state side by side, times input @weights, plus input @bias. */
static const struct triga_value *gate_sums(struct node *node, const struct triga_value *x,
					   const struct triga_value *state, size_t weights,
					   size_t bias)
{
	struct triga_concat_attrs attrs = { .axis = 1 };
	const struct triga_value *both =
		TRIGA_ADD_NODE(node->graph, TRIGA_OP_CONCAT, &attrs, x, state);

	both = tf_matmul(node->graph, both, node_input(node, weights), false, false);
	return emit_binary(node->graph, TRIGA_ADD, both, node_input(node, bias));
}

/* A gate of an LSTM, whose peephole on @memory is input @peephole. */
static const struct triga_value *open_gate(struct node *node, const struct triga_value *sum,
					   const struct triga_value *memory, size_t peephole)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *weights = node_input(node, peephole);

	if (node_flag(node, "use_peephole", false))
		sum = emit_binary(graph, TRIGA_ADD, sum,
				  emit_binary(graph, TRIGA_MUL, memory, weights));
	return emit_unary(graph, TRIGA_SIGMOID, sum);
}

static void add_lstm_step(struct node *node, const struct triga_value *x,
			  const struct triga_value *memory, const struct triga_value *state,
			  const struct triga_value **y)
{
	struct triga_graph *graph = node->graph;
	size_t first = node->kind != ONE_STEP;
	bool v2 = node->kind == SEQUENCE_V2;
	float clip = node_float(node, "cell_clip", v2 ? 0 : 3);
	const struct triga_value *sums[4], *forget;

	tf_split(graph, gate_sums(node, x, state, first + IN_WEIGHTS, first + IN_BIAS), 1, NULL,
		 sums, ARRAY_SIZE(sums));
	y[OUT_INPUT] = open_gate(node, sums[0], memory, first + IN_PEEP_INPUT);
	y[OUT_NEW] = emit_unary(graph, TRIGA_TANH, sums[v2 ? 2 : 1]);
	forget = v2 ? sums[1] :
		      emit_with(graph, TRIGA_ADD, sums[2], node_float(node, "forget_bias", 1));
	y[OUT_FORGET] = open_gate(node, forget, memory, first + IN_PEEP_FORGET);
	memory = emit_binary(graph, TRIGA_MUL, memory, y[OUT_FORGET]);
	memory = emit_binary(graph, TRIGA_ADD,
			     emit_binary(graph, TRIGA_MUL, y[OUT_INPUT], y[OUT_NEW]), memory);
	y[OUT_MEMORY] = clip > 0 ? emit_activation(graph, TRIGA_CLIP, memory, -clip, clip) : memory;
	y[OUT_OUTPUT] = open_gate(node, sums[3], y[OUT_MEMORY], first + IN_PEEP_OUTPUT);
	y[OUT_SQUASHED] = emit_unary(graph, TRIGA_TANH, y[OUT_MEMORY]);
	y[OUT_STATE] = emit_binary(graph, TRIGA_MUL, y[OUT_SQUASHED], y[OUT_OUTPUT]);
}

static const struct triga_value *lower_lstm_cell(struct node *node)
{
	const struct triga_value *y[LSTM_OUTPUTS];

	add_lstm_step(node, node_input(node, IN_X), node_input(node, IN_MEMORY),
		      node_input(node, IN_STATE), y);
	return node_give(node, y, LSTM_OUTPUTS);
}

/* Steps from the given number on are computed too, and then give zeros. */
static void build_lstm_step(void *user, struct triga_iteration *iteration)
{
	struct node *node = user;
	struct triga_graph *graph = node->graph;
	const struct triga_value *x =
		emit_gather(graph, node_input(node, 1 + IN_X), 0, iteration->number);
	const struct triga_value *counts = emit_binary(graph, TRIGA_LESS, iteration->number,
						       emit_scalar(graph, node_list(node, 0)));
	const struct triga_value *y[LSTM_OUTPUTS];

	add_lstm_step(node, x, iteration->carried[0], iteration->carried[1], y);
	iteration->next[0] = y[OUT_MEMORY];
	iteration->next[1] = y[OUT_STATE];
	for (unsigned int i = 0; i < LSTM_OUTPUTS; i++) {
		if (node_wants(node, i) || i == OUT_STATE)
			iteration->stacked[i] =
				emit_select(graph, counts, y[i], emit_like(graph, x, 0));
	}
}

static const struct triga_value *lower_lstm(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *initial[] = {
		tf_with_rank(graph, node_input(node, 1 + IN_MEMORY), 2),
		tf_with_rank(graph, node_input(node, 1 + IN_STATE), 2)
	};
	const struct triga_value *results[ARRAY_SIZE(initial) + LSTM_OUTPUTS] = { 0 };
	struct triga_loop loop = {
		.size = sizeof(loop),
		.trips = emit_dim(graph, node_input(node, 1 + IN_X), 0),
		.initial = initial,
		.carried_count = ARRAY_SIZE(initial),
		.stacked_count = LSTM_OUTPUTS,
		.body = build_lstm_step,
		.user = node,
		.fixed_shapes = true,
	};

	triga_graph_add_loop(graph, &loop, results);
	return node_give(node, results + ARRAY_SIZE(initial), LSTM_OUTPUTS);
}

static const struct triga_value *lower_gru_cell(struct node *node)
{
	enum {
		RESET,
		UPDATE,
		NEW,
		STATE,
		OUTPUTS
	};
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0), *old = node_input(node, 1), *y[OUTPUTS];

	tf_split(graph, emit_unary(graph, TRIGA_SIGMOID, gate_sums(node, x, old, 2, 4)), 1, NULL, y,
		 2);
	y[NEW] = gate_sums(node, x, emit_binary(graph, TRIGA_MUL, old, y[RESET]), 3, 5);
	y[NEW] = emit_unary(graph, TRIGA_TANH, y[NEW]);
	old = emit_binary(graph, TRIGA_MUL, emit_binary(graph, TRIGA_SUB, old, y[NEW]), y[UPDATE]);
	y[STATE] = emit_binary(graph, TRIGA_ADD, old, y[NEW]);
	return node_give(node, y, OUTPUTS);
}

#define LSTM_NAMES "i cs f o ci co h"

const struct op cell_ops[] = {
	{ "BlockLSTM", lower_lstm, SEQUENCE, .outputs = LSTM_NAMES },
	{ "BlockLSTMV2", lower_lstm, SEQUENCE_V2, .outputs = LSTM_NAMES },
	{ "GRUBlockCell", lower_gru_cell, .outputs = "r u c h" },
	{ "LSTMBlockCell", lower_lstm_cell, ONE_STEP, .outputs = LSTM_NAMES },
	{ 0 },
};
