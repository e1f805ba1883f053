// SPDX-License-Identifier: MIT
/* Orders, positions, subsets and transforms, on arrays. */
#include <math.h>

#include <triga/loader.h>

#include "sessions.h"

#define LOADER(...) TRIGA_OPTIONS(triga_loader_options, __VA_ARGS__)
#define SPLIT(...) TRIGA_OPTIONS(triga_split_options, __VA_ARGS__)
#define AT(...) TRIGA_OPTIONS(triga_loader_position, __VA_ARGS__)
#define FIELD(kind, array, ...) \
	((struct triga_field){  \
		.type = (kind), .shape = *TRIGA_SHAPE(__VA_ARGS__), .data = (array) })

#define MOST 100
#define HEIGHT 4
#define WIDTH 5
#define CHANNELS 3
#define PICTURE (HEIGHT * WIDTH * CHANNELS)

static int create(const struct triga_field *fields, size_t count, struct triga_dataset **dataset)
{
	return triga_dataset_create(TRIGA_OPTIONS(triga_dataset_options, .fields = fields,
						  .field_count = count),
				    dataset);
}

static struct triga_dataset *dataset_of(struct triga_field field)
{
	struct triga_dataset *dataset;

	expect_success(create(&field, 1, &dataset));
	return dataset;
}

/* Sample i is the number i, and its class is 0 for every fifth and else 1. */
static struct triga_dataset *numbered(int64_t count)
{
	static int32_t numbers[MOST];
	static uint8_t labels[MOST];
	const struct triga_field fields[] = { FIELD(TRIGA_INT32, numbers, count),
					      FIELD(TRIGA_UINT8, labels, count) };
	struct triga_dataset *dataset;

	for (int i = 0; i < MOST; i++) {
		numbers[i] = i;
		labels[i] = i % 5 != 0;
	}
	expect_success(create(fields, 2, &dataset));
	return dataset;
}

/* The loader holds the only reference. */
static struct triga_loader *loader_of(struct triga_dataset *dataset,
				      const struct triga_loader_options *options)
{
	struct triga_loader *loader;

	expect_success(triga_loader_create(dataset, options, &loader));
	triga_dataset_destroy(dataset);
	return loader;
}

static const struct triga_field *next_fields(struct triga_loader *loader)
{
	const struct triga_batch *batch;

	expect_success(triga_loader_next(loader, &batch));
	return batch->fields;
}

static struct triga_loader_position position_of(const struct triga_loader *loader)
{
	struct triga_loader_position position = { .size = sizeof(position) };

	expect_success(triga_loader_tell(loader, &position));
	return position;
}

/* To the end of the epoch. */
static size_t read_numbers(struct triga_loader *loader, int32_t numbers[MOST])
{
	size_t count = 0;

	do {
		const struct triga_field *field = next_fields(loader);

		memcpy(numbers + count, field->data, field->shape.dims[0] * sizeof(*numbers));
		count += field->shape.dims[0];
	} while (position_of(loader).batch);
	return count;
}

static size_t numbers_in(struct triga_dataset *dataset, int32_t numbers[MOST])
{
	struct triga_loader *loader = loader_of(dataset, NULL);
	size_t count = read_numbers(loader, numbers);

	triga_loader_destroy(loader);
	return count;
}

static void batches_come_in_order_and_the_last_is_smaller(void **state)
{
	struct triga_loader *loader = loader_of(numbered(5), LOADER(.batch_size = 3));
	const struct triga_batch *batch;

	assert_int_equal(position_of(loader).batches, 2);
	assert_int_equal(triga_loader_field(loader, 1)->shape.dims[0], 3);
	assert_null(triga_loader_field(loader, 2));
	assert_memory_equal(next_fields(loader)->data, ((int32_t[]){ 0, 1, 2 }), 12);
	expect_success(triga_loader_next(loader, &batch));
	assert_int_equal(batch->fields[1].shape.dims[0], 2);
	assert_memory_equal(batch->fields[0].data, ((int32_t[]){ 3, 4 }), 8);
	assert_string_equal(batch->name(batch->user, 1), "sample 4");
	assert_int_equal(position_of(loader).epoch, 1);
	assert_int_equal(next_fields(loader)->shape.dims[0], 3);
	triga_loader_destroy(loader);
}

static void last_batch_can_be_dropped(void **state)
{
	struct triga_loader *loader =
		loader_of(numbered(11), LOADER(.batch_size = 4, .drop_last = true));
	int32_t numbers[MOST];

	assert_int_equal(read_numbers(loader, numbers), 8);
	triga_loader_destroy(loader);
}

static void each_epoch_has_each_sample_once(void **state)
{
	for (int count = 1; count <= MOST; count += 1 + count / 8) {
		struct triga_loader *loader = loader_of(
			numbered(count), LOADER(.batch_size = 7, .shuffle = true, .seed = count));

		for (int epoch = 0; epoch < 3; epoch++) {
			bool seen[MOST] = { false };
			int32_t numbers[MOST];

			assert_int_equal(read_numbers(loader, numbers), count);
			for (int i = 0; i < count; i++) {
				assert_in_range(numbers[i], 0, count - 1);
				assert_false(seen[numbers[i]]);
				seen[numbers[i]] = true;
			}
		}
		triga_loader_destroy(loader);
	}
}

/* Each of the 24 orders is due 200 times. Chi-squared is over 49.7 once in a thousand. */
static void all_orders_are_as_likely(void **state)
{
	struct triga_loader *loader = loader_of(numbered(4), LOADER(.shuffle = true));
	int counts[256] = { 0 }, orders = 0;
	double chi_squared = 0;

	for (int epoch = 0; epoch < 24 * 200; epoch++) {
		const int32_t *got = next_fields(loader)->data;

		counts[got[0] | got[1] << 2 | got[2] << 4 | got[3] << 6]++;
	}
	for (size_t i = 0; i < LENGTH(counts); i++) {
		orders += !!counts[i];
		chi_squared += counts[i] ? pow(counts[i] - 200, 2) / 200 : 0;
	}
	assert_int_equal(orders, 24);
	assert_true(chi_squared < 49.7);
	triga_loader_destroy(loader);
}

/* Checkpoints rest on these numbers, which a model of the algorithm in Python gave. */
static void order_is_that_of_every_release(void **state)
{
	struct triga_loader *loader = loader_of(numbered(10), LOADER(.shuffle = true, .seed = 7));

	expect_success(triga_loader_seek(loader, AT(.epoch = 2)));
	assert_memory_equal(next_fields(loader)->data,
			    ((int32_t[]){ 5, 4, 8, 2, 9, 6, 7, 1, 0, 3 }), 40);
	assert_int_equal(position_of(loader).order, 0x355ee7386cf0f64f);
	triga_loader_destroy(loader);
}

static void position_of_another_order_is_refused(void **state)
{
	const struct triga_loader_options *others[] = {
		LOADER(.batch_size = 3, .shuffle = true, .seed = 1),
		LOADER(.batch_size = 4, .shuffle = true),
		LOADER(.batch_size = 3, .shuffle = true, .drop_last = true),
		LOADER(.batch_size = 3),
	};
	struct triga_loader *loader =
		loader_of(numbered(10), LOADER(.batch_size = 3, .shuffle = true));

	next_fields(loader);
	for (size_t i = 0; i < LENGTH(others); i++) {
		struct triga_loader *other = loader_of(numbered(10), others[i]);

		expect_failure(triga_loader_seek(loader, AT(.order = position_of(other).order)),
			       -EINVAL, "another batch size");
		triga_loader_destroy(other);
	}
	expect_failure(triga_loader_seek(loader, AT(.batch = 4)), -EINVAL, "no batch 4 among 4");
	expect_failure(triga_loader_seek(loader, AT(.epoch = UINT64_MAX)), -EINVAL, "too late");
	assert_int_equal(position_of(loader).batch, 1);
	triga_loader_destroy(loader);
}

static void subset_of_a_subset_keeps_the_first_names(void **state)
{
	struct triga_dataset *whole = numbered(10), *some, *fewer;
	const struct triga_batch *batch;
	struct triga_loader *loader;

	expect_success(triga_dataset_subset(whole, (uint64_t[]){ 9, 2, 7 }, 3, &some));
	expect_failure(triga_dataset_subset(some, (uint64_t[]){ 3 }, 1, &fewer), -ERANGE,
		       "no sample 3 among 3");
	expect_success(triga_dataset_subset(some, (uint64_t[]){ 2, 0, 2, 2 }, 4, &fewer));
	triga_dataset_destroy(whole);
	triga_dataset_destroy(some);
	assert_int_equal(triga_dataset_field(fewer, 1)->shape.dims[0], 4);
	assert_null(triga_dataset_field(fewer, 1)->data);
	loader = loader_of(fewer, NULL);
	expect_success(triga_loader_next(loader, &batch));
	assert_memory_equal(batch->fields[0].data, ((int32_t[]){ 7, 9, 7, 7 }), 16);
	assert_string_equal(batch->name(batch->user, 1), "sample 9");
	triga_loader_destroy(loader);
}

/* Returns a bit for each drawn sample of 50, after checking that the rest has the others. */
static uint64_t drawn_by(const struct triga_split_options *options)
{
	struct triga_dataset *whole = numbered(50), *parts[2];
	uint64_t bits[2] = { 0 };

	expect_success(triga_dataset_split(whole, options, &parts[0], &parts[1]));
	triga_dataset_destroy(whole);
	for (int part = 0; part < 2; part++) {
		int32_t numbers[MOST];
		size_t count = numbers_in(parts[part], numbers);

		for (size_t i = 0; i < count; i++) {
			assert_true(!i || numbers[i] > numbers[i - 1]);
			bits[part] |= UINT64_C(1) << numbers[i];
		}
	}
	assert_int_equal(bits[0] ^ bits[1], (UINT64_C(1) << 50) - 1);
	return bits[0];
}

static void split_draws_by_seed_and_class(void **state)
{
	const uint64_t fifths = 0x210842108421;
	uint64_t share = drawn_by(SPLIT(.share = 0.3, .by_class = true));
	uint64_t few = drawn_by(SPLIT(.count = 4, .by_class = true));

	assert_int_equal(__builtin_popcountll(drawn_by(SPLIT(.count = 13))), 13);
	assert_int_equal(__builtin_popcountll(drawn_by(SPLIT(.share = 0.001))), 1);
	assert_int_equal(__builtin_popcountll(drawn_by(SPLIT(.share = 0.999))), 49);
	assert_int_equal(drawn_by(SPLIT(.count = 13)), drawn_by(SPLIT(.count = 13)));
	assert_int_not_equal(drawn_by(SPLIT(.count = 13)), drawn_by(SPLIT(.count = 13, .seed = 1)));
	assert_int_equal(__builtin_popcountll(share & fifths), 3);
	assert_int_equal(__builtin_popcountll(share & ~fifths), 12);
	assert_int_equal(__builtin_popcountll(few & fifths), 4);
	assert_int_equal(__builtin_popcountll(few & ~fifths), 4);
}

static void bad_splits_are_refused(void **state)
{
	struct triga_dataset *whole = numbered(10), *drawn, *rest;
	struct triga_dataset *unlabelled = dataset_of(FIELD(TRIGA_UINT8, "ab", 2));

	expect_failure(triga_dataset_split(whole, NULL, &drawn, &rest), -EINVAL, "count, or");
	expect_failure(triga_dataset_split(whole, SPLIT(.share = NAN), &drawn, &rest), -EINVAL,
		       "count, or");
	expect_failure(triga_dataset_split(whole, SPLIT(.count = 10), &drawn, &rest), -ERANGE,
		       "each side");
	expect_failure(triga_dataset_split(whole, SPLIT(.count = 3, .by_class = 1), &drawn, NULL),
		       -ERANGE, "class 0: 3 samples cannot be drawn from 2");
	expect_failure(triga_dataset_split(unlabelled, SPLIT(.count = 1, .by_class = 1), &drawn,
					   NULL),
		       -EINVAL, "second field");
	triga_dataset_destroy(unlabelled);
	triga_dataset_destroy(whole);
}

static int place_in(uint32_t layout, int y, int x, int channel)
{
	return layout == TRIGA_NCHW ? (channel * HEIGHT + y) * WIDTH + x :
				      (y * WIDTH + x) * CHANNELS + channel;
}

/* Element i of the stored picture is i + 1. */
static bool is_moved(const float *got, const struct triga_loader_options *how, int flip, int down,
		     int right)
{
	for (int i = 0; i < PICTURE; i++) {
		int channel = i % CHANNELS, x = i / CHANNELS % WIDTH, y = i / CHANNELS / WIDTH;
		int from_y = flip & TRIGA_FLIP_VERTICAL ? HEIGHT - 1 - (y - down) : y - down;
		int from_x = flip & TRIGA_FLIP_HORIZONTAL ? WIDTH - 1 - (x - right) : x - right;
		bool inside = from_y >= 0 && from_y < HEIGHT && from_x >= 0 && from_x < WIDTH;
		int level = inside ? place_in(how->stored_layout, from_y, from_x, channel) + 1 : 0;

		if (got[place_in(how->layout, y, x, channel)] !=
		    ((float)level - how->mean[channel]) * how->scale[channel])
			return false;
	}
	return true;
}

static void check_moves(enum triga_type type, const void *data, uint32_t stored, uint32_t layout)
{
	const struct triga_loader_options *how =
		LOADER(.stored_layout = stored, .layout = layout, .shift = 1,
		       .flip = TRIGA_FLIP_HORIZONTAL | TRIGA_FLIP_VERTICAL, .mean = { 1, 2, 3 },
		       .scale = { 2, 0.5f, -1 });
	struct triga_loader *loader = loader_of(
		dataset_of(stored == TRIGA_NCHW ? FIELD(type, data, 1, CHANNELS, HEIGHT, WIDTH) :
						  FIELD(type, data, 1, HEIGHT, WIDTH, CHANNELS)),
		how);
	int seen[4 * 3 * 3] = { 0 };

	assert_true(triga_shape_equal(&triga_loader_field(loader, 0)->shape,
				      layout == TRIGA_NCHW ?
					      TRIGA_SHAPE(1, CHANNELS, HEIGHT, WIDTH) :
					      TRIGA_SHAPE(1, HEIGHT, WIDTH, CHANNELS)));
	for (size_t epoch = 0; epoch < 30 * LENGTH(seen); epoch++) {
		const float *got = next_fields(loader)->data;
		int way = 0;

		while (!is_moved(got, how, way / 9, way / 3 % 3 - 1, way % 3 - 1))
			assert_true(++way < (int)LENGTH(seen));
		seen[way]++;
	}
	for (size_t way = 0; way < LENGTH(seen); way++)
		assert_in_range(seen[way], 10, 55);
	triga_loader_destroy(loader);
}

static void pictures_get_each_flip_and_shift_in_each_layout(void **state)
{
	uint8_t bytes[PICTURE];
	int16_t shorts[PICTURE];
	float floats[PICTURE];

	for (int i = 0; i < PICTURE; i++) {
		bytes[i] = i + 1;
		shorts[i] = bytes[i];
		floats[i] = bytes[i];
	}
	for (uint32_t stored = TRIGA_NCHW; stored <= TRIGA_NHWC; stored++) {
		for (uint32_t layout = TRIGA_NCHW; layout <= TRIGA_NHWC; layout++) {
			check_moves(TRIGA_UINT8, bytes, stored, layout);
			check_moves(TRIGA_INT16, shorts, stored, layout);
			check_moves(TRIGA_FLOAT32, floats, stored, layout);
		}
	}
}

static void layout_alone_transposes_or_adds_an_axis(void **state)
{
	const struct triga_loader_options *first = LOADER(.layout = TRIGA_NCHW);
	struct triga_loader *colour =
		loader_of(dataset_of(FIELD(TRIGA_UINT8, "rgbRGB", 1, 1, 2, 3)), first);
	struct triga_loader *grey =
		loader_of(dataset_of(FIELD(TRIGA_UINT8, "abcdef", 1, 2, 3)), first);

	assert_memory_equal(next_fields(colour)->data, "rRgGbB", 6);
	assert_memory_equal(next_fields(grey)->data, "abcdef", 6);
	assert_true(triga_shape_equal(&next_fields(grey)->shape, TRIGA_SHAPE(1, 1, 2, 3)));
	triga_loader_destroy(colour);
	triga_loader_destroy(grey);
}

static void one_mean_is_for_all_and_labels_change_their_type(void **state)
{
	struct triga_loader *loader = loader_of(numbered(3), LOADER(.mean = { 1 }, .scale = { 4 },
								    .types = { 0, TRIGA_INT64 }));
	const struct triga_field *fields = next_fields(loader);

	assert_int_equal(fields[0].type, TRIGA_FLOAT32);
	assert_memory_equal(fields[0].data, ((float[]){ -4, 0, 4 }), 12);
	assert_memory_equal(fields[1].data, ((int64_t[]){ 0, 1, 1 }), 24);
	triga_loader_destroy(loader);
}

static void number_that_no_integer_holds_is_named(void **state)
{
	static const double numbers[] = { -3, 0.5, NAN, 3e9 };
	struct triga_loader *loader = loader_of(dataset_of(FIELD(TRIGA_FLOAT64, numbers, 4)),
						LOADER(.batch_size = 1, .types = { TRIGA_INT32 }));
	const struct triga_batch *batch;

	assert_int_equal(*(const int32_t *)next_fields(loader)->data, -3);
	expect_failure(triga_loader_next(loader, &batch), -ERANGE,
		       "sample 1: field 0: 0.5 cannot become int32");
	for (uint64_t i = 2; i < LENGTH(numbers); i++) {
		expect_success(triga_loader_seek(loader, AT(.batch = i)));
		expect_failure(triga_loader_next(loader, &batch), -ERANGE, "cannot become int32");
	}
	triga_loader_destroy(loader);
}

static void bad_fields_are_refused(void **state)
{
	static const int32_t data[4];
	const struct {
		struct triga_field second;
		const char *text;
	} cases[] = {
		{ FIELD(TRIGA_INT32, data, 3), "field 1: it has 3 samples, but the first has 2" },
		{ FIELD(TRIGA_INT32, data, 2, 0), "[2, 0], which is empty" },
		{ FIELD(TRIGA_INT32, data, 2, TRIGA_UNKNOWN), "unknown" },
		{ FIELD(TRIGA_INT32, NULL, 2), "no function reads it" },
		{ FIELD(TRIGA_INT32, (const char *)data + 1, 2), "not aligned" },
		{ FIELD(99, data, 2), "99 is not a type" },
		{ { .type = TRIGA_INT32, .data = data }, "1 to 8 axes" },
		{ { .type = TRIGA_INT32, .reserved = 1 }, "reserved" },
	};
	struct triga_field fields[2] = { FIELD(TRIGA_INT32, data, 2) };
	struct triga_dataset *dataset;

	for (size_t i = 0; i < LENGTH(cases); i++) {
		fields[1] = cases[i].second;
		expect_failure(create(fields, 2, &dataset), -EINVAL, cases[i].text);
	}
	fields[1] = FIELD(TRIGA_INT32, data, 2, INT64_MAX, INT64_MAX);
	expect_failure(create(fields, 2, &dataset), -E2BIG, "too large");
	expect_failure(triga_dataset_create(NULL, &dataset), -EINVAL, "1 to 8 fields");
}

static void bad_options_are_refused(void **state)
{
	const struct {
		const struct triga_loader_options *options;
		const char *text;
	} cases[] = {
		{ LOADER(.drop_last = true), "2 samples fill no batch of 32" },
		{ LOADER(.threads = 257), "at most 256 threads" },
		{ LOADER(.layout = TRIGA_NC4HW4), "a layout must be" },
		{ LOADER(.flip = 4), "TRIGA_FLIP_*" },
		{ LOADER(.shift = 2), "a shift of 2" },
		{ LOADER(.mean = { 1, 2 }), "up to 4, and not for 5" },
		{ LOADER(.mean = { INFINITY }), "finite" },
		{ LOADER(.mean = { 1 }, .types = { TRIGA_INT32 }), "makes float32" },
		{ LOADER(.types = { TRIGA_BOOL }), "uint8 cannot become bool" },
		{ LOADER(.types = { 0, TRIGA_INT32 }), "field 1: it has a type" },
	};
	static const uint8_t data[2 * 2 * 3 * 5];
	struct triga_dataset *dataset = dataset_of(FIELD(TRIGA_UINT8, data, 2, 2, 3, 5));
	struct triga_dataset *rows = numbered(3);
	struct triga_loader *loader;

	for (size_t i = 0; i < LENGTH(cases); i++)
		expect_failure(triga_loader_create(dataset, cases[i].options, &loader), -EINVAL,
			       cases[i].text);
	expect_failure(triga_loader_create(rows, LOADER(.flip = 1), &loader), -EINVAL,
		       "need pictures, but the first field is [3]");
	triga_dataset_destroy(rows);
	triga_dataset_destroy(dataset);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(batches_come_in_order_and_the_last_is_smaller),
		cmocka_unit_test(last_batch_can_be_dropped),
		cmocka_unit_test(each_epoch_has_each_sample_once),
		cmocka_unit_test(all_orders_are_as_likely),
		cmocka_unit_test(order_is_that_of_every_release),
		cmocka_unit_test(position_of_another_order_is_refused),
		cmocka_unit_test(subset_of_a_subset_keeps_the_first_names),
		cmocka_unit_test(split_draws_by_seed_and_class),
		cmocka_unit_test(bad_splits_are_refused),
		cmocka_unit_test(pictures_get_each_flip_and_shift_in_each_layout),
		cmocka_unit_test(layout_alone_transposes_or_adds_an_axis),
		cmocka_unit_test(one_mean_is_for_all_and_labels_change_their_type),
		cmocka_unit_test(number_that_no_integer_holds_is_named),
		cmocka_unit_test(bad_fields_are_refused),
		cmocka_unit_test(bad_options_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
