// SPDX-License-Identifier: MIT
/* Structs that are shorter or longer than the kernel's. */
#include <drm.h>

/* A struct with no hidden padding has the same layout where 64-bit fields align to 4 bytes. */
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"
#include "triga_accel.h"
#pragma GCC diagnostic pop

#include "harness.h"
#include "sizes.h"

TRIGA_TEST(longer_structs_work_if_the_rest_is_zero)
{
	struct drm_triga_program_create program = subject.copy(COPY_BYTES, 0);
	const struct valid_call calls[] = {
		{ &npu, DRM_IOCTL_TRIGA_DEV_QUERY, &(struct drm_triga_dev_query){ 0 } },
		{ &npu, DRM_IOCTL_TRIGA_BO_CREATE, &(struct drm_triga_bo_create){ 1 } },
		{ &npu, DRM_IOCTL_TRIGA_BO_SYNC,
		  &(struct drm_triga_bo_sync){ make_buffer(&npu, 1).handle, 1, 0, 1 } },
		{ &npu, DRM_IOCTL_TRIGA_PROGRAM_CREATE, &program },
		{ &npu, DRM_IOCTL_TRIGA_QUEUE_CREATE, &(struct drm_triga_queue_create){ 0 } },
		{ &npu, DRM_IOCTL_TRIGA_QUEUE_QUERY, &(struct drm_triga_queue_query){ npu.queue } },
		{ &npu, DRM_IOCTL_TRIGA_SUBMIT,
		  &(struct drm_triga_submit){ npu.queue, make_copy(&npu, 0),
					      SLOTS(&npu.scratch, 0, 1) } },
		{ &npu, DRM_IOCTL_TRIGA_QUEUE_DESTROY,
		  &(struct drm_triga_queue_destroy){ npu.queue } },
	};

	check_longer_structs(_metadata, calls, COUNT(calls), call);
}

TRIGA_TEST(shorter_structs_are_filled_with_zeros)
{
	struct drm_triga_submit job = { npu.queue, make_copy(&npu, 0), SLOTS(&npu.scratch, 0, 1),
					.flags = 1, .job = 77 };
	struct drm_triga_queue_query status = { npu.queue, .finished = 77 };

	EXPECT_EQ(0, call_with_size(&npu, DRM_IOCTL_TRIGA_SUBMIT, &job,
				    offsetof(struct drm_triga_submit, flags)));
	EXPECT_EQ(77, job.job);
	EXPECT_EQ(0, call_with_size(&npu, DRM_IOCTL_TRIGA_QUEUE_QUERY, &status,
				    offsetof(struct drm_triga_queue_query, finished)));
	EXPECT_EQ(1, status.submitted);
	EXPECT_EQ(77, status.finished);
}

/* Each of these would be refused for its last field, if the kernel read that. */
TRIGA_TEST(every_ioctl_takes_a_struct_without_its_last_fields)
{
	struct drm_triga_dev_query query = { .pad = 1 };
	struct drm_triga_bo_create buffer = { 1, .flags = 1 };
	struct drm_triga_program_create program = subject.copy(COPY_BYTES, 0);
	struct drm_triga_queue_create queue = { .flags = 1 };
	struct drm_triga_queue_destroy destroy = { npu.queue, .pad = 1 };
	struct drm_triga_bo_sync sync = { make_buffer(&npu, 1).handle, DRM_TRIGA_SYNC_TO_CPU, 0,
					  1 };

	program.pad = 1;
	EXPECT_EQ(0, call_with_size(&npu, DRM_IOCTL_TRIGA_DEV_QUERY, &query, 20));
	EXPECT_EQ(0, call_with_size(&npu, DRM_IOCTL_TRIGA_BO_CREATE, &buffer, 8));
	EXPECT_EQ(0, call_with_size(&npu, DRM_IOCTL_TRIGA_PROGRAM_CREATE, &program, 28));
	EXPECT_EQ(0, call_with_size(&npu, DRM_IOCTL_TRIGA_QUEUE_CREATE, &queue, 8));
	EXPECT_EQ(0, call_with_size(&npu, DRM_IOCTL_TRIGA_QUEUE_DESTROY, &destroy, 4));
	/* This one is refused, since a size of zero is. */
	EXPECT_EQ(EINVAL, call_with_size(&npu, DRM_IOCTL_TRIGA_BO_SYNC, &sync, 16));
}

TEST_HARNESS_MAIN
