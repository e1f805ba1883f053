/* SPDX-License-Identifier: MIT */
/* A client of a Triga node. What is not said to return an error ends the test if it fails. */
#ifndef TRIGA_TEST_CLIENT_H
#define TRIGA_TEST_CLIENT_H

#include <stdbool.h>
#include <stddef.h>
#include <xf86drm.h>

#include "system.h"
#include "triga_accel.h"

#define READ DRM_TRIGA_ACCESS_READ
#define WRITE DRM_TRIGA_ACCESS_WRITE
#define ARRAY(elements, count) \
	((struct drm_triga_array){ (uintptr_t)(elements), count, sizeof(*(elements)) })

struct buffer {
	uint32_t handle;
	uint32_t *words;
	size_t size;
};

struct client {
	int fd;
	uint32_t queue;
	uint32_t syncobj;
	uint64_t id;
	struct buffer scratch; /* from open_subject(), for copies whose result nobody reads */
};

/* Returns 0 or an errno. */
int call(const struct client *client, unsigned long request, void *argument);
#define CALL(client, name, argument) call(client, DRM_IOCTL_TRIGA_##name, argument)

/* Returns the open node of the device with this name, or -1. */
int find_node(const char *name);
struct client open_client(const char *name, int priority);
void query_device(const struct client *client, uint32_t type, void *answer, size_t size);
struct drm_triga_device_info info_of(const struct client *client);
struct drm_triga_limits limits_of(const struct client *client);
struct drm_triga_engine_info engine_of(const struct client *client);
struct drm_triga_queue_query status_of(const struct client *client);
uint64_t fdinfo(const struct client *client, const char *key);

uint32_t make_queue(const struct client *client, int priority);
void replace_queue(struct client *client);
uint32_t make_syncobj(const struct client *client);
struct buffer make_buffer(const struct client *client, size_t size);
void free_buffer(const struct client *client, struct buffer *buffer);
int export_buffer(const struct client *client, uint32_t handle);
uint32_t import_buffer(const struct client *client, int dmabuf);
/* Returns 0 or an errno. */
int try_import(const struct client *client, int dmabuf);
void sync_buffer(const struct client *client, uint32_t handle, size_t size, uint32_t direction);
/* Makes and frees a buffer, and returns 0 or an errno. */
int try_buffer(const struct client *client, size_t size);
struct drm_triga_binding whole(const struct buffer *buffer);
struct drm_triga_sync wait_for(const struct client *client, int sync_file);

/* Fills in the queue and the signal, and returns a sync_file or a negative errno. */
int start_job(const struct client *client, struct drm_triga_submit job);
/* Waits for and closes a sync_file, and returns its errno; or passes on the errno of a start. */
int finish(int sync_file);
/* The client's time on engine 0, by fdinfo. */
uint64_t busy_ns_of(const struct client *client);
void wait_until_busy(const struct client *client);

#endif
