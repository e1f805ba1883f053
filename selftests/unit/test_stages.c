// SPDX-License-Identifier: MIT
/* Shapes that depend on data. */
#include "sessions.h"

static const struct triga_value *add_vector(struct triga_graph *graph, const char *name,
					    enum triga_type type)
{
	return triga_graph_add_input(graph, name, type, TRIGA_SHAPE(TRIGA_UNKNOWN));
}

static const struct triga_value *add_plain(struct triga_graph *graph, enum triga_op op,
					   const struct triga_value *const *inputs, size_t count)
{
	return triga_graph_add_node(graph, op, NULL, 0, inputs, count, NULL);
}

/* x[:end] */
static const struct triga_value *add_head(struct triga_graph *graph, const struct triga_value *x,
					  const struct triga_value *end)
{
	return add_plain(graph, TRIGA_OP_SLICE,
			 TRIGA_INPUTS(x, triga_graph_add_ints(graph, INTS(0)), end));
}

static struct triga_session *reshape_session(void)
{
	struct triga_graph *graph = new_graph();
	const struct triga_value *x = add_vector(graph, "x", TRIGA_FLOAT32);
	const struct triga_value *shape = add_vector(graph, "shape", TRIGA_INT64);

	triga_graph_set_origin(graph, "fold", "Reshape");
	add_named_output(graph, add_plain(graph, TRIGA_OP_RESHAPE, TRIGA_INPUTS(x, shape)), "y");
	return session_of(model_of(graph), NULL);
}

static void plans_for_the_content_of_an_input(void **state)
{
	struct triga_session *session = reshape_session();
	struct triga_tensor *y = triga_session_output(session, "y");

	feed_floats(session, "x", TRIGA_SHAPE(6), FLOATS(1, 2, 3, 4, 5, 6));
	for (int64_t run = 0; run < 4; run++) {
		feed_ints(session, "shape", TRIGA_SHAPE(2), INTS(2 + run % 2, -1));
		expect_success(triga_session_run(session));
		expect_shape(y, run % 2 ? "[3, 2]" : "[2, 3]");
		expect_floats(y, FLOATS(1, 2, 3, 4, 5, 6));
	}
	assert_int_equal(memory_of(session).plan_count, 2);
	feed_ints(session, "shape", NULL, INTS(4, 4));
	expect_failure(triga_session_run(session), -EINVAL, "net: node \"fold\" (Reshape): ");
	triga_session_destroy(session);
}

static void prepares_once_the_content_is_there(void **state)
{
	struct triga_session *session = reshape_session();
	struct triga_tensor *shape = triga_session_input(session, "shape");
	struct triga_tensor *y = triga_session_output(session, "y");
	int64_t dims[] = { 1, 2, 3 };

	expect_success(triga_tensor_resize(triga_session_input(session, "x"), TRIGA_SHAPE(6)));
	expect_success(triga_tensor_resize(shape, TRIGA_SHAPE(3)));
	expect_success(triga_session_prepare(session));
	expect_shape(y, "[...]");
	expect_success(triga_tensor_bind(shape, dims, sizeof(dims)));
	expect_success(triga_session_prepare(session));
	expect_shape(y, "[1, 2, 3]");
	dims[0] = 2;
	dims[1] = 1;
	expect_success(triga_session_prepare(session));
	expect_shape(y, "[2, 1, 3]");
	/* Now the bound memory is too small to read. */
	expect_success(triga_tensor_resize(shape, TRIGA_SHAPE(4)));
	expect_success(triga_session_prepare(session));
	expect_shape(y, "[...]");
	triga_session_destroy(session);
}

static void refuses_a_huge_shape_operand(void **state)
{
	struct triga_session *session = reshape_session();
	static const int64_t dims[2000];

	feed_floats(session, "x", TRIGA_SHAPE(1), FLOATS(1));
	feed_ints(session, "shape", TRIGA_SHAPE(LENGTH(dims)), dims, LENGTH(dims));
	assert_true(triga_session_run(session) < 0);
	assert_non_null(strstr(triga_error(), "net: node \"fold\" (Reshape): "));
	triga_session_destroy(session);
}

static void plans_the_rest_once_the_count_is_known(void **state)
{
	struct triga_session *session = session_of(nonzero_model(), NULL);
	struct triga_tensor *picked = triga_session_output(session, "picked");
	size_t steps;

	feed_floats(session, "x", TRIGA_SHAPE(4), FLOATS(0, 5, 0, 7));
	expect_success(triga_session_prepare(session));
	expect_shape(triga_session_output(session, "negated"), "[4]");
	expect_shape(picked, "[?]");
	steps = triga_session_step_count(session);
	expect_success(triga_session_run(session));
	expect_floats(picked, FLOATS(5, 7));
	assert_true(triga_session_step_count(session) > steps);

	steps = triga_session_step_count(session);
	expect_success(triga_session_prepare(session));
	expect_floats(picked, FLOATS(5, 7));
	assert_int_equal(triga_session_step_count(session), steps);
	for (size_t i = 0; i < steps; i++)
		assert_int_equal(triga_step_index(triga_session_step(session, i)), i);
	triga_session_destroy(session);
}

static void each_stage_has_its_own_cache(void **state)
{
	struct triga_session *session = session_of(nonzero_model(), NULL);

	for (int round = 0; round < 2; round++) {
		feed_floats(session, "x", TRIGA_SHAPE(3), FLOATS(1, 2, 3));
		expect_success(triga_session_run(session));
		expect_output(session, "picked", FLOATS(1, 2, 3));
		feed_floats(session, "x", NULL, FLOATS(0, 0, 0));
		expect_success(triga_session_run(session));
		expect_output(session, "picked", NULL, 0);
		feed_floats(session, "x", NULL, FLOATS(0, 4 + round, 0));
		expect_success(triga_session_run(session));
		expect_output(session, "picked", FLOATS(4 + round));
		expect_output(session, "negated", FLOATS(0, -4 - round, 0));
		assert_int_equal(memory_of(session).plan_count, 1 + 3);
	}
	for (unsigned int level = 50; level <= 100; level += 50) {
		expect_success(triga_session_trim(session, level));
		assert_int_equal(memory_of(session).scratch, 0);
		expect_success(triga_session_run(session));
		expect_output(session, "picked", FLOATS(5));
	}
	triga_session_destroy(session);
}

/* y = x[:end - 1] + float(len(other)), where the second stage sees only the shape of "other". */
static struct triga_model *length_model(void)
{
	struct triga_graph *graph = new_graph();
	const struct triga_value *x = add_vector(graph, "x", TRIGA_FLOAT32);
	const struct triga_value *end = add_vector(graph, "end", TRIGA_INT64);
	const struct triga_value *length = add_vector(graph, "other", TRIGA_FLOAT32);

	length = add_plain(graph, TRIGA_OP_SHAPE, TRIGA_INPUTS(length));
	length = triga_graph_add_cast(graph, length, TRIGA_FLOAT32);
	end = triga_graph_add_binary(graph, TRIGA_SUB, end, triga_graph_add_ints(graph, INTS(1)));
	x = triga_graph_add_binary(graph, TRIGA_ADD, add_head(graph, x, end), length);
	add_named_output(graph, x, "y");
	triga_graph_name(graph, length, "length");
	return model_of(graph);
}

static void a_later_stage_follows_folded_shapes(void **state)
{
	for (int shown = 0; shown < 2; shown++) {
		struct triga_session *session =
			session_of(length_model(),
				   SESSION_OPTIONS(.outputs = shown ? NAMES("y", "length") : NULL));

		feed_floats(session, "x", TRIGA_SHAPE(3), FLOATS(10, 20, 30));
		feed_ints(session, "end", TRIGA_SHAPE(1), INTS(3));
		for (int run = 0; run < 4; run++) {
			int count = 1 + run % 2;

			feed_floats(session, "other", TRIGA_SHAPE(count), (const float[2]){ 0 },
				    count);
			expect_success(triga_session_run(session));
			expect_output(session, "y", FLOATS(10 + count, 20 + count));
			if (shown)
				expect_output(session, "length", FLOATS(count));
		}
		triga_session_destroy(session);
	}
}

static void feeds_one_of_two_outputs(void **state)
{
	struct triga_graph *graph = new_graph();
	const struct triga_value *x = add_vector(graph, "x", TRIGA_FLOAT32);
	const struct triga_value *found[2], *indices;
	struct triga_session *session;

	triga_graph_add_node(graph, TRIGA_OP_NONZERO, NULL, 0, TRIGA_INPUTS(x), found);
	indices = triga_graph_add_reshape(graph, found[0], TRIGA_SHAPE(-1));
	indices = triga_graph_add_binary(graph, TRIGA_ADD, indices,
					 triga_graph_name(graph, found[1], "count"));
	add_named_output(graph, triga_graph_add_cast(graph, indices, TRIGA_FLOAT32), "y");
	session = session_of(model_of(graph), SESSION_OPTIONS(.inputs = NAMES("count")));
	feed_floats(session, "x", TRIGA_SHAPE(3), FLOATS(0, 1, 1));
	feed_ints(session, "count", NULL, INTS(100));
	expect_success(triga_session_run(session));
	expect_output(session, "y", FLOATS(101, 102, 100));
	triga_session_destroy(session);
}

/* Each stage cuts off one element, at a position that the stage before it computes. */
static void takes_a_long_chain_of_stages(void **state)
{
	enum {
		STAGES = 1000
	};
	struct triga_reduce_attrs max = { .kind = TRIGA_REDUCE_MAX, .keep_axes = 1 };
	struct triga_graph *graph = new_graph();
	const struct triga_value *x = add_vector(graph, "x", TRIGA_INT64);
	struct triga_session *session;
	int64_t numbers[STAGES + 3];

	for (int i = 0; i < STAGES; i++)
		x = add_head(graph, x, TRIGA_ADD_NODE(graph, TRIGA_OP_REDUCE, &max, x));
	add_named_output(graph, triga_graph_add_cast(graph, x, TRIGA_FLOAT32), "y");
	session = session_of(model_of(graph), NULL);
	for (size_t i = 0; i < LENGTH(numbers); i++)
		numbers[i] = (int64_t)i;
	feed_ints(session, "x", TRIGA_SHAPE(LENGTH(numbers)), numbers, LENGTH(numbers));
	expect_success(triga_session_run(session));
	expect_output(session, "y", FLOATS(0, 1, 2));
	assert_int_equal(memory_of(session).plan_count, STAGES + 1);
	triga_session_destroy(session);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(plans_for_the_content_of_an_input),
		cmocka_unit_test(prepares_once_the_content_is_there),
		cmocka_unit_test(refuses_a_huge_shape_operand),
		cmocka_unit_test(plans_the_rest_once_the_count_is_known),
		cmocka_unit_test(each_stage_has_its_own_cache),
		cmocka_unit_test(a_later_stage_follows_folded_shapes),
		cmocka_unit_test(feeds_one_of_two_outputs),
		cmocka_unit_test(takes_a_long_chain_of_stages),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
