// SPDX-License-Identifier: MIT
/* What the command says of a device that is missing, to a user who is not root. */
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "container/jail.h"
#include "harness.h"
#include "refnpu_mailbox.h"

#define DRIVER_FILE(name) "/sys/bus/pci/drivers/triga_refnpu/" name
#define FIRMWARE "/stack/firmware/" REFNPU_FIRMWARE_FILE
#define CGROUP "/tmp/cgroup"
#define RENDER_NODE "/dev/dri/renderD128"

static struct jail jail;

static void enter(void)
{
	jail_enter(&jail);
}

/* Each test starts with a user who sees all, and may open the NPU. */
static void set_up(void)
{
	jail = (struct jail){ .node = npu_node(), .in_group = true, .sys = true, .proc = true };
	jail.device = "npu";
	jail_prepare();
}

static struct outcome list(void)
{
	return RUN_AFTER(enter, JAIL_TRIGA, "devices", "--json");
}

static bool is_missing(const char *cause)
{
	char start[64];

	snprintf(start, sizeof(start), ": device %s: %.20s", jail.device, cause);
	return ended_with(RUN_AFTER(enter, JAIL_TRIGA, "plan", JAIL_MODEL, "--devices",
				    jail.device),
			  1, start) &&
	       ended_with(list(), 0, cause);
}

static bool is_there(void)
{
	struct outcome outcome = list();

	return ended_with(outcome, 0, "\"the reference NPU\"") &&
	       !strstr(outcome.output, "npu:1") && !strstr(outcome.output, "warning");
}

TRIGA_TEST(a_user_outside_the_group_is_told_to_join_it)
{
	char cause[256];

	set_up();
	EXPECT_TRUE(is_there());
	jail.in_group = false;
	snprintf(
		cause, sizeof(cause),
		"no permission to open %s; run \\\"sudo usermod -aG render $USER\\\" and log in again, or give a container --group-add %d",
		jail.node, JAIL_GROUP);
	EXPECT_TRUE(is_missing(cause));
	jail.sys = false;
	EXPECT_TRUE(ended_with(list(), 0, cause));
	jail.only_root = true;
	EXPECT_TRUE(ended_with(list(), 0, "a udev rule can give it to one, such as render"));
}

TRIGA_TEST(a_container_without_the_node_is_told_to_pass_it_in)
{
	char cause[128];

	set_up();
	snprintf(cause, sizeof(cause), "%s is not there; give a container --device %s", jail.node,
		 jail.node);
	jail.node = NULL;
	EXPECT_TRUE(is_missing(cause));
	jail.sys = false;
	EXPECT_TRUE(ended_with(list(), 0, "no /sys to tell why; give a container --device"));
}

static void enter_cgroup(void)
{
	write_text(CGROUP "/jail/cgroup.procs", "0");
	enter();
}

TRIGA_TEST(a_node_that_is_forbidden_otherwise_is_not_blamed_on_the_group)
{
	set_up();
	jail.nodev = true;
	EXPECT_TRUE(ended_with(list(), 0, "even in its group; a security module or a nodev mount"));

	jail.nodev = false;
	mkdir(CGROUP, 0755);
	ASSERT_EQ(0, mount("cgroup", CGROUP, "cgroup", 0, "devices"));
	ASSERT_EQ(0, mkdir(CGROUP "/jail", 0755));
	write_text(CGROUP "/jail/devices.deny", "c *:* rw");
	EXPECT_TRUE(ended_with(RUN_AFTER(enter_cgroup, JAIL_TRIGA, "devices"), 0,
			       "is not allowed; give a container --device /dev/accel/accel"));
	rmdir(CGROUP "/jail");
	umount(CGROUP);
}

/* The guest has a render node, of vgem. Without a driver for Vulkan, both causes are given. */
TRIGA_TEST(a_gpus_node_is_named_too)
{
	set_up();
	jail.device = "vulkan";
	EXPECT_TRUE(
		ended_with(list(), 0, "; also, " RENDER_NODE " is not there; give a container"));
	jail.node = RENDER_NODE;
	jail.in_group = false;
	jail.vulkan_drivers = true;
	EXPECT_TRUE(ended_with(
		list(), 0,
		"\"vulkan:1\",\n      \"reason\": \"no permission to open " RENDER_NODE));
}

static void bind(void)
{
	write_file(DRIVER_FILE("bind"), NPU_ADDRESS, strlen(NPU_ADDRESS));
}

TRIGA_TEST(what_is_wrong_with_the_firmware_is_named)
{
	static union {
		struct refnpu_firmware_header header;
		char bytes[REFNPU_FIRMWARE_BYTES];
	} good, bad;
	ssize_t size = read_file(FIRMWARE, good.bytes, sizeof(good));

	set_up();
	jail.node = NULL;
	write_text(DRIVER_FILE("unbind"), NPU_ADDRESS);
	EXPECT_TRUE(ended_with(list(), 0, "triga_refnpu is loaded, but is bound to no NPU"));

	unlink(FIRMWARE);
	bind();
	EXPECT_TRUE(is_missing("the firmware triga/refnpu.bin is missing; install firmware-triga"));

	write_file(FIRMWARE, &good, size / 2);
	bind();
	EXPECT_TRUE(ended_with(list(), 0, "refnpu.bin is damaged; reinstall firmware-triga"));

	bad = good;
	bad.header.interface++;
	write_file(FIRMWARE, &bad, size);
	bind();
	EXPECT_TRUE(ended_with(list(), 0, "refnpu.bin is for another version of the module"));

	bad = good;
	memset(bad.bytes + sizeof(bad.header), 0, size - sizeof(bad.header));
	write_file(FIRMWARE, &bad, size);
	bind();
	EXPECT_TRUE(ended_with(list(), 0, "refnpu.bin did not start; reinstall"));

	write_file(FIRMWARE, &good, size);
	bind();
	EXPECT_TRUE(file_has(DRIVER_FILE("probe_error"), "0\n"));
	EXPECT_TRUE(works((struct client[]){ open_client("refnpu", 0) }));
}

/* In this process's own mount namespace, as DKMS would. */
static void install_module(void)
{
	struct utsname system;
	char folder[128];

	REQUIRE(!uname(&system) && !unshare(CLONE_NEWNS));
	REQUIRE(!mount("", "/", NULL, MS_REC | MS_PRIVATE, NULL));
	REQUIRE(!mount("tmpfs", "/lib/modules", "tmpfs", 0, "mode=755"));
	snprintf(folder, sizeof(folder), "/lib/modules/%s/updates/dkms", system.release);
	REQUIRE(!RUN("install", "-D", "-t", folder, "/stack/triga.ko", "/stack/triga_refnpu.ko")
			 .status);
	REQUIRE(!RUN("depmod").status);
}

TRIGA_TEST(a_module_that_is_not_installed_or_not_loaded_is_named)
{
	set_up();
	close(npu.fd);
	EVENTUALLY(!unload_module("triga_refnpu"));
	jail.node = NULL;
	EXPECT_TRUE(ended_with(list(), 0, "triga_refnpu\\\" on the host, which needs triga-dkms"));
	jail.modules = true;
	EXPECT_TRUE(is_missing("the module triga_refnpu is not installed for Linux "));
	install_module();
	EXPECT_TRUE(
		ended_with(list(), 0, "is not loaded; run \\\"sudo modprobe triga_refnpu\\\"\""));
	ASSERT_EQ(0, RUN("modprobe", "triga_refnpu").status);
	jail.node = npu_node();
	EXPECT_TRUE(is_there());
}

TEST_HARNESS_MAIN
