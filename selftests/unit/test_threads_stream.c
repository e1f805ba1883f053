// SPDX-License-Identifier: MIT
/* Streams. Eventfds stand for sync_files, and hold frames back. */
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "open_files.h"
#include "sessions.h"
#include "toy_device.h"

#define STREAM_OPTIONS(...) TRIGA_OPTIONS(triga_stream_options, __VA_ARGS__)
#define AFTER(fd) TRIGA_OPTIONS(triga_run_options, .sync_files = &(fd), .sync_file_count = 1)
#define MAX_LENGTH 8

static sem_t entered, may_go;

static struct triga_stream *chain_stream(uint32_t frames,
					 const struct triga_session_options *session)
{
	struct triga_model *model = chain_model();
	struct triga_stream *stream;

	expect_success(triga_stream_create(
		model, STREAM_OPTIONS(.frames = frames, .session = session), &stream));
	triga_model_destroy(model);
	return stream;
}

/* A frame's length and data follow from its number. */
static void start_frame(struct triga_stream *stream, int frame,
			const struct triga_run_options *options)
{
	int length = 1 + frame % MAX_LENGTH;
	float x[MAX_LENGTH];

	for (int i = 0; i < length; i++)
		x[i] = (float)(frame + i);
	feed_floats(triga_stream_next(stream), "x", TRIGA_SHAPE(length), x, length);
	expect_success(triga_stream_start(stream, options));
}

static void expect_frame(struct triga_stream *stream, int frame, int64_t timeout_ns)
{
	int length = 1 + frame % MAX_LENGTH;
	struct triga_session *session;
	float y[MAX_LENGTH];

	for (int i = 0; i < length; i++)
		y[i] = (float)((1 - frame - i) * (frame + i));
	expect_success(triga_stream_wait(stream, timeout_ns, &session));
	expect_output(session, "y", y, length);
}

static bool is_readable(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ fd, POLLIN }, 1, timeout_ms) == 1;
}

static void flow(uint32_t depth, const struct triga_session_options *options)
{
	struct triga_stream *stream = chain_stream(depth, options);

	for (int started = 0, ended = 0; ended < 40;) {
		if (started < 40 && triga_stream_next(stream)) {
			start_frame(stream, started++, NULL);
		} else {
			assert_true(is_readable(triga_stream_fd(stream), -1));
			expect_frame(stream, ended++, 0);
		}
		assert_int_equal(triga_stream_pending(stream), started - ended);
	}
	assert_false(is_readable(triga_stream_fd(stream), 0));
	triga_stream_destroy(stream);
}

static void each_frame_gets_its_own_result(void **state)
{
	int files = count_open_files();

	flow(1, NULL);
	flow(0, ON("toy", .mix = TRIGA_MIX_ORDER));
	flow(3, ON("cpu,toy", .trial_ms = 5, .no_cache = 1));
	flow(5, ON("toy,cpu,toy:1", .mix = TRIGA_MIX_FORCE, .mix_seed = 3, .no_cache = 1));
	assert_int_equal(count_open_files(), files);
}

static void a_later_frame_waits_for_its_turn(void **state)
{
	struct triga_stream *stream = chain_stream(2, ON("cpu,toy", .trial_ms = 5, .no_cache = 1));
	struct triga_session *session;
	int gate = eventfd(0, EFD_CLOEXEC);

	start_frame(stream, 0, AFTER(gate));
	start_frame(stream, 1, NULL);
	assert_true(is_readable(triga_session_fd(triga_stream_session(stream, 1)), -1));
	assert_false(is_readable(triga_stream_fd(stream), 0));
	expect_failure(triga_stream_wait(stream, 1000, &session), -ETIME, "not ended");
	assert_null(session);
	expect_null(triga_stream_next(stream), "all 2 frames are in flight");
	expect_failure(triga_stream_start(stream, NULL), -EBUSY, "all 2 frames");
	eventfd_write(gate, 1);
	expect_frame(stream, 0, -1);
	assert_true(is_readable(triga_stream_fd(stream), 0));
	expect_frame(stream, 1, 0);
	expect_failure(triga_stream_wait(stream, -1, &session), -EINVAL, "no frame");
	triga_stream_destroy(stream);
	close(gate);
}

static void the_first_start_plans_for_all(void **state)
{
	struct triga_stream *stream = chain_stream(3, NULL);
	struct triga_session *last = triga_stream_session(stream, 2);

	feed_floats(last, "x", TRIGA_SHAPE(2), FLOATS(2, 3));
	start_frame(stream, 4, NULL);
	expect_shape(triga_session_output(triga_stream_session(stream, 1), "y"), "[5]");
	expect_shape(triga_session_output(last, "y"), "[2]");
	assert_ptr_equal(triga_session_runtime(last),
			 triga_session_runtime(triga_stream_next(stream)));
	expect_failure(triga_stream_start(stream, NULL), -ENODATA, "no data");
	start_frame(stream, 5, NULL);
	expect_success(triga_stream_start(stream, NULL));
	expect_frame(stream, 4, -1);
	expect_frame(stream, 5, -1);
	expect_success(triga_stream_wait(stream, -1, &last));
	expect_output(last, "y", FLOATS(-2, -6));
	triga_stream_destroy(stream);
}

static int stop(void *user, const struct triga_step *step)
{
	return 1;
}

static void an_error_belongs_to_its_frame(void **state)
{
	struct triga_stream *stream = chain_stream(3, ON("toy", .mix = TRIGA_MIX_ORDER));
	struct triga_session *session;

	toy.fault = TOY_FAILS_COMPILE;
	start_frame(stream, 0, NULL);
	expect_failure(triga_stream_wait(stream, -1, &session), -ENOSPC, "too long");
	toy.fault = TOY_WORKS;
	triga_session_set_callbacks(triga_stream_session(stream, 2), stop, NULL, NULL);
	for (int frame = 1; frame <= 3; frame++)
		start_frame(stream, frame, NULL);
	expect_frame(stream, 1, -1);
	expect_failure(triga_stream_wait(stream, -1, &session), -ECANCELED, "a callback stopped");
	assert_ptr_equal(session, triga_stream_session(stream, 2));
	expect_frame(stream, 3, -1);
	triga_stream_destroy(stream);
}

static void hold_job(const struct triga_job *job)
{
	sem_post(&entered);
	sem_wait(&may_go);
}

static void *cancel_while_held(void *stream)
{
	sem_wait(&entered);
	triga_stream_cancel(stream);
	for (int job = 0; job < 8; job++)
		sem_post(&may_go);
	return NULL;
}

/* The chain is three jobs: toy, CPU, toy. */
static void a_cancel_ends_the_frames_in_flight_and_no_others(void **state)
{
	struct triga_stream *stream = chain_stream(2, ON("toy", .mix = TRIGA_MIX_ORDER));
	struct triga_session *session;
	pthread_t thread;

	sem_init(&entered, 0, 0);
	sem_init(&may_go, 0, 0);
	toy.before_job = hold_job;
	start_frame(stream, 0, NULL);
	start_frame(stream, 1, NULL);
	assert_int_equal(pthread_create(&thread, NULL, cancel_while_held, stream), 0);
	for (int frame = 0; frame < 2; frame++)
		expect_failure(triga_stream_wait(stream, -1, &session), -ECANCELED, "");
	pthread_join(thread, NULL);
	toy.before_job = NULL;
	start_frame(stream, 2, NULL);
	expect_frame(stream, 2, -1);
	triga_stream_destroy(stream);
}

static void it_can_end_with_frames_in_flight(void **state)
{
	struct triga_stream *stream = chain_stream(3, ON("toy", .mix = TRIGA_MIX_ORDER));
	int gate = eventfd(0, EFD_CLOEXEC);

	start_frame(stream, 0, AFTER(gate));
	start_frame(stream, 1, NULL);
	triga_stream_destroy(stream);
	triga_stream_destroy(NULL);
	assert_int_equal(toy.runtimes, 0);
	close(gate);
}

static void bad_options_are_refused(void **state)
{
	struct triga_model *model = chain_model();
	struct triga_stream *stream;

	expect_failure(triga_stream_create(model, STREAM_OPTIONS(.frames = 257), &stream), -E2BIG,
		       "256 frames in flight, not 257");
	expect_failure(triga_stream_create(model, STREAM_OPTIONS(.session = ON("abacus")), &stream),
		       -ENODEV, "abacus");
	expect_failure(triga_stream_create(NULL, NULL, &stream), -EINVAL, "needs a model");
	assert_null(stream);
	expect_success(triga_stream_create(model, NULL, &stream));
	expect_null(triga_stream_session(stream, 2), "the stream has 2");
	triga_stream_destroy(stream);
	triga_model_destroy(model);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_frame_gets_its_own_result),
		cmocka_unit_test(a_later_frame_waits_for_its_turn),
		cmocka_unit_test(the_first_start_plans_for_all),
		cmocka_unit_test(an_error_belongs_to_its_frame),
		cmocka_unit_test(a_cancel_ends_the_frames_in_flight_and_no_others),
		cmocka_unit_test(it_can_end_with_frames_in_flight),
		cmocka_unit_test(bad_options_are_refused),
	};

	return cmocka_run_group_tests(tests, toy_register, NULL);
}
