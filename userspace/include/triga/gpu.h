/* SPDX-License-Identifier: MIT */
/*
 * An app's own Vulkan device, OpenCL queue or EGL context, for a runtime to work on. The handles
 * outlive the runtime. They are untyped so that this header needs none of those APIs' headers.
 */
#ifndef TRIGA_GPU_H
#define TRIGA_GPU_H

#include <triga/runtime.h>
#include <triga/tensor.h>

/* What the app has enabled on its VkDevice, and the library may use. It ignores unknown bits. */
#define TRIGA_VULKAN_STORAGE_16BIT (1u << 0) /* storageBuffer16BitAccess */
#define TRIGA_VULKAN_FLOAT16 (1u << 1) /* shaderFloat16 */
#define TRIGA_VULKAN_DMABUF (1u << 2) /* VK_EXT_external_memory_dma_buf */
#define TRIGA_VULKAN_HOST_MEMORY (1u << 3) /* VK_EXT_external_memory_host */
#define TRIGA_VULKAN_SEMAPHORE_FD (1u << 4) /* VK_KHR_external_semaphore_fd */
#define TRIGA_VULKAN_FOREIGN_QUEUE (1u << 5) /* VK_EXT_queue_family_foreign */

/**
 * struct triga_vulkan_context - For the driver "vulkan".
 * @instance: a VkInstance of version 1.1 or later, from the loader libvulkan.so.1.
 * @queue: a VkQueue of @queue_family, which can compute.
 * @enabled: TRIGA_VULKAN_*.
 * @lock: if not NULL, called with true before and false after each use of @queue, which may be on
 *	any thread. Without it, the app must leave @queue alone while a session compiles or runs.
 */
struct triga_vulkan_context {
	struct triga_context head;
	void *instance;
	void *physical_device;
	void *device;
	void *queue;
	uint32_t queue_family;
	uint32_t enabled;
	void (*lock)(void *user, bool locked);
	void *user;
};

/**
 * struct triga_opencl_context - For the driver "opencl".
 * @queue: a cl_command_queue that runs in order. It tells the context and the device.
 */
struct triga_opencl_context {
	struct triga_context head;
	void *queue;
};

/**
 * struct triga_gles_context - For the driver "gles".
 * @display: an EGLDisplay.
 * @context: an EGLContext of OpenGL ES. The library makes one that shares its objects, and leaves
 *	each thread's current context and that context's state as they were.
 */
struct triga_gles_context {
	struct triga_context head;
	void *display;
	void *context;
};

/**
 * struct triga_buffer - A range of an app's buffer, which belongs to a context of the runtime.
 * @driver: that of the context. Default: the only one.
 * @handle: a VkBuffer made for use as a storage buffer, which the context's queue family may
 *	use; a cl_mem; or the name of a GL buffer.
 * @offset: of the first element, in bytes; a multiple of 16, and of the device's alignment for
 *	storage buffers or sub-buffers.
 * @bytes: the room from there, all within the buffer. A run uses the tensor's size, rounded up to
 *	a multiple of 4.
 */
struct triga_buffer {
	size_t size;
	const char *driver;
	uint64_t handle;
	uint64_t offset;
	uint64_t bytes;
};

/**
 * triga_tensor_bind_buffer() - Let runs use an app's buffer as an input or output, in place.
 * @buffer: the tensor is dense there, in the declared order. The buffer stays in use until the
 *	next bind or the session's end; triga_tensor_bind() with NULL unbinds.
 *
 * The app's work on the range must have finished when a run starts, or when the run's sync_files
 * signal; the run's has when it ends. Only the context's device can reach the tensor: reading,
 * writing or mapping it fails with -EXDEV, and so does a run that needs it on the host or on
 * another device.
 *
 * Return: -ENODEV if the runtime has no such context; -EOPNOTSUPP if its driver takes no buffers.
 */
TRIGA_API int triga_tensor_bind_buffer(struct triga_tensor *tensor,
				       const struct triga_buffer *buffer);

#endif
