// SPDX-License-Identifier: MIT
/* Tensors: shapes, layouts, mapping and binding. */
#include "sessions.h"

#define READ_WRITE (TRIGA_MAP_READ | TRIGA_MAP_WRITE)

/* Its output is its input "x". */
static struct triga_session *echo_session(enum triga_type type, enum triga_layout layout)
{
	struct triga_graph *graph = new_graph();

	triga_graph_set_layout(graph, layout);
	triga_graph_add_output(graph,
			       triga_graph_add_input(graph, "x", type, triga_value_shape(NULL)));
	return session_of(model_of(graph), NULL);
}

/* The spatial axes, however many, count as one. */
struct extent {
	size_t batch;
	size_t channels;
	size_t pixels;
	size_t element_bytes;
};

static size_t position(const struct extent *size, enum triga_layout layout, size_t batch,
		       size_t channel, size_t pixel)
{
	size_t groups = (size->channels + 3) / 4;

	if (layout == TRIGA_NCHW)
		return (batch * size->channels + channel) * size->pixels + pixel;
	if (layout == TRIGA_NHWC)
		return (batch * size->pixels + pixel) * size->channels + channel;
	return ((batch * groups + channel / 4) * size->pixels + pixel) * 4 + channel % 4;
}

/* One and the same tensor in any layout, with @filler in the lanes that hold no channel. */
static unsigned char *numbered(const struct extent *size, enum triga_layout layout, int filler,
			       size_t *bytes)
{
	size_t channels = layout == TRIGA_NC4HW4 ? (size->channels + 3) / 4 * 4 : size->channels;
	unsigned char *data;

	*bytes = size->batch * channels * size->pixels * size->element_bytes;
	data = malloc(*bytes);
	assert_non_null(data);
	memset(data, filler, *bytes);
	for (size_t i = 0; i < size->batch * size->channels * size->pixels; i++) {
		size_t at = position(size, layout, i / size->pixels / size->channels,
				     i / size->pixels % size->channels, i % size->pixels);

		for (size_t byte = 0; byte < size->element_bytes; byte++)
			data[at * size->element_bytes + byte] = (i * 8 + byte) % 251 + 1;
	}
	return data;
}

static void expect_numbered(const struct triga_tensor *tensor, const struct extent *size,
			    enum triga_layout layout, enum triga_layout meaning)
{
	size_t bytes;
	unsigned char *expected = numbered(size, meaning, 0, &bytes);
	unsigned char *actual = numbered(size, meaning, 0, &bytes);

	memset(actual, 0xff, bytes);
	assert_int_equal(triga_tensor_bytes(tensor, layout), bytes);
	expect_success(triga_tensor_read(tensor, actual, bytes, layout));
	assert_memory_equal(actual, expected, bytes);
	free(expected);
	free(actual);
}

static void convert_one(enum triga_type type, enum triga_layout declared, int rank,
			unsigned int *seed)
{
	struct extent size = { 1 + rand_r(seed) % 2, 1 + rand_r(seed) % 9, 1,
			       triga_type_bits(type) / 8 };
	struct triga_session *session = echo_session(type, declared);
	struct triga_tensor *x = triga_session_input(session, NULL);
	struct triga_tensor *y = triga_session_output(session, NULL);
	struct triga_shape shape = { rank, 0, { (int64_t)size.batch } };

	for (int axis = 1; axis < rank; axis++) {
		bool is_channels = axis == (declared == TRIGA_NCHW ? 1 : rank - 1);

		shape.dims[axis] = is_channels ? (int64_t)size.channels : 1 + rand_r(seed) % 3;
		size.pixels *= is_channels ? 1 : shape.dims[axis];
	}
	expect_success(triga_tensor_resize(x, &shape));
	assert_int_equal(triga_tensor_layout(y), declared);
	for (enum triga_layout from = TRIGA_NCHW; from <= TRIGA_NC4HW4; from++) {
		size_t bytes;
		unsigned char *data = numbered(&size, from, 0xee, &bytes);

		expect_success(triga_tensor_write(x, data, bytes, from));
		free(data);
		expect_success(triga_session_run(session));
		expect_numbered(y, &size, TRIGA_LAYOUT_DECLARED, declared);
		for (enum triga_layout to = TRIGA_NCHW; to <= TRIGA_NC4HW4; to++)
			expect_numbered(y, &size, to, to);
	}
	triga_session_destroy(session);
}

static void converts_between_all_layouts(void **state)
{
	static const enum triga_type types[] = { TRIGA_UINT8, TRIGA_FLOAT16, TRIGA_FLOAT32,
						 TRIGA_INT64 };
	unsigned int seed = 1;

	for (int rank = 2; rank <= TRIGA_MAX_RANK; rank++) {
		for (size_t i = 0; i < 2 * LENGTH(types); i++)
			convert_one(types[i / 2], i % 2 ? TRIGA_NHWC : TRIGA_NCHW, rank, &seed);
	}
}

static void the_declared_layout_can_be_corrected(void **state)
{
	struct triga_session *session = echo_session(TRIGA_FLOAT32, TRIGA_NCHW);
	struct triga_tensor *x = triga_session_input(session, NULL);
	const float planes[] = { 1, 2, 3, 4, 5, 6 };

	expect_failure(triga_tensor_set_layout(x, TRIGA_NC4HW4), -EINVAL, "NCHW or NHWC");
	expect_success(triga_tensor_set_layout(x, TRIGA_NHWC));
	expect_success(triga_tensor_resize(x, TRIGA_SHAPE(1, 2, 3)));
	expect_success(triga_tensor_write(x, planes, sizeof(planes), TRIGA_NCHW));
	expect_floats(x, FLOATS(1, 3, 5, 2, 4, 6));
	triga_session_destroy(session);
}

static void refuses_wrong_buffers(void **state)
{
	struct triga_session *session = session_of(chain_model(), NULL);
	struct triga_tensor *x = triga_session_input(session, "x");
	struct triga_tensor *y = triga_session_output(session, "y");
	float data[4] = { 0 };

	assert_int_equal(triga_tensor_bytes(x, TRIGA_NCHW), 0);
	expect_failure(triga_tensor_write(x, data, 8, TRIGA_NCHW), -EINVAL, "[?] is dynamic");
	expect_success(triga_tensor_resize(x, TRIGA_SHAPE(2)));
	expect_failure(triga_tensor_read(x, data, 8, TRIGA_NCHW), -ENODATA, "not been written");
	expect_failure(triga_tensor_write(x, data, 12, TRIGA_NCHW), -EINVAL,
		       "net: input \"x\": float32 [2] takes 8 bytes, not 12");
	expect_failure(triga_tensor_write(x, NULL, 8, TRIGA_NCHW), -EINVAL, "NULL");
	expect_failure(triga_tensor_write(x, data, 8, TRIGA_NC4HW4), -EINVAL, "needs rank 2");
	expect_failure(triga_tensor_write(x, data, 8, 4), -EINVAL, "4 is not a layout");
	expect_success(triga_tensor_write(x, data, 8, TRIGA_NHWC));
	expect_success(triga_session_run(session));
	expect_failure(triga_tensor_read(y, data, 4, TRIGA_NCHW), -EINVAL, "takes 8 bytes, not 4");
	expect_success(triga_tensor_read(y, data, sizeof(data), TRIGA_NCHW));
	expect_failure(triga_tensor_write(y, data, 8, TRIGA_NCHW), -EPERM, "only an input");
	triga_session_destroy(session);
}

static void refuses_wrong_shapes(void **state)
{
	struct triga_session *session = session_of(convnet_model(), NULL);
	struct triga_tensor *x = triga_session_input(session, "x");

	expect_failure(triga_tensor_resize(x, TRIGA_SHAPE(1, 3, 8, 8)), -EINVAL,
		       "the model takes the shape [1, 16, ?, ?], not [1, 3, 8, 8]");
	expect_failure(triga_tensor_resize(x, TRIGA_SHAPE(1, 16, 8)), -EINVAL, "the model takes");
	expect_failure(triga_tensor_resize(x, TRIGA_SHAPE(1, 16, 8, -1)), -EINVAL, "not complete");
	expect_failure(triga_tensor_resize(x, TRIGA_SHAPE(1, 16, INT64_MAX, 4)), -E2BIG, "limit");
	expect_failure(triga_tensor_resize(x, &(struct triga_shape){ .rank = 9 }), -EINVAL, "rank");
	expect_failure(triga_tensor_resize(x, NULL), -EINVAL, "NULL");
	expect_failure(triga_tensor_resize(triga_session_output(session, "y"), TRIGA_SHAPE(1, 32)),
		       -EPERM, "only an input");
	expect_shape(x, "[1, 16, ?, ?]");
	triga_session_destroy(session);
}

static void a_failed_look_up_keeps_its_message(void **state)
{
	struct triga_session *session = session_of(chain_model(), NULL);
	struct triga_tensor *none = triga_session_input(session, "z");
	void *data;

	expect_failure(triga_tensor_resize(none, TRIGA_SHAPE(1)), -ENOENT, "called \"z\"");
	expect_failure(triga_tensor_write(none, &data, 4, TRIGA_NCHW), -ENOENT, "called \"z\"");
	expect_failure(triga_tensor_read(none, &data, 4, TRIGA_NCHW), -ENOENT, "called \"z\"");
	expect_failure(triga_tensor_map(none, TRIGA_MAP_READ, &data), -ENOENT, "called \"z\"");
	expect_failure(triga_tensor_bind(none, &data, 4), -ENOENT, "called \"z\"");
	expect_failure(triga_tensor_set_layout(none, TRIGA_NCHW), -ENOENT, "called \"z\"");
	assert_int_equal(triga_tensor_bytes(none, TRIGA_NCHW), 0);
	triga_tensor_unmap(none);
	triga_session_destroy(session);
}

static void maps_inputs_and_outputs(void **state)
{
	struct triga_session *session = session_of(chain_model(), NULL);
	struct triga_tensor *x = triga_session_input(session, "x");
	struct triga_tensor *y = triga_session_output(session, "y");
	void *data, *again;

	expect_success(triga_tensor_resize(x, TRIGA_SHAPE(2)));
	expect_failure(triga_tensor_map(x, TRIGA_MAP_READ, &data), -ENODATA, "not been written");
	expect_failure(triga_tensor_map(x, 4, &data), -EINVAL, "access");
	expect_success(triga_tensor_map(x, READ_WRITE, &data));
	((float *)data)[1] = 3;
	expect_failure(triga_tensor_map(x, TRIGA_MAP_READ, &again), -EBUSY, "it is mapped");
	expect_failure(triga_session_run(session), -EBUSY, "net: input \"x\": it is mapped");
	triga_tensor_unmap(x);
	expect_failure(triga_tensor_map(y, TRIGA_MAP_READ, &data), -ENODATA, "no data");
	expect_success(triga_session_run(session));
	expect_failure(triga_tensor_map(y, READ_WRITE, &data), -EPERM, "only an input");
	expect_success(triga_tensor_map(y, TRIGA_MAP_READ, &data));
	assert_true(floats_are_close(data, FLOATS(0, -6)));
	triga_session_destroy(session);
}

static void only_a_new_shape_ends_data_and_mappings(void **state)
{
	struct triga_session *session = session_of(chain_model(), NULL);
	struct triga_tensor *x = triga_session_input(session, "x");
	void *data;

	feed_floats(session, "x", TRIGA_SHAPE(2), FLOATS(2, 3));
	expect_success(triga_tensor_resize(x, TRIGA_SHAPE(2)));
	expect_success(triga_tensor_map(x, TRIGA_MAP_READ, &data));
	assert_true(floats_are_close(data, FLOATS(2, 3)));
	expect_success(triga_tensor_resize(x, TRIGA_SHAPE(1)));
	expect_failure(triga_session_run(session), -ENODATA, "it has no data");
	triga_session_destroy(session);
}

/* Large enough for a mapping of its own, and no multiple of a page. */
static void holds_large_tensors(void **state)
{
	struct triga_session *session = echo_session(TRIGA_FLOAT32, TRIGA_NCHW);

	for (size_t count = 530001; count < 1100000; count += 530001) {
		float *data = seeded_floats(count, 3);

		feed_floats(session, NULL, TRIGA_SHAPE(count), data, count);
		expect_success(triga_session_run(session));
		expect_output(session, NULL, data, count);
		free(data);
	}
	triga_session_destroy(session);
}

static void runs_on_bound_memory(void **state)
{
	struct triga_session *session = session_of(chain_model(), NULL);
	struct triga_tensor *x = triga_session_input(session, "x");
	struct triga_tensor *y = triga_session_output(session, "y");
	float room[] = { 9, 2, 3, 9, 9, 9, 9 };

	expect_success(triga_tensor_bind(x, room + 1, 24));
	expect_success(triga_tensor_bind(y, room + 3, 16));
	expect_success(triga_tensor_resize(x, TRIGA_SHAPE(2)));
	expect_success(triga_session_run(session));
	assert_true(floats_are_close(room, FLOATS(9, 2, 3, -2, -6, 9, 9)));
	assert_int_equal(memory_of(session).tensors, 0);
	room[1] = 4;
	expect_success(triga_tensor_resize(x, TRIGA_SHAPE(1)));
	expect_success(triga_session_run(session));
	assert_true(floats_are_close(room, FLOATS(9, 4, 3, -12, -6, 9, 9)));

	expect_success(triga_tensor_bind(y, NULL, 0));
	expect_failure(triga_tensor_read(y, room, 4, TRIGA_NCHW), -ENODATA, "no data");
	room[1] = 5;
	expect_success(triga_session_run(session));
	expect_floats(y, FLOATS(-20));
	assert_true(room[3] == -12);
	expect_success(triga_tensor_bind(x, NULL, 0));
	expect_failure(triga_session_run(session), -ENODATA, "it has no data");
	triga_session_destroy(session);
}

static void refuses_bound_memory_that_does_not_do(void **state)
{
	struct triga_session *session = session_of(nonzero_model(), NULL);
	struct triga_tensor *x = triga_session_input(session, "x");
	struct triga_tensor *picked = triga_session_output(session, "picked");
	float room[8] = { 1, 2, 3 };

	expect_success(triga_tensor_resize(x, TRIGA_SHAPE(3)));
	expect_failure(triga_tensor_bind(x, (char *)room + 1, 12), -EINVAL, "aligned to 4 bytes");
	expect_success(triga_tensor_bind(x, room, 8));
	expect_failure(triga_session_run(session), -ENOSPC, "the bound memory has 8");
	expect_failure(triga_tensor_read(x, room + 4, 12, TRIGA_NCHW), -ENOSPC, "bound memory");
	expect_failure(triga_tensor_write(x, room + 4, 12, TRIGA_NCHW), -ENOSPC, "bound memory");
	expect_success(triga_tensor_bind(x, room, 12));
	expect_success(triga_tensor_bind(picked, room + 3, 8));
	expect_failure(triga_session_run(session), -ENOSPC, "net: output \"picked\": float32 [3]");
	expect_success(triga_tensor_bind(picked, room + 2, 12));
	expect_failure(triga_session_run(session), -EINVAL, "overlaps that of \"x\"");
	expect_success(triga_tensor_bind(picked, room + 3, 12));
	expect_success(triga_tensor_bind(triga_session_output(session, "negated"), room + 5, 12));
	expect_failure(triga_session_run(session), -EINVAL, "overlaps that of \"negated\"");
	room[0] = 0;
	expect_success(triga_session_run(session));
	assert_true(floats_are_close(room, FLOATS(0, 2, 3, 2, 3, 0, -2, -3)));
	triga_session_destroy(session);
}

static void does_not_convert_in_place(void **state)
{
	struct triga_session *session = echo_session(TRIGA_FLOAT32, TRIGA_NCHW);
	struct triga_tensor *x = triga_session_input(session, NULL);
	float room[6] = { 0 };

	expect_success(triga_tensor_resize(x, TRIGA_SHAPE(1, 2, 3)));
	expect_success(triga_tensor_bind(x, room, sizeof(room)));
	expect_success(triga_tensor_write(x, room, sizeof(room), TRIGA_NCHW));
	expect_failure(triga_tensor_write(x, room, sizeof(room), TRIGA_NHWC), -EINVAL, "in place");
	triga_session_destroy(session);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(converts_between_all_layouts),
		cmocka_unit_test(the_declared_layout_can_be_corrected),
		cmocka_unit_test(refuses_wrong_buffers),
		cmocka_unit_test(refuses_wrong_shapes),
		cmocka_unit_test(a_failed_look_up_keeps_its_message),
		cmocka_unit_test(maps_inputs_and_outputs),
		cmocka_unit_test(only_a_new_shape_ends_data_and_mappings),
		cmocka_unit_test(holds_large_tensors),
		cmocka_unit_test(runs_on_bound_memory),
		cmocka_unit_test(refuses_bound_memory_that_does_not_do),
		cmocka_unit_test(does_not_convert_in_place),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
