// SPDX-License-Identifier: MIT
/* What a physical device offers, less what an app has not enabled on its own VkDevice. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "physical.h"

#define MAX_FAMILIES 32
#define LLVMPIPE_LOOP_TRIPS 65535

/*
 * Arm, Broadcom, Vivante and VeriSilicon keep shared memory in the cache. Qualcomm's is a memory
 * of its own, but is reported to be no faster.
 */
static const uint32_t slow_shared_vendors[] = { 0x13b5, 0x14e4, VK_VENDOR_ID_VIV, VK_VENDOR_ID_VSI,
						0x5143 };

struct extensions {
	VkExtensionProperties *list;
	uint32_t count;
};

/* Those of an extension that the device lacks stay 0. */
struct details {
	VkPhysicalDeviceSubgroupProperties subgroups;
	VkPhysicalDeviceMaintenance3Properties allocations;
	VkPhysicalDeviceMaintenance4Properties buffers;
	VkPhysicalDeviceDriverProperties driver;
	VkPhysicalDeviceExternalMemoryHostPropertiesEXT host;
	VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia;
	VkPhysicalDeviceShaderCorePropertiesAMD amd;
	VkPhysicalDeviceShaderCoreBuiltinsPropertiesARM arm;
	VkPhysicalDevice16BitStorageFeatures storage;
	VkPhysicalDeviceShaderFloat16Int8Features math;
};

#define DETAIL(member, type) \
	offsetof(struct details, member), VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##type

static const struct {
	size_t offset;
	VkStructureType type;
	const char *extension;
	bool is_feature;
} queries[] = {
	{ DETAIL(subgroups, SUBGROUP_PROPERTIES), NULL, false },
	{ DETAIL(allocations, MAINTENANCE_3_PROPERTIES), NULL, false },
	{ DETAIL(buffers, MAINTENANCE_4_PROPERTIES), "VK_KHR_maintenance4", false },
	{ DETAIL(driver, DRIVER_PROPERTIES), "VK_KHR_driver_properties", false },
	{ DETAIL(host, EXTERNAL_MEMORY_HOST_PROPERTIES_EXT), "VK_EXT_external_memory_host", false },
	{ DETAIL(nvidia, SHADER_SM_BUILTINS_PROPERTIES_NV), "VK_NV_shader_sm_builtins", false },
	{ DETAIL(amd, SHADER_CORE_PROPERTIES_AMD), "VK_AMD_shader_core_properties", false },
	{ DETAIL(arm, SHADER_CORE_BUILTINS_PROPERTIES_ARM), "VK_ARM_shader_core_builtins", false },
	{ DETAIL(storage, 16BIT_STORAGE_FEATURES), NULL, true },
	{ DETAIL(math, SHADER_FLOAT16_INT8_FEATURES), "VK_KHR_shader_float16_int8", true },
};

static int list_extensions(const struct vk_physical *physical, struct extensions *extensions)
{
	PFN_vkEnumerateDeviceExtensionProperties list =
		physical->calls.EnumerateDeviceExtensionProperties;
	VkResult result = list(physical->handle, NULL, &extensions->count, NULL);

	if (result == VK_SUCCESS) {
		extensions->list = calloc(extensions->count + 1, sizeof(*extensions->list));
		if (!extensions->list)
			return gpu_out_of_memory();
		result = list(physical->handle, NULL, &extensions->count, extensions->list);
	}
	return vk_result(result, "list a device's extensions");
}

static bool has(const struct extensions *extensions, const char *name)
{
	for (uint32_t i = 0; extensions->list && i < extensions->count; i++) {
		if (!strcmp(extensions->list[i].extensionName, name))
			return true;
	}
	return false;
}

static void query_details(const struct vk_physical *physical, const struct extensions *extensions,
			  struct details *details)
{
	VkPhysicalDeviceProperties2 properties = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
	};
	VkPhysicalDeviceFeatures2 features = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
	};

	for (size_t i = 0; i < ARRAY_SIZE(queries); i++) {
		void **chain = queries[i].is_feature ? &features.pNext : &properties.pNext;
		VkBaseOutStructure link = { .sType = queries[i].type, .pNext = *chain };

		if (queries[i].extension && !has(extensions, queries[i].extension))
			continue;
		*chain = memcpy((char *)details + queries[i].offset, &link, sizeof(link));
	}
	physical->calls.GetPhysicalDeviceProperties2(physical->handle, &properties);
	physical->calls.GetPhysicalDeviceFeatures2(physical->handle, &features);
}

static uint32_t find_offered(const struct extensions *extensions, const struct details *details)
{
	uint32_t offered = 0;

	if (details->storage.storageBuffer16BitAccess)
		offered |= TRIGA_VULKAN_STORAGE_16BIT;
	if (details->math.shaderFloat16)
		offered |= TRIGA_VULKAN_FLOAT16;
	if (has(extensions, "VK_KHR_external_memory_fd") &&
	    has(extensions, "VK_EXT_external_memory_dma_buf"))
		offered |= TRIGA_VULKAN_DMABUF;
	if (details->host.minImportedHostPointerAlignment)
		offered |= TRIGA_VULKAN_HOST_MEMORY;
	if (has(extensions, "VK_KHR_external_semaphore_fd"))
		offered |= TRIGA_VULKAN_SEMAPHORE_FD;
	if (has(extensions, "VK_EXT_queue_family_foreign"))
		offered |= TRIGA_VULKAN_FOREIGN_QUEUE;
	return offered;
}

/* A family without graphics runs beside the desktop's work, and not in turn with it. */
static int choose_family(struct vk_physical *physical, const struct triga_vulkan_context *app)
{
	VkQueueFamilyProperties families[MAX_FAMILIES];
	uint32_t count = MAX_FAMILIES;
	int best = 0;

	physical->calls.GetPhysicalDeviceQueueFamilyProperties(physical->handle, &count, families);
	for (uint32_t i = 0; i < count; i++) {
		VkQueueFlags flags = families[i].queueFlags;
		int score =
			1 + !(flags & VK_QUEUE_GRAPHICS_BIT) + 2 * !!families[i].timestampValidBits;

		if (!(flags & VK_QUEUE_COMPUTE_BIT) || (app && i != app->queue_family) ||
		    score <= best)
			continue;
		best = score;
		physical->queue_family = i;
		physical->timestamp_bits = families[i].timestampValidBits;
	}
	if (best)
		return 0;
	if (app)
		return triga_fail(-EINVAL, "%s has no queue family %u that can compute",
				  physical->properties.deviceName, app->queue_family);
	return triga_fail(-ENODEV, "%s cannot compute", physical->properties.deviceName);
}

static VkExternalMemoryFeatureFlags external_memory(const struct vk_physical *physical,
						    VkExternalMemoryHandleTypeFlagBits handle)
{
	VkPhysicalDeviceExternalBufferInfo info = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO,
		.usage = BUFFER_USAGE,
		.handleType = handle,
	};
	VkExternalBufferProperties answer = {
		.sType = VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES
	};

	physical->calls.GetPhysicalDeviceExternalBufferProperties(physical->handle, &info, &answer);
	return answer.externalMemoryProperties.externalMemoryFeatures;
}

static VkExternalSemaphoreFeatureFlags external_semaphores(const struct vk_physical *physical)
{
	VkPhysicalDeviceExternalSemaphoreInfo info = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_SEMAPHORE_INFO,
		.handleType = SYNC_FILE_HANDLE,
	};
	VkExternalSemaphoreProperties answer = {
		.sType = VK_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_PROPERTIES,
	};

	physical->calls.GetPhysicalDeviceExternalSemaphoreProperties(physical->handle, &info,
								     &answer);
	return answer.externalSemaphoreFeatures;
}

static void describe_sharing(struct vk_physical *physical)
{
	uint32_t enabled = physical->enabled;
	VkFlags dmabuf = enabled & TRIGA_VULKAN_DMABUF ? external_memory(physical, DMABUF_HANDLE) :
							 0;
	VkFlags host = enabled & TRIGA_VULKAN_HOST_MEMORY ? external_memory(physical, HOST_HANDLE) :
							    0;
	VkFlags sync = enabled & TRIGA_VULKAN_SEMAPHORE_FD ? external_semaphores(physical) : 0;
	uint32_t *features = &physical->traits.features;

	if (dmabuf & VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT)
		*features |= GPU_DMABUF_IMPORT;
	if (dmabuf & VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT)
		*features |= GPU_DMABUF_EXPORT;
	if (host & VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT)
		*features |= GPU_HOST_IMPORT;
	if (sync & VK_EXTERNAL_SEMAPHORE_FEATURE_IMPORTABLE_BIT)
		*features |= GPU_SYNC_FILE_IMPORT;
	if (sync & VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT)
		*features |= GPU_SYNC_FILE_EXPORT;
	physical->dedicated_dmabufs = dmabuf & VK_EXTERNAL_MEMORY_FEATURE_DEDICATED_ONLY_BIT;
}

/* A card's memory may be mappable too, but the host reads it slowly, over the bus. */
static void describe_memory(struct vk_physical *physical, const struct details *details)
{
	const VkPhysicalDeviceMemoryProperties *memory = &physical->memory;
	const VkPhysicalDeviceLimits *limits = &physical->properties.limits;
	struct gpu_traits *traits = &physical->traits;
	uint64_t local = 0, mappable = 0;

	for (uint32_t i = 0; i < memory->memoryTypeCount; i++) {
		VkMemoryPropertyFlags flags = memory->memoryTypes[i].propertyFlags;
		uint64_t bytes = memory->memoryHeaps[memory->memoryTypes[i].heapIndex].size;

		if (!(flags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT))
			continue;
		local = MAX(local, bytes);
		if (flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT)
			mappable = MAX(mappable, bytes);
	}
	if (mappable == local &&
	    physical->properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU)
		traits->features |= GPU_UNIFIED_MEMORY;
	traits->buffer_bytes = MIN(local, details->allocations.maxMemoryAllocationSize);
	if (details->buffers.maxBufferSize)
		traits->buffer_bytes = MIN(traits->buffer_bytes, details->buffers.maxBufferSize);
	traits->binding_bytes = MIN(traits->buffer_bytes, limits->maxStorageBufferRange);
	traits->alignment = MAX(16, limits->minStorageBufferOffsetAlignment);
	physical->host_alignment = details->host.minImportedHostPointerAlignment;
}

static bool has_fast_shared(const VkPhysicalDeviceProperties *properties)
{
	for (size_t i = 0; i < ARRAY_SIZE(slow_shared_vendors); i++) {
		if (properties->vendorID == slow_shared_vendors[i])
			return false;
	}
	return properties->deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU;
}

static void describe_shaders(struct vk_physical *physical, const struct details *details)
{
	const VkFlags operations = VK_SUBGROUP_FEATURE_BASIC_BIT |
				   VK_SUBGROUP_FEATURE_ARITHMETIC_BIT;
	const VkPhysicalDeviceLimits *limits = &physical->properties.limits;
	const VkPhysicalDeviceShaderCorePropertiesAMD *amd = &details->amd;
	struct gpu_traits *traits = &physical->traits;

	if (physical->enabled & TRIGA_VULKAN_STORAGE_16BIT)
		traits->variants |= GPU_HALF |
				    (physical->enabled & TRIGA_VULKAN_FLOAT16 ? GPU_HALF_MATH : 0);
	if ((details->subgroups.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT) &&
	    (details->subgroups.supportedOperations & operations) == operations)
		traits->variants |= GPU_SUBGROUPS;
	if (has_fast_shared(&physical->properties))
		traits->features |= GPU_FAST_SHARED;
	if (physical->timestamp_bits && limits->timestampPeriod > 0)
		traits->features |= GPU_TIMESTAMPS;
	traits->group_threads =
		MIN(limits->maxComputeWorkGroupInvocations, limits->maxComputeWorkGroupSize[0]);
	traits->shared_bytes = limits->maxComputeSharedMemorySize;
	traits->units = details->nvidia.shaderSMCount + details->arm.shaderCoreCount +
			amd->shaderEngineCount * amd->shaderArraysPerEngineCount *
				amd->computeUnitsPerShaderArray;
	if (physical->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU) {
		long cpus = sysconf(_SC_NPROCESSORS_ONLN);

		traits->features |= GPU_SOFTWARE;
		traits->units = MAX(cpus, 1);
	}
	if (details->driver.driverID == VK_DRIVER_ID_MESA_LLVMPIPE)
		traits->loop_trips = LLVMPIPE_LOOP_TRIPS;
}

static void describe_names(struct vk_physical *physical, const struct details *details)
{
	const VkPhysicalDeviceProperties *properties = &physical->properties;
	struct gpu_traits *traits = &physical->traits;
	uint64_t uuid[2];

	memcpy(uuid, properties->pipelineCacheUUID, sizeof(uuid));
	snprintf(traits->description, sizeof(traits->description), "%.127s",
		 properties->deviceName);
	snprintf(traits->version, sizeof(traits->version), "%.32s (%x:%x %x %016" PRIx64 ")",
		 details->driver.driverInfo, properties->vendorID, properties->deviceID,
		 properties->driverVersion, uuid[0] * 31 + uuid[1]);
}

int vk_physical_describe(struct vk_physical *physical, const struct triga_vulkan_context *app)
{
	const VkPhysicalDeviceProperties *properties = &physical->properties;
	struct extensions extensions = { 0 };
	struct details details = { 0 };
	int err;

	physical->calls.GetPhysicalDeviceProperties(physical->handle, &physical->properties);
	if (properties->apiVersion < VK_API_VERSION_1_1)
		return triga_fail(-ENODEV, "%s lacks Vulkan 1.1", properties->deviceName);
	if (properties->limits.maxPerStageDescriptorStorageBuffers < GPU_SLOTS)
		return triga_fail(-ENODEV, "%s cannot bind %d buffers to a kernel",
				  properties->deviceName, GPU_SLOTS);
	err = choose_family(physical, app) ?: list_extensions(physical, &extensions);
	if (!err) {
		query_details(physical, &extensions, &details);
		physical->calls.GetPhysicalDeviceMemoryProperties(physical->handle,
								  &physical->memory);
		physical->enabled = find_offered(&extensions, &details) &
				    (app ? app->enabled : ~0u);
		memset(&physical->traits, 0, sizeof(physical->traits));
		describe_sharing(physical);
		describe_memory(physical, &details);
		describe_shaders(physical, &details);
		describe_names(physical, &details);
	}
	free(extensions.list);
	return err;
}
