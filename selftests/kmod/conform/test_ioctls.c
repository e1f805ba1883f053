// SPDX-License-Identifier: MIT
/* Each way in which an ioctl refuses, with all its other input valid. */
#include <sys/mman.h>

#include "harness.h"

/* Submits `valid` with one field of an array's element changed. */
#define EXPECT_SUBMIT_WITH(error, element, field, value)      \
	do {                                                  \
		typeof(element) saved = (element);            \
		(element).field = (value);                    \
		EXPECT_EQ(error, CALL(&npu, SUBMIT, &valid)); \
		(element) = saved;                            \
	} while (0)

TRIGA_TEST(the_node_describes_itself)
{
	struct drm_triga_device_info info = info_of(&npu);
	struct drm_triga_limits limits = limits_of(&npu);

	EXPECT_EQ(0, info.flags & DRM_TRIGA_DEVICE_TURNS);
	EXPECT_LE(1, info.engine_count);
	EXPECT_EQ(info.client, fdinfo(&npu, "drm-client-id"));
	EXPECT_LE(2, limits.bindings);
	EXPECT_EQ(1, __builtin_popcount(limits.alignment));
}

TRIGA_TEST(dev_query_refuses)
{
	static char answer[4097];
	struct drm_triga_dev_query valid = { .pointer = (uintptr_t)answer, .size = 4096 };
	const uint32_t types[] = { DRM_TRIGA_QUERY_DEVICE, DRM_TRIGA_QUERY_ENGINE,
				   DRM_TRIGA_QUERY_LIMITS };

	for (size_t i = 0; i < COUNT(types); i++) {
		valid.type = types[i];
		EXPECT_WITH(0, &npu, DEV_QUERY, index, 0);
		EXPECT_WITH(EINVAL, &npu, DEV_QUERY, index,
			    types[i] == DRM_TRIGA_QUERY_ENGINE ? info_of(&npu).engine_count : 1);
	}
	EXPECT_WITH(EINVAL, &npu, DEV_QUERY, type, DRM_TRIGA_QUERY_LIMITS + 1);
	EXPECT_WITH(EINVAL, &npu, DEV_QUERY, size, 4097);
	EXPECT_WITH(EINVAL, &npu, DEV_QUERY, pad, 1);
	EXPECT_WITH(EFAULT, &npu, DEV_QUERY, pointer, NOWHERE);
}

TRIGA_TEST(dev_query_refuses_if_only_the_zeros_do_not_fit)
{
	char *pages = mmap(NULL, 2 * page_size(), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct drm_triga_dev_query valid = { .pointer = (uintptr_t)pages + page_size() - 4095,
					     .size = 4095 };

	ASSERT_EQ(0, mprotect(pages + page_size(), page_size(), PROT_NONE));
	EXPECT_WITH(EFAULT, &npu, DEV_QUERY, size, 4096);
	EXPECT_EQ(0, CALL(&npu, DEV_QUERY, &valid));
}

TRIGA_TEST(an_answer_is_cut_or_filled_with_zeros)
{
	char answer[200];
	struct drm_triga_dev_query query = { .pointer = (uintptr_t)answer, .size = 3 };

	memset(answer, 'x', sizeof(answer));
	ASSERT_EQ(0, CALL(&npu, DEV_QUERY, &query));
	EXPECT_EQ(0, strncmp(answer, subject.name, 3));
	EXPECT_EQ('x', answer[3]);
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
	free_buffer(&npu, &npu.scratch);
	write_number(PARAMETER("client_memory_mib"), 1);
	EXPECT_WITH(EDQUOT, &npu, BO_CREATE, size, (1 << 20) + 1);
	ASSERT_EQ(0, CALL(&npu, BO_CREATE, &valid));
	EXPECT_EQ(page_size(), valid.size);
}

TRIGA_TEST(bo_sync_refuses)
{
	struct drm_triga_bo_sync valid = { make_buffer(&npu, 3 * page_size()).handle,
					   DRM_TRIGA_SYNC_TO_DEVICE, 5, 3 * page_size() - 5 };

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
	EXPECT_WITH(ENOENT, &npu, BO_SYNC, handle, make_copy(&npu, 0));
}

TRIGA_TEST(program_create_refuses)
{
	struct drm_triga_program_create valid = subject.copy(COPY_BYTES, 0);
	int made = 0;

	EXPECT_WITH(EINVAL, &npu, PROGRAM_CREATE, size, limits_of(&npu).program_bytes + 1);
	EXPECT_WITH(EINVAL, &npu, PROGRAM_CREATE, size, 0);
	EXPECT_WITH(EINVAL, &npu, PROGRAM_CREATE, flags, 1);
	EXPECT_WITH(EINVAL, &npu, PROGRAM_CREATE, pad, 1);
	EXPECT_WITH(EFAULT, &npu, PROGRAM_CREATE, commands, NOWHERE);
	EXPECT_WITH(EINVAL, &npu, PROGRAM_CREATE, relocations.count,
		    limits_of(&npu).relocations + 1);
	EXPECT_EQ(0, CALL(&npu, PROGRAM_CREATE, &valid));
	EXPECT_EQ(2, valid.binding_count);

	/* Each counts as at least 64 KiB. */
	write_number(PARAMETER("client_memory_mib"), 1);
	while (made < 16 && !CALL(&npu, PROGRAM_CREATE, &valid))
		made++;
	EXPECT_EQ(EDQUOT, CALL(&npu, PROGRAM_CREATE, &valid));
}

TRIGA_TEST(queue_create_refuses)
{
	struct drm_triga_queue_create valid = { 0 };

	EXPECT_WITH(EINVAL, &npu, QUEUE_CREATE, engine, info_of(&npu).engine_count);
	EXPECT_WITH(EINVAL, &npu, QUEUE_CREATE, flags, 1);
	EXPECT_WITH(EINVAL, &npu, QUEUE_CREATE, priority, DRM_TRIGA_PRIORITY_HIGH + 1);
	EXPECT_WITH(EINVAL, &npu, QUEUE_CREATE, priority, DRM_TRIGA_PRIORITY_LOW - 1);
	EXPECT_WITH(0, &npu, QUEUE_CREATE, priority, DRM_TRIGA_PRIORITY_HIGH);

	drop_capability(CAP_SYS_NICE);
	EXPECT_WITH(EACCES, &npu, QUEUE_CREATE, priority, DRM_TRIGA_PRIORITY_HIGH);

	for (uint32_t count = 2; count < limits_of(&npu).queues; count++)
		EXPECT_WITH(0, &npu, QUEUE_CREATE, priority, DRM_TRIGA_PRIORITY_LOW);
	EXPECT_EQ(EDQUOT, CALL(&npu, QUEUE_CREATE, &valid));
	replace_queue(&npu);
	EXPECT_TRUE(copies(&npu));
}

TRIGA_TEST(queue_destroy_refuses)
{
	struct client other = open_subject(DRM_TRIGA_PRIORITY_NORMAL);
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

/* A job that copies from binding 0 to binding 1, with a wait and a signal. */
static struct drm_triga_binding bindings[65];
static struct drm_triga_sync waits[65], signals[65];

static struct drm_triga_submit valid_job(void)
{
	uint32_t output = make_syncobj(&npu);

	REQUIRE(copies(&npu));
	REQUIRE(limits_of(&npu).bindings < COUNT(bindings) && limits_of(&npu).syncs < COUNT(waits));
	bindings[0] = slot(&npu.scratch, 0, READ);
	bindings[1] = slot(&npu.scratch, 1, WRITE);
	for (size_t i = 0; i < COUNT(waits); i++) {
		waits[i].handle = npu.syncobj;
		signals[i].handle = output;
	}
	return (struct drm_triga_submit){ npu.queue, make_copy(&npu, 0), ARRAY(bindings, 2),
					  ARRAY(waits, 1), ARRAY(signals, 1) };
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
	EXPECT_WITH(ERANGE, &npu, SUBMIT, bindings.count, 1);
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
	EXPECT_SUBMIT_WITH(EACCES, bindings[1], access, READ);
	EXPECT_SUBMIT_WITH(EINVAL, bindings[0], size, 0);
	EXPECT_SUBMIT_WITH(ERANGE, bindings[0], size, COPY_BYTES - 1);
	EXPECT_SUBMIT_WITH(EINVAL, bindings[0], size, npu.scratch.size + 1);
	EXPECT_SUBMIT_WITH(EINVAL, bindings[1], size, UINT64_MAX);
	EXPECT_SUBMIT_WITH(0, bindings[1], size, npu.scratch.size - slot_bytes());
	EXPECT_SUBMIT_WITH(EINVAL, bindings[1], size, npu.scratch.size - slot_bytes() + 1);
	EXPECT_SUBMIT_WITH(limits_of(&npu).alignment > 1 ? EINVAL : 0, bindings[0], offset,
			   limits_of(&npu).alignment / 2);
	EXPECT_SUBMIT_WITH(EINVAL, bindings[1], offset, npu.scratch.size - COPY_BYTES + 1);
	EXPECT_SUBMIT_WITH(EINVAL, bindings[1], offset, -(uint64_t)limits_of(&npu).alignment);
	EXPECT_SUBMIT_WITH(EINVAL, bindings[1], offset, UINT64_MAX - 7);
	bindings[0] = (struct drm_triga_binding){ 0 };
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

TRIGA_TEST(submit_needs_a_capability_unless_the_device_is_isolated)
{
	bool allowed = info_of(&npu).flags & DRM_TRIGA_DEVICE_ISOLATED ||
		       file_has(PARAMETER("allow_unisolated"), "Y");
	uint32_t program = make_copy(&npu, 0);

	EXPECT_EQ(0, info_of(&npu).flags & DRM_TRIGA_DEVICE_FORBIDDEN);
	drop_capability(CAP_SYS_RAWIO);
	EXPECT_EQ(allowed, !(info_of(&npu).flags & DRM_TRIGA_DEVICE_FORBIDDEN));
	EXPECT_EQ(allowed ? 0 : EPERM, finish(start_copy(&npu, program, NULL, 0)));
}

TRIGA_TEST(submit_refuses_too_many_jobs)
{
	struct client second_queue = npu;
	uint32_t program = make_copy(&npu, 0);
	struct gate gate = make_gate();
	int last;

	write_number(PARAMETER("client_jobs"), 2);
	second_queue.queue = make_queue(&npu, 0);
	ASSERT_LE(0, start_copy_after(&npu, program, NULL, gate.sync_file));
	last = start_copy(&npu, program, NULL, 0);
	EXPECT_EQ(-EBUSY, start_copy(&npu, program, NULL, 0));
	EXPECT_EQ(-EBUSY, start_copy(&second_queue, program, NULL, 0));
	second_queue = open_subject(0);
	EXPECT_TRUE(copies(&second_queue));
	open_gate(&gate);
	EXPECT_EQ(0, finish(last));
	EXPECT_TRUE(copies(&npu));
}

TRIGA_TEST(array_elements_may_be_shorter_or_longer)
{
	struct drm_triga_submit valid = valid_job();
	const uint32_t handles[2] = { npu.syncobj, npu.syncobj };
	struct {
		struct drm_triga_binding known;
		uint64_t unknown;
	} wide[2] = { { bindings[0] }, { bindings[1] } };
	struct {
		struct drm_triga_sync known;
		uint64_t unknown;
	} wide_sync = { waits[0] };

	EXPECT_WITH(0, &npu, SUBMIT, waits, ARRAY(handles, 2));
	EXPECT_WITH(0, &npu, SUBMIT, waits, ARRAY(&wide_sync, 1));
	EXPECT_WITH(0, &npu, SUBMIT, bindings, ARRAY(wide, 2));
	wide[1].unknown = 1;
	wide_sync.unknown = 1;
	EXPECT_WITH(E2BIG, &npu, SUBMIT, bindings, ARRAY(wide, 2));
	EXPECT_WITH(E2BIG, &npu, SUBMIT, waits, ARRAY(&wide_sync, 1));
	EXPECT_WITH(E2BIG, &npu, SUBMIT, signals, ARRAY(&wide_sync, 1));
	valid.waits = (struct drm_triga_array){ NOWHERE, 0, 0 };
	EXPECT_EQ(0, finish(start_job(&npu, valid)));
}

TEST_HARNESS_MAIN
