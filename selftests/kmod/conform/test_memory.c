// SPDX-License-Identifier: MIT
/* Buffers, and the limit on them. */
#include <linux/dma-buf.h>
#include <sys/mman.h>

#include "harness.h"

/* A list of pages often covers 2 MiB. Without CMA, contiguous memory ends at 4 MiB. */
TRIGA_TEST(a_binding_crosses_pages_at_any_aligned_offset)
{
	const size_t span = info_of(&npu).flags & DRM_TRIGA_DEVICE_CONTIGUOUS ? 1 << 20 : 2 << 20;
	const size_t size = 2 * span + (1 << 20), bytes = 120000,
		     aligned = -(size_t)limits_of(&npu).alignment;
	const size_t from = (span - 70001) & aligned, to = (2 * span - 99) & aligned;
	struct drm_triga_program_create program = subject.copy(bytes, 0);
	struct buffer buffer = make_buffer(&npu, size);
	const struct drm_triga_binding bindings[] = { { buffer.handle, READ, from, bytes },
						      { buffer.handle, WRITE, to, bytes } };
	uint8_t *expected = calloc(1, size), *memory = (void *)buffer.words;
	uint64_t seed = 2;

	REQUIRE(expected && !CALL(&npu, PROGRAM_CREATE, &program));
	EXPECT_EQ(0, memcmp(expected, memory, size));
	for (size_t i = 0; i < bytes; i++)
		memory[from + i] = draw(&seed, 256);
	memcpy(expected + from, memory + from, bytes);
	memcpy(expected + to, memory + from, bytes);
	sync_buffer(&npu, buffer.handle, size, DRM_TRIGA_SYNC_TO_DEVICE);
	EXPECT_EQ(0, finish(start_job(&npu, (struct drm_triga_submit){ .program = program.handle,
								       ARRAY(bindings, 2) })));
	sync_buffer(&npu, buffer.handle, size, DRM_TRIGA_SYNC_TO_CPU);
	EXPECT_EQ(0, memcmp(expected, memory, size));
	free(expected);
}

TRIGA_TEST(a_new_buffer_has_nothing_of_an_old_one)
{
	for (int round = 0; round < 8; round++) {
		struct buffer buffer = make_buffer(&npu, 16 * page_size());
		uint32_t bits = 0;

		for (size_t i = 0; i < buffer.size / sizeof(*buffer.words); i++)
			bits |= buffer.words[i];
		EXPECT_EQ(0, bits);
		memset(buffer.words, 0xff, buffer.size);
		free_buffer(&npu, &buffer);
	}
}

TRIGA_TEST(queued_runs_of_one_program_keep_their_own_bindings)
{
	uint32_t program = make_copy(&npu, 0);
	struct gate gate = make_gate();
	struct buffer pairs[8];
	int last = -1;

	for (size_t i = 0; i < COUNT(pairs); i++) {
		pairs[i] = make_pair(&npu, 100 + i);
		last = start_copy_after(&npu, program, &pairs[i], gate.sync_file);
	}
	open_gate(&gate);
	EXPECT_EQ(0, finish(last));
	for (size_t i = 0; i < COUNT(pairs); i++)
		EXPECT_EQ(100 + i, read_slot(&npu, &pairs[i], 1));
}

TRIGA_TEST(programs_and_others_buffers_stay_private)
{
	struct drm_triga_bo_create create = { 1 };
	struct client other = open_subject(0);
	int dmabuf;

	EXPECT_NE(0, drmPrimeHandleToFD(npu.fd, make_copy(&npu, 0), 0, &dmabuf));
	EXPECT_EQ(EPERM, errno);
	ASSERT_EQ(0, CALL(&npu, BO_CREATE, &create));
	EXPECT_EQ(MAP_FAILED,
		  mmap(NULL, page_size(), PROT_READ, MAP_SHARED, other.fd, create.mmap_offset));
	EXPECT_EQ(EACCES, errno);
}

TRIGA_TEST(a_job_keeps_what_it_uses)
{
	struct buffer buffer = make_pair(&npu, 42);
	uint32_t program = make_copy(&npu, 0);
	struct gate gate = make_gate();
	int job = start_copy_after(&npu, program, &buffer, gate.sync_file);
	int dmabuf = export_buffer(&npu, buffer.handle);

	ASSERT_EQ(0, drmCloseBufferHandle(npu.fd, program));
	ASSERT_EQ(0, drmCloseBufferHandle(npu.fd, buffer.handle));
	make_faulty(&npu, HANG);
	make_pair(&npu, 43);
	open_gate(&gate);
	EXPECT_EQ(0, finish(job));
	sync_dmabuf(dmabuf, DMA_BUF_SYNC_START | DMA_BUF_SYNC_READ);
	EXPECT_EQ(42, *slot_word(&buffer, 1));
}

TRIGA_TEST(memory_counts_until_its_last_user_is_gone)
{
	struct client other = open_subject(0);
	struct buffer buffer = make_buffer(&npu, 3 << 20);
	int dmabuf = export_buffer(&npu, buffer.handle);

	free_buffer(&npu, &npu.scratch);
	free_buffer(&other, &other.scratch);
	write_number(PARAMETER("client_memory_mib"), 4);
	EXPECT_EQ(3 << 20, fdinfo(&npu, "drm-total-memory"));
	EXPECT_EQ(3 << 20, fdinfo(&npu, "drm-resident-memory"));
	EXPECT_EQ(3 << 20, fdinfo(&npu, "drm-shared-memory"));
	EXPECT_EQ(buffer.handle, import_buffer(&npu, dmabuf));
	EXPECT_EQ(0, try_buffer(&npu, 1 << 20));
	EXPECT_EQ(0, try_buffer(&other, 4 << 20));

	free_buffer(&npu, &buffer);
	EXPECT_EQ(EDQUOT, try_buffer(&npu, 2 << 20));
	close(dmabuf);
	EXPECT_EQ(0, try_buffer(&npu, 4 << 20));
}

TRIGA_TEST(small_buffers_count_as_64_kib)
{
	free_buffer(&npu, &npu.scratch);
	write_number(PARAMETER("client_memory_mib"), 1);
	for (int i = 0; i < 16; i++)
		make_buffer(&npu, 1);
	EXPECT_EQ(EDQUOT, try_buffer(&npu, 1));
}

TRIGA_TEST(a_cancelled_job_frees_its_memory_while_another_runs)
{
	struct client other = open_subject(0);
	struct buffer buffer = make_buffer(&npu, 3 << 20);
	int running = start_copy(&other, make_copy(&other, 2000000 * slowdown()), NULL, 0), job;

	write_number(PARAMETER("client_memory_mib"), 4);
	wait_until_busy(&other);
	job = start_copy(&npu, make_copy(&npu, 0), &buffer, 0);
	free_buffer(&npu, &buffer);
	EXPECT_EQ(EDQUOT, try_buffer(&npu, 3 << 20));
	replace_queue(&npu);
	EXPECT_EQ(ECANCELED, finish(job));
	EXPECT_EQ(0, try_buffer(&npu, 3 << 20));
	EXPECT_FALSE(is_readable(running, 0));
}

TEST_HARNESS_MAIN
