// SPDX-License-Identifier: MIT
/* Sharing work among the CPU's threads, and adding up their results in a fixed order. */
#include <triga/device.h>

#include "host.h"

#define LEAST_SLICE_ROWS 128
#define LEAST_SLICE_FLOATS 8192
#define LINE_FLOATS (TRIGA_ALIGNMENT / sizeof(float))

size_t slices_for(size_t rows, size_t channels)
{
	size_t slices = MOST_SLICES;

	while (slices > 1 &&
	       (rows / slices < LEAST_SLICE_ROWS || rows / slices * channels < LEAST_SLICE_FLOATS))
		slices /= 2;
	return slices;
}

void run_tasks(triga_task_fn task, void *user, size_t count)
{
	struct triga_pool *pool = triga_pool_held();

	if (pool && count > 1) {
		triga_pool_run(pool, task, user, count);
		return;
	}
	for (size_t i = 0; i < count; i++)
		task(user, i, 0);
}

int partial_sums_create(struct partial_sums *sums, size_t count, size_t length)
{
	/* One more line keeps long rows from falling on the same sets of a cache. */
	size_t stride = (length / LINE_FLOATS + 2) * LINE_FLOATS;

	*sums = (struct partial_sums){ NULL, count, length, stride };
	if (stride <= SIZE_MAX / sizeof(float) / count)
		sums->rows = aligned_alloc(TRIGA_ALIGNMENT, count * stride * sizeof(float));
	return sums->rows ? 0 : fail_no_memory();
}

float *partial_sums_clear(const struct partial_sums *sums, size_t index)
{
	return memset(sums->rows + index * sums->stride, 0, sums->length * sizeof(float));
}

struct addition {
	const struct partial_sums *sums;
	const struct tuned_kernels *kernels;
	float *total;
	size_t slices;
};

static void add_slice(void *user, size_t task, unsigned int thread)
{
	const struct addition *addition = user;
	const struct partial_sums *sums = addition->sums;

	addition->kernels->add_up(sums->rows, sums->count, sums->stride,
				  slice_at(sums->length, addition->slices, task), addition->total);
}

void partial_sums_add_up(const struct partial_sums *sums, const struct tuned_kernels *kernels,
			 float *total)
{
	struct addition addition = { sums, kernels, total, slices_for(sums->length, sums->count) };

	run_tasks(add_slice, &addition, addition.slices);
}
