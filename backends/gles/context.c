// SPDX-License-Identifier: MIT
/* A device's context: making it, and borrowing the calling thread for it. */
#include "gles.h"

static int fail_egl(EGLint error, const char *action)
{
	if (error == EGL_BAD_ALLOC)
		return triga_fail(-ENOMEM, "cannot %s: the driver is out of memory", action);
	if (error == EGL_CONTEXT_LOST)
		return triga_fail(-ENODEV, "cannot %s: the device is lost", action);
	if (error == EGL_BAD_ACCESS)
		return triga_fail(-EBUSY, "cannot %s: the thread may have a GLX context current",
				  action);
	return triga_fail(-EIO, "cannot %s: EGL error %#x", action, (unsigned int)error);
}

/* OpenGL and OpenGL ES share one current context, which the app's own API tells best. */
static void save_current(struct gles_current *current)
{
	current->api = egl.QueryAPI();
	if (current->api != EGL_OPENGL_API)
		egl.BindAPI(EGL_OPENGL_ES_API);
	current->display = egl.GetCurrentDisplay();
	current->context = egl.GetCurrentContext();
	current->draw = egl.GetCurrentSurface(EGL_DRAW);
	current->read = egl.GetCurrentSurface(EGL_READ);
	egl.BindAPI(EGL_OPENGL_ES_API);
}

void gles_leave(struct gles_device *device)
{
	const struct gles_current *outer = &device->outer;

	egl.MakeCurrent(device->display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
	if (outer->api == EGL_OPENGL_API)
		egl.BindAPI(outer->api);
	if (outer->context != EGL_NO_CONTEXT)
		egl.MakeCurrent(outer->display, outer->draw, outer->read, outer->context);
	egl.BindAPI(outer->api);
	pthread_mutex_unlock(&device->lock);
}

static EGLint enter(struct gles_device *device)
{
	EGLint error;

	pthread_mutex_lock(&device->lock);
	save_current(&device->outer);
	if (egl.MakeCurrent(device->display, device->surface, device->surface, device->context))
		return EGL_SUCCESS;
	error = egl.GetError();
	device->lost |= error == EGL_CONTEXT_LOST;
	gles_leave(device);
	return error == EGL_SUCCESS ? EGL_BAD_CONTEXT : error;
}

int gles_enter(struct gles_device *device)
{
	EGLint error = enter(device);

	if (error != EGL_SUCCESS)
		return fail_egl(error, "make the context current");
	if (!device->lost)
		return 0;
	gles_leave(device);
	return triga_fail(-ENODEV, "the device is lost");
}

bool gles_enter_to_free(struct gles_device *device)
{
	return enter(device) == EGL_SUCCESS;
}

void gles_finish_app(const struct gles_device *device)
{
	if (device->app_context && egl.GetCurrentContext() == device->app_context)
		gl.Finish();
}

int gles_check(struct gles_device *device, const char *action)
{
	GLenum error = GL_NO_ERROR;

	/* There is a flag for each kind of error, and that of a lost context never clears. */
	for (int i = 0; i < 8; i++) {
		GLenum next = gl.GetError();

		if (next == GL_NO_ERROR)
			break;
		device->lost |= next == GL_CONTEXT_LOST_KHR;
		if (error != GL_OUT_OF_MEMORY)
			error = next;
	}
	if (device->reset_status && device->reset_status() != GL_NO_ERROR)
		device->lost = true;
	if (device->lost)
		return triga_fail(-ENODEV, "cannot %s: the device is lost", action);
	if (error == GL_OUT_OF_MEMORY)
		return triga_fail(-ENOMEM, "cannot %s: the device is out of memory", action);
	if (error != GL_NO_ERROR)
		return triga_fail(-EIO, "cannot %s: OpenGL ES error %#x", action, error);
	return 0;
}

static int choose_config(struct gles_device *device, const char *extensions, EGLConfig *config)
{
	static const EGLint size[] = { EGL_WIDTH, 1, EGL_HEIGHT, 1, EGL_NONE };
	bool surfaceless = gpu_has_extension(extensions, "EGL_KHR_surfaceless_context");
	const EGLint wanted[] = {
		EGL_RENDERABLE_TYPE,
		EGL_OPENGL_ES3_BIT_KHR,
		EGL_SURFACE_TYPE,
		surfaceless ? 0 : EGL_PBUFFER_BIT,
		EGL_NONE,
	};
	EGLint count;

	*config = EGL_NO_CONFIG_KHR;
	if (surfaceless && gpu_has_extension(extensions, "EGL_KHR_no_config_context"))
		return 0;
	if (!egl.ChooseConfig(device->display, wanted, config, 1, &count) || !count)
		return triga_fail(-ENODEV, "the display has no OpenGL ES 3");
	if (surfaceless)
		return 0;
	device->surface = egl.CreatePbufferSurface(device->display, *config, size);
	return device->surface ? 0 : fail_egl(egl.GetError(), "make a surface");
}

static EGLint try_context(struct gles_device *device, EGLConfig config, const EGLint *attributes)
{
	device->context =
		egl.CreateContext(device->display, config, device->app_context, attributes);
	return egl.GetError();
}

/*
 * A context is told of resets only if it asks, and it can ask only if the one that it shares with
 * did. Version 3 gives the latest that the driver has.
 */
static int create_context(struct gles_device *device)
{
	static const EGLint plain[] = { EGL_CONTEXT_CLIENT_VERSION, 3, EGL_NONE };
	static const EGLint robust[] = {
		EGL_CONTEXT_CLIENT_VERSION,
		3,
		EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT,
		EGL_LOSE_CONTEXT_ON_RESET_EXT,
		EGL_NONE,
	};
	const char *extensions = egl.QueryString(device->display, EGL_EXTENSIONS);
	EGLenum api = egl.QueryAPI();
	EGLint error = EGL_SUCCESS;
	EGLConfig config;
	int err;

	if (!extensions)
		return triga_fail(-EINVAL, "the EGL display is not initialised");
	err = choose_config(device, extensions, &config);
	if (err)
		return err;
	egl.BindAPI(EGL_OPENGL_ES_API);
	if (gpu_has_extension(extensions, "EGL_EXT_create_context_robustness"))
		error = try_context(device, config, robust);
	if (!device->context && error != EGL_BAD_ALLOC)
		error = try_context(device, config, plain);
	egl.BindAPI(api);
	if (device->context)
		return 0;
	if (device->app_context && (error == EGL_BAD_CONTEXT || error == EGL_BAD_MATCH))
		return triga_fail(-EINVAL, "cannot share objects with the EGL context (error %#x)",
				  (unsigned int)error);
	return fail_egl(error, "make a context");
}

static int prepare(struct gles_device *device)
{
	int err = gles_enter(device);

	if (err)
		return err;
	err = gles_describe(device);
	if (!err) {
		gl.GenBuffers(1, &device->spare);
		gl.BindBuffer(GL_COPY_WRITE_BUFFER, device->spare);
		gl.BufferData(GL_COPY_WRITE_BUFFER, GLES_SPARE_BYTES, NULL, GL_STATIC_DRAW);
		err = gles_check(device, "prepare the context");
	}
	gles_leave(device);
	return err;
}

int gles_device_create(EGLDisplay display, EGLContext app_context, struct gles_device **result)
{
	struct gles_device *device = calloc(1, sizeof(*device));
	int err;

	if (!device) {
		gpu_out_of_memory();
		return -ENOMEM;
	}
	pthread_mutex_init(&device->lock, NULL);
	device->display = display;
	device->app_context = app_context;
	err = create_context(device);
	if (!err)
		err = prepare(device);
	if (err) {
		gles_device_destroy(device);
		return err;
	}
	*result = device;
	return 0;
}

void gles_device_destroy(struct gles_device *device)
{
	if (device->spare && gles_enter_to_free(device)) {
		gl.DeleteBuffers(1, &device->spare);
		gles_leave(device);
	}
	if (device->context)
		egl.DestroyContext(device->display, device->context);
	if (device->surface)
		egl.DestroySurface(device->display, device->surface);
	pthread_mutex_destroy(&device->lock);
	free(device);
}
