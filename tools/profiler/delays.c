// SPDX-License-Identifier: MIT
/*
 * Each fact about a run's critical path marks a stretch of time on one layer. A moment counts
 * for the first layer that is marked then: a thread without a core, for one, costs nothing while
 * the device is at work for it.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "delays.h"

#define MAX_RIVALS 32

enum layer {
	LAYER_PLANNING,
	LAYER_RESUME,
	LAYER_CLAIM,
	LAYER_RIVAL,
	LAYER_NO_CORE,
	LAYER_WORK,
	LAYER_FENCE,
	LAYER_HAND_OVER,
	LAYER_RUN,
	LAYERS,
};

static const enum delay layer_delays[LAYERS] = {
	[LAYER_PLANNING] = DELAY_REPLANNING, [LAYER_RESUME] = DELAY_RESUME,
	[LAYER_CLAIM] = DELAY_DEVICE,	     [LAYER_RIVAL] = DELAY_QUEUE,
	[LAYER_NO_CORE] = DELAY_WAKE_UP,     [LAYER_WORK] = DELAY_DEVICE,
	[LAYER_FENCE] = DELAY_DEPENDENCY,    [LAYER_HAND_OVER] = DELAY_WAKE_UP,
	[LAYER_RUN] = DELAY_OTHER,
};

struct stretch {
	int64_t start_ns, end_ns;
};

struct edge {
	int64_t ns;
	int change;
	enum layer layer;
	const struct event *rival;
};

struct marks {
	const struct trace *trace;
	const struct event *run;
	const struct event **nearby; /* all that overlaps the run, but steps */
	size_t nearby_count;
	struct edge *edges;
	size_t count, room;
	int err;
};

static struct stretch whole(const struct event *event)
{
	return (struct stretch){ event->start_ns, event->end_ns };
}

static struct stretch within(struct stretch stretch, const struct event *event)
{
	return (struct stretch){ MAX(stretch.start_ns, event->start_ns),
				 MIN(stretch.end_ns, event->end_ns) };
}

static void mark(struct marks *marks, enum layer layer, struct stretch stretch,
		 const struct event *rival)
{
	stretch = within(stretch, marks->run);
	if (stretch.start_ns >= stretch.end_ns)
		return;
	if (marks->count == marks->room) {
		size_t room = 2 * marks->room + 64;
		struct edge *edges = reallocarray(marks->edges, room, sizeof(*edges));

		if (!edges) {
			marks->err = fail_no_memory();
			return;
		}
		marks->edges = edges;
		marks->room = room;
	}
	marks->edges[marks->count++] = (struct edge){ stretch.start_ns, 1, layer, rival };
	marks->edges[marks->count++] = (struct edge){ stretch.end_ns, -1, layer };
}

/* Processes share the kernel's engines. Only the jobs of one process take turns on the rest. */
static bool competes(const struct event *other, const struct event *work)
{
	if (other->kind != work->kind || other->device != work->device)
		return false;
	return is_claim(work) ? other->claim.engine == work->claim.engine : other->pid == work->pid;
}

static void mark_rivals(struct marks *marks, const struct event *work, int64_t ready_ns)
{
	struct stretch wait = { ready_ns, work->start_ns };

	for (size_t i = 0; i < marks->nearby_count; i++) {
		const struct event *other = marks->nearby[i];

		if (competes(other, work))
			mark(marks, LAYER_RIVAL, within(wait, other), other);
	}
}

static void mark_waits_for_core(struct marks *marks, int32_t tid, struct stretch stretch)
{
	for (size_t i = 0; i < marks->nearby_count; i++) {
		const struct event *other = marks->nearby[i];

		if (other->kind == EVENT_RUNNABLE && other->tid == tid)
			mark(marks, LAYER_NO_CORE, within(stretch, other), other);
	}
}

/* The job could do nothing for @claim before @free_ns, when the claim before it ended. */
static void mark_claim(struct marks *marks, const struct event *claim, int64_t free_ns)
{
	int64_t ready_ns = claim->claim.ready_ns ?: claim->start_ns;
	int64_t submit_ns = claim->claim.submit_ns ?: ready_ns;
	struct stretch before = { free_ns, claim->start_ns };

	for (size_t i = 0; i < marks->nearby_count; i++) {
		const struct event *other = marks->nearby[i];

		if (other->kind == EVENT_RESUME && other->device == claim->device)
			mark(marks, LAYER_RESUME, within(before, other), NULL);
	}
	mark(marks, LAYER_FENCE, (struct stretch){ MAX(submit_ns, free_ns), ready_ns }, NULL);
	ready_ns = MAX(ready_ns, free_ns);
	mark(marks, LAYER_HAND_OVER, (struct stretch){ ready_ns, claim->start_ns }, NULL);
	mark_rivals(marks, claim, ready_ns);
	mark(marks, LAYER_CLAIM, whole(claim), NULL);
}

static void mark_job(struct marks *marks, const struct group *job)
{
	const struct event *head = job->head;
	int64_t free_ns = job->ready_ns;

	/* The run's own thread is awake, and has other work until it submits. */
	if (head->tid != marks->run->tid)
		mark(marks, LAYER_HAND_OVER, (struct stretch){ free_ns, head->start_ns }, NULL);
	mark_rivals(marks, head, free_ns);
	mark_waits_for_core(marks, head->tid, (struct stretch){ free_ns, head->end_ns });
	for (size_t i = 0; i < job->count; i++) {
		const struct event *event = job->events[i];

		if (event->kind == EVENT_COPY)
			mark(marks, LAYER_WORK, whole(event), NULL);
		if (is_claim(event)) {
			mark_claim(marks, event, free_ns);
			free_ns = event->end_ns;
		}
	}
	if (first_claim(job))
		mark(marks, LAYER_HAND_OVER, (struct stretch){ free_ns, head->end_ns }, NULL);
	else
		mark(marks, LAYER_WORK, whole(head), NULL);
}

static void mark_run(struct marks *marks, const struct run *run)
{
	const struct group *job = run_path_before(run, NULL);
	struct stretch between = whole(marks->run);

	mark(marks, LAYER_RUN, between, NULL);
	for (size_t i = 0; i < run->own.count; i++) {
		const struct event *event = run->own.events[i];

		if (event->kind == EVENT_PLANNING)
			mark(marks, LAYER_PLANNING, whole(event), NULL);
		if (event->kind == EVENT_WAIT) {
			mark(marks, event->gated ? LAYER_FENCE : LAYER_HAND_OVER, whole(event),
			     NULL);
			mark_waits_for_core(marks, event->tid, whole(event));
		}
	}
	if (job && job->head->tid != marks->run->tid)
		mark(marks, LAYER_HAND_OVER, (struct stretch){ job->head->end_ns, between.end_ns },
		     NULL);
	for (; job; job = run_path_before(run, job)) {
		between.start_ns = job->head->end_ns;
		mark_waits_for_core(marks, marks->run->tid, between);
		mark_job(marks, job);
		between.end_ns = job->ready_ns;
	}
	between.start_ns = marks->run->start_ns;
	mark_waits_for_core(marks, marks->run->tid, between);
}

static void blame(const struct trace *trace, struct rival tally[MAX_RIVALS],
		  const struct event *event, int64_t ns, struct rival *worst)
{
	bool on_core = event->kind == EVENT_RUNNABLE;
	int32_t pid = on_core ? event->runnable.other_pid : event->pid;

	for (struct rival *rival = tally; pid && rival < tally + MAX_RIVALS; rival++) {
		if (rival->pid && rival->pid != pid)
			continue;
		*rival = (struct rival){ pid,
					 on_core ? event->name : trace_process_name(trace, pid),
					 rival->ns + ns };
		if (rival->ns > worst->ns)
			*worst = *rival;
		return;
	}
}

static int by_time(const void *left, const void *right)
{
	return COMPARE(((const struct edge *)left)->ns, ((const struct edge *)right)->ns);
}

static void add_up(struct marks *marks, struct delays *delays)
{
	struct rival tallies[DELAY_KINDS][MAX_RIVALS] = { 0 };
	const struct event *rivals[LAYERS] = { 0 };
	int depths[LAYERS] = { 0 };

	qsort(marks->edges, marks->count, sizeof(*marks->edges), by_time);
	for (const struct edge *edge = marks->edges; edge + 1 < marks->edges + marks->count;
	     edge++) {
		int64_t ns = edge[1].ns - edge->ns;
		enum layer top = 0;
		enum delay delay;

		depths[edge->layer] += edge->change;
		rivals[edge->layer] = edge->rival ?: rivals[edge->layer];
		while (top < LAYER_RUN && depths[top] <= 0)
			top++;
		delay = layer_delays[top];
		delays->ns[delay] += ns;
		if (rivals[top])
			blame(marks->trace, tallies[delay], rivals[top], ns,
			      &delays->rivals[delay]);
	}
}

int delays_find(const struct trace *trace, const struct run *run, struct delays *delays)
{
	struct marks marks = { trace, run->own.head, calloc(trace->count, sizeof(void *)) };

	*delays = (struct delays){ 0 };
	if (!marks.nearby)
		return fail_no_memory();
	for (size_t i = 0; i < trace->count && trace->events[i].start_ns < marks.run->end_ns; i++) {
		const struct event *event = &trace->events[i];

		if (event->kind != EVENT_STEP && event->end_ns > marks.run->start_ns)
			marks.nearby[marks.nearby_count++] = event;
	}
	mark_run(&marks, run);
	if (marks.count)
		add_up(&marks, delays);
	free(marks.nearby);
	free(marks.edges);
	return marks.err;
}
