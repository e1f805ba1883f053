/* SPDX-License-Identifier: MIT */
/* The choice among the algorithms of a product or a convolution. */
#ifndef TRIGA_CPU_OPS_COST_H
#define TRIGA_CPU_OPS_COST_H

#include "geometry.h"

/* Whether the paired product is faster, if there is one, for passes of that @depth. */
bool pairs_pay(size_t depth, size_t columns);

/* The side of the input tile that is fastest for this layer; 0 if direct convolution is. */
int winograd_choose(const struct cpu_runtime *runtime, const struct geometry *geometry);

#endif
