// SPDX-License-Identifier: MIT
/* Quantisation, and the types of a byte or less. */
#include "op_case.h"

#define BITCAST(type)                                                            \
	((struct case_op){ TRIGA_OP_BITCAST, &(struct triga_cast_attrs){ type }, \
			   sizeof(struct triga_cast_attrs) })

static void quantise_rounds_to_even_and_saturates(void **state)
{
	assert_gives(OP(QUANTISE, quantise, TRIGA_UINT8), "uint8[6] = 9 11 11 0 255 0",
		     "float32[6] = 1 3 5 -99 inf nan", "float32[] = 2", "uint8[] = 9");
	assert_gives(OP(QUANTISE, quantise, TRIGA_INT4), "int4[2,2] = 7 -8 2 -3",
		     "float16[2,2] = 9 -9 9 -12", "float16[2,1] = 1 4");
}

static void quantise_to_floats_saturates_unless_told(void **state)
{
	assert_gives(OP(QUANTISE, quantise, TRIGA_FLOAT8_E5M2), "float8_e5m2[2] = 57344 0.375",
		     "float32[2] = 1e9 0.8", "float32[] = 2");
	assert_gives(OP(QUANTISE, quantise, TRIGA_FLOAT8_E5M2, 1), "float8_e5m2[1] = inf",
		     "float32[1] = 1e9", "float32[] = 2");
}

static void dequantise_has_the_type_of_its_scale(void **state)
{
	assert_gives(PLAIN_OP(DEQUANTISE), "float16[2,2] = -1.5 508 -1 2", "uint8[2,2] = 0 255 1 2",
		     "float16[2] = 0.5 2", "uint8[2] = 3 1");
}

static void parameters_must_fit(void **state)
{
	assert_fails(PLAIN_OP(DEQUANTISE), "the zero point has type int8", "uint8[2]", "float32[]",
		     "int8[]");
	assert_fails(PLAIN_OP(DEQUANTISE), "to broadcast to [2]", "uint8[2]", "float32[2,2]");
	assert_fails(OP(QUANTISE, quantise, TRIGA_BOOL), "not a quantised type", "float32[2]",
		     "float32[]");
}

static void bitcast_puts_low_bits_first(void **state)
{
	assert_gives(BITCAST(TRIGA_UINT32), "uint32[1] = 1065353216", "float32[1] = 1");
	assert_gives(BITCAST(TRIGA_INT4), "int4[2,2] = 1 2 -1 -8", "uint8[2] = 33 143");
	assert_gives(BITCAST(TRIGA_UINT2), "uint2[8] = 3 2 1 0 1 0 0 0", "int16[] = 283");
	assert_gives(BITCAST(TRIGA_UINT16), "uint16[1] = 36641", "int4[1,4] = 1 2 -1 -8");
	assert_gives(BITCAST(TRIGA_FLOAT6_E2M3), "float6_e2m3fn[] = -1.125", "uint2[3] = 1 2 2");
	assert_fails(BITCAST(TRIGA_UINT16), "needs [2]", "uint8[3]");
	assert_fails(BITCAST(TRIGA_FLOAT6_E2M3), "divides the other", "uint8[3]");
}

static void casts_to_narrow_types(void **state)
{
	assert_gives(OP(CAST, cast, TRIGA_INT2), "int2[3] = -2 0 1", "float32[3] = -7 0.9 7");
	assert_gives(OP(CAST, cast, TRIGA_INT4), "int4[3] = 7 -8 1", "int32[3] = -9 8 17");
	assert_gives(OP(CAST, cast, TRIGA_FLOAT8_E8M0), "float8_e8m0fnu[4] = 1 2 0.25 nan",
		     "float32[4] = 1.4 1.5 0.3 -1");
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(quantise_rounds_to_even_and_saturates),
		cmocka_unit_test(quantise_to_floats_saturates_unless_told),
		cmocka_unit_test(dequantise_has_the_type_of_its_scale),
		cmocka_unit_test(parameters_must_fit),
		cmocka_unit_test(bitcast_puts_low_bits_first),
		cmocka_unit_test(casts_to_narrow_types),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
