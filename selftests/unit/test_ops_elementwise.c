// SPDX-License-Identifier: MIT
/* Unary, binary, select and cast. Transcendental values are from Python's math module. */
#include "op_case.h"

#define UNARY(...) OP(UNARY, unary, TRIGA_##__VA_ARGS__)
#define BINARY(kind) OP(BINARY, binary, TRIGA_##kind)
#define CAST(type) OP(CAST, cast, TRIGA_##type)

#define TOP_BIT "9223372036854775808"
#define ALL_BITS "18446744073709551615"

static void unary_on_floats(void **state)
{
	static const struct {
		struct triga_unary_attrs attrs;
		const char *expected;
	} cases[] = {
		{ { TRIGA_IDENTITY }, "float32[3] = -2 0.5 nan" },
		{ { TRIGA_CLIP, -1, 0.25f }, "float32[3] = -1 0.25 nan" },
		{ { TRIGA_CLIP, 3, 1 }, "float32[3] = 1 1 nan" },
		{ { TRIGA_LEAKY_RELU, 0.25f }, "float32[3] = -0.5 0.5 nan" },
		{ { TRIGA_ELU, 0.5f, 2 }, "float32[3] = -0.8646647 1 nan" },
		{ { TRIGA_SIGMOID }, "float32[3] = 0.1192029 0.6224593 nan" },
		{ { TRIGA_HARD_SIGMOID, 0.5f, 0.5f }, "float32[3] = 0 0.75 nan" },
		{ { TRIGA_SILU }, "float32[3] = -0.2384058 0.3112297 nan" },
		{ { TRIGA_HARD_SWISH, 0.125f, 0.5f }, "float32[3] = -0.5 0.28125 nan" },
		{ { TRIGA_GELU }, "float32[3] = -0.04550026 0.3457312 nan" },
		{ { TRIGA_GELU_TANH }, "float32[3] = -0.04540231 0.345714 nan" },
		{ { TRIGA_SOFTPLUS }, "float32[3] = 0.126928 0.974077 nan" },
		{ { TRIGA_MISH }, "float32[3] = -0.2525015 0.3752452 nan" },
		{ { TRIGA_TANH }, "float32[3] = -0.9640276 0.4621172 nan" },
		{ { TRIGA_ERF }, "float32[3] = -0.9953223 0.5204999 nan" },
		{ { TRIGA_EXP }, "float32[3] = 0.1353353 1.648721 nan" },
		{ { TRIGA_LOG }, "float32[3] = nan -0.6931472 nan" },
		{ { TRIGA_SQRT }, "float32[3] = nan 0.7071068 nan" },
		{ { TRIGA_RECIPROCAL }, "float32[3] = -0.5 2 nan" },
		{ { TRIGA_SQUARE }, "float32[3] = 4 0.25 nan" },
		{ { TRIGA_ABS }, "float32[3] = 2 0.5 nan" },
		{ { TRIGA_NEG }, "float32[3] = 2 -0.5 nan" },
		{ { TRIGA_SIGN }, "float32[3] = -1 1 nan" },
		{ { TRIGA_FLOOR }, "float32[3] = -2 0 nan" },
		{ { TRIGA_CEIL }, "float32[3] = -2 1 nan" },
		{ { TRIGA_ROUND }, "float32[3] = -2 0 nan" },
		{ { TRIGA_SIN }, "float32[3] = -0.9092974 0.4794255 nan" },
		{ { TRIGA_COS }, "float32[3] = -0.4161468 0.8775826 nan" },
		{ { TRIGA_TAN }, "float32[3] = 2.18504 0.5463025 nan" },
		{ { TRIGA_ATAN }, "float32[3] = -1.107149 0.4636476 nan" },
		{ { TRIGA_IS_NAN }, "bool[3] = 0 0 1" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct case_op op = { TRIGA_OP_UNARY, &cases[i].attrs, sizeof(cases[i].attrs) };

		assert_gives(op, cases[i].expected, "float32[3] = -2 0.5 nan");
	}
}

static void unary_at_the_extremes(void **state)
{
	assert_gives(UNARY(SOFTPLUS), "float64[2] = 0 1000", "float64[2] = -1000 1000");
	assert_gives(UNARY(SIGMOID), "float32[2] = 0 1", "float32[2] = -inf inf");
	assert_gives(UNARY(GELU_TANH), "float32[2] = 0 1e30", "float32[2] = -1e30 1e30");
	assert_gives(UNARY(ROUND), "float16[3] = 2 2 -4", "float16[3] = 1.5 2.5 -3.5");
}

static void unary_on_integers(void **state)
{
	assert_gives(UNARY(ABS), "int64[2] = 3 -" TOP_BIT, "int64[2] = -3 -" TOP_BIT);
	assert_gives(UNARY(NEG), "int8[2] = -5 -128", "int8[2] = 5 -128");
	assert_gives(UNARY(SIGN), "int16[3] = -1 0 1", "int16[3] = -9 0 9");
	assert_gives(UNARY(SIGN), "uint64[1] = 1", "uint64[1] = " ALL_BITS);
	assert_gives(UNARY(SQUARE), "uint8[2] = 9 144", "uint8[2] = 3 20");
	assert_gives(UNARY(CLIP, 0, 1e30f), "int64[2] = 0 9007199254740993",
		     "int64[2] = -4 9007199254740993");
	assert_gives(UNARY(CLIP, -1, 6), "uint64[2] = 0 6", "uint64[2] = 0 " ALL_BITS);
	assert_gives(UNARY(NOT), "bool[2] = 1 0", "bool[2] = 0 1");
	assert_fails(UNARY(EXP), "has type int32, but needs a float type", "int32[1]");
	assert_fails(UNARY(NOT), "needs bool", "float32[1]");
}

static void binary_broadcasts(void **state)
{
	assert_gives(BINARY(SUB), "float32[2,3] = 9 8 7 19 18 17", "float32[2,1] = 10 20",
		     "float32[3] = 1 ..");
	assert_gives(BINARY(ADD), "float32[2,300] = 5 ..", "float32[2,300] = 0 ..",
		     "float32[] = 5");
	assert_gives(BINARY(MUL), "float32[0,2] =", "float32[0,1] =", "float32[2] = 1 2");
	assert_gives(BINARY(ADD), "int8[4,?,?,0]", "int8[?,?,?,?]", "int8[4,1,?,0]");
	assert_fails(BINARY(ADD), "[?, 3] and [2] do not broadcast", "int8[?,3]", "int8[2]");
	assert_fails(BINARY(ADD), "has type float16, but needs float32", "float32[1]",
		     "float16[1]");
	assert_fails(BINARY(BINARY_NONE), "number is 0", "int8[1]", "int8[1]");
}

static void binary_on_floats(void **state)
{
	static const char a[] = "float32[4] = -7 2 nan 1", b[] = "float32[4] = 2 2 1 nan";

	assert_gives(BINARY(MUL), "float32[4] = -14 4 nan nan", a, b);
	assert_gives(BINARY(DIV), "float32[4] = -3.5 1 nan nan", a, b);
	assert_gives(BINARY(MIN), "float32[4] = -7 2 nan nan", a, b);
	assert_gives(BINARY(MAX), "float32[4] = 2 2 nan nan", a, b);
	assert_gives(BINARY(PRELU), "float32[4] = -14 2 nan 1", a, b);
	assert_gives(BINARY(POW), "float32[4] = 49 4 nan 1", a, b);
	assert_gives(BINARY(MOD), "float32[4] = 1 0 nan nan", a, b);
	assert_gives(BINARY(FMOD), "float32[4] = -1 0 nan nan", a, b);
	assert_gives(BINARY(EQUAL), "bool[4] = 0 1 0 0", a, b);
	assert_gives(BINARY(LESS), "bool[4] = 1 0 0 0", a, b);
	assert_gives(BINARY(LESS_EQUAL), "bool[4] = 1 1 0 0", a, b);
	assert_fails(BINARY(AND), "needs an integer type or bool", a, b);
}

static void binary_on_integers(void **state)
{
	static const char a[] = "int64[4] = -7 7 3 -" TOP_BIT, b[] = "int64[4] = 2 -2 3 -1";

	assert_gives(BINARY(ADD), "int64[4] = -5 5 6 9223372036854775807", a, b);
	assert_gives(BINARY(DIV), "int64[4] = -3 -3 1 -" TOP_BIT, a, b);
	assert_gives(BINARY(MOD), "int64[4] = 1 -1 0 0", a, b);
	assert_gives(BINARY(FMOD), "int64[4] = -1 1 0 0", a, b);
	assert_gives(BINARY(MIN), "int64[4] = -7 -2 3 -" TOP_BIT, a, b);
	assert_gives(BINARY(PRELU), "int64[4] = -14 7 3 -" TOP_BIT, a, b);
	assert_gives(BINARY(LESS_EQUAL), "bool[4] = 1 0 1 1", a, b);
	assert_gives(BINARY(SUB), "uint8[] = 255", "uint8[] = 1", "uint8[] = 2");
	assert_gives(BINARY(AND), "int8[] = 8", "int8[] = 12", "int8[] = 10");
	assert_gives(BINARY(OR), "int8[] = 14", "int8[] = 12", "int8[] = 10");
	assert_gives(BINARY(XOR), "bool[2] = 1 0", "bool[2] = 0 1", "bool[] = 1");
	assert_fails(BINARY(DIV), "divided by zero", a, "int64[] = 0");
	assert_fails(BINARY(MOD), "divided by zero", a, "int64[] = 0");
}

static void uint64_is_unsigned(void **state)
{
	assert_gives(BINARY(LESS), "bool[] = 1", "uint64[] = 1", "uint64[] = " ALL_BITS);
	assert_gives(BINARY(MAX), "uint64[] = " TOP_BIT, "uint64[] = 1", "uint64[] = " TOP_BIT);
	assert_gives(BINARY(DIV), "uint64[] = 1", "uint64[] = " ALL_BITS, "uint64[] = " TOP_BIT);
	assert_gives(BINARY(MOD), "uint64[] = 5", "uint64[] = " ALL_BITS, "uint64[] = 10");
	assert_gives(CAST(FLOAT32), "float32[] = " ALL_BITS, "uint64[] = " ALL_BITS);
}

static void powers_of_mixed_types(void **state)
{
	assert_gives(BINARY(POW), "int64[] = 4052555153018976267", "int64[] = 3", "uint8[] = 39");
	assert_gives(BINARY(POW), "int32[3] = -1 1 0", "int32[3] = -1 1 2", "int64[] = -3");
	assert_gives(BINARY(POW), "int32[2] = 3 1", "int32[2] = 9 2", "float32[] = 0.5");
	assert_gives(BINARY(POW), "float32[] = -0.125", "float32[] = -2", "int32[] = -3");
	assert_fails(BINARY(POW), "divided by zero", "int8[] = 0", "int8[] = -1");
}

static void select_and_cast(void **state)
{
	assert_gives(PLAIN_OP(SELECT), "int64[2,2] = 1 2 9007199254740993 ~", "bool[2,1] = 1 0",
		     "int64[2] = 1 2", "int64[] = 9007199254740993");
	assert_fails(PLAIN_OP(SELECT), "the condition has type int8", "int8[1]", "int8[1]",
		     "int8[1]");
	assert_gives(CAST(INT8), "int8[5] = -1 1 127 -128 0", "float32[5] = -1.9 1.9 300 -inf nan");
	assert_gives(CAST(UINT64), "uint64[3] = 0 " TOP_BIT " " ALL_BITS,
		     "float32[3] = -1 " TOP_BIT " 1e30");
	assert_gives(CAST(UINT8), "uint8[2] = 44 255", "int32[2] = 300 -1");
	assert_gives(CAST(BOOL), "bool[3] = 0 1 1", "float32[3] = -0 0.5 nan");
	assert_gives(CAST(BOOL), "bool[] = 1", "int32[] = 256");
	assert_fails(CAST(TYPE_NONE), "not an element type", "int8[1]");
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(unary_on_floats),    cmocka_unit_test(unary_at_the_extremes),
		cmocka_unit_test(unary_on_integers),  cmocka_unit_test(binary_broadcasts),
		cmocka_unit_test(binary_on_floats),   cmocka_unit_test(binary_on_integers),
		cmocka_unit_test(uint64_is_unsigned), cmocka_unit_test(powers_of_mixed_types),
		cmocka_unit_test(select_and_cast),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
