// SPDX-License-Identifier: MIT
/* Frames from the driver vivid, to the NPU: through the camera example, and through the library. */
#include <fcntl.h>
#include <math.h>
#include <signal.h>

#include "camera/model.h"
#include "camera/witness.h"
#include "harness.h"
#include "programs.h"

#define MODEL "/tmp/camera.triga"
#define FRAME_BYTES (1 << 19)
#define ON_NPU "--devices", "npu", "--strict"
#define ON_CPU "--devices", "cpu"

static struct witness *witness;
static struct vivid vivid;

/* Of the last run of the example. */
static uint32_t sequences[WITNESS_FRAMES];
static unsigned int done, dropped, jobs;

static void save(struct triga_model *model)
{
	CHECK(triga_model_save(model, MODEL, NULL));
	triga_model_destroy(model);
}

static void set_up(struct setting setting, struct witness orders)
{
	int fd;

	if (vivid.path)
		close(vivid.fd);
	else
		save(negating_model(ROWS, COLUMNS));
	vivid = vivid_open(setting);
	REQUIRE(write_file(WITNESS_FILE, &orders, sizeof(orders)) > 0);
	fd = open(WITNESS_FILE, O_RDWR | O_CLOEXEC);
	witness = map_dmabuf(fd, sizeof(*witness));
	close(fd);
}

static void add_witness(void)
{
	setenv("LD_PRELOAD", built("tests/kmod/libwitness.so"), 1);
}

#define START_EXAMPLE(...)                                                                        \
	start_program(add_witness, WORDS(built("examples/camera"), MODEL, "--camera", vivid.path, \
					 "--top", "1000", __VA_ARGS__))
#define EXAMPLE(...) end_program(START_EXAMPLE(__VA_ARGS__))

/* "SEQUENCE: INDEX=VALUE INDEX=VALUE ..." */
static bool is_right(char *line, uint32_t *sequence)
{
	static char files[3][FRAME_BYTES];
	const uint8_t *planes[3];
	float values[VALUES], last = INFINITY;

	*sequence = strtoul(line, &line, 10);
	line++;
	for (int i = 0; i < VALUES; i++)
		values[i] = NAN;
	while (*line == ' ') {
		size_t index = strtoul(line, &line, 10);

		REQUIRE(index < VALUES && *line == '=');
		values[index] = strtof(line + 1, &line);
		REQUIRE(values[index] <= last);
		last = values[index];
	}
	for (unsigned int i = 0; i < COUNT(planes); i++) {
		char path[64];

		snprintf(path, sizeof(path), WITNESS_PLANE_FILE, *sequence, i);
		planes[i] = read_file(path, files[i], FRAME_BYTES) > 0 ? (uint8_t *)files[i] : NULL;
	}
	return planes[0] && shows_frame(values, &vivid.setting, planes);
}

static void remove_frames(void)
{
	for (unsigned int i = 0; i < 3 * witness->taken; i++) {
		char path[64];

		snprintf(path, sizeof(path), WITNESS_PLANE_FILE, witness->sequences[i / 3], i % 3);
		unlink(path);
	}
}

/* Whether each result is that of its frame, in order, and the counts leave no frame out. */
static bool all_is_right(struct outcome outcome, const char *heading)
{
	bool right = ended_with(outcome, 0, heading) && !strstr(outcome.output, "warning");
	char *line = outcome.output, counts[64];

	for (done = 0; right && (line = strstr(line, "\nframe ")); done++) {
		line += strlen("\nframe ");
		right = is_right(line, &sequences[done]) &&
			(!done || sequences[done] > sequences[done - 1]);
	}
	remove_frames();
	dropped = witness->taken - done;
	jobs = witness->jobs_on_frames;
	snprintf(counts, sizeof(counts), "\n%u frames done, %u dropped\n", done, dropped);
	return right && done && has_text(outcome.output, counts);
}

TRIGA_TEST(nv12_reaches_the_npu_where_it_lies)
{
	set_up((struct setting){ V4L2_PIX_FMT_YUYV }, (struct witness){ 0 });
	vivid.setting = (struct setting){ V4L2_PIX_FMT_NV12, false, 640, 360, 640 };
	start_trace();
	EXPECT_TRUE(all_is_right(EXAMPLE(ON_NPU, NORMALISATION, "--format", "nv12", "--size",
					 "640x360", "--frames", "12"),
				 "/dev/video0: nv12, 640x360\n"));
	EXPECT_NE(NULL, strstr(stop_trace(), "triga_bo_import"));
	EXPECT_EQ(12, done);
	EXPECT_EQ(12, jobs);
}

TRIGA_TEST(so_does_nv12m_with_gaps_and_headers_in_full_bt709)
{
	set_up((struct setting){ V4L2_PIX_FMT_NV12M, true, .stride = 384, .colorspace = REC709,
				 .range = V4L2_QUANTIZATION_FULL_RANGE },
	       (struct witness){ .data_offset = 72 });
	EXPECT_TRUE(
		all_is_right(EXAMPLE(ON_NPU, NORMALISATION, "--frames", "8", "--in-flight", "3"),
			     "/dev/video1: nv12m, 320x180\n"));
	EXPECT_EQ(8, done);
	EXPECT_EQ(8, jobs);
}

/* Without this, the tests above could pass with a witness that hides nothing. */
TRIGA_TEST(the_witness_stops_a_cpu_that_reads_a_frame)
{
	set_up((struct setting){ V4L2_PIX_FMT_NV12 }, (struct witness){ 0 });
	EXPECT_TRUE(ended_with(EXAMPLE(ON_CPU, "--frames", "1"), 128 + SIGSEGV, "nv12"));
	remove_frames();
	set_up((struct setting){ V4L2_PIX_FMT_NV12 }, (struct witness){ .cpu_may_read = true });
	EXPECT_TRUE(all_is_right(EXAMPLE(ON_CPU, NORMALISATION, "--frames", "2"), "nv12"));
	EXPECT_EQ(0, jobs);
}

TRIGA_TEST(every_other_format_is_read_rightly)
{
	static const struct setting settings[] = {
		{ V4L2_PIX_FMT_NV12, true, .stride = 336, .colorspace = REC709 },
		{ V4L2_PIX_FMT_NV21, .range = V4L2_QUANTIZATION_FULL_RANGE },
		{ V4L2_PIX_FMT_NV21M, true, .colorspace = SMPTE170M },
		{ V4L2_PIX_FMT_YUV420, .stride = 352 },
		{ V4L2_PIX_FMT_YUV420M, true },
		{ V4L2_PIX_FMT_YVU420 },
		{ V4L2_PIX_FMT_YVU420M, true },
		{ V4L2_PIX_FMT_YUYV, .stride = 704 },
		{ V4L2_PIX_FMT_UYVY, true },
		{ V4L2_PIX_FMT_RGB24, .stride = 1024 },
		{ V4L2_PIX_FMT_BGR24 },
		{ V4L2_PIX_FMT_RGBA32 },
		{ V4L2_PIX_FMT_ABGR32 },
		{ V4L2_PIX_FMT_RGBX32 },
		{ V4L2_PIX_FMT_XBGR32 },
		{ V4L2_PIX_FMT_GREY },
	};

	for (size_t i = 0; i < COUNT(settings); i++) {
		set_up(settings[i], (struct witness){ 0 });
		EXPECT_TRUE(all_is_right(EXAMPLE(ON_NPU, NORMALISATION, "--frames", "1",
						 "--in-flight", "1"),
					 "320x180"))
		TH_LOG("in %.4s", (const char *)&settings[i].fourcc);
	}
}

/* The first two frames wait for the NPU while the camera goes round its other buffers. */
TRIGA_TEST(a_slow_device_keeps_its_buffers_and_then_gets_the_newest_frame)
{
	const unsigned int damaged = 2, stall = 20;

	set_up((struct setting){ V4L2_PIX_FMT_NV12 },
	       (struct witness){ .stall = stall, .damaged = damaged });
	EXPECT_TRUE(all_is_right(EXAMPLE(ON_NPU, NORMALISATION, "--frames", "4"), "nv12"));
	EXPECT_EQ(4, done);
	EXPECT_LE(witness->sequences[damaged], sequences[0]);
	EXPECT_LE(witness->sequences[stall - 1], sequences[2]);
	EXPECT_LE(stall - 3, dropped);
}

TRIGA_TEST(a_model_with_preprocessing_chooses_the_format_and_runs_until_ctrl_c)
{
	pid_t example;

	set_up((struct setting){ V4L2_PIX_FMT_YUYV, .width = 640, .height = 360 },
	       (struct witness){ 0 });
	vivid.setting = (struct setting){ V4L2_PIX_FMT_NV12, false, 320, 180, 320 };
	save(nv12_model(&vivid.setting, ROWS, COLUMNS));
	EXPECT_TRUE(ended_with(EXAMPLE(NORMALISATION), 1, "has its preprocessing"));
	example = START_EXAMPLE(ON_NPU);
	EVENTUALLY(witness->jobs_on_frames >= 3);
	kill(example, SIGINT);
	EXPECT_TRUE(all_is_right(end_program(example), "nv12, 320x180\n"));
	EXPECT_EQ(jobs, done);
}

TRIGA_TEST(what_a_camera_cannot_do_is_named)
{
	pid_t example;

	set_up((struct setting){ V4L2_PIX_FMT_NV12, .colorspace = BT2020 }, (struct witness){ 0 });
	EXPECT_TRUE(ended_with(EXAMPLE(ON_NPU, "--frames", "1"), 1,
			       "video0: its colours are neither BT.601 nor"));
	set_up((struct setting){ V4L2_PIX_FMT_RGB24, .range = V4L2_QUANTIZATION_LIM_RANGE },
	       (struct witness){ 0 });
	EXPECT_TRUE(ended_with(EXAMPLE(ON_NPU, "--frames", "1"), 1,
			       "video0: its RGB has a limited range"));
	EXPECT_TRUE(ended_with(EXAMPLE("--format", "nv12m"), 1, "video0 does not offer nv12m"));
	EXPECT_TRUE(ended_with(EXAMPLE("--size", "330x190"), 1, "nearest size is 320x180"));
	EXPECT_TRUE(ended_with(EXAMPLE("--camera", "/dev/null"), 1, "cannot use it as a V4L2"));
	EXPECT_TRUE(ended_with(EXAMPLE("--camera", "/dev/video9"), 1, "/dev/video9 is not there"));
	EXPECT_TRUE(ended_with(EXAMPLE("--mean", "1,2"), 2, "--mean cannot be \"1,2\""));

	set_up((struct setting){ V4L2_PIX_FMT_NV12 }, (struct witness){ 0 });
	example = START_EXAMPLE(ON_NPU);
	EVENTUALLY(witness->jobs_on_frames);
	vivid_disconnect(&vivid);
	EXPECT_TRUE(ended_with(end_program(example), 1, "No such device"));
	remove_frames();
}

static struct triga_session *npu_session(void)
{
	struct triga_model *model = nv12_model(&vivid.setting, ROWS, COLUMNS);
	struct triga_session *session;

	CHECK(triga_session_create(model,
				   TRIGA_OPTIONS(triga_session_options, .strict = 1,
						 .runtime_options = TRIGA_OPTIONS(
							 triga_runtime_options, .devices = "npu")),
				   &session));
	triga_model_destroy(model);
	CHECK(triga_session_prepare(session));
	return session;
}

static struct triga_image nv12_in(int dmabuf)
{
	return (struct triga_image){ sizeof(struct triga_image),  TRIGA_FORMAT_NV12,	 320, 180,
				     .flags = TRIGA_IMAGE_DMABUF, .planes[0].fd = dmabuf };
}

static bool session_shows(struct triga_session *session, const uint8_t *pixels)
{
	float values[VALUES];

	CHECK(triga_tensor_read(triga_session_output(session, NULL), values, sizeof(values),
				TRIGA_NCHW));
	return shows_frame(values, &vivid.setting, (const uint8_t *[3]){ pixels });
}

TRIGA_TEST(a_frame_is_not_read_before_its_fence)
{
	const size_t bytes = 320 * 180 * 3 / 2;
	struct triga_session *session;
	struct triga_image frame;
	uint8_t *pixels, *later;
	struct gate gate;
	int dmabufs[2];

	vivid = vivid_open((struct setting){ V4L2_PIX_FMT_NV12 });
	vivid_film(&vivid, dmabufs, 2);
	pixels = map_dmabuf(dmabufs[0], bytes);
	later = map_dmabuf(dmabufs[1], bytes);
	memset(pixels, 0, bytes);
	session = npu_session();
	gate = make_gate();
	frame = nv12_in(dmabufs[0]);
	CHECK(triga_session_set_frame(session, NULL, &frame));
	frame.flags |= TRIGA_IMAGE_FENCE;
	frame.fence = gate.sync_file;
	frame.fence_timeout_ms = 20;
	EXPECT_EQ(-ETIMEDOUT, triga_session_set_frame(session, NULL, &frame));

	CHECK(triga_session_start(session,
				  TRIGA_OPTIONS(triga_run_options, .sync_files = &gate.sync_file,
						.sync_file_count = 1)));
	EXPECT_EQ(-ETIME, triga_session_wait(session, 200 * MS));
	memcpy(pixels, later, bytes);
	open_gate(&gate);
	CHECK(triga_session_wait(session, -1));
	EXPECT_TRUE(session_shows(session, later));
	EXPECT_EQ(0, triga_session_set_frame(session, NULL, &frame));

	frame.fence =
		start(&npu, make_delay(&npu, 0), NULL, REFNPU_INJECT_TAG(REFNPU_INJECT_DMA_FAULT));
	frame.fence_timeout_ms = PATIENCE_MS;
	EXPECT_EQ(-EFAULT, triga_session_set_frame(session, NULL, &frame));
	triga_session_destroy(session);
}

TEST_HARNESS_MAIN
