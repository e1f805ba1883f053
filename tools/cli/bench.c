// SPDX-License-Identifier: MIT
/* triga bench: latency and throughput. A frame writes the inputs, runs and reads the outputs. */
#include <math.h>
#include <stdlib.h>

#include "profile.h"
#include "table.h"
#include "workload.h"

#define DEFAULT_RUNS 50
#define WARM_UP_RUNS 3
#define MAX_PROFILE_RUNS 50

struct bench {
	struct args args; /* with the numbers of runs and of frames in flight worked out */
	struct workload workload;
	struct array *outputs;
	size_t output_count;
	double *frame_ms;
	double first_result_ms;
	double wall_ms;
};

static int read_outputs(struct bench *bench, struct triga_session *session)
{
	int err = 0;

	for (size_t i = 0; !err && i < bench->output_count; i++)
		err = array_from_tensor(&bench->outputs[i], triga_session_output_at(session, i));
	return err;
}

/* A single frame runs on this thread, which spares it two wake-ups. */
static int start_frame(struct bench *bench)
{
	const struct workload *workload = &bench->workload;
	struct triga_stream *stream = workload->stream;
	int err = feeds_write(workload, stream ? triga_stream_next(stream) : workload->session);

	if (err)
		return err;
	return stream ? triga_stream_start(stream, NULL) : triga_session_run(workload->session);
}

static int finish_frame(struct bench *bench)
{
	struct triga_stream *stream = bench->workload.stream;
	struct triga_session *session = bench->workload.session;
	int err = stream ? triga_stream_wait(stream, -1, &session) : 0;

	return err ? err : read_outputs(bench, session);
}

/* Each of @frame_ms holds its frame's start until the frame has ended. */
static int time_frames(struct bench *bench, size_t count)
{
	double start_ms = now_ms();
	size_t started = 0, ended = 0;
	int err = 0;

	while (!err && ended < count) {
		if (started < count && started - ended < bench->args.in_flight) {
			bench->frame_ms[started++] = now_ms();
			err = start_frame(bench);
		} else {
			err = finish_frame(bench);
			bench->frame_ms[ended] = now_ms() - bench->frame_ms[ended];
			ended++;
		}
	}
	bench->wall_ms = now_ms() - start_ms;
	return err;
}

static int set_up(struct bench *bench)
{
	struct args *args = &bench->args;
	double start_ms = now_ms();
	size_t warm_ups;
	int err;

	args->runs = args->runs ? args->runs : DEFAULT_RUNS;
	args->in_flight = args->in_flight ? args->in_flight : 1;
	args->in_flight = args->in_flight < args->runs ? args->in_flight : args->runs;
	err = workload_open(&bench->workload, args);
	/* The clock stops while inputs are decoded or made up, which is not the model's cost. */
	bench->first_result_ms = now_ms() - start_ms;
	if (!err)
		err = feeds_load(&bench->workload, MISSING_GETS_DATA);
	if (err)
		return err;
	warm_ups = (size_t)WARM_UP_RUNS * args->in_flight;
	bench->output_count = triga_session_output_count(bench->workload.session);
	bench->outputs = calloc(bench->output_count + 1, sizeof(*bench->outputs));
	bench->frame_ms = calloc(args->runs + warm_ups, sizeof(*bench->frame_ms));
	if (!bench->outputs || !bench->frame_ms)
		return fail_no_memory();
	err = time_frames(bench, 1);
	bench->first_result_ms += bench->wall_ms;
	return err ? err : time_frames(bench, warm_ups - 1);
}

static void tear_down(struct bench *bench)
{
	for (size_t i = 0; bench->outputs && i < bench->output_count; i++)
		array_release(&bench->outputs[i]);
	free(bench->outputs);
	free(bench->frame_ms);
	workload_close(&bench->workload);
}

/* NAN without /proc. getrusage() will not do: its peak is inherited across exec. */
static double peak_rss_mib(void)
{
	static const char key[] = "VmHWM:";
	FILE *status = fopen("/proc/self/status", "re");
	double peak = NAN;
	char line[256];

	if (!status)
		return NAN;
	while (fgets(line, sizeof(line), status)) {
		if (!strncmp(line, key, strlen(key)))
			peak = strtod(line + strlen(key), NULL) / 1024;
	}
	fclose(status);
	return peak;
}

static int compare_times(const void *left, const void *right)
{
	double a = *(const double *)left;
	double b = *(const double *)right;

	return (a > b) - (a < b);
}

static json_t *describe_times(struct bench *bench)
{
	const struct triga_runtime *runtime = triga_session_runtime(bench->workload.session);
	double *times = bench->frame_ms;
	json_t *report = json_object();
	size_t runs = bench->args.runs;

	report_set(&report, "model", report_text(bench->workload.args->operand));
	report_set(&report, "runs", report_count(runs));
	report_set(&report, "in_flight", report_count(bench->args.in_flight));
	report_set(&report, "threads", report_count(triga_runtime_threads(runtime)));
	qsort(times, runs, sizeof(*times), compare_times);
	report_set(&report, "min_ms", report_real(times[0]));
	report_set(&report, "median_ms",
		   report_real((times[(runs - 1) / 2] + times[runs / 2]) / 2));
	report_set(&report, "p99_ms", report_real(times[runs - 1 - runs / 100]));
	report_set(&report, "frames_per_s", report_real((double)runs * 1e3 / bench->wall_ms));
	report_set(&report, "first_result_ms", report_real(bench->first_result_ms));
	report_set(&report, "peak_rss_mib", report_real(peak_rss_mib()));
	return report;
}

static void print_bench(const json_t *report)
{
	static const struct column fields[] = {
		{ "model", "model", CELL_TEXT },
		{ "runs", "runs", CELL_INTEGER },
		{ "in flight", "in_flight", CELL_INTEGER },
		{ "threads", "threads", CELL_INTEGER },
		{ "min, ms", "min_ms", CELL_MS },
		{ "median, ms", "median_ms", CELL_MS },
		{ "p99, ms", "p99_ms", CELL_MS },
		{ "frames/s", "frames_per_s", CELL_RATE },
		{ "first result, ms", "first_result_ms", CELL_MS },
		{ "peak memory, MiB", "peak_rss_mib", CELL_RATE },
		{ 0 },
	};

	table_print_fields(report, fields);
	profile_print(report);
}

static int report_bench(struct bench *bench, const struct args *args)
{
	size_t runs = bench->args.runs < MAX_PROFILE_RUNS ? bench->args.runs : MAX_PROFILE_RUNS;
	json_t *report = describe_times(bench);
	int err = args->ops ? profile_measure(bench->workload.session, runs, &report) : 0;

	if (!err)
		return report_print(report, args->json, print_bench);
	json_decref(report);
	return err;
}

static int run_bench(const struct args *args)
{
	struct bench bench = { .args = *args };
	int err = set_up(&bench);

	if (!err)
		err = time_frames(&bench, bench.args.runs);
	if (!err)
		err = report_bench(&bench, args);
	tear_down(&bench);
	return err;
}

const struct command bench_command = {
	.name = "bench",
	.synopsis = "MODEL [-i [NAME=]FILE]... [--runs N] [--json] [FLAG]...",
	.summary = "time a model, and each of its ops",
	.details = "Times frames after a warm-up. A frame writes the inputs, runs MODEL and reads\n"
		   "the outputs. An input without a file gets seeded data; its batch is 1, and\n"
		   "other dynamic dimensions need --shape.\n",
	.examples = "  triga bench net.onnx --threads 1 --ops\n"
		    "  triga bench bert.onnx --shape input_ids=1x128 --runs 200 --json\n"
		    "  triga bench net.onnx --devices cpu,npu --in-flight 4\n",
	.flags = FLAGS_INPUT | FLAGS_BENCH | FLAGS_JSON | FLAGS_IMAGE | FLAGS_FRAME | FLAGS_SESSION,
	.operand = "MODEL",
	.run = run_bench,
};
