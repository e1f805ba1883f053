// SPDX-License-Identifier: MIT
/* Windows that keep the channels apart: depthwise convolution and max pool, forward and back. */
#include <math.h>

#include "simd.h"

struct tap {
	int64_t number, source;
};

/* The taps of the pixel @first. */
#define for_each_tap(tap, sweep, first, channel)                                    \
	for (int64_t row = 0; row < (sweep)->down.count; row++)                     \
		for (int64_t left = ((tap) = row_start(sweep, first, channel, row), \
				    (sweep)->right.count);                          \
		     left; left--, next_tap(sweep, &(tap)))

SIMD_INLINE struct tap row_start(const struct sweep *sweep, size_t pixel, size_t channel,
				 int64_t row)
{
	return (struct tap){
		sweep->tap + row * sweep->down.tap_step,
		sweep->source + (int64_t)pixel * sweep->source_step +
			row * sweep->down.source_step + (int64_t)channel,
	};
}

SIMD_INLINE void next_tap(const struct sweep *sweep, struct tap *tap)
{
	tap->number += sweep->right.tap_step;
	tap->source += sweep->right.source_step;
}

SIMD_INLINE vec load_source(const struct sweep *sweep, const float *source, struct tap tap,
			    int pixel, size_t lanes)
{
	return vec_load(source + tap.source + pixel * sweep->source_step, lanes);
}

SIMD_INLINE size_t target_at(const struct sweep *sweep, size_t pixel, size_t channel)
{
	return sweep->target + pixel * sweep->target_step + channel;
}

SIMD_INLINE void store_block(const struct sweep *sweep, float *to, const vec *block, int count,
			     size_t lanes)
{
	for_unrolled(int pixel = 0; pixel < count; pixel++)
		vec_store(to + pixel * sweep->target_step, block[pixel], lanes);
}

SIMD_INLINE void convolve(const void *args, size_t first, int count, size_t channel, size_t lanes)
{
	const struct sweep *sweep = args;
	const struct sweep_data *data = &sweep->data;
	vec bias = data->bias ? vec_load(data->bias + channel, lanes) : vec_splat(0), sums[BLOCK];
	struct tap tap;

	for_unrolled(int pixel = 0; pixel < count; pixel++)
		sums[pixel] = bias;
	for_each_tap(tap, sweep, first, channel) {
		vec weight =
			vec_load(data->weights + tap.number * sweep->channels + channel, lanes);

		for_unrolled(int pixel = 0; pixel < count; pixel++)
			sums[pixel] = vec_fma(load_source(sweep, data->source, tap, pixel, lanes),
					      weight, sums[pixel]);
	}
	store_block(sweep, data->target + target_at(sweep, first, channel), sums, count, lanes);
}

SIMD_INLINE void correlate(const void *args, size_t first, int count, size_t channel, size_t lanes)
{
	const struct sweep *sweep = args;
	const struct sweep_data *data = &sweep->data;
	struct tap tap;
	vec dy[BLOCK];

	for_unrolled(int pixel = 0; pixel < count; pixel++)
		dy[pixel] = vec_load(data->dy + target_at(sweep, first + pixel, channel), lanes);
	for_each_tap(tap, sweep, first, channel) {
		vec sum = { 0 };

		for_unrolled(int pixel = 0; pixel < count; pixel++)
			sum = vec_fma(load_source(sweep, data->source, tap, pixel, lanes),
				      dy[pixel], sum);
		vec_add_to(data->sums + tap.number * sweep->channels + channel, sum, lanes);
	}
}

/* The first maximum wins, and so does the first NaN. */
SIMD_INLINE void pool(const void *args, size_t first, int count, size_t channel, size_t lanes)
{
	const struct sweep *sweep = args;
	const struct sweep_data *data = &sweep->data;
	size_t target = target_at(sweep, first, channel);
	vec best[BLOCK], choices[BLOCK];
	struct tap tap;

	for_unrolled(int pixel = 0; pixel < count; pixel++) {
		best[pixel] = vec_splat(-INFINITY);
		choices[pixel] = vec_splat((float)sweep->tap);
	}
	for_each_tap(tap, sweep, first, channel) {
		vec number = vec_splat((float)tap.number);

		for_unrolled(int pixel = 0; pixel < count; pixel++) {
			vec x = load_source(sweep, data->source, tap, pixel, lanes);
			ivec wins = ~(x <= best[pixel]) & (best[pixel] >= -INFINITY);

			best[pixel] = vec_select(wins, x, best[pixel]);
			choices[pixel] = vec_select(wins, number, choices[pixel]);
		}
	}
	store_block(sweep, data->target + target, best, count, lanes);
	store_block(sweep, data->new_choices + target, choices, count, lanes);
}

SIMD_INLINE void unpool(const void *args, size_t first, int count, size_t channel, size_t lanes)
{
	const struct sweep *sweep = args;
	const struct sweep_data *data = &sweep->data;
	vec sums[BLOCK];
	struct tap tap;

	for_unrolled(int pixel = 0; pixel < count; pixel++)
		sums[pixel] = vec_splat(0);
	for_each_tap(tap, sweep, first, channel) {
		for_unrolled(int pixel = 0; pixel < count; pixel++) {
			vec choices = load_source(sweep, data->choices, tap, pixel, lanes);

			sums[pixel] += vec_select(
				choices == (float)tap.number,
				load_source(sweep, data->source, tap, pixel, lanes), vec_splat(0));
		}
	}
	store_block(sweep, data->target + target_at(sweep, first, channel), sums, count, lanes);
}

SIMD_INLINE void run_sweep(block_fn function, const struct sweep *sweep)
{
	struct sweep unaliased = *sweep;

	in_blocks(function, &unaliased, (struct slice){ 0, sweep->pixels }, sweep->channels);
}

void KERNEL(depthwise)(const struct sweep *sweep)
{
	run_sweep(convolve, sweep);
}

void KERNEL(depthwise_sums)(const struct sweep *sweep)
{
	run_sweep(correlate, sweep);
}

void KERNEL(max_pool)(const struct sweep *sweep)
{
	run_sweep(pool, sweep);
}

void KERNEL(unpool)(const struct sweep *sweep)
{
	run_sweep(unpool, sweep);
}
