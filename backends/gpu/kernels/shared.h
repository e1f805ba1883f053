/* SPDX-License-Identifier: MIT */
/*
 * For the headers that a kernel and the host's code both read. Their structs of arguments hold
 * only int, float, int4, float4 and arrays of the last two, which C, OpenCL C and std140 lay
 * out alike.
 */
#ifndef GPU_KERNELS_SHARED_H
#define GPU_KERNELS_SHARED_H

/* The number of the constant that each kernel has as THREADS. A kernel's own begin at 1. */
#define GROUP_THREADS 0

#if !defined(VULKAN) && !defined(GLES) && !defined(OPENCL)
#include <string.h>

typedef int int4[4] __attribute__((aligned(16)));
typedef float float4[4] __attribute__((aligned(16)));

/* Elements that are left out become 0. */
#define SET4(quad, ...) memcpy(quad, (typeof(quad)){ __VA_ARGS__ }, sizeof(quad))
#endif

#endif
