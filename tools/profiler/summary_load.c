// SPDX-License-Identifier: MIT
/* How busy each device was, how long its work waited, and how much devices worked at once. */
#include <stdlib.h>
#include <sys/param.h>

#include "summary.h"

#define NO_WAIT (-1)

/* A stretch of work. That of a kernel's device is there once more, under the library's name. */
struct work {
	const char *device;
	int engine; /* -1 for a library's device */
	bool begins_job;
	int64_t start_ns, end_ns, wait_ns;
};

struct edge {
	int64_t ns;
	int change;
};

struct load {
	struct work *works;
	size_t count;
	int64_t first_ns, last_ns;
	int64_t *waits;
	struct edge *edges; /* of the times when a library's device was busy */
	size_t edge_count;
};

static void add_job(struct load *load, const struct group *job)
{
	const struct event *head = job->head, *first = first_claim(job) ?: head;
	int64_t wait_ns = first->start_ns - job->ready_ns;

	for (size_t i = 0; i < job->count; i++) {
		const struct event *event = job->events[i];

		if (event == first || is_claim(event))
			load->works[load->count++] =
				(struct work){ head->device,   -1,
					       event == first, event->start_ns,
					       event->end_ns,  event == first ? wait_ns : NO_WAIT };
	}
}

static void add_claim(struct load *load, const struct event *event)
{
	int64_t ready_ns = event->claim.ready_ns;

	load->works[load->count++] =
		(struct work){ event->device, (int)event->claim.engine,
			       true,	      event->start_ns,
			       event->end_ns, ready_ns ? event->start_ns - ready_ns : NO_WAIT };
}

static void find_span(struct load *load, const struct runs *runs)
{
	load->first_ns = INT64_MAX;
	for (size_t i = 0; i < (runs->count ?: load->count); i++) {
		const struct event *run = runs->count ? runs->runs[i].own.head : NULL;

		load->first_ns = MIN(load->first_ns, run ? run->start_ns : load->works[i].start_ns);
		load->last_ns = MAX(load->last_ns, run ? run->end_ns : load->works[i].end_ns);
	}
	load->first_ns = MIN(load->first_ns, load->last_ns);
}

static int compare_devices(const struct work *a, const struct work *b)
{
	return COMPARE(a->engine >= 0, b->engine >= 0) ?:
		       strcmp(a->device, b->device)    ?:
							 COMPARE(a->engine, b->engine);
}

static int by_device_then_start(const void *left, const void *right)
{
	const struct work *a = left, *b = right;

	return compare_devices(a, b) ?: COMPARE(a->start_ns, b->start_ns);
}

/* Also for edges, which start with their time. */
static int by_ns(const void *left, const void *right)
{
	return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static int64_t add_busy_time(struct load *load, const struct work *works, size_t count)
{
	int64_t busy_ns = 0, reached_ns = load->first_ns;

	for (const struct work *work = works; work < works + count; work++) {
		int64_t start_ns = MAX(work->start_ns, reached_ns);
		int64_t end_ns = MIN(work->end_ns, load->last_ns);

		if (end_ns <= start_ns)
			continue;
		busy_ns += end_ns - start_ns;
		reached_ns = end_ns;
		if (work->engine < 0) {
			load->edges[load->edge_count++] = (struct edge){ start_ns, 1 };
			load->edges[load->edge_count++] = (struct edge){ end_ns, -1 };
		}
	}
	return busy_ns;
}

static json_t *describe_device(struct load *load, const struct work *works, size_t count)
{
	static const struct {
		const char *key;
		size_t percent;
	} ranks[] = { { "wait_p50_ms", 50 },
		      { "wait_p90_ms", 90 },
		      { "wait_p99_ms", 99 },
		      { "wait_max_ms", 100 } };
	int64_t busy_ns = add_busy_time(load, works, count);
	json_t *row = json_object();
	size_t jobs = 0, waits = 0;

	for (const struct work *work = works; work < works + count; work++) {
		jobs += work->begins_job;
		if (work->wait_ns >= 0)
			load->waits[waits++] = work->wait_ns;
	}
	qsort(load->waits, waits, sizeof(*load->waits), by_ns);
	report_set(&row, "name",
		   works->engine < 0 ? report_text(works->device) :
				       json_sprintf("%s/%d", works->device, works->engine));
	report_set(&row, "jobs", report_count(jobs));
	report_set(&row, "busy_ms", report_ms(busy_ns));
	report_set(&row, "busy", report_real((double)busy_ns / (load->last_ns - load->first_ns)));
	for (size_t i = 0; waits && i < ARRAY_SIZE(ranks); i++)
		report_set(&row, ranks[i].key,
			   report_ms(load->waits[(waits * ranks[i].percent - 1) / 100]));
	return row;
}

static json_t *list_devices(struct load *load)
{
	json_t *rows = json_array();

	qsort(load->works, load->count, sizeof(*load->works), by_device_then_start);
	for (size_t first = 0, end = 0; first < load->count; first = end) {
		while (end < load->count &&
		       !compare_devices(load->works + first, load->works + end))
			end++;
		report_append(&rows, describe_device(load, load->works + first, end - first));
	}
	return rows;
}

static double find_overlap(struct load *load)
{
	int64_t any_ns = 0, several_ns = 0;
	int busy = 0;

	qsort(load->edges, load->edge_count, sizeof(*load->edges), by_ns);
	for (size_t i = 0; i + 1 < load->edge_count; i++) {
		int64_t ns = load->edges[i + 1].ns - load->edges[i].ns;

		busy += load->edges[i].change;
		any_ns += busy > 0 ? ns : 0;
		several_ns += busy > 1 ? ns : 0;
	}
	return any_ns ? (double)several_ns / (double)any_ns : 0;
}

void summary_add_load(json_t **report, const struct runs *runs)
{
	const struct trace *trace = runs->trace;
	size_t room = trace->count + 1;
	struct load load = { .works = calloc(2 * room, sizeof(*load.works)),
			     .waits = calloc(room, sizeof(*load.waits)),
			     .edges = calloc(2 * room, sizeof(*load.edges)) };
	json_t *devices = NULL;

	if (load.works && load.waits && load.edges) {
		for (size_t i = 0; i < runs->job_count; i++)
			add_job(&load, &runs->jobs[i]);
		for (size_t i = 0; i < trace->count; i++) {
			if (is_claim(&trace->events[i]))
				add_claim(&load, &trace->events[i]);
		}
		find_span(&load, runs);
		devices = list_devices(&load);
		report_set(report, "span_ms", report_ms(load.last_ns - load.first_ns));
		report_set(report, "overlap", report_real(find_overlap(&load)));
	}
	report_set(report, "devices", devices);
	free(load.works);
	free(load.waits);
	free(load.edges);
}
