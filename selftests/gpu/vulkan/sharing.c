// SPDX-License-Identifier: MIT
/* The Vulkan plug-in's imports and exports, on a device that has them. */
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "open_files.h"
#include "rig.h"

#define BYTES 65536
#define COUNT (BYTES / (int)sizeof(int))

static int import(enum gpu_source source, int fd, void *host, uint64_t bytes)
{
	struct gpu_import import = { .source = source, .fd = fd, .host = host, .bytes = bytes };
	int err = gpu_api.import(rig.device, &import, &rig.buffers[rig.buffer_count]);

	rig.buffer_count += !err;
	return err;
}

static int *map_pages(int fd)
{
	int *pages = mmap(NULL, BYTES, PROT_READ | PROT_WRITE,
			  MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	assert_ptr_not_equal(pages, MAP_FAILED);
	return pages;
}

/* Kernels read the rig's first buffer, which is @pages, and write it; as does the host. */
static void work_in_place(int *pages)
{
	struct gpu_buffer *shared = rig.buffers[0], *own = rig_buffer(COUNT, GPU_MEMORY_DEVICE);
	struct gpu_dispatch list[] = { rig_affine(own, shared, 1, false),
				       rig_affine(shared, own, 2, true) };
	struct gpu_recording *recording = rig_record(list, 2, false);

	for (int i = 0; i < COUNT; i++)
		pages[i] = i;
	rig_run(recording);
	expect_success(rig_check(shared, 0, 9, 5) ?: rig_fill(shared, 4));
	rig_run(recording);
	for (int i = 0; i < COUNT; i++)
		assert_int_equal(pages[i], (i + 4) * 9 + 5);
}

static void host_pages_are_used_in_place(void **state)
{
	int *pages = map_pages(-1);

	expect_failure(import(GPU_FROM_HOST, -1, pages + 1, BYTES / 2), -EOPNOTSUPP, "aligned");
	expect_success(import(GPU_FROM_HOST, -1, pages, BYTES));
	work_in_place(pages);
	rig_close();
	munmap(pages, BYTES);
}

static void dmabufs_are_imported(void **state)
{
	int fd = memfd_create("frame", 0), files = count_open_files();
	long acquired = faults->acquired, released = faults->released;
	int *pages;

	assert_int_equal(ftruncate(fd, BYTES), 0);
	pages = map_pages(fd);
	expect_failure(import(GPU_FROM_DMABUF, fd, NULL, 2 * BYTES), -EOPNOTSUPP,
		       "less than 131072");
	expect_failure(import(GPU_FROM_DMABUF, -1, NULL, BYTES), -EOPNOTSUPP, "dma-buf");
	expect_success(import(GPU_FROM_DMABUF, fd, NULL, BYTES));
	work_in_place(pages);
	/* For the recording, the read and the write. */
	assert_int_equal(faults->acquired - acquired, 3);
	assert_int_equal(faults->released - released, 3);
	rig_close();
	assert_in_range(count_open_files(), 0, files);
	assert_int_equal(close(fd), 0);
	munmap(pages, BYTES);
}

static void dmabufs_are_exported(void **state)
{
	int fd = gpu_api.export(rig.device, BYTES - 1);
	int *pages = map_pages(fd);

	assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
	for (int i = 0; i < COUNT; i++)
		assert_int_equal(pages[i], 0);
	expect_success(import(GPU_FROM_DMABUF, fd, NULL, BYTES));
	close(fd);
	work_in_place(pages);
	munmap(pages, BYTES);
}

/* Twice, since a run may leave a semaphore in a bad state for the next. */
static int hand_on(struct gpu_recording *first, struct gpu_recording *second)
{
	int err = 0;

	for (int run = 0; run < 2 && !err; run++) {
		int fd = -1;

		err = gpu_api.submit(rig.device, first, -1, &fd);
		if (err)
			break;
		assert_true(fd >= 0 || faults->failed);
		err = gpu_api.submit(rig.device, second, fd, NULL);
		if (!err)
			err = gpu_api.wait(rig.device, second);
		if (fd >= 0) {
			assert_int_equal(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, -1), 1);
			assert_int_equal(close(fd), 0);
		}
		err = gpu_api.wait(rig.device, first) ?: err;
	}
	return err;
}

static int run_two(struct gpu_buffer *x, struct gpu_buffer *y)
{
	struct gpu_dispatch list[] = { rig_affine(y, x, 1, false), rig_affine(x, y, 2, false) };
	int err = rig_fill(x, 0);

	for (int i = 0; i < 2 && !err; i++) {
		err = gpu_api.record(rig.device, &list[i], 1, false, &rig.recordings[i]);
		rig.recording_count += !err;
	}
	return err ?: hand_on(rig.recordings[0], rig.recordings[1]) ?: rig_check(x, 0, 81, 50);
}

static void sync_files_go_out_and_in(void **state)
{
	expect_success(
		run_two(rig_buffer(99, GPU_MEMORY_INPUT), rig_buffer(99, GPU_MEMORY_DEVICE)));
}

static int share_everything(void)
{
	int err = rig_open();

	for (int i = 0; i < 2 && !err; i++) {
		int fd = gpu_api.export(rig.device, BYTES);

		err = fd < 0 ? fd : import(GPU_FROM_DMABUF, fd, NULL, BYTES);
		if (fd >= 0)
			assert_int_equal(close(fd), 0);
	}
	if (!err)
		err = run_two(rig.buffers[0], rig.buffers[1]);
	rig_close();
	return err;
}

static void any_call_may_lack_memory(void **state)
{
	assert_true(sweep_faults(share_everything, VK_ERROR_OUT_OF_HOST_MEMORY) > 50);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		rig_test(host_pages_are_used_in_place),
		rig_test(dmabufs_are_imported),
		rig_test(dmabufs_are_exported),
		rig_test(sync_files_go_out_and_in),
		cmocka_unit_test(any_call_may_lack_memory),
	};

	return run_with_faults(tests, argv);
}
