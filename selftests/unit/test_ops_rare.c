// SPDX-License-Identifier: MIT
/* The rarer functions, sampling, and the host functions of algebra. */
#include <math.h>

#include "op_case.h"

#define HOST(name, ...) OP(HOST, host, name, __VA_ARGS__)
#define INDICES(...)                                                                         \
	((struct case_op){ TRIGA_OP_POOL_INDICES, &(struct triga_pool_attrs){ __VA_ARGS__ }, \
			   sizeof(struct triga_pool_attrs) })

static double apply(struct triga_graph *graph, enum triga_unary kind, double x)
{
	const struct triga_value *input = triga_graph_add_scalar(graph, TRIGA_FLOAT64, x);

	assert_true(triga_value_scalar(triga_graph_add_unary(graph, kind, input), &x));
	return x;
}

static bool is_near(double got, double expected)
{
	return fabs(got - expected) <= 1e-13 * fabs(expected);
}

static void small_results_keep_their_digits(void **state)
{
	assert_true(is_near(apply(*state, TRIGA_EXPM1, 1e-20), 1e-20));
	assert_true(is_near(apply(*state, TRIGA_LOG1P, -1e-20), -1e-20));
	assert_true(is_near(apply(*state, TRIGA_ERFC, 10), 2.0884875837625447e-45));
}

static void erfinv_undoes_erf_to_both_ends(void **state)
{
	for (int bits = 1; bits <= 53; bits++) {
		double rest = ldexp(1, -bits);

		assert_true(is_near(erfc(apply(*state, TRIGA_ERFINV, 1 - rest)), rest));
		assert_true(is_near(erf(apply(*state, TRIGA_ERFINV, -0.7 * rest)), -0.7 * rest));
	}
	assert_true(is_near(erf(apply(*state, TRIGA_ERFINV, 1e-300)), 1e-300));
	assert_gives(OP(UNARY, unary, TRIGA_ERFINV), "float32[5] = -inf inf 0 nan nan",
		     "float32[5] = -1 1 0 1.5 nan");
}

static void running_products(void **state)
{
	assert_gives(OP(CUMULATE, cumulate, 1, 1, 1), "int32[3] = 12 4 1", "int32[3] = 2 3 4",
		     "int64[] = 0");
}

static void grid_sample_treats_each_tap_outside(void **state)
{
	static const char *const expected[] = {
		[TRIGA_OUTSIDE_ZERO] = "float32[1,4,1] = 5 15 0 0",
		[TRIGA_OUTSIDE_EDGE] = "float32[1,4,1] = 10 15 40 40",
		[TRIGA_OUTSIDE_REFLECT] = "float32[1,4,1] = 15 15 20 10",
	};

	for (uint32_t outside = 0; outside < ARRAY_SIZE(expected); outside++)
		assert_gives(OP(GRID_SAMPLE, grid_sample, TRIGA_RESIZE_LINEAR, outside,
				TRIGA_COORDINATES_PIXELS),
			     expected[outside], "float32[1,3,1] = 10 20 40",
			     "float32[1,4,1] = -0.5 0.5 3 inf");
	assert_fails(OP(GRID_SAMPLE, grid_sample, 0), "the grid", "float32[1,3,1]",
		     "float32[2,4,1]");
}

static void pool_indices_give_the_first_maximum(void **state)
{
	assert_gives(INDICES(.kernel = { 2 }, .window.after = { 2 }),
		     "int64[2,4,1] = 0 1 2 -1 1 2 2 -1", "int8[2,3,1] = 5 5 4 1 2 3");
}

static void roi_pool_takes_whole_pixels(void **state)
{
	assert_gives(HOST("roi_pool", { 1, 2 }, { 1 }), "float32[2,1,2,1] = 5 6 3 0",
		     "float32[1,2,3,1] = 1 ..", "float32[2,5] = 0 0 0 2 1 0 2 0 3.4 0");
	assert_fails(HOST("roi_pool", { 1, 1 }, { 1 }), "a batch index is 1",
		     "float32[1,1,1,1] = 1", "float32[1,5] = 1 0 ~");
}

static void fourier_transforms(void **state)
{
	assert_gives(HOST("dft", { 0 }), "float32[4,2] = 16 20 -8 0 -4 -4 0 -8",
		     "float32[4,2] = 1 ..");
	assert_gives(HOST("dft", { 1 }), "float32[3,2] = 1 2 1 2 1 2", "float32[3,2] = 3 6 0 ~");
}

static void determinants(void **state)
{
	assert_gives(HOST("determinant", { 0 }), "float32[3] = -2 0 -6",
		     "float32[3,2,2] = 1 2 3 4 0 1 0 2 0 2 3 1");
	assert_gives(HOST("determinant", { 0 }), "float32[] = 1", "float32[0,0] =");
}

static void rows_sort_stably(void **state)
{
	assert_gives(HOST("sort_rows", { 0 }), "int64[5] = 3 1 4 2 0",
		     "float32[5,2] = nan 0 1 2 2 0 1 1 1 2");
}

static void delta_rule_decays_then_adds(void **state)
{
	assert_gives(HOST("delta_rule", { 0 }), "float32[1,2,1,1,1] = 8 30; float32[1,1,1,1] = 10",
		     "float32[1,2,1,1,1] = 2 3", "float32[1,2,1,1] = 1 2", "float32[1,2,1,1] = 3 4",
		     "float32[1,1,1,1] = 2", "float32[1,2,1,1] = 0.5 ~");
	assert_gives(HOST("delta_rule", { 1 }),
		     "float32[1,2,1,1,1] = 10 39; float32[1,3,1,1,1] = 2 5 13",
		     "float32[1,2,1,1,1] = 2 3", "float32[1,2,1,1] = 1 2", "float32[1,2,1,1] = 3 4",
		     "float32[1,1,1,1] = 2");
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		graph_test(small_results_keep_their_digits),
		graph_test(erfinv_undoes_erf_to_both_ends),
		cmocka_unit_test(running_products),
		cmocka_unit_test(grid_sample_treats_each_tap_outside),
		cmocka_unit_test(pool_indices_give_the_first_maximum),
		cmocka_unit_test(roi_pool_takes_whole_pixels),
		cmocka_unit_test(fourier_transforms),
		cmocka_unit_test(determinants),
		cmocka_unit_test(rows_sort_stably),
		cmocka_unit_test(delta_rule_decays_then_adds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
