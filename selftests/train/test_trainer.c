// SPDX-License-Identifier: MIT
/* Steps, modes, frozen parameters, exports and bad batches. */
#include <stdio.h>

#include "nets.h"

#define PICTURES(count) REALS(noise(), count, 6, 6, 2)
#define FOUR BATCH(PICTURES(4), LABELS(2, 0, 1, 2))

/* Without a rate to speak of, a step gives the loss and changes no weight. */
#define STILL TRAINING(.rate = 1e-30)

static double loss_with(struct triga_trainer *trainer, struct triga_net *net, const char *name,
			const float *direction, float distance, const struct triga_batch *batch)
{
	struct triga_parameter parameter = parameter_called(net, name);
	size_t count = triga_shape_elements(&parameter.shape);
	static float old[NOISE_COUNT], moved[NOISE_COUNT];
	double loss;

	for (size_t i = 0; i < count; i++) {
		old[i] = parameter.data[i];
		moved[i] = old[i] + distance * direction[i];
	}
	write_parameter(net, name, moved, count);
	loss = make_step(trainer, batch).loss;
	write_parameter(net, name, old, count);
	return loss;
}

/* Along a seeded direction for each parameter. The net has no kinks. */
static void expect_slopes(struct triga_trainer *trainer, struct triga_net *net,
			  const struct triga_batch *batch)
{
	for (size_t index = 0; index < triga_net_parameter_count(net); index++) {
		struct triga_parameter parameter = { sizeof(parameter) };
		const float *direction = noise() + 100 * index;
		double slope, expected = 0;

		expect_success(triga_net_parameter(net, index, &parameter));
		if (parameter.is_statistic)
			continue;
		make_step(trainer, batch);
		for (int64_t i = 0; i < triga_shape_elements(&parameter.shape); i++)
			expected += triga_trainer_gradient(trainer, index)[i] * direction[i];
		slope = loss_with(trainer, net, parameter.name, direction, 0.004f, batch);
		slope -= loss_with(trainer, net, parameter.name, direction, -0.004f, batch);
		slope /= 0.008;
		if (!(fabs(slope - expected) < 1e-4 + 3e-3 * fabs(slope)))
			fail_msg("%s has a slope of %g, not %g", parameter.name, slope, expected);
	}
}

static void a_convolutional_net_follows_differences_in_both_modes(void **state)
{
	struct triga_net *net = new_net(1);
	const struct triga_value *x = net_input(net, "x", "float32[?,6,6,2]");
	struct triga_trainer *trainer;

	x = triga_net_add_conv(net, "conv", x, TRIGA_LAYER(.channels = 4, .kernel = { 3 }));
	x = triga_net_add_activation(net, "silu", triga_net_add_batch_norm(net, "norm", x, NULL));
	x = triga_net_add_deconv(net, "up", x,
				 TRIGA_LAYER(.channels = 3, .kernel = { 2 }, .stride = { 2 }));
	x = triga_net_add_depthwise(net, "depth", x, TRIGA_LAYER(.kernel = { 3 }, .same = 1));
	x = triga_net_add_activation(net, "tanh", triga_net_add_batch_norm(net, "again", x, NULL));
	end_with_labels(net, triga_net_add_global_pool(net, x));
	trainer = trainer_of(net, STILL);
	expect_slopes(trainer, net, FOUR);
	triga_trainer_set_training(trainer, false);
	expect_slopes(trainer, net, FOUR);
	triga_trainer_destroy(trainer);
}

static void a_transformer_follows_differences(void **state)
{
	static const int64_t ids[] = { 1, 4, 1, 0, 2, 3 }, next[] = { 4, 1, 0, 2, 3, 3 };
	struct triga_net *net = new_net(1);
	const struct triga_value *x = net_input(net, "ids", "int64[?,?]"), *y;
	struct triga_trainer *trainer;

	x = triga_net_add_embedding(net, "words", x, 5, 6);
	y = triga_net_add_attention(net, "self", triga_net_add_layer_norm(net, "norm", x, NULL),
				    NULL, NULL, TRIGA_LAYER(.heads = 2, .causal = 1));
	x = triga_graph_add_binary(triga_net_graph(net), TRIGA_ADD, x, y);
	y = triga_net_add_parameter(net, "memory", TRIGA_SHAPE(2, 4, 3), NULL, 1);
	x = triga_net_add_attention(net, "cross", x, y,
				    triga_net_add_parameter(net, "mask", TRIGA_SHAPE(4), NULL, 1),
				    TRIGA_LAYER(.heads = 3));
	x = triga_net_add_linear(net, "last", x, TRIGA_LAYER(.channels = 5));
	triga_graph_add_output(triga_net_graph(net), x);
	expect_success(triga_net_set_loss(
		net,
		triga_net_add_cross_entropy(net, x, net_input(net, "next", "int64[?,?]"), 0.1f)));
	trainer = trainer_of(net, STILL);
	expect_slopes(trainer, net,
		      BATCH(FIELD(TRIGA_INT64, ids, 2, 3), FIELD(TRIGA_INT64, next, 2, 3)));
	triga_trainer_destroy(trainer);
}

static void it_learns_and_exports_what_it_evaluates(void **state)
{
	struct triga_net *net = small_classifier(1, 0.2f);
	struct triga_trainer *trainer =
		trainer_of(net, TRAINING(.optimiser = TRIGA_OPTIMISER_ADAM, .rate = 0.02));
	struct triga_metrics metrics;
	struct triga_model *model;
	float expected[12], y[12];

	assert_true(make_step(trainer, FOUR).loss > 0.7);
	for (int step = 0; step < 40; step++)
		make_step(trainer, FOUR);
	metrics = evaluation(trainer, FOUR);
	assert_true(metrics.loss < 0.05 && metrics.accuracy == 1 && isnan(metrics.gradient_norm));
	assert_int_equal(metrics.samples, 4);
	assert_int_equal(metrics.steps, 41);
	memcpy(expected, first_output(trainer), sizeof(expected));
	assert_true(evaluation(trainer, BATCH(PICTURES(4), LABELS(2, 0, 0, 2))).accuracy == 0.75);
	model = export_of(net);
	make_step(trainer, FOUR);
	triga_trainer_destroy(trainer);
	assert_int_equal(triga_graph_input_count(triga_model_graph(model)), 1);
	run_model(model, PICTURES(4), y, 12);
	assert_true(floats_are_close(y, expected, 12));
	triga_model_destroy(model);
}

static void an_evaluation_changes_nothing_and_may_lack_labels(void **state)
{
	struct triga_net *net = small_classifier(1, 0.5f);
	struct triga_trainer *trainer = trainer_of(net, NULL);
	uint64_t digest = net_digest(net);
	struct triga_field output;
	float expected[12];

	assert_true(triga_trainer_output(trainer, 0, &output) < 0);
	evaluation(trainer, FOUR);
	memcpy(expected, first_output(trainer), sizeof(expected));
	assert_true(isnan(evaluation(trainer, BATCH(PICTURES(3))).loss));
	expect_near(first_output(trainer), expected, 9);
	assert_true(triga_trainer_output(trainer, 1, &output) < 0);
	assert_int_equal(net_digest(net), digest);
	assert_int_equal(triga_trainer_steps(trainer), 0);
	assert_null(triga_trainer_gradient(trainer, 0));
	triga_trainer_destroy(trainer);
}

static void steps_in_evaluation_keep_statistics_and_drop_nothing(void **state)
{
	struct triga_net *net = small_classifier(1, 0.5f);
	struct triga_trainer *trainer = trainer_of(net, TRAINING(.rate = 0.01));
	double loss = evaluation(trainer, FOUR).loss;

	triga_trainer_set_training(trainer, false);
	expect_number(make_step(trainer, FOUR).loss, loss);
	assert_true(evaluation(trainer, FOUR).loss < loss);
	expect_near(parameter_called(net, "norm.mean").data, FLOATS(0, 0, 0, 0));
	triga_trainer_set_training(trainer, true);
	make_step(trainer, FOUR);
	assert_true(parameter_called(net, "norm.mean").data[0] != 0);
	triga_trainer_destroy(trainer);
}

static void frozen_parameters_stay(void **state)
{
	struct triga_net *net = small_classifier(1, 0);
	struct triga_trainer *trainer =
		trainer_of(net, TRAINING(.rate = 0.1, .momentum = 0.9, .weight_decay = 0.1));
	const float *weight = parameter_called(net, "conv.weight").data;
	const float *variance = parameter_called(net, "norm.variance").data;
	float old_weight, old_variance;
	double loss;

	make_step(trainer, FOUR);
	old_weight = *weight;
	old_variance = *variance;
	expect_failure(triga_net_freeze(net, "norn.*", true), -ENOENT, "norn.*");
	assert_int_equal(triga_net_freeze(net, "*", true), 7);
	assert_int_equal(triga_net_freeze(net, "la?t.[wb]*", false), 2);
	assert_true(parameter_called(net, "norm.mean").is_frozen);
	loss = evaluation(trainer, FOUR).loss;
	expect_number(make_step(trainer, FOUR).loss, loss);
	assert_true(evaluation(trainer, FOUR).loss != loss);
	assert_true(*weight == old_weight && *variance == old_variance);
	assert_int_equal(triga_net_freeze(net, "*", false), 7);
	make_step(trainer, FOUR);
	assert_true(*weight != old_weight && *variance != old_variance);
	triga_trainer_destroy(trainer);
}

static void a_frozen_parameter_may_be_written(void **state)
{
	struct triga_net *net = small_classifier(1, 0);
	struct triga_trainer *trainer = trainer_of(net, STILL);
	static const float zeros[3 * 36];

	assert_int_equal(triga_net_freeze(net, "last.*", true), 2);
	make_step(trainer, FOUR);
	evaluation(trainer, FOUR);
	write_parameter(net, "last.weight", zeros, LENGTH(zeros));
	write_parameter(net, "last.bias", zeros, 3);
	expect_number(make_step(trainer, FOUR).loss, logf(3));
	expect_number(evaluation(trainer, FOUR).loss, logf(3));
	expect_failure(triga_net_write(net, "last.bias", zeros, 16), -EINVAL, "last.bias");
	expect_failure(triga_net_write(net, "lost.bias", zeros, 12), -ENOENT, "lost.bias");
	triga_trainer_destroy(trainer);
}

/* The second trainer changes the weights behind the first one's back. */
static void batch_sizes_may_change(void **state)
{
	static const int32_t labels[32] = { 2, 0, 1, 2 };
	struct triga_net *net = small_classifier(1, 0), *twin = small_classifier(1, 0);
	struct triga_trainer *trainer = trainer_of(net, TRAINING(.rate = 0.1)), *watcher;

	expect_success(triga_trainer_create(twin, TRAINING(), &watcher));
	for (int step = 0; step < 14; step++) {
		int size = step < 4 ? 4 - step % 2 : step * 5 % 11 + 1;
		const struct triga_batch *batch =
			BATCH(PICTURES(size), FIELD(TRIGA_INT32, labels, size));
		struct triga_trainer *fresh;

		expect_success(triga_trainer_create(twin, TRAINING(.rate = 0.1), &fresh));
		assert_true(make_step(trainer, batch).loss == make_step(fresh, batch).loss);
		assert_int_equal(net_digest(net), net_digest(twin));
		assert_true(evaluation(trainer, FOUR).loss == evaluation(watcher, FOUR).loss);
		triga_trainer_destroy(fresh);
	}
	triga_trainer_destroy(trainer);
	triga_trainer_destroy(watcher);
	triga_net_destroy(twin);
}

static const char *file_of(void *text, size_t item)
{
	sprintf(text, "picture%zu.png", item);
	return text;
}

static void expect_no_step(struct triga_batch *batch, int code, const char *message)
{
	struct triga_net *nets[] = { small_classifier(1, 0.5f), small_classifier(1, 0.5f) };
	struct triga_trainer *trainers[2];
	char name[32];

	batch->name = file_of;
	batch->user = name;
	for (int i = 0; i < 2; i++) {
		trainers[i] = trainer_of(nets[i], TRAINING(.optimiser = TRIGA_OPTIMISER_ADAM));
		make_step(trainers[i], FOUR);
		if (i)
			expect_failure(triga_trainer_step(trainers[i], batch, NULL), code, message);
		make_step(trainers[i], FOUR);
	}
	assert_int_equal(net_digest(nets[0]), net_digest(nets[1]));
	triga_trainer_destroy(trainers[0]);
	triga_trainer_destroy(trainers[1]);
}

static void a_label_out_of_range_is_named(void **state)
{
	struct triga_trainer *trainer = trainer_of(small_classifier(1, 0), NULL);

	expect_no_step(BATCH(PICTURES(4), LABELS(2, 0, 3, 2)), -ERANGE, "picture2.png");
	expect_no_step(BATCH(PICTURES(4), LABELS(2, -1, 1, 2)), -ERANGE, "picture1.png");
	expect_failure(triga_trainer_evaluate(trainer, BATCH(PICTURES(2), LABELS(0, 77)), NULL),
		       -ERANGE, "77");
	triga_trainer_destroy(trainer);
}

static void a_loss_that_is_not_finite_changes_nothing(void **state)
{
	float x[2 * 72] = { [100] = NAN };

	expect_no_step(BATCH(REALS(x, 2, 6, 6, 2), LABELS(0, 1)), -EDOM, "loss");
	x[100] = INFINITY;
	expect_no_step(BATCH(REALS(x, 2, 6, 6, 2), LABELS(0, 1)), -EDOM, "loss");
}

/* The root of 0 is finite, but its slope is not. */
static void a_gradient_that_is_not_finite_is_named(void **state)
{
	struct triga_net *net = new_net(0);
	const struct triga_value *x = net_input(net, "x", "float32[?,2]");
	struct triga_trainer *trainer;
	uint64_t digest;

	x = triga_net_add_linear(net, "a", x, TRIGA_LAYER(.channels = 1, .no_bias = 1));
	end_with_squares(net, triga_graph_add_unary(triga_net_graph(net), TRIGA_SQRT, x));
	trainer = trainer_of(net, TRAINING(.clip_value = 1));
	digest = net_digest(net);
	expect_failure(triga_trainer_step(trainer, BATCH(REALS(((float[]){ 0, 0 }), 1, 2)), NULL),
		       -EDOM, "a.weight");
	assert_int_equal(net_digest(net), digest);
	triga_trainer_destroy(trainer);
}

static void unfit_batches_are_refused(void **state)
{
	expect_no_step(BATCH(PICTURES(4)), -ENODATA, "labels");
	expect_no_step(BATCH(PICTURES(2), LABELS(0)), -EINVAL, "");
	expect_no_step(BATCH(PICTURES(1), LABELS(0, 1)), -EINVAL, "");
	expect_no_step(BATCH(PICTURES(1), REALS(noise(), 1)), -EINVAL, "labels");
	expect_no_step(BATCH(REALS(noise(), 1, 6, 5, 2), LABELS(0)), -EINVAL, "\"x\"");
	expect_no_step(BATCH(REALS(noise(), 1, 72), LABELS(0)), -EINVAL, "\"x\"");
	expect_no_step(BATCH(REALS(NULL, 1, 6, 6, 2), LABELS(0)), -EINVAL, "");
	expect_no_step(BATCH(PICTURES(ANY), LABELS(0)), -EINVAL, "");
	expect_no_step(BATCH(PICTURES(0), FIELD(TRIGA_INT32, noise(), 0)), -EINVAL, "");
	expect_no_step(BATCH({ TRIGA_FLOAT32, 0, { 99 }, noise() }, LABELS(0)), -EINVAL, "");
	expect_no_step(TRIGA_OPTIONS(triga_batch, NULL, 2), -EINVAL, "");
}

static void an_op_without_a_gradient_is_named_unless_frozen(void **state)
{
	struct triga_cumulate_attrs products = { .product = 1 };
	const struct triga_batch *batch = BATCH(REALS(noise(), 2, 3));
	struct triga_net *net = new_net(0);
	struct triga_graph *graph = triga_net_graph(net);
	const struct triga_value *x = net_input(net, "x", "float32[?,3]");
	struct triga_trainer *trainer;

	x = triga_net_add_linear(net, "a", x, TRIGA_LAYER(.channels = 3));
	triga_graph_set_origin(graph, "running", "CumProd");
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_CUMULATE, &products, x,
			   triga_graph_add_ints(graph, INTS(1)));
	end_with_squares(net, triga_net_add_linear(net, "b", x, TRIGA_LAYER(.channels = 3)));
	trainer = trainer_of(net, NULL);
	expect_failure(triga_trainer_step(trainer, batch, NULL), -EOPNOTSUPP,
		       "node \"running\" (CumProd)");
	assert_int_equal(triga_net_freeze(net, "a.*", true), 2);
	make_step(trainer, batch);
	triga_trainer_destroy(trainer);
}

static void a_net_without_a_loss_is_only_evaluated(void **state)
{
	const struct triga_batch *batch = BATCH(REALS(noise(), 2, 3));
	struct triga_net *net = new_net(0);
	const struct triga_value *x = net_input(net, "x", "float32[?,3]");
	struct triga_trainer *trainer;

	triga_graph_add_output(triga_net_graph(net),
			       triga_net_add_linear(net, "a", x, TRIGA_LAYER(.channels = 3)));
	trainer = trainer_of(net, NULL);
	assert_true(isnan(evaluation(trainer, batch).loss));
	expect_failure(triga_trainer_step(trainer, batch, NULL), -EINVAL, "loss");
	expect_null(triga_net_add_parameter(net, "late", TRIGA_SHAPE(1), NULL, 1), "trainer");
	triga_trainer_destroy(trainer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_convolutional_net_follows_differences_in_both_modes),
		cmocka_unit_test(a_transformer_follows_differences),
		cmocka_unit_test(it_learns_and_exports_what_it_evaluates),
		cmocka_unit_test(an_evaluation_changes_nothing_and_may_lack_labels),
		cmocka_unit_test(steps_in_evaluation_keep_statistics_and_drop_nothing),
		cmocka_unit_test(frozen_parameters_stay),
		cmocka_unit_test(a_frozen_parameter_may_be_written),
		cmocka_unit_test(batch_sizes_may_change),
		cmocka_unit_test(a_label_out_of_range_is_named),
		cmocka_unit_test(a_loss_that_is_not_finite_changes_nothing),
		cmocka_unit_test(a_gradient_that_is_not_finite_is_named),
		cmocka_unit_test(unfit_batches_are_refused),
		cmocka_unit_test(an_op_without_a_gradient_is_named_unless_frozen),
		cmocka_unit_test(a_net_without_a_loss_is_only_evaluated),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
