/* SPDX-License-Identifier: MIT */
/*
 * The kernels are written once, in what GLSL 4.50, GLSL ES 3.10 and OpenCL C 1.2 have in common,
 * and the C preprocessor turns them into each at build time. A kernel defines:
 *
 *   ARGS		the tag of its struct of arguments, which it reads as `args`
 *   BUFFERS(X)		X(READ or WRITE, slot, type, name) for each view of a slot; slot 0 is the
 *			one that is written. Use load() and store() on the types real and real4;
 *			uint, int, float and their vectors are plain arrays.
 *   SHARED_TYPE, SHARED_SIZE	if it wants the group's array `shared_tile`
 *
 * and then has CONSTANT(number, NAME) for each constant, DECLARE_KERNEL, its functions, and
 * KERNEL { ... }. Constants are known when a program is built, but not to the preprocessor. A
 * function that uses arguments or memory is a FUNCTION() and is reached by CALL().
 *
 * Keep to the strictest of the three: no implicit conversions, no pointers or array parameters,
 * no % or / of a negative number, no vector comparisons or v[i], and barriers only where all
 * threads of a group pass. Groups have one dimension: see THREAD, THREADS and GROUP.
 */
#ifndef GPU_KERNELS_DIALECT_H
#define GPU_KERNELS_DIALECT_H

#define PASTE_NOW(a, b) a##b
#define PASTE(a, b) PASTE_NOW(a, b)

#ifdef OPENCL
#include "dialect_opencl.h"
#else
#include "dialect_glsl.h"
#endif

/* For a function of its parameters alone, which constants may prune. */
#ifdef OPENCL
#define INLINE static inline __attribute__((always_inline))
#else
#define INLINE
#endif

/*
 * In 16 bits, a finite number that is too large becomes the largest, so that 0 * mask stays 0.
 * Infinities and NaN stay as they are.
 */
#ifdef HALF
INLINE float storable(float x)
{
	return (as_uint(x) & 0x7f800000u) == 0x7f800000u ? x : clamp(x, -65504.0f, 65504.0f);
}

INLINE float4 storable4(float4 x)
{
	return make_float4(storable(x.x), storable(x.y), storable(x.z), storable(x.w));
}
#else
#define storable(x) (x)
#define storable4(x) (x)
#endif

#define EACH(i, count) \
	UNROLL         \
	for (int i = 0; i < (count); i++)
#define ITEM (GROUP * THREADS + THREAD)
#define ZERO4 make_float4(0.0f)

#endif
