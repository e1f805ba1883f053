// SPDX-License-Identifier: MIT
/* Dispatches as one command buffer, with a descriptor set and a uniform block for each. */
#include "device.h"

#define KERNELS VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT
#define COPIES VK_PIPELINE_STAGE_TRANSFER_BIT

/* Empty if @end is 0. */
struct range {
	uint64_t begin;
	uint64_t end;
};

/* A buffer that needs commands before or after the dispatches. */
struct crossing {
	const struct vk_buffer *buffer;
	struct range bound;
	struct range written;
};

struct recorder {
	struct vk_device *device;
	struct gpu_recording *recording;
	const struct gpu_dispatch *dispatches;
	uint64_t uniform_stride;
	struct crossing *crossings;
	size_t crossing_count;
};

static bool is_bound(const struct gpu_binding *binding)
{
	return binding->buffer && binding->bytes;
}

/* Vulkan checks nothing, and a kernel would then run over others' memory. */
static int check_binding(const struct gpu_traits *traits, const struct gpu_binding *binding)
{
	unsigned long long offset = binding->offset, bytes = binding->bytes;
	unsigned long long room = binding->buffer->bytes;

	if (bytes > traits->binding_bytes)
		return triga_fail(-EOPNOTSUPP,
				  "a tensor of %llu bytes is over the device's limit of %llu",
				  bytes, (unsigned long long)traits->binding_bytes);
	if (offset % traits->alignment || offset > room || bytes > room - offset)
		return triga_fail(-EINVAL,
				  "Vulkan cannot bind %llu bytes at %llu of a buffer of %llu",
				  bytes, offset, room);
	return 0;
}

static void widen(struct range *range, const struct gpu_binding *binding)
{
	range->begin = range->end ? MIN(range->begin, binding->offset) : binding->offset;
	range->end = MAX(range->end, binding->offset + binding->bytes);
}

static void note_crossing(struct recorder *recorder, const struct gpu_binding *binding,
			  bool written)
{
	const struct vk_buffer *buffer = to_buffer(binding->buffer);
	struct crossing *crossing = recorder->crossings;

	if (!buffer->staging && !buffer->is_dmabuf)
		return;
	while (crossing->buffer && crossing->buffer != buffer)
		crossing++;
	recorder->crossing_count += !crossing->buffer;
	crossing->buffer = buffer;
	widen(&crossing->bound, binding);
	if (written)
		widen(&crossing->written, binding);
}

static int survey(struct recorder *recorder)
{
	size_t count = recorder->recording->count * GPU_SLOTS;

	recorder->crossings = calloc(count, sizeof(*recorder->crossings));
	if (!recorder->crossings)
		return gpu_out_of_memory();
	for (size_t i = 0; i < count; i++) {
		const struct gpu_binding *binding =
			&recorder->dispatches[i / GPU_SLOTS].slots[i % GPU_SLOTS];
		int err;

		if (!is_bound(binding))
			continue;
		err = check_binding(&recorder->device->base.traits, binding);
		if (err)
			return err;
		note_crossing(recorder, binding, i % GPU_SLOTS == 0);
	}
	return 0;
}

static int upload_uniforms(struct recorder *recorder)
{
	struct gpu_recording *recording = recorder->recording;
	uint64_t stride = recorder->uniform_stride, bytes = recording->count * stride;
	char *blocks = calloc(recording->count, stride);
	int err;

	if (!blocks)
		return gpu_out_of_memory();
	for (size_t i = 0; i < recording->count; i++)
		memcpy(blocks + i * stride, &recorder->dispatches[i].uniforms,
		       sizeof(struct gpu_uniforms));
	err = vk_buffer_create(recorder->device, bytes, GPU_MEMORY_DEVICE, &recording->uniforms) ?:
		      vk_write(&recorder->device->base, &recording->uniforms->base, 0, blocks,
			       bytes);
	free(blocks);
	return err;
}

static int create_descriptor_pool(struct vk_device *device, struct gpu_recording *recording)
{
	VkDescriptorPoolSize sizes[] = {
		{ VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, recording->count * GPU_SLOTS },
		{ VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, recording->count },
	};
	VkDescriptorPoolCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
		.maxSets = recording->count,
		.poolSizeCount = ARRAY_SIZE(sizes),
		.pPoolSizes = sizes,
	};

	return vk_create(device, CreateDescriptorPool, &info, &recording->descriptors,
			 "make descriptors");
}

static int create_semaphores(struct vk_device *device, struct gpu_recording *recording)
{
	static const VkExportSemaphoreCreateInfo export = {
		.sType = VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO,
		.handleTypes = SYNC_FILE_HANDLE,
	};
	VkSemaphoreCreateInfo info = { .sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO };
	uint32_t features = device->base.traits.features;
	int err = 0;

	if (features & GPU_SYNC_FILE_IMPORT)
		err = vk_create(device, CreateSemaphore, &info, &recording->after,
				"make a semaphore");
	info.pNext = &export;
	if (!err && (features & GPU_SYNC_FILE_EXPORT))
		err = vk_create(device, CreateSemaphore, &info, &recording->done,
				"make a semaphore");
	return err;
}

static int create_queries(struct vk_device *device, struct gpu_recording *recording)
{
	VkQueryPoolCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
		.queryType = VK_QUERY_TYPE_TIMESTAMP,
		.queryCount = recording->count + 1,
	};

	if (!(device->base.traits.features & GPU_TIMESTAMPS))
		return triga_fail(-EOPNOTSUPP, "the Vulkan device has no timestamps");
	return vk_create(device, CreateQueryPool, &info, &recording->queries, "make timestamps");
}

static void fill_set(struct recorder *recorder, size_t index, VkDescriptorSet set)
{
	struct vk_device *device = recorder->device;
	VkDescriptorBufferInfo ranges[GPU_SLOTS + 1];
	VkWriteDescriptorSet writes[GPU_SLOTS + 1];

	for (int slot = 0; slot < GPU_SLOTS; slot++) {
		const struct gpu_binding *binding = &recorder->dispatches[index].slots[slot];

		ranges[slot] = (VkDescriptorBufferInfo){ device->dummy->handle, 0, VK_WHOLE_SIZE };
		if (is_bound(binding))
			ranges[slot] = (VkDescriptorBufferInfo){ to_buffer(binding->buffer)->handle,
								 binding->offset, binding->bytes };
	}
	ranges[UNIFORM_BINDING] = (VkDescriptorBufferInfo){
		.buffer = recorder->recording->uniforms->handle,
		.offset = index * recorder->uniform_stride,
		.range = sizeof(struct gpu_uniforms),
	};
	for (uint32_t i = 0; i < ARRAY_SIZE(writes); i++)
		writes[i] = (VkWriteDescriptorSet){
			.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
			.dstSet = set,
			.dstBinding = i,
			.descriptorCount = 1,
			.descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
			.pBufferInfo = &ranges[i],
		};
	writes[UNIFORM_BINDING].descriptorType = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
	device->calls.UpdateDescriptorSets(device->handle, ARRAY_SIZE(writes), writes, 0, NULL);
}

static int add_dispatch(struct recorder *recorder, size_t index)
{
	const struct gpu_dispatch *dispatch = &recorder->dispatches[index];
	VkCommandBuffer commands = recorder->recording->commands.buffer;
	struct vk_device *device = recorder->device;
	VkDescriptorSetAllocateInfo info = {
		.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
		.descriptorPool = recorder->recording->descriptors,
		.descriptorSetCount = 1,
		.pSetLayouts = &device->set_layout,
	};
	VkDescriptorSet set;
	uint32_t grid[2];
	int err = vk_check(device,
			   device->calls.AllocateDescriptorSets(device->handle, &info, &set),
			   "make descriptors");

	if (err)
		return err;
	fill_set(recorder, index, set);
	if (!index || dispatch->program != dispatch[-1].program)
		device->calls.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE,
					      dispatch->program->pipeline);
	device->calls.CmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE,
					    device->layout, 0, 1, &set, 0, NULL);
	gpu_grid(dispatch->uniforms.groups, grid);
	device->calls.CmdDispatch(commands, grid[0], grid[1], 1);
	return 0;
}

static void add_copy(struct recorder *recorder, const struct vk_buffer *from,
		     const struct vk_buffer *to, const struct range *range)
{
	VkBufferCopy region = { range->begin, range->begin, range->end - range->begin };

	recorder->device->calls.CmdCopyBuffer(recorder->recording->commands.buffer, from->handle,
					      to->handle, 1, &region);
}

static void add_arrivals(struct recorder *recorder)
{
	struct vk_commands *commands = &recorder->recording->commands;
	bool copied = false;

	for (size_t i = 0; i < recorder->crossing_count; i++) {
		const struct vk_buffer *buffer = recorder->crossings[i].buffer;

		vk_commands_own(recorder->device, commands, buffer, true);
		if (buffer->staging && buffer->is_input) {
			add_copy(recorder, buffer->staging, buffer, &recorder->crossings[i].bound);
			copied = true;
		}
	}
	if (copied)
		vk_commands_barrier(recorder->device, commands, COPIES, KERNELS | COPIES);
}

/* An input that a kernel writes goes back too, or the next recording would undo that. */
static void add_departures(struct recorder *recorder)
{
	struct vk_commands *commands = &recorder->recording->commands;
	bool waited = false;

	for (size_t i = 0; i < recorder->crossing_count; i++) {
		const struct crossing *crossing = &recorder->crossings[i];

		vk_commands_own(recorder->device, commands, crossing->buffer, false);
		if (!crossing->buffer->staging || !crossing->written.end)
			continue;
		if (!waited)
			vk_commands_barrier(recorder->device, commands, KERNELS, COPIES);
		waited = true;
		add_copy(recorder, crossing->buffer, crossing->buffer->staging, &crossing->written);
	}
}

/* It is written when all before it is done, so one dispatch's end is the next one's start. */
static void add_stamp(struct recorder *recorder, size_t index)
{
	const struct gpu_recording *recording = recorder->recording;

	if (recording->queries)
		recorder->device->calls.CmdWriteTimestamp(recording->commands.buffer,
							  VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
							  recording->queries, index);
}

static int add_commands(struct recorder *recorder)
{
	struct gpu_recording *recording = recorder->recording;
	struct vk_commands *commands = &recording->commands;
	struct vk_device *device = recorder->device;
	int err = vk_commands_begin(device, commands);

	if (err)
		return err;
	if (recording->queries)
		device->calls.CmdResetQueryPool(commands->buffer, recording->queries, 0,
						recording->count + 1);
	add_arrivals(recorder);
	add_stamp(recorder, 0);
	for (size_t i = 0; i < recording->count; i++) {
		if (i && (recorder->dispatches[i].barrier || recording->queries))
			vk_commands_barrier(device, commands, KERNELS, KERNELS);
		err = add_dispatch(recorder, i);
		if (err)
			return err;
		add_stamp(recorder, i + 1);
	}
	add_departures(recorder);
	return vk_commands_end(device, commands);
}

int vk_record(struct gpu_device *base, const struct gpu_dispatch *dispatches, size_t count,
	      bool timed, struct gpu_recording **made)
{
	struct vk_device *device = to_device(base);
	uint64_t alignment = device->physical.properties.limits.minUniformBufferOffsetAlignment;
	struct gpu_recording *recording =
		calloc(1, sizeof(*recording) + (timed ? count + 1 : 0) * sizeof(uint64_t));
	struct recorder recorder = {
		.device = device,
		.recording = recording,
		.dispatches = dispatches,
		.uniform_stride = roundup(sizeof(struct gpu_uniforms), alignment),
	};
	int err;

	if (!recording)
		return gpu_out_of_memory();
	recording->count = count;
	err = survey(&recorder) ?: upload_uniforms(&recorder);
	if (!err)
		err = create_descriptor_pool(device, recording) ?:
			      create_semaphores(device, recording);
	if (!err && timed)
		err = create_queries(device, recording);
	if (!err)
		err = add_commands(&recorder);
	free(recorder.crossings);
	if (err)
		vk_destroy_recording(base, recording);
	else
		*made = recording;
	return err;
}

void vk_destroy_recording(struct gpu_device *base, struct gpu_recording *recording)
{
	struct vk_device *device = to_device(base);

	if (!recording)
		return;
	vk_commands_destroy(device, &recording->commands);
	device->calls.DestroyQueryPool(device->handle, recording->queries, NULL);
	device->calls.DestroySemaphore(device->handle, recording->after, NULL);
	device->calls.DestroySemaphore(device->handle, recording->done, NULL);
	device->calls.DestroyDescriptorPool(device->handle, recording->descriptors, NULL);
	vk_buffer_destroy(device, recording->uniforms);
	free(recording);
}
