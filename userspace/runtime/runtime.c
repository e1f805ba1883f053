// SPDX-License-Identifier: MIT
/* From a list of names to opened devices. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <triga/pool.h>

#include "base/dmabuf.h"
#include "base/util.h"
#include "runtime/auto.h"
#include "runtime/cluster.h"
#include "runtime/runtime.h"

/* The driver may read the options' strings after the caller's are gone. */
static int keep_options(struct triga_runtime *runtime, const struct triga_runtime_options *theirs)
{
	struct triga_runtime_options *options = &runtime->options;
	int err = triga_options_read(options, sizeof(*options), theirs, "runtime options");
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

static bool has_device(const struct triga_runtime *runtime, const char *name)
{
	for (size_t i = 0; i < runtime->device_count; i++) {
		if (!strcmp(runtime->devices[i].device.name, name))
			return true;
	}
	return false;
}

/* A device that is named twice counts once. */
static int add_device(struct triga_runtime *runtime, const struct device *device)
{
	struct runtime_device *devices;

	if (has_device(runtime, device->name))
		return 0;
	devices = arena_grow(&runtime->arena, runtime->devices, runtime->device_count,
			     sizeof(*devices));
	if (!devices)
		return -ENOMEM;
	devices[runtime->device_count++] =
		(struct runtime_device){ .device = *device, .turn = PTHREAD_MUTEX_INITIALIZER };
	runtime->devices = devices;
	return 0;
}

/* "auto" holds the CPU's place in the list, and its other devices come after all that are named. */
static int find_devices(struct triga_runtime *runtime, bool *has_auto)
{
	const char *name = runtime->options.devices;
	struct device device;
	size_t length;

	for (;; name += length + 1) {
		int err = 0;

		length = strcspn(name, ",");
		device_default(&device);
		if (length == strlen("auto") && !memcmp(name, "auto", length))
			*has_auto = true;
		else
			err = device_find(name, length, &device);
		if (!err)
			err = add_device(runtime, &device);
		runtime->listed = runtime->device_count;
		if (err || !name[length])
			return err;
	}
}

static int adopt(struct triga_runtime *runtime, const struct triga_context *context, size_t index)
{
	struct runtime_device *entry = NULL;
	int err;

	if (context->size < sizeof(*context))
		return triga_fail(-EINVAL,
				  "context %zu: the size field is %zu; set it to the struct's size",
				  index, context->size);
	if (!context->driver)
		return triga_fail(-EINVAL, "context %zu names no driver", index);
	for (size_t i = 0; i < runtime->listed; i++) {
		if (strcmp(runtime->devices[i].device.ops->name, context->driver) != 0)
			continue;
		if (entry || runtime->devices[i].adopted)
			return triga_fail(-EINVAL,
					  "context %zu: %s can have one context, for one device",
					  index, context->driver);
		entry = &runtime->devices[i];
	}
	if (!entry)
		return triga_fail(-EINVAL,
				  "context %zu is for \"%.100s\", but the devices are \"%s\"",
				  index, context->driver, runtime->options.devices);
	err = device_adopt(&entry->device, context, &runtime->options, &entry->handle);
	entry->opened = !err;
	entry->adopted = !err;
	return err;
}

static int identify_devices(struct triga_runtime *runtime)
{
	const struct triga_context *const *contexts = runtime->options.contexts;
	int err = 0;

	runtime->options.contexts = NULL;
	for (size_t i = 0; contexts && contexts[i] && !err; i++)
		err = adopt(runtime, contexts[i], i);
	for (size_t i = 0; i < runtime->listed && !err; i++) {
		if (!runtime->devices[i].adopted)
			err = device_probe(&runtime->devices[i].device);
	}
	return err;
}

static int open_device(const struct device *device, const struct triga_runtime_options *options,
		       void **handle)
{
	struct triga_runtime_options own = *options;
	int err = device_is_cluster(device) ? cluster_narrow(device, &own) : 0;

	if (err || !device->ops->open)
		return err;
	return device->ops->open(device->index, device_is_cluster(device) ? &own : options, handle);
}

int runtime_open(struct triga_runtime *runtime, size_t index, void **handle)
{
	struct runtime_device *entry = &runtime->devices[index];
	const struct device *device = &entry->device;
	int err = 0;

	pthread_mutex_lock(&runtime->lock);
	if (!entry->opened)
		err = open_device(device, &runtime->options, &entry->handle);
	entry->opened = !err;
	*handle = entry->handle;
	pthread_mutex_unlock(&runtime->lock);
	return err ? triga_fail_in(err, "device %s", device->name) : 0;
}

static int take_automatic(void *user, const struct device *device)
{
	struct triga_runtime *runtime = user;
	void *handle;
	int err;

	/* Sessions guard against 16 bits only where "auto" is the whole list. */
	if (has_device(runtime, device->name) ||
	    (!runtime->automatic && (device->info.flags & TRIGA_DEVICE_LOW_PRECISION)))
		return 1;
	err = add_device(runtime, device);
	if (!err)
		err = runtime_open(runtime, runtime->listed, &handle);
	runtime->listed += !err;
	runtime->device_count = runtime->listed;
	return err;
}

static int add_automatic(struct triga_runtime *runtime)
{
	struct auto_search search = { "", .take = take_automatic, .user = runtime };

	runtime->automatic = !strcmp(runtime->options.devices, "auto");
	for (size_t i = 0; i < runtime->listed; i++)
		search.has_gpu |= auto_is_gpu(&runtime->devices[i].device);
	return auto_search(&search);
}

static int open_devices(struct triga_runtime *runtime)
{
	struct device fallback;
	bool has_auto = false;
	void *handle;
	int err = find_devices(runtime, &has_auto);

	if (!err)
		err = identify_devices(runtime);
	for (size_t i = 0; i < runtime->listed && !err; i++)
		err = runtime_open(runtime, i, &handle);
	if (err)
		return err;
	device_default(&fallback);
	return has_auto ? add_automatic(runtime) : add_device(runtime, &fallback);
}

/* Under "auto" a session may well run on the CPU alone. */
bool runtime_prefers_dmabufs(const struct triga_runtime *runtime)
{
	for (size_t i = 0; i < runtime->listed && !runtime->automatic; i++) {
		const struct triga_device_ops *ops = runtime->devices[i].device.ops;

		if (ops->allocate && (ops->flags & TRIGA_DRIVER_DMABUF) &&
		    !(ops->flags & TRIGA_DRIVER_ALLOCATE_ON_REQUEST))
			return true;
	}
	return false;
}

static int allocate_among(struct triga_runtime *runtime, uint64_t bytes, bool on_request)
{
	for (size_t i = 0; i < runtime->listed; i++) {
		const struct runtime_device *entry = &runtime->devices[i];
		const struct triga_device_ops *ops = entry->device.ops;
		int fd;

		if (!ops->allocate ||
		    !!(ops->flags & TRIGA_DRIVER_ALLOCATE_ON_REQUEST) != on_request)
			continue;
		fd = ops->allocate(entry->handle, bytes);
		if (fd != -EOPNOTSUPP)
			return fd < 0 ? triga_fail_in(fd, "device %s", entry->device.name) : fd;
	}
	return -EOPNOTSUPP;
}

/* A device that wants its tensors in dma-bufs goes first, since it may reach only its own. */
int runtime_allocate(struct triga_runtime *runtime, uint64_t bytes)
{
	int fd;

	bytes = align_up(bytes ? bytes : 1, sysconf(_SC_PAGESIZE));
	fd = allocate_among(runtime, bytes, false);
	if (fd == -EOPNOTSUPP)
		fd = allocate_among(runtime, bytes, true);
	return fd == -EOPNOTSUPP ? dmabuf_from_system(bytes) : fd;
}

int triga_runtime_create(const struct triga_runtime_options *options, struct triga_runtime **result)
{
	struct triga_runtime *runtime = calloc(1, sizeof(*runtime));
	int err;

	*result = NULL;
	if (!runtime)
		return out_of_memory();
	atomic_init(&runtime->holders, 1);
	pthread_mutex_init(&runtime->lock, NULL);
	err = keep_options(runtime, options);
	if (!err)
		err = open_devices(runtime);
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
		pthread_mutex_destroy(&runtime->devices[i].turn);
	}
	arena_free(&runtime->arena);
	pthread_mutex_destroy(&runtime->lock);
	free(runtime);
}

unsigned int triga_runtime_threads(const struct triga_runtime *runtime)
{
	return runtime->options.threads;
}

int triga_runtime_device(const struct triga_runtime *runtime, unsigned int index,
			 struct triga_device_info *info)
{
	if (index >= runtime->listed)
		return triga_fail(-ENODEV, "the runtime has only %zu devices", runtime->listed);
	return triga_options_write(info, &runtime->devices[index].device.info, sizeof(*info),
				   "device info");
}
