// SPDX-License-Identifier: MIT
/* The flawed dma-bufs of kmod/exporter, and waits for a dma-buf that a signal ends. */
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <sys/ioctl.h>

#include "harness.h"

static int make_dmabuf(const char *kind)
{
	int err = load_module("/stack/triga_exporter.ko", "");
	int exporter = open("/dev/triga_exporter", O_RDWR);
	int dmabuf = ioctl(exporter, _IO('x', 0), kind);

	REQUIRE((!err || err == EEXIST) && dmabuf >= 0);
	close(exporter);
	return dmabuf;
}

TRIGA_TEST(import_refuses_flawed_memory)
{
	const struct {
		const char *kind;
		int error;
	} imports[] = {
		{ "part of a page", EINVAL }, { "misaligned start", EINVAL },
		{ "misaligned end", EINVAL }, { "too few pages", EINVAL },
		{ "no attachment", EBUSY },   { "no mapping", ENXIO },
	};

	for (size_t i = 0; i < COUNT(imports); i++) {
		int dmabuf = make_dmabuf(imports[i].kind);

		EXPECT_EQ(imports[i].error, try_import(&npu, dmabuf));
		close(dmabuf);
	}
	/* A reference that was left would pin the exporter. */
	EVENTUALLY(!unload_module("triga_exporter"));
	EXPECT_EQ(0, try_import(&npu, make_dmabuf("sound")));
}

TRIGA_TEST(a_signal_ends_a_submit_that_waits_for_a_reservation)
{
	int dmabuf = make_dmabuf("stalls");
	struct drm_triga_binding binding = { import_buffer(&npu, dmabuf), WRITE, 0, 4 };
	struct drm_triga_submit job = { npu.queue, make_writer(&npu, 0, 1), ARRAY(&binding, 1) };
	pid_t holder = start_child();

	if (!holder)
		_exit(try_import(&gpu, dmabuf));
	EVENTUALLY(sleeps_in(holder, "exporter_map"));
	write_number(PARAMETER("client_jobs"), 1);
	interrupt_every(50);
	EXPECT_EQ(-1, ioctl(npu.fd, DRM_IOCTL_TRIGA_SUBMIT, &job));
	EXPECT_EQ(EINTR, errno);
	interrupt_every(0);
	kill_child(holder);
	EXPECT_EQ(0, finish(start_job(&npu, job)));
	EXPECT_EQ(1, status_of(&npu).submitted);
}

TRIGA_TEST(a_signal_ends_a_wait_for_cpu_access)
{
	struct dma_buf_sync sync = { DMA_BUF_SYNC_START | DMA_BUF_SYNC_READ };
	struct buffer buffer = make_buffer(&npu, PAGE);
	int dmabuf = export_buffer(&npu, buffer.handle);
	struct gate gate = make_gate();

	ASSERT_LE(0, start_after(&npu, make_writer(&npu, 0, 42), &buffer, gate.sync_file));
	interrupt_every(50);
	EXPECT_EQ(-1, ioctl(dmabuf, DMA_BUF_IOCTL_SYNC, &sync));
	EXPECT_EQ(EINTR, errno);
	interrupt_every(0);
	open_gate(&gate);
	sync_dmabuf(dmabuf, sync.flags);
	EXPECT_EQ(42, buffer.words[0]);
}

TEST_HARNESS_MAIN
