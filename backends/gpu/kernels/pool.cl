// SPDX-License-Identifier: MIT
/* Pooling. A thread makes one channel of a pixel, or four. */
#define ARGS pool_args
#define BUFFERS(X)                       \
	X(WRITE, 0, real, result)        \
	X(WRITE, 0, real4, result_quads) \
	X(READ, 1, real, source)         \
	X(READ, 1, real4, source_quads)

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

FUNCTION(float4, add_tap, float4 total, int at)
{
	float4 x = IN_QUADS != 0 ? load4(source_quads, at >> 2) : make_float4(load(source, at));

	if (IS_MAX == 0)
		return total + x;
	return make_float4(larger(total.x, x.x), larger(total.y, x.y), larger(total.z, x.z),
			   larger(total.w, x.w));
}

KERNEL
{
	int pixel = ITEM / args.columns;
	int channel = (ITEM - pixel * args.columns) * (IN_QUADS != 0 ? 4 : 1);
	int line = pixel / args.size.x;
	int plane = line / args.size.y;
	int image = plane / args.size.z;
	int4 place =
		make_int4(pixel, line, plane, image) - make_int4(line, plane, image, 0) * args.size;
	int4 corner = place * args.steps - args.before;
	int source_at = args.source_offset + channel * args.channel_stride;
	int result_at = args.result_offset + channel + dot_of(place, args.result_strides);
	float4 total = make_float4(IS_MAX != 0 ? -INFINITY : 0.0f);
	int count = 0;

	if (ITEM >= args.items)
		return;
	for (int z = 0; z < args.taps.z; z++) {
		for (int y = 0; y < args.taps.y; y++) {
			for (int x = 0; x < args.taps.x; x++) {
				int4 tap = corner + make_int4(x, y, z, 0) * args.dilations;

				count +=
					to_int(is_within(tap, args.counted_from, args.counted_end));
				if (is_within(tap, make_int4(0), args.source_size))
					total = CALL(add_tap, total,
						     source_at + dot_of(tap, args.source_strides));
			}
		}
	}
	if (IS_MAX == 0)
		total /= to_float(max(count, 1));
	if (IN_QUADS != 0)
		store4(result_quads, result_at >> 2, total);
	else
		store(result, result_at, total.x);
}
