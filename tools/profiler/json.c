// SPDX-License-Identifier: MIT
/*
 * Trace Event JSON. It is printed by hand, since a trace is too large for a tree of values, and a
 * double cannot hold the clock's nanoseconds. Each device of the kernel's stands as a process.
 */
#include <inttypes.h>

#include "../cli/text.h"
#include "output.h"
#include "tracks.h"

struct writer {
	FILE *stream;
	const struct trace *trace;
	struct tracks tracks;
	struct tracks devices; /* only for their ids */
	uint64_t flows;
	bool begun;
};

static const char *const categories[] = {
	[EVENT_RUN] = "run",	   [EVENT_PLANNING] = "planning",     [EVENT_WAIT] = "wait",
	[EVENT_JOB] = "job",	   [EVENT_PIECE] = "piece",	      [EVENT_STEP] = "op",
	[EVENT_COPY] = "copy",	   [EVENT_KERNEL_JOB] = "kernel job", [EVENT_TURN] = "turn",
	[EVENT_RESUME] = "resume", [EVENT_BUFFER] = "buffer",	      [EVENT_RUNNABLE] = "runnable",
};

/* Perfetto refuses a whole trace for one string that ends in two backslashes. */
static void put_string(FILE *stream, const char *text)
{
	putc_unlocked('"', stream);
	while (*text) {
		size_t bytes = text_character_bytes(text);

		if (!bytes)
			fputs("\xef\xbf\xbd", stream); /* U+FFFD */
		else if (*text == '"')
			fputs("\\\"", stream);
		else if ((unsigned char)*text < ' ' || *text == '\\')
			fprintf(stream, "\\u%04x", *text);
		else
			fwrite_unlocked(text, 1, bytes, stream);
		text += bytes ?: 1;
	}
	putc_unlocked('"', stream);
}

/* These four continue an object. */
static void put_text(FILE *stream, const char *key, const char *text)
{
	fprintf(stream, ",\"%s\":", key);
	put_string(stream, text);
}

static void put_count(FILE *stream, const char *key, uint64_t count)
{
	fprintf(stream, ",\"%s\":%" PRIu64, key, count);
}

/* As text, since few readers hold numbers of 64 bits. */
static void put_tag(FILE *stream, uint64_t tag)
{
	fprintf(stream, ",\"tag\":\"0x%" PRIx64 "\"", tag);
}

static void put_us(FILE *stream, const char *key, int64_t ns)
{
	ns = ns > 0 ? ns : 0;
	fprintf(stream, ",\"%s\":%" PRId64 ".%03d", key, ns / 1000, (int)(ns % 1000));
}

static void begin_event(struct writer *writer, char phase, int32_t pid, int32_t tid,
			const char *name)
{
	fprintf(writer->stream, "%s\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%d",
		writer->begun ? "," : "", phase, pid, tid);
	writer->begun = true;
	put_text(writer->stream, "name", name);
}

static void put_name(struct writer *writer, const char *what, int32_t pid, int32_t tid,
		     const char *name)
{
	begin_event(writer, 'M', pid, tid, what);
	fputs(",\"args\":{\"name\":", writer->stream);
	put_string(writer->stream, name);
	fputs("}}", writer->stream);
}

static struct track *session_track(struct writer *writer, const struct event *event)
{
	if (!event->session)
		return tracks_find(&writer->tracks, event->pid, "calls to the kernel");
	return tracks_find(&writer->tracks, event->pid, "session %" PRIu64, event->session);
}

/* Between the ids of the kernel's processes and those of tracks. */
static int32_t device_pid(const struct track *device)
{
	return device->id - FIRST_TRACK_ID / 2;
}

static struct track *kernel_track(struct writer *writer, const struct event *event)
{
	const struct track *device = tracks_find(&writer->devices, 0, "%s", event->device);
	int32_t pid = device ? device_pid(device) : 0;

	if (!device)
		return NULL;
	if (!is_claim(event))
		return tracks_find(&writer->tracks, pid,
				   event->kind == EVENT_RESUME ? "power" : "buffers");
	return tracks_find(&writer->tracks, pid,
			   "engine %u: %.32s %d, client %" PRIu64 ", queue %u", event->claim.engine,
			   trace_process_name(writer->trace, event->pid), event->pid,
			   event->claim.client, event->claim.queue);
}

static struct track *track_of(struct writer *writer, const struct event *event)
{
	switch (event->kind) {
	case EVENT_RUN:
	case EVENT_PLANNING:
	case EVENT_WAIT:
		return session_track(writer, event);
	case EVENT_JOB:
	case EVENT_PIECE:
	case EVENT_STEP:
	case EVENT_COPY:
		return tracks_find(&writer->tracks, event->pid, "session %" PRIu64 ": %s",
				   event->session, event->device);
	case EVENT_RUNNABLE:
		return tracks_find(&writer->tracks, event->pid, "thread %d waits for a core",
				   event->tid);
	default:
		return kernel_track(writer, event);
	}
}

static void put_claim(FILE *stream, const struct event *event)
{
	const struct claim_facts *claim = &event->claim;

	put_count(stream, "number", claim->number);
	put_tag(stream, event->tag);
	if (claim->submit_ns && claim->ready_ns)
		put_us(stream, "dependency_us", claim->ready_ns - claim->submit_ns);
	if (claim->ready_ns || claim->submit_ns)
		put_us(stream, "queue_us", event->start_ns - (claim->ready_ns ?: claim->submit_ns));
	if (claim->interrupt_ns)
		put_us(stream, "interrupt_to_done_us", event->end_ns - claim->interrupt_ns);
	if (claim->timeout_ns)
		put_us(stream, "timeout_after_us", claim->timeout_ns - event->start_ns);
	if (claim->reset_ns)
		put_us(stream, "reset_after_us", claim->reset_ns - event->start_ns);
}

static void put_facts(FILE *stream, const struct event *event)
{
	if (is_claim(event)) {
		put_claim(stream, event);
	} else if (event->kind == EVENT_JOB) {
		put_count(stream, "after_job", event->order.after);
		put_us(stream, "queue_us", event->start_ns - event->order.ready_ns);
	} else if (event->kind == EVENT_PIECE) {
		put_tag(stream, event->tag);
	} else if (event->kind == EVENT_STEP) {
		put_text(stream, "type", event->step.type);
		put_text(stream, "kernel", event->step.kernel);
	} else if (event->kind == EVENT_BUFFER) {
		put_count(stream, "client", event->buffer.client);
		put_count(stream, "buffer", event->buffer.id);
		put_count(stream, "bytes", event->buffer.bytes);
	} else if (event->kind == EVENT_RUNNABLE) {
		fprintf(stream, ",\"cpu\":%d,\"behind_pid\":%d", event->runnable.cpu,
			event->runnable.other_pid);
		put_text(stream, "cause", event->runnable.preempted ? "preempted" : "woken");
	}
}

static void put_span(struct writer *writer, const struct track *track, const struct event *event)
{
	FILE *stream = writer->stream;
	const char *category = categories[event->kind];
	bool named = event->name[0] && event->kind != EVENT_PLANNING;

	begin_event(writer, 'X', track->pid, track->id, named ? event->name : category);
	put_text(stream, "cat", category);
	put_us(stream, "ts", event->start_ns);
	put_us(stream, "dur", event->end_ns - event->start_ns);
	fprintf(stream, ",\"args\":{\"process\":%d,\"thread\":%d", event->pid, event->tid);
	if (event->device[0])
		put_text(stream, "device", event->device);
	if (event->run)
		put_count(stream, "run", event->run);
	if (event->job)
		put_count(stream, "job", event->job);
	if (event->error)
		put_text(stream, "error", strerror((int)-(uint32_t)event->error));
	put_facts(stream, event);
	fputs("}}", stream);
}

static void put_arrow_end(struct writer *writer, char phase, const struct track *track, int64_t ns)
{
	begin_event(writer, phase, track->pid, track->id, "job");
	put_us(writer->stream, "ts", ns);
	put_count(writer->stream, "id", writer->flows);
	fputs(",\"cat\":\"flow\",\"bp\":\"e\"}", writer->stream);
}

/* An arrow ends in a span, so a moment gets an empty one. */
static void put_moment(struct writer *writer, char phase, const struct track *track,
		       const struct event *job, int64_t ns)
{
	char name[TRACK_NAME_BYTES];

	snprintf(name, sizeof(name), "%s: %s", job->device, phase == 's' ? "submit" : "done");
	begin_event(writer, 'X', track->pid, track->id, name);
	put_us(writer->stream, "ts", ns);
	fputs(",\"dur\":0,\"cat\":\"moment\"}", writer->stream);
	put_arrow_end(writer, phase, track, ns);
}

static int put_job(struct writer *writer, const struct track *track, const struct event *job,
		   int64_t submit_ns)
{
	const struct track *caller = session_track(writer, job);

	if (!caller)
		return fail_no_memory();
	writer->flows++;
	put_moment(writer, 's', caller, job, submit_ns);
	put_span(writer, track, job);
	put_arrow_end(writer, 't', track, job->start_ns);
	put_moment(writer, 'f', caller, job, job->end_ns);
	return 0;
}

static void put_memory(struct writer *writer, const struct event *event)
{
	FILE *stream = writer->stream;
	char name[TRACK_NAME_BYTES];

	snprintf(name, sizeof(name), "session %" PRIu64 " memory", event->session);
	begin_event(writer, 'C', event->pid, event->pid, name);
	put_us(stream, "ts", event->start_ns);
	fprintf(stream, ",\"args\":{\"weights\":%" PRIu64, event->memory.weights);
	put_count(stream, "scratch", event->memory.scratch);
	put_count(stream, "tensors", event->memory.tensors);
	put_count(stream, "plans", event->memory.plans);
	put_count(stream, "on_device", event->memory.device);
	fputs("}}", stream);
}

static int put_event(struct writer *writer, const struct event *event)
{
	int64_t submit_ns = event->kind == EVENT_JOB ? event->order.submit_ns :
			    is_claim(event)	     ? event->claim.submit_ns :
						       0;
	const struct track *track;

	if (event->kind == EVENT_MEMORY) {
		put_memory(writer, event);
		return 0;
	}
	/* It only names the kernel's job. */
	if (event->kind == EVENT_PIECE && event->end_ns == event->start_ns)
		return 0;
	track = tracks_place(&writer->tracks, track_of(writer, event), event);
	if (!track)
		return fail_no_memory();
	if (submit_ns && event->pid)
		return put_job(writer, track, event, submit_ns);
	put_span(writer, track, event);
	return 0;
}

static void put_names(struct writer *writer)
{
	const struct trace *trace = writer->trace;
	const struct track *track;

	for (size_t i = 0; i < trace->process_count; i++)
		put_name(writer, "process_name", trace->processes[i].pid, trace->processes[i].pid,
			 trace->processes[i].name);
	for (track = writer->devices.newest; track; track = track->older)
		put_name(writer, "process_name", device_pid(track), device_pid(track), track->name);
	for (track = writer->tracks.newest; track; track = track->older)
		put_name(writer, "thread_name", track->pid, track->id, track->name);
}

int json_write_trace(FILE *stream, const struct trace *trace)
{
	struct writer writer = { stream, trace };
	int err = 0;

	fputs("{\"traceEvents\":[", stream);
	for (size_t i = 0; i < trace->count && !err && !ferror(stream); i++)
		err = put_event(&writer, &trace->events[i]);
	put_names(&writer);
	fputs("\n],\"otherData\":{\"clock\":\"CLOCK_MONOTONIC\"", stream);
	put_text(stream, "triga", triga_version());
	put_count(stream, "lost_in_library", trace->lost.library);
	put_count(stream, "lost_in_kernel", trace->lost.kernel);
	put_count(stream, "lost_for_room", trace->lost.no_room);
	if (trace->missing)
		put_text(stream, "missing", trace->missing);
	fputs("}}\n", stream);
	tracks_release(&writer.tracks);
	tracks_release(&writer.devices);
	return err;
}
