/* SPDX-License-Identifier: MIT */
#ifndef TRIGA_PASSES_SUBPIXEL_H
#define TRIGA_PASSES_SUBPIXEL_H

#include "passes/rewrite.h"

/* The result of @deconv by plain convolutions, if those are faster on a CPU; else NULL. */
const struct triga_value *subpixel_add(struct rewrite *rewrite, const struct triga_node *deconv);

#endif
