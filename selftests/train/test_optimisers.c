// SPDX-License-Identifier: MIT
/* Update rules, clipping and schedules, against the formulas in PyTorch's manual. */
#include "nets.h"

#define COUNT 19 /* more than two vectors */
#define STEPS 6

/* The gradient of the parameters "first" and "second", in a row, is the batch's one sample. */
static struct triga_net *linear_loss(void)
{
	struct triga_net *net = new_net(0);
	struct triga_graph *graph = triga_net_graph(net);
	const struct triga_value *x = net_input(net, "x", "float32[1,19]"), *first, *second, *y;

	first = triga_net_add_parameter(net, "first", TRIGA_SHAPE(COUNT - 2), noise(), 0);
	second = triga_net_add_parameter(net, "second", TRIGA_SHAPE(2), noise() + COUNT - 2, 0);
	y = TRIGA_ADD_NODE(graph, TRIGA_OP_CONCAT, &(struct triga_concat_attrs){ 0 }, first,
			   second);
	y = triga_graph_add_binary(graph, TRIGA_MUL, x, y);
	triga_graph_add_output(graph, y);
	expect_success(triga_net_set_loss(
		net, TRIGA_ADD_NODE(graph, TRIGA_OP_REDUCE, &(struct triga_reduce_attrs){ 0 }, y)));
	return net;
}

static const float *gradient_at(int step)
{
	return noise() + (step + 1) * COUNT;
}

struct state {
	double weight;
	double mean;
	double square;
};

static void update(const struct triga_trainer_options *options, int step, double gradient,
		   struct state *state)
{
	double beta1 = options->beta1 ?: 0.9, beta2 = options->beta2 ?: 0.999;
	double rate = options->rate ?: 0.001, mean, deviation;

	if (options->clip_value)
		gradient = fmax(fmin(gradient, options->clip_value), -options->clip_value);
	if (options->optimiser == TRIGA_OPTIMISER_ADAMW)
		state->weight -= rate * options->weight_decay * state->weight;
	else
		gradient += options->weight_decay * state->weight;
	if (options->optimiser == TRIGA_OPTIMISER_SGD) {
		state->mean = options->momentum * state->mean + gradient;
		state->weight -= rate * state->mean;
		return;
	}
	state->mean = beta1 * state->mean + (1 - beta1) * gradient;
	state->square = beta2 * state->square + (1 - beta2) * gradient * gradient;
	mean = state->mean / (1 - pow(beta1, step + 1));
	deviation = sqrt(state->square / (1 - pow(beta2, step + 1)));
	state->weight -= rate * mean / (deviation + (options->epsilon ?: 1e-8));
}

static void expect_formula(const struct triga_trainer_options *options)
{
	struct triga_net *net = linear_loss();
	struct triga_trainer *trainer = trainer_of(net, options);
	struct state states[COUNT] = { 0 };
	float expected[COUNT];

	for (int i = 0; i < COUNT; i++)
		states[i].weight = noise()[i];
	for (int step = 0; step < STEPS; step++) {
		const float *gradient = gradient_at(step);
		struct triga_metrics metrics = make_step(trainer, BATCH(REALS(gradient, 1, COUNT)));
		double norm = 0, loss = 0, factor;

		for (int i = 0; i < COUNT; i++) {
			norm = hypot(norm, gradient[i]);
			loss += gradient[i] * states[i].weight;
		}
		factor = options->clip_norm ? fmin(options->clip_norm / norm, 1) : 1;
		for (int i = 0; i < COUNT; i++) {
			update(options, step, gradient[i] * factor, &states[i]);
			expected[i] = states[i].weight;
		}
		assert_int_equal(metrics.steps, step + 1);
		expect_number(metrics.loss, loss);
		expect_number(metrics.gradient_norm, norm);
		expect_near(parameter_called(net, "first").data, expected, COUNT - 2);
		expect_near(parameter_called(net, "second").data, expected + COUNT - 2, 2);
	}
	triga_trainer_destroy(trainer);
}

static void sgd(void **state)
{
	expect_formula(TRAINING());
	expect_formula(TRAINING(.rate = 0.1, .weight_decay = 0.2));
	expect_formula(TRAINING(.rate = 0.1, .momentum = 0.8, .weight_decay = 0.2));
}

static void adam(void **state)
{
	expect_formula(TRAINING(.optimiser = TRIGA_OPTIMISER_ADAM, .rate = 0.1));
	expect_formula(TRAINING(.optimiser = TRIGA_OPTIMISER_ADAM, .rate = 0.1, .beta1 = 0.5,
				.beta2 = 0.7, .epsilon = 0.3, .weight_decay = 0.2));
}

static void adamw(void **state)
{
	expect_formula(TRAINING(.optimiser = TRIGA_OPTIMISER_ADAMW));
	expect_formula(TRAINING(.optimiser = TRIGA_OPTIMISER_ADAMW, .rate = 0.1, .epsilon = 0.3,
				.weight_decay = 0.2));
}

static void clipping(void **state)
{
	expect_formula(TRAINING(.rate = 0.1, .clip_norm = 100));
	expect_formula(TRAINING(.rate = 0.1, .clip_norm = 1, .weight_decay = 0.2));
	expect_formula(TRAINING(.rate = 0.1, .clip_value = 0.3));
	expect_formula(TRAINING(.optimiser = TRIGA_OPTIMISER_ADAM, .rate = 0.1, .clip_norm = 1,
				.clip_value = 0.2));
}

/* Their squares are beyond float32, but they are finite. */
static void huge_gradients_are_clipped(void **state)
{
	static const float gradient[COUNT] = { 3e25f, 4e25f };
	struct triga_trainer *trainer = trainer_of(linear_loss(), TRAINING(.clip_norm = 1));

	expect_number(make_step(trainer, BATCH(REALS(gradient, 1, COUNT))).gradient_norm, 5e25f);
	expect_near(triga_trainer_gradient(trainer, 0), (const float[]){ 0.6f, 0.8f, 0 }, 3);
	triga_trainer_destroy(trainer);
}

/* Clipping changes a gradient in place, so each step must write even a constant one again. */
static void constant_gradients_are_clipped_once(void **state)
{
	struct triga_net *net = new_net(0);
	const struct triga_value *x = net_input(net, "x", "float32[1]");
	struct triga_trainer *trainer;

	for (int i = 0; i < 4; i++)
		x = triga_graph_add_binary(triga_net_graph(net), TRIGA_ADD, x,
					   triga_net_add_parameter(net, (char[]){ 'a' + i, 0 },
								   TRIGA_SHAPE(1), NULL, 0));
	expect_success(triga_net_set_loss(net, x));
	trainer = trainer_of(net, TRAINING(.rate = 1, .clip_norm = 1));
	for (int step = 0; step < 3; step++)
		expect_number(make_step(trainer, BATCH(REALS(noise(), 1))).gradient_norm, 2);
	expect_near(parameter_called(net, "d").data, FLOATS(-1.5f));
	triga_trainer_destroy(trainer);
}

/* Adam's first update of a number is the rate, whatever its gradient. */
static void a_thawed_parameter_counts_its_own_steps(void **state)
{
	struct triga_net *net = linear_loss();
	struct triga_trainer *trainer =
		trainer_of(net, TRAINING(.optimiser = TRIGA_OPTIMISER_ADAM, .rate = 0.1));
	const float *second = parameter_called(net, "second").data;

	assert_int_equal(triga_net_freeze(net, "second", true), 1);
	make_step(trainer, BATCH(REALS(gradient_at(0), 1, COUNT)));
	assert_memory_equal(second, noise() + COUNT - 2, 2 * sizeof(float));
	assert_null(triga_trainer_gradient(trainer, 1));
	assert_int_equal(triga_net_freeze(net, "second", false), 1);
	make_step(trainer, BATCH(REALS(gradient_at(1), 1, COUNT)));
	expect_number(second[1], noise()[COUNT - 1] - copysignf(0.1f, gradient_at(1)[COUNT - 1]));
	triga_trainer_destroy(trainer);
}

/* Its two states are the sum of the gradients, and the number of updates. */
static int own_rule(void *user, const struct triga_update *update)
{
	assert_int_equal(update->size, sizeof(*update));
	assert_string_equal(update->name, update->count == 2 ? "second" : "first");
	for (size_t i = 0; i < update->count; i++) {
		assert_int_equal(update->state[update->count + i]++, update->step);
		update->state[i] += update->gradient[i];
		update->weights[i] = update->state[i] * (float)update->rate;
	}
	return *(int *)user ? triga_fail(*(int *)user, "the rule gives up") : 0;
}

static void a_users_rule_has_its_state(void **state)
{
	struct triga_net *net = linear_loss();
	int failure = 0;
	struct triga_trainer *trainer =
		trainer_of(net, TRAINING(.optimiser = TRIGA_OPTIMISER_CUSTOM, .update = own_rule,
					 .user = &failure, .state_count = 2, .rate = 0.5));
	const struct triga_batch *batch = BATCH(REALS(gradient_at(1), 1, COUNT));

	make_step(trainer, BATCH(REALS(gradient_at(0), 1, COUNT)));
	make_step(trainer, batch);
	expect_number(parameter_called(net, "first").data[5],
		      (gradient_at(0)[5] + gradient_at(1)[5]) / 2);
	failure = -EIO;
	expect_failure(triga_trainer_step(trainer, batch, NULL), -EIO, "the rule gives up");
	assert_true(triga_trainer_save(trainer, NULL, "/nonexistent/checkpoint") < 0);
	assert_true(message_holds("half"));
	triga_trainer_destroy(trainer);
}

static void expect_rates(const struct triga_trainer_options *options, const float *rates,
			 size_t count)
{
	static const float gradient[COUNT] = { 1 };
	struct triga_net *net = linear_loss();
	struct triga_trainer *trainer = trainer_of(net, options);
	float weight = noise()[0];

	for (size_t step = 0; step < count; step++) {
		expect_number(make_step(trainer, BATCH(REALS(gradient, 1, COUNT))).rate,
			      rates[step]);
		weight -= rates[step];
		expect_number(parameter_called(net, "first").data[0], weight);
	}
	triga_trainer_destroy(trainer);
}

static double own_rate(void *user, uint64_t step)
{
	return *(double *)user / (double)(step + 1);
}

static void schedules(void **state)
{
	expect_rates(TRAINING(.rate = 1, .warmup_steps = 4), FLOATS(0.25f, 0.5f, 0.75f, 1, 1));
	expect_rates(TRAINING(.rate = 1, .schedule = TRIGA_RATE_STEP, .period = 2),
		     FLOATS(1, 1, 0.1f, 0.1f, 0.01f));
	expect_rates(TRAINING(.rate = 2, .schedule = TRIGA_RATE_STEP, .period = 1, .factor = 0.5,
			      .warmup_steps = 2),
		     FLOATS(1, 2, 2, 1, 0.5f));
	expect_rates(TRAINING(.rate = 1, .schedule = TRIGA_RATE_COSINE, .period = 3),
		     FLOATS(1, 0.75f, 0.25f, 0, 0));
	expect_rates(TRAINING(.rate = 2, .schedule = TRIGA_RATE_COSINE, .period = 2, .factor = 0.1,
			      .warmup_steps = 2),
		     FLOATS(1, 2, 2, 1.1f, 0.2f, 0.2f));
	expect_rates(TRAINING(.schedule = TRIGA_RATE_CUSTOM, .rate_at = own_rate,
			      .user = &(double){ 6 }),
		     FLOATS(6, 3, 2));
}

static void a_rate_that_is_no_number_changes_nothing(void **state)
{
	struct triga_net *net = linear_loss();
	struct triga_trainer *trainer =
		trainer_of(net, TRAINING(.schedule = TRIGA_RATE_CUSTOM, .rate_at = own_rate,
					 .user = &(double){ NAN }));
	uint64_t digest = net_digest(net);

	assert_true(triga_trainer_step(trainer, BATCH(REALS(noise(), 1, COUNT)), NULL) < 0);
	assert_true(message_holds("rate"));
	assert_int_equal(net_digest(net), digest);
	triga_trainer_destroy(trainer);
}

static void bad_options_are_named(void **state)
{
	const struct {
		const char *name;
		const struct triga_trainer_options *options;
	} cases[] = {
		{ "optimiser", TRAINING(.optimiser = 4) },
		{ "schedule", TRAINING(.schedule = 4) },
		{ "rate", TRAINING(.rate = -1) },
		{ "rate", TRAINING(.rate = NAN) },
		{ "rate", TRAINING(.rate = INFINITY) },
		{ "momentum", TRAINING(.momentum = -0.5) },
		{ "momentum", TRAINING(.optimiser = TRIGA_OPTIMISER_ADAM, .momentum = 0.9) },
		{ "beta1", TRAINING(.beta1 = 0.9) },
		{ "beta1", TRAINING(.optimiser = TRIGA_OPTIMISER_ADAM, .beta1 = 1) },
		{ "beta2", TRAINING(.optimiser = TRIGA_OPTIMISER_ADAMW, .beta2 = 1) },
		{ "epsilon", TRAINING(.epsilon = 1e-3) },
		{ "weight_decay", TRAINING(.weight_decay = -1) },
		{ "clip_norm", TRAINING(.clip_norm = -1) },
		{ "clip_value", TRAINING(.clip_value = NAN) },
		{ "update", TRAINING(.optimiser = TRIGA_OPTIMISER_CUSTOM) },
		{ "update", TRAINING(.update = own_rule) },
		{ "state_count", TRAINING(.state_count = 1) },
		{ "state_count", TRAINING(.optimiser = TRIGA_OPTIMISER_CUSTOM, .update = own_rule,
					  .state_count = TRIGA_MAX_OPTIMISER_STATES + 1) },
		{ "period", TRAINING(.schedule = TRIGA_RATE_COSINE) },
		{ "period", TRAINING(.period = 5) },
		{ "factor", TRAINING(.factor = 0.5) },
		{ "rate_at", TRAINING(.schedule = TRIGA_RATE_CUSTOM) },
		{ "rate_at", TRAINING(.rate_at = own_rate) },
		{ "warm-up",
		  TRAINING(.schedule = TRIGA_RATE_CUSTOM, .rate_at = own_rate, .warmup_steps = 1) },
	};
	struct triga_net *net = linear_loss();
	struct triga_trainer *trainer;

	for (size_t i = 0; i < LENGTH(cases); i++)
		assert_true(triga_trainer_create(net, cases[i].options, &trainer) < 0 &&
			    message_holds(cases[i].name));
	triga_net_destroy(net);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sgd),
		cmocka_unit_test(adam),
		cmocka_unit_test(adamw),
		cmocka_unit_test(clipping),
		cmocka_unit_test(huge_gradients_are_clipped),
		cmocka_unit_test(constant_gradients_are_clipped_once),
		cmocka_unit_test(a_thawed_parameter_counts_its_own_steps),
		cmocka_unit_test(a_users_rule_has_its_state),
		cmocka_unit_test(schedules),
		cmocka_unit_test(a_rate_that_is_no_number_changes_nothing),
		cmocka_unit_test(bad_options_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
