/* SPDX-License-Identifier: MIT */
/*
 * Several of the SDK's kernels turn NaN or infinity into a number. These layers put that right.
 * They keep the SDK from fusing, so they are left out where ir->unguarded is set.
 */
#ifndef OPENVINO_GUARDS_H
#define OPENVINO_GUARDS_H

#include "ir.h"

/* @y, but NaN where @x is. */
int guard_nan(struct ir *ir, int x, int y);

/* @y, but @x itself where that is above @limit. */
int guard_large(struct ir *ir, int x, int y, float limit);

/*
 * For maxima over sets of elements of @x, which lose NaN and start from -FLT_MAX: take the
 * same maxima of guard_classes(@x), and give both to guard_maxima().
 */
int guard_classes(struct ir *ir, int x);
int guard_maxima(struct ir *ir, int maxima, int classes);

#endif
