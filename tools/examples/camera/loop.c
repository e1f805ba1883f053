// SPDX-License-Identifier: MIT
/*
 * A buffer goes round from the camera, to waiting, to running, and back to the camera.
 *
 * Only the newest frame waits. If the model is slower than the camera, frames are dropped rather
 * than queued, so a result is never older than the frames in flight make it.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "loop.h"
#include "result.h"

#define PATIENCE_SECONDS 20

struct loop {
	struct capture *capture;
	struct triga_stream *stream;
	const struct options *options;
	struct frame *waiting;
	struct frame *running[MAX_IN_FLIGHT]; /* a ring, from @done to @started */
	unsigned long started, done, dropped;
};

static atomic_bool interrupted;

static void interrupt(int signal)
{
	interrupted = true;
}

static bool wants_frames(const struct loop *loop)
{
	return !interrupted && (!loop->options->frames || loop->started < loop->options->frames);
}

static int wait_for_news(const struct loop *loop)
{
	struct pollfd files[] = {
		{ triga_stream_fd(loop->stream), POLLIN },
		{ wants_frames(loop) ? loop->capture->fd : -1, POLLIN },
	};
	int ready = poll(files, 2, PATIENCE_SECONDS * 1000);

	if (ready < 0 && errno != EINTR)
		return triga_fail(-errno, "cannot wait: %s", strerror(errno));
	if (!ready && !triga_stream_pending(loop->stream))
		return triga_fail(-ETIMEDOUT, "%s has sent no frame for %d seconds",
				  loop->capture->path, PATIENCE_SECONDS);
	return 0;
}

/* A device reads the camera's own buffer, so that goes back only once its run has ended. */
static int finish_frames(struct loop *loop)
{
	int err = 0;

	while (!err && loop->done < loop->started) {
		const struct frame *frame = loop->running[loop->done % MAX_IN_FLIGHT];
		struct triga_session *session;

		err = triga_stream_wait(loop->stream, 0, &session);
		if (err == -ETIME)
			return 0;
		if (!err)
			err = result_print(session, frame->sequence, loop->options->top);
		if (!err) {
			loop->done++;
			err = capture_give_back(loop->capture, frame);
		}
	}
	return err;
}

static int drop(struct loop *loop, const struct frame *frame)
{
	loop->dropped += !!frame;
	return frame ? capture_give_back(loop->capture, frame) : 0;
}

static int take_newest(struct loop *loop)
{
	for (unsigned int i = 0; i < loop->capture->frame_count; i++) {
		struct frame *frame;
		int err = capture_take(loop->capture, &frame);

		if (!frame)
			return err;
		err = drop(loop, frame->damaged ? frame : loop->waiting);
		if (err)
			return err;
		if (!frame->damaged)
			loop->waiting = frame;
	}
	return 0;
}

/* V4L2 hands out only finished frames, so there is no fence for the run to wait for. */
static int start_frame(struct loop *loop)
{
	struct triga_session *session = triga_stream_next(loop->stream);
	int err;

	if (!session || !loop->waiting)
		return 0;
	err = triga_session_set_frame(session, NULL, &loop->waiting->image);
	if (!err)
		err = triga_stream_start(loop->stream, NULL);
	if (err)
		return err;
	loop->running[loop->started++ % MAX_IN_FLIGHT] = loop->waiting;
	loop->waiting = NULL;
	return 0;
}

int loop_run(struct capture *capture, struct triga_stream *stream, const struct options *options)
{
	/* The first signal lets the frames in flight end, and a second one kills. */
	const struct sigaction action = { .sa_handler = interrupt,
					  .sa_flags = SA_RESETHAND | SA_RESTART };
	struct loop loop = { capture, stream, options };
	int err = capture_start(capture, options->in_flight + 1);

	if (err)
		return err;
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	while (!err && (wants_frames(&loop) || triga_stream_pending(stream))) {
		err = wait_for_news(&loop);
		if (!err)
			err = finish_frames(&loop);
		if (!err && wants_frames(&loop))
			err = take_newest(&loop);
		if (!err && wants_frames(&loop))
			err = start_frame(&loop);
	}
	printf("%lu frames done, %lu dropped\n", loop.done, loop.dropped + !!loop.waiting);
	return err;
}
