/* SPDX-License-Identifier: MIT */
/*
 * A container: the user nobody, no environment, and a read-only root that has only the system's
 * libraries, Triga with one device's plug-in, /data, and what is asked for here.
 */
#ifndef TRIGA_TEST_JAIL_H
#define TRIGA_TEST_JAIL_H

#include "../programs.h"

#define JAIL_GROUP 4321 /* "render" in there */
#define JAIL_TRIGA "/app/bin/triga"
#define JAIL_DATA "/tmp/jail-data" /* /data in there */
#define JAIL_MODEL "/data/tiny.onnx"

struct jail {
	const char *device; /* NULL for none but the CPU */
	const char *node;
	bool only_root; /* may open the node; otherwise its group may */
	bool in_group;
	bool nodev;
	bool proc, sys, modules, vulkan_drivers;
	bool volume; /* /data/out can be written, as /out */
	const char *variable; /* NAME=VALUE */
};

/* Fill JAIL_DATA. */
void jail_prepare(void);

/* For a child, which is never to leave it. */
void jail_enter(const struct jail *jail);

/* Its path, which changes as modules come and go. It is valid until the next call. */
const char *npu_node(void);

#endif
