// SPDX-License-Identifier: MIT
/* How dma-bufs and an app's buffers reach a GPU. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "card_device.h"
#include "mock/mock.h"
#include "sessions.h"

#define DMABUF(...) TRIGA_OPTIONS(triga_dmabuf, __VA_ARGS__)
#define BUFFER(...) TRIGA_OPTIONS(triga_buffer, __VA_ARGS__)
#define BOTH_IMPORTS (GPU_DMABUF_IMPORT | GPU_HOST_IMPORT)
#define CELLS 1024
#define COUNT 37
#define SENTINEL 77.0f

struct frame {
	int fd;
	float *cells;
};

/* Where a tensor lies in a frame, in cells. */
struct place {
	int first;
	int stride;
};

static const struct place aligned = { MOCK_ALIGNMENT, 1 };
static char logged[4096];

static void keep_log(void *user, enum triga_log_level level, const char *message)
{
	size_t length = strlen(logged);

	if (level == TRIGA_LOG_INFO && strstr(message, "in a dma-buf"))
		snprintf(logged + length, sizeof(logged) - length, "%s\n", message);
}

static struct frame make_frame(void)
{
	struct frame frame = { fake_dmabuf(CELLS * sizeof(float)) };

	frame.cells =
		mmap(NULL, CELLS * sizeof(float), PROT_READ | PROT_WRITE, MAP_SHARED, frame.fd, 0);
	assert_ptr_not_equal(frame.cells, MAP_FAILED);
	for (int i = 0; i < CELLS; i++)
		frame.cells[i] = SENTINEL;
	return frame;
}

static void free_frame(struct frame frame)
{
	munmap(frame.cells, CELLS * sizeof(float));
	close(frame.fd);
}

static struct triga_session *chain_with(const struct triga_session_options *options)
{
	struct triga_session *session = session_of(chain_model(), options);

	expect_success(triga_tensor_resize(triga_session_input(session, "x"), TRIGA_SHAPE(COUNT)));
	expect_success(triga_session_prepare(session));
	logged[0] = '\0';
	mock.copies = 0;
	return session;
}

static void import(struct triga_tensor *tensor, struct frame frame, struct place place)
{
	expect_success(triga_tensor_import(
		tensor, DMABUF(.fd = frame.fd, .offset = place.first * sizeof(float),
			       .strides = { place.stride * (int64_t)sizeof(float) })));
}

static void import_both(struct triga_session *session, struct frame in, struct frame out,
			struct place place)
{
	import(triga_session_input(session, "x"), in, place);
	import(triga_session_output(session, "y"), out, place);
}

/* On new data each time. All the other cells of @out must stay as they were. */
static void expect_run(struct triga_session *session, struct frame in, struct frame out,
		       struct place place)
{
	static unsigned int seed;
	float *x = seeded_floats(COUNT, ++seed), expected[CELLS];

	memcpy(expected, out.cells, sizeof(expected));
	for (int i = 0; i < COUNT; i++) {
		in.cells[place.first + i * place.stride] = x[i];
		expected[place.first + i * place.stride] = (1 - x[i]) * x[i];
	}
	free(x);
	expect_success(triga_session_run(session));
	assert_true(floats_are_close(out.cells, expected, CELLS));
}

/* Two runs, of which the log tells once. */
static void expect_way(const char *device, struct place place, const char *way)
{
	struct triga_session *session = chain_with(ON(device, .strict = 1));
	struct frame in = make_frame(), out = make_frame();

	import_both(session, in, out, place);
	expect_run(session, in, out, place);
	if (!strstr(logged, way))
		fail_msg("the log lacks \"%s\": %s", way, logged);
	logged[0] = '\0';
	expect_run(session, in, out, place);
	assert_string_equal(logged, "");
	triga_session_destroy(session);
	free_frame(in);
	free_frame(out);
}

static void a_dmabuf_is_imported(void **state)
{
	mock.features = BOTH_IMPORTS;
	expect_way("mock", aligned, "\"y\" in a dma-buf is used in place, by dma-buf import");
	assert_int_equal(mock.imports[GPU_FROM_DMABUF], 2);
	assert_int_equal(mock.imports[GPU_FROM_HOST], 0);
	assert_int_equal(mock.recordings, 1);
	assert_int_equal(mock.copies, 0);
}

static void else_its_pages_are(void **state)
{
	mock.features = GPU_HOST_IMPORT;
	expect_way("mock", aligned, "used in place, by host-pointer import");
	assert_int_equal(mock.copies, 0);
	mock.features = BOTH_IMPORTS;
	mock.refused_sources = 1u << GPU_FROM_DMABUF;
	expect_way("mock", aligned, "used in place, by host-pointer import");
	assert_int_equal(mock.imports[GPU_FROM_HOST], 4);
	assert_int_equal(mock.copies, 0);
}

static void else_it_is_copied(void **state)
{
	expect_way("mock", aligned, "copied, since the device imports no memory");
	assert_int_equal(mock.copies, 4);
	mock.features = BOTH_IMPORTS;
	expect_way("mock", (struct place){ 3, 1 }, "copied, since its offset is not aligned");
	expect_way("mock", (struct place){ 0, 3 }, "copied, since it has gaps");
	mock.refused_sources = ~0u;
	expect_way("mock", aligned, "copied, since the device refuses to import it");
	assert_int_equal(mock.imports[GPU_FROM_DMABUF] + mock.imports[GPU_FROM_HOST], 0);
}

static void each_real_device_takes_dmabufs(void **state)
{
	const char *const devices[] = { "vulkan", "opencl", "gles" };

	for (size_t i = 0; i < LENGTH(devices); i++) {
		expect_way(devices[i], (struct place){ 256, 1 }, "\"x\" in a dma-buf is");
		expect_way(devices[i], (struct place){ 5, 2 }, "\"x\" in a dma-buf is copied");
	}
}

static void padded_rows_are_gathered(void **state)
{
	const int height = 3, width = 5, pitch = 7, plane = 30;
	float *x = seeded_floats((size_t)CONVNET_IN * height * width, 1), y[CONVNET_OUT];
	struct triga_session *session = session_of(convnet_model(), ON("mock", .strict = 1));
	struct triga_tensor *input = triga_session_input(session, "x");
	struct frame in = make_frame();

	for (int i = 0; i < CONVNET_IN * height * width; i++)
		in.cells[i / width / height * plane + i / width % height * pitch + i % width] =
			x[i];
	expect_success(triga_tensor_resize(input, TRIGA_SHAPE(1, CONVNET_IN, height, width)));
	expect_success(triga_tensor_import(
		input, DMABUF(.fd = in.fd, .strides = { 0, plane * 4L, pitch * 4L })));
	expect_success(triga_session_run(session));
	convnet_compute(x, height, width, NULL, y);
	expect_output(session, "y", y, CONVNET_OUT);
	triga_session_destroy(session);
	free_frame(in);
	free(x);
}

static void the_bytes_after_an_output_are_kept(void **state)
{
	struct triga_graph *graph = new_graph();
	const struct triga_value *x =
		triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(3));
	struct frame out = make_frame();
	struct triga_session *session;

	mock.features = BOTH_IMPORTS;
	add_named_output(graph, triga_graph_add_unary(graph, TRIGA_IS_NAN, x), "y");
	session = session_of(model_of(graph), ON("mock", .strict = 1));
	feed_floats(session, "x", NULL, FLOATS(1, __builtin_nanf(""), 2));
	memset(out.cells, 9, 4);
	expect_success(
		triga_tensor_import(triga_session_output(session, "y"), DMABUF(.fd = out.fd)));
	expect_success(triga_session_run(session));
	assert_memory_equal(out.cells, "\0\1\0\11", 4);
	triga_session_destroy(session);
	free_frame(out);
}

static void a_cameras_buffers_are_imported_and_recorded_once(void **state)
{
	struct frame frames[4], out = make_frame();
	struct triga_session *session;

	mock.features = BOTH_IMPORTS;
	session = chain_with(ON("mock"));
	for (size_t i = 0; i < LENGTH(frames); i++)
		frames[i] = make_frame();
	for (size_t run = 0; run < 3 * LENGTH(frames); run++) {
		import_both(session, frames[run % LENGTH(frames)], out, aligned);
		expect_run(session, frames[run % LENGTH(frames)], out, aligned);
	}
	assert_int_equal(mock.imports[GPU_FROM_DMABUF], LENGTH(frames) + 1);
	assert_int_equal(mock.recordings, LENGTH(frames));

	/* Those that no longer come are let go. */
	for (int run = 0; run < 40; run++)
		expect_run(session, frames[LENGTH(frames) - 1], out, aligned);
	assert_int_equal(mock.live_imports, 2);
	expect_success(triga_session_trim(session, 100));
	assert_int_equal(mock.live_imports, 0);
	triga_session_destroy(session);
	for (size_t i = 0; i < LENGTH(frames); i++)
		free_frame(frames[i]);
	free_frame(out);
}

static void new_buffers_and_offsets_are_never_taken_for_old_ones(void **state)
{
	struct frame out = make_frame();
	struct triga_session *session;

	mock.features = BOTH_IMPORTS;
	session = chain_with(ON("mock"));
	for (int run = 0; run < 20; run++) {
		struct frame in = make_frame();

		for (int first = 0; first <= MOCK_ALIGNMENT; first += MOCK_ALIGNMENT) {
			import_both(session, in, out, (struct place){ first, 1 });
			expect_run(session, in, out, (struct place){ first, 1 });
		}
		free_frame(in);
	}
	assert_in_range(mock.live_imports, 2, 9);
	assert_int_equal(mock.copies, 0);
	triga_session_destroy(session);
	free_frame(out);
}

static void the_device_makes_dmabufs_only_on_request(void **state)
{
	struct triga_dmabuf exported = { sizeof(exported) };
	struct triga_session *session;
	struct triga_tensor *y;
	float result[2];

	mock.features = GPU_DMABUF_IMPORT | GPU_DMABUF_EXPORT;
	session = chain_with(ON("mock"));
	y = triga_session_output(session, "y");
	feed_floats(session, "x", TRIGA_SHAPE(2), FLOATS(2, 3));
	expect_success(triga_session_run(session));
	assert_int_equal(mock.exports, 0);
	expect_success(triga_tensor_allocate(y));
	expect_success(triga_tensor_export(y, &exported));
	expect_success(triga_session_run(session));
	assert_int_equal(mock.exports, 1);
	assert_int_equal(mock.imports[GPU_FROM_DMABUF], 1);
	assert_int_equal(pread(exported.fd, result, sizeof(result), (off_t)exported.offset), 8);
	assert_true(floats_are_close(result, FLOATS(-2, -6)));
	triga_session_destroy(session);
	close(exported.fd);
}

static uint64_t device_bytes(const struct triga_session *session)
{
	struct triga_memory_use use = { sizeof(use) };

	expect_success(triga_session_memory(session, &use));
	return use.device;
}

static void a_large_plans_scratch_goes_with_it(void **state)
{
	struct triga_session *session = session_of(convnet_model(), ON("mock", .strict = 1));
	uint64_t small;

	assert_true(convnet_agrees(session, 4, 4));
	small = device_bytes(session);
	assert_true(convnet_agrees(session, 24, 24));
	assert_true(convnet_agrees(session, 4, 4));
	assert_true(device_bytes(session) > small);
	expect_success(triga_session_trim(session, 1));
	assert_true(convnet_agrees(session, 4, 4));
	assert_int_equal(device_bytes(session), small);
	triga_session_destroy(session);
}

static int try_context(const struct triga_context *context, struct triga_runtime **runtime)
{
	return triga_runtime_create(
		RUNTIME_OPTIONS(.devices = "mock",
				.contexts = (const struct triga_context *[]){ context, NULL }),
		runtime);
}

static struct triga_session *chain_in_context(void)
{
	struct triga_gles_context context = { { sizeof(context), "mock" } };
	struct triga_runtime *runtime;
	struct triga_session *session;

	expect_success(try_context(&context.head, &runtime));
	session = chain_with(SESSION_OPTIONS(.runtime = runtime));
	triga_runtime_destroy(runtime);
	return session;
}

static void lend(struct triga_tensor *tensor, struct frame frame, uint64_t offset, uint64_t bytes)
{
	expect_success(triga_tensor_bind_buffer(tensor, BUFFER(.handle = frame.fd, .offset = offset,
							       .bytes = bytes)));
}

static void a_context_must_have_its_structs_size(void **state)
{
	struct {
		struct triga_gles_context known;
		uint64_t later;
	} context = { { { sizeof(struct triga_context), "mock" } }, 1 };
	struct triga_runtime *runtime;

	expect_failure(try_context(&context.known.head, &runtime), -EINVAL,
		       "but struct triga_mock_context has");
	context.known.head.size = sizeof(context);
	expect_failure(try_context(&context.known.head, &runtime), -E2BIG, "has a field set");
	context.later = 0;
	expect_success(try_context(&context.known.head, &runtime));
	triga_runtime_destroy(runtime);

	/* As from an app that was built before the struct grew. */
	context.known.head.size = offsetof(struct triga_gles_context, context);
	expect_success(try_context(&context.known.head, &runtime));
	triga_runtime_destroy(runtime);
	context.known.head.size++;
	expect_failure(try_context(&context.known.head, &runtime), -EINVAL, "size field");
}

/* Each frame has the number of the one before it. */
static void an_apps_handle_may_come_back_as_another_buffer(void **state)
{
	struct triga_session *session = chain_in_context();
	const uint64_t offset = aligned.first * sizeof(float), bytes = COUNT * sizeof(float);
	struct frame out = make_frame();

	lend(triga_session_output(session, "y"), out, offset, bytes);
	for (int round = 1; round <= 3; round++) {
		struct frame in = make_frame();

		lend(triga_session_input(session, "x"), in, offset, bytes);
		expect_run(session, in, out, aligned);
		expect_run(session, in, out, aligned);
		assert_int_equal(mock.recordings, round);
		assert_int_equal(mock.live_imports, 2);
		free_frame(in);
	}
	assert_int_equal(mock.copies, 0);
	triga_session_destroy(session);
	free_frame(out);
}

static void an_apps_buffer_is_never_copied(void **state)
{
	struct triga_session *session = chain_in_context();
	struct triga_tensor *x = triga_session_input(session, "x");
	struct frame in = make_frame(), out = make_frame();

	lend(triga_session_output(session, "y"), out, 0, 1000);
	lend(x, in, 16, 1000);
	expect_failure(
		triga_session_run(session), -EINVAL,
		"\"x\": its offset in the buffer is 16, but the device needs a multiple of 64");
	lend(x, in, 0, 1000);
	mock.refused_sources = ~0u;
	expect_failure(triga_session_run(session), -EOPNOTSUPP, "\"x\": the mock refuses it");
	mock.refused_sources = 0;
	expect_run(session, in, out, (struct place){ 0, 1 });
	triga_session_destroy(session);
	free_frame(in);
	free_frame(out);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		mock_test(a_dmabuf_is_imported),
		mock_test(else_its_pages_are),
		mock_test(else_it_is_copied),
		mock_test(each_real_device_takes_dmabufs),
		mock_test(padded_rows_are_gathered),
		mock_test(the_bytes_after_an_output_are_kept),
		mock_test(a_cameras_buffers_are_imported_and_recorded_once),
		mock_test(new_buffers_and_offsets_are_never_taken_for_old_ones),
		mock_test(the_device_makes_dmabufs_only_on_request),
		mock_test(a_large_plans_scratch_goes_with_it),
		mock_test(a_context_must_have_its_structs_size),
		mock_test(an_apps_handle_may_come_back_as_another_buffer),
		mock_test(an_apps_buffer_is_never_copied),
	};

	triga_set_log(keep_log, NULL);
	return cmocka_run_group_tests(tests, mock_register, NULL);
}
