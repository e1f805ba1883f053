// SPDX-License-Identifier: MIT
/*
 * Inputs whose rank is known only at planning, as after a Squeeze without axes or an If.
 * A node that needs the rank gets a branch for each one, and planning keeps one of those.
 */
#include <string.h>

#include <triga/flow.h>

#include "onnx/node.h"

/* A branch costs about this much, as onnx_spend() counts. */
#define BRANCH_COST 2048

#define MOST_INPUTS 8
#define EVERY_INPUT UINT32_MAX
#define RANKS(least, most) ((2u << (most)) - (1u << (least)))
#define ALL_RANKS RANKS(0, 6)

/**
 * struct rank_need - What the lowering of an op has to know.
 * @inputs: a bit for each input whose rank it needs.
 * @ranks: a bit for each rank that gets a branch.
 * @applies: whether this node has the need; NULL if all have.
 * @others_work: for any other rank, the lowering need not know which.
 */
struct rank_need {
	const char *op;
	uint32_t inputs;
	uint32_t ranks;
	bool (*applies)(struct onnx_node *node);
	bool others_work;
};

static bool counts_from_the_start(struct onnx_node *node)
{
	return node_int(node, "axis", -1) >= 0;
}

static bool has_axis(struct onnx_node *node)
{
	return node_has(node, "axis");
}

static bool takes_any_rank(struct onnx_node *node)
{
	return node->opset >= 29;
}

static bool has_several_scales(struct onnx_node *node)
{
	return elements_of(node_input(node, 1)) != 1;
}

static bool filters(struct onnx_node *node)
{
	return node->opset >= 11 &&
	       (node_flag(node, "antialias", false) || node_has(node, "keep_aspect_ratio_policy") ||
		wire_equals(node_string(node, "coordinate_transformation_mode"),
			    "tf_crop_and_resize"));
}

static const struct rank_need needs[] = {
	{ "Attention", 0x7, RANKS(3, 4) },
	{ "BatchNormalization", 0x1, RANKS(1, 6) },
	{ "DFT", 0x1, RANKS(2, 6) },
	{ "DequantizeLinear", 0x1, ALL_RANKS, has_several_scales },
	{ "Einsum", EVERY_INPUT, ALL_RANKS },
	{ "Gemm", 0x1, RANKS(1, 6), takes_any_rank },
	{ "GlobalAveragePool", 0x1, RANKS(2, 6) },
	{ "GlobalLpPool", 0x1, RANKS(2, 6) },
	{ "GlobalMaxPool", 0x1, RANKS(2, 6) },
	{ "GridSample", 0x1, RANKS(3, 5) },
	{ "Hardmax", 0x1, RANKS(1, 6) },
	{ "InstanceNormalization", 0x1, RANKS(3, 6) },
	{ "LayerNormalization", 0x1, RANKS(1, 6), counts_from_the_start },
	{ "MatMul", 0x3, RANKS(1, 1), NULL, true },
	{ "MaxUnpool", 0x1, RANKS(3, 5) },
	{ "OneHot", 0x1, ALL_RANKS },
	{ "Pack", 0x1, RANKS(1, 6) },
	{ "QuantizeLinear", 0x1, ALL_RANKS, has_several_scales },
	{ "RMSNormalization", 0x1, RANKS(1, 6), counts_from_the_start },
	{ "Resize", 0x1, RANKS(1, 6), filters },
	{ "ReverseSequence", 0x1, RANKS(2, 6) },
	{ "RotaryEmbedding", 0x1, RANKS(3, 4) },
	{ "Split", 0x1, RANKS(1, 6) },
	{ "TensorScatter", 0x1, RANKS(2, 6) },
	{ "Tile", 0x1, ALL_RANKS },
	{ "Unique", 0x1, RANKS(1, 6), has_axis },
	{ "Unpack", 0x1, RANKS(1, 6) },
};

/* If every branch fails, the fault that is reported is that of the first. */
static const int usual_ranks[] = { 4, 3, 2, 1, 0, 5, 6 };

/* The choice for one input, among usual_ranks from @next on. */
struct guess {
	struct onnx_node *node;
	const struct rank_need *need;
	size_t input;
	size_t next;
};

static void lower_from(struct guess guess, const struct triga_value **outputs);

static void lower_into(struct onnx_node *node, const struct triga_value **outputs)
{
	memset(node->outputs, 0, node->output_count * sizeof(void *));
	node->outputs[0] = node->op->lower(node);
	memcpy(outputs, node->outputs, node->output_count * sizeof(void *));
}

static void build_guess(void *user, bool wrong, const struct triga_value **outputs)
{
	struct guess guess = *(const struct guess *)user;
	struct triga_graph *graph = guess.node->graph;
	const struct triga_value **input = &guess.node->inputs[guess.input];
	const struct triga_value *x = *input, *shape;

	if (wrong) {
		guess.next++;
		lower_from(guess, outputs);
		return;
	}
	onnx_spend(guess.node->import, BRANCH_COST * (uint64_t)guess.node->output_count);
	shape = triga_graph_add_reshape(graph, emit_shape(graph, x),
					TRIGA_SHAPE(usual_ranks[guess.next]));
	*input = emit_reshape(graph, TRIGA_RESHAPE_TO, x, shape);
	lower_from((struct guess){ guess.node, guess.need, guess.input + 1 }, outputs);
	*input = x;
}

static bool lacks_rank(const struct onnx_node *node, size_t input)
{
	return node->inputs[input] && rank_of(node->inputs[input]) == TRIGA_UNKNOWN;
}

static void lower_from(struct guess guess, const struct triga_value **outputs)
{
	struct onnx_node *node = guess.node;
	size_t count = node->input_count < MOST_INPUTS ? node->input_count : MOST_INPUTS;
	struct triga_graph *graph = node->graph;
	const struct triga_value *rank;

	while (guess.input < count &&
	       !((guess.need->inputs >> guess.input & 1) && lacks_rank(node, guess.input)))
		guess.input++;
	while (guess.next < ARRAY_SIZE(usual_ranks) &&
	       !(guess.need->ranks >> usual_ranks[guess.next] & 1))
		guess.next++;
	if (triga_graph_status(graph))
		return;
	if (guess.input == count) {
		lower_into(node, outputs);
	} else if (guess.next < ARRAY_SIZE(usual_ranks)) {
		rank = emit_shape(graph, emit_shape(graph, node->inputs[guess.input]));
		rank = emit_with(graph, TRIGA_EQUAL, rank, usual_ranks[guess.next]);
		triga_graph_add_if(graph, emit_unary(graph, TRIGA_NOT, rank), build_guess, &guess,
				   outputs, node->output_count);
	} else if (guess.need->others_work) {
		lower_from((struct guess){ node, guess.need, guess.input + 1 }, outputs);
	} else {
		node_invalid(node, "input %zu needs a rank from %d to %d", guess.input,
			     __builtin_ctz(guess.need->ranks),
			     31 - __builtin_clz(guess.need->ranks));
	}
}

static const struct rank_need *find_need(struct onnx_node *node)
{
	bool lacks = false;

	for (size_t i = 0; i < node->input_count; i++)
		lacks |= lacks_rank(node, i);
	for (size_t i = 0; lacks && i < ARRAY_SIZE(needs); i++) {
		if (!strcmp(needs[i].op, node->op->name))
			return !needs[i].applies || needs[i].applies(node) ? &needs[i] : NULL;
	}
	return NULL;
}

void node_lower(struct onnx_node *node)
{
	const struct rank_need *need = find_need(node);
	const struct triga_value **outputs;

	if (!need) {
		node->outputs[0] = node->op->lower(node);
		return;
	}
	outputs = onnx_alloc(&node->import->scratch, node->output_count, sizeof(void *));
	if (!outputs)
		return;
	lower_from((struct guess){ node, need }, outputs);
	node->outputs = outputs;
}
