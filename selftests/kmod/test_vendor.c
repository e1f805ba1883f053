// SPDX-License-Identifier: MIT
/* The core with another vendor's table: that of kmod/mock. */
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
	uint32_t handle;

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
	EXPECT_NE(0, drmPrimeFDToHandle(mock.fd, make_udmabuf((1 << 20) + PAGE).dmabuf, &handle));
	EXPECT_EQ(EINVAL, errno);
	EXPECT_EQ(0, unload_module("triga_mock"));
}

TRIGA_TEST(the_driver_refuses_a_buffer)
{
	struct client mock;
	uint32_t handle;

	load_mock("flaw=map");
	mock = open_client("mock", 0);
	EXPECT_EQ(ENXIO, CALL(&mock, BO_CREATE, &(struct drm_triga_bo_create){ 1 }));
	EXPECT_NE(0, drmPrimeFDToHandle(mock.fd, make_udmabuf(PAGE).dmabuf, &handle));
	EXPECT_EQ(ENXIO, errno);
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

TEST_HARNESS_MAIN
