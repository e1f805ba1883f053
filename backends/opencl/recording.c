// SPDX-License-Identifier: MIT
/* A recording is a list of kernels with their arguments set. The queue's order is every barrier. */
#include "opencl.h"

struct launch {
	cl_kernel kernel;
	cl_mem uniforms;
	size_t global[2];
	size_t local[2];
	uint64_t ns;
};

/* A bound part of the host's memory. The driver may keep a copy of it, or cache it. */
struct host_range {
	const struct opencl_buffer *buffer;
	uint64_t offset;
	uint64_t bytes;
	bool written;
};

struct gpu_recording {
	cl_command_queue queue;
	bool timed;
	struct launch *launches;
	size_t launch_count;
	struct host_range *ranges;
	size_t range_count;
	cl_mem *externals;
	cl_uint external_count;
	/* From submit to wait. Only its own event is sure to tell that a command failed. */
	cl_event *events;
	cl_uint event_count;
	cl_uint first_launch_event;
	void *semaphores[2];
};

static void note_range(struct gpu_recording *recording, const struct gpu_binding *binding,
		       bool written)
{
	const struct opencl_buffer *buffer = to_opencl_buffer(binding->buffer);
	struct host_range *end = recording->ranges + recording->range_count;

	for (struct host_range *range = recording->ranges; range < end; range++) {
		if (range->buffer == buffer && range->offset == binding->offset &&
		    range->bytes == binding->bytes) {
			range->written |= written;
			return;
		}
	}
	*end = (struct host_range){ buffer, binding->offset, binding->bytes, written };
	recording->range_count++;
}

static void note_external(struct gpu_recording *recording, cl_mem memory)
{
	for (cl_uint i = 0; i < recording->external_count; i++) {
		if (recording->externals[i] == memory)
			return;
	}
	recording->externals[recording->external_count++] = memory;
}

static cl_int bind_slot(struct gpu_recording *recording, cl_kernel kernel, cl_uint slot,
			const struct gpu_binding *binding)
{
	cl_ulong offset = 0;
	cl_mem memory = NULL;
	cl_int status;

	if (binding->buffer) {
		const struct opencl_buffer *buffer = to_opencl_buffer(binding->buffer);

		memory = buffer->memory;
		offset = binding->offset;
		if (buffer->host && binding->bytes)
			note_range(recording, binding, slot == 0);
		if (buffer->external)
			note_external(recording, memory);
	}
	status = cl.SetKernelArg(kernel, 1 + 2 * slot, sizeof(cl_mem), &memory);
	return status ? status : cl.SetKernelArg(kernel, 2 + 2 * slot, sizeof(offset), &offset);
}

static cl_int add_launch(struct opencl_device *device, struct gpu_recording *recording,
			 const struct gpu_dispatch *dispatch)
{
	struct launch *launch = &recording->launches[recording->launch_count++];
	struct gpu_uniforms uniforms = dispatch->uniforms;
	uint32_t grid[2];
	cl_int status;

	gpu_grid(uniforms.groups, grid);
	launch->local[0] = dispatch->program->threads;
	launch->local[1] = 1;
	launch->global[0] = grid[0] * launch->local[0];
	launch->global[1] = grid[1];
	launch->kernel = cl.CreateKernel(dispatch->program->program, "run", &status);
	if (status)
		return status;
	launch->uniforms = cl.CreateBuffer(device->context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
					   sizeof(uniforms), &uniforms, &status);
	if (!status)
		status = cl.SetKernelArg(launch->kernel, 0, sizeof(cl_mem), &launch->uniforms);
	for (cl_uint slot = 0; !status && slot < GPU_SLOTS; slot++)
		status = bind_slot(recording, launch->kernel, slot, &dispatch->slots[slot]);
	return status;
}

static size_t count_imports(const struct gpu_dispatch *dispatches, size_t count)
{
	size_t imports = 0;

	for (size_t i = 0; i < count * GPU_SLOTS; i++) {
		struct gpu_buffer *buffer = dispatches[i / GPU_SLOTS].slots[i % GPU_SLOTS].buffer;

		if (buffer)
			imports += to_opencl_buffer(buffer)->host ||
				   to_opencl_buffer(buffer)->external;
	}
	return imports;
}

/* An app's buffer may be for kernels to read only, or to write only. */
static int check_access(const struct gpu_dispatch *dispatch)
{
	for (int slot = 0; slot < GPU_SLOTS; slot++) {
		struct gpu_buffer *buffer = dispatch->slots[slot].buffer;

		if (buffer && (to_opencl_buffer(buffer)->flags &
			       (slot ? CL_MEM_WRITE_ONLY : CL_MEM_READ_ONLY)))
			return triga_fail(-EINVAL,
					  "a kernel must %s a buffer that is CL_MEM_%s_ONLY",
					  slot ? "read" : "write", slot ? "WRITE" : "READ");
	}
	return 0;
}

int opencl_record(struct gpu_device *base, const struct gpu_dispatch *dispatches, size_t count,
		  bool timed, struct gpu_recording **result)
{
	struct opencl_device *device = to_opencl_device(base);
	size_t imports = count_imports(dispatches, count);
	int err = opencl_check_alive(device);
	struct gpu_recording *recording;

	if (err)
		return err;
	recording = calloc(1, sizeof(*recording));
	if (!recording)
		return gpu_out_of_memory();
	recording->queue = timed ? device->timed_queue : device->queue;
	recording->timed = timed;
	recording->launches = calloc(count + 1, sizeof(*recording->launches));
	recording->ranges = calloc(imports + 1, sizeof(*recording->ranges));
	recording->externals = calloc(imports + 1, sizeof(cl_mem));
	recording->events = calloc(count + 2 * imports + 2, sizeof(cl_event));
	if (!recording->launches || !recording->ranges || !recording->externals ||
	    !recording->events) {
		opencl_destroy_recording(base, recording);
		return gpu_out_of_memory();
	}
	for (size_t i = 0; !err && i < count; i++) {
		err = check_access(&dispatches[i]);
		if (!err)
			err = opencl_check(add_launch(device, recording, &dispatches[i]),
					   "prepare a kernel");
	}
	if (err) {
		opencl_destroy_recording(base, recording);
		return err;
	}
	*result = recording;
	return 0;
}

static cl_event *next_event(struct gpu_recording *recording)
{
	return &recording->events[recording->event_count];
}

/* Counts the event of a command that the queue took. */
static cl_int queued(struct gpu_recording *recording, cl_int status)
{
	recording->event_count += status == CL_SUCCESS;
	return status;
}

/*
 * A write or read from a buffer's own host pointer is how OpenCL is told who has the latest data.
 * A driver that uses the memory in place copies nothing.
 */
static cl_int take_imports(struct opencl_device *device, struct gpu_recording *recording)
{
	cl_int status = CL_SUCCESS;

	if (recording->external_count)
		status = queued(recording, device->extensions.acquire(recording->queue,
								      recording->external_count,
								      recording->externals, 0, NULL,
								      next_event(recording)));
	for (size_t i = 0; !status && i < recording->range_count; i++) {
		const struct host_range *range = &recording->ranges[i];

		status = cl.EnqueueWriteBuffer(recording->queue, range->buffer->memory, CL_FALSE,
					       range->offset, range->bytes,
					       range->buffer->host + range->offset, 0, NULL,
					       next_event(recording));
		queued(recording, status);
	}
	return status;
}

static cl_int launch_all(struct gpu_recording *recording)
{
	cl_int status = CL_SUCCESS;

	recording->first_launch_event = recording->event_count;
	for (size_t i = 0; !status && i < recording->launch_count; i++) {
		const struct launch *launch = &recording->launches[i];

		status = cl.EnqueueNDRangeKernel(recording->queue, launch->kernel, 2, NULL,
						 launch->global, launch->local, 0, NULL,
						 next_event(recording));
		queued(recording, status);
	}
	for (size_t i = 0; !status && i < recording->range_count; i++) {
		const struct host_range *range = &recording->ranges[i];

		if (!range->written)
			continue;
		status = cl.EnqueueReadBuffer(recording->queue, range->buffer->memory, CL_FALSE,
					      range->offset, range->bytes,
					      range->buffer->host + range->offset, 0, NULL,
					      next_event(recording));
		queued(recording, status);
	}
	return status;
}

static cl_int enqueue(struct opencl_device *device, struct gpu_recording *recording)
{
	cl_int status = take_imports(device, recording);
	bool acquired = recording->external_count && recording->event_count;
	cl_int handed = CL_SUCCESS;

	if (!status)
		status = launch_all(recording);
	if (acquired) {
		handed = device->extensions.hand_back(recording->queue, recording->external_count,
						      recording->externals, 0, NULL,
						      next_event(recording));
		queued(recording, handed);
	}
	return status ? status : handed;
}

static void end_run(struct opencl_device *device, struct gpu_recording *recording)
{
	while (recording->event_count)
		cl.ReleaseEvent(recording->events[--recording->event_count]);
	for (size_t i = 0; i < ARRAY_SIZE(recording->semaphores); i++) {
		if (recording->semaphores[i])
			device->extensions.release_semaphore(recording->semaphores[i]);
		recording->semaphores[i] = NULL;
	}
}

int opencl_submit(struct gpu_device *base, struct gpu_recording *recording, int after, int *done)
{
	struct opencl_device *device = to_opencl_device(base);
	int err = opencl_check_alive(device);

	if (done)
		*done = -1;
	if (!err && recording->timed)
		err = opencl_check_outcome(device, cl.Finish(device->queue), "finish earlier work");
	if (err)
		return err;
	pthread_mutex_lock(&device->lock);
	if (after >= 0)
		err = opencl_sync_file_wait(device, recording->queue, after,
					    &recording->semaphores[0]);
	if (!err)
		err = opencl_check(enqueue(device, recording), "start a kernel");
	if (!err)
		err = opencl_check_outcome(device, cl.Flush(recording->queue), "start a kernel");
	if (!err && done)
		*done = opencl_sync_file_signal(device, recording->queue,
						&recording->semaphores[1]);
	pthread_mutex_unlock(&device->lock);
	if (err) {
		/* What did start uses the caller's memory, and may be why the rest did not. */
		int outcome =
			opencl_check_outcome(device, cl.Finish(recording->queue), "run a kernel");

		end_run(device, recording);
		return outcome ? outcome : err;
	}
	return 0;
}

/* The status of the first command that failed. */
static cl_int first_failure(const struct gpu_recording *recording)
{
	for (cl_uint i = 0; i < recording->event_count; i++) {
		cl_int state;
		cl_int status = cl.GetEventInfo(recording->events[i],
						CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(state),
						&state, NULL);

		if (status || state < 0)
			return status ? status : state;
	}
	return CL_SUCCESS;
}

static cl_int read_times(struct gpu_recording *recording)
{
	for (size_t i = 0; i < recording->launch_count; i++) {
		cl_event event = recording->events[recording->first_launch_event + i];
		cl_ulong start, end;
		cl_int status = cl.GetEventProfilingInfo(event, CL_PROFILING_COMMAND_START,
							 sizeof(start), &start, NULL);

		if (!status)
			status = cl.GetEventProfilingInfo(event, CL_PROFILING_COMMAND_END,
							  sizeof(end), &end, NULL);
		if (status)
			return status;
		recording->launches[i].ns = end > start ? end - start : 0;
	}
	return CL_SUCCESS;
}

int opencl_wait(struct gpu_device *base, struct gpu_recording *recording)
{
	struct opencl_device *device = to_opencl_device(base);
	cl_int waited = cl.WaitForEvents(1, &recording->events[recording->event_count - 1]);
	cl_int failure = first_failure(recording);
	int err;

	if (waited)
		cl.Finish(recording->queue);
	err = opencl_check_outcome(device, failure ? failure : waited, "run a kernel");
	if (!err)
		err = opencl_check_alive(device);
	if (!err && recording->timed)
		err = opencl_check(read_times(recording), "time a kernel");
	end_run(device, recording);
	return err;
}

int opencl_times(struct gpu_device *base, struct gpu_recording *recording, uint64_t *ns)
{
	for (size_t i = 0; i < recording->launch_count; i++)
		ns[i] = recording->launches[i].ns;
	return 0;
}

void opencl_destroy_recording(struct gpu_device *base, struct gpu_recording *recording)
{
	if (!recording)
		return;
	for (size_t i = 0; i < recording->launch_count; i++) {
		if (recording->launches[i].kernel)
			cl.ReleaseKernel(recording->launches[i].kernel);
		if (recording->launches[i].uniforms)
			cl.ReleaseMemObject(recording->launches[i].uniforms);
	}
	free(recording->launches);
	free(recording->ranges);
	free(recording->externals);
	free(recording->events);
	free(recording);
}
