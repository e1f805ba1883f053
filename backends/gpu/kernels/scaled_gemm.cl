// SPDX-License-Identifier: MIT
#define SCALED
#include "gemm.cl"
