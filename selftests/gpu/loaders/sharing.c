// SPDX-License-Identifier: MIT
/* Tensors in a memfd, which stands in for a dma-buf, by whichever way the shim's GPU has. */
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "rig.h"

#define OUTPUT_AT 1024
#define MEMFD_BYTES 4096
#define SENTINEL 77.0f

static struct triga_session *session;
static float *x, *y;

static void import(struct triga_tensor *tensor, int fd, uint64_t offset)
{
	expect_success(triga_tensor_import(tensor, TRIGA_OPTIONS(triga_dmabuf, .fd = fd,
								 .offset = offset)));
}

static int start_session(void **state)
{
	int fd;

	rig_begin_test(state);
	fd = memfd_create("tensors", MFD_CLOEXEC);
	assert_false(ftruncate(fd, MEMFD_BYTES));
	x = mmap(NULL, MEMFD_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	y = x + OUTPUT_AT / sizeof(float);
	expect_success(net_create(ON(device, .strict = 1), &session));
	import(triga_session_input(session, "x"), fd, 0);
	import(triga_session_output(session, "y"), fd, OUTPUT_AT);
	return close(fd);
}

static int end_session(void **state)
{
	triga_session_destroy(session);
	munmap(x, MEMFD_BYTES);
	return rig_end_test(state);
}

static void each_run_sees_the_latest_data(void **state)
{
	bool by_dmabuf = shim_is("arm") || shim_is("khronos");
	bool by_host = !by_dmabuf && !shim_is("least") && !strcmp(device, "opencl");
	long made = 0;

	for (int run = 0; run < 3; run++) {
		net_fill(x);
		y[-1] = SENTINEL + (float)run;
		y[COUNT] = y[-1];
		expect_success(triga_session_run(session));
		assert_true(net_is_right(x, y));
		assert_true(y[-1] == SENTINEL + (float)run && y[COUNT] == y[-1]);
		made = made ?: shim.made;
	}
	assert_int_equal(shim.made, made);
	assert_int_equal(shim.host_imports > 0, by_host);
	assert_int_equal(shim.dmabuf_imports > 0, by_dmabuf);
}

static void a_run_takes_and_gives_a_sync_file(void **state)
{
	int before = start_behind_sync_file(session), after;

	net_fill(x);
	signal_and_close(before);
	after = triga_session_sync_file(session, -1);
	assert_true(after >= 0);
	assert_int_equal(poll(&(struct pollfd){ after, POLLIN }, 1, -1), 1);
	assert_true(net_is_right(x, y));
	close(after);
	expect_success(triga_session_wait(session, -1));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest any[] = {
		cmocka_unit_test_setup_teardown(each_run_sees_the_latest_data, start_session,
						end_session),
	};
	const struct CMUnitTest khronos[] = {
		cmocka_unit_test_setup_teardown(a_run_takes_and_gives_a_sync_file, start_session,
						end_session),
	};

	rig_start(argc, argv);
	return cmocka_run_group_tests(any, NULL, NULL) ||
	       (shim_is("khronos") && cmocka_run_group_tests(khronos, NULL, NULL));
}
