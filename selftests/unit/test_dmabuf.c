// SPDX-License-Identifier: MIT
/* Tensors in dma-bufs. This program defines ioctl() itself, to see the cache maintenance. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/dma-buf.h>

#include "card_device.h"
#include "sessions.h"
#include "toy_device.h"

#define DMABUF(...) TRIGA_OPTIONS(triga_dmabuf, __VA_ARGS__)
#define CELLS 256
#define SENTINEL 77.0f
#define MAX_FDS 1024

static atomic_uint cpu_access[MAX_FDS]; /* DMA_BUF_SYNC_READ and _WRITE, by fd */
static atomic_int sync_errno;
static atomic_int checked_jobs;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
__attribute__((visibility("default"))) int ioctl(int fd, unsigned long request, ...)
{
	struct dma_buf_sync *sync;
	va_list arguments;

	va_start(arguments, request);
	sync = va_arg(arguments, void *);
	va_end(arguments);
	if (request == DMA_BUF_IOCTL_SYNC && sync_errno) {
		errno = sync_errno;
		return -1;
	}
	if (request == DMA_BUF_IOCTL_SYNC && fd < MAX_FDS) {
		unsigned int access = sync->flags & DMA_BUF_SYNC_RW;

		if (sync->flags & DMA_BUF_SYNC_END)
			cpu_access[fd] &= ~access;
		else
			cpu_access[fd] |= access;
	}
	return (int)syscall(SYS_ioctl, fd, request, sync);
}

static unsigned int all_access(void)
{
	unsigned int access = 0;

	for (int fd = 0; fd < MAX_FDS; fd++)
		access |= cpu_access[fd];
	return access;
}

static struct triga_session *chain_on(const char *devices)
{
	struct triga_session *session =
		session_of(chain_model(), ON(devices, .mix = TRIGA_MIX_ORDER));

	feed_floats(session, "x", TRIGA_SHAPE(2), FLOATS(2, 3));
	return session;
}

static void expect_chain_result(struct triga_session *session)
{
	expect_success(triga_session_run(session));
	expect_output(session, "y", FLOATS(-2, -6));
}

static void a_device_that_allocates_needs_no_copies(void **state)
{
	struct triga_session *session = chain_on("card");
	int allocations;

	expect_chain_result(session);
	assert_int_equal(card.placed_tensors, 5);
	assert_int_equal(card.host_tensors, 0);
	allocations = card.allocations;
	expect_chain_result(session);
	assert_int_equal(card.allocations, allocations);
	assert_true(memory_of(session).tensors > 0);
	expect_success(triga_session_trim(session, 100));
	assert_int_equal(memory_of(session).scratch, 0);
	expect_chain_result(session);
	triga_session_destroy(session);
}

static void bound_memory_stays_on_the_host(void **state)
{
	struct triga_session *session = chain_on("card");
	struct triga_tensor *y = triga_session_output(session, "y");
	float room[2];

	expect_success(triga_tensor_bind(y, room, sizeof(room)));
	expect_chain_result(session);
	assert_int_equal(card.host_tensors, 1);
	expect_failure(triga_tensor_export(y, DMABUF()), -EINVAL, "\"y\": it is in host memory");
	expect_success(triga_tensor_bind(y, NULL, 0));
	expect_chain_result(session);
	assert_int_equal(card.host_tensors, 1);
	triga_session_destroy(session);
}

static int check_cpu_has_no_access(void)
{
	checked_jobs++;
	return all_access() ? triga_fail(-EPROTO, "the CPU has access") : 0;
}

static void check_cpu_has_access(const struct triga_job *job)
{
	struct triga_placement in = { .size = sizeof(in) }, out = { .size = sizeof(out) };

	checked_jobs += triga_tensor_placement(job->inputs[0], &in) &&
			triga_tensor_placement(job->outputs[0], &out) &&
			(cpu_access[in.fd] & DMA_BUF_SYNC_READ) &&
			(cpu_access[out.fd] & DMA_BUF_SYNC_WRITE);
}

static void the_cpu_brackets_its_access(void **state)
{
	struct triga_session *session = chain_on("card");
	void *data;

	card.while_queued = check_cpu_has_no_access;
	expect_chain_result(session);
	assert_int_equal(checked_jobs, 2);
	expect_success(triga_tensor_map(triga_session_output(session, "y"), TRIGA_MAP_READ, &data));
	expect_output(session, "y", FLOATS(-2, -6));
	assert_int_equal(all_access(), DMA_BUF_SYNC_READ);
	expect_success(triga_tensor_map(triga_session_input(session, "x"), TRIGA_MAP_WRITE, &data));
	assert_int_equal(all_access(), DMA_BUF_SYNC_RW);
	triga_session_destroy(session);
	assert_int_equal(all_access(), 0);

	session = chain_on("toy,card");
	toy.before_job = check_cpu_has_access;
	expect_chain_result(session);
	assert_int_equal(checked_jobs, 4);
	toy.fault = TOY_FAILS_JOB;
	expect_failure(triga_session_run(session), -EIO, "the spring has snapped");
	assert_int_equal(all_access(), 0);
	toy.fault = TOY_WORKS;
	expect_chain_result(session);
	triga_session_destroy(session);
}

static void failed_maintenance_fails_the_call(void **state)
{
	struct triga_session *session = chain_on("card");
	float room[2] = { 0 };

	expect_chain_result(session);
	sync_errno = EIO;
	expect_failure(triga_tensor_read(triga_session_output(session, "y"), room, sizeof(room), 0),
		       -EIO, "output \"y\": cannot synchronise the dma-buf");
	expect_failure(triga_tensor_write(triga_session_input(session, "x"), room, sizeof(room), 0),
		       -EIO, "input \"x\": cannot synchronise the dma-buf");
	expect_failure(triga_session_run(session), -EIO, "cannot synchronise the dma-buf");
	sync_errno = 0;
	expect_chain_result(session);
	triga_session_destroy(session);
}

/* From "x" [?, ?]: "y" = -x, and "same" = x. */
static struct triga_session *matrix_session(const char *devices, int rows, int columns)
{
	struct triga_graph *graph = new_graph();
	const struct triga_value *x =
		triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(-1, -1));
	struct triga_session *session;

	add_named_output(graph, triga_graph_add_unary(graph, TRIGA_NEG, x), "y");
	add_named_output(graph, x, "same");
	session = session_of(model_of(graph), ON(devices));
	expect_success(
		triga_tensor_resize(triga_session_input(session, "x"), TRIGA_SHAPE(rows, columns)));
	return session;
}

static void run_strided(const char *devices, unsigned int seed)
{
	static const char *const names[] = { "x", "y", "same" };
	int rows = 1 + rand_r(&seed) % 4, columns = 1 + rand_r(&seed) % 4;
	struct triga_session *session = matrix_session(devices, rows, columns);
	float cells[CELLS], expected[CELLS], dense[16];
	int fd = fake_dmabuf(sizeof(cells));

	for (int i = 0; i < CELLS; i++)
		cells[i] = SENTINEL;
	memcpy(expected, cells, sizeof(cells));
	for (int t = 0; t < 3; t++) {
		int64_t start = 80 * t + rand_r(&seed) % 5, inner = 1 + rand_r(&seed) % 2;
		bool transposed = rand_r(&seed) % 2;
		int64_t outer = inner * (transposed ? rows : columns) + rand_r(&seed) % 3;
		int64_t down = transposed ? inner : outer, across = transposed ? outer : inner;

		for (int i = 0; i < rows * columns; i++) {
			int64_t at = start + i / columns * down + i % columns * across;

			expected[at] = (float)(t == 1 ? -1 - i : 1 + i);
			cells[at] = t ? SENTINEL : expected[at];
			dense[i] = (float)(-1 - i);
		}
		expect_success(triga_tensor_import(t ? triga_session_output(session, names[t]) :
						       triga_session_input(session, "x"),
						   DMABUF(.fd = fd, .offset = 4 * start,
							  .strides = { 4 * down, 4 * across })));
	}
	assert_int_equal(pwrite(fd, cells, sizeof(cells), 0), sizeof(cells));
	expect_success(triga_session_run(session));
	assert_int_equal(pread(fd, cells, sizeof(cells), 0), sizeof(cells));
	assert_memory_equal(cells, expected, sizeof(cells));
	expect_output(session, "y", dense, (size_t)rows * columns);
	triga_session_destroy(session);
	close(fd);
}

static void strided_tensors_touch_only_their_elements(void **state)
{
	for (unsigned int seed = 0; seed < 40; seed++) {
		run_strided("card", seed);
		run_strided("toy", seed);
		run_strided("cpu", seed);
	}
	assert_int_equal(card.host_tensors, 0);
}

static void a_map_is_dense(void **state)
{
	struct triga_session *session = matrix_session("card", 2, 2);
	struct triga_tensor *x = triga_session_input(session, "x");
	int fd = fake_dmabuf(20);
	float cells[5];
	void *data;

	expect_success(triga_tensor_import(x, DMABUF(.fd = fd, .strides = { 12 })));
	feed_floats(session, "x", NULL, FLOATS(1, 2, 3, 4));
	expect_success(triga_tensor_map(x, TRIGA_MAP_WRITE, &data));
	((float *)data)[2] *= 10;
	expect_failure(triga_tensor_read(x, cells, sizeof(cells), 0), -EBUSY, "unmap it first");
	triga_tensor_unmap(x);
	assert_int_equal(pread(fd, cells, sizeof(cells), 0), sizeof(cells));
	assert_true(floats_are_close(cells, FLOATS(1, 2, 0, 30, 4)));
	triga_session_destroy(session);
	close(fd);
}

static void an_import_is_checked(void **state)
{
	static const struct {
		struct triga_dmabuf dmabuf;
		int code;
		const char *message;
	} cases[] = {
		{ { .offset = 44 },
		  -ENOSPC,
		  "spans 24 bytes from offset 44, but the dma-buf has 64" },
		{ { .offset = UINT64_MAX - 3 }, -ENOSPC, "the dma-buf has 64" },
		{ { .offset = 2 }, -EINVAL, "no multiple of 4" },
		{ { .strides = { 56 } }, -ENOSPC, "spans 68 bytes" },
		{ { .strides = { INT64_MAX - 3, INT64_MAX - 3 } }, -ENOSPC, "the dma-buf has 64" },
		{ { .strides = { -12 } }, -EINVAL, "axis 0 is -12" },
		{ { .strides = { 0, 6 } }, -EINVAL, "axis 1 is 6" },
		{ { .strides = { 8 } }, -EINVAL, "overlap" },
		{ { .strides = { 4, 4 } }, -EINVAL, "overlap" },
		{ { .strides = { 0, 0, 4 } }, -EINVAL, "the rank is 2" },
		{ { .reserved = 1 }, -E2BIG, "reserved" },
	};
	struct triga_session *session = matrix_session("cpu", 2, 3);
	struct triga_tensor *x = triga_session_input(session, "x");
	int fd = fake_dmabuf(64), ends[2];

	feed_floats(session, "x", NULL, FLOATS(1, 2, 3, 4, 5, 6));
	for (size_t i = 0; i < LENGTH(cases); i++) {
		struct triga_dmabuf dmabuf = cases[i].dmabuf;

		dmabuf.size = sizeof(dmabuf);
		dmabuf.fd = fd;
		expect_failure(triga_tensor_import(x, &dmabuf), cases[i].code, cases[i].message);
	}
	assert_int_equal(pipe(ends), 0);
	expect_failure(triga_tensor_import(x, DMABUF(.fd = ends[0])), -EINVAL, "not a dma-buf");
	expect_failure(triga_tensor_import(x, DMABUF(.fd = -1)), -EBADF, "net: input \"x\"");
	expect_failure(triga_tensor_import(x, NULL), -EINVAL, "NULL");
	expect_floats(x, FLOATS(1, 2, 3, 4, 5, 6));

	expect_success(triga_tensor_import(x, DMABUF(.fd = fd, .offset = 40)));
	expect_success(triga_tensor_import(triga_session_output(session, "y"),
					   DMABUF(.fd = fd, .offset = 20)));
	expect_failure(triga_session_run(session), -EINVAL, "overlaps that of \"x\"");
	expect_success(triga_tensor_resize(x, TRIGA_SHAPE(1, 7)));
	expect_failure(triga_session_run(session), -ENOSPC, "spans 28 bytes");
	triga_session_destroy(session);
	close(ends[0]);
	close(ends[1]);
	close(fd);
}

static void a_read_only_buffer_is_only_read(void **state)
{
	struct triga_session *session = matrix_session("cpu", 1, 1);
	struct triga_tensor *x = triga_session_input(session, "x");
	int fd = fake_dmabuf(4), reader;
	float number = 5;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	reader = open(path, O_RDONLY);
	assert_int_equal(write(fd, &number, 4), 4);
	expect_failure(triga_tensor_import(triga_session_output(session, "y"),
					   DMABUF(.fd = reader)),
		       -EACCES, "read-only");
	expect_success(triga_tensor_import(x, DMABUF(.fd = reader)));
	close(reader);
	close(fd);
	expect_failure(triga_tensor_write(x, &number, 4, 0), -EACCES, "read-only");
	expect_success(triga_session_run(session));
	expect_output(session, "y", FLOATS(-5));
	triga_session_destroy(session);
}

static void an_export_feeds_another_session(void **state)
{
	struct triga_session *first = matrix_session("card", 1, 2);
	struct triga_session *second = matrix_session("cpu", 1, 2);
	struct triga_tensor *y = triga_session_output(first, "y");
	struct triga_dmabuf shared = { .size = sizeof(shared) };
	float *many = seeded_floats(1 << 16, 1);

	expect_failure(triga_tensor_export(y, &shared), -EINVAL, "dynamic");
	expect_success(triga_session_prepare(first));
	expect_success(triga_tensor_export(y, &shared));
	assert_int_equal(shared.strides[0], 8);
	expect_success(triga_tensor_import(triga_session_input(second, "x"), &shared));
	assert_int_equal(close(shared.fd), 0);
	feed_floats(first, "x", NULL, FLOATS(3, 4));
	expect_success(triga_session_run(first));
	expect_success(triga_session_run(second));
	expect_output(second, "same", FLOATS(-3, -4));

	/* To move to a larger buffer would leave the importer with old data. */
	feed_floats(first, "x", TRIGA_SHAPE(1, 1 << 16), many, 1 << 16);
	expect_failure(triga_session_run(first), -ENOSPC, "output \"y\"");
	expect_success(triga_tensor_allocate(y));
	expect_success(triga_session_run(first));
	card.fails_allocate = true;
	expect_failure(triga_tensor_allocate(y), -ENOMEM, "device card: the card is full");
	triga_session_destroy(first);
	triga_session_destroy(second);
	free(many);
}

static void the_system_allocates_if_it_can(void **state)
{
	bool can = !access("/dev/dma_heap/system", R_OK) || !access("/dev/udmabuf", R_OK | W_OK);
	struct triga_session *session = chain_on("cpu");
	struct triga_tensor *y = triga_session_output(session, "y");

	if (can)
		expect_success(triga_tensor_allocate(y));
	else
		expect_failure(triga_tensor_allocate(y), -ENODEV, "/dev/udmabuf: ");
	expect_chain_result(session);
	triga_session_destroy(session);
}

static void stages_pass_values_in_dmabufs(void **state)
{
	struct triga_session *session = session_of(nonzero_model(), ON("card"));

	feed_floats(session, "x", TRIGA_SHAPE(4), FLOATS(0, 5, 0, 7));
	expect_success(triga_session_run(session));
	expect_output(session, "picked", FLOATS(5, 7));
	feed_floats(session, "x", NULL, FLOATS(1, 5, 2, 0));
	expect_success(triga_session_run(session));
	expect_output(session, "picked", FLOATS(1, 5, 2));
	assert_int_equal(card.host_tensors, 0);
	triga_session_destroy(session);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		card_test(a_device_that_allocates_needs_no_copies),
		card_test(bound_memory_stays_on_the_host),
		card_test(the_cpu_brackets_its_access),
		card_test(failed_maintenance_fails_the_call),
		card_test(strided_tensors_touch_only_their_elements),
		card_test(a_map_is_dense),
		card_test(an_import_is_checked),
		card_test(a_read_only_buffer_is_only_read),
		card_test(an_export_feeds_another_session),
		card_test(the_system_allocates_if_it_can),
		card_test(stages_pass_values_in_dmabufs),
	};

	return cmocka_run_group_tests(tests, card_register, NULL);
}
