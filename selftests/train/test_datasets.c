// SPDX-License-Identifier: MIT
/* Data sets from IDX files and from folders. */
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <triga/codec.h>
#include <triga/loader.h>

#include "sessions.h"

#define PLACE "/tmp/triga-test-XXXXXX"
#define FOLDER(...) TRIGA_OPTIONS(triga_folder_options, __VA_ARGS__)
#define BYTES(text) text, sizeof(text) - 1
#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

#define TWO_ROWS                           \
	"\0\0\x08\x02\0\0\0\x02\0\0\0\x03" \
	"abcdef"

static int enter_folder(void **state)
{
	static char folder[sizeof(PLACE)];

	*state = mkdtemp(memcpy(folder, PLACE, sizeof(PLACE)));
	return chdir(folder);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

static int leave_folder(void **state)
{
	return chdir("/") || nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* @mode is "wT" for a plain file. */
static void write_file(const char *path, const char *mode, const void *data, size_t bytes)
{
	gzFile file = gzopen(path, mode);

	assert_non_null(file);
	assert_int_equal(gzfwrite(data, 1, bytes, file), bytes);
	assert_int_equal(gzclose(file), Z_OK);
}

static int open_one(const char *path, struct triga_dataset **dataset)
{
	return triga_dataset_open_idx(&path, 1, dataset);
}

static void idx_has_each_type_big_endian(void **state)
{
	const struct {
		const char *file;
		size_t bytes;
		enum triga_type type;
		const void *number;
	} cases[] = {
		{ BYTES("\0\0\x09\x01\0\0\0\x01\xfe"), TRIGA_INT8, &(int8_t){ -2 } },
		{ BYTES("\0\0\x0b\x01\0\0\0\x01\x01\x02"), TRIGA_INT16, &(int16_t){ 258 } },
		{ BYTES("\0\0\x0c\x01\0\0\0\x01\xff\xff\xff\0"), TRIGA_INT32, &(int32_t){ -256 } },
		{ BYTES("\0\0\x0d\x01\0\0\0\x01\x3f\xc0\0\0"), TRIGA_FLOAT32, &(float){ 1.5f } },
		{ BYTES("\0\0\x0e\x01\0\0\0\x01\xc0\x04\0\0\0\0\0\0"), TRIGA_FLOAT64,
		  &(double){ -2.5 } },
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		struct triga_dataset *dataset;

		write_file("x", "wT", cases[i].file, cases[i].bytes);
		expect_success(open_one("x", &dataset));
		assert_int_equal(triga_dataset_field(dataset, 0)->type, cases[i].type);
		assert_memory_equal(triga_dataset_field(dataset, 0)->data, cases[i].number,
				    cases[i].bytes - 8);
		triga_dataset_destroy(dataset);
	}
}

static void idx_files_are_fields_gzipped_or_not(void **state)
{
	struct triga_dataset *dataset;

	write_file("rows", "w", BYTES(TWO_ROWS));
	write_file("two", "wT", BYTES("\0\0\x08\x01\0\0\0\x02xy"));
	write_file("one", "wT", BYTES("\0\0\x08\x01\0\0\0\x01x"));
	expect_failure(triga_dataset_open_idx(NAMES("rows", "one"), 2, &dataset), -EINVAL,
		       "one has 1 samples, but rows has 2");
	expect_success(triga_dataset_open_idx(NAMES("rows", "two"), 2, &dataset));
	assert_int_equal(triga_dataset_count(dataset), 2);
	assert_true(triga_shape_equal(&triga_dataset_field(dataset, 0)->shape, TRIGA_SHAPE(2, 3)));
	assert_memory_equal(triga_dataset_field(dataset, 0)->data, "abcdef", 6);
	assert_memory_equal(triga_dataset_field(dataset, 1)->data, "xy", 2);
	assert_null(triga_dataset_field(dataset, 2));
	triga_dataset_destroy(dataset);
}

static void large_idx_file_comes_whole(void **state)
{
	const size_t count = 0x280001;
	uint8_t *file = malloc(8 + count);
	struct triga_dataset *dataset;

	memcpy(file, (uint8_t[]){ 0, 0, 8, 1, 0, 0x28, 0, 1 }, 8);
	for (size_t i = 0; i < count; i++)
		file[8 + i] = i % 251;
	write_file("x", "w1", file, 8 + count);
	expect_success(open_one("x", &dataset));
	assert_int_equal(memcmp(triga_dataset_field(dataset, 0)->data, file + 8, count), 0);
	triga_dataset_destroy(dataset);
	free(file);
}

static void bad_idx_files_are_named(void **state)
{
	const struct {
		const char *file;
		size_t bytes;
		int code;
		const char *text;
	} cases[] = {
		{ BYTES("label,pixel"), -ENOEXEC, "x: this is no IDX file" },
		{ BYTES("\0\0\x0a\x01"), -ENOEXEC, "x: this is no IDX file" },
		{ BYTES("\0\0\x08\x09"), -EINVAL, "1 to 8 axes, and has 9" },
		{ BYTES("\0\0\x08\x01\0\0\0\0"), -EINVAL, "[0], which is empty" },
		{ BYTES("\0\0\x08\x01\x7f\xff\xff\xffx"), -EINVAL, "cut short" },
		{ BYTES("\0\0\x0e\x02\xff\xff\xff\xff\xff\xff\xff\xff"), -E2BIG, "64 GiB" },
		{ BYTES(TWO_ROWS "g"), -EINVAL, "goes on after its [2, 3]" },
	};
	struct triga_dataset *dataset;

	for (size_t i = 0; i < LENGTH(cases); i++) {
		write_file("x", "wT", cases[i].file, cases[i].bytes);
		expect_failure(open_one("x", &dataset), cases[i].code, cases[i].text);
	}
	expect_failure(open_one("none", &dataset), -ENOENT, "none: cannot open");
	expect_failure(open_one(".", &dataset), -EISDIR, ".: cannot read");
}

static void idx_file_that_is_cut_anywhere_is_refused(void **state)
{
	for (int plain = 0; plain < 2; plain++) {
		struct triga_dataset *dataset;
		struct stat status;

		write_file("x", plain ? "wT" : "w", BYTES(TWO_ROWS));
		assert_int_equal(stat("x", &status), 0);
		while (status.st_size--) {
			assert_int_equal(truncate("x", status.st_size), 0);
			expect_failure(open_one("x", &dataset), -EINVAL,
				       "x: the file is cut short");
		}
	}
}

static void wrong_checksum_of_gzip_is_refused(void **state)
{
	struct triga_dataset *dataset;
	FILE *file;

	write_file("x", "w0", BYTES(TWO_ROWS));
	file = fopen("x", "r+");
	assert_non_null(file);
	assert_int_equal(fseek(file, -9, SEEK_END), 0);
	fputc('!', file);
	fclose(file);
	expect_failure(open_one("x", &dataset), -EINVAL, "x: the compressed data is damaged");
}

/* All its pixels are @red, @red + 1 and @red + 2. */
static void write_picture(const char *path, uint32_t width, uint32_t height, uint8_t red)
{
	struct triga_image *image;
	char folder[64];

	for (const char *at = path; (at = strchr(at, '/')); at++) {
		snprintf(folder, sizeof(folder), "%.*s", (int)(at - path), path);
		mkdir(folder, 0700);
	}
	expect_success(triga_image_create(TRIGA_FORMAT_RGB, width, height, &image));
	for (size_t i = 0; i < image->planes[0].bytes; i++)
		((uint8_t *)image->planes[0].data)[i] = red + i % 3;
	expect_success(triga_image_save(image, path));
	triga_image_destroy(image);
}

static void write_pets(void)
{
	write_picture("pets/dog/b.PNG", 7, 9, 30);
	write_picture("pets/dog/a/deep.png", 2, 1, 20);
	write_picture("pets/cat/z.png", 2, 1, 10);
	write_picture("pets/.trash/old.png", 2, 1, 99);
	write_file("pets/cat/._z.png", "wT", BYTES("of another system"));
	write_file("pets/cat/notes.txt", "wT", BYTES("no picture"));
}

static struct triga_loader *open_pets(const struct triga_folder_options *options)
{
	struct triga_dataset *dataset;
	struct triga_loader *loader;

	expect_success(triga_dataset_open_folder("pets", options, &dataset));
	assert_string_equal(triga_dataset_class(dataset, 1), options ? "bird" : "dog");
	assert_null(triga_dataset_class(dataset, options ? 3 : 2));
	expect_success(triga_loader_create(dataset, NULL, &loader));
	triga_dataset_destroy(dataset);
	return loader;
}

static void folder_is_sorted_and_takes_its_first_size(void **state)
{
	const struct triga_batch *batch;
	struct triga_loader *loader;

	write_pets();
	assert_int_equal(symlink("..", "pets/dog/a/up"), 0);
	loader = open_pets(NULL);
	expect_success(triga_loader_next(loader, &batch));
	assert_true(triga_shape_equal(&batch->fields[0].shape, TRIGA_SHAPE(3, 1, 2, 3)));
	assert_true(floats_are_close(batch->fields[0].data,
				     FLOATS(10, 11, 12, 10, 11, 12, 20, 21, 22, 20, 21, 22, 30, 31,
					    32, 30, 31, 32)));
	assert_memory_equal(batch->fields[1].data, ((int32_t[]){ 0, 1, 1 }), 12);
	assert_string_equal(batch->name(batch->user, 1), "pets/dog/a/deep.png");
	triga_loader_destroy(loader);
}

static void folder_takes_classes_and_preprocessing(void **state)
{
	const struct triga_preprocess how = { .size = sizeof(how),
					      .channels = TRIGA_FORMAT_BGR,
					      .width = 1,
					      .height = 2,
					      .mean = { 10, 10, 10 } };
	const struct triga_batch *batch;
	struct triga_loader *loader;

	write_pets();
	loader = open_pets(FOLDER(.preprocess = &how, .classes = NAMES("dog", "bird", "cat"),
				  .class_count = 3, .type = TRIGA_UINT8, .layout = TRIGA_NCHW));
	expect_success(triga_loader_next(loader, &batch));
	assert_true(triga_shape_equal(&batch->fields[0].shape, TRIGA_SHAPE(3, 3, 2, 1)));
	assert_memory_equal(batch->fields[0].data, ((uint8_t[]){ 2, 2, 1, 1, 0, 0, 12, 12 }), 8);
	assert_memory_equal(batch->fields[1].data, ((int32_t[]){ 2, 0, 0 }), 12);
	triga_loader_destroy(loader);
}

static void unreadable_picture_is_named_once_and_tried_again(void **state)
{
	const struct triga_batch *batch;
	struct triga_loader *loader;

	write_pets();
	write_file("pets/dog/b.PNG", "wT", BYTES("<html>"));
	loader = open_pets(NULL);
	assert_int_equal(triga_loader_next(loader, &batch), -ENOEXEC);
	assert_string_equal(triga_error(), "pets/dog/b.PNG: this is neither PNG nor JPEG");
	write_picture("pets/dog/b.PNG", 3, 3, 30);
	expect_success(triga_loader_next(loader, &batch));
	triga_loader_destroy(loader);
}

static void position_in_other_pictures_is_refused(void **state)
{
	struct triga_loader_position position = { .size = sizeof(position) };
	struct triga_loader *loader;

	write_pets();
	loader = open_pets(NULL);
	expect_success(triga_loader_tell(loader, &position));
	triga_loader_destroy(loader);
	assert_int_equal(rename("pets/dog/b.PNG", "pets/cat/b.PNG"), 0);
	loader = open_pets(NULL);
	expect_failure(triga_loader_seek(loader, &position), -EINVAL, "other samples");
	triga_loader_destroy(loader);
}

static void bad_folders_are_named(void **state)
{
	struct triga_dataset *dataset;

	expect_failure(triga_dataset_open_folder("pets", NULL, &dataset), -ENOENT,
		       "pets: cannot read");
	write_pets();
	expect_failure(triga_dataset_open_folder("pets/cat", NULL, &dataset), -ENODATA,
		       "pets/cat: it must have a subfolder for each class");
	expect_failure(triga_dataset_open_folder("pets/cat/z.png", NULL, &dataset), -ENOTDIR,
		       "z.png: cannot read");
	expect_failure(triga_dataset_open_folder(
			       "pets", FOLDER(.classes = NAMES("cat"), .class_count = 1), &dataset),
		       -ENOENT, "pets/dog: none of the 1 classes");
	assert_int_equal(mkdir("pets/fish", 0700), 0);
	expect_failure(triga_dataset_open_folder("pets", NULL, &dataset), -ENODATA,
		       "pets/fish: this class has no");
	assert_int_equal(mkfifo("pets/fish/pipe.png", 0600), 0);
	expect_failure(triga_dataset_open_folder("pets", NULL, &dataset), -EINVAL,
		       "pets/fish/pipe.png: this is not a regular file");
	assert_int_equal(symlink("nothing", "pets/cat/link.png"), 0);
	expect_failure(triga_dataset_open_folder("pets", NULL, &dataset), -EINVAL,
		       "pets/cat/link.png: this is a link to nothing");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_FOLDER(idx_has_each_type_big_endian),
		IN_FOLDER(idx_files_are_fields_gzipped_or_not),
		IN_FOLDER(large_idx_file_comes_whole),
		IN_FOLDER(bad_idx_files_are_named),
		IN_FOLDER(idx_file_that_is_cut_anywhere_is_refused),
		IN_FOLDER(wrong_checksum_of_gzip_is_refused),
		IN_FOLDER(folder_is_sorted_and_takes_its_first_size),
		IN_FOLDER(folder_takes_classes_and_preprocessing),
		IN_FOLDER(unreadable_picture_is_named_once_and_tried_again),
		IN_FOLDER(position_in_other_pictures_is_refused),
		IN_FOLDER(bad_folders_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
