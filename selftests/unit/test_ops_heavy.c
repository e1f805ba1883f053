// SPDX-License-Identifier: MIT
/* Products, resize and the composites. Cubic and softmax values are from ONNX Runtime. */
#include <math.h>

#include "op_case.h"

#define MATMUL(...) OP(MATMUL, matmul, __VA_ARGS__)
#define CONV(...) OP(CONV, conv, __VA_ARGS__)
#define DECONV(...) OP(DECONV, deconv, __VA_ARGS__)
#define RESIZE(mode, ...) OP(RESIZE, resize, TRIGA_RESIZE_##mode, TRIGA_GRID_##__VA_ARGS__)
#define NORM(...) OP(NORM, norm, __VA_ARGS__)
#define ATTENTION(scale) OP(ATTENTION, attention, scale)

#define MATRIX "float32[2,3] = 1 .."
#define LINE "float32[1,4,1] = 1 .."
#define TAPS "float32[1,2,1] = 1 10"
#define POWERS "float32[4] = 1 2 4 8"

static void matmul(void **state)
{
	assert_gives(MATMUL(0), "float32[2,2] = 22 28 49 64", MATRIX, "float32[3,2] = 1 ..");
	assert_gives(MATMUL(1), "float32[2,2] = 14 32 32 77", MATRIX, MATRIX);
	assert_gives(MATMUL(0), "int32[2,2,1,1] = 17 23 39 53", "int32[2,1,1,2] = 1 ..",
		     "int32[2,2,1] = 5 ..");
	assert_gives(MATMUL(1, { TRIGA_CLIP, 0, 80 }), "float32[2,2] = 0 35 15 80", MATRIX, MATRIX,
		     "float32[2] = -20 1", "float32[2,2] = 1 ..");
	assert_gives(MATMUL(0), "float32[1,2] = 3 4",
		     "float32[1,0] =", "float32[0,2] =", "float32[2] = 3 4");
	assert_gives(MATMUL(0), "float64[1,300] = 1 ..", "float64[1,1] = 1",
		     "float64[1,300] = 0 ..", "float64[300] = 1 ~");
	assert_gives(MATMUL(1), "float16[1,1] = 44850", "float16[1,300] = 0 ..",
		     "float16[1,300] = 1 ~");
	assert_gives(MATMUL(0, { TRIGA_CLIP, 0, 99 }), "int8[1,1] = 0", "int8[1,1] = 100",
		     "int8[1,1] = 2");
	assert_fails(MATMUL(0), "[2, 3], which cannot be multiplied by [2, 3]", MATRIX, MATRIX);
	assert_fails(MATMUL(0), "do not broadcast", "float32[2,1,1]", "float32[3,1,1]");
	assert_fails(MATMUL(1), "the bias has shape [3], but needs [2]", MATRIX, MATRIX,
		     "float32[3]");
	assert_fails(MATMUL(1), "the residual has shape", MATRIX, MATRIX, NULL, "float32[2]");
	assert_fails(MATMUL(1, { TRIGA_IS_NAN }), "is_nan is not an activation", MATRIX, MATRIX);
}

static void conv(void **state)
{
	assert_gives(CONV(0), "float32[1,2,2,1] = 37 47 67 77", "float32[1,3,3,1] = 1 ..",
		     "float32[1,2,2,1] = 1 ..");
	assert_gives(CONV(2), "int32[2,1,4] = 5 11 39 53 17 39 83 113", "int32[2,1,4] = 1 ..",
		     "int32[4,1,2] = 1 ..");
	assert_gives(CONV(200), "float32[1,1,200] = 0 ..", "float32[1,1,200] = 0 ..",
		     "float32[200,1,1] = 1 ~");
	assert_gives(CONV(1, { .strides = { 2 }, .before = { 1 }, .after = { 1 } }),
		     "float32[1,3,1] = 10 32 4", LINE, TAPS);
	assert_gives(CONV(1, { TRIGA_PADDING_SAME_UPPER, .dilations = { 3 } }),
		     "float32[1,4,1] = 30 41 2 3", LINE, TAPS);
	assert_gives(CONV(1, { TRIGA_PADDING_SAME_LOWER, .dilations = { 3 } }),
		     "float32[1,4,1] = 20 30 41 2", LINE, TAPS);
	assert_gives(CONV(1, { 0 }, { TRIGA_NEG }), "float32[1,3,1] = -122 -134 -146", LINE, TAPS,
		     "float32[1] = 100", "float32[1,3,1] = 1 ..");
	assert_gives(CONV(0), "float32[1,1,1] = 5",
		     "float32[1,1,0] =", "float32[1,1,0] =", "float32[1] = 5");
	assert_gives(CONV(0), "float32[?,?,?,8]", "float32[...]", "float32[8,3,3,4]");
	assert_fails(CONV(2), "3 output channels do not split into 2 groups", "float32[1,4,2]",
		     "float32[3,1,1]");
	assert_fails(CONV(1, { .before = { -1 } }), "a pad is -1", LINE, TAPS);
	assert_fails(CONV(0), "needs rank 4", LINE, "float32[1,1,1,1]");
}

static void conv_names_the_input_that_does_not_fit(void **state)
{
	struct triga_graph *graph = *state;
	struct triga_conv_attrs attrs = { 0 };
	const struct triga_value *x =
		triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(1, 32, 8, 8));

	triga_graph_set_origin(graph, "conv3", "Conv");
	x = triga_graph_add_transpose(graph, x, (int32_t[]){ 0, 2, 3, 1 }, 4);
	assert_null(TRIGA_ADD_NODE(graph, TRIGA_OP_CONV, &attrs, x,
				   notation_value(graph, "float32[4,3,3,16]")));
	assert_string_equal(
		triga_error(),
		"node \"conv3\" (Conv): weights have 16 input channels, but input \"x\" has 32");
}

static void same_padding_becomes_explicit_once_sizes_are_known(void **state)
{
	struct case_op op = CONV(0, { TRIGA_PADDING_SAME_UPPER, { 2 } });
	const struct triga_value *y;
	const struct triga_conv_attrs *attrs;

	y = case_add(*state, op, CASE_LIST("float32[1,?,7,1]", "float32[1,3,3,1]"));
	attrs = triga_node_attrs(triga_value_producer(y));
	assert_int_equal(attrs->window.padding, TRIGA_PADDING_SAME_UPPER);

	y = case_add(*state, op, CASE_LIST("float32[?,8,7,1]", "float32[1,3,3,1]"));
	attrs = triga_node_attrs(triga_value_producer(y));
	assert_int_equal(attrs->groups, 1);
	assert_memory_equal(
		&attrs->window,
		(&(struct triga_window){
			TRIGA_PADDING_EXPLICIT, { 2, 1, 1 }, { 1, 1, 1 }, { 0, 1 }, { 1, 1 } }),
		sizeof(attrs->window));
}

static void deconv(void **state)
{
	static const char pair[] = "float32[1,2,1] = 1 2", three[] = "float32[1,3,1] = 1 10 100";

	assert_gives(DECONV(0), "float32[1,5,1] = 1 12 23 34 40", LINE, TAPS);
	assert_gives(DECONV(1, { .strides = { 2 }, .before = { 1 } }, { 1 }),
		     "float32[1,5,1] = 11 103 21 201 1", pair, three, "float32[1] = 1");
	assert_gives(DECONV(1, { TRIGA_PADDING_SAME_UPPER, { 2 } }), "float32[1,4,1] = 1 10 102 20",
		     pair, three);
	assert_gives(DECONV(1, { TRIGA_PADDING_SAME_LOWER, { 2 } }),
		     "float32[1,4,1] = 10 102 20 200", pair, three);
	assert_gives(DECONV(1, { TRIGA_PADDING_SAME_LOWER, { 2 } }, .size = { 7 }),
		     "float32[1,7,1] = 1 10 102 20 200 0 0", pair, three);
	assert_gives(DECONV(1, { .dilations = { 2 }, .before = { -1 } }),
		     "float32[1,5,1] = 0 1 2 10 20", pair, TAPS);
	assert_gives(DECONV(2), "int32[1,1,1,4] = 7 10 43 50", "int32[1,1,1,4] = 1 ..",
		     "int32[4,1,1,2] = 1 ..");
	assert_fails(DECONV(0), "weights have 2 input channels", LINE, "float32[2,1,1]");
	assert_fails(DECONV(0, { .before = { 9 } }), "after padding is -4", LINE, TAPS);
}

static void resize_to_the_nearest(void **state)
{
	assert_gives(RESIZE(NEAREST, ASYMMETRIC, TRIGA_ROUND_DOWN), "int8[2,4,1] = 1 1 2 2 3 3 4 4",
		     "int8[2,2,1] = 1 ..", NULL, "float32[3] = 1 2 1");
	assert_gives(RESIZE(NEAREST, HALF_PIXEL), "float32[2] = 1 4", POWERS, "int64[1] = 2");
	assert_gives(RESIZE(NEAREST, HALF_PIXEL, TRIGA_ROUND_HALF_UP), "float32[2] = 2 8", POWERS,
		     "int64[1] = 2");
	assert_gives(RESIZE(NEAREST, ASYMMETRIC, TRIGA_ROUND_UP), "float32[3] = 1 4 8", POWERS,
		     "int64[1] = 3");
	assert_gives(RESIZE(NEAREST, TF_HALF_PIXEL, TRIGA_ROUND_UP), POWERS, POWERS,
		     "int64[1] = 4");

	/* As float32, 0.7 is a little less and 0.6 a little more. */
	assert_gives(RESIZE(NEAREST, ASYMMETRIC, TRIGA_ROUND_DOWN), "int8[7] = 0 1 2 4 5 7 8",
		     "int8[10] = 0 ..", NULL, "float32[1] = 0.7");
	assert_gives(RESIZE(NEAREST, ASYMMETRIC, TRIGA_ROUND_DOWN), "int8[6] = 0 1 3 5 6 8",
		     "int8[10] = 0 ..", NULL, "float32[1] = 0.6");
}

static void resize_by_interpolation(void **state)
{
	assert_gives(RESIZE(LINEAR, HALF_PIXEL), "float32[1,4] = 2 2.25 2.75 3",
		     "float32[2,2] = 1 ..", "int64[2] = 1 4");
	assert_gives(RESIZE(LINEAR, PYTORCH_HALF_PIXEL), "float32[1] = 1", POWERS, "int64[1] = 1");
	assert_gives(RESIZE(LINEAR, ALIGN_CORNERS), "float32[1] = 1", POWERS, "int64[1] = 1");
	assert_gives(RESIZE(LINEAR, ALIGN_CORNERS), "uint8[4] = 0 3 7 10", "uint8[2] = 0 10",
		     "int64[1] = 4");
	assert_gives(RESIZE(LINEAR, ALIGN_CORNERS), "float32[2] = 1 4", "float32[4] = 1 ..", NULL,
		     "float32[1] = 0.6");
	assert_gives(RESIZE(LINEAR, HALF_PIXEL_SYMMETRIC), "float32[2] = 1.666667 5.333333", POWERS,
		     NULL, "float32[1] = 0.6");
	assert_gives(RESIZE(CUBIC, HALF_PIXEL, 0, 0, -0.75f),
		     "float32[6] = 0.9131949 1.3125 2.304401 3.383103 6.1875 8.347222", POWERS,
		     "int64[1] = 6");
	assert_gives(RESIZE(CUBIC, HALF_PIXEL, 0, 1, -0.75f),
		     "float32[6] = 0.8986486 1.285714 2.3044 3.383103 6.342857 8.405404", POWERS,
		     "int64[1] = 6");
	assert_fails(RESIZE(LINEAR, HALF_PIXEL), "either sizes or scales", POWERS);
	assert_fails(RESIZE(LINEAR, HALF_PIXEL), "there are 2 sizes", POWERS, "int64[2]");
	assert_fails(RESIZE(LINEAR, HALF_PIXEL), "a scale is nan", POWERS, NULL,
		     "float32[1] = nan");
	assert_fails(RESIZE(LINEAR, HALF_PIXEL), "past the limit", POWERS, NULL,
		     "float32[1] = 1e38");
	assert_fails(RESIZE(LINEAR, HALF_PIXEL), "cannot grow", "float32[0]", "int64[1] = 1");
}

static void softmax(void **state)
{
	assert_gives(OP(SOFTMAX, softmax, -1), "float32[3] = 0.04201007 0.1141952 0.8437947",
		     "float32[3] = 10001 10002 10004");
	assert_gives(OP(SOFTMAX, softmax, 0, 1), "float32[3] = -3.169846 -2.169846 -0.169846",
		     "float32[3] = 1 2 4");
	assert_gives(OP(SOFTMAX, softmax, 0), "float32[2,2] = 0.5 0 0.5 1",
		     "float32[2,2] = 3 -inf 3 1");
	assert_fails(OP(SOFTMAX, softmax, 2), "no axis 2", MATRIX);
}

static void norm(void **state)
{
	assert_gives(NORM(1), "float32[2,2] = -1 5 3 -1", "float32[2,2] = 1 5 9 3",
		     "float32[2] = 2 3", "float32[2] = 1 2");
	assert_gives(NORM(2, 0, 3), "float32[2,1] = 0.5 1.5", "float32[2,1] = 1 3", NULL,
		     "float32[] = 1");
	assert_gives(NORM(1, 1), "float32[2] = 0.2 1.4", "float32[2] = 1 7");
	assert_gives(NORM(1), "float16[2] = -1 1", "float16[2] = -60000 60000");
	assert_gives(NORM(1), "float64[2] = -1 1", "float64[2] = 1000000000000 ..");
	assert_fails(NORM(4), "no axis -3", MATRIX);
	assert_fails(NORM(1, 0, NAN), "epsilon is nan", MATRIX);
	assert_fails(NORM(1), "needs to broadcast to [2, 3]", MATRIX, "float32[2]");
	assert_fails(NORM(1), "needs to broadcast to [1]", "float32[1]", NULL, "float32[1,1]");
}

static void attention(void **state)
{
	/* The scale is log(3), so scores of 0 and 1 weigh 1/4 and 3/4. */
	assert_gives(ATTENTION(1.0986123f), "float32[2,1,1] = 7 14", "float32[2,1,2] = 0 1 1 1",
		     "float32[2,2,2] = 1 0 0 1 1 0 0 1", "float32[2,2,1] = 4 8 12 16");
	assert_gives(ATTENTION(1), "float32[2,1] = 4 6", "float32[2,1] = 0 0", "float32[2,1] = 1 2",
		     "float32[2,1] = 4 8", "float32[2,2] = 0 -inf 0 0");
	assert_gives(ATTENTION(1), "float32[1,2] = 0 0", "float32[1,1] = 1",
		     "float32[0,1] =", "float32[0,2] =");
	assert_fails(ATTENTION(1), "the key tensor has shape [2, 4]", MATRIX, "float32[2,4]",
		     MATRIX);
	assert_fails(ATTENTION(1), "the mask has shape [3]", MATRIX, MATRIX, MATRIX, "float32[3]");
}

static uint64_t flops_of(struct triga_graph *graph, struct case_op op, const char *const *inputs)
{
	return triga_node_flops(triga_value_producer(case_add(graph, op, inputs)));
}

#define assert_flops(op, flops, ...) \
	assert_int_equal(flops_of(*state, op, CASE_LIST(__VA_ARGS__)), flops)

static void flops(void **state)
{
	assert_flops(MATMUL(0), 2 * 7 * 2 * 3 * 5, "float32[7,2,3]", "float32[3,5]");
	assert_flops(CONV(2), 2 * 3 * 3 * 6 * 9 * 2, "float32[1,5,5,4]", "float32[6,3,3,2]");
	assert_flops(DECONV(2), 2 * 5 * 5 * 4 * 9 * 3, "float32[1,5,5,4]", "float32[4,3,3,3]");
	assert_flops(OP(BINARY, binary, TRIGA_ADD), 12, "float32[3,1]", "float32[4]");
	assert_flops(OP(TRANSPOSE, transpose, 0), 0, "float32[3,4]");
	assert_flops(MATMUL(0), 0, "float32[?,3]", "float32[3,5]");
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(matmul),
		cmocka_unit_test(conv),
		graph_test(conv_names_the_input_that_does_not_fit),
		graph_test(same_padding_becomes_explicit_once_sizes_are_known),
		cmocka_unit_test(deconv),
		cmocka_unit_test(resize_to_the_nearest),
		cmocka_unit_test(resize_by_interpolation),
		cmocka_unit_test(softmax),
		cmocka_unit_test(norm),
		cmocka_unit_test(attention),
		graph_test(flops),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
