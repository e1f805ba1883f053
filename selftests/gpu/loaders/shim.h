/* SPDX-License-Identifier: MIT */
/*
 * A library that stands between the plug-ins and the OpenCL, EGL and GLES loaders, once it is
 * linked or preloaded. It counts calls, makes them fail, and dresses the software drivers up as
 * the GPU that TRIGA_TEST_GPU names:
 *
 *   least	a card with low limits and no extension; on GLES, those of version 3.1 but for
 *		TRIGA_TEST_BLOCKS storage blocks and bindings
 *   copying	OpenCL: it keeps a copy of the host's memory
 *   arm	OpenCL: cl_arm_import_memory_dma_buf, for memfds
 *   khronos	OpenCL: cl_khr_external_memory_dma_buf; both: sync_files, which are eventfds
 */
#ifndef SELFTESTS_SHIM_H
#define SELFTESTS_SHIM_H

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define EGL_NO_X11

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>

enum fault {
	FAULT_NONE,
	FAULT_NO_MEMORY, /* in one call */
	FAULT_LOSS, /* from that call on */
	FAULT_QUIET_LOSS, /* which only an event, or the reset status, tells */
};

struct shim {
	enum fault fault;
	atomic_long calls_left; /* before the fault strikes */
	atomic_bool struck;
	bool refuses_sources;
	bool refuses_binaries;

	atomic_long made; /* contexts, buffers, programs and OpenCL's kernels */
	atomic_long alive; /* those, and events and fences */
	atomic_long sources;
	atomic_long launches;
	atomic_long host_imports;
	atomic_long dmabuf_imports;
	atomic_long sync_file_waits;
};

extern struct shim shim;

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

bool shim_is(const char *gpu);

/* For each call that can fail: the fault that it meets, if any. */
enum fault shim_fault(void);

/* Count an object, if there is one. */
void *shim_made(void *object);

/* End the program if a plug-in has broken the API's @rule. */
void shim_require(bool kept, const char *rule);

/* Sleep until the sync_file @fd signals. */
void shim_wait(int fd);

/* Whether kernels may now use all of OpenCL's external memory. */
bool shim_externals_are_acquired(void);

#endif
