// SPDX-License-Identifier: MIT
/* A loader's threads change nothing but the time. */
#include <sched.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include <triga/loader.h>

#include "sessions.h"

#define SAMPLES 23
#define SIDE 4
#define PIXELS (SIDE * SIDE)
#define BATCH 4
#define BATCHES 6

struct source {
	atomic_int broken; /* the index of a sample, or -1 */
	atomic_int reads;
	int releases;
};

static int read_sample(void *user, const struct triga_sample *sample)
{
	struct source *source = user;

	atomic_fetch_add(&source->reads, 1);
	if (sample->seed % 3 == 0)
		sched_yield();
	if ((int)sample->index == atomic_load(&source->broken))
		return triga_fail(-EIO, "the sensor is off");
	for (int i = 0; i < PIXELS; i++)
		((uint8_t *)sample->fields[0])[i] = sample->index + i + sample->seed % 100;
	*(int32_t *)sample->fields[1] = (int32_t)sample->index;
	return 0;
}

static const char *name_sample(void *user, uint64_t index)
{
	return index == 9 ? "the tenth" : NULL;
}

static void release(void *user)
{
	((struct source *)user)->releases++;
}

static int add_noise(void *user, const struct triga_sample *sample)
{
	((float *)sample->fields[0])[sample->seed % (uint64_t)PIXELS] += 1000;
	*(int32_t *)sample->fields[1] += 100 * (int32_t)sample->epoch;
	return 0;
}

static struct triga_loader *open_loader(struct source *source, uint32_t threads, bool shuffle)
{
	const struct triga_field fields[] = {
		{ .type = TRIGA_UINT8, .shape = *TRIGA_SHAPE(SAMPLES, SIDE, SIDE) },
		{ .type = TRIGA_INT32, .shape = *TRIGA_SHAPE(SAMPLES) },
	};
	struct triga_dataset *dataset;
	struct triga_loader *loader;

	expect_success(triga_dataset_create(TRIGA_OPTIONS(triga_dataset_options, .fields = fields,
							  .field_count = 2, .read = read_sample,
							  .name = name_sample, .release = release,
							  .user = source),
					    &dataset));
	expect_success(triga_loader_create(
		dataset,
		TRIGA_OPTIONS(triga_loader_options, .seed = 5, .batch_size = BATCH,
			      .shuffle = shuffle, .threads = threads, .flip = TRIGA_FLIP_HORIZONTAL,
			      .shift = 1, .types = { TRIGA_FLOAT32 }, .transform = add_noise),
		&loader));
	triga_dataset_destroy(dataset);
	return loader;
}

static void go_to(struct triga_loader *loader, unsigned int serial)
{
	expect_success(triga_loader_seek(loader, TRIGA_OPTIONS(triga_loader_position,
							       .epoch = serial / BATCHES,
							       .batch = serial % BATCHES)));
}

static bool give_the_same(struct triga_loader *one, struct triga_loader *other)
{
	const struct triga_batch *a, *b;
	size_t count;

	if (triga_loader_next(one, &a) || triga_loader_next(other, &b))
		return false;
	count = a->fields[0].shape.dims[0];
	return triga_shape_equal(&a->fields[0].shape, &b->fields[0].shape) &&
	       !memcmp(a->fields[0].data, b->fields[0].data, count * sizeof(float[PIXELS])) &&
	       !memcmp(a->fields[1].data, b->fields[1].data, count * sizeof(int32_t));
}

static void batch_depends_on_neither_threads_nor_history(void **state)
{
	static const uint32_t counts[] = { 0, 1, 2, 3, 8 };
	struct source source = { .broken = -1 };
	unsigned int seed = 1;

	for (size_t i = 0; i < LENGTH(counts); i++) {
		struct triga_loader *loader = open_loader(&source, counts[i], true);

		for (int step = 0, serial = 0; step < 200; step++, serial++) {
			struct triga_loader *fresh = open_loader(&source, 0, true);

			if (rand_r(&seed) % 10 == 0) {
				serial = rand_r(&seed) % 30;
				go_to(loader, serial);
			}
			go_to(fresh, serial);
			assert_true(give_the_same(loader, fresh));
			triga_loader_destroy(fresh);
		}
		triga_loader_destroy(loader);
	}
}

static void transform_sees_the_finished_sample_and_its_epoch(void **state)
{
	struct source source = { .broken = -1 };
	struct triga_loader *loader = open_loader(&source, 2, false);
	const struct triga_batch *batch;
	int noisy = 0;

	go_to(loader, 3 * BATCHES + 1);
	expect_success(triga_loader_next(loader, &batch));
	assert_memory_equal(batch->fields[1].data, ((int32_t[]){ 304, 305, 306, 307 }), 16);
	for (int i = 0; i < BATCH * PIXELS; i++)
		noisy += ((const float *)batch->fields[0].data)[i] >= 1000;
	assert_int_equal(noisy, BATCH);
	triga_loader_destroy(loader);
}

static void failure_comes_with_its_batch_and_can_pass(void **state)
{
	for (uint32_t threads = 0; threads < 5; threads++) {
		struct source source = { .broken = 9 };
		struct triga_loader *loader = open_loader(&source, threads, false);
		const struct triga_batch *batch;

		expect_success(triga_loader_next(loader, &batch));
		expect_success(triga_loader_next(loader, &batch));
		expect_failure(triga_loader_next(loader, &batch), -EIO,
			       "the tenth: the sensor is off");
		atomic_store(&source.broken, 10);
		expect_failure(triga_loader_next(loader, &batch), -EIO,
			       "sample 10: the sensor is off");
		atomic_store(&source.broken, -1);
		expect_success(triga_loader_next(loader, &batch));
		assert_memory_equal(batch->fields[1].data, ((int32_t[]){ 8, 9, 10, 11 }), 16);
		triga_loader_destroy(loader);
	}
}

static void threads_read_ahead_once_asked_and_end_with_the_loader(void **state)
{
	struct source source = { .broken = -1 };
	struct triga_loader *loader = open_loader(&source, 2, false);
	const struct triga_batch *batch;

	assert_int_equal(atomic_load(&source.reads), 0);
	expect_success(triga_loader_next(loader, &batch));
	while (atomic_load(&source.reads) < 3 * BATCH)
		sched_yield();
	assert_int_equal(source.releases, 0);
	triga_loader_destroy(loader);
	assert_int_equal(atomic_load(&source.reads), 3 * BATCH);
	assert_int_equal(source.releases, 1);
}

static void child_of_a_fork_goes_on_without_them(void **state)
{
	struct source source = { .broken = -1 };
	struct triga_loader *loader = open_loader(&source, 2, true);
	struct triga_loader *plain = open_loader(&source, 0, true);
	bool same = give_the_same(loader, plain);
	pid_t child = fork();
	int status;

	for (int i = 0; i < 2 * BATCHES; i++)
		same &= give_the_same(loader, plain);
	triga_loader_destroy(loader);
	triga_loader_destroy(plain);
	if (!child)
		_exit(!same);
	assert_true(same);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(batch_depends_on_neither_threads_nor_history),
		cmocka_unit_test(transform_sees_the_finished_sample_and_its_epoch),
		cmocka_unit_test(failure_comes_with_its_batch_and_can_pass),
		cmocka_unit_test(threads_read_ahead_once_asked_and_end_with_the_loader),
		cmocka_unit_test(child_of_a_fork_goes_on_without_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
