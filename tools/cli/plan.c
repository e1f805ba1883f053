// SPDX-License-Identifier: MIT
/* triga plan: where, how and when each op would run, and in how much memory. */
#include "plan_dot.h"
#include "schedule.h"
#include "table.h"
#include "workload.h"

/* Not from struct triga_memory_use, since inputs and outputs get memory only once used. */
static uint64_t count_tensor_bytes(struct triga_session *session)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < triga_session_input_count(session); i++) {
		if (triga_session_needs_input(session, i))
			bytes += triga_tensor_bytes(triga_session_input_at(session, i),
						    TRIGA_LAYOUT_DECLARED);
	}
	for (size_t i = 0; i < triga_session_output_count(session); i++)
		bytes += triga_tensor_bytes(triga_session_output_at(session, i),
					    TRIGA_LAYOUT_DECLARED);
	return bytes;
}

static json_t *describe_memory(struct triga_session *session, const struct triga_memory_use *use)
{
	json_t *memory = json_object();

	report_set(&memory, "weights", report_count(use->weights));
	report_set(&memory, "scratch", report_count(use->scratch));
	report_set(&memory, "tensors", report_count(count_tensor_bytes(session)));
	report_set(&memory, "plans", report_count(use->plans));
	report_set(&memory, "device", report_count(use->device));
	return memory;
}

static json_t *describe_plan(const struct workload *workload, const struct triga_memory_use *use,
			     const struct schedule *schedule)
{
	static const char *const sums[] = { "flops", NULL };
	json_t *report = json_object();
	json_t *nodes = json_array();

	for (size_t job = 0; job < schedule->whole.job_count; job++) {
		for (size_t i = 0; i < schedule->jobs[job].step_count; i++) {
			json_t *node = report_step(triga_session_step(
				workload->session, schedule->jobs[job].first_step + i));

			report_set(&node, "job", report_count(job));
			report_append(&nodes, node);
		}
	}
	report_set(&report, "model", report_text(workload->args->operand));
	report_set(&report, "complete", json_boolean(workload_is_planned(workload)));
	report_set(&report, "devices", report_totals(nodes, "device", sums, "flops"));
	report_set(&report, "memory", describe_memory(workload->session, use));
	schedule_describe(schedule, &report);
	report_set(&report, "nodes", nodes);
	return report;
}

static void print_plan(const json_t *report)
{
	static const struct column nodes[] = {
		{ "NAME", "name", CELL_TEXT },
		{ "TYPE", "type", CELL_TEXT },
		{ "OUTPUT", "output_shapes", CELL_SHAPES },
		{ "FLOPS", "flops", CELL_COUNT },
		{ "JOB", "job", CELL_INTEGER },
		{ "DEVICE", "device", CELL_TEXT },
		{ "KERNEL", "kernel", CELL_TEXT },
		{ "REASON", "reason", CELL_TEXT },
		{ 0 },
	};
	static const struct column devices[] = {
		{ "DEVICE", "name", CELL_TEXT },
		{ "NODES", "nodes", CELL_INTEGER },
		{ "FLOPS", "flops", CELL_COUNT },
		{ 0 },
	};
	static const struct column memory[] = {
		{ "packed weights", "weights", CELL_BYTES },
		{ "scratch", "scratch", CELL_BYTES },
		{ "inputs and outputs", "tensors", CELL_BYTES },
		{ "plan", "plans", CELL_BYTES },
		{ "on devices", "device", CELL_BYTES },
		{ 0 },
	};

	table_print(json_object_get(report, "nodes"), nodes);
	if (!json_is_true(json_object_get(report, "complete")))
		puts("The rest is planned during a run, since its shapes depend on data.");
	table_print_section(report, "devices", devices);
	putchar('\n');
	table_print_fields(json_object_get(report, "memory"), memory);
	schedule_print(report);
}

static int plan(const struct args *args)
{
	struct triga_memory_use use = { .size = sizeof(use) };
	struct schedule schedule = { 0 };
	struct workload workload;
	int err = workload_open(&workload, args);

	if (!err)
		err = feeds_prepare(&workload);
	if (!err)
		err = triga_session_memory(workload.session, &use);
	if (!err)
		err = schedule_read(&schedule, workload.session, !args->no_predict);
	if (!err && args->dot)
		err = plan_dot_print(workload.session, &schedule);
	else if (!err)
		err = report_print(describe_plan(&workload, &use, &schedule), args->json,
				   print_plan);
	schedule_release(&schedule);
	workload_close(&workload);
	return err;
}

const struct command plan_command = {
	.name = "plan",
	.synopsis = "MODEL [--json | --dot] [FLAG]...",
	.summary = "show where, how and when each op would run",
	.details =
		"Plans MODEL. Lists the ops that are left after folding and fusion, each with\n"
		"its device, its kernel and the reason; then memory use, the jobs, the transfers\n"
		"between devices, what was chosen over what, and the predicted time.\n",
	.examples = "  triga plan net.onnx\n"
		    "  triga plan detector.onnx --shape 1x3x480x640 --memory low --json\n"
		    "  triga plan net.onnx --devices cpu,vulkan --dot | dot -Tsvg > plan.svg\n",
	.flags = FLAGS_INPUT | FLAGS_PLAN | FLAGS_JSON | FLAGS_DOT | FLAGS_IMAGE | FLAGS_FRAME |
		 FLAGS_SESSION,
	.operand = "MODEL",
	.run = plan,
};
