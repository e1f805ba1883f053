/* SPDX-License-Identifier: MIT */
/* A wrapped driver, and the entries that stand in for its own. */
#ifndef KIT_DRIVER_H
#define KIT_DRIVER_H

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <triga/kit.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

struct driver {
	char name[32];
	struct triga_kit_driver form; /* no alignment is 0 */
	struct triga_device_ops own; /* as the vendor gave it */
	struct triga_scheme scheme; /* all zeros if it has none */
	struct triga_device_ops table; /* for the library */
};

struct backend {
	const struct driver *driver;
	void *handle;
	const struct triga_target *target; /* in place of @handle, ahead of time */
};

static inline int fail_no_memory(void)
{
	triga_fail(-ENOMEM, "out of memory");
	return -ENOMEM;
}

static inline uint64_t align_up(uint64_t bytes, uint64_t alignment)
{
	return (bytes + alignment - 1) & ~(alignment - 1);
}

/* wrap.c. The library asks only for a @name that it has from the kit. */
const struct driver *driver_find(const char *name);
int backend_supports(void *backend, const struct triga_node *node, struct triga_cost *cost);

/* scheme.c: decline a node on bytes that breaks the driver's quantisation scheme. */
int scheme_check(const struct driver *driver, const struct triga_node *node);

#endif
