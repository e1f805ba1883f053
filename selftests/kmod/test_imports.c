// SPDX-License-Identifier: MIT
/* The flawed dma-bufs of kmod/exporter. */
#include <sys/ioctl.h>

#include "flawed.h"
#include "harness.h"

TRIGA_TEST(import_refuses_flawed_memory)
{
	const struct {
		const char *kind;
		int error;
	} imports[] = {
		{ "part of a page", EINVAL },	     { "misaligned start", EADDRNOTAVAIL },
		{ "misaligned end", EADDRNOTAVAIL }, { "too few pages", EINVAL },
		{ "no attachment", EBUSY },	     { "no mapping", ENXIO },
	};

	for (size_t i = 0; i < COUNT(imports); i++) {
		int dmabuf = make_flawed_dmabuf(imports[i].kind);

		EXPECT_EQ(imports[i].error, try_import(&npu, dmabuf));
		close(dmabuf);
	}
	/* A reference that was left would pin the exporter. */
	EVENTUALLY(!unload_module("triga_exporter"));
	EXPECT_EQ(0, try_import(&npu, make_flawed_dmabuf("sound")));
}

TRIGA_TEST(a_signal_ends_a_submit_that_waits_for_a_reservation)
{
	int dmabuf = make_flawed_dmabuf("stalls");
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

TEST_HARNESS_MAIN
