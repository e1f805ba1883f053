// SPDX-License-Identifier: MIT
/*
 * A Vulkan layer that gives lavapipe the extensions for dma-bufs and sync_files.
 * A memfd stands for a dma-buf, and anything that can be polled for a sync_file.
 */
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#define HOOKS(X)                                        \
	X(AllocateMemory)                               \
	X(CreateSemaphore)                              \
	X(DestroySemaphore)                             \
	X(EnumerateDeviceExtensionProperties)           \
	X(FreeMemory)                                   \
	X(GetMemoryFdKHR)                               \
	X(GetMemoryFdPropertiesKHR)                     \
	X(GetPhysicalDeviceExternalBufferProperties)    \
	X(GetPhysicalDeviceExternalSemaphoreProperties) \
	X(GetSemaphoreFdKHR)                            \
	X(ImportSemaphoreFdKHR)                         \
	X(QueueSubmit)
#define USES(X) X(DeviceWaitIdle)

#include "layer.h"

static const VkExtensionProperties added[] = {
	{ "VK_KHR_external_memory_fd", 1 },
	{ "VK_EXT_external_memory_dma_buf", 1 },
	{ "VK_KHR_external_semaphore_fd", 1 },
	{ "VK_EXT_queue_family_foreign", 1 },
};

/* An fd that a memory object or a semaphore owns. */
static struct holding {
	_Atomic uint64_t owner;
	int fd;
	void *host;
	size_t bytes;
} holdings[64];

static struct holding *find_holding(uint64_t owner)
{
	for (size_t i = 0; i < LENGTH(holdings); i++) {
		if (holdings[i].owner == owner)
			return &holdings[i];
	}
	return NULL;
}

static void hold(uint64_t owner, int fd, void *host, size_t bytes)
{
	struct holding *holding;

	do
		holding = find_holding(0);
	while (!atomic_compare_exchange_strong(&holding->owner, &(uint64_t){ 0 }, owner));
	holding->fd = fd;
	holding->host = host;
	holding->bytes = bytes;
}

static void let_go(uint64_t owner)
{
	struct holding *holding = owner ? find_holding(owner) : NULL;

	if (!holding)
		return;
	if (close(holding->fd))
		abort();
	if (holding->host)
		munmap(holding->host, holding->bytes);
	holding->owner = 0;
}

static VkResult hook_EnumerateDeviceExtensionProperties(VkPhysicalDevice physical,
							const char *layer, uint32_t *count,
							VkExtensionProperties *list)
{
	VkResult result = next.EnumerateDeviceExtensionProperties(physical, layer, count, list);

	if (list)
		memcpy(list + *count, added, sizeof(added));
	*count += LENGTH(added);
	return result;
}

/* The loader keeps from the driver the extensions that only a layer has. */
static VkResult hook_CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
				  const VkAllocationCallbacks *allocator, VkDevice *device)
{
	return next.CreateDevice(physical, info, allocator, device);
}

static void
hook_GetPhysicalDeviceExternalBufferProperties(VkPhysicalDevice physical,
					       const VkPhysicalDeviceExternalBufferInfo *info,
					       VkExternalBufferProperties *answer)
{
	next.GetPhysicalDeviceExternalBufferProperties(physical, info, answer);
	if (info->handleType == VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT)
		answer->externalMemoryProperties = (VkExternalMemoryProperties){
			VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT |
				VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT |
				VK_EXTERNAL_MEMORY_FEATURE_DEDICATED_ONLY_BIT,
			info->handleType, info->handleType
		};
}

static void
hook_GetPhysicalDeviceExternalSemaphoreProperties(VkPhysicalDevice physical,
						  const VkPhysicalDeviceExternalSemaphoreInfo *info,
						  VkExternalSemaphoreProperties *answer)
{
	answer->compatibleHandleTypes = info->handleType;
	answer->exportFromImportedHandleTypes = info->handleType;
	answer->externalSemaphoreFeatures = VK_EXTERNAL_SEMAPHORE_FEATURE_IMPORTABLE_BIT |
					    VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT;
}

static VkResult hook_GetMemoryFdPropertiesKHR(VkDevice device,
					      VkExternalMemoryHandleTypeFlagBits kind, int fd,
					      VkMemoryFdPropertiesKHR *answer)
{
	answer->memoryTypeBits = 1;
	return VK_SUCCESS;
}

static VkResult hook_AllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
				    const VkAllocationCallbacks *allocator, VkDeviceMemory *memory)
{
	VkImportMemoryFdInfoKHR *import =
		find_in_chain(info, VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR);
	VkImportMemoryHostPointerInfoEXT pages = {
		.sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
		.handleType = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT,
	};
	VkMemoryAllocateInfo real = *info;
	size_t bytes = info->allocationSize;
	int fd;

	if (!import && !find_in_chain(info, VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO))
		return next.AllocateMemory(device, info, allocator, memory);
	fd = import ? import->fd : memfd_create("exported", MFD_CLOEXEC);
	if (!find_in_chain(info, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO) ||
	    (!import && ftruncate(fd, (off_t)bytes)))
		abort();
	pages.pHostPointer = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (pages.pHostPointer == MAP_FAILED)
		return VK_ERROR_INVALID_EXTERNAL_HANDLE;
	if (!import)
		memset(pages.pHostPointer, 0xa5, bytes);
	real.pNext = &pages;
	if (next.AllocateMemory(device, &real, allocator, memory))
		abort();
	hold((uint64_t)*memory, fd, pages.pHostPointer, bytes);
	return VK_SUCCESS;
}

static void hook_FreeMemory(VkDevice device, VkDeviceMemory memory,
			    const VkAllocationCallbacks *allocator)
{
	next.FreeMemory(device, memory, allocator);
	let_go((uint64_t)memory);
}

static VkResult hook_GetMemoryFdKHR(VkDevice device, const VkMemoryGetFdInfoKHR *info, int *fd)
{
	*fd = dup(find_holding((uint64_t)info->memory)->fd);
	return VK_SUCCESS;
}

static VkResult hook_CreateSemaphore(VkDevice device, const VkSemaphoreCreateInfo *info,
				     const VkAllocationCallbacks *allocator, VkSemaphore *semaphore)
{
	return next.CreateSemaphore(device, &(VkSemaphoreCreateInfo){ info->sType }, allocator,
				    semaphore);
}

static VkResult hook_ImportSemaphoreFdKHR(VkDevice device, const VkImportSemaphoreFdInfoKHR *info)
{
	let_go((uint64_t)info->semaphore);
	hold((uint64_t)info->semaphore, info->fd, NULL, 0);
	return VK_SUCCESS;
}

static VkResult hook_GetSemaphoreFdKHR(VkDevice device, const VkSemaphoreGetFdInfoKHR *info,
				       int *fd)
{
	struct holding *holding = find_holding((uint64_t)info->semaphore);

	if (!holding)
		abort();
	*fd = holding->fd;
	holding->owner = 0;
	return next.DeviceWaitIdle(device);
}

static void hook_DestroySemaphore(VkDevice device, VkSemaphore semaphore,
				  const VkAllocationCallbacks *allocator)
{
	let_go((uint64_t)semaphore);
	next.DestroySemaphore(device, semaphore, allocator);
}

/* A semaphore holds an fd from its signal until its wait or export. */
static VkResult hook_QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *info,
				 VkFence fence)
{
	VkSubmitInfo real = *info;

	for (uint32_t i = 0; i < info->waitSemaphoreCount; i++) {
		struct holding *holding = find_holding((uint64_t)info->pWaitSemaphores[i]);

		if (!holding || poll(&(struct pollfd){ holding->fd, POLLIN, 0 }, 1, -1) != 1)
			abort();
		let_go(holding->owner);
	}
	for (uint32_t i = 0; i < info->signalSemaphoreCount; i++) {
		uint64_t owner = (uint64_t)info->pSignalSemaphores[i];

		if (find_holding(owner))
			abort();
		hold(owner, eventfd(1, 0), NULL, 0);
	}
	real.waitSemaphoreCount = 0;
	real.signalSemaphoreCount = 0;
	return next.QueueSubmit(queue, 1, &real, fence);
}
