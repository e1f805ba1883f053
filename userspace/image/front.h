/* SPDX-License-Identifier: MIT */
/*
 * A preprocessing as nodes of a graph, which any device can then take. Between frame and result,
 * a picture is float32 [channels, rows, columns]. As in <triga/builder.h>, failure is sticky.
 */
#ifndef IMAGE_FRONT_H
#define IMAGE_FRONT_H

#include <triga/builder.h>

#include "input.h"

struct front {
	struct triga_graph *graph;
	struct picture frame;
	struct route route;
	struct colours colours;
	struct image_input input;
	const struct triga_value *planes[MAX_FORMAT_PLANES];
};

/* Coordinates along one axis of the source. */
struct picks {
	int32_t *at;
	size_t count;
};

/* front.c: from the planes to a value of the input's shape and @type. */
const struct triga_value *front_build(const struct front *front, enum triga_type type);

/* front_nodes.c */

/* Zeroed; on failure NULL, and the graph has failed. */
void *front_allocate(const struct front *front, size_t count, size_t bytes_each);

/* Keep the given @indices along @axis. */
const struct triga_value *front_take(const struct front *front, const struct triga_value *x,
				     int axis, const int32_t *indices, size_t count);

/* Combine @x with a number for each channel. */
const struct triga_value *front_by_channel(const struct front *front, enum triga_binary kind,
					   const struct triga_value *x, const float *numbers);
const struct triga_value *front_clip(const struct front *front, const struct triga_value *x,
				     float low, float high);

/* front_read.c: the target's channels, for the pixels at which @picks cross. */
const struct triga_value *front_read(const struct front *front, const struct picks picks[AXES]);

/* The same as [channels, 1, count], for the pixels whose coordinates @points list in any order. */
const struct triga_value *front_read_points(const struct front *front,
					    const struct picks points[AXES]);

/* front_warp.c: the warped picture. */
const struct triga_value *front_warp(const struct front *front);

#endif
