// SPDX-License-Identifier: MIT
/*
 * Each pass is a product of its own, whose weights are its factors and then its panels. A block of
 * A is balanced once for a pass, and meets all its columns. Where threads share the rows and
 * each have few columns, they first balance all of A together.
 */
#include "narrow.h"
#include "paired.h"

struct paired_recipe {
	struct matrix_recipe matrices;
	struct passes passes;
	const struct paired_kernels *kernels;
};

static size_t panel_floats(const struct matrix *matrix, const struct pass *pass)
{
	return paired_panel_rows(pass->end - pass->row) * matrix->panel;
}

/* Where @panel starts in the weights of @pass. */
static size_t panel_at(const struct matrix *matrix, const struct pass *pass, size_t panel)
{
	return paired_pitch(pass->end - pass->row) + panel * panel_floats(matrix, pass);
}

static size_t pass_floats(const struct matrix *matrix, const struct pass *pass)
{
	return panel_at(matrix, pass, matrix_panels(matrix));
}

static size_t matrix_floats(const struct product *product)
{
	size_t floats = 0;

	for (struct pass pass = { 0 }; next_pass(&product->passes, &pass);)
		floats += pass_floats(&product->weights.matrix, &pass);
	return floats;
}

static void pack_pass(const struct paired_recipe *recipe, const struct pass *pass,
		      const float *from, float *to)
{
	const struct matrix *matrix = &recipe->matrices.matrix;
	struct matrix part = *matrix;

	part.depth = (int64_t)(pass->end - pass->row);
	for (size_t panel = 0; panel < matrix_panels(matrix); panel++)
		matrix_pack_panel(&part, from + pass->row * matrix->depth_stride,
				  to + panel_at(matrix, pass, panel) +
					  PAIRED_EXTRAS * matrix->panel,
				  (int64_t)panel * matrix->panel);
	recipe->kernels->balance_weights(to + panel_at(matrix, pass, 0), matrix_panels(matrix),
					 panel_floats(matrix, pass), part.depth, to);
}

static void pack(const void *user, const void *data, void *packed)
{
	const struct paired_recipe *recipe = user;
	const struct matrix *matrix = &recipe->matrices.matrix;
	const float *from = data;
	float *to = packed;

	for (int64_t i = 0; i < recipe->matrices.count; i++) {
		for (struct pass pass = { 0 }; next_pass(&recipe->passes, &pass);) {
			pack_pass(recipe, &pass, from, to);
			to += pass_floats(matrix, &pass);
		}
		from += matrix->depth * matrix->columns;
	}
}

int COLD paired_pack(struct product *product, struct compiler *compiler, struct step *step)
{
	struct weights *weights = &product->weights;
	struct paired_recipe recipe = { { "paired" }, product->passes, compiler->runtime->paired };

	product->paired = compiler->runtime->paired;
	product->tile_rows = PAIRED_TILE_ROWS;
	weights->matrix.panel = (int64_t)compiler->kernels->panel;
	weights->count = nest_count(&product->matrices);
	recipe.matrices.matrix = weights->matrix;
	recipe.matrices.count = (int64_t)weights->count;
	name_variant(step, "paired");
	return pack_as_floats(compiler, step, PORT_WEIGHTS, pack, &recipe,
			      offsetof(struct paired_recipe, kernels),
			      weights->count * matrix_floats(product) * sizeof(float),
			      (const void **)&weights->packed);
}

void COLD paired_reserve(struct product *product, struct step *step)
{
	size_t row_bytes = paired_pitch(pass_length(&product->passes)) * sizeof(float);

	product->block_bytes = product->cached_rows * row_bytes;
	product->shares_rows = product->column_blocks > 1 && nest_count(&product->batches) == 1 &&
			       (size_t)product->weights.matrix.columns <
				       OWN_BALANCE_COLUMNS * product->column_blocks;
	if (!product->shares_rows) {
		step->thread_bytes = most_block_rows(product) * row_bytes;
		return;
	}
	product->weights.offset = round_up(step->shared_bytes, TRIGA_ALIGNMENT);
	step->shared_bytes = product->weights.offset;
	for (struct pass pass = { 0 }; next_pass(&product->passes, &pass);)
		step->shared_bytes +=
			product->rows.length * paired_pitch(pass.end - pass.row) * sizeof(float);
}

/* All rows of the first pass, and then those of the next. */
static float *shared_rows(const struct multiplying *job)
{
	return (float *)(job->call->shared + job->product->weights.offset);
}

static size_t sharing_tasks(const struct multiplying *job)
{
	return min64(triga_pool_threads(job->call->pool),
		     divide_up(job->product->rows.length, PAIRED_TILE_ROWS));
}

static void balance_task(void *user, size_t task, unsigned int thread)
{
	const struct multiplying *job = user;
	const struct product *product = job->product;
	size_t count = product->rows.length, tasks = sharing_tasks(job), matrix;
	size_t row = part_start(count, tasks, task), end = part_start(count, tasks, task + 1);
	struct gemm_args whole = product_rows(job, 0, (int64_t)row, (int64_t)end, &matrix);
	const float *weights = job->packed;
	float *rows = shared_rows(job);

	for (struct pass pass = { 0 }; next_pass(&product->passes, &pass);) {
		struct gemm_args args = args_of_pass(&whole, &pass);
		size_t pitch = paired_pitch(pass.end - pass.row);

		product->paired->balance_rows(&args, weights, rows + row * pitch);
		weights += pass_floats(&product->weights.matrix, &pass);
		rows += count * pitch;
	}
}

void paired_share_rows(const struct multiplying *job)
{
	triga_pool_run(job->call->pool, balance_task, (void *)job, sharing_tasks(job));
}

/* @whole has balanced rows, the block's first panel, and the panel to fetch after its last. */
static void multiply_strips(const struct multiplying *job, const struct product_block *block,
			    const struct gemm_args *whole, bool activates)
{
	const struct product *product = job->product;
	size_t width = product->weights.matrix.panel, strip_panels = STRIP_COLUMNS / width;

	for (size_t panel = block->first; panel < block->end; panel += strip_panels) {
		size_t next = min64(panel + strip_panels, block->end);
		struct gemm_args args = *whole;

		keep_columns(&args, panel * width, (next - panel) * width);
		args.b += (panel - block->first) * args.panel_stride;
		if (next < block->end)
			args.b_next = args.b + strip_panels * args.panel_stride;
		product->paired->gemm(&args);
		if (activates)
			activate(job->call->kernels, &product->activation, args.out, args.rows,
				 args.columns, args.out_stride);
	}
}

void paired_multiply(const struct multiplying *job, const struct product_block *block,
		     float *memory)
{
	const struct product *product = job->product;
	const struct matrix *matrix = &product->weights.matrix;
	const float *origin =
		job->packed + (block->matrix ? matrix_floats(product) : 0) * block->matrix;
	const float *weights = origin, *shared = shared_rows(job);
	struct pass first = { 0 };

	next_pass(&product->passes, &first);
	for (struct pass pass = first, next = first; pass.segments; pass = next) {
		struct gemm_args args = args_of_pass(&block->args, &pass);
		size_t pitch = paired_pitch(pass.end - pass.row);
		bool is_last = !next_pass(&product->passes, &next);

		if (!job->shares_rows)
			product->paired->balance_rows(&args, weights, memory);
		args.a = job->shares_rows ? shared + block->row * pitch : memory;
		args.a_stride = (ptrdiff_t)pitch;
		args.depth = pass.end - pass.row;
		args.b = weights + panel_at(matrix, &pass, block->first);
		args.panel_stride = panel_floats(matrix, &pass);
		weights += pass_floats(matrix, &pass);
		args.b_next = is_last ? origin + panel_at(matrix, &first, block->next) :
					weights + panel_at(matrix, &next, block->first);
		multiply_strips(job, block, &args, is_last);
		if (job->shares_rows)
			shared += product->rows.length * pitch;
	}
}
