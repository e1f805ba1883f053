// SPDX-License-Identifier: MIT
/*
 * A Vulkan layer that gives lavapipe the memory and limits of a "card" or a "phone", as
 * TRIGA_TEST_GPU says. Memory that is not coherent is mapped as a copy, so a missing flush or
 * invalidation shows. TRIGA_TEST_FREE_BYTES and TRIGA_TEST_BINDING_BYTES lower those limits.
 */
#include <pthread.h>
#include <stdatomic.h>

#define HOOKS(X)                                  \
	X(AllocateMemory)                         \
	X(FlushMappedMemoryRanges)                \
	X(FreeMemory)                             \
	X(GetBufferMemoryRequirements)            \
	X(GetPhysicalDeviceFeatures2)             \
	X(GetPhysicalDeviceMemoryProperties)      \
	X(GetPhysicalDeviceProperties)            \
	X(GetPhysicalDeviceQueueFamilyProperties) \
	X(InvalidateMappedMemoryRanges)           \
	X(MapMemory)
#define USES(X)

#include "layer.h"

#define LOCAL VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
#define COHERENT (VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)
#define CACHED (VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
#define HEAP_BYTES (1ull << 30)
#define GARBAGE 0xa5

static const VkPhysicalDeviceMemoryProperties card = {
	.memoryTypeCount = 3,
	.memoryTypes = { { LOCAL, 0 }, { COHERENT, 1 }, { CACHED, 1 } },
	.memoryHeapCount = 2,
	.memoryHeaps = { { HEAP_BYTES, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT }, { HEAP_BYTES, 0 } },
};

static const VkPhysicalDeviceMemoryProperties phone = {
	.memoryTypeCount = 2,
	.memoryTypes = { { LOCAL, 0 }, { LOCAL | CACHED, 0 } },
	.memoryHeapCount = 1,
	.memoryHeaps = { { HEAP_BYTES, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT } },
};

struct allocation {
	VkDeviceMemory memory;
	VkDeviceSize bytes;
	VkMemoryPropertyFlags flags;
	char *real;
	char *cache;
	struct allocation *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct allocation *allocations;
static atomic_ullong used_bytes;

static uint64_t limit(const char *variable, uint64_t most)
{
	const char *text = getenv(variable);

	return text ? strtoull(text, NULL, 10) : most;
}

static const VkPhysicalDeviceMemoryProperties *chosen(void)
{
	const char *name = getenv("TRIGA_TEST_GPU");

	return name && !strcmp(name, "phone") ? &phone : &card;
}

static struct allocation *find_allocation(VkDeviceMemory memory, bool take)
{
	struct allocation **link = &allocations, *found;

	pthread_mutex_lock(&lock);
	while ((*link)->memory != memory)
		link = &(*link)->next;
	found = *link;
	if (take)
		*link = found->next;
	pthread_mutex_unlock(&lock);
	return found;
}

static VkResult hook_CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
				  const VkAllocationCallbacks *allocator, VkDevice *device)
{
	return next.CreateDevice(physical, info, allocator, device);
}

static void hook_GetPhysicalDeviceProperties(VkPhysicalDevice physical,
					     VkPhysicalDeviceProperties *properties)
{
	VkPhysicalDeviceLimits *limits = &properties->limits;

	next.GetPhysicalDeviceProperties(physical, properties);
	properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
	limits->nonCoherentAtomSize = 256;
	limits->minStorageBufferOffsetAlignment = 256;
	limits->minUniformBufferOffsetAlignment = 256;
	limits->maxStorageBufferRange =
		limit("TRIGA_TEST_BINDING_BYTES", limits->maxStorageBufferRange);
	if (chosen() != &phone)
		return;
	/* The least that Vulkan allows. */
	properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
	limits->maxComputeSharedMemorySize = 16384;
	limits->maxComputeWorkGroupInvocations = 128;
}

/* Older cards can store 16-bit floats, but not compute in them. */
static void hook_GetPhysicalDeviceFeatures2(VkPhysicalDevice physical,
					    VkPhysicalDeviceFeatures2 *features)
{
	VkPhysicalDeviceShaderFloat16Int8Features *math = find_in_chain(
		features, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES);

	next.GetPhysicalDeviceFeatures2(physical, features);
	if (math && chosen() == &card)
		math->shaderFloat16 = VK_FALSE;
}

static void hook_GetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice physical, uint32_t *count,
							VkQueueFamilyProperties *families)
{
	next.GetPhysicalDeviceQueueFamilyProperties(physical, count, families);
	if (families && chosen() == &phone)
		families->timestampValidBits = 0;
}

static void hook_GetPhysicalDeviceMemoryProperties(VkPhysicalDevice physical,
						   VkPhysicalDeviceMemoryProperties *memory)
{
	*memory = *chosen();
}

static void hook_GetBufferMemoryRequirements(VkDevice device, VkBuffer buffer,
					     VkMemoryRequirements *needs)
{
	next.GetBufferMemoryRequirements(device, buffer, needs);
	needs->memoryTypeBits = (1u << chosen()->memoryTypeCount) - 1;
}

static VkResult hook_AllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
				    const VkAllocationCallbacks *allocator, VkDeviceMemory *memory)
{
	VkMemoryAllocateInfo real = *info;
	struct allocation *allocation;

	if (used_bytes + info->allocationSize > limit("TRIGA_TEST_FREE_BYTES", HEAP_BYTES))
		return VK_ERROR_OUT_OF_DEVICE_MEMORY;
	used_bytes += info->allocationSize;
	allocation = calloc(1, sizeof(*allocation));
	real.memoryTypeIndex = 0;
	if (!allocation || next.AllocateMemory(device, &real, allocator, memory))
		abort();
	allocation->memory = *memory;
	allocation->bytes = info->allocationSize;
	allocation->flags = chosen()->memoryTypes[info->memoryTypeIndex].propertyFlags;
	pthread_mutex_lock(&lock);
	allocation->next = allocations;
	allocations = allocation;
	pthread_mutex_unlock(&lock);
	return VK_SUCCESS;
}

static void hook_FreeMemory(VkDevice device, VkDeviceMemory memory,
			    const VkAllocationCallbacks *allocator)
{
	if (memory) {
		struct allocation *allocation = find_allocation(memory, true);

		used_bytes -= allocation->bytes;
		free(allocation->cache);
		free(allocation);
	}
	next.FreeMemory(device, memory, allocator);
}

static VkResult hook_MapMemory(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset,
			       VkDeviceSize bytes, VkMemoryMapFlags flags, void **host)
{
	struct allocation *allocation = find_allocation(memory, false);

	if (!(allocation->flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) ||
	    next.MapMemory(device, memory, 0, VK_WHOLE_SIZE, flags, (void **)&allocation->real))
		abort();
	if (!(allocation->flags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)) {
		allocation->cache = aligned_alloc(256, allocation->bytes);
		if (!allocation->cache)
			abort();
		memset(allocation->cache, GARBAGE, allocation->bytes);
	}
	*host = (allocation->cache ?: allocation->real) + offset;
	return VK_SUCCESS;
}

static VkResult maintain(uint32_t count, const VkMappedMemoryRange *ranges, bool flush)
{
	for (uint32_t i = 0; i < count; i++) {
		struct allocation *allocation = find_allocation(ranges[i].memory, false);
		char *from = flush ? allocation->cache : allocation->real;
		char *to = flush ? allocation->real : allocation->cache;

		if (allocation->cache)
			memcpy(to + ranges[i].offset, from + ranges[i].offset, ranges[i].size);
	}
	return VK_SUCCESS;
}

static VkResult hook_FlushMappedMemoryRanges(VkDevice device, uint32_t count,
					     const VkMappedMemoryRange *ranges)
{
	return maintain(count, ranges, true);
}

static VkResult hook_InvalidateMappedMemoryRanges(VkDevice device, uint32_t count,
						  const VkMappedMemoryRange *ranges)
{
	return maintain(count, ranges, false);
}
