// SPDX-License-Identifier: MIT
/*
 * A device may fill caches of its own, so only growth that never stops is a leak: some
 * resource has to grow in every round. The tables of Vulkan's validation layer take ten to fill.
 */
#include <dirent.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "conduct.h"
#include "graphs.h"
#include "trial.h"

#define ROUNDS 32
#define SESSIONS_A_ROUND 4

static int64_t count_entries(const char *path)
{
	DIR *folder = opendir(path);
	int64_t count = 0;

	if (!folder)
		return 0;
	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

static int64_t count_files(void)
{
	return count_entries("/proc/self/fd");
}

static int64_t count_threads(void)
{
	return count_entries("/proc/self/task");
}

static int64_t heap_bytes(void)
{
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 33
	struct mallinfo2 heap = mallinfo2();

	return (int64_t)(heap.uordblks + heap.hblkhd);
#else
	return 0;
#endif
}

static int64_t mapped_bytes(void)
{
	FILE *file = fopen("/proc/self/statm", "re");
	char line[128];
	bool has_line = file && fgets(line, sizeof(line), file);

	if (file)
		fclose(file);
	return has_line ? strtoll(line, NULL, 10) * sysconf(_SC_PAGESIZE) : 0;
}

static const struct resource {
	const char *name;
	int64_t (*measure)(void);
	int64_t least; /* for each session, to count as growth */
} resources[] = {
	{ "open files", count_files, 1 },
	{ "threads", count_threads, 1 },
	{ "bytes of heap", heap_bytes, 1024 },
	{ "bytes of mappings", mapped_bytes, 4096 },
};

static int use_session(struct suite *suite, uint64_t seed)
{
	const struct triga_value *x;
	struct trial trial = { 0 };
	struct sample sample;
	int err = suite_start_sample(suite, seed, &sample);

	if (err)
		return err;
	x = chain_start(&sample);
	err = chain_extend(suite, &sample, &x);
	if (!err)
		err = trial_open(&trial, suite, &sample, suite->runtime, true);
	if (!err)
		err = trial_run(&trial);
	trial_close(&trial);
	triga_graph_destroy(sample.graph);
	return err;
}

int check_leaks(struct suite *suite, const struct check *check, struct sample *sample)
{
	uint32_t growing = (1u << ARRAY_SIZE(resources)) - 1;
	int64_t before[ARRAY_SIZE(resources)], growth[ARRAY_SIZE(resources)];
	int leak;

	for (int round = 0; round < ROUNDS && growing; round++) {
		for (size_t i = 0; i < ARRAY_SIZE(resources); i++)
			before[i] = resources[i].measure();
		for (int i = 0; i < SESSIONS_A_ROUND; i++) {
			int err = use_session(suite, sample->dice.state);

			if (err)
				return err;
		}
		for (size_t i = 0; i < ARRAY_SIZE(resources); i++) {
			growth[i] = (resources[i].measure() - before[i]) / SESSIONS_A_ROUND;
			if (growth[i] < resources[i].least)
				growing &= ~(1u << i);
		}
	}
	if (!growing)
		return 0;
	leak = __builtin_ctz(growing);
	return triga_fail(-ENOMEM, "after %d sessions, each still leaks %s: %lld",
			  ROUNDS * SESSIONS_A_ROUND, resources[leak].name, (long long)growth[leak]);
}
