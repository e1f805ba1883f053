/* SPDX-License-Identifier: MIT */
/*
 * The driver "mock": the shared GPU code on a device with the features of a test's choice. Lavapipe
 * does its work, but not before the wait. A memfd stands for a dma-buf and for an app's buffer, and
 * anything that can be polled for a sync_file. It has one submission under way at a time.
 */
#ifndef SELFTESTS_GPU_MOCK_H
#define SELFTESTS_GPU_MOCK_H

#include <stdatomic.h>

#include "../../../backends/gpu/api.h"

#define MOCK_ALIGNMENT 64

struct mock_state {
	uint32_t features; /* GPU_*; read when a runtime is made, like the next */
	uint64_t binding_bytes; /* unless 0 */
	uint64_t largest_allocation; /* unless 0 */
	uint32_t refused_sources; /* a bit for each enum gpu_source */
	int wait_error;
	int fence; /* unless 0, the sync_file of each submission, which it leaves alone */

	atomic_int submissions;
	atomic_int gated_submissions;
	atomic_int recordings;
	atomic_int longer_recordings; /* of more than one dispatch */
	atomic_int copies; /* reads and writes */
	atomic_int exports;
	atomic_int imports[GPU_FROM_APP + 1];
	atomic_int live_imports;
};

extern struct mock_state mock;

/* The linker's --wrap puts our table between the shared code and Vulkan's. */
extern struct gpu_api mock_api __asm__("__wrap_gpu_api");
extern const struct gpu_api vulkan_api __asm__("__real_gpu_api");

int mock_register(void **state);

/* Fails if an import is left. */
int mock_reset(void **state);

#define mock_test(test) cmocka_unit_test_teardown(test, mock_reset)

#endif
