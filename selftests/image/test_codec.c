// SPDX-License-Identifier: MIT
/* Saving and opening under the sanitizers. The command's tests hold the decoders against Pillow. */
#include <stdio.h>

#include <triga/codec.h>

#include "testing.h"

#define FOLDER "/tmp/triga-test-XXXXXX"

static int enter_folder(void **state)
{
	static char folder[32];

	*state = mkdtemp(memcpy(folder, FOLDER, sizeof(FOLDER)));
	return chdir(folder);
}

/* It fails if a test has left a file. */
static int leave_folder(void **state)
{
	return chdir("/") || rmdir(*state);
}

static void png_keeps_each_format(void **state)
{
	for (size_t i = 0; i < LENGTH(scene_formats); i++) {
		const char *name = triga_format_name(scene_formats[i]);
		struct triga_image *image;
		struct scene scene;
		const uint8_t *bytes;

		scene_frame(&scene, scene_formats[i], 13, 7, 3);
		scene.channels = name[0] == 'g' ? 1 : name[3] == 'a' ? 4 : 3;
		expect_success(triga_image_save(&scene.frame, "x.PNG"));
		expect_success(triga_image_open("x.PNG", &image));
		assert_int_equal(image->planes[0].bytes, 13 * 7 * scene.channels);
		bytes = image->planes[0].data;
		for (uint32_t at = 0; at < image->planes[0].bytes; at++)
			assert_float_equal(bytes[at],
					   scene_expect(&scene, at / scene.channels % 13,
							at / scene.channels / 13,
							at % scene.channels),
					   0.51);
		triga_image_destroy(image);
		scene_free(&scene);
	}
	unlink("x.PNG");
}

static void jpeg_keeps_a_colour(void **state)
{
	uint8_t colour[] = { 50, 100, 200, 9 };
	struct triga_image *image;

	expect_success(triga_image_save(IMAGE(.format = TRIGA_FORMAT_BGRA, .width = 1, .height = 1,
					      .planes[0] = { colour, sizeof(colour) }),
					"x.jpeg"));
	expect_success(triga_image_open("x.jpeg", &image));
	assert_int_equal(image->format, TRIGA_FORMAT_RGB);
	for (int i = 0; i < 3; i++)
		assert_in_range(((uint8_t *)image->planes[0].data)[i], colour[2 - i] - 2,
				colour[2 - i] + 2);
	triga_image_destroy(image);
	unlink("x.jpeg");
}

static void a_failure_leaves_the_old_file(void **state)
{
	struct triga_image *small, *wide, *opened;

	expect_success(triga_image_create(TRIGA_FORMAT_GREY, 2, 2, &small));
	expect_success(triga_image_create(TRIGA_FORMAT_GREY, 70000, 1, &wide));
	expect_success(triga_image_save(small, "x.jpg"));
	expect_failure(triga_image_save(wide, "x.jpg"), -EINVAL,
		       "x.jpg: cannot write the JPEG image");
	expect_failure(triga_image_save(small, "x.gif"), -EINVAL, ".png, .jpg or .jpeg");
	expect_failure(triga_image_save(small, "none/x.png"), -ENOENT, "none/x.png");
	expect_success(triga_image_open("x.jpg", &opened));
	assert_int_equal(opened->width, 2);
	triga_image_destroy(small);
	triga_image_destroy(wide);
	triga_image_destroy(opened);
	unlink("x.jpg");
}

static void what_is_no_image_is_refused(void **state)
{
	struct triga_image *image;

	expect_failure(triga_image_open("none.png", &image), -ENOENT, "none.png: cannot open");
	expect_failure(triga_image_open(".", &image), -EISDIR, "cannot read");
	expect_failure(triga_image_open("/dev/zero", &image), -ENOEXEC, "neither PNG nor JPEG");
	expect_failure(triga_image_open("/dev/null", &image), -ENOEXEC, "empty");
	expect_failure(triga_image_decode("\x89PNG\r\n\x1a\n", 8, &image), -EINVAL, "truncated");
	expect_failure(triga_image_decode("\xff\xd8\xff", 3, &image), -EINVAL, "truncated");
	assert_null(image);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(png_keeps_each_format),
		cmocka_unit_test(jpeg_keeps_a_colour),
		cmocka_unit_test(a_failure_leaves_the_old_file),
		cmocka_unit_test(what_is_no_image_is_refused),
	};

	return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
