// SPDX-License-Identifier: MIT
/* Each layer keeps its values near 1, so that errors add up and are not multiplied. */
#include <math.h>

#include "graphs.h"
#include "trial.h"

#define MAX_LAYERS 9
#define MAX_CONCAT_ELEMENTS 20000

static int64_t channels_of(const struct triga_value *x)
{
	const struct triga_shape *shape = triga_value_shape(x);

	return shape->rank > 0 ? shape->dims[shape->rank - 1] : 1;
}

static const struct triga_value *per_channel(struct sample *sample, int64_t channels)
{
	return sample_constant(sample, TRIGA_FLOAT32, TRIGA_SHAPE(channels), RANGE(-1.5f, 1.5f));
}

static const struct triga_value *add_conv(struct sample *sample, const struct triga_value *x)
{
	int outputs = sample->large ? 8 : dice_roll(&sample->dice, 2, 24);
	int size = dice_one_in(&sample->dice, 2) ? 3 : 1;
	struct triga_conv_attrs attrs = { .window.before = { size / 2, size / 2 },
					  .window.after = { size / 2, size / 2 } };
	const struct triga_value *weights;

	if (triga_value_shape(x)->rank != 4)
		return NULL;
	weights = sample_constant(sample, TRIGA_FLOAT32,
				  TRIGA_SHAPE(outputs, size, size, channels_of(x)),
				  weight_range(size * size * channels_of(x)));
	return TRIGA_ADD_NODE(sample->graph, TRIGA_OP_CONV, &attrs, x, weights,
			      per_channel(sample, outputs));
}

static const struct triga_value *add_matmul(struct sample *sample, const struct triga_value *x)
{
	int outputs = dice_roll(&sample->dice, 2, 24);
	struct triga_matmul_attrs attrs = { 0 };

	if (triga_value_shape(x)->rank < 2)
		return NULL;
	return TRIGA_ADD_NODE(sample->graph, TRIGA_OP_MATMUL, &attrs, x,
			      sample_constant(sample, TRIGA_FLOAT32,
					      TRIGA_SHAPE(channels_of(x), outputs),
					      weight_range(channels_of(x))));
}

static const struct triga_value *add_bias(struct sample *sample, const struct triga_value *x)
{
	return triga_graph_add_binary(sample->graph, TRIGA_ADD, x,
				      per_channel(sample, channels_of(x)));
}

static const struct triga_value *add_scale(struct sample *sample, const struct triga_value *x)
{
	return triga_graph_add_binary(sample->graph, TRIGA_MUL, x,
				      per_channel(sample, channels_of(x)));
}

static const struct triga_value *add_relu(struct sample *sample, const struct triga_value *x)
{
	struct triga_unary_attrs attrs = { TRIGA_CLIP, 0, INFINITY };

	return TRIGA_ADD_NODE(sample->graph, TRIGA_OP_UNARY, &attrs, x);
}

static const struct triga_value *add_tanh(struct sample *sample, const struct triga_value *x)
{
	return triga_graph_add_unary(sample->graph, TRIGA_TANH, x);
}

static const struct triga_value *add_pool(struct sample *sample, const struct triga_value *x)
{
	struct triga_pool_attrs attrs = { dice_roll(&sample->dice, 0, TRIGA_POOL_MEAN_PADDED),
					  .kernel = { 3, 3 }, .window.before = { 1, 1 },
					  .window.after = { 1, 1 } };

	if (triga_value_shape(x)->rank != 4)
		return NULL;
	attrs.window.strides[0] = dice_roll(&sample->dice, 1, 2);
	attrs.window.strides[1] = attrs.window.strides[0];
	sample_note(sample, " stride=%d", attrs.window.strides[0]);
	return TRIGA_ADD_NODE(sample->graph, TRIGA_OP_POOL, &attrs, x);
}

/* Another computed value or input of the shape of @x; if there is none, a new input. */
static const struct triga_value *partner_of(struct sample *sample, const struct triga_value *x)
{
	const struct triga_value *value, *partner = NULL;
	int found = 0;

	for (size_t i = 0; (value = triga_graph_value(sample->graph, i)); i++) {
		if (value != x && !triga_value_is_constant(value) &&
		    triga_shape_equal(triga_value_shape(value), triga_value_shape(x)) &&
		    dice_one_in(&sample->dice, ++found))
			partner = value;
	}
	return partner ? partner :
			 sample_input(sample, TRIGA_FLOAT32, triga_value_shape(x), RANGE_USUAL);
}

static const struct triga_value *add_sum(struct sample *sample, const struct triga_value *x)
{
	return triga_graph_add_binary(sample->graph, TRIGA_ADD, x, partner_of(sample, x));
}

static const struct triga_value *add_concat(struct sample *sample, const struct triga_value *x)
{
	const struct triga_shape *shape = triga_value_shape(x);
	struct triga_concat_attrs attrs = { dice_roll(&sample->dice, 0, shape->rank - 1) };

	if (!sample->large && triga_shape_elements(shape) > MAX_CONCAT_ELEMENTS)
		return NULL;
	sample_note(sample, " axis=%d", attrs.axis);
	return TRIGA_ADD_NODE(sample->graph, TRIGA_OP_CONCAT, &attrs, x,
			      dice_one_in(&sample->dice, 4) ? x : partner_of(sample, x));
}

static const struct triga_value *add_mean(struct sample *sample, const struct triga_value *x)
{
	int64_t axis = dice_roll(&sample->dice, 0, triga_value_shape(x)->rank - 1);
	struct triga_reduce_attrs attrs = { TRIGA_REDUCE_MEAN, .keep_axes = 1 };

	sample_note_ints(sample, "axes", &axis, 1);
	return TRIGA_ADD_NODE(sample->graph, TRIGA_OP_REDUCE, &attrs, x,
			      triga_graph_add_ints(sample->graph, &axis, 1));
}

/* A layer gives NULL for an input that does not suit it. */
static const struct triga_value *(*const layers[])(struct sample *sample,
						   const struct triga_value *x) = {
	add_conv, add_matmul, add_bias, add_scale,     add_relu,    add_tanh,  add_pool,
	add_sum,  add_concat, add_mean, add_transpose, add_reshape, add_slice,
};

/* The first so many need no static batch. */
#define CHAIN_LAYERS 7

static bool takes_layer(struct suite *suite, size_t layer)
{
	struct sample sample;
	struct trial trial;
	int err = suite_start_sample(suite, 1, &sample);

	if (err)
		return true;
	layers[layer](&sample,
		      sample_input(&sample, TRIGA_FLOAT32, TRIGA_SHAPE(1, 6, 6, 8), RANGE_USUAL));
	err = trial_open(&trial, suite, &sample, suite->runtime, true);
	if (!err)
		err = triga_session_prepare(trial.session);
	trial_close(&trial);
	/* Another error is for the cases to report. */
	return err != -EOPNOTSUPP;
}

static uint32_t layers_taken(struct suite *suite)
{
	struct suite_memory *memory = suite->memory;

	for (size_t i = 0; !memory->layers_known && i < ARRAY_SIZE(layers); i++)
		memory->layers_taken |= (uint32_t)takes_layer(suite, i) << i;
	memory->layers_known = true;
	return memory->layers_taken;
}

static int pick_layer(struct sample *sample, uint32_t choices)
{
	int layer;

	do {
		layer = dice_roll(&sample->dice, 0, ARRAY_SIZE(layers) - 1);
	} while (!(choices >> layer & 1));
	return layer;
}

static int decline_for_lack_of_layers(void)
{
	triga_fail(-EOPNOTSUPP, "it takes none of the layers that this check is made of");
	return CASE_DECLINED;
}

static struct triga_shape draw_image(struct sample *sample, int64_t batch)
{
	struct triga_shape shape = { 4, 0, { batch } };

	shape.dims[1] = dice_roll(&sample->dice, 3, 12);
	shape.dims[2] = dice_roll(&sample->dice, 3, 12);
	shape.dims[3] = dice_roll(&sample->dice, 2, 20);
	return shape;
}

int graph_draw(struct suite *suite, struct sample *sample, enum graph_kind kind)
{
	uint32_t choices = kind == GRAPH_MIXED ? UINT32_MAX : layers_taken(suite);
	int wanted = sample->large ? 4 : dice_roll(&sample->dice, 3, MAX_LAYERS);
	struct triga_shape shape = sample->large ? sample_shape(sample, 4) :
						   draw_image(sample, 1 + sample->index % 2);
	const struct triga_value *values[1 + MAX_LAYERS];
	int count = 1;

	if (!choices)
		return decline_for_lack_of_layers();
	values[0] = sample_input(sample, TRIGA_FLOAT32, &shape, RANGE_USUAL);
	for (int tries = 0; count <= wanted && tries < 100; tries++) {
		int from = dice_one_in(&sample->dice, 3) ? dice_roll(&sample->dice, 0, count - 1) :
							   count - 1;

		if (!values[from])
			break;
		values[count] = layers[pick_layer(sample, choices)](sample, values[from]);
		count += !!values[count];
	}
	for (int i = 1; i < count; i++) {
		if (dice_one_in(&sample->dice, 5))
			triga_graph_add_output(sample->graph, values[i]);
	}
	sample->roundings = 2 + count;
	return 0;
}

const struct triga_value *chain_start(struct sample *sample)
{
	struct triga_shape shape = draw_image(sample, TRIGA_UNKNOWN);

	sample->dynamic = true;
	return sample_input(sample, TRIGA_FLOAT32, &shape, RANGE_USUAL);
}

int chain_extend(struct suite *suite, struct sample *sample, const struct triga_value **x)
{
	uint32_t choices = layers_taken(suite) & ((1u << CHAIN_LAYERS) - 1);

	if (!choices)
		return decline_for_lack_of_layers();
	/* It starts and ends with a layer that has weights, where there is one. */
	*x = layers[__builtin_ctz(choices)](sample, *x);
	*x = layers[pick_layer(sample, choices)](sample, *x);
	*x = layers[__builtin_ctz(choices)](sample, *x);
	sample->roundings += 4;
	return 0;
}

int check_graph(struct suite *suite, const struct check *check, struct sample *sample)
{
	int err = graph_draw(suite, sample, check->kind);
	struct trial trial;

	if (err)
		return err;
	err = trial_open(&trial, suite, sample, suite->runtime, check->kind == GRAPH_OWN);
	for (int run = 0; !err && run < (sample->large ? 1 : 2); run++)
		err = trial_run(&trial);
	if (!err && !trial_steps_on(&trial, suite->memory->device.name))
		err = CASE_IDLE;
	trial_close(&trial);
	return err;
}
