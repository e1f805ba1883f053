// SPDX-License-Identifier: MIT
/* The ops that move elements, and the generators. */
#include "op_case.h"

#define RESHAPE(mode) OP(RESHAPE, reshape, TRIGA_RESHAPE_##mode)
#define PAD(mode) OP(PAD, pad, TRIGA_PAD_##mode)
#define GATHER(mode, ...) OP(GATHER, gather, TRIGA_INDEX_##mode, __VA_ARGS__)
#define SCATTER(mode, ...) OP(SCATTER, scatter, TRIGA_INDEX_##mode, __VA_ARGS__)
#define SLICE PLAIN_OP(SLICE)
#define IOTA PLAIN_OP(IOTA)

#define MATRIX "int32[2,3] = 1 .."
#define FIVE "int8[5] = 0 .."
#define LOWEST "int64[1] = -9223372036854775808"
#define HIGHEST "int64[1] = 9223372036854775807"

static void reshape_to_a_shape(void **state)
{
	assert_gives(RESHAPE(TO), "int32[3,2] = 1 ..", MATRIX, "int64[2] = -1 2");
	assert_gives(RESHAPE(TO), "bool[] = 1", "bool[1,1] = 1", "int64[0] =");
	assert_gives(RESHAPE(TO), "int8[0,7] =", "int8[3,0] =", "int64[2] = 0 7");
	assert_gives(RESHAPE(KEEP_ZEROS), "int32[2,1,3] = 1 ..", MATRIX, "int32[3] = 0 1 -1");
	assert_gives(RESHAPE(KEEP_ZEROS), "int8[0,6] =", "int8[0,2,3] =", "int64[2] = 0 -1");
	assert_gives(RESHAPE(KEEP_ZEROS), "int8[?,6]", "int8[?,2,3]", "int64[2] = 0 -1");
	assert_gives(RESHAPE(TO), "int8[?,?,?]", "int8[...]", "int64[3]");
	assert_fails(RESHAPE(TO), "[2, 3], which cannot be reshaped to [?, 4]", MATRIX,
		     "int64[2] = -1 4");
	assert_fails(RESHAPE(TO), "cannot be reshaped to [5]", MATRIX, "int64[1] = 5");
	assert_fails(RESHAPE(TO), "cannot be reshaped", "int8[0] =", "int64[2] = 0 -1");
	assert_fails(RESHAPE(TO), "more than one -1", MATRIX, "int64[2] = -1 -1");
	assert_fails(RESHAPE(TO), "the limit is 8", MATRIX, "int64[9]");
	assert_fails(RESHAPE(TO), "needs an integer type", MATRIX, "float32[1] = 6");
	assert_fails(RESHAPE(TO), "is missing", MATRIX);
	assert_fails(RESHAPE(KEEP_ZEROS), "keeps axis 2", MATRIX, "int64[3] = 2 3 0");
}

static void reshape_by_axes(void **state)
{
	assert_gives(RESHAPE(SQUEEZE), "int8[2] = 1 2", "int8[1,2,1] = 1 2");
	assert_gives(RESHAPE(SQUEEZE), "int8[1,2] = 1 2", "int8[1,2,1] = 1 2", "int64[1] = -1");
	assert_gives(RESHAPE(SQUEEZE), "int8[...]", "int8[1,?]");
	assert_gives(RESHAPE(UNSQUEEZE), "int32[1,2,3,1] = 1 ..", MATRIX, "int64[2] = -1 0");
	assert_gives(RESHAPE(FLATTEN), "int32[1,6] = 1 ..", MATRIX, "int64[] = 0");
	assert_gives(RESHAPE(FLATTEN), "int32[6,1] = 1 ..", MATRIX, "int64[] = 2");
	assert_gives(RESHAPE(FLATTEN), "int8[?,12]", "int8[?,2,3,4]", "int64[] = -2");
	assert_fails(RESHAPE(SQUEEZE), "cannot be squeezed", MATRIX, "int64[1] = 0");
	assert_fails(RESHAPE(UNSQUEEZE), "axis 3 is named twice", MATRIX, "int64[2] = 3 -1");
	assert_fails(RESHAPE(UNSQUEEZE), "the new rank is 9", MATRIX, "int64[7]");
	assert_fails(RESHAPE(FLATTEN), "the axis is 3", MATRIX, "int64[] = 3");
}

static void fixed_dimensions_show_through_shape_arithmetic(void **state)
{
	struct triga_graph *graph = *state;
	const struct triga_value *x = notation_value(graph, "float32[?,?,12,32]");
	const struct triga_value *shape =
		triga_graph_add_node(graph, TRIGA_OP_SHAPE, NULL, 0, TRIGA_INPUTS(x), NULL);
	struct triga_concat_attrs concat = { 0 };
	struct triga_gather_attrs gather = { 0 };
	struct triga_reshape_attrs to = { 0 };
	const struct triga_value *lead, *heads, *dims;

	lead = triga_graph_add_node(graph, TRIGA_OP_SLICE, NULL, 0,
				    TRIGA_INPUTS(shape, notation_value(graph, "int64[1] = 0"),
						 notation_value(graph, "int64[1] = 2")),
				    NULL);
	dims = TRIGA_ADD_NODE(graph, TRIGA_OP_CONCAT, &concat, lead,
			      notation_value(graph, "int64[1] = -1"));
	assert_value(graph, TRIGA_ADD_NODE(graph, TRIGA_OP_RESHAPE, &to, x, dims),
		     "float32[?,?,384]");

	/* Another tensor's first dimensions need not be the same. */
	x = notation_value(graph, "float32[?,?,12,32]");
	assert_value(graph, TRIGA_ADD_NODE(graph, TRIGA_OP_RESHAPE, &to, x, dims),
		     "float32[?,?,?]");

	heads = TRIGA_ADD_NODE(graph, TRIGA_OP_GATHER, &gather, shape,
			       notation_value(graph, "int64[] = -2"));
	heads = triga_graph_add_reshape(graph, heads, TRIGA_SHAPE(1));
	dims = TRIGA_ADD_NODE(graph, TRIGA_OP_CONCAT, &concat, heads, lead);
	dims = triga_graph_add_cast(graph, dims, TRIGA_INT32);
	x = triga_graph_add_node(graph, TRIGA_OP_BROADCAST, NULL, 0,
				 TRIGA_INPUTS(notation_value(graph, "bool[1,5]"), dims), NULL);
	assert_value(graph, x, "bool[12,?,5]");
}

static void transpose(void **state)
{
	assert_gives(OP(TRANSPOSE, transpose, 0), "int32[3,2] = 1 4 2 5 3 6", MATRIX);
	assert_gives(OP(TRANSPOSE, transpose, 0), "int8[] = 3", "int8[] = 3");
	assert_gives(OP(TRANSPOSE, transpose, 3, { -1, 0, 1 }), "float16[2,2,2] = 0 2 4 6 1 3 5 7",
		     "float16[2,2,2] = 0 ..");
	assert_gives(OP(TRANSPOSE, transpose, 2, { 1, 0 }), "int8[?,?]", "int8[...]");
	assert_fails(OP(TRANSPOSE, transpose, 2, { 1, 1 }), "named twice", MATRIX);
	assert_fails(OP(TRANSPOSE, transpose, 3, { 0, 1, 2 }), "needs rank 3", MATRIX);
}

static void slice(void **state)
{
	assert_gives(SLICE, "int32[2,2] = 2 3 5 6", MATRIX, "int64[1] = 1", HIGHEST,
		     "int64[1] = -1");
	assert_gives(SLICE, "int32[1,3] = 4 5 6", MATRIX, "int32[1] = -1", "int32[1] = 9");
	assert_gives(SLICE, "int8[3] = 4 2 0", FIVE, HIGHEST, LOWEST, NULL, "int64[1] = -2");
	assert_gives(SLICE, "int8[1] = 4", FIVE, HIGHEST, LOWEST, NULL, LOWEST);
	assert_gives(SLICE, "int8[1] = 0", FIVE, LOWEST, HIGHEST, NULL, HIGHEST);
	assert_gives(SLICE, "int8[0] =", FIVE, "int64[1] = 3", "int64[1] = 2");
	assert_gives(SLICE, "int8[0] =", "int8[0] =", HIGHEST, LOWEST, NULL, "int64[1] = -1");
	assert_gives(SLICE, "int32[2,?]", MATRIX, "int64[1]", HIGHEST, "int64[1] = 1");
	assert_fails(SLICE, "a step is 0", FIVE, LOWEST, HIGHEST, NULL, "int64[1] = 0");
	assert_fails(SLICE, "ends has 2 entries, but needs 1", MATRIX, LOWEST, "int64[2]");
	assert_fails(SLICE, "2 axes are named", FIVE, "int64[2]", "int64[2]");
}

static void broadcast_and_concat(void **state)
{
	assert_gives(PLAIN_OP(BROADCAST), "int8[1,2,3] = 1 1 1 2 2 2", "int8[2,1] = 1 2",
		     "int64[3] = 1 1 3");
	assert_gives(PLAIN_OP(BROADCAST), "int8[0] =", "int8[1] = 1", "int64[1] = 0");
	assert_fails(PLAIN_OP(BROADCAST), "do not broadcast", MATRIX, "int64[1] = 2");
	assert_fails(PLAIN_OP(BROADCAST), "the new shape is -1", MATRIX, "int64[1] = -1");
	assert_gives(OP(CONCAT, concat, -1), "int32[2,4] = 1 2 3 7 4 5 6 8", MATRIX,
		     "int32[2,0] =", "int32[2,1] = 7 8");
	assert_gives(OP(CONCAT, concat, 0), "int8[?,4,5]", "int8[...]", "int8[1,?,5]",
		     "int8[2,4,?]");
	assert_fails(OP(CONCAT, concat, 0), "cannot join [2, 3]", MATRIX, "int32[1,2]");
	assert_fails(OP(CONCAT, concat, 0), "has type int8, but needs int32", MATRIX, "int8[2,3]");
	assert_fails(OP(CONCAT, concat, 0), "rank 0 has no axis 0", "int8[] = 1");
}

static void pad(void **state)
{
	assert_gives(PAD(CONSTANT), "int32[3,3] = 9 9 9 2 3 9 5 6 9", MATRIX, "int64[4] = 1 -1 0 1",
		     "int32[] = 9");
	assert_gives(PAD(CONSTANT), "int8[2] = 0 0", FIVE, "int64[2] = -7 4");
	assert_gives(PAD(CONSTANT), "int8[2] = 0 0", "int8[0] =", "int64[2] = 1 1");
	assert_gives(PAD(EDGE), "int32[3,4] = 1 1 2 3 4 4 5 6 4 4 5 6", MATRIX,
		     "int64[4] = 0 1 1 0");
	assert_gives(PAD(REFLECT), "int8[9] = 2 1 2 3 2 1 2 3 2", "int8[3] = 1 2 3",
		     "int64[2] = 5 1");
	assert_gives(PAD(REFLECT), "int8[4] = 7 ~", "int8[1] = 7", "int64[2] = 2 1");
	assert_gives(PAD(WRAP), "int32[2,5] = 2 3 2 3 2 5 6 5 6 5", MATRIX, "int64[2] = -1 3", NULL,
		     "int64[1] = -1");
	assert_fails(PAD(EDGE), "no elements", "int8[0] =", "int64[2] = 1 0");
	assert_fails(PAD(CONSTANT), "crop 6 from axis 0, which has only 5", FIVE,
		     "int64[2] = -3 -3");
	assert_fails(PAD(CONSTANT), "there are 3 pads", MATRIX, "int64[3]");
	assert_fails(PAD(CONSTANT), "exactly one element", FIVE, "int64[2]", "int8[2]");
}

static void gather(void **state)
{
	assert_gives(GATHER(AXIS, 1), "int32[2,1,2] = 3 1 6 4", MATRIX, "int64[1,2] = -1 0");
	assert_gives(GATHER(AXIS, 0), "int32[3] = 4 5 6", MATRIX, "uint8[] = 1");
	assert_gives(GATHER(ELEMENTS, 0), "int32[2,2] = 4 2 1 5", MATRIX, "int64[2,2] = 1 0 0 -1");
	assert_gives(GATHER(ND, 0), "int32[2] = 6 2", MATRIX, "int64[2,2] = 1 2 0 -2");
	assert_gives(GATHER(ND, 0, 1), "int32[2] = 3 4", MATRIX, "int64[2,1] = 2 0");
	assert_fails(GATHER(AXIS, 1), "index 3 is out of range: axis 1", MATRIX, "int32[1] = 3");
	assert_fails(GATHER(AXIS, 0), "out of range", MATRIX, "uint64[] = 18446744073709551615");
	assert_fails(GATHER(AXIS, 0), "out of range", "int8[0] =", "int64[] = 0");
	assert_fails(GATHER(AXIS, 0), "past the limit", MATRIX, "int64[1,1,1,1,1,1,1,1]");
	assert_fails(GATHER(ELEMENTS, 0), "do not fit", MATRIX, "int64[1,4]");
	assert_fails(GATHER(ND, 0), "do not fit", MATRIX, "int64[3]");
	assert_fails(GATHER(ND, 0, 1), "do not fit", MATRIX, "int64[3,1]");
}

static void scatter(void **state)
{
	assert_gives(SCATTER(ELEMENTS, 1), "int32[2,3] = 1 2 8 9 5 6", MATRIX, "int64[2,1] = -1 0",
		     "int32[2,1] = 8 9");
	assert_gives(SCATTER(ND, 0, TRIGA_ADD), "int32[2,3] = 1 2 3 27 30 33", MATRIX,
		     "int64[2,1] = 1 1", "int32[2,3] = 10 ..");
	assert_gives(SCATTER(ND, 0), MATRIX, MATRIX, "int64[0,2] =", "int32[0] =");
	assert_fails(SCATTER(ND, 0), "has shape [2], but needs [1, 3]", MATRIX, "int64[1,1]",
		     "int32[2]");
	assert_fails(SCATTER(ND, 0, TRIGA_LESS), "less cannot combine", FIVE, "int64[1]", "int8[]");
	assert_fails(SCATTER(ND, 0), "index -6", FIVE, "int64[1] = -6", "int8[] = 1");
	assert_fails(SCATTER(AXIS, 0), "the mode is 0", FIVE, "int64[1]", "int8[1]");
}

static void generators(void **state)
{
	assert_gives(PLAIN_OP(SHAPE), "int64[3] = 2 0 7", "float32[2,0,7]");
	assert_gives(PLAIN_OP(SHAPE), "int64[2]", "float32[2,?]");
	assert_gives(IOTA, "int64[3] = 10 7 4", "int64[] = 10", "int64[] = 3", "int64[] = -3");
	assert_gives(IOTA, "int8[0] =", "int8[] = 3", "int8[] = 1", "int8[] = 1");
	assert_gives(IOTA, "int64[3] = -9223372036854775808 -1 9223372036854775806", LOWEST,
		     HIGHEST, HIGHEST);
	assert_gives(IOTA, "float32[3] = 1 1.5 2", "float32[] = 1", "float32[] = 2.25",
		     "float32[] = 0.5");
	assert_fails(IOTA, "the step is 0", "int8[]", "int8[]", "int8[] = 0");
	assert_fails(IOTA, "not finite", "float32[] = 0", "float32[] = inf", "float32[] = 1");
	assert_fails(IOTA, "past the limit", LOWEST, HIGHEST, "int64[] = 1");
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(reshape_to_a_shape),
		cmocka_unit_test(reshape_by_axes),
		graph_test(fixed_dimensions_show_through_shape_arithmetic),
		cmocka_unit_test(transpose),
		cmocka_unit_test(slice),
		cmocka_unit_test(broadcast_and_concat),
		cmocka_unit_test(pad),
		cmocka_unit_test(gather),
		cmocka_unit_test(scatter),
		cmocka_unit_test(generators),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
