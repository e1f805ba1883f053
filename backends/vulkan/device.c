// SPDX-License-Identifier: MIT
#include "device.h"

#define DUMMY_BYTES 256

static const struct {
	uint32_t bit;
	const char *name;
} extensions[] = {
	{ TRIGA_VULKAN_FLOAT16, "VK_KHR_shader_float16_int8" },
	{ TRIGA_VULKAN_DMABUF, "VK_KHR_external_memory_fd" },
	{ TRIGA_VULKAN_DMABUF, "VK_EXT_external_memory_dma_buf" },
	{ TRIGA_VULKAN_HOST_MEMORY, "VK_EXT_external_memory_host" },
	{ TRIGA_VULKAN_SEMAPHORE_FD, "VK_KHR_external_semaphore_fd" },
	{ TRIGA_VULKAN_FOREIGN_QUEUE, "VK_EXT_queue_family_foreign" },
};

int vk_check(struct vk_device *device, VkResult result, const char *action)
{
	if (result == VK_ERROR_DEVICE_LOST)
		device->lost = true;
	return vk_result(device->lost ? VK_ERROR_DEVICE_LOST : result, action);
}

static int vk_probe(unsigned int index, struct gpu_traits *traits)
{
	const struct vk_physical *physical;
	int err = vk_physical_get(index, &physical);

	if (!err)
		*traits = physical->traits;
	return err;
}

static int create_device(struct vk_device *device)
{
	const struct vk_physical *physical = &device->physical;
	const char *names[ARRAY_SIZE(extensions)];
	const float priority = 1;
	VkDeviceQueueCreateInfo queue = {
		.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
		.queueFamilyIndex = physical->queue_family,
		.queueCount = 1,
		.pQueuePriorities = &priority,
	};
	VkPhysicalDeviceShaderFloat16Int8Features math = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES,
		.shaderFloat16 = VK_TRUE,
	};
	VkPhysicalDevice16BitStorageFeatures storage = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES,
		.pNext = physical->enabled & TRIGA_VULKAN_FLOAT16 ? &math : NULL,
		.storageBuffer16BitAccess = !!(physical->enabled & TRIGA_VULKAN_STORAGE_16BIT),
	};
	VkDeviceCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
		.pNext = &storage,
		.queueCreateInfoCount = 1,
		.pQueueCreateInfos = &queue,
		.ppEnabledExtensionNames = names,
	};
	VkDevice handle;
	VkResult result;

	for (size_t i = 0; i < ARRAY_SIZE(extensions); i++) {
		if (physical->enabled & extensions[i].bit)
			names[info.enabledExtensionCount++] = extensions[i].name;
	}
	result = physical->calls.CreateDevice(physical->handle, &info, NULL, &handle);
	if (result == VK_SUCCESS)
		device->handle = handle;
	return vk_result(result, "open the device");
}

static int open_own(struct vk_device *device, unsigned int index)
{
	const struct vk_physical *physical;
	int err = vk_physical_get(index, &physical);

	if (err)
		return err;
	device->physical = *physical;
	return create_device(device);
}

static int open_borrowed(struct vk_device *device, const struct triga_context *context)
{
	const struct triga_vulkan_context *app = (const struct triga_vulkan_context *)context;
	int err;

	if (!app->instance || !app->physical_device || !app->device || !app->queue)
		return triga_fail(
			-EINVAL,
			"the Vulkan context lacks its instance, physical_device, device or queue");
	err = vk_physical_of_app(app, &device->physical);
	if (err)
		return err;
	device->app = *app;
	device->handle = app->device;
	device->queue = app->queue;
	return 0;
}

static void find_calls(struct vk_device *device)
{
	PFN_vkGetDeviceProcAddr find = device->physical.calls.GetDeviceProcAddr;
	struct vk_device_calls *calls = &device->calls;

#define FIND(name) calls->name = (PFN_vk##name)find(device->handle, "vk" #name);
	DEVICE_CALLS(FIND)
	EXTENSION_CALLS(FIND)
#undef FIND
}

/* An app may name an extension that it has not enabled. */
static int check_extensions(const struct vk_device *device)
{
	uint32_t enabled = device->physical.enabled;
	const char *missing = NULL;

	if ((enabled & TRIGA_VULKAN_DMABUF) && !device->calls.GetMemoryFdKHR)
		missing = "VK_KHR_external_memory_fd";
	if ((enabled & TRIGA_VULKAN_HOST_MEMORY) &&
	    !device->calls.GetMemoryHostPointerPropertiesEXT)
		missing = "VK_EXT_external_memory_host";
	if ((enabled & TRIGA_VULKAN_SEMAPHORE_FD) && !device->calls.GetSemaphoreFdKHR)
		missing = "VK_KHR_external_semaphore_fd";
	return missing ? triga_fail(-EINVAL, "%s is not enabled on the VkDevice", missing) : 0;
}

/* All programs have one layout. */
static int create_layouts(struct vk_device *device)
{
	VkDescriptorSetLayoutBinding bindings[GPU_SLOTS + 1];
	VkDescriptorSetLayoutCreateInfo set = {
		.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
		.bindingCount = ARRAY_SIZE(bindings),
		.pBindings = bindings,
	};
	VkPipelineLayoutCreateInfo pipeline = {
		.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
		.setLayoutCount = 1,
		.pSetLayouts = &device->set_layout,
	};
	int err;

	for (uint32_t i = 0; i < ARRAY_SIZE(bindings); i++)
		bindings[i] = (VkDescriptorSetLayoutBinding){
			.binding = i,
			.descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
			.descriptorCount = 1,
			.stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
		};
	bindings[UNIFORM_BINDING].descriptorType = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
	err = vk_create(device, CreateDescriptorSetLayout, &set, &device->set_layout,
			"make a layout");
	if (err)
		return err;
	return vk_create(device, CreatePipelineLayout, &pipeline, &device->layout, "make a layout");
}

static int prepare(struct vk_device *device)
{
	int err;

	device->base.traits = device->physical.traits;
	find_calls(device);
	if (!device->queue)
		device->calls.GetDeviceQueue(device->handle, device->physical.queue_family, 0,
					     &device->queue);
	err = check_extensions(device) ?: create_layouts(device);
	return err ?: vk_buffer_create(device, DUMMY_BYTES, GPU_MEMORY_DEVICE, &device->dummy);
}

static void vk_close(struct gpu_device *base)
{
	struct vk_device *device = to_device(base);

	if (device->handle) {
		vk_commands_destroy(device, &device->transfer);
		vk_buffer_destroy(device, device->bounce);
		vk_buffer_destroy(device, device->dummy);
		device->calls.DestroyPipelineLayout(device->handle, device->layout, NULL);
		device->calls.DestroyDescriptorSetLayout(device->handle, device->set_layout, NULL);
		if (!device->app.device)
			device->calls.DestroyDevice(device->handle, NULL);
	}
	pthread_mutex_destroy(&device->transfer_lock);
	pthread_mutex_destroy(&device->queue_lock);
	pthread_mutex_destroy(&device->memory_lock);
	free(device);
}

static int vk_open(unsigned int index, const struct triga_context *context,
		   struct gpu_device **opened)
{
	struct vk_device *device = calloc(1, sizeof(*device));
	int err;

	if (!device)
		return gpu_out_of_memory();
	pthread_mutex_init(&device->transfer_lock, NULL);
	pthread_mutex_init(&device->queue_lock, NULL);
	pthread_mutex_init(&device->memory_lock, NULL);
	err = context ? open_borrowed(device, context) : open_own(device, index);
	if (!err)
		err = prepare(device);
	if (err)
		vk_close(&device->base);
	else
		*opened = &device->base;
	return err;
}

const struct gpu_api gpu_api = {
	.name = "vulkan",
	.context_bytes = sizeof(struct triga_vulkan_context),
	.probe = vk_probe,
	.open = vk_open,
	.close = vk_close,
	.allocate = vk_allocate,
	.import = vk_import,
	.export = vk_export,
	.release = vk_release,
	.write = vk_write,
	.read = vk_read,
	.build = vk_build,
	.save_program = vk_save_program,
	.destroy_program = vk_destroy_program,
	.record = vk_record,
	.submit = vk_submit,
	.wait = vk_wait,
	.times = vk_times,
	.destroy_recording = vk_destroy_recording,
};
