// SPDX-License-Identifier: MIT
/* A recording is a list of calls to repeat, and one buffer with the uniforms of them all. */
#include <fcntl.h>
#include <unistd.h>

#include "gles.h"

struct range {
	GLuint buffer;
	GLintptr offset;
	GLsizeiptr bytes;
};

struct launch {
	GLuint program;
	struct range slots[GPU_SLOTS];
	uint32_t grid[2];
	bool barrier;
	uint64_t ns;
};

struct gpu_recording {
	GLuint uniforms;
	size_t uniforms_stride;
	bool timed;
	bool borrows; /* it binds a buffer of the app's */
	GLuint query; /* if the device has a clock for it */
	EGLSyncKHR fence; /* from submit to wait, where the driver has them */
	size_t count;
	struct launch launches[];
};

static void add_launch(struct gles_device *device, struct gpu_recording *recording,
		       const struct gpu_dispatch *dispatch)
{
	struct launch *launch = &recording->launches[recording->count++];

	launch->program = dispatch->program->name;
	launch->barrier = dispatch->barrier;
	gpu_grid(dispatch->uniforms.groups, launch->grid);
	for (int slot = 0; slot < GPU_SLOTS; slot++) {
		const struct gpu_binding *binding = &dispatch->slots[slot];
		const struct gles_buffer *buffer;

		launch->slots[slot] = (struct range){ device->spare, 0, GLES_SPARE_BYTES };
		if (!binding->buffer || !binding->bytes)
			continue;
		buffer = to_gles_buffer(binding->buffer);
		launch->slots[slot] =
			(struct range){ buffer->name, binding->offset, binding->bytes };
		recording->borrows |= buffer->borrowed;
	}
}

static int upload_uniforms(struct gles_device *device, struct gpu_recording *recording,
			   const struct gpu_dispatch *dispatches, size_t count)
{
	size_t alignment = device->uniform_alignment > 0 ? device->uniform_alignment : 1;
	size_t stride = (sizeof(struct gpu_uniforms) + alignment - 1) / alignment * alignment;
	char *all = calloc(count, stride);

	if (!all)
		return gpu_out_of_memory();
	for (size_t i = 0; i < count; i++)
		memcpy(all + i * stride, &dispatches[i].uniforms, sizeof(struct gpu_uniforms));
	recording->uniforms_stride = stride;
	gl.GenBuffers(1, &recording->uniforms);
	gl.BindBuffer(GL_UNIFORM_BUFFER, recording->uniforms);
	gl.BufferData(GL_UNIFORM_BUFFER, count * stride, all, GL_STATIC_DRAW);
	free(all);
	return gles_check(device, "allocate the kernels' arguments");
}

int gles_record(struct gpu_device *base, const struct gpu_dispatch *dispatches, size_t count,
		bool timed, struct gpu_recording **result)
{
	struct gpu_recording *recording =
		calloc(1, sizeof(*recording) + count * sizeof(struct launch));
	struct gles_device *device = to_gles_device(base);
	int err;

	if (!recording)
		return gpu_out_of_memory();
	recording->timed = timed;
	err = gles_enter(device);
	if (!err) {
		if (timed && device->query_result)
			gl.GenQueries(1, &recording->query);
		err = upload_uniforms(device, recording, dispatches, count);
		for (size_t i = 0; i < count; i++)
			add_launch(device, recording, &dispatches[i]);
		gles_leave(device);
	}
	if (err) {
		gles_destroy_recording(base, recording);
		return err;
	}
	*result = recording;
	return 0;
}

static bool same_range(const struct range *a, const struct range *b)
{
	return a->buffer == b->buffer && a->offset == b->offset && a->bytes == b->bytes;
}

/* The first binds everything, which is also how a context gets to see another's writes. */
static void bind_launch(const struct gpu_recording *recording, size_t index)
{
	const struct launch *launch = &recording->launches[index];

	if (!index || launch->program != launch[-1].program)
		gl.UseProgram(launch->program);
	gl.BindBufferRange(GL_UNIFORM_BUFFER, 0, recording->uniforms,
			   index * recording->uniforms_stride, sizeof(struct gpu_uniforms));
	for (int slot = 0; slot < GPU_SLOTS; slot++) {
		const struct range *range = &launch->slots[slot];

		if (!index || !same_range(range, &launch[-1].slots[slot]))
			gl.BindBufferRange(GL_SHADER_STORAGE_BUFFER, slot, range->buffer,
					   range->offset, range->bytes);
	}
}

/* The host's clock serves without the device's, and where that changed its rate on the way. */
static void dispatch_timed(struct gles_device *device, GLuint query, struct launch *launch)
{
	GLint disjoint = GL_FALSE;
	GLuint64 ns = 0;
	uint64_t start;

	gl.Finish();
	if (query) {
		gl.GetIntegerv(GL_GPU_DISJOINT_EXT, &disjoint);
		gl.BeginQuery(GL_TIME_ELAPSED_EXT, query);
	}
	start = gpu_now_ns();
	gl.DispatchCompute(launch->grid[0], launch->grid[1], 1);
	if (query)
		gl.EndQuery(GL_TIME_ELAPSED_EXT);
	gl.Finish();
	launch->ns = gpu_now_ns() - start;
	if (query) {
		device->query_result(query, GL_QUERY_RESULT, &ns);
		gl.GetIntegerv(GL_GPU_DISJOINT_EXT, &disjoint);
		if (ns && !disjoint)
			launch->ns = ns;
	}
}

static void dispatch_all(struct gles_device *device, struct gpu_recording *recording)
{
	for (size_t i = 0; i < recording->count; i++) {
		struct launch *launch = &recording->launches[i];

		bind_launch(recording, i);
		if (launch->barrier)
			gl.MemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
		if (recording->timed)
			dispatch_timed(device, recording->query, launch);
		else
			gl.DispatchCompute(launch->grid[0], launch->grid[1], 1);
	}
	gl.MemoryBarrier(GL_ALL_BARRIER_BITS);
}

static int wait_for_sync_file(struct gles_device *device, int fd)
{
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	const EGLint attributes[] = { EGL_SYNC_NATIVE_FENCE_FD_ANDROID, copy, EGL_NONE };
	EGLSyncKHR sync;
	EGLint error;

	if (copy < 0)
		return triga_fail(-errno, "cannot duplicate the sync_file: %m");
	sync = egl.CreateSyncKHR(device->display, EGL_SYNC_NATIVE_FENCE_ANDROID, attributes);
	if (sync && egl.WaitSyncKHR(device->display, sync, 0)) {
		egl.DestroySyncKHR(device->display, sync);
		return 0;
	}
	error = egl.GetError();
	if (sync)
		egl.DestroySyncKHR(device->display, sync);
	else
		close(copy);
	return triga_fail(-EIO, "cannot wait for a sync_file: EGL error %#x", (unsigned int)error);
}

/* A native fence has its fd only after the flush. */
static void flush_with_fence(struct gles_device *device, struct gpu_recording *recording, int *done)
{
	bool native = done && (device->base.traits.features & GPU_SYNC_FILE_EXPORT);

	if (device->fences)
		recording->fence = egl.CreateSyncKHR(
			device->display,
			native ? EGL_SYNC_NATIVE_FENCE_ANDROID : EGL_SYNC_FENCE_KHR, NULL);
	gl.Flush();
	if (native && recording->fence)
		*done = egl.DupNativeFenceFDANDROID(device->display, recording->fence);
}

int gles_submit(struct gpu_device *base, struct gpu_recording *recording, int after, int *done)
{
	struct gles_device *device = to_gles_device(base);
	int err;

	if (done)
		*done = -1;
	if (recording->borrows)
		gles_finish_app(device);
	err = gles_enter(device);
	if (err)
		return err;
	if (after >= 0)
		err = wait_for_sync_file(device, after);
	if (!err) {
		dispatch_all(device, recording);
		err = gles_check(device, "start a kernel");
		if (err)
			gl.Finish();
		else
			flush_with_fence(device, recording, done);
	}
	gles_leave(device);
	return err;
}

/* A fence needs no context, so that other threads can use it meanwhile. */
int gles_wait(struct gpu_device *base, struct gpu_recording *recording)
{
	struct gles_device *device = to_gles_device(base);
	bool finished = false;
	int err;

	if (recording->fence) {
		finished = egl.ClientWaitSyncKHR(device->display, recording->fence, 0,
						 EGL_FOREVER_KHR) == EGL_CONDITION_SATISFIED_KHR;
		egl.DestroySyncKHR(device->display, recording->fence);
		recording->fence = EGL_NO_SYNC_KHR;
	}
	err = gles_enter(device);
	if (err)
		return err;
	if (!finished)
		gl.Finish();
	err = gles_check(device, "run a kernel");
	gles_leave(device);
	return err;
}

int gles_times(struct gpu_device *base, struct gpu_recording *recording, uint64_t *ns)
{
	for (size_t i = 0; i < recording->count; i++)
		ns[i] = recording->launches[i].ns;
	return 0;
}

void gles_destroy_recording(struct gpu_device *base, struct gpu_recording *recording)
{
	struct gles_device *device = to_gles_device(base);

	if (recording && gles_enter_to_free(device)) {
		gl.DeleteBuffers(1, &recording->uniforms);
		gl.DeleteQueries(1, &recording->query);
		gles_leave(device);
	}
	free(recording);
}
