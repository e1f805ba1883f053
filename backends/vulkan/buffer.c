// SPDX-License-Identifier: MIT
/*
 * Buffers, and the host's way to them. Where memory is not unified, an input or output has a twin
 * in the host's memory, which recordings copy; all else passes through one bounce buffer.
 */
#include "device.h"

#define BOUNCE_BYTES (4u << 20)

static const struct vk_wish unified[] = {
	[GPU_MEMORY_DEVICE] = { MEMORY_LOCAL, MEMORY_MAPPABLE, MEMORY_CACHED },
	[GPU_MEMORY_INPUT] = { MEMORY_MAPPABLE, MEMORY_LOCAL | MEMORY_COHERENT, 0 },
	[GPU_MEMORY_OUTPUT] = { MEMORY_MAPPABLE, MEMORY_CACHED, 0 },
};

static const struct vk_wish on_card = { MEMORY_LOCAL, 0, MEMORY_MAPPABLE };
static const struct vk_wish for_upload = { MEMORY_MAPPABLE, MEMORY_COHERENT, MEMORY_LOCAL };
static const struct vk_wish for_download = { MEMORY_MAPPABLE, MEMORY_CACHED, MEMORY_LOCAL };

void vk_buffer_destroy(struct vk_device *device, struct vk_buffer *buffer)
{
	while (buffer) {
		struct vk_buffer *staging = buffer->staging;

		if (!buffer->is_borrowed)
			device->calls.DestroyBuffer(device->handle, buffer->handle, NULL);
		device->calls.FreeMemory(device->handle, buffer->imported, NULL);
		vk_memory_unbind(device, buffer);
		free(buffer);
		buffer = staging;
	}
}

static int create(struct vk_device *device, uint64_t bytes, const struct vk_wish *wish,
		  struct vk_buffer **made)
{
	struct vk_buffer *buffer = calloc(1, sizeof(*buffer));
	VkBufferCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
		.size = MAX(bytes, 4),
		.usage = BUFFER_USAGE | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT,
	};
	int err;

	if (!buffer)
		return gpu_out_of_memory();
	buffer->base.bytes = bytes;
	err = vk_create(device, CreateBuffer, &info, &buffer->handle, "make a buffer") ?:
		      vk_memory_bind(device, buffer, wish);
	if (err)
		vk_buffer_destroy(device, buffer);
	else
		*made = buffer;
	return err;
}

int vk_buffer_create(struct vk_device *device, uint64_t bytes, enum gpu_memory memory,
		     struct vk_buffer **made)
{
	const struct gpu_traits *traits = &device->base.traits;
	bool is_input = memory == GPU_MEMORY_INPUT;
	struct vk_buffer *staging = NULL;
	int err = 0;

	if (bytes > traits->buffer_bytes)
		return triga_fail(
			-ENOMEM,
			"out of memory: a buffer of %llu bytes is over the device's limit of %llu",
			(unsigned long long)bytes, (unsigned long long)traits->buffer_bytes);
	if (traits->features & GPU_UNIFIED_MEMORY)
		return create(device, bytes, &unified[memory], made);
	if (memory != GPU_MEMORY_DEVICE)
		err = create(device, bytes, is_input ? &for_upload : &for_download, &staging);
	if (!err)
		err = create(device, bytes, &on_card, made);
	if (err) {
		vk_buffer_destroy(device, staging);
		return err;
	}
	(*made)->staging = staging;
	(*made)->is_input = is_input;
	return 0;
}

int vk_allocate(struct gpu_device *base, uint64_t bytes, enum gpu_memory memory,
		struct gpu_buffer **made)
{
	struct vk_buffer *buffer = NULL;
	int err = vk_buffer_create(to_device(base), bytes, memory, &buffer);

	if (!err)
		*made = &buffer->base;
	return err;
}

void vk_release(struct gpu_device *base, struct gpu_buffer *buffer)
{
	if (buffer)
		vk_buffer_destroy(to_device(base), to_buffer(buffer));
}

static int copy_now(struct vk_device *device, struct vk_buffer *from, struct vk_buffer *to,
		    const VkBufferCopy *region)
{
	struct vk_commands *commands = &device->transfer;
	struct vk_buffer *far = from == device->bounce ? to : from;
	int err = vk_commands_begin(device, commands);

	if (err)
		return err;
	vk_commands_own(device, commands, far, true);
	device->calls.CmdCopyBuffer(commands->buffer, from->handle, to->handle, 1, region);
	vk_commands_own(device, commands, far, false);
	return vk_commands_end(device, commands) ?: vk_commands_run(device, commands);
}

/* To the buffer from @source, or if that is NULL from the buffer to @target. */
static int bounce(struct vk_device *device, struct vk_buffer *buffer, uint64_t offset,
		  const char *source, char *target, uint64_t bytes)
{
	int err = 0;

	pthread_mutex_lock(&device->transfer_lock);
	if (!device->bounce)
		err = create(device, BOUNCE_BYTES, &for_download, &device->bounce);
	for (uint64_t at = 0; !err && at < bytes; at += BOUNCE_BYTES) {
		VkBufferCopy region = { .size = MIN(bytes - at, BOUNCE_BYTES) };

		if (source) {
			region.dstOffset = offset + at;
			err = vk_memory_write(device, device->bounce, 0, source + at, region.size);
			if (!err)
				err = copy_now(device, device->bounce, buffer, &region);
		} else {
			region.srcOffset = offset + at;
			err = copy_now(device, buffer, device->bounce, &region) ?:
				      vk_memory_read(device, device->bounce, 0, target + at,
						     region.size);
		}
	}
	pthread_mutex_unlock(&device->transfer_lock);
	return err;
}

static int check_range(const struct gpu_buffer *buffer, uint64_t offset, uint64_t bytes)
{
	if (offset <= buffer->bytes && bytes <= buffer->bytes - offset)
		return 0;
	return triga_fail(-EINVAL, "%llu bytes at %llu are outside a Vulkan buffer of %llu",
			  (unsigned long long)bytes, (unsigned long long)offset,
			  (unsigned long long)buffer->bytes);
}

int vk_write(struct gpu_device *base, struct gpu_buffer *target, uint64_t offset, const void *data,
	     uint64_t bytes)
{
	struct vk_device *device = to_device(base);
	struct vk_buffer *buffer = to_buffer(target);
	int err = check_range(target, offset, bytes);

	if (err || !bytes)
		return err;
	if (buffer->staging) {
		err = vk_memory_write(device, buffer->staging, offset, data, bytes);
		if (err || buffer->is_input)
			return err;
	}
	if (buffer->host)
		return vk_memory_write(device, buffer, offset, data, bytes);
	return bounce(device, buffer, offset, data, NULL, bytes);
}

int vk_read(struct gpu_device *base, struct gpu_buffer *source, uint64_t offset, void *data,
	    uint64_t bytes)
{
	struct vk_device *device = to_device(base);
	struct vk_buffer *buffer = to_buffer(source)->staging ?: to_buffer(source);
	int err = check_range(source, offset, bytes);

	if (err || !bytes)
		return err;
	if (buffer->host)
		return vk_memory_read(device, buffer, offset, data, bytes);
	return bounce(device, buffer, offset, NULL, data, bytes);
}
