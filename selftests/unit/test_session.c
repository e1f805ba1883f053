// SPDX-License-Identifier: MIT
/* Sessions: runs, partial runs, the plan cache, failures and memory. */
#include "sessions.h"

static void expect_no_output(struct triga_session *session)
{
	float room[64];

	expect_failure(triga_tensor_read(triga_session_output_at(session, 0), room, sizeof(room),
					 TRIGA_LAYOUT_DECLARED),
		       -ENODATA, "no data until a run succeeds");
}

static void run_chain(struct triga_session *session, size_t count)
{
	float *x = seeded_floats(count, count), *y = seeded_floats(count, count);

	for (size_t i = 0; i < count; i++)
		y[i] = (1 - x[i]) * x[i];
	feed_floats(session, "x", TRIGA_SHAPE(count), x, count);
	expect_success(triga_session_run(session));
	expect_output(session, "y", y, count);
	free(x);
	free(y);
}

static void inputs_keep_their_data(void **state)
{
	struct triga_session *session = session_of(chain_model(), NULL);

	feed_floats(session, NULL, TRIGA_SHAPE(3), FLOATS(1, 2, 3));
	for (int run = 0; run < 2; run++) {
		expect_success(triga_session_run(session));
		expect_output(session, NULL, FLOATS(0, -2, -6));
	}
	triga_session_destroy(session);
	triga_session_destroy(NULL);
}

static void every_mode_gives_the_result(void **state)
{
	static const char *const devices[] = { "auto", "reference" };

	for (unsigned int i = 0; i < LENGTH(devices) * 4; i++) {
		struct triga_session *session = session_of(
			convnet_model(),
			SESSION_OPTIONS(.runtime_options =
						RUNTIME_OPTIONS(.devices = devices[i / 4]),
					.precision = i % 2, .memory = i / 2 % 2, .strict = 1));

		assert_true(convnet_agrees(session, 9, 7));
		assert_true(convnet_agrees(session, 1, 1));
		triga_session_destroy(session);
	}
}

static void look_ups_list_the_names(void **state)
{
	struct triga_session *session = session_of(nonzero_model(), NULL);

	assert_int_equal(triga_session_input_count(session), 1);
	assert_int_equal(triga_session_output_count(session), 2);
	assert_ptr_equal(triga_session_output(session, "negated"),
			 triga_session_output_at(session, 1));
	expect_null(triga_session_input(session, "z"),
		    "net: no input is called \"z\"; the inputs are \"x\"");
	expect_null(triga_session_output(session, NULL),
		    "net: name one of the outputs: \"picked\", \"negated\"");
	expect_null(triga_session_input_at(session, 1), "net: there is no input 1");
	expect_null(triga_session_output_at(session, 2), "net: there is no output 2");
	triga_session_destroy(session);
}

static void refuses_bad_options(void **state)
{
	const struct {
		const struct triga_session_options *options;
		int code;
		const char *message;
	} cases[] = {
		{ SESSION_OPTIONS(.outputs = NAMES("z")), -ENOENT, "no tensor is called \"z\"" },
		{ SESSION_OPTIONS(.inputs = NAMES("z")), -ENOENT, "no tensor is called \"z\"" },
		{ SESSION_OPTIONS(.inputs = NAMES("one")), -EINVAL, "\"one\" is a constant" },
		{ SESSION_OPTIONS(.inputs = NAMES("x")), -EINVAL, "is an input already" },
		{ SESSION_OPTIONS(.inputs = NAMES("sum", "sum")), -EINVAL, "is an input already" },
		{ SESSION_OPTIONS(.outputs = NAMES(NULL)), -EINVAL, "no output to compute" },
		{ SESSION_OPTIONS(.precision = 3), -EINVAL, "3 is not a precision" },
		{ SESSION_OPTIONS(.memory = 2), -EINVAL, "2 is not a memory mode" },
		{ SESSION_OPTIONS(.runtime_options = RUNTIME_OPTIONS(.devices = "z")), -ENODEV,
		  "no device \"z\"" },
	};
	struct triga_model *model = chain_model();
	struct triga_session *session;

	for (size_t i = 0; i < LENGTH(cases); i++) {
		expect_failure(triga_session_create(model, cases[i].options, &session),
			       cases[i].code, cases[i].message);
		assert_memory_equal(triga_error(), "net: ", 5);
		assert_null(session);
	}
	expect_failure(triga_session_create(NULL, NULL, &session), -EINVAL, "needs a model");
	triga_model_destroy(model);
}

static void an_input_needs_a_shape_and_data(void **state)
{
	struct triga_session *session = session_of(chain_model(), NULL);

	expect_failure(triga_session_prepare(session), -EINVAL,
		       "net: input \"x\": the shape [?] is dynamic");
	expect_failure(triga_session_run(session), -ENODATA, "net: input \"x\": it has no data");
	run_chain(session, 2);
	expect_success(triga_tensor_resize(triga_session_input(session, "x"), TRIGA_SHAPE(1)));
	expect_failure(triga_session_run(session), -ENODATA, "it has no data");
	expect_no_output(session);
	triga_session_destroy(session);
}

static void runs_on_empty_tensors(void **state)
{
	struct triga_session *session = session_of(chain_model(), NULL);

	expect_success(triga_tensor_resize(triga_session_input(session, "x"), TRIGA_SHAPE(0)));
	expect_success(triga_session_run(session));
	expect_shape(triga_session_output(session, "y"), "[0]");
	run_chain(session, 0);
	run_chain(session, 1);
	triga_session_destroy(session);
}

static void preparing_gives_shapes_and_ends_stale_outputs(void **state)
{
	struct triga_session *session = session_of(chain_model(), NULL);
	struct triga_tensor *x = triga_session_input(session, "x");
	struct triga_tensor *y = triga_session_output(session, "y");

	expect_shape(y, "[?]");
	feed_floats(session, "x", TRIGA_SHAPE(2), FLOATS(2, 3));
	expect_success(triga_session_run(session));
	expect_success(triga_session_prepare(session));
	expect_floats(y, FLOATS(-2, -6));
	expect_success(triga_tensor_resize(x, TRIGA_SHAPE(5)));
	expect_floats(y, FLOATS(-2, -6));
	expect_success(triga_session_prepare(session));
	expect_shape(y, "[5]");
	expect_no_output(session);
	triga_session_destroy(session);
}

static void runs_only_what_is_wanted(void **state)
{
	struct triga_session *session =
		session_of(chain_model(), SESSION_OPTIONS(.outputs = NAMES("negated")));

	feed_floats(session, "x", TRIGA_SHAPE(2), FLOATS(2, 3));
	expect_success(triga_session_run(session));
	expect_output(session, "negated", FLOATS(-2, -3));
	assert_int_equal(triga_session_step_count(session), 1);
	triga_session_destroy(session);
}

static void gives_inner_tensors_in_the_declared_order(void **state)
{
	struct triga_session *session =
		session_of(convnet_model(), SESSION_OPTIONS(.outputs = NAMES("y", "conv")));
	float conv[CONVNET_OUT * 15], y[CONVNET_OUT];
	float *x = seeded_floats((size_t)CONVNET_IN * 15, 7);

	convnet_compute(x, 3, 5, conv, y);
	feed_floats(session, "x", TRIGA_SHAPE(1, CONVNET_IN, 3, 5), x, (size_t)CONVNET_IN * 15);
	expect_success(triga_session_run(session));
	expect_shape(triga_session_output(session, "conv"), "[1, 32, 3, 5]");
	expect_output(session, "conv", conv, LENGTH(conv));
	expect_output(session, "y", y, LENGTH(y));
	free(x);
	triga_session_destroy(session);
}

static void starts_from_an_inner_tensor(void **state)
{
	struct triga_session *session =
		session_of(chain_model(),
			   SESSION_OPTIONS(.inputs = NAMES("negated"), .outputs = NAMES("sum")));

	assert_false(triga_session_needs_input(session, 0));
	assert_true(triga_session_needs_input(session, 1));
	assert_false(triga_session_needs_input(session, 2));
	feed_floats(session, NULL, TRIGA_SHAPE(2), FLOATS(10, 20));
	expect_success(triga_session_run(session));
	expect_output(session, "sum", FLOATS(11, 21));
	triga_session_destroy(session);
}

static void a_fed_tensor_cuts_only_itself(void **state)
{
	struct triga_session *session =
		session_of(chain_model(), SESSION_OPTIONS(.inputs = NAMES("sum"),
							  .outputs = NAMES("y", "negated", "sum")));

	feed_floats(session, "x", TRIGA_SHAPE(2), FLOATS(2, 3));
	feed_floats(session, "sum", TRIGA_SHAPE(2), FLOATS(10, 100));
	expect_success(triga_session_run(session));
	expect_output(session, "y", FLOATS(20, 300));
	expect_output(session, "negated", FLOATS(-2, -3));
	expect_output(session, "sum", FLOATS(10, 100));
	triga_session_destroy(session);
}

static void a_fed_tensor_keeps_its_known_dimensions(void **state)
{
	struct triga_session *session =
		session_of(convnet_model(), SESSION_OPTIONS(.inputs = NAMES("conv")));

	expect_failure(triga_tensor_resize(triga_session_input(session, "conv"),
					   TRIGA_SHAPE(1, 8, 2, 2)),
		       -EINVAL, "net: input \"conv\": the model takes the shape [1, 32, ?, ?]");
	triga_session_destroy(session);
}

static void an_output_may_be_an_input_a_constant_or_a_duplicate(void **state)
{
	struct triga_session *session =
		session_of(chain_model(), SESSION_OPTIONS(.outputs = NAMES("x", "y", "one", "y")));

	for (int run = 2; run < 4; run++) {
		float x = (float)run;

		feed_floats(session, "x", TRIGA_SHAPE(1), FLOATS(x));
		expect_success(triga_session_run(session));
		expect_floats(triga_session_output_at(session, 0), FLOATS(x));
		expect_floats(triga_session_output_at(session, 1), FLOATS((1 - x) * x));
		expect_floats(triga_session_output_at(session, 2), FLOATS(1));
		expect_floats(triga_session_output_at(session, 3), FLOATS((1 - x) * x));
	}
	triga_session_destroy(session);
}

static void a_session_may_have_no_work(void **state)
{
	struct triga_session *session =
		session_of(chain_model(), SESSION_OPTIONS(.outputs = NAMES("one")));

	expect_success(triga_session_run(session));
	expect_output(session, "one", FLOATS(1));
	assert_int_equal(triga_session_step_count(session), 0);
	triga_session_destroy(session);
}

static void works_after_a_wrong_shape(void **state)
{
	struct triga_session *session =
		session_of(chain_model(), SESSION_OPTIONS(.inputs = NAMES("sum")));

	feed_floats(session, "x", TRIGA_SHAPE(2), FLOATS(2, 3));
	for (int round = 0; round < 2; round++) {
		feed_floats(session, "sum", TRIGA_SHAPE(3), FLOATS(1, 2, 3));
		expect_failure(triga_session_run(session), -EINVAL,
			       "net: node \"product\" (Mul): ");
		expect_no_output(session);
		expect_shape(triga_session_output(session, "y"), "[?]");
		feed_floats(session, "sum", TRIGA_SHAPE(2), FLOATS(4, 5));
		expect_success(triga_session_run(session));
		expect_output(session, "y", FLOATS(8, 15));
	}
	triga_session_destroy(session);
}

static void works_after_a_bad_index(void **state)
{
	struct triga_graph *graph = new_graph();
	struct triga_gather_attrs gather = { 0 };
	const struct triga_value *table, *index;
	struct triga_session *session;

	table = triga_graph_add_constant(graph, TRIGA_FLOAT32, TRIGA_SHAPE(3),
					 (const float[]){ 5, 6, 7 }, 0);
	index = triga_graph_add_input(graph, "index", TRIGA_INT64, TRIGA_SHAPE(1));
	triga_graph_set_origin(graph, "pick", "Gather");
	add_named_output(graph, TRIGA_ADD_NODE(graph, TRIGA_OP_GATHER, &gather, table, index), "y");
	session = session_of(model_of(graph), NULL);
	for (int64_t i = 0; i < 3; i++) {
		feed_ints(session, "index", NULL, INTS(i));
		expect_success(triga_session_run(session));
		expect_output(session, "y", FLOATS(5 + i));
		feed_ints(session, "index", NULL, INTS(3));
		assert_true(triga_session_run(session) < 0);
		assert_non_null(strstr(triga_error(), "net: node \"pick\" (Gather): "));
		expect_no_output(session);
	}
	triga_session_destroy(session);
}

static void the_cache_drops_the_plan_used_longest_ago(void **state)
{
	struct triga_session *session =
		session_of(chain_model(), SESSION_OPTIONS(.cached_plans = 2));
	const struct triga_step *kept;

	run_chain(session, 1);
	kept = triga_session_step(session, 0);
	for (size_t count = 2; count < 6; count++) {
		run_chain(session, count);
		run_chain(session, 1);
		assert_ptr_equal(triga_session_step(session, 0), kept);
		assert_int_equal(memory_of(session).plan_count, 2);
	}
	triga_session_destroy(session);
}

static void the_cache_is_bounded_by_default(void **state)
{
	for (uint32_t memory = TRIGA_MEMORY_NORMAL; memory <= TRIGA_MEMORY_LOW; memory++) {
		struct triga_session *session =
			session_of(chain_model(), SESSION_OPTIONS(.memory = memory));

		for (size_t count = 1; count < 20; count++)
			run_chain(session, count);
		assert_int_equal(memory_of(session).plan_count, memory ? 2 : 16);
		triga_session_destroy(session);
	}
}

static void sessions_share_packed_weights(void **state)
{
	struct triga_model *model = convnet_model();
	struct triga_session *first, *second;
	uint64_t weights;

	expect_success(triga_session_create(model, NULL, &first));
	second = session_of(model, NULL);
	assert_int_equal(memory_of(first).weights, 0);
	assert_true(convnet_agrees(first, 6, 6));
	weights = memory_of(first).weights;
	assert_true(weights >= sizeof(float) * 9 * CONVNET_IN * CONVNET_OUT);
	assert_true(convnet_agrees(second, 6, 6));
	assert_int_equal(memory_of(second).weights, weights);
	triga_session_destroy(first);
	assert_true(convnet_agrees(second, 6, 6));
	assert_int_equal(memory_of(second).weights, weights);
	triga_session_destroy(second);
}

static void trims_by_level(void **state)
{
	struct triga_session *session = session_of(convnet_model(), NULL);
	struct triga_memory_use use;
	float y[CONVNET_OUT];

	for (int width = 1; width <= 9; width++)
		assert_true(convnet_agrees(session, 4, width));
	expect_success(
		triga_tensor_read(triga_session_output(session, "y"), y, sizeof(y), TRIGA_NCHW));
	expect_failure(triga_session_trim(session, 101), -EINVAL, "from 0 to 100");
	expect_success(triga_session_trim(session, 0));
	assert_int_equal(memory_of(session).plan_count, 9);
	expect_success(triga_session_trim(session, 25));
	use = memory_of(session);
	assert_true(use.plan_count == 7 && use.scratch && use.plans);
	expect_success(triga_session_trim(session, 50));
	use = memory_of(session);
	assert_true(use.plan_count == 4 && !use.scratch && use.weights);
	expect_success(triga_session_trim(session, 99));
	assert_int_equal(memory_of(session).plan_count, 1);
	expect_success(triga_session_run(session));
	expect_success(triga_session_trim(session, 100));
	use = memory_of(session);
	assert_true(!use.plan_count && !use.plans && !use.scratch && !use.weights);
	assert_int_equal(use.tensors, sizeof(float) * (CONVNET_IN * 4 * 9 + CONVNET_OUT));
	assert_int_equal(triga_session_step_count(session), 0);

	expect_output(session, "y", y, LENGTH(y));
	expect_success(triga_session_run(session));
	expect_output(session, "y", y, LENGTH(y));
	triga_session_destroy(session);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(inputs_keep_their_data),
		cmocka_unit_test(every_mode_gives_the_result),
		cmocka_unit_test(look_ups_list_the_names),
		cmocka_unit_test(refuses_bad_options),
		cmocka_unit_test(an_input_needs_a_shape_and_data),
		cmocka_unit_test(runs_on_empty_tensors),
		cmocka_unit_test(preparing_gives_shapes_and_ends_stale_outputs),
		cmocka_unit_test(runs_only_what_is_wanted),
		cmocka_unit_test(gives_inner_tensors_in_the_declared_order),
		cmocka_unit_test(starts_from_an_inner_tensor),
		cmocka_unit_test(a_fed_tensor_cuts_only_itself),
		cmocka_unit_test(a_fed_tensor_keeps_its_known_dimensions),
		cmocka_unit_test(an_output_may_be_an_input_a_constant_or_a_duplicate),
		cmocka_unit_test(a_session_may_have_no_work),
		cmocka_unit_test(works_after_a_wrong_shape),
		cmocka_unit_test(works_after_a_bad_index),
		cmocka_unit_test(the_cache_drops_the_plan_used_longest_ago),
		cmocka_unit_test(the_cache_is_bounded_by_default),
		cmocka_unit_test(sessions_share_packed_weights),
		cmocka_unit_test(trims_by_level),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
