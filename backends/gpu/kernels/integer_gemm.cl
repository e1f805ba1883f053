// SPDX-License-Identifier: MIT
#define INTEGER
#include "gemm.cl"
