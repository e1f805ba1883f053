// SPDX-License-Identifier: MIT
/* Batch norm. */
#include "simd.h"

/* A copy, which no store can alias. */
struct pass {
	struct norm norm;
	size_t first;
	float *sums;
};

/*
 * A block's own mean and squares join those of the rows before it, as in Chan, Golub and LeVeque,
 * "Algorithms for computing the sample variance" (1983). No large sums are subtracted.
 */
SIMD_INLINE void add_moments(const void *args, size_t first, int count, size_t channel,
			     size_t lanes)
{
	const struct pass *pass = args;
	size_t channels = pass->norm.channels;
	const float *x = pass->norm.x + channel;
	float before = (float)(int64_t)(first - pass->first), share = count / (before + count);
	vec origin = vec_load(x, lanes), rows[BLOCK], mean = { 0 }, squares = { 0 }, gap;

	for_unrolled(int row = 0; row < count; row++) {
		rows[row] = vec_load(x + (first + row) * channels, lanes) - origin;
		mean += rows[row];
	}
	mean *= 1.0F / count;
	for_unrolled(int row = 0; row < count; row++)
		squares = vec_fma(rows[row] - mean, rows[row] - mean, squares);
	gap = mean - vec_load(pass->sums + channel, lanes);
	vec_add_to(pass->sums + channel, gap * share, lanes);
	vec_add_to(pass->sums + channels + channel, vec_fma(gap, gap * (before * share), squares),
		   lanes);
}

struct channel {
	vec mean, factor, bias;
};

SIMD_INLINE struct channel channel_at(const struct norm *norm, size_t channel, size_t lanes)
{
	return (struct channel){ vec_load(norm->mean + channel, lanes),
				 vec_load(norm->factor + channel, lanes),
				 vec_load(norm->bias + channel, lanes) };
}

SIMD_INLINE void normalise(const void *args, size_t first, int count, size_t channel, size_t lanes)
{
	const struct norm *norm = &((const struct pass *)args)->norm;
	struct channel own = channel_at(norm, channel, lanes);

	for_unrolled(int row = 0; row < count; row++) {
		size_t at = (first + row) * norm->channels + channel;
		vec y = vec_fma(vec_load(norm->x + at, lanes) - own.mean, own.factor, own.bias);

		if (norm->residual)
			y += vec_load(norm->residual + at, lanes);
		y = vec_select(y < norm->low, vec_splat(norm->low), y);
		y = vec_select(y > norm->high, vec_splat(norm->high), y);
		vec_store(norm->out + at, y, lanes);
	}
}

/* It finds y again, to the bit, which is cheaper than to read it. */
SIMD_INLINE vec gradient_at(const struct norm *norm, const struct channel *own, vec centred,
			    size_t at, size_t lanes)
{
	vec dy = vec_load(norm->dy + at, lanes);

	if (!norm->clips)
		return dy;
	return vec_pass_inside(dy, vec_fma(centred, own->factor, own->bias), norm->low, norm->high);
}

SIMD_INLINE void add_sums(const void *args, size_t first, int count, size_t channel, size_t lanes)
{
	const struct pass *pass = args;
	const struct norm *norm = &pass->norm;
	struct channel own = channel_at(norm, channel, lanes);
	vec sum = { 0 }, moment = { 0 };

	for_unrolled(int row = 0; row < count; row++) {
		size_t at = (first + row) * norm->channels + channel;
		vec centred = vec_load(norm->x + at, lanes) - own.mean;
		vec gradient = gradient_at(norm, &own, centred, at, lanes);

		sum += gradient;
		moment = vec_fma(gradient, centred, moment);
	}
	vec_add_to(pass->sums + channel, sum, lanes);
	vec_add_to(pass->sums + norm->channels + channel, moment, lanes);
}

SIMD_INLINE void go_back(const void *args, size_t first, int count, size_t channel, size_t lanes)
{
	const struct norm *norm = &((const struct pass *)args)->norm;
	struct channel own = channel_at(norm, channel, lanes);
	vec drift = vec_load(norm->drift + channel, lanes);
	vec slope = vec_load(norm->slope + channel, lanes);

	for_unrolled(int row = 0; row < count; row++) {
		size_t at = (first + row) * norm->channels + channel;
		vec centred = vec_load(norm->x + at, lanes) - own.mean;
		vec gradient = gradient_at(norm, &own, centred, at, lanes);

		vec_store(norm->out + at, (gradient - vec_fma(centred, slope, drift)) * own.factor,
			  lanes);
	}
}

SIMD_INLINE void run_pass(block_fn function, const struct norm *norm, struct slice rows,
			  float *sums)
{
	struct pass pass = { *norm, rows.first, sums };

	in_blocks(function, &pass, rows, norm->channels);
}

void KERNEL(moments)(const struct norm *norm, struct slice rows, float *sums)
{
	run_pass(add_moments, norm, rows, sums);
}

void KERNEL(normalise)(const struct norm *norm, struct slice rows, float *unused)
{
	run_pass(normalise, norm, rows, NULL);
}

void KERNEL(norm_sums)(const struct norm *norm, struct slice rows, float *sums)
{
	run_pass(add_sums, norm, rows, sums);
}

void KERNEL(norm_gradient)(const struct norm *norm, struct slice rows, float *unused)
{
	run_pass(go_back, norm, rows, NULL);
}
