/* SPDX-License-Identifier: MIT */
/* A prepared session's jobs, transfers and predicted times. */
#ifndef CLI_SCHEDULE_H
#define CLI_SCHEDULE_H

#include <triga/schedule.h>

#include "report.h"

struct schedule {
	struct triga_schedule whole;
	struct triga_schedule_job *jobs;
	struct triga_schedule_transfer *transfers;
	bool has_times;
};

/* If a device cannot be timed, that is a warning. Release @schedule even after a failure. */
int schedule_read(struct schedule *schedule, struct triga_session *session, bool predict);
void schedule_release(struct schedule *schedule);

/* Add choice, predicted_ms, period_ms, jobs and transfers to @report; and print those. */
void schedule_describe(const struct schedule *schedule, json_t **report);
void schedule_print(const json_t *report);

#endif
