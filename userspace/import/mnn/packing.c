// SPDX-License-Identifier: MIT
/*
 * Streams of quantised weights. Each starts with a shape. A dense one goes on with a table of
 * the int8 values that occur, and an index into it for each weight, in as few bits as will do.
 * A sparse one has a count, the distance of each weight from the one before, and then the same.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "mnn/node.h"

#define MAX_STREAM_RANK 4
#define TABLE_ENTRIES 256

/* A sparse stream could claim any size, and many ops could share one stream. */
#define FREE_WEIGHTS (1 << 20)
#define MAX_WEIGHTS_PER_BYTE 256

struct reader {
	struct mnn_node *node;
	struct wire_span rest;
};

/* Numbers of 1 to 8 @bits, with the high bit first. */
struct fields {
	const uint8_t *data;
	unsigned int bits;
};

struct table {
	int8_t values[TABLE_ENTRIES];
	unsigned int count;
	unsigned int bits;
};

static const uint8_t *take(struct reader *reader, uint64_t bytes)
{
	const uint8_t *data = reader->rest.data;

	if (bytes > reader->rest.bytes || !data)
		return node_invalid(reader->node, "its quantised weights are cut short");
	reader->rest = (struct wire_span){ data + bytes, reader->rest.bytes - bytes };
	return data;
}

static uint32_t take_number(struct reader *reader, size_t bytes)
{
	const uint8_t *data = take(reader, bytes);
	uint32_t number = 0;

	if (data)
		memcpy(&number, data, bytes);
	return number;
}

static struct fields take_fields(struct reader *reader, uint64_t count, unsigned int bits)
{
	if (bits < 1 || bits > 8)
		node_invalid(reader->node, "its quantised weights have fields of %u bits", bits);
	return (struct fields){ take(reader, (count * bits + 7) / 8), bits };
}

static unsigned int field_at(struct fields fields, size_t index)
{
	size_t bit = index * fields.bits;
	unsigned int end = bit % 8 + fields.bits, word = fields.data[bit / 8] << 8;

	if (end > 8)
		word |= fields.data[bit / 8 + 1];
	return word >> (16 - end) & ((1u << fields.bits) - 1);
}

/* Returns the number of weights, and gives the first dimension. */
static size_t take_shape(struct reader *reader, bool wide, size_t *rows)
{
	struct triga_shape shape = { .rank = (int32_t)take_number(reader, 1) };
	int64_t count;

	for (int axis = 0; axis < shape.rank && axis < MAX_STREAM_RANK; axis++)
		shape.dims[axis] = take_number(reader, wide ? 4 : 2);
	count = shape.rank <= MAX_STREAM_RANK ? triga_shape_elements(&shape) : 0;
	*rows = shape.dims[0];
	if (shape.rank && count > 0 && count <= INT32_MAX)
		return count;
	node_invalid(reader->node, "its quantised weights have no valid shape");
	return 0;
}

static int compare_values(const void *a, const void *b)
{
	return *(const int8_t *)a - *(const int8_t *)b;
}

static void take_table(struct reader *reader, struct table *table)
{
	const uint8_t *values;

	*table = (struct table){ .count = take_number(reader, 1) ?: TABLE_ENTRIES, .bits = 1 };
	while (1u << table->bits < table->count)
		table->bits++;
	values = take(reader, table->count);
	if (values)
		memcpy(table->values, values, table->count);
	qsort(table->values, table->count, 1, compare_values);
}

static int8_t *allocate(struct mnn_node *node, size_t count)
{
	struct mnn_import *import = node->import;
	uint64_t bytes = import->source->bytes + import->weights.bytes;

	import->unpacked += count;
	if (import->unpacked > FREE_WEIGHTS + bytes * MAX_WEIGHTS_PER_BYTE)
		node_fail(node, -E2BIG, "the weights unpack to over %d times the model's size",
			  MAX_WEIGHTS_PER_BYTE);
	if (triga_graph_status(node->graph) || !count)
		return NULL;
	return calloc(count, 1) ?: node_fail(node, -ENOMEM, "out of memory");
}

/* An integer product needs bytes. */
static bool suits_int4(const struct mnn_node *node, const int8_t *weights, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (weights[i] < -8 || weights[i] > 7)
			return false;
	}
	return !node->input_scale;
}

static void pack_pairs(uint8_t *weights, size_t count)
{
	for (size_t i = 0; i < count; i += 2)
		weights[i / 2] = (weights[i] & 0xf) | (i + 1 < count ? weights[i + 1] << 4 : 0);
}

/* Consumes @weights. */
static const struct triga_value *keep(struct mnn_node *node, int8_t *weights, size_t count)
{
	const struct triga_shape *shape = TRIGA_SHAPE((int64_t)count);
	const struct triga_value *value;

	if (suits_int4(node, weights, count)) {
		pack_pairs((uint8_t *)weights, count);
		value = emit_packed(node->graph, TRIGA_INT4, shape, weights, 0);
	} else {
		value = triga_graph_add_constant(node->graph, TRIGA_INT8, shape, weights, 0);
	}
	free(weights);
	return value;
}

static const struct triga_value *stand_in(struct triga_graph *graph, size_t count)
{
	return emit_broadcast(graph, triga_graph_add_scalar(graph, TRIGA_INT8, 0),
			      EMIT_INTS(graph, (int64_t)count));
}

static int8_t look_up(struct mnn_node *node, const struct table *table, unsigned int index)
{
	if (index >= table->count)
		node_invalid(node, "a quantised weight is not in its table");
	return table->values[index];
}

const struct triga_value *node_unpack_dense(struct mnn_node *node,
					    const struct mnn_packing *packing)
{
	struct reader reader = { node, packing->stream };
	size_t rows, count = take_shape(&reader, packing->wide_shape, &rows);
	struct fields indices;
	struct table table;
	int8_t *weights;

	take_table(&reader, &table);
	indices = take_fields(&reader, count, table.bits);
	if (node->import->is_trial)
		return stand_in(node->graph, count);
	weights = allocate(node, count);
	if (!weights)
		return NULL;
	for (size_t i = 0; i < count; i++)
		weights[i] = look_up(node, &table, field_at(indices, i));
	return keep(node, weights, count);
}

/* With a least value and a step for each row, what is left out is the step nearest to 0. */
static void fill_with_zeros(struct mnn_node *node, const struct triga_value *scales,
			    int8_t *weights, size_t count, size_t rows, unsigned int bits)
{
	int least = -(1 << (bits - 1));
	float *pairs;

	if (!rows || elements_of(scales) != 2 * (int64_t)rows)
		return;
	pairs = malloc(triga_value_bytes(scales));
	if (!pairs || triga_value_read(scales, pairs)) {
		node_fail(node, -ENOMEM, "out of memory");
		rows = 0;
	}
	for (size_t row = 0; row < rows; row++) {
		float steps = pairs[2 * row + 1] > 1e-6f ?
				      roundf(-pairs[2 * row] / pairs[2 * row + 1]) :
				      0;

		steps = fminf(fmaxf(steps, INT16_MIN), INT16_MAX);
		memset(weights + row * (count / rows), (int)steps + least, count / rows);
	}
	free(pairs);
}

const struct triga_value *node_unpack_sparse(struct mnn_node *node,
					     const struct mnn_packing *packing)
{
	struct reader reader = { node, packing->stream };
	size_t rows, count = take_shape(&reader, packing->wide_shape, &rows), place = 0;
	size_t kept = take_number(&reader, 4);
	struct fields distances = take_fields(&reader, kept, take_number(&reader, 1)), indices;
	struct table table;
	int8_t *weights;

	take_table(&reader, &table);
	indices = take_fields(&reader, kept, table.bits);
	if (node->import->is_trial)
		return stand_in(node->graph, count);
	weights = allocate(node, count);
	if (!weights)
		return NULL;
	fill_with_zeros(node, packing->scales, weights, count, rows, table.bits);
	for (size_t i = 0; i < kept && place < count; i++) {
		place += field_at(distances, i);
		if (place < count)
			weights[place] = look_up(node, &table, field_at(indices, i));
	}
	if (place >= count)
		node_invalid(node, "a sparse weight lies past the end");
	return keep(node, weights, count);
}
