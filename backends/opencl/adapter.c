// SPDX-License-Identifier: MIT
/* The devices of all platforms, which are listed once in a process. */
#include <stdio.h>

#include "extensions.h"
#include "opencl.h"

#define MAX_PLATFORMS 16
#define MAX_ADAPTERS 32

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static struct opencl_adapter adapters[MAX_ADAPTERS];
static unsigned int adapter_count;
static bool listed;
static char why_none[256] =
	"no OpenCL driver finds a device; install mesa-opencl-icd, or the GPU vendor's";

/* Each of these gives 0 if the device does not answer. */
static cl_uint get_uint(cl_device_id id, cl_device_info name)
{
	cl_uint value;

	return cl.GetDeviceInfo(id, name, sizeof(value), &value, NULL) ? 0 : value;
}

static cl_ulong get_ulong(cl_device_id id, cl_device_info name)
{
	cl_ulong value;

	return cl.GetDeviceInfo(id, name, sizeof(value), &value, NULL) ? 0 : value;
}

static size_t get_first_size(cl_device_id id, cl_device_info name)
{
	size_t values[16];

	return cl.GetDeviceInfo(id, name, sizeof(values), values, NULL) ? 0 : values[0];
}

/* From malloc(); empty if the device does not answer. */
static char *get_text(cl_device_id id, cl_device_info name)
{
	size_t bytes = 0;
	char *text;

	cl.GetDeviceInfo(id, name, 0, NULL, &bytes);
	text = calloc(1, bytes + 1);
	if (text && bytes)
		cl.GetDeviceInfo(id, name, bytes, text, NULL);
	return text;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static void read_limits(cl_device_id id, struct gpu_traits *traits)
{
	traits->variants = GPU_HALF;
	traits->units = get_uint(id, CL_DEVICE_MAX_COMPUTE_UNITS);
	traits->group_threads = smaller(get_first_size(id, CL_DEVICE_MAX_WORK_GROUP_SIZE),
					get_first_size(id, CL_DEVICE_MAX_WORK_ITEM_SIZES));
	traits->shared_bytes = smaller(get_ulong(id, CL_DEVICE_LOCAL_MEM_SIZE), INT32_MAX);
	/* Kernels add the offsets themselves. This keeps tensors on whole cache lines. */
	traits->alignment = 128;
	traits->buffer_bytes = smaller(get_ulong(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE), SIZE_MAX);
	traits->binding_bytes = traits->buffer_bytes;

	traits->features = GPU_TIMESTAMPS;
	if (get_ulong(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU)
		traits->features |= GPU_SOFTWARE;
	else if (get_uint(id, CL_DEVICE_LOCAL_MEM_TYPE) == CL_LOCAL)
		traits->features |= GPU_FAST_SHARED;
	if (get_uint(id, CL_DEVICE_HOST_UNIFIED_MEMORY))
		traits->features |= GPU_UNIFIED_MEMORY | GPU_HOST_IMPORT;
}

/* @language is "OpenCL C 1.2", with any words after it. */
static bool can_compile(cl_device_id id, const char *language, const char *profile,
			const char *extensions)
{
	if (strcmp(profile, "FULL_PROFILE") != 0 &&
	    !gpu_has_extension(extensions, "cles_khr_int64"))
		return false;
	return strcmp(language, "OpenCL C 1.2") >= 0 && get_uint(id, CL_DEVICE_AVAILABLE) &&
	       get_uint(id, CL_DEVICE_COMPILER_AVAILABLE) && get_uint(id, CL_DEVICE_ENDIAN_LITTLE);
}

int opencl_adapter_describe(cl_device_id id, struct opencl_adapter *adapter)
{
	char *name = get_text(id, CL_DEVICE_NAME);
	char *driver = get_text(id, CL_DRIVER_VERSION);
	char *version = get_text(id, CL_DEVICE_VERSION);
	char *language = get_text(id, CL_DEVICE_OPENCL_C_VERSION);
	char *profile = get_text(id, CL_DEVICE_PROFILE);
	char *extensions = get_text(id, CL_DEVICE_EXTENSIONS);
	struct gpu_traits *traits = &adapter->traits;
	int err = 0;

	*adapter = (struct opencl_adapter){ .id = id };
	if (!name || !driver || !version || !language || !profile || !extensions) {
		err = gpu_out_of_memory();
	} else if (!can_compile(id, language, profile, extensions)) {
		err = triga_fail(-ENODEV, "%s cannot build OpenCL C 1.2 with 64-bit integers",
				 name);
	} else {
		snprintf(traits->description, sizeof(traits->description), "%s", name);
		/* An Adreno's model is in @version, and its @driver alone would fill the room. */
		snprintf(traits->version, sizeof(traits->version), "%s, %s", version, driver);
		cl.GetDeviceInfo(id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &adapter->platform,
				 NULL);
		read_limits(id, traits);
		opencl_interop_find(adapter, extensions);
	}
	free(name);
	free(driver);
	free(version);
	free(language);
	free(profile);
	free(extensions);
	return err;
}

/* Cards, then integrated GPUs, then the CPU. */
static int rank(const struct opencl_adapter *adapter)
{
	if (adapter->traits.features & GPU_SOFTWARE)
		return 2;
	return adapter->traits.features & GPU_UNIFIED_MEMORY ? 1 : 0;
}

static void insert(const struct opencl_adapter *adapter)
{
	unsigned int at = adapter_count++;

	for (; at && rank(&adapters[at - 1]) > rank(adapter); at--)
		adapters[at] = adapters[at - 1];
	adapters[at] = *adapter;
}

static int list_platform(cl_platform_id platform)
{
	cl_device_id ids[MAX_ADAPTERS];
	cl_uint count;

	if (cl.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_ADAPTERS, ids, &count))
		return 0;
	for (cl_uint i = 0; i < smaller(count, MAX_ADAPTERS) && adapter_count < MAX_ADAPTERS; i++) {
		struct opencl_adapter adapter;
		int err = opencl_adapter_describe(ids[i], &adapter);

		if (err == -ENOMEM)
			return err;
		if (err)
			snprintf(why_none, sizeof(why_none), "%s", triga_error());
		else
			insert(&adapter);
	}
	return 0;
}

static int list(void)
{
	cl_platform_id platforms[MAX_PLATFORMS];
	cl_uint count;
	int err = 0;

	adapter_count = 0;
	if (cl.GetPlatformIDs(MAX_PLATFORMS, platforms, &count))
		return 0;
	for (cl_uint i = 0; !err && i < smaller(count, MAX_PLATFORMS); i++)
		err = list_platform(platforms[i]);
	return err;
}

int opencl_adapter_get(unsigned int index, struct opencl_adapter *adapter)
{
	int err = opencl_load();

	if (err)
		return err;
	pthread_mutex_lock(&list_lock);
	if (!listed)
		err = list();
	listed = !err;
	pthread_mutex_unlock(&list_lock);
	if (err)
		return err;
	if (!adapter_count)
		return triga_fail(-ENODEV, "%s", why_none);
	if (index >= adapter_count)
		return triga_fail(-ENODEV, "OpenCL's drivers have %u usable devices",
				  adapter_count);
	*adapter = adapters[index];
	return 0;
}
