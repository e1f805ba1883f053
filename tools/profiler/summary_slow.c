// SPDX-License-Identifier: MIT
/* Which runs were slow, and why. */
#include <stdlib.h>

#include "delays.h"
#include "summary.h"

#define MAX_ROWS 20
#define TIMES_THE_MEDIAN 2

static const struct {
	const char *name, *key;
} parts[DELAY_KINDS] = {
	[DELAY_DEPENDENCY] = { "dependency", "dependency_ms" },
	[DELAY_QUEUE] = { "queue", "queue_ms" },
	[DELAY_RESUME] = { "resume", "resume_ms" },
	[DELAY_DEVICE] = { "device", "device_ms" },
	[DELAY_WAKE_UP] = { "wake-up", "wake_up_ms" },
	[DELAY_REPLANNING] = { "re-planning", "replanning_ms" },
	[DELAY_OTHER] = { "other", "other_ms" },
};

static bool is_slow(const struct trace *trace, const struct run *run)
{
	return length_of(run->own.head) >
	       (trace->slow_ns ?: TIMES_THE_MEDIAN * length_of(run->median->own.head));
}

/* The largest part of a slow run may be just as large in the others. */
static enum delay find_cause(const struct delays *slow, const struct delays *usual)
{
	enum delay cause = 0;

	for (enum delay delay = 0; delay < DELAY_KINDS; delay++) {
		if (slow->ns[delay] - usual->ns[delay] > slow->ns[cause] - usual->ns[cause])
			cause = delay;
	}
	return cause;
}

static void add_rival(json_t **row, const struct rival *rival)
{
	char text[128];

	if (!rival->pid)
		return;
	snprintf(text, sizeof(text), "%.100s (%d)", rival->name, rival->pid);
	report_set(row, "in_the_way", report_text(text));
}

static json_t *describe(const struct trace *trace, const struct run *run)
{
	const struct event *head = run->own.head;
	struct delays slow, usual = { 0 };
	enum delay cause;
	json_t *row;

	if (delays_find(trace, run, &slow) ||
	    (!is_slow(trace, run->median) && delays_find(trace, run->median, &usual)))
		return NULL;
	cause = find_cause(&slow, &usual);
	row = json_pack("{s:i,s:s}", "pid", head->pid, "cause", parts[cause].name);
	report_set(&row, "run", report_count(head->run));
	report_set(&row, "ms", report_ms(length_of(head)));
	for (enum delay delay = 0; delay < DELAY_KINDS; delay++)
		report_set(&row, parts[delay].key, report_ms(slow.ns[delay]));
	add_rival(&row, &slow.rivals[cause == DELAY_WAKE_UP ? cause : DELAY_QUEUE]);
	return row;
}

static int by_falling_length(const void *left, const void *right)
{
	const struct event *a = ((const struct run *)left)->own.head;
	const struct event *b = ((const struct run *)right)->own.head;

	return COMPARE(length_of(b), length_of(a)) ?: COMPARE(a, b);
}

void summary_add_slow_runs(json_t **report, const struct runs *runs)
{
	struct run *slow = calloc(runs->count + 1, sizeof(*slow));
	json_t *rows = NULL;
	size_t count = 0;

	if (slow) {
		for (size_t i = 0; i < runs->count; i++) {
			if (is_slow(runs->trace, &runs->runs[i]))
				slow[count++] = runs->runs[i];
		}
		qsort(slow, count, sizeof(*slow), by_falling_length);
		rows = json_array();
	}
	for (size_t i = 0; i < count && i < MAX_ROWS; i++)
		report_append(&rows, describe(runs->trace, &slow[i]));
	report_set(report, "slow_count", report_count(count));
	report_set(report, "slow_runs", rows);
	free(slow);
}
