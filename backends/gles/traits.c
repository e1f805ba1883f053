// SPDX-License-Identifier: MIT
/* What a context can do. */
#include <stdio.h>

#include "gles.h"

/* OpenGL ES has no limit to ask for, and drivers keep sizes in 32 bits. */
#define BUFFER_BYTES 0x7ffff000

/*
 * What only the renderer's name tells. The first that it contains counts; else it is a card. A
 * virtual GPU may give its host's name in capitals, and Mesa calls an Adreno "FD" and a number.
 */
static const struct family {
	const char *name;
	uint32_t features;
	uint32_t loop_trips;
} families[] = {
	{ "llvmpipe", GPU_SOFTWARE | GPU_UNIFIED_MEMORY, 65535 },
	{ "softpipe", GPU_SOFTWARE | GPU_UNIFIED_MEMORY },
	{ "SwiftShader", GPU_SOFTWARE | GPU_UNIFIED_MEMORY },
	{ "Mali", GPU_UNIFIED_MEMORY },
	{ "V3D", GPU_UNIFIED_MEMORY },
	{ "Vivante", GPU_UNIFIED_MEMORY },
	{ "Adreno", GPU_UNIFIED_MEMORY | GPU_FAST_SHARED },
	{ "FD6", GPU_UNIFIED_MEMORY | GPU_FAST_SHARED },
	{ "FD7", GPU_UNIFIED_MEMORY | GPU_FAST_SHARED },
	{ "Apple", GPU_UNIFIED_MEMORY | GPU_FAST_SHARED },
	{ "PowerVR", GPU_UNIFIED_MEMORY | GPU_FAST_SHARED },
	{ "Tegra", GPU_UNIFIED_MEMORY | GPU_FAST_SHARED },
	{ "Arc", GPU_FAST_SHARED },
	{ "Intel", GPU_UNIFIED_MEMORY | GPU_FAST_SHARED },
	{ "", GPU_FAST_SHARED },
};

static const char *get_text(GLenum name)
{
	const char *text = (const char *)gl.GetString(name);

	return text ? text : "";
}

static GLint get_int(GLenum name)
{
	GLint value = 0;

	gl.GetIntegerv(name, &value);
	return value;
}

static int64_t smaller(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static void read_limits(struct gles_device *device)
{
	struct gpu_traits *traits = &device->base.traits;
	GLint alignment = get_int(GL_SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT);
	GLint64 block_bytes = 0;
	GLint width = 0;

	gl.GetIntegeri_v(GL_MAX_COMPUTE_WORK_GROUP_SIZE, 0, &width);
	gl.GetInteger64v(GL_MAX_SHADER_STORAGE_BLOCK_SIZE, &block_bytes);
	traits->group_threads = smaller(width, get_int(GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS));
	traits->shared_bytes = get_int(GL_MAX_COMPUTE_SHARED_MEMORY_SIZE);
	traits->alignment = alignment > 16 ? alignment : 16;
	traits->buffer_bytes = BUFFER_BYTES;
	traits->binding_bytes = block_bytes > 0 ? smaller(block_bytes, BUFFER_BYTES) : BUFFER_BYTES;
	device->storage_blocks = get_int(GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS);
	device->storage_bindings = get_int(GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS);
	device->uniform_alignment = get_int(GL_UNIFORM_BUFFER_OFFSET_ALIGNMENT);
}

static void find_fences(struct gles_device *device, const char *extensions)
{
	const char *display = egl.QueryString(device->display, EGL_EXTENSIONS);

	device->fences = gpu_has_extension(display, "EGL_KHR_fence_sync") &&
			 gpu_has_extension(extensions, "GL_OES_EGL_sync") && egl.CreateSyncKHR &&
			 egl.DestroySyncKHR && egl.ClientWaitSyncKHR;
	if (!device->fences || !gpu_has_extension(display, "EGL_ANDROID_native_fence_sync"))
		return;
	if (egl.DupNativeFenceFDANDROID)
		device->base.traits.features |= GPU_SYNC_FILE_EXPORT;
	if (gpu_has_extension(display, "EGL_KHR_wait_sync") && egl.WaitSyncKHR)
		device->base.traits.features |= GPU_SYNC_FILE_IMPORT;
}

static void find_extensions(struct gles_device *device, int version)
{
	const char *extensions = get_text(GL_EXTENSIONS);
	struct gpu_traits *traits = &device->base.traits;
	const char *reset_status = NULL;

	if (version >= 32)
		reset_status = "glGetGraphicsResetStatus";
	else if (gpu_has_extension(extensions, "GL_KHR_robustness"))
		reset_status = "glGetGraphicsResetStatusKHR";
	else if (gpu_has_extension(extensions, "GL_EXT_robustness"))
		reset_status = "glGetGraphicsResetStatusEXT";
	if (reset_status)
		device->reset_status = (void *)egl.GetProcAddress(reset_status);

	/* A software driver's queries time its rasteriser, and not its compute shaders. */
	if (gpu_has_extension(extensions, "GL_EXT_disjoint_timer_query") &&
	    !(traits->features & GPU_SOFTWARE))
		device->query_result = (void *)egl.GetProcAddress("glGetQueryObjectui64vEXT");
	if (device->query_result)
		traits->features |= GPU_TIMESTAMPS | GPU_TIMING_STALLS;
	find_fences(device, extensions);
}

int gles_describe(struct gles_device *device)
{
	int version = get_int(GL_MAJOR_VERSION) * 10 + get_int(GL_MINOR_VERSION);
	struct gpu_traits *traits = &device->base.traits;
	const char *renderer = get_text(GL_RENDERER);
	const struct family *family = families;

	if (version < 31)
		return triga_fail(-ENODEV, "%s has %s, but compute shaders need 3.1", renderer,
				  get_text(GL_VERSION));
	snprintf(traits->description, sizeof(traits->description), "%s", renderer);
	snprintf(traits->version, sizeof(traits->version), "%s", get_text(GL_VERSION));
	while (!strcasestr(renderer, family->name))
		family++;
	traits->features = family->features | GPU_KEEPS_LOOPS;
	traits->loop_trips = family->loop_trips;
	read_limits(device);
	find_extensions(device, version);
	return 0;
}
