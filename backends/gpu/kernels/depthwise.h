/* SPDX-License-Identifier: MIT */
#ifndef GPU_KERNELS_DEPTHWISE_H
#define GPU_KERNELS_DEPTHWISE_H

#include "window.h"

#define DEPTHWISE_PIXELS 5
#define DEPTHWISE_TAPS 6
#define DEPTHWISE_STEP 7

#endif
