// SPDX-License-Identifier: MIT
/* A GPU's driver leaves out, without a word, a device whose node it cannot open. */
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "driver.h"

int gpu_check_render_nodes(void)
{
	glob_t nodes = { 0 };
	int fd = 0;

	if (glob("{/dev/dri,/sys/class/drm}/renderD*", GLOB_BRACE, NULL, &nodes))
		nodes.gl_pathc = 0;
	/* Backwards, so that the message is of a node that is there, if any is. */
	for (size_t i = nodes.gl_pathc; i--;) {
		const char *name = strrchr(nodes.gl_pathv[i], '/');
		char path[64];

		/* One of triga.ko is no GPU's. */
		snprintf(path, sizeof(path), "/sys/class/drm%s/triga_device", name);
		if (!access(path, F_OK))
			continue;
		snprintf(path, sizeof(path), "/dev/dri%s", name);
		fd = triga_device_open_node(path);
		if (fd >= 0) {
			close(fd);
			break;
		}
	}
	globfree(&nodes);
	return fd < 0 ? fd : 0;
}
