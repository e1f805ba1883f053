// SPDX-License-Identifier: MIT
/*
 * Buffers share blocks, since a driver's allocations are slow and may be as few as 4096. A new
 * block is as large as those of its type together, within bounds, so small models take little.
 */
#include <stdio.h>

#include "device.h"

#define SMALLEST_BLOCK (1ull << 20)
#define LARGEST_BLOCK (64ull << 20)

/* Types with other properties are protected, lazily allocated, or for debugging. */
#define PLAIN_MEMORY (MEMORY_LOCAL | MEMORY_MAPPABLE | MEMORY_COHERENT | MEMORY_CACHED)

struct vk_block {
	VkDeviceMemory memory;
	uint32_t type;
	uint64_t bytes;
	uint64_t atom; /* of cache maintenance; 0 if it needs none */
	char *host;
	struct vk_span *spans; /* by offset */
	struct vk_block *next;
};

/* Among equals the driver lists the faster first. */
int vk_memory_type(const struct vk_device *device, uint32_t allowed, const struct vk_wish *wish)
{
	const VkPhysicalDeviceMemoryProperties *memory = &device->physical.memory;
	int best = -1, best_score = -1;

	for (uint32_t i = 0; i < memory->memoryTypeCount; i++) {
		VkMemoryPropertyFlags flags = memory->memoryTypes[i].propertyFlags;
		int score =
			2 * __builtin_popcount(flags & wish->preferred) + !(flags & wish->avoided);

		if (!(allowed & (1u << i)) || (flags & ~PLAIN_MEMORY) ||
		    (flags & wish->required) != wish->required || score <= best_score)
			continue;
		best = (int)i;
		best_score = score;
	}
	return best;
}

/* Vulkan's alignments are powers of two. */
static uint64_t align_in(const struct vk_block *block, const VkMemoryRequirements *needs,
			 uint64_t bytes)
{
	uint64_t alignment = MAX(needs->alignment, block->atom);

	return (bytes + alignment - 1) & -alignment;
}

static bool take_gap(struct vk_block *block, struct vk_span *span,
		     const VkMemoryRequirements *needs)
{
	uint64_t bytes = align_in(block, needs, needs->size);
	struct vk_span **link = &block->spans;
	uint64_t offset = 0;

	for (; *link && offset + bytes > (*link)->offset; link = &(*link)->next)
		offset = align_in(block, needs, (*link)->offset + (*link)->bytes);
	if (offset + bytes > block->bytes)
		return false;
	*span = (struct vk_span){ .block = block, .next = *link, .offset = offset, .bytes = bytes };
	*link = span;
	return true;
}

static int fill_block(struct vk_device *device, struct vk_block *block)
{
	VkFlags flags = device->physical.memory.memoryTypes[block->type].propertyFlags;
	VkMemoryAllocateInfo info = {
		.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
		.allocationSize = block->bytes,
		.memoryTypeIndex = block->type,
	};
	char action[48];
	int err;

	snprintf(action, sizeof(action), "allocate %llu bytes", (unsigned long long)block->bytes);
	err = vk_create(device, AllocateMemory, &info, &block->memory, action);
	if (!err && (flags & MEMORY_MAPPABLE))
		err = vk_check(device,
			       device->calls.MapMemory(device->handle, block->memory, 0,
						       VK_WHOLE_SIZE, 0, (void **)&block->host),
			       action);
	if (err)
		device->calls.FreeMemory(device->handle, block->memory, NULL);
	return err;
}

static int add_block(struct vk_device *device, uint32_t type, const VkMemoryRequirements *needs,
		     uint64_t held)
{
	const VkMemoryType *kind = &device->physical.memory.memoryTypes[type];
	uint64_t heap = device->physical.memory.memoryHeaps[kind->heapIndex].size;
	uint64_t roomy = MIN(MAX(held, SMALLEST_BLOCK), MIN(LARGEST_BLOCK, heap / 8));
	struct vk_block *block = calloc(1, sizeof(*block));
	uint64_t least;
	int err;

	if (!block)
		return gpu_out_of_memory();
	if ((kind->propertyFlags & (MEMORY_MAPPABLE | MEMORY_COHERENT)) == MEMORY_MAPPABLE)
		block->atom = device->physical.properties.limits.nonCoherentAtomSize;
	least = align_in(block, needs, needs->size);
	block->type = type;
	block->bytes = least > roomy / 2 ? least : roomy;
	if (least > heap)
		err = vk_check(device, VK_ERROR_OUT_OF_DEVICE_MEMORY, "allocate more than a heap");
	else
		err = fill_block(device, block);
	if (err == -ENOMEM && block->bytes > least) {
		block->bytes = least;
		err = fill_block(device, block);
	}
	if (err) {
		free(block);
		return err;
	}
	block->next = device->blocks;
	device->blocks = block;
	return 0;
}

static int take_span(struct vk_device *device, uint32_t type, const VkMemoryRequirements *needs,
		     struct vk_span *span)
{
	uint64_t held = 0;
	int err;

	for (struct vk_block *block = device->blocks; block; block = block->next) {
		if (block->type != type)
			continue;
		if (take_gap(block, span, needs))
			return 0;
		held += block->bytes;
	}
	err = add_block(device, type, needs, held);
	if (!err)
		take_gap(device->blocks, span, needs);
	return err;
}

int vk_memory_bind(struct vk_device *device, struct vk_buffer *buffer, const struct vk_wish *wish)
{
	struct vk_span *span = &buffer->span;
	VkMemoryRequirements needs;
	int type, err;

	device->calls.GetBufferMemoryRequirements(device->handle, buffer->handle, &needs);
	type = vk_memory_type(device, needs.memoryTypeBits, wish);
	if (type < 0)
		return triga_fail(
			-EIO, "the Vulkan device has no memory with properties %#x for a buffer",
			wish->required);
	pthread_mutex_lock(&device->memory_lock);
	err = take_span(device, type, &needs, span);
	pthread_mutex_unlock(&device->memory_lock);
	if (!span->block)
		return err;
	if (span->block->host)
		buffer->host = span->block->host + span->offset;
	return vk_check(device,
			device->calls.BindBufferMemory(device->handle, buffer->handle,
						       span->block->memory, span->offset),
			"give a buffer its memory");
}

static void remove_block(struct vk_device *device, struct vk_block *block)
{
	struct vk_block **link = &device->blocks;

	while (*link != block)
		link = &(*link)->next;
	*link = block->next;
	device->calls.FreeMemory(device->handle, block->memory, NULL);
	free(block);
}

void vk_memory_unbind(struct vk_device *device, struct vk_buffer *buffer)
{
	struct vk_block *block = buffer->span.block;
	struct vk_span **link;

	if (!block)
		return;
	pthread_mutex_lock(&device->memory_lock);
	link = &block->spans;
	while (*link != &buffer->span)
		link = &(*link)->next;
	*link = buffer->span.next;
	if (!block->spans)
		remove_block(device, block);
	pthread_mutex_unlock(&device->memory_lock);
}

/* Spans hold whole atoms, so this touches no other buffer. */
static int maintain(struct vk_device *device, const struct vk_span *span, uint64_t offset,
		    uint64_t bytes, PFN_vkFlushMappedMemoryRanges operation)
{
	VkMappedMemoryRange range = { .sType = VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE };
	VkResult result = VK_SUCCESS;

	if (span->block && span->block->atom) {
		uint64_t atom = span->block->atom;

		range.memory = span->block->memory;
		range.offset = (span->offset + offset) / atom * atom;
		range.size = roundup(span->offset + offset + bytes, atom) - range.offset;
		result = operation(device->handle, 1, &range);
	}
	return vk_check(device, result, "share memory with the host");
}

/* The rest of the first and last atom is flushed too, and so must not be stale. */
int vk_memory_write(struct vk_device *device, struct vk_buffer *buffer, uint64_t offset,
		    const void *data, uint64_t bytes)
{
	PFN_vkInvalidateMappedMemoryRanges invalidate = device->calls.InvalidateMappedMemoryRanges;
	int err = maintain(device, &buffer->span, offset, 1, invalidate) ?:
			  maintain(device, &buffer->span, offset + bytes - 1, 1, invalidate);

	if (err)
		return err;
	memcpy(buffer->host + offset, data, bytes);
	return maintain(device, &buffer->span, offset, bytes,
			device->calls.FlushMappedMemoryRanges);
}

int vk_memory_read(struct vk_device *device, struct vk_buffer *buffer, uint64_t offset, void *data,
		   uint64_t bytes)
{
	int err = maintain(device, &buffer->span, offset, bytes,
			   device->calls.InvalidateMappedMemoryRanges);

	if (!err)
		memcpy(data, buffer->host + offset, bytes);
	return err;
}
