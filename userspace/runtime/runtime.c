// SPDX-License-Identifier: MIT
/* From a list of names to opened devices. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <triga/pool.h>

#include "base/dmabuf.h"
#include "base/util.h"
#include "runtime/runtime.h"

/* The driver may read the options' strings after the caller's are gone. */
static int keep_options(struct triga_runtime *runtime, const struct triga_runtime_options *theirs)
{
	struct triga_runtime_options *options = &runtime->options;
	int err = options_read(options, sizeof(*options), theirs, "runtime options");
	int threads;

	if (err)
		return err;
	if (options->reserved)
		return triga_fail(-E2BIG, "runtime options: a reserved field is set");
	threads = triga_pool_default_threads(options);
	if (threads < 0)
		return threads;
	options->threads = threads;
	options->devices =
		arena_strdup(&runtime->arena, options->devices ? options->devices : "auto");
	if (!options->devices)
		return -ENOMEM;
	if (!options->cpus)
		return 0;
	options->cpus = arena_strdup(&runtime->arena, options->cpus);
	return options->cpus ? 0 : -ENOMEM;
}

/* A device that is named twice counts once. */
static int add_device(struct triga_runtime *runtime, const struct device *device)
{
	struct runtime_device *devices;

	for (size_t i = 0; i < runtime->device_count; i++) {
		if (!strcmp(runtime->devices[i].device.name, device->name))
			return 0;
	}
	devices = arena_grow(&runtime->arena, runtime->devices, runtime->device_count,
			     sizeof(*devices));
	if (!devices)
		return -ENOMEM;
	devices[runtime->device_count++].device = *device;
	runtime->devices = devices;
	return 0;
}

static int find_devices(struct triga_runtime *runtime)
{
	const char *name = runtime->options.devices;
	struct device device;
	size_t length;

	for (;; name += length + 1) {
		int err;

		length = strcspn(name, ",");
		err = device_find(name, length, &device);
		if (!err)
			err = add_device(runtime, &device);
		if (err)
			return err;
		if (!name[length])
			break;
	}
	runtime->listed = runtime->device_count;
	device_default(&device);
	return add_device(runtime, &device);
}

int runtime_open(struct triga_runtime *runtime, size_t index, void **handle)
{
	struct runtime_device *entry = &runtime->devices[index];
	const struct device *device = &entry->device;
	int err = 0;

	pthread_mutex_lock(&runtime->lock);
	if (!entry->opened && device->ops->open)
		err = device->ops->open(device->index, &runtime->options, &entry->handle);
	entry->opened = !err;
	*handle = entry->handle;
	pthread_mutex_unlock(&runtime->lock);
	return err ? triga_fail_in(err, "device %s", device->name) : 0;
}

bool runtime_prefers_dmabufs(const struct triga_runtime *runtime)
{
	for (size_t i = 0; i < runtime->listed; i++) {
		const struct triga_device_ops *ops = runtime->devices[i].device.ops;

		if (ops->allocate && (ops->flags & TRIGA_DRIVER_DMABUF))
			return true;
	}
	return false;
}

int runtime_allocate(struct triga_runtime *runtime, uint64_t bytes)
{
	bytes = align_up(bytes ? bytes : 1, sysconf(_SC_PAGESIZE));
	for (size_t i = 0; i < runtime->listed; i++) {
		const struct runtime_device *entry = &runtime->devices[i];
		int fd;

		if (!entry->device.ops->allocate)
			continue;
		fd = entry->device.ops->allocate(entry->handle, bytes);
		return fd < 0 ? triga_fail_in(fd, "device %s", entry->device.name) : fd;
	}
	return dmabuf_from_system(bytes);
}

int triga_runtime_create(const struct triga_runtime_options *options, struct triga_runtime **result)
{
	struct triga_runtime *runtime = calloc(1, sizeof(*runtime));
	void *handle;
	int err;

	*result = NULL;
	if (!runtime)
		return out_of_memory();
	atomic_init(&runtime->holders, 1);
	pthread_mutex_init(&runtime->lock, NULL);
	err = keep_options(runtime, options);
	if (!err)
		err = find_devices(runtime);
	for (size_t i = 0; i < runtime->listed && !err; i++)
		err = runtime_open(runtime, i, &handle);
	if (err)
		triga_runtime_destroy(runtime);
	else
		*result = runtime;
	return err;
}

struct triga_runtime *runtime_get(struct triga_runtime *runtime)
{
	atomic_fetch_add_explicit(&runtime->holders, 1, memory_order_relaxed);
	return runtime;
}

void triga_runtime_destroy(struct triga_runtime *runtime)
{
	if (!runtime || atomic_fetch_sub(&runtime->holders, 1) != 1)
		return;
	for (size_t i = 0; i < runtime->device_count; i++) {
		if (runtime->devices[i].opened && runtime->devices[i].device.ops->close)
			runtime->devices[i].device.ops->close(runtime->devices[i].handle);
	}
	arena_free(&runtime->arena);
	pthread_mutex_destroy(&runtime->lock);
	free(runtime);
}

unsigned int triga_runtime_threads(const struct triga_runtime *runtime)
{
	return runtime->options.threads;
}
