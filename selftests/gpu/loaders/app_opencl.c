// SPDX-License-Identifier: MIT
#include "app.h"

#include <CL/cl.h>

static struct triga_opencl_context handles = { { sizeof(handles), "opencl" } };
static cl_device_id id;
static cl_context context;

static cl_context create_context(void)
{
	cl_platform_id platform;
	cl_int status;

	assert_false(clGetPlatformIDs(1, &platform, NULL));
	assert_false(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, NULL));
	return clCreateContext(NULL, 1, &id, NULL, NULL, &status);
}

static const struct triga_context *open_app(void)
{
	cl_int status;

	context = create_context();
	handles.queue = clCreateCommandQueue(context, id, 0, &status);
	assert_false(status);
	return &handles.head;
}

static void close_app(void)
{
	assert_false(clReleaseCommandQueue(handles.queue));
	assert_false(clReleaseContext(context));
}

static uint64_t create_in(cl_context owner, cl_mem_flags flags)
{
	cl_int status;

	return (uintptr_t)clCreateBuffer(owner, flags, APP_BUFFER_BYTES, NULL, &status);
}

static uint64_t create_buffer(void)
{
	return create_in(context, CL_MEM_READ_WRITE);
}

static cl_mem memory_at(uint64_t buffer)
{
	return (cl_mem)(uintptr_t)buffer;
}

static void destroy_buffer(uint64_t buffer)
{
	assert_false(clReleaseMemObject(memory_at(buffer)));
}

static void write_buffer(uint64_t buffer, const float *data)
{
	clEnqueueWriteBuffer(handles.queue, memory_at(buffer), CL_TRUE, 0, APP_BUFFER_BYTES, data,
			     0, NULL, NULL);
}

static void read_buffer(uint64_t buffer, float *data)
{
	clEnqueueReadBuffer(handles.queue, memory_at(buffer), CL_TRUE, 0, APP_BUFFER_BYTES, data, 0,
			    NULL, NULL);
}

static void a_bad_queue_is_refused(void **state)
{
	struct triga_opencl_context bad = { handles.head };
	struct triga_session *session;
	cl_int status;

	expect_failure(app_create_session(&bad.head, &session), -EINVAL, "has no queue");
	bad.queue =
		clCreateCommandQueue(context, id, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &status);
	expect_failure(app_create_session(&bad.head, &session), -EINVAL, "must run in order");
	clReleaseCommandQueue(bad.queue);
}

static void a_buffer_must_suit_its_use(void **state)
{
	cl_context other = create_context();
	uint64_t foreign = create_in(other, CL_MEM_READ_WRITE);
	uint64_t readable = create_in(context, CL_MEM_READ_ONLY);
	uint64_t writable = create_in(context, CL_MEM_WRITE_ONLY);
	float x[APP_BUFFER_BYTES / sizeof(float)] = { 0 }, y[LENGTH(x)];
	struct triga_session *session;

	expect_success(app_create_session(*state, &session));
	expect_success(app_bind(session, foreign, writable));
	expect_failure(triga_session_run(session), -EINVAL, "another OpenCL context");
	expect_success(app_bind(session, readable, readable));
	expect_failure(triga_session_run(session), -EINVAL, "CL_MEM_READ_ONLY");
	expect_success(app_bind(session, writable, writable));
	expect_failure(triga_session_run(session), -EINVAL, "CL_MEM_WRITE_ONLY");
	expect_success(app_bind(session, readable, writable));
	net_fill(x);
	write_buffer(readable, x);
	expect_success(triga_session_run(session));
	read_buffer(writable, y);
	assert_true(net_is_right(x, y + APP_OUTPUT_AT / sizeof(float)));
	triga_session_destroy(session);
	destroy_buffer(foreign);
	destroy_buffer(readable);
	destroy_buffer(writable);
	clReleaseContext(other);
}

static int run_own_tests(void)
{
	const struct CMUnitTest tests[] = {
		app_test(a_bad_queue_is_refused),
		app_test(a_buffer_must_suit_its_use),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

const struct app opencl_app = {
	open_app,     close_app,   create_buffer, destroy_buffer,
	write_buffer, read_buffer, run_own_tests,
};
