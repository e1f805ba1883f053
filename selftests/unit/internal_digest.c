// SPDX-License-Identifier: MIT
/* The hash behind the compile cache. */
#include "base/digest.h"
#include "sessions.h"

#define BYTES 200

static struct digest digest_of(const unsigned char *data, size_t bytes, size_t piece)
{
	struct digester digester = { 0 };

	for (size_t at = 0; at < bytes; at += piece)
		digest_add(&digester, data + at, bytes - at < piece ? bytes - at : piece);
	return digest_finish(&digester);
}

static void pieces_do_not_matter(void **state)
{
	unsigned char *data = (unsigned char *)seeded_floats(BYTES, 1);
	struct digest whole = digest_of(data, BYTES, BYTES);

	for (size_t piece = 1; piece < BYTES; piece++)
		assert_memory_equal(digest_of(data, BYTES, piece).words, whole.words,
				    sizeof(whole));
	free(data);
}

static int by_value(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(uint64_t));
}

/* Zeros with one or two bits set, such as two signs, are what a weak hash confuses. */
static void sparse_data_never_collides(void **state)
{
	static uint64_t words[BYTES + 8 * BYTES * (BYTES / 2 + 1)];
	unsigned char data[BYTES] = { 0 };
	size_t count = 0;

	for (size_t bytes = 0; bytes < BYTES; bytes++)
		words[count++] = digest_of(data, bytes, BYTES).words[0];
	for (int first = 0; first < 8 * BYTES; first++) {
		for (int second = first; second < 8 * BYTES; second += 8) {
			data[first / 8] |= 1 << first % 8;
			data[second / 8] |= 1 << second % 8;
			words[count++] = digest_of(data, BYTES, BYTES).words[0];
			data[first / 8] = 0;
			data[second / 8] = 0;
		}
	}
	qsort(words, count, sizeof(words[0]), by_value);
	for (size_t i = 1; i < count; i++)
		assert_int_not_equal(words[i], words[i - 1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pieces_do_not_matter),
		cmocka_unit_test(sparse_data_never_collides),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
