// SPDX-License-Identifier: MIT
/*
 * What is constant in a tensor says nothing about the input, and must not make noise look small.
 * So the signal is the variation about each channel's mean. Means are those of one sample, since
 * a sample of another scale would drag those of all.
 */
#include "deviation.h"

/* Of fewer numbers, the mean is mostly chance. */
#define LEAST_FOR_MEAN 8
/* Taking out a mean leaves at least this share of the mean square, for what hardly varies. */
#define LEAST_AFTER_MEAN (1.0 / 256)
#define LEAST_AFTER_CHANNEL_MEANS (1.0 / 16)
/* A few roundings to float32, which are large beside the rest for a mask of -1e9. */
#define FLOAT_NOISE 1e-6

struct sums {
	double count;
	double sum;
	double squares;
};

static double difference(float number, float truth)
{
	double gap = (double)number - truth;

	return fabs(gap) > FLOAT_NOISE * fabsf(truth) ? gap : 0;
}

static double squares_about_mean(const struct sums *sums)
{
	return sums->count > 0 ? sums->squares - sums->sum * sums->sum / sums->count : 0;
}

static struct sums sum_channel(const float *numbers, size_t count, size_t stride, float bias)
{
	struct sums sums = { 0 };

	for (size_t i = 0; i < count; i += stride) {
		double number = difference(numbers[i], bias);

		if (!isfinite(numbers[i]))
			continue;
		sums.count++;
		sums.sum += number;
		sums.squares += number * number;
	}
	return sums;
}

static double variation(const struct snapshot *truth, const float *bias)
{
	size_t channels = truth->shape.rank ? truth->shape.dims[truth->shape.rank - 1] : 1;
	size_t count = truth->bytes / sizeof(float);
	double in_channels = 0, squares;
	struct sums all = { 0 };

	for (size_t i = 0; i < channels; i++) {
		struct sums sums = sum_channel((const float *)truth->data + i, count - i, channels,
					       bias ? bias[i] : 0);

		in_channels += squares_about_mean(&sums);
		all.count += sums.count;
		all.sum += sums.sum;
		all.squares += sums.squares;
	}
	squares = all.squares;
	if (count >= LEAST_FOR_MEAN)
		squares = fmax(squares_about_mean(&all), squares * LEAST_AFTER_MEAN);
	if (count >= LEAST_FOR_MEAN * channels)
		squares = fmax(in_channels, squares * LEAST_AFTER_CHANNEL_MEANS);
	return squares / all.count;
}

/* A result of another shape is as wrong as zeros would be. */
struct deviation deviation_measure(const struct snapshot *truth, const float *numbers,
				   const float *bias)
{
	struct deviation deviation = { .elements = truth->bytes / sizeof(float) };
	const float *expected = truth->data;
	double unbiased;

	for (size_t i = 0; i < deviation.elements; i++) {
		float number = numbers ? numbers[i] : 0;
		double gap = isfinite(number) ? difference(number, expected[i]) : INFINITY;

		if (!isfinite(expected[i]))
			continue;
		deviation.noise += gap * gap;
		deviation.compared++;
	}
	if (!deviation.compared)
		return deviation;
	deviation.noise /= (double)deviation.compared;
	deviation.signal = variation(truth, NULL);
	unbiased = bias ? variation(truth, bias) : 0;
	if (unbiased > 0)
		deviation.signal = fmin(deviation.signal, unbiased);
	return deviation;
}

static int by_falling_signal(const void *first, const void *second)
{
	const struct deviation *a = first, *b = second;

	return (a->signal < b->signal) - (a->signal > b->signal);
}

/* A blank sample, or a lone number that is near 0, is measured beside a more usual one. */
static double least_signal(struct deviation *samples, size_t count)
{
	qsort(samples, count, sizeof(*samples), by_falling_signal);
	while (count > 1 && samples[count - 1].signal == 0)
		count--;
	return samples[samples->elements < LEAST_FOR_MEAN ? count / 2 : 3 * count / 4].signal;
}

double deviation_average(struct deviation *samples, size_t count)
{
	double least = least_signal(samples, count), sum = 0, compared = 0;

	for (size_t i = 0; i < count; i++) {
		sum += relative_error(samples[i].noise, fmax(samples[i].signal, least));
		compared += samples[i].compared > 0;
	}
	return compared > 0 ? sum / compared : NAN;
}
