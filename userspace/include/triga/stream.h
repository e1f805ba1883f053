/* SPDX-License-Identifier: MIT */
/*
 * Frames in flight: a ring of like sessions on one runtime, whose results come in order.
 * One thread at a time may use a stream and its sessions, but for triga_stream_cancel().
 */
#ifndef TRIGA_STREAM_H
#define TRIGA_STREAM_H

#include <triga/session.h>

#define TRIGA_MAX_STREAM_FRAMES 256

struct triga_stream;

/**
 * struct triga_stream_options - How many frames, on what kind of session.
 * @session: for each session. The first one's runtime serves all.
 * @frames: how many can be in flight; each has a session. Default: 2.
 * @keep_goal: plan for the goal in @session. Default: for throughput, if @frames is over 1.
 */
struct triga_stream_options {
	size_t size;
	const struct triga_session_options *session;
	uint32_t frames;
	uint32_t keep_goal;
};

/** triga_stream_create() - Make a stream, with a session of @model for each frame in flight. */
TRIGA_API int triga_stream_create(struct triga_model *model,
				  const struct triga_stream_options *options,
				  struct triga_stream **stream);

/** triga_stream_destroy() - Cancel the frames in flight, and destroy the sessions. */
TRIGA_API void triga_stream_destroy(struct triga_stream *stream);

/**
 * triga_stream_session() - One of the sessions, to bind its tensors or set its callbacks.
 *
 * Frames take them in turn, from 0. Only the stream may start, collect or destroy them.
 *
 * Return: NULL past the last.
 */
TRIGA_API struct triga_session *triga_stream_session(struct triga_stream *stream, size_t index);

/**
 * triga_stream_next() - The session of the next frame, whose inputs are to be filled.
 *
 * Return: the same until a start succeeds; NULL while all are in flight.
 */
TRIGA_API struct triga_session *triga_stream_next(struct triga_stream *stream);

/**
 * triga_stream_start() - Start the next frame, as triga_session_start() does.
 *
 * The first start plans for all sessions before it returns. Later ones return at once, unless
 * alternatives are to be timed for new shapes: that first waits until those frames have ended
 * that were started without sync_files.
 *
 * Return: -EBUSY while all are in flight. After any error no frame has been started.
 */
TRIGA_API int triga_stream_start(struct triga_stream *stream,
				 const struct triga_run_options *options);

/** triga_stream_pending() - How many frames have been started and not collected. */
TRIGA_API size_t triga_stream_pending(const struct triga_stream *stream);

/**
 * triga_stream_wait() - Collect the oldest frame.
 * @timeout_ns: negative for no limit.
 * @session: receives the frame's, also if it has failed; NULL if no frame was collected. Its
 *	outputs can be read until triga_stream_next() gives it again.
 *
 * Return: the frame's result, which says nothing of other frames; -ETIME if it goes on;
 * -EINVAL if none is pending.
 */
TRIGA_API int triga_stream_wait(struct triga_stream *stream, int64_t timeout_ns,
				struct triga_session **session);

/** triga_stream_fd() - A file that is readable while the oldest frame has ended. Only poll it. */
TRIGA_API int triga_stream_fd(const struct triga_stream *stream);

/**
 * triga_stream_cancel() - From any thread: triga_session_cancel() for each frame in flight.
 *
 * They are still to be collected. Frames that start later run as usual.
 */
TRIGA_API void triga_stream_cancel(struct triga_stream *stream);

#endif
