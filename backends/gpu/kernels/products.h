/* SPDX-License-Identifier: MIT */
/*
 * The memory of gemm.cl and depthwise.cl. Each is built three times: on real weights, and as the
 * SCALED and the INTEGER product of <triga/ops.h>, whose weights are CODED: see codes.h.
 */
#define ARGS window_args
#define PLAIN_BUFFERS(X)                 \
	X(WRITE, 0, real, result)        \
	X(WRITE, 0, real4, result_quads) \
	X(READ, 1, real4, source)        \
	X(READ, 2, real4, weights)       \
	X(READ, 3, real4, bias)          \
	X(READ, 4, real, residual)       \
	X(READ, 4, real4, residual_quads)
#define CODED_BUFFERS(X)        \
	PLAIN_BUFFERS(X)        \
	X(READ, 2, uint, codes) \
	X(READ, 5, float4, parameters)

#if defined(INTEGER)
#undef HALF_MATH
#define CODED
#define BUFFERS(X)                     \
	CODED_BUFFERS(X)               \
	X(WRITE, 0, uint, result_sums) \
	X(READ, 3, uint, sum_bias)
#elif defined(SCALED)
#define CODED
#define BUFFERS CODED_BUFFERS
#else
#define BUFFERS PLAIN_BUFFERS
#endif
