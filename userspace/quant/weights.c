// SPDX-License-Identifier: MIT
#include "common/constants.h"
#include "histogram.h"
#include "weights.h"

/* Smaller tables, and those of short rows, hold such things as the anchors of boxes. */
#define LEAST_TABLE_ROW 32
#define LEAST_TABLE_ELEMENTS 4096

/* Across a larger kernel, inputs are no longer alike. */
#define MOST_BALANCED_TAPS 128

#define INT4_LOWEST (-8)
#define INT4_HIGHEST 7
/* A quarter of an int32's range: the rest is for the products and for bias correction. */
#define MOST_BIAS_STEPS 0x1p29f

/* The weights of one scale. */
struct group {
	const float *weights;
	int8_t *integers;
	int64_t length;
	int64_t stride;
	int zero;
	int lowest; /* of the integers, as int8 */
};

static bool is_table(const struct triga_node *node)
{
	const struct triga_gather_attrs *attrs = triga_node_attrs(node);
	const struct triga_value *table = triga_node_input(node, 0);

	return attrs->mode == TRIGA_INDEX_AXIS && !attrs->axis && rank_of(table) == 2 &&
	       triga_value_shape(table)->dims[1] >= LEAST_TABLE_ROW &&
	       elements_of(table) >= LEAST_TABLE_ELEMENTS;
}

static int place_of_weights(const struct triga_node *node)
{
	switch (triga_node_op(node)) {
	case TRIGA_OP_CONV:
	case TRIGA_OP_DECONV:
		return TRIGA_PRODUCT_WEIGHTS;
	case TRIGA_OP_MATMUL:
		return triga_value_is_constant(triga_node_input(node, TRIGA_PRODUCT_WEIGHTS));
	case TRIGA_OP_RNN:
		return TRIGA_RNN_RECURRENCE;
	case TRIGA_OP_GATHER:
		return is_table(node) ? 0 : -1;
	default:
		return -1;
	}
}

int weights_input(const struct triga_node *node)
{
	int place = place_of_weights(node);
	const struct triga_value *weights = place < 0 ? NULL : triga_node_input(node, place);
	enum triga_type type = triga_value_type(weights);

	if (type != TRIGA_FLOAT32 && type != TRIGA_FLOAT16 && type != TRIGA_BFLOAT16)
		return -1;
	return triga_value_is_constant(weights) && elements_of(weights) > 0 ? place : -1;
}

static struct grouping deconv_grouping(const struct triga_node *node,
				       const struct triga_shape *shape)
{
	int64_t groups = ((const struct triga_deconv_attrs *)triga_node_attrs(node))->groups;
	int64_t each = shape->dims[shape->rank - 1];

	if (groups <= 1)
		return (struct grouping){ *shape, 0, shape->rank - 1 };
	return (struct grouping){
		*TRIGA_SHAPE(groups, triga_shape_elements(shape) / groups / each, each), 1, 2
	};
}

struct grouping weights_grouping(const struct triga_node *node)
{
	int place = weights_input(node);
	const struct triga_shape *shape = triga_value_shape(triga_node_input(node, place));
	const struct triga_matmul_attrs *matmul = triga_node_attrs(node);
	int depth_axis;

	if (triga_node_op(node) == TRIGA_OP_DECONV)
		return deconv_grouping(node, shape);
	if (triga_node_op(node) != TRIGA_OP_MATMUL)
		return (struct grouping){ *shape, 1, shape->rank };
	depth_axis = shape->rank - (place == TRIGA_PRODUCT_WEIGHTS && !matmul->transpose_b ? 2 : 1);
	return (struct grouping){ *shape, depth_axis, depth_axis + 1 };
}

struct extents grouping_extents(const struct grouping *grouping)
{
	struct extents extents = { 1, 1, 1 };

	for (int axis = 0; axis < grouping->shape.rank; axis++) {
		int64_t dim = grouping->shape.dims[axis];

		if (axis < grouping->first)
			extents.outer *= dim;
		else if (axis < grouping->end)
			extents.length *= dim;
		else
			extents.inner *= dim;
	}
	return extents;
}

static void round_group(const struct group *group, float scale, int highest)
{
	for (int64_t i = 0; i < group->length * group->stride; i += group->stride) {
		long integer = lrintf(group->weights[i] / scale) + group->zero;

		integer = integer < group->lowest ? group->lowest : integer;
		group->integers[i] = (int8_t)(integer > highest ? highest : integer);
	}
}

static double excess_at(const struct group *group, float scale, int64_t at)
{
	return (double)(group->integers[at] - group->zero) * scale - group->weights[at];
}

static double noise_of(const struct group *group, float scale)
{
	double noise = 0;

	for (int64_t i = 0; i < group->length * group->stride; i += group->stride)
		noise += excess_at(group, scale, i) * excess_at(group, scale, i);
	return noise;
}

/*
 * Neighbouring pixels are alike, so what counts most is the sum of a kernel's errors. The taps that
 * were nearest to it round the other way, until that is within half a step (Guo et al., "SQuant").
 */
static void balance_kernel(const struct group *kernel, float scale)
{
	int64_t end = kernel->length * kernel->stride;
	double sum = 0;
	int sign;

	for (int64_t i = 0; i < end; i += kernel->stride)
		sum += excess_at(kernel, scale, i);
	sign = sum > 0 ? 1 : -1;
	for (long flips = lrint(fabs(sum) / scale); flips > 0; flips--) {
		int64_t worst = 0;

		for (int64_t i = kernel->stride; i < end; i += kernel->stride) {
			if (sign * excess_at(kernel, scale, i) >
			    sign * excess_at(kernel, scale, worst))
				worst = i;
		}
		if (kernel->integers[worst] != (sign > 0 ? kernel->lowest : INT8_MAX))
			kernel->integers[worst] -= sign;
	}
}

/* A conv's output channel is [taps, input channels]. */
static void balance_kernels(const struct group *group, float scale, int64_t taps)
{
	int64_t channels = group->length / taps;

	for (int64_t i = 0; i < channels; i++)
		balance_kernel(&(struct group){ group->weights + i, group->integers + i, taps,
						channels, group->zero, group->lowest },
			       scale);
}

/* The weight of the largest magnitude. */
static float peak_of(const struct group *group)
{
	float peak = 0;

	for (int64_t i = 0; i < group->length * group->stride; i += group->stride)
		peak = fabsf(group->weights[i]) > fabsf(peak) ? group->weights[i] : peak;
	return peak;
}

static struct range range_of(const struct group *group)
{
	struct range range = { 0 };

	for (int64_t i = 0; i < group->length * group->stride; i += group->stride)
		range = range_union(range, (struct range){ group->weights[i], group->weights[i] });
	return range;
}

/* The least scale with which the biases from @first to before @end fit. */
static float scale_for_bias(const struct integer_bias *bias, int64_t first, int64_t end)
{
	float scale = 0;

	for (int64_t i = first; bias && i < end; i++)
		scale = fmaxf(scale, fabsf(bias->numbers[i]) / MOST_BIAS_STEPS / bias->input_scale);
	return scale;
}

/* How a group's weights become int8. */
struct grid {
	float scale;
	int zero;
	int lowest;
};

static struct grid byte_grid(const struct triga_scheme *scheme, const struct group *group,
			     float least_scale)
{
	bool symmetric = scheme->flags & TRIGA_SCHEME_SYMMETRIC_WEIGHTS;
	bool narrow = symmetric || scheme->flags & TRIGA_SCHEME_NARROW_WEIGHTS;
	struct grid grid = { .lowest = INT8_MIN + narrow };
	struct range range = range_of(group);
	int steps = INT8_MAX - grid.lowest;

	grid.scale = symmetric ? fmaxf(-range.low, range.high) / INT8_MAX :
				 (float)(range_span(range) / steps);
	grid.scale = scheme_round_scale(scheme, fmaxf(grid.scale, least_scale));
	if (!symmetric)
		grid.zero = grid.lowest + (int)fminf(rintf(-range.low / grid.scale), (float)steps);
	return grid;
}

/* The scale's sign gives the peak the longer side of the range. A few sizes are tried. */
static float int4_scale(const struct group *group)
{
	static const float peak_steps[] = { 8, 7, 7.5f, 8.4f, 8.8f };
	float peak = peak_of(group), best = LEAST_SCALE;
	double least = INFINITY;

	if (fabsf(peak) < LEAST_SCALE)
		return best;
	for (size_t i = 0; i < ARRAY_SIZE(peak_steps); i++) {
		float scale = -peak / peak_steps[i];
		double noise;

		round_group(group, scale, INT4_HIGHEST);
		noise = noise_of(group, scale);
		if (noise < least) {
			least = noise;
			best = scale;
		}
	}
	return best;
}

static void pack_nibbles(uint8_t *integers, int64_t count)
{
	for (int64_t i = 0; i < count / 2; i++)
		integers[i] = (integers[2 * i] & 0xf) | integers[2 * i + 1] << 4;
}

static void make_unsigned(uint8_t *integers, int64_t count)
{
	for (int64_t i = 0; i < count; i++)
		integers[i] -= INT8_MIN;
}

static int narrow_to_integers(struct narrow_weights *narrow, const float *weights,
			      const struct integer_bias *bias, double *noise)
{
	struct extents extents = grouping_extents(&narrow->grouping);
	int64_t count = triga_shape_elements(&narrow->grouping.shape);
	int64_t groups = extents.outer * extents.inner;
	const struct triga_scheme *scheme = narrow->scheme ?: &scheme_default;
	bool per_tensor = scheme->flags & TRIGA_SCHEME_PER_TENSOR;
	struct grid grid = { .lowest = INT4_LOWEST };

	narrow->data = calloc(count, 1);
	narrow->scales = calloc(groups, sizeof(float));
	narrow->zeros = calloc(groups, 1);
	if (!narrow->data || !narrow->scales || !narrow->zeros)
		return fail_no_memory();
	if (per_tensor)
		grid = byte_grid(scheme, &(struct group){ weights, NULL, count, 1 },
				 scale_for_bias(bias, 0, groups));
	for (int64_t i = 0; i < groups; i++) {
		int64_t start =
			i / extents.inner * extents.length * extents.inner + i % extents.inner;
		struct group group = { weights + start, (int8_t *)narrow->data + start,
				       extents.length, extents.inner, .lowest = grid.lowest };

		if (narrow->type == TRIGA_INT4)
			grid.scale = int4_scale(&group);
		else if (!per_tensor)
			grid = byte_grid(scheme, &group, scale_for_bias(bias, i, i + 1));
		group.zero = grid.zero;
		group.lowest = grid.lowest;
		narrow->scales[i] = grid.scale;
		narrow->zeros[i] = (int8_t)grid.zero;
		round_group(&group, grid.scale,
			    narrow->type == TRIGA_INT4 ? INT4_HIGHEST : INT8_MAX);
		if (narrow->taps > 1 && narrow->taps <= MOST_BALANCED_TAPS)
			balance_kernels(&group, narrow->scales[i], narrow->taps);
		*noise += noise_of(&group, narrow->scales[i]);
	}
	if (narrow->type == TRIGA_INT4)
		pack_nibbles(narrow->data, count);
	if (narrow->type == TRIGA_UINT8) {
		make_unsigned(narrow->data, count);
		make_unsigned((uint8_t *)narrow->zeros, groups);
	} else if (scheme->flags & TRIGA_SCHEME_SYMMETRIC_WEIGHTS) {
		free(narrow->zeros);
		narrow->zeros = NULL;
	}
	return 0;
}

static int narrow_to_halves(struct narrow_weights *narrow, const float *weights, double *noise)
{
	int64_t count = triga_shape_elements(&narrow->grouping.shape);
	int err = constant_convert(weights, count, TRIGA_FLOAT32, TRIGA_FLOAT16, &narrow->data);
	void *rounded = NULL;

	if (!err)
		err = constant_convert(narrow->data, count, TRIGA_FLOAT16, TRIGA_FLOAT32, &rounded);
	for (int64_t i = 0; !err && i < count; i++) {
		double difference = (double)((const float *)rounded)[i] - weights[i];

		*noise += difference * difference;
	}
	free(rounded);
	return err;
}

int weights_narrow(struct narrow_weights *narrow, const float *weights,
		   const struct integer_bias *bias)
{
	int64_t count = triga_shape_elements(&narrow->grouping.shape);
	double noise = 0, signal = 0;
	int err = narrow->type == TRIGA_FLOAT16 ? narrow_to_halves(narrow, weights, &noise) :
						  narrow_to_integers(narrow, weights, bias, &noise);

	for (int64_t i = 0; i < count; i++)
		signal += (double)weights[i] * weights[i];
	narrow->error = relative_error(noise, signal);
	return err;
}

void weights_release(struct narrow_weights *narrow)
{
	free(narrow->data);
	free(narrow->scales);
	free(narrow->zeros);
}
