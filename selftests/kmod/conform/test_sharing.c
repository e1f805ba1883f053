// SPDX-License-Identifier: MIT
/* Exported and imported dma-bufs, and the fences on them. */
#include <linux/dma-buf.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "harness.h"

/* The reader has only the dma-buf and the sync_file, and waits before the job can start. */
TRIGA_TEST(a_result_goes_to_another_process)
{
	struct buffer pair = make_pair(&npu, 42);
	int dmabuf = export_buffer(&npu, pair.handle);
	int sync_file = start_copy(&npu, make_copy(&npu, 300000), &pair, 0);
	pid_t reader = start_child();

	if (!reader) {
		pair.words = map_dmabuf(dmabuf, pair.size);
		close(npu.fd);
		REQUIRE(!finish(sync_file));
		sync_dmabuf(dmabuf, DMA_BUF_SYNC_START | DMA_BUF_SYNC_READ);
		REQUIRE(*slot_word(&pair, 1) == 42);
		sync_dmabuf(dmabuf, DMA_BUF_SYNC_END | DMA_BUF_SYNC_READ);
		_exit(0);
	}
	EXPECT_TRUE(child_succeeds(reader));
}

/* From a single page, which is contiguous, to many. Each gets the first slot at its end. */
TRIGA_TEST(foreign_memory_is_reached_whole_or_refused)
{
	for (size_t size = page_size(); size <= 64 * page_size(); size *= 4) {
		struct foreign_buffer memory = make_udmabuf(size);
		struct buffer buffer = { import_if_reachable(&npu, memory.dmabuf),
					 (void *)memory.bytes, size };
		int last = (int)(size / slot_bytes()) - 1;
		struct drm_triga_submit job = { .program = make_copy(&npu, 0),
						SLOTS(&buffer, 0, last) };

		printf("# %zu bytes are %s\n", size, buffer.handle ? "reached" : "refused");
		if (!buffer.handle || last < 1)
			continue;
		write_slot(&npu, &buffer, 0, 42);
		EXPECT_EQ(0, finish(start_job(&npu, job)));
		EXPECT_EQ(42, read_slot(&npu, &buffer, last));
	}
}

static int dmabuf_events(int dmabuf)
{
	struct pollfd watched = { dmabuf, POLLIN | POLLOUT };

	REQUIRE(poll(&watched, 1, 0) >= 0);
	return watched.revents;
}

TRIGA_TEST(a_job_leaves_its_fence_on_shared_buffers)
{
	struct foreign_buffer foreign = make_udmabuf(page_size());
	struct buffer in = { import_if_reachable(&npu, foreign.dmabuf), (void *)foreign.bytes };
	struct buffer out = make_pair(&npu, 0), private = make_pair(&npu, 0);
	int read = foreign.dmabuf, written = export_buffer(&npu, out.handle);
	struct drm_triga_binding bindings[2];
	struct drm_triga_submit job = { .program = make_copy(&npu, 0), ARRAY(bindings, 2) };
	struct gate gate = make_gate();

	if (!in.handle) {
		in = make_pair(&npu, 0);
		read = export_buffer(&npu, in.handle);
	}
	write_slot(&npu, &in, 0, 42);
	bindings[0] = slot(&in, 0, READ);
	bindings[1] = slot(&out, 0, WRITE);
	ASSERT_LE(0, start_copy_after(&npu, make_copy(&npu, 200000), &private, gate.sync_file));
	ASSERT_LE(0, start_job(&npu, job));
	EXPECT_EQ(POLLIN, dmabuf_events(read));
	EXPECT_EQ(0, dmabuf_events(written));
	EXPECT_EQ(POLLIN | POLLOUT, dmabuf_events(export_buffer(&npu, private.handle)));
	open_gate(&gate);
	sync_dmabuf(written, DMA_BUF_SYNC_START | DMA_BUF_SYNC_READ);
	EXPECT_EQ(42, out.words[0]);
}

TRIGA_TEST(many_queues_bind_one_shared_buffer_twice)
{
	struct buffer arena = make_pair(&npu, 42);
	struct drm_triga_submit job = { .program = make_copy(&npu, 0), SLOTS(&arena, 0, 1) };
	int dmabuf = export_buffer(&npu, arena.handle);
	uint32_t delay = make_copy(&npu, 0);
	struct gate gate = make_gate();

	for (int i = 0; i < 10; i++) {
		npu.queue = make_queue(&npu, 0);
		ASSERT_LE(0, start_copy_after(&npu, delay, NULL, gate.sync_file));
		ASSERT_LE(0, start_job(&npu, job));
	}
	open_gate(&gate);
	sync_dmabuf(dmabuf, DMA_BUF_SYNC_START | DMA_BUF_SYNC_RW);
	EXPECT_EQ(42, *slot_word(&arena, 1));
}

TRIGA_TEST(a_signal_ends_a_wait_for_cpu_access)
{
	struct dma_buf_sync sync = { DMA_BUF_SYNC_START | DMA_BUF_SYNC_READ };
	struct buffer buffer = make_pair(&npu, 42);
	int dmabuf = export_buffer(&npu, buffer.handle);
	struct gate gate = make_gate();

	ASSERT_LE(0, start_copy_after(&npu, make_copy(&npu, 0), &buffer, gate.sync_file));
	interrupt_every(50);
	EXPECT_EQ(-1, ioctl(dmabuf, DMA_BUF_IOCTL_SYNC, &sync));
	EXPECT_EQ(EINTR, errno);
	interrupt_every(0);
	open_gate(&gate);
	sync_dmabuf(dmabuf, sync.flags);
	EXPECT_EQ(42, *slot_word(&buffer, 1));
}

TEST_HARNESS_MAIN
