/* SPDX-License-Identifier: MIT */
/* The plain copy between two views of one shape. */
#ifndef TRIGA_IR_STRIDED_H
#define TRIGA_IR_STRIDED_H

#include <triga/graph.h>

void strided_copy(const struct triga_shape *shape, size_t element_bytes, void *to,
		  const struct triga_view *to_view, const void *from,
		  const struct triga_view *from_view);

#endif
