/* SPDX-License-Identifier: MIT */
/* Constant weights that are packed in fewer bits than floats have, or come so. */
#ifndef TRIGA_CPU_OPS_NARROW_H
#define TRIGA_CPU_OPS_NARROW_H

#include "product.h"

/* Of a scaled product: how many blocks the weights of an output fall into. */
static inline int64_t scaled_blocks(const struct step *step)
{
	const struct triga_shape *shape = shape_of(&step->inputs[TRIGA_PRODUCT_SCALE]);

	return shape->dims[shape->rank - 2];
}

/* The width in which to keep the @weights at @port; 0 for floats. */
unsigned int narrow_choose(const struct weights *weights, const struct compiler *compiler,
			   const struct step *step, size_t port);

/* Pack them in that many @bits. */
int narrow_prepare(struct weights *weights, struct compiler *compiler, struct step *step,
		   size_t port, unsigned int bits);

/* Panels count through all the matrices. */
struct narrow_panel narrow_panel_at(const struct weights *weights, size_t index);

/* Write the packed floats of the first matrix. */
void narrow_widen(const struct weights *weights, const struct kernels *kernels, float *packed);

/* Where to fetch from for @row of panel @index, which may be the one after the last. */
static inline const void *narrow_codes_near(const struct weights *weights, size_t index, size_t row)
{
	return (const uint32_t *)weights->narrow.codes + index * weights->code_words +
	       row * weights->code_words / weights->matrix.depth;
}

/* Let the name of @step's kernel end in this @word. */
void name_variant(struct step *step, const char *word);

/* It packs a &struct matrix_recipe: the scales of all panels, and then their floats of 16 bits. */
void halves_pack(const void *recipe, const void *data, void *packed);

static inline size_t halves_per_panel(const struct matrix *matrix)
{
	return (matrix->depth + HALF_STEPS) * matrix->panel;
}

/* What makes an integer of @type, which has its bits in a byte, unsigned and keeps its order. */
struct coding {
	uint32_t mask;
	uint32_t sign;
};

static inline struct coding coding_of(enum triga_type type)
{
	uint32_t top = 1U << (triga_type_packed_bits(type) - 1);

	return (struct coding){ 2 * top - 1, triga_type_is_signed(type) ? top : 0 };
}

static inline uint32_t code_of(struct coding coding, uint8_t byte)
{
	return (byte & coding.mask) ^ coding.sign;
}

#endif
