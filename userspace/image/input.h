/* SPDX-License-Identifier: MIT */
/* How a model's input holds a picture. */
#ifndef IMAGE_INPUT_H
#define IMAGE_INPUT_H

#include "colours.h"
#include "route.h"

struct image_input {
	struct triga_shape shape; /* without an unknown dimension */
	int64_t items;
	struct triga_array array; /* of one item, without data */
};

/*
 * Settle the @input whose @shape may be partly unknown, end @route at its size, and choose the
 * @colours. The size in @route's options overrules that of @shape.
 */
int input_settle(struct image_input *input, const struct triga_shape *shape,
		 enum triga_layout layout, struct route *route, const struct picture *source,
		 struct colours *colours);

#endif
