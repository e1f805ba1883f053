// SPDX-License-Identifier: MIT
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mock.h"

struct gpu_api mock_api = { .name = "mock" };
struct mock_state mock;

static struct mapping {
	struct gpu_buffer *buffer;
	void *host; /* NULL if the pages are the caller's */
	size_t bytes;
} mappings[64];

static int pending_after = -1, pending_done = -1;

static int find_lavapipe(unsigned int *index, struct gpu_traits *traits)
{
	int err;

	for (*index = 0; !(err = vulkan_api.probe(*index, traits)); ++*index) {
		if (traits->features & GPU_SOFTWARE)
			break;
	}
	return err;
}

static void disguise(struct gpu_traits *traits)
{
	traits->features = mock.features | GPU_UNIFIED_MEMORY;
	traits->alignment = MOCK_ALIGNMENT;
	if (mock.binding_bytes)
		traits->binding_bytes = mock.binding_bytes;
}

static int mock_probe(unsigned int index, struct gpu_traits *traits)
{
	int err = index ? -ENODEV : find_lavapipe(&index, traits);

	disguise(traits);
	return err;
}

static int mock_open(unsigned int index, const struct triga_context *context,
		     struct gpu_device **device)
{
	struct gpu_traits traits;
	int err = find_lavapipe(&index, &traits) ?: vulkan_api.open(index, NULL, device);

	if (!err)
		disguise(&(*device)->traits);
	return err;
}

static int mock_allocate(struct gpu_device *device, uint64_t bytes, enum gpu_memory memory,
			 struct gpu_buffer **buffer)
{
	if (mock.largest_allocation && bytes > mock.largest_allocation)
		return triga_fail(-ENOMEM, "the mock is full");
	return vulkan_api.allocate(device, bytes, memory, buffer);
}

static struct mapping *find_mapping(const struct gpu_buffer *buffer)
{
	for (size_t i = 0; i < ARRAY_SIZE(mappings); i++) {
		if (mappings[i].buffer == buffer)
			return &mappings[i];
	}
	return NULL;
}

static int mock_import(struct gpu_device *device, const struct gpu_import *import,
		       struct gpu_buffer **buffer)
{
	size_t page = getpagesize(), bytes = (import->bytes + page - 1) / page * page;
	struct gpu_import pages = { GPU_FROM_HOST, -1, import->host, .bytes = bytes };
	int fd = import->source == GPU_FROM_APP ? (int)import->handle : import->fd;
	uint32_t features = device->traits.features;
	struct mapping *mapping = find_mapping(NULL);

	if (mock.refused_sources & 1u << import->source)
		return triga_fail(-EOPNOTSUPP, "the mock refuses it");
	if (!import->host)
		pages.host = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	device->traits.features |= GPU_HOST_IMPORT;
	if (!mapping || pages.host == MAP_FAILED || vulkan_api.import(device, &pages, buffer))
		abort();
	device->traits.features = features;
	*mapping = (struct mapping){ *buffer, import->host ? NULL : pages.host, bytes };
	mock.imports[import->source]++;
	mock.live_imports++;
	return 0;
}

static int mock_export(struct gpu_device *device, uint64_t bytes)
{
	int fd = memfd_create("mock", MFD_CLOEXEC);

	if (fd < 0 || ftruncate(fd, (off_t)bytes))
		abort();
	mock.exports++;
	return fd;
}

static void mock_release(struct gpu_device *device, struct gpu_buffer *buffer)
{
	struct mapping *mapping = find_mapping(buffer);

	vulkan_api.release(device, buffer);
	if (!mapping)
		return;
	if (mapping->host)
		munmap(mapping->host, mapping->bytes);
	mapping->buffer = NULL;
	mock.live_imports--;
}

static int mock_write(struct gpu_device *device, struct gpu_buffer *buffer, uint64_t offset,
		      const void *data, uint64_t bytes)
{
	mock.copies++;
	return vulkan_api.write(device, buffer, offset, data, bytes);
}

static int mock_read(struct gpu_device *device, struct gpu_buffer *buffer, uint64_t offset,
		     void *data, uint64_t bytes)
{
	mock.copies++;
	return vulkan_api.read(device, buffer, offset, data, bytes);
}

static int mock_record(struct gpu_device *device, const struct gpu_dispatch *dispatches,
		       size_t count, bool timed, struct gpu_recording **recording)
{
	uint32_t features = device->traits.features;
	int err;

	mock.recordings++;
	mock.longer_recordings += count > 1;
	device->traits.features &= ~(GPU_SYNC_FILE_IMPORT | GPU_SYNC_FILE_EXPORT);
	err = vulkan_api.record(device, dispatches, count, timed, recording);
	device->traits.features = features;
	return err;
}

static int mock_submit(struct gpu_device *device, struct gpu_recording *recording, int after,
		       int *done)
{
	if (after >= 0 && !(device->traits.features & GPU_SYNC_FILE_IMPORT))
		abort();
	pending_after = after < 0 ? -1 : dup(after);
	pending_done = done && !mock.fence ? eventfd(0, EFD_CLOEXEC) : -1;
	if (done)
		*done = dup(mock.fence ?: pending_done);
	mock.gated_submissions += after >= 0;
	mock.submissions++;
	return 0;
}

static int mock_wait(struct gpu_device *device, struct gpu_recording *recording)
{
	int err;

	if (pending_after >= 0) {
		poll(&(struct pollfd){ pending_after, POLLIN }, 1, -1);
		close(pending_after);
	}
	if (mock.wait_error)
		err = triga_fail(mock.wait_error, "the mock has melted");
	else
		err = vulkan_api.submit(device, recording, -1, NULL) ?:
			      vulkan_api.wait(device, recording);
	if (pending_done >= 0) {
		eventfd_write(pending_done, 1);
		close(pending_done);
	}
	return err;
}

int mock_register(void **state)
{
	mock_api = vulkan_api;
	mock_api.name = "mock";
	mock_api.context_bytes = sizeof(struct triga_gles_context);
	mock_api.probe = mock_probe;
	mock_api.open = mock_open;
	mock_api.allocate = mock_allocate;
	mock_api.import = mock_import;
	mock_api.export = mock_export;
	mock_api.release = mock_release;
	mock_api.write = mock_write;
	mock_api.read = mock_read;
	mock_api.record = mock_record;
	mock_api.submit = mock_submit;
	mock_api.wait = mock_wait;
	return triga_device_register(triga_device_entry());
}

int mock_reset(void **state)
{
	int left = mock.live_imports;

	memset(&mock, 0, sizeof(mock));
	return left;
}
