// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "schedule.h"
#include "table.h"
#include "text.h"

int schedule_read(struct schedule *schedule, struct triga_session *session, bool predict)
{
	struct triga_schedule *whole = &schedule->whole;
	int err = predict ? triga_session_predict(session) : 0;

	*schedule = (struct schedule){ { sizeof(*whole) }, .has_times = predict && !err };
	if (err)
		text_complain("warning: no times: ", triga_error());
	err = triga_session_schedule(session, whole);
	if (err)
		return err;
	schedule->jobs = calloc(whole->job_count + 1, sizeof(*schedule->jobs));
	schedule->transfers = calloc(whole->transfer_count + 1, sizeof(*schedule->transfers));
	if (!schedule->jobs || !schedule->transfers)
		return fail_no_memory();
	for (size_t i = 0; i < whole->job_count && !err; i++) {
		schedule->jobs[i].size = sizeof(schedule->jobs[i]);
		err = triga_session_job(session, i, &schedule->jobs[i]);
	}
	for (size_t i = 0; i < whole->transfer_count && !err; i++) {
		schedule->transfers[i].size = sizeof(schedule->transfers[i]);
		err = triga_session_transfer(session, i, &schedule->transfers[i]);
	}
	return err;
}

void schedule_release(struct schedule *schedule)
{
	free(schedule->jobs);
	free(schedule->transfers);
}

static json_t *describe_time(const struct schedule *schedule, double seconds)
{
	return schedule->has_times ? report_real(1e3 * seconds) : json_null();
}

static json_t *describe_job(const struct schedule *schedule, size_t index)
{
	const struct triga_schedule_job *job = &schedule->jobs[index];
	json_t *row = json_object();

	report_set(&row, "job", report_count(index));
	report_set(&row, "device", report_text(job->device));
	report_set(&row, "nodes", report_count(job->step_count));
	report_set(&row, "start_ms", describe_time(schedule, job->start_seconds));
	report_set(&row, "ms", describe_time(schedule, job->seconds));
	return row;
}

static json_t *describe_transfer(const struct schedule *schedule, size_t index)
{
	const struct triga_schedule_transfer *transfer = &schedule->transfers[index];
	json_t *row = json_object();

	report_set(&row, "name", report_text(transfer->name));
	report_set(&row, "bytes", report_count(transfer->bytes));
	report_set(&row, "from_job", report_count(transfer->from_job));
	report_set(&row, "from_device", report_text(schedule->jobs[transfer->from_job].device));
	report_set(&row, "to_job", report_count(transfer->to_job));
	report_set(&row, "to_device", report_text(schedule->jobs[transfer->to_job].device));
	return row;
}

void schedule_describe(const struct schedule *schedule, json_t **report)
{
	json_t *jobs = json_array(), *transfers = json_array();

	for (size_t i = 0; i < schedule->whole.job_count; i++)
		report_append(&jobs, describe_job(schedule, i));
	for (size_t i = 0; i < schedule->whole.transfer_count; i++)
		report_append(&transfers, describe_transfer(schedule, i));
	report_set(report, "choice", report_text(schedule->whole.choice));
	report_set(report, "predicted_ms", describe_time(schedule, schedule->whole.seconds));
	report_set(report, "period_ms", describe_time(schedule, schedule->whole.period_seconds));
	report_set(report, "jobs", jobs);
	report_set(report, "transfers", transfers);
}

void schedule_print(const json_t *report)
{
	static const struct column jobs[] = {
		{ "JOB", "job", CELL_INTEGER },
		{ "DEVICE", "device", CELL_TEXT },
		{ "NODES", "nodes", CELL_INTEGER },
		{ "START, MS", "start_ms", CELL_MS },
		{ "MS", "ms", CELL_MS },
		{ 0 },
	};
	static const struct column transfers[] = {
		{ "TRANSFER", "bytes", CELL_BYTES },
		{ "FROM JOB", "from_job", CELL_INTEGER },
		{ "ON", "from_device", CELL_TEXT },
		{ "TO JOB", "to_job", CELL_INTEGER },
		{ "ON", "to_device", CELL_TEXT },
		{ "TENSOR", "name", CELL_TEXT },
		{ 0 },
	};
	static const struct column totals[] = {
		{ "choice", "choice", CELL_TEXT },
		{ "predicted, ms", "predicted_ms", CELL_MS },
		{ "between frames in flight, ms", "period_ms", CELL_MS },
		{ 0 },
	};

	table_print_section(report, "jobs", jobs);
	table_print_section(report, "transfers", transfers);
	putchar('\n');
	table_print_fields(report, totals);
}
