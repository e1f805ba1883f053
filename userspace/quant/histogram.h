/* SPDX-License-Identifier: MIT */
/* The numbers that a tensor has held, in fixed room, and the range that suits them. */
#ifndef QUANT_HISTOGRAM_H
#define QUANT_HISTOGRAM_H

#include <triga/quantize.h>

#include "common/util.h"

#define HISTOGRAM_BINS 8192
#define BYTE_STEPS 255

/* It always holds 0. */
struct range {
	float low;
	float high;
};

/*
 * Start from all zeros. The bins lie evenly round 0, and their width doubles when a number falls
 * outside, so one pass is enough, in any order. Zeros are exact in any range, and are kept apart.
 */
struct histogram {
	struct range seen; /* once all are added, it may be narrowed, to ignore the rest */
	bool not_finite;
	double width; /* a power of two, once a number is not 0 */
	uint64_t zeros;
	uint64_t counts[HISTOGRAM_BINS];
};

static inline double range_span(struct range range)
{
	return (double)range.high - range.low;
}

static inline struct range range_union(struct range a, struct range b)
{
	return (struct range){ fminf(a.low, b.low), fmaxf(a.high, b.high) };
}

void histogram_add(struct histogram *histogram, const float *numbers, size_t count);

struct range histogram_range(const struct histogram *histogram, enum triga_calibration method,
			     double percentile);

#endif
