// SPDX-License-Identifier: MIT
/* A model is compiled with no NPU present, and run on one whose plug-in has no compiler. */
#include <math.h>
#include <triga/triga.h>

#include "../common/tiny_onnx.h"
#include "harness.h"
#include "programs.h"
#include "refnpu_mailbox.h"

#define DRIVER_FILE(name) "/sys/bus/pci/drivers/triga_refnpu/" name
#define FIRMWARE "/stack/firmware/" REFNPU_FIRMWARE_FILE
#define SOURCE "/tmp/ahead.onnx"
#define MODEL "/tmp/ahead.triga"
#define WIDTH 40
#define SHAPE "1x48x1x40"
#define MISFIT \
	"is for \"commands 1, firmware 1.1\", but the device has \"commands 1, firmware 1.2\""

static void check(int err)
{
	if (err)
		give_up(__FILE__, __LINE__, triga_error());
}

static struct triga_session *open_session(const char *devices)
{
	const struct triga_runtime_options *runtime =
		TRIGA_OPTIONS(triga_runtime_options, .devices = devices);
	struct triga_session *session;
	struct triga_model *model;

	check(triga_model_open(MODEL, NULL, &model));
	check(triga_session_create(
		model, TRIGA_OPTIONS(triga_session_options, .runtime_options = runtime), &session));
	triga_model_destroy(model);
	return session;
}

static bool is_right(struct triga_session *session)
{
	static float x[TINY_IN * WIDTH], expected[TINY_OUT * WIDTH], y[TINY_OUT * WIDTH];
	float largest = 0, error = 0;

	for (size_t i = 0; i < COUNT(x); i++)
		x[i] = sinf((float)i);
	tiny_onnx_compute(x, WIDTH, expected);
	check(triga_tensor_write(triga_session_input(session, "x"), x, sizeof(x),
				 TRIGA_LAYOUT_DECLARED));
	check(triga_session_run(session));
	check(triga_tensor_read(triga_session_output(session, "y"), y, sizeof(y),
				TRIGA_LAYOUT_DECLARED));
	for (size_t i = 0; i < COUNT(y); i++) {
		largest = fmaxf(largest, expected[i]);
		error = isnan(y[i]) ? INFINITY : fmaxf(error, fabsf(y[i] - expected[i]));
	}
	return error < 5e-3F * largest;
}

/* Whether it gives the right result, and its first step is on @device for this @reason. */
static bool runs_on(const char *devices, const char *device, const char *reason)
{
	struct triga_session *session = open_session(devices);
	bool right = is_right(session);
	const struct triga_step *step = triga_session_step(session, 0);

	right = right && !strcmp(triga_step_device(step), device) &&
		has_text(triga_step_reason(step), reason);
	triga_session_destroy(session);
	return right;
}

static void bind_with_release(uint32_t release)
{
	static union {
		struct refnpu_firmware_header header;
		char bytes[REFNPU_FIRMWARE_BYTES];
	} image;
	ssize_t size = read_file(FIRMWARE, image.bytes, sizeof(image));

	image.header.release = release;
	REQUIRE(size > 0 && write_file(FIRMWARE, &image, size) == size);
	write_text(DRIVER_FILE("bind"), NPU_ADDRESS);
}

TRIGA_TEST(it_runs_with_no_compiler_and_falls_back_on_other_firmware)
{
	const char *triga = built("bin/triga");
	size_t bytes;
	void *source = tiny_onnx_bytes(&bytes);

	REQUIRE(write_file(SOURCE, source, bytes) > 0);
	free(source);
	write_text(DRIVER_FILE("unbind"), NPU_ADDRESS);
	EXPECT_TRUE(ended_with(RUN(triga, "plan", SOURCE, "--devices", "npu"), 1, "device npu:"));
	EXPECT_TRUE(ended_with(RUN(triga, "convert", SOURCE, "--devices", "npu", "--shape", SHAPE,
				   "-o", MODEL),
			       0, ""));
	setenv("TRIGA_PLUGIN_PATH", built("without-compiler"), 1);

	bind_with_release(2);
	EXPECT_TRUE(runs_on("npu", "cpu", MISFIT));
	EXPECT_TRUE(
		ended_with(RUN(triga, "plan", MODEL, "--devices", "npu", "--strict"), 1, MISFIT));

	write_text(DRIVER_FILE("unbind"), NPU_ADDRESS);
	bind_with_release(1);
	EXPECT_TRUE(ended_with(RUN(triga, "plan", SOURCE, "--devices", "npu", "--shape", SHAPE,
				   "--strict"),
			       1, "it has no compiler"));
	EXPECT_TRUE(runs_on("npu", "npu", "preferred device"));
	EXPECT_TRUE(runs_on("auto", "npu", ""));
}

TEST_HARNESS_MAIN
