// SPDX-License-Identifier: MIT
/* Timing steps from the session's callbacks. Each keeps its fastest time, the least disturbed. */
#include <math.h>
#include <stdlib.h>

#include "profile.h"
#include "table.h"

struct step_time {
	double start_ms;
	double best_ms;
};

struct profile {
	struct step_time *times;
	size_t count;
};

static int before_step(void *user, const struct triga_step *step)
{
	struct profile *profile = user;
	size_t index = triga_step_index(step);

	if (index < profile->count)
		profile->times[index].start_ms = now_ms();
	return 0;
}

static int after_step(void *user, const struct triga_step *step)
{
	double end_ms = now_ms();
	struct profile *profile = user;
	size_t index = triga_step_index(step);

	if (index < profile->count) {
		struct step_time *time = &profile->times[index];

		time->best_ms = fmin(time->best_ms, end_ms - time->start_ms);
	}
	return 0;
}

static void add_rates(json_t **row, double total_ms)
{
	double ms = report_number(*row, "ms");

	report_set(row, "share", report_real(ms / total_ms));
	report_set(row, "gflops_per_s", report_real(report_number(*row, "flops") / ms / 1e6));
}

static json_t *describe_ops(const struct triga_session *session, const struct profile *profile,
			    double total_ms)
{
	json_t *ops = json_array();

	for (size_t i = 0; i < profile->count && i < triga_session_step_count(session); i++) {
		json_t *op = report_step(triga_session_step(session, i));

		report_set(&op, "ms", report_real(profile->times[i].best_ms));
		add_rates(&op, total_ms);
		report_append(&ops, op);
	}
	return ops;
}

static json_t *describe_types(const json_t *ops, double total_ms)
{
	static const char *const sums[] = { "flops", "ms", NULL };
	json_t *totals = report_totals(ops, "type", sums, "ms");
	json_t *types = totals ? json_array() : NULL;

	for (size_t i = 0; i < json_array_size(totals); i++) {
		json_t *type = json_incref(json_array_get(totals, i));

		add_rates(&type, total_ms);
		report_append(&types, type);
	}
	json_decref(totals);
	return types;
}

static void add_to_report(const struct triga_session *session, const struct profile *profile,
			  json_t **report)
{
	double total_ms = 0;
	json_t *ops;

	for (size_t i = 0; i < profile->count; i++)
		total_ms += isnan(profile->times[i].best_ms) ? 0 : profile->times[i].best_ms;
	ops = describe_ops(session, profile, total_ms);
	report_set(report, "op_types", describe_types(ops, total_ms));
	report_set(report, "ops", ops);
}

int profile_measure(struct triga_session *session, size_t runs, json_t **report)
{
	struct profile profile = { .count = triga_session_step_count(session) };
	int err = 0;

	profile.times = calloc(profile.count + 1, sizeof(*profile.times));
	if (!profile.times)
		return fail_no_memory();
	for (size_t i = 0; i < profile.count; i++)
		profile.times[i].best_ms = NAN;
	triga_session_set_callbacks(session, before_step, after_step, &profile);
	for (size_t run = 0; !err && run < runs; run++)
		err = triga_session_run(session);
	triga_session_set_callbacks(session, NULL, NULL, NULL);
	if (!err)
		add_to_report(session, &profile, report);
	free(profile.times);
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

	table_print_section(report, "ops", ops);
	table_print_section(report, "op_types", types);
}
