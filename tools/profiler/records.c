// SPDX-License-Identifier: MIT
/* A job or turn passes several tracepoints, and becomes one event at the last. */
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include "node.h"
#include "records.h"

#define MAX_CLAIMS 65536

static void add_on_device(struct trace *trace, struct event event, uint32_t device)
{
	char name[24];

	snprintf(name, sizeof(name), "%s%u", node_prefix(device), device);
	event.device = trace_text(trace, name);
	trace_add(trace, &event);
}

struct claim {
	struct event event;
	uint32_t device;
};

static int by_identity(const void *left, const void *right)
{
	const struct claim_facts *a = &((const struct claim *)left)->event.claim;
	const struct claim_facts *b = &((const struct claim *)right)->event.claim;

	return COMPARE(a->client, b->client)	   ?:
		       COMPARE(a->queue, b->queue) ?:
						     COMPARE(a->number, b->number);
}

static struct claim *find_claim(struct records *records, const struct record *record)
{
	const struct claim key = {
		.event = { record->is_turn ? EVENT_TURN : EVENT_KERNEL_JOB,
			   .claim = { .client = record->client,
				      .number = record->number,
				      .engine = record->engine,
				      .queue = record->queue } },
		.device = record->device,
	};
	struct claim *const *known = tfind(&key, &records->claims, by_identity);
	struct claim *claim;

	if (known)
		return *known;
	claim = records->claim_count < MAX_CLAIMS ? malloc(sizeof(*claim)) : NULL;
	if (!claim)
		return NULL;
	*claim = key;
	if (!tsearch(claim, &records->claims, by_identity)) {
		free(claim);
		return NULL;
	}
	records->claim_count++;
	return claim;
}

static void end_claim(struct records *records, struct claim *claim, int64_t ns, int error)
{
	claim->event.start_ns = claim->event.start_ns ?: ns;
	claim->event.end_ns = ns;
	claim->event.error = error;
	add_on_device(records->trace, claim->event, claim->device);
	tdelete(claim, &records->claims, by_identity);
	records->claim_count--;
	free(claim);
}

static void advance_claim(struct records *records, const struct record *record)
{
	struct claim *claim = find_claim(records, record);
	int64_t ns = (int64_t)record->ns;
	struct event *event;

	if (!claim) {
		records->trace->lost.no_room++;
		return;
	}
	event = &claim->event;
	event->tag = record->tag;
	event->pid = event->pid ?: record->pid;
	switch (record->kind) {
	case RECORD_SUBMIT:
		/* A request for a turn may be given up, and the next then has the same number. */
		event->claim.submit_ns = ns;
		event->claim.ready_ns = record->is_turn ? ns : 0;
		event->tid = record->tid;
		break;
	case RECORD_READY:
		event->claim.ready_ns = ns;
		break;
	case RECORD_START:
		event->start_ns = ns;
		break;
	case RECORD_INTERRUPT:
		event->claim.interrupt_ns = ns;
		break;
	case RECORD_TIMEOUT:
		event->claim.timeout_ns = ns;
		break;
	case RECORD_RESET:
		event->claim.reset_ns = ns;
		break;
	default:
		end_claim(records, claim, ns, record->error);
	}
}

static struct event span_of(enum event_kind kind, const struct record *record, uint64_t ns)
{
	return (struct event){ .kind = kind,
			       .pid = record->pid,
			       .tid = record->tid,
			       .error = record->error,
			       .start_ns = (int64_t)(record->ns - ns),
			       .end_ns = (int64_t)record->ns };
}

static void add_buffer(struct trace *trace, const struct record *record)
{
	static const char *const names[] = { "create", "import", "sync", "free" };
	struct event event = span_of(EVENT_BUFFER, record, 0);

	event.name = names[record->kind - RECORD_CREATE];
	event.buffer = (struct buffer_facts){ record->client, record->number, record->amount };
	add_on_device(trace, event, record->device);
}

static void add_wait(struct trace *trace, const struct record *record)
{
	struct event event = span_of(EVENT_RUNNABLE, record, record->amount);

	event.name = record->name;
	event.runnable = (struct runnable_facts){ (int32_t)record->device, record->other_pid,
						  record->kind == RECORD_PREEMPTED };
	trace_add(trace, &event);
}

void records_add(struct records *records, const struct record *record)
{
	struct trace *trace = records->trace;

	if (record->kind <= RECORD_FREE && record->tid &&
	    !strcmp(trace_process_name(trace, record->pid), "?"))
		trace_name_process(trace, record->pid, record->name);
	if (record->kind <= RECORD_DONE)
		advance_claim(records, record);
	else if (record->kind <= RECORD_FREE)
		add_buffer(trace, record);
	else if (record->kind == RECORD_RESUME)
		add_on_device(trace, span_of(EVENT_RESUME, record, record->amount), record->device);
	else
		add_wait(trace, record);
}

void records_finish(struct records *records, int64_t end_ns)
{
	/* A node of the tree starts with its key. */
	while (records->claims)
		end_claim(records, *(struct claim **)records->claims, end_ns, -EINPROGRESS);
}
