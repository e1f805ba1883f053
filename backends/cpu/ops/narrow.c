// SPDX-License-Identifier: MIT
/*
 * The choice of narrow weights, and the packing of integers. Codes, scales and zeros are packed
 * apart, since each comes from a constant of its own.
 */
#include <stdio.h>
#include <string.h>

#include "narrow.h"

#define WORD_BITS 32

/* @count matrices, @stride apart. As codes, each @block of their rows starts new words. */
struct codes_recipe {
	char name[8];
	struct matrix matrix;
	int64_t count;
	int64_t stride;
	int64_t block;
	int64_t bits;
	struct coding coding;
};

unsigned int narrow_choose(const struct weights *weights, const struct compiler *compiler,
			   const struct step *step, size_t port)
{
	unsigned int bits = triga_type_packed_bits(triga_value_type(step->inputs[port].value));
	bool pays = weights->is_streamed || compiler->backend->memory == TRIGA_MEMORY_LOW;

	if (step->inputs[port].area != AREA_CONSTANT)
		return 0;
	if (is_scaled(step->node) &&
	    (pays || bits < 8 || triga_node_op(step->node) == TRIGA_OP_SCALED_MATMUL))
		return bits;
	if (compiler->backend->precision == TRIGA_PRECISION_LOW && (pays || weights->wants_halves))
		return 16;
	return 0;
}

static size_t words_per_panel(const struct codes_recipe *recipe)
{
	return recipe->matrix.depth / recipe->block *
	       divide_up(recipe->block * recipe->bits, WORD_BITS) * recipe->matrix.panel;
}

/* One row of words, from @rows rows of so many @columns. */
static void pack_words(const struct codes_recipe *shared, const uint8_t *from, int64_t rows,
		       int64_t columns, uint32_t *words)
{
	const struct codes_recipe recipe = *shared; /* a copy cannot alias the output */

	for (int64_t column = 0; column < columns; column++, from += recipe.matrix.column_stride) {
		uint32_t word = 0;

		for (int64_t row = rows; row--;)
			word = word << recipe.bits |
			       code_of(recipe.coding, from[row * recipe.matrix.depth_stride]);
		words[column] = word;
	}
	memset(words + columns, 0, (recipe.matrix.panel - columns) * sizeof(*words));
}

static void pack_codes(const void *user, const void *data, void *packed)
{
	const struct codes_recipe *recipe = user;
	const struct matrix *matrix = &recipe->matrix;
	int64_t panels = (int64_t)matrix_panels(matrix);
	uint32_t *words = packed;

	for (int64_t i = 0; i < recipe->count * panels; i++) {
		int64_t column = i % panels * matrix->panel, rows;
		const uint8_t *from = (const uint8_t *)data + column * matrix->column_stride +
				      i / panels * recipe->stride;

		for (int64_t row = 0; row < matrix->depth; row += rows, words += matrix->panel) {
			rows = min64(WORD_BITS / recipe->bits, recipe->block - row % recipe->block);
			pack_words(recipe, from + row * matrix->depth_stride, rows,
				   min64(matrix->panel, matrix->columns - column), words);
		}
	}
}

/* Sets *@words to the size of a panel. */
static int prepare_codes(struct compiler *compiler, struct operand *constant,
			 const struct codes_recipe *recipe, size_t *words, const void **packed)
{
	*words = words_per_panel(recipe);
	return compiler_pack(
		compiler, constant, pack_codes, recipe, sizeof(*recipe),
		recipe->count * matrix_panels(&recipe->matrix) * *words * sizeof(uint32_t), packed);
}

static void pack_reals(const void *user, const void *data, void *packed)
{
	const struct codes_recipe *recipe = user;

	for (int64_t i = 0; i < recipe->count; i++)
		matrix_pack(&recipe->matrix, (const float *)data + i * recipe->stride,
			    (float *)packed + i * matrix_packed_floats(&recipe->matrix));
}

static int prepare_reals(struct compiler *compiler, struct operand *constant,
			 const struct codes_recipe *like, const float **packed)
{
	struct codes_recipe recipe = { "reals", like->matrix, like->count, like->stride };

	return compiler_pack(compiler, constant, pack_reals, &recipe, sizeof(recipe),
			     recipe.count * matrix_packed_floats(&recipe.matrix) * sizeof(float),
			     (const void **)packed);
}

/* How the scales, and zeros like them, lie beside those @codes. A conv's groups share each row. */
static struct codes_recipe parameters_like(struct codes_recipe codes, const struct step *step)
{
	int64_t row = shape_of(step->outputs)->dims[shape_of(step->outputs)->rank - 1];
	struct matrix *matrix = &codes.matrix;

	matrix->depth /= codes.block;
	matrix->depth_stride = row;
	matrix->column_stride = 1;
	codes.block = matrix->depth;
	codes.stride = row > matrix->columns ? matrix->columns : matrix->depth * row;
	return codes;
}

static int prepare_zeros(struct weights *weights, struct compiler *compiler, struct step *step,
			 const struct codes_recipe *recipe)
{
	struct operand *zero = (struct operand *)step_input(step, TRIGA_PRODUCT_WEIGHTS_ZERO);
	struct narrow_panel *first = &weights->narrow;
	double common_zero = 0;

	if (zero && triga_value_type(zero->value) == TRIGA_FLOAT32) {
		first->zero = code_of(recipe->coding, 0);
		return prepare_reals(compiler, zero, recipe, &first->real_zeros);
	}
	if (!zero || triga_value_scalar(zero->value, &common_zero)) {
		first->zero = code_of(recipe->coding, (uint8_t)(int)common_zero);
		return 0;
	}
	return prepare_codes(compiler, zero, recipe, &weights->zero_words,
			     (const void **)&first->zeros);
}

static int prepare_integers(struct weights *weights, struct compiler *compiler, struct step *step)
{
	const struct matrix *matrix = &weights->matrix;
	struct narrow_panel *first = &weights->narrow;
	struct codes_recipe codes = {
		.name = "codes",
		.matrix = *matrix,
		.count = (int64_t)weights->count,
		.stride = matrix->depth * matrix->columns,
		.block = matrix->depth / scaled_blocks(step),
		.bits = first->bits,
		.coding = coding_of(triga_value_type(step->inputs[PORT_WEIGHTS].value)),
	};
	struct codes_recipe parameters = parameters_like(codes, step);
	int err;

	first->block = codes.block;
	err = prepare_codes(compiler, &step->inputs[PORT_WEIGHTS], &codes, &weights->code_words,
			    &first->codes);
	if (!err)
		err = prepare_reals(compiler, &step->inputs[TRIGA_PRODUCT_SCALE], &parameters,
				    &first->scales);
	return err ?: prepare_zeros(weights, compiler, step, &parameters);
}

static int prepare_halves(struct weights *weights, struct compiler *compiler, struct step *step,
			  size_t port)
{
	struct matrix_recipe recipe = { "halves", weights->matrix, (int64_t)weights->count };
	uint64_t panels = weights->count * matrix_panels(&recipe.matrix);
	uint64_t scales = panels * recipe.matrix.panel;
	struct narrow_panel *first = &weights->narrow;
	int err;

	first->block = first->depth;
	weights->code_words = halves_per_panel(&recipe.matrix) / 2;
	err = pack_as_floats(compiler, step, port, halves_pack, &recipe, sizeof(recipe),
			     scales * sizeof(float) +
				     panels * weights->code_words * sizeof(uint32_t),
			     (const void **)&first->scales);
	if (!err)
		first->codes = first->scales + scales;
	return err;
}

void name_variant(struct step *step, const char *word)
{
	char *space = strchrnul(step->kernel, ' ');

	snprintf(space, step->kernel + sizeof(step->kernel) - space, " %s", word);
}

int COLD narrow_prepare(struct weights *weights, struct compiler *compiler, struct step *step,
			size_t port, unsigned int bits)
{
	static const char words[][8] = { "int2", "int4", "int8", "16-bit" };

	name_variant(step, words[__builtin_ctz(bits) - 1]);
	weights->narrow = (struct narrow_panel){ .bits = bits, .depth = weights->matrix.depth };
	return bits == 16 ? prepare_halves(weights, compiler, step, port) :
			    prepare_integers(weights, compiler, step);
}

struct narrow_panel narrow_panel_at(const struct weights *weights, size_t index)
{
	struct narrow_panel panel = weights->narrow;

	panel.codes = (const uint32_t *)panel.codes + index * weights->code_words;
	panel.scales += index * (panel.depth / panel.block) * weights->matrix.panel;
	panel.real_zeros = floats_at(panel.real_zeros, panel.scales - weights->narrow.scales);
	if (panel.zeros)
		panel.zeros += index * weights->zero_words;
	return panel;
}

void narrow_widen(const struct weights *weights, const struct kernels *kernels, float *packed)
{
	const struct matrix *matrix = &weights->matrix;

	for (size_t i = 0; i < matrix_panels(matrix); i++) {
		struct narrow_panel panel = narrow_panel_at(weights, i);

		kernels->widen(&panel, 0, panel.depth, packed + i * panel.depth * matrix->panel);
	}
}
