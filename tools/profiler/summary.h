/* SPDX-License-Identifier: MIT */
/* The parts of a trace's summary. Each adds its keys to a report, as report_set() does. */
#ifndef PROFILER_SUMMARY_H
#define PROFILER_SUMMARY_H

#include "../cli/report.h"
#include "runs.h"

/* All that summary_print() shows; NULL without memory. */
json_t *summary_report(const struct trace *trace);

/* span_ms, overlap and devices. */
void summary_add_load(json_t **report, const struct runs *runs);

/* ops. */
void summary_add_ops(json_t **report, const struct runs *runs);

/* slow_count and slow_runs. */
void summary_add_slow_runs(json_t **report, const struct runs *runs);

static inline json_t *report_ms(int64_t ns)
{
	return report_real((double)ns / 1e6);
}

#endif
