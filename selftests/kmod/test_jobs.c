// SPDX-License-Identifier: MIT
/* Order, syncobjs, fdinfo and tracepoints. */
#include "harness.h"

TRIGA_TEST(timelines_order_jobs_across_queues)
{
	struct refnpu_command copy =
		npu_copy(npu_words(REFNPU_BINDING(0), 4, 1), npu_words(REFNPU_BINDING(0), 0, 1));
	struct buffer buffer = make_buffer(&npu, PAGE);
	struct drm_triga_binding binding = whole(&buffer);
	uint32_t timeline = make_syncobj(&npu);
	struct drm_triga_sync points[] = { { timeline, 0, 1 }, { timeline, 0, 2 } };
	struct drm_triga_submit writer = { npu.queue, make_writer(&npu, 0, 42), ARRAY(&binding, 1),
					   .signals = ARRAY(&points[0], 1) };
	struct drm_triga_submit reader = { make_queue(&npu, DRM_TRIGA_PRIORITY_HIGH),
					   make_program(&npu, &copy, 1), ARRAY(&binding, 1),
					   ARRAY(&points[0], 1), ARRAY(&points[1], 1) };
	struct client other = open_client("refnpu", 0);
	struct gate gate = make_gate();
	uint64_t point = 2;

	ASSERT_LE(0, start_after(&npu, make_delay(&npu, 0), NULL, gate.sync_file));
	ASSERT_EQ(0, CALL(&npu, SUBMIT, &writer));
	ASSERT_EQ(0, CALL(&npu, SUBMIT, &reader));
	EXPECT_EQ(2, writer.job);
	EXPECT_EQ(1, reader.job);
	/* Jobs that wait hold no one else up. */
	EXPECT_TRUE(works(&other));
	EXPECT_EQ(0, status_of(&npu).finished);

	open_gate(&gate);
	ASSERT_EQ(0, drmSyncobjTimelineWait(npu.fd, &timeline, &point, 1, INT64_MAX, 0, NULL));
	EXPECT_EQ(42, buffer.words[1]);
	EXPECT_EQ(2, status_of(&npu).finished);
}

TRIGA_TEST(a_job_waits_for_all_its_fences)
{
	struct gate gates[] = { make_gate(), make_gate() };
	struct drm_triga_sync waits[] = { { make_syncobj(&npu) }, { make_syncobj(&npu) } };
	struct drm_triga_submit job = { .program = make_delay(&npu, 0), .waits = ARRAY(waits, 2) };
	int sync_file;

	for (int i = 0; i < 2; i++)
		ASSERT_EQ(0, drmSyncobjImportSyncFile(npu.fd, waits[i].handle, gates[i].sync_file));
	sync_file = start_job(&npu, job);
	open_gate(&gates[1]);
	EXPECT_FALSE(is_readable(sync_file, 200));
	open_gate(&gates[0]);
	EXPECT_EQ(0, finish(sync_file));
}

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

TRIGA_TEST(fdinfo_shows_a_known_duty_cycle)
{
	const int64_t job_ms = 200 * slowdown(), jobs = 5;
	struct client idle = open_client("refnpu", 0);
	uint32_t program = make_delay(&npu, job_ms * 1000);
	uint64_t engine_ns = engine_of(&npu).busy_ns;
	double ratio;

	for (int i = 0; i < jobs; i++) {
		ASSERT_EQ(0, finish(start(&npu, program, NULL, 0)));
		sleep_ms(job_ms);
	}
	ratio = (double)fdinfo(&npu, "drm-engine-npu") / (double)(jobs * job_ms * MS);
	printf("# busy time over the true one: %.3f\n", ratio);
	EXPECT_TRUE(ratio > 0.9 && ratio < 1.1);
	EXPECT_EQ(engine_of(&npu).busy_ns - engine_ns, fdinfo(&npu, "drm-engine-npu"));
	EXPECT_EQ(jobs * (job_ms * MS + 64), fdinfo(&npu, "drm-cycles-npu"));
	EXPECT_EQ(1000 * MS, fdinfo(&npu, "drm-maxfreq-npu"));
	EXPECT_EQ(0, fdinfo(&idle, "drm-engine-npu"));
}

/* Finds the next line of an event that has this text, and returns what follows, or NULL. */
static const char *next_event(const char *trace, const char *event, const char *text)
{
	while (trace && (trace = strstr(trace, event))) {
		const char *end = strchr(trace, '\n'), *found = strstr(trace, text);

		if (found && found < end)
			return end;
		trace = end;
	}
	printf("# no %s with \"%s\" in its place\n", event, text);
	return NULL;
}

static bool traced_in_order(const char *trace, const char *const *events, const char *text)
{
	for (; *events && trace; events++)
		trace = next_event(trace, *events, text);
	return trace;
}

#define EVENTS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const char *claim_text(const struct client *client, int job, uint64_t tag)
{
	static char text[128];

	snprintf(text, sizeof(text), " engine=0 client=%lu queue=%u job=%d tag=0x%lx ", client->id,
		 client->queue, job, tag);
	return text;
}

TRIGA_TEST(tracepoints_follow_jobs)
{
	const uint64_t hang = REFNPU_INJECT_TAG(REFNPU_INJECT_HANG);
	uint32_t program = make_delay(&npu, 0);
	const char *trace;

	EVENTUALLY(file_has(NPU_FILE("power/runtime_status"), "suspended"));
	start_trace();
	ASSERT_EQ(0, finish(start(&npu, program, NULL, 0xabc)));
	write_number(PARAMETER("timeout_ms"), 50);
	ASSERT_EQ(ETIMEDOUT, finish(start(&npu, program, NULL, hang)));
	trace = stop_trace();

	EXPECT_TRUE(traced_in_order(next_event(trace, "triga_power_resume", "error=0"),
				    EVENTS("triga_job_submit", "triga_job_ready", "triga_job_start",
					   "triga_job_interrupt", "triga_job_done"),
				    claim_text(&npu, 1, 0xabc)));
	EXPECT_TRUE(traced_in_order(trace,
				    EVENTS("triga_job_start", "triga_job_timeout",
					   "triga_job_reset", "triga_job_done"),
				    claim_text(&npu, 2, hang)));
	EXPECT_TRUE(traced_in_order(trace, EVENTS("triga_job_done"), "error=-110"));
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
