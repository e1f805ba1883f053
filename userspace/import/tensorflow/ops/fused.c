// SPDX-License-Identifier: MIT
/* The ops that TensorFlow's optimiser fuses to the end of a convolution or a product. */
#include <math.h>

#include "tensorflow/node.h"

/* next: the first input that no op has taken. trailing: how many axes follow the channels. */
struct fusion {
	struct node *node;
	size_t next;
	int trailing;
};

static const struct triga_value *take_vector(struct fusion *fusion)
{
	return tf_with_rank(fusion->node->graph, node_input(fusion->node, fusion->next++), 1);
}

static const struct triga_value *normalise(struct fusion *fusion, const struct triga_value *x)
{
	struct batch_norm norm = {
		.epsilon = node_float(fusion->node, "epsilon", 1e-4f),
		.trailing = fusion->trailing,
	};

	norm.scale = take_vector(fusion);
	norm.bias = take_vector(fusion);
	norm.mean = take_vector(fusion);
	norm.variance = take_vector(fusion);
	return emit_batch_norm(fusion->node->graph, x, &norm);
}

static const struct triga_value *activate(struct node *node, struct wire_span name,
					  const struct triga_value *x)
{
	const struct {
		const char *name;
		enum triga_unary kind;
		float alpha;
		float beta;
	} rows[] = {
		{ "Elu", TRIGA_ELU, 1, 1 },
		{ "GeluApproximate", TRIGA_GELU_TANH },
		{ "GeluExact", TRIGA_GELU },
		{ "LeakyRelu", TRIGA_LEAKY_RELU, node_float(node, "leakyrelu_alpha", 0.2f) },
		{ "Relu", TRIGA_CLIP, 0, INFINITY },
		{ "Relu6", TRIGA_CLIP, 0, 6 },
		{ "Sigmoid", TRIGA_SIGMOID },
		{ "Tanh", TRIGA_TANH },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		if (wire_equals(name, rows[i].name))
			return emit_activation(node->graph, rows[i].kind, x, rows[i].alpha,
					       rows[i].beta);
	}
	return node_refuse(node, "the fused op \"%.*s\" is not supported", TEXT_ARGS(name, 100));
}

static const struct triga_value *apply(struct fusion *fusion, struct wire_span name,
				       const struct triga_value *x)
{
	struct triga_graph *graph = fusion->node->graph;

	if (wire_equals(name, "BiasAdd"))
		return emit_binary(graph, TRIGA_ADD, x,
				   emit_column(graph, take_vector(fusion), fusion->trailing));
	if (wire_equals(name, "Add"))
		return emit_binary(graph, TRIGA_ADD, x, node_input(fusion->node, fusion->next++));
	if (wire_equals(name, "FusedBatchNorm"))
		return normalise(fusion, x);
	return activate(fusion->node, name, x);
}

const struct triga_value *node_apply_fused(struct node *node, const struct triga_value *x,
					   int trailing)
{
	struct wire_span names = node_bytes(node, "fused_ops", VALUE_LIST);
	struct fusion fusion = { node, 2, trailing };
	struct wire_field name;

	node_skip(node, "num_args num_host_args epsilon leakyrelu_alpha");
	while (wire_next(&names, VALUE_STRING, &name) && import_spend(node->import, 1))
		x = apply(&fusion, name.span, x);
	return x;
}
