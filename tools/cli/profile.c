// SPDX-License-Identifier: MIT
/* Timing steps. Each keeps its fastest time, the least disturbed. */
#include <math.h>
#include <stdlib.h>

#include "profile.h"
#include "table.h"

struct profile {
	double *best_ms; /* by step; NAN for one without a time of its own */
	size_t count;
};

static void keep_times(const struct triga_session *session, struct profile *profile)
{
	for (size_t i = 0; i < profile->count && i < triga_session_step_count(session); i++) {
		int64_t nanoseconds = triga_step_nanoseconds(triga_session_step(session, i));

		if (nanoseconds >= 0)
			profile->best_ms[i] = fmin(profile->best_ms[i], (double)nanoseconds / 1e6);
	}
}

static void add_rates(json_t **row, double total_ms)
{
	double ms = json_is_number(json_object_get(*row, "ms")) ? report_number(*row, "ms") : NAN;

	report_set(row, "share", report_real(ms / total_ms));
	report_set(row, "gflops_per_s", report_real(report_number(*row, "flops") / ms / 1e6));
}

/* The steps from @first on that run as one. */
static json_t *describe_group(const struct triga_session *session, size_t first)
{
	const struct triga_step *step = triga_session_step(session, first);
	size_t span = triga_step_span(step);
	json_t *group = json_object();
	uint64_t flops = 0;

	for (size_t i = first; i < first + span; i++)
		flops += triga_step_flops(triga_session_step(session, i));
	report_set(&group, "first", report_text(triga_step_name(step)));
	report_set(&group, "last",
		   report_text(triga_step_name(triga_session_step(session, first + span - 1))));
	report_set(&group, "device", report_text(triga_step_device(step)));
	report_set(&group, "nodes", report_count(span));
	report_set(&group, "flops", report_count(flops));
	return group;
}

/* Of the ops that have times of their own. */
static json_t *describe_types(const json_t *ops, double total_ms)
{
	static const char *const sums[] = { "flops", "ms", NULL };
	json_t *timed = ops ? json_array() : NULL;
	json_t *totals, *types;

	for (size_t i = 0; i < json_array_size(ops); i++) {
		if (json_is_number(json_object_get(json_array_get(ops, i), "ms")))
			report_append(&timed, json_incref(json_array_get(ops, i)));
	}
	totals = report_totals(timed, "type", sums, "ms");
	types = totals ? json_array() : NULL;
	for (size_t i = 0; i < json_array_size(totals); i++) {
		json_t *type = json_incref(json_array_get(totals, i));

		add_rates(&type, total_ms);
		report_append(&types, type);
	}
	json_decref(totals);
	json_decref(timed);
	return types;
}

static void append_timed(json_t **rows, json_t *row, double ms, double total_ms)
{
	report_set(&row, "ms", report_real(ms));
	add_rates(&row, total_ms);
	report_append(rows, row);
}

static void add_to_report(const struct triga_session *session, const struct profile *profile,
			  json_t **report)
{
	json_t *groups = json_array();
	json_t *ops = json_array();
	double total_ms = 0;

	for (size_t i = 0; i < profile->count; i++)
		total_ms += isnan(profile->best_ms[i]) ? 0 : profile->best_ms[i];
	for (size_t i = 0; i < profile->count && i < triga_session_step_count(session); i++) {
		const struct triga_step *step = triga_session_step(session, i);
		bool leads_group = triga_step_span(step) > 1;
		double ms = profile->best_ms[i];

		append_timed(&ops, report_step(step), leads_group ? NAN : ms, total_ms);
		if (leads_group)
			append_timed(&groups, describe_group(session, i), ms, total_ms);
	}
	report_set(report, "op_types", describe_types(ops, total_ms));
	report_set(report, "op_groups", groups);
	report_set(report, "ops", ops);
}

int profile_measure(struct triga_session *session, size_t runs, json_t **report)
{
	struct profile profile = { .count = triga_session_step_count(session) };
	int err = 0;

	profile.best_ms = calloc(profile.count + 1, sizeof(*profile.best_ms));
	if (!profile.best_ms)
		return fail_no_memory();
	for (size_t i = 0; i < profile.count; i++)
		profile.best_ms[i] = NAN;
	triga_session_set_timing(session, true);
	for (size_t run = 0; !err && run < runs; run++) {
		err = triga_session_run(session);
		keep_times(session, &profile);
	}
	triga_session_set_timing(session, false);
	if (!err)
		add_to_report(session, &profile, report);
	free(profile.best_ms);
	return err;
}

void profile_print(const json_t *report)
{
	static const struct column ops[] = {
		{ "NAME", "name", CELL_TEXT },
		{ "TYPE", "type", CELL_TEXT },
		{ "KERNEL", "kernel", CELL_TEXT },
		{ "OUTPUT", "output_shapes", CELL_SHAPES },
		{ "MS", "ms", CELL_MS },
		{ "SHARE", "share", CELL_PERCENT },
		{ "GFLOP/s", "gflops_per_s", CELL_RATE },
		{ 0 },
	};
	static const struct column types[] = {
		{ "TYPE", "name", CELL_TEXT },
		{ "NODES", "nodes", CELL_INTEGER },
		{ "MS", "ms", CELL_MS },
		{ "SHARE", "share", CELL_PERCENT },
		{ "GFLOP/s", "gflops_per_s", CELL_RATE },
		{ 0 },
	};
	static const struct column groups[] = {
		{ "AS ONE, FROM", "first", CELL_TEXT },
		{ "TO", "last", CELL_TEXT },
		{ "DEVICE", "device", CELL_TEXT },
		{ "NODES", "nodes", CELL_INTEGER },
		{ "MS", "ms", CELL_MS },
		{ "SHARE", "share", CELL_PERCENT },
		{ "GFLOP/s", "gflops_per_s", CELL_RATE },
		{ 0 },
	};

	table_print_section(report, "ops", ops);
	table_print_section(report, "op_groups", groups);
	table_print_section(report, "op_types", types);
}
