// SPDX-License-Identifier: MIT
/* The command as in a container: not root, nothing to write to, no home, and one node. */
#include <math.h>
#include <sys/stat.h>

#include "../common/tiny_onnx.h"
#include "container/jail.h"
#include "harness.h"

#define WIDTH 2
#define NPY_HEADER_BYTES 128
#define RESULT JAIL_DATA "/out/0_y.npy"

static float y[TINY_OUT * WIDTH];
static struct jail jail;

static void enter(void)
{
	jail_enter(&jail);
}

static void set_up(void)
{
	struct {
		char header[NPY_HEADER_BYTES];
		float x[TINY_IN * WIDTH];
	} file;
	uint64_t seed = 1;

	jail = (struct jail){ "npu", npu_node(), .in_group = true, .volume = true };
	jail_prepare();
	snprintf((char *)&file, sizeof(file), "\x93NUMPY\1%c%c%c%-117s\n", 0, NPY_HEADER_BYTES - 10,
		 0, "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 48, 1, 2), }");
	for (size_t i = 0; i < COUNT(file.x); i++)
		file.x[i] = (float)npu_random(&seed, 2000) / 1000 - 1;
	REQUIRE(write_file(JAIL_DATA "/x.npy", &file, sizeof(file)) > 0);
	tiny_onnx_compute(file.x, WIDTH, y);
}

static struct outcome run_on(const char *devices, const char *last_flag)
{
	unlink(RESULT);
	return RUN_AFTER(enter, JAIL_TRIGA, "run", JAIL_MODEL, "-i", "/data/x.npy", "-o", "/out",
			 "--devices", devices, last_flag);
}

static bool gives_y(struct outcome outcome)
{
	float file[2 * COUNT(y)], largest = 0;
	ssize_t bytes = read_file(RESULT, (char *)file, sizeof(file));
	const float *got = file + (bytes - sizeof(y)) / sizeof(*y);

	if (!ended_with(outcome, 0, "") || bytes < (ssize_t)sizeof(y))
		return false;
	for (size_t i = 0; i < COUNT(y); i++)
		largest = fmaxf(largest, y[i]);
	for (size_t i = 0; i < COUNT(y); i++) {
		if (!(fabsf(got[i] - y[i]) < 5e-3F * largest))
			return false;
	}
	return !strstr(outcome.output, "warning") || has_text(outcome.output, "no warning");
}

TRIGA_TEST(the_npu_needs_only_its_node)
{
	set_up();
	EXPECT_TRUE(gives_y(run_on("npu", "--strict")));
	jail.proc = true;
	jail.variable = "HOME=/nonexistent";
	EXPECT_TRUE(gives_y(run_on("npu", "--strict")));
	mkdir(JAIL_DATA "/private", 0700);
	jail.variable = "HOME=/data/private";
	EXPECT_TRUE(gives_y(run_on("npu", "--strict")));
}

TRIGA_TEST(auto_finds_it_without_sys_and_with_nothing_to_write_to)
{
	struct outcome outcome;

	set_up();
	jail.volume = false;
	outcome = RUN_AFTER(enter, JAIL_TRIGA, "bench", JAIL_MODEL, "-i", "/data/x.npy", "--runs",
			    "1", "--precision", "low", "--mix", "force", "--ops");
	EXPECT_TRUE(ended_with(outcome, 0, "fp16 MAC array"));
	EXPECT_EQ(NULL, strstr(outcome.output, "warning"));
}

TRIGA_TEST(the_cpu_needs_no_node)
{
	set_up();
	jail = (struct jail){ .volume = true };
	EXPECT_TRUE(gives_y(run_on("auto", NULL)));
}

TRIGA_TEST(nor_does_a_software_gpu)
{
	set_up();
	jail = (struct jail){ "vulkan", .vulkan_drivers = true, .volume = true };
	EXPECT_TRUE(gives_y(run_on("vulkan", "--strict")));
}

TRIGA_TEST(a_cache_that_was_filled_before_serves_read_only)
{
	struct outcome outcome;

	set_up();
	jail.variable = "TRIGA_CACHE_DIR=/out/cache";
	EXPECT_TRUE(ended_with(run_on("npu", "-v"), 0, "cache miss for npu"));
	jail.variable = "TRIGA_CACHE_DIR=/data/out/cache";
	outcome = run_on("npu", "-v");
	EXPECT_TRUE(gives_y(outcome));
	EXPECT_TRUE(has_text(outcome.output, "cache hit for npu in /data/out/cache"));
}

TEST_HARNESS_MAIN
