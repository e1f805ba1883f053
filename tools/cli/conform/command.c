// SPDX-License-Identifier: MIT
/* triga conform: choosing the cases, and reporting on them. */
#include <ctype.h>
#include <stdlib.h>

#include "../table.h"
#include "../text.h"
#include "supervisor.h"

#define DEFAULT_SEED 1
#define DEFAULT_TIMEOUT_S 60
#define RERUN_BYTES 512

/* NAME also means the checks NAME-*, unless a case's number follows. */
static bool is_chosen(const char *name, const char *choice)
{
	size_t length = strcspn(choice, "/");

	return !strncmp(name, choice, length) &&
	       (!name[length] || (name[length] == '-' && !choice[length]));
}

static int choose_cases(const struct args *args, struct tally *tallies)
{
	const char *slash = args->only ? strchr(args->only, '/') : NULL;
	unsigned long index = 0;
	bool any = false;
	char *end;

	if (slash) {
		index = strtoul(slash + 1, &end, 10);
		if (!isdigit((unsigned char)slash[1]) || *end || index >= INT32_MAX)
			return triga_fail(-EINVAL, "--case %s: a number must follow the slash",
					  args->only);
	}
	for (size_t i = 0; i < check_count; i++) {
		if (args->only && !is_chosen(checks[i].name, args->only))
			continue;
		tallies[i].next = index;
		tallies[i].end = slash ? index + 1 : checks[i].cases * args->trials;
		any = true;
	}
	return any ? 0 :
		     triga_fail(-EINVAL, "--case %s: there is no such check; a full run lists them",
				args->only);
}

static json_t *describe_types(uint32_t types)
{
	char text[TABLE_CELL_BYTES] = "";
	char *end = text;

	for (unsigned int type = TRIGA_FLOAT32; type <= TRIGA_BOOL; type++) {
		if (types >> type & 1)
			end = stpcpy(stpcpy(end, end == text ? "" : " "), triga_type_name(type));
	}
	return report_text(text);
}

/* A refusal is "MODEL: NODE: DEVICE declines it: REASON; strict forbids ...". */
static json_t *describe_refusal(const char *message)
{
	static const char lead[] = "declines it: ";
	const char *start = strstr(message, lead);
	char reason[SAMPLE_TEXT_BYTES];
	char *end;

	snprintf(reason, sizeof(reason), "%s", start ? start + strlen(lead) : message);
	end = strstr(reason, "; strict forbids");
	if (end)
		*end = '\0';
	return report_text(reason);
}

static json_t *describe_check(const struct check *check, const struct tally *tally)
{
	return json_pack("{s:s, s:i, s:i, s:i, s:i, s:i, s:o, s:o}", "name", check->name, "passed",
			 tally->passed, "declined", tally->declined, "idle", tally->idle, "failed",
			 tally->failed, "not_run", tally->end - tally->next, "types",
			 describe_types(tally->types), "refusal", describe_refusal(tally->refusal));
}

static json_t *describe_failure(const struct args *args, const struct check *check,
				const struct tally *tally)
{
	char name[64], flags[RERUN_BYTES / 2], rerun[RERUN_BYTES];

	args_spell(args, FLAGS_TUNING, flags, sizeof(flags));
	snprintf(name, sizeof(name), "%s/%u", check->name, tally->failed_case);
	snprintf(rerun, sizeof(rerun), "triga conform %.32s --seed %u --case %s%s", args->operand,
		 args->seed, name, flags);
	return json_pack("{s:s, s:o, s:o, s:o}", "case", name, "message",
			 report_text(tally->failure), "graph", report_text(tally->graph), "rerun",
			 report_text(rerun));
}

static json_int_t total_of(const json_t *rows, const char *key)
{
	json_int_t total = 0;

	for (size_t i = 0; i < json_array_size(rows); i++)
		total += json_integer_value(json_object_get(json_array_get(rows, i), key));
	return total;
}

static const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static json_t *describe(const struct args *args, const struct tally *tallies,
			const struct findings *findings)
{
	static const char *const totals[] = { "passed", "declined", "idle", "failed", "not_run" };
	json_t *report =
		json_pack("{s:o, s:o, s:b, s:i}", "device", report_text(findings->device.name),
			  "version", report_text(findings->device.version), "low_precision",
			  findings->device.flags & TRIGA_DEVICE_LOW_PRECISION, "seed", args->seed);
	json_t *failures = json_array();
	json_t *rows = json_array();

	for (size_t i = 0; i < check_count; i++) {
		if (tallies[i].end)
			report_append(&rows, describe_check(&checks[i], &tallies[i]));
		if (tallies[i].failed)
			report_append(&failures, describe_failure(args, &checks[i], &tallies[i]));
	}
	for (size_t i = 0; i < ARRAY_SIZE(totals); i++)
		report_set(&report, totals[i], json_integer(total_of(rows, totals[i])));
	report_set(&report, "conforms",
		   json_boolean(!findings->fault[0] && !total_of(rows, "failed") &&
				total_of(rows, "passed")));
	report_set(&report, "checks", rows);
	report_set(&report, "failures", failures);
	return report;
}

static void print_failure(const json_t *failure)
{
	printf("\nFAILED %s: ", text_of(failure, "case"));
	text_print(stdout, text_of(failure, "message"));
	printf("\n  graph: %s\n  rerun: %s\n", text_of(failure, "graph"),
	       text_of(failure, "rerun"));
}

static void print_report(const json_t *report)
{
	static const struct column columns[] = {
		{ "CHECK", "name", CELL_TEXT },
		{ "PASSED", "passed", CELL_INTEGER },
		{ "DECLINED", "declined", CELL_INTEGER },
		{ "IDLE", "idle", CELL_INTEGER },
		{ "FAILED", "failed", CELL_INTEGER },
		{ "TYPES PASSED", "types", CELL_TEXT },
		{ "FIRST REFUSAL", "refusal", CELL_TEXT },
		{ 0 },
	};
	const json_t *failures = json_object_get(report, "failures");

	table_print(json_object_get(report, "checks"), columns);
	for (size_t i = 0; i < json_array_size(failures); i++)
		print_failure(json_array_get(failures, i));
	printf("\n%s, seed %.0f: ", text_of(report, "device"), report_number(report, "seed"));
	printf("%.0f passed, %.0f declined, %.0f idle, %.0f failed, %.0f not run\n",
	       report_number(report, "passed"), report_number(report, "declined"),
	       report_number(report, "idle"), report_number(report, "failed"),
	       report_number(report, "not_run"));
}

static int conclude(const json_t *report, const struct findings *findings)
{
	const json_t *first = json_array_get(json_object_get(report, "failures"), 0);

	if (first)
		return triga_fail(-EPROTO, "%s does not conform: case %s: %s; to run it alone: %s",
				  findings->device.name, text_of(first, "case"),
				  text_of(first, "message"), text_of(first, "rerun"));
	if (findings->fault[0])
		return triga_fail(-EPROTO, "%s", findings->fault);
	if (!report_number(report, "passed"))
		return triga_fail(-EOPNOTSUPP, "%s took none of the cases, so nothing was tested",
				  findings->device.name);
	return 0;
}

static int present(const struct args *args, const struct tally *tallies,
		   const struct findings *findings)
{
	json_t *report;
	int err;

	if (!findings->device.size)
		return triga_fail(-ENODEV, "%s", findings->fault);
	report = describe(args, tallies, findings);
	err = report_print(json_incref(report), args->json, print_report);
	fflush(stdout);
	if (!err)
		err = conclude(report, findings);
	json_decref(report);
	return err;
}

static int conform(const struct args *given)
{
	struct tally *tallies = calloc(check_count, sizeof(*tallies));
	struct findings findings;
	struct args args = *given;
	int err;

	if (!tallies)
		return fail_no_memory();
	args.seed = args.seed ? args.seed : DEFAULT_SEED;
	args.trials = args.trials ? args.trials : 1;
	args.timeout_s = args.timeout_s ? args.timeout_s : DEFAULT_TIMEOUT_S;
	err = choose_cases(&args, tallies);
	if (!err)
		err = supervise(&args, tallies, &findings);
	if (!err)
		err = present(&args, tallies, &findings);
	free(tallies);
	return err;
}

const struct command conform_command = {
	.name = "conform",
	.synopsis = "DEVICE [--trials N] [--seed N] [--case NAME[/N]] [--json]",
	.summary = "test a device against the reference",
	.details = "Tests all that DEVICE claims: ops and graphs of random shapes against the\n"
		   "reference, then memory, fences, failure and the cache. It fails if a case\n"
		   "does, or if DEVICE declines them all.\n",
	.examples = "  triga conform cpu --case softmax\n"
		    "  triga conform my-npu --trials 20 --seed 7\n"
		    "  triga conform my-npu --case conv/12\n",
	.flags = FLAGS_CONFORM | FLAGS_JSON | FLAGS_TUNING,
	.operand = "DEVICE",
	.run = conform,
};
