/* SPDX-License-Identifier: MIT */
/* The dma-bufs of kmod/exporter. */
#ifndef TRIGA_TEST_FLAWED_H
#define TRIGA_TEST_FLAWED_H

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "system.h"

static inline int make_flawed_dmabuf(const char *kind)
{
	int err = load_module("/stack/triga_exporter.ko", "");
	int exporter = open("/dev/triga_exporter", O_RDWR);
	int dmabuf = ioctl(exporter, _IO('x', 0), kind);

	REQUIRE((!err || err == EEXIST) && dmabuf >= 0);
	close(exporter);
	return dmabuf;
}

#endif
