// SPDX-License-Identifier: MIT
/* Probe, firmware, runtime suspend, unplug and unloading. */
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <sys/klog.h>

#include "harness.h"
#include "refnpu_mailbox.h"

#define DRIVER_FILE(name) "/sys/bus/pci/drivers/triga_refnpu/" name
#define FIRMWARE "/stack/firmware/" REFNPU_FIRMWARE_FILE
#define SYSLOG_READ_AND_CLEAR 4

static bool kernel_logged(const char *text)
{
	static char log[1 << 17];
	int length = klogctl(SYSLOG_READ_AND_CLEAR, log, sizeof(log) - 1);

	REQUIRE(length >= 0);
	log[length] = '\0';
	return strstr(log, text);
}

static int bind_error(const char *address)
{
	ssize_t written = write_file(DRIVER_FILE("bind"), address, strlen(address));

	return written < 0 ? (int)-written : 0;
}

static bool a_new_client_works(void)
{
	struct client client = open_client("refnpu", 0);
	bool right = works(&client);

	close(client.fd);
	return right;
}

TRIGA_TEST(another_ivshmem_device_is_left_alone)
{
	ASSERT_TRUE(file_has("/sys/bus/pci/devices/0000:00:02.0/device", "0x1110"));
	EXPECT_EQ(ENODEV, bind_error("0000:00:02.0"));
	EXPECT_TRUE(file_has("/sys/bus/pci/devices/0000:00:02.0/enable", "0"));
}

TRIGA_TEST(the_wrong_firmware_is_refused)
{
	static union {
		struct refnpu_firmware_header header;
		char bytes[REFNPU_FIRMWARE_BYTES];
	} good, bad;
	ssize_t size = read_file(FIRMWARE, good.bytes, sizeof(good));
	const ssize_t cuts[] = { 4, size - 4 };

	write_text(DRIVER_FILE("unbind"), NPU_ADDRESS);
	bad = good;
	bad.header.interface++;
	write_file(FIRMWARE, &bad, size);
	EXPECT_EQ(EPROTO, bind_error(NPU_ADDRESS));
	EXPECT_TRUE(kernel_logged("refnpu.bin has interface 2, but this driver has 1"));

	bad = good;
	bad.header.magic++;
	write_file(FIRMWARE, &bad, size);
	EXPECT_EQ(ENOEXEC, bind_error(NPU_ADDRESS));
	for (size_t i = 0; i < COUNT(cuts); i++) {
		write_file(FIRMWARE, &good, cuts[i]);
		EXPECT_EQ(ENOEXEC, bind_error(NPU_ADDRESS));
	}
	EXPECT_TRUE(kernel_logged("refnpu.bin is not a whole firmware image"));

	bad = good;
	memset(bad.bytes + sizeof(bad.header), 0, size - sizeof(bad.header));
	write_file(FIRMWARE, &bad, size);
	EXPECT_EQ(EIO, bind_error(NPU_ADDRESS));
	EXPECT_TRUE(kernel_logged("the firmware did not start"));

	unlink(FIRMWARE);
	EXPECT_EQ(ENOENT, bind_error(NPU_ADDRESS));
	EXPECT_EQ(-1, find_node("refnpu"));

	write_file(FIRMWARE, &good, size);
	ASSERT_EQ(0, bind_error(NPU_ADDRESS));
	EXPECT_TRUE(a_new_client_works());
}

static void bind_with_firmware(const void *image, size_t size)
{
	write_text(DRIVER_FILE("unbind"), NPU_ADDRESS);
	REQUIRE(write_file(FIRMWARE, image, size) > 0 && !bind_error(NPU_ADDRESS));
}

TRIGA_TEST(firmware_that_falls_silent_is_noticed_before_the_timeout)
{
	static char good[REFNPU_FIRMWARE_BYTES], stuck[REFNPU_FIRMWARE_BYTES];
	const uint32_t sleep = 0x10500073, spin = 0x6f; /* RISC-V's `wfi` and `j .` */
	ssize_t size = read_file(FIRMWARE, good, sizeof(good));
	char *instruction;

	memcpy(stuck, good, sizeof(good));
	while ((instruction = memmem(stuck, size, &sleep, sizeof(sleep))))
		memcpy(instruction, &spin, sizeof(spin));
	bind_with_firmware(stuck, size);
	npu = open_client("refnpu", 0);
	EXPECT_EQ(EIO, finish(start(&npu, make_delay(&npu, 1000000), NULL, 0)));
	EXPECT_EQ(REFNPU_FAULT_FIRMWARE, REFNPU_DETAIL_FAULT(status_of(&npu).detail));
	EXPECT_EQ(1, engine_of(&npu).resets);
	bind_with_firmware(good, size);
	EXPECT_TRUE(a_new_client_works());
}

static bool is_suspended(void)
{
	return file_has(NPU_FILE("power/runtime_status"), "suspended");
}

TRIGA_TEST(an_idle_device_sleeps_and_a_job_wakes_it)
{
	uint32_t delay = make_delay(&npu, 0);
	struct gate gate;
	int waiting;

	EVENTUALLY(is_suspended());
	gate = make_gate();
	waiting = start_after(&npu, delay, NULL, gate.sync_file);
	sleep_ms(2500);
	EXPECT_FALSE(is_suspended());
	open_gate(&gate);
	EXPECT_EQ(0, finish(waiting));
	EVENTUALLY(is_suspended());
	EXPECT_TRUE(works(&npu));
}

TRIGA_TEST(submit_refuses_if_the_device_does_not_wake)
{
	uint32_t delay = make_delay(&npu, 0);

	ASSERT_EQ(0,
		  finish(start(&npu, delay, NULL, REFNPU_INJECT_TAG(REFNPU_INJECT_BOOT_FAILURE))));
	EVENTUALLY(is_suspended());
	EXPECT_EQ(-EIO, start(&npu, delay, NULL, 0));
	EXPECT_TRUE(works(&npu));
	EVENTUALLY(is_suspended());
}

TRIGA_TEST(unplug_mid_job)
{
	struct buffer buffer = make_buffer(&npu, PAGE);
	struct client other = open_client("refnpu", 0), third = open_client("refnpu", 0), fresh;
	int dmabuf = export_buffer(&npu, buffer.handle), jobs[4];
	uint32_t program = make_writer(&npu, 20000000, 1);
	struct buffer adopted = { .size = PAGE };
	struct gate gate;

	import_buffer(&npu, make_udmabuf(PAGE).dmabuf);
	buffer.words[0] = 42;
	jobs[0] = start(&npu, program, &buffer, 0);
	wait_until_busy(&npu);
	jobs[1] = start(&npu, program, &buffer, 0);
	jobs[2] = start(&other, make_delay(&other, 0), NULL, 0);
	gate = make_gate();
	jobs[3] = start_after(&third, make_delay(&third, 0), NULL, gate.sync_file);
	write_text(NPU_FILE("remove"), "1");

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
	write_text("/sys/bus/pci/rescan", "1");
	close(other.fd);
	close(third.fd);
	fresh = open_client("refnpu", 0);
	adopted.handle = import_buffer(&fresh, dmabuf);
	EXPECT_EQ(0, finish(start_after(&fresh, make_writer(&fresh, 0, 43), &adopted, jobs[0])));
	EXPECT_EQ(43, buffer.words[0]);
	EXPECT_EQ(ENODEV, finish(jobs[2]));
}

/* Does all that a client does, until the device is gone. */
static void churn(struct client *client, int started)
{
	struct refnpu_command fill = npu_fill(npu_words(REFNPU_BINDING(0), 0, 1), 1);
	int dmabuf = make_udmabuf(PAGE).dmabuf;

	REQUIRE(write(started, "", 1) == 1);
	do {
		struct drm_triga_program_create program = { (uintptr_t)&fill, sizeof(fill) };
		struct drm_triga_bo_create buffer = { PAGE };
		struct drm_triga_queue_create queue = { 0 };
		struct drm_triga_binding binding = { 0, WRITE, 0, PAGE };
		struct drm_triga_submit job = { .bindings = ARRAY(&binding, 1) };

		CALL(client, BO_CREATE, &buffer);
		CALL(client, PROGRAM_CREATE, &program);
		CALL(client, QUEUE_CREATE, &queue);
		drmPrimeFDToHandle(client->fd, dmabuf, &binding.handle);
		job.queue = queue.queue;
		job.program = program.handle;
		for (int i = 0; i < 3; i++)
			CALL(client, SUBMIT, &job);
		CALL(client, QUEUE_DESTROY, &(struct drm_triga_queue_destroy){ queue.queue });
		drmCloseBufferHandle(client->fd, binding.handle);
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
			struct client client = open_client("refnpu", 0);

			children[i] = start_child();
			if (!children[i])
				churn(&client, started[1]);
			close(client.fd);
			ASSERT_EQ(1, read(started[0], &byte, 1));
		}
		sleep_ms(37 * round);
		write_text(DRIVER_FILE("unbind"), NPU_ADDRESS);
		for (size_t i = 0; i < COUNT(children); i++)
			EXPECT_TRUE(child_succeeds(children[i]));
		ASSERT_EQ(0, bind_error(NPU_ADDRESS));
	}
	EXPECT_TRUE(a_new_client_works());
}

TRIGA_TEST(gpu_queues_have_an_engine_for_each_gpu)
{
	struct drm_triga_queue_create create = { .engine = 1 };
	uint64_t turn = 0;

	EXPECT_EQ(EAGAIN, unload_module("triga_gpuq"));
	close(gpu.fd);
	EVENTUALLY(!unload_module("triga_gpuq"));
	EXPECT_EQ(EINVAL, load_module("/stack/triga_gpuq.ko", "gpus=9"));
	ASSERT_EQ(0, load_module("/stack/triga_gpuq.ko", "gpus=2"));
	gpu = open_client("gpuq", 0);
	EXPECT_EQ(0, begin_turn(&gpu, 0, 0, &turn));
	ASSERT_EQ(0, CALL(&gpu, QUEUE_CREATE, &create));
	gpu.queue = create.queue;
	EXPECT_EQ(0, begin_turn(&gpu, 0, 1, &turn));
	EXPECT_LT(0, fdinfo(&gpu, "drm-engine-gpu1"));
}

/* A leaked job, fence, buffer or file of any earlier test would pin the core. */
TRIGA_TEST(the_modules_unload_and_load_again)
{
	int job = start(&npu, make_delay(&npu, 20000000), NULL, 0);

	close(gpu.fd);
	wait_until_busy(&npu);
	ASSERT_EQ(0, unload_module("triga_refnpu"));
	EVENTUALLY(!unload_module("triga_gpuq"));
	close(npu.fd);
	EXPECT_EQ(EAGAIN, unload_module("triga"));
	EXPECT_EQ(ENODEV, finish(job));
	EVENTUALLY(!unload_module("triga"));

	ASSERT_EQ(0, load_module("/stack/triga.ko", ""));
	ASSERT_EQ(0, load_module("/stack/triga_refnpu.ko", ""));
	ASSERT_EQ(0, load_module("/stack/triga_gpuq.ko", ""));
	EXPECT_TRUE(a_new_client_works());
}

TEST_HARNESS_MAIN
