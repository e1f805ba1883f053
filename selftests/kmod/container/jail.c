// SPDX-License-Identifier: MIT
#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../../common/tiny_onnx.h"
#include "../npu.h"
#include "jail.h"

#define ROOT "/tmp/jail"

void jail_prepare(void)
{
	size_t bytes;
	void *model = tiny_onnx_bytes(&bytes);

	umask(022);
	mkdir(ROOT, 0755);
	mkdir(JAIL_DATA, 0755);
	mkdir(JAIL_DATA "/out", 0755);
	REQUIRE(!chown(JAIL_DATA "/out", NOBODY, NOBODY));
	REQUIRE(write_file(JAIL_DATA "/tiny.onnx", model, bytes) > 0);
	free(model);
}

const char *npu_node(void)
{
	static char path[64];
	int fd = find_node("refnpu");
	char link[64];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	memset(path, 0, sizeof(path));
	REQUIRE(readlink(link, path, sizeof(path) - 1) > 0);
	close(fd);
	return path;
}

/* Where @path will be, with the folders above it made. */
static const char *place(const char *path)
{
	static char inside[PATH_MAX];

	snprintf(inside, sizeof(inside), ROOT "%s", path);
	for (char *slash = inside + strlen(ROOT); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(inside, 0755);
		*slash = '/';
	}
	return inside;
}

static void share(const char *outside, const char *path)
{
	const char *inside = place(path);
	struct stat status;

	REQUIRE(!stat(outside, &status));
	REQUIRE(S_ISDIR(status.st_mode) ? !mkdir(inside, 0755) : !mknod(inside, S_IFREG, 0));
	REQUIRE(!mount(outside, inside, NULL, MS_BIND, NULL));
	REQUIRE(!mount(NULL, inside, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL));
}

static void share_built(const char *name)
{
	char path[128];

	snprintf(path, sizeof(path), "/app/%s", name);
	share(built(name), path);
}

static void add_node(const struct jail *jail)
{
	const char *inside = place(jail->node);
	struct stat status;

	REQUIRE(!stat(jail->node, &status) && !mknod(inside, S_IFCHR | 0600, status.st_rdev));
	REQUIRE(jail->only_root || (!chown(inside, 0, JAIL_GROUP) && !chmod(inside, 0660)));
}

static void furnish(const struct jail *jail)
{
	char text[64];

	share("/lib/x86_64-linux-gnu", "/lib/x86_64-linux-gnu");
	share("/lib64/ld-linux-x86-64.so.2", "/lib64/ld-linux-x86-64.so.2");
	REQUIRE(!symlink("../lib", place("/usr/lib")));
	share(JAIL_DATA, "/data");
	share_built("bin/triga");
	share_built("lib/libtriga.so.0");
	share_built("lib/triga/import-onnx.so");
	snprintf(text, sizeof(text), "lib/triga/device-%s.so", jail->device ?: "");
	if (jail->device)
		share_built(text);
	snprintf(text, sizeof(text), "render:x:%d:\n", JAIL_GROUP);
	write_text(place("/etc/group"), text);
	if (jail->node)
		add_node(jail);
	if (jail->volume)
		REQUIRE(!mkdir(place("/out"), 0755) &&
			!mount(JAIL_DATA "/out", place("/out"), NULL, MS_BIND, NULL));
	if (jail->proc)
		share("/proc", "/proc");
	if (jail->sys)
		share("/sys", "/sys");
	if (jail->modules)
		share("/lib/modules", "/lib/modules");
	if (jail->vulkan_drivers)
		share("/usr/share/vulkan/icd.d/lvp_icd.x86_64.json",
		      "/usr/share/vulkan/icd.d/lvp.json");
}

void jail_enter(const struct jail *jail)
{
	REQUIRE(!unshare(CLONE_NEWNS) && !mount("", "/", NULL, MS_REC | MS_PRIVATE, NULL));
	REQUIRE(!mount("tmpfs", ROOT, "tmpfs", 0, "mode=755"));
	furnish(jail);
	REQUIRE(!mount(NULL, ROOT, NULL, MS_REMOUNT | MS_RDONLY | (jail->nodev ? MS_NODEV : 0),
		       NULL));
	REQUIRE(!chroot(ROOT) && !chdir("/") && !clearenv());
	become_nobody(jail->in_group ? JAIL_GROUP : 0);
	REQUIRE(mkdir("/data/new", 0700) && errno == EROFS);

	/* The dynamic linker needs /proc to find a library by the program's own place. */
	if (!jail->proc)
		setenv("LD_LIBRARY_PATH", "/app/lib", 1);
	if (jail->variable)
		putenv((char *)jail->variable);
}
