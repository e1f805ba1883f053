// SPDX-License-Identifier: MIT
/* The system's EGL and OpenGL ES. They stay, since drivers leave threads and exit handlers. */
#include <dlfcn.h>
#include <stdio.h>

#include "gles.h"

#define LOADER "libEGL.so.1"

struct gles_egl egl;
struct gles_gl gl;
static bool loaded;
static char why_not[256] = LOADER " lacks functions of OpenGL ES 3.1";

/* Before EGL 1.5, a driver need give only extensions' functions by name. */
static void *find_core(const char *name)
{
	static void *library;
	void *function = egl.GetProcAddress(name);

	if (function)
		return function;
	if (!library)
		library = dlopen("libGLESv2.so.2", RTLD_NOW | RTLD_LOCAL);
	return library ? dlsym(library, name) : NULL;
}

#define FIND_EGL(name) complete &= !!(egl.name = dlsym(library, "egl" #name));
#define FIND_GLES(name) complete &= !!(gl.name = find_core("gl" #name));
#define FIND_EXTENSION(name) (egl.name = (void *)egl.GetProcAddress("egl" #name))

static void load(void)
{
	void *library = dlopen(LOADER, RTLD_NOW | RTLD_LOCAL);
	bool complete = true;

	if (!library) {
		snprintf(why_not, sizeof(why_not), "%s", dlerror());
		return;
	}
	EGL_FUNCTIONS(FIND_EGL)
	if (!complete)
		return;
	GLES_FUNCTIONS(FIND_GLES)
	FIND_EXTENSION(QueryDevicesEXT);
	FIND_EXTENSION(GetPlatformDisplayEXT);
	FIND_EXTENSION(CreateSyncKHR);
	FIND_EXTENSION(DestroySyncKHR);
	FIND_EXTENSION(ClientWaitSyncKHR);
	FIND_EXTENSION(WaitSyncKHR);
	FIND_EXTENSION(DupNativeFenceFDANDROID);
	loaded = complete;
}

int gles_load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	return loaded ?
		       0 :
		       triga_fail(
			       -ENODEV,
			       "the EGL loader cannot be loaded (%s); install libegl1 and libgles2",
			       why_not);
}
