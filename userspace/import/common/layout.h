/* SPDX-License-Identifier: MIT */
/* For formats that declare no layouts: what a finished graph shows of them. All take NULL. */
#ifndef TRIGA_IMPORT_LAYOUT_H
#define TRIGA_IMPORT_LAYOUT_H

#include "common/emit.h"

/* Go back from @value over ops that leave the axes where they are. */
const struct triga_value *layout_source(const struct triga_value *value);

/* What @value is made of by moving the channels to their place in @layout; else NULL. */
const struct triga_value *layout_before_move(const struct triga_value *value,
					     enum triga_layout layout);

bool layout_is_convolution(const struct triga_node *node);

#endif
