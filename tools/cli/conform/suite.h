/* SPDX-License-Identifier: MIT */
/* The checks of triga conform. Each has numbered cases, which depend only on the seed. */
#ifndef CLI_CONFORM_SUITE_H
#define CLI_CONFORM_SUITE_H

#include "../args.h"
#include "ops.h"

/* What a case gives. A negative errno is a failure; it and a refusal leave a message. */
enum verdict {
	CASE_PASSED,
	CASE_DECLINED,
	CASE_IDLE, /* right, but the library left the device nothing to do */
	CASE_RESTART, /* call it again in a new process */
};

/* What outlives the process that runs the cases. */
struct suite_memory {
	struct triga_device_info device;
	char graph[SAMPLE_TEXT_BYTES]; /* of the case at hand */
	enum triga_type type; /* likewise */
	bool restarted; /* likewise */
	uint64_t digest; /* of its outputs before the restart */
	bool layers_known;
	uint32_t layers_taken;
};

struct suite {
	const struct args *args;
	const char *folder; /* temporary */
	struct suite_memory *memory;
	struct triga_runtime *runtime;
	struct triga_runtime *reference;
	const char *cache_dir; /* NULL for no compile cache */
};

#define CHECK_LARGE (1u << 0)
#define CHECK_EMPTY (1u << 1)
#define CHECK_BYTES (1u << 2)

/* @run gets a sample with an empty graph, which @draw fills. */
struct check {
	const char *name;
	unsigned int cases; /* for each of --trials */
	const struct triga_value *(*draw)(struct sample *sample);
	unsigned int kind;
	unsigned int flags;
	int (*run)(struct suite *suite, const struct check *check, struct sample *sample);
};

extern const struct check checks[];
extern const size_t check_count;

/* Open the device and the reference. Close the suite even after a failure. */
int suite_open(struct suite *suite);
void suite_close(struct suite *suite);
int suite_run_case(struct suite *suite, const struct check *check, unsigned int index);

/* A runtime of the command line's options, with the device, after @first if that is not NULL. */
int suite_add_runtime(const struct suite *suite, const char *first, struct triga_runtime **runtime);

/* An empty sample with the given dice. Destroy its graph, unless a model has taken it. */
int suite_start_sample(const struct suite *suite, uint64_t seed, struct sample *sample);

/* Make a model of the sample, whose outputs are the values that nothing reads. */
int suite_finish_sample(const struct suite *suite, struct sample *sample,
			struct triga_model **model);

#endif
