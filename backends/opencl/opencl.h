/* SPDX-License-Identifier: MIT */
/* gpu_api on OpenCL 1.2 and later. */
#ifndef OPENCL_OPENCL_H
#define OPENCL_OPENCL_H

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include <CL/cl.h>

#include "api.h"

#define OPENCL_FUNCTIONS(X)                       \
	X(BuildProgram)                           \
	X(CreateBuffer)                           \
	X(CreateCommandQueue)                     \
	X(CreateContext)                          \
	X(CreateKernel)                           \
	X(CreateProgramWithBinary)                \
	X(CreateProgramWithSource)                \
	X(EnqueueMigrateMemObjects)               \
	X(EnqueueNDRangeKernel)                   \
	X(EnqueueReadBuffer)                      \
	X(EnqueueWriteBuffer)                     \
	X(Finish)                                 \
	X(Flush)                                  \
	X(GetCommandQueueInfo)                    \
	X(GetDeviceIDs)                           \
	X(GetDeviceInfo)                          \
	X(GetEventInfo)                           \
	X(GetEventProfilingInfo)                  \
	X(GetExtensionFunctionAddressForPlatform) \
	X(GetKernelWorkGroupInfo)                 \
	X(GetMemObjectInfo)                       \
	X(GetPlatformIDs)                         \
	X(GetProgramBuildInfo)                    \
	X(GetProgramInfo)                         \
	X(ReleaseCommandQueue)                    \
	X(ReleaseContext)                         \
	X(ReleaseEvent)                           \
	X(ReleaseKernel)                          \
	X(ReleaseMemObject)                       \
	X(ReleaseProgram)                         \
	X(RetainCommandQueue)                     \
	X(RetainContext)                          \
	X(RetainMemObject)                        \
	X(SetKernelArg)                           \
	X(WaitForEvents)

#define OPENCL_POINTER(name) __typeof__ (&cl##name)(name);

struct opencl_loader {
	OPENCL_FUNCTIONS(OPENCL_POINTER)
	OPENCL_POINTER(CreateBufferWithProperties) /* NULL in a loader older than 3.0 */
};

/* Valid once opencl_load() has succeeded. */
extern struct opencl_loader cl;

/*
 * The extensions' functions, with types of our own because older headers lack them. A group is
 * valid if the device's features say so; the first is NULL where @import_arm serves instead.
 */
struct opencl_extensions {
	cl_int (*acquire)(cl_command_queue queue, cl_uint count, const cl_mem *memories,
			  cl_uint wait_count, const cl_event *waits, cl_event *event);
	cl_int (*hand_back)(cl_command_queue queue, cl_uint count, const cl_mem *memories,
			    cl_uint wait_count, const cl_event *waits, cl_event *event);

	cl_mem (*import_arm)(cl_context context, cl_mem_flags flags, const intptr_t *properties,
			     void *memory, size_t bytes, cl_int *status);

	void *(*create_semaphore)(cl_context context, const cl_ulong *properties, cl_int *status);
	cl_int (*release_semaphore)(void *semaphore);
	cl_int (*wait)(cl_command_queue queue, cl_uint count, void *const *semaphores,
		       const cl_ulong *payloads, cl_uint wait_count, const cl_event *waits,
		       cl_event *event);
	cl_int (*signal)(cl_command_queue queue, cl_uint count, void *const *semaphores,
			 const cl_ulong *payloads, cl_uint wait_count, const cl_event *waits,
			 cl_event *event);
	cl_int (*get_handle)(void *semaphore, cl_device_id device, cl_uint type, size_t bytes,
			     void *handle, size_t *needed);
};

struct opencl_adapter {
	struct gpu_traits traits;
	struct opencl_extensions extensions;
	cl_platform_id platform;
	cl_device_id id;
};

struct opencl_device {
	struct gpu_device base;
	struct opencl_extensions extensions;
	cl_device_id id;
	cl_context context;
	cl_command_queue queue; /* may be the app's */
	cl_command_queue timed_queue; /* always ours */
	pthread_mutex_t lock; /* keeps one recording's commands together in a queue */
	atomic_int lost; /* the status that ended the device, or 0 */
};

struct opencl_buffer {
	struct gpu_buffer base;
	cl_mem memory;
	cl_mem_flags flags; /* of an app's buffer */
	char *host; /* what it was made from, or NULL */
	bool external; /* to be acquired for each use */
	int fd; /* ours, or -1 */
};

struct gpu_program {
	cl_program program;
	size_t threads;
};

static inline struct opencl_device *to_opencl_device(struct gpu_device *device)
{
	return container_of(device, struct opencl_device, base);
}

static inline struct opencl_buffer *to_opencl_buffer(struct gpu_buffer *buffer)
{
	return container_of(buffer, struct opencl_buffer, base);
}

/* loader.c */

int opencl_load(void);

/* 0 for CL_SUCCESS; else an errno, with a message that @action failed. */
int opencl_check(cl_int status, const char *action);

/* The same for the outcome of queued work. Unless memory ran out, the device is lost for good. */
int opencl_check_outcome(struct opencl_device *device, cl_int status, const char *action);
int opencl_check_alive(struct opencl_device *device);

/* adapter.c */

/* -ENODEV, with the reason, if the device cannot run the kernels. */
int opencl_adapter_describe(cl_device_id id, struct opencl_adapter *adapter);
int opencl_adapter_get(unsigned int index, struct opencl_adapter *adapter);

/* interop.c */

/* Add the features that @extensions give, and their functions. */
void opencl_interop_find(struct opencl_adapter *adapter, const char *extensions);
int opencl_import_dmabuf(struct opencl_device *device, int fd, struct opencl_buffer *buffer);

/* Make @queue wait for @fd. The semaphore is to be released when the queue has passed it. */
int opencl_sync_file_wait(struct opencl_device *device, cl_command_queue queue, int fd,
			  void **semaphore);

/* A sync_file for all that is in @queue, or -1. The semaphore is as above, and may be NULL. */
int opencl_sync_file_signal(struct opencl_device *device, cl_command_queue queue, void **semaphore);

/* buffer.c, program.c and recording.c: see struct gpu_api. */

int opencl_allocate(struct gpu_device *base, uint64_t bytes, enum gpu_memory memory,
		    struct gpu_buffer **result);
int opencl_import(struct gpu_device *base, const struct gpu_import *import,
		  struct gpu_buffer **result);
void opencl_release(struct gpu_device *base, struct gpu_buffer *released);
int opencl_write(struct gpu_device *base, struct gpu_buffer *buffer, uint64_t offset,
		 const void *data, uint64_t bytes);
int opencl_read(struct gpu_device *base, struct gpu_buffer *buffer, uint64_t offset, void *data,
		uint64_t bytes);

int opencl_build(struct gpu_device *base, const struct gpu_recipe *recipe,
		 const struct gpu_code *binary, struct gpu_program **result);
int opencl_save_program(struct gpu_device *base, struct gpu_program *program, void **data,
			size_t *bytes);
void opencl_destroy_program(struct gpu_device *base, struct gpu_program *program);

int opencl_record(struct gpu_device *base, const struct gpu_dispatch *dispatches, size_t count,
		  bool timed, struct gpu_recording **result);
int opencl_submit(struct gpu_device *base, struct gpu_recording *recording, int after, int *done);
int opencl_wait(struct gpu_device *base, struct gpu_recording *recording);
int opencl_times(struct gpu_device *base, struct gpu_recording *recording, uint64_t *ns);
void opencl_destroy_recording(struct gpu_device *base, struct gpu_recording *recording);

#endif
