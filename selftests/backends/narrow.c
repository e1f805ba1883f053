// SPDX-License-Identifier: MIT
/* Properties of products whose weights are integers, or are kept in 16 bits. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "trial.h"

#define FLOAT16_TOLERANCE 3e-3
#define BFLOAT16_TOLERANCE 1.5e-2

/* Any bytes, also in the bits that do not count. */
static trial_value add_integers(struct trial *trial, enum triga_type type,
				const struct triga_shape *shape)
{
	int64_t count = triga_shape_elements(shape);
	uint8_t *data = malloc(count);
	trial_value constant;

	pick_bytes(trial, data, count);
	constant = triga_graph_add_constant(trial->graph, type, shape, data, 0);
	free(data);
	return constant;
}

/* The weights, scale and zero of a scaled product. The last two have the shape @blocks. */
static void add_scaled_weights(struct trial *trial, const struct triga_shape *shape,
			       const struct triga_shape *blocks, trial_value *inputs)
{
	static const enum triga_type types[] = { TRIGA_INT8,  TRIGA_UINT8, TRIGA_INT4,
						 TRIGA_UINT4, TRIGA_INT2,  TRIGA_UINT2 };
	enum triga_type type = PICK_OF(trial, types);
	int bits = (int)triga_type_packed_bits(type);
	float depth = (float)(triga_shape_elements(shape) * blocks->dims[blocks->rank - 2]) /
		      (float)triga_shape_elements(blocks);
	int64_t zeros = pick(trial, 0, 3);

	inputs[TRIGA_PRODUCT_WEIGHTS] = add_integers(trial, type, shape);
	inputs[TRIGA_PRODUCT_SCALE] = add_constant(trial, blocks, ldexpf(2 / sqrtf(depth), -bits));
	if (zeros == 3)
		inputs[TRIGA_PRODUCT_WEIGHTS_ZERO] =
			add_constant(trial, blocks, ldexpf(0.5f, bits));
	else if (zeros)
		inputs[TRIGA_PRODUCT_WEIGHTS_ZERO] =
			add_integers(trial, type, zeros == 1 ? &(struct triga_shape){ 0 } : blocks);
}

trial_value add_scaled_conv(struct trial *trial, const struct triga_conv_attrs *attrs,
			    trial_value x, const struct triga_shape *weights, trial_value bias)
{
	trial_value inputs[TRIGA_PRODUCT_X_ZERO] = { x, [TRIGA_PRODUCT_BIAS] = bias };
	int64_t blocks = one_in(trial, 2) ? 1 : pick(trial, 2, 18);

	while (triga_shape_elements(weights) / weights->dims[0] % blocks)
		blocks--;
	add_scaled_weights(trial, weights, TRIGA_SHAPE(blocks, weights->dims[0]), inputs);
	return triga_graph_add_node(trial->graph, TRIGA_OP_SCALED_CONV, attrs, sizeof(*attrs),
				    inputs, ARRAY_SIZE(inputs), NULL);
}

static void scaled_matmul(struct trial *trial)
{
	struct triga_matmul_attrs attrs = { .transpose_b = one_in(trial, 2) };
	int64_t longest = pick(trial, 0, 9), batch = one_in(trial, 3) ? 3 : 1;
	int64_t rows = pick_length(trial, longest == 0 ? 250 : 14);
	int64_t columns = pick_length(trial, longest == 1 ? 600 : 70);
	int64_t block = pick_length(trial, longest == 2 ? 700 : 33);
	int64_t blocks = pick(trial, 1, longest == 3 ? 50 : 3), depth = blocks * block;
	int64_t matrices = one_in(trial, 2) ? batch : 1;
	trial_value inputs[TRIGA_PRODUCT_X_ZERO] = { NULL };

	/* Where all terms are the same, the sums are that much larger, and so are their errors. */
	trial->tolerance *= sqrt((double)depth);
	attrs.activation = pick_activation(trial);
	inputs[TRIGA_PRODUCT_X] = add_source(trial, TRIGA_SHAPE(batch, rows, depth));
	add_scaled_weights(trial,
			   attrs.transpose_b ? TRIGA_SHAPE(matrices, columns, depth) :
					       TRIGA_SHAPE(matrices, depth, columns),
			   TRIGA_SHAPE(matrices, blocks, columns), inputs);
	if (one_in(trial, 2))
		inputs[TRIGA_PRODUCT_BIAS] = add_constant(trial, TRIGA_SHAPE(columns), 1);
	if (one_in(trial, 2))
		inputs[TRIGA_PRODUCT_RESIDUAL] =
			add_source(trial, TRIGA_SHAPE(batch, rows, columns));
	add_sink(trial, triga_graph_add_node(trial->graph, TRIGA_OP_SCALED_MATMUL, &attrs,
					     sizeof(attrs), inputs, ARRAY_SIZE(inputs), NULL));
}

/* Packed weights are shared, but only if their scales and zeros are the same too. */
static void shared_integers(struct trial *trial)
{
	int64_t window = one_in(trial, 2) ? 1 : 3, channels = pick(trial, 2, 20);
	struct triga_conv_attrs attrs = { .groups = one_in(trial, 2) ? 1 : (int32_t)channels };
	trial_value inputs[TRIGA_PRODUCT_X_ZERO] = { add_input(trial,
							       TRIGA_SHAPE(1, 8, 8, channels)) };

	trial->low_memory = one_in(trial, 3);
	inputs[TRIGA_PRODUCT_WEIGHTS] = add_integers(
		trial, TRIGA_INT8, TRIGA_SHAPE(channels, window, window, channels / attrs.groups));
	for (int i = 0; i < 4; i++) {
		if (i % 2)
			inputs[TRIGA_PRODUCT_WEIGHTS_ZERO] =
				add_integers(trial, TRIGA_INT8, TRIGA_SHAPE(1, channels));
		else
			inputs[TRIGA_PRODUCT_SCALE] =
				add_constant(trial, TRIGA_SHAPE(1, channels), 1e-3f);
		add_sink(trial,
			 triga_graph_add_node(trial->graph, TRIGA_OP_SCALED_CONV, &attrs,
					      sizeof(attrs), inputs, ARRAY_SIZE(inputs), NULL));
	}
}

static void build_as(struct trial *trial, const struct property *list, const char *name)
{
	while (strcmp(list->name, name) != 0)
		list++;
	list->build(trial);
}

static void scaled_conv(struct trial *trial)
{
	static const char *const layers[] = { "direct conv",	"direct conv",	  "pointwise conv",
					      "pointwise conv", "depthwise conv", "deep conv" };

	trial->scaled = true;
	trial->low_memory = one_in(trial, 3);
	build_as(trial, product_properties, PICK_OF(trial, layers));
}

static void scaled_winograd(struct trial *trial)
{
	trial->scaled = true;
	build_as(trial, product_properties, "winograd conv");
}

static void low_memory(struct trial *trial)
{
	static const char *const layers[] = { "direct conv", "pointwise conv", "deep conv",
					      "deconv",	     "depthwise conv", "matmul",
					      "matmul" };

	trial->low_precision = true;
	trial->low_memory = true;
	if (one_in(trial, 5))
		build_as(trial, recurrent_properties, "recurrent");
	else
		build_as(trial, product_properties, PICK_OF(trial, layers));
	trial->tolerance = FLOAT16_TOLERANCE;
}

static trial_value add_matmul(struct trial *trial, trial_value x, trial_value weights)
{
	return TRIGA_ADD_NODE(trial->graph, TRIGA_OP_MATMUL, &(struct triga_matmul_attrs){ 0 }, x,
			      weights);
}

static void few_rows(struct trial *trial)
{
	int64_t rows = pick(trial, 1, 7), depth = pick(trial, 256, 300);

	trial->low_precision = true;
	trial->tolerance = FLOAT16_TOLERANCE;
	add_sink(trial, add_matmul(trial, add_source(trial, TRIGA_SHAPE(rows, depth)),
				   add_constant(trial, TRIGA_SHAPE(depth, 257), 0.1f)));
}

/* Powers of two from 2^-@reach to 2^@reach: one for all, or one for each element. */
static trial_value add_powers(struct trial *trial, const struct triga_shape *shape, int reach)
{
	int64_t count = triga_shape_elements(shape);
	float *data = malloc(count * sizeof(float));
	bool are_alike = one_in(trial, 2);
	trial_value constant;

	for (int64_t i = 0; i < count; i++)
		data[i] = i && are_alike ? data[0] : ldexpf(1, (int)pick(trial, -reach, reach));
	constant = triga_graph_add_constant(trial->graph, TRIGA_FLOAT32, shape, data, 0);
	free(data);
	return constant;
}

static trial_value combine(struct trial *trial, enum triga_binary kind, trial_value a,
			   trial_value b)
{
	return triga_graph_add_binary(trial->graph, kind, a, b);
}

/* Its magnitude, which also keeps a pass from moving a factor across. */
static trial_value add_size(struct trial *trial, trial_value x)
{
	return triga_graph_add_unary(trial->graph, TRIGA_ABS, x);
}

/*
 * Rows and columns far outside the range of float16, whose factors cancel in the end, so that
 * every term counts. Sums of terms that all have one sign would overflow it too.
 */
static void wide_ranges(struct trial *trial)
{
	int64_t rows = pick_length(trial, 24), depth = pick(trial, 32, 200);
	int64_t columns = pick(trial, 32, 70);
	trial_value by_row = add_powers(trial, TRIGA_SHAPE(rows, 1), 30);
	trial_value by_depth = add_powers(trial, TRIGA_SHAPE(depth), 40);
	trial_value by_column = add_powers(trial, TRIGA_SHAPE(columns), 30);
	trial_value weights = add_constant(trial, TRIGA_SHAPE(depth, columns), 1);
	trial_value x = add_input(trial, TRIGA_SHAPE(rows, depth));

	if (one_in(trial, 3))
		weights = add_number(trial, TRIGA_ADD, weights, 30);
	trial->centre = one_in(trial, 2) ? 60 : 0;
	trial->low_precision = true;
	trial->low_memory = true;
	trial->tolerance = BFLOAT16_TOLERANCE;
	weights = combine(trial, TRIGA_DIV, combine(trial, TRIGA_MUL, weights, by_column),
			  triga_graph_add_reshape(trial->graph, by_depth, TRIGA_SHAPE(depth, 1)));
	x = combine(trial, TRIGA_MUL, combine(trial, TRIGA_MUL, x, by_row), by_depth);
	x = add_size(trial, add_matmul(trial, add_size(trial, x), weights));
	add_sink(trial, combine(trial, TRIGA_DIV, combine(trial, TRIGA_DIV, x, by_row), by_column));
}

/* One row of the identity picks out each weight, which must be kept as bfloat16 would at least. */
static void single_weights(struct trial *trial)
{
	static const float rare[] = { 0x1.fffffep127f, -0x1.ffp127f, 65520, 1e-30f, 0x1p-126f, 0 };
	int64_t rows = pick(trial, 1, 7), columns = pick(trial, 1, 200), reach = pick(trial, 0, 30);
	float weights[7 * 200], identity[7 * 7] = { 0 };
	struct triga_graph *graph = trial->graph;
	trial_value x = add_number(trial, TRIGA_MUL, add_input(trial, TRIGA_SHAPE(rows, rows)), 0);

	for (int64_t i = 0; i < rows * columns; i++)
		weights[i] = one_in(trial, 500) ?
				     PICK_OF(trial, rare) :
				     ldexpf(pick_float(trial), (int)pick(trial, -reach, reach));
	for (int64_t row = 0; row < rows; row++)
		identity[row * rows + row] = 1;
	trial->low_precision = true;
	trial->low_memory = true;
	trial->tolerance = 0;
	trial->relative = 0x1p-8;
	x = combine(trial, TRIGA_ADD, x,
		    triga_graph_add_constant(graph, TRIGA_FLOAT32, TRIGA_SHAPE(rows, rows),
					     identity, 0));
	triga_graph_add_output(graph, add_matmul(trial, x,
						 triga_graph_add_constant(
							 graph, TRIGA_FLOAT32,
							 TRIGA_SHAPE(rows, columns), weights, 0)));
}

/* Each row and each column has a giant, which meets a zero, so only the small terms count. */
static void dwarfed_terms(struct trial *trial)
{
	enum {
		DEPTH = 64,
		COLUMNS = 32
	};
	float giant = ldexpf(1, (int)pick(trial, 4, 24)), weights[DEPTH * COLUMNS], factors[DEPTH];
	trial_value x = add_input(trial, TRIGA_SHAPE(16, DEPTH));

	for (int k = 0; k < DEPTH; k++)
		factors[k] = k == 0 ? giant : k > 1;
	for (int i = 0; i < DEPTH * COLUMNS; i++)
		weights[i] = i / COLUMNS == 1 ? giant : i >= COLUMNS ? 0.4f : 0;
	trial->centre = 3;
	trial->low_precision = true;
	trial->low_memory = true;
	trial->tolerance = BFLOAT16_TOLERANCE;
	x = combine(trial, TRIGA_MUL, x,
		    triga_graph_add_constant(trial->graph, TRIGA_FLOAT32, TRIGA_SHAPE(DEPTH),
					     factors, 0));
	add_sink(trial,
		 add_matmul(trial, x,
			    triga_graph_add_constant(trial->graph, TRIGA_FLOAT32,
						     TRIGA_SHAPE(DEPTH, COLUMNS), weights, 0)));
}

#ifdef __aarch64__
static void float16_arithmetic(struct trial *trial)
{
	int64_t window = pick(trial, 1, 3), channels = pick(trial, 32, 45);
	int64_t width = pick(trial, 8, one_in(trial, 4) ? 90 : 12), columns = pick(trial, 32, 50);
	struct triga_conv_attrs attrs = { .groups = 1, .activation = pick_activation(trial) };
	trial_value x = add_source(trial, TRIGA_SHAPE(1, 5, width + window - 1, channels));
	trial_value weights =
		add_constant(trial, TRIGA_SHAPE(columns, window, window, channels), 0.1f);

	attrs.window.strides[0] = 2;
	trial->low_precision = true;
	trial->tolerance = FLOAT16_TOLERANCE;
	add_sink(trial, TRIGA_ADD_NODE(trial->graph, TRIGA_OP_CONV, &attrs, x, weights,
				       add_constant(trial, TRIGA_SHAPE(columns), 1)));
}

static bool has_float16_arithmetic(const char *set)
{
	return !strcmp(set, "neon") && getauxval(AT_HWCAP) & HWCAP_ASIMDHP;
}
#endif

const struct property narrow_properties[] = {
	{ "scaled matmul",
	  scaled_matmul,
	  150,
	  { "scaled_matmul gemm int8", "scaled_matmul gemm int4", "scaled_matmul gemm int2" } },
	{ "scaled conv",
	  scaled_conv,
	  70,
	  { "scaled_conv direct", "scaled_conv direct int8", "scaled_conv gemm int4",
	    "scaled_conv depthwise int4" } },
	{ "scaled winograd", scaled_winograd, 40, { "scaled_conv winograd F(4,3)" } },
	{ "scaled, shared integers",
	  shared_integers,
	  12,
	  { "scaled_conv gemm", "scaled_conv depthwise" } },
	{ "16 bits, low memory",
	  low_memory,
	  70,
	  { "matmul gemm 16-bit", "conv direct 16-bit", "deconv gemm 16-bit",
	    "lstm gemm 16-bit" } },
	{ "16 bits, few rows", few_rows, 4, { "matmul gemm 16-bit" } },
	{ "16 bits, wide ranges", wide_ranges, 30, { "matmul gemm 16-bit" } },
	{ "16 bits, dwarfed terms", dwarfed_terms, 30 },
	{ "16 bits, single weights", single_weights, 120, { "matmul gemm 16-bit" } },
#ifdef __aarch64__
	{ "16 bits, arithmetic",
	  float16_arithmetic,
	  12,
	  { "conv gemm fp16", "conv direct fp16" },
	  .applies = has_float16_arithmetic },
#endif
	{ NULL },
};
