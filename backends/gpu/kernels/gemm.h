/* SPDX-License-Identifier: MIT */
#ifndef GPU_KERNELS_GEMM_H
#define GPU_KERNELS_GEMM_H

#include "window.h"

#define GEMM_WINDOWED 5 /* else there is one tap, which lies inside the input */
#define GEMM_ROWS 6
#define GEMM_QUADS 7
#define GEMM_ACROSS 8
#define GEMM_DOWN 9
#define GEMM_DEPTH 10
#define GEMM_STAGED 11

#define GEMM_PANEL_QUADS 4

#endif
