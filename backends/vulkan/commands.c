// SPDX-License-Identifier: MIT
/* Command buffers and their barriers. */
#include "device.h"

#define OUR_STAGES (VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT)
#define ANY_ACCESS (VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT)

static VkAccessFlags writes_of(VkPipelineStageFlags stages)
{
	VkAccessFlags access = 0;

	if (stages & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT)
		access |= VK_ACCESS_SHADER_WRITE_BIT;
	if (stages & VK_PIPELINE_STAGE_TRANSFER_BIT)
		access |= VK_ACCESS_TRANSFER_WRITE_BIT;
	if (stages & VK_PIPELINE_STAGE_ALL_COMMANDS_BIT)
		access |= VK_ACCESS_MEMORY_WRITE_BIT;
	return access;
}

static VkAccessFlags accesses_of(VkPipelineStageFlags stages)
{
	VkAccessFlags access = writes_of(stages);

	if (stages & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT)
		access |= VK_ACCESS_SHADER_READ_BIT;
	if (stages & VK_PIPELINE_STAGE_TRANSFER_BIT)
		access |= VK_ACCESS_TRANSFER_READ_BIT;
	if (stages & VK_PIPELINE_STAGE_ALL_COMMANDS_BIT)
		access |= VK_ACCESS_MEMORY_READ_BIT;
	if (stages & VK_PIPELINE_STAGE_HOST_BIT)
		access |= VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT;
	return access;
}

/* Drivers flush whole caches, so a barrier for all memory costs no more than one for a buffer. */
void vk_commands_barrier(struct vk_device *device, struct vk_commands *commands,
			 VkPipelineStageFlags before, VkPipelineStageFlags after)
{
	VkMemoryBarrier barrier = {
		.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
		.srcAccessMask = writes_of(before),
		.dstAccessMask = accesses_of(after),
	};

	device->calls.CmdPipelineBarrier(commands->buffer, before, after, 0, 1, &barrier, 0, NULL,
					 0, NULL);
}

void vk_commands_own(struct vk_device *device, struct vk_commands *commands,
		     const struct vk_buffer *buffer, bool acquire)
{
	uint32_t ours = device->physical.queue_family;
	uint32_t theirs = device->physical.enabled & TRIGA_VULKAN_FOREIGN_QUEUE ?
				  VK_QUEUE_FAMILY_FOREIGN_EXT :
				  VK_QUEUE_FAMILY_EXTERNAL;
	VkBufferMemoryBarrier barrier = {
		.sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
		.srcAccessMask = acquire ? 0 : writes_of(OUR_STAGES),
		.dstAccessMask = acquire ? accesses_of(OUR_STAGES) : 0,
		.srcQueueFamilyIndex = acquire ? theirs : ours,
		.dstQueueFamilyIndex = acquire ? ours : theirs,
		.buffer = buffer->handle,
		.size = VK_WHOLE_SIZE,
	};

	if (buffer->is_dmabuf)
		device->calls.CmdPipelineBarrier(commands->buffer, OUR_STAGES, OUR_STAGES, 0, 0,
						 NULL, 1, &barrier, 0, NULL);
}

static int create(struct vk_device *device, struct vk_commands *commands)
{
	static const VkFenceCreateInfo fence = { .sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO };
	static const VkEventCreateInfo event = { .sType = VK_STRUCTURE_TYPE_EVENT_CREATE_INFO };
	VkCommandPoolCreateInfo pool = {
		.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
		.queueFamilyIndex = device->physical.queue_family,
	};
	VkCommandBufferAllocateInfo info = {
		.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
		.commandBufferCount = 1,
	};
	int err = vk_create(device, CreateFence, &fence, &commands->fence, "make a fence");

	if (!err)
		err = vk_create(device, CreateEvent, &event, &commands->ended, "make an event");
	if (!err)
		err = vk_create(device, CreateCommandPool, &pool, &commands->pool,
				"make a command pool");
	info.commandPool = commands->pool;
	if (!err)
		err = vk_check(device,
			       device->calls.AllocateCommandBuffers(device->handle, &info,
								    &commands->buffer),
			       "make a command buffer");
	if (err)
		vk_commands_destroy(device, commands);
	return err;
}

int vk_commands_begin(struct vk_device *device, struct vk_commands *commands)
{
	/* A copy may fill a uniform block, and an app's work on the queue may be of any kind. */
	static const VkMemoryBarrier barrier = {
		.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
		.srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
		.dstAccessMask = ANY_ACCESS,
	};
	static const VkCommandBufferBeginInfo info = {
		.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
	};
	static const char action[] = "record commands";
	int err;

	if (commands->pool)
		err = vk_check(device,
			       device->calls.ResetCommandPool(device->handle, commands->pool, 0),
			       action);
	else
		err = create(device, commands);
	if (!err)
		err = vk_check(device, device->calls.BeginCommandBuffer(commands->buffer, &info),
			       action);
	if (!err)
		device->calls.CmdPipelineBarrier(commands->buffer,
						 VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, OUR_STAGES, 0,
						 1, &barrier, 0, NULL, 0, NULL);
	return err;
}

/* Our own later work begins with a barrier, but an app's may not. */
int vk_commands_end(struct vk_device *device, struct vk_commands *commands)
{
	VkPipelineStageFlags app = device->app.device ? VK_PIPELINE_STAGE_ALL_COMMANDS_BIT : 0;

	vk_commands_barrier(device, commands, OUR_STAGES, VK_PIPELINE_STAGE_HOST_BIT | app);
	device->calls.CmdSetEvent(commands->buffer, commands->ended, OUR_STAGES);
	return vk_check(device, device->calls.EndCommandBuffer(commands->buffer),
			"record commands");
}

void vk_commands_destroy(struct vk_device *device, struct vk_commands *commands)
{
	device->calls.DestroyCommandPool(device->handle, commands->pool, NULL);
	device->calls.DestroyFence(device->handle, commands->fence, NULL);
	device->calls.DestroyEvent(device->handle, commands->ended, NULL);
	memset(commands, 0, sizeof(*commands));
}
