/* SPDX-License-Identifier: MIT */
/* What the ops on quantised numbers have in common. */
#ifndef GPU_OPS_QUANTISED_H
#define GPU_OPS_QUANTISED_H

#include "kernels/shared.h"
#include "planner.h"

/* For the kernels' requantise(): @activation, which may be NULL, and the range of @type. */
void quantised_bounds(float4 *bounds, const struct triga_unary_attrs *activation,
		      enum triga_type type);

#endif
