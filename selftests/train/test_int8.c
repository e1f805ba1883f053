// SPDX-License-Identifier: MIT
/* Training with the rounding of int8, and what that exports. */
#include "nets.h"

#define SAMPLES 8
#define LOGITS (3 * SAMPLES)
#define PICTURES REALS(noise(), SAMPLES, 6, 6, 2)
#define EIGHT BATCH(PICTURES, LABELS(2, 0, 1, 2, 1, 1, 0, 0))

static struct triga_net *quantised(struct triga_net *net)
{
	struct triga_net *result;

	expect_success(triga_net_quantize(net, &result));
	return result;
}

static struct triga_trainer *trained(struct triga_net *net, double rate, int steps)
{
	struct triga_trainer *trainer =
		trainer_of(net, TRAINING(.optimiser = TRIGA_OPTIMISER_ADAM, .rate = rate));

	while (steps--)
		make_step(trainer, EIGHT);
	return trainer;
}

/* As a share of the largest of @expected. */
static float worst_error(const float *actual, const float *expected)
{
	float error = 0, size = 0;

	for (int i = 0; i < LOGITS; i++) {
		assert_true(isfinite(actual[i]));
		error = fmaxf(error, fabsf(actual[i] - expected[i]));
		size = fmaxf(size, fabsf(expected[i]));
	}
	return error / size;
}

static void expect_integer_products(struct triga_model *model, int count)
{
	struct triga_session *session;

	expect_success(triga_session_create(model, ON("cpu"), &session));
	feed_floats(session, NULL, &PICTURES.shape, noise(), SAMPLES * 72);
	expect_success(triga_session_prepare(session));
	for (size_t i = 0; i < triga_session_step_count(session); i++) {
		const char *type = triga_step_type(triga_session_step(session, i));

		count -= !strcmp(type, "integer_conv") || !strcmp(type, "integer_matmul");
	}
	assert_int_equal(count, 0);
	triga_session_destroy(session);
}

static void expect_faithful_export(struct triga_net *net, int products)
{
	struct triga_trainer *floats = trained(net, 0.01, 40);
	uint64_t digest = net_digest(net);
	struct triga_net *rounding = quantised(net);
	struct triga_trainer *trainer = trained(rounding, 1e-30, 2);
	struct triga_model *model = export_of(rounding);
	float y[LOGITS];

	evaluation(floats, EIGHT);
	evaluation(trainer, EIGHT);
	assert_true(worst_error(first_output(trainer), first_output(floats)) > 1e-4f);
	assert_true(worst_error(first_output(trainer), first_output(floats)) < 0.05f);
	run_model(model, PICTURES, y, LOGITS);
	assert_true(worst_error(y, first_output(trainer)) < 0.02f);
	expect_integer_products(model, products);
	assert_int_equal(net_digest(net), digest);
	triga_model_destroy(model);
	triga_trainer_destroy(trainer);
	triga_trainer_destroy(floats);
}

static void a_classifier_exports_what_it_trained(void **state)
{
	expect_faithful_export(small_classifier(1, 0), 2);
}

static void so_does_a_residual_net(void **state)
{
	const struct triga_layer_options *wide =
		TRIGA_LAYER(.channels = 8, .kernel = { 3 }, .same = 1);
	struct triga_net *net = new_net(1);
	const struct triga_value *x = net_input(net, "x", "float32[?,6,6,2]"), *y;

	x = triga_net_add_activation(net, "relu6", triga_net_add_conv(net, "stem", x, wide));
	y = triga_net_add_batch_norm(net, "norm", triga_net_add_depthwise(net, "depth", x, wide),
				     NULL);
	y = triga_net_add_activation(net, "hard_swish", y);
	y = triga_net_add_conv(net, "mix", y, TRIGA_LAYER(.channels = 8));
	x = triga_graph_add_binary(triga_net_graph(net), TRIGA_ADD, x, y);
	x = triga_net_add_global_pool(net, triga_net_add_activation(net, "relu", x));
	end_with_labels(net, triga_net_add_linear(net, "last", x, TRIGA_LAYER(.channels = 3)));
	expect_faithful_export(net, 4);
}

static void it_learns_through_the_rounding(void **state)
{
	struct triga_net *net = small_classifier(1, 0.1f), *rounding = quantised(net);
	const float *weight = parameter_called(rounding, "conv.weight").data;
	float first = *weight;
	struct triga_trainer *trainer;

	triga_net_destroy(net);
	trainer = trained(rounding, 0.02, 60);
	assert_true(evaluation(trainer, EIGHT).loss < 0.1);
	assert_true(evaluation(trainer, EIGHT).accuracy == 1);
	assert_true(*weight != first);
	triga_trainer_destroy(trainer);
}

static void frozen_ranges_stay(void **state)
{
	struct triga_net *net = small_classifier(1, 0), *rounding = quantised(net);
	struct triga_trainer *trainer = trained(rounding, 1e-30, 1);
	const struct triga_batch *other = BATCH(REALS(((float[72]){ 21 }), 1, 6, 6, 2), LABELS(0));
	const float *range = parameter_called(rounding, "x.range").data;
	float highest = range[1];

	assert_true(highest > 0.99f && highest <= 1);
	assert_true(triga_net_freeze(rounding, "*.range", true) >= 2);
	make_step(trainer, other);
	assert_true(range[1] == highest);
	assert_true(triga_net_freeze(rounding, "*.range", false) >= 2);
	make_step(trainer, other);
	expect_number(range[1], 0.95f * highest + 0.05f * 21);
	triga_trainer_destroy(trainer);
	triga_net_destroy(net);
}

static void ranges_must_be_known_to_export(void **state)
{
	struct triga_net *net = small_classifier(1, 0), *rounding = quantised(net);
	struct triga_model *model;

	expect_failure(triga_net_export(rounding, &model), -ENODATA, "range");
	triga_net_destroy(rounding);
	triga_net_destroy(net);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_classifier_exports_what_it_trained),
		cmocka_unit_test(so_does_a_residual_net),
		cmocka_unit_test(it_learns_through_the_rounding),
		cmocka_unit_test(frozen_ranges_stay),
		cmocka_unit_test(ranges_must_be_known_to_export),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
