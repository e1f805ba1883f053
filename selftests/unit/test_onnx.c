// SPDX-License-Identifier: MIT
/* The ONNX importer on cut and damaged bytes, where a sanitizer sees each stray read. */
#include "sessions.h"
#include "tiny_onnx.h"

/* The file's structure is at its ends, and weights lie between. */
#define END_BYTES 400

static bool is_near_an_end(size_t offset, size_t bytes)
{
	return offset < END_BYTES || bytes - offset < END_BYTES;
}

/* Borrows a copy that has no byte to spare. */
static int try_import(const void *data, size_t bytes)
{
	struct triga_model_options options = { .size = sizeof(options), .borrow = true };
	struct triga_model *model;
	void *copy = malloc(bytes);
	int err;

	assert_non_null(copy);
	memcpy(copy, data, bytes);
	err = triga_model_load(copy, bytes, &options, &model);
	if (!err)
		triga_model_destroy(model);
	free(copy);
	return err;
}

static void a_cut_file_is_called_truncated(void **state)
{
	size_t bytes;
	uint8_t *data = tiny_onnx_bytes(&bytes);

	expect_success(try_import(data, bytes));
	for (size_t length = 2; length < bytes; length++) {
		if (is_near_an_end(length, bytes))
			expect_failure(try_import(data, length), -EINVAL, "truncated");
	}
	free(data);
}

static void a_damaged_file_is_read_within_its_bytes(void **state)
{
	static const uint8_t flips[] = { 0x01, 0x02, 0x08, 0x40, 0x80, 0xff };
	size_t bytes, refused = 0;
	uint8_t *data = tiny_onnx_bytes(&bytes);

	for (size_t offset = 0; offset < bytes; offset++) {
		for (size_t i = 0; i < LENGTH(flips) && is_near_an_end(offset, bytes); i++) {
			data[offset] ^= flips[i];
			if (try_import(data, bytes)) {
				assert_memory_equal(triga_error(), "model: ", strlen("model: "));
				refused++;
			}
			data[offset] ^= flips[i];
		}
	}
	assert_true(refused > END_BYTES);
	free(data);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cut_file_is_called_truncated),
		cmocka_unit_test(a_damaged_file_is_read_within_its_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
