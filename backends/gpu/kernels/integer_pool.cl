// SPDX-License-Identifier: MIT
#define INTEGER
#include "pool.cl"
