// SPDX-License-Identifier: MIT
#include <pthread.h>

#include "app.h"

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl31.h>

static struct triga_gles_context handles = { { sizeof(handles), "gles" } };
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static const struct triga_context *open_app(void)
{
	static const EGLint version[] = { EGL_CONTEXT_CLIENT_VERSION, 3, EGL_NONE };

	handles.display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
	assert_true(eglInitialize(handles.display, NULL, NULL));
	handles.context = eglCreateContext(handles.display, EGL_NO_CONFIG_KHR, NULL, version);
	assert_non_null(handles.context);
	return &handles.head;
}

static void close_app(void)
{
	assert_true(eglDestroyContext(handles.display, handles.context));
	assert_true(eglTerminate(handles.display));
}

static void enter(GLuint buffer)
{
	pthread_mutex_lock(&lock);
	eglMakeCurrent(handles.display, NULL, NULL, handles.context);
	glBindBuffer(GL_SHADER_STORAGE_BUFFER, buffer);
}

static void leave(void)
{
	glFinish();
	eglMakeCurrent(handles.display, NULL, NULL, NULL);
	pthread_mutex_unlock(&lock);
}

static uint64_t create_buffer(void)
{
	GLuint buffer;

	enter(0);
	glGenBuffers(1, &buffer);
	glBindBuffer(GL_SHADER_STORAGE_BUFFER, buffer);
	glBufferData(GL_SHADER_STORAGE_BUFFER, APP_BUFFER_BYTES, NULL, GL_DYNAMIC_COPY);
	leave();
	return buffer;
}

static void destroy_buffer(uint64_t buffer)
{
	enter(0);
	assert_true(glIsBuffer(buffer));
	glDeleteBuffers(1, &(GLuint){ buffer });
	leave();
}

static void write_buffer(uint64_t buffer, const float *data)
{
	enter(buffer);
	glBufferSubData(GL_SHADER_STORAGE_BUFFER, 0, APP_BUFFER_BYTES, data);
	leave();
}

static void read_buffer(uint64_t buffer, float *data)
{
	enter(buffer);
	memcpy(data,
	       glMapBufferRange(GL_SHADER_STORAGE_BUFFER, 0, APP_BUFFER_BYTES, GL_MAP_READ_BIT),
	       APP_BUFFER_BYTES);
	glUnmapBuffer(GL_SHADER_STORAGE_BUFFER);
	leave();
}

static void the_current_context_stays_as_it_was(void **state)
{
	uint64_t buffer = create_buffer();
	struct triga_session *ours, *own;
	GLint bound;

	enter(buffer);
	glEnable(GL_TRUE); /* an error, for the app to find later */
	expect_success(app_create_session(*state, &ours));
	expect_success(app_bind(ours, buffer, buffer));
	expect_success(triga_session_run(ours));
	expect_success(net_create(ON(device, .strict = 1), &own));
	expect_success(net_run(own));
	triga_session_destroy(ours);
	triga_session_destroy(own);
	assert_ptr_equal(eglGetCurrentContext(), handles.context);
	glGetIntegerv(GL_SHADER_STORAGE_BUFFER_BINDING, &bound);
	assert_int_equal(bound, buffer);
	assert_int_equal(glGetError(), GL_INVALID_ENUM);
	leave();
	destroy_buffer(buffer);
}

static void so_does_one_of_desktop_opengl(void **state)
{
	struct triga_session *session;
	EGLContext desktop;

	assert_true(eglBindAPI(EGL_OPENGL_API));
	desktop = eglCreateContext(handles.display, EGL_NO_CONFIG_KHR, NULL, NULL);
	assert_true(eglMakeCurrent(handles.display, NULL, NULL, desktop));
	expect_success(net_create(ON(device, .strict = 1), &session));
	expect_success(net_run(session));
	triga_session_destroy(session);
	assert_int_equal(eglQueryAPI(), EGL_OPENGL_API);
	assert_ptr_equal(eglGetCurrentContext(), desktop);
	eglMakeCurrent(handles.display, NULL, NULL, NULL);
	eglDestroyContext(handles.display, desktop);
	eglBindAPI(EGL_OPENGL_ES_API);
}

static void bad_handles_are_refused(void **state)
{
	struct triga_gles_context bad = { handles.head, handles.display };
	struct triga_session *session;

	expect_failure(app_create_session(&bad.head, &session), -EINVAL, "and an EGLContext");
	bad.context = &bad;
	expect_failure(app_create_session(&bad.head, &session), -EINVAL, "cannot share objects");
	bad = (struct triga_gles_context){ handles.head, &bad, handles.context };
	expect_failure(app_create_session(&bad.head, &session), -EINVAL, "display");
	expect_success(app_create_session(*state, &session));
	expect_success(app_bind(session, 999, 999));
	expect_failure(triga_session_run(session), -EINVAL, "999 is not a buffer");
	triga_session_destroy(session);
}

static int run_own_tests(void)
{
	const struct CMUnitTest tests[] = {
		app_test(the_current_context_stays_as_it_was),
		app_test(so_does_one_of_desktop_opengl),
		app_test(bad_handles_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

const struct app gles_app = {
	open_app,     close_app,   create_buffer, destroy_buffer,
	write_buffer, read_buffer, run_own_tests,
};
