// SPDX-License-Identifier: MIT
/* The device "npu-sim" through the public interface. `triga conform` covers its ops. */
#include <sys/mman.h>
#include <unistd.h>

#include "sessions.h"
#include "tiny_onnx.h"

#define SIDE 6
#define IMAGE (CONVNET_IN * SIDE * SIDE)

static void expect_near(const float *actual, const float *expected, size_t count)
{
	for (size_t i = 0; i < count; i++)
		assert_float_equal(actual[i], expected[i], 1e-2);
}

static void run_convnet(struct triga_session *session, unsigned int seed)
{
	float *x = seeded_floats(IMAGE, seed), expected[CONVNET_OUT], y[CONVNET_OUT];

	convnet_compute(x, SIDE, SIDE, NULL, expected);
	feed_floats(session, "x", TRIGA_SHAPE(1, CONVNET_IN, SIDE, SIDE), x, IMAGE);
	expect_success(triga_session_run(session));
	expect_success(triga_tensor_read(triga_session_output(session, "y"), y, sizeof(y),
					 TRIGA_LAYOUT_DECLARED));
	expect_near(y, expected, CONVNET_OUT);
	free(x);
}

static void strided_tensors_are_used_where_they_lie(void **state)
{
	struct triga_session *session = session_of(convnet_model(), ON("npu-sim", .strict = 1));
	const size_t bytes = 1 << 16, output_at = 1 << 13;
	float *x = seeded_floats(IMAGE, 1), expected[CONVNET_OUT], *memory;
	int fd = memfd_create("tensors", 0);

	assert_int_equal(ftruncate(fd, bytes), 0);
	memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	convnet_compute(x, SIDE, SIDE, NULL, expected);
	expect_success(triga_tensor_resize(triga_session_input(session, "x"),
					   TRIGA_SHAPE(1, CONVNET_IN, SIDE, SIDE)));
	for (uint32_t gap = 0; gap < 3; gap++) {
		struct triga_dmabuf in = {
			sizeof(in), fd, .offset = 4, { 0, 0, (SIDE + gap) * 4 }
		};
		struct triga_dmabuf out = {
			sizeof(out), fd, .offset = output_at * 4, { 0, (1 + gap) * 4 }
		};

		for (size_t i = 0; i < bytes / 4; i++)
			memory[i] = 777;
		for (size_t i = 0; i < IMAGE; i++)
			memory[1 + i / SIDE * (SIDE + gap) + i % SIDE] = x[i];
		expect_success(triga_tensor_import(triga_session_input(session, "x"), &in));
		expect_success(triga_tensor_import(triga_session_output(session, "y"), &out));
		expect_success(triga_session_run(session));
		for (size_t i = 0; i <= CONVNET_OUT * (1 + gap); i++) {
			bool written = i % (1 + gap) == 0 && i / (1 + gap) < CONVNET_OUT;

			expect_near(&memory[output_at + i],
				    written ? &expected[i / (1 + gap)] : &(float){ 777 }, 1);
		}
	}
	triga_session_destroy(session);
	munmap(memory, bytes);
	close(fd);
	free(x);
}

static int count_step(void *user, const struct triga_step *step)
{
	size_t *count = user;

	assert_int_equal(triga_step_index(step), (*count)++ / 2);
	return 0;
}

static void callbacks_come_round_each_step(void **state)
{
	struct triga_session *session = session_of(convnet_model(), ON("npu-sim", .strict = 1));
	size_t calls = 0;

	triga_session_set_callbacks(session, count_step, count_step, &calls);
	run_convnet(session, 1);
	assert_int_equal(calls, 2 * triga_session_step_count(session));
	triga_session_set_callbacks(session, NULL, NULL, NULL);
	run_convnet(session, 2);
	triga_session_destroy(session);
}

static void sessions_share_a_chip_and_outlive_each_other(void **state)
{
	struct triga_model *model = convnet_model();
	struct triga_session *first, *second;

	expect_success(triga_session_create(model, ON("npu-sim", .strict = 1), &first));
	second = session_of(model, SESSION_OPTIONS(.runtime = triga_session_runtime(first),
						   .strict = 1, .priority = TRIGA_PRIORITY_HIGH));
	run_convnet(first, 1);
	run_convnet(second, 2);
	triga_session_destroy(first);
	run_convnet(second, 3);
	expect_success(triga_session_trim(second, 100));
	run_convnet(second, 4);
	triga_session_destroy(second);
}

static void device_memory_is_counted_with_shared_weights_once(void **state)
{
	const size_t side = 512, weight_bytes = side * side * 2;
	float *weights = seeded_floats(side * side, 1);
	struct triga_graph *graph = new_graph();
	struct triga_matmul_attrs matmul = { 0 };
	struct triga_session *first, *second;
	const struct triga_value *x, *w;
	struct triga_model *model;

	x = triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(1, side));
	w = triga_graph_add_constant(graph, TRIGA_FLOAT32, TRIGA_SHAPE(side, side), weights, 0);
	add_named_output(graph, TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &matmul, x, w), "y");
	model = model_of(graph);
	expect_success(triga_session_create(model, ON("npu-sim", .no_cache = 1), &first));
	second = session_of(model, SESSION_OPTIONS(.runtime = triga_session_runtime(first),
						   .no_cache = 1));
	assert_int_equal(memory_of(first).device, 0);
	expect_success(triga_session_prepare(first));
	expect_success(triga_session_prepare(second));
	assert_in_range(memory_of(second).device, weight_bytes, weight_bytes * 5 / 4);
	triga_session_destroy(first);
	expect_success(triga_session_trim(second, 100));
	assert_int_equal(memory_of(second).device, 0);
	triga_session_destroy(second);
	free(weights);
}

static void a_late_compile_notices_an_overwritten_model(void **state)
{
	float *x = seeded_floats(TINY_IN, 1);
	char path[TINY_PATH_BYTES];
	struct triga_session *session;
	struct triga_model *model;
	size_t bytes, calls = 0;
	void *file = tiny_onnx_bytes(&bytes);

	write_temporary_file(path, file, bytes);
	expect_success(triga_model_open(path, NULL, &model));
	session = session_of(model, ON("npu-sim", .strict = 1));
	feed_floats(session, "x", TRIGA_SHAPE(1, TINY_IN, 1, 1), x, TINY_IN);
	expect_success(triga_session_run(session));
	assert_int_equal(truncate(path, 0), 0);
	expect_success(triga_session_run(session));
	triga_session_set_callbacks(session, count_step, count_step, &calls);
	expect_failure(triga_session_run(session), -ESTALE, "has changed");
	triga_session_destroy(session);
	unlink(path);
	free(file);
	free(x);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(strided_tensors_are_used_where_they_lie),
		cmocka_unit_test(a_late_compile_notices_an_overwritten_model),
		cmocka_unit_test(device_memory_is_counted_with_shared_weights_once),
		cmocka_unit_test(callbacks_come_round_each_step),
		cmocka_unit_test(sessions_share_a_chip_and_outlive_each_other),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
