/* SPDX-License-Identifier: MIT */
/* Weighted sums of any number of runs. Start with zero taps, add them, and finish. */
#ifndef TRIGA_CPU_OPS_BLEND_H
#define TRIGA_CPU_OPS_BLEND_H

#include <string.h>

#include "ops.h"

static inline void blend_add(const struct kernels *kernels, struct blend_args *args,
			     const float *in, float weight)
{
	if (args->taps == MAX_BLEND_TAPS) {
		kernels->blend(args);
		args->in[0] = args->out;
		args->weights[0] = 1;
		args->taps = 1;
	}
	args->in[args->taps] = in;
	args->weights[args->taps++] = weight;
}

static inline void blend_finish(const struct kernels *kernels, const struct blend_args *args)
{
	if (args->taps)
		kernels->blend(args);
	else
		memset(args->out, 0, args->length * sizeof(float));
}

#endif
