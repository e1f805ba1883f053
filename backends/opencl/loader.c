// SPDX-License-Identifier: MIT
/* The system's loader, and its statuses as errors. */
#include <dlfcn.h>
#include <stdio.h>

#include "opencl.h"

#define LOADER "libOpenCL.so.1"

struct opencl_loader cl;
static bool loaded;
static char why_not[256] = LOADER " is older than OpenCL 1.2";

#define FIND(name) complete &= !!(cl.name = dlsym(library, "cl" #name));

/* The loader stays, since drivers leave threads and exit handlers behind. */
static void load(void)
{
	void *library = dlopen(LOADER, RTLD_NOW | RTLD_LOCAL);
	bool complete = true;

	if (!library) {
		snprintf(why_not, sizeof(why_not), "%s", dlerror());
		return;
	}
	OPENCL_FUNCTIONS(FIND)
	cl.CreateBufferWithProperties = dlsym(library, "clCreateBufferWithProperties");
	loaded = complete;
}

int opencl_load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	return loaded ?
		       0 :
		       triga_fail(
			       -ENODEV,
			       "the OpenCL loader cannot be loaded (%s); install ocl-icd-libopencl1",
			       why_not);
}

static const struct meaning {
	cl_int status;
	int err;
	const char *text;
} meanings[] = {
	{ CL_DEVICE_NOT_AVAILABLE, -ENODEV, "the device is lost" },
	{ CL_MEM_OBJECT_ALLOCATION_FAILURE, -ENOMEM, "the device is out of memory" },
	{ CL_OUT_OF_RESOURCES, -ENOMEM, "the device is out of memory or other resources" },
	{ CL_OUT_OF_HOST_MEMORY, -ENOMEM, "the driver is out of memory" },
	{ CL_INVALID_BUFFER_SIZE, -ENOMEM, "the device has no memory of that size" },
	{ CL_INVALID_COMMAND_QUEUE, -EINVAL, "the queue is not valid" },
	{ CL_INVALID_MEM_OBJECT, -EINVAL, "the buffer is not valid" },
};

int opencl_check(cl_int status, const char *action)
{
	if (status == CL_SUCCESS)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++) {
		if (meanings[i].status == status)
			return triga_fail(meanings[i].err, "cannot %s: %s (OpenCL error %d)",
					  action, meanings[i].text, status);
	}
	return triga_fail(-EIO, "cannot %s: OpenCL error %d", action, status);
}

/*
 * OpenCL has no status for a lost device: drivers report a fault or a reset as a lack of resources,
 * an invalid queue or a number of their own. After that, the context's behaviour is undefined.
 */
int opencl_check_outcome(struct opencl_device *device, cl_int status, const char *action)
{
	if (status == CL_SUCCESS || status == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
	    status == CL_OUT_OF_HOST_MEMORY)
		return opencl_check(status, action);
	atomic_store(&device->lost, status);
	return triga_fail_in(opencl_check_alive(device), "cannot %s", action);
}

int opencl_check_alive(struct opencl_device *device)
{
	cl_int status = atomic_load(&device->lost);

	return status ? triga_fail(-ENODEV, "the device is lost (OpenCL error %d)", status) : 0;
}
