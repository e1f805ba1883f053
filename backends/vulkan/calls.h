/* SPDX-License-Identifier: MIT */
/* The Vulkan functions in use, as tables. The plug-in does not link the loader. */
#ifndef VULKAN_CALLS_H
#define VULKAN_CALLS_H

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan.h>

#define INSTANCE_CALLS(X)                               \
	X(CreateDevice)                                 \
	X(DestroyInstance)                              \
	X(EnumerateDeviceExtensionProperties)           \
	X(EnumeratePhysicalDevices)                     \
	X(GetDeviceProcAddr)                            \
	X(GetPhysicalDeviceExternalBufferProperties)    \
	X(GetPhysicalDeviceExternalSemaphoreProperties) \
	X(GetPhysicalDeviceFeatures2)                   \
	X(GetPhysicalDeviceMemoryProperties)            \
	X(GetPhysicalDeviceProperties)                  \
	X(GetPhysicalDeviceProperties2)                 \
	X(GetPhysicalDeviceQueueFamilyProperties)

#define DEVICE_CALLS(X)                 \
	X(AllocateCommandBuffers)       \
	X(AllocateDescriptorSets)       \
	X(AllocateMemory)               \
	X(BeginCommandBuffer)           \
	X(BindBufferMemory)             \
	X(CmdBindDescriptorSets)        \
	X(CmdBindPipeline)              \
	X(CmdCopyBuffer)                \
	X(CmdDispatch)                  \
	X(CmdPipelineBarrier)           \
	X(CmdResetQueryPool)            \
	X(CmdSetEvent)                  \
	X(CmdWriteTimestamp)            \
	X(CreateBuffer)                 \
	X(CreateCommandPool)            \
	X(CreateComputePipelines)       \
	X(CreateDescriptorPool)         \
	X(CreateDescriptorSetLayout)    \
	X(CreateEvent)                  \
	X(CreateFence)                  \
	X(CreatePipelineCache)          \
	X(CreatePipelineLayout)         \
	X(CreateQueryPool)              \
	X(CreateSemaphore)              \
	X(CreateShaderModule)           \
	X(DestroyBuffer)                \
	X(DestroyCommandPool)           \
	X(DestroyDescriptorPool)        \
	X(DestroyDescriptorSetLayout)   \
	X(DestroyDevice)                \
	X(DestroyEvent)                 \
	X(DestroyFence)                 \
	X(DestroyPipeline)              \
	X(DestroyPipelineCache)         \
	X(DestroyPipelineLayout)        \
	X(DestroyQueryPool)             \
	X(DestroySemaphore)             \
	X(DestroyShaderModule)          \
	X(EndCommandBuffer)             \
	X(FlushMappedMemoryRanges)      \
	X(FreeMemory)                   \
	X(GetBufferMemoryRequirements)  \
	X(GetDeviceQueue)               \
	X(GetEventStatus)               \
	X(GetFenceStatus)               \
	X(GetPipelineCacheData)         \
	X(GetQueryPoolResults)          \
	X(InvalidateMappedMemoryRanges) \
	X(MapMemory)                    \
	X(QueueSubmit)                  \
	X(ResetCommandPool)             \
	X(ResetEvent)                   \
	X(ResetFences)                  \
	X(UpdateDescriptorSets)         \
	X(WaitForFences)

/* NULL without their extensions. */
#define EXTENSION_CALLS(X)                   \
	X(GetMemoryFdKHR)                    \
	X(GetMemoryFdPropertiesKHR)          \
	X(GetMemoryHostPointerPropertiesEXT) \
	X(GetSemaphoreFdKHR)                 \
	X(ImportSemaphoreFdKHR)

#define DECLARE_CALL(name) PFN_vk##name name;

struct vk_instance_calls {
	INSTANCE_CALLS(DECLARE_CALL)
};

struct vk_device_calls {
	DEVICE_CALLS(DECLARE_CALL)
	EXTENSION_CALLS(DECLARE_CALL)
};

#endif
