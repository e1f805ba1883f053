// SPDX-License-Identifier: MIT
/*
 * Computes in float32 what a model has in 16-bit floats. A result is rounded to its declared
 * type only where it leaves such a stretch of nodes, or where the model casts it.
 */
#include "ir/ops/quantised.h"
#include "passes/rewrite.h"
#include "passes/stored.h"

#define OP(name) (UINT64_C(1) << TRIGA_OP_##name)

#define COMPUTING_OPS                                                                              \
	(OP(UNARY) | OP(BINARY) | OP(SELECT) | OP(REDUCE) | OP(CUMULATE) | OP(POOL) | OP(MATMUL) | \
	 OP(CONV) | OP(DECONV) | OP(RESIZE) | OP(SOFTMAX) | OP(NORM) | OP(ATTENTION))

/* These take a wide input where there is one, but are no reason to make one. */
#define MOVING_OPS                                                                        \
	(OP(RESHAPE) | OP(TRANSPOSE) | OP(SLICE) | OP(BROADCAST) | OP(CONCAT) | OP(PAD) | \
	 OP(GATHER) | OP(CAST))

/* By the old value's index. @is_computed: @value is no mere cast of the narrow one. */
struct twin {
	const struct triga_value *value;
	bool is_computed;
};

static bool is_narrow(const struct triga_value *value)
{
	return value && (value->type == TRIGA_FLOAT16 || value->type == TRIGA_BFLOAT16);
}

static bool is_among(const struct triga_node *node, uint64_t ops)
{
	return node->op < 64 && ops >> node->op & 1;
}

/* Only with float32 scales do the ops between these become integer ones. */
static bool reads_bytes(const struct triga_node *node)
{
	return node->op == TRIGA_OP_DEQUANTISE && is_byte(node->inputs[0]->type);
}

static bool writes_bytes(const struct triga_node *node)
{
	return node->op == TRIGA_OP_QUANTISE && is_byte(node->outputs[0]->type);
}

/* With @twins, also for nodes that move what has been computed wide. */
static bool gains(const struct triga_node *node, const struct twin *twins)
{
	bool computes = is_among(node, COMPUTING_OPS) || reads_bytes(node) ||
			(node->op == TRIGA_OP_GATHER && may_be_stored(node->inputs[0]));
	bool follows = twins && (is_among(node, MOVING_OPS) || writes_bytes(node));

	for (size_t i = 0; i < node->input_count; i++) {
		if (is_narrow(node->inputs[i]) &&
		    (computes || (follows && twins[node->inputs[i]->index].is_computed)))
			return true;
	}
	return false;
}

static bool is_quantised(const struct triga_node *node)
{
	size_t weights = node->op == TRIGA_OP_GATHER ? 0 : TRIGA_PRODUCT_WEIGHTS;

	return reads_bytes(node) || may_be_stored(node_input(node, weights));
}

static const struct triga_value *widen(struct rewrite *rewrite, const struct triga_node *node)
{
	const struct triga_value *output = node->outputs[0], *result;
	const struct triga_value **inputs;
	struct twin *twins = rewrite->user;

	if (!gains(node, twins))
		return NULL;
	inputs = rewrite_inputs(rewrite, node);
	for (size_t i = 0; i < node->input_count; i++) {
		struct twin *twin = &twins[triga_value_index(node->inputs[i])];

		if (!is_narrow(node->inputs[i]))
			continue;
		if (!twin->value)
			twin->value =
				triga_graph_add_cast(rewrite->graph, inputs[i], TRIGA_FLOAT32);
		inputs[i] = twin->value;
	}
	result = graph_copy_node(rewrite->graph, node, inputs, NULL, false);
	if (!result || result->type == output->type)
		return result;
	twins[output->index] = (struct twin){ result, true };
	return triga_graph_add_cast(rewrite->graph, result, output->type);
}

static void start(struct rewrite *rewrite)
{
	rewrite->user = rewrite_alloc(rewrite, rewrite->old->value_count, sizeof(struct twin));
}

int passes_widen(struct triga_graph **graph, bool only_if_quantised)
{
	static const struct pass pass = { .visit = widen, .start = start };
	const struct triga_node *node;

	for_each_node(node, *graph) {
		if (gains(node, NULL) && (!only_if_quantised || is_quantised(node)))
			return rewrite_run(graph, &pass, NULL);
	}
	return 0;
}
