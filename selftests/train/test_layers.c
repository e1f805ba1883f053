// SPDX-License-Identifier: MIT
/* What layers and losses compute, and what they refuse. */
#include <stdio.h>

#include "nets.h"

#define IMAGE "float32[?,8,6,4]"
#define TOKENS "float32[?,?,6]"

typedef const struct triga_value *(*layer_fn)(struct triga_net *net, const char *name,
					      const struct triga_value *x,
					      const struct triga_layer_options *options);

static const struct triga_value *attention(struct triga_net *net, const char *name,
					   const struct triga_value *x,
					   const struct triga_layer_options *options)
{
	return triga_net_add_attention(net, name, x, NULL, NULL, options);
}

static const struct triga_value *pool(struct triga_net *net, const char *name,
				      const struct triga_value *x,
				      const struct triga_layer_options *options)
{
	return triga_net_add_pool(net, TRIGA_POOL_MEAN, x, options);
}

static const struct triga_value *global_pool(struct triga_net *net, const char *name,
					     const struct triga_value *x,
					     const struct triga_layer_options *options)
{
	return triga_net_add_global_pool(net, x);
}

static const struct triga_value *flatten(struct triga_net *net, const char *name,
					 const struct triga_value *x,
					 const struct triga_layer_options *options)
{
	return triga_net_add_flatten(net, x);
}

static const struct triga_value *embedding(struct triga_net *net, const char *name,
					   const struct triga_value *x,
					   const struct triga_layer_options *options)
{
	return triga_net_add_embedding(net, name, x, 10, options->channels);
}

static const struct triga_value *dropout(struct triga_net *net, const char *name,
					 const struct triga_value *x,
					 const struct triga_layer_options *options)
{
	return triga_net_add_dropout(net, x, options->momentum);
}

/* @expected is the result's shape, and then each parameter. */
static void expect_layer(layer_fn layer, const char *input,
			 const struct triga_layer_options *options, const char *expected)
{
	struct triga_net *net = new_net(0);
	const struct triga_value *y = layer(net, "a", net_input(net, "x", input), options);
	char text[512], shape[TRIGA_SHAPE_TEXT];
	int length;

	expect_success(triga_graph_status(triga_net_graph(net)));
	length = sprintf(text, "%s", triga_shape_text(triga_value_shape(y), shape));
	for (size_t i = 0; i < triga_net_parameter_count(net); i++) {
		struct triga_parameter parameter = { sizeof(parameter) };

		expect_success(triga_net_parameter(net, i, &parameter));
		length += sprintf(text + length, " %s%s", parameter.name,
				  triga_shape_text(&parameter.shape, shape));
	}
	assert_string_equal(text, expected);
	triga_net_destroy(net);
}

static void shapes(void **state)
{
	expect_layer(triga_net_add_conv, IMAGE, TRIGA_LAYER(.channels = 5, .kernel = { 3 }),
		     "[?, 6, 4, 5] a.weight[5, 3, 3, 4] a.bias[5]");
	expect_layer(triga_net_add_conv, IMAGE,
		     TRIGA_LAYER(.channels = 6, .groups = 2, .kernel = { 3, 1 }, .stride = { 2 },
				 .padding = { 1, 0 }, .no_bias = 1),
		     "[?, 4, 3, 6] a.weight[6, 3, 1, 2]");
	expect_layer(triga_net_add_conv, "float32[?,9,2]",
		     TRIGA_LAYER(.channels = 1, .kernel = { 3 }, .dilation = { 2 }, .same = 1),
		     "[?, 9, 1] a.weight[1, 3, 2] a.bias[1]");
	expect_layer(triga_net_add_conv, "float32[2,?,4,4,3]", TRIGA_LAYER(.channels = 2),
		     "[2, ?, 4, 4, 2] a.weight[2, 1, 1, 1, 3] a.bias[2]");
	expect_layer(triga_net_add_depthwise, IMAGE, TRIGA_LAYER(.kernel = { 3 }, .same = 1),
		     "[?, 8, 6, 4] a.weight[4, 3, 3, 1] a.bias[4]");
	expect_layer(triga_net_add_depthwise, IMAGE, TRIGA_LAYER(.channels = 8),
		     "[?, 8, 6, 8] a.weight[8, 1, 1, 1] a.bias[8]");
	expect_layer(triga_net_add_deconv, IMAGE,
		     TRIGA_LAYER(.channels = 6, .groups = 2, .kernel = { 3 }, .stride = { 2 },
				 .padding = { 1, 1 }, .extra = { 1, 0 }),
		     "[?, 16, 11, 6] a.weight[4, 3, 3, 3] a.bias[6]");
	expect_layer(triga_net_add_linear, TOKENS, TRIGA_LAYER(.channels = 2),
		     "[?, ?, 2] a.weight[2, 6] a.bias[2]");
	expect_layer(embedding, "int32[?,5]", TRIGA_LAYER(.channels = 3),
		     "[?, 5, 3] a.weight[10, 3]");
	expect_layer(triga_net_add_batch_norm, IMAGE, NULL,
		     "[?, 8, 6, 4] a.weight[4] a.bias[4] a.mean[4] a.variance[4]");
	expect_layer(triga_net_add_layer_norm, TOKENS, TRIGA_LAYER(.no_bias = 1),
		     "[?, ?, 6] a.weight[6]");
	expect_layer(
		attention, TOKENS, TRIGA_LAYER(.heads = 2, .no_bias = 1),
		"[?, ?, 6] a.query.weight[6, 6] a.key.weight[6, 6] a.value.weight[6, 6] a.output.weight[6, 6]");
	expect_layer(pool, IMAGE, TRIGA_LAYER(.kernel = { 2 }), "[?, 4, 3, 4]");
	expect_layer(pool, IMAGE, TRIGA_LAYER(.kernel = { 4, 3 }), "[?, 2, 2, 4]");
	expect_layer(pool, IMAGE, TRIGA_LAYER(.kernel = { 3 }, .stride = { 1 }, .same = 1),
		     "[?, 8, 6, 4]");
	expect_layer(global_pool, "float32[?,?,?,4]", NULL, "[?, 4]");
	expect_layer(flatten, IMAGE, NULL, "[?, 192]");
}

static void expect_refusal(layer_fn layer, const char *input,
			   const struct triga_layer_options *options, const char *message)
{
	struct triga_net *net = new_net(0);

	expect_null(layer(net, "a", net_input(net, "x", input), options), message);
	assert_null(triga_net_add_activation(net, "relu", NULL));
	assert_true(triga_graph_status(triga_net_graph(net)) < 0);
	assert_true(message_holds(message));
	triga_net_destroy(net);
}

static void bad_arguments_are_named(void **state)
{
	layer_fn conv = triga_net_add_conv;

	expect_refusal(conv, IMAGE, NULL, "channels");
	expect_refusal(conv, IMAGE, TRIGA_LAYER(.channels = -1), "channels");
	expect_refusal(conv, IMAGE, TRIGA_LAYER(.channels = 3, .groups = 3), "groups");
	expect_refusal(conv, IMAGE, TRIGA_LAYER(.channels = 3, .groups = 2), "groups");
	expect_refusal(conv, IMAGE, TRIGA_LAYER(.channels = 4, .groups = -1), "groups");
	expect_refusal(conv, IMAGE, TRIGA_LAYER(.channels = 1, .kernel = { -3 }), "kernel");
	expect_refusal(conv, IMAGE, TRIGA_LAYER(.channels = 1, .stride = { -1 }), "stride");
	expect_refusal(conv, IMAGE, TRIGA_LAYER(.channels = 1, .kernel = { 9 }), "\"a\"");
	expect_refusal(conv, IMAGE, TRIGA_LAYER(.channels = 1, .reserved = 1), "reserved");
	expect_refusal(conv, IMAGE, TRIGA_LAYER(.channels = INT32_MAX, .kernel = { INT32_MAX }),
		       "\"a");
	expect_refusal(conv, IMAGE,
		       TRIGA_LAYER(.channels = 1, .kernel = { 9 }, .dilation = { INT32_MAX },
				   .same = 1),
		       "\"a\"");
	expect_refusal(conv, "float32[?,4]", TRIGA_LAYER(.channels = 1), "\"a\"");
	expect_refusal(conv, "float32[?,2,2,2,2,2]", TRIGA_LAYER(.channels = 1), "\"a\"");
	expect_refusal(conv, "float32[?,8,?]", TRIGA_LAYER(.channels = 1), "channels");
	expect_refusal(conv, "float32[...]", TRIGA_LAYER(.channels = 1), "\"a\"");
	expect_refusal(conv, "int32[?,8,2]", TRIGA_LAYER(.channels = 1), "float32");
	expect_refusal(triga_net_add_depthwise, IMAGE, TRIGA_LAYER(.channels = 6), "groups");
	expect_refusal(triga_net_add_deconv, IMAGE, TRIGA_LAYER(.channels = 3, .groups = 2),
		       "groups");
	expect_refusal(triga_net_add_linear, IMAGE, NULL, "channels");
	expect_refusal(triga_net_add_linear, "float32[]", TRIGA_LAYER(.channels = 1), "\"a\"");
	expect_refusal(embedding, "float32[?]", TRIGA_LAYER(.channels = 1), "\"a\"");
	expect_refusal(embedding, "int32[?]", TRIGA_LAYER(.channels = -1), "\"a");
	expect_refusal(triga_net_add_batch_norm, IMAGE, TRIGA_LAYER(.momentum = 2), "momentum");
	expect_refusal(triga_net_add_batch_norm, IMAGE, TRIGA_LAYER(.epsilon = -1), "epsilon");
	expect_refusal(triga_net_add_layer_norm, IMAGE, TRIGA_LAYER(.epsilon = NAN), "epsilon");
	expect_refusal(attention, TOKENS, TRIGA_LAYER(.heads = 4), "heads");
	expect_refusal(attention, TOKENS, TRIGA_LAYER(.heads = -1), "heads");
	expect_refusal(attention, IMAGE, NULL, "\"a\"");
	expect_refusal(pool, "float32[?,4]", TRIGA_LAYER(.kernel = { 2 }), "pool");
	expect_refusal(global_pool, "float32[...]", NULL, "pool");
	expect_refusal(dropout, IMAGE, TRIGA_LAYER(.momentum = -0.1f), "rate");
	expect_refusal(dropout, IMAGE, TRIGA_LAYER(.momentum = 1.5f), "rate");
	expect_refusal(dropout, IMAGE, TRIGA_LAYER(.momentum = NAN), "rate");
}

static void a_name_is_taken_once(void **state)
{
	struct triga_net *net = new_net(0);
	const struct triga_value *x = net_input(net, "x", IMAGE);

	x = triga_net_add_linear(net, "a", x, TRIGA_LAYER(.channels = 2));
	assert_null(triga_net_add_layer_norm(net, "a", x, NULL));
	expect_failure(triga_graph_status(triga_net_graph(net)), -EEXIST, "a.weight");
	triga_net_destroy(net);
}

static void a_refused_layer_loses_nothing_that_was_learnt(void **state)
{
	const struct triga_field x = REALS(noise(), 2, 6, 6, 2);
	struct triga_net *net = small_classifier(0, 0);
	struct triga_trainer *trainer = trainer_of(net, TRAINING());
	struct triga_model *model;
	float logits[6];

	make_step(trainer, BATCH(x, LABELS(0, 1)));
	assert_null(triga_net_add_parameter(net, "late", TRIGA_SHAPE(1), NULL, 0));
	assert_int_equal(triga_graph_status(triga_net_graph(net)), -EBUSY);
	make_step(trainer, BATCH(x, LABELS(0, 1)));
	evaluation(trainer, BATCH(x));
	model = export_of(net);
	run_model(model, x, logits, LENGTH(logits));
	expect_near(logits, first_output(trainer), LENGTH(logits));
	triga_model_destroy(model);
	triga_trainer_destroy(trainer);
}

static void expect_spread(struct triga_parameter parameter, double bound, double deviation)
{
	int64_t count = triga_shape_elements(&parameter.shape);
	double sum = 0, squares = 0;

	for (int64_t i = 0; i < count; i++) {
		assert_true(fabsf(parameter.data[i]) <= bound);
		sum += parameter.data[i];
		squares += parameter.data[i] * parameter.data[i];
	}
	assert_true(fabs(sum / count) < 4 * deviation / sqrt(count));
	assert_true(fabs(sqrt(squares / count) / deviation - 1) < 3 / sqrt(count));
}

/* Uniform within 1 / sqrt(fan in), and normal for an embedding. */
static void weights_start_as_in_pytorch(void **state)
{
	const struct triga_layer_options *wide = TRIGA_LAYER(.channels = 400, .kernel = { 2 });
	struct triga_net *net = new_net(0);
	const struct triga_value *x = net_input(net, "x", IMAGE);

	triga_net_add_conv(net, "conv", x, wide);
	triga_net_add_deconv(net, "deconv", x, wide);
	triga_net_add_linear(net, "linear", x, TRIGA_LAYER(.channels = 400));
	triga_net_add_embedding(net, "words", net_input(net, "ids", "int64[?]"), 99, 33);
	triga_net_add_parameter(net, "own", TRIGA_SHAPE(2001), NULL, 0.02f);
	expect_spread(parameter_called(net, "conv.weight"), 0.25, 0.25 / sqrt(3));
	expect_spread(parameter_called(net, "conv.bias"), 0.25, 0.25 / sqrt(3));
	expect_spread(parameter_called(net, "deconv.weight"), 0.025, 0.025 / sqrt(3));
	expect_spread(parameter_called(net, "linear.weight"), 0.5, 0.5 / sqrt(3));
	expect_spread(parameter_called(net, "words.weight"), 7, 1);
	expect_spread(parameter_called(net, "own"), 0.14, 0.02);
	triga_net_destroy(net);
}

static float first_weight(uint64_t seed, const char *before, const char *name)
{
	struct triga_net *net = new_net(seed);
	float weight;

	triga_net_add_parameter(net, before, TRIGA_SHAPE(3), NULL, 1);
	triga_net_add_parameter(net, name, TRIGA_SHAPE(3), NULL, 1);
	weight = parameter_called(net, name).data[0];
	triga_net_destroy(net);
	return weight;
}

static void the_seed_and_the_name_decide_the_start(void **state)
{
	assert_true(first_weight(1, "a", "w") == first_weight(1, "b", "w"));
	assert_true(first_weight(1, "a", "w") != first_weight(2, "a", "w"));
	assert_true(first_weight(1, "a", "w") != first_weight(1, "a", "v"));
}

static struct triga_trainer *one_layer(struct triga_net *net, layer_fn layer, const char *input,
				       const struct triga_layer_options *options, uint64_t seed)
{
	const struct triga_value *y = layer(net, "a", net_input(net, "x", input), options);
	struct triga_graph *graph = triga_net_graph(net);

	triga_graph_add_output(graph, y);
	y = triga_graph_add_binary(graph, TRIGA_MUL, y,
				   triga_net_add_parameter(net, "gain", TRIGA_SHAPE(1),
							   (const float[]){ 1 }, 0));
	expect_success(triga_net_set_loss(net, y));
	return trainer_of(net, TRAINING(.rate = 1e-20, .seed = seed));
}

static void a_batch_norm_follows_its_batches(void **state)
{
	const struct triga_batch *batch = BATCH(REALS(((float[]){ 1, 10, 3, 4 }), 2, 2));
	struct triga_net *net = new_net(0);
	struct triga_trainer *trainer = one_layer(net, triga_net_add_batch_norm, "float32[?,2]",
						  TRIGA_LAYER(.epsilon = 7, .momentum = 0.25f), 0);

	write_parameter(net, "a.weight", FLOATS(1, 2));
	write_parameter(net, "a.bias", FLOATS(0, 5));
	make_step(trainer, batch);
	expect_near(first_output(trainer), FLOATS(-1 / sqrtf(8), 6.5f, 1 / sqrtf(8), 3.5f));
	expect_near(parameter_called(net, "a.mean").data, FLOATS(0.5f, 1.75f));
	expect_near(parameter_called(net, "a.variance").data, FLOATS(1.25f, 5.25f));
	assert_true(parameter_called(net, "a.mean").is_statistic);
	evaluation(trainer, batch);
	expect_near(first_output(trainer), FLOATS(0.5f / sqrtf(8.25f), 5 + 16.5f / 3.5f));
	triga_trainer_destroy(trainer);
}

static void a_batch_norm_needs_two_numbers(void **state)
{
	struct triga_net *net = new_net(0);
	struct triga_trainer *trainer =
		one_layer(net, triga_net_add_batch_norm, "float32[?,2]", NULL, 0);

	expect_failure(triga_trainer_step(trainer, BATCH(REALS(noise(), 1, 2)), NULL), -EINVAL,
		       "node \"a\" (batch_norm)");
	triga_trainer_destroy(trainer);
}

static void layer_norm(void **state)
{
	struct triga_net *net = new_net(0);
	struct triga_trainer *trainer = one_layer(net, triga_net_add_layer_norm, "float32[?,2]",
						  TRIGA_LAYER(.epsilon = 7), 0);

	write_parameter(net, "a.weight", FLOATS(1, 2));
	write_parameter(net, "a.bias", FLOATS(0, 5));
	evaluation(trainer, BATCH(REALS(((float[]){ 10, 4 }), 1, 2)));
	expect_near(first_output(trainer), FLOATS(0.75f, 3.5f));
	triga_trainer_destroy(trainer);
}

/* With projections that change nothing, each of the two heads has one channel. */
static void causal_attention(void **state)
{
	const char *const *names =
		NAMES("a.query.weight", "a.key.weight", "a.value.weight", "a.output.weight");
	struct triga_net *net = new_net(0);
	struct triga_trainer *trainer =
		one_layer(net, attention, "float32[?,?,2]",
			  TRIGA_LAYER(.heads = 2, .causal = 1, .no_bias = 1), 0);

	for (; *names; names++)
		write_parameter(net, *names, FLOATS(1, 0, 0, 1));
	evaluation(trainer, BATCH(REALS(((float[]){ 1, 3, 2, -1 }), 1, 2, 2)));
	expect_near(first_output(trainer),
		    FLOATS(1, 3, (expf(2) + 2 * expf(4)) / (expf(2) + expf(4)),
			   (3 * expf(-3) - expf(1)) / (expf(-3) + expf(1))));
	triga_trainer_destroy(trainer);
}

static void activations(void **state)
{
	static const struct {
		const char *kind;
		float y[2]; /* at -1 and 7 */
	} cases[] = {
		{ "relu", { 0, 7 } },
		{ "relu6", { 0, 6 } },
		{ "leaky_relu", { -0.01f, 7 } },
		{ "elu", { -0.6321206f, 7 } },
		{ "sigmoid", { 0.2689414f, 0.9990889f } },
		{ "hard_sigmoid", { 0.3333333f, 1 } },
		{ "silu", { -0.2689414f, 6.993623f } },
		{ "hard_swish", { -0.3333333f, 7 } },
		{ "gelu", { -0.1586553f, 7 } },
		{ "gelu_tanh", { -0.158808f, 7 } },
		{ "softplus", { 0.3132617f, 7.000911f } },
		{ "mish", { -0.3034015f, 6.999988f } },
		{ "tanh", { -0.7615942f, 0.9999983f } },
		{ "softmax", { 0.0003353501f, 0.9996646f } },
		{ "log_softmax", { -8.000335f, -0.0003354064f } },
	};
	struct triga_net *net = new_net(0);
	struct triga_graph *graph = triga_net_graph(net);
	const struct triga_value *x = notation_value(graph, "float32[2] = -1 7");

	for (size_t i = 0; i < LENGTH(cases); i++)
		expect_near(triga_value_peek(triga_net_add_activation(net, cases[i].kind, x)),
			    cases[i].y, 2);
	expect_null(triga_net_add_activation(net, "swash", x), "swash");
	triga_net_destroy(net);
}

/* Returns a bit for each of the first 64 numbers that was dropped. */
static uint64_t dropped_in_a_step(struct triga_trainer *trainer)
{
	static float ones[4096];
	uint64_t pattern = 0;
	int dropped = 0;

	for (size_t i = 0; i < LENGTH(ones); i++)
		ones[i] = 1;
	make_step(trainer, BATCH(REALS(ones, 64, 64)));
	for (size_t i = 0; i < LENGTH(ones); i++) {
		float y = first_output(trainer)[i];

		expect_number(y, y ? 1 / 0.75f : 0);
		dropped += !y;
		pattern |= (uint64_t)(!y && i < 64) << i % 64;
	}
	assert_in_range(dropped, 1024 - 110, 1024 + 110); /* four deviations */
	expect_number(*triga_trainer_gradient(trainer, 0), (4096 - dropped) / 0.75f / 4096);
	return pattern;
}

static void dropout_goes_by_the_seed_and_the_step(void **state)
{
	struct triga_trainer *trainers[3];
	uint64_t first;

	for (int i = 0; i < 3; i++)
		trainers[i] = one_layer(new_net(0), dropout, "float32[?,?]",
					TRIGA_LAYER(.momentum = 0.25f), i / 2);
	first = dropped_in_a_step(trainers[0]);
	evaluation(trainers[1], BATCH(REALS(noise(), 2, 50)));
	assert_memory_equal(first_output(trainers[1]), noise(), 100 * sizeof(float));
	assert_int_equal(dropped_in_a_step(trainers[1]), first);
	assert_int_not_equal(dropped_in_a_step(trainers[1]), first);
	assert_int_not_equal(dropped_in_a_step(trainers[2]), first);
	for (int i = 0; i < 3; i++)
		triga_trainer_destroy(trainers[i]);
}

static void two_dropouts_differ(void **state)
{
	struct triga_net *net = new_net(0);
	const struct triga_value *x = net_input(net, "x", "float32[?,64]");
	struct triga_trainer *trainer;

	x = triga_net_add_linear(net, "a", x, TRIGA_LAYER(.channels = 64));
	end_with_squares(net, triga_graph_add_binary(triga_net_graph(net), TRIGA_SUB,
						     triga_net_add_dropout(net, x, 0.5f),
						     triga_net_add_dropout(net, x, 0.5f)));
	trainer = trainer_of(net, NULL);
	assert_true(make_step(trainer, BATCH(REALS(noise(), 1, 64))).loss > 0);
	triga_trainer_destroy(trainer);
}

enum loss {
	CROSS_ENTROPY,
	SMOOTHED,
	SQUARES,
	DIVERGENCE,
};

/* The logits are a parameter: the logarithms of (1, 3) and (4, 1). */
static void expect_loss(enum loss kind, struct triga_field target, float expected,
			const float *gradient, size_t count)
{
	struct triga_net *net = new_net(0);
	const struct triga_value *y =
		triga_graph_add_input(triga_net_graph(net), "y", target.type, &target.shape);
	const struct triga_value *x = triga_net_add_parameter(
		net, "x", TRIGA_SHAPE(2, 2), (const float[]){ 0, logf(3), logf(4), 0 }, 0);
	struct triga_trainer *trainer;

	triga_graph_add_output(triga_net_graph(net), x);
	if (kind == SQUARES)
		y = triga_net_add_mse(net, x, y);
	else if (kind == DIVERGENCE)
		y = triga_net_add_kl(net, x, y, 0.5f);
	else
		y = triga_net_add_cross_entropy(net, x, y, kind == SMOOTHED ? 0.2f : 0);
	expect_success(triga_net_set_loss(net, y));
	trainer = trainer_of(net, NULL);
	expect_number(make_step(trainer, BATCH(target)).loss, expected);
	expect_near(triga_trainer_gradient(trainer, 0), gradient, count);
	triga_trainer_destroy(trainer);
}

static void losses(void **state)
{
	float plain = -logf(0.75f * 0.2f) / 2, other = -logf(0.25f * 0.8f) / 2;
	const float *chances = (const float[]){ 0, 1, 0, 1 };

	expect_loss(CROSS_ENTROPY, LABELS(1, 1), plain, FLOATS(0.125f, -0.125f, 0.4f, -0.4f));
	expect_loss(CROSS_ENTROPY, FIELD(TRIGA_UINT8, "\1\1", 2), plain, FLOATS(0.125f));
	expect_loss(CROSS_ENTROPY, REALS(chances, 2, 2), plain, FLOATS(0.125f, -0.125f, 0.4f));
	expect_loss(SMOOTHED, LABELS(1, 1), 0.9f * plain + 0.1f * other,
		    FLOATS(0.075f, -0.075f, 0.35f));
	expect_loss(SMOOTHED, REALS(chances, 2, 2), 0.9f * plain + 0.1f * other, FLOATS(0.075f));
	expect_loss(SQUARES, REALS(chances, 2, 2),
		    (powf(logf(3) - 1, 2) + powf(logf(4), 2) + 1) / 4,
		    FLOATS(0, (logf(3) - 1) / 2, logf(4) / 2, -0.5f));
	/* At that temperature the student has (1, 9) / 10 and (16, 1) / 17. */
	expect_loss(DIVERGENCE, REALS(((float[]){ 5, 5, 0, -200 }), 2, 2),
		    (logf(0.25f / 0.09f) / 2 + logf(17 / 16.0f)) / 8,
		    FLOATS(-0.1f, 0.1f, -0.25f / 17, 0.25f / 17));
}

static void unfit_targets_are_refused(void **state)
{
	const char *const *targets = NAMES("int32[4,1]", "int32[3]", "float32[4]", "float32[4,1]");

	for (int i = 0; i < 3 * 4; i++) {
		struct triga_net *net = new_net(0);
		const struct triga_value *x = net_input(net, "x", "float32[4,4]");
		const struct triga_value *y = net_input(net, "y", targets[i / 3]);

		expect_null(i % 3 == 0 ? triga_net_add_cross_entropy(net, x, y, 0) :
			    i % 3 == 1 ? triga_net_add_mse(net, x, y) :
					 triga_net_add_kl(net, x, y, 1),
			    "");
		triga_net_destroy(net);
	}
}

/* A length of 1 would broadcast, and give a loss that looks right. */
static void targets_are_checked_once_their_shapes_are_known(void **state)
{
	for (int i = 0; i < 4; i++) {
		struct triga_net *net = new_net(0);
		const struct triga_value *x = triga_net_add_linear(
			net, "a", net_input(net, "x", "float32[?,4]"), TRIGA_LAYER(.channels = 4));
		const struct triga_value *y = net_input(net, "y", i ? "float32[?,?]" : "int32[?]");
		struct triga_trainer *trainer;

		triga_graph_add_output(triga_net_graph(net), x);
		expect_success(
			triga_net_set_loss(net, i < 2  ? triga_net_add_cross_entropy(net, x, y, 0) :
						i == 2 ? triga_net_add_mse(net, x, y) :
							 triga_net_add_kl(net, x, y, 1)));
		trainer = trainer_of(net, NULL);
		expect_failure(triga_trainer_step(trainer,
						  BATCH(REALS(noise(), 4, 4),
							i ? REALS(noise(), 4, 1) : LABELS(0)),
						  NULL),
			       -EINVAL, "");
		triga_trainer_destroy(trainer);
	}
}

static void no_gradient_passes_a_stop_or_reaches_a_teacher(void **state)
{
	struct triga_net *net = new_net(0);
	const struct triga_value *x = net_input(net, "x", "float32[?,4]"), *parts[3];
	struct triga_trainer *trainer;
	float weight;

	for (int i = 0; i < 3; i++)
		parts[i] = triga_net_add_linear(net, (char[]){ 'a' + i, 0 }, x,
						TRIGA_LAYER(.channels = 4, .no_bias = 1));
	x = triga_graph_add_binary(triga_net_graph(net), TRIGA_ADD, parts[0],
				   triga_net_add_stop_gradient(net, parts[1]));
	end_with_squares(net, triga_net_add_kl(net, x, parts[2], 1));
	trainer = trainer_of(net, TRAINING(.weight_decay = 1));
	weight = parameter_called(net, "c.weight").data[0];
	make_step(trainer, BATCH(REALS(noise(), 2, 4)));
	for (int i = 0; i < 3; i++)
		assert_int_equal(!triga_trainer_gradient(trainer, i), i > 0);
	assert_true(parameter_called(net, "c.weight").data[0] == weight);
	triga_trainer_destroy(trainer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(shapes),
		cmocka_unit_test(bad_arguments_are_named),
		cmocka_unit_test(a_name_is_taken_once),
		cmocka_unit_test(a_refused_layer_loses_nothing_that_was_learnt),
		cmocka_unit_test(weights_start_as_in_pytorch),
		cmocka_unit_test(the_seed_and_the_name_decide_the_start),
		cmocka_unit_test(a_batch_norm_follows_its_batches),
		cmocka_unit_test(a_batch_norm_needs_two_numbers),
		cmocka_unit_test(layer_norm),
		cmocka_unit_test(causal_attention),
		cmocka_unit_test(activations),
		cmocka_unit_test(dropout_goes_by_the_seed_and_the_step),
		cmocka_unit_test(two_dropouts_differ),
		cmocka_unit_test(losses),
		cmocka_unit_test(unfit_targets_are_refused),
		cmocka_unit_test(targets_are_checked_once_their_shapes_are_known),
		cmocka_unit_test(no_gradient_passes_a_stop_or_reaches_a_teacher),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
