// SPDX-License-Identifier: MIT
/* libtriga on lavapipe, with the module's turns and dma-bufs. */
#include <glob.h>
#include <math.h>
#include <triga/builder.h>
#include <triga/triga.h>

#include "../gpu/mock/mock.h"
#include "harness.h"

#define LENGTH 1024
#define LONG_TURN_MS 600000
#define NOBODY 65534

static char logged[8192];

static void keep_log(void *user, enum triga_log_level level, const char *message)
{
	size_t length = strlen(logged);

	if (level != TRIGA_LOG_DEBUG)
		snprintf(logged + length, sizeof(logged) - length, "%s\n", message);
}

static void check(int err)
{
	if (err)
		give_up(__FILE__, __LINE__, triga_error());
}

/* Compiling a kernel takes long here, and falls within the first turn. */
static struct triga_runtime *open_runtime(const char *devices)
{
	struct triga_runtime *runtime;

	write_number(PARAMETER("timeout_ms"), LONG_TURN_MS);
	triga_set_log(keep_log, NULL);
	check(triga_runtime_create(TRIGA_OPTIONS(triga_runtime_options, .devices = devices),
				   &runtime));
	return runtime;
}

/* The NPU has no sine. */
static const struct triga_value *add_layers(struct triga_graph *graph,
					    const struct triga_value *value, const char *name)
{
	value = triga_graph_add_unary(graph, TRIGA_SIN, value);
	value = triga_graph_add_unary(graph, TRIGA_SIGMOID, value);
	value = triga_graph_name(graph, triga_graph_add_unary(graph, TRIGA_SIN, value), name);
	triga_graph_add_output(graph, value);
	return value;
}

/* With @job_us, a second kernel makes "z" from "y". */
static int try_session(struct triga_runtime *runtime, int priority, uint32_t job_us,
		       struct triga_session **session)
{
	const struct triga_value *value;
	struct triga_graph *graph;
	struct triga_model *model;
	int err;

	check(triga_graph_create(&graph));
	value = triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(LENGTH));
	value = add_layers(graph, value, "y");
	if (job_us)
		add_layers(graph, value, "z");
	check(triga_model_from_graph(graph, NULL, &model));
	err = triga_session_create(model,
				   TRIGA_OPTIONS(triga_session_options, .runtime = runtime,
						 .strict = 1, .priority = priority,
						 .job_us = job_us, .no_cache = 1,
						 .mix = TRIGA_MIX_ORDER),
				   session);
	triga_model_destroy(model);
	return err;
}

static struct triga_session *open_session(struct triga_runtime *runtime, int priority)
{
	struct triga_session *session;

	check(try_session(runtime, priority, 0, &session));
	return session;
}

static void fill(float *x, uint64_t seed)
{
	for (int i = 0; i < LENGTH; i++)
		x[i] = (float)npu_random(&seed, 6000) / 1000 - 3;
}

static bool follows(const float *y, const float *x)
{
	for (int i = 0; i < LENGTH; i++) {
		if (!(fabsf(y[i] - sinf(1 / (1 + expf(-sinf(x[i]))))) < 3e-3F))
			return false;
	}
	return true;
}

static bool session_works(struct triga_session *session)
{
	static uint64_t seed;
	float x[LENGTH], y[LENGTH];

	fill(x, ++seed);
	check(triga_tensor_write(triga_session_input(session, "x"), x, sizeof(x), 0));
	check(triga_session_run(session));
	check(triga_tensor_read(triga_session_output(session, "y"), y, sizeof(y), 0));
	return follows(y, x);
}

/* The only open node of the GPU queues besides the fixture's. */
static struct client find_librarys_client(void)
{
	for (int fd = 0; fd < 256; fd++) {
		struct drm_triga_device_info info;
		struct client client = { fd };
		char path[64];

		snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", fd);
		if (fd == gpu.fd || access(path, F_OK) || !file_has(path, "drm-engine-gpu0"))
			continue;
		query_device(&client, DRM_TRIGA_QUERY_DEVICE, &info, sizeof(info));
		client.id = info.client;
		return client;
	}
	give_up(__FILE__, __LINE__, "the library has no node open");
}

/* The queues in the client's events of this name, as digits. */
static const char *queues_in(const char *trace, const char *event, const struct client *client)
{
	static char digits[32];
	size_t count = 0;
	char key[48];

	snprintf(key, sizeof(key), " client=%llu queue=", (unsigned long long)client->id);
	while (count + 1 < sizeof(digits) && (trace = strstr(trace + 1, event))) {
		const char *found = strstr(trace, key);

		if (found && found < strchr(trace, '\n'))
			digits[count++] = found[strlen(key)];
	}
	digits[count] = '\0';
	return digits;
}

static int threads_waiting_for_turns(void)
{
	glob_t threads;
	int count = 0;

	REQUIRE(!glob("/proc/self/task/*", 0, NULL, &threads));
	for (size_t i = 0; i < threads.gl_pathc; i++)
		count += waits_for_turn(
			(pid_t)strtol(strrchr(threads.gl_pathv[i], '/') + 1, NULL, 10));
	globfree(&threads);
	return count;
}

TRIGA_TEST(runs_take_turns_by_their_sessions_priority)
{
	const char *const events[] = { "triga_turn_begin:", "triga_turn_end:" };
	struct triga_runtime *runtime = open_runtime("vulkan");
	struct client library = find_librarys_client();
	struct triga_session *sessions[3];
	uint64_t turn = 0, busy_ns;
	const char *trace;

	EXPECT_EQ(0, fdinfo(&library, "drm-engine-gpu0"));
	for (int i = 0; i < 3; i++) {
		sessions[i] = open_session(runtime, TRIGA_PRIORITY_LOW + i);
		check(triga_tensor_allocate(triga_session_output(sessions[i], "y")));
		EXPECT_TRUE(session_works(sessions[i]));
	}
	busy_ns = fdinfo(&library, "drm-engine-gpu0");
	EXPECT_LT(0, busy_ns);

	ASSERT_EQ(0, begin_turn(&gpu, 0, 0, &turn));
	start_trace();
	for (int i = 0; i < 3; i++) {
		check(triga_session_start(sessions[i], NULL));
		EVENTUALLY(threads_waiting_for_turns() == i + 1);
	}
	EXPECT_EQ(busy_ns, fdinfo(&library, "drm-engine-gpu0"));
	ASSERT_EQ(0, end_turn(&gpu, turn));
	for (int i = 0; i < 3; i++)
		check(triga_session_wait(sessions[i], -1));
	trace = stop_trace();
	EXPECT_STREQ("123", queues_in(trace, "triga_turn_request:", &library));
	for (size_t i = 0; i < COUNT(events); i++)
		EXPECT_STREQ("321", queues_in(trace, events[i], &library));
	EXPECT_LT(busy_ns, fdinfo(&library, "drm-engine-gpu0"));

	/* Each piece of a run has a turn. */
	check(try_session(runtime, TRIGA_PRIORITY_NORMAL, 1, &sessions[0]));
	start_trace();
	EXPECT_TRUE(session_works(sessions[0]));
	trace = stop_trace();
	EXPECT_STREQ("44", queues_in(trace, "triga_turn_end:", &library));
	EXPECT_NE(NULL, strstr(trace, " job=2 tag=0x1 error=0"));

	ASSERT_EQ(0, seteuid(NOBODY));
	EXPECT_EQ(-EACCES, try_session(runtime, TRIGA_PRIORITY_HIGH, 0, &sessions[0]));
	EXPECT_NE(NULL, strstr(triga_error(), "high priority needs CAP_SYS_NICE"));
}

static struct buffer import_new_buffer(struct triga_tensor *tensor, const struct client *client)
{
	struct buffer buffer = make_buffer(client, PAGE);
	int dmabuf = export_buffer(client, buffer.handle);

	check(triga_tensor_import(tensor, TRIGA_OPTIONS(triga_dmabuf, .fd = dmabuf)));
	close(dmabuf);
	return buffer;
}

static int count_in_log(const char *text)
{
	int count = 0;

	for (const char *rest = logged; (rest = strstr(rest, text)); rest++)
		count++;
	return count;
}

/* An input is copied, if at all, before the turn. Data that comes later rules a copy out. */
TRIGA_TEST(a_dmabuf_goes_through_gpu_and_npu_without_a_copy)
{
	struct triga_runtime *runtime = open_runtime("npu,vulkan");
	struct triga_session *session = open_session(runtime, TRIGA_PRIORITY_NORMAL);
	struct triga_device_info info = { sizeof(info) };
	uint64_t turn = 0, jobs;
	struct buffer in, out;

	check(triga_session_prepare(session));
	ASSERT_EQ(3, triga_session_step_count(session));
	for (int i = 0; i < 3; i++)
		EXPECT_STREQ(i == 1 ? "npu" : "vulkan",
			     triga_step_device(triga_session_step(session, i)));
	in = import_new_buffer(triga_session_input(session, "x"), &gpu);
	out = import_new_buffer(triga_session_output(session, "y"), &npu);

	jobs = engine_of(&npu).jobs;
	ASSERT_EQ(0, begin_turn(&gpu, 0, 0, &turn));
	check(triga_session_start(session, NULL));
	EVENTUALLY(threads_waiting_for_turns());
	fill((float *)in.words, 1);
	ASSERT_EQ(0, end_turn(&gpu, turn));
	check(triga_session_wait(session, -1));
	EXPECT_TRUE(follows((float *)out.words, (float *)in.words));
	EXPECT_EQ(jobs + 1, engine_of(&npu).jobs);

	/* The input, the output, and the NPU's two. */
	for (unsigned int i = 0; strcmp(info.name, "vulkan") != 0; i++)
		check(triga_device_query(i, &info));
	TH_LOG("%s: %s\n%s", info.version, info.features, logged);
	EXPECT_NE(NULL, strstr(info.features, " turns"));
	EXPECT_EQ(4, count_in_log(strstr(info.features, "dma-buf-import") ?
					  "used in place, by dma-buf import" :
					  "used in place, by host-pointer import"));
}

static bool gpu_is_free(void)
{
	uint64_t turn = 0;

	return !begin_turn(&gpu, 0, now_ns() + 100 * MS, &turn) && !end_turn(&gpu, turn);
}

/* One test, since each loads lavapipe anew. */
TRIGA_TEST(turns_end_with_a_sync_file_a_fault_or_a_timeout)
{
	struct triga_session *session;
	struct gate gate;

	check(mock_register(NULL));
	mock.features = GPU_SYNC_FILE_EXPORT;
	session = open_session(open_runtime("mock"), TRIGA_PRIORITY_NORMAL);

	/* A device that imports nothing gets copies of the node's dma-bufs. */
	start_trace();
	check(triga_tensor_allocate(triga_session_input(session, "x")));
	EXPECT_NE(NULL, strstr(stop_trace(), "triga_bo_create:"));

	/* The kernel refuses the mock's own sync_file, an eventfd. */
	EXPECT_TRUE(session_works(session) && gpu_is_free());
	EXPECT_EQ(1, count_in_log("copied, since the device imports no memory"));

	gate = make_gate();
	mock.fence = gate.sync_file;
	EXPECT_TRUE(session_works(session) && !gpu_is_free());
	open_gate(&gate);
	EVENTUALLY(gpu_is_free());
	mock.fence = 0;

	mock.wait_error = -EIO;
	EXPECT_TRUE(triga_session_run(session) == -EIO && gpu_is_free());
	mock.wait_error = 0;

	/* A sync_file that does not signal gets the queue banned. */
	gate = make_gate();
	mock.fence = gate.sync_file;
	write_number(PARAMETER("timeout_ms"), 200);
	EXPECT_TRUE(session_works(session));
	write_number(PARAMETER("timeout_ms"), LONG_TURN_MS);
	mock.fence = 0;
	EXPECT_TRUE(session_works(session) && gpu_is_free());
	EXPECT_EQ(1, count_in_log("outlasted its turn"));
}

TEST_HARNESS_MAIN
