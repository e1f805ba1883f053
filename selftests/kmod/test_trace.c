// SPDX-License-Identifier: MIT
/* triga trace with the kernel's events. It traces this program, which then plays a scene. */
#include <fnmatch.h>
#include <jansson.h>
#include <linux/securebits.h>
#include <math.h>
#include <sched.h>
#include <sys/prctl.h>
#include <triga/builder.h>
#include <triga/triga.h>

#include "harness.h"
#include "programs.h"

#define SUMMARY "/tmp/summary"
#define SPIKE_MS 1000
#define USUAL_RUNS 9
#define IDLE_NODES 5000
#define SIDE 128
#define FRAMES 8
#define DEVICES 3

enum spike {
	QUEUE = USUAL_RUNS + 1,
	DEPENDENCY,
	WAKE_UP,
	REPLANNING
};

static void check(int err)
{
	if (err)
		give_up(__FILE__, __LINE__, triga_error());
}

static struct triga_session *open_session(struct triga_graph *graph, const char *devices,
					  const struct triga_pin *const *pins)
{
	const struct triga_runtime_options *runtime =
		TRIGA_OPTIONS(triga_runtime_options, .devices = devices, .threads = 1);
	struct triga_session *session;
	struct triga_model *model;

	check(triga_model_from_graph(graph, NULL, &model));
	check(triga_session_create(model,
				   TRIGA_OPTIONS(triga_session_options, .runtime_options = runtime,
						 .strict = 1, .no_cache = 1, .mix = TRIGA_MIX_FORCE,
						 .pins = pins),
				   &session));
	return session;
}

static void feed(struct triga_session *session, int rows)
{
	static const float zeros[SIDE * SIDE];
	struct triga_tensor *input = triga_session_input(session, "x");

	check(triga_tensor_resize(input, TRIGA_SHAPE(rows, SIDE)));
	check(triga_tensor_write(input, zeros, sizeof(float) * rows * SIDE, 0));
}

/* Idle nodes make it long to plan, but cost nothing in a run. */
static struct triga_graph *build_one_op(int idle_nodes)
{
	const struct triga_value *value;
	struct triga_graph *graph;

	check(triga_graph_create(&graph));
	value = triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(-1, SIDE));
	for (int i = 0; i < idle_nodes; i++)
		value = triga_graph_add_cast(graph, value, TRIGA_FLOAT32);
	value = triga_graph_add_unary(graph, TRIGA_SIGMOID, value);
	triga_graph_add_output(graph, triga_graph_name(graph, value, "squash"));
	return graph;
}

static void run_behind_rival(struct triga_session *session)
{
	pid_t rival;

	npu = open_client("refnpu", DRM_TRIGA_PRIORITY_NORMAL);
	rival = start_child();
	if (!rival) {
		prctl(PR_SET_NAME, "rival");
		_exit(finish(start(&npu, make_delay(&npu, SPIKE_MS * 1000), NULL, 0)));
	}
	wait_until_busy(&npu);
	check(triga_session_run(session));
	REQUIRE(child_succeeds(rival));
}

static void start_behind_gate(struct triga_session *session, const struct gate *gate)
{
	check(triga_session_start(session,
				  TRIGA_OPTIONS(triga_run_options, .sync_files = &gate->sync_file,
						.sync_file_count = 1)));
}

/* The device is switched off meanwhile. */
static void run_after_late_input(struct triga_session *session)
{
	struct gate gate = make_gate();

	start_behind_gate(session, &gate);
	sleep_ms(SPIKE_MS);
	EVENTUALLY(file_has(NPU_FILE("power/runtime_status"), "suspended"));
	open_gate(&gate);
	check(triga_session_wait(session, -1));
}

static void run_behind_spinner(struct triga_session *session)
{
	struct gate gate = make_gate();
	pid_t spinner = start_child();
	int64_t end_ns;

	if (!spinner) {
		prctl(PR_SET_NAME, "spinner");
		REQUIRE(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
		raise(SIGSTOP);
		open_gate(&gate);
		for (end_ns = now_ns() + SPIKE_MS * MS; now_ns() < end_ns;)
			continue;
		_exit(0);
	}
	REQUIRE(waitpid(spinner, NULL, WUNTRACED) == spinner);
	start_behind_gate(session, &gate);
	kill(spinner, SIGCONT);
	check(triga_session_wait(session, -1));
	REQUIRE(child_succeeds(spinner));
}

static void play_spikes(void)
{
	struct triga_session *session;
	cpu_set_t one_core = { { 1 } };

	REQUIRE(!sched_setaffinity(0, sizeof(one_core), &one_core));
	session = open_session(build_one_op(IDLE_NODES), "npu", NULL);
	feed(session, 1);
	check(triga_session_prepare(session));
	for (int i = 0; i < USUAL_RUNS; i++)
		check(triga_session_run(session));
	run_behind_rival(session);
	run_after_late_input(session);
	run_behind_spinner(session);
	feed(session, 2);
	check(triga_session_run(session));
	triga_session_destroy(session);

	write_number(PARAMETER("timeout_ms"), 100);
	REQUIRE(finish(start(&npu, make_delay(&npu, 0), NULL,
			     REFNPU_INJECT_TAG(REFNPU_INJECT_HANG))) == ETIMEDOUT);
}

static const struct triga_value *add_layer(struct triga_graph *graph,
					   const struct triga_value *value, bool is_product)
{
	static float weights[SIDE * SIDE];
	static int count;
	char name[32];

	weights[count] = 1;
	if (is_product)
		value = TRIGA_ADD_NODE(
			graph, TRIGA_OP_MATMUL, &(struct triga_matmul_attrs){ 0 }, value,
			triga_graph_add_constant(graph, TRIGA_FLOAT32, TRIGA_SHAPE(SIDE, SIDE),
						 weights, 0));
	else
		value = triga_graph_add_unary(graph, TRIGA_SIN, value);
	snprintf(name, sizeof(name), "layer%d", ++count);
	return triga_graph_name(graph, value, name);
}

/* Kernels take long to compile here, so the GPU gets a small one, which is not optimised. */
static void play_branches(void)
{
	static const struct {
		struct triga_pin pin;
		int layers;
		bool of_products;
	} branches[] = {
		{ { sizeof(struct triga_pin), "cpu", .to = "layer3" }, 3, true },
		{ { sizeof(struct triga_pin), "vulkan", .to = "layer7" }, 4, false },
		{ { sizeof(struct triga_pin), "npu", .to = "layer31" }, 24, true },
	};
	const struct triga_pin *pins[COUNT(branches) + 1] = { 0 };
	struct triga_session *session;
	const struct triga_value *x;
	struct triga_graph *graph;

	write_number(PARAMETER("timeout_ms"), 10 * PATIENCE_MS);
	setenv("GALLIVM_PERF", "nopt", 1);
	check(triga_graph_create(&graph));
	x = triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(SIDE, SIDE));
	for (size_t i = 0; i < COUNT(branches); i++) {
		const struct triga_value *value = x;

		for (int layer = 0; layer < branches[i].layers; layer++)
			value = add_layer(graph, value, branches[i].of_products);
		triga_graph_add_output(graph, value);
		pins[i] = &branches[i].pin;
	}
	session = open_session(graph, "cpu,vulkan,npu", pins);
	feed(session, SIDE);
	for (int i = 0; i < FRAMES; i++)
		check(triga_session_run(session));
	triga_session_destroy(session);
}

static char summary[8192];

/* The debug kernel has no BPF. */
static bool has_btf(void)
{
	return !access("/sys/kernel/btf/vmlinux", F_OK);
}

/*
 * Returns the trace's events, and leaves what the command has printed in summary. The file stays
 * beside this program, for test_perfetto.py.
 */
static const json_t *trace_scene(const char *scene)
{
	char self[4096] = { 0 }, file[4200];
	bool succeeded;

	REQUIRE(readlink("/proc/self/exe", self, sizeof(self) - 1) > 0);
	snprintf(file, sizeof(file), "%s-%s.json", self, scene);
	succeeded = child_succeeds(
		START_TRIGA(SUMMARY, "trace", "-o", file, "--", self, "--scene", scene));
	read_file(SUMMARY, summary, sizeof(summary));
	printf("%s", summary);
	REQUIRE(succeeded);
	return json_object_get(json_load_file(file, 0, NULL), "traceEvents");
}

static const json_t *field_of(const json_t *event, const char *key)
{
	return json_object_get(event, key) ?: json_object_get(json_object_get(event, "args"), key);
}

static const char *text_of(const json_t *event, const char *key)
{
	return json_string_value(field_of(event, key)) ?: "";
}

static double number_of(const json_t *event, const char *key)
{
	return json_number_value(field_of(event, key));
}

/* A @run of 0 is any. */
static const json_t *find_span(const json_t *events, const char *category, const char *key,
			       const char *prefix, int run)
{
	for (size_t i = 0; i < json_array_size(events); i++) {
		const json_t *event = json_array_get(events, i);

		if (!strcmp(text_of(event, "cat"), category) &&
		    !strncmp(text_of(event, key), prefix, strlen(prefix)) &&
		    (!run || number_of(event, "run") == run))
			return event;
	}
	return NULL;
}

static double end_of(const json_t *span)
{
	return number_of(span, "ts") + number_of(span, "dur");
}

/* The summary's line for a slow run, from its cause on. */
static const char *cause_of(int run)
{
	static char cause[64];

	for (char *line = strstr(summary, "IN THE WAY"); line; line = strchr(line + 1, '\n')) {
		char number[16];

		if (sscanf(line, "%*s %15s %*[ 0-9.] %63[^\n]", number, cause) == 2 &&
		    strtol(number, NULL, 10) == run)
			return cause;
	}
	return "";
}

TRIGA_TEST(kernel_jobs_have_op_names_and_spikes_their_causes)
{
	const json_t *events, *hang;

	if (!has_btf())
		SKIP(return, "this kernel has no BTF");
	events = trace_scene("spikes");
	for (int number = 1; number <= REPLANNING; number++) {
		const json_t *run = find_span(events, "run", "name", "", number);
		const json_t *job = find_span(events, "kernel job", "name", "squash", number);

		ASSERT_TRUE(run && job);
		EXPECT_TRUE(number_of(run, "ts") < number_of(job, "ts") &&
			    end_of(job) < end_of(run));
	}
	EXPECT_NE(NULL, find_span(events, "buffer", "name", "create", 0));
	EXPECT_NE(NULL, find_span(events, "resume", "device", "accel0", 0));
	hang = find_span(events, "kernel job", "error", strerror(ETIMEDOUT), 0);
	EXPECT_LT(0, (int)number_of(hang, "timeout_after_us"));
	EXPECT_TRUE(number_of(hang, "timeout_after_us") < number_of(hang, "reset_after_us"));

	EXPECT_EQ(0, fnmatch("queue *rival (*)", cause_of(QUEUE), 0));
	EXPECT_EQ(0, fnmatch("dependency", cause_of(DEPENDENCY), 0));
	EXPECT_EQ(0, fnmatch("wake-up *spinner (*)", cause_of(WAKE_UP), 0));
	EXPECT_EQ(0, fnmatch("re-planning", cause_of(REPLANNING), 0));
}

TRIGA_TEST(cpu_gpu_and_npu_work_on_one_frame_at_once)
{
	const json_t *events = trace_scene("branches");
	int together = 0;

	for (int run = 1; run <= FRAMES; run++) {
		const json_t *spans[DEVICES] = { find_span(events, "job", "device", "cpu", run),
						 find_span(events, "job", "device", "vulkan", run),
						 find_span(events, "job", "device", "npu", run) };
		double start = 0, end = INFINITY;

		if (has_btf()) {
			spans[1] = find_span(events, "turn", "name", "layer", run);
			spans[2] = find_span(events, "kernel job", "name", "layer", run);
		}
		for (int i = 0; i < DEVICES; i++) {
			ASSERT_NE(NULL, spans[i]);
			start = fmax(start, number_of(spans[i], "ts"));
			end = fmin(end, end_of(spans[i]));
		}
		together += start < end;
	}
	TH_LOG("%d of %d frames", together, FRAMES);
	EXPECT_LT(0, together);
}

static pid_t start_runner(void)
{
	pid_t runner = start_child();
	struct triga_session *session;

	if (runner)
		return runner;
	session = open_session(build_one_op(0), "npu", NULL);
	feed(session, 1);
	check(triga_session_run(session));
	for (;;) {
		raise(SIGSTOP);
		check(triga_session_run(session));
	}
}

static bool wait_for_run(pid_t runner)
{
	int status;

	return waitpid(runner, &status, WUNTRACED) == runner && WIFSTOPPED(status);
}

TRIGA_TEST(all_attaches_to_each_running_process)
{
	const pid_t runners[] = { start_runner(), start_runner() };
	const json_t *events;
	pid_t tracer;

	ASSERT_TRUE(wait_for_run(runners[0]) && wait_for_run(runners[1]));
	write_text(SUMMARY, "\n");
	tracer = START_TRIGA(SUMMARY, "trace", "-o", "/tmp/all.json", "--all");
	EVENTUALLY(file_has(SUMMARY, "tracing 2 processes"));
	for (size_t i = 0; i < COUNT(runners); i++)
		ASSERT_TRUE(!kill(runners[i], SIGCONT) && wait_for_run(runners[i]));
	ASSERT_TRUE(!kill(tracer, SIGINT) && child_succeeds(tracer));
	events = json_object_get(json_load_file("/tmp/all.json", 0, NULL), "traceEvents");
	for (size_t i = 0; i < COUNT(runners); i++) {
		int named = 0;

		for (size_t place = 0; place < json_array_size(events); place++) {
			const json_t *event = json_array_get(events, place);

			named += number_of(event, "process") == runners[i] &&
				 !strcmp(text_of(event, "cat"), has_btf() ? "kernel job" : "job") &&
				 !strcmp(text_of(event, "name"), "squash");
		}
		EXPECT_EQ(1, named);
		kill_child(runners[i]);
	}
}

/* Root without its capabilities can still read the build folder. */
TRIGA_TEST(without_the_privilege_the_trace_says_so)
{
	ASSERT_EQ(0, prctl(PR_SET_SECUREBITS, SECBIT_NOROOT));
	EXPECT_NE(NULL, trace_scene("none"));
	EXPECT_NE(NULL,
		  strstr(summary,
			 has_btf() ?
				 "missing: no permission to load BPF programs" :
				 "missing: the kernel was built without CONFIG_DEBUG_INFO_BTF"));
}

int main(int argc, char **argv)
{
	if (argc != 3 || strcmp(argv[1], "--scene") != 0)
		return test_harness_run(argc, argv);
	if (!strcmp(argv[2], "spikes"))
		play_spikes();
	if (!strcmp(argv[2], "branches"))
		play_branches();
	return 0;
}
