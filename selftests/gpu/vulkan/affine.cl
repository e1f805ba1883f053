// SPDX-License-Identifier: MIT
/* The kernel of entries.c: result = source * SCALE + term, by way of shared memory. */
#define ARGS affine_args
#define BUFFERS(X) X(WRITE, 0, int, result) X(READ, 1, int, source) X(READ, 5, int, unused)
#define SHARED_TYPE int
#define SHARED_SIZE (THREADS * (SPREAD > 1 ? SPREAD : 1) + 1)

#include "dialect.h"

STRUCT(affine_args) {
	int count;
	int term;
};

CONSTANT(1, SCALE);
CONSTANT(2, SPREAD);
DECLARE_KERNEL;

KERNEL
{
	shared_tile[THREAD] = args.count < 0 ? unused[0] : source[min(ITEM, args.count - 1)];
	group_barrier();
	if (ITEM < args.count)
		result[ITEM] = shared_tile[THREAD] * SCALE + args.term;
}
