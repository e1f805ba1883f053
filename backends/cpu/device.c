// SPDX-License-Identifier: MIT
/* The CPU as a device: its table, runtimes and backends. */
#include <stdio.h>
#include <stdlib.h>

#include "cpu.h"
#include "detect.h"

extern const struct triga_device_ops cpu_device_ops;

static int cpu_probe(unsigned int index, struct triga_device_info *info)
{
	const struct byte_kernels *byte_kernels;
	const struct kernels *kernels;
	int threads, err;

	if (index)
		return -ENODEV;
	err = detect_kernels(&kernels) ?: detect_byte_kernels(kernels, &byte_kernels);
	if (err)
		return err;
	threads = triga_pool_default_threads(NULL);
	if (threads < 0)
		return threads;
	info->kind = TRIGA_DEVICE_CPU;
	info->units = threads;
	detect_name(info->description, sizeof(info->description));
	snprintf(info->features, sizeof(info->features), "%s int8-%s", kernels->name,
		 byte_kernels->name);
	return 0;
}

static void cpu_close(void *opened)
{
	struct cpu_runtime *runtime = opened;

	triga_pool_destroy(runtime->pool);
	free(runtime);
}

static int cpu_open(unsigned int index, const struct triga_runtime_options *options, void **opened)
{
	struct cpu_runtime *runtime = calloc(1, sizeof(*runtime));
	int err;

	if (!runtime)
		return out_of_memory();
	err = detect_kernels(&runtime->kernels);
	if (!err)
		err = detect_byte_kernels(runtime->kernels, &runtime->byte_kernels);
	if (!err)
		err = detect_paired_kernels(runtime->kernels, &runtime->paired);
	if (!err)
		err = detect_band_rows(&runtime->band_rows);
	if (!err)
		err = triga_pool_create(options, &runtime->pool);
	if (err) {
		cpu_close(runtime);
		return err;
	}
	runtime->threads = triga_pool_threads(runtime->pool);
	runtime->cache_bytes = detect_cache_bytes();
	*opened = runtime;
	return 0;
}

static int cpu_backend_create(void *runtime, const struct triga_backend_options *options,
			      void **created)
{
	struct cpu_backend *backend = malloc(sizeof(*backend));

	if (!backend)
		return out_of_memory();
	*backend = (struct cpu_backend){ runtime, options->precision, options->memory };
	*created = backend;
	return 0;
}

/* What has no tuned kernel runs by its reference kernel. */
static int cpu_supports(void *backend, const struct triga_node *node, struct triga_cost *cost)
{
	return 0;
}

/* The submitting thread is one of the pool's, so a job ends before this returns. */
static int cpu_submit(void *backend, void *execution, const struct triga_job *job)
{
	int err = 0;

	for (size_t i = 0; i < job->wait_count && !err; i++)
		err = triga_fence_wait(job->waits[i], -1);
	if (!err)
		err = cpu_execution_run(execution, job);
	triga_fence_signal(job->done, err);
	return 0;
}

const struct triga_device_ops cpu_device_ops = {
	.size = sizeof(cpu_device_ops),
	.abi = TRIGA_DEVICE_ABI,
	.name = "cpu",
	.probe = cpu_probe,
	.open = cpu_open,
	.close = cpu_close,
	.backend_create = cpu_backend_create,
	.backend_destroy = free,
	.supports = cpu_supports,
	.compile = cpu_execution_create,
	.execution_destroy = cpu_execution_destroy,
	.describe = cpu_execution_describe,
	.submit = cpu_submit,
};
