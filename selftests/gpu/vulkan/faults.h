/* SPDX-License-Identifier: MIT */
/* What the layer layer_faults.so shares with the test in whose process it is. */
#ifndef SELFTESTS_VULKAN_FAULTS_H
#define SELFTESTS_VULKAN_FAULTS_H

#include <stdatomic.h>
#include <stdbool.h>

#include <vulkan/vulkan.h>

struct vulkan_faults {
	atomic_long calls; /* that can give @error */
	atomic_long made; /* objects of all kinds, and command buffers begun */
	atomic_long alive;
	atomic_long allocations;
	atomic_long submissions;
	atomic_long kernel_barriers; /* between two dispatches */
	atomic_long acquired; /* buffers, from another queue family */
	atomic_long released;
	atomic_long pipelines;
	atomic_long seeded_caches;
	atomic_long polls; /* of a fence */
	atomic_long timings; /* reads of timestamps */

	bool drops_work; /* a submission only signals its fence */

	/* The call that brings @calls to @fail_at gives @error. A lost device stays lost. */
	long fail_at;
	VkResult error;
	bool lost;
	const char *failed;
};

extern struct vulkan_faults vulkan_faults;

/* The rest is sweep.c, for tests. */
extern struct vulkan_faults *faults;

/* A group's setup: sets @faults from the layer that TRIGA_TEST_FAULTS_LAYER names. */
int find_faults(void **state);

/* With an argument, only the tests that match it run. */
#define run_with_faults(tests, argv) \
	(cmocka_set_test_filter((argv)[1]), cmocka_run_group_tests(tests, find_faults, NULL))

/*
 * Run @work with @error at its first call, at its second, and so on. Each time it must succeed,
 * having checked its result, or fail for that cause; and leave no fd behind, nor any object
 * unless its device was open before. Returns the number of calls.
 */
long sweep_faults(int (*work)(void), VkResult error);

#endif
