// SPDX-License-Identifier: MIT
/* Checkpoints, and the epochs that they resume. */
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

#include "nets.h"

#define SAMPLES 10
#define STEPS_PER_EPOCH 3
#define FOUR BATCH(REALS(noise(), 4, 6, 6, 2), LABELS(2, 0, 1, 2))
#define ADAM \
	TRAINING(.optimiser = TRIGA_OPTIMISER_ADAM, .schedule = TRIGA_RATE_COSINE, .period = 20)
#define FITTING(...) TRIGA_OPTIONS(triga_fit_options, .checkpoint = path, __VA_ARGS__)

static char folder[32];
static char path[64];

static const int32_t labels[SAMPLES] = { 2, 0, 1, 2, 1, 1, 0, 0, 2, 1 };

struct file {
	uint8_t data[4096];
	size_t bytes;
};

static int make_folder(void **state)
{
	snprintf(folder, sizeof(folder), "/tmp/triga-test-XXXXXX");
	return !mkdtemp(folder) || sprintf(path, "%s/state", folder) < 0;
}

/* It fails if a save has left another file. */
static int remove_folder(void **state)
{
	return rmdir(folder);
}

static int remove_file(void **state)
{
	return unlink(path) && errno != ENOENT;
}

static void read_file(struct file *file)
{
	FILE *stream = fopen(path, "rb");

	assert_non_null(stream);
	file->bytes = fread(file->data, 1, sizeof(file->data), stream);
	assert_true(feof(stream));
	fclose(stream);
}

static void write_file(const struct file *file)
{
	FILE *stream;

	unlink(path);
	stream = fopen(path, "wb");
	assert_non_null(stream);
	assert_int_equal(fwrite(file->data, 1, file->bytes, stream), file->bytes);
	assert_int_equal(fclose(stream), 0);
}

static struct triga_loader *loader_of(const float *pictures, uint64_t seed)
{
	struct triga_field fields[] = { REALS(pictures, SAMPLES, 6, 6, 2),
					FIELD(TRIGA_INT32, labels, SAMPLES) };
	struct triga_dataset *dataset;
	struct triga_loader *loader;

	expect_success(
		triga_dataset_create(TRIGA_OPTIONS(triga_dataset_options, fields, 2), &dataset));
	expect_success(triga_loader_create(dataset,
					   TRIGA_OPTIONS(triga_loader_options, .seed = seed,
							 .batch_size = 4, .shuffle = !!seed),
					   &loader));
	triga_dataset_destroy(dataset);
	return loader;
}

static uint64_t batches_done(const struct triga_loader *loader)
{
	struct triga_loader_position position = { sizeof(position) };

	expect_success(triga_loader_tell(loader, &position));
	return position.epoch * position.batches + position.batch;
}

static int stop_at(void *step, const struct triga_metrics *metrics,
		   const struct triga_loader_position *next)
{
	assert_int_equal(next->epoch * next->batches + next->batch, metrics->steps);
	return metrics->steps == *(uint64_t *)step;
}

/* Two epochs, unless it stops before. Returns the digest. */
static uint64_t run(uint64_t seed, uint64_t stop)
{
	struct triga_net *net = small_classifier(seed, 0.3f);
	struct triga_trainer *trainer = trainer_of(net, ADAM);
	struct triga_loader *loader = loader_of(noise(), 7);
	uint64_t digest;

	expect_failure(triga_trainer_fit(trainer, loader,
					 FITTING(.epochs = 2, .progress = stop_at, .user = &stop)),
		       stop ? -ECANCELED : 0, "");
	assert_int_equal(triga_trainer_steps(trainer), stop ?: 2 * STEPS_PER_EPOCH);
	digest = net_digest(net);
	triga_trainer_destroy(trainer);
	triga_loader_destroy(loader);
	return digest;
}

static void a_stopped_run_resumes_to_the_same_bits(void **state)
{
	uint64_t expected = run(1, 0);

	assert_int_equal(run(2, 0), expected);
	assert_int_equal(unlink(path), 0);
	for (uint64_t stop = 1; stop < 2 * STEPS_PER_EPOCH; stop++)
		assert_int_not_equal(run(stop, stop), expected);
	assert_int_equal(run(9, 0), expected);
}

/* The state that a parameter gets after the checkpoint must go again. */
static void a_trainer_goes_back(void **state)
{
	struct triga_net *net = small_classifier(1, 0.3f);
	struct triga_trainer *trainer = trainer_of(net, ADAM);
	uint64_t digests[2];

	assert_int_equal(triga_net_freeze(net, "conv.*", true), 1);
	make_step(trainer, FOUR);
	expect_success(triga_trainer_save(trainer, NULL, path));
	for (int i = 0; i < 2; i++) {
		make_step(trainer, FOUR);
		assert_int_equal(triga_net_freeze(net, "conv.*", false), 1);
		make_step(trainer, FOUR);
		digests[i] = net_digest(net);
		assert_int_equal(triga_net_freeze(net, "conv.*", true), 1);
		make_step(trainer, FOUR);
		expect_success(triga_trainer_load(trainer, NULL, path));
	}
	assert_int_equal(digests[0], digests[1]);
	triga_trainer_destroy(trainer);
}

static void a_bad_loss_keeps_the_last_good_checkpoint(void **state)
{
	struct triga_net *net = small_classifier(1, 0);
	struct triga_trainer *trainer = trainer_of(net, ADAM);
	float pictures[SAMPLES * 72] = { [9 * 72] = NAN };
	struct triga_loader *loader = loader_of(pictures, 0);
	struct file before, after;
	uint64_t digest;

	expect_failure(triga_trainer_fit(trainer, loader, FITTING(.checkpoint_steps = 1)), -EDOM,
		       "step 3");
	assert_int_equal(batches_done(loader), 2);
	digest = net_digest(net);
	read_file(&before);
	write_parameter(net, "last.bias", FLOATS(0, INFINITY, 0));
	expect_failure(triga_trainer_save(trainer, loader, path), -EDOM, "last.bias");
	read_file(&after);
	assert_memory_equal(before.data, after.data, before.bytes);
	expect_success(triga_trainer_load(trainer, loader, path));
	assert_int_equal(net_digest(net), digest);
	assert_int_equal(triga_trainer_steps(trainer), 2);
	triga_trainer_destroy(trainer);
	triga_loader_destroy(loader);
}

static void a_measurement_weighs_all_samples_alike(void **state)
{
	struct triga_trainer *trainer = trainer_of(small_classifier(1, 0.5f), NULL);
	struct triga_loader *loader = loader_of(noise(), 7);
	struct triga_metrics metrics = { sizeof(metrics) };
	struct triga_metrics expected =
		evaluation(trainer, BATCH(REALS(noise(), SAMPLES, 6, 6, 2),
					  FIELD(TRIGA_INT32, labels, SAMPLES)));
	const struct triga_batch *batch;

	expect_success(triga_loader_next(loader, &batch));
	expect_success(triga_trainer_measure(trainer, loader, &metrics));
	assert_int_equal(metrics.samples, SAMPLES);
	expect_number(metrics.loss, expected.loss);
	expect_number(metrics.accuracy, expected.accuracy);
	assert_int_equal(batches_done(loader), 1);
	triga_trainer_destroy(trainer);
	triga_loader_destroy(loader);
}

/* The loss is the sum of x * @name [@length], and "fixed" [1] adds to it. */
static struct triga_net *tiny_net(const char *name, int64_t length)
{
	struct triga_net *net = new_net(0);
	struct triga_graph *graph = triga_net_graph(net);
	const struct triga_value *y = net_input(net, "x", "float32[?,?]");

	y = triga_graph_add_binary(graph, TRIGA_MUL, y,
				   triga_net_add_parameter(net, name, TRIGA_SHAPE(1, length),
							   noise(), 0));
	y = TRIGA_ADD_NODE(graph, TRIGA_OP_REDUCE, &(struct triga_reduce_attrs){ 0 }, y);
	y = triga_graph_add_binary(graph, TRIGA_ADD, y,
				   triga_net_add_parameter(net, "fixed", TRIGA_SHAPE(1), NULL, 0));
	expect_success(triga_net_set_loss(net, y));
	assert_int_equal(triga_net_freeze(net, "fixed", true), 1);
	return net;
}

#define MOMENTUM TRAINING(.rate = 1, .momentum = 0.5)

static void put(struct file *file, uint64_t number, int bytes)
{
	for (int i = 0; i < bytes; i++)
		file->data[file->bytes++] = number >> 8 * i;
}

static void put_text(struct file *file, const char *text)
{
	while (*text)
		put(file, *text++, 1);
}

static void put_record(struct file *file, const char *name, uint64_t updates,
		       const struct triga_shape *shape, const float *numbers, size_t count)
{
	uint32_t bits;

	put(file, strlen(name), 4);
	put(file, shape->rank, 4);
	put(file, updates, 8);
	for (int axis = 0; axis < 8; axis++)
		put(file, shape->dims[axis], 8);
	put_text(file, name);
	for (size_t i = 0; i < count; i++) {
		memcpy(&bits, &numbers[i], sizeof(bits));
		put(file, bits, 4);
	}
}

static void seal(struct file *file)
{
	put(file, crc32(0, file->data, file->bytes), 4);
}

/* As Documentation/train.md has it. Every later release must open this file, so never change it. */
static void version_one(struct file *file)
{
	file->bytes = 0;
	put_text(file, "TRIGACKP");
	put(file, 1, 4);
	put(file, 0, 4); /* SGD */
	put(file, 1, 4); /* arrays of state */
	put(file, 2, 4); /* parameters */
	put(file, 41, 8); /* steps */
	for (int i = 0; i < 3; i++)
		put(file, 0, 8); /* no position */
	put_record(file, "fixed", 0, TRIGA_SHAPE(1), FLOATS(100));
	put_record(file, "w", 41, TRIGA_SHAPE(1, 2), FLOATS(1, 2, 8, -4));
	seal(file);
}

static void a_file_of_version_one_opens(void **state)
{
	struct triga_net *net = tiny_net("w", 2);
	struct triga_trainer *trainer = trainer_of(net, MOMENTUM);
	struct triga_metrics metrics;
	struct file file;

	version_one(&file);
	write_file(&file);
	expect_success(triga_trainer_load(trainer, NULL, path));
	metrics = make_step(trainer, BATCH(REALS(((float[]){ 3, 10 }), 1, 2)));
	assert_int_equal(metrics.steps, 42);
	expect_number(metrics.loss, 123);
	expect_near(parameter_called(net, "w").data, FLOATS(1 - (4 + 3), 2 - (-2 + 10)));
	triga_trainer_destroy(trainer);
}

static void expect_refusal(struct triga_trainer *trainer, const struct triga_net *net,
			   const struct file *file, const char *message)
{
	uint64_t digest = net_digest(net);

	write_file(file);
	assert_true(triga_trainer_load(trainer, NULL, path) < 0);
	assert_true(message_holds(path) && message_holds(message));
	assert_int_equal(net_digest(net), digest);
	assert_int_equal(triga_trainer_steps(trainer), 0);
}

static void any_damage_is_refused(void **state)
{
	struct triga_net *net = tiny_net("w", 2);
	struct triga_trainer *trainer = trainer_of(net, MOMENTUM);
	struct file whole, file;

	version_one(&whole);
	for (size_t at = 0; at < whole.bytes; at++) {
		file = whole;
		file.data[at] ^= 1 << at % 8;
		expect_refusal(trainer, net, &file, "");
		file.bytes = at;
		expect_refusal(trainer, net, &file, "");
		if (at + 4 < whole.bytes) {
			seal(&file);
			expect_refusal(trainer, net, &file, "");
		}
	}
	file = whole;
	seal(&file);
	expect_refusal(trainer, net, &file, "goes on");
	whole.data[8] = 2;
	expect_refusal(trainer, net, &whole, "version 2");
	triga_trainer_destroy(trainer);
}

static void another_net_or_optimiser_is_refused(void **state)
{
	const struct {
		struct triga_net *net;
		const struct triga_trainer_options *options;
		const char *message;
	} cases[] = {
		{ tiny_net("v", 2), MOMENTUM, "\"w\"" },
		{ tiny_net("w", 3), MOMENTUM, "shape" },
		{ small_classifier(1, 0), MOMENTUM, "parameters" },
		{ tiny_net("w", 2), TRAINING(), "optimiser" },
		{ tiny_net("w", 2), ADAM, "optimiser" },
	};
	struct file file;

	version_one(&file);
	for (size_t i = 0; i < LENGTH(cases); i++) {
		struct triga_trainer *trainer = trainer_of(cases[i].net, cases[i].options);

		expect_refusal(trainer, cases[i].net, &file, cases[i].message);
		triga_trainer_destroy(trainer);
	}
}

static void another_order_of_samples_is_refused(void **state)
{
	struct triga_net *net = small_classifier(2, 0.3f);
	struct triga_trainer *trainer = trainer_of(net, ADAM);
	struct triga_loader *loader = loader_of(noise(), 8);
	uint64_t digest = net_digest(net);

	run(1, 2);
	expect_failure(triga_trainer_fit(trainer, loader, FITTING()), -EINVAL, path);
	assert_int_equal(net_digest(net), digest);
	assert_int_equal(batches_done(loader), 0);
	triga_trainer_destroy(trainer);
	triga_loader_destroy(loader);
}

static void a_bad_path_is_named_before_any_step(void **state)
{
	struct triga_trainer *trainer = trainer_of(small_classifier(1, 0), NULL);
	struct triga_loader *loader = loader_of(noise(), 0);
	char inside[80];

	sprintf(inside, "%s/state", path);
	expect_failure(triga_trainer_load(trainer, NULL, path), -ENOENT, path);
	expect_failure(triga_trainer_fit(trainer, loader,
					 TRIGA_OPTIONS(triga_fit_options, .checkpoint = inside)),
		       -ENOENT, inside);
	assert_true(triga_trainer_load(trainer, NULL, folder) < 0 && message_holds(folder));
	assert_int_equal(triga_trainer_steps(trainer), 0);
	triga_trainer_destroy(trainer);
	triga_loader_destroy(loader);
}

#define file_test(test) cmocka_unit_test_teardown(test, remove_file)

int main(void)
{
	const struct CMUnitTest tests[] = {
		file_test(a_stopped_run_resumes_to_the_same_bits),
		file_test(a_trainer_goes_back),
		file_test(a_bad_loss_keeps_the_last_good_checkpoint),
		file_test(a_measurement_weighs_all_samples_alike),
		file_test(a_file_of_version_one_opens),
		file_test(any_damage_is_refused),
		file_test(another_net_or_optimiser_is_refused),
		file_test(another_order_of_samples_is_refused),
		file_test(a_bad_path_is_named_before_any_step),
	};

	return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
