// SPDX-License-Identifier: MIT
/* Each way in which an ioctl refuses, with all its other input valid. */
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "harness.h"

/* Calls an ioctl on a copy of `valid` with one field changed. */
#define EXPECT_WITH(error, client, name, field, value)          \
	do {                                                    \
		typeof(valid) changed = valid;                  \
		changed.field = (value);                        \
		EXPECT_EQ(error, CALL(client, name, &changed)); \
	} while (0)

/* Submits `valid` with one field of an array's element changed. */
#define EXPECT_SUBMIT_WITH(error, element, field, value)      \
	do {                                                  \
		typeof(element) saved = (element);            \
		(element).field = (value);                    \
		EXPECT_EQ(error, CALL(&npu, SUBMIT, &valid)); \
		(element) = saved;                            \
	} while (0)

TRIGA_TEST(the_nodes_describe_themselves)
{
	drmVersionPtr version = drmGetVersion(npu.fd);
	struct drm_triga_device_info info;
	struct refnpu_chip_info chip;

	EXPECT_STREQ("triga", version->name);
	drmFreeVersion(version);
	query_device(&npu, DRM_TRIGA_QUERY_DEVICE, &info, sizeof(info));
	EXPECT_STREQ("1.1", info.firmware);
	EXPECT_EQ(REFNPU_COMMAND_VERSION, info.command_version);
	EXPECT_EQ(DRM_TRIGA_DEVICE_ISOLATED, info.flags);
	EXPECT_EQ(1, info.engine_count);
	EXPECT_EQ(info.client, fdinfo(&npu, "drm-client-id"));
	query_device(&npu, REFNPU_QUERY_CHIP, &chip, sizeof(chip));
	EXPECT_EQ(REFNPU_CORES, chip.cores);
	EXPECT_EQ(REFNPU_SRAM_BYTES, chip.sram_bytes);
	query_device(&gpu, DRM_TRIGA_QUERY_DEVICE, &info, sizeof(info));
	EXPECT_EQ(DRM_TRIGA_DEVICE_TURNS, info.flags);
}

TRIGA_TEST(dev_query_refuses)
{
	static char answer[4097];
	struct drm_triga_dev_query valid = { .pointer = (uintptr_t)answer, .size = 4096 };
	const uint32_t types[] = { DRM_TRIGA_QUERY_DEVICE, DRM_TRIGA_QUERY_ENGINE,
				   DRM_TRIGA_QUERY_LIMITS, REFNPU_QUERY_CHIP };

	for (size_t i = 0; i < COUNT(types); i++) {
		valid.type = types[i];
		EXPECT_WITH(0, &npu, DEV_QUERY, index, 0);
		EXPECT_WITH(EINVAL, &npu, DEV_QUERY, index, 1);
	}
	EXPECT_WITH(EINVAL, &npu, DEV_QUERY, type, DRM_TRIGA_QUERY_LIMITS + 1);
	EXPECT_WITH(EINVAL, &npu, DEV_QUERY, type, REFNPU_QUERY_CHIP + 1);
	EXPECT_WITH(EINVAL, &gpu, DEV_QUERY, type, REFNPU_QUERY_CHIP);
	EXPECT_WITH(EINVAL, &npu, DEV_QUERY, size, 4097);
	EXPECT_WITH(EINVAL, &npu, DEV_QUERY, pad, 1);
	EXPECT_WITH(EFAULT, &npu, DEV_QUERY, pointer, NOWHERE);
}

TRIGA_TEST(dev_query_refuses_if_only_the_zeros_do_not_fit)
{
	char *pages =
		mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct drm_triga_dev_query valid = { .pointer = (uintptr_t)pages + 1, .size = PAGE - 1 };

	ASSERT_EQ(0, mprotect(pages + PAGE, PAGE, PROT_NONE));
	EXPECT_WITH(EFAULT, &npu, DEV_QUERY, size, PAGE);
	EXPECT_EQ(0, CALL(&npu, DEV_QUERY, &valid));
}

TRIGA_TEST(an_answer_is_cut_or_filled_with_zeros)
{
	char answer[200];
	struct drm_triga_dev_query query = { .pointer = (uintptr_t)answer, .size = 3 };

	memset(answer, 'x', sizeof(answer));
	ASSERT_EQ(0, CALL(&npu, DEV_QUERY, &query));
	EXPECT_EQ(0, memcmp(answer, "refx", 4));
	EXPECT_EQ(sizeof(struct drm_triga_device_info), query.size);
	query.size = sizeof(answer) - 1;
	ASSERT_EQ(0, CALL(&npu, DEV_QUERY, &query));
	for (size_t i = query.size; i < sizeof(answer); i++)
		EXPECT_EQ(i + 1 < sizeof(answer) ? 0 : 'x', answer[i]);
}

TRIGA_TEST(bo_create_refuses)
{
	struct drm_triga_bo_create valid = { .size = 1 };

	EXPECT_WITH(EINVAL, &npu, BO_CREATE, size, 0);
	EXPECT_WITH(EINVAL, &npu, BO_CREATE, size, limits_of(&npu).buffer_bytes + 1);
	EXPECT_WITH(EINVAL, &npu, BO_CREATE, size, UINT64_MAX);
	EXPECT_WITH(EINVAL, &npu, BO_CREATE, flags, 1);
	write_number(PARAMETER("client_memory_mib"), 1);
	EXPECT_WITH(EDQUOT, &npu, BO_CREATE, size, (1 << 20) + 1);
	ASSERT_EQ(0, CALL(&npu, BO_CREATE, &valid));
	EXPECT_EQ(PAGE, valid.size);
}

TRIGA_TEST(bo_sync_refuses)
{
	struct drm_triga_bo_sync valid = { make_buffer(&npu, 3 * PAGE).handle,
					   DRM_TRIGA_SYNC_TO_DEVICE, 5, 3 * PAGE - 5 };

	EXPECT_WITH(0, &npu, BO_SYNC, flags, DRM_TRIGA_SYNC_TO_DEVICE);
	EXPECT_WITH(0, &npu, BO_SYNC, flags, DRM_TRIGA_SYNC_TO_CPU);
	EXPECT_WITH(EINVAL, &npu, BO_SYNC, flags, 0);
	EXPECT_WITH(EINVAL, &npu, BO_SYNC, flags, DRM_TRIGA_SYNC_TO_DEVICE | DRM_TRIGA_SYNC_TO_CPU);
	EXPECT_WITH(EINVAL, &npu, BO_SYNC, flags, DRM_TRIGA_SYNC_TO_DEVICE | 4);
	EXPECT_WITH(EINVAL, &npu, BO_SYNC, size, 0);
	EXPECT_WITH(EINVAL, &npu, BO_SYNC, size, valid.size + 1);
	EXPECT_WITH(EINVAL, &npu, BO_SYNC, size, UINT64_MAX);
	EXPECT_WITH(EINVAL, &npu, BO_SYNC, offset, UINT64_MAX);
	EXPECT_WITH(ENOENT, &npu, BO_SYNC, handle, UNKNOWN);
	valid.size = 1;
	EXPECT_WITH(ENOENT, &npu, BO_SYNC, handle, make_delay(&npu, 0));
}

TRIGA_TEST(program_create_refuses)
{
	size_t count = REFNPU_MAX_COMMANDS + 1;
	struct refnpu_command *commands = malloc(count * sizeof(*commands));
	struct drm_triga_program_create valid = { (uintptr_t)commands, 2 * sizeof(*commands) };

	REQUIRE(commands);
	for (size_t i = 0; i < count; i++)
		commands[i] = npu_fill(npu_words(REFNPU_BINDING(2), 0, 1), 0);
	EXPECT_WITH(0, &npu, PROGRAM_CREATE, size, limits_of(&npu).program_bytes);
	EXPECT_WITH(EINVAL, &npu, PROGRAM_CREATE, size, count * sizeof(*commands));
	EXPECT_WITH(EINVAL, &npu, PROGRAM_CREATE, size, 0);
	EXPECT_WITH(ENOEXEC, &npu, PROGRAM_CREATE, size, valid.size - 1);
	EXPECT_WITH(EINVAL, &npu, PROGRAM_CREATE, flags, 1);
	EXPECT_WITH(EINVAL, &npu, PROGRAM_CREATE, pad, 1);
	EXPECT_WITH(EFAULT, &npu, PROGRAM_CREATE, commands, NOWHERE);
	EXPECT_EQ(EOPNOTSUPP, CALL(&gpu, PROGRAM_CREATE, &valid));
	EXPECT_EQ(0, CALL(&npu, PROGRAM_CREATE, &valid));
	EXPECT_EQ(3, valid.binding_count);

	commands[1].opcode = REFNPU_OP_RESIZE + 1;
	EXPECT_EQ(ENOEXEC, CALL(&npu, PROGRAM_CREATE, &valid));
	EXPECT_EQ(sizeof(*commands), valid.fault_offset);
	commands[1] = commands[0];
	write_number(PARAMETER("client_memory_mib"), 1);
	EXPECT_EQ(EDQUOT, CALL(&npu, PROGRAM_CREATE, &valid));
	free(commands);
}

TRIGA_TEST(queue_create_refuses)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct capabilities[2] = { 0 };
	struct drm_triga_queue_create valid = { 0 };

	EXPECT_WITH(EINVAL, &npu, QUEUE_CREATE, engine, 1);
	EXPECT_WITH(EINVAL, &npu, QUEUE_CREATE, flags, 1);
	EXPECT_WITH(EINVAL, &npu, QUEUE_CREATE, priority, DRM_TRIGA_PRIORITY_HIGH + 1);
	EXPECT_WITH(EINVAL, &npu, QUEUE_CREATE, priority, DRM_TRIGA_PRIORITY_LOW - 1);
	EXPECT_WITH(0, &npu, QUEUE_CREATE, priority, DRM_TRIGA_PRIORITY_HIGH);

	ASSERT_EQ(0, syscall(SYS_capget, &header, capabilities));
	capabilities[0].effective &= ~(1U << CAP_SYS_NICE);
	ASSERT_EQ(0, syscall(SYS_capset, &header, capabilities));
	EXPECT_WITH(EACCES, &npu, QUEUE_CREATE, priority, DRM_TRIGA_PRIORITY_HIGH);
	EXPECT_WITH(EACCES, &gpu, QUEUE_CREATE, priority, DRM_TRIGA_PRIORITY_HIGH);

	for (uint32_t count = 2; count < limits_of(&npu).queues; count++)
		EXPECT_WITH(0, &npu, QUEUE_CREATE, priority, DRM_TRIGA_PRIORITY_LOW);
	EXPECT_EQ(EDQUOT, CALL(&npu, QUEUE_CREATE, &valid));
	replace_queue(&npu);
	EXPECT_TRUE(works(&npu));
}

TRIGA_TEST(queue_destroy_refuses)
{
	struct client other = open_client("refnpu", DRM_TRIGA_PRIORITY_NORMAL);
	struct drm_triga_queue_destroy valid = { make_queue(&npu, 0) };

	EXPECT_WITH(EINVAL, &npu, QUEUE_DESTROY, pad, 1);
	EXPECT_WITH(ENOENT, &npu, QUEUE_DESTROY, queue, 0);
	EXPECT_WITH(ENOENT, &npu, QUEUE_DESTROY, queue, UNKNOWN);
	EXPECT_EQ(ENOENT, CALL(&other, QUEUE_DESTROY, &valid));
	EXPECT_EQ(0, CALL(&npu, QUEUE_DESTROY, &valid));
	EXPECT_EQ(ENOENT, CALL(&npu, QUEUE_DESTROY, &valid));
}

TRIGA_TEST(queue_query_refuses)
{
	struct drm_triga_queue_query valid = { npu.queue };

	EXPECT_WITH(0, &npu, QUEUE_QUERY, pad, 0);
	EXPECT_WITH(EINVAL, &npu, QUEUE_QUERY, pad, 1);
	EXPECT_WITH(ENOENT, &npu, QUEUE_QUERY, queue, UNKNOWN);
}

/* A job that copies 16 bytes from binding 0 to binding 2, with a wait and a signal. */
static struct drm_triga_binding bindings[REFNPU_MAX_BINDINGS + 1];
static struct drm_triga_sync waits[65], signals[65];

static struct drm_triga_submit valid_job(void)
{
	struct refnpu_command copy =
		npu_copy(npu_words(REFNPU_BINDING(2), 0, 4), npu_words(REFNPU_BINDING(0), 0, 4));
	uint32_t handle = make_buffer(&npu, PAGE).handle, output = make_syncobj(&npu);

	REQUIRE(works(&npu));
	bindings[0] = (struct drm_triga_binding){ handle, READ, 0, 16 };
	bindings[2] = (struct drm_triga_binding){ handle, WRITE, PAGE - 16, 16 };
	for (size_t i = 0; i < COUNT(waits); i++) {
		waits[i].handle = npu.syncobj;
		signals[i].handle = output;
	}
	return (struct drm_triga_submit){ npu.queue, make_program(&npu, &copy, 1),
					  ARRAY(bindings, 3), ARRAY(waits, 1), ARRAY(signals, 1) };
}

TRIGA_TEST(submit_refuses_its_own_fields)
{
	struct drm_triga_submit valid = valid_job();
	struct drm_triga_limits limits = limits_of(&npu);
	int sync_file;

	EXPECT_WITH(ENOENT, &npu, SUBMIT, queue, UNKNOWN);
	EXPECT_WITH(ENOENT, &npu, SUBMIT, program, UNKNOWN);
	EXPECT_WITH(ENOENT, &npu, SUBMIT, program, bindings[0].handle);
	EXPECT_WITH(EINVAL, &npu, SUBMIT, flags, 1);
	EXPECT_WITH(EINVAL, &npu, SUBMIT, pad, 1);
	EXPECT_WITH(ERANGE, &npu, SUBMIT, bindings.count, 2);
	EXPECT_WITH(EINVAL, &npu, SUBMIT, bindings.count, limits.bindings + 1);
	EXPECT_WITH(EINVAL, &npu, SUBMIT, waits.count, limits.syncs + 1);
	EXPECT_WITH(EINVAL, &npu, SUBMIT, signals.count, limits.syncs + 1);
	for (uint32_t stride = 0; stride <= 4097; stride += 4097) {
		EXPECT_WITH(EINVAL, &npu, SUBMIT, bindings.stride, stride);
		EXPECT_WITH(EINVAL, &npu, SUBMIT, waits.stride, stride);
		EXPECT_WITH(EINVAL, &npu, SUBMIT, signals.stride, stride);
	}
	EXPECT_WITH(EFAULT, &npu, SUBMIT, bindings.pointer, NOWHERE);
	EXPECT_WITH(EFAULT, &npu, SUBMIT, waits.pointer, NOWHERE);
	EXPECT_WITH(EFAULT, &npu, SUBMIT, signals.pointer, NOWHERE);
	EXPECT_EQ(EOPNOTSUPP, CALL(&gpu, SUBMIT, &valid));

	/* None of that has left a job, or a fence on the signal. */
	EXPECT_EQ(1, status_of(&npu).submitted);
	EXPECT_NE(0, drmSyncobjExportSyncFile(npu.fd, signals[0].handle, &sync_file));
	EXPECT_WITH(0, &npu, SUBMIT, bindings.count, limits.bindings);
	EXPECT_WITH(0, &npu, SUBMIT, waits.count, limits.syncs);
	EXPECT_WITH(0, &npu, SUBMIT, signals.count, limits.syncs);
	EXPECT_EQ(0, finish(start_job(&npu, valid)));
}

TRIGA_TEST(submit_refuses_bindings)
{
	struct drm_triga_submit valid = valid_job();

	EXPECT_SUBMIT_WITH(0, bindings[0], access, READ | WRITE);
	EXPECT_SUBMIT_WITH(ENOENT, bindings[0], handle, UNKNOWN);
	EXPECT_SUBMIT_WITH(ENOENT, bindings[0], handle, 0);
	EXPECT_SUBMIT_WITH(ENOENT, bindings[0], handle, valid.program);
	EXPECT_SUBMIT_WITH(EINVAL, bindings[0], access, 0);
	EXPECT_SUBMIT_WITH(EINVAL, bindings[0], access, READ | 4);
	EXPECT_SUBMIT_WITH(EACCES, bindings[0], access, WRITE);
	EXPECT_SUBMIT_WITH(EACCES, bindings[2], access, READ);
	EXPECT_SUBMIT_WITH(EINVAL, bindings[0], size, 0);
	EXPECT_SUBMIT_WITH(ERANGE, bindings[0], size, 15);
	EXPECT_SUBMIT_WITH(EINVAL, bindings[0], size, PAGE + 1);
	EXPECT_SUBMIT_WITH(EINVAL, bindings[2], size, UINT64_MAX);
	EXPECT_SUBMIT_WITH(EINVAL, bindings[2], offset, PAGE - 15);
	EXPECT_SUBMIT_WITH(EINVAL, bindings[2], offset, UINT64_MAX - 7);
	bindings[0] = bindings[1];
	EXPECT_EQ(ERANGE, CALL(&npu, SUBMIT, &valid));
}

TRIGA_TEST(submit_refuses_syncs)
{
	struct drm_triga_submit valid = valid_job();

	EXPECT_SUBMIT_WITH(ENOENT, waits[0], handle, UNKNOWN);
	EXPECT_SUBMIT_WITH(ENOENT, signals[0], handle, UNKNOWN);
	EXPECT_SUBMIT_WITH(EINVAL, waits[0], flags, 1);
	EXPECT_SUBMIT_WITH(EINVAL, signals[0], flags, 1);
	EXPECT_SUBMIT_WITH(EINVAL, waits[0], handle, make_syncobj(&npu));
	EXPECT_SUBMIT_WITH(0, signals[0], point, 5);
	waits[0].handle = signals[0].handle;
	signals[0].point = 7;
	EXPECT_SUBMIT_WITH(EINVAL, waits[0], point, 6);
	EXPECT_SUBMIT_WITH(0, waits[0], point, 5);
}

TRIGA_TEST(submit_refuses_the_last_sync_and_undoes_the_first)
{
	struct drm_triga_submit valid = valid_job();
	uint64_t point;

	valid.waits.count = 2;
	valid.signals.count = 2;
	signals[0].point = 1;
	signals[1].point = 2;
	EXPECT_SUBMIT_WITH(ENOENT, waits[1], handle, UNKNOWN);
	EXPECT_SUBMIT_WITH(ENOENT, signals[1], handle, UNKNOWN);
	EXPECT_SUBMIT_WITH(EINVAL, waits[1], flags, 1);
	EXPECT_SUBMIT_WITH(EINVAL, signals[1], flags, 1);
	ASSERT_EQ(0, drmSyncobjQuery2(npu.fd, &signals[0].handle, &point, 1,
				      DRM_SYNCOBJ_QUERY_FLAGS_LAST_SUBMITTED));
	EXPECT_EQ(0, point);
	EXPECT_EQ(0, CALL(&npu, SUBMIT, &valid));
}

TRIGA_TEST(submit_refuses_too_many_jobs)
{
	struct client second_queue = npu;
	uint32_t program = make_delay(&npu, 0);
	struct gate gate = make_gate();
	int last;

	write_number(PARAMETER("client_jobs"), 2);
	second_queue.queue = make_queue(&npu, 0);
	ASSERT_LE(0, start_after(&npu, program, NULL, gate.sync_file));
	last = start(&npu, program, NULL, 0);
	EXPECT_EQ(-EBUSY, start(&npu, program, NULL, 0));
	EXPECT_EQ(-EBUSY, start(&second_queue, program, NULL, 0));
	second_queue = open_client("refnpu", 0);
	EXPECT_TRUE(works(&second_queue));
	open_gate(&gate);
	EXPECT_EQ(0, finish(last));
	EXPECT_TRUE(works(&npu));
}

TRIGA_TEST(turn_begin_refuses)
{
	struct drm_triga_turn_begin valid = { gpu.queue };

	EXPECT_WITH(ENOENT, &gpu, TURN_BEGIN, queue, UNKNOWN);
	EXPECT_WITH(EINVAL, &gpu, TURN_BEGIN, flags, 2);
	EXPECT_WITH(EINVAL, &gpu, TURN_BEGIN, deadline_ns, -1);
	EXPECT_WITH(EINVAL, &gpu, TURN_BEGIN, flags, DRM_TRIGA_TURN_RENEW);
	EXPECT_WITH(EOPNOTSUPP, &npu, TURN_BEGIN, queue, npu.queue);
	ASSERT_EQ(0, CALL(&gpu, TURN_BEGIN, &valid));
	EXPECT_WITH(ETIME, &gpu, TURN_BEGIN, deadline_ns, 1);
	EXPECT_WITH(ETIME, &gpu, TURN_BEGIN, deadline_ns, now_ns() + 20 * MS);
	valid.flags = DRM_TRIGA_TURN_RENEW;
	EXPECT_WITH(EINVAL, &gpu, TURN_BEGIN, turn, 2);
	ASSERT_EQ(0, CALL(&gpu, TURN_BEGIN, &valid));
	EXPECT_EQ(2, valid.turn);
	EXPECT_EQ(0, valid.flags);
}

TRIGA_TEST(turn_end_refuses)
{
	struct drm_triga_turn_end valid = { .queue = gpu.queue, .turn = 1 };
	struct gate gate = make_gate();
	uint64_t turn = 0;

	EXPECT_EQ(EINVAL, CALL(&gpu, TURN_END, &valid));
	ASSERT_EQ(0, begin_turn(&gpu, 0, 0, &turn));
	EXPECT_WITH(ENOENT, &gpu, TURN_END, queue, UNKNOWN);
	EXPECT_WITH(EINVAL, &gpu, TURN_END, queue, make_queue(&gpu, 0));
	EXPECT_WITH(EINVAL, &gpu, TURN_END, turn, 2);
	EXPECT_WITH(EINVAL, &gpu, TURN_END, flags, 2);
	EXPECT_WITH(EINVAL, &gpu, TURN_END, pad, 1);
	EXPECT_WITH(EINVAL, &gpu, TURN_END, sync_file, gate.sync_file);
	EXPECT_WITH(EOPNOTSUPP, &npu, TURN_END, queue, npu.queue);
	valid.flags = DRM_TRIGA_TURN_ON_FENCE;
	valid.sync_file = gate.sync_file;
	EXPECT_WITH(EINVAL, &gpu, TURN_END, sync_file, gpu.fd);
	EXPECT_WITH(EINVAL, &gpu, TURN_END, sync_file, -1);
	EXPECT_WITH(EINVAL, &gpu, TURN_END, flags, DRM_TRIGA_TURN_ON_FENCE | 2);
	EXPECT_WITH(EINVAL, &gpu, TURN_END, turn, 2);
	EXPECT_WITH(EINVAL, &gpu, TURN_END, pad, 1);
	EXPECT_EQ(0, CALL(&gpu, TURN_END, &valid));
	EXPECT_EQ(EINVAL, CALL(&gpu, TURN_END, &valid));
	EXPECT_EQ(EINVAL, end_turn(&gpu, turn));
	EXPECT_EQ(EINVAL, begin_turn(&gpu, DRM_TRIGA_TURN_RENEW, 0, &turn));
}

TRIGA_TEST(array_elements_may_be_shorter_or_longer)
{
	struct drm_triga_submit valid = valid_job();
	const uint32_t handles[2] = { npu.syncobj, npu.syncobj };
	struct {
		struct drm_triga_binding known;
		uint64_t unknown;
	} wide[3] = { { bindings[0] }, { bindings[1] }, { bindings[2] } };
	struct {
		struct drm_triga_sync known;
		uint64_t unknown;
	} wide_sync = { waits[0] };

	EXPECT_WITH(0, &npu, SUBMIT, waits, ARRAY(handles, 2));
	EXPECT_WITH(0, &npu, SUBMIT, waits, ARRAY(&wide_sync, 1));
	EXPECT_WITH(0, &npu, SUBMIT, bindings, ARRAY(wide, 3));
	wide[2].unknown = 1;
	wide_sync.unknown = 1;
	EXPECT_WITH(E2BIG, &npu, SUBMIT, bindings, ARRAY(wide, 3));
	EXPECT_WITH(E2BIG, &npu, SUBMIT, waits, ARRAY(&wide_sync, 1));
	EXPECT_WITH(E2BIG, &npu, SUBMIT, signals, ARRAY(&wide_sync, 1));
	valid.waits = (struct drm_triga_array){ NOWHERE, 0, 0 };
	EXPECT_EQ(0, finish(start_job(&npu, valid)));
}

TEST_HARNESS_MAIN
