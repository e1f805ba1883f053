// SPDX-License-Identifier: MIT
#include "rig.h"

extern const struct gpu_kernel gpu_kernel_affine;

struct rig rig;
const struct gpu_recipe rig_recipe = { &gpu_kernel_affine, .constants = { RIG_THREADS, 3 } };

int rig_open(void)
{
	return gpu_api.open(0, NULL, &rig.device) ?:
		       gpu_api.build(rig.device, &rig_recipe, NULL, &rig.program);
}

void rig_close(void)
{
	if (!rig.device)
		return;
	while (rig.buffer_count)
		gpu_api.release(rig.device, rig.buffers[--rig.buffer_count]);
	while (rig.recording_count)
		gpu_api.destroy_recording(rig.device, rig.recordings[--rig.recording_count]);
	gpu_api.destroy_program(rig.device, rig.program);
	gpu_api.close(rig.device);
	memset(&rig, 0, sizeof(rig));
}

int rig_setup(void **state)
{
	expect_success(rig_open());
	return 0;
}

int rig_teardown(void **state)
{
	rig_close();
	return faults->alive != 0;
}

struct gpu_buffer *rig_buffer(int count, enum gpu_memory memory)
{
	expect_success(gpu_api.allocate(rig.device, count * sizeof(int), memory,
					&rig.buffers[rig.buffer_count]));
	return rig.buffers[rig.buffer_count++];
}

struct gpu_recording *rig_record(const struct gpu_dispatch *dispatches, size_t count, bool timed)
{
	expect_success(gpu_api.record(rig.device, dispatches, count, timed,
				      &rig.recordings[rig.recording_count]));
	return rig.recordings[rig.recording_count++];
}

void rig_run(struct gpu_recording *recording)
{
	expect_success(gpu_api.submit(rig.device, recording, -1, NULL));
	expect_success(gpu_api.wait(rig.device, recording));
}

struct gpu_dispatch rig_affine(struct gpu_buffer *result, struct gpu_buffer *source, int term,
			       bool barrier)
{
	int args[] = { result->bytes / sizeof(int), term };
	struct gpu_dispatch dispatch = {
		.program = rig.program,
		.slots = { { result, 0, result->bytes }, { source, 0, source->bytes } },
		.uniforms.groups = (args[0] + RIG_THREADS - 1) / RIG_THREADS,
		.barrier = barrier,
	};

	memcpy(dispatch.uniforms.args, args, sizeof(args));
	return dispatch;
}

int rig_fill(struct gpu_buffer *buffer, int first)
{
	int *numbers = malloc(buffer->bytes);
	int err;

	if (!numbers)
		abort();
	for (size_t i = 0; i < buffer->bytes / sizeof(int); i++)
		numbers[i] = first + (int)i;
	err = gpu_api.write(rig.device, buffer, 0, numbers, buffer->bytes);
	free(numbers);
	return err;
}

int rig_check(struct gpu_buffer *buffer, int first, int scale, int term)
{
	int *numbers = malloc(buffer->bytes);
	int err;

	if (!numbers)
		abort();
	err = gpu_api.read(rig.device, buffer, 0, numbers, buffer->bytes);
	for (size_t i = 0; !err && i < buffer->bytes / sizeof(int); i++) {
		if (numbers[i] != (first + (int)i) * scale + term)
			err = triga_fail(-EDOM, "element %zu is wrong: %d", i, numbers[i]);
	}
	free(numbers);
	return err;
}

static int run_chain(struct gpu_buffer *x, struct gpu_buffer *t, struct gpu_buffer *y, int first)
{
	struct gpu_dispatch list[] = { rig_affine(t, x, 1, false), rig_affine(y, t, 2, true) };
	struct gpu_recording *recording = NULL;
	bool timed = rig.device->traits.features & GPU_TIMESTAMPS;
	int err = rig_fill(x, first) ?: gpu_api.record(rig.device, list, 2, timed, &recording);
	uint64_t ns[2];

	if (!err)
		err = gpu_api.submit(rig.device, recording, -1, NULL) ?:
			      gpu_api.wait(rig.device, recording);
	if (!err && timed)
		err = gpu_api.times(rig.device, recording, ns);
	if (!err)
		err = rig_check(t, first, 3, 1) ?: rig_check(y, first, 9, 5);
	gpu_api.destroy_recording(rig.device, recording);
	return err;
}

int rig_round_trip(int first)
{
	struct gpu_buffer *buffers[3] = { 0 };
	int err = 0;

	for (int memory = 0; memory < 3 && !err; memory++)
		err = gpu_api.allocate(rig.device, 100 * sizeof(int), memory, &buffers[memory]);
	if (!err)
		err = run_chain(buffers[GPU_MEMORY_INPUT], buffers[GPU_MEMORY_DEVICE],
				buffers[GPU_MEMORY_OUTPUT], first);
	for (int memory = 0; memory < 3; memory++)
		gpu_api.release(rig.device, buffers[memory]);
	return err;
}
