// SPDX-License-Identifier: MIT
/* Runtime suspend, unplug and unbinding. */
#include <libgen.h>
#include <limits.h>
#include <linux/dma-buf.h>

#include "harness.h"

/* The device's link to it goes with the binding. */
static char driver_folder[PATH_MAX];

static void tell_driver(const char *file)
{
	char path[PATH_MAX + 64], device[PATH_MAX];

	REQUIRE(realpath(subject_file("."), device));
	snprintf(path, sizeof(path), "%s/%s", driver_folder, file);
	write_text(path, basename(device));
}

static void unbind_driver(void)
{
	REQUIRE(realpath(subject_file("driver"), driver_folder));
	tell_driver("unbind");
}

static void bind_driver(void)
{
	tell_driver("bind");
}

TRIGA_TEST(an_idle_device_sleeps_and_a_job_wakes_it)
{
	uint32_t delay = make_copy(&npu, 0);
	struct gate gate;
	int waiting;

	EVENTUALLY(subject_is_suspended());
	gate = make_gate();
	waiting = start_copy_after(&npu, delay, NULL, gate.sync_file);
	sleep_ms(2500);
	EXPECT_FALSE(subject_is_suspended());
	open_gate(&gate);
	EXPECT_EQ(0, finish(waiting));
	EVENTUALLY(subject_is_suspended());
	EXPECT_TRUE(copies(&npu));
}

TRIGA_TEST(unplug_mid_job)
{
	struct buffer buffer = make_pair(&npu, 42);
	struct client other = open_subject(0), third = open_subject(0), fresh;
	int dmabuf = export_buffer(&npu, buffer.handle), jobs[4];
	uint32_t program = make_copy(&npu, 20000000);
	struct buffer adopted = buffer;
	struct gate gate;

	import_if_reachable(&npu, make_udmabuf(page_size()).dmabuf);
	jobs[0] = start_copy(&npu, program, &buffer, 0);
	wait_until_busy(&npu);
	jobs[1] = start_copy(&npu, program, &buffer, 0);
	jobs[2] = start_copy(&other, make_copy(&other, 0), NULL, 0);
	gate = make_gate();
	jobs[3] = start_copy_after(&third, make_copy(&third, 0), NULL, gate.sync_file);
	(subject.unplug ?: unbind_driver)();

	/* All have ended already, with the gate still shut. */
	for (size_t i = 0; i < COUNT(jobs); i++) {
		EXPECT_TRUE(is_readable(jobs[i], 0));
		EXPECT_EQ(ENODEV, finish(dup(jobs[i])));
	}
	open_gate(&gate);
	for (int number = DRM_TRIGA_DEV_QUERY; number <= DRM_TRIGA_TURN_END; number++)
		EXPECT_EQ(ENODEV, call(&npu, DRM_IO(DRM_COMMAND_BASE + number), NULL));
	sync_dmabuf(dmabuf, DMA_BUF_SYNC_START | DMA_BUF_SYNC_READ);
	EXPECT_EQ(42, buffer.words[0]);

	/* The old device's memory serves the new one, and its fences outlive its files. */
	(subject.replug ?: bind_driver)();
	close_subject(&other);
	close_subject(&third);
	fresh = open_subject(0);
	adopted.handle = import_if_reachable(&fresh, dmabuf);
	if (!adopted.handle)
		adopted = make_pair(&fresh, 0);
	write_slot(&fresh, &adopted, 0, 43);
	EXPECT_EQ(0, finish(start_copy_after(&fresh, make_copy(&fresh, 0), &adopted, jobs[0])));
	EXPECT_EQ(43, read_slot(&fresh, &adopted, 1));
	EXPECT_EQ(ENODEV, finish(jobs[2]));
}

/* Does all that a client does, until the device is gone. */
static void churn(struct client *client, int started)
{
	int dmabuf = make_udmabuf(page_size()).dmabuf;

	REQUIRE(write(started, "", 1) == 1);
	do {
		struct drm_triga_program_create program = subject.copy(COPY_BYTES, 0);
		struct drm_triga_bo_create buffer = { page_size() };
		struct drm_triga_queue_create queue = { 0 };
		struct drm_triga_binding bindings[] = { { 0, READ, 0, COPY_BYTES },
							{ 0, WRITE, 0, COPY_BYTES } };
		struct drm_triga_submit job = { .bindings = ARRAY(bindings, 2) };

		CALL(client, BO_CREATE, &buffer);
		CALL(client, PROGRAM_CREATE, &program);
		CALL(client, QUEUE_CREATE, &queue);
		bindings[0].handle = buffer.handle;
		if (drmPrimeFDToHandle(client->fd, dmabuf, &bindings[1].handle))
			bindings[1].handle = client->scratch.handle;
		job.queue = queue.queue;
		job.program = program.handle;
		for (int i = 0; i < 3; i++)
			CALL(client, SUBMIT, &job);
		CALL(client, QUEUE_DESTROY, &(struct drm_triga_queue_destroy){ queue.queue });
		if (bindings[1].handle != client->scratch.handle)
			drmCloseBufferHandle(client->fd, bindings[1].handle);
		drmCloseBufferHandle(client->fd, program.handle);
		drmCloseBufferHandle(client->fd, buffer.handle);
	} while (CALL(client, DEV_QUERY, &(struct drm_triga_dev_query){ 0 }) != ENODEV);
	_exit(0);
}

TRIGA_TEST(unbinding_races_with_clients)
{
	int started[2];
	char byte;

	ASSERT_EQ(0, pipe(started));
	for (int round = 0; round < 6; round++) {
		pid_t children[3];

		for (size_t i = 0; i < COUNT(children); i++) {
			struct client client = open_subject(0);

			children[i] = start_child();
			if (!children[i])
				churn(&client, started[1]);
			close_subject(&client);
			ASSERT_EQ(1, read(started[0], &byte, 1));
		}
		sleep_ms(37 * round);
		unbind_driver();
		for (size_t i = 0; i < COUNT(children); i++)
			EXPECT_TRUE(child_succeeds(children[i]));
		bind_driver();
	}
	npu = open_subject(0);
	EXPECT_TRUE(copies(&npu));
}

TEST_HARNESS_MAIN
