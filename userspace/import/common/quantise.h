/* SPDX-License-Identifier: MIT */
/*
 * Quantised tensors: real = (stored - zero point) * scale. Wherever a zero point is
 * taken it may be NULL, for 0, and else has the stored type. Scales and zero points
 * broadcast to the tensor: for one per channel, give them through emit_column().
 * On constants all of this stays a recipe, so weights are not read at open.
 */
#ifndef TRIGA_IMPORT_QUANTISE_H
#define TRIGA_IMPORT_QUANTISE_H

#include "common/emit.h"

/* @x, of the scale's type, as @type: rounded with ties to even, and saturated. */
const struct triga_value *emit_quantise(struct triga_graph *graph, const struct triga_value *x,
					const struct triga_value *scale,
					const struct triga_value *zero, enum triga_type type);

/* The result has the scale's type. */
const struct triga_value *emit_dequantise(struct triga_graph *graph, const struct triga_value *x,
					  const struct triga_value *scale,
					  const struct triga_value *zero);

/*
 * Add a TRIGA_OP_QUANTISE with @attrs, or a TRIGA_OP_DEQUANTISE if they are NULL, whose
 * scale and zero point have the shape of @x, but one entry along @axis for each @block
 * of elements. The last block may be shorter. @axis is not negative.
 */
const struct triga_value *emit_in_blocks(struct triga_graph *graph,
					 const struct triga_quantise_attrs *attrs,
					 const struct triga_value *x,
					 const struct triga_value *scale,
					 const struct triga_value *zero, int axis, int64_t block);

/* @x less its zero point, as int32: an input of an exact conv or matmul. */
const struct triga_value *emit_centred(struct triga_graph *graph, const struct triga_value *x,
				       const struct triga_value *zero);

/* The int32 @sum of such a product times the float32 @factor, quantised with a scale of 1. */
const struct triga_value *emit_requantise(struct triga_graph *graph, const struct triga_value *sum,
					  const struct triga_value *factor,
					  const struct triga_value *zero, enum triga_type type);

/*
 * Quantise float32 @x to uint8 over its own range, widened to include 0, as ONNX's
 * DynamicQuantizeLinear does. @scale and @zero receive scalars.
 */
const struct triga_value *emit_quantise_by_range(struct triga_graph *graph,
						 const struct triga_value *x,
						 const struct triga_value **scale,
						 const struct triga_value **zero);

/*
 * A constant of a 4-bit or 2-bit @type whose elements fill the bytes of @data from the
 * low bits up, with no gap between rows. @flags: as for triga_graph_add_constant().
 */
const struct triga_value *emit_packed(struct triga_graph *graph, enum triga_type type,
				      const struct triga_shape *shape, const void *data,
				      unsigned int flags);

/* The same for @bytes that are a uint8 value already. */
const struct triga_value *emit_unpack(struct triga_graph *graph, const struct triga_value *bytes,
				      enum triga_type type, const struct triga_shape *shape);

const struct triga_value *emit_bitcast(struct triga_graph *graph, const struct triga_value *x,
				       enum triga_type type);

#endif
