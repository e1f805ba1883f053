// SPDX-License-Identifier: MIT
/* Softmax and norms along rows. */
#include "functions.h"

/* Sums leave single precision after this many elements, so long rows stay accurate. */
#define BATCH ((size_t)128 * LANES)

/* A softmax over no more elements gives each row a lane, for this many rows at a time. */
#define SHORT_ROW 8
#define SHORT_ROWS ((size_t)4 * LANES)

/*
 * Each pass over a row waits for a sum of the one before. So a few rows take each pass together,
 * while they fit in the first-level cache.
 */
#define GROUP_ROWS 8
#define GROUP_ELEMENTS 2048

SIMD_INLINE size_t rows_in_group(const struct rows_args *args, size_t first)
{
	size_t count = args->length * GROUP_ROWS <= GROUP_ELEMENTS ? GROUP_ROWS :
		       args->length * 2 <= GROUP_ELEMENTS	   ? GROUP_ROWS / 2 :
								     1;

	return args->rows - first < count ? args->rows - first : count;
}

SIMD_INLINE const float *row_in(const struct rows_args *args, size_t row)
{
	return args->in + (ptrdiff_t)row * args->in_stride;
}

SIMD_INLINE float *row_out(const struct rows_args *args, size_t row)
{
	return args->out + (ptrdiff_t)row * args->out_stride;
}

SIMD_INLINE size_t batch_end(size_t start, size_t length)
{
	return length - start < BATCH ? length : start + BATCH;
}

/* Write the scores to @out, and return the greatest. A NaN among them spoils the sum later. */
SIMD_INLINE float write_scores(const float *in, float *out, size_t length, float scale,
			       const struct row_operand *mask, size_t row)
{
	vec top = vec_splat(-INFINITY);

	for (size_t at = 0; at < length; at += LANES) {
		vec score = vec_load_some(in + at, length - at) * scale;

		if (mask)
			score += vec_load_operand(mask, row, at, length - at);
		vec_store_some(out + at, score, length - at);
		top = vec_at_least(vec_keep_first(score, length - at, -INFINITY), top);
	}
	return vec_reduce(TRIGA_REDUCE_MAX, top);
}

/* Move the largest terms, which are 1, to @peaks: small ones would be lost in a sum with them. */
SIMD_INLINE vec without_peaks(vec term, vec exponent, vec *peaks)
{
	vec peak = vec_select(exponent == 0, term, vec_splat(0));

	*peaks += peak;
	return term - peak;
}

/*
 * The sum of e^(score - top). The scores become those terms.
 * With @log they become the exponents, and the sum is less 1.
 */
SIMD_INLINE double exponentiate(float *scores, size_t length, float top, bool log)
{
	double total = 0, ones = 0;

	for (size_t start = 0; start < length; start += BATCH) {
		size_t end = batch_end(start, length);
		vec sum = vec_splat(0), peaks = vec_splat(0);

		for (size_t at = start; at < end; at += LANES) {
			vec exponent = vec_load_some(scores + at, end - at) - top;
			vec term = vec_exp_negative(exponent);

			vec_store_some(scores + at, log ? exponent : term, end - at);
			term = vec_keep_first(term, end - at, 0);
			sum += log ? without_peaks(term, exponent, &peaks) : term;
		}
		total += vec_reduce(TRIGA_REDUCE_SUM, sum);
		if (log)
			ones += vec_reduce(TRIGA_REDUCE_SUM, peaks);
	}
	return log ? total + (ones - 1) : total;
}

SIMD_INLINE void rescale(float *row, size_t length, float factor, float offset)
{
	for (size_t at = 0; at < length; at += LANES) {
		vec x = vec_load_some(row + at, length - at);

		vec_store_some(row + at, vec_fma(x, vec_splat(factor), vec_splat(offset)),
			       length - at);
	}
}

/* Down LANES columns from @at on. With @log, log1p() of @totals remains to be subtracted. */
SIMD_INLINE void softmax_down(float scores[][SHORT_ROWS], float *totals, size_t length, size_t at,
			      bool log)
{
	vec top = vec_splat(-INFINITY), sum = vec_splat(0), peaks = vec_splat(-1), factor;

	for (size_t i = 0; i < length; i++)
		top = vec_at_least(vec_load(scores[i] + at), top);
	for (size_t i = 0; i < length; i++) {
		vec exponent = vec_load(scores[i] + at) - top;
		vec term = vec_exp_negative(exponent);

		vec_store(scores[i] + at, log ? exponent : term);
		sum += log ? without_peaks(term, exponent, &peaks) : term;
	}
	vec_store(totals + at, sum + peaks);
	factor = 1 / sum;
	for (size_t i = 0; !log && i < length; i++)
		vec_store(scores[i] + at, vec_load(scores[i] + at) * factor);
}

static void softmax_short(const struct rows_args *args, float scale, bool log)
{
	float scores[SHORT_ROW][SHORT_ROWS], totals[SHORT_ROWS];
	ptrdiff_t in_stride = args->in_stride, out_stride = args->out_stride;
	size_t length = args->length;

	for (size_t first = 0; first < args->rows; first += SHORT_ROWS) {
		size_t count = args->rows - first < SHORT_ROWS ? args->rows - first : SHORT_ROWS;
		const float *in = args->in + (ptrdiff_t)first * in_stride;
		float *out = args->out + (ptrdiff_t)first * out_stride;

		for (size_t i = 0; i < length; i++) {
			vec_store(scores[i] + (count - 1) / LANES * LANES, vec_splat(0));
			for (size_t row = 0; row < count; row++)
				scores[i][row] = (in + i)[(ptrdiff_t)row * in_stride] * scale;
		}
		for (size_t at = 0; at < count; at += LANES)
			softmax_down(scores, totals, length, at, log);
		for (size_t row = 0; log && row < count; row++) {
			float offset = log1pf(totals[row]);

			for (size_t i = 0; i < length; i++)
				scores[i][row] -= offset;
		}
		for (size_t i = 0; i < length; i++) {
			for (size_t row = 0; row < count; row++)
				(out + i)[(ptrdiff_t)row * out_stride] = scores[i][row];
		}
	}
}

void KERNEL(softmax)(const struct rows_args *args, float scale, const struct row_operand *mask,
		     bool log)
{
	size_t length = args->length;

	if (length <= SHORT_ROW && !mask) {
		softmax_short(args, scale, log);
		return;
	}
	for (size_t first = 0, count; first < args->rows; first += count) {
		float tops[GROUP_ROWS], sums[GROUP_ROWS];

		count = rows_in_group(args, first);
		for (size_t i = 0; i < count; i++)
			tops[i] = write_scores(row_in(args, first + i), row_out(args, first + i),
					       length, scale, mask, first + i);
		for (size_t i = 0; i < count; i++) {
			float *out = row_out(args, first + i);

			sums[i] = (float)(log ? exponentiate(out, length, tops[i], true) :
						exponentiate(out, length, tops[i], false));
		}
		for (size_t i = 0; i < count; i++)
			rescale(row_out(args, first + i), length, log ? 1 : 1 / sums[i],
				log ? -log1pf(sums[i]) : 0);
	}
}

/* A row's elements, less @centre, have this @mean and mean @square. */
struct moments {
	float centre;
	double mean;
	double square;
};

SIMD_INLINE struct moments moments_of(const float *in, size_t length, float centre)
{
	double sum = 0, squares = 0;

	for (size_t start = 0; start < length; start += BATCH) {
		size_t end = batch_end(start, length);
		vec part = vec_splat(0), square_part = vec_splat(0);

		for (size_t at = start; at < end; at += LANES) {
			vec x = vec_keep_first(vec_load_some(in + at, end - at) - centre, end - at,
					       0);

			part += x;
			square_part += x * x;
		}
		sum += vec_reduce(TRIGA_REDUCE_SUM, part);
		squares += vec_reduce(TRIGA_REDUCE_SUM, square_part);
	}
	return (struct moments){ centre, sum / (double)length, squares / (double)length };
}

SIMD_INLINE void normalise_row(const struct rows_args *args, size_t row,
			       const struct moments *moments, float epsilon,
			       struct row_operand scales, struct row_operand biases)
{
	double variance = moments->square - moments->mean * moments->mean;
	float factor = (float)(1 / sqrt((variance < 0 ? 0 : variance) + epsilon));
	float centre = moments->centre, drift = (float)moments->mean;
	const float *in = row_in(args, row);
	float *out = row_out(args, row);

	for (size_t at = 0, length = args->length; at < length; at += LANES) {
		size_t count = length - at;
		vec x = (vec_load_some(in + at, count) - centre - drift) * factor;

		if (scales.data)
			x *= vec_load_operand(&scales, row, at, count);
		if (biases.data)
			x += vec_load_operand(&biases, row, at, count);
		vec_store_some(out + at, x, count);
	}
}

void KERNEL(norm)(const struct rows_args *args, const struct triga_norm_attrs *attrs,
		  const struct row_operand *scale, const struct row_operand *bias)
{
	for (size_t first = 0, count; first < args->rows; first += count) {
		struct moments moments[GROUP_ROWS];

		count = rows_in_group(args, first);
		for (size_t i = 0; i < count; i++)
			moments[i] = moments_of(row_in(args, first + i), args->length, 0);
		/* Round the first mean nothing cancels, and what it got wrong shows as drift. */
		for (size_t i = 0; i < count; i++) {
			if (attrs->rms)
				moments[i].mean = 0;
			else
				moments[i] = moments_of(row_in(args, first + i), args->length,
							(float)moments[i].mean);
		}
		for (size_t i = 0; i < count; i++)
			normalise_row(args, first + i, &moments[i], attrs->epsilon, *scale, *bias);
	}
}
