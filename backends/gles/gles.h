/* SPDX-License-Identifier: MIT */
/*
 * gpu_api on OpenGL ES 3.1. A device is one context, which is current only inside an entry.
 *
 * No extension makes a buffer of a dma-buf: EGL_EXT_image_dma_buf_import gives textures,
 * GL_EXT_memory_object_fd takes only the driver's own opaque fds, and GL_EXT_external_buffer only
 * Android's hardware buffers. Nor does one take the host's memory.
 */
#ifndef GLES_GLES_H
#define GLES_GLES_H

#define EGL_NO_X11

#include <pthread.h>
#include <stdlib.h>

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl31.h>
#include <GLES2/gl2ext.h>

#include "api.h"
#include "extensions.h"

#define GLES_SPARE_BYTES 64

#define EGL_FUNCTIONS(X)        \
	X(BindAPI)              \
	X(ChooseConfig)         \
	X(CreateContext)        \
	X(CreatePbufferSurface) \
	X(DestroyContext)       \
	X(DestroySurface)       \
	X(GetCurrentContext)    \
	X(GetCurrentDisplay)    \
	X(GetCurrentSurface)    \
	X(GetDisplay)           \
	X(GetError)             \
	X(GetProcAddress)       \
	X(Initialize)           \
	X(MakeCurrent)          \
	X(QueryAPI)             \
	X(QueryString)

#define GLES_FUNCTIONS(X)         \
	X(AttachShader)           \
	X(BindBuffer)             \
	X(BindBufferBase)         \
	X(BindBufferRange)        \
	X(BufferData)             \
	X(BufferSubData)          \
	X(CompileShader)          \
	X(CreateProgram)          \
	X(CreateShader)           \
	X(DeleteBuffers)          \
	X(DeleteProgram)          \
	X(DeleteShader)           \
	X(DeleteQueries)          \
	X(DetachShader)           \
	X(DispatchCompute)        \
	X(BeginQuery)             \
	X(EndQuery)               \
	X(Finish)                 \
	X(Flush)                  \
	X(GenBuffers)             \
	X(GenQueries)             \
	X(GetBufferParameteri64v) \
	X(GetError)               \
	X(GetInteger64v)          \
	X(GetIntegeri_v)          \
	X(GetIntegerv)            \
	X(GetProgramBinary)       \
	X(GetProgramInfoLog)      \
	X(GetProgramInterfaceiv)  \
	X(GetProgramiv)           \
	X(GetShaderInfoLog)       \
	X(GetShaderiv)            \
	X(GetString)              \
	X(IsBuffer)               \
	X(LinkProgram)            \
	X(MapBufferRange)         \
	X(MemoryBarrier)          \
	X(ProgramBinary)          \
	X(ProgramParameteri)      \
	X(ShaderSource)           \
	X(UnmapBuffer)            \
	X(UseProgram)

#define EGL_POINTER(name) __typeof__ (&egl##name)(name);
#define GLES_POINTER(name) __typeof__ (&gl##name)(name);

/* An extension's pointer tells nothing: its name must be in the list as well. */
struct gles_egl {
	EGL_FUNCTIONS(EGL_POINTER)
	PFNEGLQUERYDEVICESEXTPROC QueryDevicesEXT;
	PFNEGLGETPLATFORMDISPLAYEXTPROC GetPlatformDisplayEXT;
	PFNEGLCREATESYNCKHRPROC CreateSyncKHR;
	PFNEGLDESTROYSYNCKHRPROC DestroySyncKHR;
	PFNEGLCLIENTWAITSYNCKHRPROC ClientWaitSyncKHR;
	PFNEGLWAITSYNCKHRPROC WaitSyncKHR;
	PFNEGLDUPNATIVEFENCEFDANDROIDPROC DupNativeFenceFDANDROID;
};

struct gles_gl {
	GLES_FUNCTIONS(GLES_POINTER)
};

/* Valid once gles_load() has succeeded. */
extern struct gles_egl egl;
extern struct gles_gl gl;

/* What a thread had current. */
struct gles_current {
	EGLenum api;
	EGLDisplay display;
	EGLContext context;
	EGLSurface draw;
	EGLSurface read;
};

struct gles_device {
	struct gpu_device base;
	EGLDisplay display; /* never terminated, since all users in a process share it */
	EGLContext app_context;
	EGLContext context;
	EGLSurface surface; /* only where a context needs one */
	bool fences;
	GLint storage_blocks;
	GLint storage_bindings;
	GLint uniform_alignment;
	PFNGLGETGRAPHICSRESETSTATUSEXTPROC reset_status; /* or NULL */
	PFNGLGETQUERYOBJECTUI64VEXTPROC query_result; /* only with GPU_TIMESTAMPS */

	pthread_mutex_t lock; /* from gles_enter() to gles_leave(); for the context and the rest */
	struct gles_current outer;
	GLuint spare; /* a buffer for the slots that have none */
	bool lost;
};

struct gles_buffer {
	struct gpu_buffer base;
	GLuint name;
	bool borrowed;
};

struct gpu_program {
	GLuint name;
};

static inline struct gles_device *to_gles_device(struct gpu_device *device)
{
	return container_of(device, struct gles_device, base);
}

static inline struct gles_buffer *to_gles_buffer(struct gpu_buffer *buffer)
{
	return container_of(buffer, struct gles_buffer, base);
}

/* loader.c */
int gles_load(void);

/* adapter.c: the displays that have compute shaders. Either result may be NULL. */
int gles_adapter_get(unsigned int index, EGLDisplay *display, struct gpu_traits *traits);

/* context.c */

/* @app_context is one to share objects with, or EGL_NO_CONTEXT. */
int gles_device_create(EGLDisplay display, EGLContext app_context, struct gles_device **result);
void gles_device_destroy(struct gles_device *device);

/* Take the lock and make the context current. gles_leave() follows only a success. */
int gles_enter(struct gles_device *device);

/* The same for freeing objects: it works on a lost device, and leaves the thread's message. */
bool gles_enter_to_free(struct gles_device *device);
void gles_leave(struct gles_device *device);

/* If this thread has the app's context current, finish its work: contexts do not keep order. */
void gles_finish_app(const struct gles_device *device);

/* Whether all calls since the last check went well; else the message is that @action failed. */
int gles_check(struct gles_device *device, const char *action);

/* traits.c: fill in the device's traits and limits, with its context current. */
int gles_describe(struct gles_device *device);

/* buffer.c, program.c and recording.c: see struct gpu_api. */

int gles_allocate(struct gpu_device *base, uint64_t bytes, enum gpu_memory memory,
		  struct gpu_buffer **result);
int gles_import(struct gpu_device *base, const struct gpu_import *import,
		struct gpu_buffer **result);
void gles_release(struct gpu_device *base, struct gpu_buffer *released);
int gles_write(struct gpu_device *base, struct gpu_buffer *buffer, uint64_t offset,
	       const void *data, uint64_t bytes);
int gles_read(struct gpu_device *base, struct gpu_buffer *buffer, uint64_t offset, void *data,
	      uint64_t bytes);

int gles_build(struct gpu_device *base, const struct gpu_recipe *recipe,
	       const struct gpu_code *binary, struct gpu_program **result);
int gles_save_program(struct gpu_device *base, struct gpu_program *program, void **data,
		      size_t *bytes);
void gles_destroy_program(struct gpu_device *base, struct gpu_program *program);

int gles_record(struct gpu_device *base, const struct gpu_dispatch *dispatches, size_t count,
		bool timed, struct gpu_recording **result);
int gles_submit(struct gpu_device *base, struct gpu_recording *recording, int after, int *done);
int gles_wait(struct gpu_device *base, struct gpu_recording *recording);
int gles_times(struct gpu_device *base, struct gpu_recording *recording, uint64_t *ns);
void gles_destroy_recording(struct gpu_device *base, struct gpu_recording *recording);

#endif
