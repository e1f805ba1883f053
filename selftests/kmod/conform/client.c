// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <linux/sync_file.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client.h"

int call(const struct client *client, unsigned long request, void *argument)
{
	return drmIoctl(client->fd, request, argument) ? errno : 0;
}

void query_device(const struct client *client, uint32_t type, void *answer, size_t size)
{
	struct drm_triga_dev_query query = { type, 0, (uintptr_t)answer, size };

	memset(answer, 0, size);
	REQUIRE(!CALL(client, DEV_QUERY, &query));
}

static int open_if_named(const char *path, const char *name)
{
	struct client client = { open(path, O_RDWR | O_CLOEXEC) };
	struct drm_triga_device_info info = { 0 };
	drmVersionPtr version;

	REQUIRE(client.fd >= 0);
	version = drmGetVersion(client.fd);
	if (version && !strcmp(version->name, "triga"))
		info = info_of(&client);
	drmFreeVersion(version);
	if (!strcmp(info.name, name))
		return client.fd;
	close(client.fd);
	return -1;
}

int find_node(const char *name)
{
	glob_t marks;
	int fd = -1;

	if (glob("/sys/class/{accel/accel,drm/renderD}*/triga_device", GLOB_BRACE, NULL, &marks))
		return -1;
	for (size_t i = 0; i < marks.gl_pathc && fd < 0; i++) {
		const char *node = basename(dirname(marks.gl_pathv[i]));
		char path[64];

		snprintf(path, sizeof(path), "/dev/%s/%s", strstr(node, "accel") ? "accel" : "dri",
			 node);
		fd = open_if_named(path, name);
	}
	globfree(&marks);
	return fd;
}

struct drm_triga_device_info info_of(const struct client *client)
{
	struct drm_triga_device_info info;

	query_device(client, DRM_TRIGA_QUERY_DEVICE, &info, sizeof(info));
	return info;
}

struct client open_client(const char *name, int priority)
{
	struct client client = { find_node(name) };

	REQUIRE(client.fd >= 0);
	client.id = info_of(&client).client;
	client.queue = make_queue(&client, priority);
	client.syncobj = make_syncobj(&client);
	return client;
}

struct drm_triga_limits limits_of(const struct client *client)
{
	struct drm_triga_limits limits;

	query_device(client, DRM_TRIGA_QUERY_LIMITS, &limits, sizeof(limits));
	return limits;
}

struct drm_triga_engine_info engine_of(const struct client *client)
{
	struct drm_triga_engine_info info;

	query_device(client, DRM_TRIGA_QUERY_ENGINE, &info, sizeof(info));
	return info;
}

struct drm_triga_queue_query status_of(const struct client *client)
{
	struct drm_triga_queue_query status = { client->queue };

	REQUIRE(!CALL(client, QUEUE_QUERY, &status));
	return status;
}

uint64_t fdinfo(const struct client *client, const char *key)
{
	char path[64], text[2048], *line, *unit;
	uint64_t value;

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", client->fd);
	REQUIRE(read_file(path, text, sizeof(text)) > 0);
	line = strstr(text, key);
	REQUIRE(line && line[strlen(key)] == ':');
	value = strtoull(line + strlen(key) + 1, &unit, 10);
	return value << (!strncmp(unit, " KiB", 4) ? 10 : !strncmp(unit, " MiB", 4) ? 20 : 0);
}

uint32_t make_queue(const struct client *client, int priority)
{
	struct drm_triga_queue_create create = { .priority = priority };

	REQUIRE(!CALL(client, QUEUE_CREATE, &create));
	return create.queue;
}

void replace_queue(struct client *client)
{
	REQUIRE(!CALL(client, QUEUE_DESTROY, &(struct drm_triga_queue_destroy){ client->queue }));
	client->queue = make_queue(client, DRM_TRIGA_PRIORITY_NORMAL);
}

uint32_t make_syncobj(const struct client *client)
{
	uint32_t handle;

	REQUIRE(!drmSyncobjCreate(client->fd, 0, &handle));
	return handle;
}

struct buffer make_buffer(const struct client *client, size_t size)
{
	struct drm_triga_bo_create create = { size };
	void *memory;

	REQUIRE(!CALL(client, BO_CREATE, &create));
	memory = mmap(NULL, create.size, PROT_READ | PROT_WRITE, MAP_SHARED, client->fd,
		      create.mmap_offset);
	REQUIRE(memory != MAP_FAILED);
	return (struct buffer){ create.handle, memory, create.size };
}

void free_buffer(const struct client *client, struct buffer *buffer)
{
	REQUIRE(!munmap(buffer->words, buffer->size));
	REQUIRE(!drmCloseBufferHandle(client->fd, buffer->handle));
}

int export_buffer(const struct client *client, uint32_t handle)
{
	int dmabuf;

	REQUIRE(!drmPrimeHandleToFD(client->fd, handle, DRM_RDWR | DRM_CLOEXEC, &dmabuf));
	return dmabuf;
}

uint32_t import_buffer(const struct client *client, int dmabuf)
{
	uint32_t handle;

	REQUIRE(!drmPrimeFDToHandle(client->fd, dmabuf, &handle));
	return handle;
}

int try_buffer(const struct client *client, size_t size)
{
	struct drm_triga_bo_create create = { size };
	int err = CALL(client, BO_CREATE, &create);

	REQUIRE(err || !drmCloseBufferHandle(client->fd, create.handle));
	return err;
}

int try_import(const struct client *client, int dmabuf)
{
	return call(client, DRM_IOCTL_PRIME_FD_TO_HANDLE,
		    &(struct drm_prime_handle){ .fd = dmabuf });
}

void sync_buffer(const struct client *client, uint32_t handle, size_t size, uint32_t direction)
{
	struct drm_triga_bo_sync sync = { handle, direction, 0, size };

	REQUIRE(!CALL(client, BO_SYNC, &sync));
}

struct drm_triga_binding whole(const struct buffer *buffer)
{
	return (struct drm_triga_binding){ buffer->handle, READ | WRITE, 0, buffer->size };
}

struct drm_triga_sync wait_for(const struct client *client, int sync_file)
{
	struct drm_triga_sync wait = { make_syncobj(client) };

	REQUIRE(!drmSyncobjImportSyncFile(client->fd, wait.handle, sync_file));
	return wait;
}

int start_job(const struct client *client, struct drm_triga_submit job)
{
	struct drm_triga_sync signal = { client->syncobj };
	int err, sync_file;

	job.queue = client->queue;
	job.signals = ARRAY(&signal, 1);
	err = CALL(client, SUBMIT, &job);
	if (err)
		return -err;
	REQUIRE(!drmSyncobjExportSyncFile(client->fd, client->syncobj, &sync_file));
	return sync_file;
}

int finish(int sync_file)
{
	struct sync_fence_info fence = { 0 };
	struct sync_file_info info = { .num_fences = 1, .sync_fence_info = (uintptr_t)&fence };

	if (sync_file < 0)
		return -sync_file;
	REQUIRE(is_readable(sync_file, PATIENCE_MS));
	REQUIRE(!ioctl(sync_file, SYNC_IOC_FILE_INFO, &info) && info.status);
	close(sync_file);
	return info.status < 0 ? -info.status : 0;
}

uint64_t busy_ns_of(const struct client *client)
{
	char key[64];

	snprintf(key, sizeof(key), "drm-engine-%s", engine_of(client).name);
	return fdinfo(client, key);
}

void wait_until_busy(const struct client *client)
{
	uint64_t before = busy_ns_of(client);

	EVENTUALLY(busy_ns_of(client) > before);
}
