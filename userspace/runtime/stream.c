// SPDX-License-Identifier: MIT
/* A stream: a ring of sessions, whose runs end in order. */
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <triga/device.h>
#include <triga/stream.h>

#include "runtime/session.h"

#define DEFAULT_FRAMES 2
#define KNOWN_SHAPES 64

struct slot {
	struct triga_session *session;
	int fd; /* the session's */
	bool gated; /* its frame waits for sync_files */
};

struct triga_stream {
	int fd; /* an epoll of all slots, which listens only to the oldest */
	bool has_trials;
	uint64_t shapes[KNOWN_SHAPES]; /* a ring of the keys that have been planned */
	size_t shape_count;
	size_t oldest;
	size_t pending;
	size_t count;
	struct slot slots[];
};

static struct slot *slot_after(struct triga_stream *stream, size_t frames)
{
	return &stream->slots[(stream->oldest + frames) % stream->count];
}

static int listen_to(const struct triga_stream *stream, const struct slot *slot, int change,
		     bool on)
{
	struct epoll_event event = { .events = on ? EPOLLIN : 0 };

	return epoll_ctl(stream->fd, change, slot->fd, &event);
}

static int open_slot(struct triga_stream *stream, struct slot *slot, struct triga_model *model,
		     const struct triga_session_options *options)
{
	int err = triga_session_create(model, options, &slot->session);

	if (err)
		return err;
	slot->fd = triga_session_fd(slot->session);
	if (slot->fd < 0)
		return slot->fd;
	if (listen_to(stream, slot, EPOLL_CTL_ADD, slot == stream->slots))
		return system_fail("cannot watch a session");
	return 0;
}

static int open_slots(struct triga_stream *stream, struct triga_model *model,
		      struct triga_session_options *options)
{
	for (size_t i = 0; i < stream->count; i++) {
		int err = open_slot(stream, &stream->slots[i], model, options);

		if (err)
			return err;
		options->runtime = triga_session_runtime(stream->slots[0].session);
		options->runtime_options = NULL;
	}
	stream->has_trials = workspace_holds_trials(&stream->slots[0].session->workspace);
	return 0;
}

static int read_options(const struct triga_stream_options *theirs, size_t *frames,
			struct triga_session_options *session)
{
	struct triga_stream_options options;
	int err = triga_options_read(&options, sizeof(options), theirs, "stream options");

	if (!err)
		err = triga_options_read(session, sizeof(*session), options.session,
					 "session options");
	if (err)
		return err;
	if (options.frames > TRIGA_MAX_STREAM_FRAMES)
		return triga_fail(-E2BIG, "a stream can have %d frames in flight, not %u",
				  TRIGA_MAX_STREAM_FRAMES, options.frames);
	*frames = options.frames ? options.frames : DEFAULT_FRAMES;
	if (*frames > 1 && !options.keep_goal && session->goal == TRIGA_GOAL_LATENCY)
		session->goal = TRIGA_GOAL_THROUGHPUT;
	return 0;
}

int triga_stream_create(struct triga_model *model, const struct triga_stream_options *options,
			struct triga_stream **result)
{
	struct triga_session_options session;
	struct triga_stream *stream;
	size_t frames = 0;
	int err = read_options(options, &frames, &session);

	*result = NULL;
	if (err)
		return err;
	stream = calloc(1, sizeof(*stream) + frames * sizeof(stream->slots[0]));
	if (!stream)
		return out_of_memory();
	stream->count = frames;
	stream->fd = epoll_create1(EPOLL_CLOEXEC);
	err = stream->fd < 0 ? system_fail("cannot make an epoll") :
			       open_slots(stream, model, &session);
	if (err)
		triga_stream_destroy(stream);
	else
		*result = stream;
	return err;
}

void triga_stream_cancel(struct triga_stream *stream)
{
	for (size_t i = 0; i < stream->count && stream->slots[i].session; i++)
		triga_session_cancel(stream->slots[i].session);
}

void triga_stream_destroy(struct triga_stream *stream)
{
	if (!stream)
		return;
	triga_stream_cancel(stream);
	for (size_t i = 0; i < stream->count; i++)
		triga_session_destroy(stream->slots[i].session);
	if (stream->fd >= 0)
		close(stream->fd);
	free(stream);
}

struct triga_session *triga_stream_session(struct triga_stream *stream, size_t index)
{
	if (index < stream->count)
		return stream->slots[index].session;
	triga_fail(-ENOENT, "there is no session %zu; the stream has %zu", index, stream->count);
	return NULL;
}

struct triga_session *triga_stream_next(struct triga_stream *stream)
{
	if (stream->pending < stream->count)
		return slot_after(stream, stream->pending)->session;
	triga_fail(-EBUSY, "all %zu frames are in flight; collect one first", stream->count);
	return NULL;
}

static uint64_t key_of_shapes(struct triga_session *session)
{
	uint64_t key = 0;

	for (size_t i = 0; i < triga_session_input_count(session); i++) {
		const struct triga_shape *shape =
			triga_tensor_shape(triga_session_input_at(session, i));

		key = triga_hash(key, &shape->rank, sizeof(shape->rank));
		key = triga_hash(key, shape->dims, max64(shape->rank, 0) * sizeof(shape->dims[0]));
	}
	return key;
}

static bool knows_shapes(const struct triga_stream *stream, uint64_t key)
{
	for (size_t i = 0; i < stream->shape_count && i < KNOWN_SHAPES; i++) {
		if (stream->shapes[i] == key)
			return true;
	}
	return false;
}

/* A gated frame may wait for something that our caller has yet to do. */
static void let_frames_end(struct triga_stream *stream)
{
	for (size_t i = 0; i < stream->pending; i++) {
		const struct slot *slot = slot_after(stream, i);
		struct pollfd file = { slot->fd, POLLIN };

		while (!slot->gated && poll(&file, 1, -1) < 0 && errno == EINTR)
			;
	}
}

/* Inputs that have a shape keep it, and so their data. */
static int prepare_like(struct triga_session *session, struct triga_session *first)
{
	int err = 0;

	for (size_t i = 0; i < triga_session_input_count(session) && !err; i++) {
		struct triga_tensor *input = triga_session_input_at(session, i);

		if (triga_session_needs_input(session, i) &&
		    triga_shape_elements(triga_tensor_shape(input)) == TRIGA_UNKNOWN)
			err = triga_tensor_resize(
				input, triga_tensor_shape(triga_session_input_at(first, i)));
	}
	return err ? err : triga_session_prepare(session);
}

/*
 * The first session to meet a shape times the alternatives, which needs idle devices, and the
 * others take its verdict. If planning fails here, the frame's run fails too and reports it.
 */
static void plan_ahead(struct triga_stream *stream, struct triga_session *session)
{
	bool first = !stream->shape_count && !stream->pending;
	uint64_t key;
	int err;

	if (!first && !stream->has_trials)
		return;
	key = key_of_shapes(session);
	if (knows_shapes(stream, key))
		return;
	let_frames_end(stream);
	err = triga_session_prepare(session);
	if (!err)
		stream->shapes[stream->shape_count++ % KNOWN_SHAPES] = key;
	for (size_t i = 1; first && i < stream->count && !err; i++)
		err = prepare_like(slot_after(stream, i)->session, session);
}

int triga_stream_start(struct triga_stream *stream, const struct triga_run_options *theirs)
{
	struct triga_run_options options;
	struct triga_session *session = triga_stream_next(stream);
	int err;

	if (!session)
		return -EBUSY;
	err = triga_options_read(&options, sizeof(options), theirs, "run options");
	if (err)
		return err;
	plan_ahead(stream, session);
	err = triga_session_start(session, &options);
	if (!err)
		slot_after(stream, stream->pending++)->gated = options.sync_file_count;
	return err;
}

size_t triga_stream_pending(const struct triga_stream *stream)
{
	return stream->pending;
}

int triga_stream_wait(struct triga_stream *stream, int64_t timeout_ns,
		      struct triga_session **session)
{
	const struct slot *slot = slot_after(stream, 0);
	int err;

	*session = NULL;
	if (!stream->pending)
		return triga_fail(-EINVAL, "no frame is in flight");
	err = triga_session_wait(slot->session, timeout_ns);
	if (err == -ETIME)
		return err;
	*session = slot->session;
	stream->oldest = (stream->oldest + 1) % stream->count;
	stream->pending--;
	/* Changing an entry allocates nothing, and cannot fail. */
	listen_to(stream, slot, EPOLL_CTL_MOD, false);
	listen_to(stream, slot_after(stream, 0), EPOLL_CTL_MOD, true);
	return err;
}

int triga_stream_fd(const struct triga_stream *stream)
{
	return stream->fd;
}
