// SPDX-License-Identifier: MIT
/* Structs that are shorter or longer than the kernel's, and 32-bit callers. */
#include <drm.h>

/* A struct with no hidden padding has the same layout where 64-bit fields align to 4 bytes. */
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"
#include "triga_accel.h"
#pragma GCC diagnostic pop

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

/* The request of a program whose struct has @size bytes. */
static unsigned long resized(unsigned long request, size_t size)
{
	return _IOC(_IOC_DIR(request), _IOC_TYPE(request), _IOC_NR(request), size);
}

static int call_with_size(const struct client *client, unsigned long request, void *argument,
			  size_t size)
{
	return call(client, resized(request, size), argument);
}

static void check_longer_structs(struct __test_metadata *_metadata,
				 int (*enter)(const struct client *, unsigned long, void *))
{
	struct refnpu_command delay = npu_delay(0);
	const struct {
		struct client *client;
		unsigned long request;
		const void *valid;
	} calls[] = {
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

	for (size_t i = 0; i < COUNT(calls); i++) {
		static char longer[200];
		unsigned long request = resized(calls[i].request, sizeof(longer));
		size_t known = _IOC_SIZE(calls[i].request);

		memset(longer, 0, sizeof(longer));
		memcpy(longer, calls[i].valid, known);
		EXPECT_EQ(EFAULT, enter(calls[i].client, calls[i].request, (void *)NOWHERE));
		EXPECT_EQ(EFAULT, enter(calls[i].client, request, (void *)NOWHERE));
		for (size_t at = known; at < sizeof(longer); at += sizeof(longer) - 1 - known) {
			longer[at] = 1;
			EXPECT_EQ(E2BIG, enter(calls[i].client, request, longer));
			longer[at] = 0;
		}
		EXPECT_EQ(0, enter(calls[i].client, request, longer));
	}
	EXPECT_EQ(EINVAL, enter(&npu, DRM_IO(DRM_COMMAND_BASE + DRM_TRIGA_TURN_END + 1), NULL));
	EXPECT_EQ(ENOTTY, enter(&npu, _IOWR('x', DRM_COMMAND_BASE, char[200]), NULL));
}

TRIGA_TEST(longer_structs_work_if_the_rest_is_zero)
{
	check_longer_structs(_metadata, call);
}

TRIGA_TEST(a_32_bit_caller_has_every_ioctl_by_the_same_rules)
{
	check_longer_structs(_metadata, call_32);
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

TRIGA_TEST(shorter_structs_are_filled_with_zeros)
{
	struct drm_triga_submit job = { npu.queue, make_delay(&npu, 0), .flags = 1, .job = 77 };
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
	struct refnpu_command delay = npu_delay(0);
	struct drm_triga_dev_query query = { .pad = 1 };
	struct drm_triga_bo_create buffer = { 1, .flags = 1 };
	struct drm_triga_program_create program = { (uintptr_t)&delay, sizeof(delay), .pad = 1 };
	struct drm_triga_queue_create queue = { .flags = 1 };
	struct drm_triga_queue_destroy destroy = { npu.queue, .pad = 1 };
	struct drm_triga_turn_begin begin = { gpu.queue, .deadline_ns = -1 };
	struct drm_triga_turn_end end = { gpu.queue, 0, 1, .pad = 1 };
	struct drm_triga_bo_sync sync = { make_buffer(&npu, 1).handle, DRM_TRIGA_SYNC_TO_CPU, 0,
					  1 };

	EXPECT_EQ(0, call_with_size(&npu, DRM_IOCTL_TRIGA_DEV_QUERY, &query, 20));
	EXPECT_EQ(0, call_with_size(&npu, DRM_IOCTL_TRIGA_BO_CREATE, &buffer, 8));
	EXPECT_EQ(0, call_with_size(&npu, DRM_IOCTL_TRIGA_PROGRAM_CREATE, &program, 28));
	EXPECT_EQ(0, call_with_size(&npu, DRM_IOCTL_TRIGA_QUEUE_CREATE, &queue, 8));
	EXPECT_EQ(0, call_with_size(&npu, DRM_IOCTL_TRIGA_QUEUE_DESTROY, &destroy, 4));
	EXPECT_EQ(0, call_with_size(&gpu, DRM_IOCTL_TRIGA_TURN_BEGIN, &begin, 16));
	EXPECT_EQ(0, call_with_size(&gpu, DRM_IOCTL_TRIGA_TURN_END, &end, 16));
	/* This one is refused, since a size of zero is. */
	EXPECT_EQ(EINVAL, call_with_size(&npu, DRM_IOCTL_TRIGA_BO_SYNC, &sync, 16));
}

TEST_HARNESS_MAIN
