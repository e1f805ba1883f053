// SPDX-License-Identifier: MIT
/* Branches and loops. */
#include <triga/flow.h>

#include "sessions.h"

#define MILLISECOND 1000000

/* What the blocks of these tests build from. */
struct parts {
	struct triga_graph *graph;
	const struct triga_value *x;
	const struct triga_value *flag;
	int depth;
	int calls;
};

static struct parts new_parts(const struct triga_shape *shape)
{
	struct triga_graph *graph = new_graph();

	return (struct parts){ graph, triga_graph_add_input(graph, "x", TRIGA_FLOAT32, shape) };
}

static const struct triga_value *add_number(struct triga_graph *graph, const char *name)
{
	return triga_graph_add_input(graph, name, TRIGA_INT64, TRIGA_SHAPE(1));
}

static const struct triga_value *with(struct triga_graph *graph, enum triga_binary kind,
				      const struct triga_value *x, double number)
{
	return triga_graph_add_binary(graph, kind, x,
				      triga_graph_add_scalar(graph, triga_value_type(x), number));
}

static void run_with(struct triga_session *session, int64_t number)
{
	feed_ints(session, "n", NULL, INTS(number));
	expect_success(triga_session_run(session));
}

static size_t count_steps(const struct triga_session *session, const char *type)
{
	size_t count = 0;

	for (size_t i = 0; i < triga_session_step_count(session); i++)
		count += !strcmp(triga_step_type(triga_session_step(session, i)), type);
	return count;
}

/* x twice over, or -x */
static void repeat_or_negate(void *user, bool truth, const struct triga_value **results)
{
	struct parts *parts = user;

	parts->calls++;
	results[0] = truth ? triga_graph_add_node(parts->graph, TRIGA_OP_CONCAT, NULL, 0,
						  TRIGA_INPUTS(parts->x, parts->x), NULL) :
			     triga_graph_add_unary(parts->graph, TRIGA_NEG, parts->x);
}

/* The output "y" comes from the first branch if the input "n" is below 1. */
static struct triga_session *choice_session(struct parts *parts, triga_branch_fn build)
{
	const struct triga_value *y;

	triga_graph_add_if(parts->graph,
			   with(parts->graph, TRIGA_LESS, add_number(parts->graph, "n"), 1), build,
			   parts, &y, 1);
	add_named_output(parts->graph, y, "y");
	return session_of(model_of(parts->graph), NULL);
}

static void data_chooses_between_shapes(void **state)
{
	struct parts parts = new_parts(TRIGA_SHAPE(2));
	struct triga_session *session = choice_session(&parts, repeat_or_negate);

	feed_floats(session, "x", NULL, FLOATS(1, 2));
	for (int run = 0; run < 2; run++) {
		run_with(session, 0);
		expect_output(session, "y", FLOATS(1, 2, 1, 2));
		assert_int_equal(count_steps(session, "neg"), 0);
		run_with(session, 1);
		expect_output(session, "y", FLOATS(-1, -2));
		assert_int_equal(count_steps(session, "neg"), 1);
	}
	assert_int_equal(memory_of(session).plan_count, 3);
	triga_session_destroy(session);
}

static void a_constant_builds_one_branch_and_no_block(void **state)
{
	struct parts parts = new_parts(TRIGA_SHAPE(2));
	const struct triga_value *y;

	triga_graph_add_if(parts.graph, triga_graph_add_scalar(parts.graph, TRIGA_BOOL, 0),
			   repeat_or_negate, &parts, &y, 1);
	assert_int_equal(parts.calls, 1);
	assert_int_equal(triga_graph_node_count(parts.graph), 1);
	assert_string_equal(triga_node_type(triga_value_producer(y)), "neg");
	triga_graph_destroy(parts.graph);
}

static void multiply_or_keep(void *user, bool truth, const struct triga_value **results)
{
	struct parts *parts = user;
	const struct triga_value *weights = triga_graph_add_constant(
		parts->graph, TRIGA_FLOAT32, TRIGA_SHAPE(2, 2), (float[]){ 1, -1, 1, -1 }, 0);

	results[0] = truth ? triga_graph_add_node(parts->graph, TRIGA_OP_MATMUL, NULL, 0,
						  TRIGA_INPUTS(parts->x, weights), NULL) :
			     parts->x;
}

static void a_branch_that_a_shape_chooses_fuses_with_what_follows(void **state)
{
	struct parts parts = new_parts(TRIGA_SHAPE(TRIGA_UNKNOWN, 2));
	struct triga_graph *graph = parts.graph;
	const struct triga_value *size = triga_graph_add_node(
		graph, TRIGA_OP_REDUCE, NULL, 0,
		TRIGA_INPUTS(triga_graph_add_node(graph, TRIGA_OP_SHAPE, NULL, 0,
						  TRIGA_INPUTS(parts.x), NULL)),
		NULL);
	struct triga_session *session;
	const struct triga_value *y;

	triga_graph_add_if(graph, with(graph, TRIGA_LESS, size, 4), multiply_or_keep, &parts, &y,
			   1);
	add_named_output(graph, add_relu(graph, y), "y");
	session = session_of(model_of(graph), NULL);
	feed_floats(session, "x", TRIGA_SHAPE(1, 2), FLOATS(3, 4));
	expect_success(triga_session_prepare(session));
	assert_int_equal(triga_session_step_count(session), 1);
	assert_int_equal(count_steps(session, "matmul"), 1);
	expect_success(triga_session_run(session));
	expect_output(session, "y", FLOATS(7, 0));
	feed_floats(session, "x", TRIGA_SHAPE(2, 2), FLOATS(3, -4, 5, 6));
	expect_success(triga_session_run(session));
	expect_output(session, "y", FLOATS(3, 0, 5, 6));
	triga_session_destroy(session);
}

static void fold_or_keep(void *user, bool truth, const struct triga_value **results)
{
	struct parts *parts = user;

	triga_graph_set_origin(parts->graph, "fold", "Reshape");
	results[0] = truth ? triga_graph_add_reshape(parts->graph, parts->x, TRIGA_SHAPE(2, 2)) :
			     parts->x;
}

/* With a known shape the builder finds the fault, and else the planner. */
static void only_the_taken_branch_fails(void **state)
{
	for (int known = 0; known < 2; known++) {
		struct parts parts = new_parts(TRIGA_SHAPE(known ? 3 : TRIGA_UNKNOWN));
		struct triga_session *session = choice_session(&parts, fold_or_keep);

		feed_floats(session, "x", TRIGA_SHAPE(3), FLOATS(1, 2, 3));
		feed_ints(session, "n", NULL, INTS(0));
		expect_failure(triga_session_run(session), -EINVAL,
			       "net: node \"fold\" (Reshape): input \"x\" has shape [3]");
		run_with(session, 1);
		expect_output(session, "y", FLOATS(1, 2, 3));
		triga_session_destroy(session);
	}
}

static void fail_both(void *user, bool truth, const struct triga_value **results)
{
	fold_or_keep(user, true, results);
}

static void give_two_types(void *user, bool truth, const struct triga_value **results)
{
	struct parts *parts = user;

	results[0] = truth ? parts->x : parts->flag;
}

static void refuse_one(void *user, bool truth, const struct triga_value **results)
{
	struct parts *parts = user;

	results[0] = parts->x;
	if (truth)
		triga_graph_fail(parts->graph, -EOPNOTSUPP, "no such op");
}

static void leak(void *user, bool truth, const struct triga_value **results)
{
	struct parts *parts = user;

	if (!truth)
		parts->x = add_relu(parts->graph, parts->x);
}

static void nest(void *user, bool truth, const struct triga_value **results)
{
	struct parts *parts = user;

	results[0] = parts->x;
	if (truth && --parts->depth)
		triga_graph_add_if(parts->graph, parts->flag, nest, parts, results, 1);
}

/* Returns the graph's status after a relu of x has followed the branches. */
static int status_of(triga_branch_fn build, int depth)
{
	struct parts parts = new_parts(TRIGA_SHAPE(3));
	const struct triga_value *y;
	int status;

	parts.flag = triga_graph_add_input(parts.graph, "flag", TRIGA_BOOL, TRIGA_SHAPE(1));
	parts.depth = depth;
	triga_graph_add_if(parts.graph, parts.flag, build, &parts, &y, 1);
	add_relu(parts.graph, parts.x);
	status = triga_graph_status(parts.graph);
	triga_graph_destroy(parts.graph);
	return status;
}

static void refuses_bad_branches(void **state)
{
	expect_failure(status_of(fail_both, 0), -EINVAL, "cannot be reshaped");
	expect_failure(status_of(give_two_types, 0), -EINVAL, "has type bool, but needs float32");
	expect_failure(status_of(refuse_one, 0), -EOPNOTSUPP, "no such op");
	expect_failure(status_of(leak, 0), -EINVAL, "in a block that has ended");
	expect_success(status_of(nest, TRIGA_MAX_NESTING));
	expect_failure(status_of(nest, TRIGA_MAX_NESTING + 1), -E2BIG, "past the limit of 64");
}

/* The output "y" is the last value of x, and "all" what is stacked, if anything. */
static struct triga_model *loop_model(struct parts *parts, bool counted, uint32_t fixed_shapes,
				      void (*body)(void *user, struct triga_iteration *iteration))
{
	const struct triga_value *results[2];

	triga_graph_set_origin(parts->graph, "again", "Loop");
	triga_graph_add_loop(
		parts->graph,
		TRIGA_OPTIONS(triga_loop, .trips = counted ? add_number(parts->graph, "n") : NULL,
			      .initial = &parts->x, .carried_count = 1, .stacked_count = 1,
			      .body = body, .user = parts, .fixed_shapes = fixed_shapes),
		results);
	add_named_output(parts->graph, results[0], "y");
	if (results[1])
		add_named_output(parts->graph, results[1], "all");
	return model_of(parts->graph);
}

static void add_iteration_number(void *user, struct triga_iteration *iteration)
{
	struct triga_graph *graph = ((struct parts *)user)->graph;
	const struct triga_value *number =
		triga_graph_add_cast(graph, iteration->number, TRIGA_FLOAT32);

	iteration->next[0] = triga_graph_name(
		graph, triga_graph_add_binary(graph, TRIGA_ADD, iteration->carried[0], number),
		"sum");
	iteration->stacked[0] = iteration->carried[0];
}

static void a_loop_carries_and_stacks(void **state)
{
	struct parts parts = new_parts(TRIGA_SHAPE(2));
	struct triga_session *session =
		session_of(loop_model(&parts, true, 1, add_iteration_number), NULL);

	feed_floats(session, "x", NULL, FLOATS(10, 20));
	for (unsigned int level = 0; level <= 100; level += 50) {
		run_with(session, 0);
		expect_output(session, "y", FLOATS(10, 20));
		expect_shape(triga_session_output(session, "all"), "[0, 2]");
		assert_int_equal(count_steps(session, "cast"), 0);
		expect_success(triga_session_trim(session, level));
		run_with(session, 4);
		expect_success(triga_session_prepare(session));
		expect_output(session, "y", FLOATS(16, 26));
		expect_output(session, "all", FLOATS(10, 20, 10, 20, 11, 21, 13, 23));
		run_with(session, 1000);
		expect_output(session, "y", FLOATS(499510, 499520));
		expect_success(triga_session_trim(session, level));
	}
	triga_session_destroy(session);
}

static void a_value_of_a_body_is_no_output(void **state)
{
	struct parts parts = new_parts(TRIGA_SHAPE(2));
	struct triga_model *model = loop_model(&parts, true, 0, add_iteration_number);
	const struct triga_node *sum = triga_value_producer(triga_graph_find(parts.graph, "sum"));
	struct triga_session *session;

	assert_int_equal(triga_node_op(triga_node_block(sum)), TRIGA_OP_LOOP);
	assert_int_equal(triga_node_op(triga_node_block_end(triga_node_block(sum))),
			 TRIGA_OP_END_LOOP);
	assert_null(triga_node_block(triga_node_block(sum)));
	expect_failure(triga_session_create(model, SESSION_OPTIONS(.outputs = NAMES("sum")),
					    &session),
		       -EINVAL, "\"sum\" is inside a branch or a loop");
	triga_model_destroy(model);
}

static void multiply(void *user, struct triga_iteration *iteration)
{
	struct parts inner = { ((struct parts *)user)->graph, iteration->carried[0] };

	multiply_or_keep(&inner, true, iteration->next);
}

static int count_products(void *user, const struct triga_step *step)
{
	if (!strcmp(triga_step_type(step), "matmul") &&
	    !strstr(triga_step_kernel(step), "reference"))
		++*(int *)user;
	return 0;
}

static void a_body_is_planned_once_on_tuned_kernels(void **state)
{
	struct parts parts = new_parts(TRIGA_SHAPE(1, 2));
	struct triga_session *session = session_of(loop_model(&parts, true, 0, multiply), NULL);
	int products = 0;

	feed_floats(session, "x", NULL, FLOATS(3, 4));
	expect_success(triga_session_prepare(session));
	assert_int_equal(count_steps(session, "matmul"), 1);
	triga_session_set_callbacks(session, count_products, NULL, &products);
	run_with(session, 50);
	assert_int_equal(products, 50);
	assert_int_equal(memory_of(session).plan_count, 3);
	triga_session_destroy(session);
}

static void double_length(void *user, struct triga_iteration *iteration)
{
	struct parts inner = { ((struct parts *)user)->graph, iteration->carried[0] };

	repeat_or_negate(&inner, true, iteration->next);
}

static void stack_what_grows(void *user, struct triga_iteration *iteration)
{
	double_length(user, iteration);
	iteration->stacked[0] = iteration->next[0];
}

static void shapes_may_change_unless_fixed_or_stacked(void **state)
{
	for (int kind = 0; kind < 3; kind++) {
		struct parts parts = new_parts(TRIGA_SHAPE(1));
		struct triga_session *session =
			session_of(loop_model(&parts, true, kind == 1,
					      kind == 2 ? stack_what_grows : double_length),
				   NULL);

		feed_floats(session, "x", NULL, FLOATS(5));
		feed_ints(session, "n", NULL, INTS(2));
		if (kind) {
			expect_failure(triga_session_run(session), -EINVAL,
				       "node \"again\" (Loop): an iteration gives the shape");
		} else {
			expect_success(triga_session_run(session));
			expect_output(session, "y", FLOATS(5, 5, 5, 5));
		}
		triga_session_destroy(session);
	}
}

static void add_row(void *user, struct triga_iteration *iteration)
{
	struct parts *parts = user;

	parts->calls++;
	iteration->next[0] = triga_graph_add_binary(
		parts->graph, TRIGA_ADD, iteration->carried[0],
		triga_graph_add_constant(parts->graph, TRIGA_FLOAT32, TRIGA_SHAPE(1, 2),
					 (float[]){ 1, 2 }, 0));
}

static void a_rank_may_change(void **state)
{
	struct parts parts = new_parts(&(struct triga_shape){ 0 });
	struct triga_session *session = session_of(loop_model(&parts, true, 0, add_row), NULL);

	assert_int_equal(parts.calls, 2);
	feed_floats(session, "x", NULL, FLOATS(10));
	run_with(session, 3);
	expect_output(session, "y", FLOATS(13, 16));
	run_with(session, 0);
	expect_shape(triga_session_output(session, "y"), "[]");
	triga_session_destroy(session);
}

/* Append the sum of all so far, until that reaches 20. */
static void append_sum(void *user, struct triga_iteration *iteration)
{
	struct triga_reduce_attrs attrs = { .keep_axes = 1 };
	struct triga_graph *graph = ((struct parts *)user)->graph;

	iteration->appended[0] =
		TRIGA_ADD_NODE(graph, TRIGA_OP_REDUCE, &attrs, iteration->carried[0]);
	iteration->condition = with(graph, TRIGA_LESS, iteration->appended[0], 20);
}

static void a_body_reads_what_it_has_appended(void **state)
{
	struct parts parts = new_parts(TRIGA_SHAPE(2));
	struct triga_session *session = session_of(loop_model(&parts, false, 0, append_sum), NULL);

	feed_floats(session, "x", NULL, FLOATS(1, 2));
	for (int run = 0; run < 2; run++) {
		expect_success(triga_session_run(session));
		expect_output(session, "y", FLOATS(1, 2, 3, 6, 12, 24));
	}
	triga_session_destroy(session);
}

static void do_nothing(void *user, struct triga_iteration *iteration)
{
}

static struct triga_session *endless_session(int64_t timeout_ns)
{
	struct parts parts = new_parts(TRIGA_SHAPE(1));
	struct triga_session *session = session_of(loop_model(&parts, false, 0, do_nothing),
						   SESSION_OPTIONS(.loop_timeout_ns = timeout_ns));

	feed_floats(session, "x", NULL, FLOATS(1));
	return session;
}

static void an_endless_loop_can_be_ended(void **state)
{
	struct triga_session *session = endless_session(MILLISECOND);

	expect_failure(triga_session_run(session), -ETIMEDOUT,
		       "node \"again\" (Loop): the loop has not ended in time");
	triga_session_destroy(session);

	session = endless_session(0);
	expect_success(triga_session_start(session, NULL));
	expect_failure(triga_session_wait(session, MILLISECOND), -ETIME, "");
	triga_session_cancel(session);
	expect_failure(triga_session_wait(session, -1), -ECANCELED, "cancelled");
	expect_success(triga_session_start(session, NULL));
	triga_session_destroy(session);
}

static void loop_that_fails(void *user, bool truth, const struct triga_value **results)
{
	struct parts *parts = user;

	results[0] = parts->x;
	if (truth)
		triga_graph_add_loop(parts->graph,
				     TRIGA_OPTIONS(triga_loop, .initial = &parts->x,
						   .carried_count = 1, .body = multiply,
						   .user = parts),
				     results);
}

static void a_branch_recovers_from_a_failure_in_its_loop(void **state)
{
	struct parts parts = new_parts(TRIGA_SHAPE(2));
	struct triga_session *session = choice_session(&parts, loop_that_fails);

	feed_floats(session, "x", NULL, FLOATS(1, 2));
	run_with(session, 1);
	expect_output(session, "y", FLOATS(1, 2));
	feed_ints(session, "n", NULL, INTS(0));
	expect_failure(triga_session_run(session), -EINVAL, "(matmul)");
	triga_session_destroy(session);
}

/* Add the ops in turn, each on the output of the one before, and make a session. */
static int status_of_ops(const enum triga_op *ops)
{
	struct triga_graph *graph = new_graph();
	const struct triga_value *flag =
		triga_graph_add_input(graph, "flag", TRIGA_BOOL, TRIGA_SHAPE(1));
	const struct triga_value *value = flag;
	struct triga_session *session = NULL;
	struct triga_model *model;
	int err;

	for (; *ops; ops++)
		value = triga_graph_add_node(graph, *ops, NULL, 0, TRIGA_INPUTS(value), NULL);
	triga_graph_add_output(graph, flag);
	err = triga_model_from_graph(graph, NULL, &model) ?:
		      triga_session_create(model, NULL, &session);
	triga_session_destroy(session);
	triga_model_destroy(model);
	return err;
}

#define OPS(...) ((const enum triga_op[]){ __VA_ARGS__, TRIGA_OP_NONE })

static void refuses_blocks_that_are_not_well_formed(void **state)
{
	expect_success(status_of_ops(OPS(TRIGA_OP_IF, TRIGA_OP_ELSE, TRIGA_OP_END_IF)));
	expect_failure(status_of_ops(OPS(TRIGA_OP_IF, TRIGA_OP_ELSE)), -EINVAL, "has no end");
	expect_failure(status_of_ops(OPS(TRIGA_OP_IF, TRIGA_OP_END_IF)), -EINVAL,
		       "innermost block");
	expect_failure(status_of_ops(OPS(TRIGA_OP_LOOP, TRIGA_OP_ELSE)), -EINVAL,
		       "innermost block");
	expect_failure(status_of_ops(OPS(TRIGA_OP_ELSE)), -EINVAL, "must be a mark");
	expect_failure(status_of_ops(OPS(TRIGA_OP_LOOP, TRIGA_OP_UNARY)), -EINVAL,
		       "must not be a mark");
	expect_failure(status_of_ops(OPS(TRIGA_OP_CARRY)), -EINVAL, "must be in a loop");
	expect_failure(status_of_ops(OPS(TRIGA_OP_IF, TRIGA_OP_RESULT)), -EINVAL, "end of a block");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(data_chooses_between_shapes),
		cmocka_unit_test(a_constant_builds_one_branch_and_no_block),
		cmocka_unit_test(a_branch_that_a_shape_chooses_fuses_with_what_follows),
		cmocka_unit_test(only_the_taken_branch_fails),
		cmocka_unit_test(refuses_bad_branches),
		cmocka_unit_test(a_loop_carries_and_stacks),
		cmocka_unit_test(a_value_of_a_body_is_no_output),
		cmocka_unit_test(a_body_is_planned_once_on_tuned_kernels),
		cmocka_unit_test(shapes_may_change_unless_fixed_or_stacked),
		cmocka_unit_test(a_rank_may_change),
		cmocka_unit_test(a_body_reads_what_it_has_appended),
		cmocka_unit_test(an_endless_loop_can_be_ended),
		cmocka_unit_test(a_branch_recovers_from_a_failure_in_its_loop),
		cmocka_unit_test(refuses_blocks_that_are_not_well_formed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
