// SPDX-License-Identifier: MIT
#include "testing.h"

static const struct triga_point corners[] = {
	{ 10, 20 }, { 4000, 5 }, { 3900, 2900 }, { 0, 3000 }, { 900, 800 }
};

static void expect_move(const struct triga_matrix *matrix, struct triga_point from, double x,
			double y)
{
	triga_matrix_apply(matrix, &from, 1);
	assert_true(fabs(from.x - x) < 1e-7 && fabs(from.y - y) < 1e-7);
}

static void steps_follow_each_other(void **state)
{
	struct triga_matrix matrix;

	triga_matrix_identity(&matrix);
	triga_matrix_translate(&matrix, 1, 2);
	triga_matrix_scale(&matrix, 2, 3);
	expect_move(&matrix, (struct triga_point){ 4, 0 }, 10, 6);
	/* With y down, what lay to the right of the centre then lies below it. */
	triga_matrix_rotate(&matrix, 90, 7, 6);
	expect_move(&matrix, (struct triga_point){ 4, 0 }, 7, 9);
	expect_success(triga_matrix_invert(&matrix));
	expect_move(&matrix, (struct triga_point){ 7, 9 }, 4, 0);
}

static void a_flat_matrix_has_no_inverse(void **state)
{
	struct triga_matrix flat = { { { 0.1, 0.2, 5 }, { 0.3, 0.6, 7 }, { 0, 0, 1 } } },
			    kept = flat;
	struct triga_matrix tiny = { { { 1e-9, 0, 5e3 }, { 0, 1e-9, 0 }, { 0, 0, 1 } } };

	expect_failure(triga_matrix_invert(&flat), -EDOM, "no inverse");
	assert_memory_equal(&flat, &kept, sizeof(flat));
	expect_success(triga_matrix_invert(&tiny));
	tiny.m[1][2] = NAN;
	expect_failure(triga_matrix_invert(&tiny), -EDOM, "not finite");
}

static void a_fit_finds_the_matrix_again(void **state)
{
	static const struct triga_matrix matrices[] = {
		{ { { 0.6, -0.8, 30 }, { 0.8, 0.6, -7 }, { 0, 0, 1 } } },
		{ { { -1.5, 0.2, 30 }, { 0.1, 0.7, -7 }, { 0, 0, 1 } } },
		{ { { 1.5, 0.2, 30 }, { 0.1, 0.7, -7 }, { 1e-4, -5e-5, 1 } } },
	};

	for (size_t i = 0; i < 2 * LENGTH(matrices); i++) {
		enum triga_warp kind = i / 2;
		struct triga_point moved[LENGTH(corners)];
		struct triga_matrix fitted;

		memcpy(moved, corners, sizeof(corners));
		triga_matrix_apply(&matrices[kind], moved, LENGTH(moved));
		expect_success(
			triga_matrix_fit(&fitted, kind, corners, moved, i % 2 ? 5 : 2 + kind));
		for (int at = 0; at < 9; at++)
			assert_true(fabs(fitted.m[at / 3][at % 3] -
					 matrices[kind].m[at / 3][at % 3]) < 1e-8);
	}
}

/* Stretched by 3 and by 1, a square is best met by a scale of 2. */
static void spare_points_give_least_squares(void **state)
{
	const struct triga_point from[] = { { 1, 0 }, { 0, 1 }, { -1, 0 }, { 0, -1 } };
	const struct triga_point to[] = { { 3, 0 }, { 0, 1 }, { -3, 0 }, { 0, -1 } };
	struct triga_matrix fitted;

	expect_success(triga_matrix_fit(&fitted, TRIGA_WARP_SIMILARITY, from, to, 4));
	expect_move(&fitted, (struct triga_point){ 1, 1 }, 2, 2);
}

static void points_that_decide_nothing_are_refused(void **state)
{
	const struct triga_point line[] = { { 0, 0 }, { 1, 1 }, { 3, 3 }, { 9, 2 } },
				 same[2] = { 0 };
	struct triga_matrix fitted;

	expect_failure(triga_matrix_fit(&fitted, TRIGA_WARP_SIMILARITY, same, line, 2), -EDOM,
		       "coincide");
	expect_failure(triga_matrix_fit(&fitted, TRIGA_WARP_AFFINE, line, corners, 3), -EDOM,
		       "line");
	expect_failure(triga_matrix_fit(&fitted, TRIGA_WARP_PERSPECTIVE, line, line, 3), -EINVAL,
		       "4 pairs");
	expect_failure(triga_matrix_fit(&fitted, TRIGA_WARP_AFFINE, corners, line, 3), -EDOM,
		       "line");
	expect_failure(triga_matrix_fit(&fitted, TRIGA_WARP_PERSPECTIVE, line, corners, 4), -EDOM,
		       "line");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(steps_follow_each_other),
		cmocka_unit_test(a_flat_matrix_has_no_inverse),
		cmocka_unit_test(a_fit_finds_the_matrix_again),
		cmocka_unit_test(spare_points_give_least_squares),
		cmocka_unit_test(points_that_decide_nothing_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
