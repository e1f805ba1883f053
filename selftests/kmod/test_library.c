// SPDX-License-Identifier: MIT
/* libtriga and the command on the device "npu". */
#include <linux/dma-buf.h>
#include <math.h>
#include <triga/triga.h>

#include "../common/tiny_onnx.h"
#include "flawed.h"
#include "harness.h"
#include "programs.h"

#define WIDTH 40
#define MODEL "/tmp/tiny.onnx"
#define NPY_HEADER_BYTES 128

static float x[TINY_IN][WIDTH], y[TINY_OUT][WIDTH];

static void prepare(void)
{
	uint64_t seed = 1;
	size_t bytes;
	void *model = tiny_onnx_bytes(&bytes);

	REQUIRE(write_file(MODEL, model, bytes) > 0);
	free(model);
	for (int i = 0; i < TINY_IN * WIDTH; i++)
		x[i / WIDTH][i % WIDTH] = (float)npu_random(&seed, 2000) / 1000 - 1;
	tiny_onnx_compute((float *)x, WIDTH, (float *)y);
}

static bool is_y(const float *got)
{
	float largest = 0, error = 0;

	for (int i = 0; i < TINY_OUT * WIDTH; i++) {
		largest = fmaxf(largest, y[i / WIDTH][i % WIDTH]);
		error = isnan(got[i]) ? INFINITY :
					fmaxf(error, fabsf(got[i] - y[i / WIDTH][i % WIDTH]));
	}
	return error < 5e-3F * largest;
}

static void check(int err)
{
	if (err)
		give_up(__FILE__, __LINE__, triga_error());
}

static int priority;
static bool strict = true;

static struct triga_session *open_session(const char *device, uint32_t job_us)
{
	const struct triga_runtime_options *runtime =
		TRIGA_OPTIONS(triga_runtime_options, .devices = device);
	struct triga_session *session;
	struct triga_model *model;

	prepare();
	check(triga_model_open(MODEL, NULL, &model));
	check(triga_session_create(model,
				   TRIGA_OPTIONS(triga_session_options, .runtime_options = runtime,
						 .strict = strict, .job_us = job_us,
						 .priority = priority),
				   &session));
	triga_model_destroy(model);
	check(triga_tensor_resize(triga_session_input(session, "x"),
				  TRIGA_SHAPE(1, TINY_IN, 1, WIDTH)));
	return session;
}

static bool session_works(struct triga_session *session)
{
	struct triga_tensor *input = triga_session_input(session, "x");
	float got[TINY_OUT * WIDTH];

	check(triga_tensor_resize(input, TRIGA_SHAPE(1, TINY_IN, 1, WIDTH)));
	check(triga_tensor_write(input, x, sizeof(x), TRIGA_LAYOUT_DECLARED));
	check(triga_session_run(session));
	check(triga_tensor_read(triga_session_output(session, "y"), got, sizeof(got),
				TRIGA_LAYOUT_DECLARED));
	return is_y(got);
}

TRIGA_TEST(a_run_goes_from_a_strided_dmabuf_and_a_fence_to_a_dmabuf_and_a_fence)
{
	const int stride = 64 * sizeof(float), offset = 12;
	struct triga_session *session = open_session("npu", 0);
	struct foreign_buffer frame = make_udmabuf(4 * PAGE);
	struct triga_dmabuf in = { sizeof(in), frame.dmabuf, .offset = offset, { 0, stride } };
	struct triga_dmabuf out = { sizeof(out) };
	struct gate gate;
	int sync_file;

	check(triga_tensor_import(triga_session_input(session, "x"), &in));
	check(triga_session_prepare(session));
	check(triga_tensor_allocate(triga_session_output(session, "y")));
	check(triga_tensor_export(triga_session_output(session, "y"), &out));
	gate = make_gate();
	check(triga_session_start(session,
				  TRIGA_OPTIONS(triga_run_options, .sync_files = &gate.sync_file,
						.sync_file_count = 1)));
	EXPECT_EQ(-ETIME, triga_session_wait(session, 100 * MS));
	for (int row = 0; row < TINY_IN; row++)
		memcpy(frame.bytes + offset + row * stride, x[row], sizeof(x[row]));

	/* With the device taken, the sync_file comes before the job has run. */
	ASSERT_LE(0, start(&npu, make_delay(&npu, 3000000 * slowdown()), NULL, 0));
	open_gate(&gate);
	sync_file = triga_session_sync_file(session, -1);
	ASSERT_LE(0, sync_file);
	EXPECT_FALSE(is_readable(sync_file, 0));
	EXPECT_EQ(0, finish(sync_file));
	sync_dmabuf(out.fd, DMA_BUF_SYNC_START | DMA_BUF_SYNC_READ);
	EXPECT_TRUE(
		is_y((float *)((char *)map_dmabuf(out.fd, out.offset + sizeof(y)) + out.offset)));
	EXPECT_TRUE(is_readable(triga_session_fd(session), PATIENCE_MS));
	EXPECT_EQ(0, triga_session_wait(session, 0));
	triga_session_destroy(session);
}

static void count_copies(void *count, enum triga_log_level level, const char *message)
{
	*(int *)count += level == TRIGA_LOG_WARNING && strstr(message, "it is misaligned") &&
			 strstr(message, "it is copied");
}

TRIGA_TEST(misaligned_frames_are_copied_with_one_warning_or_refused_if_strict)
{
	struct triga_dmabuf in = { sizeof(in), make_flawed_dmabuf("misaligned end") };
	struct triga_session *refuses, *copies;
	void *frame = map_dmabuf(in.fd, sizeof(x));
	float got[TINY_OUT * WIDTH];
	int warnings = 0;

	triga_set_log(count_copies, &warnings);
	strict = false;
	copies = open_session("npu", 0);
	for (int run = 0; run < 3; run++) {
		uint64_t jobs = engine_of(&npu).jobs;

		if (run % 2)
			memset(frame, 0, sizeof(x));
		else
			memcpy(frame, x, sizeof(x));
		check(triga_tensor_import(triga_session_input(copies, "x"), &in));
		check(triga_session_run(copies));
		check(triga_tensor_read(triga_session_output(copies, "y"), got, sizeof(got),
					TRIGA_LAYOUT_DECLARED));
		EXPECT_EQ(!(run % 2), is_y(got));
		EXPECT_LT(jobs, engine_of(&npu).jobs);
	}
	EXPECT_EQ(1, warnings);
	triga_session_destroy(copies);

	strict = true;
	refuses = open_session("npu", 0);
	check(triga_tensor_import(triga_session_input(refuses, "x"), &in));
	EXPECT_EQ(-EADDRNOTAVAIL, triga_session_run(refuses));
	EXPECT_NE(NULL, strstr(triga_error(), "strict forbids a copy"));
	triga_session_destroy(refuses);
}

TRIGA_TEST(tensors_are_in_dmabufs_unless_bound)
{
	struct triga_session *session = open_session("npu", 0);
	struct triga_dmabuf dmabuf = { sizeof(dmabuf) };
	static float bound[TINY_OUT * WIDTH];

	EXPECT_TRUE(session_works(session));
	EXPECT_EQ(0, triga_tensor_export(triga_session_input(session, "x"), &dmabuf));
	EXPECT_EQ(0, triga_tensor_export(triga_session_output(session, "y"), &dmabuf));
	check(triga_tensor_bind(triga_session_input(session, "x"), x, sizeof(x)));
	check(triga_tensor_bind(triga_session_output(session, "y"), bound, sizeof(bound)));
	check(triga_session_run(session));
	EXPECT_TRUE(is_y(bound));
	triga_session_destroy(session);
}

TRIGA_TEST(the_cpu_uses_the_systems_dmabufs_and_heeds_a_failed_fence)
{
	int failed =
		start(&npu, make_delay(&npu, 0), NULL, REFNPU_INJECT_TAG(REFNPU_INJECT_DMA_FAULT));
	struct triga_session *session = open_session("cpu", 0);
	struct triga_dmabuf dmabuf = { sizeof(dmabuf) };

	check(triga_session_prepare(session));
	check(triga_tensor_allocate(triga_session_input(session, "x")));
	check(triga_tensor_allocate(triga_session_output(session, "y")));
	EXPECT_TRUE(session_works(session));
	check(triga_tensor_export(triga_session_output(session, "y"), &dmabuf));
	EXPECT_TRUE(is_y(map_dmabuf(dmabuf.fd, sizeof(y))));
	check(triga_session_start(session, TRIGA_OPTIONS(triga_run_options, .sync_files = &failed,
							 .sync_file_count = 1)));
	EXPECT_EQ(-EFAULT, triga_session_wait(session, -1));
	triga_session_destroy(session);
}

TRIGA_TEST(a_sessions_priority_is_its_queues)
{
	for (priority = TRIGA_PRIORITY_LOW; priority <= TRIGA_PRIORITY_NORMAL; priority++) {
		struct triga_session *session = open_session("npu", 0);
		uint32_t delay = make_delay(&npu, 300000 * slowdown());
		int last = -1;

		EXPECT_TRUE(session_works(session));
		for (int i = 0; i < 8; i++)
			last = start(&npu, delay, NULL, 0);
		EXPECT_TRUE(session_works(session));
		EXPECT_EQ(priority == TRIGA_PRIORITY_LOW, is_readable(last, 0));
		EXPECT_EQ(0, finish(last));
		triga_session_destroy(session);
	}
}

TRIGA_TEST(a_run_may_have_more_jobs_than_a_client_may_queue)
{
	struct triga_session *session = open_session("npu", 1);
	uint64_t jobs = engine_of(&npu).jobs;

	write_number(PARAMETER("client_jobs"), 2);
	EXPECT_TRUE(session_works(session));
	EXPECT_LT(jobs + 2, engine_of(&npu).jobs);
	triga_session_destroy(session);
}

TRIGA_TEST(after_a_fault_the_session_still_works)
{
	struct triga_session *session = open_session("npu", 0);
	struct triga_tensor *input = triga_session_input(session, "x");
	void *zeros;

	check(triga_tensor_resize(input, TRIGA_SHAPE(1, TINY_IN, 1, 100000)));
	check(triga_tensor_map(input, TRIGA_MAP_WRITE, &zeros));
	triga_tensor_unmap(input);
	write_number(PARAMETER("timeout_ms"), 1);
	EXPECT_EQ(-ETIMEDOUT, triga_session_run(session));
	EXPECT_NE(NULL, strstr(triga_error(), "device npu: the job did not end in time"));
	reset_parameters();
	EXPECT_TRUE(session_works(session));
	triga_session_destroy(session);
}

static void write_input(const char *path)
{
	static char file[NPY_HEADER_BYTES + sizeof(x)];

	snprintf(file, sizeof(file), "\x93NUMPY\1%c%c%c%-117s\n", 0, NPY_HEADER_BYTES - 10, 0,
		 "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 48, 1, 40), }");
	memcpy(file + NPY_HEADER_BYTES, x, sizeof(x));
	REQUIRE(write_file(path, file, sizeof(file)) > 0);
}

static pid_t start_command(const char *folder)
{
	return START_TRIGA(NULL, "run", MODEL, "-i", "/tmp/x.npy", "-o", folder, "--devices", "npu",
			   "--strict");
}

static bool file_is_y(const char *path)
{
	static float file[2 * TINY_OUT * WIDTH];
	ssize_t bytes = read_file(path, (char *)file, sizeof(file));

	return bytes > (ssize_t)sizeof(y) && is_y(file + (bytes - sizeof(y)) / sizeof(float));
}

/* A hung job is on the device or next for it all the time, so theirs must wait one out. */
TRIGA_TEST(two_commands_run_across_hangs)
{
	uint32_t delay = make_delay(&npu, 0);
	int hung;
	pid_t children[2];
	siginfo_t ended;

	prepare();
	write_input("/tmp/x.npy");
	write_number(PARAMETER("timeout_ms"), 1500 * slowdown());
	hung = start(&npu, delay, NULL, REFNPU_INJECT_TAG(REFNPU_INJECT_HANG));
	children[0] = start_command("/tmp/first");
	children[1] = start_command("/tmp/second");
	for (int i = 0; i < 2; i += !!ended.si_pid) {
		struct drm_triga_queue_destroy old = { npu.queue };
		int earlier = hung;

		npu.queue = make_queue(&npu, DRM_TRIGA_PRIORITY_NORMAL);
		hung = start(&npu, delay, NULL, REFNPU_INJECT_TAG(REFNPU_INJECT_HANG));
		EXPECT_EQ(ETIMEDOUT, finish(earlier));
		ASSERT_EQ(0, CALL(&npu, QUEUE_DESTROY, &old));
		ended.si_pid = 0;
		ASSERT_EQ(0, waitid(P_PID, children[i], &ended, WEXITED | WNOHANG | WNOWAIT));
	}
	EXPECT_EQ(ETIMEDOUT, finish(hung));
	EXPECT_TRUE(child_succeeds(children[0]) && file_is_y("/tmp/first/0_y.npy"));
	EXPECT_TRUE(child_succeeds(children[1]) && file_is_y("/tmp/second/0_y.npy"));
}

TEST_HARNESS_MAIN
