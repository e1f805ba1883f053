// SPDX-License-Identifier: MIT
/* Gathering events, and joining the kernel's to the library's. */
#include <stdlib.h>

#include "events.h"

#define FIRST_ROOM 4096
#define MAX_EVENTS (FIRST_ROOM << 9)
#define MAX_PROCESSES 4096

static bool make_room(struct trace *trace)
{
	size_t room = trace->room ? 2 * trace->room : FIRST_ROOM;
	struct event *events;

	if (trace->count < trace->room)
		return true;
	events = room <= MAX_EVENTS ? reallocarray(trace->events, room, sizeof(*events)) : NULL;
	if (!events)
		return false;
	trace->events = events;
	trace->room = room;
	return true;
}

void trace_add(struct trace *trace, const struct event *event)
{
	struct event *copy;

	if (!make_room(trace)) {
		trace->lost.no_room++;
		return;
	}
	copy = &trace->events[trace->count++];
	*copy = *event;
	copy->name = trace_text(trace, event->name);
	copy->device = trace_text(trace, event->device);
	if (event->kind == EVENT_STEP) {
		copy->step.type = trace_text(trace, event->step.type);
		copy->step.kernel = trace_text(trace, event->step.kernel);
	}
}

static struct process *find_process(const struct trace *trace, int32_t pid)
{
	for (size_t i = 0; i < trace->process_count; i++) {
		if (trace->processes[i].pid == pid)
			return &trace->processes[i];
	}
	return NULL;
}

void trace_name_process(struct trace *trace, int32_t pid, const char *name)
{
	struct process *process = find_process(trace, pid);

	if (!trace->processes)
		trace->processes = calloc(MAX_PROCESSES, sizeof(*trace->processes));
	if (!process && trace->processes && trace->process_count < MAX_PROCESSES)
		process = &trace->processes[trace->process_count++];
	if (process)
		*process = (struct process){ pid, trace_text(trace, name) };
}

const char *trace_process_name(const struct trace *trace, int32_t pid)
{
	const struct process *process = find_process(trace, pid);

	return process ? process->name : "?";
}

/* Pieces come first, by process and tag. */
static int by_tag(const void *left, const void *right)
{
	const struct event *a = left, *b = right;

	if (a->kind != EVENT_PIECE || b->kind != EVENT_PIECE)
		return COMPARE(a->kind != EVENT_PIECE, b->kind != EVENT_PIECE);
	return COMPARE(a->pid, b->pid) ?: COMPARE(a->tag, b->tag);
}

static int by_time(const void *left, const void *right)
{
	const struct event *a = left, *b = right;

	if (a->start_ns != b->start_ns)
		return COMPARE(a->start_ns, b->start_ns);
	return COMPARE(b->end_ns, a->end_ns) ?: COMPARE(a->kind, b->kind);
}

static void name_claim(const struct trace *trace, struct event *claim)
{
	const struct event key = { EVENT_PIECE, claim->pid, .tag = claim->tag };
	const struct event *piece = bsearch(&key, trace->events, trace->count, sizeof(key), by_tag);

	if (!piece)
		return;
	claim->name = piece->name;
	claim->session = piece->session;
	claim->run = piece->run;
	claim->job = piece->job;
}

void trace_finish(struct trace *trace)
{
	if (!trace->count)
		return;
	qsort(trace->events, trace->count, sizeof(*trace->events), by_tag);
	for (struct event *event = trace->events; event < trace->events + trace->count; event++) {
		if (is_claim(event))
			name_claim(trace, event);
	}
	qsort(trace->events, trace->count, sizeof(*trace->events), by_time);
}

void trace_release(struct trace *trace)
{
	free(trace->events);
	free(trace->processes);
	free(trace->texts);
}
