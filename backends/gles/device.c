// SPDX-License-Identifier: MIT
#include "gles.h"

static int gles_probe(unsigned int index, struct gpu_traits *traits)
{
	return gles_adapter_get(index, NULL, traits);
}

static int open_own(unsigned int index, struct gles_device **device)
{
	EGLDisplay display;
	int err = gles_adapter_get(index, &display, NULL);

	if (err)
		return err;
	/* The app may have had the same display, and terminated it. */
	egl.Initialize(display, NULL, NULL);
	return gles_device_create(display, EGL_NO_CONTEXT, device);
}

static int open_shared(const struct triga_context *head, struct gles_device **device)
{
	const struct triga_gles_context *app = (const struct triga_gles_context *)head;
	int err;

	if (!app->display || !app->context)
		return triga_fail(-EINVAL,
				  "the GLES context needs an EGLDisplay and an EGLContext");
	err = gles_load();
	return err ? err : gles_device_create(app->display, app->context, device);
}

static int gles_open(unsigned int index, const struct triga_context *context,
		     struct gpu_device **result)
{
	struct gles_device *device = NULL;
	int err = context ? open_shared(context, &device) : open_own(index, &device);

	if (!err)
		*result = &device->base;
	return err;
}

static void gles_close(struct gpu_device *base)
{
	gles_device_destroy(to_gles_device(base));
}

const struct gpu_api gpu_api = {
	.name = "gles",
	.context_bytes = sizeof(struct triga_gles_context),
	.probe = gles_probe,
	.open = gles_open,
	.close = gles_close,
	.allocate = gles_allocate,
	.import = gles_import,
	.release = gles_release,
	.write = gles_write,
	.read = gles_read,
	.build = gles_build,
	.save_program = gles_save_program,
	.destroy_program = gles_destroy_program,
	.record = gles_record,
	.submit = gles_submit,
	.wait = gles_wait,
	.times = gles_times,
	.destroy_recording = gles_destroy_recording,
};
