// SPDX-License-Identifier: MIT
/* Models: from files, from memory and from graphs; and files that are none. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "sessions.h"
#include "tiny_onnx.h"

#define MAX_WIDTH 8
#define MODEL_OPTIONS(...) TRIGA_OPTIONS(triga_model_options, __VA_ARGS__)

struct tiny_file {
	char path[TINY_PATH_BYTES];
	void *data;
	size_t bytes;
};

static int make_file(void **state)
{
	static struct tiny_file file;

	file.data = tiny_onnx_bytes(&file.bytes);
	write_temporary_file(file.path, file.data, file.bytes);
	*state = &file;
	return 0;
}

static int remove_file(void **state)
{
	struct tiny_file *file = *state;

	free(file->data);
	return unlink(file->path);
}

static void expect_tiny_result(struct triga_session *session, int width)
{
	float *x = seeded_floats((size_t)TINY_IN * width, width);
	float y[TINY_OUT * MAX_WIDTH];

	tiny_onnx_compute(x, width, y);
	feed_floats(session, "x", TRIGA_SHAPE(1, TINY_IN, 1, width), x, (size_t)TINY_IN * width);
	expect_success(triga_session_run(session));
	expect_output(session, "y", y, (size_t)TINY_OUT * width);
	free(x);
}

static void opens_a_file(void **state)
{
	struct tiny_file *file = *state;
	struct triga_session *session;
	struct triga_model *model;

	expect_success(triga_model_open(file->path, NULL, &model));
	assert_string_equal(triga_model_name(model), file->path);
	assert_string_equal(triga_model_format(model), "onnx");
	assert_int_equal(triga_graph_input_count(triga_model_graph(model)), 1);
	session = session_of(model, NULL);
	expect_tiny_result(session, 5);
	triga_session_destroy(session);
}

static void loading_copies_the_bytes(void **state)
{
	struct tiny_file *file = *state;
	struct triga_session *session;
	struct triga_model *model;

	expect_success(triga_model_load(file->data, file->bytes, NULL, &model));
	assert_string_equal(triga_model_name(model), "model");
	memset(file->data, 0xff, file->bytes);
	session = session_of(model, NULL);
	expect_tiny_result(session, 3);
	triga_session_destroy(session);
}

static void borrows_bytes_at_any_alignment(void **state)
{
	struct tiny_file *file = *state;
	char *room = malloc(file->bytes + 4);

	for (int shift = 0; room && shift < 4; shift++) {
		struct triga_session *session;
		struct triga_model *model;

		memcpy(room + shift, file->data, file->bytes);
		expect_success(triga_model_load(room + shift, file->bytes,
						MODEL_OPTIONS(.name = "lent", .borrow = 1),
						&model));
		assert_string_equal(triga_model_name(model), "lent");
		session = session_of(model, NULL);
		expect_tiny_result(session, 2);
		triga_session_destroy(session);
	}
	assert_non_null(room);
	free(room);
}

static void a_changed_file_stops_planning_but_not_running(void **state)
{
	struct tiny_file *file = *state;
	struct triga_session *session;
	struct triga_model *model;

	expect_success(triga_model_open(file->path, NULL, &model));
	session = session_of(model, SESSION_OPTIONS(.outputs = NAMES("y", "w")));
	expect_tiny_result(session, 4);
	/* A read of the mapping would now be a bus error. */
	assert_int_equal(truncate(file->path, 0), 0);
	expect_tiny_result(session, 4);
	expect_success(triga_tensor_resize(triga_session_input(session, "x"),
					   TRIGA_SHAPE(1, TINY_IN, 1, 5)));
	expect_failure(triga_session_prepare(session), -ESTALE, "the file has changed");
	expect_tiny_result(session, 4);
	triga_session_destroy(session);
}

static void a_file_may_be_replaced_by_renaming(void **state)
{
	struct tiny_file *file = *state;
	char other[TINY_PATH_BYTES];
	struct triga_session *session;
	struct triga_model *model;

	expect_success(triga_model_open(file->path, NULL, &model));
	write_temporary_file(other, "new", 3);
	assert_int_equal(rename(other, file->path), 0);
	session = session_of(model, NULL);
	expect_tiny_result(session, 6);
	triga_session_destroy(session);
}

static void a_truncated_file_is_named(void **state)
{
	struct tiny_file *file = *state;
	struct triga_model *model;

	assert_int_equal(truncate(file->path, (off_t)file->bytes / 2), 0);
	assert_true(triga_model_open(file->path, NULL, &model) < 0);
	assert_null(model);
	assert_memory_equal(triga_error(), file->path, strlen(file->path));
}

static void refuses_what_is_no_file(void **state)
{
	struct triga_model *model;

	expect_failure(triga_model_open("/nonexistent/a.onnx", NULL, &model), -ENOENT,
		       "/nonexistent/a.onnx: cannot open");
	expect_failure(triga_model_open("/tmp", NULL, &model), -EISDIR, "/tmp: this is a folder");
	expect_failure(triga_model_open("", NULL, &model), -EINVAL, "path is empty");
	expect_failure(triga_model_open(NULL, NULL, &model), -EINVAL, "path is empty");
	expect_failure(triga_model_load(NULL, 0, NULL, &model), -EINVAL,
		       "model: the data is empty");
	assert_null(model);
}

#define BYTES(text) text, sizeof(text) - 1

static void says_what_a_foreign_file_is(void **state)
{
	static const struct {
		const char *data;
		size_t bytes;
		const char *message;
	} files[] = {
		{ BYTES("version https://git-lfs.github.com/spec/v1\n"), "a Git LFS pointer" },
		{ BYTES("\xef\xbb\xbf\n\n<!DOCTYPE HTML><html>"), "a web page" },
		{ BYTES("PK\x03\x04\0\0\x08\x08"), "PyTorch" },
		{ BYTES("\x89PNG\r\n\x1a\n"), "a PNG image" },
		{ BYTES("\xff\xd8\xff\xe0"), "a JPEG image" },
		{ BYTES("\x08\x01\0\0\0\0\0\0{\"a\":{\"dtype\""), "a safetensors file" },
		{ BYTES("Dear reader,"), "model: this is not a model in a known format (" },
		{ BYTES(" "), "not a model in a known format" },
	};
	struct triga_model *model;

	for (size_t i = 0; i < LENGTH(files); i++)
		expect_failure(triga_model_load(files[i].data, files[i].bytes, NULL, &model),
			       -ENOEXEC, files[i].message);
}

static void names_an_importer_that_cannot_be_loaded(void **state)
{
	struct tiny_file *file = *state;
	char folder[] = "/tmp/triga-test-XXXXXX";
	char path[sizeof(folder) + 32];
	struct triga_model *model;

	assert_non_null(mkdtemp(folder));
	snprintf(path, sizeof(path), "%s/import-broken.so", folder);
	assert_int_equal(close(creat(path, 0600)), 0);
	setenv("TRIGA_PLUGIN_PATH", folder, 1);
	expect_failure(triga_model_load(BYTES("Dear reader,"), NULL, &model), -ELIBBAD,
		       "import-broken.so cannot be loaded");
	expect_success(triga_model_open(file->path, NULL, &model));
	triga_model_destroy(model);
	unsetenv("TRIGA_PLUGIN_PATH");
	unlink(path);
	rmdir(folder);
}

static void takes_a_graph(void **state)
{
	struct triga_model *model = chain_model();

	assert_string_equal(triga_model_name(model), "net");
	assert_string_equal(triga_model_format(model), "graph");
	assert_non_null(triga_graph_find(triga_model_graph(model), "sum"));
	triga_model_destroy(model);
	triga_model_destroy(NULL);
}

static void consumes_a_failed_graph(void **state)
{
	struct triga_graph *graph = new_graph();
	struct triga_model *model;

	triga_graph_fail(graph, -EDOM, "no good");
	expect_failure(triga_model_from_graph(graph, MODEL_OPTIONS(.name = "net"), &model), -EDOM,
		       "net: no good");
	assert_null(model);
}

static void options_may_be_shorter_or_longer(void **state)
{
	struct {
		struct triga_model_options known;
		uint64_t newer;
	} options = { { .size = sizeof(options), .name = "net" } };
	struct triga_model *model;

	expect_success(triga_model_from_graph(new_graph(), &options.known, &model));
	triga_model_destroy(model);
	options.newer = 1;
	expect_failure(triga_model_from_graph(new_graph(), &options.known, &model), -E2BIG,
		       "model options");
	options.known.size = offsetof(struct triga_model_options, name);
	expect_success(triga_model_from_graph(new_graph(), &options.known, &model));
	assert_string_equal(triga_model_name(model), "model");
	triga_model_destroy(model);
}

#define file_test(test) cmocka_unit_test_setup_teardown(test, make_file, remove_file)

int main(void)
{
	const struct CMUnitTest tests[] = {
		file_test(opens_a_file),
		file_test(loading_copies_the_bytes),
		file_test(borrows_bytes_at_any_alignment),
		file_test(a_changed_file_stops_planning_but_not_running),
		file_test(a_file_may_be_replaced_by_renaming),
		file_test(a_truncated_file_is_named),
		file_test(names_an_importer_that_cannot_be_loaded),
		cmocka_unit_test(refuses_what_is_no_file),
		cmocka_unit_test(says_what_a_foreign_file_is),
		cmocka_unit_test(takes_a_graph),
		cmocka_unit_test(consumes_a_failed_graph),
		cmocka_unit_test(options_may_be_shorter_or_longer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
