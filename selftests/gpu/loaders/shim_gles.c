// SPDX-License-Identifier: MIT
/* EGL and OpenGL ES: counted, failing, and with other GPUs' limits. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shim.h"

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl32.h>

#define LEAST_ALIGNMENT 256
#define FENCES "EGL_KHR_fence_sync EGL_KHR_wait_sync EGL_ANDROID_native_fence_sync"

static _Thread_local GLenum pending_error;
static _Thread_local bool lacked_memory;
static int imported_fd; /* its address is the EGLSync */

/* A call that fails does nothing. */
static bool fails(void)
{
	enum fault fault = shim_fault();

	if (fault == FAULT_NO_MEMORY)
		pending_error = GL_OUT_OF_MEMORY;
	else if (fault == FAULT_LOSS)
		pending_error = GL_CONTEXT_LOST;
	return fault;
}

#define FALLIBLE(function, ...) (fails() ? (void)0 : REAL(function)(__VA_ARGS__))

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
GLenum glGetError(void)
{
	GLenum error = pending_error;

	pending_error = GL_NO_ERROR;
	return error ?: REAL(glGetError)();
}

GLenum glGetGraphicsResetStatus(void)
{
	return shim.struck && shim.fault == FAULT_QUIET_LOSS ? GL_UNKNOWN_CONTEXT_RESET :
							       GL_NO_ERROR;
}

void glGenBuffers(GLsizei count, GLuint *names)
{
	shim_made(names);
	REAL(glGenBuffers)(count, names);
}

void glDeleteBuffers(GLsizei count, const GLuint *names)
{
	shim.alive -= !!names[0];
	REAL(glDeleteBuffers)(count, names);
}

GLuint glCreateProgram(void)
{
	shim_made(&shim);
	return REAL(glCreateProgram)();
}

void glDeleteProgram(GLuint program)
{
	shim.alive--;
	REAL(glDeleteProgram)(program);
}

void glBufferData(GLenum target, GLsizeiptr bytes, const void *data, GLenum usage)
{
	shim.made++;
	FALLIBLE(glBufferData, target, bytes, data, usage);
}

void glBufferSubData(GLenum target, GLintptr offset, GLsizeiptr bytes, const void *data)
{
	FALLIBLE(glBufferSubData, target, offset, bytes, data);
}

void *glMapBufferRange(GLenum target, GLintptr offset, GLsizeiptr bytes, GLbitfield access)
{
	return fails() ? NULL : REAL(glMapBufferRange)(target, offset, bytes, access);
}

void glShaderSource(GLuint shader, GLsizei count, const GLchar *const *texts, const GLint *lengths)
{
	const char *refused = "#version 310 es\n#error out of registers\n";

	shim.sources++;
	if (shim.refuses_sources)
		FALLIBLE(glShaderSource, shader, 1, &refused, NULL);
	else
		FALLIBLE(glShaderSource, shader, count, texts, lengths);
}

void glLinkProgram(GLuint program)
{
	FALLIBLE(glLinkProgram, program);
}

void glProgramBinary(GLuint program, GLenum format, const void *binary, GLsizei bytes)
{
	FALLIBLE(glProgramBinary, program, format + shim.refuses_binaries, binary, bytes);
}

void glDispatchCompute(GLuint x, GLuint y, GLuint z)
{
	shim.launches++;
	FALLIBLE(glDispatchCompute, x, y, z);
}

void glBindBufferRange(GLenum target, GLuint index, GLuint name, GLintptr offset, GLsizeiptr bytes)
{
	shim_require(!shim_is("least") || offset % LEAST_ALIGNMENT == 0, "a binding is aligned");
	REAL(glBindBufferRange)(target, index, name, offset, bytes);
}

void glGetIntegerv(GLenum name, GLint *value)
{
	switch (shim_is("least") ? name : 0) {
	case GL_MINOR_VERSION:
		*value = 1;
		break;
	case GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS:
		*value = 128;
		break;
	case GL_MAX_COMPUTE_SHARED_MEMORY_SIZE:
		*value = 16384;
		break;
	case GL_SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT:
	case GL_UNIFORM_BUFFER_OFFSET_ALIGNMENT:
		*value = LEAST_ALIGNMENT;
		break;
	case GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS:
	case GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS:
		*value = (GLint)strtol(getenv("TRIGA_TEST_BLOCKS") ?: "4", NULL, 10);
		break;
	case GL_NUM_PROGRAM_BINARY_FORMATS:
		*value = 0;
		break;
	default:
		REAL(glGetIntegerv)(name, value);
	}
}

const GLubyte *glGetString(GLenum name)
{
	if (name == GL_RENDERER && !shim_is(""))
		return (const GLubyte *)"a card";
	if (name == GL_EXTENSIONS && shim_is("least"))
		return (const GLubyte *)"";
	return REAL(glGetString)(name);
}

const char *eglQueryString(EGLDisplay display, EGLint name)
{
	const char *real = REAL(eglQueryString)(display, name);

	if (name == EGL_EXTENSIONS && shim_is("least"))
		return display ? "" : NULL;
	if (name == EGL_EXTENSIONS && display && real && shim_is("khronos"))
		return FENCES " EGL_KHR_surfaceless_context EGL_KHR_no_config_context";
	return real;
}

EGLContext eglCreateContext(EGLDisplay display, EGLConfig config, EGLContext shared,
			    const EGLint *attributes)
{
	if (shim_fault() != FAULT_NO_MEMORY)
		return shim_made(REAL(eglCreateContext)(display, config, shared, attributes));
	lacked_memory = true;
	return EGL_NO_CONTEXT;
}

EGLint eglGetError(void)
{
	EGLint error = lacked_memory ? EGL_BAD_ALLOC : REAL(eglGetError)();

	lacked_memory = false;
	return error;
}

EGLBoolean eglDestroyContext(EGLDisplay display, EGLContext context)
{
	shim.alive--;
	return REAL(eglDestroyContext)(display, context);
}

#define REAL_EXTENSION(type, name) ((type)REAL(eglGetProcAddress)(name))

static EGLSyncKHR create_sync(EGLDisplay display, EGLenum type, const EGLint *attributes)
{
	shim.alive++;
	if (type != EGL_SYNC_NATIVE_FENCE_ANDROID)
		return REAL_EXTENSION(PFNEGLCREATESYNCKHRPROC, "eglCreateSyncKHR")(display, type,
										   attributes);
	shim_require(attributes[0] == EGL_SYNC_NATIVE_FENCE_FD_ANDROID, "a native fence has an fd");
	imported_fd = attributes[1];
	return &imported_fd;
}

static EGLint wait_sync(EGLDisplay display, EGLSyncKHR sync, EGLint flags)
{
	shim_wait(*(int *)sync);
	return EGL_TRUE;
}

static EGLBoolean destroy_sync(EGLDisplay display, EGLSyncKHR sync)
{
	shim.alive--;
	if (sync != &imported_fd)
		return REAL_EXTENSION(PFNEGLDESTROYSYNCKHRPROC, "eglDestroySyncKHR")(display, sync);
	shim_require(!close(imported_fd), "an imported fd is the driver's");
	return EGL_TRUE;
}

__eglMustCastToProperFunctionPointerType eglGetProcAddress(const char *name)
{
	void *function = dlsym(RTLD_DEFAULT, name);

	if (!strcmp(name, "eglCreateSyncKHR"))
		function = create_sync;
	else if (!strcmp(name, "eglWaitSyncKHR"))
		function = wait_sync;
	else if (!strcmp(name, "eglDestroySyncKHR"))
		function = destroy_sync;
	return function ?: (void *)REAL(eglGetProcAddress)(name);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
