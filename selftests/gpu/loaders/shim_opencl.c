// SPDX-License-Identifier: MIT
/* OpenCL's objects and commands, counted and failing. */
#include "shim.h"

#include <CL/cl.h>

static _Atomic cl_event failed_event;

static bool is_lost(void)
{
	return shim.struck && shim.fault == FAULT_LOSS;
}

/* Objects can still be made on a lost device. */
static bool lacks_memory(cl_int *status)
{
	if (shim_fault() != FAULT_NO_MEMORY)
		return false;
	*status = CL_OUT_OF_HOST_MEMORY;
	return true;
}

#define CREATE(function, status, ...) \
	(lacks_memory(status) ? NULL : shim_made(REAL(function)(__VA_ARGS__, status)))

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
cl_int clRetainContext(cl_context object)
{
	shim.alive++;
	return REAL(clRetainContext)(object);
}

cl_int clRetainCommandQueue(cl_command_queue object)
{
	shim.alive++;
	return REAL(clRetainCommandQueue)(object);
}

cl_int clRetainMemObject(cl_mem object)
{
	shim.alive++;
	return REAL(clRetainMemObject)(object);
}

cl_int clReleaseContext(cl_context object)
{
	shim.alive--;
	return REAL(clReleaseContext)(object);
}

cl_int clReleaseCommandQueue(cl_command_queue object)
{
	shim.alive--;
	return REAL(clReleaseCommandQueue)(object);
}

cl_int clReleaseMemObject(cl_mem object)
{
	shim.alive--;
	return REAL(clReleaseMemObject)(object);
}

cl_int clReleaseProgram(cl_program object)
{
	shim.alive--;
	return REAL(clReleaseProgram)(object);
}

cl_int clReleaseKernel(cl_kernel object)
{
	shim.alive--;
	return REAL(clReleaseKernel)(object);
}

cl_int clReleaseEvent(cl_event event)
{
	if (event == failed_event)
		failed_event = NULL;
	shim.alive--;
	return REAL(clReleaseEvent)(event);
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
			   const cl_device_id *devices,
			   void (*notify)(const char *, const void *, size_t, void *), void *user,
			   cl_int *status)
{
	return CREATE(clCreateContext, status, properties, count, devices, notify, user);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
				      cl_command_queue_properties properties, cl_int *status)
{
	return CREATE(clCreateCommandQueue, status, context, device, properties);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void *host,
		      cl_int *status)
{
	shim.host_imports += !!(flags & CL_MEM_USE_HOST_PTR);
	if ((flags & CL_MEM_USE_HOST_PTR) && shim_is("copying"))
		flags ^= CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR;
	return CREATE(clCreateBuffer, status, context, flags, bytes, host);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **texts,
				     const size_t *lengths, cl_int *status)
{
	const char *refused = "#error out of registers";

	shim.sources++;
	if (shim.refuses_sources)
		return CREATE(clCreateProgramWithSource, status, context, 1, &refused, NULL);
	return CREATE(clCreateProgramWithSource, status, context, count, texts, lengths);
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices,
				     const size_t *lengths, const unsigned char **binaries,
				     cl_int *statuses, cl_int *status)
{
	*status = CL_INVALID_BINARY;
	if (shim.refuses_binaries)
		return NULL;
	return CREATE(clCreateProgramWithBinary, status, context, count, devices, lengths, binaries,
		      statuses);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
		      const char *options, void (*notify)(cl_program, void *), void *user)
{
	cl_int status;

	if (lacks_memory(&status))
		return status;
	return REAL(clBuildProgram)(program, count, devices, options, notify, user);
}

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *status)
{
	return CREATE(clCreateKernel, status, program, name);
}

/*
 * Whether a command is dropped, and then with which @status. Drivers queue a command on a lost
 * device as on any other; only a blocking one can tell.
 */
static bool is_dropped(cl_command_queue queue, bool blocking, cl_event *event, cl_int *status)
{
	bool earlier = shim.struck;
	enum fault fault = shim_fault();

	if (!fault || (fault == FAULT_QUIET_LOSS && earlier))
		return false;
	*status = fault == FAULT_NO_MEMORY ? CL_MEM_OBJECT_ALLOCATION_FAILURE : CL_OUT_OF_RESOURCES;
	if (fault != FAULT_NO_MEMORY && !blocking) {
		*status = clEnqueueMarkerWithWaitList(queue, 0, NULL, event);
		if (event)
			failed_event = *event;
	}
	return true;
}

#define ENQUEUE(function, queue, blocking, event, ...)                      \
	({                                                                  \
		cl_int status;                                              \
                                                                            \
		if (!is_dropped(queue, blocking, event, &status))           \
			status = REAL(function)(queue, __VA_ARGS__, event); \
		shim.alive += !status && (event);                           \
		status;                                                     \
	})

cl_int clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint count, const cl_mem *memories,
				  cl_mem_migration_flags flags, cl_uint wait_count,
				  const cl_event *waits, cl_event *event)
{
	return ENQUEUE(clEnqueueMigrateMemObjects, queue, false, event, count, memories, flags,
		       wait_count, waits);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocking, size_t offset,
			    size_t bytes, const void *data, cl_uint wait_count,
			    const cl_event *waits, cl_event *event)
{
	return ENQUEUE(clEnqueueWriteBuffer, queue, blocking, event, memory, blocking, offset,
		       bytes, data, wait_count, waits);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocking, size_t offset,
			   size_t bytes, void *data, cl_uint wait_count, const cl_event *waits,
			   cl_event *event)
{
	return ENQUEUE(clEnqueueReadBuffer, queue, blocking, event, memory, blocking, offset, bytes,
		       data, wait_count, waits);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
			      const size_t *offset, const size_t *global, const size_t *local,
			      cl_uint wait_count, const cl_event *waits, cl_event *event)
{
	shim_require(shim_externals_are_acquired(), "external memory is acquired before its use");
	shim.launches++;
	return ENQUEUE(clEnqueueNDRangeKernel, queue, false, event, kernel, rank, offset, global,
		       local, wait_count, waits);
}

cl_int clFinish(cl_command_queue queue)
{
	cl_int status = REAL(clFinish)(queue);

	return is_lost() ? CL_INVALID_COMMAND_QUEUE : status;
}

cl_int clWaitForEvents(cl_uint count, const cl_event *events)
{
	cl_int status = REAL(clWaitForEvents)(count, events);

	return events[0] == failed_event ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : status;
}

cl_int clGetEventInfo(cl_event event, cl_event_info name, size_t room, void *value, size_t *bytes)
{
	cl_int status = REAL(clGetEventInfo)(event, name, room, value, bytes);

	if (name == CL_EVENT_COMMAND_EXECUTION_STATUS && event == failed_event)
		*(cl_int *)value = CL_OUT_OF_RESOURCES;
	return status;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
