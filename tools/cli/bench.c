// SPDX-License-Identifier: MIT
/* triga bench: latency and throughput. A frame writes the inputs, runs and reads the outputs. */
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "profile.h"
#include "table.h"
#include "workload.h"

#define DEFAULT_RUNS 50
#define WARM_UP_RUNS 3
#define MAX_PROFILE_RUNS 50

/* One frame in flight: a session and the thread that drives it. Lane 0 is the main thread's. */
struct lane {
	struct bench *bench;
	struct triga_session *session;
	struct array *outputs;
	pthread_t thread;
	char *message; /* messages are per thread, so a failure's is handed over here */
	int err;
};

struct bench {
	struct workload workload;
	struct lane *lanes;
	size_t lane_count;
	size_t output_count;
	size_t runs;
	size_t next_frame; /* atomic: lanes take frames from it until it passes @runs */
	double *frame_ms;
	double first_result_ms;
	double wall_ms;
};

static int run_frame(struct lane *lane)
{
	int err = feeds_write(&lane->bench->workload, lane->session);

	if (!err)
		err = triga_session_run(lane->session);
	for (size_t i = 0; !err && i < lane->bench->output_count; i++)
		err = array_from_tensor(&lane->outputs[i],
					triga_session_output_at(lane->session, i));
	return err;
}

static void stop_lanes(struct bench *bench)
{
	__atomic_fetch_add(&bench->next_frame, bench->runs, __ATOMIC_RELAXED);
}

static void *drive_lane(void *user)
{
	struct lane *lane = user;
	struct bench *bench = lane->bench;

	while (!lane->err) {
		size_t frame = __atomic_fetch_add(&bench->next_frame, 1, __ATOMIC_RELAXED);
		double start_ms = now_ms();

		if (frame >= bench->runs)
			return NULL;
		lane->err = run_frame(lane);
		bench->frame_ms[frame] = now_ms() - start_ms;
	}
	lane->message = strdup(triga_error());
	stop_lanes(bench);
	return NULL;
}

static int time_frames(struct bench *bench)
{
	double start_ms = now_ms();
	size_t started = 1;
	int code = 0;

	while (!code && started < bench->lane_count) {
		struct lane *lane = &bench->lanes[started];

		code = pthread_create(&lane->thread, NULL, drive_lane, lane);
		started += !code;
	}
	if (code)
		stop_lanes(bench);
	drive_lane(&bench->lanes[0]);
	for (size_t i = 1; i < started; i++)
		pthread_join(bench->lanes[i].thread, NULL);
	bench->wall_ms = now_ms() - start_ms;
	for (const struct lane *lane = bench->lanes; lane < bench->lanes + started; lane++) {
		if (lane->err)
			return lane->message ? triga_fail(lane->err, "%s", lane->message) :
					       fail_no_memory();
	}
	return code ? triga_fail(-code, "cannot start a thread: %s", strerror(code)) : 0;
}

static int warm_up_lane(struct bench *bench, size_t index)
{
	struct lane *lane = &bench->lanes[index];
	double start_ms = now_ms();
	int err = 0;

	lane->bench = bench;
	lane->outputs = calloc(bench->output_count + 1, sizeof(*lane->outputs));
	if (!lane->outputs)
		return fail_no_memory();
	if (index == 0)
		lane->session = bench->workload.session;
	else
		err = workload_add_session(&bench->workload, &lane->session);
	for (int run = 0; !err && run < WARM_UP_RUNS; run++) {
		err = run_frame(lane);
		if (index == 0 && run == 0)
			bench->first_result_ms += now_ms() - start_ms;
	}
	return err;
}

static int set_up(struct bench *bench, const struct args *args)
{
	size_t lanes = args->in_flight ? args->in_flight : 1;
	double start_ms = now_ms();
	int err = workload_open(&bench->workload, args);

	/* The clock stops while inputs are decoded or made up, which is not the model's cost. */
	bench->first_result_ms = now_ms() - start_ms;
	if (!err)
		err = feeds_load(&bench->workload, MISSING_GETS_DATA);
	if (err)
		return err;
	bench->output_count = triga_session_output_count(bench->workload.session);
	bench->runs = args->runs ? args->runs : DEFAULT_RUNS;
	bench->frame_ms = calloc(bench->runs, sizeof(*bench->frame_ms));
	bench->lanes = calloc(lanes, sizeof(*bench->lanes));
	if (!bench->frame_ms || !bench->lanes)
		return fail_no_memory();
	bench->lane_count = lanes < bench->runs ? lanes : bench->runs;
	for (size_t i = 0; !err && i < bench->lane_count; i++)
		err = warm_up_lane(bench, i);
	return err;
}

static void tear_down(struct bench *bench)
{
	for (size_t i = 0; i < bench->lane_count; i++) {
		struct lane *lane = &bench->lanes[i];

		for (size_t output = 0; lane->outputs && output < bench->output_count; output++)
			array_release(&lane->outputs[output]);
		free(lane->outputs);
		free(lane->message);
		if (i)
			triga_session_destroy(lane->session);
	}
	free(bench->lanes);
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
	size_t runs = bench->runs;

	report_set(&report, "model", report_text(bench->workload.args->operand));
	report_set(&report, "runs", report_count(runs));
	report_set(&report, "in_flight", report_count(bench->lane_count));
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
	size_t runs = bench->runs < MAX_PROFILE_RUNS ? bench->runs : MAX_PROFILE_RUNS;
	json_t *report = describe_times(bench);
	int err = args->ops ? profile_measure(bench->workload.session, runs, &report) : 0;

	if (!err)
		return report_print(report, args->json, print_bench);
	json_decref(report);
	return err;
}

static int run_bench(const struct args *args)
{
	struct bench bench = { 0 };
	int err = set_up(&bench, args);

	if (!err)
		err = time_frames(&bench);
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
		    "  triga bench net.onnx --threads 1 --in-flight 4\n",
	.flags = FLAGS_INPUT | FLAGS_BENCH | FLAGS_JSON | FLAGS_IMAGE | FLAGS_SESSION,
	.operand = "MODEL",
	.run = run_bench,
};
