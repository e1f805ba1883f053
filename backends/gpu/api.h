/* SPDX-License-Identifier: MIT */
/*
 * What the shared GPU code needs of Vulkan, OpenCL or GLES: buffers, programs, and lists of
 * dispatches that are recorded once and run many times. Each plug-in defines gpu_api.
 *
 * Any threads may call the entries at once, but not on one recording, nor to read or write
 * one buffer. A failing entry returns a negative errno and sets the message: -ENOMEM if memory
 * of either kind is exhausted, and -ENODEV if the device is lost.
 */
#ifndef GPU_API_H
#define GPU_API_H

#include <errno.h>
#include <time.h>

#include <triga/device.h>
#include <triga/gpu.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define GPU_SLOTS 6
#define GPU_CONSTANTS 16
#define GPU_ARGS_BYTES 496

/* The build makes each kernel in every variant that changes its text. */
#define GPU_HALF (1u << 0) /* "real" has 16 bits */
#define GPU_HALF_MATH (1u << 1) /* only with GPU_HALF */
#define GPU_SUBGROUPS (1u << 2) /* basic and arithmetic subgroup operations */
#define GPU_VARIANTS 8

struct gpu_code {
	const void *data;
	size_t bytes;
};

/* The build defines gpu_kernel_NAME for each kernels/NAME.cl. */
struct gpu_kernel {
	const char *name;
	struct gpu_code code[GPU_VARIANTS]; /* shrunk SPIR-V or source, packed by gzip */
};

extern const struct gpu_kernel gpu_kernel_gemm, gpu_kernel_winograd, gpu_kernel_depthwise;
extern const struct gpu_kernel gpu_kernel_chain, gpu_kernel_rows, gpu_kernel_attention;
extern const struct gpu_kernel gpu_kernel_copy, gpu_kernel_convert, gpu_kernel_pool;
extern const struct gpu_kernel gpu_kernel_resize, gpu_kernel_gather, gpu_kernel_bounds;
extern const struct gpu_kernel gpu_kernel_scaled_gemm, gpu_kernel_scaled_depthwise;
extern const struct gpu_kernel gpu_kernel_integer_gemm, gpu_kernel_integer_depthwise;
extern const struct gpu_kernel gpu_kernel_integer_pool, gpu_kernel_quantised;

/* Ends in NULL. */
extern const struct gpu_kernel *const gpu_kernels[];
/* Of all kernels' text. */
extern const char gpu_kernels_digest[];

/* What a device can do beyond running kernels. */
#define GPU_DMABUF_IMPORT (1u << 0)
#define GPU_DMABUF_EXPORT (1u << 1)
#define GPU_SYNC_FILE_IMPORT (1u << 2)
#define GPU_SYNC_FILE_EXPORT (1u << 3)
#define GPU_HOST_IMPORT (1u << 4)
#define GPU_TIMESTAMPS (1u << 5)
#define GPU_UNIFIED_MEMORY (1u << 6)
#define GPU_FAST_SHARED (1u << 7) /* shared memory is a memory of its own, and not just cache */
#define GPU_SOFTWARE (1u << 8) /* it runs on the CPU */
#define GPU_KEEPS_LOOPS (1u << 9) /* a kernel cannot make the compiler unroll a loop */
#define GPU_TIMING_STALLS (1u << 10) /* the host waits for each dispatch of a timed recording */

struct gpu_traits {
	char description[128];
	char version[96]; /* of the driver, and all else that its binaries depend on */
	uint32_t features;
	uint32_t variants; /* the bits that it has */
	uint32_t units; /* multiprocessors or cores; 0 if the API does not tell */
	uint32_t group_threads;
	uint32_t shared_bytes;
	uint32_t alignment; /* of a binding's offset; a power of two, and at least 16 */
	uint32_t loop_trips; /* after so many in one thread, the driver cuts loops short; or 0 */
	uint64_t binding_bytes;
	uint64_t buffer_bytes;
};

/* An API's own objects begin with these. */
struct gpu_device {
	struct gpu_traits traits;
	bool never_spins; /* set after opening, for TRIGA_WAIT_SLEEP */
};

struct gpu_buffer {
	uint64_t bytes;
};

struct gpu_program;
struct gpu_recording;

/*
 * Kernels can read and write all three. The host's write() of an input and read() of an output
 * submit nothing on Vulkan: where memory is not unified, a recording holds the copies from and
 * to the staging memory of those that it binds.
 */
enum gpu_memory {
	GPU_MEMORY_DEVICE,
	GPU_MEMORY_INPUT,
	GPU_MEMORY_OUTPUT,
};

enum gpu_source {
	GPU_FROM_DMABUF,
	GPU_FROM_HOST,
	GPU_FROM_APP,
};

/* Others' memory, which outlives the buffer. */
struct gpu_import {
	enum gpu_source source;
	int fd; /* stays the caller's */
	void *host; /* whole pages */
	uint64_t handle; /* a VkBuffer, cl_mem or GL name of the app's context */
	uint64_t bytes;
};

/* Constant 0 is the number of threads in a group. Unused constants are 0. */
struct gpu_recipe {
	const struct gpu_kernel *kernel;
	uint32_t variant;
	uint32_t reserved;
	int32_t constants[GPU_CONSTANTS];
};

/* A slot without a buffer is not accessed, but the kernel may declare it. */
struct gpu_binding {
	struct gpu_buffer *buffer;
	uint64_t offset;
	uint64_t bytes;
};

/* A kernel's uniform block. A grid may hold more than @groups; the rest repeat the last. */
struct gpu_uniforms {
	int32_t groups;
	int32_t reserved[3];
	char args[GPU_ARGS_BYTES] __attribute__((aligned(16)));
};

/* Slot 0 is written and the others are read. @barrier: it must wait for all before it. */
struct gpu_dispatch {
	struct gpu_program *program;
	struct gpu_binding slots[GPU_SLOTS];
	struct gpu_uniforms uniforms;
	bool barrier;
};

/* The groups along x and y of a grid of at least @groups, within every API's limits. */
static inline void gpu_grid(int32_t groups, uint32_t grid[2])
{
	grid[1] = ((uint32_t)groups + 65534) / 65535;
	grid[0] = ((uint32_t)groups + grid[1] - 1) / grid[1];
}

/*
 * @probe: describe device @index; -ENODEV past the last, and without a loader or driver.
 *	Real GPUs come first.
 * @open: device @index, or the one of the app's @context, of @context_bytes, if that is not NULL.
 * @import: -EOPNOTSUPP if the driver cannot take this memory.
 * @export: make a dma-buf of zeros in the device's memory, and return its fd. May be NULL.
 * @write, @read: copy now. No unfinished recording uses the buffer.
 * @build: compile; from @binary, which @save_program gave, if it is not NULL and still serves.
 *	-EOPNOTSUPP if the program is over the device's limits.
 * @save_program: the driver's binary in memory from malloc(), or 0 bytes.
 * @record: at least one dispatch. It keeps no pointer into @dispatches. The recording may be
 *	destroyed after its buffers. @timed: run the dispatches one at a time and time each;
 *	without GPU_TIMESTAMPS that may give -EOPNOTSUPP.
 * @submit: start a recording, which sees all that finished recordings and the host have
 *	written. It allocates nothing. @after: a sync_file to wait for, or -1; only with
 *	GPU_SYNC_FILE_IMPORT, and it stays the caller's. @done: if not NULL, receives a sync_file,
 *	or -1.
 * @wait: follows each @submit that succeeded. The host and other devices then see its results.
 * @times: after @wait on a timed recording, each dispatch's nanoseconds.
 */
struct gpu_api {
	const char *name;
	size_t context_bytes; /* of its struct in <triga/gpu.h> */
	int (*probe)(unsigned int index, struct gpu_traits *traits);
	int (*open)(unsigned int index, const struct triga_context *context,
		    struct gpu_device **device);
	void (*close)(struct gpu_device *device);

	int (*allocate)(struct gpu_device *device, uint64_t bytes, enum gpu_memory memory,
			struct gpu_buffer **buffer);
	int (*import)(struct gpu_device *device, const struct gpu_import *import,
		      struct gpu_buffer **buffer);
	int (*export)(struct gpu_device *device, uint64_t bytes);
	void (*release)(struct gpu_device *device, struct gpu_buffer *buffer);
	int (*write)(struct gpu_device *device, struct gpu_buffer *buffer, uint64_t offset,
		     const void *data, uint64_t bytes);
	int (*read)(struct gpu_device *device, struct gpu_buffer *buffer, uint64_t offset,
		    void *data, uint64_t bytes);

	int (*build)(struct gpu_device *device, const struct gpu_recipe *recipe,
		     const struct gpu_code *binary, struct gpu_program **program);
	int (*save_program)(struct gpu_device *device, struct gpu_program *program, void **data,
			    size_t *bytes);
	void (*destroy_program)(struct gpu_device *device, struct gpu_program *program);

	int (*record)(struct gpu_device *device, const struct gpu_dispatch *dispatches,
		      size_t count, bool timed, struct gpu_recording **recording);
	int (*submit)(struct gpu_device *device, struct gpu_recording *recording, int after,
		      int *done);
	int (*wait)(struct gpu_device *device, struct gpu_recording *recording);
	int (*times)(struct gpu_device *device, struct gpu_recording *recording, uint64_t *ns);
	void (*destroy_recording)(struct gpu_device *device, struct gpu_recording *recording);
};

extern const struct gpu_api gpu_api;

/* The code of @recipe's variant, with a NUL after it. The caller frees @code->data. */
int gpu_unpack(const struct gpu_recipe *recipe, struct gpu_code *code);

static inline uint64_t gpu_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

static inline int gpu_out_of_memory(void)
{
	return triga_fail(-ENOMEM, "out of memory");
}

#endif
