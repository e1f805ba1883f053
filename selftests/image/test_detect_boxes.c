// SPDX-License-Identifier: MIT
/* What happens to boxes once they are decoded: suppression, and the way back to the source. */
#include <triga/detect.h>

#include "testing.h"

#define SUPPRESSION(...) TRIGA_OPTIONS(triga_suppression, __VA_ARGS__)
#define MOST 300
#define SIDE 96

static double overlap_of(const struct triga_box *a, const struct triga_box *b)
{
	double width = fmax(fmin(a->right, b->right) - fmax(a->left, b->left), 0);
	double height = fmax(fmin(a->bottom, b->bottom) - fmax(a->top, b->top), 0);
	double both = (double)(a->right - a->left) * (a->bottom - a->top) +
		      (double)(b->right - b->left) * (b->bottom - b->top);

	return width * height > 0 ? width * height / (both - width * height) : 0;
}

static size_t suppress_plainly(const struct triga_suppression *how, const struct triga_box *boxes,
			       size_t count, struct triga_box *kept)
{
	bool gone[MOST] = { 0 };
	size_t found = 0;

	while (!how->limit || found < how->limit) {
		const struct triga_box *best = NULL;

		for (size_t i = 0; i < count; i++) {
			if (!gone[i] && (!best || boxes[i].score > best->score))
				best = &boxes[i];
		}
		if (!best)
			break;
		kept[found++] = *best;
		for (size_t i = 0; i < count; i++)
			gone[i] |= &boxes[i] == best ||
				   ((how->flags || boxes[i].label == best->label) &&
				    overlap_of(best, &boxes[i]) > (how->overlap ?: 0.5));
	}
	return found;
}

/* Whole numbers give many ties, and overlaps that are exactly the limit. */
static void suppression_agrees_with_the_plain_way(void **state)
{
	static const float overlaps[] = { 0, 1e-9f, 0.1f, 0.25f, 0.45f, 0.75f, 1 };
	struct triga_box boxes[MOST], expected[MOST];

	scene_seed(1);
	for (int trial = 0; trial < 600; trial++) {
		struct triga_suppression how = *SUPPRESSION(.flags = scene_below(2));
		size_t count = scene_below(MOST), wanted;
		uint32_t field = 1 + scene_below(60), largest = 2 + scene_below(40);

		how.overlap = overlaps[scene_below(LENGTH(overlaps))];
		how.limit = scene_below(2) ? scene_below(20) : 0;
		for (size_t i = 0; i < count; i++) {
			struct triga_box *box = &boxes[i];

			*box = (struct triga_box){ .label = scene_below(3) << 30, .user = i };
			box->left = scene_below(field) - 20.0f;
			box->top = scene_below(field) - 20.0f;
			box->right = box->left + scene_below(largest) - 1;
			box->bottom = box->top + scene_below(largest) - 1;
			box->score = scene_below(12) * (scene_below(2) ? 0.1f : -0.1f);
		}
		wanted = suppress_plainly(&how, boxes, count, expected);
		expect_success(triga_boxes_suppress(&how, boxes, &count));
		assert_int_equal(count, wanted);
		assert_memory_equal(boxes, expected, count * sizeof(*boxes));
	}
}

static void suppression_keeps_one_of_each_of_many_pairs(void **state)
{
	size_t pairs = 30000, count = 2 * pairs;
	struct triga_box *boxes = calloc(count, sizeof(*boxes));

	for (size_t i = 0; i < count; i++) {
		size_t column = i / 2 % 200, row = i / 2 / 200;
		float x = 12 * column + i % 2, y = 12 * row;

		boxes[i] = (struct triga_box){ x, y, x + 10, y + 10, i % 2, .user = i };
	}
	expect_success(triga_boxes_suppress(NULL, boxes, &count));
	assert_int_equal(count, pairs);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(boxes[i].user, 2 * i + 1);
	free(boxes);
}

static void suppression_takes_odd_input(void **state)
{
	struct triga_box boxes[] = {
		{ 0, 0, 9, 9, NAN },	  { NAN, 0, 9, 9, 1 },
		{ 0, 0, INFINITY, 9, 1 }, { -3e38f, -3e38f, 3e38f, 3e38f, 0.7f },
		{ 0, 0, 9, 9, 0.5f },	  { -3e38f, -3e38f, 3e38f, 2e38f, 0.6f },
	};
	size_t count = LENGTH(boxes), none = 0;

	expect_failure(triga_boxes_suppress(SUPPRESSION(.overlap = NAN), boxes, &count), -EINVAL,
		       "not from 0 to 1");
	expect_failure(triga_boxes_suppress(SUPPRESSION(.flags = 2), boxes, &count), -EINVAL,
		       "flags");
	expect_failure(triga_boxes_suppress(NULL, NULL, &count), -EINVAL, "NULL");
	expect_success(triga_boxes_suppress(NULL, NULL, &none));
	expect_success(triga_boxes_suppress(NULL, boxes, &count));
	assert_int_equal(count, 2);
	assert_true(boxes[0].score == 0.7f && boxes[1].score == 0.5f);
}

static void expect_sides(const struct triga_box *box, double left, double top, double right,
			 double bottom, double tolerance)
{
	if (!(fabs(box->left - left) <= tolerance && fabs(box->top - top) <= tolerance &&
	      fabs(box->right - right) <= tolerance && fabs(box->bottom - bottom) <= tolerance))
		fail_msg("the box is %g %g %g %g, not %g %g %g %g", box->left, box->top, box->right,
			 box->bottom, left, top, right, bottom);
}

static void include(struct triga_box *box, double left, double top, double right, double bottom)
{
	*box = (struct triga_box){ fmin(box->left, left), fmin(box->top, top),
				   fmax(box->right, right), fmax(box->bottom, bottom) };
}

static const struct triga_box nothing = { INFINITY, INFINITY, -INFINITY, -INFINITY };

/* Paint @rect white, and find it again in the pixels that @how makes of that. */
static struct triga_box find_again(struct triga_rect rect, const struct triga_preprocess *how,
				   struct triga_mapping *mapping)
{
	struct triga_image *source, *target;
	struct triga_box box = nothing;

	expect_success(triga_image_create(TRIGA_FORMAT_GREY, 40, 30, &source));
	expect_success(triga_image_create(TRIGA_FORMAT_GREY, SIDE, SIDE, &target));
	for (uint32_t y = rect.y; y < rect.y + rect.height; y++)
		memset((uint8_t *)source->planes[0].data + y * source->width + rect.x, 255,
		       rect.width);
	expect_success(triga_image_convert(source, how, target, mapping));
	for (int y = 0; y < SIDE; y++) {
		for (int x = 0; x < SIDE; x++) {
			if (((uint8_t *)target->planes[0].data)[y * SIDE + x] > 127)
				include(&box, x, y, x + 1, y + 1);
		}
	}
	triga_image_destroy(target);
	triga_image_destroy(source);
	return box;
}

/* Every fit enlarges this crop by a whole factor, so that the edges stay sharp. */
static void a_painted_box_comes_back_exactly(void **state)
{
	for (uint32_t i = 0; i < 4 * 4 * 4; i++) {
		const struct triga_preprocess *how = HOW(.crop = { 5, 3, 32, 24 },
							 .rotate = i % 4 * 90, .flip = i / 4 % 4,
							 .fit = i / 16);
		struct triga_mapping mapping = { sizeof(mapping) };
		struct triga_box box =
			find_again((struct triga_rect){ 11, 6, 9, 13 }, how, &mapping);
		struct triga_point middle = { (box.left + box.right) / 2,
					      (box.top + box.bottom) / 2 };
		size_t count = 1;

		expect_success(triga_boxes_to_source(&mapping, &box, &count));
		assert_int_equal(count, 1);
		expect_sides(&box, 11, 6, 20, 19, 1e-5);
		expect_success(triga_points_to_source(&mapping, &middle, 1));
		assert_true(fabs(middle.x - 15.5) < 1e-9 && fabs(middle.y - 12.5) < 1e-9);
	}
}

static void boxes_are_clipped_and_those_in_the_margin_removed(void **state)
{
	struct triga_mapping mapping = { sizeof(mapping) };
	struct triga_box boxes[] = {
		{ 9, 0, 30, 12 },   { -6, 3, 30, 42, .user = 1 },
		{ 9, 30, 9, 60 },   { -3e38f, -3e38f, 3e38f, 3e38f, .user = 2 },
		{ 9, NAN, 30, 60 }, { 30, 60, 9, 30 },
	};
	size_t count = LENGTH(boxes);

	find_again((struct triga_rect){ 0 },
		   HOW(.crop = { 5, 3, 32, 24 }, .fit = TRIGA_FIT_LETTERBOX), &mapping);
	expect_success(triga_boxes_to_source(&mapping, boxes, &count));
	assert_int_equal(count, 2);
	expect_sides(&boxes[0], 5, 3, 15, 13, 1e-5);
	expect_sides(&boxes[1], 5, 3, 37, 27, 0);
	assert_true(boxes[0].user == 1 && boxes[1].user == 2);
}

/* The box around the points of a fine lattice in the source that @warp takes into @box. */
static struct triga_box search_source(const struct triga_matrix *warp, const struct triga_box *box)
{
	struct triga_box found = nothing;

	for (int row = 0; row <= 30 * 8; row++) {
		for (int column = 0; column <= 40 * 8; column++) {
			double x = column / 8.0, y = row / 8.0;
			struct triga_point point = { x - 0.5, y - 0.5 };

			triga_matrix_apply(warp, &point, 1);
			if (point.x + 0.5 >= box->left && point.x + 0.5 <= box->right &&
			    point.y + 0.5 >= box->top && point.y + 0.5 <= box->bottom)
				include(&found, x, y, x, y);
		}
	}
	return found;
}

static void a_warped_box_holds_just_what_it_covers(void **state)
{
	int compared = 0;

	scene_seed(2);
	for (int trial = 0; trial < 60; trial++) {
		struct triga_mapping mapping = { sizeof(mapping) };
		struct triga_box box = { scene_below(40), scene_below(40) }, found;
		double sign = trial % 2 ? -1 : 1;
		struct triga_matrix warp = { { { sign, 0, 0 }, { 0, sign, 0 }, { 0, 0, sign } } };
		size_t count = 1;

		box.right = box.left + 8 + scene_below(30);
		box.bottom = box.top + 8 + scene_below(30);
		warp.m[2][scene_below(2)] = trial % 3 * 0.004;
		triga_matrix_scale(&warp, scene_below(2) ? 1.5 : -1.5, 1.2);
		triga_matrix_rotate(&warp, scene_below(360), 0, 0);
		triga_matrix_translate(&warp, 40, 40);
		find_again((struct triga_rect){ 0 }, HOW(.warp = &warp), &mapping);
		found = search_source(&warp, &box);
		expect_success(triga_boxes_to_source(&mapping, &box, &count));
		if (found.left > found.right) {
			assert_true(!count ||
				    fmin(box.right - box.left, box.bottom - box.top) < 0.5);
			continue;
		}
		assert_int_equal(count, 1);
		expect_sides(&box, found.left, found.top, found.right, found.bottom, 0.3);
		compared++;
	}
	assert_true(compared > 20);
}

/* Rows from 50 on lie beyond the horizon, so two corners have no place in the source. */
static void a_box_may_cross_the_horizon(void **state)
{
	struct triga_matrix warp = { { { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0.02, 1 } } };
	struct triga_mapping mapping = { sizeof(mapping) };
	struct triga_box box = { 10, 10, 20, 90 }, found = search_source(&warp, &box);
	size_t count = 1;

	find_again((struct triga_rect){ 0 }, HOW(.warp = &warp), &mapping);
	expect_success(triga_boxes_to_source(&mapping, &box, &count));
	assert_int_equal(count, 1);
	expect_sides(&box, found.left, found.top, found.right, 30, 0.2);
}

static void a_mapping_must_be_filled_in(void **state)
{
	struct triga_mapping mapping = { sizeof(mapping) };
	size_t count = 0;

	expect_failure(triga_boxes_to_source(NULL, NULL, &count), -EINVAL, "NULL");
	expect_failure(triga_points_to_source(&mapping, NULL, 0), -EINVAL, "not been filled in");
	mapping.source = (struct triga_rect){ 0, 0, 9, 9 };
	expect_failure(triga_boxes_to_source(&mapping, NULL, &count), -EDOM, "no inverse");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(suppression_agrees_with_the_plain_way),
		cmocka_unit_test(suppression_keeps_one_of_each_of_many_pairs),
		cmocka_unit_test(suppression_takes_odd_input),
		cmocka_unit_test(a_painted_box_comes_back_exactly),
		cmocka_unit_test(boxes_are_clipped_and_those_in_the_margin_removed),
		cmocka_unit_test(a_warped_box_holds_just_what_it_covers),
		cmocka_unit_test(a_box_may_cross_the_horizon),
		cmocka_unit_test(a_mapping_must_be_filled_in),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
