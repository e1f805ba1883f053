// SPDX-License-Identifier: MIT
/* Properties of the operators on quantised tensors, whose results must be the very same bits. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "trial.h"

static enum triga_type pick_type(struct trial *trial)
{
	return one_in(trial, 2) ? TRIGA_INT8 : TRIGA_UINT8;
}

static trial_value add_byte_input(struct trial *trial, enum triga_type type,
				  const struct triga_shape *shape)
{
	char name[32];

	snprintf(name, sizeof(name), "input%zu", triga_graph_input_count(trial->graph));
	return triga_graph_add_input(trial->graph, name, type, shape);
}

static trial_value add_bytes(struct trial *trial, enum triga_type type,
			     const struct triga_shape *shape, bool late)
{
	size_t count = triga_shape_elements(shape);
	trial_value constant;
	uint8_t *data;

	if (late)
		return add_byte_input(trial, type, shape);
	data = malloc(count + 1);
	pick_bytes(trial, data, count);
	constant = triga_graph_add_constant(trial->graph, type, shape, data, 0);
	free(data);
	return constant;
}

/* Dense, or some channels of a wider tensor. */
static trial_value add_byte_source(struct trial *trial, enum triga_type type,
				   const struct triga_shape *shape)
{
	struct triga_shape wider = *shape;
	int last = shape->rank - 1;

	if (!shape->rank || !one_in(trial, 3))
		return add_byte_input(trial, type, shape);
	wider.dims[last] += pick(trial, 1, 9);
	return add_slice(trial, add_byte_input(trial, type, &wider), last, 1, 1 + shape->dims[last],
			 1);
}

static void add_byte_sink(struct trial *trial, trial_value y)
{
	struct triga_shape other = *triga_value_shape(y);

	if (other.rank > 0 && triga_type_bits(triga_value_type(y)) == 8 && one_in(trial, 3)) {
		other.dims[other.rank - 1] = pick(trial, 1, 5);
		y = add_concat(trial, -1, y, add_byte_input(trial, triga_value_type(y), &other));
	}
	triga_graph_add_output(trial->graph, y);
}

static trial_value add_zero(struct trial *trial, enum triga_type type, int64_t channels)
{
	if (channels && one_in(trial, 2))
		return add_bytes(trial, type, TRIGA_SHAPE(channels), one_in(trial, 8));
	return add_bytes(trial, type, &(struct triga_shape){ 0 }, one_in(trial, 8));
}

/* Powers of two give many ties. */
static float pick_scale(struct trial *trial, float usual)
{
	static const float extremes[] = { 0, 1e-30f, 1, 1e9f, 3e38f, INFINITY, NAN, -0.01f };

	if (trial->special && one_in(trial, 10))
		return PICK_OF(trial, extremes);
	if (one_in(trial, 3))
		return ldexpf(1, ilogbf(usual));
	return usual * (1.5f + pick_float(trial));
}

static trial_value add_scales(struct trial *trial, int64_t channels, float usual)
{
	struct triga_shape shape = { !one_in(trial, 3), .dims = { channels } };
	float *scales = malloc(channels * sizeof(*scales));
	trial_value constant;

	for (int64_t i = 0; i < channels; i++)
		scales[i] = pick_scale(trial, usual);
	constant = triga_graph_add_constant(trial->graph, TRIGA_FLOAT32, &shape, scales, 0);
	free(scales);
	return constant;
}

static trial_value add_integer_bias(struct trial *trial, int64_t channels)
{
	int32_t *sums = malloc(channels * sizeof(*sums));
	trial_value constant;

	for (int64_t i = 0; i < channels; i++) {
		sums[i] = (int32_t)pick(trial, -20000, 20000);
		if (one_in(trial, 20))
			sums[i] = sums[i] < 0 ? INT32_MIN - sums[i] : INT32_MAX - sums[i];
	}
	constant =
		triga_graph_add_constant(trial->graph, TRIGA_INT32, TRIGA_SHAPE(channels), sums, 0);
	free(sums);
	return constant;
}

static struct triga_unary_attrs pick_clip(struct trial *trial)
{
	float low = 150 * pick_float(trial), high = low + 200 * (1 + pick_float(trial));

	if (one_in(trial, 2))
		return (struct triga_unary_attrs){ TRIGA_IDENTITY };
	return (struct triga_unary_attrs){ TRIGA_CLIP, low, one_in(trial, 3) ? INFINITY : high };
}

/* All inputs after the first two, for a result of bytes, of sums or of floats. */
static void pick_ending(struct trial *trial, trial_value *inputs, int64_t channels, int64_t depth,
			struct triga_unary_attrs *activation)
{
	float usual = 0.01f / sqrtf((float)depth);
	int64_t kind = pick(trial, 0, 5);

	if (!one_in(trial, 4))
		inputs[TRIGA_PRODUCT_X_ZERO] = add_zero(trial, triga_value_type(inputs[0]), 0);
	if (one_in(trial, 2))
		inputs[TRIGA_PRODUCT_WEIGHTS_ZERO] =
			add_zero(trial, triga_value_type(inputs[1]), channels);
	if (!one_in(trial, 4))
		inputs[TRIGA_PRODUCT_BIAS] = add_integer_bias(trial, channels);
	if (kind == 1) {
		inputs[TRIGA_PRODUCT_BIAS] = add_constant(trial, TRIGA_SHAPE(channels), 1);
		inputs[TRIGA_PRODUCT_SCALE] = add_scales(trial, channels, 1e-4f / (float)depth);
	} else if (kind) {
		trial->special = one_in(trial, 4);
		inputs[TRIGA_PRODUCT_SCALE] = one_in(trial, 10) ?
						      add_input(trial, TRIGA_SHAPE(channels)) :
						      add_scales(trial, channels, usual);
		inputs[TRIGA_PRODUCT_RESULT_ZERO] = add_zero(trial, pick_type(trial), 0);
		*activation = pick_clip(trial);
	}
}

static void finish(struct trial *trial, trial_value y)
{
	if (triga_value_type(y) == TRIGA_FLOAT32)
		finish_product(trial, y);
	else
		add_byte_sink(trial, y);
}

static void add_conv(struct trial *trial, struct layer *layer)
{
	int64_t channels = layer->weights.dims[0];
	trial_value inputs[TRIGA_PRODUCT_INPUTS] = { NULL };

	inputs[0] = add_byte_source(trial, pick_type(trial), &layer->in);
	inputs[1] = add_bytes(trial, pick_type(trial), &layer->weights, one_in(trial, 8));
	pick_ending(trial, inputs, channels, triga_shape_elements(&layer->weights) / channels,
		    &layer->attrs.activation);
	finish(trial, triga_graph_add_node(trial->graph, TRIGA_OP_INTEGER_CONV, &layer->attrs,
					   sizeof(layer->attrs), inputs, ARRAY_SIZE(inputs), NULL));
}

static void integer_conv(struct trial *trial)
{
	int64_t groups = one_in(trial, 3) ? pick(trial, 2, 4) : 1;
	int64_t in_group = pick_length(trial, (one_in(trial, 8) ? 140 : 24) / groups);
	struct layer layer;

	pick_layer(trial, &layer, groups, in_group, pick_length(trial, 48 / groups), 3, 9);
	add_conv(trial, &layer);
}

static void integer_pointwise(struct trial *trial)
{
	int64_t channels = one_in(trial, 2) ? 8 * pick(trial, 1, 9) : pick_length(trial, 70);
	struct layer layer;

	pick_layer(trial, &layer, 1, channels, pick_length(trial, 140), 1, 14);
	layer.attrs.window = (struct triga_window){ 0 };
	add_conv(trial, &layer);
}

static void integer_depthwise(struct trial *trial)
{
	bool wide = one_in(trial, 2);
	struct layer layer;

	pick_layer(trial, &layer, pick_length(trial, wide ? 200 : 40) + 1, 1,
		   !wide && one_in(trial, 3) ? pick(trial, 2, 4) : 1, wide ? 3 : 5, wide ? 8 : 20);
	add_conv(trial, &layer);
}

static void integer_depthwise_3x3(struct trial *trial)
{
	int64_t channels = pick(trial, 16, 70);
	struct layer layer = { .attrs.groups = (int32_t)channels };

	layer.in = *TRIGA_SHAPE(1, pick(trial, 5, 7), pick(trial, 5, 75), channels);
	layer.weights = *TRIGA_SHAPE(channels, 3, 3, 1);
	for (int axis = 0; axis < 2; axis++) {
		layer.attrs.window.strides[axis] = 1 + one_in(trial, 4);
		layer.attrs.window.dilations[axis] = 1 + one_in(trial, 4);
		layer.attrs.window.before[axis] = (int32_t)pick(trial, 0, 3);
		layer.attrs.window.after[axis] = (int32_t)pick(trial, 0, 3);
	}
	add_conv(trial, &layer);
}

static void integer_matmul(struct trial *trial)
{
	struct triga_matmul_attrs attrs = { .transpose_b = one_in(trial, 2) };
	int64_t depth = pick_length(trial, one_in(trial, 6) ? 1500 : 70);
	int64_t columns = pick_length(trial, 150), rows = pick_length(trial, depth > 70 ? 9 : 50);
	struct triga_shape a = { 4, .dims = { 1, 1, rows, depth } };
	struct triga_shape b = { 4, .dims = { 1, 1, depth, columns } };
	trial_value inputs[TRIGA_PRODUCT_INPUTS] = { NULL };

	for (int axis = 0; axis < 2; axis++) {
		a.dims[axis] += one_in(trial, 3);
		b.dims[axis] += one_in(trial, 4);
	}
	if (attrs.transpose_b) {
		b.dims[2] = columns;
		b.dims[3] = depth;
	}
	inputs[0] = add_byte_source(trial, pick_type(trial), &a);
	inputs[1] = add_bytes(trial, pick_type(trial), &b, one_in(trial, 3));
	pick_ending(trial, inputs, columns, depth, &attrs.activation);
	finish(trial, triga_graph_add_node(trial->graph, TRIGA_OP_INTEGER_MATMUL, &attrs,
					   sizeof(attrs), inputs, ARRAY_SIZE(inputs), NULL));
}

/* Weights from -64 to 64 about the middle of their type, but perhaps for one just beyond. */
static void small_weights(struct trial *trial)
{
	int64_t groups = pick(trial, 1, 2), channels = pick_length(trial, 90);
	trial_value inputs[TRIGA_PRODUCT_INPUTS] = { NULL };
	enum triga_type type = pick_type(trial);
	int middle = type == TRIGA_UINT8 ? 128 : 0;
	struct layer layer;
	int64_t count;
	uint8_t *data;

	pick_layer(trial, &layer, groups, channels + 1, pick_length(trial, 40), 2, 7);
	count = triga_shape_elements(&layer.weights);
	data = malloc(count);
	for (int64_t i = 0; i < count; i++)
		data[i] = (uint8_t)(middle + (one_in(trial, 2) ? pick(trial, -64, 64) :
								 128 * pick(trial, 0, 1) - 64));
	if (one_in(trial, 3))
		data[one_in(trial, 2) ? count - 1 : pick(trial, 0, count - 1)] =
			(uint8_t)(middle + 130 * pick(trial, 0, 1) - 65);
	inputs[0] = add_byte_source(trial, pick_type(trial), &layer.in);
	inputs[1] = triga_graph_add_constant(trial->graph, type, &layer.weights, data, 0);
	free(data);
	pick_ending(trial, inputs, layer.weights.dims[0], count / layer.weights.dims[0],
		    &layer.attrs.activation);
	finish(trial, triga_graph_add_node(trial->graph, TRIGA_OP_INTEGER_CONV, &layer.attrs,
					   sizeof(layer.attrs), inputs, ARRAY_SIZE(inputs), NULL));
}

static void integer_winograd(struct trial *trial)
{
	bool is_deep = one_in(trial, 10);
	int64_t channels = 2 * (is_deep ? pick(trial, 450, 460) : pick(trial, 8, 25));
	struct layer layer = { .attrs.groups = 1 };

	layer.in = *TRIGA_SHAPE(pick(trial, 1, 2), pick(trial, 9, is_deep ? 10 : 22),
				pick(trial, 9, 12), channels);
	layer.weights = *TRIGA_SHAPE(is_deep ? 16 : pick(trial, 16, 50), 3, 3, channels);
	for (int axis = 0; axis < 2; axis++) {
		layer.attrs.window.before[axis] = (int32_t)pick(trial, 0, 3);
		layer.attrs.window.after[axis] = (int32_t)pick(trial, 0, 2);
	}
	add_conv(trial, &layer);
}

static bool is_avx2(const char *set)
{
	return !strcmp(set, "avx2");
}

static void byte_pool(struct trial *trial)
{
	struct triga_pool_attrs attrs = { (uint32_t)pick(trial, 0, 2), one_in(trial, 3) };
	enum triga_type type = pick_type(trial);
	trial_value x, zero, divisor;
	struct layer layer;

	pick_layer(trial, &layer, 1, pick_length(trial, 70), 1, 5, 9);
	attrs.window = layer.attrs.window;
	for (int axis = 0; axis < layer.in.rank - 2; axis++)
		attrs.kernel[axis] = (int32_t)layer.weights.dims[1 + axis];
	x = add_byte_source(trial, type, &layer.in);
	if (attrs.kind == TRIGA_POOL_MAX) {
		add_byte_sink(trial, TRIGA_ADD_NODE(trial->graph, TRIGA_OP_POOL, &attrs, x));
		return;
	}
	trial->special = true;
	zero = add_zero(trial, type, 0);
	divisor = triga_graph_add_scalar(trial->graph, TRIGA_FLOAT32, pick_scale(trial, 1));
	add_byte_sink(trial, TRIGA_ADD_NODE(trial->graph, TRIGA_OP_INTEGER_POOL, &attrs, x, zero,
					    divisor, add_zero(trial, pick_type(trial), 0)));
}

/* @shape, with some of its axes of length 1 if @shrinks. */
static struct triga_shape broadcastable(struct trial *trial, struct triga_shape shape, bool shrinks)
{
	for (int axis = 0; axis < shape.rank && shrinks; axis++)
		shape.dims[axis] = one_in(trial, 2) ? 1 : shape.dims[axis];
	return shape;
}

static int32_t pick_zero(struct trial *trial, enum triga_type type)
{
	return (int32_t)pick(trial, 0, UINT8_MAX) + (type == TRIGA_INT8 ? INT8_MIN : 0);
}

static void integer_binary(struct trial *trial)
{
	static const uint32_t kinds[] = { TRIGA_ADD, TRIGA_ADD, TRIGA_ADD, TRIGA_SUB,
					  TRIGA_MUL, TRIGA_MIN, TRIGA_MAX };
	struct triga_integer_binary_attrs attrs = { PICK_OF(trial, kinds), pick_type(trial) };
	struct triga_shape whole = pick_shape(trial, 0, 4);
	trial_value inputs[2];

	attrs.zero = pick_zero(trial, attrs.type);
	attrs.activation = pick_clip(trial);
	for (int i = 0; i < 2; i++) {
		struct triga_shape shape = broadcastable(trial, whole, one_in(trial, 4));
		enum triga_type type = pick_type(trial);

		inputs[i] = add_byte_source(trial, type, &shape);
		attrs.zeros[i] = pick_zero(trial, type);
		attrs.scales[i] = pick_scale(trial, attrs.kind == TRIGA_MUL ? 0.1f : 0.5f);
		if (one_in(trial, 20))
			attrs.scales[i] = 0x1p32f;
	}
	add_byte_sink(trial, TRIGA_ADD_NODE(trial->graph, TRIGA_OP_INTEGER_BINARY, &attrs,
					    inputs[0], inputs[1]));
}

static void conversions(struct trial *trial)
{
	struct triga_quantise_attrs attrs = { pick_type(trial) };
	struct triga_shape whole = pick_shape(trial, 0, 4);
	struct triga_shape along = broadcastable(trial, whole, true);
	trial_value x = add_source(trial, &whole), scale = add_constant(trial, &along, 0.05f);
	trial_value zero = one_in(trial, 4) ? NULL : add_zero(trial, attrs.type, 0);

	trial->special = true;
	trial->tolerance = 0;
	if (one_in(trial, 2))
		scale = triga_graph_add_scalar(trial->graph, TRIGA_FLOAT32,
					       pick_scale(trial, 0.05f));
	add_byte_sink(trial,
		      TRIGA_ADD_NODE(trial->graph, TRIGA_OP_QUANTISE, &attrs, x, scale, zero));
	x = add_byte_source(trial, attrs.type, &whole);
	if (one_in(trial, 2))
		zero = add_bytes(trial, attrs.type, &along, false);
	triga_graph_add_output(trial->graph,
			       triga_graph_add_node(trial->graph, TRIGA_OP_DEQUANTISE, NULL, 0,
						    TRIGA_INPUTS(x, scale, zero), NULL));
}

/* Planning makes a lookup of the function, and resizes the bytes. */
static void function_of_bytes(struct trial *trial)
{
	struct triga_resize_attrs resize = { TRIGA_RESIZE_NEAREST, (uint32_t)pick(trial, 0, 4) };
	struct triga_quantise_attrs attrs = { pick_type(trial) };
	struct triga_unary_attrs function = pick_activation(trial);
	struct triga_shape shape = pick_shape(trial, 1, 4);
	struct triga_graph *graph = trial->graph;
	trial_value x = add_byte_source(trial, pick_type(trial), &shape);
	trial_value scale = triga_graph_add_scalar(graph, TRIGA_FLOAT32, pick_scale(trial, 0.03f));

	x = triga_graph_add_node(graph, TRIGA_OP_DEQUANTISE, NULL, 0, TRIGA_INPUTS(x, scale), NULL);
	shape.dims[pick(trial, 0, shape.rank - 1)] += pick(trial, 0, 9);
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_RESIZE, &resize, x,
			   triga_graph_add_ints(graph, shape.dims, shape.rank));
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_UNARY, &function, x);
	add_byte_sink(trial, TRIGA_ADD_NODE(graph, TRIGA_OP_QUANTISE, &attrs, x, scale,
					    triga_graph_add_scalar(graph, attrs.type, 9)));
}

const struct property integer_properties[] = {
	{ "integer conv", integer_conv, 120, { "integer_conv int8 patches" } },
	{ "integer pointwise conv", integer_pointwise, 60, { "integer_conv int8 gemm" } },
	{ "integer depthwise conv", integer_depthwise, 100, { "integer_conv int8 depthwise" } },
	{ "integer depthwise 3x3", integer_depthwise_3x3, 40, { "integer_conv int8 depthwise" } },
	{ "integer matmul", integer_matmul, 100, { "integer_matmul int8 gemm" } },
	{ "integer, small weights",
	  small_weights,
	  90,
	  { "integer_conv int7 patches", "integer_conv int8 patches" },
	  .applies = is_avx2 },
	{ "integer winograd",
	  integer_winograd,
	  40,
	  { "integer_conv int8 winograd" },
	  .applies = is_avx2 },
	{ "integer pool", byte_pool, 80, { "integer_pool int8 vector", "max_pool int8 vector" } },
	{ "integer binary", integer_binary, 100, { "integer_binary int8 vector" } },
	{ "integer conversions", conversions, 80, { "quantise vector", "dequantise vector" } },
	{ "integer function",
	  function_of_bytes,
	  40,
	  { "lookup int8 vector", "resize vector" },
	  { "quantise", "dequantise" } },
	{ 0 },
};
