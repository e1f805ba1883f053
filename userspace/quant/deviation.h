/* SPDX-License-Identifier: MIT */
/* How far a tensor is from the float model's, beside how much that varies. */
#ifndef QUANT_DEVIATION_H
#define QUANT_DEVIATION_H

#include "samples.h"

/* Of one tensor on one sample. The first two are mean squares. */
struct deviation {
	double noise;
	double signal;
	size_t elements;
	size_t compared; /* those that are finite in the float model */
};

/* @numbers is NULL if they have another shape. @bias is optional, and lies along the last axis. */
struct deviation deviation_measure(const struct snapshot *truth, const float *numbers,
				   const float *bias);

/* The mean error of @count samples, which it reorders. NaN if nothing was compared. */
double deviation_average(struct deviation *samples, size_t count);

#endif
