/* SPDX-License-Identifier: MIT */
/* A client of the kernel driver. Only the device's name in node.c is particular to it. */
#ifndef NODE_H
#define NODE_H

#include <triga/device.h>

#include "triga_accel.h"

/* One session's. It is used by one thread at a time. */
struct client {
	int fd;
	int priority;
	uint32_t queue; /* 0 after a failure has banned it */
	uint32_t syncobj;
	struct drm_triga_device_info device;
	struct drm_triga_limits limits;
};

/* All zeros is no buffer. */
struct buffer {
	uint32_t handle;
	size_t bytes;
	char *data;
};

/* Unless they say otherwise, these return 0, or a negative errno with a message. */
int client_open(struct client *client, unsigned int index);
void client_close(const struct client *client);
int client_make_queue(struct client *client);

/* Returns the fd of a new dma-buf. */
int client_allocate(const struct client *client, uint64_t bytes);

/* All imports of one dma-buf get the same handle, and one close ends them all. */
int client_import(const struct client *client, int dmabuf, uint32_t *handle);
void client_close_handle(const struct client *client, uint32_t handle);

int client_load(const struct client *client, const void *commands, size_t bytes,
		const struct drm_triga_relocation *relocations, size_t count, uint32_t *program);

/* Run a job and wait for it. The CPU shares the bindings from @first_shared on. */
int client_run(struct client *client, uint32_t program, const struct drm_triga_binding *bindings,
	       size_t count, size_t first_shared, uint64_t tag);
int client_sync(const struct client *client, const struct drm_triga_binding *range,
		uint32_t direction);

/* Does nothing if the buffer is there already. */
int buffer_create(const struct client *client, uint64_t bytes, struct buffer *buffer);
void buffer_destroy(const struct client *client, const struct buffer *buffer);

#endif
