// SPDX-License-Identifier: MIT
/* The plug-in's table: devices, runtimes and backends. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "driver.h"

#define MAX_CONTEXT_BYTES 4096

static void list_features(const struct gpu_traits *traits, bool turns,
			  struct triga_device_info *info)
{
	uint32_t has = traits->features;
	const struct {
		bool present;
		const char *word;
	} words[] = {
		{ traits->variants & GPU_HALF,
		  traits->variants & GPU_HALF_MATH ? "fp16" : "fp16-storage" },
		{ traits->variants & GPU_SUBGROUPS, "subgroups" },
		{ has & GPU_DMABUF_IMPORT, "dma-buf-import" },
		{ has & GPU_HOST_IMPORT, "host-pointer-import" },
		{ !(has & (GPU_DMABUF_IMPORT | GPU_HOST_IMPORT)), "dma-buf-copy" },
		{ has & GPU_DMABUF_EXPORT, "dma-buf-export" },
		{ has & GPU_SYNC_FILE_IMPORT, "sync_file-import" },
		{ has & GPU_SYNC_FILE_EXPORT, "sync_file-export" },
		{ turns, "turns" },
	};
	size_t length = 0;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (words[i].present)
			length += snprintf(info->features + length, sizeof(info->features) - length,
					   "%s%s", length ? " " : "", words[i].word);
	}
}

static void describe_device(const struct gpu_traits *traits, const struct gpu_node *node,
			    struct triga_device_info *info)
{
	uint64_t kernels = triga_hash(0, gpu_kernels_digest, strlen(gpu_kernels_digest));
	const char *tile = getenv(GPU_TILE_VARIABLE);

	if (tile && *tile)
		kernels = triga_hash(kernels, tile, strlen(tile));
	snprintf(info->description, sizeof(info->description), "%s", traits->description);
	snprintf(info->version, sizeof(info->version), "%s, kernels %016" PRIx64, traits->version,
		 kernels);
	list_features(traits, node->fd >= 0, info);
	info->kind = TRIGA_DEVICE_GPU;
	info->flags = traits->features & GPU_SOFTWARE ? TRIGA_DEVICE_SOFTWARE : 0;
	info->units = traits->units;
}

/* With a software driver installed, a GPU that is out of reach would go unnoticed. */
static int explain_absence(unsigned int index)
{
	struct gpu_traits best = { 0 };
	char cause[512];
	int err;

	if (index && (gpu_api.probe(index - 1, &best) || gpu_api.probe(0, &best) ||
		      !(best.features & GPU_SOFTWARE)))
		return -ENODEV;
	if (index)
		return gpu_check_render_nodes() ?: -ENODEV;
	snprintf(cause, sizeof(cause), "%s", triga_error());
	err = gpu_check_render_nodes();
	return triga_fail(-ENODEV, "%s%s%s", cause, err ? "; also, " : "",
			  err ? triga_error() : "");
}

static int probe(unsigned int index, struct triga_device_info *info)
{
	struct gpu_traits traits = { 0 };
	int err = gpu_api.probe(index, &traits);
	struct gpu_node node;

	if (err)
		return err == -ENODEV ? explain_absence(index) : err;
	gpu_node_open(&node, index);
	describe_device(&traits, &node, info);
	gpu_node_close(&node);
	return 0;
}

/* Fields that an older app lacks stay zero. */
static int keep_context(struct gpu_driver *driver, const struct triga_context *context)
{
	size_t bytes = gpu_api.context_bytes;

	if (context->size <= sizeof(*context) || context->size % sizeof(void *) ||
	    context->size > MAX_CONTEXT_BYTES)
		return triga_fail(
			-EINVAL,
			"the context's size field is %zu, but struct triga_%s_context has %zu bytes",
			context->size, gpu_api.name, bytes);
	for (size_t i = bytes; i < context->size; i++) {
		if (((const char *)context)[i])
			return triga_fail(-E2BIG,
					  "the context has a field set that Triga %s does not have",
					  triga_version());
	}
	memcpy(&driver->context, context, context->size < bytes ? context->size : bytes);
	driver->context.head = (struct triga_context){ bytes, gpu_api.name };
	return 0;
}

static int open_driver(unsigned int index, const struct triga_context *context,
		       const struct triga_runtime_options *options, void **result)
{
	struct gpu_driver *driver = calloc(1, sizeof(*driver));
	int err;

	if (!driver)
		return gpu_out_of_memory();
	err = context ? keep_context(driver, context) : 0;
	if (!err)
		err = gpu_runtime_open(&driver->runtime, index,
				       context ? &driver->context.head : NULL, options->wait);
	if (err) {
		free(driver);
		return err;
	}
	gpu_node_open(&driver->node, index);
	*result = driver;
	return 0;
}

static int open_runtime(unsigned int index, const struct triga_runtime_options *options,
			void **result)
{
	return open_driver(index, NULL, options, result);
}

static int adopt(const struct triga_context *context, const struct triga_runtime_options *options,
		 struct triga_device_info *info, void **result)
{
	int err = open_driver(0, context, options, result);
	const struct gpu_driver *driver;

	if (err)
		return err;
	driver = *result;
	describe_device(&driver->runtime.device->traits, &driver->node, info);
	return 0;
}

static void close_runtime(void *handle)
{
	struct gpu_driver *driver = handle;

	gpu_node_close(&driver->node);
	gpu_runtime_close(&driver->runtime);
	free(driver);
}

int gpu_check_alive(struct gpu_driver *driver)
{
	if (!atomic_load(&driver->lost))
		return 0;
	return triga_fail(-ENODEV, "the device has been lost; only a new runtime can use it again");
}

/* The library maps each dma-buf, which a GPU's own memory need not allow. */
static int export_mappable(struct gpu_device *device, uint64_t bytes)
{
	void *mapping;
	int fd;

	if (!(device->traits.features & GPU_DMABUF_EXPORT) || !gpu_api.export)
		return -EOPNOTSUPP;
	fd = gpu_api.export(device, bytes);
	if (fd < 0)
		return fd;
	mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mapping == MAP_FAILED) {
		close(fd);
		return -EOPNOTSUPP;
	}
	munmap(mapping, bytes);
	return fd;
}

static int allocate(void *handle, uint64_t bytes)
{
	struct gpu_driver *driver = handle;
	int fd = export_mappable(driver->runtime.device, bytes);

	return fd >= 0 ? fd : gpu_node_allocate(&driver->node, bytes);
}

static int create_backend(void *handle, const struct triga_backend_options *options, void **result)
{
	struct gpu_backend *backend = calloc(1, sizeof(*backend));
	struct gpu_driver *driver = handle;
	int err;

	if (!backend)
		return gpu_out_of_memory();
	backend->driver = driver;
	backend->device = driver->runtime.device;
	backend->options = *options;
	err = gpu_queue_open(&backend->queue, &driver->node, options->priority);
	if (err)
		free(backend);
	else
		*result = backend;
	return err;
}

static void destroy_backend(void *handle)
{
	struct gpu_backend *backend = handle;

	gpu_queue_close(&backend->queue);
	free(backend);
}

static int supports(void *backend, const struct triga_node *node, struct triga_cost *cost)
{
	return gpu_supports(&((struct gpu_backend *)backend)->device->traits, node);
}

static void describe(void *handle, size_t index, struct triga_step_info *info)
{
	const struct gpu_plan *plan = ((struct gpu_execution *)handle)->plan;
	const struct gpu_step *step = &plan->steps[index];
	const struct gpu_task *tasks = &plan->tasks[step->first_task], *heaviest = tasks;

	for (size_t i = 1; i < step->task_count; i++) {
		if (tasks[i].work > heaviest->work)
			heaviest = &tasks[i];
	}
	info->node = step->node;
	info->kernel = heaviest->name;
}

static int save(void *handle, struct triga_writer *writer)
{
	return gpu_plan_save(((struct gpu_execution *)handle)->plan, writer);
}

static struct triga_device_ops ops = {
	.size = sizeof(ops),
	.abi = TRIGA_DEVICE_ABI,
	.flags = TRIGA_DRIVER_DMABUF | TRIGA_DRIVER_ALLOCATE_ON_REQUEST | TRIGA_DRIVER_GATES,
	.probe = probe,
	.open = open_runtime,
	.adopt = adopt,
	.close = close_runtime,
	.backend_create = create_backend,
	.backend_destroy = destroy_backend,
	.supports = supports,
	.compile = gpu_compile,
	.execution_destroy = gpu_execution_destroy,
	.describe = describe,
	.submit = gpu_submit,
	.save = save,
	.load = gpu_load,
	.allocate = allocate,
	.memory = gpu_backend_memory,
};

static __attribute__((constructor)) void fill_table(void)
{
	ops.name = gpu_api.name;
}

const struct triga_device_ops *triga_device_entry(void)
{
	return &ops;
}
