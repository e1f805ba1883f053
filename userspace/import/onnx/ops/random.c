// SPDX-License-Identifier: MIT
/* The ops that involve chance. */
#include <string.h>

#include "onnx/ops/terms.h"

enum distribution {
	UNIFORM,
	NORMAL
};

/* Numbers of the given @shape, as float64 if they are meant for that @type, else as float32. */
static const struct triga_value *draw(struct onnx_node *node, enum distribution distribution,
				      uint32_t seed, const struct triga_value *shape,
				      enum triga_type type)
{
	struct triga_random_attrs attrs = {
		.type = type == TRIGA_FLOAT64 ? type : TRIGA_FLOAT32,
		.normal = distribution == NORMAL,
		.seeded = node_has(node, "seed"),
		.seed = seed,
	};

	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_RANDOM, &attrs, shape);
}

static uint32_t float_seed(struct onnx_node *node)
{
	float seed = node_float(node, "seed", 0);
	uint32_t bits;

	memcpy(&bits, &seed, sizeof(bits));
	return bits;
}

static const struct triga_value *distribute(struct onnx_node *node, const struct triga_value *shape,
					    enum triga_type fallback)
{
	struct triga_graph *graph = node->graph;
	enum triga_type type = node_type(node, "dtype", fallback);
	const struct triga_value *y = draw(node, node->op->kind, float_seed(node), shape, type);
	bool normal = node->op->kind == NORMAL;
	double offset = node_float(node, normal ? "mean" : "low", 0);
	double scale = normal ? node_float(node, "scale", 1) : node_float(node, "high", 1) - offset;

	if (!triga_type_is_float(type))
		return node_invalid(node, "it needs a float \"dtype\", not %s",
				    triga_type_name(type));
	if (scale != 1)
		y = emit_with(graph, TRIGA_MUL, y, scale);
	if (offset != 0)
		y = emit_with(graph, TRIGA_ADD, y, offset);
	return emit_cast(graph, y, type);
}

static const struct triga_value *lower_random(struct onnx_node *node)
{
	node_require(node, "shape");
	return distribute(node, node_int_vector(node, "shape"), TRIGA_FLOAT32);
}

static const struct triga_value *lower_random_like(struct onnx_node *node)
{
	const struct triga_value *x = node_input(node, 0);

	return distribute(node, emit_shape(node->graph, x), triga_value_type(x));
}

static const struct triga_value *lower_bernoulli(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *y =
		draw(node, UNIFORM, float_seed(node), emit_shape(graph, x), triga_value_type(x));

	y = below(graph, y, emit_cast_like(graph, x, y));
	return emit_cast(graph, y, node_type(node, "dtype", triga_value_type(x)));
}

/* A sample's class is the number of running sums of the odds that its draw reaches. */
static const struct triga_value *lower_multinomial(struct onnx_node *node)
{
	struct triga_softmax_attrs softmax = { .axis = -1 };
	struct triga_graph *graph = node->graph;
	const struct triga_value *sums =
		emit_cast(graph, node_input_of_rank(node, 0, 2), TRIGA_FLOAT64);
	const struct triga_value *last = EMIT_INTS(graph, -1);
	const struct triga_value *samples =
		EMIT_INTS(graph, node_optional_count(node, "sample_size", 1), 1);
	const struct triga_value *y = draw(node, UNIFORM, float_seed(node),
					   EMIT_JOIN(graph, emit_dim(graph, sums, 0), samples),
					   TRIGA_FLOAT64);

	sums = TRIGA_ADD_NODE(graph, TRIGA_OP_SOFTMAX, &softmax, with_axis(graph, sums, 1));
	sums = triga_graph_add_node(graph, TRIGA_OP_CUMULATE, NULL, 0, TRIGA_INPUTS(sums, last),
				    NULL);
	y = times(graph, y, part_of(graph, sums, -1, -1, TO_END));
	y = emit_binary(graph, TRIGA_LESS_EQUAL, sums, y);
	y = emit_cast(graph, y, node_type(node, "dtype", TRIGA_INT32));
	return emit_reduce(graph, TRIGA_REDUCE_SUM, y, last, false);
}

/* Out of training the ratio is 0, which keeps all. */
static const struct triga_value *drop(struct onnx_node *node, const struct triga_value *x,
				      const struct triga_value *training)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *ratio = emit_scalar(graph, node_optional(node, 1));
	const struct triga_value *y = emit_real(graph, x);
	const struct triga_value *kept = draw(node, UNIFORM, (uint32_t)node_int64(node, "seed", 0),
					      emit_shape(graph, x), triga_value_type(y));

	ratio = ratio ? emit_cast_like(graph, ratio, y) : emit_like(graph, y, 0.5);
	ratio = emit_select(graph, emit_scalar(graph, training), ratio, emit_like(graph, y, 0));
	kept = emit_binary(graph, TRIGA_LESS_EQUAL, ratio, kept);
	node_give(node, 1, kept);
	y = over(graph, y, minus(graph, emit_like(graph, y, 1), ratio));
	return emit_cast_like(graph, emit_select(graph, kept, y, emit_like(graph, y, 0)), x);
}

static const struct triga_value *lower_dropout(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *training = node_optional(node, 2);
	enum triga_type mask_type = node->opset < 10 ? triga_value_type(x) : TRIGA_BOOL;
	double is_training;

	if (training && (!triga_value_scalar(training, &is_training) || is_training))
		return drop(node, x, training);
	node_skip(node, "ratio");
	node_skip(node, "seed");
	if (node_wants(node, 1))
		node_give(node, 1,
			  emit_broadcast(graph, triga_graph_add_scalar(graph, mask_type, 1),
					 emit_shape(graph, x)));
	return x;
}

const struct onnx_op onnx_random_ops[] = {
	{ "Bernoulli", lower_bernoulli },
	{ "Dropout", lower_dropout, .since = 7 },
	{ "Multinomial", lower_multinomial },
	{ "RandomNormal", lower_random, NORMAL },
	{ "RandomNormalLike", lower_random_like, NORMAL },
	{ "RandomUniform", lower_random, UNIFORM },
	{ "RandomUniformLike", lower_random_like, UNIFORM },
	{ 0 },
};
