// SPDX-License-Identifier: MIT
/* Memory that is shared with others: dma-bufs, the host's pages and an app's VkBuffers. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "device.h"

static int create_handle(struct vk_device *device, struct vk_buffer *buffer,
			 VkExternalMemoryHandleTypeFlags kind, VkMemoryRequirements *needs)
{
	VkExternalMemoryBufferCreateInfo external = {
		.sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
		.handleTypes = kind,
	};
	VkBufferCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
		.pNext = &external,
		.size = buffer->base.bytes,
		.usage = BUFFER_USAGE,
	};
	int err;

	if (!info.size || info.size > device->base.traits.buffer_bytes)
		return triga_fail(-EOPNOTSUPP, "the Vulkan device cannot share %llu bytes",
				  (unsigned long long)info.size);
	err = vk_create(device, CreateBuffer, &info, &buffer->handle, "make a buffer");
	if (!err)
		device->calls.GetBufferMemoryRequirements(device->handle, buffer->handle, needs);
	return err;
}

/* @sharing is the struct that imports or exports. */
static int create_memory(struct vk_device *device, struct vk_buffer *buffer, const void *sharing,
			 const VkMemoryRequirements *needs, const struct vk_wish *wish,
			 const char *action)
{
	int type = vk_memory_type(device, needs->memoryTypeBits, wish);
	VkMemoryDedicatedAllocateInfo dedicated = {
		.sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
		.pNext = sharing,
		.buffer = buffer->handle,
	};
	VkMemoryAllocateInfo info = {
		.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
		.pNext = buffer->is_dmabuf && device->physical.dedicated_dmabufs ? &dedicated :
										   sharing,
		.allocationSize = needs->size,
		.memoryTypeIndex = type,
	};

	if (type < 0)
		return triga_fail(-EOPNOTSUPP, "Vulkan cannot %s: no type of memory suits", action);
	return vk_create(device, AllocateMemory, &info, &buffer->imported, action);
}

static int bind_memory(struct vk_device *device, struct vk_buffer *buffer)
{
	return vk_check(device,
			device->calls.BindBufferMemory(device->handle, buffer->handle,
						       buffer->imported, 0),
			"give a buffer its memory");
}

static int import_dmabuf(struct vk_device *device, struct vk_buffer *buffer, int fd)
{
	static const struct vk_wish wish = { .preferred = MEMORY_COHERENT };
	static const char action[] = "import a dma-buf";
	VkMemoryFdPropertiesKHR offer = { .sType = VK_STRUCTURE_TYPE_MEMORY_FD_PROPERTIES_KHR };
	VkImportMemoryFdInfoKHR import = {
		.sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR,
		.handleType = DMABUF_HANDLE,
	};
	VkMemoryRequirements needs = { 0 };
	struct stat status;
	int err;

	if (!(device->base.traits.features & GPU_DMABUF_IMPORT))
		return triga_fail(-EOPNOTSUPP, "the Vulkan device imports no dma-bufs");
	buffer->is_dmabuf = true;
	err = create_handle(device, buffer, DMABUF_HANDLE, &needs);
	if (err)
		return err;
	if (fstat(fd, &status) || status.st_size < (off_t)needs.size)
		return triga_fail(-EOPNOTSUPP, "Vulkan cannot %s of less than %llu bytes", action,
				  (unsigned long long)needs.size);
	err = vk_check(device,
		       device->calls.GetMemoryFdPropertiesKHR(device->handle, DMABUF_HANDLE, fd,
							      &offer),
		       action);
	if (err)
		return err;
	needs.memoryTypeBits &= offer.memoryTypeBits;
	/* An import that succeeds takes the fd. */
	import.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (import.fd < 0)
		return triga_fail(-errno, "Vulkan cannot %s: %m", action);
	err = create_memory(device, buffer, &import, &needs, &wish, action);
	if (!buffer->imported)
		close(import.fd);
	return err ?: bind_memory(device, buffer);
}

static int import_host(struct vk_device *device, struct vk_buffer *buffer, void *host)
{
	static const struct vk_wish wish = { MEMORY_COHERENT, MEMORY_CACHED, 0 };
	static const char action[] = "import the host's memory";
	VkMemoryHostPointerPropertiesEXT offer = {
		.sType = VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT,
	};
	VkImportMemoryHostPointerInfoEXT import = {
		.sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
		.handleType = HOST_HANDLE,
		.pHostPointer = host,
	};
	uint64_t alignment = device->physical.host_alignment;
	VkMemoryRequirements needs = { 0 };
	int err;

	if (!(device->base.traits.features & GPU_HOST_IMPORT))
		return triga_fail(-EOPNOTSUPP, "the Vulkan device imports no memory of the host");
	err = create_handle(device, buffer, HOST_HANDLE, &needs);
	if (err)
		return err;
	if (((uintptr_t)host | needs.size) % alignment || needs.size > buffer->base.bytes)
		return triga_fail(-EOPNOTSUPP,
				  "Vulkan cannot %s unless it is aligned to %llu bytes", action,
				  (unsigned long long)alignment);
	err = vk_check(device,
		       device->calls.GetMemoryHostPointerPropertiesEXT(device->handle, HOST_HANDLE,
								       host, &offer),
		       action);
	if (err)
		return err;
	needs.memoryTypeBits &= offer.memoryTypeBits;
	buffer->host = host;
	return create_memory(device, buffer, &import, &needs, &wish, action) ?:
		       bind_memory(device, buffer);
}

static int borrow(struct vk_device *device, struct vk_buffer *buffer, uint64_t handle)
{
	VkMemoryRequirements needs;

	if (!device->app.device)
		return triga_fail(-EINVAL, "a VkBuffer needs a runtime on the app's own VkDevice");
	if (!handle)
		return triga_fail(-EINVAL, "the VkBuffer is null");
	buffer->is_borrowed = true;
	memcpy(&buffer->handle, &handle, sizeof(handle));
	device->calls.GetBufferMemoryRequirements(device->handle, buffer->handle, &needs);
	if (needs.size < buffer->base.bytes)
		return triga_fail(-EINVAL, "the VkBuffer has at most %llu bytes, but needs %llu",
				  (unsigned long long)needs.size,
				  (unsigned long long)buffer->base.bytes);
	return 0;
}

int vk_import(struct gpu_device *base, const struct gpu_import *import, struct gpu_buffer **made)
{
	struct vk_device *device = to_device(base);
	struct vk_buffer *buffer = calloc(1, sizeof(*buffer));
	int err;

	if (!buffer)
		return gpu_out_of_memory();
	buffer->base.bytes = import->bytes;
	if (import->source == GPU_FROM_DMABUF)
		err = import_dmabuf(device, buffer, import->fd);
	else if (import->source == GPU_FROM_HOST)
		err = import_host(device, buffer, import->host);
	else
		err = borrow(device, buffer, import->handle);
	if (!err) {
		*made = &buffer->base;
		return 0;
	}
	vk_buffer_destroy(device, buffer);
	/* Drivers refuse pages that they cannot pin with all kinds of errors, and a copy serves. */
	return import->source == GPU_FROM_APP || err == -ENODEV ? err : -EOPNOTSUPP;
}

static int export_zeros(struct vk_device *device, struct vk_buffer *buffer, int *fd)
{
	static const struct vk_wish wish = { MEMORY_MAPPABLE | MEMORY_COHERENT, MEMORY_CACHED, 0 };
	static const char action[] = "export a dma-buf";
	static const VkExportMemoryAllocateInfo export = {
		.sType = VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
		.handleTypes = DMABUF_HANDLE,
	};
	VkMemoryGetFdInfoKHR info = {
		.sType = VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR,
		.handleType = DMABUF_HANDLE,
	};
	VkMemoryRequirements needs = { 0 };
	void *host;
	int err = create_handle(device, buffer, DMABUF_HANDLE, &needs) ?:
			  create_memory(device, buffer, &export, &needs, &wish, action);

	if (err)
		return err;
	info.memory = buffer->imported;
	err = vk_check(device,
		       device->calls.MapMemory(device->handle, info.memory, 0, VK_WHOLE_SIZE, 0,
					       &host),
		       action);
	if (err)
		return err;
	memset(host, 0, needs.size);
	/* With success the fd is ours, even if the device has been lost meanwhile. */
	return vk_result(device->calls.GetMemoryFdKHR(device->handle, &info, fd), action);
}

/* The dma-buf keeps the memory alive. */
int vk_export(struct gpu_device *base, uint64_t bytes)
{
	struct vk_buffer *buffer;
	int fd = -1, err;

	if (!(base->traits.features & GPU_DMABUF_EXPORT))
		return triga_fail(-EOPNOTSUPP, "the Vulkan device exports no dma-bufs");
	buffer = calloc(1, sizeof(*buffer));
	if (!buffer)
		return gpu_out_of_memory();
	buffer->base.bytes = roundup(MAX(bytes, 1), (uint64_t)getpagesize());
	buffer->is_dmabuf = true;
	err = export_zeros(to_device(base), buffer, &fd);
	vk_buffer_destroy(to_device(base), buffer);
	if (err)
		return err;
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	return fd;
}
