// SPDX-License-Identifier: MIT
/*
 * Submissions, sync_files, limits and faults. This program defines ioctl() itself, so that an
 * eventfd can pass for a sync_file.
 */
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/sync_file.h>

#include "mock/mock.h"
#include "sessions.h"

#define AFTER(fd, ...) \
	TRIGA_OPTIONS(triga_run_options, .sync_files = &(fd), .sync_file_count = 1, __VA_ARGS__)
#define SHARES (GPU_DMABUF_IMPORT | GPU_DMABUF_EXPORT | GPU_SYNC_FILE_IMPORT | GPU_SYNC_FILE_EXPORT)

static atomic_int fence_error;

static bool is_readable(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ fd, POLLIN }, 1, timeout_ms) == 1;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
int ioctl(int fd, unsigned long request, ...)
{
	struct sync_file_info *info;
	va_list arguments;

	va_start(arguments, request);
	info = va_arg(arguments, void *);
	va_end(arguments);
	if (request != SYNC_IOC_FILE_INFO)
		return (int)syscall(SYS_ioctl, fd, request, info);
	info->status = is_readable(fd, 0) ? fence_error ?: 1 : 0;
	return 0;
}

/* A session of chain_model() between two dma-bufs, and the fence of the one who fills the first. */
struct stream {
	struct triga_session *session;
	struct triga_dmabuf in, out;
	int fence;
};

static void share(struct triga_tensor *tensor, struct triga_dmabuf *dmabuf)
{
	dmabuf->size = sizeof(*dmabuf);
	expect_success(triga_tensor_allocate(tensor));
	expect_success(triga_tensor_export(tensor, dmabuf));
}

static struct stream open_stream(uint32_t features, const struct triga_session_options *options)
{
	struct stream stream = { .fence = eventfd(0, 0) };

	mock.features = features;
	stream.session = session_of(chain_model(), options);
	feed_floats(stream.session, "x", TRIGA_SHAPE(2), FLOATS(0, 0));
	expect_success(triga_session_prepare(stream.session));
	share(triga_session_input(stream.session, "x"), &stream.in);
	share(triga_session_output(stream.session, "y"), &stream.out);
	feed_floats(stream.session, "x", NULL, FLOATS(0, 0));
	return stream;
}

static void fill(const struct stream *stream)
{
	assert_int_equal(pwrite(stream->in.fd, (float[]){ 4, 5 }, 8, (off_t)stream->in.offset), 8);
	eventfd_write(stream->fence, 1);
}

static void expect_result(const struct stream *stream)
{
	float y[2];

	assert_int_equal(pread(stream->out.fd, y, sizeof(y), (off_t)stream->out.offset), 8);
	assert_true(floats_are_close(y, FLOATS(-12, -20)));
}

static void close_stream(const struct stream *stream)
{
	triga_session_destroy(stream->session);
	close(stream->in.fd);
	close(stream->out.fd);
	close(stream->fence);
}

static void a_run_is_queued_before_its_input_exists(void **state)
{
	struct stream stream = open_stream(SHARES, ON("mock"));
	int done;

	expect_success(triga_session_start(stream.session, AFTER(stream.fence)));
	done = triga_session_sync_file(stream.session, -1);
	assert_true(done >= 0);
	assert_false(is_readable(done, 0));
	fill(&stream);
	assert_true(is_readable(done, -1));
	expect_result(&stream);
	expect_success(triga_session_wait(stream.session, -1));
	expect_success(triga_session_run(stream.session));
	assert_int_equal(mock.submissions, 2);
	assert_int_equal(mock.gated_submissions, 1);
	close_stream(&stream);
	close(done);
}

static void a_sync_file_that_fails_meanwhile_fails_the_run(void **state)
{
	struct stream stream = open_stream(SHARES, ON("mock"));

	expect_success(triga_session_start(stream.session, AFTER(stream.fence)));
	close(triga_session_sync_file(stream.session, -1));
	fence_error = -EFAULT;
	fill(&stream);
	expect_failure(triga_session_wait(stream.session, -1), -EFAULT,
		       "sync_file 0: its work has failed");
	expect_success(triga_session_start(stream.session, AFTER(stream.fence)));
	expect_failure(triga_session_wait(stream.session, -1), -EFAULT, "its work has failed");
	assert_int_equal(mock.submissions, 1);
	fence_error = 0;
	expect_success(triga_session_run(stream.session));
	expect_result(&stream);
	close_stream(&stream);
}

static void expect_wait_on_host(struct stream *stream, const struct triga_run_options *options)
{
	mock.submissions = 0;
	expect_success(triga_session_start(stream->session, options));
	expect_failure(triga_session_wait(stream->session, 50000000), -ETIME, "has not ended");
	assert_int_equal(mock.submissions, 0);
	fill(stream);
	expect_success(triga_session_wait(stream->session, -1));
	expect_result(stream);
	assert_int_equal(mock.gated_submissions, 0);
	close_stream(stream);
}

static void the_host_waits_if_the_device_cannot(void **state)
{
	const uint32_t devices[] = {
		SHARES & ~GPU_SYNC_FILE_IMPORT,
		SHARES & ~GPU_DMABUF_IMPORT,
		(SHARES & ~GPU_DMABUF_IMPORT) | GPU_HOST_IMPORT,
	};

	for (size_t i = 0; i < LENGTH(devices); i++) {
		struct stream stream = open_stream(devices[i], ON("mock"));

		expect_wait_on_host(&stream, AFTER(stream.fence));
	}
}

static void the_host_waits_if_the_run_needs_it(void **state)
{
	struct stream stream = open_stream(SHARES, ON("mock"));

	expect_wait_on_host(&stream, AFTER(stream.fence, .timeout_ns = 600000000000));
	stream = open_stream(SHARES, ON("mock"));
	expect_wait_on_host(&stream,
			    TRIGA_OPTIONS(triga_run_options, .sync_file_count = 2,
					  .sync_files = (int[]){ stream.fence, stream.fence }));
	stream = open_stream(SHARES, ON("mock", .job_us = 100));
	expect_wait_on_host(&stream, AFTER(stream.fence));
	stream = open_stream(SHARES, ON("mock"));
	triga_session_set_timing(stream.session, true);
	expect_wait_on_host(&stream, AFTER(stream.fence));
	stream = open_stream(SHARES, ON("cpu,mock", .mix = TRIGA_MIX_ORDER));
	expect_wait_on_host(&stream, AFTER(stream.fence));
}

static void a_shape_is_read_only_after_the_sync_file(void **state)
{
	struct triga_graph *graph = new_graph();
	const struct triga_value *x, *shape;
	struct triga_session *session;
	int64_t dims[2] = { 1, 2 };
	int fence = eventfd(0, 0);

	mock.features = SHARES;
	x = triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(2));
	shape = triga_graph_add_input(graph, "shape", TRIGA_INT64, TRIGA_SHAPE(2));
	x = triga_graph_add_node(graph, TRIGA_OP_RESHAPE, NULL, 0, TRIGA_INPUTS(x, shape), NULL);
	add_named_output(graph, triga_graph_add_unary(graph, TRIGA_NEG, x), "y");
	session = session_of(model_of(graph), ON("mock"));
	feed_floats(session, "x", NULL, FLOATS(1, 2));
	expect_success(triga_tensor_bind(triga_session_input(session, "shape"), dims, 16));
	expect_success(triga_session_start(session, AFTER(fence)));
	expect_failure(triga_session_wait(session, 50000000), -ETIME, "has not ended");
	memcpy(dims, (int64_t[]){ 2, 1 }, sizeof(dims));
	eventfd_write(fence, 1);
	expect_success(triga_session_wait(session, -1));
	expect_shape(triga_session_output(session, "y"), "[2, 1]");
	triga_session_destroy(session);
	close(fence);
}

static void a_wait_on_the_host_ends_with_the_session(void **state)
{
	struct stream stream = open_stream(SHARES & ~GPU_SYNC_FILE_IMPORT, ON("mock"));

	expect_success(triga_session_start(stream.session, AFTER(stream.fence)));
	close_stream(&stream);
	assert_int_equal(mock.submissions, 0);
}

static void there_is_no_sync_file_while_the_host_has_work_left(void **state)
{
	const uint32_t devices[] = {
		SHARES & ~GPU_SYNC_FILE_EXPORT,
		SHARES & ~GPU_DMABUF_IMPORT,
		(SHARES & ~GPU_DMABUF_IMPORT) | GPU_HOST_IMPORT,
	};

	for (size_t i = 0; i < LENGTH(devices); i++) {
		struct stream stream = open_stream(devices[i], ON("mock"));

		fill(&stream);
		expect_success(triga_session_start(stream.session, NULL));
		expect_failure(triga_session_sync_file(stream.session, -1), -EOPNOTSUPP,
			       "the run has no sync_file");
		expect_result(&stream);
		close_stream(&stream);
	}
}

static void the_features_are_listed(void **state)
{
	struct triga_device_info info = { .size = sizeof(info) };
	unsigned int index = 0;

	mock.features = SHARES | GPU_HOST_IMPORT;
	do
		expect_success(triga_device_query(index++, &info));
	while (strcmp(info.name, "mock") != 0);
	assert_non_null(strstr(info.features, "dma-buf-import host-pointer-import dma-buf-export"));
	assert_non_null(strstr(info.features, "sync_file-import sync_file-export"));
	assert_null(strstr(info.features, "copy"));
	mock.features = 0;
	expect_success(triga_device_query(index - 1, &info));
	assert_non_null(strstr(info.features, "dma-buf-copy"));
	assert_null(strstr(info.features, "port"));
}

static int submissions_of_a_run(struct triga_session *session)
{
	mock.submissions = 0;
	assert_true(convnet_agrees(session, 12, 12));
	return mock.submissions;
}

static void job_us_cuts_a_run_between_kernels(void **state)
{
	const uint32_t bounds[] = { 0, 1, UINT32_MAX };

	for (size_t i = 0; i < LENGTH(bounds); i++) {
		struct triga_session *session =
			session_of(convnet_model(), ON("mock", .job_us = bounds[i]));

		for (int run = 0; run < 4; run++) {
			mock.recordings = 0;
			assert_int_equal(submissions_of_a_run(session) > 1, bounds[i] == 1);
		}
		assert_int_equal(mock.recordings, 0);
		triga_session_destroy(session);
	}
}

static void steps_are_timed_by_the_device_or_else_one_by_one(void **state)
{
	for (int has_clock = 0; has_clock <= 1; has_clock++) {
		struct triga_session *session;
		int submissions;

		mock.features = has_clock ? GPU_TIMESTAMPS : 0;
		session = session_of(convnet_model(), ON("mock", .strict = 1));
		triga_session_set_timing(session, true);
		submissions = submissions_of_a_run(session);
		assert_true(triga_session_step_count(session) > 1);
		assert_int_equal(submissions, has_clock ? 1 : triga_session_step_count(session));
		for (size_t i = 0; i < triga_session_step_count(session); i++)
			assert_true(triga_step_nanoseconds(triga_session_step(session, i)) > 0);
		triga_session_destroy(session);
	}
}

static void a_device_without_a_clock_is_not_tuned(void **state)
{
	struct triga_session *session = session_of(convnet_model(), ON("mock", .strict = 1));

	assert_true(convnet_agrees(session, 32, 32));
	assert_int_equal(mock.submissions, 1);
	triga_session_destroy(session);
}

static void job_us_cuts_the_runs_of_tuning_too(void **state)
{
	mock.features = GPU_TIMESTAMPS;
	for (uint32_t bound = 0; bound <= 1; bound++) {
		struct triga_session *session;
		int with_tuning;

		setenv("TRIGA_GPU_TUNE_MS", "200", 1);
		session = session_of(convnet_model(), ON("mock", .job_us = bound));
		mock.longer_recordings = 0;
		mock.submissions = 0;
		assert_true(convnet_agrees(session, 32, 32));
		unsetenv("TRIGA_GPU_TUNE_MS");
		with_tuning = mock.submissions;
		assert_true(convnet_agrees(session, 32, 32));
		assert_true(with_tuning > mock.submissions - with_tuning);
		assert_int_equal(mock.longer_recordings > 0, !bound);
		triga_session_destroy(session);
	}
}

#define SIDE 4
#define RELU_COUNT ((size_t)CONVNET_OUT * SIDE * SIDE)

static int read_last_input(void *user, const struct triga_step *step)
{
	const struct triga_tensor *input = triga_step_input(step, 0);

	if (strcmp(triga_step_name(step), "average") != 0)
		return 0;
	expect_success(triga_tensor_read(input, user, RELU_COUNT * sizeof(float), TRIGA_NCHW));
	return 0;
}

static int stop(void *user, const struct triga_step *step)
{
	return 1;
}

static void callbacks_see_tensors_and_can_stop_the_run(void **state)
{
	float *x = seeded_floats((size_t)CONVNET_IN * SIDE * SIDE, 1), y[CONVNET_OUT];
	float seen[RELU_COUNT] = { 0 }, expected[RELU_COUNT];

	convnet_compute(x, SIDE, SIDE, expected, y);
	for (size_t i = 0; i < RELU_COUNT; i++)
		expected[i] = expected[i] > 0 ? expected[i] : 0;
	for (int low = 0; low <= 1; low++) {
		struct triga_session *session = session_of(
			convnet_model(), ON("mock", .precision = low ? TRIGA_PRECISION_LOW : 0));

		feed_floats(session, "x", TRIGA_SHAPE(1, CONVNET_IN, SIDE, SIDE), x,
			    (size_t)CONVNET_IN * SIDE * SIDE);
		triga_session_set_callbacks(session, NULL, stop, NULL);
		expect_failure(triga_session_run(session), -ECANCELED, "");
		triga_session_set_callbacks(session, read_last_input, NULL, seen);
		expect_success(triga_session_run(session));
		for (size_t i = 0; i < RELU_COUNT; i++)
			assert_float_equal(seen[i], expected[i], low ? 0.05 : 0.001);
		memset(seen, 0, sizeof(seen));
		triga_session_destroy(session);
	}
	free(x);
}

/* The device has room for 4 x 4 pixels, but not for 24 x 24. */
static void expect_fallback(const char *reason)
{
	struct triga_session *session = session_of(convnet_model(), ON("mock"));

	assert_true(convnet_agrees(session, 24, 24));
	assert_string_equal(triga_step_device(triga_session_step(session, 0)), "cpu");
	assert_non_null(strstr(triga_step_reason(triga_session_step(session, 0)), reason));
	triga_session_destroy(session);

	session = session_of(convnet_model(), ON("mock", .strict = 1));
	assert_true(convnet_agrees(session, 4, 4));
	expect_success(triga_tensor_resize(triga_session_input(session, "x"),
					   TRIGA_SHAPE(1, CONVNET_IN, 24, 24)));
	expect_failure(triga_session_prepare(session), -EOPNOTSUPP, reason);
	assert_true(convnet_agrees(session, 4, 4));
	triga_session_destroy(session);
}

static void a_tensor_over_the_limit_falls_back(void **state)
{
	mock.binding_bytes = 30000;
	expect_fallback("is over the device's limit of 30000 bytes");
}

static void what_finds_no_memory_falls_back(void **state)
{
	mock.largest_allocation = 30000;
	expect_fallback("the mock is full");
}

static void only_a_lost_device_stays_broken(void **state)
{
	struct triga_session *session = session_of(chain_model(), ON("mock"));

	feed_floats(session, "x", TRIGA_SHAPE(2), FLOATS(2, 3));
	mock.wait_error = -EIO;
	expect_failure(triga_session_run(session), -EIO, "device mock: the mock has melted");
	mock.wait_error = 0;
	expect_success(triga_session_run(session));
	expect_output(session, "y", FLOATS(-2, -6));
	mock.wait_error = -ENODEV;
	expect_failure(triga_session_run(session), -ENODEV, "the mock has melted");
	mock.wait_error = 0;
	expect_failure(triga_session_run(session), -ENODEV, "only a new runtime can use it");
	feed_floats(session, "x", TRIGA_SHAPE(1), FLOATS(2));
	expect_failure(triga_session_prepare(session), -ENODEV, "the device has been lost");
	triga_session_destroy(session);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		mock_test(a_run_is_queued_before_its_input_exists),
		mock_test(a_sync_file_that_fails_meanwhile_fails_the_run),
		mock_test(the_host_waits_if_the_device_cannot),
		mock_test(the_host_waits_if_the_run_needs_it),
		mock_test(a_shape_is_read_only_after_the_sync_file),
		mock_test(a_wait_on_the_host_ends_with_the_session),
		mock_test(there_is_no_sync_file_while_the_host_has_work_left),
		mock_test(the_features_are_listed),
		mock_test(job_us_cuts_a_run_between_kernels),
		mock_test(steps_are_timed_by_the_device_or_else_one_by_one),
		mock_test(a_device_without_a_clock_is_not_tuned),
		mock_test(job_us_cuts_the_runs_of_tuning_too),
		mock_test(callbacks_see_tensors_and_can_stop_the_run),
		mock_test(a_tensor_over_the_limit_falls_back),
		mock_test(what_finds_no_memory_falls_back),
		mock_test(only_a_lost_device_stays_broken),
	};

	return cmocka_run_group_tests(tests, mock_register, NULL);
}
