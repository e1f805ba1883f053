// SPDX-License-Identifier: MIT
/* The ops that took the most time. */
#include <stdlib.h>

#include "summary.h"

#define MAX_ROWS 10

struct op {
	const char *name, *type, *device;
	int64_t ns;
	size_t calls;
};

static int by_identity(const void *left, const void *right)
{
	const struct op *a = left, *b = right;

	return strcmp(a->name, b->name) ?: strcmp(a->device, b->device) ?: strcmp(a->type, b->type);
}

static int by_falling_time(const void *left, const void *right)
{
	const struct op *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: by_identity(a, b);
}

/* Of a device that does not time its ops, the smallest parts that have times. */
static size_t add_job(struct op *ops, const struct group *job)
{
	const struct event *finest = group_find(job, EVENT_STEP) ?: first_claim(job) ?: job->head;
	size_t count = 0;

	for (size_t i = 0; i < job->count; i++) {
		const struct event *event = job->events[i];

		if (event->kind == finest->kind)
			ops[count++] =
				(struct op){ event->name,
					     event->kind == EVENT_STEP ? event->step.type : "",
					     job->head->device, length_of(event), 1 };
	}
	return count;
}

static size_t add_up(struct op *ops, size_t count)
{
	size_t kept = 0;

	qsort(ops, count, sizeof(*ops), by_identity);
	for (size_t i = 0; i < count; i++) {
		if (!kept || by_identity(&ops[kept - 1], &ops[i])) {
			ops[kept++] = ops[i];
			continue;
		}
		ops[kept - 1].ns += ops[i].ns;
		ops[kept - 1].calls++;
	}
	return kept;
}

static json_t *describe(const struct op *op)
{
	json_t *row = json_object();

	report_set(&row, "name", report_text(op->name));
	report_set(&row, "type", report_text(op->type));
	report_set(&row, "device", report_text(op->device));
	report_set(&row, "calls", report_count(op->calls));
	report_set(&row, "mean_ms", report_ms(op->ns / (int64_t)op->calls));
	report_set(&row, "total_ms", report_ms(op->ns));
	return row;
}

void summary_add_ops(json_t **report, const struct runs *runs)
{
	struct op *ops = calloc(runs->trace->count + 1, sizeof(*ops));
	json_t *rows = NULL;
	size_t count = 0;

	if (ops) {
		for (size_t i = 0; i < runs->job_count; i++)
			count += add_job(ops + count, &runs->jobs[i]);
		count = add_up(ops, count);
		qsort(ops, count, sizeof(*ops), by_falling_time);
		rows = json_array();
	}
	for (size_t i = 0; i < count && i < MAX_ROWS; i++)
		report_append(&rows, describe(&ops[i]));
	report_set(report, "ops", rows);
	free(ops);
}
