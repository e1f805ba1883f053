// SPDX-License-Identifier: MIT
/* When the ring is full its older half leaves it, and only what touches a window is kept. */
#include <stdio.h>

#include "../cli/text.h"
#include "trigger.h"

#define MARGIN_NS SECOND_NS
#define RING_EVENTS (1 << 18)

static void announce(const struct event *run)
{
	char message[128];

	snprintf(message, sizeof(message), "a run of process %d took %.1f ms, and is kept",
		 run->pid, (double)(run->end_ns - run->start_ns) / MS_NS);
	text_complain("", message);
}

static void open_window(struct trigger *trigger, const struct event *run)
{
	struct window window = { run->start_ns - MARGIN_NS, run->end_ns + MARGIN_NS };
	struct window *last = trigger->windows + trigger->window_count;

	if (!trigger->window_count ||
	    (trigger->window_count < MAX_WINDOWS && last[-1].end_ns < window.start_ns)) {
		trigger->windows[trigger->window_count++] = window;
		announce(run);
		return;
	}
	last--;
	last->start_ns = window.start_ns < last->start_ns ? window.start_ns : last->start_ns;
	last->end_ns = window.end_ns > last->end_ns ? window.end_ns : last->end_ns;
}

static bool is_wanted(const struct trigger *trigger, const struct event *event)
{
	size_t count = trigger->window_count;

	for (; count && trigger->windows[count - 1].end_ns >= event->start_ns; count--) {
		if (trigger->windows[count - 1].start_ns <= event->end_ns)
			return true;
	}
	return false;
}

static void settle(struct trigger *trigger, struct trace *trace, size_t end)
{
	struct event *events = trace->events;

	for (size_t i = trigger->kept; i < end; i++) {
		if (is_wanted(trigger, &events[i]))
			events[trigger->kept++] = events[i];
	}
	memmove(events + trigger->kept, events + end, (trace->count - end) * sizeof(*events));
	trace->count -= end - trigger->kept;
}

void trigger_update(struct trigger *trigger, struct trace *trace, bool last)
{
	for (size_t i = trigger->examined; i < trace->count; i++) {
		const struct event *event = &trace->events[i];

		if (event->kind == EVENT_RUN && event->end_ns - event->start_ns > trace->slow_ns)
			open_window(trigger, event);
	}
	if (last && trace->count)
		settle(trigger, trace, trace->count);
	else if (trace->count - trigger->kept >= RING_EVENTS)
		settle(trigger, trace, trace->count - RING_EVENTS / 2);
	trigger->examined = trace->count;
}
