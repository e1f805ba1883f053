// SPDX-License-Identifier: MIT
/* The library and the command with render nodes, as on a kernel without DRM_ACCEL. */
#include <sys/inotify.h>

#include "container/jail.h"
#include "harness.h"

#define OTHER_NODE "/dev/dri/renderD128" /* vgem's */
#define MODEL (JAIL_DATA "/tiny.onnx")
#define SHAPE "--shape", "x=1x48x1x4"
#define TRACE "/tmp/render-trace.json"

static struct jail jail;

static void enter(void)
{
	jail_enter(&jail);
}

static void reload_modules(const char *parameters)
{
	close(npu.fd);
	close(gpu.fd);
	EVENTUALLY(!unload_module("triga_refnpu"));
	EVENTUALLY(!unload_module("triga_gpuq"));
	EVENTUALLY(!unload_module("triga"));
	REQUIRE(!load_module("/stack/triga.ko", parameters));
	REQUIRE(!load_module("/stack/triga_refnpu.ko", ""));
	REQUIRE(!load_module("/stack/triga_gpuq.ko", ""));
	reset_parameters();
	npu = open_client("refnpu", 0);
	gpu = open_client("gpuq", 0);
}

static int watch_for_open(const char *path)
{
	int watch = inotify_init1(IN_CLOEXEC);

	REQUIRE(inotify_add_watch(watch, path, IN_OPEN) >= 0);
	return watch;
}

static void check_users(struct __test_metadata *_metadata)
{
	int ours = watch_for_open(npu_node()), other = watch_for_open(OTHER_NODE);
	const char *triga = built("bin/triga"), *name = strrchr(npu_node(), '/') + 1;
	struct outcome outcome;

	outcome = RUN(triga, "trace", "-o", TRACE, "--", triga, "bench", MODEL, SHAPE, "--runs=1",
		      "--devices", "npu", "--precision=low", "--mix=force");
	EXPECT_TRUE(ended_with(outcome, 0, ""));
	EXPECT_LT(0, engine_of(&npu).jobs);
	if (!access("/sys/kernel/btf/triga", F_OK))
		EXPECT_EQ(0, RUN("grep", "-q", name, TRACE).status);

	outcome = RUN(triga, "top", "--samples=1", "--interval-ms=1");
	EXPECT_TRUE(ended_with(outcome, 0, name));
	EXPECT_TRUE(has_text(outcome.output, "triga_refnpu") &&
		    has_text(outcome.output, "triga_gpuq"));
	EXPECT_TRUE(is_readable(ours, 0));
	EXPECT_FALSE(is_readable(other, 0));
}

static struct outcome list(void)
{
	return RUN_AFTER(enter, JAIL_TRIGA, "devices", "--json");
}

static void check_reasons(struct __test_metadata *_metadata)
{
	char cause[128];

	jail = (struct jail){ "npu", npu_node(), .in_group = true, .proc = true };
	EXPECT_TRUE(ended_with(list(), 0, "\"the reference NPU\""));
	jail.sys = true;
	EXPECT_TRUE(ended_with(list(), 0, "\"the reference NPU\""));
	EXPECT_TRUE(ended_with(RUN_AFTER(enter, JAIL_TRIGA, "plan", JAIL_MODEL, SHAPE,
					 "--precision=low", "--mix=force", "--devices", "auto"),
			       0, "npu"));

	jail.in_group = false;
	snprintf(cause, sizeof(cause), "no permission to open %s; run", jail.node);
	EXPECT_TRUE(ended_with(list(), 0, cause));

	/* It is no GPU's node, so the GPU's plug-in does not blame it. */
	jail.device = "vulkan";
	EXPECT_TRUE(ended_with(list(), 0, OTHER_NODE " is not there"));

	snprintf(cause, sizeof(cause), "%s is not there; give a container --device", jail.node);
	jail.device = "npu";
	jail.node = OTHER_NODE;
	EXPECT_TRUE(ended_with(list(), 0, cause));
}

/* One test, since the modules must be put back whatever fails. */
TRIGA_TEST(ours_are_found_and_others_left_alone)
{
	jail_prepare();
	reload_modules("render_node=1");
	EXPECT_NE(0, access("/dev/accel", F_OK));
	EXPECT_TRUE(has_text(npu_node(), "/dev/dri/renderD"));
	check_users(_metadata);
	check_reasons(_metadata);
	reload_modules("");
}

TEST_HARNESS_MAIN
