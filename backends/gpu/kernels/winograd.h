/* SPDX-License-Identifier: MIT */
#ifndef GPU_KERNELS_WINOGRAD_H
#define GPU_KERNELS_WINOGRAD_H

#include "window.h"

#define WINOGRAD_OUTWARD 5 /* from the products to the output; else from the input to them */

#define WINOGRAD_TILE 4
#define WINOGRAD_PATCH 6
#define WINOGRAD_POINTS (WINOGRAD_PATCH * WINOGRAD_PATCH)

#endif
