// SPDX-License-Identifier: MIT
/* The plug-in's table. */
#include <stdio.h>

#include "blob.h"

static struct triga_device_ops ops;

static int probe(unsigned int index, struct triga_device_info *info)
{
	int err = link_probe(index, info);
	size_t length = strlen(info->version);

	if (ops.compile)
		snprintf(info->version + length, sizeof(info->version) - length, ", compiler %d",
			 NPU_COMPILER_VERSION);
	else
		snprintf(info->version + length, sizeof(info->version) - length, ", no compiler");
	snprintf(info->features, sizeof(info->features), "fp16 int8 dma-buf");
	info->kind = TRIGA_DEVICE_NPU;
	info->flags |= TRIGA_DEVICE_LOW_PRECISION | TRIGA_DEVICE_INTEGERS;
	info->units = REFNPU_CORES;
	return err;
}

static int open_runtime(unsigned int index, const struct triga_runtime_options *options,
			void **result)
{
	struct triga_device_info info = { .size = sizeof(info) };
	struct runtime *runtime = calloc(1, sizeof(*runtime));
	int err;

	if (!runtime)
		return triga_fail(-ENOMEM, "out of memory");
	err = link_probe(index, &info) ?: link_open(index, options->threads, &runtime->link);
	if (err) {
		free(runtime);
		return err;
	}
	memcpy(runtime->version, info.version, sizeof(runtime->version));
	pthread_mutex_init(&runtime->lock, NULL);
	*result = runtime;
	return 0;
}

static void close_runtime(void *handle)
{
	struct runtime *runtime = handle;

	link_close(runtime->link);
	pthread_mutex_destroy(&runtime->lock);
	free(runtime);
}

static int allocate(void *handle, uint64_t bytes)
{
	return link_allocate(((struct runtime *)handle)->link, bytes);
}

static int create_backend(void *runtime, const struct triga_backend_options *options, void **result)
{
	struct backend *backend = calloc(1, sizeof(*backend));
	int err;

	if (!backend)
		return triga_fail(-ENOMEM, "out of memory");
	backend->runtime = runtime;
	backend->job_us = options->job_us;
	backend->low_precision = options->precision == TRIGA_PRECISION_LOW;
	err = link_queue_create(backend->runtime->link, options->priority, &backend->queue);
	if (err)
		free(backend);
	else
		*result = backend;
	return err;
}

static void destroy_backend(void *handle)
{
	struct backend *backend = handle;

	link_queue_destroy(backend->queue);
	free(backend);
}

static uint64_t count_memory(void *handle)
{
	struct backend *backend = handle;
	struct runtime *runtime = backend->runtime;
	uint64_t bytes = backend->arena.bytes + backend->staging.bytes +
			 backend->command_count * sizeof(struct refnpu_command);

	pthread_mutex_lock(&runtime->lock);
	for (const struct weights *weights = runtime->weights; weights; weights = weights->next)
		if (weights->model == backend->model)
			bytes += weights->buffer.bytes;
	pthread_mutex_unlock(&runtime->lock);
	return bytes;
}

static void destroy_execution(void *handle)
{
	struct execution *execution = handle;
	struct backend *backend = execution->backend;
	struct link *link = backend->runtime->link;

	variant_free(execution, &execution->plain);
	variant_free(execution, &execution->special);
	for (size_t port = 0; port < NPU_MAX_PORTS; port++)
		link_buffer_destroy(link, &execution->imports[port].buffer);
	if (!--backend->execution_count) {
		link_buffer_destroy(link, &backend->arena);
		link_buffer_destroy(link, &backend->staging);
	}
	free(execution);
}

int execution_begin(struct backend *backend, const struct triga_compile *request,
		    struct execution **result)
{
	struct execution *execution = calloc(1, sizeof(*execution));

	*result = execution;
	if (!execution) {
		triga_fail(-ENOMEM, "out of memory");
		return -ENOMEM;
	}
	execution->backend = backend;
	execution->graph = request->graph;
	backend->model = request->weights;
	backend->execution_count++;
	npu_dense_ports(request->graph, execution->plain.ports);
	return 0;
}

int execution_finish(struct execution *execution, int err, struct triga_compile *request,
		     void **result)
{
	if (err) {
		destroy_execution(execution);
		return err;
	}
	request->step_count = execution->step_count;
	request->table_bytes = sizeof(*execution) +
			       execution->plain.image.command_count * sizeof(struct refnpu_command);
	*result = execution;
	return 0;
}

static struct triga_device_ops ops = {
	.size = sizeof(ops),
	.abi = TRIGA_DEVICE_ABI,
	.flags = TRIGA_DRIVER_DMABUF,
	.probe = probe,
	.open = open_runtime,
	.close = close_runtime,
	.backend_create = create_backend,
	.backend_destroy = destroy_backend,
	.execution_destroy = destroy_execution,
	.submit = npu_submit,
	.memory = count_memory,
	.reach = npu_reach,
	.program_format = BLOB_FORMAT,
	.program_ports = blob_ports,
	.program_check = blob_check,
	.program_load = blob_load,
};

static __attribute__((constructor)) void fill_table(void)
{
	ops.name = link_name;
	ops.allocate = link_allocate ? allocate : NULL;
	npu_add_compiler(&ops);
}

const struct triga_device_ops *triga_device_entry(void)
{
	return &ops;
}
