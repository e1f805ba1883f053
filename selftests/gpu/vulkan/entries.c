// SPDX-License-Identifier: MIT
/* The Vulkan plug-in's gpu_api by itself. test_vulkan.py runs this with various layers. */
#include <pthread.h>

#include "rig.h"

#define BUFFERS 48

static void buffers_keep_their_bytes(void **state)
{
	struct gpu_buffer *buffers[BUFFERS] = { 0 };
	static char copies[BUFFERS][5000], seen[5000];
	long allocations = faults->allocations;
	unsigned int seed = 1;

	for (int step = 0; step < 600; step++) {
		int i = rand_r(&seed) % BUFFERS;
		size_t first = 0, bytes = 1 + rand_r(&seed) % sizeof(seen);

		if (buffers[i]) {
			expect_success(
				gpu_api.read(rig.device, buffers[i], 0, seen, buffers[i]->bytes));
			assert_memory_equal(seen, copies[i], buffers[i]->bytes);
		}
		if (buffers[i] && step % 2) {
			first = rand_r(&seed) % buffers[i]->bytes;
			bytes %= buffers[i]->bytes - first + 1;
		} else {
			gpu_api.release(rig.device, buffers[i]);
			expect_success(gpu_api.allocate(rig.device, bytes, i % 3, &buffers[i]));
		}
		for (size_t at = first; at < first + bytes; at++)
			copies[i][at] = (char)rand_r(&seed);
		expect_success(
			gpu_api.write(rig.device, buffers[i], first, copies[i] + first, bytes));
	}
	assert_in_range(faults->allocations - allocations, 0, 8);
	for (int i = 0; i < BUFFERS; i++)
		gpu_api.release(rig.device, buffers[i]);
}

/* It is larger than the bounce buffer, and has more groups than fit one axis of a grid. */
static void large_buffers_pass_in_pieces(void **state)
{
	const int count = 65537 * RIG_THREADS + 3;
	struct gpu_buffer *x = rig_buffer(count, GPU_MEMORY_DEVICE);
	struct gpu_buffer *y = rig_buffer(count, GPU_MEMORY_DEVICE);
	struct gpu_dispatch dispatch = rig_affine(y, x, 1, false);

	expect_success(rig_fill(x, 7));
	rig_run(rig_record(&dispatch, 1, false));
	expect_success(rig_check(y, 7, 3, 1));
}

static void a_steady_run_is_one_submission(void **state)
{
	struct gpu_buffer *x = rig_buffer(999, GPU_MEMORY_INPUT);
	struct gpu_buffer *t = rig_buffer(999, GPU_MEMORY_DEVICE);
	struct gpu_buffer *y = rig_buffer(999, GPU_MEMORY_OUTPUT);
	struct gpu_buffer *z = rig_buffer(999, GPU_MEMORY_OUTPUT);
	struct gpu_dispatch list[] = { rig_affine(t, x, 1, false), rig_affine(y, t, 2, true),
				       rig_affine(z, t, 4, false) };
	long barriers = faults->kernel_barriers;
	struct gpu_recording *recording = rig_record(list, 3, false);
	long made = faults->made, submissions = faults->submissions;

	assert_int_equal(faults->kernel_barriers - barriers, 1);
	for (int run = 1; run <= 3; run++) {
		expect_success(rig_fill(x, run));
		rig_run(recording);
		expect_success(rig_check(y, run, 9, 5) ?: rig_check(z, run, 9, 7));
		assert_int_equal(faults->submissions - submissions, run);
	}
	assert_int_equal(faults->made, made);
}

static void inputs_and_outputs_can_swap_roles(void **state)
{
	struct gpu_buffer *x = rig_buffer(70, GPU_MEMORY_INPUT);
	struct gpu_buffer *y = rig_buffer(70, GPU_MEMORY_OUTPUT);
	struct gpu_dispatch back = rig_affine(x, y, 1, false), forth = rig_affine(y, x, 2, false);
	struct gpu_recording *first = rig_record(&back, 1, false);
	struct gpu_recording *second = rig_record(&forth, 1, false);

	expect_success(rig_fill(x, 1) ?: rig_fill(y, 2));
	expect_success(gpu_api.submit(rig.device, first, -1, NULL));
	rig_run(second);
	expect_success(gpu_api.wait(rig.device, first));
	expect_success(rig_check(x, 2, 3, 1) ?: rig_check(y, 2, 9, 5));
}

static void a_binding_covers_only_its_range(void **state)
{
	struct gpu_buffer *x = rig_buffer(192, GPU_MEMORY_INPUT);
	struct gpu_buffer *y = rig_buffer(192, GPU_MEMORY_OUTPUT);
	struct gpu_dispatch dispatch = rig_affine(y, x, 0, false);
	int seen[192];

	dispatch.slots[0] = (struct gpu_binding){ y, 256, 256 };
	dispatch.slots[1] = (struct gpu_binding){ x, 512, 256 };
	memcpy(dispatch.uniforms.args, &(int){ 64 }, sizeof(int));
	expect_success(rig_fill(x, 0) ?: rig_fill(y, 0));
	rig_run(rig_record(&dispatch, 1, false));
	expect_success(gpu_api.write(rig.device, y, 260, &(int){ -1 }, sizeof(int)));
	expect_success(gpu_api.read(rig.device, y, 0, seen, sizeof(seen)));
	for (int i = 0; i < 192; i++)
		assert_int_equal(seen[i], i == 65 ? -1 : i / 64 == 1 ? (i + 64) * 3 : i);
}

static void each_dispatch_gets_a_time(void **state)
{
	struct gpu_buffer *x = rig_buffer(9999, GPU_MEMORY_INPUT);
	struct gpu_buffer *y = rig_buffer(9999, GPU_MEMORY_OUTPUT);
	struct gpu_dispatch list[] = { rig_affine(y, x, 1, false), rig_affine(y, x, 2, false) };
	struct gpu_recording *recording;

	if (!(rig.device->traits.features & GPU_TIMESTAMPS)) {
		expect_failure(gpu_api.record(rig.device, list, 2, true, &recording), -EOPNOTSUPP,
			       "no timestamps");
		return;
	}
	recording = rig_record(list, 2, true);
	for (int run = 0; run < 2; run++) {
		uint64_t ns[2] = { 0 };

		expect_success(rig_fill(x, run));
		rig_run(recording);
		expect_success(gpu_api.times(rig.device, recording, ns) ?: rig_check(y, run, 3, 2));
		assert_in_range(ns[0], 1, 900000000000);
		assert_in_range(ns[1], 1, 900000000000);
	}
}

static void what_is_over_the_limits_is_refused(void **state)
{
	const struct gpu_traits *traits = &rig.device->traits;
	struct gpu_buffer *x = rig_buffer(8, GPU_MEMORY_DEVICE), *huge;
	struct gpu_dispatch dispatch = rig_affine(x, x, 0, false);
	struct gpu_recipe recipe = rig_recipe;
	struct gpu_recording *recording;
	struct gpu_program *program;

	recipe.constants[2] = traits->shared_bytes / sizeof(int) / RIG_THREADS;
	expect_failure(gpu_api.build(rig.device, &recipe, NULL, &program), -EOPNOTSUPP,
		       "of shared memory");
	recipe.constants[2]--;
	expect_success(gpu_api.build(rig.device, &recipe, NULL, &program));
	gpu_api.destroy_program(rig.device, program);
	recipe.constants[0] = traits->group_threads + 1;
	expect_failure(gpu_api.build(rig.device, &recipe, NULL, &program), -EOPNOTSUPP, "threads");
	expect_failure(gpu_api.allocate(rig.device, traits->buffer_bytes + 1, GPU_MEMORY_DEVICE,
					&huge),
		       -ENOMEM, "over the device's limit");
	expect_failure(gpu_api.write(rig.device, x, 30, "four", 4), -EINVAL, "outside");
	dispatch.slots[1].bytes++;
	expect_failure(gpu_api.record(rig.device, &dispatch, 1, false, &recording), -EINVAL,
		       "cannot bind 33 bytes");
	dispatch.slots[1].bytes = traits->binding_bytes + 1;
	expect_failure(gpu_api.record(rig.device, &dispatch, 1, false, &recording), -EOPNOTSUPP,
		       "over the device's limit");
}

static bool reaches_the_driver(const void *data, size_t bytes)
{
	long seeded = faults->seeded_caches;
	struct gpu_program *program;

	expect_success(gpu_api.build(rig.device, &rig_recipe, &(struct gpu_code){ data, bytes },
				     &program));
	gpu_api.destroy_program(rig.device, program);
	return faults->seeded_caches > seeded;
}

static void only_the_drivers_own_binary_reaches_it(void **state)
{
	size_t bytes;
	char *data;

	expect_success(gpu_api.save_program(rig.device, rig.program, (void **)&data, &bytes));
	assert_true(reaches_the_driver(data, bytes));
	assert_false(reaches_the_driver(data, 31));
	for (int at = 3; at < 32; at += 4) {
		data[at] ^= 1;
		assert_false(reaches_the_driver(data, bytes));
		data[at] ^= 1;
	}
	free(data);
}

static void *work_alone(void *failed)
{
	for (int run = 0; run < 8 && !*(int *)failed; run++)
		*(int *)failed = rig_round_trip(run);
	return NULL;
}

static void threads_share_a_device(void **state)
{
	pthread_t threads[3];
	int failed[3] = { 0 };

	for (int i = 0; i < 3; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, work_alone, &failed[i]), 0);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	assert_int_equal(failed[0] | failed[1] | failed[2], 0);
}

static void a_fence_without_its_work_is_a_loss(void **state)
{
	struct gpu_buffer *x = rig_buffer(9, GPU_MEMORY_INPUT);
	struct gpu_dispatch dispatch = rig_affine(rig_buffer(9, GPU_MEMORY_OUTPUT), x, 1, false);
	struct gpu_recording *recording = rig_record(&dispatch, 1, false);

	rig_run(recording);
	faults->drops_work = true;
	expect_success(gpu_api.submit(rig.device, recording, -1, NULL));
	faults->drops_work = false;
	expect_failure(gpu_api.wait(rig.device, recording), -ENODEV, "the device is lost");
}

static int open_and_work(void)
{
	size_t bytes;
	void *data = NULL;
	int err = rig_open();

	if (!err)
		err = gpu_api.save_program(rig.device, rig.program, &data, &bytes) ?:
			      rig_round_trip(1);
	free(data);
	/* Nothing seems to work on a lost device. */
	if (err == -ENODEV && rig.program)
		expect_failure(rig_round_trip(2), -ENODEV, "the device is lost");
	rig_close();
	return err;
}

static void any_call_may_lack_memory(void **state)
{
	assert_true(sweep_faults(open_and_work, VK_ERROR_OUT_OF_DEVICE_MEMORY) > 30);
}

static void the_device_may_be_lost_at_any_call(void **state)
{
	assert_true(sweep_faults(open_and_work, VK_ERROR_DEVICE_LOST) >= 3);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		rig_test(buffers_keep_their_bytes),
		rig_test(large_buffers_pass_in_pieces),
		rig_test(a_steady_run_is_one_submission),
		rig_test(inputs_and_outputs_can_swap_roles),
		rig_test(a_binding_covers_only_its_range),
		rig_test(each_dispatch_gets_a_time),
		rig_test(what_is_over_the_limits_is_refused),
		rig_test(only_the_drivers_own_binary_reaches_it),
		rig_test(threads_share_a_device),
		rig_test(a_fence_without_its_work_is_a_loss),
		cmocka_unit_test(any_call_may_lack_memory),
		cmocka_unit_test(the_device_may_be_lost_at_any_call),
	};

	return run_with_faults(tests, argv);
}
