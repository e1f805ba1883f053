// SPDX-License-Identifier: MIT
/* Saving a model as a .triga file. */
#include <stdio.h>
#include <unistd.h>

#include "sessions.h"

#define ENDS_AT(type, field, bytes) assert_int_equal(offsetof(struct type, field), bytes)

static char path[32];

static int make_file(void **state)
{
	snprintf(path, sizeof(path), "/tmp/triga-test-XXXXXX");
	return close(mkstemp(path));
}

static int remove_file(void **state)
{
	return unlink(path);
}

static struct triga_model *saved_and_opened(struct triga_model *model)
{
	expect_success(triga_model_save(model, path, NULL));
	triga_model_destroy(model);
	expect_success(triga_model_open(path, NULL, &model));
	assert_string_equal(triga_model_format(model), "triga");
	return model;
}

static void a_built_graph_keeps_its_dynamic_shapes(void **state)
{
	struct triga_session *session = session_of(saved_and_opened(convnet_model()), NULL);

	assert_true(convnet_agrees(session, 7, 5));
	assert_true(convnet_agrees(session, 12, 12));
	triga_session_destroy(session);
}

static void a_shape_may_depend_on_data(void **state)
{
	struct triga_session *session = session_of(saved_and_opened(nonzero_model()), NULL);

	feed_floats(session, "x", TRIGA_SHAPE(4), FLOATS(0, 3, 0, -2));
	expect_success(triga_session_run(session));
	expect_output(session, "picked", FLOATS(3, -2));
	triga_session_destroy(session);
}

static void refuses_bad_arguments(void **state)
{
	struct triga_model *model = chain_model();

	expect_failure(triga_model_save(NULL, path, NULL), -EINVAL, "needs a model and a path");
	expect_failure(triga_model_save(model, "", NULL), -EINVAL, "needs a model and a path");
	expect_failure(triga_model_save(model, "/nonexistent/a.triga", NULL), -ENOENT,
		       "net: saving as /nonexistent/a.triga: cannot make the file");
	expect_failure(triga_model_save(model, path,
					TRIGA_OPTIONS(triga_save_options, .reserved = 1)),
		       -E2BIG, "reserved");
	triga_model_destroy(model);
}

/* Stored files have these. Each is the last that version 1 has, so anything put before it shows. */
static void numbers_stay_as_they_are(void **state)
{
	assert_int_equal(TRIGA_UINT2, 23);
	assert_int_equal(TRIGA_OP_RESULT, 42);
	assert_int_equal(TRIGA_RESHAPE_FLATTEN, 4);
	assert_int_equal(TRIGA_PAD_WRAP, 3);
	assert_int_equal(TRIGA_INDEX_ND, 2);
	assert_int_equal(TRIGA_LOG1P, 34);
	assert_int_equal(TRIGA_XOR, 16);
	assert_int_equal(TRIGA_REDUCE_ARGMIN, 6);
	assert_int_equal(TRIGA_PADDING_SAME_LOWER, 2);
	assert_int_equal(TRIGA_POOL_MEAN_PADDED, 2);
	assert_int_equal(TRIGA_RESIZE_CUBIC, 2);
	assert_int_equal(TRIGA_GRID_TF_HALF_PIXEL, 5);
	assert_int_equal(TRIGA_ROUND_UP, 3);
	assert_int_equal(TRIGA_OUTSIDE_REFLECT, 2);
	assert_int_equal(TRIGA_COORDINATES_PIXELS, 2);
	assert_int_equal(TRIGA_RNN_LSTM, 3);
	assert_int_equal(TRIGA_RNN_SOFTSIGN, 11);
	assert_int_equal(TRIGA_RNN_INPUT_FROM_FORGET, 2);
	assert_int_equal(TRIGA_RNN_NORM_BIAS, 11);
}

static void attributes_stay_where_they_are(void **state)
{
	ENDS_AT(triga_transpose_attrs, perm, 4);
	ENDS_AT(triga_gather_attrs, no_negatives, 12);
	ENDS_AT(triga_scatter_attrs, no_negatives, 12);
	ENDS_AT(triga_unary_attrs, beta, 8);
	ENDS_AT(triga_quantise_attrs, overflow, 4);
	ENDS_AT(triga_random_attrs, seed, 12);
	ENDS_AT(triga_reduce_attrs, last_index, 8);
	ENDS_AT(triga_cumulate_attrs, reverse, 4);
	ENDS_AT(triga_topk_attrs, smallest, 4);
	ENDS_AT(triga_pool_attrs, window.after, 60);
	ENDS_AT(triga_matmul_attrs, activation.beta, 12);
	ENDS_AT(triga_conv_attrs, activation.beta, 64);
	ENDS_AT(triga_deconv_attrs, size, 68);
	ENDS_AT(triga_resize_attrs, arithmetic, 20);
	ENDS_AT(triga_grid_sample_attrs, coordinates, 8);
	ENDS_AT(triga_host_attrs, floats, 80);
	ENDS_AT(triga_softmax_attrs, log, 4);
	ENDS_AT(triga_norm_attrs, epsilon, 8);
	ENDS_AT(triga_rnn_attrs, epsilon, 76);
	ENDS_AT(triga_carry_attrs, any_rank, 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_built_graph_keeps_its_dynamic_shapes),
		cmocka_unit_test(a_shape_may_depend_on_data),
		cmocka_unit_test(refuses_bad_arguments),
		cmocka_unit_test(numbers_stay_as_they_are),
		cmocka_unit_test(attributes_stay_where_they_are),
	};

	return cmocka_run_group_tests(tests, make_file, remove_file);
}
