// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "gles.h"

static const GLenum usages[] = {
	[GPU_MEMORY_DEVICE] = GL_STATIC_DRAW,
	[GPU_MEMORY_INPUT] = GL_DYNAMIC_DRAW,
	[GPU_MEMORY_OUTPUT] = GL_DYNAMIC_READ,
};

static int create_store(struct gles_device *device, struct gles_buffer *buffer, GLenum usage)
{
	uint64_t bytes = buffer->base.bytes;
	int err;

	if (bytes > device->base.traits.buffer_bytes)
		return triga_fail(-ENOMEM, "the device has no memory of that size");
	err = gles_enter(device);
	if (err)
		return err;
	gl.GenBuffers(1, &buffer->name);
	gl.BindBuffer(GL_COPY_WRITE_BUFFER, buffer->name);
	gl.BufferData(GL_COPY_WRITE_BUFFER, bytes, NULL, usage);
	err = gles_check(device, "allocate a buffer");
	if (err)
		gl.DeleteBuffers(1, &buffer->name);
	gles_leave(device);
	return err;
}

int gles_allocate(struct gpu_device *base, uint64_t bytes, enum gpu_memory memory,
		  struct gpu_buffer **result)
{
	struct gles_buffer *buffer = calloc(1, sizeof(*buffer));
	int err;

	if (!buffer)
		return gpu_out_of_memory();
	buffer->base.bytes = bytes;
	err = create_store(to_gles_device(base), buffer, usages[memory]);
	if (err) {
		free(buffer);
		return triga_fail_in(err, "%" PRIu64 " bytes", bytes);
	}
	*result = &buffer->base;
	return 0;
}

static int check_handle(struct gles_device *device, const struct gpu_import *import)
{
	GLint64 bytes = 0;
	int err;

	if (!device->app_context || import->handle > UINT32_MAX || !gl.IsBuffer(import->handle))
		return triga_fail(-EINVAL, "%" PRIu64 " is not a buffer of the app's GLES context",
				  import->handle);
	gl.BindBuffer(GL_COPY_READ_BUFFER, import->handle);
	gl.GetBufferParameteri64v(GL_COPY_READ_BUFFER, GL_BUFFER_SIZE, &bytes);
	gl.BindBuffer(GL_COPY_READ_BUFFER, 0);
	err = gles_check(device, "take the app's buffer");
	if (!err && (uint64_t)bytes < import->bytes)
		return triga_fail(-EINVAL,
				  "the buffer has %" PRIu64 " bytes, but %" PRIu64 " are needed",
				  (uint64_t)bytes, import->bytes);
	return err;
}

int gles_import(struct gpu_device *base, const struct gpu_import *import,
		struct gpu_buffer **result)
{
	struct gles_device *device = to_gles_device(base);
	struct gles_buffer *buffer;
	int err;

	if (import->source != GPU_FROM_APP)
		return triga_fail(-EOPNOTSUPP, "OpenGL ES cannot make a buffer of others' memory");
	gles_finish_app(device);
	err = gles_enter(device);
	if (err)
		return err;
	err = check_handle(device, import);
	gles_leave(device);
	if (err)
		return err;
	buffer = malloc(sizeof(*buffer));
	if (!buffer)
		return gpu_out_of_memory();
	*buffer = (struct gles_buffer){ { import->bytes }, import->handle, .borrowed = true };
	*result = &buffer->base;
	return 0;
}

/* A binding would keep a buffer's memory after the app has deleted it. */
static void unbind_all(struct gles_device *device)
{
	for (GLint slot = 0; slot < GPU_SLOTS && slot < device->storage_bindings; slot++)
		gl.BindBufferBase(GL_SHADER_STORAGE_BUFFER, slot, 0);
	gl.BindBuffer(GL_COPY_READ_BUFFER, 0);
	gl.BindBuffer(GL_COPY_WRITE_BUFFER, 0);
}

void gles_release(struct gpu_device *base, struct gpu_buffer *released)
{
	struct gles_device *device = to_gles_device(base);
	struct gles_buffer *buffer;

	if (!released)
		return;
	buffer = to_gles_buffer(released);
	if (gles_enter_to_free(device)) {
		if (buffer->borrowed)
			unbind_all(device);
		else
			gl.DeleteBuffers(1, &buffer->name);
		gles_leave(device);
	}
	free(buffer);
}

static int enter_to_copy(struct gles_device *device, const struct gles_buffer *buffer)
{
	if (buffer->borrowed)
		gles_finish_app(device);
	return gles_enter(device);
}

int gles_write(struct gpu_device *base, struct gpu_buffer *written, uint64_t offset,
	       const void *data, uint64_t bytes)
{
	struct gles_device *device = to_gles_device(base);
	struct gles_buffer *buffer = to_gles_buffer(written);
	int err = enter_to_copy(device, buffer);

	if (err)
		return err;
	gl.BindBuffer(GL_COPY_WRITE_BUFFER, buffer->name);
	gl.BufferSubData(GL_COPY_WRITE_BUFFER, offset, bytes, data);
	if (buffer->borrowed)
		gl.Finish();
	err = gles_check(device, "write to a buffer");
	gles_leave(device);
	return err;
}

int gles_read(struct gpu_device *base, struct gpu_buffer *buffer, uint64_t offset, void *data,
	      uint64_t bytes)
{
	struct gles_device *device = to_gles_device(base);
	bool intact = false;
	const void *mapped;
	int err;

	if (!bytes)
		return 0;
	err = enter_to_copy(device, to_gles_buffer(buffer));
	if (err)
		return err;
	gl.BindBuffer(GL_COPY_READ_BUFFER, to_gles_buffer(buffer)->name);
	mapped = gl.MapBufferRange(GL_COPY_READ_BUFFER, offset, bytes, GL_MAP_READ_BIT);
	if (mapped) {
		memcpy(data, mapped, bytes);
		intact = gl.UnmapBuffer(GL_COPY_READ_BUFFER);
	}
	err = gles_check(device, "read a buffer");
	if (!err && !intact)
		err = triga_fail(-EIO, "cannot read a buffer: the driver has lost its content");
	gles_leave(device);
	return err;
}
