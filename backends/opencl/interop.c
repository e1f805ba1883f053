// SPDX-License-Identifier: MIT
/* dma-bufs and sync_files, through the extensions of Khronos and Arm. */
#include <fcntl.h>
#include <unistd.h>

#include "extensions.h"
#include "opencl.h"

/* From the extensions' specifications. */
#define MEMORY_HANDLE_DMA_BUF 0x2067
#define ARM_IMPORT_TYPE 0x40b2
#define ARM_IMPORT_TYPE_DMA_BUF 0x40b4
#define DEVICE_SEMAPHORE_IMPORT_TYPES 0x204d
#define DEVICE_SEMAPHORE_EXPORT_TYPES 0x204e
#define SEMAPHORE_TYPE 0x203d
#define SEMAPHORE_TYPE_BINARY 1
#define SEMAPHORE_EXPORT_TYPES 0x203f
#define SEMAPHORE_HANDLE_SYNC_FD 0x2058

static void *find(const struct opencl_adapter *adapter, const char *name)
{
	return cl.GetExtensionFunctionAddressForPlatform(adapter->platform, name);
}

static void find_dmabuf(struct opencl_adapter *adapter, const char *extensions)
{
	struct opencl_extensions *found = &adapter->extensions;

	if (gpu_has_extension(extensions, "cl_khr_external_memory_dma_buf") &&
	    cl.CreateBufferWithProperties) {
		found->hand_back = find(adapter, "clEnqueueReleaseExternalMemObjectsKHR");
		if (found->hand_back)
			found->acquire = find(adapter, "clEnqueueAcquireExternalMemObjectsKHR");
	}
	if (gpu_has_extension(extensions, "cl_arm_import_memory_dma_buf"))
		found->import_arm = find(adapter, "clImportMemoryARM");
	if (found->acquire || found->import_arm)
		adapter->traits.features |= GPU_DMABUF_IMPORT;
}

static bool lists_sync_fd(cl_device_id id, cl_device_info name)
{
	cl_uint types[16] = { 0 };

	if (cl.GetDeviceInfo(id, name, sizeof(types), types, NULL))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (types[i] == SEMAPHORE_HANDLE_SYNC_FD)
			return true;
	}
	return false;
}

static void find_sync_file(struct opencl_adapter *adapter, const char *extensions)
{
	struct opencl_extensions *found = &adapter->extensions;

	if (!gpu_has_extension(extensions, "cl_khr_external_semaphore_sync_fd"))
		return;
	found->create_semaphore = find(adapter, "clCreateSemaphoreWithPropertiesKHR");
	found->release_semaphore = find(adapter, "clReleaseSemaphoreKHR");
	found->wait = find(adapter, "clEnqueueWaitSemaphoresKHR");
	found->signal = find(adapter, "clEnqueueSignalSemaphoresKHR");
	found->get_handle = find(adapter, "clGetSemaphoreHandleForTypeKHR");
	if (!found->create_semaphore || !found->release_semaphore)
		return;
	if (found->wait && lists_sync_fd(adapter->id, DEVICE_SEMAPHORE_IMPORT_TYPES))
		adapter->traits.features |= GPU_SYNC_FILE_IMPORT;
	if (found->signal && found->get_handle &&
	    lists_sync_fd(adapter->id, DEVICE_SEMAPHORE_EXPORT_TYPES))
		adapter->traits.features |= GPU_SYNC_FILE_EXPORT;
}

void opencl_interop_find(struct opencl_adapter *adapter, const char *extensions)
{
	find_dmabuf(adapter, extensions);
	find_sync_file(adapter, extensions);
}

static int duplicate(int fd, const char *what)
{
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	return copy >= 0 ? copy : triga_fail(-errno, "cannot duplicate the %s: %m", what);
}

/* Khronos's import takes over the fd if it succeeds, and Arm's never does. */
int opencl_import_dmabuf(struct opencl_device *device, int fd, struct opencl_buffer *buffer)
{
	static const intptr_t arm[] = { ARM_IMPORT_TYPE, ARM_IMPORT_TYPE_DMA_BUF, 0 };
	cl_int status;
	int copy;

	if (!(device->base.traits.features & GPU_DMABUF_IMPORT))
		return triga_fail(-EOPNOTSUPP, "the driver cannot import dma-bufs");
	copy = duplicate(fd, "dma-buf");
	if (copy < 0)
		return copy;
	buffer->fd = copy;
	if (device->extensions.acquire) {
		const cl_mem_properties properties[] = { MEMORY_HANDLE_DMA_BUF, copy, 0 };

		buffer->memory = cl.CreateBufferWithProperties(device->context, properties,
							       CL_MEM_READ_WRITE,
							       buffer->base.bytes, NULL, &status);
		buffer->external = true;
		if (!status)
			buffer->fd = -1;
	} else {
		buffer->memory = device->extensions.import_arm(device->context, CL_MEM_READ_WRITE,
							       arm, &buffer->fd, buffer->base.bytes,
							       &status);
	}
	if (status)
		return triga_fail(-EOPNOTSUPP, "the driver refuses the dma-buf (OpenCL error %d)",
				  status);
	return 0;
}

int opencl_sync_file_wait(struct opencl_device *device, cl_command_queue queue, int fd,
			  void **semaphore)
{
	int copy = duplicate(fd, "sync_file");
	const cl_ulong properties[] = {
		SEMAPHORE_TYPE, SEMAPHORE_TYPE_BINARY, SEMAPHORE_HANDLE_SYNC_FD, copy, 0,
	};
	cl_int status;

	if (copy < 0)
		return copy;
	*semaphore = device->extensions.create_semaphore(device->context, properties, &status);
	if (status)
		close(copy);
	else
		status = device->extensions.wait(queue, 1, semaphore, NULL, 0, NULL, NULL);
	return opencl_check(status, "wait for a sync_file");
}

int opencl_sync_file_signal(struct opencl_device *device, cl_command_queue queue, void **semaphore)
{
	static const cl_ulong properties[] = {
		SEMAPHORE_TYPE,
		SEMAPHORE_TYPE_BINARY,
		SEMAPHORE_EXPORT_TYPES,
		SEMAPHORE_HANDLE_SYNC_FD,
		0,
		0,
	};
	const struct opencl_extensions *extensions = &device->extensions;
	cl_int status;
	int fd;

	if (!(device->base.traits.features & GPU_SYNC_FILE_EXPORT))
		return -1;
	*semaphore = extensions->create_semaphore(device->context, properties, &status);
	if (status || extensions->signal(queue, 1, semaphore, NULL, 0, NULL, NULL) ||
	    cl.Flush(queue) ||
	    extensions->get_handle(*semaphore, device->id, SEMAPHORE_HANDLE_SYNC_FD, sizeof(fd),
				   &fd, NULL))
		return -1;
	return fd;
}
