// SPDX-License-Identifier: MIT
/* The summary of a trace: gathering its parts, and printing them. */
#include "summary.h"
#include "../cli/table.h"
#include "sources.h"

#define MAX_PATH_ROWS 20

/* The median run of the session whose runs took the most time; NULL if there is no run. */
static const struct run *find_typical(const struct runs *runs)
{
	const struct run *typical = NULL;
	int64_t most_ns = -1, session_ns = 0;

	for (const struct run *run = runs->runs; run < runs->runs + runs->count; run++) {
		if (run > runs->runs && run->median != run[-1].median)
			session_ns = 0;
		session_ns += length_of(run->own.head);
		if (session_ns > most_ns) {
			most_ns = session_ns;
			typical = run->median;
		}
	}
	return typical;
}

static json_t *describe_job(const struct run *run, const struct group *job)
{
	json_t *row = json_object();

	report_set(&row, "name", report_text(job->head->name));
	report_set(&row, "device", report_text(job->head->device));
	report_set(&row, "start_ms", report_ms(job_start_ns(job) - run->own.head->start_ns));
	report_set(&row, "wait_ms", report_ms(job_start_ns(job) - job->ready_ns));
	report_set(&row, "ms", report_ms(job->head->end_ns - job_start_ns(job)));
	return row;
}

static json_t *describe_path(const struct run *run)
{
	const struct event *head = run->own.head;
	json_t *path = json_pack("{s:i}", "pid", head->pid), *rows = json_array();
	const struct group *job = NULL;
	size_t length = 0;

	while ((job = run_path_before(run, job)))
		length++;
	for (size_t place = length; (job = run_path_before(run, job)); place--) {
		if (place <= MAX_PATH_ROWS &&
		    json_array_insert_new(rows, 0, describe_job(run, job)))
			report_append(&rows, NULL);
	}
	report_set(&path, "run", report_count(head->run));
	report_set(&path, "ms", report_ms(length_of(head)));
	report_set(&path, "job_count", report_count(run->job_count));
	report_set(&path, "length", report_count(length));
	report_set(&path, "jobs", rows);
	return path;
}

json_t *summary_report(const struct trace *trace)
{
	json_t *report = NULL;
	struct runs runs;

	if (!runs_gather(trace, &runs)) {
		const struct run *typical = find_typical(&runs);

		report = json_object();
		report_set(&report, "runs", report_count(runs.count));
		summary_add_load(&report, &runs);
		summary_add_ops(&report, &runs);
		summary_add_slow_runs(&report, &runs);
		if (typical)
			report_set(&report, "critical_path", describe_path(typical));
	}
	runs_release(&runs);
	report_set(&report, "lost",
		   json_sprintf("%llu in the library, %llu in the kernel, %llu for want of room",
				(unsigned long long)trace->lost.library,
				(unsigned long long)trace->lost.kernel,
				(unsigned long long)trace->lost.no_room));
	report_set(&report, "kernel",
		   trace->missing ? json_sprintf("missing: %s", trace->missing) :
				    json_string("recorded"));
	return report;
}

static void print_path(const json_t *path)
{
	static const struct column columns[] = {
		{ "START_MS", "start_ms", CELL_MS },
		{ "WAIT_MS", "wait_ms", CELL_MS },
		{ "MS", "ms", CELL_MS },
		{ "DEVICE", "device", CELL_TEXT },
		{ "JOB", "name", CELL_TEXT },
		{ 0 },
	};
	double length = report_number(path, "length");

	if (!length)
		return;
	printf("\nCritical path of median run %.0f of process %.0f, ", report_number(path, "run"),
	       report_number(path, "pid"));
	printf("%.3f ms: %.0f of its %.0f jobs\n", report_number(path, "ms"), length,
	       report_number(path, "job_count"));
	table_print(json_object_get(path, "jobs"), columns);
	if (length > MAX_PATH_ROWS)
		printf("and %.0f more\n", length - MAX_PATH_ROWS);
}

static void print_slow_runs(const json_t *report)
{
	static const struct column columns[] = {
		{ "PID", "pid", CELL_INTEGER },
		{ "RUN", "run", CELL_INTEGER },
		{ "TOTAL", "ms", CELL_MS },
		{ "DEPENDENCY", "dependency_ms", CELL_MS },
		{ "QUEUE", "queue_ms", CELL_MS },
		{ "RESUME", "resume_ms", CELL_MS },
		{ "DEVICE", "device_ms", CELL_MS },
		{ "WAKE-UP", "wake_up_ms", CELL_MS },
		{ "RE-PLANNING", "replanning_ms", CELL_MS },
		{ "OTHER", "other_ms", CELL_MS },
		{ "CAUSE", "cause", CELL_TEXT },
		{ "IN THE WAY", "in_the_way", CELL_TEXT },
		{ 0 },
	};
	const json_t *rows = json_object_get(report, "slow_runs");

	if (!json_array_size(rows))
		return;
	printf("\nSlow runs, in ms: the slowest %zu of %.0f\n", json_array_size(rows),
	       report_number(report, "slow_count"));
	table_print(rows, columns);
}

static void print_summary(const json_t *report)
{
	static const struct column fields[] = {
		{ "runs", "runs", CELL_INTEGER },
		{ "slow runs", "slow_count", CELL_INTEGER },
		{ "span (ms)", "span_ms", CELL_MS },
		{ "overlap", "overlap", CELL_PERCENT },
		{ "lost events", "lost", CELL_TEXT },
		{ "kernel events", "kernel", CELL_TEXT },
		{ 0 },
	};
	static const struct column devices[] = {
		{ "DEVICE", "name", CELL_TEXT },
		{ "JOBS", "jobs", CELL_INTEGER },
		{ "BUSY", "busy", CELL_PERCENT },
		{ "BUSY_MS", "busy_ms", CELL_MS },
		{ "WAIT_P50_MS", "wait_p50_ms", CELL_MS },
		{ "P90", "wait_p90_ms", CELL_MS },
		{ "P99", "wait_p99_ms", CELL_MS },
		{ "MAX", "wait_max_ms", CELL_MS },
		{ 0 },
	};
	static const struct column ops[] = {
		{ "TOTAL_MS", "total_ms", CELL_MS },
		{ "MEAN_MS", "mean_ms", CELL_MS },
		{ "CALLS", "calls", CELL_INTEGER },
		{ "DEVICE", "device", CELL_TEXT },
		{ "TYPE", "type", CELL_TEXT },
		{ "SLOWEST OPS", "name", CELL_TEXT },
		{ 0 },
	};

	table_print_fields(report, fields);
	table_print_section(report, "devices", devices);
	print_path(json_object_get(report, "critical_path"));
	table_print_section(report, "ops", ops);
	print_slow_runs(report);
}

int summary_print(const struct trace *trace)
{
	return report_print(summary_report(trace), false, print_summary);
}
