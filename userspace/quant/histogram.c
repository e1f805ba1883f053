// SPDX-License-Identifier: MIT
#include "histogram.h"

#define MIDDLE (HISTOGRAM_BINS / 2)
#define LEAST_WIDTH 0x1p-100
#define MSE_ROUNDS 3
#define KL_STRIDE 16
/* Stands for the count of a bin that holds only what was clipped. */
#define KL_FLOOR 1e-4

static void double_width(struct histogram *histogram)
{
	uint64_t *above = histogram->counts + MIDDLE, *below = above - 1;

	for (int i = 0; i < MIDDLE; i++) {
		above[i] = i < MIDDLE / 2 ? above[2 * i] + above[2 * i + 1] : 0;
		below[-i] = i < MIDDLE / 2 ? below[-2 * i] + below[-2 * i - 1] : 0;
	}
	histogram->width *= 2;
}

static void widen_seen(struct histogram *histogram, const float *numbers, size_t count)
{
	struct range seen = histogram->seen;
	bool not_finite = false;

	for (size_t i = 0; i < count; i++) {
		/* This is rare, and so much quicker than a running minimum and maximum. */
		if (numbers[i] >= seen.low && numbers[i] <= seen.high)
			continue;
		not_finite |= !isfinite(numbers[i]);
		seen.low = fminf(seen.low, numbers[i]);
		seen.high = fmaxf(seen.high, numbers[i]);
	}
	histogram->seen = seen;
	histogram->not_finite |= not_finite;
}

static void make_room(struct histogram *histogram)
{
	double peak = fmaxf(-histogram->seen.low, histogram->seen.high);

	if (histogram->width == 0 && peak > 0)
		histogram->width = fmax(ldexp(1, ilogb(2 * peak / HISTOGRAM_BINS)), LEAST_WIDTH);
	while (peak > 0 && 2 * peak >= histogram->width * HISTOGRAM_BINS)
		double_width(histogram);
}

void histogram_add(struct histogram *histogram, const float *numbers, size_t count)
{
	uint64_t zeros = 0;
	float per_width;

	widen_seen(histogram, numbers, count);
	if (histogram->not_finite)
		return;
	make_room(histogram);
	per_width = histogram->width > 0 ? (float)(1 / histogram->width) : 0;
	for (size_t i = 0; i < count; i++) {
		histogram->counts[MIDDLE + (int)(numbers[i] * per_width) - (numbers[i] < 0)]++;
		zeros += numbers[i] == 0;
	}
	histogram->counts[MIDDLE] -= zeros;
	histogram->zeros += zeros;
}

/* One side of 0, from there outwards. All its numbers are magnitudes. */
struct side {
	const uint64_t *counts;
	int direction;
	int bins; /* in use */
	double width;
	double peak;
	double total;
};

static double count_at(const struct side *side, int bin)
{
	return (double)side->counts[bin * side->direction];
}

static double edge_at(const struct side *side, int bin)
{
	return fmin(bin * side->width, side->peak);
}

static struct side side_of(const struct histogram *histogram, int direction)
{
	struct side side = { histogram->counts + MIDDLE - (direction < 0), direction };

	side.width = histogram->width;
	side.peak = direction < 0 ? -histogram->seen.low : histogram->seen.high;
	side.bins = side.peak > 0 ? (int)(side.peak / side.width) + 1 : 0;
	for (int bin = 0; bin < side.bins; bin++)
		side.total += count_at(&side, bin);
	return side;
}

/* At least the innermost bin that has numbers stays, so that a sparse tensor is not wiped out. */
static double end_by_share(const struct side *side, double spare)
{
	double clipped = 0;
	int bins = side->bins;

	for (; bins > 0; bins--) {
		clipped += count_at(side, bins - 1);
		if (clipped > spare || clipped >= side->total)
			break;
	}
	return edge_at(side, bins);
}

/* Numbers inside a range are off by a twelfth of a step squared, and others by what is cut off. */
static double end_by_squares(const struct side *side, double other_end, double other_total)
{
	double clipped = 0, sum = 0, squares = 0, least = INFINITY, best = 0;

	for (int bins = side->bins; bins > 0; bins--) {
		double end = edge_at(side, bins), step = (end + other_end) / BYTE_STEPS;
		double count = count_at(side, bins - 1);
		double centre = (edge_at(side, bins - 1) + end) / 2;
		double noise = squares - 2 * end * sum + clipped * end * end +
			       (side->total + other_total - clipped) * step * step / 12;

		if (noise < least) {
			least = noise;
			best = end;
		}
		clipped += count;
		sum += count * centre;
		squares += count * centre * centre;
	}
	return best;
}

/*
 * This side's part of the sum of p log(p / q). p has the first @bins, and what is clipped in its
 * last. q lacks that, and spreads each @step of bins evenly over those that p uses. Adds to @kept
 * the total of q.
 */
static double side_divergence(const struct side *side, int bins, double step, double *kept)
{
	double sum = 0, inside = 0;

	for (int first = 0, level = 0, end; first < bins; first = end, level++) {
		double mass = 0, used = 0, clipped;

		end = (int)fmin(ceil((level + 0.5) * step), bins);
		for (int bin = first; bin < end; bin++) {
			mass += count_at(side, bin);
			used += count_at(side, bin) > 0;
		}
		inside += mass;
		clipped = end == bins ? side->total - inside : 0;
		for (int bin = first; bin < end; bin++) {
			double p = count_at(side, bin) + (bin == bins - 1 ? clipped : 0);

			if (p > 0)
				sum += p * log(p / (mass > 0 ? mass / used : KL_FLOOR));
		}
	}
	*kept += inside;
	return sum;
}

/* Szymon Migacz's search, from "8-bit Inference with TensorRT", with one bound for both sides. */
static int bins_by_divergence(const struct side sides[2])
{
	int best = sides[0].bins > sides[1].bins ? sides[0].bins : sides[1].bins;
	double total = sides[0].total + sides[1].total, least = INFINITY;

	for (int bound = best; bound > BYTE_STEPS; bound -= KL_STRIDE) {
		int below = sides[0].bins < bound ? sides[0].bins : bound;
		int above = sides[1].bins < bound ? sides[1].bins : bound;
		double step = (double)(below + above) / BYTE_STEPS, kept = 0, divergence;

		divergence = side_divergence(&sides[0], below, step, &kept);
		divergence += side_divergence(&sides[1], above, step, &kept);
		/* With few levels in use, clipping most numbers into one would look harmless. */
		if (kept < 0.9 * total)
			break;
		divergence = divergence / total + log(kept / total);
		if (divergence < least) {
			least = divergence;
			best = bound;
		}
	}
	return best;
}

struct range histogram_range(const struct histogram *histogram, enum triga_calibration method,
			     double percentile)
{
	const struct side sides[2] = { side_of(histogram, -1), side_of(histogram, 1) };
	double total = sides[0].total + sides[1].total + (double)histogram->zeros;
	double ends[2] = { sides[0].peak, sides[1].peak };

	if (method == TRIGA_CALIBRATION_PERCENTILE) {
		for (int i = 0; i < 2; i++)
			ends[i] = end_by_share(&sides[i], total * (100 - percentile) / 100);
	} else if (method == TRIGA_CALIBRATION_KL) {
		int bins = bins_by_divergence(sides);

		for (int i = 0; i < 2; i++)
			ends[i] = edge_at(&sides[i], bins);
	} else if (method != TRIGA_CALIBRATION_MINMAX) {
		for (int i = 0; i < 2 * MSE_ROUNDS; i++)
			ends[i % 2] = end_by_squares(&sides[i % 2], ends[1 - i % 2],
						     sides[1 - i % 2].total);
	}
	return (struct range){ (float)-ends[0], (float)ends[1] };
}
