/* SPDX-License-Identifier: MIT */
/* The template driver on its software device, for one test at a time. */
#ifndef TRIGA_TEST_BOARD_H
#define TRIGA_TEST_BOARD_H

#include <fcntl.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "../../kmod/template/template_npu.h"
#include "harness.h"

static struct client board;

static inline void remove_boards(void)
{
	EVENTUALLY(unload_module("triga_softnpu") != EWOULDBLOCK);
	unload_module("template_npu");
	unload_module("triga_mock");
	write_text(PARAMETER("allow_unisolated"), "0");
}

static inline void plug_board(const char *parameters)
{
	REQUIRE(!load_module("/stack/template_npu.ko", ""));
	REQUIRE(!load_module("/stack/triga_softnpu.ko", parameters));
	board = open_client(TEMPLATE_NPU_NAME, DRM_TRIGA_PRIORITY_NORMAL);
}

/* Only a kernel with ARCH_HAS_DMA_OPS lets the device have a cache of its own. */
static inline bool plug_cached_board(void)
{
	int err = load_module("/stack/triga_softnpu.ko", "cached=1");

	if (err == EOPNOTSUPP)
		return false;
	REQUIRE(!err && !load_module("/stack/template_npu.ko", ""));
	board = open_client(TEMPLATE_NPU_NAME, DRM_TRIGA_PRIORITY_NORMAL);
	return true;
}

/* A dma-buf whose two pages are one page of memory, and so surely not contiguous. */
static inline struct foreign_buffer make_scattered_buffer(void)
{
	int memfd = memfd_create("tensor", MFD_ALLOW_SEALING), maker = open("/dev/udmabuf", O_RDWR);
	struct udmabuf_create_list *list = calloc(1, sizeof(*list) + 2 * sizeof(*list->list));
	struct foreign_buffer buffer;

	REQUIRE(list && !ftruncate(memfd, PAGE) && !fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK));
	for (; list->count < 2; list->count++)
		list->list[list->count] = (struct udmabuf_create_item){ memfd, .size = PAGE };
	buffer.dmabuf = ioctl(maker, UDMABUF_CREATE_LIST, list);
	REQUIRE(buffer.dmabuf >= 0);
	buffer.bytes = map_dmabuf(memfd, PAGE);
	free(list);
	close(maker);
	close(memfd);
	return buffer;
}

FIXTURE(board){};

FIXTURE_SETUP(board)
{
	reset_parameters();
	remove_boards();
}

/* Once the test's process is gone, since the buffers of a cached board keep its module. */
FIXTURE_TEARDOWN_PARENT(board)
{
	remove_boards();
}

#define BOARD_TEST(name) TEST_F_TIMEOUT(board, name, TEST_SECONDS)

#endif
