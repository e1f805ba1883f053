// SPDX-License-Identifier: MIT
/* The system calls of 32-bit programs, and the sizes of the turns' structs. */
#include "conform/sizes.h"
#include "harness.h"

#define I386_IOCTL 54

/* By the entry of 32-bit programs. Only static data, not the stack, is in their reach. */
static int call_32(const struct client *client, unsigned long request, void *argument)
{
	int result = -EOPNOTSUPP;

	REQUIRE((uintptr_t)argument <= UINT32_MAX);
#ifdef __x86_64__
	__asm__ volatile("int $0x80"
			 : "=a"(result)
			 : "0"(I386_IOCTL), "b"(client->fd), "c"(request), "d"(argument)
			 : "r8", "r9", "r10", "r11", "memory");
#endif
	return -result;
}

TRIGA_TEST(a_32_bit_caller_has_every_ioctl_by_the_same_rules)
{
	struct refnpu_command delay = npu_delay(0);
	const struct valid_call calls[] = {
		{ &npu, DRM_IOCTL_TRIGA_DEV_QUERY, &(struct drm_triga_dev_query){ 0 } },
		{ &npu, DRM_IOCTL_TRIGA_BO_CREATE, &(struct drm_triga_bo_create){ 1 } },
		{ &npu, DRM_IOCTL_TRIGA_BO_SYNC,
		  &(struct drm_triga_bo_sync){ make_buffer(&npu, 1).handle, 1, 0, 1 } },
		{ &npu, DRM_IOCTL_TRIGA_PROGRAM_CREATE,
		  &(struct drm_triga_program_create){ (uintptr_t)&delay, sizeof(delay) } },
		{ &npu, DRM_IOCTL_TRIGA_QUEUE_CREATE, &(struct drm_triga_queue_create){ 0 } },
		{ &npu, DRM_IOCTL_TRIGA_QUEUE_QUERY, &(struct drm_triga_queue_query){ npu.queue } },
		{ &npu, DRM_IOCTL_TRIGA_SUBMIT,
		  &(struct drm_triga_submit){ npu.queue, make_delay(&npu, 0) } },
		{ &npu, DRM_IOCTL_TRIGA_QUEUE_DESTROY,
		  &(struct drm_triga_queue_destroy){ npu.queue } },
		{ &gpu, DRM_IOCTL_TRIGA_TURN_BEGIN, &(struct drm_triga_turn_begin){ gpu.queue } },
		{ &gpu, DRM_IOCTL_TRIGA_TURN_END, &(struct drm_triga_turn_end){ gpu.queue, 0, 1 } },
	};

	check_longer_structs(_metadata, calls, COUNT(calls), call_32);
}

TRIGA_TEST(a_32_bit_caller_runs_a_job)
{
	static struct drm_triga_program_create program;
	static struct drm_triga_binding binding;
	static struct drm_syncobj_wait wait;
	static struct drm_triga_sync signal;
	static struct drm_triga_submit job;
	static struct refnpu_command fill;
	struct buffer buffer = make_buffer(&npu, PAGE);

	fill = npu_fill(npu_words(REFNPU_BINDING(0), 0, 1), 42);
	program = (struct drm_triga_program_create){ (uintptr_t)&fill, sizeof(fill) };
	ASSERT_EQ(0, call_32(&npu, DRM_IOCTL_TRIGA_PROGRAM_CREATE, &program));
	binding = whole(&buffer);
	signal.handle = npu.syncobj;
	job = (struct drm_triga_submit){ npu.queue, program.handle, ARRAY(&binding, 1),
					 .signals = ARRAY(&signal, 1) };
	ASSERT_EQ(0, call_32(&npu, DRM_IOCTL_TRIGA_SUBMIT, &job));
	EXPECT_EQ(1, job.job);
	wait = (struct drm_syncobj_wait){ (uintptr_t)&signal.handle, INT64_MAX, 1 };
	ASSERT_EQ(0, call_32(&npu, DRM_IOCTL_SYNCOBJ_WAIT, &wait));
	EXPECT_EQ(42, buffer.words[0]);
}

TRIGA_TEST(longer_structs_of_turns_work_if_the_rest_is_zero)
{
	const struct valid_call calls[] = {
		{ &gpu, DRM_IOCTL_TRIGA_TURN_BEGIN, &(struct drm_triga_turn_begin){ gpu.queue } },
		{ &gpu, DRM_IOCTL_TRIGA_TURN_END, &(struct drm_triga_turn_end){ gpu.queue, 0, 1 } },
	};

	check_longer_structs(_metadata, calls, COUNT(calls), call);
}

/* Each of these would be refused for its last field, if the kernel read that. */
TRIGA_TEST(turns_take_a_struct_without_its_last_fields)
{
	struct drm_triga_turn_begin begin = { gpu.queue, .deadline_ns = -1 };
	struct drm_triga_turn_end end = { gpu.queue, 0, 1, .pad = 1 };

	EXPECT_EQ(0, call_with_size(&gpu, DRM_IOCTL_TRIGA_TURN_BEGIN, &begin, 16));
	EXPECT_EQ(0, call_with_size(&gpu, DRM_IOCTL_TRIGA_TURN_END, &end, 16));
}

TEST_HARNESS_MAIN
