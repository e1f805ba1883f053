/* SPDX-License-Identifier: MIT */
/* A conv, deconv or pool as one over volumes. Axes that it lacks have length 1. */
#ifndef TRIGA_CPU_OPS_GEOMETRY_H
#define TRIGA_CPU_OPS_GEOMETRY_H

#include "ops.h"

/* A deconv has the extents of the conv that it is the transpose of: @in is its output. */
struct extent {
	int64_t in;
	int64_t out;
	int64_t window;
	int64_t stride;
	int64_t dilation;
	int64_t before;
	int64_t after;
};

struct geometry {
	int64_t images;
	int64_t in_channels;
	int64_t out_channels;
	int64_t groups;
	struct extent depth;
	struct extent height;
	struct extent width;
};

/* False for negative padding, which only a deconv may have. */
bool geometry_measure(const struct triga_node *node, struct geometry *geometry);

/* The same, and false unless the node computes floats. */
bool geometry_read(const struct triga_node *node, struct geometry *geometry);

/* Taps from *first to *end of the window for output @position lie inside the input. */
void extent_taps(const struct extent *extent, int64_t position, int64_t *first, int64_t *end);

/* Describe the window of a step that reads its data and its residual by rows. */
void geometry_banding(const struct geometry *geometry, struct banding *banding);

static inline int64_t geometry_taps(const struct geometry *geometry)
{
	return geometry->depth.window * geometry->height.window * geometry->width.window;
}

/* The input coordinate of a tap. */
static inline int64_t extent_at(const struct extent *extent, int64_t position, int64_t tap)
{
	return position * extent->stride - extent->before + tap * extent->dilation;
}

#endif
