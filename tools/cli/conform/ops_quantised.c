// SPDX-License-Identifier: MIT
/*
 * Cases of the ops on quantised tensors. Data and zero points are often at the ends of their
 * types, and scales are drawn so that some results saturate, but most do not. In a third of the
 * cases the scales are powers of two, which makes ties.
 */
#include <math.h>

#include "ops.h"

/* How far results lie from their zero point, as a rule. */
#define LEVELS 70.f

static const struct triga_shape scalar;

/* A tensor of integers. Its numbers, less the @zero, have this @mean and root mean square. */
struct integers {
	enum triga_type type;
	struct range range;
	int zero;
	float mean, rms;
};

static struct integers integers_of(struct sample *sample, enum triga_type type)
{
	struct integers drawn = { type, range_of_type(type) };
	int least = (int)drawn.range.low, most = (int)drawn.range.high;
	const int zeros[] = { (least + most + 1) / 2, least, most,
			      dice_roll(&sample->dice, least, most) };

	drawn.zero = zeros[dice_roll(&sample->dice, 0, ARRAY_SIZE(zeros) - 1)];
	drawn.mean = (float)(least + most) / 2 - (float)drawn.zero;
	drawn.rms = hypotf(drawn.mean, 0.4f * (float)(most - least));
	sample_note(sample, " zero=%d", drawn.zero);
	return drawn;
}

static struct integers draw_bytes(struct sample *sample)
{
	return integers_of(sample, dice_byte_type(&sample->dice));
}

/* Its zero point leaves room on both sides, lest all results saturate. */
static struct integers draw_result(struct sample *sample)
{
	struct integers result = { dice_byte_type(&sample->dice) };

	result.zero = (int)range_of_type(result.type).low + dice_roll(&sample->dice, 40, 215);
	sample->type = result.type;
	sample_note(sample, " result zero=%d", result.zero);
	return result;
}

static struct range only(float number)
{
	return (struct range){ number, number, .wide = true };
}

static struct range only_whole(int number)
{
	return (struct range){ (float)number, (float)number, .whole = true };
}

static const struct triga_value *add_zero(struct sample *sample, struct integers integers)
{
	return sample_constant(sample, integers.type, &scalar, only_whole(integers.zero));
}

static bool makes_ties(const struct sample *sample)
{
	return sample->index % 3 == 1;
}

static float power_of_two(float number)
{
	return ldexpf(1, ilogbf(number));
}

static struct range scales_near(const struct sample *sample, float scale)
{
	return makes_ties(sample) ? only(power_of_two(scale)) :
				    (struct range){ scale / 2, scale, .wide = true };
}

static float draw_scale(struct sample *sample, float near)
{
	struct range range = scales_near(sample, near);
	float fraction = (float)dice_roll(&sample->dice, 0, 1000) / 1000;
	float scale = range.low + fraction * (range.high - range.low);

	sample_note(sample, " scale=%.9g", scale);
	return scale;
}

/* In steps of the result, and not whole ones. */
static struct triga_unary_attrs draw_clip(struct sample *sample)
{
	static const struct triga_unary_attrs clips[] = {
		{ TRIGA_IDENTITY },
		{ TRIGA_IDENTITY },
		{ TRIGA_CLIP, 0, INFINITY },
		{ TRIGA_CLIP, -30.5f, 41.7f },
	};
	struct triga_unary_attrs clip = clips[dice_roll(&sample->dice, 0, ARRAY_SIZE(clips) - 1)];

	if (clip.kind)
		sample_note(sample, " clip=%g,%g", clip.alpha, clip.beta);
	return clip;
}

/* Sets the scale and zero point. 16 bits divide and multiply exactly only by a power of two. */
static void add_parameters(struct sample *sample, enum triga_type type,
			   const struct triga_value **inputs)
{
	const struct triga_shape *full = triga_value_shape(inputs[0]);
	struct triga_shape shape = scalar;
	struct range scales = sample->halves ? only(0x1p-5f) : scales_near(sample, 0x1p-5f);

	if (sample->index % 2 && inputs[0])
		shape = sample_shape_within(sample, full);
	inputs[1] = sample_operand(sample, TRIGA_FLOAT32, &shape, scales);
	if (!dice_one_in(&sample->dice, 4))
		inputs[2] = sample_operand(sample, type, &shape, range_of_type(type));
	sample->type = type;
	sample->roundings = 0;
}

const struct triga_value *draw_quantise(struct sample *sample)
{
	struct triga_quantise_attrs attrs = { dice_byte_type(&sample->dice) };
	struct triga_shape shape = sample_shape(sample, 0);
	/* The ends are ties, and the second pair is beyond any integer. */
	float end = sample->index % 4 == 3 && !sample->halves ? 1e30f : 100.5f / 32;
	struct range range = { -end, end, .ends = true };
	const struct triga_value *inputs[3] = { sample_input(sample, TRIGA_FLOAT32, &shape,
							     range) };

	add_parameters(sample, attrs.type, inputs);
	return triga_graph_add_node(sample->graph, TRIGA_OP_QUANTISE, &attrs, sizeof(attrs), inputs,
				    3, NULL);
}

const struct triga_value *draw_dequantise(struct sample *sample)
{
	enum triga_type type = dice_byte_type(&sample->dice);
	struct triga_shape shape = sample_shape(sample, 0);
	const struct triga_value *inputs[3] = { sample_input(sample, type, &shape,
							     range_of_type(type)) };

	add_parameters(sample, type, inputs);
	return triga_graph_add_node(sample->graph, TRIGA_OP_DEQUANTISE, NULL, 0, inputs, 3, NULL);
}

const struct triga_value *draw_lookup(struct sample *sample)
{
	enum triga_type from = dice_byte_type(&sample->dice);
	struct triga_shape shape = sample_shape(sample, 0);
	const struct triga_value *x, *table;

	sample->type = dice_byte_type(&sample->dice);
	x = sample_input(sample, from, &shape, range_of_type(from));
	table = sample_operand(sample, sample->type, TRIGA_SHAPE(256), range_of_type(sample->type));
	return triga_graph_add_node(sample->graph, TRIGA_OP_LOOKUP, NULL, 0, TRIGA_INPUTS(x, table),
				    NULL);
}

const struct triga_value *draw_integer_binary(struct sample *sample)
{
	struct integers result = draw_result(sample);
	struct triga_integer_binary_attrs attrs = { sample->kind, result.type, result.zero };
	float reach = attrs.kind == TRIGA_MUL ? sqrtf(LEVELS) : LEVELS;
	struct triga_shape full = sample_shape(sample, 0);
	int whole_side = dice_roll(&sample->dice, 0, 1);
	const struct triga_value *sides[2];

	for (int side = 0; side < 2; side++) {
		struct integers bytes = draw_bytes(sample);
		struct triga_shape shape = full;

		if (side != whole_side && sample->index % 2)
			shape = sample_shape_within(sample, &full);
		attrs.zeros[side] = bytes.zero;
		attrs.scales[side] = draw_scale(sample, reach / bytes.rms);
		sides[side] = side == whole_side ?
				      sample_input(sample, bytes.type, &shape, bytes.range) :
				      sample_operand(sample, bytes.type, &shape, bytes.range);
	}
	attrs.activation = draw_clip(sample);
	return TRIGA_ADD_NODE(sample->graph, TRIGA_OP_INTEGER_BINARY, &attrs, sides[0], sides[1]);
}

const struct triga_value *draw_integer_pool(struct sample *sample)
{
	struct triga_pool_attrs attrs;
	struct triga_shape shape = pool_shape(sample, &attrs);
	struct integers x = draw_bytes(sample);
	const struct triga_value *inputs[TRIGA_INTEGER_POOL_INPUTS];
	float divisor = draw_scale(sample, 2 * x.rms / LEVELS);

	inputs[TRIGA_INTEGER_POOL_X] = sample_input(sample, x.type, &shape, x.range);
	inputs[TRIGA_INTEGER_POOL_X_ZERO] = add_zero(sample, x);
	inputs[TRIGA_INTEGER_POOL_DIVISOR] =
		sample_constant(sample, TRIGA_FLOAT32, &scalar, only(divisor));
	inputs[TRIGA_INTEGER_POOL_RESULT_ZERO] = add_zero(sample, draw_result(sample));
	return triga_graph_add_node(sample->graph, TRIGA_OP_INTEGER_POOL, &attrs, sizeof(attrs),
				    inputs, ARRAY_SIZE(inputs), NULL);
}

/* An integer product while it is drawn. Its sums are about so large. */
struct draft {
	struct product product;
	const struct triga_value *inputs[TRIGA_PRODUCT_INPUTS];
	float sums;
};

/* The first cases of a check have only what every device with integers should take. */
static bool is_rare(struct sample *sample)
{
	return sample->index >= 3 && dice_one_in(&sample->dice, 6);
}

static const struct triga_value *add_parameter(struct sample *sample, enum triga_type type,
					       const struct triga_shape *shape, struct range range)
{
	return is_rare(sample) ? sample_input(sample, type, shape, range) :
				 sample_constant(sample, type, shape, range);
}

static void add_factors(struct sample *sample, struct draft *draft)
{
	const struct product *product = &draft->product;
	const struct triga_value **inputs = draft->inputs;
	struct integers x = draw_bytes(sample);
	struct integers weights = draw_bytes(sample);
	float terms = fmaxf((float)product->terms, 1);

	inputs[TRIGA_PRODUCT_X] = sample_input(sample, x.type, &product->x, x.range);
	inputs[TRIGA_PRODUCT_WEIGHTS] =
		sample_operand(sample, weights.type, &product->weights, weights.range);
	if (x.zero)
		inputs[TRIGA_PRODUCT_X_ZERO] =
			add_parameter(sample, x.type, &scalar, only_whole(x.zero));
	if (is_rare(sample))
		inputs[TRIGA_PRODUCT_WEIGHTS_ZERO] = add_parameter(
			sample, weights.type, TRIGA_SHAPE(product->channels), weights.range);
	else if (weights.zero)
		inputs[TRIGA_PRODUCT_WEIGHTS_ZERO] = add_zero(sample, weights);
	draft->sums = fabsf(x.mean * weights.mean) * terms + x.rms * weights.rms * sqrtf(terms);
}

static void add_integer_bias(struct sample *sample, struct draft *draft, float end)
{
	if (!dice_one_in(&sample->dice, 3))
		draft->inputs[TRIGA_PRODUCT_BIAS] =
			add_parameter(sample, TRIGA_INT32, TRIGA_SHAPE(draft->product.channels),
				      (struct range){ -end, end, .whole = true, .ends = true });
}

/* So that results are about as large as @reach. */
static void add_scale(struct sample *sample, struct draft *draft, float reach)
{
	struct triga_shape shape = *TRIGA_SHAPE(draft->product.channels);

	if (dice_one_in(&sample->dice, 3))
		shape = scalar;
	draft->inputs[TRIGA_PRODUCT_SCALE] = add_parameter(
		sample, TRIGA_FLOAT32, &shape, scales_near(sample, reach / draft->sums));
}

/* Of every six cases, one gives the sums and one floats. */
static const struct triga_value *draw_integer_product(struct sample *sample, enum triga_op op,
						      struct product product, void *attrs,
						      size_t attrs_bytes,
						      struct triga_unary_attrs *activation)
{
	struct draft draft = { product };
	const struct triga_value *y;

	add_factors(sample, &draft);
	if (sample->index % 6 == 2) {
		/* Far beyond what a float32 holds exactly. */
		add_integer_bias(sample, &draft, 1e9f);
		sample->type = TRIGA_INT32;
	} else if (sample->index % 6 == 5) {
		add_scale(sample, &draft, 1);
		draft.inputs[TRIGA_PRODUCT_BIAS] = draw_bias(sample, product.channels);
	} else {
		add_integer_bias(sample, &draft, draft.sums / 2);
		add_scale(sample, &draft, LEVELS);
		draft.inputs[TRIGA_PRODUCT_RESULT_ZERO] = add_zero(sample, draw_result(sample));
		*activation = draw_clip(sample);
	}
	y = triga_graph_add_node(sample->graph, op, attrs, attrs_bytes, draft.inputs,
				 TRIGA_PRODUCT_INPUTS, NULL);
	return sample->type == TRIGA_FLOAT32 ? add_epilogue(sample, y) : y;
}

const struct triga_value *draw_integer_conv(struct sample *sample)
{
	struct triga_conv_attrs attrs;
	struct product product = conv_shapes(sample, &attrs);

	return draw_integer_product(sample, TRIGA_OP_INTEGER_CONV, product, &attrs, sizeof(attrs),
				    &attrs.activation);
}

const struct triga_value *draw_integer_matmul(struct sample *sample)
{
	struct triga_matmul_attrs attrs;
	struct product product = matmul_shapes(sample, &attrs);

	return draw_integer_product(sample, TRIGA_OP_INTEGER_MATMUL, product, &attrs, sizeof(attrs),
				    &attrs.activation);
}

static const struct triga_value *draw_scaled_product(struct sample *sample, enum triga_op op,
						     struct product product, int blocks,
						     const void *attrs, size_t attrs_bytes)
{
	static const enum triga_type types[] = { TRIGA_INT8,  TRIGA_UINT4, TRIGA_INT4,
						 TRIGA_UINT8, TRIGA_INT2,  TRIGA_UINT2 };
	struct integers weights = integers_of(sample, types[sample->index % ARRAY_SIZE(types)]);
	struct triga_shape shape = op == TRIGA_OP_SCALED_CONV ? *TRIGA_SHAPE(1, 1) :
								product.weights;
	const struct triga_shape *parameters = &shape;
	/* Even from a zero point at the type's end, no weight is beyond the usual. */
	float scale = weight_range(product.terms).high / (weights.range.high - weights.range.low);
	const struct triga_value *inputs[TRIGA_PRODUCT_WEIGHTS_ZERO + 1] = { NULL };

	while (product.terms % blocks)
		blocks--;
	shape.dims[shape.rank - 2] = blocks;
	shape.dims[shape.rank - 1] = product.channels;
	inputs[TRIGA_PRODUCT_X] = sample_input(sample, TRIGA_FLOAT32, &product.x, RANGE_USUAL);
	inputs[TRIGA_PRODUCT_WEIGHTS] =
		sample_constant(sample, weights.type, &product.weights, weights.range);
	inputs[TRIGA_PRODUCT_BIAS] = draw_bias(sample, product.channels);
	inputs[TRIGA_PRODUCT_SCALE] =
		sample_constant(sample, TRIGA_FLOAT32, parameters, RANGE(scale / 2, scale));
	if (sample->index % 5 == 4)
		inputs[TRIGA_PRODUCT_WEIGHTS_ZERO] =
			sample_constant(sample, TRIGA_FLOAT32, parameters,
					RANGE(weights.range.low, weights.range.high));
	else if (dice_one_in(&sample->dice, 2))
		inputs[TRIGA_PRODUCT_WEIGHTS_ZERO] =
			sample_constant(sample, weights.type, parameters, weights.range);
	else if (weights.zero)
		inputs[TRIGA_PRODUCT_WEIGHTS_ZERO] = add_zero(sample, weights);
	return add_epilogue(sample, triga_graph_add_node(sample->graph, op, attrs, attrs_bytes,
							 inputs, ARRAY_SIZE(inputs), NULL));
}

const struct triga_value *draw_scaled_conv(struct sample *sample)
{
	struct triga_conv_attrs attrs;
	struct product product = conv_shapes(sample, &attrs);
	int blocks = sample->index % 3 == 2 ? dice_roll(&sample->dice, 2, 9) : 1;

	return draw_scaled_product(sample, TRIGA_OP_SCALED_CONV, product, blocks, &attrs,
				   sizeof(attrs));
}

/* Every other case has blocks of a usual length, and the rest of any that divides the terms. */
const struct triga_value *draw_scaled_matmul(struct sample *sample)
{
	struct triga_matmul_attrs attrs;
	struct product product = matmul_shapes(sample, &attrs);
	int blocks = dice_roll(&sample->dice, 1, 4);

	if (sample->index % 2) {
		int length = 16 << dice_roll(&sample->dice, 0, 3);

		blocks += product.terms / length;
		product.terms = blocks * length;
		product.x.dims[product.x.rank - 1] = product.terms;
		product.weights.dims[product.weights.rank - 2 + attrs.transpose_b] = product.terms;
	}
	return draw_scaled_product(sample, TRIGA_OP_SCALED_MATMUL, product, blocks, &attrs,
				   sizeof(attrs));
}
