// SPDX-License-Identifier: MIT
/* Sessions on an app's own OpenCL queue or EGL context, and on its buffers. */
#include <pthread.h>

#include "app.h"

#define FLOATS_IN_BUFFER (APP_BUFFER_BYTES / sizeof(float))
#define Y (APP_OUTPUT_AT / sizeof(float))
#define THREADS 3
#define RUNS 20

static const struct app *app;

int app_begin_test(void **state)
{
	rig_begin_test(state);
	*state = (void *)app->open();
	return 0;
}

int app_end_test(void **state)
{
	app->close();
	return rig_end_test(state);
}

static int create_runtime(const struct triga_context *context, struct triga_runtime **runtime)
{
	const struct triga_context *contexts[] = { context, NULL };

	return triga_runtime_create(RUNTIME_OPTIONS(.devices = device, .contexts = contexts),
				    runtime);
}

int app_create_session(const struct triga_context *context, struct triga_session **session)
{
	struct triga_runtime *runtime;
	int err = create_runtime(context, &runtime);

	*session = NULL;
	if (err)
		return err;
	err = net_create(SESSION_OPTIONS(.runtime = runtime, .strict = 1), session);
	triga_runtime_destroy(runtime);
	return err;
}

static int bind(struct triga_tensor *tensor, uint64_t buffer, uint64_t offset)
{
	return triga_tensor_bind_buffer(tensor,
					TRIGA_OPTIONS(triga_buffer, .handle = buffer,
						      .offset = offset, .bytes = NET_BYTES));
}

int app_bind(struct triga_session *session, uint64_t input, uint64_t output)
{
	return bind(triga_session_input(session, "x"), input, 0) ?:
		       bind(triga_session_output(session, "y"), output, APP_OUTPUT_AT);
}

static void fill(uint64_t buffer, float *data)
{
	for (size_t i = 0; i < FLOATS_IN_BUFFER; i++)
		data[i] = (float)i;
	net_fill(data);
	app->write(buffer, data);
}

/* Whether "y" is right for @before, and all else is as it was. */
static bool has_result(uint64_t buffer, const float *before)
{
	float after[FLOATS_IN_BUFFER];

	app->read(buffer, after);
	for (size_t i = 0; i < FLOATS_IN_BUFFER; i++) {
		if ((i < Y || i >= Y + COUNT) && after[i] != before[i])
			return false;
	}
	return net_is_right(before, after + Y);
}

static bool runs_in_place(struct triga_session *session, uint64_t buffer)
{
	float data[FLOATS_IN_BUFFER];

	fill(buffer, data);
	if (!triga_session_run(session))
		return has_result(buffer, data);
	print_error("%s\n", triga_error());
	return false;
}

static void buffers_are_used_in_place(void **state)
{
	struct triga_session *session;

	expect_success(app_create_session(*state, &session));
	expect_success(net_run(session));
	/* The second may well get the first one's handle. */
	for (int i = 0; i < 2; i++) {
		uint64_t buffer = app->create_buffer();
		long made;

		expect_success(app_bind(session, buffer, buffer));
		assert_true(runs_in_place(session, buffer));
		made = shim.made;
		assert_true(runs_in_place(session, buffer));
		assert_int_equal(shim.made, made);
		expect_success(triga_tensor_bind(triga_session_input(session, "x"), NULL, 0));
		expect_success(triga_tensor_bind(triga_session_output(session, "y"), NULL, 0));
		app->destroy_buffer(buffer);
	}
	expect_success(net_run(session));
	triga_session_destroy(session);
}

static void a_started_run_uses_them_too(void **state)
{
	uint64_t buffer = app->create_buffer();
	float data[FLOATS_IN_BUFFER];
	struct triga_session *session;

	expect_success(app_create_session(*state, &session));
	expect_success(app_bind(session, buffer, buffer));
	fill(buffer, data);
	if (shim_is("khronos"))
		signal_and_close(start_behind_sync_file(session));
	else
		expect_success(triga_session_start(session, NULL));
	expect_success(triga_session_wait(session, -1));
	assert_true(has_result(buffer, data));
	triga_session_destroy(session);
	app->destroy_buffer(buffer);
}

static void a_range_past_the_end_is_refused(void **state)
{
	uint64_t buffer = app->create_buffer();
	struct triga_session *session;

	expect_success(app_create_session(*state, &session));
	expect_success(app_bind(session, buffer, buffer));
	expect_success(bind(triga_session_output(session, "y"), buffer, APP_BUFFER_BYTES - 256));
	expect_failure(triga_session_run(session), -EINVAL, "the buffer has 2048 bytes, but 2192");
	expect_success(app_bind(session, buffer, buffer));
	assert_true(runs_in_place(session, buffer));
	triga_session_destroy(session);
	app->destroy_buffer(buffer);
}

struct worker {
	pthread_t thread;
	struct triga_session *session;
	uint64_t buffer;
	int right;
};

static void *work(void *user)
{
	struct worker *worker = user;

	for (int run = 0; run < RUNS; run++)
		worker->right += !app_bind(worker->session, worker->buffer, worker->buffer) &&
				 runs_in_place(worker->session, worker->buffer);
	return NULL;
}

/* The last has a runtime of its own on the same context. */
static void threads_share_a_context(void **state)
{
	struct worker workers[THREADS] = { 0 };
	struct triga_runtime *runtime;

	expect_success(create_runtime(*state, &runtime));
	for (int i = 0; i < THREADS - 1; i++)
		expect_success(net_create(SESSION_OPTIONS(.runtime = runtime, .strict = 1),
					  &workers[i].session));
	triga_runtime_destroy(runtime);
	expect_success(app_create_session(*state, &workers[THREADS - 1].session));
	for (int i = 0; i < THREADS; i++) {
		workers[i].buffer = app->create_buffer();
		assert_false(pthread_create(&workers[i].thread, NULL, work, &workers[i]));
	}
	for (int i = 0; i < THREADS; i++) {
		pthread_join(workers[i].thread, NULL);
		triga_session_destroy(workers[i].session);
		app->destroy_buffer(workers[i].buffer);
	}
	for (int i = 0; i < THREADS; i++)
		assert_int_equal(workers[i].right, RUNS);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		app_test(buffers_are_used_in_place),
		app_test(a_started_run_uses_them_too),
		app_test(a_range_past_the_end_is_refused),
		app_test(threads_share_a_context),
	};

	rig_start(argc, argv);
	app = strcmp(device, "gles") ? &opencl_app : &gles_app;
	return cmocka_run_group_tests(tests, NULL, NULL) || app->run_own_tests();
}
