// SPDX-License-Identifier: MIT
/*
 * A Vulkan layer that counts calls and objects, and makes a chosen call fail. With
 * TRIGA_TEST_NO_BARRIERS set, it drops the barriers between kernels.
 */
#include "faults.h"

#define CREATES(X)                                        \
	X(CreateBuffer, Buffer)                           \
	X(CreateCommandPool, CommandPool)                 \
	X(CreateDescriptorPool, DescriptorPool)           \
	X(CreateDescriptorSetLayout, DescriptorSetLayout) \
	X(CreateEvent, Event)                             \
	X(CreateFence, Fence)                             \
	X(CreatePipelineLayout, PipelineLayout)           \
	X(CreateQueryPool, QueryPool)                     \
	X(CreateSemaphore, Semaphore)                     \
	X(CreateShaderModule, ShaderModule)

#define DESTROYS(X)                                        \
	X(DestroyBuffer, Buffer)                           \
	X(DestroyCommandPool, CommandPool)                 \
	X(DestroyDescriptorPool, DescriptorPool)           \
	X(DestroyDescriptorSetLayout, DescriptorSetLayout) \
	X(DestroyEvent, Event)                             \
	X(DestroyFence, Fence)                             \
	X(DestroyPipeline, Pipeline)                       \
	X(DestroyPipelineCache, PipelineCache)             \
	X(DestroyPipelineLayout, PipelineLayout)           \
	X(DestroyQueryPool, QueryPool)                     \
	X(DestroySemaphore, Semaphore)                     \
	X(DestroyShaderModule, ShaderModule)               \
	X(FreeMemory, DeviceMemory)

/* Each takes what it is given, and fails before it does anything. */
#define PLAIN_CALLS(X)                                                                          \
	X(AllocateCommandBuffers,                                                               \
	  (VkDevice a, const VkCommandBufferAllocateInfo *b, VkCommandBuffer *c), (a, b, c))    \
	X(AllocateDescriptorSets,                                                               \
	  (VkDevice a, const VkDescriptorSetAllocateInfo *b, VkDescriptorSet *c), (a, b, c))    \
	X(BindBufferMemory, (VkDevice a, VkBuffer b, VkDeviceMemory c, VkDeviceSize d),         \
	  (a, b, c, d))                                                                         \
	X(EndCommandBuffer, (VkCommandBuffer a), (a))                                           \
	X(FlushMappedMemoryRanges, (VkDevice a, uint32_t b, const VkMappedMemoryRange *c),      \
	  (a, b, c))                                                                            \
	X(GetEventStatus, (VkDevice a, VkEvent b), (a, b))                                      \
	X(GetMemoryFdKHR, (VkDevice a, const VkMemoryGetFdInfoKHR *b, int *c), (a, b, c))       \
	X(GetPipelineCacheData, (VkDevice a, VkPipelineCache b, size_t * c, void *d),           \
	  (a, b, c, d))                                                                         \
	X(GetSemaphoreFdKHR, (VkDevice a, const VkSemaphoreGetFdInfoKHR *b, int *c), (a, b, c)) \
	X(ImportSemaphoreFdKHR, (VkDevice a, const VkImportSemaphoreFdInfoKHR *b), (a, b))      \
	X(InvalidateMappedMemoryRanges, (VkDevice a, uint32_t b, const VkMappedMemoryRange *c), \
	  (a, b, c))                                                                            \
	X(MapMemory,                                                                            \
	  (VkDevice a, VkDeviceMemory b, VkDeviceSize c, VkDeviceSize d, VkFlags e, void **f),  \
	  (a, b, c, d, e, f))                                                                   \
	X(ResetCommandPool, (VkDevice a, VkCommandPool b, VkFlags c), (a, b, c))                \
	X(ResetEvent, (VkDevice a, VkEvent b), (a, b))                                          \
	X(ResetFences, (VkDevice a, uint32_t b, const VkFence *c), (a, b, c))

#define HOOKS(X)                  \
	CREATES(X)                \
	DESTROYS(X)               \
	PLAIN_CALLS(X)            \
	X(AllocateMemory)         \
	X(BeginCommandBuffer)     \
	X(CmdPipelineBarrier)     \
	X(CreateComputePipelines) \
	X(CreatePipelineCache)    \
	X(DestroyDevice)          \
	X(GetFenceStatus)         \
	X(GetQueryPoolResults)    \
	X(QueueSubmit)            \
	X(WaitForFences)
#define USES(X)

#include "layer.h"

#define GARBAGE 0xa5

struct vulkan_faults vulkan_faults;

static VkResult fault(const char *name, bool tells_of_loss)
{
	if (vulkan_faults.error == VK_ERROR_DEVICE_LOST && !tells_of_loss)
		return VK_SUCCESS;
	if (vulkan_faults.lost)
		return VK_ERROR_DEVICE_LOST;
	if (++vulkan_faults.calls != vulkan_faults.fail_at)
		return VK_SUCCESS;
	vulkan_faults.failed = name;
	vulkan_faults.lost = vulkan_faults.error == VK_ERROR_DEVICE_LOST;
	return vulkan_faults.error;
}

/* A failure leaves the handle undefined. */
static VkResult count_made(VkResult result, void *handle)
{
	if (result != VK_SUCCESS) {
		memset(handle, GARBAGE, sizeof(uint64_t));
		return result;
	}
	vulkan_faults.made++;
	vulkan_faults.alive++;
	return result;
}

#define DEFINE_CREATE(name, type)                                                                  \
	static VkResult hook_##name(VkDevice device, const Vk##type##CreateInfo *info,             \
				    const VkAllocationCallbacks *allocator, Vk##type *made)        \
	{                                                                                          \
		return count_made(fault(#name, false) ?: next.name(device, info, allocator, made), \
				  made);                                                           \
	}

#define DEFINE_DESTROY(name, type)                                      \
	static void hook_##name(VkDevice device, Vk##type object,       \
				const VkAllocationCallbacks *allocator) \
	{                                                               \
		vulkan_faults.alive -= !!object;                        \
		next.name(device, object, allocator);                   \
	}

#define DEFINE_PLAIN(name, parameters, arguments)                  \
	static VkResult hook_##name parameters                     \
	{                                                          \
		return fault(#name, false) ?: next.name arguments; \
	}

CREATES(DEFINE_CREATE)
DESTROYS(DEFINE_DESTROY)
PLAIN_CALLS(DEFINE_PLAIN)

static VkResult hook_CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
				  const VkAllocationCallbacks *allocator, VkDevice *device)
{
	VkResult result = fault("CreateDevice", true) ?:
				  next.CreateDevice(physical, info, allocator, device);

	vulkan_faults.alive += result == VK_SUCCESS;
	return result;
}

static void hook_DestroyDevice(VkDevice device, const VkAllocationCallbacks *allocator)
{
	vulkan_faults.alive--;
	next.DestroyDevice(device, allocator);
}

static VkResult hook_AllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
				    const VkAllocationCallbacks *allocator, VkDeviceMemory *made)
{
	vulkan_faults.allocations++;
	return count_made(fault("AllocateMemory", false) ?:
				  next.AllocateMemory(device, info, allocator, made),
			  made);
}

static VkResult hook_CreatePipelineCache(VkDevice device, const VkPipelineCacheCreateInfo *info,
					 const VkAllocationCallbacks *allocator,
					 VkPipelineCache *made)
{
	vulkan_faults.seeded_caches += info->initialDataSize > 0;
	return count_made(fault("CreatePipelineCache", false) ?:
				  next.CreatePipelineCache(device, info, allocator, made),
			  made);
}

static VkResult hook_CreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
					    const VkComputePipelineCreateInfo *infos,
					    const VkAllocationCallbacks *allocator,
					    VkPipeline *made)
{
	*made = VK_NULL_HANDLE;
	vulkan_faults.pipelines++;
	return fault("CreateComputePipelines", false) ?:
		       count_made(next.CreateComputePipelines(device, cache, count, infos,
							      allocator, made),
				  made);
}

static VkResult hook_BeginCommandBuffer(VkCommandBuffer commands,
					const VkCommandBufferBeginInfo *info)
{
	vulkan_faults.made++;
	return fault("BeginCommandBuffer", false) ?: next.BeginCommandBuffer(commands, info);
}

static void hook_CmdPipelineBarrier(VkCommandBuffer commands, VkFlags before, VkFlags after,
				    VkFlags flags, uint32_t count, const VkMemoryBarrier *barriers,
				    uint32_t buffer_count, const VkBufferMemoryBarrier *buffers,
				    uint32_t image_count, const VkImageMemoryBarrier *images)
{
	if (before == VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT && after == before) {
		vulkan_faults.kernel_barriers++;
		if (getenv("TRIGA_TEST_NO_BARRIERS"))
			return;
	}
	for (uint32_t i = 0; i < buffer_count; i++) {
		vulkan_faults.acquired += buffers[i].srcQueueFamilyIndex ==
					  VK_QUEUE_FAMILY_FOREIGN_EXT;
		vulkan_faults.released += buffers[i].dstQueueFamilyIndex ==
					  VK_QUEUE_FAMILY_FOREIGN_EXT;
	}
	next.CmdPipelineBarrier(commands, before, after, flags, count, barriers, buffer_count,
				buffers, image_count, images);
}

static VkResult hook_QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *infos,
				 VkFence fence)
{
	vulkan_faults.submissions++;
	if (vulkan_faults.drops_work)
		count = 0;
	return fault("QueueSubmit", true) ?: next.QueueSubmit(queue, count, infos, fence);
}

static VkResult hook_WaitForFences(VkDevice device, uint32_t count, const VkFence *fences,
				   VkBool32 all, uint64_t timeout)
{
	VkResult result = fault("WaitForFences", true);

	/* A lost device does no more work. */
	if (result == VK_ERROR_DEVICE_LOST)
		next.WaitForFences(device, count, fences, all, UINT64_MAX);
	return result ?: next.WaitForFences(device, count, fences, all, timeout);
}

/* As in Mesa, this does not tell of a loss. */
static VkResult hook_GetFenceStatus(VkDevice device, VkFence fence)
{
	vulkan_faults.polls++;
	return vulkan_faults.error ? next.WaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX) :
				     next.GetFenceStatus(device, fence);
}

static VkResult hook_GetQueryPoolResults(VkDevice device, VkQueryPool pool, uint32_t first,
					 uint32_t count, size_t bytes, void *data,
					 VkDeviceSize stride, VkFlags flags)
{
	vulkan_faults.timings++;
	return fault("GetQueryPoolResults", true) ?:
		       next.GetQueryPoolResults(device, pool, first, count, bytes, data, stride,
						flags);
}
