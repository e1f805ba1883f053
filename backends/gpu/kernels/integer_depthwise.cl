// SPDX-License-Identifier: MIT
#define INTEGER
#include "depthwise.cl"
