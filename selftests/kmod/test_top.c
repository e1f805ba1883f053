// SPDX-License-Identifier: MIT
/* triga top, with this process as the client that it must find. */
#include <jansson.h>

#include "harness.h"
#include "programs.h"

#define OUTPUT "/tmp/top"

static const json_t *find_row(const json_t *sample, const char *list, const char *key,
			      const char *text)
{
	const json_t *rows = json_object_get(sample, list);

	for (size_t i = 0; i < json_array_size(rows); i++) {
		const json_t *row = json_array_get(rows, i);

		if (!strcmp(json_string_value(json_object_get(row, key)), text))
			return row;
	}
	give_up(__FILE__, __LINE__, text);
}

static double number(const json_t *row, const char *key)
{
	REQUIRE(json_is_number(json_object_get(row, key)));
	return json_number_value(json_object_get(row, key));
}

static const json_t *device_row(const json_t *sample, const char *driver)
{
	return find_row(sample, "devices", "driver", driver);
}

static const json_t *process_row(const json_t *sample, const char *driver)
{
	return find_row(sample, "processes", "device",
			json_string_value(json_object_get(device_row(sample, driver), "device")));
}

/* The command inherits the fixture's files, which must count once, and as ours. */
TRIGA_TEST(load_jobs_and_memory_are_those_of_the_client)
{
	struct client second = open_client("refnpu", DRM_TRIGA_PRIORITY_NORMAL);
	uint32_t delay = make_delay(&npu, 0);
	double jobs = 0, bytes;
	const json_t *sample;
	uint64_t turn = 0;
	FILE *output;
	pid_t top;

	make_buffer(&npu, 3 << 20);
	make_buffer(&second, 1 << 20);
	bytes = (double)fdinfo(&npu, "drm-total-memory") + (1 << 20);
	EXPECT_EQ(0, finish(start(&npu, delay, NULL, 0)));
	write_number(PARAMETER("timeout_ms"), 10 * PATIENCE_MS);
	ASSERT_EQ(0, begin_turn(&gpu, 0, 0, &turn));
	write_text(OUTPUT, "\n");
	top = START_TRIGA(OUTPUT, "top", "--json", "--interval-ms", "100");
	EVENTUALLY(file_has(OUTPUT, "processes"));
	output = fopen(OUTPUT, "r");
	sample = json_loadf(output, JSON_DISABLE_EOF_CHECK, NULL);
	EXPECT_EQ(2, json_array_size(json_object_get(sample, "processes")));
	EXPECT_EQ(getpid(), number(process_row(sample, "triga_gpuq"), "pid"));
	EXPECT_LT(20, 100 * number(process_row(sample, "triga_gpuq"), "load"));
	EXPECT_LT(20, 100 * number(device_row(sample, "triga_gpuq"), "load"));
	EXPECT_TRUE(number(device_row(sample, "triga_refnpu"), "load") == 0);
	EXPECT_EQ(0, number(device_row(sample, "triga_refnpu"), "jobs"));
	EXPECT_EQ(bytes, number(process_row(sample, "triga_refnpu"), "memory_bytes"));
	EXPECT_EQ(bytes, number(device_row(sample, "triga_refnpu"), "memory_bytes"));

	for (int i = 0; i < 5; i++)
		EXPECT_EQ(0, finish(start(&npu, delay, NULL, 0)));
	ASSERT_LE(0, start_after(&npu, delay, NULL, make_gate().sync_file));
	do {
		long place = ftell(output);

		EVENTUALLY(!fseek(output, place, SEEK_SET) &&
			   (sample = json_loadf(output, JSON_DISABLE_EOF_CHECK, NULL)));
		jobs += number(process_row(sample, "triga_refnpu"), "jobs");
	} while (jobs < 5 || !number(process_row(sample, "triga_refnpu"), "unfinished"));
	EXPECT_EQ(5, jobs);
	EXPECT_EQ(1, number(device_row(sample, "triga_refnpu"), "unfinished"));
	kill_child(top);

	ASSERT_TRUE(child_succeeds(START_TRIGA(OUTPUT, "top", "--samples=1", "--interval-ms=1")));
	EXPECT_TRUE(file_has(OUTPUT, "triga_refnpu") && file_has(OUTPUT, " test_top "));
}

TEST_HARNESS_MAIN
