/* SPDX-License-Identifier: MIT */
/* Moving data between a tensor and a caller's buffer in any layout. */
#ifndef TRIGA_RUNTIME_LAYOUT_H
#define TRIGA_RUNTIME_LAYOUT_H

#include <triga/graph.h>

/* Elements in host memory. @shape and @view have the axes in the order of @layout. */
struct stored {
	void *data;
	size_t element_bytes;
	struct triga_shape shape;
	struct triga_view view;
	enum triga_layout layout;
};

/* Refuse a @layout that is none, or that a tensor of @rank cannot take. */
int layout_check(enum triga_layout layout, int rank);

/* The size of a caller's buffer. These three need a static shape and a checked @layout. */
size_t layout_bytes(const struct stored *tensor, enum triga_layout layout);
int layout_read(const struct stored *tensor, void *buffer, enum triga_layout layout);
int layout_write(const struct stored *tensor, const void *buffer, enum triga_layout layout);

static inline bool ranges_overlap(const void *a, size_t a_bytes, const void *b, size_t b_bytes)
{
	return a_bytes && b_bytes && (uintptr_t)a < (uintptr_t)b + b_bytes &&
	       (uintptr_t)b < (uintptr_t)a + a_bytes;
}

#endif
