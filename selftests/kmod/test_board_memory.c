// SPDX-License-Identifier: MIT
/* Contiguous memory, DMA masks, and a device that does not see the CPU's cache. */
#include <linux/dma-buf.h>

#include "board.h"

#define FOUR_GIB (1ULL << 32)

/* From the kernel's page tables, which do not tell for the mappings of a GEM object. */
static uint64_t physical_address(uint8_t *byte)
{
	int pagemap = open("/proc/self/pagemap", O_RDONLY);
	uint64_t entry;

	*byte = 0;
	REQUIRE(pread(pagemap, &entry, sizeof(entry), (uintptr_t)byte / PAGE * sizeof(entry)) ==
		sizeof(entry));
	close(pagemap);
	return (entry & ((1ULL << 55) - 1)) * PAGE;
}

static int copy(uint32_t from, uint32_t to, uint32_t bytes)
{
	const struct template_npu_command command = { TEMPLATE_NPU_COPY, .count = bytes / 4 };
	const struct drm_triga_relocation relocations[] = {
		{ offsetof(struct template_npu_command, out), 0, 1, WRITE, 0, bytes },
		{ offsetof(struct template_npu_command, a), 0, 0, READ, 0, bytes },
	};
	struct drm_triga_program_create program = { (uintptr_t)&command, sizeof(command),
						    .relocations = ARRAY(relocations, 2) };
	const struct drm_triga_binding bindings[] = { { from, READ, 0, bytes },
						      { to, WRITE, 0, bytes } };

	REQUIRE(!CALL(&board, PROGRAM_CREATE, &program));
	return finish(start_job(&board, (struct drm_triga_submit){ 0, program.handle,
								   ARRAY(bindings, 2) }));
}

static void count_up(const struct buffer *buffer)
{
	for (size_t i = 0; i < buffer->size / sizeof(uint32_t); i++)
		buffer->words[i] = i + 1;
}

/* The device takes one address for all of a buffer, and fails on any beyond its mask. */
BOARD_TEST(buffers_are_contiguous_and_within_the_mask)
{
	static const unsigned int widths[] = { 24, 32, 64 };

	for (size_t i = 0; i < COUNT(widths); i++) {
		struct buffer from, to;
		char parameters[32];

		snprintf(parameters, sizeof(parameters), "address_bits=%u", widths[i]);
		plug_board(parameters);
		EXPECT_EQ(UINT64_MAX >> (64 - widths[i]), limits_of(&board).dma_mask);
		from = make_buffer(&board, 37 * PAGE);
		to = make_buffer(&board, from.size);
		count_up(&from);
		EXPECT_EQ(0, copy(from.handle, to.handle, from.size));
		EXPECT_EQ(0, memcmp(from.words, to.words, from.size));
		remove_boards();
	}
}

BOARD_TEST(a_buffer_is_shared_and_outlives_its_device)
{
	struct client other = open_client("refnpu", DRM_TRIGA_PRIORITY_NORMAL);
	struct buffer buffer, imported;
	int dmabuf;

	plug_board("");
	buffer = make_buffer(&board, 3 * PAGE);
	count_up(&buffer);
	dmabuf = export_buffer(&board, buffer.handle);
	imported = (struct buffer){ import_buffer(&other, dmabuf), map_dmabuf(dmabuf, buffer.size),
				    buffer.size };
	EXPECT_EQ(MAP_FAILED, mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, dmabuf, 0));
	remove_boards();
	EXPECT_EQ(0, finish(start(&other, make_writer(&other, 0, 42), &imported, 0)));
	EXPECT_EQ(42, buffer.words[0]);
	EXPECT_EQ(3 * PAGE / 4, imported.words[3 * PAGE / 4 - 1]);
	EXPECT_EQ(0, memcmp(buffer.words, imported.words, buffer.size));
}

BOARD_TEST(an_import_must_be_contiguous)
{
	struct foreign_buffer page = make_udmabuf(PAGE);
	struct buffer to;

	plug_board("address_bits=64");
	EXPECT_EQ(EADDRNOTAVAIL, try_import(&board, make_scattered_buffer().dmabuf));
	to = make_buffer(&board, PAGE);
	memset(page.bytes, 7, PAGE);
	EXPECT_EQ(0, copy(import_buffer(&board, page.dmabuf), to.handle, PAGE));
	EXPECT_EQ(0, memcmp(page.bytes, to.words, PAGE));
}

BOARD_TEST(an_import_must_be_within_the_mask)
{
	struct foreign_buffer page = make_udmabuf(PAGE);
	unsigned int bits = 64 - __builtin_clzll(physical_address(page.bytes));
	char parameters[32];

	for (unsigned int width = bits - 1; width <= bits; width++) {
		snprintf(parameters, sizeof(parameters), "address_bits=%u", width);
		plug_board(parameters);
		EXPECT_EQ(width < bits ? EADDRNOTAVAIL : 0, try_import(&board, page.dmabuf));
		remove_boards();
	}
}

/* It is coherent, so the core would refuse a buffer that had to be bounced. */
BOARD_TEST(scattered_buffers_stay_below_4_gib_for_a_narrow_device)
{
	struct foreign_buffer page = make_udmabuf(PAGE);
	struct client mock;

	if (physical_address(page.bytes) < FOUR_GIB)
		SKIP(return, "the guest uses no memory above 4 GiB");
	ASSERT_EQ(0, load_module("/stack/triga_mock.ko", "flags=0x2 address_bits=32"));
	mock = open_client("mock", DRM_TRIGA_PRIORITY_NORMAL);
	EXPECT_EQ(0, CALL(&mock, BO_CREATE, &(struct drm_triga_bo_create){ 1 << 20 }));
	EXPECT_EQ(EADDRNOTAVAIL, try_import(&mock, page.dmabuf));
}

BOARD_TEST(only_synced_ranges_cross_the_cache)
{
	struct drm_triga_bo_sync range = { 0, DRM_TRIGA_SYNC_TO_DEVICE, PAGE - 64, 128 };
	struct buffer from, to;

	if (!plug_cached_board())
		SKIP(return, "this kernel cannot imitate a cache");
	from = make_buffer(&board, 2 * PAGE);
	to = make_buffer(&board, from.size);
	count_up(&from);
	range.handle = from.handle;
	ASSERT_EQ(0, CALL(&board, BO_SYNC, &range));
	ASSERT_EQ(0, copy(from.handle, to.handle, from.size));
	EXPECT_EQ(0, to.words[PAGE / 4]);
	sync_buffer(&board, to.handle, to.size, DRM_TRIGA_SYNC_TO_CPU);
	/* Elsewhere the device has seen the zeros of a new buffer, not what was in its memory. */
	for (size_t i = 0; i < to.size / 4; i++)
		ASSERT_EQ(4 * i >= range.offset && 4 * i < range.offset + range.size ? i + 1 : 0,
			  to.words[i]);
}

BOARD_TEST(an_export_crosses_the_cache_by_the_dmabufs_sync)
{
	struct buffer from, to;
	int source, target;

	if (!plug_cached_board())
		SKIP(return, "this kernel cannot imitate a cache");
	from = make_buffer(&board, 2 * PAGE);
	to = make_buffer(&board, from.size);
	source = export_buffer(&board, from.handle);
	target = export_buffer(&board, to.handle);
	sync_dmabuf(source, DMA_BUF_SYNC_START | DMA_BUF_SYNC_WRITE);
	count_up(&from);
	sync_dmabuf(source, DMA_BUF_SYNC_END | DMA_BUF_SYNC_WRITE);
	ASSERT_EQ(0, copy(from.handle, to.handle, from.size));
	EXPECT_EQ(0, to.words[0]);
	sync_dmabuf(target, DMA_BUF_SYNC_START | DMA_BUF_SYNC_READ);
	EXPECT_EQ(0, memcmp(from.words, to.words, from.size));
}

BOARD_TEST(the_clocks_run_only_while_they_are_needed)
{
	const char *clocks = "/sys/module/triga_softnpu/parameters/clocks_running";
	uint32_t handle;

	plug_board("");
	handle = make_buffer(&board, PAGE).handle;
	EVENTUALLY(file_has(clocks, "0"));
	EXPECT_EQ(0, copy(handle, handle, 4));
	ASSERT_EQ(0, unload_module("template_npu"));
	EXPECT_TRUE(file_has(clocks, "0"));
}

TEST_HARNESS_MAIN
