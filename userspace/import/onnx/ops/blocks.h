/* SPDX-License-Identifier: MIT */
/*
 * Words for the decoders of GGUF's block formats. A decoder is given a row of bytes for
 * each block, and gives a row of float32. Places in a block are counted in bytes.
 */
#ifndef TRIGA_ONNX_OPS_BLOCKS_H
#define TRIGA_ONNX_OPS_BLOCKS_H

#include "common/quantise.h"
#include "onnx/ops/terms.h"

struct blocks {
	struct triga_graph *graph;
	const struct triga_value *bytes;
	int64_t count;
};

/* @x as a row for each block, whose @length is cut into @runs if there are several. */
static inline const struct triga_value *rows(const struct blocks *b, const struct triga_value *x,
					     int64_t runs, int64_t length)
{
	return triga_graph_add_reshape(b->graph, x,
				       runs == 1 ? TRIGA_SHAPE(b->count, length) :
						   TRIGA_SHAPE(b->count, runs, length / runs));
}

static inline const struct triga_value *bytes_at(const struct blocks *b, int place, int length)
{
	return part_of(b->graph, b->bytes, 1, place, place + length);
}

static inline const struct triga_value *real(const struct blocks *b, const struct triga_value *x)
{
	return emit_cast(b->graph, x, TRIGA_FLOAT32);
}

static inline const struct triga_value *number_at(const struct blocks *b, int place,
						  enum triga_type type)
{
	const struct triga_value *x = bytes_at(b, place, (int)triga_type_bits(type) / 8);

	return real(b, rows(b, emit_bitcast(b->graph, x, type), 1, 1));
}

static inline const struct triga_value *half_at(const struct blocks *b, int place)
{
	return number_at(b, place, TRIGA_FLOAT16);
}

static inline const struct triga_value *signed_at(const struct blocks *b, int place, int length)
{
	return real(b, emit_bitcast(b->graph, bytes_at(b, place, length), TRIGA_INT8));
}

/* Codes of @bits, as uint8. Each @run of bytes gives all its lowest codes, then the next ones. */
static inline const struct triga_value *codes_at(const struct blocks *b, int place, int length,
						 int bits, int run)
{
	struct triga_graph *graph = b->graph;
	const struct triga_value *x = triga_graph_add_reshape(
		graph, bytes_at(b, place, length), TRIGA_SHAPE(b->count, length / run, 1, run));
	int planes = 8 / bits;
	uint8_t units[8];

	for (int i = 0; i < planes; i++)
		units[i] = 1 << (i * bits);
	x = over(graph, x,
		 triga_graph_add_constant(graph, TRIGA_UINT8, TRIGA_SHAPE(planes, 1), units, 0));
	return rows(b, emit_with(graph, TRIGA_MOD, x, 1 << bits), 1, (int64_t)length * planes);
}

/* Codes whose @low part has @bits. */
static inline const struct triga_value *widened(const struct blocks *b,
						const struct triga_value *low, int bits,
						const struct triga_value *high)
{
	return plus(b->graph, low, emit_with(b->graph, TRIGA_MUL, high, 1 << bits));
}

static inline const struct triga_value *centred(const struct blocks *b,
						const struct triga_value *codes, int zero)
{
	return emit_with(b->graph, TRIGA_SUB, real(b, codes), zero);
}

static inline const struct triga_value *looked_up(const struct blocks *b, const float *table,
						  int length, const struct triga_value *codes)
{
	struct triga_graph *graph = b->graph;

	return emit_gather(graph,
			   triga_graph_add_constant(graph, TRIGA_FLOAT32, TRIGA_SHAPE(length),
						    table, 0),
			   0, emit_cast(graph, codes, TRIGA_INT32));
}

/* Each of the @terms of a block goes with an equal share of its elements @x. */
static inline const struct triga_value *by_share(const struct blocks *b, enum triga_binary kind,
						 const struct triga_value *x,
						 const struct triga_value *terms)
{
	int64_t length = dim_of(x, 1), shares = dim_of(terms, 1);

	x = emit_binary(b->graph, kind, rows(b, real(b, x), shares, length),
			with_axis(b->graph, terms, 2));
	return rows(b, x, 1, length);
}

/* The @factors of a block's shares, times the half at @place. */
static inline const struct triga_value *scaled(const struct blocks *b, int place,
					       const struct triga_value *factors)
{
	return times(b->graph, half_at(b, place), real(b, factors));
}

const struct triga_value *decode_iq1_s(const struct blocks *b);
const struct triga_value *decode_iq1_m(const struct blocks *b);
const struct triga_value *decode_iq2_xxs(const struct blocks *b);
const struct triga_value *decode_iq2_xs(const struct blocks *b);
const struct triga_value *decode_iq2_s(const struct blocks *b);
const struct triga_value *decode_iq3_xxs(const struct blocks *b);
const struct triga_value *decode_iq3_s(const struct blocks *b);

#endif
