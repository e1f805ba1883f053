/* SPDX-License-Identifier: MIT */
/* Timing plans before the session's tensors have data. */
#ifndef TRIGA_RUNTIME_TRIAL_H
#define TRIGA_RUNTIME_TRIAL_H

#include "runtime/plan.h"

/* The caller sets @plan. The rest is of its best run. */
struct trial {
	struct plan *plan;
	double score; /* the run's seconds, or for throughput the period's */
	double busy[MAX_MIXED]; /* as in its forecast */
	double second; /* the score of its second best run */
	double record; /* the best score of all its trials; 0 before the first */
	int error;
};

/*
 * Run one or two plans of a stage in turns, on zeros, and take the time from @budget_ns.
 * Returns the error of the first that fails.
 */
int trials_run(struct trial *const *trials, size_t count, int64_t *budget_ns);

#endif
