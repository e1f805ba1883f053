// SPDX-License-Identifier: MIT
/* Right-hand matrices: their packing, and plain products with them. */
#include <string.h>

#include "copy.h"
#include "narrow.h"

void matrix_pack_panel(const struct matrix *matrix, const float *from, float *to, int64_t column)
{
	struct axis rows = { matrix->depth, { matrix->panel, matrix->depth_stride } };
	struct axis along = { min64(matrix->panel, matrix->columns - column),
			      { 1, matrix->column_stride } };

	if (along.length < matrix->panel)
		memset(to, 0, matrix->depth * matrix->panel * sizeof(float));
	copy_block(sizeof(float), to, from + column * matrix->column_stride, &rows, &along);
}

void matrix_pack(const struct matrix *matrix, const float *from, float *to)
{
	for (int64_t column = 0; column < matrix->columns; column += matrix->panel)
		matrix_pack_panel(matrix, from, to + column * matrix->depth, column);
}

void matrices_pack(const void *user, const void *data, void *packed)
{
	const struct matrix_recipe *recipe = user;
	const struct matrix *matrix = &recipe->matrix;

	for (int64_t i = 0; i < recipe->count; i++)
		matrix_pack(matrix, (const float *)data + i * matrix->depth * matrix->columns,
			    (float *)packed + i * matrix_packed_floats(matrix));
}

int COLD weights_prepare(struct weights *weights, struct compiler *compiler, struct step *step,
			 size_t port, size_t count)
{
	struct matrix_recipe recipe = { "panels", weights->matrix, (int64_t)count };
	unsigned int bits = narrow_choose(weights, compiler, step, port);
	uint64_t bytes;

	recipe.matrix.panel = (int64_t)compiler->kernels->panel;
	bytes = count * matrix_packed_floats(&recipe.matrix) * sizeof(float);
	weights->matrix = recipe.matrix;
	weights->count = count;
	if (bits)
		return narrow_prepare(weights, compiler, step, port, bits);
	if (step->inputs[port].area == AREA_CONSTANT)
		return pack_as_floats(compiler, step, port, matrices_pack, &recipe, sizeof(recipe),
				      bytes, (const void **)&weights->packed);
	step->shared_bytes = round_up(step->shared_bytes, TRIGA_ALIGNMENT);
	weights->offset = step->shared_bytes;
	step->shared_bytes += bytes;
	return 0;
}

const float *weights_get(const struct weights *weights, const struct call *call, size_t port)
{
	struct matrix_recipe recipe = { "", weights->matrix, (int64_t)weights->count };

	if (weights->packed || weights->narrow.bits)
		return weights->packed;
	matrices_pack(&recipe, call->inputs[port], call->shared + weights->offset);
	return (const float *)(call->shared + weights->offset);
}

static inline struct gemm_args plain_product(const struct rows_args *rows,
					     const struct matrix *matrix,
					     const struct epilogue *epilogue)
{
	return (struct gemm_args){
		.rows = rows->rows,
		.columns = matrix->columns,
		.depth = matrix->depth,
		.segments = 1,
		.segment_offsets = one_segment,
		.a = rows->in,
		.a_stride = rows->in_stride,
		.line_rows = rows->rows,
		.panel_stride = matrix->depth * matrix->panel,
		.out = rows->out,
		.out_stride = rows->out_stride,
		.epilogue = *epilogue,
	};
}

void matrix_multiply(const struct kernels *kernels, const struct rows_args *rows,
		     const struct matrix *matrix, const float *packed,
		     const struct epilogue *epilogue, int64_t first, int64_t end)
{
	struct gemm_args args = plain_product(rows, matrix, epilogue);

	if (first >= min64(end, matrix->columns))
		return;
	keep_columns(&args, first, end - first);
	args.b = packed + first * matrix->depth;
	args.b_next = packed;
	kernels->gemm(&args);
}

void weights_multiply(const struct kernels *kernels, const struct rows_args *rows,
		      const struct weights *weights, const float *packed, size_t index,
		      const struct epilogue *epilogue, int64_t first, int64_t end)
{
	const struct matrix *matrix = &weights->matrix;

	if (packed) {
		matrix_multiply(kernels, rows, matrix,
				packed + index * matrix_packed_floats(matrix), epilogue, first,
				end);
		return;
	}
	for (; first < min64(end, matrix->columns); first += matrix->panel) {
		struct gemm_args args = plain_product(rows, matrix, epilogue);
		struct narrow_panel panel = narrow_panel_at(weights, index * matrix_panels(matrix) +
									     first / matrix->panel);

		keep_columns(&args, first, matrix->panel);
		kernels->narrow_gemm(&args, &panel);
	}
}
