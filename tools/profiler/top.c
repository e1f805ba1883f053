// SPDX-License-Identifier: MIT
/* triga top: who uses the kernel module's devices, and how much. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "../cli/args.h"
#include "../cli/table.h"
#include "fdinfo.h"
#include "node.h"

#define DEFAULT_INTERVAL_MS 1000
#define CLEAR_SCREEN "\033[H\033[J"

/* Leaves in each client what it has used since @before. */
static void subtract(struct client *uses, size_t count, const struct clients *before)
{
	for (struct client *use = uses; use < uses + count; use++) {
		const struct client *old = clients_find(before, use->id);

		use->busy_ns -= old && old->busy_ns <= use->busy_ns ? old->busy_ns : 0;
		use->jobs -= old ? old->jobs : 0;
	}
}

/* Adds up the uses of each process on each device, and returns how many are left. */
static size_t merge(struct client *uses, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		struct client *sum = uses;

		while (sum < uses + kept &&
		       (sum->device != uses[i].device || sum->pid != uses[i].pid))
			sum++;
		if (sum == uses + kept) {
			uses[kept++] = uses[i];
			continue;
		}
		sum->busy_ns += uses[i].busy_ns;
		sum->jobs += uses[i].jobs;
		sum->unfinished += uses[i].unfinished;
		sum->bytes += uses[i].bytes;
	}
	return kept;
}

static int by_device_then_load(const void *left, const void *right)
{
	const struct client *a = left, *b = right;

	if (a->device != b->device)
		return a->device < b->device ? -1 : 1;
	if (a->busy_ns != b->busy_ns)
		return a->busy_ns > b->busy_ns ? -1 : 1;
	return a->pid - b->pid;
}

static json_t *driver_name(uint32_t device)
{
	char path[64], target[PATH_MAX] = { 0 };

	snprintf(path, sizeof(path), "/sys/class/%s/%s%u/device/driver",
		 device < FIRST_RENDER_NODE ? "accel" : "drm", node_prefix(device), device);
	return report_text(readlink(path, target, sizeof(target) - 1) > 0 ? basename(target) : "?");
}

static json_t *process_name(pid_t pid)
{
	char path[32], name[64] = "?";
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/comm", pid);
	file = fopen(path, "re");
	if (file && fgets(name, sizeof(name), file))
		name[strcspn(name, "\n")] = '\0';
	if (file)
		fclose(file);
	return report_text(name);
}

static json_t *describe(const struct client *use, double ms)
{
	json_t *row = json_object();

	report_set(&row, "device", json_sprintf("%s%u", node_prefix(use->device), use->device));
	if (use->pid) {
		report_set(&row, "pid", report_count(use->pid));
		report_set(&row, "name", process_name(use->pid));
	} else {
		report_set(&row, "driver", driver_name(use->device));
		report_set(&row, "engines", report_count(use->engines));
	}
	report_set(&row, "load", report_real(fmin(1, use->busy_ns / (ms * 1e6 * use->engines))));
	report_set(&row, "jobs", report_count(use->jobs));
	report_set(&row, "unfinished", report_count(use->unfinished));
	report_set(&row, "memory_bytes", report_count(use->bytes));
	return row;
}

static json_t *list(struct client *uses, size_t count, double ms)
{
	json_t *rows = json_array();

	qsort(uses, count, sizeof(*uses), by_device_then_load);
	for (size_t i = 0; i < count; i++) {
		if (uses[i].pid != getpid())
			report_append(&rows, describe(&uses[i], ms));
	}
	return rows;
}

static json_t *compare(const struct clients *before, const struct clients *now)
{
	struct client *uses = calloc(now->count, sizeof(*uses));
	double ms = now->at_ms - before->at_ms;
	json_t *report, *processes;
	size_t count;

	if (!uses)
		return NULL;
	memcpy(uses, now->items, now->count * sizeof(*uses));
	subtract(uses, now->count, before);
	count = merge(uses, now->count);
	processes = list(uses, count, ms);
	for (size_t i = 0; i < count; i++)
		uses[i].pid = 0;
	report = json_pack("{s:f}", "interval_ms", ms);
	report_set(&report, "devices", list(uses, merge(uses, count), ms));
	report_set(&report, "processes", processes);
	free(uses);
	return report;
}

static void print_sample(const json_t *report)
{
	static const struct column devices[] = {
		{ "DEVICE", "device", CELL_TEXT },
		{ "DRIVER", "driver", CELL_TEXT },
		{ "ENGINES", "engines", CELL_INTEGER },
		{ "LOAD", "load", CELL_PERCENT },
		{ "JOBS", "jobs", CELL_INTEGER },
		{ "UNFINISHED", "unfinished", CELL_INTEGER },
		{ "MEMORY", "memory_bytes", CELL_BYTES },
		{ 0 },
	};
	static const struct column processes[] = {
		{ "DEVICE", "device", CELL_TEXT },
		{ "PID", "pid", CELL_INTEGER },
		{ "NAME", "name", CELL_TEXT },
		{ "LOAD", "load", CELL_PERCENT },
		{ "JOBS", "jobs", CELL_INTEGER },
		{ "UNFINISHED", "unfinished", CELL_INTEGER },
		{ "MEMORY", "memory_bytes", CELL_BYTES },
		{ 0 },
	};

	fputs(isatty(STDOUT_FILENO) ? CLEAR_SCREEN : "\n", stdout);
	table_print(json_object_get(report, "devices"), devices);
	table_print_section(report, "processes", processes);
}

static int watch(const struct args *args)
{
	uint32_t ms = args->interval_ms ?: DEFAULT_INTERVAL_MS;
	const struct timespec interval = { ms / 1000, ms % 1000 * 1000000L };
	struct clients before, now;
	int err = clients_sample(&before);

	for (uint32_t shown = 0; !err && (!args->samples || shown < args->samples); shown++) {
		nanosleep(&interval, NULL);
		err = clients_sample(&now);
		if (!err)
			err = report_print(compare(&before, &now), args->json, print_sample);
		if (!err && fflush(stdout))
			err = fail_on_path("standard output", "write");
		free(before.items);
		before = now;
	}
	free(before.items);
	return err;
}

const struct command top_command = {
	.name = "top",
	.synopsis = "[--interval-ms N] [--samples N] [--json]",
	.summary = "watch the load, jobs and memory of the kernel module's devices",
	.details = "Shows each device of triga.ko and each process that has it open, until\n"
		   "Ctrl-C. LOAD and JOBS are those of the last interval. Only root sees the\n"
		   "processes of other users.\n",
	.examples = "  triga top --samples 10\n"
		    "  triga top --samples 1 --interval-ms 200 --json\n",
	.flags = FLAGS_TOP | FLAGS_JSON,
	.run = watch,
};
