// SPDX-License-Identifier: MIT
/*
 * Pooling. A thread makes one channel of a pixel, or four. In the INTEGER pool, whose sums are
 * whole numbers below 2^24 and so exact, LANES threads of a group may share that work.
 */
#define ARGS pool_args
#define PLAIN_BUFFERS(X)                 \
	X(WRITE, 0, real, result)        \
	X(WRITE, 0, real4, result_quads) \
	X(READ, 1, real, source)         \
	X(READ, 1, real4, source_quads)

#ifdef INTEGER
#define BUFFERS(X)                     \
	PLAIN_BUFFERS(X)               \
	X(READ, 2, real, source_zeros) \
	X(READ, 3, float, divisors)    \
	X(READ, 4, real, result_zeros)
#define SHARED_TYPE float4
#define SHARED_SIZE THREADS
#else
#define BUFFERS PLAIN_BUFFERS
#endif

#include "dialect.h"
#include "numbers.h"
#include "pool.h"

CONSTANT(POOL_MAX, IS_MAX);
CONSTANT(POOL_QUADS, IN_QUADS);
DECLARE_KERNEL;

INLINE int dot_of(int4 a, int4 b)
{
	return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

INLINE bool is_within(int4 place, int4 from, int4 end)
{
	int4 room = min(place - from, end - 1 - place);

	return min(min(room.x, room.y), room.z) >= 0;
}

#ifdef INTEGER
#include "rounding.h"

CONSTANT(POOL_LANES, LANES);

#define SOURCE_ZERO load(source_zeros, args.parameter_offsets.x)

/* Every thread of a group calls it; the first lane of each window gets the sum of all. */
FUNCTION(float4, add_lanes, float4 total)
{
	if (LANES == 1)
		return total;
	shared_tile[THREAD] = total;
	group_barrier();
	for (int lane = 1; THREAD < THREADS / LANES && lane < LANES; lane++)
		total += shared_tile[THREAD + lane * (THREADS / LANES)];
	group_barrier();
	return total;
}

FUNCTION(float4, mean_of, float4 total, int count)
{
	float4 taps = CALL(add_lanes, make_float4(to_float(count)));
	float4 mean = quotient4(CALL(add_lanes, total), taps);

	/* No taps give NaN, and so the zero. */
	mean = quotient4(mean, make_float4(divisors[args.parameter_offsets.y]));
	return requantise4(mean, load(result_zeros, args.parameter_offsets.z), args.bounds);
}
#else
#define LANES 1
#define SOURCE_ZERO 0.0f

FUNCTION(float4, mean_of, float4 total, int count)
{
	return total / to_float(max(count, 1));
}
#endif

FUNCTION(float4, add_tap, float4 total, int at, float zero)
{
	float4 x = IN_QUADS != 0 ? load4(source_quads, at >> 2) : make_float4(load(source, at));

	if (IS_MAX == 0)
		return total + (x - zero);
	return make_float4(larger(total.x, x.x), larger(total.y, x.y), larger(total.z, x.z),
			   larger(total.w, x.w));
}

KERNEL
{
	int lane = LANES > 1 ? THREAD / (THREADS / LANES) : 0;
	int2 lanes = LANES > 1 ? args.lanes.xy : make_int2(1);
	int number = GROUP * (THREADS / LANES) + THREAD - lane * (THREADS / LANES);
	int item = min(number, args.items - 1);
	int pixel = item / args.columns;
	int channel = (item - pixel * args.columns) * (IN_QUADS != 0 ? 4 : 1);
	int line = pixel / args.size.x;
	int plane = line / args.size.y;
	int image = plane / args.size.z;
	int4 place =
		make_int4(pixel, line, plane, image) - make_int4(line, plane, image, 0) * args.size;
	int4 corner = place * args.steps - args.before;
	int source_at = args.source_offset + channel * args.channel_stride;
	int result_at = args.result_offset + channel + dot_of(place, args.result_strides);
	float4 total = make_float4(IS_MAX != 0 ? args.bounds.z : 0.0f);
	float zero = SOURCE_ZERO;
	int count = 0;

	for (int z = 0; z < args.taps.z; z++) {
		for (int y = lane / lanes.x; y < args.taps.y; y += lanes.y) {
			for (int x = lane % lanes.x; x < args.taps.x; x += lanes.x) {
				int4 tap = corner + make_int4(x, y, z, 0) * args.dilations;

				count +=
					to_int(is_within(tap, args.counted_from, args.counted_end));
				if (is_within(tap, make_int4(0), args.source_size))
					total = CALL(add_tap, total,
						     source_at + dot_of(tap, args.source_strides),
						     zero);
			}
		}
	}
	if (IS_MAX == 0)
		total = CALL(mean_of, total, count);
	if (number != item || lane != 0)
		return;
	if (IN_QUADS != 0)
		store4(result_quads, result_at >> 2, total);
	else
		store(result, result_at, total.x);
}
