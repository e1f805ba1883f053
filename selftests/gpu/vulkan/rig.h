/* SPDX-License-Identifier: MIT */
/* An opened device with the kernel of affine.cl, whose buffers hold ints. */
#ifndef SELFTESTS_VULKAN_RIG_H
#define SELFTESTS_VULKAN_RIG_H

#include "api.h"
#include "sessions.h"
#include "faults.h"

#define RIG_THREADS 32

/* It owns what rig_buffer() and rig_record() make. */
struct rig {
	struct gpu_device *device;
	struct gpu_program *program;
	struct gpu_buffer *buffers[8];
	size_t buffer_count;
	struct gpu_recording *recordings[8];
	size_t recording_count;
};

extern struct rig rig;
extern const struct gpu_recipe rig_recipe;

/* Closing also follows a failure. */
int rig_open(void);
void rig_close(void);

int rig_setup(void **state);
int rig_teardown(void **state);
#define rig_test(test) cmocka_unit_test_setup_teardown(test, rig_setup, rig_teardown)

struct gpu_buffer *rig_buffer(int count, enum gpu_memory memory);
struct gpu_recording *rig_record(const struct gpu_dispatch *dispatches, size_t count, bool timed);
void rig_run(struct gpu_recording *recording);

/* @result = @source * 3 + @term. */
struct gpu_dispatch rig_affine(struct gpu_buffer *result, struct gpu_buffer *source, int term,
			       bool barrier);

/* Element i is to be (@first + i) * @scale + @term. Filling has a scale of 1 and no term. */
int rig_fill(struct gpu_buffer *buffer, int first);
int rig_check(struct gpu_buffer *buffer, int first, int scale, int term);

/* Allocate, record, run, check and free. It asserts nothing, so any thread may call. */
int rig_round_trip(int first);

#endif
