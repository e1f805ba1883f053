// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xf86drm.h>

#include "node.h"
#include "template_npu.h"

#define CALL(client, name, argument) drmIoctl((client)->fd, DRM_IOCTL_TRIGA_##name, argument)
#define ARRAY(elements, count) \
	((struct drm_triga_array){ (uintptr_t)(elements), (uint32_t)(count), sizeof(*(elements)) })

static int fail(const char *what)
{
	int err = errno;

	return triga_fail(-err, "cannot %s: %s", what, strerror(err));
}

static bool query(const struct client *client, uint32_t type, void *answer, uint32_t size)
{
	struct drm_triga_dev_query query = { type, 0, (uintptr_t)answer, size, 0 };

	return !CALL(client, DEV_QUERY, &query);
}

static bool is_ours(struct client *client)
{
	drmVersionPtr version = drmGetVersion(client->fd);
	bool triga = version && !strcmp(version->name, "triga");

	drmFreeVersion(version);
	return triga &&
	       query(client, DRM_TRIGA_QUERY_DEVICE, &client->device, sizeof(client->device)) &&
	       !strcmp(client->device.name, TEMPLATE_NPU_NAME) &&
	       query(client, DRM_TRIGA_QUERY_LIMITS, &client->limits, sizeof(client->limits));
}

static int find_node(struct client *client, unsigned int index)
{
	char path[TRIGA_NODE_PATH_BYTES];
	bool denied = false;

	for (int node = -1; (node = triga_device_next_node(node, path)) >= 0;) {
		client->fd = triga_device_open_node(path);
		denied |= client->fd == -EACCES;
		if (client->fd < 0)
			continue;
		if (is_ours(client) && !index--)
			return 0;
		close(client->fd);
	}
	return triga_fail(-ENODEV,
			  denied ? "no node that you may open is its; join the group render" :
				   "it has no node; load the module " TEMPLATE_NPU_NAME);
}

int client_open(struct client *client, unsigned int index)
{
	int err = find_node(client, index);

	if (err)
		return err;
	if (client->device.flags & DRM_TRIGA_DEVICE_FORBIDDEN)
		err = triga_fail(
			-EPERM,
			"its jobs can reach all memory, so it needs CAP_SYS_RAWIO, or triga.ko's parameter allow_unisolated");
	else if (drmSyncobjCreate(client->fd, 0, &client->syncobj))
		err = fail("make a syncobj");
	if (err)
		close(client->fd);
	return err;
}

void client_close(const struct client *client)
{
	close(client->fd);
}

int client_make_queue(struct client *client)
{
	struct drm_triga_queue_create create = { .priority = client->priority };

	if (CALL(client, QUEUE_CREATE, &create))
		return fail("make a queue");
	client->queue = create.queue;
	return 0;
}

void client_close_handle(const struct client *client, uint32_t handle)
{
	if (handle)
		drmCloseBufferHandle(client->fd, handle);
}

int client_allocate(const struct client *client, uint64_t bytes)
{
	struct drm_triga_bo_create create = { .size = bytes };
	int dmabuf;

	if (CALL(client, BO_CREATE, &create))
		return fail("get contiguous memory");
	if (drmPrimeHandleToFD(client->fd, create.handle, DRM_CLOEXEC | DRM_RDWR, &dmabuf))
		dmabuf = fail("export a buffer");
	client_close_handle(client, create.handle);
	return dmabuf;
}

int client_import(const struct client *client, int dmabuf, uint32_t *handle)
{
	if (!drmPrimeFDToHandle(client->fd, dmabuf, handle))
		return 0;
	if (errno == EADDRNOTAVAIL)
		return triga_fail(-EADDRNOTAVAIL,
				  "it is scattered, or beyond the device's addresses");
	return fail("import a dma-buf");
}

int client_load(const struct client *client, const void *commands, size_t bytes,
		const struct drm_triga_relocation *relocations, size_t count, uint32_t *program)
{
	struct drm_triga_program_create create = {
		.commands = (uintptr_t)commands,
		.size = (uint32_t)bytes,
		.relocations = ARRAY(relocations, count),
	};

	if (bytes > client->limits.program_bytes || count > client->limits.relocations)
		return triga_fail(-EOPNOTSUPP, "the program is too long");
	if (CALL(client, PROGRAM_CREATE, &create))
		return fail("load a program");
	*program = create.handle;
	return 0;
}

int client_sync(const struct client *client, const struct drm_triga_binding *range,
		uint32_t direction)
{
	struct drm_triga_bo_sync sync = { range->handle, direction, range->offset, range->size };

	if (!range->handle || client->device.flags & DRM_TRIGA_DEVICE_COHERENT)
		return 0;
	return CALL(client, BO_SYNC, &sync) ? fail("synchronise a buffer") : 0;
}

/* A syncobj does not tell of errors. */
static int await(struct client *client)
{
	struct drm_triga_queue_query status = { .queue = client->queue };
	struct drm_triga_queue_destroy banned = { .queue = client->queue };

	if (drmSyncobjWait(client->fd, &client->syncobj, 1, INT64_MAX, 0, NULL) ||
	    CALL(client, QUEUE_QUERY, &status))
		return fail("wait for the job");
	if (!status.failed)
		return 0;
	CALL(client, QUEUE_DESTROY, &banned);
	client->queue = 0;
	return triga_fail(status.error, "the job failed: %s (detail %llu)", strerror(-status.error),
			  (unsigned long long)status.detail);
}

int client_run(struct client *client, uint32_t program, const struct drm_triga_binding *bindings,
	       size_t count, size_t first_shared, uint64_t tag)
{
	struct drm_triga_sync signal = { .handle = client->syncobj };
	struct drm_triga_submit submit = {
		.program = program,
		.bindings = ARRAY(bindings, count),
		.signals = ARRAY(&signal, 1),
		.tag = tag,
	};
	int err = client->queue ? 0 : client_make_queue(client);

	/* Outputs too, or the CPU could write an old line of its cache over them. */
	for (size_t i = first_shared; i < count && !err; i++)
		err = client_sync(client, &bindings[i], DRM_TRIGA_SYNC_TO_DEVICE);
	submit.queue = client->queue;
	if (!err)
		err = CALL(client, SUBMIT, &submit) ? fail("submit the job") : await(client);
	for (size_t i = first_shared; i < count && !err; i++)
		if (bindings[i].access & DRM_TRIGA_ACCESS_WRITE)
			err = client_sync(client, &bindings[i], DRM_TRIGA_SYNC_TO_CPU);
	return err;
}

int buffer_create(const struct client *client, uint64_t bytes, struct buffer *buffer)
{
	struct drm_triga_bo_create create = { .size = bytes };
	void *data;
	int err;

	if (buffer->handle || !bytes)
		return 0;
	if (CALL(client, BO_CREATE, &create))
		return fail("get contiguous memory");
	data = mmap(NULL, create.size, PROT_READ | PROT_WRITE, MAP_SHARED, client->fd,
		    (off_t)create.mmap_offset);
	if (data == MAP_FAILED) {
		err = fail("map a buffer");
		client_close_handle(client, create.handle);
		return err;
	}
	*buffer = (struct buffer){ create.handle, create.size, data };
	return 0;
}

void buffer_destroy(const struct client *client, const struct buffer *buffer)
{
	if (buffer->handle)
		munmap(buffer->data, buffer->bytes);
	client_close_handle(client, buffer->handle);
}
