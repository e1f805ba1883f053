// SPDX-License-Identifier: MIT
/* Conversions of elements, bit for bit, and the strided copy. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ir/element.h"
#include "ir/strided.h"
#include "notation.h"

static uint16_t narrow(enum triga_type type, double number)
{
	uint16_t bits;

	element_store_float(type, &bits, 0, number);
	return bits;
}

static double widen(enum triga_type type, uint16_t bits)
{
	return element_load_float(type, &bits, 0);
}

/* Try every finite value, the tie above it, and the doubles on both sides of that tie. */
static void check_half(enum triga_type type, int fraction_bits, int bias)
{
	uint16_t infinity = (2 * bias + 1) << fraction_bits;

	for (uint16_t bits = 0; bits < infinity; bits++) {
		int exponent = bits >> fraction_bits;
		int digits = bits % (1 << fraction_bits) + (exponent ? 1 << fraction_bits : 0);
		double unit = ldexp(1, (exponent ?: 1) - bias - fraction_bits);
		double tie = (digits + 0.5) * unit;

		assert_true(widen(type, bits) == digits * unit);
		assert_true(widen(type, bits | 0x8000) == -digits * unit);
		assert_int_equal(narrow(type, -(digits * unit)), bits | 0x8000);
		assert_int_equal(narrow(type, nextafter(tie, 0)), bits);
		assert_int_equal(narrow(type, tie), bits + bits % 2);
		assert_int_equal(narrow(type, nextafter(tie, INFINITY)), bits + 1);
	}
	assert_int_equal(narrow(type, 1e300), infinity);
	assert_int_equal(narrow(type, 5e-324), 0);
	assert_true(widen(type, infinity) == INFINITY);
	assert_true(isnan(widen(type, narrow(type, NAN))));
}

static void float16_rounds_to_nearest_even(void **state)
{
	check_half(TRIGA_FLOAT16, 10, 15);
}

static void bfloat16_rounds_to_nearest_even(void **state)
{
	check_half(TRIGA_BFLOAT16, 7, 127);
}

static void large_integers_are_rounded_once(void **state)
{
	/* Just above a tie of float32, by less than a double can hold. */
	int64_t number = (INT64_C(1) << 60) + (INT64_C(1) << 36) + 1;
	float single;

	element_store_int(TRIGA_FLOAT32, &single, 0, -number);
	assert_true(single == -(0x1p60f + 0x1p37f));
	assert_true(element_load_float(TRIGA_INT64, &number, 0) == 0x1p60 + 0x1p36);
}

static void floats_saturate(void **state)
{
	static const double numbers[] = { 0x1p63, -0x1p64, 0x1p63 - 1024, NAN };
	uint32_t word;

	assert_int_equal(element_load_int(TRIGA_FLOAT64, numbers, 0), INT64_MAX);
	assert_int_equal(element_load_int(TRIGA_FLOAT64, numbers, 1), INT64_MIN);
	assert_int_equal(element_load_int(TRIGA_FLOAT64, numbers, 2), INT64_MAX - 1023);
	assert_int_equal(element_load_int(TRIGA_FLOAT64, numbers, 3), 0);
	element_store_float(TRIGA_UINT32, &word, 0, 5e9);
	assert_int_equal(word, UINT32_MAX);
}

static void any_byte_but_zero_is_true(void **state)
{
	assert_int_equal(element_load_int(TRIGA_BOOL, "\x80", 0), 1);
}

/* Lay the axes out in a random order, some with gaps or backwards. Returns the extent. */
static int64_t random_view(const struct triga_shape *shape, unsigned int *seed,
			   struct triga_view *view)
{
	int turn = rand_r(seed) % TRIGA_MAX_RANK;
	int64_t extent = 1;

	*view = (struct triga_view){ 0 };
	for (int i = shape->rank - 1; i >= 0; i--) {
		int axis = (i + turn) % shape->rank;

		view->strides[axis] = extent;
		if (rand_r(seed) % 4 == 0) {
			view->offset += (shape->dims[axis] - 1) * extent;
			view->strides[axis] = -extent;
		}
		extent *= shape->dims[axis] + (rand_r(seed) % 4 == 0);
	}
	return extent;
}

static int64_t offset_of(const struct triga_shape *shape, const struct triga_view *view,
			 int64_t index)
{
	int64_t offset = view->offset;

	for (int axis = shape->rank - 1; axis >= 0; axis--) {
		offset += index % shape->dims[axis] * view->strides[axis];
		index /= shape->dims[axis];
	}
	return offset;
}

static void check_copy(const struct triga_shape *shape, size_t size, unsigned int *seed)
{
	struct triga_view from_view, to_view;
	size_t from_bytes = random_view(shape, seed, &from_view) * size;
	size_t to_bytes = random_view(shape, seed, &to_view) * size;
	char *from = test_malloc(from_bytes + 1);
	char *to = test_calloc(to_bytes + 1, 1), *expected = test_calloc(to_bytes + 1, 1);

	for (size_t i = 0; i < from_bytes; i++)
		from[i] = (char)rand_r(seed);
	for (int64_t i = 0; i < triga_shape_elements(shape); i++)
		memcpy(expected + offset_of(shape, &to_view, i) * size,
		       from + offset_of(shape, &from_view, i) * size, size);
	strided_copy(shape, size, to, &to_view, from, &from_view);
	assert_memory_equal(to, expected, to_bytes + 1);
	test_free(from);
	test_free(to);
	test_free(expected);
}

static void a_copy_is_the_same_as_one_element_at_a_time(void **state)
{
	static const int64_t lengths[] = { 0, 1, 1, 2, 2, 3, 3, 5, 32, 41 };
	unsigned int seed = 1;

	for (int round = 0; round < 400; round++) {
		struct triga_shape shape = { .rank = round % 4 };

		for (int axis = 0; axis < shape.rank; axis++)
			shape.dims[axis] = lengths[rand_r(&seed) % 10];
		check_copy(&shape, (size_t)1 << round % 5, &seed);
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(float16_rounds_to_nearest_even),
		cmocka_unit_test(bfloat16_rounds_to_nearest_even),
		cmocka_unit_test(large_integers_are_rounded_once),
		cmocka_unit_test(floats_saturate),
		cmocka_unit_test(any_byte_but_zero_is_true),
		cmocka_unit_test(a_copy_is_the_same_as_one_element_at_a_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
