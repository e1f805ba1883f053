// SPDX-License-Identifier: MIT
/* The memory planner, against a checker that walks through the steps. */
#include <triga/device.h>

#include "sessions.h"

struct recipe {
	size_t count;
	uint32_t steps;
	uint32_t long_one_in; /* the others live for up to 4 steps */
	size_t alignment;
};

static struct triga_block *seeded_blocks(const struct recipe *recipe, unsigned int seed)
{
	struct triga_block *blocks = calloc(recipe->count + 1, sizeof(*blocks));

	assert_non_null(blocks);
	for (size_t i = 0; i < recipe->count; i++) {
		uint32_t life = rand_r(&seed) % recipe->long_one_in ? 4 : recipe->steps;
		int size_bits = rand_r(&seed) % 20;

		blocks[i].bytes = rand_r(&seed) % (1 << size_bits);
		blocks[i].offset = rand_r(&seed);
		blocks[i].first = rand_r(&seed) % recipe->steps;
		blocks[i].last = blocks[i].first + rand_r(&seed) % life;
	}
	return blocks;
}

static int by_first(const void *a, const void *b)
{
	return (int)((const struct triga_block *)a)->first -
	       (int)((const struct triga_block *)b)->first;
}

/* Each block meets all that are alive as it starts. Returns the most bytes alive at once. */
static uint64_t check_plan(struct triga_block *blocks, size_t count, size_t alignment,
			   uint64_t total)
{
	size_t *alive = calloc(count + 1, sizeof(*alive));
	size_t alive_count = 0;
	uint64_t peak = 0;

	assert_non_null(alive);
	qsort(blocks, count, sizeof(*blocks), by_first);
	for (size_t i = 0; i < count; i++) {
		const struct triga_block *block = &blocks[i];
		uint64_t bytes = block->bytes;
		size_t kept = 0;

		assert_true(block->offset % alignment == 0 && block->offset + bytes <= total);
		for (size_t n = 0; n < alive_count; n++) {
			const struct triga_block *other = &blocks[alive[n]];

			if (other->last < block->first)
				continue;
			if (block->bytes && other->offset < block->offset + block->bytes &&
			    block->offset < other->offset + other->bytes)
				fail_msg("blocks %zu and %zu share bytes", alive[n], i);
			bytes += other->bytes;
			alive[kept++] = alive[n];
		}
		alive[kept] = i;
		alive_count = kept + (block->bytes != 0);
		peak = bytes > peak ? bytes : peak;
	}
	free(alive);
	return peak;
}

/* The plan is sound, and at most @percent of the least that any plan could take. */
static void expect_good_plan(const struct recipe *recipe, unsigned int seed, uint64_t percent)
{
	struct triga_block *blocks = seeded_blocks(recipe, seed);
	uint64_t total, peak;

	expect_success(triga_blocks_place(blocks, recipe->count, recipe->alignment, &total));
	peak = check_plan(blocks, recipe->count, recipe->alignment, total);
	assert_in_range(total, peak,
			peak * percent / 100 + recipe->count * (recipe->alignment - 1));
	free(blocks);
}

static void small_plans_are_sound_and_tight(void **state)
{
	for (unsigned int seed = 0; seed < 300; seed++) {
		struct recipe recipe = { seed % 150, 1 + seed % 97, 1 + seed % 9, 1 << seed % 8 };

		expect_good_plan(&recipe, seed, 150);
	}
}

static void plans_very_many_blocks(void **state)
{
	expect_good_plan(&(struct recipe){ 100000, 100000, 1000000, 1 }, 1, 150);
}

/* Too many meet for the greedy search, so most are left to the size classes. */
static void plans_crowded_blocks(void **state)
{
	expect_good_plan(&(struct recipe){ 6000, 100, 1, 64 }, 2, 150);
	expect_good_plan(&(struct recipe){ 40000, 40000, 50, 1 }, 3, 150);
}

static void a_chain_takes_two_blocks(void **state)
{
	struct triga_block blocks[50];
	uint64_t total;

	for (uint32_t i = 0; i < LENGTH(blocks); i++)
		blocks[i] = (struct triga_block){ .bytes = 100, .first = i, .last = i + 1 };
	blocks[LENGTH(blocks) - 1].last = UINT32_MAX;
	expect_success(triga_blocks_place(blocks, LENGTH(blocks), 64, &total));
	assert_int_equal(total, 256);
	assert_int_equal(check_plan(blocks, LENGTH(blocks), 64, total), 200);
}

static void refuses_nonsense(void **state)
{
	struct triga_block blocks[] = { { .bytes = UINT64_MAX }, { .first = 1 } };
	uint64_t total;

	expect_failure(triga_blocks_place(NULL, 0, 48, &total), -EINVAL, "power of two");
	expect_failure(triga_blocks_place(NULL, 0, 0, &total), -EINVAL, "power of two");
	expect_failure(triga_blocks_place(blocks, 1, 64, &total), -E2BIG, "add up");
	expect_failure(triga_blocks_place(blocks + 1, 1, 64, &total), -EINVAL, "ends before");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(small_plans_are_sound_and_tight),
		cmocka_unit_test(plans_very_many_blocks),
		cmocka_unit_test(plans_crowded_blocks),
		cmocka_unit_test(a_chain_takes_two_blocks),
		cmocka_unit_test(refuses_nonsense),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
