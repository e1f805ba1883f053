// SPDX-License-Identifier: MIT
/* The reference NPU's probe, firmware and failed wake-up, and unloading the modules. */
#include <fcntl.h>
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
