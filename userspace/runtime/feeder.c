// SPDX-License-Identifier: MIT
/*
 * Asynchronous runs. A driver's submit may block, and a run may have work for the host between
 * its jobs, so a thread of the session's own does what the caller's does in triga_session_run().
 */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <linux/sync_file.h>

#include "base/clock.h"
#include "base/thread.h"
#include "runtime/session.h"

enum run_state {
	RUN_NONE,
	RUN_STARTED,
	RUN_ENDED,
};

/* From a start to the wait that collects it. */
struct async_run {
	enum run_state state;
	int waits[TRIGA_MAX_RUN_WAITS]; /* the feeder's while the run is started */
	size_t wait_count;
	int64_t deadline;
	int sync_file; /* of the last job, once it is attached; else -1 */
	int error;
	char message[ERROR_TEXT_BYTES];
};

struct feeder {
	struct triga_session *session;
	struct fence_listener listener;
	struct triga_gate gate;
	pthread_t thread;
	int ended_fd; /* readable in RUN_ENDED */
	int stop_fd; /* readable after a cancel, and once @stopping is set */
	pthread_mutex_t lock; /* guards the fields after it */
	pthread_cond_t changed;
	bool stopping;
	struct async_run run;
};

static void close_waits(struct async_run *run)
{
	while (run->wait_count)
		close(run->waits[--run->wait_count]);
}

static void forget_sync_file(struct async_run *run)
{
	if (run->sync_file >= 0)
		close(run->sync_file);
	run->sync_file = -1;
}

/* The wake-up may be for a run that has ended since. */
static int check_woken(struct feeder *feeder)
{
	eventfd_t count;
	bool stopping;

	pthread_mutex_lock(&feeder->lock);
	stopping = feeder->stopping;
	if (!stopping)
		eventfd_read(feeder->stop_fd, &count);
	pthread_mutex_unlock(&feeder->lock);
	if (stopping)
		return triga_fail(-ECANCELED, "the session has ended");
	return owner_check_cancel(&feeder->session->workspace.owner);
}

static int wait_for_file(struct feeder *feeder, size_t index)
{
	struct pollfd files[] = { { feeder->run.waits[index], POLLIN },
				  { feeder->stop_fd, POLLIN } };
	struct sync_file_info info = { 0 };
	int ready;

	do {
		int64_t left = max64(feeder->run.deadline - clock_now(), 0);
		struct timespec time = clock_timespec(left);

		ready = ppoll(files, ARRAY_SIZE(files), &time, NULL);
		if (ready > 0 && !files[0].revents && check_woken(feeder))
			return -ECANCELED;
	} while (ready < 0 ? errno == EINTR : ready && !files[0].revents);
	if (ready < 0)
		return system_fail("cannot wait for a sync_file");
	if (!ready)
		return triga_fail(-ETIMEDOUT, "sync_file %zu was not signalled in time", index);
	if (!(files[0].revents & POLLIN))
		return triga_fail(-EPIPE, "sync_file %zu can no longer be signalled", index);
	/* The ioctl fails on other files that can be polled, which carry no error. */
	if (ioctl(files[0].fd, SYNC_IOC_FILE_INFO, &info) || info.status >= 0)
		return 0;
	errno = -info.status;
	return triga_fail_in(system_fail("its work has failed"), "sync_file %zu", index);
}

static int wait_for_files(struct triga_gate *gate)
{
	struct feeder *feeder = container_of(gate, struct feeder, gate);
	int err = 0;

	for (size_t i = 0; i < feeder->run.wait_count && !err; i++)
		err = wait_for_file(feeder, i);
	return err;
}

/* A device cannot give up waiting, but the kernel sees to it that a true sync_file signals. */
static bool device_may_wait(const struct async_run *run)
{
	struct sync_file_info info = { 0 };

	return run->wait_count == 1 && run->deadline == clock_deadline(-1) &&
	       !ioctl(run->waits[0], SYNC_IOC_FILE_INFO, &info) && !info.status;
}

static int perform(struct feeder *feeder)
{
	struct workspace *workspace = &feeder->session->workspace;
	int err;

	feeder->gate = (struct triga_gate){ sizeof(feeder->gate), feeder->run.waits[0],
					    .wait = wait_for_files };
	workspace->gate = &feeder->gate;
	workspace->owner.trace.gated = feeder->run.wait_count;
	err = device_may_wait(&feeder->run) ? 0 : workspace_pass_gate(workspace);
	err = session_finish_run(feeder->session, err, &feeder->listener);
	workspace->gate = NULL;
	close_waits(&feeder->run);
	return err;
}

static void *feed(void *user)
{
	struct feeder *feeder = user;
	struct async_run *run = &feeder->run;

	pthread_mutex_lock(&feeder->lock);
	while (run->state == RUN_STARTED || !feeder->stopping) {
		int err;

		if (run->state != RUN_STARTED) {
			pthread_cond_wait(&feeder->changed, &feeder->lock);
			continue;
		}
		pthread_mutex_unlock(&feeder->lock);
		err = perform(feeder);
		pthread_mutex_lock(&feeder->lock);
		/* To the caller, -ETIME means that the run goes on. */
		run->error = err == -ETIME ? -ETIMEDOUT : err;
		if (err)
			snprintf(run->message, sizeof(run->message), "%s", triga_error());
		run->state = RUN_ENDED;
		eventfd_write(feeder->ended_fd, 1);
		pthread_cond_broadcast(&feeder->changed);
	}
	pthread_mutex_unlock(&feeder->lock);
	return NULL;
}

static void keep_sync_file(struct fence_listener *listener, int sync_file)
{
	struct feeder *feeder = container_of(listener, struct feeder, listener);

	pthread_mutex_lock(&feeder->lock);
	forget_sync_file(&feeder->run);
	feeder->run.sync_file = fcntl(sync_file, F_DUPFD_CLOEXEC, 0);
	pthread_cond_broadcast(&feeder->changed);
	pthread_mutex_unlock(&feeder->lock);
}

static void free_feeder(struct feeder *feeder)
{
	forget_sync_file(&feeder->run);
	if (feeder->ended_fd >= 0)
		close(feeder->ended_fd);
	if (feeder->stop_fd >= 0)
		close(feeder->stop_fd);
	pthread_cond_destroy(&feeder->changed);
	pthread_mutex_destroy(&feeder->lock);
	free(feeder);
}

static int make_feeder(struct triga_session *session)
{
	struct feeder *feeder;
	int err;

	if (session->feeder)
		return 0;
	feeder = calloc(1, sizeof(*feeder));
	if (!feeder)
		return out_of_memory();
	feeder->session = session;
	feeder->listener.attached = keep_sync_file;
	feeder->run.sync_file = -1;
	pthread_mutex_init(&feeder->lock, NULL);
	clock_init_condition(&feeder->changed);
	feeder->ended_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	feeder->stop_fd = feeder->ended_fd < 0 ? -1 : eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	err = feeder->stop_fd < 0 ? system_fail("cannot make an eventfd") :
				    thread_start(&feeder->thread, feed, feeder);
	if (err)
		free_feeder(feeder);
	else
		session->feeder = feeder;
	return err;
}

void feeder_wake(struct feeder *feeder)
{
	eventfd_write(feeder->stop_fd, 1);
}

void feeder_destroy(struct feeder *feeder)
{
	if (!feeder)
		return;
	pthread_mutex_lock(&feeder->lock);
	feeder->stopping = true;
	eventfd_write(feeder->stop_fd, 1);
	pthread_cond_broadcast(&feeder->changed);
	pthread_mutex_unlock(&feeder->lock);
	pthread_join(feeder->thread, NULL);
	free_feeder(feeder);
}

static int read_options(struct triga_run_options *options, const struct triga_run_options *theirs)
{
	int err = triga_options_read(options, sizeof(*options), theirs, "run options");

	if (err)
		return err;
	if (options->sync_file_count > TRIGA_MAX_RUN_WAITS)
		return triga_fail(-E2BIG, "a run can wait for %d sync_files, not %zu",
				  TRIGA_MAX_RUN_WAITS, options->sync_file_count);
	if (options->sync_file_count && !options->sync_files)
		return triga_fail(-EINVAL, "run options: the sync_files are NULL");
	/* Before we open any file, which could take the number of one that is closed. */
	for (size_t i = 0; i < options->sync_file_count; i++) {
		if (fcntl(options->sync_files[i], F_GETFD) < 0)
			return triga_fail(-EBADF, "sync_file %zu is not an open file", i);
	}
	return 0;
}

static int take_waits(struct async_run *run, const struct triga_run_options *options)
{
	run->deadline = clock_deadline(options->timeout_ns ? options->timeout_ns : -1);
	while (run->wait_count < options->sync_file_count) {
		int fd = fcntl(options->sync_files[run->wait_count], F_DUPFD_CLOEXEC, 0);

		if (fd < 0) {
			fd = system_fail("cannot take a sync_file");
			close_waits(run);
			return fd;
		}
		run->waits[run->wait_count++] = fd;
	}
	return 0;
}

static int start(struct triga_session *session, const struct triga_run_options *theirs)
{
	struct tensor_owner *owner = &session->workspace.owner;
	struct triga_run_options options;
	struct feeder *feeder;
	int err = owner_check_idle(owner);

	if (!err)
		err = read_options(&options, theirs);
	if (!err)
		err = make_feeder(session);
	if (!err)
		err = session_begin_run(session);
	if (!err)
		err = take_waits(&session->feeder->run, &options);
	if (err)
		return err;
	feeder = session->feeder;
	owner->started = true;
	atomic_store(&owner->progress, PROGRESS_STARTED);
	pthread_mutex_lock(&feeder->lock);
	feeder->run.state = RUN_STARTED;
	pthread_cond_broadcast(&feeder->changed);
	pthread_mutex_unlock(&feeder->lock);
	return 0;
}

int triga_session_start(struct triga_session *session, const struct triga_run_options *options)
{
	return model_result(session->workspace.model, start(session, options));
}

int triga_session_fd(struct triga_session *session)
{
	int err = make_feeder(session);

	return err ? model_result(session->workspace.model, err) : session->feeder->ended_fd;
}

static int check_started(const struct triga_session *session)
{
	if (!session->workspace.owner.started)
		return triga_fail(-EINVAL, "no run has been started");
	if (pthread_equal(pthread_self(), session->feeder->thread))
		return triga_fail(-EBUSY, "a callback cannot wait for its own run");
	return 0;
}

/* These two hold the lock. */
static int share_sync_file(struct feeder *feeder, int64_t deadline)
{
	const struct async_run *run = &feeder->run;
	int fd;

	while (run->state == RUN_STARTED && run->sync_file < 0 &&
	       clock_wait(&feeder->changed, &feeder->lock, deadline))
		;
	if (run->state == RUN_ENDED && run->error)
		return triga_fail(run->error, "%s", run->message);
	if (run->state == RUN_ENDED && run->sync_file < 0)
		return triga_fail(
			-EOPNOTSUPP,
			"the run has no sync_file, since its last work was on the host or on a device without a kernel driver; it has ended");
	if (run->sync_file < 0)
		return triga_fail(-ETIME, "the run's last job was not queued in time");
	fd = fcntl(run->sync_file, F_DUPFD_CLOEXEC, 0);
	return fd < 0 ? system_fail("cannot share the sync_file") : fd;
}

static int collect(struct feeder *feeder, int64_t deadline)
{
	struct async_run *run = &feeder->run;
	eventfd_t count;

	while (run->state == RUN_STARTED && clock_wait(&feeder->changed, &feeder->lock, deadline))
		;
	if (run->state == RUN_STARTED)
		return triga_fail(-ETIME, "the run has not ended yet");
	eventfd_read(feeder->ended_fd, &count);
	forget_sync_file(run);
	run->state = RUN_NONE;
	feeder->session->workspace.owner.started = false;
	return run->error ? triga_fail(run->error, "%s", run->message) : 0;
}

static int await(struct triga_session *session, int64_t timeout_ns,
		 int (*what)(struct feeder *feeder, int64_t deadline))
{
	int result = check_started(session);

	if (!result) {
		pthread_mutex_lock(&session->feeder->lock);
		result = what(session->feeder, clock_deadline(timeout_ns));
		pthread_mutex_unlock(&session->feeder->lock);
	}
	return result < 0 ? model_result(session->workspace.model, result) : result;
}

int triga_session_sync_file(struct triga_session *session, int64_t timeout_ns)
{
	return await(session, timeout_ns, share_sync_file);
}

int triga_session_wait(struct triga_session *session, int64_t timeout_ns)
{
	return await(session, timeout_ns, collect);
}
