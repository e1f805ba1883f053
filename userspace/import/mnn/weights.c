// SPDX-License-Identifier: MIT
/* A convolution's weights, in each form that MNN's tools compress them to. */
#include <math.h>

#include "mnn/node.h"

enum convolution_field {
	CONV_WEIGHTS = 1,
	CONV_BIAS,
	CONV_COMPRESSION,
	CONV_EXTERNAL = 6,
};

enum compression_field {
	COMPRESSION_STREAM,
	COMPRESSION_SCALES,
	COMPRESSION_TYPE,
	COMPRESSION_FACTOR = 4,
	COMPRESSION_LEAST_STEP = 8,
	COMPRESSION_HAS_OFFSETS,
	COMPRESSION_FOR_INTEGERS,
	COMPRESSION_WIDE_SHAPE,
	COMPRESSION_WEIGHT_COUNT,
	COMPRESSION_PLACES,
	COMPRESSION_HALF_SCALES,
	COMPRESSION_SCALE_TYPE,
};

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

/* Each scale, or each pair of a least value and a scale, serves an equal block of the @steps. */
static const struct triga_value *dequantise(struct mnn_node *node, struct flat_table table,
					    const struct triga_value *steps,
					    const struct triga_value *scales)
{
	struct triga_graph *graph = node->graph;
	float factor = flat_float(table, COMPRESSION_FACTOR, 0);
	int32_t least = flat_int(table, COMPRESSION_LEAST_STEP, 0);
	bool is_old = flat_int(table, COMPRESSION_TYPE, 0) == BYTES && !least &&
		      fabsf(factor) < 1e-6f;
	int64_t width = is_old || flat_int(table, COMPRESSION_HAS_OFFSETS, 0) ? 2 : 1;
	const struct triga_value *step, *offset;

	if (!steps)
		return node_invalid(node, "its weights are missing");
	if (!is_old && !flat_bool(table, COMPRESSION_FOR_INTEGERS, false))
		scales = emit_with(graph, TRIGA_MUL, scales, factor);
	scales = emit_reshape(graph, TRIGA_RESHAPE_TO, scales, EMIT_INTS(graph, -1, width));
	step = emit_slice(graph, scales, 1, EMIT_INTS(graph, width - 1), EMIT_INTS(graph, width));
	steps = emit_reshape(graph, TRIGA_RESHAPE_TO, steps,
			     EMIT_INTS(graph, dim_of(scales, 0), -1));
	steps = emit_binary(graph, TRIGA_MUL, emit_cast(graph, steps, TRIGA_FLOAT32), step);
	if (width == 1)
		return steps;
	offset = emit_slice(graph, scales, 1, EMIT_INTS(graph, 0), EMIT_INTS(graph, 1));
	if (least <= 0)
		offset = emit_binary(graph, TRIGA_SUB, offset,
				     emit_with(graph, TRIGA_MUL, step, least ?: INT8_MIN));
	return emit_binary(graph, TRIGA_ADD, steps, offset);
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

static const struct triga_value *expand(struct mnn_node *node,
					const struct compression *compression)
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
	const struct triga_value *steps;

	if (places)
		return scatter(node, compression, places);
	if (type == HALVES)
		return emit_cast(graph, node_vector(node, TRIGA_FLOAT16, packing.stream),
				 TRIGA_FLOAT32);
	if (type < DENSE_STREAM || type > BYTES)
		return node_refuse(node, "compression of type %d is not supported", type);
	packing.scales = read_scales(node, compression);
	if (type == BYTES)
		steps = node_vector(node, TRIGA_INT8, packing.stream);
	else if (type == DENSE_STREAM)
		steps = node_unpack_dense(node, &packing);
	else
		steps = node_unpack_sparse(node, &packing);
	return emit_reshape(graph, TRIGA_RESHAPE_TO, dequantise(node, table, steps, packing.scales),
			    EMIT_INTS(graph, -1));
}

const struct triga_value *node_filters(struct mnn_node *node, const struct triga_value **bias)
{
	struct compression compression = {
		.table = flat_table(node->params, CONV_COMPRESSION),
		.external = flat_vector(node->params, CONV_EXTERNAL, FLAT_I64),
	};
	bool compressed = flat_present(compression.table);
	const struct triga_value *weights = node_floats(node, node->params, CONV_WEIGHTS);

	*bias = node_floats(node, node->params, CONV_BIAS);
	if (!*bias)
		*bias = node_vector(node, TRIGA_FLOAT32,
				    node_external(node, compression.external,
						  compressed ? PART_BIAS : 1));
	if (compressed)
		return expand(node, &compression);
	if (!weights)
		weights = node_vector(node, TRIGA_FLOAT32,
				      node_external(node, compression.external, 0));
	return weights ?:
			 node_invalid(node,
				      "it has no weights; it may have been stripped for benchmarks");
}
