// SPDX-License-Identifier: MIT
/* Asynchronous runs. Eventfds stand for sync_files. */
#include <poll.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "card_device.h"
#include "sessions.h"
#include "toy_device.h"

#define AFTER(fd, ...) \
	TRIGA_OPTIONS(triga_run_options, .sync_files = &(fd), .sync_file_count = 1, __VA_ARGS__)

static sem_t queued, may_go;

static int hold_job(void)
{
	sem_post(&queued);
	return sem_wait(&may_go);
}

static int hang(void)
{
	return triga_fail(-ETIME, "the engine hung");
}

static bool is_readable(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ fd, POLLIN }, 1, timeout_ms) == 1;
}

static struct triga_session *chain_with(const struct triga_session_options *options)
{
	struct triga_session *session = session_of(chain_model(), options);

	feed_floats(session, "x", TRIGA_SHAPE(2), FLOATS(2, 3));
	return session;
}

static void expect_chain_result(struct triga_session *session)
{
	expect_success(triga_session_start(session, NULL));
	expect_success(triga_session_wait(session, -1));
	expect_output(session, "y", FLOATS(-2, -6));
}

static void the_fd_is_readable_from_the_end_to_the_wait(void **state)
{
	struct triga_session *session = chain_with(ON("toy"));
	int fd = triga_session_fd(session);

	for (int run = 0; run < 20; run++) {
		assert_false(is_readable(fd, 0));
		feed_floats(session, "x", NULL, FLOATS(2, run));
		expect_success(triga_session_start(session, NULL));
		assert_true(is_readable(fd, -1));
		expect_success(triga_session_wait(session, 0));
		expect_output(session, "y", FLOATS(-2, (1 - run) * run));
	}
	assert_int_equal(triga_session_fd(session), fd);
	expect_failure(triga_session_wait(session, -1), -EINVAL, "net: no run has been started");
	expect_failure(triga_session_sync_file(session, -1), -EINVAL, "no run has been started");
	triga_session_destroy(session);
}

static void inputs_are_read_after_the_sync_files(void **state)
{
	struct triga_session *session = chain_with(ON("card"));
	struct triga_tensor *x = triga_session_input(session, "x");
	struct triga_dmabuf input = { .size = sizeof(input) };
	int camera = eventfd(0, 0), copy = dup(camera);
	float frame[2] = { 4, 5 };

	expect_success(triga_tensor_export(x, &input));
	expect_success(triga_session_start(session, AFTER(copy)));
	close(copy);
	expect_failure(triga_session_wait(session, 2000000), -ETIME, "has not ended");
	expect_failure(triga_session_sync_file(session, 0), -ETIME, "not queued in time");
	expect_failure(triga_session_start(session, NULL), -EBUSY, "wait for it first");
	expect_failure(triga_session_run(session), -EBUSY, "wait for it first");
	expect_failure(triga_tensor_write(x, frame, sizeof(frame), 0), -EBUSY, "wait for it first");
	expect_failure(triga_tensor_read(triga_session_output(session, "y"), frame, 8, 0), -EBUSY,
		       "wait for it first");
	assert_int_equal(pwrite(input.fd, frame, sizeof(frame), 0), sizeof(frame));
	eventfd_write(camera, 1);
	expect_success(triga_session_wait(session, -1));
	expect_output(session, "y", FLOATS(-12, -20));
	triga_session_destroy(session);
	close(input.fd);
	close(camera);
}

static void a_sync_file_that_never_signals_hangs_nothing(void **state)
{
	struct triga_session *session = chain_with(ON("cpu"));
	int never = eventfd(0, 0);

	expect_success(triga_session_start(session, AFTER(never, .timeout_ns = 1000)));
	expect_failure(triga_session_wait(session, -1), -ETIMEDOUT,
		       "net: sync_file 0 was not signalled in time");
	expect_chain_result(session);
	expect_success(triga_session_start(session, AFTER(never)));
	triga_session_destroy(session);
	close(never);
}

static void a_start_checks_its_arguments(void **state)
{
	struct triga_session *session = session_of(chain_model(), NULL);
	int closed = -1;

	expect_failure(triga_session_start(session, NULL), -ENODATA, "input \"x\"");
	feed_floats(session, "x", TRIGA_SHAPE(2), FLOATS(2, 3));
	expect_failure(triga_session_start(session, AFTER(closed)), -EBADF, "sync_file 0");
	expect_failure(triga_session_start(session,
					   TRIGA_OPTIONS(triga_run_options, .sync_file_count = 65)),
		       -E2BIG, "not 65");
	expect_failure(triga_session_start(session,
					   TRIGA_OPTIONS(triga_run_options, .sync_file_count = 1)),
		       -EINVAL, "NULL");
	expect_chain_result(session);
	triga_session_destroy(session);
}

static void only_the_last_job_gives_the_sync_file(void **state)
{
	struct triga_session *session = chain_with(ON("card"));
	int sync_file;

	card.while_queued = hold_job;
	expect_success(triga_session_start(session, NULL));
	sem_wait(&queued);
	expect_failure(triga_session_sync_file(session, 0), -ETIME, "not queued in time");
	sem_post(&may_go);
	sync_file = triga_session_sync_file(session, -1);
	assert_true(sync_file >= 0);
	sem_wait(&queued);
	assert_false(is_readable(sync_file, 0));
	sem_post(&may_go);
	assert_true(is_readable(sync_file, -1));
	expect_success(triga_session_wait(session, -1));
	expect_output(session, "y", FLOATS(-2, -6));
	assert_int_equal(close(sync_file), 0);
	triga_session_destroy(session);
}

static void expect_no_sync_file(struct triga_session *session)
{
	expect_success(triga_session_start(session, NULL));
	expect_failure(triga_session_sync_file(session, -1), -EOPNOTSUPP, "has no sync_file");
	expect_success(triga_session_wait(session, 0));
	triga_session_destroy(session);
}

static void work_on_the_host_leaves_no_sync_file(void **state)
{
	struct triga_session *bound = chain_with(ON("card"));
	float room[2];

	expect_no_sync_file(chain_with(ON("cpu")));
	expect_no_sync_file(chain_with(ON("card", .outputs = NAMES("sum"))));
	expect_no_sync_file(chain_with(ON("card", .outputs = NAMES("y", "x"))));
	expect_success(triga_tensor_bind(triga_session_output(bound, "y"), room, sizeof(room)));
	expect_no_sync_file(bound);
}

static void a_fault_gives_its_cause_and_the_session_goes_on(void **state)
{
	struct triga_session *session = chain_with(ON("card"));

	card.while_queued = hang;
	expect_failure(triga_session_run(session), -ETIME, "net: the engine hung");
	expect_success(triga_session_start(session, NULL));
	expect_failure(triga_session_sync_file(session, -1), -ETIMEDOUT, "net: the engine hung");
	expect_failure(triga_session_wait(session, -1), -ETIMEDOUT, "net: the engine hung");
	card.while_queued = NULL;
	expect_chain_result(session);
	triga_session_destroy(session);
}

static int wait_for_own_run(void *user, const struct triga_step *step)
{
	return triga_session_wait(user, -1) != -EBUSY || triga_session_run(user) != -EBUSY;
}

static void a_callback_cannot_wait_for_its_run(void **state)
{
	struct triga_session *session = chain_with(ON("cpu"));

	triga_session_set_callbacks(session, wait_for_own_run, NULL, session);
	expect_chain_result(session);
	triga_session_destroy(session);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		card_test(the_fd_is_readable_from_the_end_to_the_wait),
		card_test(inputs_are_read_after_the_sync_files),
		card_test(a_sync_file_that_never_signals_hangs_nothing),
		card_test(a_start_checks_its_arguments),
		card_test(only_the_last_job_gives_the_sync_file),
		card_test(work_on_the_host_leaves_no_sync_file),
		card_test(a_fault_gives_its_cause_and_the_session_goes_on),
		card_test(a_callback_cannot_wait_for_its_run),
	};

	sem_init(&queued, 0, 0);
	sem_init(&may_go, 0, 0);
	return cmocka_run_group_tests(tests, card_register, NULL);
}
