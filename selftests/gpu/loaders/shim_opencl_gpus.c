// SPDX-License-Identifier: MIT
/* The limits and extensions of the OpenCL GPUs that the shim plays. */
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shim.h"

#include <CL/cl_ext.h>

#define ANSWER(type, ...) answer(&(type){ __VA_ARGS__ }, sizeof(type), room, value, bytes)
#define TEXT(text) answer(text, sizeof(text), room, value, bytes)

struct _cl_semaphore_khr {
	int fd;
};

static atomic_long externals, acquired;

static cl_int answer(const void *data, size_t size, size_t room, void *value, size_t *bytes)
{
	if (value && room < size)
		return CL_INVALID_VALUE;
	if (value)
		memcpy(value, data, size);
	if (bytes)
		*bytes = size;
	return CL_SUCCESS;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
cl_int clGetDeviceInfo(cl_device_id id, cl_device_info name, size_t room, void *value,
		       size_t *bytes)
{
	if (name == CL_DEVICE_TYPE && !shim_is(""))
		return ANSWER(cl_device_type, CL_DEVICE_TYPE_GPU);
	if (name == CL_DEVICE_EXTENSIONS && shim_is("arm"))
		return TEXT("cl_arm_import_memory cl_arm_import_memory_dma_buf");
	if (name == CL_DEVICE_EXTENSIONS && shim_is("khronos"))
		return TEXT("cl_khr_external_memory_dma_buf cl_khr_external_semaphore_sync_fd");
	if (name == CL_DEVICE_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR ||
	    name == CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR)
		return ANSWER(cl_uint, CL_SEMAPHORE_HANDLE_SYNC_FD_KHR);
	switch (shim_is("least") ? name : 0) {
	case CL_DEVICE_EXTENSIONS:
		return TEXT("");
	case CL_DEVICE_HOST_UNIFIED_MEMORY:
		return ANSWER(cl_bool, CL_FALSE);
	case CL_DEVICE_LOCAL_MEM_TYPE:
		return ANSWER(cl_device_local_mem_type, CL_LOCAL);
	case CL_DEVICE_LOCAL_MEM_SIZE:
		return ANSWER(cl_ulong, 16384);
	case CL_DEVICE_MAX_WORK_GROUP_SIZE:
		return ANSWER(size_t, 64);
	default:
		return REAL(clGetDeviceInfo)(id, name, room, value, bytes);
	}
}

static cl_mem wrap_memfd(cl_context context, cl_mem_flags flags, int fd, size_t bytes,
			 cl_int *status)
{
	void *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	*status = CL_INVALID_VALUE;
	if (mapping == MAP_FAILED)
		return NULL;
	shim.dmabuf_imports++;
	return shim_made(
		REAL(clCreateBuffer)(context, flags | CL_MEM_USE_HOST_PTR, bytes, mapping, status));
}

cl_mem clImportMemoryARM(cl_context context, cl_mem_flags flags,
			 const cl_import_properties_arm *properties, void *memory, size_t bytes,
			 cl_int *status)
{
	shim_require(properties[0] == CL_IMPORT_TYPE_ARM &&
			     properties[1] == CL_IMPORT_TYPE_DMA_BUF_ARM && !properties[2],
		     "Arm's import is told that it gets a dma-buf");
	return wrap_memfd(context, flags, *(int *)memory, bytes, status);
}

static void forget_external(cl_mem memory, void *user)
{
	externals--;
}

cl_mem clCreateBufferWithProperties(cl_context context, const cl_mem_properties *properties,
				    cl_mem_flags flags, size_t bytes, void *host, cl_int *status)
{
	cl_mem memory;

	shim_require(properties[0] == CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR && !properties[2],
		     "Khronos's import is told that it gets a dma-buf");
	memory = wrap_memfd(context, flags, (int)properties[1], bytes, status);
	if (memory) {
		close((int)properties[1]);
		externals++;
		clSetMemObjectDestructorCallback(memory, forget_external, NULL);
	}
	return memory;
}

/* The tests have one session, whose kernels use all that is imported. */
bool shim_externals_are_acquired(void)
{
	return acquired == externals;
}

static cl_int mark(cl_command_queue queue, cl_event *event)
{
	shim.alive += !!event;
	return clEnqueueMarkerWithWaitList(queue, 0, NULL, event);
}

cl_int clEnqueueAcquireExternalMemObjectsKHR(cl_command_queue queue, cl_uint count,
					     const cl_mem *memories, cl_uint wait_count,
					     const cl_event *waits, cl_event *event)
{
	acquired += count;
	return mark(queue, event);
}

cl_int clEnqueueReleaseExternalMemObjectsKHR(cl_command_queue queue, cl_uint count,
					     const cl_mem *memories, cl_uint wait_count,
					     const cl_event *waits, cl_event *event)
{
	acquired -= count;
	return mark(queue, event);
}

cl_semaphore_khr clCreateSemaphoreWithPropertiesKHR(cl_context context,
						    const cl_semaphore_properties_khr *properties,
						    cl_int *status)
{
	static struct _cl_semaphore_khr imported, exported;
	bool imports = properties[2] == CL_SEMAPHORE_HANDLE_SYNC_FD_KHR;
	cl_semaphore_khr semaphore = imports ? &imported : &exported;

	shim_require(properties[0] == CL_SEMAPHORE_TYPE_KHR &&
			     properties[1] == CL_SEMAPHORE_TYPE_BINARY_KHR &&
			     (imports || properties[2] == CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR),
		     "a semaphore is binary, and is imported or for export");
	semaphore->fd = imports ? (int)properties[3] : eventfd(0, EFD_CLOEXEC);
	shim.alive++;
	*status = CL_SUCCESS;
	return semaphore;
}

cl_int clReleaseSemaphoreKHR(cl_semaphore_khr semaphore)
{
	shim.alive--;
	shim_require(!close(semaphore->fd), "an imported fd is the driver's");
	return CL_SUCCESS;
}

cl_int clEnqueueWaitSemaphoresKHR(cl_command_queue queue, cl_uint count,
				  const cl_semaphore_khr *semaphores,
				  const cl_semaphore_payload_khr *payloads, cl_uint wait_count,
				  const cl_event *waits, cl_event *event)
{
	shim_wait(semaphores[0]->fd);
	return CL_SUCCESS;
}

cl_int clEnqueueSignalSemaphoresKHR(cl_command_queue queue, cl_uint count,
				    const cl_semaphore_khr *semaphores,
				    const cl_semaphore_payload_khr *payloads, cl_uint wait_count,
				    const cl_event *waits, cl_event *event)
{
	shim_require(!acquired, "external memory is handed back before others are told");
	clFinish(queue);
	return eventfd_write(semaphores[0]->fd, 1);
}

cl_int clGetSemaphoreHandleForTypeKHR(cl_semaphore_khr semaphore, cl_device_id device,
				      cl_external_semaphore_handle_type_khr type, size_t room,
				      void *value, size_t *bytes)
{
	return ANSWER(int, dup(semaphore->fd));
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name)
{
	return dlsym(RTLD_DEFAULT, name);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
