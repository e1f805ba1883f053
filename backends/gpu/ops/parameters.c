// SPDX-License-Identifier: MIT
/* The scales and zeros of a scaled or integer product, as the table of kernels/window.h. */
#include <math.h>

#include "product.h"
#include "quantised.h"

#define LARGEST_FLOAT16 65504

/* A part of the table: @rows of [@groups, @columns], each group in whole quads. */
struct part {
	const struct triga_value *value; /* all of that, or one number for it; NULL gives zeros */
	int64_t offset; /* in floats */
	int64_t rows;
	int64_t groups;
	int64_t columns;
};

static bool is_single(const struct triga_value *value)
{
	return !value || triga_shape_elements(triga_value_shape(value)) == 1;
}

static void fill_part(struct gpu_planner *planner, const struct part *part, float *table)
{
	float *numbers = gpu_read_floats(planner, part->value);
	int64_t step = !is_single(part->value);

	table += part->offset;
	for (int64_t run = 0; numbers && run < part->rows * part->groups; run++) {
		for (int64_t column = 0; column < part->columns; column++)
			table[column] = numbers[(run * part->columns + column) * step];
		table += ROUND_UP(part->columns, 4);
	}
	free(numbers);
}

static struct gpu_tensor constant_table(struct gpu_planner *planner, const struct part *parts,
					size_t count, int64_t length)
{
	float *numbers = calloc(length, sizeof(*numbers));
	struct gpu_tensor table = { 0 };

	if (!numbers) {
		gpu_fail(planner, gpu_out_of_memory());
		return table;
	}
	for (size_t i = 0; i < count; i++) {
		if (parts[i].value && !gpu_varies(parts[i].value))
			fill_part(planner, &parts[i], numbers);
	}
	table = gpu_table(planner, numbers, length * sizeof(*numbers));
	free(numbers);
	return table;
}

/* It has one row, and real numbers are float32. */
static void copy_part(struct gpu_planner *planner, const struct part *part,
		      const struct gpu_tensor *table)
{
	struct gpu_tensor from = gpu_value(planner, part->value), to = *table;
	int64_t step = is_single(part->value) ? 0 : from.view.strides[from.shape.rank - 1];

	to.shape = *TRIGA_SHAPE(part->groups, part->columns);
	to.view = (struct triga_view){ part->offset, { ROUND_UP(part->columns, 4), 1 } };
	from.shape = to.shape;
	from.view = (struct triga_view){ from.view.offset, { part->columns * step, step } };
	gpu_copy(planner, &from, &to);
}

static struct gpu_tensor make_table(struct gpu_planner *planner, const struct part *parts,
				    size_t count, int64_t length)
{
	struct gpu_tensor table = constant_table(planner, parts, count, length);
	bool copied = false;

	for (size_t i = 0; i < count; i++) {
		if (!gpu_varies(parts[i].value))
			continue;
		if (!copied)
			table = gpu_duplicate(planner, &table, &table.shape);
		copied = true;
		copy_part(planner, &parts[i], &table);
	}
	return table;
}

static int64_t blocks_of(const struct triga_node *node)
{
	const struct triga_shape *shape;

	if (product_kind(node) != PRODUCT_SCALED)
		return 1;
	shape = triga_value_shape(triga_node_input(node, TRIGA_PRODUCT_SCALE));
	return shape->dims[shape->rank - 2];
}

/* Those that have scales of their own. */
static int64_t matrices_of(const struct triga_node *node)
{
	const struct triga_shape *shape;
	int64_t count = 1;

	if (triga_node_op(node) != TRIGA_OP_SCALED_MATMUL)
		return 1;
	shape = triga_value_shape(triga_node_input(node, TRIGA_PRODUCT_SCALE));
	for (int axis = 0; axis < shape->rank - 2; axis++)
		count *= shape->dims[axis];
	return count;
}

static void set_blocks(struct product *product, const struct triga_node *node)
{
	const struct triga_value *weights = triga_node_input(node, TRIGA_PRODUCT_WEIGHTS);
	const struct triga_value *scale = triga_node_input(node, TRIGA_PRODUCT_SCALE);
	struct window_args *args = &product->args;
	int64_t terms;

	args->blocks = (int)blocks_of(node);
	if (args->blocks == 1)
		return;
	terms = triga_shape_elements(triga_value_shape(weights)) /
		triga_shape_elements(triga_value_shape(scale));
	product_set_divisor(&args->by_block, terms ?: 1);
	product->blocks = terms % 4 ? BLOCKS_ANY : BLOCKS_OF_QUADS;
}

static void set_table(struct gpu_planner *planner, struct product *product,
		      const struct triga_node *node, int64_t groups)
{
	const struct triga_value *zero = triga_node_input(node, TRIGA_PRODUCT_WEIGHTS_ZERO);
	struct window_args *args = &product->args;
	int64_t row = groups * ROUND_UP(args->columns, 4), scales_at = 4L * SCALES_OFFSET;
	int64_t matrices = matrices_of(node), rows = matrices * args->blocks;
	int64_t zeros_at = scales_at + rows * row;
	int64_t zero_rows = is_single(zero) && matrices == 1 ? 1 : rows;
	const struct part parts[] = {
		{ triga_node_input(node, TRIGA_PRODUCT_X_ZERO), 0, 1, 1, 1 },
		{ triga_node_input(node, TRIGA_PRODUCT_RESULT_ZERO), 1, 1, 1, 1 },
		{ triga_node_input(node, TRIGA_PRODUCT_SCALE), scales_at, rows, groups,
		  args->columns },
		{ zero, zeros_at, zero_rows, groups, args->columns },
	};

	args->scales_row = (int)(row / 4);
	args->scales_matrix = matrices > 1 ? args->blocks * args->scales_row : args->bias_stride;
	args->weights_matrix = args->weights_matrix ?: 1;
	args->zeros_offset = (int)(zeros_at / 4);
	args->zeros_row = zero_rows > 1 ? args->scales_row : 0;
	product->parameters =
		make_table(planner, parts, ARRAY_SIZE(parts), zeros_at + zero_rows * row);
}

void product_set_parameters(struct gpu_planner *planner, struct product *product,
			    const struct triga_node *node, int64_t groups)
{
	const struct triga_value *weights = triga_node_input(node, TRIGA_PRODUCT_WEIGHTS);
	enum triga_type type = triga_value_type(triga_node_output(node, 0));

	product->kind = product_kind(node);
	if (product->kind == PRODUCT_PLAIN)
		return;
	product->bits = gpu_code_bits(weights);
	product->args.zero_code = product->bits ? (float)-gpu_lowest(triga_value_type(weights)) : 0;
	set_blocks(product, node);
	set_table(planner, product, node, groups);
	if (type == TRIGA_INT32) {
		product->result = RESULT_SUMS;
	} else if (gpu_is_narrow(type)) {
		product->result = RESULT_BYTES;
		quantised_bounds(&product->args.bounds, &product->activation, type);
		product->activation = (struct triga_unary_attrs){ TRIGA_IDENTITY };
	}
}

enum product_kind product_kind(const struct triga_node *node)
{
	enum triga_op op = triga_node_op(node);

	if (op == TRIGA_OP_INTEGER_MATMUL || op == TRIGA_OP_INTEGER_CONV)
		return PRODUCT_INTEGER;
	return op == TRIGA_OP_SCALED_MATMUL || op == TRIGA_OP_SCALED_CONV ? PRODUCT_SCALED :
									    PRODUCT_PLAIN;
}

static bool has_varying_parameter(const struct triga_node *node)
{
	for (size_t i = TRIGA_PRODUCT_SCALE; i < TRIGA_PRODUCT_INPUTS; i++) {
		if (gpu_varies(triga_node_input(node, i)))
			return true;
	}
	return false;
}

int product_check_parameters(const struct triga_node *node)
{
	const struct triga_shape *weights =
		triga_value_shape(triga_node_input(node, TRIGA_PRODUCT_WEIGHTS));

	if (product_kind(node) == PRODUCT_SCALED && has_varying_parameter(node))
		return triga_fail(-EOPNOTSUPP, "it takes only constant scales and zeros");
	if (triga_node_op(node) == TRIGA_OP_SCALED_CONV && blocks_of(node) > 1 &&
	    weights->dims[weights->rank - 1] % 4)
		return triga_fail(-EOPNOTSUPP,
				  "it takes blocks of scales only on a multiple of 4 channels");
	return 0;
}

/* As where a model scales the sums only afterwards. */
static bool may_pass_float16(const struct triga_node *node)
{
	const struct triga_value *scale = triga_node_input(node, TRIGA_PRODUCT_SCALE);
	const struct triga_value *result = triga_node_output(node, 0);
	const float *scales = triga_value_peek(scale);
	double terms = (double)triga_node_flops(node) / 2 /
		       (double)triga_shape_elements(triga_value_shape(result));

	if (product_kind(node) != PRODUCT_INTEGER || triga_value_type(result) != TRIGA_FLOAT32)
		return false;
	for (size_t i = 0; scales && i < triga_value_bytes(scale) / sizeof(*scales); i++) {
		if (fabsf(scales[i]) * terms * UINT8_MAX * UINT8_MAX > LARGEST_FLOAT16)
			return true;
	}
	return !scales;
}

/* Sums become real numbers if they are cast. */
bool product_needs_float32(const struct triga_node *node)
{
	return has_varying_parameter(node) || may_pass_float16(node) ||
	       triga_value_type(triga_node_output(node, 0)) == TRIGA_INT32;
}
