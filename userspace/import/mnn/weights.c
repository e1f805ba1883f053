// SPDX-License-Identifier: MIT
/* A convolution's weights, in each form that MNN's tools compress them to. */
#include <math.h>

#include "mnn/node.h"

/* How far from a whole number of steps an offset may be to count as a zero point. */
#define ZERO_SLACK 1e-4

enum compression_type {
	DENSE_STREAM = 1,
	SPARSE_STREAM,
	HALVES,
	BYTES,
};

/* The parts of compressed weights in the .weight file. */
enum part {
	PART_STREAM,
	PART_SCALES,
	PART_BIAS,
	PART_PLACES,
};

struct compression {
	struct flat_table table;
	struct flat_vector external;
};

/* A list of the table, or else its @part of the .weight file. */
static struct wire_span read_part(struct mnn_node *node, const struct compression *compression,
				  unsigned int field, enum flat_type type, size_t size,
				  enum part part)
{
	struct flat_vector list = flat_vector(compression->table, field, type);

	if (!list.count)
		return node_external(node, compression->external, part);
	return (struct wire_span){ list.data, list.count * size };
}

static const struct triga_value *read_scales(struct mnn_node *node,
					     const struct compression *compression)
{
	const struct triga_value *scales;

	if (node_choice(node, compression->table, COMPRESSION_SCALE_TYPE, FLAT_I8, 1,
			"the type of scales"))
		scales = node_vector(node, TRIGA_FLOAT16,
				     read_part(node, compression, COMPRESSION_HALF_SCALES, FLAT_U16,
					       2, PART_SCALES));
	else
		scales = node_vector(node, TRIGA_FLOAT32,
				     read_part(node, compression, COMPRESSION_SCALES, FLAT_F32, 4,
					       PART_SCALES));
	if (!scales)
		return node_invalid(node, "its compressed weights have no scales");
	return emit_cast(node->graph, scales, TRIGA_FLOAT32);
}

/* The zero points, of @type, that do what the @offsets do; NULL if there are no such. */
static const struct triga_value *as_zeros(struct triga_graph *graph,
					  const struct triga_value *offsets,
					  const struct triga_value *scales, enum triga_type type)
{
	const struct triga_value *zeros =
		emit_quantise(graph, emit_unary(graph, TRIGA_NEG, offsets), scales, NULL, type);
	const struct triga_value *misses =
		emit_binary(graph, TRIGA_ADD, emit_dequantise(graph, zeros, scales, NULL), offsets);
	double worst;

	misses = emit_binary(graph, TRIGA_SUB, emit_unary(graph, TRIGA_ABS, misses),
			     emit_with(graph, TRIGA_MUL, scales, ZERO_SLACK));
	if (!triga_value_scalar(emit_reduce(graph, TRIGA_REDUCE_MAX, misses, NULL, false), &worst))
		return NULL;
	return worst <= 0 ? zeros : NULL;
}

/* Each row of @scales, a scale or an offset and a scale, serves an equal block of the @steps. */
static struct mnn_filters dequantise(struct mnn_node *node, const struct triga_value *steps,
				     const struct triga_value *scales, int32_t least)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *offsets = NULL, *zeros = NULL;
	struct mnn_filters filters = { 0 };

	steps = triga_graph_add_reshape(graph, steps, TRIGA_SHAPE(dim_of(scales, 0), -1));
	if (dim_of(scales, 1) == 2) {
		offsets = emit_slice(graph, scales, 1, EMIT_INTS(graph, 0), EMIT_INTS(graph, 1));
		scales = emit_slice(graph, scales, 1, EMIT_INTS(graph, 1), EMIT_INTS(graph, 2));
		if (least <= 0)
			offsets =
				emit_binary(graph, TRIGA_SUB, offsets,
					    emit_with(graph, TRIGA_MUL, scales, least ?: INT8_MIN));
		zeros = as_zeros(graph, offsets, scales, triga_value_type(steps));
	}
	filters.scales = scales;
	filters.weights = emit_dequantise(graph, steps, scales, zeros);
	if (offsets && !zeros)
		filters.weights = emit_binary(graph, TRIGA_ADD, filters.weights, offsets);
	return filters;
}

static struct mnn_filters scale_steps(struct mnn_node *node, struct flat_table table,
				      const struct triga_value *steps,
				      const struct triga_value *scales)
{
	struct triga_graph *graph = node->graph;
	int type = flat_int(table, COMPRESSION_TYPE, 0);
	float factor = flat_float(table, COMPRESSION_FACTOR, 0);
	int32_t least = flat_int(table, COMPRESSION_LEAST_STEP, 0);
	bool is_old = type == BYTES && !least && fabsf(factor) < 1e-6f;
	int64_t width = is_old || flat_int(table, COMPRESSION_HAS_OFFSETS, 0) ? 2 : 1;

	if (!steps)
		node_invalid(node, "its weights are missing");
	if (type && !is_old && !flat_bool(table, COMPRESSION_FOR_INTEGERS, false))
		scales = emit_with(graph, TRIGA_MUL, scales, factor);
	return dequantise(node, steps,
			  triga_graph_add_reshape(graph, scales, TRIGA_SHAPE(-1, width)), least);
}

/* Pruned weights: the list of scales holds those that are left. */
static const struct triga_value *scatter(struct mnn_node *node,
					 const struct compression *compression,
					 const struct triga_value *places)
{
	struct triga_graph *graph = node->graph;
	struct triga_scatter_attrs attrs = { .mode = TRIGA_INDEX_ELEMENTS };
	const struct triga_value *values = read_scales(node, compression);
	int64_t count = flat_number(compression->table, COMPRESSION_WEIGHT_COUNT, FLAT_U32, 0);
	const struct triga_value *zeros =
		emit_broadcast(graph, emit_like(graph, values, 0), EMIT_INTS(graph, count));

	return TRIGA_ADD_NODE(graph, TRIGA_OP_SCATTER, &attrs, zeros,
			      emit_cast(graph, places, TRIGA_INT64), values);
}

static struct mnn_filters expand(struct mnn_node *node, const struct compression *compression)
{
	struct triga_graph *graph = node->graph;
	struct flat_table table = compression->table;
	int type = flat_int(table, COMPRESSION_TYPE, 0);
	struct mnn_packing packing = {
		.stream = read_part(node, compression, COMPRESSION_STREAM, FLAT_U8, 1, PART_STREAM),
		.wide_shape = flat_bool(table, COMPRESSION_WIDE_SHAPE, false),
	};
	const struct triga_value *places = node_vector(
		node, TRIGA_UINT32,
		read_part(node, compression, COMPRESSION_PLACES, FLAT_U32, 4, PART_PLACES));
	struct wire_span loose =
		flat_bytes(flat_table(node->params, CONV_QUANTISATION), QUANT_WEIGHTS);
	const struct triga_value *steps;

	if (places)
		return (struct mnn_filters){ scatter(node, compression, places) };
	if (type == HALVES)
		return (struct mnn_filters){ emit_cast(
			graph, node_vector(node, TRIGA_FLOAT16, packing.stream), TRIGA_FLOAT32) };
	if (!packing.stream.bytes && loose.bytes)
		return scale_steps(node, table, node_vector(node, TRIGA_INT8, loose),
				   read_scales(node, compression));
	if (type < DENSE_STREAM || type > BYTES)
		return (struct mnn_filters){ node_refuse(
			node, "compression of type %d is not supported", type) };
	packing.scales = read_scales(node, compression);
	if (type == BYTES)
		steps = node_vector(node, TRIGA_INT8, packing.stream);
	else if (type == DENSE_STREAM)
		steps = node_unpack_dense(node, &packing);
	else
		steps = node_unpack_sparse(node, &packing);
	return scale_steps(node, table, steps, packing.scales);
}

struct mnn_filters node_filters(struct mnn_node *node)
{
	struct compression compression = {
		.table = flat_table(node->params, CONV_COMPRESSION),
		.external = flat_vector(node->params, CONV_EXTERNAL, FLAT_I64),
	};
	bool compressed = flat_present(compression.table);
	struct mnn_filters filters = { node_floats(node, node->params, CONV_WEIGHTS) };

	if (compressed)
		filters = expand(node, &compression);
	if (!filters.weights)
		filters.weights = node_vector(node, TRIGA_FLOAT32,
					      node_external(node, compression.external, 0));
	if (!filters.weights)
		node_invalid(node, "it has no weights; it may have been stripped for benchmarks");
	filters.bias = node_floats(node, node->params, CONV_BIAS);
	if (!filters.bias)
		filters.bias = node_vector(node, TRIGA_FLOAT32,
					   node_external(node, compression.external,
							 compressed ? PART_BIAS : 1));
	return filters;
}
