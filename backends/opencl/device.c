// SPDX-License-Identifier: MIT
/* An opened device: a context and two queues. */
#include "opencl.h"

static int opencl_probe(unsigned int index, struct gpu_traits *traits)
{
	struct opencl_adapter adapter;
	int err = opencl_adapter_get(index, &adapter);

	if (!err)
		*traits = adapter.traits;
	return err;
}

static int open_own(struct opencl_device *device, unsigned int index,
		    struct opencl_adapter *adapter)
{
	cl_context_properties properties[] = { CL_CONTEXT_PLATFORM, 0, 0 };
	int err = opencl_adapter_get(index, adapter);
	cl_int status;

	if (err)
		return err;
	properties[1] = (cl_context_properties)adapter->platform;
	device->context = cl.CreateContext(properties, 1, &adapter->id, NULL, NULL, &status);
	if (status)
		return opencl_check(status, "make a context");
	device->queue = cl.CreateCommandQueue(device->context, adapter->id, 0, &status);
	return opencl_check(status, "make a queue");
}

static int open_shared(struct opencl_device *device, const struct triga_context *head,
		       struct opencl_adapter *adapter)
{
	const struct triga_opencl_context *app = (const struct triga_opencl_context *)head;
	cl_command_queue_properties properties;
	cl_context context;
	cl_device_id id;
	int err;

	if (!app->queue)
		return triga_fail(-EINVAL, "the OpenCL context has no queue");
	err = opencl_load();
	if (err)
		return err;
	if (cl.GetCommandQueueInfo(app->queue, CL_QUEUE_PROPERTIES, sizeof(properties), &properties,
				   NULL) ||
	    cl.GetCommandQueueInfo(app->queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context,
				   NULL) ||
	    cl.GetCommandQueueInfo(app->queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &id, NULL))
		return triga_fail(-EINVAL, "the OpenCL context's queue is not valid");
	if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
		return triga_fail(-EINVAL, "the OpenCL context's queue must run in order");
	err = opencl_adapter_describe(id, adapter);
	if (err)
		return err;
	cl.RetainContext(context);
	cl.RetainCommandQueue(app->queue);
	device->context = context;
	device->queue = app->queue;
	return 0;
}

static void opencl_close(struct gpu_device *base)
{
	struct opencl_device *device = to_opencl_device(base);

	if (device->timed_queue)
		cl.ReleaseCommandQueue(device->timed_queue);
	if (device->queue)
		cl.ReleaseCommandQueue(device->queue);
	if (device->context)
		cl.ReleaseContext(device->context);
	pthread_mutex_destroy(&device->lock);
	free(device);
}

static int opencl_open(unsigned int index, const struct triga_context *context,
		       struct gpu_device **result)
{
	struct opencl_device *device = calloc(1, sizeof(*device));
	struct opencl_adapter adapter = { 0 };
	cl_int status;
	int err;

	if (!device)
		return gpu_out_of_memory();
	pthread_mutex_init(&device->lock, NULL);
	err = context ? open_shared(device, context, &adapter) : open_own(device, index, &adapter);
	if (!err) {
		device->timed_queue = cl.CreateCommandQueue(device->context, adapter.id,
							    CL_QUEUE_PROFILING_ENABLE, &status);
		err = opencl_check(status, "make a queue");
	}
	if (err) {
		opencl_close(&device->base);
		return err;
	}
	device->base.traits = adapter.traits;
	device->extensions = adapter.extensions;
	device->id = adapter.id;
	*result = &device->base;
	return 0;
}

const struct gpu_api gpu_api = {
	.name = "opencl",
	.context_bytes = sizeof(struct triga_opencl_context),
	.probe = opencl_probe,
	.open = opencl_open,
	.close = opencl_close,
	.allocate = opencl_allocate,
	.import = opencl_import,
	.release = opencl_release,
	.write = opencl_write,
	.read = opencl_read,
	.build = opencl_build,
	.save_program = opencl_save_program,
	.destroy_program = opencl_destroy_program,
	.record = opencl_record,
	.submit = opencl_submit,
	.wait = opencl_wait,
	.times = opencl_times,
	.destroy_recording = opencl_destroy_recording,
};
