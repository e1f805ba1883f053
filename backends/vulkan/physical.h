/* SPDX-License-Identifier: MIT */
/* The loader, and what is known of a GPU before it is opened. */
#ifndef VULKAN_PHYSICAL_H
#define VULKAN_PHYSICAL_H

#include "api.h"
#include "calls.h"

#define BUFFER_USAGE                                                             \
	(VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | \
	 VK_BUFFER_USAGE_TRANSFER_DST_BIT)
#define DMABUF_HANDLE VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT
#define HOST_HANDLE VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT
#define SYNC_FILE_HANDLE VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_SYNC_FD_BIT

struct vk_physical {
	VkPhysicalDevice handle;
	struct vk_instance_calls calls;
	struct gpu_traits traits;
	VkPhysicalDeviceProperties properties;
	VkPhysicalDeviceMemoryProperties memory;
	uint32_t enabled; /* TRIGA_VULKAN_* */
	uint32_t queue_family;
	uint32_t timestamp_bits;
	uint64_t host_alignment;
	bool dedicated_dmabufs;
};

/* loader.c */

/* 0, or the errno for @result, with the message "Vulkan cannot @action: ...". */
int vk_result(VkResult result, const char *action);

/* The list is made once, and lasts as long as the process. */
int vk_physical_get(unsigned int index, const struct vk_physical **physical);
int vk_physical_of_app(const struct triga_vulkan_context *app, struct vk_physical *physical);

/* traits.c: fill in all after @calls. @app may be NULL. -ENODEV if the kernels cannot run on it. */
int vk_physical_describe(struct vk_physical *physical, const struct triga_vulkan_context *app);

#endif
