/* SPDX-License-Identifier: MIT */
/*
 * Makes the file that includes it a Vulkan layer for one instance and one driver at a time. That
 * file first defines HOOKS(X), the functions that it replaces with its hook_NAME(), and USES(X),
 * the others that it calls. next.NAME is then the layer below.
 */
#ifndef SELFTESTS_VULKAN_LAYER_H
#define SELFTESTS_VULKAN_LAYER_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <vulkan/vk_layer.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

#define AS_MEMBER(name, ...) PFN_vk##name name;
#define AS_PROTOTYPE(name, ...) static typeof(vk##name) hook_##name;

static struct {
	PFN_vkGetInstanceProcAddr find_in_instance;
	PFN_vkGetDeviceProcAddr find_in_device;
	PFN_vkCreateDevice CreateDevice;

	HOOKS(AS_MEMBER)
	USES(AS_MEMBER)
} next;

HOOKS(AS_PROTOTYPE)

/* It calls next.CreateDevice(). */
static typeof(vkCreateDevice) hook_CreateDevice;

static inline void *find_in_chain(const void *head, VkStructureType type)
{
	VkBaseOutStructure *link = ((const VkBaseOutStructure *)head)->pNext;

	while (link && link->sType != type)
		link = link->pNext;
	return link;
}

static VkResult create_instance(const VkInstanceCreateInfo *info,
				const VkAllocationCallbacks *allocator, VkInstance *instance)
{
	VkLayerInstanceCreateInfo *link = (void *)info;
	PFN_vkGetInstanceProcAddr find;
	VkResult result;

	do
		link = find_in_chain(link, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
	while (link->function != VK_LAYER_LINK_INFO);
	find = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
	link->u.pLayerInfo = link->u.pLayerInfo->pNext;
	result = ((PFN_vkCreateInstance)find(NULL, "vkCreateInstance"))(info, allocator, instance);
	if (result != VK_SUCCESS)
		return result;
	next.find_in_instance = find;
	next.CreateDevice = (PFN_vkCreateDevice)find(*instance, "vkCreateDevice");
#define FIND(name, ...)                                                             \
	next.name = strstr(#name, "PhysicalDevice") || strstr(#name, "Enumerate") ? \
			    (PFN_vk##name)find(*instance, "vk" #name) :             \
			    NULL;
	HOOKS(FIND)
	USES(FIND)
#undef FIND
	return result;
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
			      const VkAllocationCallbacks *allocator, VkDevice *device)
{
	VkLayerDeviceCreateInfo *link = (void *)info;
	VkResult result;

	do
		link = find_in_chain(link, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
	while (link->function != VK_LAYER_LINK_INFO);
	next.find_in_device = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
	link->u.pLayerInfo = link->u.pLayerInfo->pNext;
	result = hook_CreateDevice(physical, info, allocator, device);
	if (result != VK_SUCCESS)
		return result;
#define FIND(name, ...) \
	next.name = next.name ?: (PFN_vk##name)next.find_in_device(*device, "vk" #name);
	HOOKS(FIND)
	USES(FIND)
#undef FIND
	return result;
}

static PFN_vkVoidFunction find_in_device(VkDevice device, const char *wanted);
static PFN_vkVoidFunction find_in_instance(VkInstance instance, const char *wanted);

static PFN_vkVoidFunction find_hook(const char *wanted)
{
#define AS_ROW(name, ...) { "vk" #name, (PFN_vkVoidFunction)hook_##name },
	static const struct {
		const char *name;
		PFN_vkVoidFunction function;
	} hooks[] = { { "vkCreateInstance", (PFN_vkVoidFunction)create_instance },
		      { "vkCreateDevice", (PFN_vkVoidFunction)create_device },
		      { "vkGetInstanceProcAddr", (PFN_vkVoidFunction)find_in_instance },
		      { "vkGetDeviceProcAddr", (PFN_vkVoidFunction)find_in_device },
		      HOOKS(AS_ROW) };

	for (size_t i = 0; i < LENGTH(hooks); i++) {
		if (!strcmp(hooks[i].name, wanted))
			return hooks[i].function;
	}
	return NULL;
}

static PFN_vkVoidFunction find_in_device(VkDevice device, const char *wanted)
{
	return find_hook(wanted) ?: next.find_in_device(device, wanted);
}

static PFN_vkVoidFunction find_in_instance(VkInstance instance, const char *wanted)
{
	return find_hook(wanted) ?: next.find_in_instance(instance, wanted);
}

VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *interface)
{
	interface->loaderLayerInterfaceVersion = 2;
	interface->pfnGetInstanceProcAddr = find_in_instance;
	interface->pfnGetDeviceProcAddr = find_in_device;
	interface->pfnGetPhysicalDeviceProcAddr = NULL;
	return VK_SUCCESS;
}

#endif
