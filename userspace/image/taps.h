/* SPDX-License-Identifier: MIT */
/* Resampling along one axis, as weighted sums of the source's pixels. */
#ifndef IMAGE_TAPS_H
#define IMAGE_TAPS_H

#include "route.h"

/*
 * Tap t of output i is at t * @pitch + i in both tables. The pitch is whole vectors; what lies past
 * @outputs repeats the last one. Indices count from the source's edge, and lie in the crop.
 */
struct taps {
	size_t count;
	size_t outputs;
	size_t pitch;
	int32_t *indices;
	float *weights;
	int32_t lowest, highest;
};

/* Keys' cubic has a free coefficient @a, which the two libraries chose differently. */
#define OPENCV_CUBIC (-0.75)
#define PILLOW_CUBIC (-0.5)

double cubic_weight(double distance, double a);

/* Free them, also after a failure. */
int taps_make(struct taps *taps, const struct axis *axis, enum triga_sampling sampling);
void taps_free(struct taps *taps);

#endif
