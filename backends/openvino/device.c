// SPDX-License-Identifier: MIT
/* The device "openvino": Intel's NPU where there is one, else OpenVINO's CPU device. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "execution.h"
#include "translate.h"

/* Raise it when a graph's translation changes, so that cached blobs are not used. */
#define REVISION 1

struct runtime {
	bool npu;
	uint32_t threads;
	uint32_t cores;
};

static bool has_npu(ov_core_t *core)
{
	char list[64];

	/* Asking loads a large library, so first look for any accelerator's node. */
	if (access("/dev/accel", F_OK))
		return false;
	sdk_property(core, "NPU", ov_property_key_available_devices, list, sizeof(list));
	return list[0];
}

/* A digest of the SDK's build, the hardware, its driver and its compiler. */
static uint64_t fingerprint(ov_core_t *core, const char *device, const char *build)
{
	static const char *const keys[] = { "FULL_DEVICE_NAME", "DEVICE_ARCHITECTURE",
					    "OPTIMIZATION_CAPABILITIES", "NPU_DRIVER_VERSION",
					    "NPU_COMPILER_VERSION" };
	uint64_t hash = triga_hash(0, build, strlen(build));
	char text[256];

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		sdk_property(core, device, keys[i], text, sizeof(text));
		hash = triga_hash(hash, text, strlen(text) + 1);
	}
	return hash;
}

static int describe_device(ov_core_t *core, struct triga_device_info *info)
{
	bool npu = has_npu(core);
	const char *device = npu ? "NPU" : "CPU";
	ov_version_t version;
	char name[96];
	int err;

	sdk_property(core, device, ov_property_key_device_full_name, name, sizeof(name));
	if (!name[0])
		return triga_fail(-ENODEV, "OpenVINO has neither an NPU nor a CPU device");
	err = sdk_check(ov_get_openvino_version(&version), -EIO, "tell its version");
	if (err)
		return err;
	snprintf(info->description, sizeof(info->description), "OpenVINO's %s device: %s", device,
		 name);
	snprintf(info->version, sizeof(info->version), "OpenVINO %.*s, plug-in %d, %s %016" PRIx64,
		 (int)strcspn(version.buildNumber, "-"), version.buildNumber, REVISION, device,
		 fingerprint(core, device, version.buildNumber));
	ov_version_free(&version);
	info->kind = npu ? TRIGA_DEVICE_NPU : TRIGA_DEVICE_CPU;
	info->flags = npu ? TRIGA_DEVICE_LOW_PRECISION : TRIGA_DEVICE_SOFTWARE;
	info->units = 1;
	return 0;
}

static int probe(unsigned int index, struct triga_device_info *info)
{
	ov_core_t *core;
	int err;

	if (index)
		return -ENODEV;
	err = sdk_create_core(&core);
	if (err)
		return err;
	err = describe_device(core, info);
	ov_core_free(core);
	return err;
}

static int open_runtime(unsigned int index, const struct triga_runtime_options *options,
			void **result)
{
	struct runtime *runtime = malloc(sizeof(*runtime));
	ov_core_t *core;
	int err;

	if (!runtime)
		return triga_fail(-ENOMEM, "out of memory");
	err = sdk_create_core(&core);
	if (err) {
		free(runtime);
		return err;
	}
	*runtime = (struct runtime){ has_npu(core), options->threads, options->cores };
	ov_core_free(core);
	*result = runtime;
	return 0;
}

static int configure_npu(struct backend *backend, const struct triga_backend_options *options)
{
	const char *urgent = options->priority > TRIGA_PRIORITY_NORMAL ? "HIGH" : "MEDIUM";
	const ov_property_t properties[] = {
		{ ov_property_key_hint_performance_mode, "LATENCY" },
		{ ov_property_key_hint_model_priority,
		  options->priority < TRIGA_PRIORITY_NORMAL ? "LOW" : urgent },
	};

	return sdk_check(ov_core_set_properties(backend->core, backend->device,
						ARRAY_SIZE(properties), properties),
			 -EIO, "configure the NPU");
}

static int configure_cpu(struct backend *backend, const struct runtime *runtime,
			 const struct triga_backend_options *options)
{
	const char *some = runtime->cores == TRIGA_CORES_BIG ? "PCORE_ONLY" : "ECORE_ONLY";
	char threads[16];
	const ov_property_t properties[] = {
		{ ov_property_key_hint_performance_mode, "LATENCY" },
		{ ov_property_key_inference_num_threads, threads },
		{ ov_property_key_hint_enable_hyper_threading, "YES" },
		{ ov_property_key_hint_enable_cpu_pinning, "NO" },
		{ ov_property_key_hint_scheduling_core_type,
		  runtime->cores == TRIGA_CORES_ALL ? "ANY_CORE" : some },
		/* Last, since without it the SDK takes 16 bits where the CPU has them. */
		{ ov_property_key_hint_inference_precision, "f32" },
	};
	size_t count = ARRAY_SIZE(properties) - (options->precision == TRIGA_PRECISION_LOW);

	snprintf(threads, sizeof(threads), "%u", runtime->threads);
	return sdk_check(ov_core_set_properties(backend->core, backend->device, count, properties),
			 -EIO, "configure its CPU device");
}

static void destroy_backend(void *handle)
{
	struct backend *backend = handle;

	ov_core_free(backend->core);
	free(backend);
}

static int create_backend(void *handle, const struct triga_backend_options *options, void **result)
{
	struct backend *backend = calloc(1, sizeof(*backend));
	const struct runtime *runtime = handle;
	int err;

	if (!backend)
		return triga_fail(-ENOMEM, "out of memory");
	backend->device = runtime->npu ? "NPU" : "CPU";
	backend->low_precision = options->precision == TRIGA_PRECISION_LOW;
	err = sdk_create_core(&backend->core);
	if (!err)
		err = runtime->npu ? configure_npu(backend, options) :
				     configure_cpu(backend, runtime, options);
	if (err)
		destroy_backend(backend);
	else
		*result = backend;
	return err;
}

static int supports(void *backend, const struct triga_node *node, struct triga_cost *cost)
{
	return translate_check(node);
}

const struct triga_device_ops *triga_device_entry(void)
{
	static const struct triga_device_ops ops = {
		.size = sizeof(ops),
		.abi = TRIGA_DEVICE_ABI,
		.name = "openvino",
		.probe = probe,
		.open = open_runtime,
		.close = free,
		.backend_create = create_backend,
		.backend_destroy = destroy_backend,
		.supports = supports,
		.compile = execution_compile,
		.execution_destroy = execution_destroy,
		.describe = execution_describe,
		.submit = job_submit,
		.save = execution_save,
		.load = execution_load,
	};

	return &ops;
}
