// SPDX-License-Identifier: MIT
/* Cases of the products, and of the ops that slide a window. */
#include <math.h>

#include "ops.h"

/* An input [N, spatial..., C] that a window fits at least once. */
struct geometry {
	int axes;
	struct triga_shape input;
	int32_t kernel[TRIGA_MAX_SPATIAL];
	struct triga_window window;
	int taps;
};

struct range weight_range(int64_t terms)
{
	float bound = sqrtf(3.f / (float)(terms ? terms : 1));

	return RANGE(-bound, bound);
}

/* A @kernel of 0 is drawn, and may be dilated. */
static void draw_axis(struct sample *sample, struct geometry *geometry, int axis, int kernel)
{
	struct dice *dice = &sample->dice;
	int size = kernel ? kernel : dice_roll(dice, 1, geometry->axes == 3 ? 3 : 5);
	int dilation = !kernel && dice_one_in(dice, 5) ? dice_roll(dice, 2, 3) : 1;
	int stride = dice_one_in(dice, kernel ? 5 : 2) ? dice_roll(dice, 2, kernel ? 2 : 3) : 1;
	int before = dice_one_in(dice, 2) ? size / 2 : dice_roll(dice, 0, size - 1);
	int after = dice_one_in(dice, 2) ? before : dice_roll(dice, 0, size - 1);
	int span = (size - 1) * dilation + 1;
	int least = dilation == 1 && span > before + after ? span - before - after : span;

	geometry->input.dims[1 + axis] = least + dice_roll(dice, 0, geometry->axes == 3 ? 4 : 14);
	geometry->kernel[axis] = size;
	geometry->window.strides[axis] = stride;
	geometry->window.dilations[axis] = dilation;
	geometry->window.before[axis] = before;
	geometry->window.after[axis] = after;
	geometry->taps *= size;
	sample_note(sample, " (kernel=%d stride=%d dilation=%d pads=%d,%d)", size, stride, dilation,
		    before, after);
}

static struct geometry draw_geometry(struct sample *sample, int kernel, int channels)
{
	struct geometry geometry = { .axes = 2, .taps = 1 };

	if (sample->index && !sample->large && dice_one_in(&sample->dice, 4))
		geometry.axes = dice_roll(&sample->dice, 1, TRIGA_MAX_SPATIAL);
	geometry.input.rank = geometry.axes + 2;
	geometry.input.dims[0] = !sample->large && dice_one_in(&sample->dice, 4) ? 2 : 1;
	if (sample->empty)
		geometry.input.dims[0] = 0;
	for (int axis = 0; axis < geometry.axes; axis++)
		draw_axis(sample, &geometry, axis, kernel);
	geometry.input.dims[geometry.axes + 1] = channels;
	return geometry;
}

/* To over 1 MiB in 16 bits. */
static void enlarge(struct geometry *geometry)
{
	int64_t side = (int64_t)sqrt(540000. / (double)geometry->input.dims[3]);

	geometry->input.dims[1] += side;
	geometry->input.dims[2] += side;
}

static struct triga_shape weight_shape(const struct geometry *geometry, int first, int last)
{
	struct triga_shape shape = { geometry->input.rank, 0, { first } };

	for (int axis = 0; axis < geometry->axes; axis++)
		shape.dims[1 + axis] = geometry->kernel[axis];
	shape.dims[shape.rank - 1] = last;
	return shape;
}

const struct triga_value *draw_bias(struct sample *sample, int64_t length)
{
	if (dice_one_in(&sample->dice, 3))
		return NULL;
	return sample_operand(sample, sample->type, TRIGA_SHAPE(length), RANGE_USUAL);
}

/* As a model has it: in nodes of their own, which are fused if the device takes the result. */
const struct triga_value *add_epilogue(struct sample *sample, const struct triga_value *y)
{
	static const enum triga_unary kinds[] = {
		TRIGA_CLIP, TRIGA_CLIP,	      TRIGA_CLIP, TRIGA_LEAKY_RELU, TRIGA_SIGMOID,
		TRIGA_SILU, TRIGA_HARD_SWISH, TRIGA_GELU, TRIGA_TANH,
	};
	struct triga_unary_attrs attrs;

	sample->roundings = 4;
	if (!y || sample->index % 2 == 0)
		return y;
	if (dice_one_in(&sample->dice, 2))
		y = triga_graph_add_binary(sample->graph, TRIGA_ADD, y,
					   sample_input(sample, sample->type, triga_value_shape(y),
							RANGE_USUAL));
	if (dice_one_in(&sample->dice, 4))
		return y;
	attrs = unary_attrs(sample, kinds[dice_roll(&sample->dice, 0, ARRAY_SIZE(kinds) - 1)]);
	return TRIGA_ADD_NODE(sample->graph, TRIGA_OP_UNARY, &attrs, y);
}

/* The least and most of: groups, and each group's inputs and outputs. */
static const struct conv_form {
	int kernel;
	int groups[2];
	int inputs[2];
	int outputs[2];
} conv_forms[] = {
	[CONV_PLAIN] = { 0, { 1, 1 }, { 1, 20 }, { 1, 36 } },
	[CONV_POINTWISE] = { 1, { 1, 1 }, { 1, 80 }, { 1, 80 } },
	[CONV_3X3] = { 3, { 1, 1 }, { 8, 48 }, { 8, 48 } },
	[CONV_DEPTHWISE] = { 0, { 2, 70 }, { 1, 1 }, { 1, 1 } },
	[CONV_MULTIPLIER] = { 0, { 2, 20 }, { 1, 1 }, { 2, 4 } },
	[CONV_GROUPED] = { 0, { 2, 5 }, { 1, 9 }, { 2, 9 } },
	[CONV_DEEP] = { 3, { 1, 1 }, { 250, 270 }, { 2, 12 } },
};

struct product conv_shapes(struct sample *sample, struct triga_conv_attrs *attrs)
{
	const struct conv_form *form = &conv_forms[sample->kind];
	int groups = dice_roll(&sample->dice, form->groups[0], form->groups[1]);
	int inputs = dice_roll(&sample->dice, form->inputs[0], form->inputs[1]);
	int outputs = dice_roll(&sample->dice, form->outputs[0], form->outputs[1]);
	struct geometry geometry = draw_geometry(sample, form->kernel, groups * inputs);

	if (sample->large && sample->kind == CONV_DEEP) {
		outputs += 240;
		geometry.input.dims[1] = 5;
		geometry.input.dims[2] = 6;
	} else if (sample->large) {
		outputs = outputs % 8 + (groups == 1);
		enlarge(&geometry);
	}
	*attrs = (struct triga_conv_attrs){ groups, geometry.window };
	sample_note(sample, " groups=%d", groups);
	return (struct product){ geometry.input, weight_shape(&geometry, groups * outputs, inputs),
				 geometry.taps * inputs, groups * outputs };
}

static const struct triga_value *add_product(struct sample *sample, enum triga_type type,
					     enum triga_op op, struct product product,
					     const void *attrs, size_t attrs_bytes)
{
	const struct triga_value *inputs[TRIGA_PRODUCT_RESIDUAL];

	inputs[TRIGA_PRODUCT_X] = sample_input(sample, type, &product.x, RANGE_USUAL);
	inputs[TRIGA_PRODUCT_WEIGHTS] =
		sample_operand(sample, type, &product.weights, weight_range(product.terms));
	inputs[TRIGA_PRODUCT_BIAS] = draw_bias(sample, product.channels);
	return add_epilogue(sample, triga_graph_add_node(sample->graph, op, attrs, attrs_bytes,
							 inputs, ARRAY_SIZE(inputs), NULL));
}

const struct triga_value *draw_conv(struct sample *sample)
{
	enum triga_type type = sample_type(sample, TYPES_FLOAT);
	struct triga_conv_attrs attrs;
	struct product product = conv_shapes(sample, &attrs);

	return add_product(sample, type, TRIGA_OP_CONV, product, &attrs, sizeof(attrs));
}

const struct triga_value *draw_deconv(struct sample *sample)
{
	enum triga_type type = sample_type(sample, TYPES_FLOAT);
	int groups = dice_one_in(&sample->dice, 3) ? dice_roll(&sample->dice, 2, 4) : 1;
	int inputs = dice_roll(&sample->dice, 1, 12);
	int outputs = dice_roll(&sample->dice, 1, 10);
	struct geometry geometry = draw_geometry(sample, 0, groups * inputs);
	struct triga_shape shape = weight_shape(&geometry, groups * inputs, outputs);
	struct triga_deconv_attrs attrs = { groups, geometry.window };
	const struct triga_value *x, *weights, *bias;

	for (int axis = 0; axis < geometry.axes; axis++) {
		/* The pads crop, and must leave something. */
		if (geometry.input.dims[1 + axis] < geometry.kernel[axis])
			geometry.input.dims[1 + axis] = geometry.kernel[axis];
		attrs.extra[axis] = dice_roll(&sample->dice, 0, attrs.window.strides[axis] - 1);
		sample_note(sample, " extra=%d", attrs.extra[axis]);
	}
	x = sample_input(sample, type, &geometry.input, RANGE_USUAL);
	weights = sample_operand(sample, type, &shape, weight_range(geometry.taps * inputs));
	bias = draw_bias(sample, groups * outputs);
	sample->roundings = 4;
	sample_note(sample, " groups=%d", groups);
	return TRIGA_ADD_NODE(sample->graph, TRIGA_OP_DECONV, &attrs, x, weights, bias);
}

struct triga_shape pool_shape(struct sample *sample, struct triga_pool_attrs *attrs)
{
	struct geometry geometry = draw_geometry(sample, 0, dice_roll(&sample->dice, 1, 40));

	*attrs = (struct triga_pool_attrs){ sample->kind, dice_one_in(&sample->dice, 3) };
	if (sample->large)
		enlarge(&geometry);
	memcpy(attrs->kernel, geometry.kernel, sizeof(attrs->kernel));
	attrs->window = geometry.window;
	sample_note(sample, " ceil=%u", attrs->ceil);
	return geometry.input;
}

const struct triga_value *draw_pool(struct sample *sample)
{
	enum triga_type type = sample_type(sample, TYPES_FLOAT);
	struct triga_pool_attrs attrs;
	struct triga_shape shape = pool_shape(sample, &attrs);

	sample->roundings = attrs.kind == TRIGA_POOL_MAX ? 0 : 2;
	/* Mostly negative, so that padding which counts as 0 shows. */
	return TRIGA_ADD_NODE(sample->graph, TRIGA_OP_POOL, &attrs,
			      sample_input(sample, type, &shape, RANGE(-3, 1)));
}

/*
 * A nearest neighbour changes with the last bit of a coordinate, so those cases scale by
 * powers of two, on grids where that makes each coordinate exact.
 */
const struct triga_value *draw_resize(struct sample *sample)
{
	enum triga_type type = sample_type(sample, TYPES_FLOAT);
	struct triga_resize_attrs attrs = { sample->kind, .cubic_a = -0.75f };
	bool nearest = attrs.mode == TRIGA_RESIZE_NEAREST;
	struct triga_shape shape = { 4, 0, { 1 } };
	int first = sample->index % 2 ? 2 : 1;
	struct dice *dice = &sample->dice;
	const struct triga_value *x;
	int64_t sizes[4];

	attrs.grid = dice_roll(dice, 0, nearest ? TRIGA_GRID_TF_HALF_PIXEL : TRIGA_GRID_ASYMMETRIC);
	if (nearest && attrs.grid == TRIGA_GRID_ALIGN_CORNERS)
		attrs.grid = TRIGA_GRID_ASYMMETRIC;
	if (nearest)
		attrs.rounding = dice_roll(dice, 0, TRIGA_ROUND_UP);
	if (attrs.mode == TRIGA_RESIZE_CUBIC)
		attrs.exclude_outside = dice_one_in(dice, 3);
	for (int axis = 1; axis < 4; axis++)
		shape.dims[axis] = sample->large ? dice_roll(dice, 52, 58) : dice_roll(dice, 1, 12);
	memcpy(sizes, shape.dims, sizeof(sizes));
	for (int axis = first; axis < first + 2; axis++) {
		if (sample->large)
			sizes[axis] *= 2;
		else if (!nearest)
			sizes[axis] = dice_roll(dice, 2, 24);
		else if (sizes[axis] % 2 || dice_one_in(dice, 2))
			sizes[axis] <<= dice_roll(dice, 1, 2);
		else
			sizes[axis] /= 2;
	}
	sample->roundings = nearest ? 0 : 4;
	sample_note_ints(sample, "sizes", sizes, 4);
	sample_note(sample, " grid=%u rounding=%u exclude_outside=%u", attrs.grid, attrs.rounding,
		    attrs.exclude_outside);
	x = sample_input(sample, type, &shape, RANGE_USUAL);
	return TRIGA_ADD_NODE(sample->graph, TRIGA_OP_RESIZE, &attrs, x,
			      triga_graph_add_ints(sample->graph, sizes, 4));
}

static struct triga_shape draw_batch(struct sample *sample, int least_rank, int most_rank)
{
	struct triga_shape shape = { dice_roll(&sample->dice, least_rank, most_rank) };

	for (int axis = 0; axis < shape.rank; axis++)
		shape.dims[axis] = dice_roll(&sample->dice, 1, shape.rank > 2 ? 2 : 3);
	return shape;
}

static struct triga_shape matrices(struct triga_shape batch, int rows, int columns)
{
	batch.dims[batch.rank++] = rows;
	batch.dims[batch.rank++] = columns;
	return batch;
}

struct product matmul_shapes(struct sample *sample, struct triga_matmul_attrs *attrs)
{
	bool transposed = dice_one_in(&sample->dice, 3);
	int rows = dice_one_in(&sample->dice, 4) ? 1 : dice_roll(&sample->dice, 2, 40);
	int depth = dice_roll(&sample->dice, 1, 70);
	int columns = dice_roll(&sample->dice, 1, 70);
	struct triga_shape left = { 0 }, right = { 0 };

	if (sample->kind == MATMUL_BATCHED) {
		left = draw_batch(sample, 1, SAMPLE_MAX_RANK - 2);
		right = sample_shape_within(sample, &left);
		if (dice_one_in(&sample->dice, 4))
			left = sample_shape_within(sample, &left);
	} else if (sample->kind == MATMUL_DEEP) {
		depth += 2000;
		rows = rows % 16 + 1;
		columns += sample->large ? 270 : 0;
	} else if (sample->large) {
		rows += 8000;
		depth = depth % 8 + 66;
	}
	if (sample->empty)
		*(dice_one_in(&sample->dice, 2) ? &rows : &depth) = 0;
	right = transposed ? matrices(right, columns, depth) : matrices(right, depth, columns);
	*attrs = (struct triga_matmul_attrs){ transposed };
	sample_note(sample, " transpose_b=%u", attrs->transpose_b);
	return (struct product){ matrices(left, rows, depth), right, depth, columns };
}

const struct triga_value *draw_matmul(struct sample *sample)
{
	enum triga_type type = sample_type(sample, TYPES_FLOAT);
	struct triga_matmul_attrs attrs;
	struct product product = matmul_shapes(sample, &attrs);

	return add_product(sample, type, TRIGA_OP_MATMUL, product, &attrs, sizeof(attrs));
}

const struct triga_value *draw_attention(struct sample *sample)
{
	enum triga_type type = sample_type(sample, TYPES_FLOAT);
	struct triga_shape batch = draw_batch(sample, 0, 2);
	int queries = dice_roll(&sample->dice, 1, 24);
	int keys = dice_roll(&sample->dice, 1, 40);
	int depth = dice_roll(&sample->dice, 1, 40);
	int width = dice_roll(&sample->dice, 1, 40);
	struct triga_shape shapes[] = { matrices(batch, queries, depth),
					matrices(batch, keys, depth), matrices(batch, keys, width),
					matrices(batch, queries, keys) };
	struct triga_attention_attrs attrs = { 1 / sqrtf((float)depth) };
	int count = dice_roll(&sample->dice, 3, 4);
	const struct triga_value *inputs[4];

	shapes[3] = sample_shape_within(sample, &shapes[3]);
	for (int i = 0; i < count; i++)
		inputs[i] = sample_input(sample, type, &shapes[i], RANGE_USUAL);
	sample->roundings = 8;
	return triga_graph_add_node(sample->graph, TRIGA_OP_ATTENTION, &attrs, sizeof(attrs),
				    inputs, count, NULL);
}
