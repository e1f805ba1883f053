// SPDX-License-Identifier: MIT
/* The reference NPU's units and cycles, and the tracepoints of imports and turns. */
#include "conform/events.h"
#include "harness.h"

TRIGA_TEST(a_long_program_uses_all_units)
{
	static struct refnpu_command commands[3000];
	struct buffer buffer = make_buffer(&npu, PAGE);

	/* The cores pass a word to and fro, through their SRAM and the buffer. */
	for (uint32_t step = 0; step < COUNT(commands) / 3; step++) {
		struct refnpu_command *load = &commands[3 * step], *pause = load + 1,
				      *store = load + 2;
		struct refnpu_tensor local = npu_words(REFNPU_SRAM, 0, 1);
		int core = step % 2;

		*load = npu_copy(local, npu_words(REFNPU_BINDING(0), 4 * step, 1));
		*pause = npu_delay(0);
		*store = npu_copy(npu_words(REFNPU_BINDING(0), 4 * step + 4, 1), local);
		load->core = core;
		pause->core = core;
		store->core = core;
		load->waits[REFNPU_STREAM(!core, REFNPU_UNIT_DMA)] = (step + 1) / 2 * 2;
		store->waits[REFNPU_STREAM(core, REFNPU_UNIT_COMPUTE)] = step / 2 + 1;
	}
	buffer.words[0] = 42;
	ASSERT_EQ(0,
		  finish(start(&npu, make_program(&npu, commands, COUNT(commands)), &buffer, 0)));
	EXPECT_EQ(42, buffer.words[COUNT(commands) / 3]);
}

TRIGA_TEST(fdinfo_counts_the_cycles)
{
	uint32_t program = make_delay(&npu, 20000);

	for (int i = 0; i < 5; i++)
		ASSERT_EQ(0, finish(start(&npu, program, NULL, 0)));
	EXPECT_EQ(5 * (20 * MS + 64), fdinfo(&npu, "drm-cycles-npu"));
	EXPECT_EQ(1000 * MS, fdinfo(&npu, "drm-maxfreq-npu"));
	EXPECT_EQ(busy_ns_of(&npu), fdinfo(&npu, "drm-engine-npu"));
}

TRIGA_TEST(tracepoints_follow_buffers_and_turns)
{
	struct drm_triga_turn_begin begin = { .queue = gpu.queue, .tag = 0xdef };
	struct buffer buffer;
	const char *trace;
	char owner[64];

	start_trace();
	buffer = make_buffer(&npu, 7 * PAGE);
	sync_buffer(&npu, buffer.handle, buffer.size, DRM_TRIGA_SYNC_TO_CPU);
	free_buffer(&npu, &buffer);
	import_buffer(&npu, make_udmabuf(PAGE).dmabuf);
	ASSERT_EQ(0, CALL(&gpu, TURN_BEGIN, &begin));
	ASSERT_EQ(0, end_turn(&gpu, begin.turn));
	trace = stop_trace();

	snprintf(owner, sizeof(owner), " client=%lu ", npu.id);
	EXPECT_TRUE(traced_in_order(trace,
				    EVENTS("triga_bo_create", "triga_bo_sync", "triga_bo_free"),
				    " size=28672 "));
	EXPECT_TRUE(traced_in_order(trace, EVENTS("triga_bo_create", "triga_bo_import"), owner));
	EXPECT_TRUE(traced_in_order(
		trace, EVENTS("triga_turn_request", "triga_turn_begin", "triga_turn_end"),
		claim_text(&gpu, 1, 0xdef)));
}

TEST_HARNESS_MAIN
