// SPDX-License-Identifier: MIT
#define SCALED
#include "depthwise.cl"
