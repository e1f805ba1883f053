// SPDX-License-Identifier: MIT
/* Cache maintenance, in a guest whose DMA is bounced, so that CPU and device see apart. */
#include <linux/dma-buf.h>

#include "harness.h"

/* Has the device copy the first word to the second. */
static void run_copy(uint32_t handle)
{
	struct refnpu_command copy =
		npu_copy(npu_words(REFNPU_BINDING(0), 4, 1), npu_words(REFNPU_BINDING(0), 0, 1));

	REQUIRE(!finish(start(&npu, make_program(&npu, &copy, 1),
			      &(struct buffer){ handle, NULL, PAGE }, 0)));
}

static bool bo_sync_works(uint32_t handle, void *memory)
{
	uint32_t *words = memory;

	words[0] = 42;
	sync_buffer(&npu, handle, 4, DRM_TRIGA_SYNC_TO_DEVICE);
	run_copy(handle);
	REQUIRE(!words[1]); /* or this guest does not bounce */
	sync_buffer(&npu, handle, 8, DRM_TRIGA_SYNC_TO_CPU);
	return words[0] == 42 && words[1] == 42;
}

TRIGA_TEST(bo_sync_serves_own_and_imported_buffers)
{
	struct buffer own = make_buffer(&npu, PAGE), shared = make_buffer(&gpu, PAGE);
	struct foreign_buffer udmabuf = make_udmabuf(PAGE), heap = make_heap_buffer(PAGE);

	EXPECT_TRUE(bo_sync_works(own.handle, own.words));
	EXPECT_TRUE(bo_sync_works(import_buffer(&npu, udmabuf.dmabuf), udmabuf.bytes));
	EXPECT_TRUE(bo_sync_works(import_buffer(&npu, heap.dmabuf), heap.bytes));
	EXPECT_TRUE(bo_sync_works(import_buffer(&npu, export_buffer(&gpu, shared.handle)),
				  shared.words));
}

TRIGA_TEST(an_export_syncs_its_own_device_and_importers)
{
	const struct client *exporters[] = { &npu, &gpu };

	for (int i = 0; i < 2; i++) {
		struct buffer buffer = make_buffer(exporters[i], PAGE);
		int dmabuf = export_buffer(exporters[i], buffer.handle);
		uint32_t handle = import_buffer(&npu, dmabuf);

		sync_dmabuf(dmabuf, DMA_BUF_SYNC_START | DMA_BUF_SYNC_WRITE);
		buffer.words[0] = 42;
		sync_dmabuf(dmabuf, DMA_BUF_SYNC_END | DMA_BUF_SYNC_WRITE);
		run_copy(handle);
		sync_dmabuf(dmabuf, DMA_BUF_SYNC_START | DMA_BUF_SYNC_READ);
		EXPECT_EQ(42, buffer.words[1]);
	}
}

/* The kernel has only 64 MiB to bounce through. */
TRIGA_TEST(bo_create_refuses_what_cannot_be_mapped_for_dma)
{
	struct buffer small;

	write_number(PARAMETER("client_memory_mib"), 65);
	EXPECT_EQ(ENOMEM, CALL(&npu, BO_CREATE, &(struct drm_triga_bo_create){ 65 << 20 }));
	small = make_buffer(&npu, PAGE);
	EXPECT_TRUE(bo_sync_works(small.handle, small.words));
}

TEST_HARNESS_MAIN
