/* SPDX-License-Identifier: MIT */
#ifndef GPU_KERNELS_CONVERT_H
#define GPU_KERNELS_CONVERT_H

#include "shared.h"

#define CONVERT_OUTWARDS 1

#define FORM_FLOAT 0
#define FORM_BOOL 1
#define FORM_UNSIGNED 2 /* outwards only of one byte, as is the next */
#define FORM_SIGNED 3
#define FORM_WORDS 4 /* only outwards: the source has the graph's type too */

struct convert_args {
	int count;
	int form;
	int size_shift; /* an element of the graph's type has 1 << @size_shift bytes */
	int width; /* how many of its bits count */
};

#endif
