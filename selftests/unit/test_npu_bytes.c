// SPDX-License-Identifier: MIT
/* Tensors of bytes on "npu-sim", in what the command cannot show. */
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "sessions.h"

#define ROWS 5
#define DEPTH 7
#define COLUMNS 3
#define X_ZERO 200
#define Y_ZERO (-5)
#define SCALE 0x1p-8f
#define SENTINEL 77

static uint8_t x_at(size_t row, size_t term)
{
	return (uint8_t)(row * 101 + term * 59);
}

static int8_t weight_at(size_t term, size_t column)
{
	return (int8_t)(term * 83 + column * 47);
}

static int8_t y_at(size_t row, size_t column)
{
	int sum = 0;

	for (size_t term = 0; term < DEPTH; term++)
		sum += (x_at(row, term) - X_ZERO) * weight_at(term, column);
	return (int8_t) ~(int)fminf(fmaxf(rintf((float)sum * SCALE) + Y_ZERO, INT8_MIN), INT8_MAX);
}

/* From uint8 "x": a matmul, and then a table that flips each bit of the int8 "y". */
static struct triga_session *byte_session(void)
{
	const struct triga_value *inputs[TRIGA_PRODUCT_INPUTS] = { NULL }, *y, *table;
	struct triga_graph *graph = new_graph();
	int8_t weights[DEPTH * COLUMNS], flipped[256];

	for (size_t i = 0; i < LENGTH(weights); i++)
		weights[i] = weight_at(i / COLUMNS, i % COLUMNS);
	for (size_t i = 0; i < LENGTH(flipped); i++)
		flipped[i] = (int8_t)~i;
	inputs[TRIGA_PRODUCT_X] =
		triga_graph_add_input(graph, "x", TRIGA_UINT8, TRIGA_SHAPE(ROWS, DEPTH));
	inputs[TRIGA_PRODUCT_WEIGHTS] = triga_graph_add_constant(
		graph, TRIGA_INT8, TRIGA_SHAPE(DEPTH, COLUMNS), weights, 0);
	inputs[TRIGA_PRODUCT_SCALE] = triga_graph_add_scalar(graph, TRIGA_FLOAT32, SCALE);
	inputs[TRIGA_PRODUCT_X_ZERO] = triga_graph_add_scalar(graph, TRIGA_UINT8, X_ZERO);
	inputs[TRIGA_PRODUCT_RESULT_ZERO] = triga_graph_add_scalar(graph, TRIGA_INT8, Y_ZERO);
	y = triga_graph_add_node(graph, TRIGA_OP_INTEGER_MATMUL, NULL, 0, inputs, LENGTH(inputs),
				 NULL);
	table = triga_graph_add_constant(graph, TRIGA_INT8, TRIGA_SHAPE(256), flipped, 0);
	y = triga_graph_add_node(graph, TRIGA_OP_LOOKUP, NULL, 0, TRIGA_INPUTS(y, table), NULL);
	add_named_output(graph, y, "y");
	return session_of(model_of(graph), ON("npu-sim", .strict = 1, .no_cache = 1));
}

static void bytes_may_lie_at_odd_offsets_and_strides(void **state)
{
	struct triga_session *session = byte_session();
	uint8_t expected[4096], *memory;
	int fd = memfd_create("tensors", 0);

	assert_int_equal(ftruncate(fd, sizeof(expected)), 0);
	memory = mmap(NULL, sizeof(expected), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	for (uint32_t step = 1; step <= 3; step++) {
		struct triga_dmabuf in = {
			sizeof(in), fd, .offset = 3, { DEPTH * step + step - 1, step }
		};
		struct triga_dmabuf out = {
			sizeof(out), fd, .offset = 1001, { COLUMNS * step + step - 1, step }
		};

		memset(memory, SENTINEL, sizeof(expected));
		for (size_t i = 0; i < ROWS * DEPTH; i++)
			memory[in.offset + i / DEPTH * in.strides[0] + i % DEPTH * step] =
				x_at(i / DEPTH, i % DEPTH);
		memcpy(expected, memory, sizeof(expected));
		for (size_t i = 0; i < ROWS * COLUMNS; i++)
			expected[out.offset + i / COLUMNS * out.strides[0] + i % COLUMNS * step] =
				y_at(i / COLUMNS, i % COLUMNS);
		expect_success(triga_tensor_import(triga_session_input(session, "x"), &in));
		expect_success(triga_tensor_import(triga_session_output(session, "y"), &out));
		expect_success(triga_session_run(session));
		assert_memory_equal(memory, expected, sizeof(expected));
	}
	triga_session_destroy(session);
	munmap(memory, sizeof(expected));
	close(fd);
}

static int count_call(void *count, const struct triga_step *step)
{
	++*(size_t *)count;
	return 0;
}

static void a_run_with_callbacks_gives_the_same_bytes(void **state)
{
	struct triga_session *session = byte_session();
	uint8_t x[ROWS * DEPTH];
	int8_t y[ROWS * COLUMNS];
	size_t calls = 0;

	for (size_t i = 0; i < LENGTH(x); i++)
		x[i] = x_at(i / DEPTH, i % DEPTH);
	triga_session_set_callbacks(session, count_call, count_call, &calls);
	expect_success(triga_tensor_write(triga_session_input(session, "x"), x, sizeof(x),
					  TRIGA_LAYOUT_DECLARED));
	expect_success(triga_session_run(session));
	expect_success(triga_tensor_read(triga_session_output(session, "y"), y, sizeof(y),
					 TRIGA_LAYOUT_DECLARED));
	assert_int_equal(calls, 4);
	for (size_t i = 0; i < LENGTH(y); i++)
		assert_int_equal(y[i], y_at(i / COLUMNS, i % COLUMNS));
	triga_session_destroy(session);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bytes_may_lie_at_odd_offsets_and_strides),
		cmocka_unit_test(a_run_with_callbacks_gives_the_same_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
