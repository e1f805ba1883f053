// SPDX-License-Identifier: MIT
/* Building graphs: failure, names, constants, limits and evaluation. */
#include <errno.h>

#include "op_case.h"

#define SIDE 64

static const struct triga_value *add_large(struct triga_graph *graph, float (*data)[SIDE],
					   unsigned int flags)
{
	for (int i = 0; i < SIDE * SIDE; i++)
		data[i / SIDE][i % SIDE] = (float)i;
	return triga_graph_add_constant(graph, TRIGA_FLOAT32, TRIGA_SHAPE(SIDE, SIDE), data, flags);
}

static const struct triga_value *scaled(struct triga_graph *graph, const struct triga_value *x,
					double factor)
{
	return triga_graph_add_binary(graph, TRIGA_MUL, x,
				      triga_graph_add_scalar(graph, TRIGA_FLOAT32, factor));
}

static void failure_is_sticky(void **state)
{
	struct triga_graph *graph = *state;
	const struct triga_value *x = notation_value(graph, "int8[2]");

	triga_graph_set_origin(graph, "first", "Exp");
	assert_null(triga_graph_add_unary(graph, TRIGA_EXP, x));
	triga_graph_set_origin(graph, "second", "Neg");
	assert_null(triga_graph_add_unary(graph, TRIGA_NEG, x));
	assert_null(triga_graph_add_unary(graph, TRIGA_NEG, NULL));
	assert_null(triga_graph_add_scalar(graph, TRIGA_INT8, 1));
	assert_null(triga_graph_name(graph, x, "x"));
	triga_graph_add_output(graph, NULL);
	assert_int_equal(triga_graph_fail(graph, -EIO, "later"), -EINVAL);
	assert_int_equal(triga_graph_node_count(graph), 0);
	assert_true(message_holds("node \"first\" (Exp): the input has type int8"));
	assert_int_equal(triga_graph_evaluate(graph, NULL, NULL), -EINVAL);
}

static void ops_and_inputs_are_checked(void **state)
{
	static const uint32_t newer[] = { TRIGA_ADD, 1 }, padded[] = { TRIGA_ADD, 0 };

	assert_fails(((struct case_op){ 999 }), "no op number 999", "int8[1]");
	assert_fails(PLAIN_OP(NONE), "no op number 0", "int8[1]");
	assert_fails(PLAIN_OP(UNARY), "at most 1 inputs, not 2", "int8[1]", "int8[1]");
	assert_fails(PLAIN_OP(SELECT), "input 1 of select is missing", "bool[1]", NULL, "int8[1]");
	assert_fails(PLAIN_OP(CONCAT), "input 1 of concat is missing", "int8[1]", NULL, "int8[1]");
	assert_fails(((struct case_op){ TRIGA_OP_BINARY, newer, sizeof(newer) }), "an attribute",
		     "int8[1]", "int8[1]");
	assert_gives(((struct case_op){ TRIGA_OP_BINARY, padded, sizeof(padded) }), "int8[] = 3",
		     "int8[] = 1", "int8[] = 2");
}

static void every_op_has_a_name(void **state)
{
	for (enum triga_op op = TRIGA_OP_RESHAPE; op <= TRIGA_OP_ATTENTION; op++)
		assert_string_not_equal(triga_op_name(op), "unknown");
	assert_string_equal(triga_op_name(TRIGA_OP_CONV), "conv");
	assert_string_equal(triga_op_name(TRIGA_OP_NONE), "unknown");
	assert_string_equal(triga_op_name(-1), "unknown");
}

static void a_value_of_another_graph_is_refused(void **state)
{
	struct triga_graph *other;

	assert_int_equal(triga_graph_create(&other), 0);
	assert_null(triga_graph_add_unary(*state, TRIGA_NEG, notation_value(other, "int8[1]")));
	assert_true(message_holds("another graph"));
	triga_graph_destroy(other);
}

static void tensors_have_a_limit(void **state)
{
	assert_non_null(notation_value(*state, "int8[68719476736]"));
	assert_null(notation_value(*state, "int16[68719476736]"));
	assert_int_equal(triga_graph_status(*state), -E2BIG);
	assert_fails(OP(BINARY, binary, TRIGA_ADD), "past the limit of 65536 MiB",
		     "int8[1000000,1]", "int8[1000000]");
	assert_fails(PLAIN_OP(UNARY), "past the limit", "int8[0,4294967296,4294967296]");
}

static void a_node_knows_its_origin_and_readers(void **state)
{
	struct triga_graph *graph = *state;
	const struct triga_value *x = notation_value(graph, "float32[2]");
	const struct triga_node *first, *second;

	triga_graph_set_origin(graph, "act", "Swish");
	first = triga_value_producer(triga_graph_add_unary(graph, TRIGA_SIGMOID, x));
	second = triga_value_producer(
		triga_graph_add_binary(graph, TRIGA_MUL, x, triga_node_output(first, 0)));
	assert_string_equal(triga_node_type(second), "mul");
	assert_string_equal(triga_node_name(second), "act");
	assert_string_equal(triga_node_source_type(second), "Swish");
	assert_int_equal(triga_node_source_index(first), triga_node_source_index(second));
	assert_int_equal(triga_value_readers(x), 2);
	assert_null(triga_node_input(second, 2));
}

static void names_are_unique(void **state)
{
	struct triga_graph *graph = *state;
	const struct triga_value *x = triga_graph_add_input(graph, "x", TRIGA_INT8, TRIGA_SHAPE(1));
	const struct triga_value *alias = triga_graph_name(graph, x, "alias");

	assert_ptr_equal(triga_graph_find(graph, "x"), x);
	assert_ptr_equal(triga_graph_find(graph, "alias"), alias);
	assert_ptr_equal(triga_node_input(triga_value_producer(alias), 0), x);
	assert_null(triga_graph_find(graph, "y"));
	assert_null(triga_graph_name(graph, alias, "x"));
	assert_int_equal(triga_graph_status(graph), -EEXIST);
}

static void many_names_stay_findable(void **state)
{
	const struct triga_value *values[26 * 26];

	for (int i = 0; i < 26 * 26; i++)
		values[i] = triga_graph_add_input(*state, (char[]){ 'a' + i / 26, 'a' + i % 26, 0 },
						  TRIGA_INT8, TRIGA_SHAPE(1));
	assert_int_equal(triga_graph_status(*state), 0);
	for (int i = 0; i < 26 * 26; i++)
		assert_ptr_equal(triga_graph_find(*state,
						  (char[]){ 'a' + i / 26, 'a' + i % 26, 0 }),
				 values[i]);
}

static void small_constants_fold_at_once(void **state)
{
	struct triga_graph *graph = *state;
	const struct triga_value *y = scaled(graph, notation_value(graph, "float32[2] = 1 2"), 3);
	int64_t ints[2];
	double number;

	assert_int_equal(triga_graph_node_count(graph), 0);
	assert_memory_equal(triga_value_peek(y), ((float[]){ 3, 6 }), 2 * sizeof(float));
	assert_int_equal(triga_value_id(y),
			 triga_value_id(notation_value(graph, "float32[2] = 3 6")));
	assert_int_not_equal(triga_value_id(y),
			     triga_value_id(notation_value(graph, "float32[2,1] = 3 6")));
	assert_int_equal(triga_value_ints(y, ints, 2), -1);
	assert_false(triga_value_scalar(y, &number));
	y = triga_graph_add_cast(graph, y, TRIGA_INT8);
	assert_int_equal(triga_value_ints(y, ints, 1), -1);
	assert_int_equal(triga_value_ints(y, ints, 2), 2);
	assert_int_equal(ints[1], 6);
}

static void large_constants_are_computed_when_read(void **state)
{
	static float weights[SIDE][SIDE], result[SIDE][SIDE];
	const struct triga_value *w = add_large(*state, weights, TRIGA_CONSTANT_BORROW);
	const struct triga_value *y =
		scaled(*state, triga_graph_add_transpose(*state, w, NULL, 0), 2);

	assert_true(triga_value_is_constant(y));
	assert_null(triga_value_peek(y));
	weights[0][1] = -4;
	assert_int_equal(triga_value_read(y, result), 0);
	assert_true(result[1][0] == -8 && result[40][50] == 2 * (50 * SIDE + 40));
}

static void ids_follow_the_derivation(void **state)
{
	static float weights[SIDE][SIDE];
	struct triga_graph *graph = *state;
	const struct triga_value *w = add_large(graph, weights, 0);
	uint64_t id = triga_value_id(scaled(graph, w, 2));

	assert_int_equal(triga_value_id(scaled(graph, w, 2)), id);
	assert_int_not_equal(triga_value_id(scaled(graph, w, 3)), id);
	assert_int_not_equal(triga_value_id(scaled(graph, add_large(graph, weights, 0), 2)), id);
	assert_int_not_equal(triga_value_id(triga_graph_add_transpose(graph, w, NULL, 0)),
			     triga_value_id(w));
}

static void a_long_derivation_stays_cheap(void **state)
{
	static float weights[SIDE][SIDE];
	const struct triga_value *w = add_large(*state, weights, 0);

	/* Read naively, each step would double the work. */
	for (int i = 0; i < 60; i++)
		w = triga_graph_add_binary(*state, TRIGA_ADD, w, w);
	assert_int_equal(triga_value_read(w, weights), 0);
	assert_true(weights[0][3] == 3 * 0x1p60f);
}

static void a_graph_is_evaluated(void **state)
{
	struct triga_graph *graph = *state;
	const struct triga_value *x = notation_value(graph, "float32[2]");
	const struct triga_value *twice = scaled(graph, x, 2);
	float results[4][2];

	triga_graph_add_output(graph, twice);
	triga_graph_add_output(graph, triga_graph_add_binary(graph, TRIGA_MUL, twice, twice));
	triga_graph_add_output(graph, x);
	triga_graph_add_output(graph, notation_value(graph, "float32[2] = 7 8"));
	assert_int_equal(
		triga_graph_evaluate(graph, (const void *[]){ (float[]){ 1, 3 } },
				     (void *[]){ results[0], results[1], results[2], results[3] }),
		0);
	assert_memory_equal(results, ((float[]){ 2, 6, 4, 36, 1, 3, 7, 8 }), sizeof(results));
}

static void a_failed_evaluation_names_the_node(void **state)
{
	int8_t result;

	triga_graph_set_origin(*state, "ratio", "Div");
	triga_graph_add_output(*state, case_add(*state, OP(BINARY, binary, TRIGA_DIV),
						CASE_LIST("int8[] = 1", "int8[]")));
	assert_int_equal(
		triga_graph_evaluate(*state, (const void *[]){ "" }, (void *[]){ &result }), -EDOM);
	assert_string_equal(triga_error(), "node \"ratio\" (Div): an integer is divided by zero");
}

static void an_operand_that_is_no_constant_cannot_be_evaluated(void **state)
{
	int8_t result;

	triga_graph_add_output(*state, case_add(*state, OP(CUMULATE, cumulate, 0),
						CASE_LIST("int8[1] = 1", "int8[]")));
	assert_int_equal(triga_graph_evaluate(*state, (const void *[]){ "" },
					      (void *[]){ &result }),
			 -EINVAL);
	assert_true(message_holds("cannot be evaluated"));
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		graph_test(failure_is_sticky),
		cmocka_unit_test(ops_and_inputs_are_checked),
		cmocka_unit_test(every_op_has_a_name),
		graph_test(a_value_of_another_graph_is_refused),
		graph_test(tensors_have_a_limit),
		graph_test(a_node_knows_its_origin_and_readers),
		graph_test(names_are_unique),
		graph_test(many_names_stay_findable),
		graph_test(small_constants_fold_at_once),
		graph_test(large_constants_are_computed_when_read),
		graph_test(ids_follow_the_derivation),
		graph_test(a_long_derivation_stays_cheap),
		graph_test(a_graph_is_evaluated),
		graph_test(a_failed_evaluation_names_the_node),
		graph_test(an_operand_that_is_no_constant_cannot_be_evaluated),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
