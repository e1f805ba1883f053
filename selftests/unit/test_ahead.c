// SPDX-License-Identifier: MIT
/* Models that are compiled ahead of time, and a driver's table with programs. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <triga/device.h>

#include "sessions.h"
#include "tiny_onnx.h"

#define SIDE 6
#define IMAGE ((size_t)CONVNET_IN * SIDE * SIDE)
#define AHEAD(...) TRIGA_OPTIONS(triga_ahead_options, __VA_ARGS__)

static struct triga_model *compiled_convnet(void)
{
	const struct triga_shape *shape = TRIGA_SHAPE(1, CONVNET_IN, SIDE, SIDE);
	struct triga_model *model = convnet_model(), *compiled;

	expect_success(triga_model_compile(
		model, AHEAD(.device = "npu-sim", .shapes = &shape, .shape_count = 1, .strict = 1),
		&compiled));
	triga_model_destroy(model);
	return compiled;
}

static void expect_one_program(struct triga_session *session)
{
	expect_success(triga_session_prepare(session));
	assert_int_equal(triga_session_step_count(session), 1);
	assert_string_equal(triga_step_kernel(triga_session_step(session, 0)), "program");
}

/* The device's factors have 16 bits. */
static void expect_near(float actual, float expected)
{
	assert_float_equal(actual, expected, 1e-2);
}

static void expect_convnet(struct triga_session *session)
{
	float *x = seeded_floats(IMAGE, 1), expected[CONVNET_OUT], y[CONVNET_OUT];

	convnet_compute(x, SIDE, SIDE, NULL, expected);
	feed_floats(session, "x", NULL, x, IMAGE);
	expect_success(triga_session_run(session));
	expect_success(triga_tensor_read(triga_session_output(session, "y"), y, sizeof(y),
					 TRIGA_LAYOUT_DECLARED));
	for (size_t i = 0; i < CONVNET_OUT; i++)
		expect_near(y[i], expected[i]);
	free(x);
}

static void a_file_runs_from_memory_at_any_alignment(void **state)
{
	struct triga_model *model = compiled_convnet();
	static char bytes[1 << 17];
	char path[TINY_PATH_BYTES];
	struct triga_session *session;
	size_t size;
	FILE *file;

	write_temporary_file(path, "", 0);
	expect_success(triga_model_save(model, path, NULL));
	triga_model_destroy(model);
	file = fopen(path, "rb");
	assert_non_null(file);
	size = fread(bytes + 1, 1, sizeof(bytes) - 1, file);
	fclose(file);
	unlink(path);
	expect_success(triga_model_load(bytes + 1, size,
					TRIGA_OPTIONS(triga_model_options, .borrow = 1), &model));
	session = session_of(model, ON("npu-sim", .strict = 1));
	expect_one_program(session);
	expect_convnet(session);
	expect_success(triga_session_save_cache(session, NULL, 0, &size));
	assert_int_equal(size, 0);
	triga_session_destroy(session);
}

static void count_copies(void *count, enum triga_log_level level, const char *message)
{
	*(int *)count += level == TRIGA_LOG_WARNING && strstr(message, "with gaps; it is copied");
}

static void a_program_gets_tensors_with_gaps_as_copies(void **state)
{
	struct triga_session *strict = session_of(compiled_convnet(), ON("npu-sim", .strict = 1));
	struct triga_session *session = session_of(compiled_convnet(), ON("npu-sim"));
	const size_t bytes = 1 << 16, output_at = 1 << 13;
	float *x = seeded_floats(IMAGE, 1), expected[CONVNET_OUT], *memory;
	int fd = memfd_create("tensors", 0), warnings = 0;

	triga_set_log(count_copies, &warnings);
	assert_int_equal(ftruncate(fd, bytes), 0);
	memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	convnet_compute(x, SIDE, SIDE, NULL, expected);
	for (uint32_t gaps = 0; gaps < 4; gaps++) {
		size_t row = SIDE + gaps % 2, step = 1 + gaps / 2;
		struct triga_dmabuf in = { sizeof(in), fd, .strides = { 0, 0, row * 4 } };
		struct triga_dmabuf out = {
			sizeof(out), fd, .offset = output_at * 4, { 0, step * 4 }
		};

		for (size_t i = 0; i < bytes / 4; i++)
			memory[i] = 777;
		for (size_t i = 0; i < IMAGE; i++)
			memory[i / SIDE * row + i % SIDE] = x[i];
		expect_success(triga_tensor_import(triga_session_input(session, "x"), &in));
		expect_success(triga_tensor_import(triga_session_output(session, "y"), &out));
		expect_one_program(session);
		expect_success(triga_session_run(session));
		for (size_t i = 0; i < CONVNET_OUT * step; i++)
			expect_near(memory[output_at + i], i % step ? 777 : expected[i / step]);
		expect_success(triga_tensor_import(triga_session_input(strict, "x"), &in));
		expect_success(triga_tensor_import(triga_session_output(strict, "y"), &out));
		if (gaps)
			expect_failure(triga_session_run(strict), -EADDRNOTAVAIL, "forbids a copy");
		else
			expect_success(triga_session_run(strict));
	}
	triga_set_log(NULL, NULL);
	assert_int_equal(warnings, 2);
	triga_session_destroy(strict);
	triga_session_destroy(session);
	munmap(memory, bytes);
	close(fd);
	free(x);
}

static void an_output_that_nobody_wants_has_a_place(void **state)
{
	struct triga_graph *graph = new_graph();
	const struct triga_value *x =
		triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(2));
	struct triga_model *model, *compiled;
	struct triga_session *session;

	add_named_output(graph, add_relu(graph, x), "rectified");
	add_named_output(graph, triga_graph_add_unary(graph, TRIGA_NEG, x), "negated");
	model = model_of(graph);
	expect_success(triga_model_compile(model, AHEAD(.device = "npu-sim"), &compiled));
	triga_model_destroy(model);
	session = session_of(compiled, ON("npu-sim", .outputs = NAMES("negated")));
	expect_one_program(session);
	feed_floats(session, "x", NULL, FLOATS(1, -2));
	expect_success(triga_session_run(session));
	expect_output(session, "negated", FLOATS(-1, 2));
	triga_session_destroy(session);
}

static void wrong_options_are_refused(void **state)
{
	struct triga_compiled form = { .size = sizeof(form) };
	struct triga_model *model = chain_model(), *result;

	expect_failure(triga_model_compile(model, NULL, &result), -EINVAL, "name a device");
	expect_failure(triga_model_compile(model, AHEAD(.device = "npu-sim", .reserved = 1),
					   &result),
		       -E2BIG, "reserved");
	expect_failure(triga_model_compile(model, AHEAD(.device = "npu-sim", .precision = 3),
					   &result),
		       -EINVAL, "3 is not a precision");
	expect_failure(triga_model_compile(model, AHEAD(.device = "npu-sim", .shape_count = 2),
					   &result),
		       -EINVAL, "one for each of the 1 inputs");
	expect_failure(triga_model_compile(model, AHEAD(.device = "npu-sim"), &result), -EINVAL,
		       "net: input \"x\" needs a full shape");
	assert_null(result);
	expect_failure(triga_model_compiled(model, 0, &form), -ENOENT, "no compiled form 0");
	triga_model_destroy(model);
}

/* Its bytes are those of another program, as in a file that someone has put together. */
static void a_node_must_have_the_ports_of_its_program(void **state)
{
	struct triga_compiled form = { .size = sizeof(form) };
	struct triga_model *model = compiled_convnet();
	struct triga_graph *graph = new_graph();
	const struct triga_program_attrs *attrs;
	const struct triga_value *code, *y;
	struct triga_session *session;
	static char bytes[1 << 16];

	expect_success(triga_model_compiled(model, 0, &form));
	attrs = triga_node_attrs(triga_graph_node(form.graph, 0));
	code = triga_node_input(triga_graph_node(form.graph, 0), TRIGA_PROGRAM_CODE);
	assert_true(triga_value_bytes(code) <= sizeof(bytes));
	expect_success(triga_value_read(code, bytes));
	code = triga_graph_add_constant(graph, TRIGA_UINT8, triga_value_shape(code), bytes, 0);
	y = TRIGA_ADD_NODE(graph, TRIGA_OP_PROGRAM, attrs, code,
			   triga_graph_add_ints(graph, INTS(1, CONVNET_OUT)),
			   triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(2)));
	add_named_output(graph, y, "y");
	triga_model_destroy(model);
	session = session_of(model_of(graph), ON("npu-sim"));
	expect_failure(triga_session_prepare(session), -EINVAL, "are not its node's");
	triga_session_destroy(session);
}

static int probe(unsigned int index, struct triga_device_info *info)
{
	return -ENODEV;
}

static int find_target(struct triga_target *target)
{
	return 0;
}

static int load(void *backend, struct triga_compile *request, const void *data, size_t bytes,
		void **execution)
{
	return -EIO;
}

static int submit(void *backend, void *execution, const struct triga_job *job)
{
	return -EIO;
}

static void a_table_has_all_of_a_group_or_none(void **state)
{
	struct triga_device_ops ops = { .size = sizeof(ops),
					.abi = TRIGA_DEVICE_ABI,
					.name = "half",
					.probe = probe,
					.execution_destroy = free,
					.submit = submit };

	expect_failure(triga_device_register(&ops), -EINVAL, "lacks \"compile\"");
	ops.program_load = load;
	expect_failure(triga_device_register(&ops), -EINVAL, "lacks \"program_format\"");
	memset(ops.program_format, 'a', sizeof(ops.program_format));
	expect_failure(triga_device_register(&ops), -EINVAL, "lacks \"program_format\"");
	ops.program_format[1] = '\0';
	ops.target_find = find_target;
	expect_failure(triga_device_register(&ops), -EINVAL, "lacks \"program_ports\"");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_runs_from_memory_at_any_alignment),
		cmocka_unit_test(a_program_gets_tensors_with_gaps_as_copies),
		cmocka_unit_test(an_output_that_nobody_wants_has_a_place),
		cmocka_unit_test(wrong_options_are_refused),
		cmocka_unit_test(a_node_must_have_the_ports_of_its_program),
		cmocka_unit_test(a_table_has_all_of_a_group_or_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
