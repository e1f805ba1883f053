// SPDX-License-Identifier: MIT
/*
 * The nodes of triga.ko: accel nodes, or render nodes on a kernel that has none of those. Opening
 * a GPU's render node can power it up, so sysfs is asked, where the module marks its own.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <triga/device.h>

#include "runtime/nodes.h"

#define FIRST_RENDER_NODE 128
#define NODE_COUNT 256
#define MARK "/triga_device"

enum node_owner node_owner(const char *root, const char *path)
{
	struct stat status;
	char mark[PATH_MAX];

	if (!strstr(path, "/renderD") || stat(path, &status))
		return NODE_UNKNOWN;
	snprintf(mark, sizeof(mark), "%s/sys/dev/char/%u:%u" MARK, root, major(status.st_rdev),
		 minor(status.st_rdev));
	if (!access(mark, F_OK))
		return NODE_OF_TRIGA;
	*strrchr(mark, '/') = '\0';
	return access(mark, F_OK) ? NODE_UNKNOWN : NODE_OF_OTHER;
}

int triga_device_next_node(int after, char path[TRIGA_NODE_PATH_BYTES])
{
	for (unsigned int node = after < 0 ? 0 : after + 1U; node < NODE_COUNT; node++) {
		const char *folder = node < FIRST_RENDER_NODE ? "/dev/accel" : "/dev/dri";

		if (node % FIRST_RENDER_NODE == 0 && access(folder, F_OK)) {
			node += FIRST_RENDER_NODE - 1;
			continue;
		}
		snprintf(path, TRIGA_NODE_PATH_BYTES, "%s/%s%u", folder,
			 node < FIRST_RENDER_NODE ? "accel" : "renderD", node);
		if (!access(path, F_OK) && node_owner("", path) != NODE_OF_OTHER)
			return (int)node;
	}
	return -ENOENT;
}
