// SPDX-License-Identifier: MIT
/*
 * Properties of the paired product, which is only as good as its operands are balanced. Outputs
 * are scaled back to a size of 1, so that an error in a small row or column cannot hide.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "trial.h"

#define MOST_LENGTH 1300

bool has_pairs(const char *set)
{
	return !strcmp(set, "avx512");
}

/* The same numbers, but known only at run time, so that no pass folds them into the weights. */
static trial_value add_hidden(struct trial *trial, const struct triga_shape *shape,
			      const float *numbers)
{
	struct triga_graph *graph = trial->graph;
	trial_value below = triga_graph_add_unary(graph, TRIGA_ABS, add_input(trial, shape));

	return triga_graph_add_binary(
		graph, TRIGA_MAX, triga_graph_add_unary(graph, TRIGA_NEG, below),
		triga_graph_add_constant(graph, TRIGA_FLOAT32, shape, numbers, 0));
}

static trial_value apply(struct trial *trial, enum triga_binary kind, trial_value x,
			 const struct triga_shape *shape, const float *numbers)
{
	return triga_graph_add_binary(trial->graph, kind, x, add_hidden(trial, shape, numbers));
}

static void pick_sizes(struct trial *trial, float *sizes, int64_t count, int most_exponent)
{
	bool few = one_in(trial, 3);

	for (int64_t i = 0; i < count; i++)
		sizes[i] = few && !one_in(trial, 50) ?
				   1 :
				   exp2f(pick_float(trial) * (float)most_exponent);
}

static trial_value multiply(struct trial *trial, trial_value x, int64_t depth, int64_t columns,
			    float *weights)
{
	trial_value constant = triga_graph_add_constant(trial->graph, TRIGA_FLOAT32,
							TRIGA_SHAPE(depth, columns), weights, 0);

	free(weights);
	return TRIGA_ADD_NODE(trial->graph, TRIGA_OP_MATMUL, &(struct triga_matmul_attrs){ 0 }, x,
			      constant);
}

/* Rows, columns and terms each have a size of their own, and may all be of one sign. */
static void uneven_matmul(struct trial *trial)
{
	int64_t rows = pick_length(trial, 40), columns = pick(trial, 130, 330);
	int64_t depth = pick(trial, 64, one_in(trial, 4) ? MOST_LENGTH : 200);
	float row_sizes[40], term_sizes[MOST_LENGTH], column_sizes[MOST_LENGTH];
	float *weights = malloc(depth * columns * sizeof(float));
	float centre = one_in(trial, 4) ? 2 : 0;
	trial_value x = add_source(trial, TRIGA_SHAPE(rows, depth));

	pick_sizes(trial, row_sizes, rows, 30);
	pick_sizes(trial, term_sizes, depth, 20);
	pick_sizes(trial, column_sizes, columns, 40);
	for (int64_t i = 0; i < depth * columns; i++)
		weights[i] = (centre + pick_float(trial)) / sqrtf((float)depth) /
			     term_sizes[i / columns] * column_sizes[i % columns];
	trial->centre = one_in(trial, 2) ? 10 : 0;
	x = apply(trial, TRIGA_MUL, x, TRIGA_SHAPE(depth), term_sizes);
	x = apply(trial, TRIGA_MUL, x, TRIGA_SHAPE(rows, 1), row_sizes);
	x = multiply(trial, x, depth, columns, weights);
	x = apply(trial, TRIGA_DIV, x, TRIGA_SHAPE(columns), column_sizes);
	add_sink(trial, apply(trial, TRIGA_DIV, x, TRIGA_SHAPE(rows, 1), row_sizes));
}

/* Each output is one input or none, which must come through whatever its neighbours are. */
static void selecting_matmul(struct trial *trial)
{
	int64_t rows = pick_length(trial, 20), depth = pick(trial, 64, 600);
	int64_t columns = pick(trial, 130, 300);
	float *weights = calloc(depth * columns, sizeof(float)), sizes[MOST_LENGTH];
	trial_value x = add_source(trial, TRIGA_SHAPE(rows, depth));

	pick_sizes(trial, sizes, depth, 20);
	for (int64_t column = 0; column < columns; column++)
		weights[pick(trial, 0, depth - 1) * columns + column] = (float)pick(trial, -1, 1);
	trial->tolerance = 0;
	x = apply(trial, TRIGA_MUL, x, TRIGA_SHAPE(depth), sizes);
	add_sink(trial, multiply(trial, x, depth, columns, weights));
}

/*
 * Some inputs are far larger than the rest, and some columns ignore them. The other columns are
 * scaled back by as much. With one input, no column is sparse; with few columns, the matrix is not.
 */
static void ignoring_matmul(struct trial *trial)
{
	int64_t rows = pick_length(trial, 20), depth = pick(trial, 128, 500);
	int64_t columns = pick(trial, 130, 300), deaf = pick_length(trial, columns - 1);
	int64_t loud = one_in(trial, 2) ? pick(trial, 1, 3) : pick(trial, 1, depth - 1);
	float *weights = malloc(depth * columns * sizeof(float));
	float size = exp2f((float)pick(trial, 1, 30)), sizes[500], divisors[300];
	trial_value x = add_source(trial, TRIGA_SHAPE(rows, depth));

	/* Inputs up to about 100 times the rest may still be paired. */
	trial->tolerance = 2e-5;
	for (int64_t k = 0; k < depth; k++)
		sizes[k] = k < loud ? size : 1;
	for (int64_t column = 0; column < columns; column++)
		divisors[column] = column < deaf ? 1 : size;
	for (int64_t i = 0; i < depth * columns; i++)
		weights[i] = i / columns < loud && i % columns < deaf ?
				     0 :
				     pick_float(trial) / sqrtf((float)depth);
	x = multiply(trial, apply(trial, TRIGA_MUL, x, TRIGA_SHAPE(depth), sizes), depth, columns,
		     weights);
	add_sink(trial, apply(trial, TRIGA_DIV, x, TRIGA_SHAPE(columns), divisors));
}

/* Rows of zeros, or too small or large to square; one bad number in a row; an unused input. */
static void extreme_matmul(struct trial *trial)
{
	static const float sizes[] = { 1, 1, 1, 0, 1e-30f, 1e30f, 1e-19f, 1e18f };
	static const float faults[] = { INFINITY, NAN };
	int64_t rows = pick(trial, 1, 20), depth = pick(trial, 64, 600);
	int64_t columns = pick(trial, 130, 200), unused = pick(trial, 0, depth - 1);
	float *weights = malloc(depth * columns * sizeof(float)), divisors[20];
	bool has_bad_weight = one_in(trial, 6);
	float *factors = malloc(rows * depth * sizeof(float));
	trial_value x = add_source(trial, TRIGA_SHAPE(rows, depth));

	for (int64_t i = 0; i < depth * columns; i++)
		weights[i] = i / columns == unused ? 0 : pick_float(trial) / sqrtf((float)depth);
	if (has_bad_weight)
		weights[pick(trial, 0, depth * columns - 1)] = PICK_OF(trial, faults);
	for (int64_t row = 0; row < rows; row++) {
		float size = PICK_OF(trial, sizes);

		divisors[row] = size ?: 1e-30f;
		for (int64_t k = 0; k < depth; k++)
			factors[row * depth + k] = k == unused && size == 1 ? 1e25f : size;
		if (!has_bad_weight && one_in(trial, 6))
			factors[row * depth + pick(trial, 0, depth - 1)] = PICK_OF(trial, faults);
	}
	x = apply(trial, TRIGA_MUL, x, TRIGA_SHAPE(rows, depth), factors);
	free(factors);
	x = multiply(trial, x, depth, columns, weights);
	add_sink(trial, apply(trial, TRIGA_DIV, x, TRIGA_SHAPE(rows, 1), divisors));
}

static void batched_matmul(struct trial *trial)
{
	struct triga_matmul_attrs attrs = { .transpose_b = one_in(trial, 2) };
	int64_t batches = pick(trial, 1, 3), rows = pick_length(trial, one_in(trial, 5) ? 300 : 30);
	int64_t depth = pick(trial, 64, rows > 30 ? 90 : 600), columns = pick(trial, 100, 300);
	struct triga_shape shape = attrs.transpose_b ? *TRIGA_SHAPE(batches, columns, depth) :
						       *TRIGA_SHAPE(batches, depth, columns);
	trial_value x = add_source(trial, TRIGA_SHAPE(batches, rows, depth));
	trial_value weights = add_constant(trial, &shape, 1 / sqrtf((float)depth));

	finish_product(trial, TRIGA_ADD_NODE(trial->graph, TRIGA_OP_MATMUL, &attrs, x, weights,
					     add_constant(trial, TRIGA_SHAPE(columns), 1)));
}

static void wide_conv(struct trial *trial)
{
	int64_t groups = one_in(trial, 4) ? 2 : 1, in_group = pick(trial, 10, 70);
	struct layer layer;

	pick_layer(trial, &layer, groups, in_group, pick(trial, 90, 150), 3, 3);
	trial->low_memory = true;
	add_layer(trial, &layer);
}

static void wide_winograd(struct trial *trial)
{
	int64_t channels = pick(trial, 100, 140), height = pick(trial, 4, 12);
	struct layer layer = {
		.in = *TRIGA_SHAPE(1, height, pick(trial, 6, 14), channels),
		.weights = *TRIGA_SHAPE(pick(trial, 150, 200), 3, 3, channels),
		.attrs.window = { .before = { 1, 1 }, .after = { 1, 1 } },
	};

	add_layer(trial, &layer);
}

static void unpaired_winograd(struct trial *trial)
{
	trial->may_pair = false;
	wide_winograd(trial);
}

const struct property paired_properties[] = {
	{ "paired ignoring matmul",
	  ignoring_matmul,
	  60,
	  { "matmul gemm paired" },
	  .applies = has_pairs },
	{ "unpaired winograd",
	  unpaired_winograd,
	  6,
	  { "conv winograd F(2,3)" },
	  .applies = has_pairs },
	{ "paired uneven matmul",
	  uneven_matmul,
	  40,
	  { "matmul gemm paired" },
	  .applies = has_pairs },
	{ "paired selecting matmul",
	  selecting_matmul,
	  10,
	  { "matmul gemm paired" },
	  .applies = has_pairs },
	{ "paired extreme matmul",
	  extreme_matmul,
	  30,
	  { "matmul gemm paired" },
	  .applies = has_pairs },
	{ "paired batched matmul",
	  batched_matmul,
	  20,
	  { "matmul gemm paired" },
	  .applies = has_pairs },
	{ "paired conv", wide_conv, 20, { "conv direct paired" }, .applies = has_pairs },
	{ "paired winograd",
	  wide_winograd,
	  6,
	  { "conv winograd F(2,3) paired" },
	  .applies = has_pairs },
	{ NULL },
};
