// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <unistd.h>

#include "opencl.h"

static struct opencl_buffer *buffer_create(uint64_t bytes)
{
	struct opencl_buffer *buffer = calloc(1, sizeof(*buffer));

	if (buffer) {
		buffer->base.bytes = bytes;
		buffer->fd = -1;
	}
	return buffer;
}

void opencl_release(struct gpu_device *base, struct gpu_buffer *released)
{
	struct opencl_buffer *buffer;

	if (!released)
		return;
	buffer = to_opencl_buffer(released);
	if (buffer->memory)
		cl.ReleaseMemObject(buffer->memory);
	if (buffer->fd >= 0)
		close(buffer->fd);
	free(buffer);
}

/* Drivers find a buffer its memory at its first use. A lack is to show now, and not in a run. */
static int make_resident(struct opencl_device *device, cl_mem memory)
{
	cl_int status = cl.EnqueueMigrateMemObjects(device->timed_queue, 1, &memory,
						    CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0,
						    NULL, NULL);

	if (!status)
		status = cl.Finish(device->timed_queue);
	if (status == CL_OUT_OF_RESOURCES)
		return opencl_check(status, "allocate a buffer");
	return opencl_check_outcome(device, status, "allocate a buffer");
}

int opencl_allocate(struct gpu_device *base, uint64_t bytes, enum gpu_memory memory,
		    struct gpu_buffer **result)
{
	struct opencl_device *device = to_opencl_device(base);
	cl_mem_flags flags = CL_MEM_READ_WRITE;
	int err = opencl_check_alive(device);
	cl_int status = CL_INVALID_BUFFER_SIZE;
	struct opencl_buffer *buffer;

	if (err)
		return err;
	buffer = buffer_create(bytes);
	if (!buffer)
		return gpu_out_of_memory();
	if (memory != GPU_MEMORY_DEVICE && (base->traits.features & GPU_UNIFIED_MEMORY))
		flags |= CL_MEM_ALLOC_HOST_PTR;
	if (bytes <= base->traits.buffer_bytes)
		buffer->memory =
			cl.CreateBuffer(device->context, flags, bytes ? bytes : 4, NULL, &status);
	err = opencl_check(status, "allocate a buffer") ?: make_resident(device, buffer->memory);
	if (err) {
		opencl_release(base, &buffer->base);
		return triga_fail_in(err, "%" PRIu64 " bytes", bytes);
	}
	*result = &buffer->base;
	return 0;
}

static int import_host(struct opencl_device *device, void *host, struct opencl_buffer *buffer)
{
	cl_int status;

	if (!(device->base.traits.features & GPU_HOST_IMPORT))
		return triga_fail(-EOPNOTSUPP, "the device does not share the host's memory");
	buffer->host = host;
	buffer->memory = cl.CreateBuffer(device->context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR,
					 buffer->base.bytes, host, &status);
	if (status)
		return triga_fail(-EOPNOTSUPP, "the driver refuses the memory (OpenCL error %d)",
				  status);
	return 0;
}

static int import_handle(struct opencl_device *device, uint64_t handle,
			 struct opencl_buffer *buffer)
{
	cl_mem memory = (cl_mem)(uintptr_t)handle;
	cl_mem_object_type type;
	cl_context context;
	size_t bytes;

	if (!memory || cl.GetMemObjectInfo(memory, CL_MEM_TYPE, sizeof(type), &type, NULL) ||
	    cl.GetMemObjectInfo(memory, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL) ||
	    cl.GetMemObjectInfo(memory, CL_MEM_SIZE, sizeof(bytes), &bytes, NULL) ||
	    cl.GetMemObjectInfo(memory, CL_MEM_FLAGS, sizeof(buffer->flags), &buffer->flags,
				NULL) ||
	    type != CL_MEM_OBJECT_BUFFER)
		return triga_fail(-EINVAL, "the handle is not an OpenCL buffer");
	if (context != device->context)
		return triga_fail(-EINVAL, "the buffer belongs to another OpenCL context");
	if (bytes < buffer->base.bytes)
		return triga_fail(-EINVAL, "the buffer has %zu bytes, but %" PRIu64 " are needed",
				  bytes, buffer->base.bytes);
	cl.RetainMemObject(memory);
	buffer->memory = memory;
	return 0;
}

int opencl_import(struct gpu_device *base, const struct gpu_import *import,
		  struct gpu_buffer **result)
{
	struct opencl_device *device = to_opencl_device(base);
	int err = opencl_check_alive(device);
	struct opencl_buffer *buffer;

	if (err)
		return err;
	buffer = buffer_create(import->bytes);
	if (!buffer)
		return gpu_out_of_memory();
	if (import->source == GPU_FROM_DMABUF)
		err = opencl_import_dmabuf(device, import->fd, buffer);
	else if (import->source == GPU_FROM_HOST)
		err = import_host(device, import->host, buffer);
	else
		err = import_handle(device, import->handle, buffer);
	if (err) {
		opencl_release(base, &buffer->base);
		return err;
	}
	*result = &buffer->base;
	return 0;
}

/* An app's buffer may forbid the host's access, which is no fault of the device. */
static int check_copy(struct opencl_device *device, cl_int status, const char *action)
{
	if (status == CL_INVALID_OPERATION || status == CL_INVALID_VALUE)
		return triga_fail(-EINVAL, "cannot %s: it does not allow that (OpenCL error %d)",
				  action, status);
	return opencl_check_outcome(device, status, action);
}

int opencl_write(struct gpu_device *base, struct gpu_buffer *buffer, uint64_t offset,
		 const void *data, uint64_t bytes)
{
	struct opencl_device *device = to_opencl_device(base);
	int err = opencl_check_alive(device);
	cl_int status;

	if (err || !bytes)
		return err;
	status = cl.EnqueueWriteBuffer(device->queue, to_opencl_buffer(buffer)->memory, CL_TRUE,
				       offset, bytes, data, 0, NULL, NULL);
	return check_copy(device, status, "write to a buffer");
}

int opencl_read(struct gpu_device *base, struct gpu_buffer *buffer, uint64_t offset, void *data,
		uint64_t bytes)
{
	struct opencl_device *device = to_opencl_device(base);
	int err = opencl_check_alive(device);
	cl_int status;

	if (err || !bytes)
		return err;
	status = cl.EnqueueReadBuffer(device->queue, to_opencl_buffer(buffer)->memory, CL_TRUE,
				      offset, bytes, data, 0, NULL, NULL);
	return check_copy(device, status, "read a buffer");
}
