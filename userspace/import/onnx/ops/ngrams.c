// SPDX-License-Identifier: MIT
/* TfIdfVectorizer on integers: each n-gram of the input is compared with all in the pool. */
#include "onnx/ops/terms.h"

#define MAX_GRAM_LENGTH 16
#define MAX_SKIP 64

enum weighting {
	FREQUENCY,
	WEIGHT,
	WEIGHTED_FREQUENCY
};

/* How often each row of @grams is in each row of @x, with its items @step apart. */
static const struct triga_value *count_grams(struct triga_graph *graph, const struct triga_value *x,
					     const struct triga_value *grams, int length, int step)
{
	const struct triga_value *starts =
		emit_with(graph, TRIGA_SUB, emit_dim(graph, x, -1), (length - 1) * step);
	const struct triga_value *offsets = emit_positions(graph, EMIT_INTS(graph, length), 0);
	const struct triga_value *y = emit_positions(graph, starts, 2);

	y = emit_gather(graph, x, -1, plus(graph, y, emit_with(graph, TRIGA_MUL, offsets, step)));
	y = emit_binary(graph, TRIGA_EQUAL, y, grams);
	y = emit_reduce(graph, TRIGA_REDUCE_MIN, y, EMIT_INTS(graph, -1), false);
	return emit_reduce(graph, TRIGA_REDUCE_SUM, emit_cast(graph, y, TRIGA_FLOAT32),
			   EMIT_INTS(graph, -2), false);
}

/* The frequency of each n-gram of the pool, in its order. */
static const struct triga_value *frequencies(struct onnx_node *node, const struct triga_value *x)
{
	struct triga_graph *graph = node->graph;
	struct triga_concat_attrs along_last = { .axis = -1 };
	const struct triga_value *pool = node_int_vector(node, "pool_int64s");
	const struct triga_value *parts[MAX_GRAM_LENGTH];
	int32_t starts[MAX_GRAM_LENGTH];
	int lengths = node_ints(node, "ngram_counts", 0, starts, MAX_GRAM_LENGTH);
	int shortest = node_count(node, "min_gram_length"),
	    longest = node_count(node, "max_gram_length");
	int skip = node_int(node, "max_skip_count", 0);

	if (!pool)
		return node_refuse(node, "strings are not supported");
	if (skip < 0 || skip > MAX_SKIP)
		return node_refuse(node, "max_skip_count = %d is not supported", skip);
	for (int length = 1; length <= lengths; length++) {
		const struct triga_value *grams =
			part_of(graph, pool, 0, starts[length - 1],
				length < lengths ? starts[length] : TO_END);
		const struct triga_value *sum;

		grams = triga_graph_add_reshape(graph, grams, TRIGA_SHAPE(-1, length));
		sum = count_grams(graph, x, grams, length, 1);
		for (int step = 2; length > 1 && step <= skip + 1; step++)
			sum = plus(graph, sum, count_grams(graph, x, grams, length, step));
		parts[length - 1] =
			emit_with(graph, TRIGA_MUL, sum, length >= shortest && length <= longest);
	}
	return triga_graph_add_node(graph, TRIGA_OP_CONCAT, &along_last, sizeof(along_last), parts,
				    lengths, NULL);
}

static const struct triga_value *lower_tf_idf(struct onnx_node *node)
{
	static const struct onnx_choice weightings[] = {
		{ "TF", FREQUENCY },
		{ "IDF", WEIGHT },
		{ "TFIDF", WEIGHTED_FREQUENCY },
		{ 0 },
	};
	struct triga_scatter_attrs attrs = { .mode = TRIGA_INDEX_ELEMENTS,
					     .axis = -1,
					     .combine = TRIGA_ADD };
	struct triga_graph *graph = node->graph;
	const struct triga_value *counts =
		frequencies(node, emit_cast(graph, node_input(node, 0), TRIGA_INT64));
	const struct triga_value *columns = node_int_vector(node, "ngram_indexes");
	const struct triga_value *weights = node_float_vector(node, "weights");
	enum weighting weighting = node_choice(node, "mode", weightings);
	const struct triga_value *width, *y;

	node_require(node, "ngram_indexes");
	width = emit_with(graph, TRIGA_ADD,
			  emit_reduce(graph, TRIGA_REDUCE_MAX, columns, NULL, true), 1);
	y = emit_broadcast(graph, emit_like(graph, counts, 0),
			   EMIT_JOIN(graph, emit_dims(graph, counts, 0, -1), width));
	columns = emit_broadcast(graph, columns, emit_shape(graph, counts));
	y = TRIGA_ADD_NODE(graph, TRIGA_OP_SCATTER, &attrs, y, columns, counts);
	if (weighting == WEIGHT)
		y = emit_unary(graph, TRIGA_SIGN, y);
	return weights && weighting != FREQUENCY ? times(graph, y, weights) : y;
}

const struct onnx_op onnx_ngram_ops[] = {
	{ "TfIdfVectorizer", lower_tf_idf },
	{ 0 },
};
