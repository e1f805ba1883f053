// SPDX-License-Identifier: MIT
/* The displays that have compute shaders, which are listed once in a process. */
#include "gles.h"

#define MAX_ADAPTERS 32

struct adapter {
	EGLDisplay display;
	struct gpu_traits traits;
};

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static struct adapter adapters[MAX_ADAPTERS];
static unsigned int adapter_count;
static bool listed;

/* Cards, then integrated GPUs, then the CPU. */
static int rank(const struct gpu_traits *traits)
{
	if (traits->features & GPU_SOFTWARE)
		return 2;
	return traits->features & GPU_UNIFIED_MEMORY ? 1 : 0;
}

/* Only a context tells what a display can do. Fails if another try may go better. */
static int try_display(EGLDisplay display)
{
	struct gles_device *device;
	unsigned int at;
	int err;

	if (display == EGL_NO_DISPLAY || !egl.Initialize(display, NULL, NULL))
		return 0;
	err = gles_device_create(display, EGL_NO_CONTEXT, &device);
	if (err)
		return err == -ENOMEM || err == -EBUSY ? err : 0;
	for (at = adapter_count++; at; at--) {
		if (rank(&adapters[at - 1].traits) <= rank(&device->base.traits))
			break;
		adapters[at] = adapters[at - 1];
	}
	adapters[at] = (struct adapter){ display, device->base.traits };
	gles_device_destroy(device);
	return 0;
}

/* One GPU that is full must not hide the others. */
static int try_devices(void)
{
	EGLDeviceEXT devices[MAX_ADAPTERS];
	int failure = 0;
	EGLint count;

	if (!egl.QueryDevicesEXT || !egl.QueryDevicesEXT(MAX_ADAPTERS, devices, &count))
		return 0;
	for (EGLint i = 0; i < count && i < MAX_ADAPTERS; i++) {
		int err = try_display(
			egl.GetPlatformDisplayEXT(EGL_PLATFORM_DEVICE_EXT, devices[i], NULL));

		if (err)
			failure = err;
	}
	return adapter_count ? 0 : failure;
}

static int list(void)
{
	const char *client =
		egl.GetPlatformDisplayEXT ? egl.QueryString(EGL_NO_DISPLAY, EGL_EXTENSIONS) : NULL;
	int err = 0;

	if (gpu_has_extension(client, "EGL_EXT_platform_device"))
		err = try_devices();
	if (!err && !adapter_count && gpu_has_extension(client, "EGL_MESA_platform_surfaceless"))
		err = try_display(
			egl.GetPlatformDisplayEXT(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL));
	if (!err && !adapter_count)
		err = try_display(egl.GetDisplay(EGL_DEFAULT_DISPLAY));
	return err;
}

int gles_adapter_get(unsigned int index, EGLDisplay *display, struct gpu_traits *traits)
{
	int err = gles_load();

	if (err)
		return err;
	pthread_mutex_lock(&list_lock);
	if (!listed)
		err = list();
	listed = !err;
	pthread_mutex_unlock(&list_lock);
	if (err)
		return err;
	if (!adapter_count)
		return triga_fail(
			-ENODEV,
			"no EGL driver finds a device with OpenGL ES 3.1; install libegl-mesa0 and libgl1-mesa-dri, or the GPU vendor's");
	if (index >= adapter_count)
		return triga_fail(-ENODEV, "EGL's drivers have %u devices with OpenGL ES 3.1",
				  adapter_count);
	if (display)
		*display = adapters[index].display;
	if (traits)
		*traits = adapters[index].traits;
	return 0;
}
