// SPDX-License-Identifier: MIT
/* The core with another vendor's table: that of kmod/mock. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "harness.h"

#define HANG 1
#define NO_START 2

static void load_mock(const char *parameters)
{
	REQUIRE(!load_module("/stack/triga_mock.ko", parameters));
}

TRIGA_TEST(a_bad_table_gets_no_node)
{
	const char *const flaws[] = { "flaw=table", "flaw=name", "flaw=alignment",
				      "flaw=isolation" };

	for (size_t i = 0; i < COUNT(flaws); i++) {
		load_mock(flaws[i]);
		EXPECT_NE(0, access("/sys/bus/platform/devices/triga_mock.0/accel", F_OK));
		EXPECT_EQ(0, unload_module("triga_mock"));
	}
}

TRIGA_TEST(the_devices_own_limits_refuse)
{
	struct drm_triga_binding bindings[3] = { { 0, READ, 32, 1 } };
	struct drm_triga_submit job = { .bindings = ARRAY(bindings, 2) };
	struct client mock;

	load_mock("");
	mock = open_client("mock", 0);
	job.program = make_delay(&mock, 0);
	bindings[0].handle = make_buffer(&mock, 1 << 20).handle;
	EXPECT_EQ(-EINVAL, start_job(&mock, job));
	bindings[0].offset = 64;
	EXPECT_EQ(0, finish(start_job(&mock, job)));
	job.bindings.count = 3;
	EXPECT_EQ(-EINVAL, start_job(&mock, job));
	EXPECT_EQ(EINVAL, CALL(&mock, BO_CREATE, &(struct drm_triga_bo_create){ (1 << 20) + 1 }));
	import_buffer(&mock, make_udmabuf(1 << 20).dmabuf);
	EXPECT_EQ(EINVAL, try_import(&mock, make_udmabuf((1 << 20) + PAGE).dmabuf));
	EXPECT_EQ(0, unload_module("triga_mock"));
}

TRIGA_TEST(the_driver_refuses_a_buffer)
{
	struct client mock;

	load_mock("flaw=map");
	mock = open_client("mock", 0);
	EXPECT_EQ(ENXIO, CALL(&mock, BO_CREATE, &(struct drm_triga_bo_create){ 1 }));
	EXPECT_EQ(ENXIO, try_import(&mock, make_udmabuf(PAGE).dmabuf));
	EXPECT_EQ(0, unload_module("triga_mock"));
}

TRIGA_TEST(engines_run_and_fail_apart)
{
	struct drm_triga_queue_create create = { .engine = 1 };
	struct client first, second;
	uint32_t program;
	int hung;

	load_mock("");
	first = open_client("mock", 0);
	second = first;
	ASSERT_EQ(0, CALL(&first, QUEUE_CREATE, &create));
	second.queue = create.queue;
	program = make_delay(&first, 0);
	hung = start(&first, program, NULL, HANG);
	EXPECT_EQ(0, finish(start(&second, program, NULL, 0)));
	EXPECT_EQ(EIO, finish(start(&second, program, NULL, NO_START)));
	EXPECT_FALSE(is_readable(hung, 0));
	EXPECT_EQ(0, engine_of(&first).resets);
	EXPECT_EQ(0, unload_module("triga_mock"));
	EXPECT_EQ(ENODEV, finish(hung));
}

/* A page whose first reader is held up until the device is gone. */
struct trap {
	int faults;
	void *page;
	uint8_t content[PAGE];
};

static void *unplug_at_fault(void *context)
{
	struct trap *trap = context;
	struct uffdio_copy copy = { (uintptr_t)trap->page, (uintptr_t)trap->content, PAGE };
	struct uffd_msg fault;

	REQUIRE(read(trap->faults, &fault, sizeof(fault)) == sizeof(fault));
	REQUIRE(!unload_module("triga_mock"));
	REQUIRE(!ioctl(trap->faults, UFFDIO_COPY, &copy));
	return NULL;
}

static pthread_t set_trap(struct trap *trap)
{
	struct uffdio_register range = { .mode = UFFDIO_REGISTER_MODE_MISSING };
	pthread_t thread;

	trap->faults = syscall(SYS_userfaultfd, O_CLOEXEC);
	trap->page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	range.range = (struct uffdio_range){ (uintptr_t)trap->page, PAGE };
	REQUIRE(!ioctl(trap->faults, UFFDIO_API, &(struct uffdio_api){ UFFD_API }));
	REQUIRE(!ioctl(trap->faults, UFFDIO_REGISTER, &range));
	REQUIRE(!pthread_create(&thread, NULL, unplug_at_fault, trap));
	return thread;
}

TRIGA_TEST(program_create_refuses_if_the_device_goes_meanwhile)
{
	struct drm_triga_program_create create = { .size = PAGE };
	static struct trap trap;
	struct client mock;
	pthread_t thread;

	load_mock("");
	mock = open_client("mock", 0);
	create.commands = (uintptr_t)trap.content;
	EXPECT_EQ(0, CALL(&mock, PROGRAM_CREATE, &create));
	thread = set_trap(&trap);
	create.commands = (uintptr_t)trap.page;
	EXPECT_EQ(ENODEV, CALL(&mock, PROGRAM_CREATE, &create));
	pthread_join(thread, NULL);
}

TRIGA_TEST(submit_refuses_if_the_device_goes_meanwhile)
{
	static struct trap trap;
	struct drm_triga_submit job = { .bindings = { (uintptr_t)trap.content, 1, PAGE } };
	struct client mock;
	pthread_t thread;

	load_mock("");
	mock = open_client("mock", 0);
	job.program = make_delay(&mock, 0);
	EXPECT_EQ(0, finish(start_job(&mock, job)));
	thread = set_trap(&trap);
	job.bindings.pointer = (uintptr_t)trap.page;
	EXPECT_EQ(-ENODEV, start_job(&mock, job));
	pthread_join(thread, NULL);
}

TEST_HARNESS_MAIN
