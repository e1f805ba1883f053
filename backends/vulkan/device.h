/* SPDX-License-Identifier: MIT */
/* An opened Vulkan device and its objects. Functions named after an entry of gpu_api are that. */
#ifndef VULKAN_DEVICE_H
#define VULKAN_DEVICE_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "physical.h"

#define UNIFORM_BINDING GPU_SLOTS

#define MEMORY_LOCAL VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
#define MEMORY_MAPPABLE VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT
#define MEMORY_COHERENT VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
#define MEMORY_CACHED VK_MEMORY_PROPERTY_HOST_CACHED_BIT

/* What a memory type must have, and then in order of weight what it should have and lack. */
struct vk_wish {
	VkMemoryPropertyFlags required;
	VkMemoryPropertyFlags preferred;
	VkMemoryPropertyFlags avoided;
};

struct vk_block;

/* A part of a block of memory. */
struct vk_span {
	struct vk_block *block;
	struct vk_span *next;
	uint64_t offset;
	uint64_t bytes;
};

struct vk_buffer {
	struct gpu_buffer base;
	VkBuffer handle;
	struct vk_span span; /* without a block if the memory is another's */
	VkDeviceMemory imported;
	char *host; /* NULL if the host cannot reach it */
	struct vk_buffer *staging; /* the host's copy of an input or output */
	bool is_input;
	bool is_dmabuf;
	bool is_borrowed; /* the handle is the app's */
};

struct gpu_program {
	VkPipeline pipeline;
	VkPipelineCache cache;
};

/* A command buffer with a pool of its own, so that threads can record at once. */
struct vk_commands {
	VkCommandPool pool;
	VkCommandBuffer buffer;
	VkFence fence;
	VkEvent ended; /* the last command sets it */
	uint64_t waited_ns; /* the last time */
};

struct gpu_recording {
	struct vk_commands commands;
	VkDescriptorPool descriptors;
	struct vk_buffer *uniforms;
	VkSemaphore after;
	VkSemaphore done;
	bool done_is_signalled; /* because its export failed */
	VkQueryPool queries;
	size_t count;
	uint64_t stamps[]; /* if timed, one more than @count */
};

struct vk_device {
	struct gpu_device base;
	struct vk_physical physical;
	struct vk_device_calls calls;
	struct triga_vulkan_context app; /* zeros if the device is ours */
	VkDevice handle;
	VkDescriptorSetLayout set_layout;
	VkPipelineLayout layout;
	struct vk_buffer *dummy; /* for empty slots */
	atomic_bool lost;

	/* The transfer lock is taken before the other two. */
	pthread_mutex_t transfer_lock;
	struct vk_commands transfer;
	struct vk_buffer *bounce;

	pthread_mutex_t queue_lock;
	VkQueue queue;

	pthread_mutex_t memory_lock;
	struct vk_block *blocks;
};

static inline struct vk_device *to_device(struct gpu_device *base)
{
	return container_of(base, struct vk_device, base);
}

static inline struct vk_buffer *to_buffer(struct gpu_buffer *base)
{
	return container_of(base, struct vk_buffer, base);
}

/* device.c: vk_result(), but once the device is lost nothing succeeds. */
int vk_check(struct vk_device *device, VkResult result, const char *action);

/* Call a function that makes *@handle, which Vulkan may leave undefined if it fails. */
#define vk_create(device, function, info, made, action)                                          \
	({                                                                                       \
		VkResult _result = (device)->calls.function((device)->handle, info, NULL, made); \
                                                                                                 \
		if (_result != VK_SUCCESS)                                                       \
			*(made) = VK_NULL_HANDLE;                                                \
		vk_check(device, _result, action);                                               \
	})

/* memory.c */

/* The best of the types in the mask @allowed, or -1. */
int vk_memory_type(const struct vk_device *device, uint32_t allowed, const struct vk_wish *wish);

/* Give memory to a buffer that has a handle. Unbinding also follows a failure. */
int vk_memory_bind(struct vk_device *device, struct vk_buffer *buffer, const struct vk_wish *wish);
void vk_memory_unbind(struct vk_device *device, struct vk_buffer *buffer);

/* For a buffer that the host can reach. */
int vk_memory_write(struct vk_device *device, struct vk_buffer *buffer, uint64_t offset,
		    const void *data, uint64_t bytes);
int vk_memory_read(struct vk_device *device, struct vk_buffer *buffer, uint64_t offset, void *data,
		   uint64_t bytes);

/* buffer.c */
int vk_buffer_create(struct vk_device *device, uint64_t bytes, enum gpu_memory memory,
		     struct vk_buffer **buffer);
void vk_buffer_destroy(struct vk_device *device, struct vk_buffer *buffer);
int vk_allocate(struct gpu_device *base, uint64_t bytes, enum gpu_memory memory,
		struct gpu_buffer **buffer);
void vk_release(struct gpu_device *base, struct gpu_buffer *buffer);
int vk_write(struct gpu_device *base, struct gpu_buffer *buffer, uint64_t offset, const void *data,
	     uint64_t bytes);
int vk_read(struct gpu_device *base, struct gpu_buffer *buffer, uint64_t offset, void *data,
	    uint64_t bytes);

/* external.c */
int vk_import(struct gpu_device *base, const struct gpu_import *import, struct gpu_buffer **buffer);
int vk_export(struct gpu_device *base, uint64_t bytes);

/* commands.c */

/*
 * @commands is all zeros, or has been begun before and is not running. What is recorded between
 * beginning and ending follows all earlier work of the queue, and is then seen by all later work
 * and by the host. Destroying also follows a failure.
 */
int vk_commands_begin(struct vk_device *device, struct vk_commands *commands);
int vk_commands_end(struct vk_device *device, struct vk_commands *commands);
void vk_commands_destroy(struct vk_device *device, struct vk_commands *commands);

/* Each of @before and @after is the stage of kernels or that of copies. */
void vk_commands_barrier(struct vk_device *device, struct vk_commands *commands,
			 VkPipelineStageFlags before, VkPipelineStageFlags after);

/* Take a dma-buf from other devices, or give it back. Nothing for another buffer. */
void vk_commands_own(struct vk_device *device, struct vk_commands *commands,
		     const struct vk_buffer *buffer, bool acquire);

/* submit.c */
int vk_commands_run(struct vk_device *device, struct vk_commands *commands);
int vk_submit(struct gpu_device *base, struct gpu_recording *recording, int after, int *done);
int vk_wait(struct gpu_device *base, struct gpu_recording *recording);
int vk_times(struct gpu_device *base, struct gpu_recording *recording, uint64_t *ns);

/* record.c */
int vk_record(struct gpu_device *base, const struct gpu_dispatch *dispatches, size_t count,
	      bool timed, struct gpu_recording **recording);
void vk_destroy_recording(struct gpu_device *base, struct gpu_recording *recording);

/* program.c */
/* Replace what gpu_unpack() gave by the module that it stands for. */
int vk_expand_spirv(struct gpu_code *code);
int vk_build(struct gpu_device *base, const struct gpu_recipe *recipe,
	     const struct gpu_code *binary, struct gpu_program **program);
int vk_save_program(struct gpu_device *base, struct gpu_program *program, void **data,
		    size_t *bytes);
void vk_destroy_program(struct gpu_device *base, struct gpu_program *program);

/* spirv.c: the shared memory that one of our own modules takes with these constants. */
int vk_shared_bytes(const struct gpu_code *code, const int32_t *constants, int64_t *bytes);

#endif
