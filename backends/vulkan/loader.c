// SPDX-License-Identifier: MIT
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "physical.h"

#define MAX_DEVICES 64
#define GET_A_DRIVER "install mesa-vulkan-drivers, or the GPU vendor's"

/* The lock is for all that follows it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static PFN_vkGetInstanceProcAddr find_call;
static bool listed;
static VkInstance instance;
static struct vk_physical *devices;
static unsigned int device_count;
static char why_none[512] = "no Vulkan driver finds a device; " GET_A_DRIVER;

static const struct {
	VkResult result;
	int code;
	const char *cause;
} failures[] = {
	{ VK_ERROR_OUT_OF_HOST_MEMORY, -ENOMEM, "out of memory on the host" },
	{ VK_ERROR_OUT_OF_DEVICE_MEMORY, -ENOMEM, "out of memory on the device" },
	{ VK_ERROR_OUT_OF_POOL_MEMORY, -ENOMEM, "out of memory for descriptors" },
	{ VK_ERROR_MEMORY_MAP_FAILED, -ENOMEM, "out of memory that the host can map" },
	{ VK_ERROR_TOO_MANY_OBJECTS, -ENOMEM, "out of memory objects or file descriptors" },
	{ VK_ERROR_DEVICE_LOST, -ENODEV, "the device is lost" },
	{ VK_ERROR_INITIALIZATION_FAILED, -EIO, "the driver failed to initialise" },
	{ VK_ERROR_INCOMPATIBLE_DRIVER, -ENODEV, "there is no driver; " GET_A_DRIVER },
	{ VK_ERROR_INVALID_EXTERNAL_HANDLE, -EOPNOTSUPP, "the driver refuses it" },
};

int vk_result(VkResult result, const char *action)
{
	if (result == VK_SUCCESS)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(failures); i++) {
		if (failures[i].result == result)
			return triga_fail(failures[i].code, "Vulkan cannot %s: %s", action,
					  failures[i].cause);
	}
	return triga_fail(-EIO, "Vulkan cannot %s: the driver gives VkResult %d", action, result);
}

/* It is never closed: drivers leave threads and exit handlers behind. */
static int open_loader(void)
{
	void *library;

	if (find_call)
		return 0;
	library = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
	if (library)
		find_call = (PFN_vkGetInstanceProcAddr)dlsym(library, "vkGetInstanceProcAddr");
	if (find_call)
		return 0;
	triga_fail(-ENODEV, "the Vulkan loader cannot be loaded (%s); install libvulkan1",
		   dlerror());
	return -ENODEV;
}

static int find_instance_calls(VkInstance owner, struct vk_instance_calls *calls)
{
	bool complete = true;

#define FIND(name) complete &= !!(calls->name = (PFN_vk##name)find_call(owner, "vk" #name));
	INSTANCE_CALLS(FIND)
#undef FIND
	return complete ? 0 : triga_fail(-ENODEV, "the Vulkan instance is older than 1.1");
}

static int create_instance(void)
{
	static const VkApplicationInfo application = {
		.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
		.pEngineName = "Triga",
		.apiVersion = VK_API_VERSION_1_1,
	};
	static const VkInstanceCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
		.pApplicationInfo = &application,
	};
	PFN_vkCreateInstance create = (PFN_vkCreateInstance)find_call(NULL, "vkCreateInstance");

	if (!create || !find_call(NULL, "vkEnumerateInstanceVersion"))
		return triga_fail(-ENODEV, "the Vulkan loader is older than 1.1");
	return vk_result(create(&info, NULL, &instance), "start");
}

static int rank(const struct vk_physical *physical)
{
	switch (physical->properties.deviceType) {
	case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
		return 0;
	case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
		return 1;
	case VK_PHYSICAL_DEVICE_TYPE_CPU:
		return 3;
	default:
		return 2;
	}
}

/* Equals keep the loader's order, which users can set. */
static void insert(const struct vk_physical *physical)
{
	unsigned int at = device_count++;

	for (; at && rank(&devices[at - 1]) > rank(physical); at--)
		devices[at] = devices[at - 1];
	devices[at] = *physical;
}

static void note_failure(void)
{
	triga_log(TRIGA_LOG_DEBUG, "%s", triga_error());
	snprintf(why_none, sizeof(why_none), "%s", triga_error());
}

static int describe_devices(struct vk_physical *physical)
{
	VkPhysicalDevice handles[MAX_DEVICES];
	uint32_t count = MAX_DEVICES;
	VkResult result = physical->calls.EnumeratePhysicalDevices(instance, &count, handles);

	/* That is the loader's answer if its drivers find no hardware. */
	if (result == VK_ERROR_INITIALIZATION_FAILED)
		return 0;
	if (result < 0)
		return vk_result(result, "list its devices");
	devices = calloc(count + 1, sizeof(*devices));
	if (!devices)
		return gpu_out_of_memory();
	for (uint32_t i = 0; i < count; i++) {
		int err;

		physical->handle = handles[i];
		err = vk_physical_describe(physical, NULL);
		if (err == -ENOMEM)
			return err;
		if (err)
			note_failure();
		else
			insert(physical);
	}
	return 0;
}

static int list_devices(void)
{
	struct vk_physical physical = { 0 };
	int err = open_loader() ?: create_instance();

	if (err)
		return err;
	err = find_instance_calls(instance, &physical.calls) ?: describe_devices(&physical);
	if (err || !device_count) {
		if (physical.calls.DestroyInstance)
			physical.calls.DestroyInstance(instance, NULL);
		free(devices);
		devices = NULL;
		device_count = 0;
	}
	return err;
}

int vk_physical_get(unsigned int index, const struct vk_physical **physical)
{
	int err = 0;

	pthread_mutex_lock(&lock);
	if (!listed) {
		err = list_devices();
		listed = err != -ENOMEM;
		if (err && listed)
			note_failure();
	}
	if (index < device_count) {
		*physical = &devices[index];
	} else if (listed) {
		err = -ENODEV;
		if (device_count)
			triga_fail(err, "there is no Vulkan device %u", index);
		else
			triga_fail(err, "%s", why_none);
	}
	pthread_mutex_unlock(&lock);
	return err;
}

int vk_physical_of_app(const struct triga_vulkan_context *app, struct vk_physical *physical)
{
	int err;

	pthread_mutex_lock(&lock);
	err = open_loader() ?: find_instance_calls(app->instance, &physical->calls);
	pthread_mutex_unlock(&lock);
	physical->handle = app->physical_device;
	return err ?: vk_physical_describe(physical, app);
}
