/* SPDX-License-Identifier: MIT */
/* The parts of the pass that finds the integer and scaled ops. */
#ifndef TRIGA_PASSES_INTEGERS_H
#define TRIGA_PASSES_INTEGERS_H

#include "ir/ops/quantised.h"
#include "passes/rewrite.h"

/* Real numbers as (@bytes - @zero) * @scale, with two scalars. Only @zero may be NULL. */
struct affine {
	const struct triga_value *bytes;
	const struct triga_value *scale;
	const struct triga_value *zero;
};

/* The scale and zero of a tensor, where they are constants and the scale is a usual number. */
struct grid {
	enum triga_type type;
	float scale;
	int32_t zero;
};

/* Whether the new graph's float32 @value is bytes, dequantised with one scale. */
bool affine_read(struct triga_graph *graph, const struct triga_value *value, struct affine *affine);
bool grid_read(enum triga_type type, const struct triga_value *scale,
	       const struct triga_value *zero, struct grid *grid);
const struct triga_value *grid_zero(struct triga_graph *graph, const struct grid *grid);

/* A value of one element with rank 0. NULL stays NULL. */
const struct triga_value *as_scalar(struct triga_graph *graph, const struct triga_value *value);

extern const struct pass twin_quantises_pass;

/* All that follow give NULL where they do not apply. */

/* The old @node, a matmul or conv, as an integer or scaled one. */
const struct triga_value *product_narrow(struct rewrite *rewrite, const struct triga_node *node);

/* The product in @draft, on floats, with its weights as the integers that they are stored in. */
const struct triga_value *product_add_scaled(struct rewrite *rewrite, struct draft draft);

/* The old @node, a gather of rows of such weights, which dequantises only those rows. */
const struct triga_value *gather_stored(struct rewrite *rewrite, const struct triga_node *node);

/* The old @node, a transposed conv with such weights, by way of a plain one. */
const struct triga_value *deconv_unfold(struct rewrite *rewrite, const struct triga_node *node);

/* The integer product before the old @node, which now also scales or adds as that does. */
const struct triga_value *product_extend(struct rewrite *rewrite, const struct triga_node *node);

/* The integer product behind @old, with its result on @grid. @clip counts in steps of that. */
const struct triga_value *product_requantise(struct rewrite *rewrite, const struct triga_value *old,
					     const struct grid *grid,
					     const struct triga_unary_attrs *clip);

/* The new graph's @value, of bytes, if it is an elementwise function of one tensor of bytes. */
const struct triga_value *as_lookup(struct triga_graph *graph, const struct triga_value *value);

#endif
