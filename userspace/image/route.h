/* SPDX-License-Identifier: MIT */
/* The geometry of a preprocessing: which part of the source lands where in the target. */
#ifndef IMAGE_ROUTE_H
#define IMAGE_ROUTE_H

#include "picture.h"

enum {
	X,
	Y,
	AXES
};

/**
 * struct axis - One axis of the target, and the source's that runs along it.
 * @first: where the crop starts in the source.
 * @length: of the crop.
 * @mirrored: the target runs through the crop backwards.
 * @start: in the target's direction, the edge of the part of the crop that is used.
 * @span: the length of that part.
 * @before: target pixels of fill, before the @count that the span is spread over.
 * @size: of the target.
 */
struct axis {
	uint32_t first, length;
	bool mirrored;
	double start, span;
	uint32_t before, count, size;
};

struct route {
	struct triga_preprocess how; /* with all defaults filled in, but for the channels */
	bool transposed; /* the target's X runs along the source's Y */
	struct axis axes[AXES];
	struct triga_mapping mapping;
};

/* Check @how against the source, and work out all that the target's size has no part in. */
int route_begin(struct route *route, const struct triga_preprocess *how,
		const struct picture *source);
int route_end(struct route *route, uint32_t width, uint32_t height);

/* Hand out a mapping. @theirs may be NULL. */
int mapping_give(struct triga_mapping *theirs, const struct triga_mapping *ours);

/* The target's axis that runs along @axis of the source. */
static inline const struct axis *route_along(const struct route *route, int axis)
{
	return &route->axes[axis ^ route->transposed];
}

/* How many taps a warp has along each axis. */
static inline int route_warp_taps(const struct route *route)
{
	if (route->how.sampling == TRIGA_SAMPLING_CUBIC)
		return 4;
	return route->how.sampling == TRIGA_SAMPLING_LINEAR ? 2 : 1;
}

#endif
