// SPDX-License-Identifier: MIT
/* Resize. An interpolated integer is rounded to the nearest. */
#include <math.h>
#include <string.h>

#include "ir/ops/operand.h"

enum {
	INPUT_SIZES = 1,
	INPUT_SCALES
};

/*
 * A float32 scale such as 0.7 is a little off the ratio that was meant. So a result that
 * float32 cannot tell from a whole or half number is that number: 10 * 0.7 is 7, not 6.99...
 */
static double snap(double number)
{
	double half_steps = nearbyint(2 * number) / 2;

	return fabs(number) < 0x1p22 && (float)number == half_steps ? half_steps : number;
}

static int infer_from_scales(const struct triga_node *node, struct triga_shape *shape)
{
	const struct triga_value *scales = node->inputs[INPUT_SCALES];
	int64_t length = value_elements(scales);
	int err = check_type(scales, TRIGA_FLOAT32, "the list of scales");

	if (!err)
		err = check_rank(scales, 0, 1, "the list of scales");
	if (!err && length >= 0)
		err = check_range(length, 0, TRIGA_MAX_RANK, "the number of scales");
	if (err)
		return err;
	shape_unknown(shape, length);
	for (int axis = 0; axis < length; axis++) {
		struct triga_shape input = shape_at_rank(node->inputs[0], length);
		struct entry scale = operand_entry(scales, axis);

		if (!scale.known)
			continue;
		if (!isfinite(scale.number.real) || scale.number.real <= 0)
			return triga_fail(-EINVAL, "a scale is %g, but must be positive and finite",
					  scale.number.real);
		if (input.dims[axis] >= 0)
			element_store_float(TRIGA_INT64, shape->dims, axis,
					    snap((double)input.dims[axis] * scale.number.real));
	}
	return 0;
}

static int infer_from_sizes(const struct triga_node *node, struct triga_shape *shape)
{
	struct operand sizes;
	int err;

	err = operand_read(node->inputs[INPUT_SIZES], TRIGA_MAX_RANK, "the list of sizes", &sizes);
	return err ?: operand_to_shape(&sizes, shape);
}

static int check_attrs(const struct triga_resize_attrs *attrs)
{
	int err;

	if (attrs->mode == TRIGA_RESIZE_CUBIC && !isfinite(attrs->cubic_a))
		return triga_fail(-EINVAL, "the cubic coefficient is %g", attrs->cubic_a);
	err = check_range(attrs->mode, 0, TRIGA_RESIZE_CUBIC, "the mode");
	if (!err)
		err = check_range(attrs->grid, 0, TRIGA_GRID_TF_HALF_PIXEL, "the grid");
	if (!err)
		err = check_range(attrs->arithmetic, 0, TRIGA_ARITHMETIC_FIXED, "the arithmetic");
	return err ?: check_range(attrs->rounding, 0, TRIGA_ROUND_UP, "the rounding");
}

static int resize_infer(struct triga_node *node)
{
	const struct triga_value *x = node->inputs[0];
	struct triga_shape *shape = &output_like_input(node)->shape;
	bool sized = node_input(node, INPUT_SIZES);
	int err = check_attrs(&node->attrs.resize);

	if (!err && node->attrs.resize.mode != TRIGA_RESIZE_NEAREST)
		err = check_class(x, NUMBERS, "the input");
	if (err)
		return err;
	if (sized == !!node_input(node, INPUT_SCALES))
		return triga_fail(-EINVAL, "a resize takes either sizes or scales");
	err = sized ? infer_from_sizes(node, shape) : infer_from_scales(node, shape);
	if (err)
		return err;
	if (shape->rank < 0)
		shape_unknown(shape, x->shape.rank);
	if (x->shape.rank >= 0 && x->shape.rank != shape->rank)
		return triga_fail(-EINVAL, "there are %d %s, but %s has rank %d", shape->rank,
				  sized ? "sizes" : "scales", input_phrase(x).text, x->shape.rank);
	for (int axis = 0; axis < x->shape.rank; axis++) {
		if (!x->shape.dims[axis] && shape->dims[axis] > 0)
			return triga_fail(-EINVAL, "axis %d of %s is empty, and cannot grow", axis,
					  input_phrase(x).text);
	}
	return 0;
}

/* One axis of a static resize. @scale is 0 if sizes are given. */
struct stretch {
	double input;
	double output;
	double scale;
};

static struct stretch stretch_of(const struct triga_node *node, int axis)
{
	const float *scales = triga_value_peek(node_input(node, INPUT_SCALES));

	return (struct stretch){ (double)node->inputs[0]->shape.dims[axis],
				 (double)node->outputs[0]->shape.dims[axis],
				 scales ? scales[axis] : 0 };
}

static bool is_unchanged(struct stretch stretch)
{
	return stretch.input == stretch.output && (!stretch.scale || stretch.scale == 1);
}

/* From a distance in the output to one in the input. With sizes, a whole result is exact. */
static double unscale(struct stretch stretch, double distance)
{
	if (stretch.scale)
		return snap(distance / stretch.scale);
	return distance * stretch.input / stretch.output;
}

static double source_coordinate(uint32_t grid, struct stretch stretch, double position)
{
	switch (grid) {
	case TRIGA_GRID_HALF_PIXEL_SYMMETRIC:
		return (stretch.input - 1) / 2 +
		       unscale(stretch, position - (stretch.output - 1) / 2);
	case TRIGA_GRID_PYTORCH_HALF_PIXEL:
		return stretch.output > 1 ? unscale(stretch, position + 0.5) - 0.5 : 0;
	case TRIGA_GRID_ALIGN_CORNERS:
		return position ? position * (stretch.input - 1) / (stretch.output - 1) : 0;
	case TRIGA_GRID_ASYMMETRIC:
		return unscale(stretch, position);
	case TRIGA_GRID_TF_HALF_PIXEL:
		return unscale(stretch, position + 0.5);
	default:
		return unscale(stretch, position + 0.5) - 0.5;
	}
}

static double round_coordinate(uint32_t rounding, double coordinate)
{
	if (rounding == TRIGA_ROUND_HALF_DOWN)
		return ceil(coordinate - 0.5);
	if (rounding == TRIGA_ROUND_HALF_UP)
		return floor(coordinate + 0.5);
	return rounding == TRIGA_ROUND_DOWN ? floor(coordinate) : ceil(coordinate);
}

static float divided_coordinate(uint32_t grid, struct stretch stretch, float position)
{
	float input = (float)stretch.input, output = (float)stretch.output;
	float scale = stretch.scale ? (float)stretch.scale : output / input;
	float margin = input / 2 * (1 - output / (scale * input));

	switch (grid) {
	case TRIGA_GRID_HALF_PIXEL_SYMMETRIC:
		return (float)((double)margin + ((double)position + 0.5) / (double)scale - 0.5);
	case TRIGA_GRID_ALIGN_CORNERS:
		return position * (input - 1) / (output - 1);
	case TRIGA_GRID_ASYMMETRIC:
		return position / scale;
	case TRIGA_GRID_TF_HALF_PIXEL:
		return (position + 0.5f) / scale;
	default:
		return (position + 0.5f) / scale - 0.5f;
	}
}

static float stepped_coordinate(const struct triga_resize_attrs *attrs, struct stretch stretch,
				float position)
{
	float input = (float)stretch.input, output = (float)stretch.output;
	float step = stretch.scale ? 1 / (float)stretch.scale : input / output;
	float back = attrs->grid == TRIGA_GRID_TF_HALF_PIXEL ? 0 : 0.5f;

	if (attrs->grid == TRIGA_GRID_ALIGN_CORNERS)
		return position * ((input - 1) / (output - 1));
	if (attrs->grid == TRIGA_GRID_ASYMMETRIC)
		return position * step;
	if (attrs->grid == TRIGA_GRID_HALF_PIXEL_SYMMETRIC && stretch.scale)
		back -= (input - output * step) / 2;
	if (attrs->arithmetic == TRIGA_ARITHMETIC_OFFSET)
		return position * step + (0.5f * step - back);
	return (position + 0.5f) * step - back;
}

/* The result is whole, but may lie outside the input. */
static double nearest_pixel(const struct triga_resize_attrs *attrs, struct stretch stretch,
			    double position)
{
	uint32_t rounding = attrs->rounding;
	float at;

	if (attrs->arithmetic == TRIGA_ARITHMETIC_EXACT)
		return round_coordinate(rounding,
					source_coordinate(attrs->grid, stretch, position));
	if (attrs->arithmetic == TRIGA_ARITHMETIC_FIXED)
		return round_coordinate(
			rounding,
			position * (floor(stretch.input * 0x1p16 / stretch.output) + 1) / 0x1p16);
	if (stretch.output == 1 && (attrs->grid == TRIGA_GRID_ALIGN_CORNERS ||
				    attrs->grid == TRIGA_GRID_PYTORCH_HALF_PIXEL))
		return 0;
	if (attrs->arithmetic == TRIGA_ARITHMETIC_DIVIDE) {
		at = divided_coordinate(attrs->grid, stretch, (float)position);
		if (fabsf(at - floorf(at) - 0.5f) <= 1e-6f)
			at = floorf(at) + 0.5f;
		return round_coordinate(rounding, at);
	}
	at = stepped_coordinate(attrs, stretch, (float)position);
	if (attrs->arithmetic == TRIGA_ARITHMETIC_OFFSET && rounding == TRIGA_ROUND_HALF_DOWN)
		return floorf(at + 0.499f);
	return round_coordinate(rounding, at);
}

/* The triangle, or the cubic convolution kernel with the coefficient a. */
static double tap_weight(const struct triga_resize_attrs *attrs, double distance)
{
	double a = attrs->cubic_a;

	if (attrs->mode == TRIGA_RESIZE_LINEAR)
		return 1 - distance;
	if (distance <= 1)
		return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
	return a * (distance - 1) * (distance - 2) * (distance - 2);
}

unsigned int triga_node_resize_taps(const struct triga_node *node, int axis, int64_t position,
				    int64_t indices[TRIGA_MAX_RESIZE_TAPS],
				    double weights[TRIGA_MAX_RESIZE_TAPS])
{
	const struct triga_resize_attrs *attrs = &node->attrs.resize;
	int64_t last = node->inputs[0]->shape.dims[axis] - 1;
	int reach = attrs->mode == TRIGA_RESIZE_CUBIC ? 2 : 1;
	struct stretch stretch = stretch_of(node, axis);
	double at = (double)position, total = 0;
	unsigned int count = 0;
	int64_t below;

	if (!is_unchanged(stretch))
		at = attrs->mode == TRIGA_RESIZE_NEAREST ?
			     nearest_pixel(attrs, stretch, at) :
			     source_coordinate(attrs->grid, stretch, at);
	below = (int64_t)floor(at);
	indices[0] = min64(max64(below, 0), last);
	weights[0] = 1;
	if (at == (double)below || !last)
		return 1;
	for (int64_t index = below + 1 - reach; index <= below + reach; index++) {
		if (attrs->exclude_outside && (index < 0 || index > last))
			continue;
		indices[count] = min64(max64(index, 0), last);
		weights[count] = tap_weight(attrs, fabs(at - (double)index));
		total += weights[count++];
	}
	for (unsigned int i = 0; attrs->exclude_outside && i < count; i++)
		weights[i] /= total;
	return count ?: 1;
}

static uint64_t resize_flops(const struct triga_node *node)
{
	uint32_t mode = node->attrs.resize.mode;
	uint64_t each = mode == TRIGA_RESIZE_NEAREST ? 0 : 2;

	for (int axis = 0; axis < node->outputs[0]->shape.rank; axis++) {
		if (!is_unchanged(stretch_of(node, axis)))
			each *= mode == TRIGA_RESIZE_CUBIC ? 4 : 2;
	}
	return flops_times(node->outputs[0], each);
}

struct taps {
	unsigned int count;
	int64_t indices[TRIGA_MAX_RESIZE_TAPS];
	double weights[TRIGA_MAX_RESIZE_TAPS];
};

/*
 * The axes from @rank on are unchanged, and form blocks of @block elements. @tables has
 * the taps of each position along the others, and @at is the output block in hand.
 */
struct sampler {
	const struct triga_value *x;
	const void *data;
	int rank;
	int64_t block;
	struct taps *tables[TRIGA_MAX_RANK];
	int64_t at[TRIGA_MAX_RANK];
};

static int changed_rank(const struct triga_node *node)
{
	int rank = node->outputs[0]->shape.rank;

	while (rank && is_unchanged(stretch_of(node, rank - 1)))
		rank--;
	return rank;
}

static uint64_t resize_scratch_bytes(const struct triga_node *node)
{
	uint64_t positions = 0;

	for (int axis = changed_rank(node) - 1; axis >= 0; axis--)
		positions += node->outputs[0]->shape.dims[axis];
	return positions * sizeof(struct taps);
}

/* Add the taps from @axis on, within input block @block so far, to @count @sums. */
static void accumulate(const struct sampler *sampler, int axis, int64_t block, double weight,
		       int64_t first, int64_t count, union wide *sums)
{
	const struct taps *taps;
	union wide items[CHUNK];

	if (axis >= sampler->rank) {
		elements_load(sampler->x->type, sampler->data, block * sampler->block + first, 1,
			      count, items);
		elements_convert(sampler->x->type, TRIGA_FLOAT64, items, count);
		for (int64_t i = 0; i < count; i++)
			sums[i].real += weight * items[i].real;
		return;
	}
	taps = &sampler->tables[axis][sampler->at[axis]];
	for (unsigned int i = 0; i < taps->count; i++)
		accumulate(sampler, axis + 1,
			   block * sampler->x->shape.dims[axis] + taps->indices[i],
			   weight * taps->weights[i], first, count, sums);
}

static void interpolate_block(const struct sampler *sampler, void *output, int64_t offset)
{
	enum triga_type type = sampler->x->type;
	union wide sums[CHUNK];

	for (int64_t first = 0; first < sampler->block; first += CHUNK) {
		int64_t count = min64(sampler->block - first, CHUNK);

		memset(sums, 0, count * sizeof(sums[0]));
		accumulate(sampler, 0, 0, 1, first, count, sums);
		for (int64_t i = 0; i < count && !triga_type_is_float(type); i++)
			sums[i].real = nearbyint(sums[i].real);
		elements_convert(TRIGA_FLOAT64, type, sums, count);
		elements_store(type, output, offset + first, 1, count, sums);
	}
}

static void copy_block(const struct sampler *sampler, void *output, int64_t offset)
{
	int64_t block = 0;

	for (int axis = 0; axis < sampler->rank; axis++)
		block = block * sampler->x->shape.dims[axis] +
			sampler->tables[axis][sampler->at[axis]].indices[0];
	elements_copy(element_size(sampler->x->type), output, offset, sampler->data,
		      block * sampler->block, sampler->block);
}

static int resize_evaluate(const struct triga_node *node, const void *const *inputs,
			   void *const *outputs, void *scratch)
{
	const struct triga_shape *shape = &node->outputs[0]->shape;
	struct sampler sampler = { node->inputs[0], inputs[0], changed_rank(node) };
	int64_t elements = triga_shape_elements(shape);
	struct taps *taps = scratch;

	sampler.block = dims_product(shape->dims + sampler.rank, shape->rank - sampler.rank);
	for (int axis = 0; axis < sampler.rank; axis++) {
		sampler.tables[axis] = taps;
		for (int64_t at = 0; at < shape->dims[axis]; at++, taps++)
			taps->count = triga_node_resize_taps(node, axis, at, taps->indices,
							     taps->weights);
	}
	for (int64_t offset = 0; offset < elements; offset += sampler.block) {
		if (node->attrs.resize.mode == TRIGA_RESIZE_NEAREST)
			copy_block(&sampler, outputs[0], offset);
		else
			interpolate_block(&sampler, outputs[0], offset);
		for (int axis = sampler.rank - 1; axis >= 0; axis--) {
			if (++sampler.at[axis] < shape->dims[axis])
				break;
			sampler.at[axis] = 0;
		}
	}
	return 0;
}

const struct op_descriptor op_resize = {
	.name = "resize",
	.attrs_bytes = sizeof(struct triga_resize_attrs),
	.min_inputs = 1,
	.max_inputs = 3,
	.outputs = 1,
	.shape_operands = BIT(INPUT_SIZES) | BIT(INPUT_SCALES),
	.infer = resize_infer,
	.flops = resize_flops,
	.scratch_bytes = resize_scratch_bytes,
	.evaluate = resize_evaluate,
};
